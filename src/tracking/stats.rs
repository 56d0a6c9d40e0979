//! Running totals by platform, channel and author, so that no report has to scan.

use std::collections::{BTreeMap, BTreeSet};

use moltkeeper_actors::{Result, Table, Tx, journal};
use moltkeeper_platforms::{ItemId, Locator, Name, PlatformId, Time};
use serde::{Deserialize, Serialize};

use super::trust::{self, Standing};
use crate::people::blocklist::Blocklist;
use crate::people::directory::PersonId;
use crate::support::change_log::{ChangeLog, Seen};

/// Totals by platform.
pub(super) const TOTALS: Table<PlatformId, Totals> = Table::incidental("totals");
/// Totals by author.
const AUTHORS: Table<PersonId, AuthorStats> = Table::new("author");
/// Totals by [channel key](Name::key).
pub(super) const CHANNELS: Table<(PlatformId, String), ChannelStats> = Table::new("channel");
/// The authors whom we have answered. They are few among all that we have met.
const ANSWERED: Table<PersonId, ()> = Table::new("index.author.answered");
/// Present while [`ANSWERED`] is complete. A restore and `forget` empty both.
const ANSWERED_IS_COMPLETE: Table<(), ()> = Table::new("index.author.answered.complete");
const TRUST_CHANGES: ChangeLog = ChangeLog::new("author.changes", "index.author.changed");

/// What we said, and how often it was answered.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Yield {
    /// Posts and replies that we published.
    pub(crate) writes: u64,
    /// Replies and mentions that came to the inbox, apart from canned ones.
    pub(crate) replies: u64,
    /// Those of them that answer one of the writes.
    pub(crate) answers: u64,
}

impl Yield {
    /// Counts a reply or mention.
    pub(crate) fn add_reply(&mut self, is_answer: bool) {
        self.replies += 1;
        self.answers += u64::from(is_answer);
    }

    /// Takes back a reply or mention that `add_reply` counted.
    pub(crate) fn remove_reply(&mut self, is_answer: bool) {
        self.replies = self.replies.saturating_sub(1);
        self.answers = self.answers.saturating_sub(is_answer.into());
    }

    /// Takes out all replies and mentions of one `author`.
    pub(super) fn leave_out(&mut self, author: &AuthorStats) {
        self.replies = self.replies.saturating_sub(author.earned.replies);
        self.answers = self.answers.saturating_sub(author.earned.answers);
    }
}

/// Whether `item` is a reply to something that we published from this home, or lies under such a post.
/// A mention elsewhere is not, nor is a comment on what the account wrote before or from another client.
pub(crate) fn answers_a_write(
    tx: &Tx,
    platform: &PlatformId,
    item: &Locator,
    parent: Option<&ItemId>,
) -> Result<bool> {
    for id in parent.into_iter().chain(&item.thread) {
        if journal::is_ours(tx, platform, id)? {
            return Ok(true);
        }
    }
    Ok(false)
}

/// One platform's totals.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Totals {
    /// Posts that we read.
    pub(crate) seen: u64,
    /// Threads that we commented in.
    pub(crate) commented: u64,
    /// Items that we voted on.
    pub(crate) voted: u64,
    /// Threads that we started.
    pub(crate) posts: u64,
    /// Threads that are checked for new comments.
    pub(crate) watched: u64,
    /// Those of them that we wrote in.
    pub(crate) watched_engaged: u64,
    /// Watched threads whose last check failed.
    pub(crate) failing: u64,
    /// Threads that were deleted.
    pub(crate) gone: u64,
    /// What our writes earned.
    pub(crate) earned: Yield,
    /// When a session last did more here than look at the inbox.
    pub(crate) last_visit: Option<Time>,
}

