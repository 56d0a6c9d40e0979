//! Sending a write.

use serde::de::IgnoredAny;

use super::Mastodon;
use super::api::fetch_one;
use super::prepare::Draft;
use super::wire::{Relation, Status};
use crate::writes::draft_of;
use crate::{Action, Audience, Call, Error, Locator, Method, Outgoing, Receipt, Result};

pub(super) fn visibility(audience: Audience) -> &'static str {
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
                let mut draft: Draft = draft_of(write)?;
                draft.allowed_mentions = None;
                self.request(call, Method::PUT, &["v1", "statuses", target.id.as_str()]).json(&draft)
            }
            Action::Vote { id, .. } => self.post(call, &["v1", "statuses", id.as_str(), "favourite"]),
            Action::Repost { undo, .. } => return self.send_boost(call, write, *undo).await,
            Action::Follow { follow, .. } => {
                let verb = if *follow { "follow" } else { "unfollow" };
                let request = self.post(call, &["v1", "accounts", &write.prepared.payload, verb]);
                let relation: Option<Relation> = fetch_one(request).await?;
                let awaits_consent = *follow && relation.is_some_and(|relation| relation.is_only_requested());
                return Ok(Receipt { awaits_consent, ..Receipt::default() });
            }
            Action::Delete { target } => {
                // Without `delete_media`, Mastodon keeps serving the status's pictures for another day.
                self.request(call, Method::DELETE, &["v1", "statuses", target.id.as_str()])
                    .query("delete_media", true)
            }
            // Sent as forms, since snac ignores these fields in JSON.
            Action::Describe { text } => profile().form(&[("note", text)]),
            Action::LabelAsBot => profile().form(&[("bot", "true")]),
        };
        fetch_one::<IgnoredAny>(request).await.map(|_| Receipt::default())
    }

    async fn post_status(&self, call: &Call, write: &Outgoing) -> Result<Receipt> {
        let mut draft: Draft = draft_of(write)?;
        draft.visibility = Some(visibility(write.audience()).into());
        draft.allowed_mentions.take_if(|_| !write.audience().is_private());
        draft.media_ids = self.upload_all(call, write).await.map_err(Error::before_sending)?;
        call.confirm_write().await?;
        // The key includes the time of sending, because Akkoma answers a repeated key with the error that the
        // key last got. That time stays the same while the write may have arrived, so a retry makes no second
        // copy. It changes once the write has been refused, so a retry is judged afresh.
        let key = format!("{}-{}", write.key, write.sent_at.timestamp_millis());
        let request = self.post(call, &["v1", "statuses"]).header("idempotency-key", &key);
        let status: Status = fetch_one(request.json(&draft)).await?;
        let awaits_consent = status.quote_is_pending();
        Ok(Receipt { awaits_consent, ..Receipt::published(Locator::top(status.id.0)) })
    }
}
