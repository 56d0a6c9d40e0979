//! Sending a write, and looking for one whose answer was lost.

use serde_json::{Map, Value, json};

use super::Bluesky;
use super::prepare::{Draft, own_post};
use super::records::{Record, Written};
use super::session::Session;
use super::uri::{AtUri, FOLLOWS, PROFILES, REPOSTS};
use super::xrpc::decode;
use crate::lost_writes::inconclusive;
use crate::writes::{draft_of, existed};
use crate::{Action, Call, Error, ItemId, Locator, Outgoing, Receipt, Result};

fn profile_uri(session: &Session) -> AtUri<'_> {
    AtUri { repo: &session.did, collection: PROFILES, key: "self" }
}

/// The URI of a record in our own `collection`. Only the record key is taken from `named`, which came from a
/// server, so that a wrong answer cannot make us read or delete another kind of record.
fn own_record<'a>(named: &'a ItemId, collection: &'a str, session: &'a Session) -> Option<AtUri<'a>> {
    AtUri::parse(named).map(|uri| AtUri { repo: &session.did, collection, ..uri })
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
        let labels = json!({ "$type": "com.atproto.label.defs#selfLabels", "values": labels });
        profile.insert("labels".into(), labels);
    }
    profile
}

/// The receipt for a stored record. Only a post or reply gets a locator, since a like, a repost or a follow
/// is not an item.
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
            | Action::Repost { undo: false, .. }
            | Action::Follow { follow: true, .. } => {
                let mut draft: Draft = draft_of(write)?;
                self.attach_media(call, write, &mut draft).await.map_err(Error::before_sending)?;
                if self.already_done(call, &session, action).await.map_err(Error::before_sending)? {
                    return Ok(existed());
                }
                call.confirm_write().await?;
                Ok(receipt(action, self.store_draft(call, &session, &draft).await?))
            }
            Action::Follow { name, follow: false } => {
                let follow = self.follow_of(call, &session, name).await.map_err(Error::before_sending)?;
                self.remove(call, &session, FOLLOWS, follow).await
            }
            Action::Repost { target, undo: true } => {
                let repost =
                    self.repost_of(call, &session, &target.id).await.map_err(Error::before_sending)?;
                self.remove(call, &session, REPOSTS, repost).await
            }
            Action::Edit { .. } => Err(Error::unsupported("edits")),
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
            | Action::Repost { undo: false, .. }
            | Action::Follow { follow: true, .. } => {
                let draft: Draft = draft_of(write)?;
                return match self.record(call, draft.uri(&session)).await? {
                    Some(record) if record.is(&draft) => Ok(Some(receipt(action, record.uri))),
                    Some(_) => Err(inconclusive("its record key holds something that reads differently")),
                    None => Ok(None),
                };
            }
            Action::Follow { name, follow: false } => self.follow_of(call, &session, name).await?.is_none(),
            Action::Repost { target, undo: true } => {
                self.repost_of(call, &session, &target.id).await?.is_none()
            }
            Action::Edit { .. } => false,
            Action::Delete { target } => self.record(call, own_post(&target.id, &session)?).await?.is_none(),
            Action::Describe { .. } | Action::LabelAsBot => {
                let stored = self.record(call, profile_uri(&session)).await?;
                stored.is_some_and(|profile| edited(&profile.value, action) == profile.value)
            }
        };
        Ok(done.then(Receipt::default))
    }

    /// Deletes our follow or repost `record`, if there is one.
    async fn remove(
        &self,
        call: &Call,
        session: &Session,
        collection: &str,
        record: Option<ItemId>,
    ) -> Result<Receipt> {
        let Some(uri) = record.as_ref().and_then(|record| own_record(record, collection, session)) else {
            return Ok(existed());
        };
        call.confirm_write().await?;
        self.delete(call, uri).await.map(|()| Receipt::default())
    }

    /// Whether the like, repost or follow is in place. Making it again would notify its subject again.
    async fn already_done(&self, call: &Call, session: &Session, action: &Action) -> Result<bool> {
        Ok(match action {
            Action::Vote { id, .. } => {
                self.post(call, id).await?.viewer.is_some_and(|viewer| viewer.like.is_some())
            }
            Action::Repost { target, .. } => self.repost_of(call, session, &target.id).await?.is_some(),
            Action::Follow { name, .. } => self.follow_of(call, session, name).await?.is_some(),
            _ => false,
        })
    }

    /// The URI of the record by which we follow `name`, if we do.
    async fn follow_of(&self, call: &Call, session: &Session, name: &str) -> Result<Option<ItemId>> {
        let account = self.actor_view(call, name).await?;
        let indexed = account.viewer.and_then(|viewer| viewer.following);
        self.record_about(call, session, FOLLOWS, account.did.as_str(), indexed).await
    }

    /// The URI of our repost of `post`, if there is one. A repost outlasts the post, so that may be gone.
    async fn repost_of(&self, call: &Call, session: &Session, post: &ItemId) -> Result<Option<ItemId>> {
        let view = self.posts(call, &[post.as_str()]).await?.pop();
        let indexed = view.and_then(|post| post.viewer?.repost);
        self.record_about(call, session, REPOSTS, post.as_str(), indexed).await
    }

    /// The URI of the record in our `collection` whose subject is the account or post `subject`. `indexed` is
    /// the one that the AppView knows. The AppView lags behind writes, so it may not know of a new record and
    /// may still list a deleted one. Both cases are therefore checked against our own repository.
    async fn record_about(
        &self,
        call: &Call,
        session: &Session,
        collection: &str,
        subject: &str,
        indexed: Option<ItemId>,
    ) -> Result<Option<ItemId>> {
        let is_about_it = |record: &Record| {
            record.value.get("subject").is_some_and(|named| named.get("uri").unwrap_or(named) == subject)
        };
        let newest = self.newest_records(call, session, collection).await?;
        if let Some(record) = newest.into_iter().find(is_about_it) {
            return Ok(Some(record.uri));
        }
        let Some(uri) = indexed.as_ref().and_then(|named| own_record(named, collection, session)) else {
            return Ok(None);
        };
        Ok(self.record(call, uri).await?.map(|record| record.uri))
    }
}
