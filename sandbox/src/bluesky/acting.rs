//! Acting on Bluesky as someone else.

use chrono::{DateTime, SubsecRound, Utc};
use serde_json::{Value, json};

use super::repo::parse_time;
use super::state::{MENTION, Repost};
use super::{AGENT_HANDLE, Bluesky, FOLLOW, LIKE, POST, PROFILE};
use crate::http::iso;
use crate::world::AGENT;
use crate::{Error, Sandbox};

impl Bluesky {
    fn add(&mut self, actor: usize, collection: &str, mut record: Value, at: DateTime<Utc>) {
        record["$type"] = json!(collection);
        record["createdAt"] = json!(iso(at));
        let key = self.next_tid(at);
        // Store the time in whole milliseconds, which is how it is served, so that it compares as equal when
        // a client sends it back as `seenAt`.
        self.store(actor, collection, &key, record, at.trunc_subsecs(3));
    }

    fn strong_ref(&self, post: usize) -> Value {
        let record = &self.posts[post].record;
        json!({"uri": record.uri, "cid": record.cid})
    }

    pub(crate) fn post_as(
        &mut self,
        author: usize,
        parent: Option<usize>,
        text: &str,
        at: DateTime<Utc>,
    ) -> usize {
        let mut record = json!({"text": text});
        if let Some(parent) = parent {
            let root = self.posts[parent].record.value["reply"].get("root").cloned();
            let parent = self.strong_ref(parent);
            record["reply"] = json!({"root": root.as_ref().unwrap_or(&parent), "parent": parent});
        }
        let mention = format!("@{AGENT_HANDLE}");
        if let Some(start) = text.find(&mention) {
            record["facets"] = json!([{
                "index": {"byteStart": start, "byteEnd": start + mention.len()},
                "features": [{"$type": MENTION, "did": self.actors[AGENT].did}],
            }]);
        }
        self.add(author, POST, record, at);
        self.posts.len() - 1
    }

    pub(crate) fn follow_as(&mut self, follower: usize, subject: usize, at: DateTime<Utc>) {
        if !self.actors[follower].follows.contains_key(&subject) {
            self.add(follower, FOLLOW, json!({"subject": self.actors[subject].did}), at);
        }
    }

    pub(crate) fn set_bio(&mut self, name: &str, bio: &str, at: DateTime<Utc>) -> usize {
        let actor = self.actor(name, at);
        let mut profile = self.actors[actor].profile().clone();
        if profile.is_null() {
            profile = json!({"$type": PROFILE, "displayName": name});
        }
        profile["description"] = json!(bio);
        self.store(actor, PROFILE, "self", profile, at);
        actor
    }
}

/// Acting on Bluesky. An account is named by handle or DID and created when first named; a name
/// without a dot, such as `reef_bot`, stands for `reef-bot.test`. No limit applies.
impl Sandbox {
    /// An account's DID.
    pub fn bluesky_did(&self, name: &str) -> String {
        self.change(|world, now| {
            let actor = world.bluesky.actor(name, now);
            world.bluesky.actors[actor].did.clone()
        })
    }

    /// Gives an account another handle, and leaves the old one free. Pass `handle.invalid` for an account
    /// whose handle does not resolve.
    pub fn bluesky_rename(&self, name: &str, handle: &str) {
        self.change(|world, now| {
            let actor = world.bluesky.actor(name, now);
            world.bluesky.rename(actor, handle);
        });
    }

    /// Adds a post and returns its URI. `@sandbox-agent.test` in it gets a mention facet.
    pub fn bluesky_post(&self, author: &str, text: &str) -> String {
        self.change(|world, now| {
            let author = world.bluesky.actor(author, now);
            let post = world.bluesky.post_as(author, None, text, now);
            world.bluesky.posts[post].record.uri.clone()
        })
    }

    /// Adds a reply and returns its URI. The agent is notified if it wrote any of the reply's four nearest
    /// ancestors.
    pub fn bluesky_reply(&self, author: &str, parent_uri: &str, text: &str) -> Result<String, Error> {
        self.change_post(parent_uri, |bluesky, parent, now| {
            let author = bluesky.actor(author, now);
            let post = bluesky.post_as(author, Some(parent), text, now);
            bluesky.posts[post].record.uri.clone()
        })
    }

