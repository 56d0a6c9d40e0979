//! A few facts about each open item, kept in memory, so that counting and ordering the items decodes none of them.
//!
//! Before each use they catch up with the store, whose change logs name the items and authors to read again. If a log
//! cannot tell, or the blocklist or the account in use has changed, they are all made anew.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use moltkeeper_actors::records::own_account::OwnAccount;
use moltkeeper_actors::{Result, SyncMutex, Tx};
use moltkeeper_platforms::{Directness, ItemId, PlatformId, Ref, Time};

use super::item::{Assessment, Canned, InboxItem};
use super::items::{self, CHANGES, InboxList};
use crate::people::blocklist::Blocklist;
use crate::people::detect::mentions;
use crate::people::directory::PersonId;
use crate::shown::fingerprint;
use crate::support::change_log::Seen;
use crate::tracking::stats;
use crate::tracking::trust::{self, Standing};

/// What is kept in memory of one item. Where ids are only compared, it has their [`digest`]s, which are smaller.
pub(crate) struct Summary {
    pub(crate) platform: PlatformId,
    pub(super) id: ItemId,
    pub(super) list: InboxList,
    /// Whether its author is blocked or muted.
    pub(super) is_hidden: bool,
    /// Whether its author has been looked up, even if that found no name.
    pub(crate) has_author: bool,
    pub(super) is_named: bool,
    pub(super) directness: Directness,
    pub(super) is_private: bool,
    /// For a comment, the digests of the keys of the `@names` in it.
    pub(super) mentioned: Box<[u64]>,
    pub(super) assessment: Option<Assessment>,
    pub(super) trust: u32,
    pub(super) standing: Standing,
    pub(super) at: Time,
    pub(crate) checked_at: Option<Time>,
    pub(super) failed_lookups: u32,
    /// The digest of its author's [`PersonId`], if that is known.
    pub(super) person: Option<u64>,
    /// The digest of the platform's id for its author.
    pub(super) author_id: u64,
    /// The same for all items that one look at a thread finds.
    pub(super) thread: u64,
    /// What paging knows it by.
    pub(super) fingerprint: u64,
    was_shown: bool,
    /// What [`was_left`](Self::was_left) has found, for a caller who can write and for one who rehearses.
    left: [AtomicBool; 2],
}

/// A number that stands for `value` while this process runs.
pub(super) fn digest(value: impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::new().hash_one(value)
}

impl Summary {
    fn of(
        tx: &Tx,
        blocklist: &Blocklist,
        platform: &PlatformId,
        list: InboxList,
        item: &InboxItem,
    ) -> Result<Self> {
        let person =
            item.known_author(tx, platform)?.map(|name| PersonId::of(tx, platform, &name)).transpose()?;
        let author = person.as_ref().map(|person| stats::author(tx, person)).transpose()?.flatten();
        let mentioned =
            if item.directness == Directness::Comment { mentions(item.text.raw()) } else { Vec::new() };
        Ok(Self {
            platform: platform.clone(),
            id: item.locator.id.clone(),
            list,
            is_hidden: item.author.as_ref().is_some_and(|author| blocklist.hides(platform, author)),
            has_author: item.author.is_some(),
            is_named: item.is_named(),
            directness: item.directness,
            is_private: item.details.audience.is_private(),
            mentioned: mentioned.iter().map(|mention| digest(mention.name.key())).collect(),
            assessment: item.assessment,
            trust: author.as_ref().map_or(0, trust::score),
            standing: author.as_ref().map_or(Standing::Stranger, Standing::of),
            at: item.at,
            checked_at: item.checked_at,
            failed_lookups: item.failed_lookups.map_or(0, |(count, _)| count),
            person: person.map(digest),
            author_id: digest(&item.author_id),
            thread: digest((item.locator.thread.is_some(), item.locator.root())),
            fingerprint: fingerprint(&Ref::new(platform, &item.locator)),
            was_shown: !item.shown_in.is_empty(),
            left: Default::default(),
        })
    }

    /// Whether it is among the items that `list` shows and counts.
    pub(super) fn is_listed_in(&self, list: InboxList) -> bool {
        self.list == list && !self.is_hidden
    }

    pub(super) fn canned(&self) -> Option<Canned> {
        self.assessment?.canned
    }

    /// Whether the agent has dismissed its author twice and never answered them.
    pub(super) fn is_by_dismissed_author(&self) -> bool {
        self.standing == Standing::Dismissed
    }

    /// The whole item, if it is still open.
    pub(super) fn item(&self, tx: &Tx) -> Result<Option<InboxItem>> {
        Ok(items::find(tx, &self.platform, &self.id)?.map(|(_, item)| item))
    }

    /// Whether an agent was shown it and ended its session well. Such an ending is final, so a yes is remembered.
    pub(super) fn was_left(&self, tx: &Tx, rehearses: bool) -> Result<bool> {
        let left = &self.left[usize::from(rehearses)];
        if self.was_shown && !left.load(Ordering::Relaxed) {
            let shown_in = self.item(tx)?.map(|item| item.shown_in).unwrap_or_default();
            left.store(shown_in.counts(tx, rehearses)?, Ordering::Relaxed);
        }
        Ok(self.was_shown && left.load(Ordering::Relaxed))
    }
}

