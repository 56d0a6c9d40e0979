//! Boosting a status, and taking a boost back.

use serde::de::IgnoredAny;
use serde_json::json;

use super::Mastodon;
use super::api::fetch_one;
use super::write::visibility;
use crate::error::unless_gone;
use crate::writes::{existed, not_prepared};
use crate::{Audience, Call, Error, ItemId, Outgoing, Prepared, Receipt, Result};

/// The id of the status that `write` boosts, which is its [`Prepared`] payload.
fn boosted_id(write: &Outgoing) -> Result<ItemId> {
    write.prepared.payload.parse().map_err(|_| not_prepared())
}

impl Mastodon {
    pub(super) async fn draft_boost(
        &self,
        call: &Call,
        id: &ItemId,
        undo: bool,
        me: &ItemId,
    ) -> Result<Prepared> {
        let named = self.status(call, id).await?;
        // Given someone's boost, the server boosts the original, so it is the original's author who is reached.
        let status = named.boosted().unwrap_or(named);
        let payload = status.id.0.to_string();
        if undo {
            return Ok(Prepared { payload, ..Prepared::default() });
        }
        if status.stays_local() {
            let cause = "that post is for this server only, and your followers may be on others";
            return Err(Error::rejected(cause));
        }
        Ok(Prepared { payload, ..self.aimed_at(call, &status, me).await? })
    }

    /// Whether our account has a boost of the status that `write` is about. A status takes its boosts with it
    /// when it is deleted.
    pub(super) async fn has_boosted(&self, call: &Call, write: &Outgoing) -> Result<bool> {
        let status = unless_gone(self.status(call, &boosted_id(write)?).await)?;
        Ok(status.is_some_and(|status| status.reblogged == Some(true)))
    }

    pub(super) async fn send_boost(&self, call: &Call, write: &Outgoing, undo: bool) -> Result<Receipt> {
        // Mastodon ignores a second boost, but snac announces it again.
        if self.has_boosted(call, write).await.map_err(Error::before_sending)? != undo {
            return Ok(existed());
        }
        call.confirm_write().await?;
        let (id, verb) = (boosted_id(write)?, if undo { "unreblog" } else { "reblog" });
        // A boost has the audience of our posts, except that it cannot be direct.
        let audience = self.options.audience.max(Audience::Followers);
        let body = if undo { json!({}) } else { json!({ "visibility": visibility(audience) }) };
        let request = self.post(call, &["v1", "statuses", id.as_str(), verb]).json(&body);
        fetch_one::<IgnoredAny>(request).await.map(|_| Receipt::default())
    }
}
