//! Uploaded files, and the images and link cards in posts that refer to them.

use serde_json::{Value, json};

use super::state::list;
use super::{Bluesky, error, invalid};
use crate::http::{Handled, Reply, Request};
use crate::images::{Upload, sniff};
use crate::{Card, Image, ids};

/// A PDS's default limit on uploads. The smaller limit on images is checked only when a post refers to the
/// file.
const MAX_UPLOAD_BYTES: usize = 5 << 20;

/// The images or the link card of a post record, with or without a quote.
fn media(record: &Value) -> &Value {
    let embed = &record["embed"];
    embed.get("media").unwrap_or(embed)
}

/// The `{image, alt}` entries of a post record.
fn entries(record: &Value) -> &[Value] {
    list(&media(record)["images"])
}

fn cid_of(blob: &Value) -> &str {
    blob["ref"]["$link"].as_str().unwrap_or_default()
}

fn link(entry: &Value) -> &str {
    cid_of(&entry["image"])
}

impl Bluesky {
    pub(super) fn upload_blob(&mut self, request: &Request) -> Handled {
        if request.content_type.is_empty() {
            return Err(invalid("Request encoding (Content-Type) required but not provided"));
        }
        if request.body.len() > MAX_UPLOAD_BYTES {
            return Err(error(413, "PayloadTooLarge", "request entity too large"));
        }
        let upload = Upload::new(&request.body, sniff(&request.body).unwrap_or(&request.content_type));
        let cid = format!("bafkrei{}", ids::base32(ids::rng(self.seed, &upload.base64, 0), 52));
        let blob = json!({"$type": "blob", "ref": {"$link": cid}, "mimeType": upload.media_type, "size": upload.size});
        self.blobs.insert(cid, upload);
        Reply::ok(json!({"blob": blob}))
    }

    /// Each image must have been uploaded, and be described as the upload's answer described it.
    pub(super) fn check_blobs(&self, record: &Value) -> Handled<()> {
        let images = entries(record).iter().map(|entry| &entry["image"]);
        for blob in images.chain(media(record)["external"].get("thumb")) {
            let cid = cid_of(blob);
            let missing = || error(400, "BlobNotFound", &format!("Could not find blob: {cid}"));
            let upload = self.blobs.get(cid).ok_or_else(missing)?;
            if blob["mimeType"] != upload.media_type {
                return Err(error(400, "InvalidMimeType", "Referenced Mimetype does not match stored blob"));
            }
            if blob["size"] != upload.size {
                return Err(error(400, "InvalidSize", "Referenced Size does not match stored blob"));
            }
        }
        Ok(())
    }

    pub(super) fn images(&self, record: &Value) -> Vec<Image> {
        let image = |entry: &Value| Some(self.blobs.get(link(entry))?.image(entry["alt"].as_str()?));
        entries(record).iter().filter_map(image).collect()
    }

    pub(super) fn card(&self, record: &Value) -> Option<Card> {
        let card = media(record).get("external")?;
        let [url, title, description] = ["uri", "title", "description"].map(|name| card[name].as_str());
        let picture = self.blobs.get(cid_of(&card["thumb"])).map(|upload| upload.image(""));
        Some(Card { url: url?.into(), title: title?.into(), description: description?.into(), picture })
    }

    /// The AppView's view of a post's images, or `None` if it has none that were uploaded here. The sandbox
    /// does not serve the addresses in the view.
    pub(super) fn images_view(&self, did: &str, record: &Value) -> Option<Value> {
        let view = |entry: &Value| {
            let url = |size| format!("https://cdn.bluesky.test/img/{size}/plain/{did}/{}", link(entry));
            let mut view = json!({"thumb": url("feed_thumbnail"), "fullsize": url("feed_fullsize"), "alt": entry["alt"]});
            if let Some(ratio) = entry.get("aspectRatio") {
                view["aspectRatio"] = ratio.clone();
            }
            view
        };
        let uploaded = entries(record).iter().filter(|entry| self.blobs.contains_key(link(entry)));
        let images: Vec<Value> = uploaded.map(view).collect();
        (!images.is_empty()).then(|| json!({"$type": "app.bsky.embed.images#view", "images": images}))
    }
}