/// The whole items of those `summaries` that are still open.
pub(super) fn whole_items<'a>(
    tx: &Tx,
    summaries: impl IntoIterator<Item = &'a Arc<Summary>>,
) -> Result<Vec<InboxItem>> {
    summaries.into_iter().filter_map(|summary| summary.item(tx).transpose()).collect()
}

/// The way to the summaries. Its clones share them.
#[derive(Clone, Default)]
pub(super) struct SharedSummaries(Arc<SyncMutex<(Blocklist, Option<Summaries>)>>);

impl SharedSummaries {
    /// Gives `read` the summaries of the items that `tx` has.
    pub(super) fn read<T>(&self, tx: &Tx, read: impl FnOnce(&Summaries) -> T) -> Result<T> {
        let (blocklist, kept) = &mut *self.0.lock();
        // They are taken out meanwhile, so that a failure cannot leave them half up to date.
        let mut summaries = kept.take().unwrap_or_default();
        summaries.catch_up(tx, blocklist)?;
        Ok(read(kept.insert(summaries)))
    }

    /// Drops them, because the store has been replaced.
    pub(super) fn clear(&self) {
        self.0.lock().1 = None;
    }

    pub(super) fn follow(&self, blocklist: &Blocklist) {
        *self.0.lock() = (blocklist.clone(), None);
    }
}

/// The summaries of the open items of the accounts in use.
#[derive(Default)]
pub(super) struct Summaries {
    platforms: BTreeMap<PlatformId, OnPlatform>,
    items_seen: Seen,
    trust_seen: Seen,
    /// `None` until they have been made.
    blocklist_revision: Option<u64>,
}

struct OnPlatform {
    account: OwnAccount,
    items: BTreeMap<ItemId, Arc<Summary>>,
    /// How many of them each list shows. It is kept as they come and go, so that a count visits no item.
    listed: [usize; InboxList::BOTH.len()],
}

impl Summaries {
    /// Those on `platform`, in the order of their ids.
    pub(super) fn on(&self, platform: &PlatformId) -> impl Iterator<Item = &Arc<Summary>> + use<'_> {
        self.platforms.get(platform).map(|on| on.items.values()).unwrap_or_default()
    }

    /// How many `list` shows on `platform`.
    pub(super) fn count(&self, platform: &PlatformId, list: InboxList) -> usize {
        self.platforms.get(platform).map_or(0, |on| on.listed[list as usize])
    }

    /// Those on every platform, also on one that is no longer in use.
    pub(super) fn all(&self) -> impl Iterator<Item = &Arc<Summary>> {
        self.platforms.values().flat_map(|on| on.items.values())
    }

    fn catch_up(&mut self, tx: &Tx, blocklist: &Blocklist) -> Result<()> {
        let revision = Some(blocklist.revision());
        let mut still_hold = std::mem::replace(&mut self.blocklist_revision, revision) == revision;
        for on in self.platforms.values() {
            still_hold &= on.account.is_current(tx)?;
        }
        let changes =
            (CHANGES.since(tx, &mut self.items_seen)?, stats::trust_changed_since(tx, &mut self.trust_seen)?);
        let (true, (Some(changed), Some(authors))) = (still_hold, changes) else {
            return self.make_anew(tx, blocklist);
        };
        let mut outdated: Vec<_> =
            changed.into_iter().filter_map(|(platform, id)| Some((platform, id.parse().ok()?))).collect();
        if !authors.is_empty() {
            let authors: BTreeSet<_> = authors.iter().map(digest).collect();
            let theirs = self.all().filter(|one| one.person.is_some_and(|person| authors.contains(&person)));
            outdated.extend(theirs.map(|one| (one.platform.clone(), one.id.clone())));
        }
        for (platform, id) in outdated {
            let on = self.platform(tx, &platform)?;
            on.remove(&id);
            if let Some((list, item)) = items::find(tx, &platform, &id)? {
                on.add(tx, blocklist, list, &item)?;
            }
        }
        Ok(())
    }

    fn make_anew(&mut self, tx: &Tx, blocklist: &Blocklist) -> Result<()> {
        self.platforms.clear();
        for list in InboxList::BOTH {
            for row in items::of_every_account(tx, list) {
                let (account, item) = row?;
                // Another account's item enters its platform too, so that a change back to that account is noticed.
                let on = self.platform(tx, &account.platform)?;
                if on.account == account {
                    on.add(tx, blocklist, list, &item)?;
                }
            }
        }
        Ok(())
    }

    fn platform(&mut self, tx: &Tx, platform: &PlatformId) -> Result<&mut OnPlatform> {
        Ok(match self.platforms.entry(platform.clone()) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => {
                let account = OwnAccount::current(tx, platform)?;
                new.insert(OnPlatform { account, items: BTreeMap::new(), listed: Default::default() })
            }
        })
    }
}

impl OnPlatform {
    fn add(&mut self, tx: &Tx, blocklist: &Blocklist, list: InboxList, item: &InboxItem) -> Result<()> {
        let summary = Summary::of(tx, blocklist, &self.account.platform, list, item)?;
        self.remove(&summary.id);
        self.listed[list as usize] += usize::from(!summary.is_hidden);
        self.items.insert(summary.id.clone(), Arc::new(summary));
        Ok(())
    }

    fn remove(&mut self, id: &ItemId) {
        if let Some(summary) = self.items.remove(id) {
            self.listed[summary.list as usize] -= usize::from(!summary.is_hidden);
        }
    }
}
