//! Works out which comments of a forum thread are new to the agent, and stores which ones it has been shown.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap, HashSet};

use moltkeeper_actors::{PlatformHandle, Result, Table, Tx};
use moltkeeper_platforms::{Directness, Item, ItemId, Notice, PlatformId, Replies, Time, Visibility};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::item::OurActivity;
use crate::inbox::items;
use crate::tracking::threads::{self, Tracked, Watch};

/// Only watched threads that have comments have a record.
const SHOWN: Table<(PlatformId, ItemId), ShownComments> = Table::new("thread.shown");

/// The comments of one thread that are no longer news.
#[derive(Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct ShownComments {
    fingerprints: BTreeSet<u32>,
    /// Whether `fingerprints` covers the whole thread. If not, the change in the comment count says how many
    /// comments are new.
    whole: bool,
    /// If `whole` is false, no comment older than this counts as new.
    since: Option<Time>,
    /// New comments that the stored count already includes, but that no result has shown.
    owed: u64,
}

/// A 32-bit hash of a comment's id. In a thread of 2,000 comments, the chance that a new one is mistaken for
/// an old one is one in two million.
pub(super) fn fingerprint(comment: &ItemId) -> u32 {
    let hash = Sha256::digest(comment.as_str());
    u32::from_be_bytes([hash[0], hash[1], hash[2], hash[3]])
}

impl ShownComments {
    pub(super) fn get(tx: &Tx, platform: &PlatformId, id: &ItemId) -> Result<Self> {
        tx.get_or_default(&SHOWN, &(platform.clone(), id.clone()))
    }

    pub(super) async fn load(platform: &PlatformHandle, id: &ItemId) -> Result<Self> {
        let id = id.clone();
        platform.read_store(move |tx, on| Self::get(tx, on, &id)).await
    }

    pub(super) fn has_unshown(&self) -> bool {
        self.owed > 0
    }
}

/// Stops checking a thread for new comments. Returns false if we do not know the thread.
pub(super) fn unwatch(tx: &mut Tx, platform: &PlatformId, id: &ItemId, why: Watch) -> Result<bool> {
    if threads::find(tx, platform, id)?.is_none() {
        return Ok(false);
    }
    tx.remove(&SHOWN, &(platform.clone(), id.clone()));
    threads::update(tx, platform, id, |thread| thread.watch = why)?;
    Ok(true)
}

/// The new comments in a freshly fetched thread. Call [`store`](Self::store) once it is known which of them
/// the result shows.
pub(super) struct NewComments {
    post: Item,
    post_is_ours: bool,
    /// The record to store, which still lacks the comments in `new`.
    record: ShownComments,
    /// Others' comments that the agent has not been shown before.
    new: HashSet<ItemId>,
    /// Those of the new comments that answer us.
    notices: Vec<Notice>,
    stale_before: Option<Time>,
    /// How many comments of hidden authors the stored count includes.
    pub(super) hidden_before: u64,
}

impl NewComments {
    /// Finds the comments that `record` does not have. `whole` says that the platform has no further comments
    /// to fetch.
    pub(super) fn find(
        activity: &OurActivity,
        mut record: ShownComments,
        post: &Item,
        Replies { items: comments, hidden, .. }: &Replies,
        whole: bool,
    ) -> Self {
        let tracked = activity.tracked(&post.locator.id);
        let counted = tracked.and_then(|thread| thread.comment_count);
        // Hidden comments are remembered too, so that their arrival is not taken for news.
        let newly_hidden =
            hidden.iter().filter(|id| record.fingerprints.insert(fingerprint(id))).count() as u64;
        let grown = post.replies.saturating_sub(counted.unwrap_or(0)).saturating_sub(newly_hidden);
        let hidden_before = hidden.len() as u64 - newly_hidden;
        let expected = grown.saturating_add(record.owed);
        let known_since = |thread: &Tracked| {
            thread.first_seen.or(thread.posted_at).or(thread.our_comments.first().map(|ours| ours.at))
        };

        let is_unshown = |comment: &&Item| !record.fingerprints.contains(&fingerprint(&comment.locator.id));
        let mut fresh: Vec<&Item> = comments.iter().filter(is_unshown).collect();
        let is_first_look = counted.is_none() && tracked.and_then(known_since).is_none();
        if is_first_look {
            fresh.clear();
        } else if !record.whole && counted != Some(0) {
            let since = if counted.is_some() { record.since } else { tracked.and_then(known_since) };
            // Our own unpublished comments are in the list, but the platform's comment count leaves them out.
            fresh.retain(|comment| comment.visibility == Visibility::Published);
            fresh.retain(|comment| comment.created_at.is_none() || comment.created_at >= since);
            fresh.sort_by_key(|comment| Reverse(comment.created_at));
            fresh.truncate(usize::try_from(expected).unwrap_or(usize::MAX));
        }

        // The count can include comments that the list lacks. They may be in a part that was not fetched
        // or, if the list is whole, not be listed yet. Either way the thread must be checked again.
        let promised = if whole { grown } else { expected };
        record.owed = if is_first_look { 0 } else { promised.saturating_sub(fresh.len() as u64) };
        record.whole |= whole;
        if is_first_look && !whole {
            record.since = comments.iter().filter_map(|comment| comment.created_at).max();
        }
        let answered = answered_by_us(activity, comments);
        fresh.retain(|comment| {
            let dealt_with = activity.has_closed(comment) || answered.contains(&comment.locator.id);
            !dealt_with && !activity.is_ours(comment) && comment.visibility != Visibility::Deleted
        });
        let new: HashSet<ItemId> = fresh.iter().map(|comment| comment.locator.id.clone()).collect();
        let settled = comments.iter().filter(|comment| !new.contains(&comment.locator.id));
        record.fingerprints.extend(settled.map(|comment| fingerprint(&comment.locator.id)));
        let notices = answers_to_us(activity, post, comments, &fresh);
        let (post_is_ours, stale_before) = (activity.is_ours(post), activity.stale_before);
        Self { post: post.clone(), post_is_ours, record, new, notices, stale_before, hidden_before }
    }

