//! Blocks, mutes, labels and hidden replies. As on the real AppView, most are only marked, not applied.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Bluesky, PROFILE, THREADGATE};
use crate::world::AGENT;
use crate::{Error, Sandbox};

const LABELER: &str = "did:example:labeler";

/// Who has blocked, muted, labelled or hidden what. An account is given as its index in `Bluesky::actors`.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Moderation {
    /// The accounts that block the agent.
    pub(super) blockers: BTreeSet<usize>,
    /// The accounts that the agent has muted.
    pub(super) muted: BTreeSet<usize>,
    /// The roots of the threads that the agent has muted.
    muted_threads: BTreeSet<String>,
    /// Whether the agent is notified only by accounts that it follows, unless a request says otherwise.
    pub(super) priority: bool,
    pub(super) agent_deactivated: bool,
    #[serde(default)]
    pub(super) agent_taken_down: bool,
    /// Moderators' labels, by the DID or URI that they are on.
    labels: BTreeMap<String, Vec<String>>,
    /// The URIs of hidden replies, by the URI of their thread's root.
    hidden_replies: BTreeMap<String, Vec<String>>,
}

impl Bluesky {
    /// The labeler's labels on an account or a post.
    pub(super) fn labels(&self, subject: &str) -> Vec<Value> {
        let values = self.moderation.labels.get(subject).into_iter().flatten();
        values.map(|val| json!({"src": LABELER, "uri": subject, "val": val})).collect()
    }

    pub(super) fn root_uri(&self, post: usize) -> &str {
        let post = &self.posts[post];
        post.reply_to("root").unwrap_or(&post.record.uri)
    }

    pub(super) fn threadgate(&self, root: &str) -> Option<Value> {
        let stored = self.gate(THREADGATE, root).map(|gate| gate.value.clone());
        let hidden = self.moderation.hidden_replies.get(root);
        let mut record = stored.or_else(|| hidden.map(|_| json!({"$type": THREADGATE, "post": root})))?;
        if let Some(hidden) = hidden {
            record["hiddenReplies"] = json!(hidden);
        }
        Some(json!({"record": record}))
    }

    pub(super) fn is_thread_muted(&self, post: usize) -> bool {
        self.moderation.muted_threads.contains(self.root_uri(post))
    }

    /// Whether the post `uri` is a reply that the agent has hidden in a thread of its own.
    pub(super) fn is_hidden_by_agent(&self, uri: &str) -> bool {
        self.moderation.hidden_replies.iter().any(|(root, hidden)| {
            hidden.iter().any(|reply| reply == uri)
                && self.find_post(root).is_some_and(|root| self.posts[root].author == AGENT)
        })
    }
}

/// Moderation on Bluesky.
impl Sandbox {
    /// Makes `name` block the agent. The agent can still follow them, as on the real service.
    pub fn bluesky_block_agent(&self, name: &str) {
        self.change(|world, now| {
            let actor = world.bluesky.actor(name, now);
            world.bluesky.moderation.blockers.insert(actor);
        });
    }

    /// Makes the agent mute `name`, whose posts leave its notifications and timeline but stay in threads.
    pub fn bluesky_mute(&self, name: &str) {
        self.change(|world, now| {
            let actor = world.bluesky.actor(name, now);
            world.bluesky.moderation.muted.insert(actor);
        });
    }

    /// Makes the agent mute the thread that the post `uri` is in.
    pub fn bluesky_mute_thread(&self, uri: &str) -> Result<(), Error> {
        self.change_post(uri, |bluesky, post, _| {
            let root = bluesky.root_uri(post).to_owned();
            bluesky.moderation.muted_threads.insert(root);
        })
    }

    /// Has a moderation service label a post, named by its URI, or an account, named by its DID.
    pub fn bluesky_label(&self, subject: &str, label: &str) {
        self.change(|world, _| {
            world.bluesky.moderation.labels.entry(subject.to_owned()).or_default().push(label.to_owned());
        });
    }

    /// Has the author of its thread hide the reply `uri`.
    pub fn bluesky_hide_reply(&self, uri: &str) -> Result<(), Error> {
        self.change_post(uri, |bluesky, post, _| {
            let (root, reply) = (bluesky.root_uri(post).to_owned(), bluesky.posts[post].record.uri.clone());
            bluesky.moderation.hidden_replies.entry(root).or_default().push(reply);
        })
    }

    /// Has `name` ask apps not to show the account to readers who are logged out.
    pub fn bluesky_require_login(&self, name: &str) {
        self.change(|world, now| {
            let actor = world.bluesky.actor(name, now);
            let mut profile = world.bluesky.actors[actor].profile().clone();
            profile["$type"] = json!(PROFILE);
            profile["labels"] =
                json!({"$type": "com.atproto.label.defs#selfLabels", "values": [{"val": "!no-unauthenticated"}]});
            world.bluesky.store(actor, PROFILE, "self", profile, now);
        });
    }

    /// Switches the agent's priority notifications, which leave out everyone whom it does not follow.
    pub fn bluesky_set_priority_notifications(&self, on: bool) {
        self.change(|world, _| world.bluesky.moderation.priority = on);
    }

    /// Takes the agent's account down, which ends its sessions and has its app password refused, or restores it.
    pub fn bluesky_set_taken_down(&self, taken_down: bool) {
        self.change(|world, _| {
            world.bluesky.moderation.agent_taken_down = taken_down;
            world.bluesky.sessions.refresh.retain(|_, _| !taken_down);
        });
    }

    /// Deactivates or reactivates the agent's account. It can log in either way.
    pub fn bluesky_set_active(&self, active: bool) {
        self.change(|world, _| world.bluesky.moderation.agent_deactivated = !active);
    }
}