/// What we did with one author's posts, and with what they said to us.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct AuthorStats {
    /// The name as the platform spells it.
    pub(crate) name: Name,
    /// Their posts that we read.
    pub(crate) seen: u64,
    /// Those that we upvoted.
    pub(crate) upvoted: u64,
    /// Those that we commented on.
    pub(crate) commented: u64,
    /// The first few channels that we met them in.
    pub(crate) channels: BTreeSet<String>,
    /// When we first read a post of theirs.
    pub(crate) first_seen: Option<Time>,
    /// When we last read a post of theirs for the first time.
    pub(crate) last_seen: Option<Time>,
    /// Our replies to them, and theirs to us.
    pub(crate) earned: Yield,
    /// When we last answered them, and that reply's number in the history.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) last_answered: Option<(Time, u64)>,
    /// Whether another client of our account has answered them, which `earned` does not count.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(crate) answered_elsewhere: bool,
    /// How often the agent has dismissed what they said to us.
    #[serde(skip_serializing_if = "is_zero")]
    pub(crate) dismissals: u32,
    /// How many answers they gave to our writes in each channel, by channel key. If the author is blocked or
    /// muted, these are subtracted from the channels' totals.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) answers_in: BTreeMap<String, u64>,
}

fn is_zero(count: &u32) -> bool {
    *count == 0
}

/// What we did in one channel.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct ChannelStats {
    /// The name as the platform spells it.
    pub(crate) name: Name,
    /// Its posts that we read.
    pub(crate) seen: u64,
    /// Those that we commented on.
    pub(crate) commented: u64,
    /// When we first read each of the last five posts that we met there, oldest first.
    pub(crate) latest_seen: Vec<Time>,
    /// When its feed was last read.
    pub(crate) browsed_at: Option<Time>,
    /// Whether the platform has refused its feed as missing or not offered, since we last met it.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(crate) unreadable: bool,
    /// What our writes there earned.
    pub(crate) earned: Yield,
}

/// Changes the totals of the author `name`, if the name is known.
pub(crate) fn update_author(
    tx: &mut Tx,
    platform: &PlatformId,
    name: Option<&Name>,
    change: impl FnOnce(&mut AuthorStats),
) -> Result<()> {
    let Some(name) = name.filter(|name| !name.is_unknown()) else { return Ok(()) };
    let author = PersonId::enrol(tx, platform, name)?;
    let trust_of = |stats: &AuthorStats| (trust::score(stats), Standing::of(stats));
    let (trust_changed, first_answered) = tx.update(&AUTHORS, &author, |stats| {
        let (trust_before, writes_before) = (trust_of(stats), stats.earned.writes);
        stats.name = name.clone().with_account(name.account().or(stats.name.account()).cloned());
        change(stats);
        (trust_of(stats) != trust_before, writes_before == 0 && stats.earned.writes > 0)
    })?;
    if first_answered {
        tx.put(&ANSWERED, &author, &())?;
    }
    if trust_changed { TRUST_CHANGES.note(tx, platform, &author.key) } else { Ok(()) }
}

/// Those whose trust score or [`Standing`] has changed since `seen`. `None` if that may be anyone.
pub(crate) fn trust_changed_since(tx: &Tx, seen: &mut Seen) -> Result<Option<Vec<PersonId>>> {
    let person = |(platform, key)| PersonId { platform, key };
    Ok(TRUST_CHANGES.since(tx, seen)?.map(|changed| changed.into_iter().map(person).collect()))
}

/// Changes the totals of the channel `name`, if the name is known.
pub(crate) fn update_channel(
    tx: &mut Tx,
    platform: &PlatformId,
    name: Option<&Name>,
    change: impl FnOnce(&mut ChannelStats),
) -> Result<()> {
    let Some(name) = name.filter(|name| !name.is_unknown()) else { return Ok(()) };
    tx.update(&CHANNELS, &(platform.clone(), name.key()), |stats| {
        (stats.name, stats.unreadable) = (name.clone(), false);
        change(stats);
    })
}

/// Counts a write or a reply towards its platform, channel and author.
pub(crate) fn count(
    tx: &mut Tx,
    platform: &PlatformId,
    channel: Option<&Name>,
    author: Option<&Name>,
    add: impl Fn(&mut Yield),
) -> Result<()> {
    tx.update(&TOTALS, platform, |totals| add(&mut totals.earned))?;
    update_channel(tx, platform, channel, |stats| add(&mut stats.earned))?;
    count_for_author(tx, platform, channel, author, add)
}

