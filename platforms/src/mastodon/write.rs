//! Sending a write.

use std::time::Duration;

use serde::de::IgnoredAny;

use super::Mastodon;
use super::api::found;
use super::prepare::Draft;
use super::wire::{Media, Status};
use crate::{
    Action, Audience, Call, Error, ErrorKind, Image, Locator, Method, Multipart, Outgoing, Receipt, Result,
};

/// A server that takes a picture in the background is asked this often, this far apart.
const POLLS: u32 = 10;
const POLL_PAUSE: Duration = Duration::from_millis(700);

fn visibility(audience: Audience) -> &'static str {
    match audience {
        Audience::Public => "public",
        Audience::Unlisted => "unlisted",
        Audience::Followers => "private",
        Audience::Direct => "direct",
    }
}

impl Mastodon {
    pub(super) async fn send(&self, call: &Call, write: &Outgoing) -> Result<Receipt> {
        let profile = || self.request(call, Method::PATCH, &["v1", "accounts", "update_credentials"]);
        let request = match &write.action {
            Action::Post { .. } | Action::Reply { .. } => return self.post_status(call, write).await,
            Action::Edit { target, .. } => {
                let mut draft = Draft::of(&write.prepared)?;
                draft.allowed_mentions = None;
                self.request(call, Method::PUT, &["v1", "statuses", target.id.as_str()]).json(&draft)
            }
            Action::Vote { id, .. } => {
                self.request(call, Method::POST, &["v1", "statuses", id.as_str(), "favourite"])
            }
            Action::Follow { follow, .. } => {
                let verb = if *follow { "follow" } else { "unfollow" };
                self.request(call, Method::POST, &["v1", "accounts", &write.prepared.payload, verb])
            }
            Action::Delete { target } => {
                // Otherwise Mastodon serves its pictures for another day.
                self.request(call, Method::DELETE, &["v1", "statuses", target.id.as_str()])
                    .query("delete_media", true)
            }
            // As forms, since snac ignores these fields in JSON.
            Action::Describe { text } => profile().form(&[("note", text)]),
            Action::LabelAsBot => profile().form(&[("bot", "true")]),
        };
        found::<IgnoredAny>(&request.send().await?).map(|_| Receipt::default())
    }

    async fn post_status(&self, call: &Call, write: &Outgoing) -> Result<Receipt> {
        let mut draft = Draft::of(&write.prepared)?;
        draft.visibility = Some(visibility(write.audience()).into());
        draft.allowed_mentions.take_if(|_| !write.audience().is_private());
        for (image, bytes) in write.images() {
            draft.media_ids.push(self.upload(call, image, bytes).await.map_err(Error::before_sending)?);
        }
        let request =
            self.request(call, Method::POST, &["v1", "statuses"]).header("idempotency-key", &write.key);
        let status: Status = found(&request.json(&draft).send().await?)?;
        Ok(Receipt::published(Locator::top(status.id.0)))
    }

    /// Returns the picture's id, once a status can name it. The server discards one that none does.
    async fn upload(&self, call: &Call, image: &Image, bytes: &[u8]) -> Result<String> {
        let name = image.media_type.replace('/', ".");
        let form = Multipart::default().text("description", &image.alt).file(
            "file",
            &name,
            &image.media_type,
            bytes.to_vec(),
        );
        let mut response = self.request(call, Method::POST, &["v2", "media"]).multipart(form).send().await?;
        let Media { id, .. } = response.json()?;
        for _ in 0..POLLS {
            if !matches!(response.status(), 202 | 206) {
                return response.failure().map_or(Ok(id), Err);
            }
            tokio::time::sleep(POLL_PAUSE).await;
            response = self.get(call, &["v1", "media", id.as_str()]).send().await?;
        }
        Err(Error::new(ErrorKind::OutOfTime, "the server is still processing an image, so nothing was sent"))
    }
}
