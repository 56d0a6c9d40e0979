//! The order of the open items, the most pressing first.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, BinaryHeap};
use std::sync::Arc;

use chrono::TimeDelta;
use moltkeeper_actors::journal::{self, Entry, EntryId};
use moltkeeper_actors::{PlatformHandle, Result, Tx};
use moltkeeper_platforms::{Account, Action, Directness, ItemId, PlatformId, Shape, Time};

use super::assess::{is_known_authors_flood, judge_again};
use super::fetch::owned;
use super::item::{Canned, InboxItem};
use super::items::InboxList;
use super::list::InboxView;
use super::summaries::{SharedSummaries, Summary, digest, whole_items};
use crate::app::WithApp;
use crate::health::availability;
use crate::people::contacts::{Restraint, possibly_restrained, restraint_on_reply};
use crate::shown::sharing::shared_page;
use crate::tracking::trust::Standing;

/// An open item, with its rank at this moment.
#[derive(Clone)]
pub(crate) struct Waiting {
    pub(crate) summary: Arc<Summary>,
    pub(super) rank: Rank,
    /// Whether it is a stranger's comment on a forum post of ours.
    pub(super) is_gathered: bool,
}

/// The lowest is the most pressing. The fields are compared in turn.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Rank {
    pub(super) group: Group,
    points: Reverse<u32>,
    at: Time,
    /// Its place among the items by platform and id, which decides a tie.
    number: usize,
}

/// The reasons to list an item after others whatever its points, the weightiest first.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Group {
    is_by_dismissed_author: bool,
    is_canned: bool,
    /// Our reply to it is in the outbox, or would be refused.
    cannot_be_answered: bool,
    /// An agent was shown it and ended its session well.
    was_left: bool,
    pub(super) platform_takes_no_reply: bool,
}

/// When an item is a reason to start a session, the soonest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Wake {
    AtNextSlot,
    /// Once the last engage run began `sessions.gather` ago.
    AfterGathering,
    Never,
}

impl Waiting {
    pub(crate) fn is_canned(&self) -> bool {
        self.rank.group.is_canned
    }

    /// Whether it is worth a session's time.
    pub(crate) fn needs_an_answer(&self) -> bool {
        let Group { is_by_dismissed_author, is_canned, cannot_be_answered, .. } = self.rank.group;
        !is_by_dismissed_author && !is_canned && !cannot_be_answered
    }

    /// When it starts a session. If its author has not been looked up, this goes by what is known so far.
    pub(crate) fn wake(&self) -> Wake {
        if self.rank.group != Group::default() {
            Wake::Never
        } else if self.is_gathered {
            Wake::AfterGathering
        } else {
            Wake::AtNextSlot
        }
    }
}

impl InboxView<'_> {
    /// The open items on `platforms` with their ranks. They are not sorted, since a caller needs only the first few.
    pub(crate) async fn waiting(&self, platforms: &[PlatformHandle]) -> Result<Vec<Waiting>> {
        let mut chosen = Vec::new();
        for platform in owned(platforms).await? {
            let takes_replies = availability::takes_replies(&platform).await?;
            chosen.push((takes_replies, platform.known_account().await?, platform));
        }
        let (summaries, list) = (self.summaries.clone(), self.list);
        let ranked = self.state.write(move |tx| {
            let mut all = Vec::new();
            for (takes_replies, account, platform) in &chosen {
                let listed = listed(tx, &summaries, platform.id(), list)?;
                rank(tx, platform, account, *takes_replies, listed, &mut all)?;
            }
            Ok(all)
        });
        ranked.await
    }

    /// The whole items of those of `waiting` that are still open.
    pub(super) async fn whole_items(&self, waiting: Vec<&Waiting>) -> Result<Vec<InboxItem>> {
        let summaries: Vec<_> = waiting.iter().map(|one| one.summary.clone()).collect();
        self.state.read(move |tx| whole_items(tx, &summaries)).await
    }
}

/// A page of `size` items, the lowest by `key` first and shared among their authors. A heap gives the items in
/// order, so that a large inbox need not be sorted.
pub(super) fn first_page<K: Ord>(
    waiting: &[Waiting],
    size: usize,
    key: impl Fn(&Waiting) -> K,
) -> Vec<&Waiting> {
    let mut heap: BinaryHeap<_> =
        waiting.iter().enumerate().map(|(index, one)| Reverse((key(one), index))).collect();
    let ranked = std::iter::from_fn(|| heap.pop().map(|Reverse((_, index))| &waiting[index]));
    shared_page(ranked, size, |one| (one.rank.group, one.summary.person))
}

/// Moves the `count` lowest of `items` to the start, in order, and returns them. The others are left in no order.
pub(super) fn sort_first<T, K: Ord>(items: &mut [T], count: usize, key: impl Fn(&T) -> K) -> &[T] {
    let first = if count < items.len() { items.select_nth_unstable_by_key(count, &key).0 } else { items };
    first.sort_unstable_by_key(key);
    first
}