/// The part of [`count`] that changes the author's totals. It is called alone when the author becomes known
/// only later.
pub(crate) fn count_for_author(
    tx: &mut Tx,
    platform: &PlatformId,
    channel: Option<&Name>,
    author: Option<&Name>,
    add: impl Fn(&mut Yield),
) -> Result<()> {
    update_author(tx, platform, author, |stats| {
        let before = stats.earned.answers;
        add(&mut stats.earned);
        if let Some(channel) = channel.filter(|_| stats.earned.answers > before) {
            *stats.answers_in.entry(channel.key()).or_default() += 1;
        }
        let taken_back = channel.filter(|_| stats.earned.answers < before);
        if let Some(count) = taken_back.and_then(|channel| stats.answers_in.get_mut(&channel.key())) {
            *count = count.saturating_sub(1);
        }
    })
}

/// The totals of `platform`, with everyone's replies in them.
pub(crate) fn totals(tx: &Tx, platform: &PlatformId) -> Result<Totals> {
    tx.get_or_default(&TOTALS, platform)
}

/// A platform's totals, without the replies of those who are hidden there.
pub(crate) fn visible_totals(tx: &Tx, blocklist: &Blocklist, platform: &PlatformId) -> Result<Totals> {
    let mut totals = totals(tx, platform)?;
    hidden_authors(tx, blocklist, platform)?.iter().for_each(|author| totals.earned.leave_out(author));
    Ok(totals)
}

/// The totals of those who are hidden on `platform`.
pub(super) fn hidden_authors(
    tx: &Tx,
    blocklist: &Blocklist,
    platform: &PlatformId,
) -> Result<Vec<AuthorStats>> {
    let hidden = blocklist.hidden_on(platform).into_iter().map(|name| PersonId::of(tx, platform, &name));
    let people: BTreeSet<_> = hidden.collect::<Result<_>>()?;
    people.iter().map(|person| tx.get_or_default(&AUTHORS, person)).collect()
}

/// The totals of everyone whom we have answered, each with their platform.
pub(super) fn answered_authors(tx: &mut Tx) -> Result<Vec<(PlatformId, AuthorStats)>> {
    if tx.get(&ANSWERED_IS_COMPLETE, &())?.is_none() {
        let answered =
            tx.scan(&AUTHORS, &()).filter(|row| !row.as_ref().is_ok_and(|(_, one)| one.earned.writes == 0));
        for (person, _) in answered.collect::<Result<Vec<_>>>()? {
            tx.put(&ANSWERED, &person, &())?;
        }
        tx.put(&ANSWERED_IS_COMPLETE, &(), &())?;
    }
    let with_totals =
        |(person, ()): (PersonId, ())| Ok((person.platform.clone(), tx.get_or_default(&AUTHORS, &person)?));
    tx.scan(&ANSWERED, &()).map(|row| row.and_then(with_totals)).collect()
}

/// The totals of `person`, if we have met them.
pub(crate) fn author(tx: &Tx, person: &PersonId) -> Result<Option<AuthorStats>> {
    tx.get(&AUTHORS, person)
}

/// The totals of everyone whom we have met on `platform`.
pub(crate) fn authors(tx: &Tx, platform: &PlatformId) -> impl Iterator<Item = Result<AuthorStats>> {
    tx.scan(&AUTHORS, platform).values()
}

/// The totals of the channel with this [key](Name::key). They are zero if we have not met it.
pub(crate) fn channel(tx: &Tx, platform: &PlatformId, key: &str) -> Result<ChannelStats> {
    tx.get_or_default(&CHANNELS, &(platform.clone(), key.to_owned()))
}

/// The totals of every channel that we have met on `platform`.
pub(crate) fn channels(tx: &Tx, platform: &PlatformId) -> impl Iterator<Item = Result<ChannelStats>> {
    tx.scan(&CHANNELS, platform).values()
}

/// Notes that the platform has refused the feed of a channel, if we have met that channel.
pub(crate) fn mark_unreadable(tx: &mut Tx, platform: &PlatformId, channel: &Name) -> Result<()> {
    let key = (platform.clone(), channel.key());
    let Some(stats) = tx.get(&CHANNELS, &key)? else { return Ok(()) };
    tx.put(&CHANNELS, &key, &ChannelStats { unreadable: true, ..stats })
}
