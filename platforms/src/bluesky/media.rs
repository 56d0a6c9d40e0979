//! Adding pictures or a link card to a post, just before it is sent.

use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::Bluesky;
use super::prepare::Draft;
use super::xrpc::decode;
use crate::{Call, Image, LinkCard, Outgoing, Result};

impl Bluesky {
    /// Puts the images or the card of `write` in `draft`, beside any post that it quotes.
    pub(super) async fn attach_media(&self, call: &Call, write: &Outgoing, draft: &mut Draft) -> Result<()> {
        let mut images = Vec::new();
        for (image, bytes) in write.images() {
            let shape = json!({ "width": image.width, "height": image.height });
            images.push(json!({ "image": self.blob(call, image, bytes).await?, "alt": image.alt, "aspectRatio": shape }));
        }
        let media = match &write.card {
            _ if !images.is_empty() => json!({ "$type": "app.bsky.embed.images", "images": images }),
            Some(card) => {
                json!({ "$type": "app.bsky.embed.external", "external": self.external(call, card).await })
            }
            None => return Ok(()),
        };
        draft.record["embed"] = match draft.record.get("embed") {
            Some(quote) => {
                json!({ "$type": "app.bsky.embed.recordWithMedia", "record": quote, "media": media })
            }
            None => media,
        };
        Ok(())
    }

    /// `card` as a record holds it. A picture that cannot be uploaded is left out, since the agent did not
    /// ask for it.
    async fn external(&self, call: &Call, card: &LinkCard) -> Value {
        let mut external =
            json!({ "uri": card.url, "title": card.title.raw(), "description": card.description.raw() });
        if let Some((image, bytes)) = &card.picture
            && let Ok(blob) = self.blob(call, image, bytes).await
        {
            external["thumb"] = blob.into();
        }
        external
    }

    /// Uploads a picture, and returns what a record refers to it by.
    async fn blob(&self, call: &Call, image: &Image, bytes: &[u8]) -> Result<Map<String, Value>> {
        #[derive(Deserialize)]
        struct Uploaded {
            blob: Map<String, Value>,
        }
        decode(&self.upload(call, &image.media_type, bytes).await?).map(|Uploaded { blob }| blob)
    }
}
