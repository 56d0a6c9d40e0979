//! Who wrote the items that were read lately, so that answering one needs no further request.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use moltkeeper_actors::SyncMutex;
use moltkeeper_platforms::{Item, ItemId, Name, PlatformId, Remark, Untrusted};

/// Items are forgotten this many at a time, and up to twice as many are held.
const GENERATION: usize = 1_000;

/// More replies than this are not on their way to one platform at once.
const ANSWERED_KEPT: usize = 64;

/// The latest items of one platform, in memory.
#[derive(Default)]
pub(crate) struct RecentItems {
    /// The newer generation, then the older.
    read: SyncMutex<[HashMap<ItemId, Remark>; 2]>,
    /// What a client looked up for a reply. These are apart because the agent may not have been shown them.
    answered: SyncMutex<VecDeque<Remark>>,
}

impl RecentItems {
    pub(crate) fn note<'a>(&self, items: impl IntoIterator<Item = &'a Item>) {
        let [newer, older] = &mut *self.read.lock();
        for item in items.into_iter().filter(|item| !item.author.is_unknown()).take(GENERATION) {
            if newer.len() >= GENERATION {
                *older = std::mem::take(newer);
            }
            newer.insert(item.locator.id.clone(), item.into());
        }
    }

    pub(crate) fn get(&self, id: &ItemId) -> Option<Remark> {
        self.read.lock().iter().find_map(|items| items.get(id)).cloned()
    }

    /// Holds the item that a reply is about to answer, for the history to take once the reply is published.
    pub(crate) fn note_answered(&self, item: Remark) {
        let mut answered = self.answered.lock();
        answered.truncate(ANSWERED_KEPT - 1);
        answered.push_front(item);
    }

    pub(crate) fn answered(&self, id: &ItemId) -> Option<Remark> {
        self.answered.lock().iter().find(|item| item.id == *id).cloned()
    }

    /// The texts of those that anyone can read.
    pub(crate) fn public_texts(&self) -> Vec<Untrusted> {
        let generations = self.read.lock();
        let all = generations.iter().flat_map(HashMap::values);
        all.filter(|item| !item.audience.is_private()).map(|item| item.text.clone()).collect()
    }

    /// The latest `limit` of those by `author`, newest first.
    pub(crate) fn by(&self, author: &Name, limit: usize) -> Vec<Remark> {
        let generations = self.read.lock();
        let all = generations.iter().flat_map(HashMap::values);
        let is_theirs = |name: &Name| match name.account().zip(author.account()) {
            Some((one, other)) => one == other,
            None => name.raw().eq_ignore_ascii_case(author.raw()),
        };
        let mut theirs: Vec<_> = all.filter(|item| is_theirs(&item.author)).collect();
        theirs.sort_by(|one, other| (other.at, &other.id).cmp(&(one.at, &one.id)));
        theirs.into_iter().take(limit).cloned().collect()
    }
}

/// The items that were read lately on each platform.
#[derive(Default)]
pub(super) struct ByPlatform(SyncMutex<HashMap<PlatformId, Arc<RecentItems>>>);

impl ByPlatform {
    pub(super) fn on(&self, platform: &PlatformId) -> Arc<RecentItems> {
        self.0.lock().entry(platform.clone()).or_default().clone()
    }
}
