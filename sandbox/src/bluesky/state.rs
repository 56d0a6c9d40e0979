//! Bluesky's repositories, and the AppView's indexes over them.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use chrono::{DateTime, TimeDelta, Utc};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::moderation::Moderation;
use super::sessions::Sessions;
use super::{AGENT_HANDLE, FOLLOW, LIKE, Limits, POST, POSTGATE, PROFILE, REPOST, THREADGATE};
use crate::images::Upload;
use crate::index::{Order, Words};
use crate::world::AGENT;
use crate::{Published, Reaction, ReactionKind, Stats, ids};

pub(super) const MENTION: &str = "app.bsky.richtext.facet#mention";
/// A reply notifies the authors of this many posts above it.
const NOTIFIED_ABOVE: usize = 4;

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Bluesky {
    pub(crate) sessions: Sessions,
    pub(crate) stats: Stats,
    pub(crate) reactions: Vec<Reaction>,
    pub(crate) populated: bool,
    pub(crate) seed: u64,
    pub(super) limits: Limits,
    pub(super) actors: Vec<Actor>,
    pub(super) actor_words: Words,
    pub(super) posts: Vec<Post>,
    pub(super) post_words: Words,
    /// Oldest first.
    pub(super) notifications: Vec<Notification>,
    pub(super) seen_at: Option<DateTime<Utc>>,
    #[serde(default)]
    pub(super) moderation: Moderation,
    /// Oldest first.
    #[serde(default)]
    pub(super) reposts: Vec<Repost>,
    /// The agent's uploads, by CID.
    #[serde(default)]
    pub(super) blobs: HashMap<String, Upload>,
    /// The agent's preferences.
    #[serde(default)]
    pub(super) preferences: Vec<Value>,
    /// Each actor's index in `actors`, by handle and by DID.
    actor_names: HashMap<String, usize>,
    /// The index in `posts` of each post that has not been deleted, by URI.
    post_uris: HashMap<String, usize>,
    /// The place in `reactions` of each of the agent's like, repost and follow records.
    reaction_uris: HashMap<String, usize>,
    last_tid: u64,
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Actor {
    pub(super) did: String,
    pub(super) handle: String,
    pub(super) created: DateTime<Utc>,
    /// By collection, then by key.
    pub(super) repo: HashMap<String, BTreeMap<String, Record>>,
    pub(super) posts: Order,
    pub(super) followers: usize,
    /// The keys of its follow records, by the actor followed.
    pub(super) follows: BTreeMap<usize, Vec<String>>,
    /// The keys of its like records, by post.
    pub(super) likes: BTreeMap<usize, Vec<String>>,
    /// The keys of its repost records, by post.
    #[serde(default)]
    pub(super) reposts: BTreeMap<usize, Vec<String>>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Record {
    pub(super) uri: String,
    pub(super) cid: String,
    pub(super) value: Value,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Post {
    pub(super) record: Record,
    pub(super) author: usize,
    pub(super) at: DateTime<Utc>,
    pub(super) replies: Vec<usize>,
    pub(super) likes: usize,
    pub(super) deleted: bool,
    pub(super) population_answers: u8,
    /// The collections (threadgate, postgate) in which a gate for this post was stored after the post itself.
    /// The real AppView ignores a gate that was stored earlier.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub(super) gated_by: BTreeSet<String>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Repost {
    pub(super) by: usize,
    pub(super) post: usize,
    pub(super) at: DateTime<Utc>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Notification {
    pub(super) author: usize,
    pub(super) reason: String,
    pub(super) subject: Option<String>,
    pub(super) collection: String,
    pub(super) key: String,
    pub(super) at: DateTime<Utc>,
}

impl Actor {
    pub(super) fn record(&self, collection: &str, key: &str) -> Option<&Record> {
        self.repo.get(collection)?.get(key)
    }

    pub(super) fn uri(&self, collection: &str, key: &str) -> String {
        format!("at://{}/{collection}/{key}", self.did)
    }

    pub(super) fn profile(&self) -> &Value {
        self.record(PROFILE, "self").map_or(&Value::Null, |record| &record.value)
    }

    fn searchable(&self) -> String {
        let text = |name: &str| self.profile()[name].as_str().unwrap_or_default();
        format!("{} {} {}", self.handle, text("displayName"), text("description"))
    }
}

impl Post {
    pub(super) fn text(&self) -> &str {
        self.record.value["text"].as_str().unwrap_or_default()
    }

    /// The URI of the record that it quotes, with or without media.
    pub(super) fn quotes(&self) -> Option<&str> {
        let quoted = &self.record.value["embed"]["record"];
        quoted["uri"].as_str().or(quoted["record"]["uri"].as_str())
    }

    /// The URI of its `parent` or `root`.
    pub(super) fn reply_to(&self, which: &str) -> Option<&str> {
        self.record.value["reply"][which]["uri"].as_str()
    }
}

pub(super) fn cid(seed: u64, content: &str) -> String {
    format!("bafyrei{}", ids::base32(ids::rng(seed, content, 0), 52))
}

pub(super) fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

impl Bluesky {
    pub(crate) fn new(seed: u64, now: DateTime<Utc>) -> Self {
        let mut bluesky = Self { seed, ..Self::default() };
        bluesky.add_password();
        bluesky.set_bio(AGENT_HANDLE, "Trying things out in the sandbox.", now - TimeDelta::days(30));
        bluesky
    }

    pub(super) fn find_actor(&self, name: &str) -> Option<usize> {
        self.actor_names.get(&name.to_lowercase()).copied()
    }

    /// Finds or creates an actor. `reef_bot` becomes `reef-bot.test`.
    pub(super) fn actor(&mut self, name: &str, created: DateTime<Utc>) -> usize {
        let handle =
            if name.contains(['.', ':']) { name.to_owned() } else { name.replace('_', "-") + ".test" };
        if let Some(known) = self.find_actor(&handle) {
            return known;
        }
        let position = self.actors.len();
        let did = format!("did:plc:{}", ids::base32(ids::rng(self.seed, "did", position), 24));
        self.actor_names.extend([(handle.to_lowercase(), position), (did.clone(), position)]);
        self.actor_words.add(position, &handle);
        self.actors.push(Actor { did, handle, created, ..Actor::default() });
        position
    }

    pub(super) fn rename(&mut self, actor: usize, handle: &str) {
        let old = std::mem::replace(&mut self.actors[actor].handle, handle.to_owned());
        self.actor_names.remove(&old.to_lowercase());
        self.actor_names.extend((handle != "handle.invalid").then(|| (handle.to_lowercase(), actor)));
        self.actor_words.add(actor, handle);
    }

    /// Finds a post by its URI, which may name the author by handle or by DID.
    pub(super) fn find_post(&self, uri: &str) -> Option<usize> {
        self.post_uris.get(uri).copied().or_else(|| {
            let (name, rest) = uri.strip_prefix("at://")?.split_once('/')?;
            let did = &self.actors[self.find_actor(name)?].did;
            self.post_uris.get(&format!("at://{did}/{rest}")).copied()
        })
    }

    pub(super) fn next_tid(&mut self, now: DateTime<Utc>) -> String {
        self.last_tid = (self.last_tid + 1).max(now.timestamp_micros().unsigned_abs());
        ids::tid(self.last_tid)
    }

    /// Stores a record, replacing any under the same key, and indexes it.
    pub(super) fn store(
        &mut self,
        actor: usize,
        collection: &str,
        key: &str,
        value: Value,
        at: DateTime<Utc>,
    ) -> Record {
        self.remove(actor, collection, key);
        let uri = self.actors[actor].uri(collection, key);
        let record = Record { uri, cid: cid(self.seed, &value.to_string()), value };
        let records = self.actors[actor].repo.entry(collection.to_owned()).or_default();
        records.insert(key.to_owned(), record.clone());

        let notice = match collection {
            POST => self.index_post(actor, &record, at),
            LIKE | REPOST | FOLLOW => self.index_reaction(actor, collection, key, &record, at),
            THREADGATE | POSTGATE => {
                if let Some(post) = record.value["post"].as_str().and_then(|uri| self.find_post(uri)) {
                    self.posts[post].gated_by.insert(collection.to_owned());
                }
                None
            }
            PROFILE => {
                self.actor_words.add(actor, &self.actors[actor].searchable());
                None
            }
            _ => None,
        };
        if let Some((reason, subject)) = notice.filter(|_| actor != AGENT) {
            let (reason, collection, key) = (reason.to_owned(), collection.to_owned(), key.to_owned());
            let place = self.notifications.partition_point(|earlier| earlier.at <= at);
            self.notifications
                .insert(place, Notification { author: actor, reason, subject, collection, key, at });
        }
        record
    }

    /// Adds a post to the indexes. If it notifies the agent, returns the notification's reason and subject.
    fn index_post(
        &mut self,
        author: usize,
        record: &Record,
        at: DateTime<Utc>,
    ) -> Option<(&'static str, Option<String>)> {
        let position = self.posts.len();
        let post = Post {
            record: record.clone(),
            author,
            at,
            replies: Vec::new(),
            likes: 0,
            deleted: false,
            population_answers: 0,
            gated_by: BTreeSet::new(),
        };
        let parent = self.parent_of(&post);
        if let Some(parent) = parent {
            self.posts[parent].replies.push(position);
        }
        self.post_uris.insert(record.uri.clone(), position);
        self.post_words.add(position, post.text());
        self.actors[author].posts.0.insert((at.timestamp_millis(), position));
        self.posts.push(post);

        // A post notifies an account once, and a mention outranks a quote, which outranks a reply.
        let mention = json!({"$type": MENTION, "did": self.actors[AGENT].did});
        let mut features = list(&record.value["facets"]).iter().flat_map(|facet| list(&facet["features"]));
        if features.any(|feature| *feature == mention) {
            return Some(("mention", None));
        }
        let quoted = self.posts[position].quotes().and_then(|uri| self.find_post(uri));
        if let Some(own) = quoted.map(|post| &self.posts[post]).filter(|post| post.author == AGENT) {
            return Some(("quote", Some(own.record.uri.clone())));
        }
        let above = std::iter::successors(parent, |&post| self.parent_of(&self.posts[post]));
        let own =
            above.take(NOTIFIED_ABOVE).map(|post| &self.posts[post]).find(|post| post.author == AGENT)?;
        Some(("reply", Some(own.record.uri.clone())))
    }

    fn parent_of(&self, post: &Post) -> Option<usize> {
        self.find_post(post.reply_to("parent")?)
    }

    /// For a like, repost or follow `record`, returns the index of the post or account that it is aimed at, and
    /// `actor`'s map of such records. `None` for any other record, or if the target does not exist.
    pub(super) fn edge(
        &mut self,
        actor: usize,
        collection: &str,
        record: &Value,
    ) -> Option<(usize, &mut BTreeMap<usize, Vec<String>>)> {
        match collection {
            LIKE => {
                Some((self.find_post(record["subject"]["uri"].as_str()?)?, &mut self.actors[actor].likes))
            }
            REPOST => {
                Some((self.find_post(record["subject"]["uri"].as_str()?)?, &mut self.actors[actor].reposts))
            }
            FOLLOW => Some((self.find_actor(record["subject"].as_str()?)?, &mut self.actors[actor].follows)),
            _ => None,
        }
    }

    fn index_reaction(
        &mut self,
        actor: usize,
        collection: &str,
        key: &str,
        record: &Record,
        at: DateTime<Utc>,
    ) -> Option<(&'static str, Option<String>)> {
        let subject = &record.value["subject"];
        let target = subject.as_str().or(subject["uri"].as_str())?.to_owned();
        let kind = match collection {
            LIKE => ReactionKind::Like,
            REPOST => ReactionKind::Repost,
            _ => ReactionKind::Follow,
        };
        if actor == AGENT {
            self.reaction_uris.insert(record.uri.clone(), self.reactions.len());
            self.reactions.push(Reaction { kind, target: target.clone(), at, active: true });
        }
        let (subject, edges) = self.edge(actor, collection, &record.value)?;
        edges.entry(subject).or_default().push(key.to_owned());
        match kind {
            ReactionKind::Like => {
                self.posts[subject].likes += 1;
                (self.posts[subject].author == AGENT).then_some(("like", Some(target)))
            }
            ReactionKind::Repost => {
                self.reposts.push(Repost { by: actor, post: subject, at });
                (self.posts[subject].author == AGENT).then_some(("repost", Some(target)))
            }
            _ => {
                self.actors[subject].followers += 1;
                (subject == AGENT).then_some(("follow", None))
            }
        }
    }

    /// Removes a record and its traces in the indexes. False if there was none.
    pub(super) fn remove(&mut self, actor: usize, collection: &str, key: &str) -> bool {
        if collection == PROFILE {
            self.actor_words.remove(actor, &self.actors[actor].searchable());
            self.actor_words.add(actor, &self.actors[actor].handle);
        }
        let records = self.actors[actor].repo.get_mut(collection);
        let Some(record) = records.and_then(|records| records.remove(key)) else {
            return false;
        };
        if let Some(position) = self.post_uris.remove(&record.uri) {
            let post = &mut self.posts[position];
            post.deleted = true;
            self.post_words.remove(position, post.text());
            self.actors[actor].posts.0.remove(&(post.at.timestamp_millis(), position));
        }
        if let Some(reaction) = self.reaction_uris.remove(&record.uri) {
            self.reactions[reaction].active = false;
        }
        if let Some((subject, edges)) = self.edge(actor, collection, &record.value)
            && let Some(keys) = edges.get_mut(&subject)
        {
            keys.retain(|other| other != key);
            if keys.is_empty() {
                edges.remove(&subject);
            }
            let lower = |count: &mut usize| *count = count.saturating_sub(1);
            match collection {
                LIKE => lower(&mut self.posts[subject].likes),
                REPOST => self.reposts.retain(|repost| (repost.by, repost.post) != (actor, subject)),
                _ => lower(&mut self.actors[subject].followers),
            }
        }
        true
    }

    pub(crate) fn forget_reactions(&mut self) {
        self.reactions.clear();
        self.reaction_uris.clear();
    }

    pub(crate) fn published(&self) -> Vec<Published> {
        let record = |post: &Post| Published {
            parent: post.reply_to("parent").map(str::to_owned),
            root: post.reply_to("root").map(str::to_owned),
            deleted: post.deleted,
            record: Some(post.record.value.clone()),
            language: post.record.value["langs"][0].as_str().map(str::to_owned),
            quoted: post.quotes().map(str::to_owned),
            images: self.images(&post.record.value),
            card: self.card(&post.record.value),
            ..Published::new(&post.record.uri, post.text(), post.at)
        };
        self.posts.iter().filter(|post| post.author == AGENT).map(record).collect()
    }
}
