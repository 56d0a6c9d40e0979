//! Sending a write, and looking for one whose answer was lost.

use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::prepare::{Draft, own_post};
use super::records::{Record, Written};
use super::session::Session;
use super::uri::{AtUri, FOLLOWS, PROFILES};
use super::xrpc::decode;
use super::{Bluesky, NO_EDITS};
use crate::lost_writes::inconclusive;
use crate::writes::existed;
use crate::{Action, Call, Error, ItemId, Locator, Outgoing, Receipt, Result};

fn profile_uri(session: &Session) -> AtUri<'_> {
    AtUri { repo: &session.did, collection: PROFILES, key: "self" }
}

/// The URI of a follow in our own repository. Only the record key is taken from `follow`, which came from a
/// server, so that a wrong answer cannot make us read or delete another kind of record.
fn own_follow<'a>(follow: AtUri<'a>, session: &'a Session) -> AtUri<'a> {
    AtUri { repo: &session.did, collection: FOLLOWS, ..follow }
}

/// `profile` with the description or label of `action`, and all else as it was.
fn edited(profile: &Map<String, Value>, action: &Action) -> Map<String, Value> {
    let mut profile = profile.clone();
    profile.insert("$type".into(), PROFILES.into());
    if let Action::Describe { text } = action {
        profile.insert("description".into(), text.as_str().into());
        return profile;
    }
    let labels = profile.get("labels").and_then(|labels| labels["values"].as_array());
    let mut labels = labels.cloned().unwrap_or_default();
    if !labels.iter().any(|label| label["val"] == "bot") {
        labels.push(json!({ "val": "bot" }));
        profile.insert(
            "labels".into(),
            json!({ "$type": "com.atproto.label.defs#selfLabels", "values": labels }),
        );
    }
    profile
}

/// The receipt for a stored record. Only a post or reply gets a locator, since a like or a follow is not an
/// item.
fn receipt(action: &Action, uri: ItemId) -> Receipt {
    Receipt { locator: action.kind().is_speech().then(|| Locator::top(uri)), ..Receipt::default() }
}

impl Bluesky {
    pub(super) async fn send(&self, call: &Call, write: &Outgoing) -> Result<Receipt> {
        let session = self.session(call).await.map_err(Error::before_sending)?;
        let action = &write.action;
        match action {
            Action::Post { .. }
            | Action::Reply { .. }
            | Action::Vote { .. }
            | Action::Follow { follow: true, .. } => {
                let mut draft = Draft::of(&write.prepared)?;
                self.attach_images(call, write, &mut draft).await.map_err(Error::before_sending)?;
                if self.already_done(call, &session, action).await.map_err(Error::before_sending)? {
                    return Ok(existed());
                }
                call.confirm_write().await?;
                Ok(receipt(action, self.store_draft(call, &session, &draft).await?))
            }
            Action::Follow { name, follow: false } => {
                let follow = self.follow_of(call, &session, name).await.map_err(Error::before_sending)?;
                let Some(follow) = follow.as_ref().and_then(AtUri::parse) else {
                    return Ok(existed());
                };
                self.delete(call, own_follow(follow, &session)).await?;
                Ok(Receipt::default())
            }
            Action::Edit { .. } => Err(Error::unsupported(NO_EDITS)),
            Action::Delete { target } => {
                self.delete(call, own_post(&target.id, &session)?).await?;
                Ok(Receipt::default())
            }
            Action::Describe { .. } | Action::LabelAsBot => {
                let stored = self.record(call, profile_uri(&session)).await.map_err(Error::before_sending)?;
                let (version, profile) = stored.map(|record| (record.cid, record.value)).unwrap_or_default();
                let wanted = edited(&profile, action);
                if wanted == profile {
                    return Ok(existed());
                }
                let response =
                    self.put(call, profile_uri(&session), &wanted.into(), version.as_deref()).await?;
                decode::<Written>(&response).map(|_| Receipt::default())
            }
        }
    }

    pub(super) async fn look_for(&self, call: &Call, write: &Outgoing) -> Result<Option<Receipt>> {
        let session = self.session(call).await?;
        let action = &write.action;
        let done = match action {
            Action::Post { .. }
            | Action::Reply { .. }
            | Action::Vote { .. }
            | Action::Follow { follow: true, .. } => {
                let draft = Draft::of(&write.prepared)?;
                return match self.record(call, draft.uri(&session)).await? {
                    Some(record) if record.is(&draft) => Ok(Some(receipt(action, record.uri))),
                    Some(_) => Err(inconclusive("its record key holds something that reads differently")),
                    None => Ok(None),
                };
            }
            Action::Follow { name, follow: false } => self.follow_of(call, &session, name).await?.is_none(),
            Action::Edit { .. } => false,
            Action::Delete { target } => self.record(call, own_post(&target.id, &session)?).await?.is_none(),
            Action::Describe { .. } | Action::LabelAsBot => {
                let stored = self.record(call, profile_uri(&session)).await?;
                stored.is_some_and(|profile| edited(&profile.value, action) == profile.value)
            }
        };
        Ok(done.then(Receipt::default))
    }

    /// Uploads the images of `write`, and puts them in `draft` beside any post that it quotes.
    async fn attach_images(&self, call: &Call, write: &Outgoing, draft: &mut Draft) -> Result<()> {
        #[derive(Deserialize)]
        struct Uploaded {
            blob: Map<String, Value>,
        }
        let mut images = Vec::new();
        for (image, bytes) in write.images() {
            let Uploaded { blob } = decode(&self.upload(call, &image.media_type, bytes).await?)?;
            let shape = json!({ "width": image.width, "height": image.height });
            images.push(json!({ "image": blob, "alt": image.alt, "aspectRatio": shape }));
        }
        if !images.is_empty() {
            let media = json!({ "$type": "app.bsky.embed.images", "images": images });
            draft.record["embed"] = match draft.record.get("embed") {
                Some(quote) => {
                    json!({ "$type": "app.bsky.embed.recordWithMedia", "record": quote, "media": media })
                }
                None => media,
            };
        }
        Ok(())
    }

    /// Whether the like or follow is in place. Making it again would notify its subject again.
    async fn already_done(&self, call: &Call, session: &Session, action: &Action) -> Result<bool> {
        Ok(match action {
            Action::Vote { id, .. } => {
                self.post(call, id).await?.viewer.is_some_and(|viewer| viewer.like.is_some())
            }
            Action::Follow { name, .. } => self.follow_of(call, session, name).await?.is_some(),
            _ => false,
        })
    }

    /// The URI of the record by which we follow `name`, if we do. The AppView lags behind writes, so it may
    /// not know of a new follow and may still list a deleted one. Both cases are therefore checked against
    /// our own repository.
    async fn follow_of(&self, call: &Call, session: &Session, name: &str) -> Result<Option<ItemId>> {
        let account = self.actor_view(call, name).await?;
        let is_of_account =
            |follow: &Record| follow.value.get("subject").is_some_and(|did| did == account.did.as_str());
        if let Some(follow) =
            self.newest_records(call, session, FOLLOWS).await?.into_iter().find(is_of_account)
        {
            return Ok(Some(follow.uri));
        }
        let indexed = account.viewer.and_then(|viewer| viewer.following);
        let Some(follow) = indexed.as_ref().and_then(AtUri::parse) else {
            return Ok(None);
        };
        Ok(self.record(call, own_follow(follow, session)).await?.map(|follow| follow.uri))
    }
}