    /// Adds a post that is `@sandbox-agent.test` followed by `text`, and returns its URI.
    pub fn bluesky_mention(&self, author: &str, text: &str) -> String {
        self.bluesky_post(author, &format!("@{AGENT_HANDLE} {text}"))
    }

    /// Adds a post with these fields of an `app.bsky.feed.post` record, such as `embed`, `facets` and
    /// `reply`, and returns its URI. With an earlier `createdAt` it is listed at that time.
    pub fn bluesky_post_record(&self, author: &str, fields: Value) -> String {
        self.change(|world, now| {
            let mut record = json!({"$type": POST, "text": "", "createdAt": iso(now)});
            for (name, value) in fields.as_object().into_iter().flatten() {
                record[name] = value.clone();
            }
            let at = parse_time(&record["createdAt"]).map_or(now, |claimed| claimed.min(now));
            let (author, key) = (world.bluesky.actor(author, now), world.bluesky.next_tid(now));
            world.bluesky.store(author, POST, &key, record, at.trunc_subsecs(3)).uri
        })
    }

    /// The `{uri, cid}` by which a record answers or quotes the post `uri`.
    pub fn bluesky_strong_ref(&self, uri: &str) -> Result<Value, Error> {
        self.change_post(uri, |bluesky, post, _| bluesky.strong_ref(post))
    }

    /// Makes `author` repost a post, which puts it in their followers' timelines.
    pub fn bluesky_repost(&self, author: &str, uri: &str) -> Result<(), Error> {
        self.change_post(uri, |bluesky, post, at| {
            let by = bluesky.actor(author, at);
            bluesky.reposts.push(Repost { by, post, at });
        })
    }

    /// Makes `follower` follow `subject`. Either may be the agent.
    pub fn bluesky_follow(&self, follower: &str, subject: &str) {
        self.change(|world, now| {
            let [follower, subject] = [follower, subject].map(|name| world.bluesky.actor(name, now));
            world.bluesky.follow_as(follower, subject, now);
        });
    }

    /// Makes `author` like a post.
    pub fn bluesky_like(&self, author: &str, uri: &str) -> Result<(), Error> {
        self.change_post(uri, |bluesky, post, now| {
            let author = bluesky.actor(author, now);
            bluesky.add(author, LIKE, json!({"subject": bluesky.strong_ref(post)}), now);
        })
    }

    /// Sets an account's description.
    pub fn bluesky_set_bio(&self, name: &str, bio: &str) {
        self.change(|world, now| world.bluesky.set_bio(name, bio, now));
    }

    /// Deletes a post. Its replies stay.
    pub fn bluesky_delete(&self, uri: &str) -> Result<(), Error> {
        self.change_post(uri, |bluesky, post, _| {
            let key = uri.rsplit('/').next().unwrap_or_default();
            bluesky.remove(bluesky.posts[post].author, POST, key);
        })
    }

    /// The agent's `app.bsky.actor.profile` record, or null if it was deleted.
    pub fn bluesky_profile_record(&self) -> Value {
        self.state().world.bluesky.actors[AGENT].profile().clone()
    }

    /// Expires every access token, so that a client has to refresh.
    pub fn bluesky_expire_access_tokens(&self) {
        self.change(|world, _| {
            world.bluesky.sessions.access.values_mut().for_each(|expiry| *expiry = DateTime::UNIX_EPOCH);
        });
    }

    /// Expires every access and refresh token, so that a client has to log in.
    pub fn bluesky_expire_sessions(&self) {
        self.bluesky_expire_access_tokens();
        self.change(|world, _| {
            world.bluesky.sessions.refresh.values_mut().for_each(|expiry| *expiry = DateTime::UNIX_EPOCH);
        });
    }

    pub(super) fn change_post<T>(
        &self,
        uri: &str,
        change: impl FnOnce(&mut Bluesky, usize, DateTime<Utc>) -> T,
    ) -> Result<T, Error> {
        self.change(|world, now| {
            let post = world.bluesky.find_post(uri).ok_or_else(|| Error::NotFound(uri.to_owned()))?;
            Ok(change(&mut world.bluesky, post, now))
        })
    }
}
