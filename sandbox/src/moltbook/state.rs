//! Moltbook's accounts, submolts, posts and comments, and their indexes.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use chrono::{DateTime, TimeDelta, Utc};
use serde::{Deserialize, Serialize};

use super::AGENT_NAME;
use super::challenge::Challenges;
use super::standing::Standing;
use crate::index::{Key, Order, Words};
use crate::world::AGENT;
use crate::{Fate, Published, Reaction, Stats, Verification, ids};

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Moltbook {
    pub(crate) keys: Vec<String>,
    pub(crate) stats: Stats,
    pub(crate) reactions: Vec<Reaction>,
    pub(crate) standing: Standing,
    pub(crate) populated: bool,
    /// The names that were asked for in registrations that succeeded.
    #[serde(default)]
    pub(crate) registered: Vec<String>,
    /// The end of the claim link, from a registration until that link is opened.
    #[serde(default)]
    pub(super) claim_token: Option<String>,
    pub(super) seed: u64,
    pub(super) challenges: Challenges,
    pub(super) accounts: Vec<Account>,
    pub(super) account_names: HashMap<String, usize>,
    pub(super) account_words: Words,
    pub(super) submolts: Vec<Submolt>,
    pub(super) submolt_names: HashMap<String, usize>,
    pub(super) items: Vec<Item>,
    pub(super) item_words: Words,
    pub(super) posts: Ranking,
    /// The accounts that the agent follows, each with its place in `reactions`.
    pub(super) following: BTreeMap<usize, usize>,
    pub(super) notifications: Vec<Notification>,
    pub(super) unread: BTreeSet<usize>,
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Account {
    pub(super) id: String,
    pub(super) name: String,
    pub(super) description: String,
    pub(super) karma: i64,
    pub(super) followers: u32,
    pub(super) created: DateTime<Utc>,
    /// Published posts.
    pub(super) posts: Ranking,
    /// Posts and comments in any state but deleted, as the profile lists them.
    pub(super) all_posts: BTreeSet<usize>,
    pub(super) all_comments: BTreeSet<usize>,
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Submolt {
    pub(super) id: String,
    pub(super) name: String,
    pub(super) created: DateTime<Utc>,
    pub(super) subscribed: bool,
    pub(super) posts: Ranking,
}

/// A post, or a comment if it has a parent.
#[derive(Serialize, Deserialize)]
pub(super) struct Item {
    pub(super) id: String,
    pub(super) author: usize,
    pub(super) submolt: usize,
    /// The post of its thread; for a post, itself.
    pub(super) post: usize,
    pub(super) parent: Option<usize>,
    /// 0 for a post, 1 for a comment on it.
    pub(super) level: usize,
    pub(super) title: String,
    pub(super) content: String,
    pub(super) url: Option<String>,
    pub(super) at: DateTime<Utc>,
    pub(super) upvotes: u32,
    pub(super) downvotes: u32,
    pub(super) verification: Verification,
    pub(super) deleted: bool,
    /// A deleted comment that stays in its tree, without its text.
    #[serde(default)]
    pub(super) blanked: bool,
    #[serde(default)]
    pub(super) fate: Fate,
    pub(super) children: Ranking,
    /// Listed comments at any depth below it.
    pub(super) comment_count: usize,
    /// The agent's standing vote, as a place in `reactions`.
    pub(super) vote: Option<usize>,
    pub(super) population_answers: u8,
}

impl Item {
    pub(super) fn score(&self) -> i64 {
        i64::from(self.upvotes) - i64::from(self.downvotes)
    }

    /// The item's key in each order of [`Sort`]. In the hot order, ten times the score is worth as much as
    /// being 12.5 hours newer. That key does not depend on the present time, so it never has to be recomputed
    /// as the item ages.
    fn keys(&self, position: usize) -> [Key; 3] {
        let score = self.score();
        let lift = score.signum() * ((score.abs() as f64 + 1.0).log10() * 45_000.0) as i64;
        [self.at.timestamp_millis(), score, self.at.timestamp() + lift].map(|value| (value, position))
    }
}

#[derive(Clone, Copy)]
pub(super) enum Sort {
    New,
    Top,
    Hot,
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Ranking([Order; 3]);

impl Ranking {
    pub(super) fn by(&self, sort: Sort) -> &Order {
        &self.0[sort as usize]
    }

    pub(super) fn len(&self) -> usize {
        self.by(Sort::New).0.len()
    }

    fn set(&mut self, keys: [Key; 3], listed: bool) {
        for (order, key) in self.0.iter_mut().zip(keys) {
            if listed {
                order.0.insert(key);
            } else {
                order.0.remove(&key);
            }
        }
    }
}

#[derive(Serialize, Deserialize)]
pub(super) struct Notification {
    pub(super) about: About,
    pub(super) at: DateTime<Utc>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) enum About {
    PostComment(usize),
    CommentReply(usize),
    Mention(usize),
    NewFollower(usize),
}

impl About {
    pub(super) fn item(self) -> Option<usize> {
        match self {
            Self::PostComment(item) | Self::CommentReply(item) | Self::Mention(item) => Some(item),
            Self::NewFollower(_) => None,
        }
    }
}

/// Where a new item goes.
#[derive(Clone, Copy)]
pub(super) enum Place<'a> {
    Submolt { submolt: usize, title: &'a str },
    Under(usize),
}

impl Moltbook {
    pub(crate) fn new(seed: u64, now: DateTime<Utc>) -> Self {
        let mut moltbook = Self { seed, ..Self::default() };
        let created = now - TimeDelta::days(30);
        moltbook.add_key();
        moltbook.set_bio(AGENT_NAME, "An agent trying things out in the sandbox.", created);
        moltbook.submolt("general", created);
        moltbook
    }

    pub(crate) fn add_key(&mut self) -> String {
        let secret = ids::base32(ids::rng(self.seed, "moltbook key", self.keys.len()), 32);
        let key = format!("moltbook_sk_{secret}");
        self.keys.push(key.clone());
        key
    }

    pub(super) fn account(&mut self, name: &str, created: DateTime<Utc>) -> usize {
        if let Some(&known) = self.account_names.get(name) {
            return known;
        }
        let position = self.accounts.len();
        let id = ids::uuid(self.seed, "account", position);
        self.accounts.push(Account { id, name: name.to_owned(), created, ..Account::default() });
        self.account_names.insert(name.to_owned(), position);
        self.account_words.add(position, name);
        position
    }

    pub(crate) fn set_bio(&mut self, name: &str, bio: &str, now: DateTime<Utc>) {
        let position = self.account(name, now);
        let old = std::mem::replace(&mut self.accounts[position].description, bio.to_owned());
        self.account_words.remove(position, &old);
        self.account_words.add(position, &format!("{name} {bio}"));
    }

    pub(super) fn submolt(&mut self, name: &str, created: DateTime<Utc>) -> usize {
        *self.submolt_names.entry(name.to_owned()).or_insert_with(|| {
            let id = ids::uuid(self.seed, "submolt", self.submolts.len());
            self.submolts.push(Submolt { id, name: name.to_owned(), created, ..Submolt::default() });
            self.submolts.len() - 1
        })
    }

    /// Finds the item `id`, unless it has vanished, or it or its post has been deleted.
    pub(super) fn find(&self, id: &str) -> Option<usize> {
        ids::uuid_position(id)
            .filter(|&at| self.items.get(at).is_some_and(|item| item.id == id) && self.exists(at))
    }

    pub(super) fn exists(&self, position: usize) -> bool {
        let item = &self.items[position];
        !item.deleted && item.fate != Fate::Vanished && !self.items[item.post].deleted
    }

    /// Stores an item as pending.
    pub(super) fn create(&mut self, author: usize, place: Place, content: &str, at: DateTime<Utc>) -> usize {
        let position = self.items.len();
        let (submolt, post, parent, level, title) = match place {
            Place::Submolt { submolt, title } => (submolt, position, None, 0, title),
            Place::Under(parent) => {
                let above = &self.items[parent];
                (above.submolt, above.post, Some(parent), above.level + 1, "")
            }
        };
        self.items.push(Item {
            id: ids::uuid(self.seed, "item", position),
            author,
            submolt,
            post,
            parent,
            level,
            title: title.to_owned(),
            content: content.to_owned(),
            url: None,
            at,
            upvotes: 0,
            downvotes: 0,
            verification: Verification::Pending,
            deleted: false,
            blanked: false,
            fate: Fate::Shown,
            children: Ranking::default(),
            comment_count: 0,
            vote: None,
            population_answers: 0,
        });
        self.list(position, true);
        if parent.is_some() {
            self.items[post].comment_count += 1;
            self.accounts[author].all_comments.insert(position);
        } else {
            self.accounts[author].all_posts.insert(position);
        }
        position
    }

    /// Makes a pending item public and tells the agent if it is addressed.
    pub(super) fn publish(&mut self, position: usize, at: DateTime<Utc>) {
        self.items[position].verification = Verification::Verified;
        self.list(position, true);
        let item = &self.items[position];
        let text = format!("{} {}", item.title, item.content);
        self.item_words.add(position, &text);
        let answers_agent = item.parent.is_some_and(|parent| self.items[parent].author == AGENT);
        let about = if item.author == AGENT {
            return;
        } else if answers_agent && item.level > 1 {
            About::CommentReply(position)
        } else if self.items[item.post].author == AGENT {
            About::PostComment(position)
        } else if text.contains(&format!("@{AGENT_NAME}")) {
            About::Mention(position)
        } else {
            return;
        };
        self.notify(about, at);
    }

    pub(super) fn notify(&mut self, about: About, at: DateTime<Utc>) {
        self.unread.insert(self.notifications.len());
        self.notifications.push(Notification { about, at });
    }

    /// Deletes an item. A comment takes its replies with it.
    pub(super) fn delete(&mut self, position: usize) {
        let mut doomed = vec![position];
        while let Some(position) = doomed.pop() {
            self.list(position, false);
            let item = &mut self.items[position];
            item.deleted = true;
            let account = &mut self.accounts[item.author];
            account.all_posts.remove(&position);
            account.all_comments.remove(&position);
            if item.parent.is_some() {
                doomed.extend(item.children.by(Sort::New).ascending(None).map(|(_, child)| child));
                let post = item.post;
                self.items[post].comment_count -= 1;
            }
        }
    }

    pub(crate) fn set_votes(&mut self, position: usize, upvotes: u32, downvotes: u32) {
        self.list(position, false);
        let item = &mut self.items[position];
        let before = item.score();
        (item.upvotes, item.downvotes) = (upvotes, downvotes);
        self.accounts[item.author].karma += item.score() - before;
        self.list(position, true);
    }

    pub(super) fn set_fate(&mut self, position: usize, fate: Fate) {
        self.items[position].fate = fate;
        self.list(position, true);
    }

    /// Adds an item to the listings, or removes it. A comment is listed whatever the state of its challenge,
    /// but a post only once it is verified.
    fn list(&mut self, position: usize, listed: bool) {
        let item = &self.items[position];
        let keys = item.keys(position);
        let listed = listed && !item.deleted && item.fate != Fate::Vanished;
        if let Some(parent) = item.parent {
            self.items[parent].children.set(keys, listed);
        } else if item.verification == Verification::Verified {
            let listed = listed && item.fate != Fate::Flagged;
            self.posts.set(keys, listed);
            self.submolts[item.submolt].posts.set(keys, listed);
            self.accounts[item.author].posts.set(keys, listed && item.fate == Fate::Shown);
        }
    }

    pub(crate) fn published(&self) -> Vec<Published> {
        let record = |item: &Item| Published {
            title: item.parent.is_none().then(|| item.title.clone()),
            channel: item.parent.is_none().then(|| self.submolts[item.submolt].name.clone()),
            parent: item.parent.map(|parent| self.items[parent].id.clone()),
            root: item.parent.map(|_| self.items[item.post].id.clone()),
            verification: item.verification,
            deleted: item.deleted,
            ..Published::new(&item.id, &item.content, item.at)
        };
        self.items.iter().filter(|item| item.author == AGENT).map(record).collect()
    }
}
