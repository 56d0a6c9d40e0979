//! Mentions, replies and quotes, from the notifications.

use std::collections::HashMap;

use super::Mastodon;
use super::api::next_max_id;
use super::wire::Notification;
use crate::backlog::{self, BacklogPage, Entry};
use crate::lenient::List;
use crate::{Call, Directness, Excerpt, InboxPage, ItemId, Locator, Notice, Result};

/// A reply is a mention too.
const KINDS: [&str; 2] = ["mention", "quote"];
const PAGE: usize = 80;
/// Each parent costs a request. Beyond these, `engage_thread` shows them.
const PARENTS_PER_CALL: usize = 15;

impl Mastodon {
    pub(super) async fn notifications(&self, call: &Call, cursor: Option<&str>) -> Result<InboxPage> {
        let me = self.own_id(call).await?;
        let step = backlog::step(cursor, call.now(), |max_id| self.notification_page(call, max_id)).await?;
        let (mut notices, mut parents) = (Vec::new(), HashMap::<ItemId, Option<Excerpt>>::new());
        for notification in step.fresh {
            // Not every server applies the filter that was asked for.
            let is_wanted = notification.kind.is_some_and(|kind| KINDS.contains(&kind.as_str()));
            let Some(status) = notification.status.filter(|_| is_wanted) else { continue };
            let mut item = self.to_item(call, &status);
            let mut answers_us = status.in_reply_to_account_id.as_ref() == Some(&me);
            if let Some(id) = &item.parent {
                if !parents.contains_key(id) && parents.len() < PARENTS_PER_CALL {
                    let parent = self.status(call, id).await.ok();
                    parents.insert(id.clone(), parent.map(|parent| self.excerpt(call, &parent)));
                }
                let parent = parents.get(id).cloned().flatten();
                let parent = parent.unwrap_or_else(|| Excerpt::unread(Locator::top(id.clone()), answers_us));
                answers_us |= parent.ours;
                item.details.answers = Some(Box::new(parent));
            }
            let directness = if answers_us { Directness::Reply } else { Directness::Mention };
            let notified_at = notification.created_at.map(|stamp| stamp.0);
            notices.push(Notice { notified_at, ..Notice::new(item, directness) });
        }
        Ok(step.progress.with(notices))
    }

    /// Walks back with `max_id`, which every server reads alike. `min_id` and `since_id` they do not.
    async fn notification_page(
        &self,
        call: &Call,
        max_id: Option<String>,
    ) -> Result<BacklogPage<Notification>> {
        // Without this, Mastodon leaves out a stranger's private mention.
        let request =
            self.get(call, &["v1", "notifications"]).query("limit", PAGE).query("include_filtered", true);
        let params =
            KINDS.map(|kind| ("types[]", kind)).into_iter().chain(max_id.as_deref().map(|id| ("max_id", id)));
        let response =
            params.fold(request, |request, (name, value)| request.query(name, value)).send().await?;
        let listed = response.json::<List<Notification>>()?.items;
        let next = next_max_id(&response, listed.last().map(|last| last.id.clone()));
        let entry =
            |value: Notification| Entry { id: value.id.clone(), at: value.created_at.map(|at| at.0), value };
        Ok(BacklogPage { entries: listed.into_iter().map(entry).collect(), next })
    }
}
