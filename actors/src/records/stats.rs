//! Running totals by platform, channel and author, so that no report has to scan.

use std::collections::{BTreeMap, BTreeSet};

use moltkeeper_platforms::{ItemId, Locator, Name, PlatformId, Time};
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

use super::directory::PersonId;
use crate::{Result, Table, Tx};

/// Totals by platform.
pub const TOTALS: Table<PlatformId, Totals> = Table::new("totals");
/// Totals by author.
pub const AUTHORS: Table<PersonId, AuthorStats> = Table::new("author");
/// Totals by [channel key](Name::key).
pub const CHANNELS: Table<(PlatformId, String), ChannelStats> = Table::new("channel");
/// The name of the journal's table of the items that we published, of which only the keys matter here.
pub(crate) const OWN_ITEMS: &str = "own";

/// What we said, and how often it was answered.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Yield {
    /// Posts and replies that we published.
    pub writes: u64,
    /// Replies and mentions that came to the inbox, apart from canned ones.
    pub replies: u64,
    /// Those of them that answer one of the writes.
    pub answers: u64,
}

impl Yield {
    /// Counts a reply or mention.
    pub(crate) fn add_reply(&mut self, is_answer: bool) {
        self.replies += 1;
        self.answers += u64::from(is_answer);
    }

    /// Takes one out again.
    pub(crate) fn remove_reply(&mut self, is_answer: bool) {
        self.replies = self.replies.saturating_sub(1);
        self.answers = self.answers.saturating_sub(is_answer.into());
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
    const PUBLISHED: Table<(PlatformId, ItemId), IgnoredAny> = Table::new(OWN_ITEMS);
    for id in parent.into_iter().chain(&item.thread) {
        if tx.get(&PUBLISHED, &(platform.clone(), id.clone()))?.is_some() {
            return Ok(true);
        }
    }
    Ok(false)
}

/// One platform's totals.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Totals {
    /// Posts that we read.
    pub seen: u64,
    /// Threads that we commented in.
    pub commented: u64,
    /// Items that we voted on.
    pub voted: u64,
    /// Threads that we started.
    pub posts: u64,
    /// Threads that are checked for new comments.
    pub watched: u64,
    /// Those of them that we wrote in.
    pub watched_engaged: u64,
    /// Watched threads whose last check failed.
    pub failing: u64,
    /// Threads that were deleted.
    pub gone: u64,
    /// What our writes earned.
    pub earned: Yield,
    /// When a session last did more here than look at the inbox.
    pub last_visit: Option<Time>,
}

/// What we did with one author's posts.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct AuthorStats {
    /// The name as the platform spells it.
    pub name: Name,
    /// Their posts that we read.
    pub seen: u64,
    /// Those that we upvoted.
    pub upvoted: u64,
    /// Those that we commented on.
    pub commented: u64,
    /// The first few channels that we met them in.
    pub channels: BTreeSet<String>,
    /// When we first read a post of theirs.
    pub first_seen: Option<Time>,
    /// When we last met a new one.
    pub last_seen: Option<Time>,
    /// Our replies to them, and theirs to us.
    pub earned: Yield,
    /// When we last answered them, and that reply's number in the history.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_answered: Option<(Time, u64)>,
    /// Their answers to our writes by channel key, so that hiding them can take those out of each channel's total.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub answers_in: BTreeMap<String, u64>,
}

/// What we did in one channel.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct ChannelStats {
    /// The name as the platform spells it.
    pub name: Name,
    /// Its posts that we read.
    pub seen: u64,
    /// Those that we commented on.
    pub commented: u64,
    /// When we met its five latest posts, oldest first.
    pub latest_seen: Vec<Time>,
    /// When its feed was last read.
    pub browsed_at: Option<Time>,
    /// Whether the platform has refused its feed as missing or not offered, since we last met it.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub unreadable: bool,
    /// What our writes there earned.
    pub earned: Yield,
}

/// Changes the totals of the author `name`, if the name is known.
pub fn update_author(
    tx: &mut Tx,
    platform: &PlatformId,
    name: Option<&Name>,
    change: impl FnOnce(&mut AuthorStats),
) -> Result<()> {
    let Some(name) = name.filter(|name| !name.is_unknown()) else { return Ok(()) };
    let author = PersonId::enrol(tx, platform, name)?;
    tx.update(&AUTHORS, &author, |stats| {
        stats.name = name.clone().with_account(name.account().or(stats.name.account()).cloned());
        change(stats);
    })
}

/// Changes the totals of the channel `name`, if the name is known.
pub fn update_channel(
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

/// The author's part of [`count`], for when they become known only later.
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
