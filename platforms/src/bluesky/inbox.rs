//! What was said to us, read from the notification list. The list's `isRead` flag is unreliable and is not
//! used.
//!
//! A notification does not include the posts that it answers and quotes. Those are fetched afterwards, by
//! `review.rs`.
//!
//! The server sets three limits on what can be found:
//!
//! - A reply notifies the authors of only the four posts above it, so one deeper in our thread is never listed.
//! - The list is paged by time alone, so of more than 100 entries from one millisecond only 100 can be read.
//! - It does not say when a post arrived, so a reply that is backdated far enough is taken for an old one.

use std::cmp::Reverse;
use std::collections::HashSet;

use chrono::{SecondsFormat, TimeDelta};
use serde::Deserialize;
use serde_with::apply;

use super::Bluesky;
use super::moderation::Reader;
use super::uri::belongs_to;
use super::wire::Post;
use crate::lenient::{List, or_none, parse_time};
use crate::notification_paging::{self, Entry, NotificationPage};
use crate::{Call, Directness, InboxPage, Notice, Result, Time};

#[apply(Option => #[serde(default, deserialize_with = "or_none")])]
#[derive(Deserialize)]
struct Notifications {
    notifications: List<Post>,
    cursor: Option<String>,
}

fn notice(reader: &Reader, notification: &Post) -> Option<Notice> {
    let (item, did) = (reader.shown(notification)?, reader.did.as_deref()?);
    let answers_us = item.parent.as_ref().is_some_and(|parent| belongs_to(parent, did));
    let directness = match notification.reason.as_deref()? {
        "reply" | "mention" | "quote" if answers_us => Directness::Reply,
        // A reply that does not answer us directly: Bluesky also notifies the authors of posts further up the
        // thread.
        "reply" => Directness::Comment,
        "mention" | "quote" => Directness::Mention,
        _ => return None,
    };
    let notified_at = notification.indexed_at.map(|stamp| stamp.0);
    Some(Notice { notified_at, ..Notice::new(item, directness) })
}

/// Adjusts the cursor for the next page so that no entry is skipped.
///
/// The AppView's cursor is the last entry's time and means "older than this", which skips entries that share
/// that time but did not fit on the page. Starting a millisecond later includes them. If every entry on the
/// page has the same time, the cursor is left as it is, or the same page would be read for ever.
fn including_ties(cursor: String, newest_on_page: Option<Time>) -> String {
    match parse_time(&cursor).filter(|last| Some(*last) < newest_on_page) {
        Some(last) => (last + TimeDelta::milliseconds(1)).to_rfc3339_opts(SecondsFormat::Millis, true),
        None => cursor,
    }
}

impl Bluesky {
    pub(super) async fn notifications(&self, call: &Call, cursor: Option<&str>) -> Result<InboxPage> {
        // Without a login there are no notifications. Asking for the session then fails with an error that
        // names the missing setting.
        self.session(call).await?;
        let reader = self.reader(call).await?;
        // The list is sorted by the times that authors claim, so a new entry can appear far down.
        let fetch = |from| self.notification_page(call, from);
        let (fresh, page) = notification_paging::step_looking_back(cursor, call.now(), fetch).await?;
        let mut notices: Vec<Notice> = fresh.iter().filter_map(|post| notice(&reader, post)).collect();
        // One post can notify us twice, as a reply and as a mention.
        notices.sort_by_key(|notice| Reverse(notice.directness));
        let mut seen = HashSet::new();
        notices.retain(|notice| seen.insert(notice.item.locator.id.clone()));
        Ok(InboxPage { notices, ..page })
    }

    async fn notification_page(&self, call: &Call, from: Option<String>) -> Result<NotificationPage<Post>> {
        // An account that is set to priority notifications would otherwise not hear from strangers.
        let mut params = vec![("limit", "100"), ("priority", "false")];
        params.extend(["reply", "mention", "quote"].map(|reason| ("reasons", reason)));
        params.extend(from.as_deref().map(|from| ("cursor", from)));
        let page: Notifications =
            self.query(call, "app.bsky.notification.listNotifications", &params).await?;
        let newest = page.notifications.items.first().and_then(|post| post.indexed_at).map(|stamp| stamp.0);
        let next = page.cursor.map(|cursor| including_ties(cursor, newest));
        let entries = page.notifications.items.into_iter().map(|post| Entry {
            id: post.uri.to_string(),
            at: post.indexed_at.map(|stamp| stamp.0),
            value: post,
        });
        Ok(NotificationPage { entries: entries.collect(), next })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_next_page_includes_the_last_time_unless_that_makes_no_progress() {
        let (last, newer) = ("2026-10-07T09:00:00.999Z", parse_time("2026-10-07T10:00:00Z"));
        assert_eq!(including_ties(last.into(), newer), "2026-10-07T09:00:01.000Z");
        assert_eq!(including_ties(last.into(), parse_time(last)), last);
        assert_eq!(including_ties("b3BhcXVl".into(), newer), "b3BhcXVl");
    }
}