/// The items of `list` on `platform`, after the flood of any author who has become known has been judged again.
fn listed(
    tx: &mut Tx,
    summaries: &SharedSummaries,
    platform: &PlatformId,
    list: InboxList,
) -> Result<Vec<Arc<Summary>>> {
    let read = |tx: &Tx| -> Result<Vec<_>> {
        summaries.read(tx, |all| all.on(platform).filter(|one| one.is_listed_in(list)).cloned().collect())
    };
    let listed = read(tx)?;
    let mut one_of_each_flood = BTreeMap::new();
    for one in listed.iter().filter(|one| one.canned() == Some(Canned::Flooding)) {
        one_of_each_flood.insert(one.person, one);
    }
    for one in one_of_each_flood.into_values() {
        if one.item(tx)?.map_or(Ok(false), |item| is_known_authors_flood(tx, platform, &item))? {
            judge_again(tx, is_known_authors_flood)?;
            return read(tx);
        }
    }
    Ok(listed)
}

/// Ranks the items `listed` on `platform`, and adds them to `all`.
fn rank(
    tx: &mut Tx,
    platform: &PlatformHandle,
    account: &Account,
    takes_replies: bool,
    listed: Vec<Arc<Summary>>,
    all: &mut Vec<Waiting>,
) -> Result<()> {
    if listed.is_empty() {
        return Ok(());
    }
    let outbox = journal::open_entries(tx)?;
    let (replies, rehearses) = (replies_in(&outbox, platform.id()), platform.call().rehearses());
    let restrained: Option<BTreeSet<u64>> = possibly_restrained(tx, platform.conduct(), platform.id())?
        .map(|people| people.iter().map(digest).collect());
    // An author without a name goes by their id, and so may be any of those people.
    let may_be_restrained = |one: &Summary| match &restrained {
        Some(people) if one.is_named => one.person.is_some_and(|person| people.contains(&person)),
        Some(people) => one.has_author && !people.is_empty(),
        None => true,
    };
    let days_ago = [1, 3].map(|days| tx.now() - TimeDelta::days(days));
    let our_names: Vec<u64> =
        account.name.iter().chain(&account.alias).map(|name| digest(name.key())).collect();
    all.reserve(listed.len());
    for summary in listed {
        let mut cannot_be_answered = replies.contains_key(&summary.id);
        if !cannot_be_answered
            && may_be_restrained(&summary)
            && let Some(item) = summary.item(tx)?
        {
            cannot_be_answered = restraint(tx, platform, &item)?.is_some_and(Restraint::forbids_reply);
        }
        let group = Group {
            is_by_dismissed_author: summary.is_by_dismissed_author(),
            is_canned: summary.canned().is_some(),
            cannot_be_answered,
            was_left: summary.was_left(tx, rehearses)?,
            platform_takes_no_reply: !takes_replies,
        };
        let rank =
            Rank { group, points: Reverse(points(&summary, &days_ago)), at: summary.at, number: all.len() };
        let is_gathered = platform.spec().shape == Shape::Forum && is_strangers_comment(&summary, &our_names);
        all.push(Waiting { summary, rank, is_gathered });
    }
    Ok(())
}

/// Whether `item` is a public comment by someone whom we have never answered. One that has any of `our_names` in it
/// is a mention, though a forum reports it as a comment.
fn is_strangers_comment(item: &Summary, our_names: &[u64]) -> bool {
    item.directness == Directness::Comment
        && item.standing != Standing::Answered
        && !item.is_private
        && !our_names.iter().any(|name| item.mentioned.contains(name))
}

/// Directness counts most, then trust in the author, then how recent the item is. How much a comment has
/// to do with its post moves it only among the comments.
fn points(item: &Summary, [a_day_ago, three_days_ago]: &[Time; 2]) -> u32 {
    let relation = item.assessment.and_then(|assessment| assessment.relation).unwrap_or(50);
    let directness = match item.directness {
        Directness::Reply => 60,
        Directness::Comment => 31 + u32::from(relation) * 28 / 100,
        _ => 30,
    };
    let freshness = match &item.at {
        at if at > a_day_ago => 20,
        at if at > three_days_ago => 10,
        _ => 0,
    };
    directness + item.trust * 3 / 10 + freshness
}

/// For each item on `platform` that a write in the `outbox` answers, the first such write.
pub(super) fn replies_in<'a>(outbox: &'a [Entry], platform: &PlatformId) -> BTreeMap<&'a ItemId, EntryId> {
    let mut replies = BTreeMap::new();
    for entry in outbox.iter().filter(|entry| entry.platform == *platform) {
        if let Action::Reply { to, .. } = &entry.action {
            replies.entry(&to.id).or_insert(entry.id);
        }
    }
    replies
}

/// The rule that would limit a reply to `item`, if any.
pub(super) fn restraint(
    tx: &mut Tx,
    platform: &PlatformHandle,
    item: &InboxItem,
) -> Result<Option<Restraint>> {
    let Some(said) = item.remark() else { return Ok(None) };
    restraint_on_reply(tx, platform.conduct(), (platform.id(), platform.spec().shape), &item.locator, &said)
}
