//! The threads that we read or wrote in.

use moltkeeper_actors::journal::votes::{self, Vote};
use moltkeeper_actors::{KeyStart, Result, Table, Timeline, Tx, is_ahead};
use moltkeeper_platforms::{Item, ItemId, Name, PlatformId, Time};
use serde::{Deserialize, Serialize};

use super::stats::{self, TOTALS};

/// Every thread that we know. Change one only through [`update`].
const THREADS: Table<(PlatformId, ItemId), Tracked> = Table::new("thread");
/// The watched threads, by whether we wrote in them and then by when they were last checked.
const WATCHED: Table<(PlatformId, bool, Time, ItemId), ()> = Table::new("watched");

const MAX_CHANNELS_PER_AUTHOR: usize = 8;
const LATEST_SEEN_KEPT: usize = 5;

/// Whether a thread is checked for new comments.
#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Watch {
    /// It is.
    #[default]
    Watched,
    /// Nothing happened in it for a long time. Reading it or writing in it watches it again.
    Quiet,
    /// The agent said not to. Only writing in it watches it again.
    Untracked,
    /// It was deleted.
    Gone,
}

/// A comment of ours.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct OurComment {
    /// Its id, which an imported record may lack.
    pub(crate) id: Option<ItemId>,
    /// When it was published.
    pub(crate) at: Time,
}

