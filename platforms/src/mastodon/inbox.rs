//! Mentions, replies and quotes, from the notifications.

use std::collections::HashMap;

use super::Mastodon;
use super::account_check::latest_warning;
use super::api::{ask, next_max_id};
use super::items::excerpt;
use super::moderation::Place;
use super::wire::Notification;
use crate::lenient::List;
use crate::notification_paging::{self, Entry, NotificationPage};
use crate::{Call, Directness, Excerpt, InboxPage, ItemId, Locator, Notice, Result};

/// The kinds of notification that the inbox uses. Mastodon reports a reply as a mention.
const KINDS: [&str; 2] = ["mention", "quote"];
/// The frequent kinds of notification that the inbox does not need. The request excludes these and does not
/// list the wanted kinds, because Pleroma fails a request that has both `include_filtered` and a kind that it
/// does not know. Every server knows these three.
const UNWANTED: [&str; 3] = ["favourite", "reblog", "follow"];
const PAGE: usize = 80;
/// The most parent statuses that one call fetches, since each costs a request. The agent can read any others
/// with `engage_thread`.
const PARENTS_PER_CALL: usize = 15;

impl Mastodon {
    pub(super) async fn notifications(&self, call: &Call, cursor: Option<&str>) -> Result<InboxPage> {
        let me = self.own_id(call).await?;
        let fetch = |max_id| self.notification_page(call, max_id);
        let (fresh, page) = notification_paging::step(cursor, call.now(), fetch).await?;
        let warning = latest_warning(&fresh);
        let (times, statuses): (Vec<_>, Vec<_>) = (fresh.into_iter())
            .filter(|notification| notification.kind.as_deref().is_some_and(|kind| KINDS.contains(&kind)))
            .filter_map(|notification| {
                Some((notification.created_at.map(|stamp| stamp.0), notification.status?.itself()))
            })
            .unzip();
        let rules = self.hiding_rules(call, &statuses, Place::Inbox).await?;
        let (mut notices, mut parents) = (Vec::new(), HashMap::<ItemId, Option<Excerpt>>::new());
        for (notified_at, status) in times.into_iter().zip(statuses) {
            let mut item = self.to_item(call, &status, &rules);
            if item.withheld.is_some() {
                continue;
            }
            let mut answers_us = status.in_reply_to_account_id.as_ref() == Some(&me);
            if let Some(id) = &item.parent {
                if !parents.contains_key(id) && parents.len() < PARENTS_PER_CALL {
                    let parent = self.read_item(call, id, Place::Thread).await.ok();
                    parents.insert(id.clone(), parent.map(|parent| excerpt(call, parent)));
                }
                let parent = parents.get(id).cloned().flatten();
                let parent = parent.unwrap_or_else(|| Excerpt::unread(Locator::top(id.clone()), answers_us));
                answers_us |= parent.ours;
                item.details.answers = Some(Box::new(parent));
            }
            let directness = if answers_us { Directness::Reply } else { Directness::Mention };
            notices.push(Notice { notified_at, ..Notice::new(item, directness) });
        }
        Ok(InboxPage { notices, warning, ..page })
    }

    /// One page of notifications. Paging uses `max_id`, which every server treats alike, unlike `min_id` and
    /// `since_id`.
    pub(super) async fn notification_page(
        &self,
        call: &Call,
        max_id: Option<String>,
    ) -> Result<NotificationPage<Notification>> {
        // Without `include_filtered`, Mastodon leaves out a private mention from a stranger.
        let request =
            self.get(call, &["v1", "notifications"]).query("limit", PAGE).query("include_filtered", true);
        let response =
            ask(request.query_each("exclude_types[]", UNWANTED).query_each("max_id", max_id)).await?;
        let listed = response.json::<List<Notification>>()?.items;
        let next = next_max_id(&response, listed.last().map(|last| last.id.clone()));
        let entry =
            |value: Notification| Entry { id: value.id.clone(), at: value.created_at.map(|at| at.0), value };
        Ok(NotificationPage { entries: listed.into_iter().map(entry).collect(), next })
    }
}
