//! Uploading an image, and attaching it to a status.

use std::convert::Infallible;

use chrono::{DateTime, Utc};
use futures::FutureExt;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{DOMAIN, Mastodon, error, invalid, not_found};
use crate::Image;
use crate::http::{Handled, Reply, Request};
use crate::images::{Upload, sniff};
use crate::world::Context;

pub(super) const MAX_IMAGES: usize = 4;
pub(super) const MAX_IMAGE_BYTES: usize = 16 << 20;
pub(super) const MAX_ALT_LENGTH: usize = 1500;
const FIRST_MEDIA_ID: u64 = 110_000_000_000_000_001;

#[derive(Serialize, Deserialize)]
pub(super) struct Media {
    upload: Upload,
    alt: String,
    processing: bool,
    /// From this time on, polling the upload ends its processing.
    #[serde(default)]
    ready_at: DateTime<Utc>,
    /// The status that the upload was first attached to. No other status can use it after that.
    pub(super) status: Option<usize>,
}

impl Media {
    pub(super) fn image(&self) -> Image {
        self.upload.image(&self.alt)
    }
}

/// The `file` and `description` of a multipart body.
async fn parts(request: &Request) -> multer::Result<(Option<Vec<u8>>, String)> {
    let body = futures::stream::iter([Ok::<_, Infallible>(request.body.clone())]);
    let mut form = multer::Multipart::new(body, multer::parse_boundary(&request.content_type)?);
    let (mut file, mut description) = (None, String::new());
    while let Some(field) = form.next_field().await? {
        match field.name() {
            // Rails treats a part without a file name as a text field, and not as a file.
            Some("file") if field.file_name().is_some() => file = Some(field.bytes().await?.to_vec()),
            Some("description") => description = field.text().await?,
            _ => {}
        }
    }
    Ok((file, description))
}

impl Mastodon {
    pub(super) fn upload(&mut self, request: &Request, cx: &Context) -> Handled {
        // The whole body is in memory, so there is nothing to wait for.
        let parsed = parts(request).now_or_never().and_then(Result::ok);
        let (file, alt) = parsed.ok_or_else(|| error(400, "The request body is not a multipart form"))?;
        let file = file.ok_or_else(|| invalid("File can't be blank"))?;
        let media_type = sniff(&file).ok_or_else(|| invalid("File content type is invalid"))?;
        if file.len() >= MAX_IMAGE_BYTES {
            return Err(invalid("File must be less than 16 MB"));
        }
        if alt.chars().count() > MAX_ALT_LENGTH {
            return Err(invalid(&format!(
                "Description is too long (maximum is {MAX_ALT_LENGTH} characters)"
            )));
        }
        let ready_at = cx.now + cx.rules.mastodon_media_delay;
        let processing = cx.rules.mastodon_slow_media || ready_at > cx.now;
        self.media.push(Media {
            upload: Upload::new(&file, media_type),
            alt,
            processing,
            ready_at,
            status: None,
        });
        Ok(Reply::json(if processing { 202 } else { 200 }, self.media_view(self.media.len() - 1)))
    }

    pub(super) fn poll_media(&mut self, id: &str, cx: &Context) -> Handled {
        let position = self.find_media(id, None).ok_or_else(not_found)?;
        let view = self.media_view(position);
        let media = &mut self.media[position];
        let was_processing = std::mem::replace(&mut media.processing, cx.now < media.ready_at);
        Ok(Reply::json(if was_processing { 206 } else { 200 }, view))
    }

    /// An upload that is unattached, or attached to `status`.
    fn find_media(&self, id: &str, status: Option<usize>) -> Option<usize> {
        let position = usize::try_from(id.parse::<u64>().ok()?.checked_sub(FIRST_MEDIA_ID)?).ok()?;
        let owner = self.media.get(position)?.status;
        (owner.is_none() || owner == status).then_some(position)
    }

    /// The uploads that a new status names, or an edit of `status`.
    pub(super) fn attachable(&self, ids: &[String], status: Option<usize>) -> Handled<Vec<usize>> {
        if ids.len() > MAX_IMAGES {
            return Err(error(422, &format!("Cannot attach more than {MAX_IMAGES} files")));
        }
        let find = |id: &String| match self.find_media(id, status) {
            None => Err(error(422, &format!("Media {id} not found or already attached to another post"))),
            Some(position) if self.media[position].processing => Err(error(
                422,
                "Cannot attach files that have not finished processing. Try again in a moment!",
            )),
            Some(position) => Ok(position),
        };
        ids.iter().map(find).collect()
    }

    pub(super) fn media_view(&self, position: usize) -> Value {
        let (media, id) = (&self.media[position], FIRST_MEDIA_ID + position as u64);
        let url = |size| format!("https://{DOMAIN}/system/media_attachments/{id}/{size}");
        json!({
            "id": id.to_string(), "type": "image", "url": (!media.processing).then(|| url("original")),
            "preview_url": url("small"), "remote_url": null,
            "description": (!media.alt.is_empty()).then_some(&media.alt),
        })
    }
}