/// What we know of one thread.
#[serde_with::skip_serializing_none]
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Tracked {
    /// When we first read it.
    pub(crate) first_seen: Option<Time>,
    /// Its comment count when we last read it.
    pub(crate) comment_count: Option<u64>,
    /// Its channel.
    pub(crate) channel: Option<Name>,
    /// Who started it.
    pub(crate) author: Option<Name>,
    /// When we started it, if it is ours.
    pub(crate) posted_at: Option<Time>,
    /// Our comments in it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) our_comments: Vec<OurComment>,
    /// Whether we upvoted its post. [`note_vote`] keeps this up to date.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) upvoted: bool,
    /// Failed checks in a row.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) fails: u32,
    /// After a failed check, the number of the first session that checks it again.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) next_check: u64,
    /// When it was last read or checked.
    pub(crate) checked_at: Option<Time>,
    /// When we last wrote in it or found something new.
    pub(crate) active_at: Option<Time>,
    /// Whether it is checked.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) watch: Watch,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

impl Tracked {
    /// Whether we wrote in it.
    pub(crate) fn is_engaged(&self) -> bool {
        self.posted_at.is_some() || !self.our_comments.is_empty()
    }

    /// Takes in a fresh copy of the post.
    pub(crate) fn refresh(&mut self, post: &Item, now: Time) {
        if self.comment_count != Some(post.replies) {
            self.active_at = Some(now);
        }
        self.first_seen.get_or_insert(now);
        self.comment_count = Some(post.replies);
        self.channel = post.channel.clone().or(self.channel.take());
        self.author = Some(post.author.clone()).filter(|name| !name.is_unknown()).or(self.author.take());
        (self.fails, self.next_check, self.checked_at) = (0, 0, Some(now));
    }

    fn watch_key(&self, platform: &PlatformId, id: &ItemId) -> Option<(PlatformId, bool, Time, ItemId)> {
        let checked_at = self.checked_at.or(self.first_seen).unwrap_or_default();
        (self.watch == Watch::Watched).then(|| (platform.clone(), self.is_engaged(), checked_at, id.clone()))
    }

    /// Everything that [`count`](Self::count) depends on.
    fn counted_facts(&self) -> impl PartialEq {
        let marks = [self.posted_at.is_some(), self.our_comments.is_empty(), self.upvoted, self.fails > 0];
        (self.first_seen, &self.channel, &self.author, self.watch, marks)
    }

    /// Adds this thread to the totals, or with a `sign` of -1 takes it out.
    fn count(&self, tx: &mut Tx, platform: &PlatformId, sign: i64) -> Result<()> {
        let add =
            |total: &mut u64, applies: bool| *total = total.saturating_add_signed(sign * i64::from(applies));
        let (ours, commented) = (self.posted_at.is_some(), !self.our_comments.is_empty());
        let watched = self.watch == Watch::Watched;
        tx.update(&TOTALS, platform, |totals| {
            add(&mut totals.seen, self.first_seen.is_some());
            add(&mut totals.commented, commented);
            add(&mut totals.posts, ours);
            add(&mut totals.watched, watched);
            add(&mut totals.watched_engaged, watched && self.is_engaged());
            add(&mut totals.failing, watched && self.fails > 0);
            add(&mut totals.gone, self.watch == Watch::Gone);
        })?;
        let Some(seen_at) = self.first_seen else { return Ok(()) };
        stats::update_channel(tx, platform, self.channel.as_ref(), |channel| {
            add(&mut channel.seen, true);
            add(&mut channel.commented, commented);
            let latest = &mut channel.latest_seen;
            match latest.binary_search(&seen_at) {
                Ok(at) | Err(at) if sign > 0 => latest.insert(at, seen_at),
                Ok(at) => drop(latest.remove(at)),
                Err(_) => {}
            }
            latest.drain(..latest.len().saturating_sub(LATEST_SEEN_KEPT));
        })?;
        stats::update_author(tx, platform, self.author.as_ref().filter(|_| !ours), |author| {
            add(&mut author.seen, true);
            add(&mut author.upvoted, self.upvoted);
            add(&mut author.commented, commented);
            author.first_seen = Some(author.first_seen.map_or(seen_at, |first| first.min(seen_at)));
            author.last_seen = author.last_seen.max(Some(seen_at));
            if author.channels.len() < MAX_CHANNELS_PER_AUTHOR {
                author.channels.extend(self.channel.as_ref().map(Name::key));
            }
        })
    }
}

/// Changes a thread's record, or a new one, and with it the watch list and all totals.
pub(crate) fn update(
    tx: &mut Tx,
    platform: &PlatformId,
    id: &ItemId,
    change: impl FnOnce(&mut Tracked),
) -> Result<Tracked> {
    let key = (platform.clone(), id.clone());
    let before = tx.get(&THREADS, &key)?;
    let mut after = match &before {
        Some(before) => before.clone(),
        None => Tracked {
            upvoted: votes::get(tx, platform, id)?.is_some_and(|vote| vote.is_upvote()),
            ..Tracked::default()
        },
    };
    change(&mut after);
    if before.as_ref() == Some(&after) {
        return Ok(after);
    }

    if let Some(old) = before.as_ref().and_then(|before| before.watch_key(platform, id)) {
        tx.remove(&WATCHED, &old);
    }
    if let Some(new) = after.watch_key(platform, id) {
        tx.put(&WATCHED, &new, &())?;
    }
    if before.as_ref().is_none_or(|before| before.counted_facts() != after.counted_facts()) {
        before.map(|before| before.count(tx, platform, -1)).transpose()?;
        after.count(tx, platform, 1)?;
    }
    tx.put(&THREADS, &key, &after)?;
    Ok(after)
}

/// What we know of the thread that starts with `id`, if anything.
pub(crate) fn find(tx: &Tx, platform: &PlatformId, id: &ItemId) -> Result<Option<Tracked>> {
    tx.get(&THREADS, &(platform.clone(), id.clone()))
}

/// As [`find`], with an empty record for a thread that we do not know.
pub(crate) fn get(tx: &Tx, platform: &PlatformId, id: &ItemId) -> Result<Tracked> {
    Ok(find(tx, platform, id)?.unwrap_or_default())
}

/// The threads on `platform` whose ids begin with `start`.
pub(crate) fn starting(
    tx: &Tx,
    platform: &PlatformId,
    start: &str,
) -> impl Iterator<Item = Result<(ItemId, Tracked)>> {
    tx.scan(&THREADS, &(platform.clone(), KeyStart(start.into())))
        .map(|row| row.map(|((_, id), thread)| (id, thread)))
}

/// The watched threads that we wrote in, or those that we did not. The one checked longest ago comes first.
pub(crate) fn watched(tx: &Tx, platform: &PlatformId, engaged: bool) -> impl Iterator<Item = Result<ItemId>> {
    tx.scan(&WATCHED, &(platform.clone(), engaged)).map(|row| Ok(row?.0.3))
}

/// The watched threads that we wrote in. The one checked last comes first.
pub(crate) fn latest_engaged(tx: &Tx, platform: &PlatformId) -> impl Iterator<Item = Result<ItemId>> {
    tx.scan_back(&WATCHED, &(platform.clone(), true)).map(|row| Ok(row?.0.3))
}

/// Keeps the count of votes, and the mark on an upvoted thread.
pub(super) fn note_vote(
    tx: &mut Tx,
    platform: &PlatformId,
    id: &ItemId,
    before: Option<&Vote>,
    after: Option<&Vote>,
) -> Result<()> {
    let change = i64::from(after.is_some()) - i64::from(before.is_some());
    tx.update(&TOTALS, platform, |totals| totals.voted = totals.voted.saturating_add_signed(change))?;
    if find(tx, platform, id)?.is_some() {
        update(tx, platform, id, |thread| thread.upvoted = after.is_some_and(Vote::is_upvote))?;
    }
    Ok(())
}

/// Corrects the check times that lie in the future after the clock went back. Otherwise those threads would
/// stay at the back of the queue until that time came.
pub(super) fn correct_watch_lists(tx: &mut Tx, timeline: &Timeline) -> Result<()> {
    for (platform, _) in tx.all(&TOTALS)? {
        for engaged in [true, false] {
            let latest_first = tx.scan_back(&WATCHED, &(platform.clone(), engaged));
            let ahead =
                latest_first.leading(usize::MAX, |(_, _, at, _), ()| is_ahead(*at, timeline.now()))?;
            for ((.., id), ()) in ahead {
                update(tx, &platform, &id, |thread| {
                    thread.checked_at = thread.checked_at.or(thread.first_seen);
                    for at in thread.checked_at.iter_mut().chain(&mut thread.active_at) {
                        timeline.correct(at);
                    }
                })?;
            }
        }
    }
    Ok(())
}
