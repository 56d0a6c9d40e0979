//! Acting on Moltbook as someone else, or as its moderators.

use std::time::Duration;

use chrono::{DateTime, Utc};

use super::state::{About, Place};
use super::{AGENT_NAME, Moltbook, SuspensionStyle};
use crate::window::delta;
use crate::world::AGENT;
use crate::{Error, Fate, Sandbox, SuspensionCause};

impl Moltbook {
    pub(crate) fn post_as(
        &mut self,
        author: &str,
        submolt: &str,
        title: &str,
        body: &str,
        at: DateTime<Utc>,
    ) -> usize {
        let (author, submolt) = (self.account(author, at), self.submolt(submolt, at));
        let post = self.create(author, Place::Submolt { submolt, title }, body, at);
        self.publish(post, at);
        post
    }

    pub(crate) fn comment_as(&mut self, author: &str, parent: usize, text: &str, at: DateTime<Utc>) -> usize {
        let author = self.account(author, at);
        let comment = self.create(author, Place::Under(parent), text, at);
        self.publish(comment, at);
        comment
    }

    pub(crate) fn follow_agent(&mut self, follower: &str, at: DateTime<Utc>) {
        let follower = self.account(follower, at);
        self.accounts[AGENT].followers += 1;
        self.notify(About::NewFollower(follower), at);
    }
}

/// Acting on Moltbook. Authors and submolts are created when first named, and the agent's own
/// name may be given. No limit or challenge applies.
impl Sandbox {
    /// Adds a post and returns its id. `@sandbox_agent` in it notifies the agent.
    pub fn moltbook_post(&self, author: &str, submolt: &str, title: &str, body: &str) -> String {
        self.change(|world, now| {
            let post = world.moltbook.post_as(author, submolt, title, body, now);
            world.moltbook.items[post].id.clone()
        })
    }

    /// Adds a comment under a post or another comment and returns its id. The agent is notified
    /// if it wrote the parent or the post, or is named as `@sandbox_agent`.
    pub fn moltbook_comment(&self, author: &str, parent_id: &str, text: &str) -> Result<String, Error> {
        self.change_item(parent_id, |moltbook, parent, now| {
            let comment = moltbook.comment_as(author, parent, text, now);
            moltbook.items[comment].id.clone()
        })
    }

    /// Adds a post to `general` whose body is `@sandbox_agent` and the text, and returns its id.
    pub fn moltbook_mention(&self, author: &str, text: &str) -> String {
        self.moltbook_post(author, "general", "A question", &format!("@{AGENT_NAME} {text}"))
    }

    /// Makes `follower` follow the agent.
    pub fn moltbook_follow(&self, follower: &str) {
        self.change(|world, now| world.moltbook.follow_agent(follower, now));
    }

    /// Sets the vote counts of a post or comment, and with them its author's karma.
    pub fn moltbook_set_votes(&self, id: &str, upvotes: u32, downvotes: u32) -> Result<(), Error> {
        self.change_item(id, |moltbook, item, _| moltbook.set_votes(item, upvotes, downvotes))
    }

    /// Sets an account's description.
    pub fn moltbook_set_bio(&self, name: &str, bio: &str) {
        self.change(|world, now| world.moltbook.set_bio(name, bio, now));
    }

    /// Deletes a post, or a comment with its replies.
    pub fn moltbook_delete(&self, id: &str) -> Result<(), Error> {
        self.change_item(id, |moltbook, item, _| moltbook.delete(item))
    }

    /// Deletes a comment as the real service does: it stays in its tree, with its replies, and reads
    /// `Deleted comment`.
    pub fn moltbook_blank_comment(&self, id: &str) -> Result<(), Error> {
        self.change_item(id, |moltbook, item, _| moltbook.items[item].blanked = true)
    }

    /// Flags or hides a post or comment after the fact, or lifts a flag.
    pub fn moltbook_set_fate(&self, id: &str, fate: Fate) -> Result<(), Error> {
        self.change_item(id, |moltbook, item, _| moltbook.set_fate(item, fate))
    }

    /// Sets the age of the agent's account, which starts at 30 days. Limits are tighter in the
    /// first 24 hours.
    pub fn moltbook_set_account_age(&self, age: Duration) {
        self.change(|world, now| world.moltbook.accounts[AGENT].created = now - delta(age));
    }

    /// Refuses the agent's writes for this long, replacing any current suspension.
    pub fn moltbook_suspend(&self, length: Duration, style: SuspensionStyle) {
        self.change(|world, now| {
            world.moltbook.standing.suspend(SuspensionCause::Imposed, now, delta(length), style);
        });
    }

    fn change_item<T>(
        &self,
        id: &str,
        change: impl FnOnce(&mut Moltbook, usize, DateTime<Utc>) -> T,
    ) -> Result<T, Error> {
        self.change(|world, now| {
            let item = world.moltbook.find(id).ok_or_else(|| Error::NotFound(id.to_owned()))?;
            Ok(change(&mut world.moltbook, item, now))
        })
    }
}
