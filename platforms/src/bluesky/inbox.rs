//! What was said to us, from the notification list. Its `isRead` is unreliable and is not used.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap, HashSet};

use chrono::{SecondsFormat, TimeDelta};
use serde::Deserialize;
use serde_with::apply;

use super::Bluesky;
use super::uri::belongs_to;
use super::wire::Post;
use crate::backlog::{self, Entry, Page};
use crate::lenient::{List, or_none, parse_time};
use crate::{Call, Directness, InboxPage, ItemId, Notice, Result, Time, Untrusted};

#[apply(Option => #[serde(default, deserialize_with = "or_none")])]
#[derive(Deserialize)]
struct Notifications {
    notifications: List<Post>,
    cursor: Option<String>,
}

/// A notice, and the post of ours that it answers or quotes.
struct Said {
    notice: Notice,
    about: Option<ItemId>,
}

fn said_to(did: &str, mut notification: Post) -> Option<Said> {
    let (reason, subject) = (notification.reason.take()?, notification.reason_subject.take());
    let item = notification.into_item();
    let answered = item.parent.clone().filter(|parent| belongs_to(parent, did));
    let directness = match reason.as_str() {
        "reply" | "mention" | "quote" if answered.is_some() => Directness::Reply,
        // A reply also notifies the authors of the posts further up.
        "reply" => Directness::Comment,
        "mention" | "quote" => Directness::Mention,
        _ => return None,
    };
    let about = answered.or(subject.filter(|subject| belongs_to(subject, did)));
    Some(Said { notice: Notice::new(item, directness), about })
}

/// The AppView's cursor is the last entry's time and means "older than this", which skips entries
/// that share that time but did not fit on the page. Starting a millisecond later includes them.
/// A page that is all of one time keeps its cursor, or it would be read for ever.
fn including_ties(cursor: String, newest_on_page: Option<Time>) -> String {
    match parse_time(&cursor).filter(|last| Some(*last) < newest_on_page) {
        Some(last) => (last + TimeDelta::milliseconds(1)).to_rfc3339_opts(SecondsFormat::Millis, true),
        None => cursor,
    }
}

impl Bluesky {
    pub(super) async fn notifications(&self, call: &Call, cursor: Option<&str>) -> Result<InboxPage> {
        let did = self.session(call).await?.did;
        let step = backlog::step(cursor, call.now(), |from| self.notification_page(call, from)).await?;
        let mut said: Vec<Said> = step.fresh.into_iter().filter_map(|post| said_to(&did, post)).collect();
        // One post can notify us twice, as a reply and as a mention.
        said.sort_by_key(|said| Reverse(said.notice.directness));
        let mut seen = HashSet::new();
        said.retain(|said| seen.insert(said.notice.item.locator.id.clone()));

        let ours: BTreeSet<&str> =
            said.iter().filter_map(|said| Some(said.about.as_ref()?.as_str())).collect();
        let ours = self.posts(call, &Vec::from_iter(ours)).await?;
        let texts: HashMap<ItemId, Untrusted> =
            ours.into_iter().map(Post::into_item).map(|post| (post.locator.id, post.text)).collect();
        let notices = said.into_iter().map(|said| Notice {
            context: said.about.and_then(|about| texts.get(&about).cloned()),
            ..said.notice
        });
        Ok(step.progress.with(notices.collect()))
    }

    async fn notification_page(&self, call: &Call, from: Option<String>) -> Result<Page<Post>> {
        let mut params =
            vec![("limit", "100"), ("reasons", "reply"), ("reasons", "mention"), ("reasons", "quote")];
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
        Ok(Page { entries: entries.collect(), next })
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
