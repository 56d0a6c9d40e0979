//! Mastodon's accounts, statuses and notifications, and who may see what.

use std::collections::{BTreeSet, HashMap};

use chrono::{DateTime, TimeDelta, Utc};
use serde::{Deserialize, Serialize};

use super::media::Media;
use super::moderation::Filter;
use super::{AGENT_NAME, DOMAIN, Limits, text};
use crate::world::AGENT;
use crate::{Published, Reaction, ReactionKind, Stats, Visibility, ids};

/// Like the real ids, these are too large for a JavaScript number.
const FIRST_ACCOUNT_ID: u64 = 109_000_000_000_000_001;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Mastodon {
    pub(crate) keys: Vec<String>,
    pub(crate) stats: Stats,
    pub(crate) reactions: Vec<Reaction>,
    pub(crate) populated: bool,
    pub(crate) port: u16,
    pub(super) seed: u64,
    pub(super) limits: Limits,
    pub(super) accounts: Vec<Account>,
    /// In order of id.
    pub(super) statuses: Vec<Status>,
    /// The agent's notifications, oldest first.
    pub(super) notifications: Vec<Notification>,
    pub(super) media: Vec<Media>,
    pub(super) filters: Vec<Filter>,
    /// The status that each idempotency key last made.
    pub(super) idempotency_keys: HashMap<String, usize>,
    /// For each idempotency key whose request failed, the HTTP status of that failure.
    pub(super) failed_keys: HashMap<String, u16>,
    /// Each account's index in `accounts`, by its `acct` in lower case.
    names: HashMap<String, usize>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Account {
    /// `name`, or `name@host` for someone on another server.
    pub(super) acct: String,
    pub(super) bio: String,
    pub(super) bot: bool,
    pub(super) limited: bool,
    /// Whether it has to approve each follower and each quote.
    pub(super) locked: bool,
    /// The agent has asked to follow it.
    pub(super) requested: bool,
    /// Whether the agent has muted it.
    pub(super) muted: bool,
    pub(super) created: DateTime<Utc>,
    pub(super) follows: BTreeSet<usize>,
    pub(super) followers: usize,
    pub(super) statuses: usize,
}

/// The part of a status that an edit replaces.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Content {
    pub(super) text: String,
    pub(super) warning: String,
    pub(super) language: Option<String>,
    pub(super) media: Vec<usize>,
    /// Each choice with its votes.
    pub(super) poll: Option<Vec<(String, u64)>>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Status {
    pub(super) id: u64,
    pub(super) author: usize,
    pub(super) at: DateTime<Utc>,
    pub(super) content: Content,
    pub(super) visibility: Visibility,
    pub(super) local_only: bool,
    /// Markup from another server, which is served after the text.
    pub(super) html: String,
    pub(super) parent: Option<usize>,
    pub(super) quoted: Option<usize>,
    pub(super) idempotency_key: Option<String>,
    pub(super) mentions: Vec<usize>,
    /// Everyone whom any version mentioned. An edit takes nobody's access away.
    pub(super) readers: BTreeSet<usize>,
    pub(super) replies: Vec<usize>,
    pub(super) earlier_texts: Vec<String>,
    pub(super) edited: Option<DateTime<Utc>>,
    /// Whether the agent has favourited it.
    pub(super) favourited: bool,
    /// Who may see the agent's boost of it, if there is one.
    pub(super) boost: Option<Visibility>,
    /// Whether the agent has muted the thread. This is set only on the status at the top of a thread.
    pub(super) thread_muted: bool,
    pub(super) deleted: bool,
    pub(super) media_deleted: bool,
    pub(super) population_answers: u8,
    pub(super) favourites_by_others: u32,
    pub(super) boosts_by_others: u32,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Notification {
    pub(super) kind: String,
    pub(super) from: usize,
    pub(super) status: Option<usize>,
    pub(super) at: DateTime<Utc>,
    /// Served only with `include_filtered`.
    pub(super) filtered: bool,
    /// A moderator's words.
    pub(super) warning: Option<String>,
}

impl Account {
    pub(super) fn username(&self) -> &str {
        self.acct.split_once('@').map_or(&self.acct, |(name, _)| name)
    }

    pub(super) fn url(&self) -> String {
        let host = self.acct.split_once('@').map_or(DOMAIN, |(_, host)| host);
        format!("https://{host}/@{}", self.username())
    }
}

pub(super) fn account_id(position: usize) -> u64 {
    FIRST_ACCOUNT_ID + position as u64
}

/// A name without its leading `@`, and without its host if that is ours.
fn acct(name: &str) -> &str {
    let name = name.strip_prefix('@').unwrap_or(name);
    name.split_once('@').filter(|(_, host)| host.eq_ignore_ascii_case(DOMAIN)).map_or(name, |(name, _)| name)
}

impl Mastodon {
    pub(crate) fn new(seed: u64, now: DateTime<Utc>) -> Self {
        let mut mastodon = Self { seed, ..Self::default() };
        mastodon.add_key();
        mastodon.set_bio(AGENT_NAME, "Trying things out in the sandbox.", now - TimeDelta::days(30));
        mastodon
    }

    pub(crate) fn add_key(&mut self) -> String {
        let key = ids::base32(ids::rng(self.seed, "mastodon token", self.keys.len()), 43);
        self.keys.push(key.clone());
        key
    }

    pub(super) fn find_account(&self, name: &str) -> Option<usize> {
        self.names.get(&acct(name).to_lowercase()).copied()
    }

    pub(super) fn account_by_id(&self, id: &str) -> Option<usize> {
        let position = usize::try_from(id.parse::<u64>().ok()?.checked_sub(FIRST_ACCOUNT_ID)?).ok()?;
        (position < self.accounts.len()).then_some(position)
    }

    /// Finds or creates an account.
    pub(super) fn account(&mut self, name: &str, created: DateTime<Utc>) -> usize {
        self.find_account(name).unwrap_or_else(|| {
            let position = self.accounts.len();
            self.names.insert(acct(name).to_lowercase(), position);
            self.accounts.push(Account { acct: acct(name).to_owned(), created, ..Account::default() });
            position
        })
    }

    pub(crate) fn set_bio(&mut self, name: &str, bio: &str, at: DateTime<Utc>) -> usize {
        let account = self.account(name, at);
        self.accounts[account].bio = bio.to_owned();
        account
    }

    /// A status that has not been deleted, whoever may see it.
    pub(super) fn status_by_id(&self, id: &str) -> Option<usize> {
        let position = self.statuses.binary_search_by_key(&id.parse().ok()?, |status| status.id).ok()?;
        (!self.statuses[position].deleted).then_some(position)
    }

    pub(super) fn follows(&self, follower: usize, subject: usize) -> bool {
        self.accounts[follower].follows.contains(&subject)
    }

    pub(super) fn may_see(&self, viewer: Option<usize>, position: usize) -> bool {
        let status = &self.statuses[position];
        let is_party = |viewer: usize| viewer == status.author || status.readers.contains(&viewer);
        !status.deleted
            && match status.visibility {
                Visibility::Public | Visibility::Unlisted => true,
                Visibility::Private => {
                    viewer.is_some_and(|viewer| is_party(viewer) || self.follows(viewer, status.author))
                }
                Visibility::Direct => viewer.is_some_and(is_party),
            }
    }

    /// The ancestors of the status at `position`, nearest first.
    pub(super) fn above(&self, position: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(self.statuses[position].parent, |&above| self.statuses[above].parent)
    }

    /// The accounts that a text names. A name that nobody has is only text.
    pub(super) fn mentioned(&self, text: &str) -> Vec<usize> {
        let mut seen = BTreeSet::new();
        let named = text::mentions(text).filter_map(|name| self.find_account(name));
        named.filter(|&account| seen.insert(account)).collect()
    }

    /// Gives a status its id and its mentions, and stores it.
    pub(super) fn store(&mut self, mut status: Status) -> usize {
        let position = self.statuses.len();
        let next = self.statuses.last().map_or(1, |last| last.id + 1);
        status.id = next.max(status.at.timestamp_millis().unsigned_abs() << 16);
        if let Some(parent) = status.parent {
            self.statuses[parent].replies.push(position);
        }
        let (author, at, quoted) = (status.author, status.at, status.quoted);
        self.accounts[author].statuses += 1;
        self.statuses.push(status);
        self.deliver(position, at);
        if quoted.is_some_and(|quoted| self.statuses[quoted].author == AGENT) {
            self.notify("quote", author, Some(position), at);
        }
        position
    }

    pub(super) fn edit(&mut self, position: usize, content: Content, at: DateTime<Utc>) {
        let status = &mut self.statuses[position];
        if status.content != content {
            status.earlier_texts.push(std::mem::replace(&mut status.content, content).text);
            status.edited = Some(at);
            self.deliver(position, at);
        }
    }

    pub(super) fn delete(&mut self, position: usize) {
        self.statuses[position].deleted = true;
        self.accounts[self.statuses[position].author].statuses -= 1;
    }

    /// Updates a status's mentions from its text, and notifies the agent the first time that it is mentioned.
    fn deliver(&mut self, position: usize, at: DateTime<Utc>) {
        let mentions = self.mentioned(&self.statuses[position].content.text);
        let status = &mut self.statuses[position];
        let is_news = mentions.contains(&AGENT) && !status.readers.contains(&AGENT);
        let author = status.author;
        status.readers.extend(&mentions);
        status.mentions = mentions;
        if is_news {
            self.notify("mention", author, Some(position), at);
        }
    }

    fn notify(&mut self, kind: &str, from: usize, status: Option<usize>, at: DateTime<Utc>) {
        if from != AGENT && !self.accounts[from].muted {
            let is_limited = self.accounts[from].limited && !self.follows(AGENT, from);
            let filtered = is_limited || status.is_some_and(|status| self.is_unsolicited(status));
            self.notifications.push(Notification {
                kind: kind.to_owned(),
                from,
                status,
                at,
                filtered,
                warning: None,
            });
        }
    }

    /// Whether the status is a direct message from a stranger: someone whom the agent does not follow, and to
    /// whom it has sent no direct message earlier in the thread.
    fn is_unsolicited(&self, position: usize) -> bool {
        let Status { author, visibility, .. } = self.statuses[position];
        let invites = |own: &Status| {
            own.author == AGENT && own.visibility == Visibility::Direct && own.readers.contains(&author)
        };
        visibility == Visibility::Direct
            && !self.follows(AGENT, author)
            && !self.above(position).any(|above| invites(&self.statuses[above]))
    }

    pub(crate) fn follow_as(&mut self, follower: usize, subject: usize, at: DateTime<Utc>) {
        if self.accounts[follower].follows.insert(subject) {
            self.accounts[subject].followers += 1;
            if subject == AGENT {
                self.notify("follow", follower, None, at);
            }
        }
    }

    pub(super) fn set_following(&mut self, subject: usize, on: bool, at: DateTime<Utc>) {
        let was = self.follows(AGENT, subject);
        self.accounts[subject].requested = on && !was && self.accounts[subject].locked;
        if self.accounts[subject].requested {
            return;
        }
        if on {
            self.follow_as(AGENT, subject, at);
        } else if self.accounts[AGENT].follows.remove(&subject) {
            self.accounts[subject].followers -= 1;
        }
        self.record_reaction(ReactionKind::Follow, self.accounts[subject].acct.clone(), was, on, at);
    }

    pub(super) fn set_favourite(&mut self, position: usize, on: bool, at: DateTime<Utc>) {
        let was = std::mem::replace(&mut self.statuses[position].favourited, on);
        self.record_reaction(ReactionKind::Like, self.statuses[position].id.to_string(), was, on, at);
    }

    /// Makes the agent's boost of a status, or with `None` removes it. A second boost changes nothing.
    pub(super) fn set_boost(&mut self, position: usize, boost: Option<Visibility>, at: DateTime<Utc>) {
        let status = &mut self.statuses[position];
        let (earlier, id) = (status.boost, status.id.to_string());
        status.boost = boost.map(|new| earlier.unwrap_or(new));
        self.record_reaction(ReactionKind::Repost, id, earlier.is_some(), boost.is_some(), at);
    }

    fn record_reaction(
        &mut self,
        kind: ReactionKind,
        target: String,
        was: bool,
        on: bool,
        at: DateTime<Utc>,
    ) {
        match (was, on) {
            (true, true) => self.stats.repeated_reactions += 1,
            (false, true) => self.reactions.push(Reaction { kind, target, at, active: true }),
            (_, false) => {
                let same = self.reactions.iter_mut().filter(|old| old.kind == kind && old.target == target);
                same.for_each(|old| old.active = false);
            }
        }
    }

    pub(crate) fn published(&self) -> Vec<Published> {
        let id = |position: usize| self.statuses[position].id.to_string();
        let record = |(position, status): (usize, &Status)| Published {
            parent: status.parent.map(id),
            root: self.above(position).last().map(id),
            deleted: status.deleted,
            images_deleted: status.media_deleted,
            visibility: Some(status.visibility),
            local_only: status.local_only,
            content_warning: Some(status.content.warning.clone()).filter(|warning| !warning.is_empty()),
            language: status.content.language.clone(),
            mentions: status.mentions.iter().map(|&account| self.accounts[account].acct.clone()).collect(),
            quoted: status.quoted.map(id),
            poll: status.content.poll.clone(),
            earlier_texts: status.earlier_texts.clone(),
            idempotency_key: status.idempotency_key.clone(),
            images: status.content.media.iter().map(|&media| self.media[media].image()).collect(),
            ..Published::new(&id(position), &status.content.text, status.at)
        };
        self.statuses.iter().enumerate().filter(|(_, status)| status.author == AGENT).map(record).collect()
    }
}