    pub(super) fn is_new(&self, comment: &Item) -> bool {
        self.new.contains(&comment.locator.id)
    }

    pub(super) fn answers_us(&self, comment: &Item) -> bool {
        self.notices.iter().any(|notice| notice.item.locator.id == comment.locator.id)
    }

    /// Records the read, in which the agent was shown the items `shown`. A thread with new comments
    /// that were left out keeps its place in the order of checking, so that they come next.
    pub(super) fn store(mut self, tx: &mut Tx, platform: &PlatformId, shown: &HashSet<ItemId>) -> Result<()> {
        let (id, now) = (&self.post.locator.id, tx.now());
        self.record.fingerprints.extend(self.new.intersection(shown).map(fingerprint));
        self.record.owed += self.new.difference(shown).count() as u64;
        let thread = threads::update(tx, platform, id, |thread| {
            let last_checked = thread.checked_at;
            thread.refresh(&self.post, now);
            if self.record.has_unshown() {
                thread.checked_at = last_checked;
            }
            if matches!(thread.watch, Watch::Quiet | Watch::Gone) {
                (thread.watch, thread.active_at) = (Watch::Watched, Some(now));
            }
            if self.post_is_ours {
                thread.posted_at.get_or_insert(self.post.created_at.unwrap_or(now));
            }
        })?;
        for notice in &self.notices {
            items::add(tx, platform, notice, self.stale_before)?;
        }

        // Another call may have shown comments of this thread in the meantime.
        let stored = ShownComments::get(tx, platform, id)?;
        self.record.fingerprints.extend(&stored.fingerprints);
        let has_comments =
            !self.record.fingerprints.is_empty() || self.record.has_unshown() || stored.has_unshown();
        if thread.watch == Watch::Watched && has_comments && self.record != stored {
            tx.put(&SHOWN, &(platform.clone(), id.clone()), &self.record)?;
        }
        Ok(())
    }
}

/// The comments that have a published answer of ours, from whatever client.
fn answered_by_us<'a>(activity: &OurActivity, comments: &'a [Item]) -> HashSet<&'a ItemId> {
    let ours =
        comments.iter().filter(|item| item.visibility == Visibility::Published && activity.is_ours(item));
    ours.filter_map(|item| item.parent.as_ref()).collect()
}

/// Those of `fresh` that answer something of ours.
fn answers_to_us(activity: &OurActivity, post: &Item, comments: &[Item], fresh: &[&Item]) -> Vec<Notice> {
    let ours = comments.iter().chain([post]).filter(|item| activity.is_ours(item));
    let ours: HashMap<&ItemId, &Item> = ours.map(|item| (&item.locator.id, item)).collect();
    let notices = fresh.iter().filter_map(|&comment| {
        let parent = ours.get(comment.parent.as_ref().unwrap_or(&post.locator.id))?;
        let directness = if parent.locator == post.locator { Directness::Comment } else { Directness::Reply };
        let mut notice = Notice::new(comment.clone(), directness);
        notice.context = Some(parent.title.as_ref().unwrap_or(&parent.text).clone());
        Some(notice)
    });
    notices.collect()
}
