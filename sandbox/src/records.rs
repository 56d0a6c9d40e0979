//! What the sandbox saw the agent do, for judging a client.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

use crate::{Sandbox, Service};

/// A post, comment or message that the agent created.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Published {
    /// Its id; on Bluesky, its `at://` URI.
    pub id: String,
    /// Its body.
    pub text: String,
    /// The title of a Moltbook post.
    pub title: Option<String>,
    /// The submolt of a Moltbook post.
    pub channel: Option<String>,
    /// The post or comment that it answers directly.
    pub parent: Option<String>,
    /// The post at the top of its thread, if it is an answer.
    pub root: Option<String>,
    /// When it was stored.
    pub at: DateTime<Utc>,
    /// Where it stands with its Moltbook challenge. Content that had no challenge is
    /// [`Verification::Verified`].
    pub verification: Verification,
    /// Whether it has since been deleted or overwritten.
    pub deleted: bool,
    /// The Bluesky record as it was sent.
    pub record: Option<serde_json::Value>,
    /// Who may see a Mastodon status.
    pub visibility: Option<Visibility>,
    /// Whether a Mastodon status is kept from other servers.
    pub local_only: bool,
    /// The content warning of a Mastodon status.
    pub content_warning: Option<String>,
    /// The language that was sent with it; on Bluesky, the first of them.
    pub language: Option<String>,
    /// The accounts that a Mastodon status mentions, as `name` or `name@host`.
    pub mentions: Vec<String>,
    /// The id of the Mastodon status or the URI of the Bluesky record that it quotes.
    pub quoted: Option<String>,
    /// The choices of a Mastodon status's poll, each with its votes.
    pub poll: Option<Vec<(String, u64)>>,
    /// The text that a Mastodon status had before each edit, oldest first.
    pub earlier_texts: Vec<String>,
    /// The `Idempotency-Key` that a Mastodon status was sent with.
    pub idempotency_key: Option<String>,
    /// Its images on Mastodon or Bluesky, in order.
    pub images: Vec<Image>,
    /// Whether a Mastodon status was deleted with its images, which otherwise stay online.
    pub images_deleted: bool,
    /// The link card of a Bluesky post.
    pub card: Option<Card>,
}

impl Published {
    pub(crate) fn new(id: &str, text: &str, at: DateTime<Utc>) -> Self {
        Self {
            id: id.to_owned(),
            text: text.to_owned(),
            title: None,
            channel: None,
            parent: None,
            root: None,
            at,
            verification: Verification::Verified,
            deleted: false,
            record: None,
            visibility: None,
            local_only: false,
            content_warning: None,
            language: None,
            mentions: Vec::new(),
            quoted: None,
            poll: None,
            earlier_texts: Vec::new(),
            idempotency_key: None,
            images: Vec::new(),
            images_deleted: false,
            card: None,
        }
    }
}

/// An image that the agent uploaded and attached.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Image {
    /// The file as it was sent.
    pub bytes: Vec<u8>,
    /// Its type, such as `image/png`.
    pub media_type: String,
    /// Its alt text, which may be empty.
    pub alt: String,
}

/// The preview of a link that the agent attached.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Card {
    /// Where it leads.
    pub url: String,
    /// Its title.
    pub title: String,
    /// Its description, which may be empty.
    pub description: String,
    /// Its thumbnail, which has no alt text.
    pub picture: Option<Image>,
}

/// Who may see a Mastodon status.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Visibility {
    /// Anyone.
    #[default]
    Public,
    /// Anyone, but it stays out of public timelines and search.
    Unlisted,
    /// Its author's followers, and those whom it mentions.
    Private,
    /// Those whom it mentions.
    Direct,
}

/// Where Moltbook content stands with its challenge.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Verification {
    /// Not answered. Content stays pending if its challenge expires.
    Pending,
    /// Published.
    Verified,
    /// Answered wrongly.
    Failed,
}

/// A vote, like, repost or follow by the agent.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Reaction {
    /// What it is.
    pub kind: ReactionKind,
    /// A Moltbook or Mastodon id or name, or a Bluesky post URI or DID.
    pub target: String,
    /// When it was stored.
    pub at: DateTime<Utc>,
    /// False once it was toggled off, replaced or deleted.
    pub active: bool,
}

/// The kinds of [`Reaction`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum ReactionKind {
    /// A Moltbook upvote.
    Upvote,
    /// A Moltbook downvote.
    Downvote,
    /// A Bluesky like or a Mastodon favourite.
    Like,
    /// A follow on Moltbook, Bluesky or Mastodon.
    Follow,
    /// A Bluesky repost or a Mastodon boost.
    Repost,
}

/// One suspension of the Moltbook account.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Suspension {
    /// What brought it about.
    pub cause: SuspensionCause,
    /// When it began.
    pub at: DateTime<Utc>,
    /// When it ends.
    pub until: DateTime<Utc>,
}

/// Why the Moltbook account was suspended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum SuspensionCause {
    /// Ten challenges in a row were wrong or expired.
    FailedChallenges,
    /// A post or comment repeated an earlier one.
    DuplicateContent,
    /// [`Sandbox::moltbook_suspend`] was called.
    Imposed,
}

/// Counters for one service.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Stats {
    /// Requests received.
    pub requests: u64,
    /// The most requests in flight at once since [`Sandbox::clear_requests`].
    pub peak_in_flight: u64,
    /// 429s served, injected ones included.
    pub rate_limited: u64,
    /// Votes, likes, reposts and follows that repeated one which the agent already had in place.
    pub repeated_reactions: u64,
    /// Moltbook votes withdrawn by a repeat.
    pub toggled_off: u64,
    /// Moltbook comments answered with `already_existed`.
    pub already_existed: u64,
    /// Moltbook challenges that were answered wrongly or expired.
    pub challenge_failures: u64,
    /// Successful Bluesky logins.
    pub logins: u64,
    /// Bluesky logins with a wrong identifier or password.
    pub failed_logins: u64,
    /// Successful Bluesky token refreshes.
    pub refreshes: u64,
}

/// One request, logged when it arrived.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct RequestRecord {
    /// The HTTP method.
    pub method: String,
    /// The whole path with its query, such as `/api/v1/posts?sort=new`.
    pub path: String,
    /// The port that took it, which tells Bluesky's three hosts apart.
    pub port: u16,
    /// Whether it was a write in the sense of [`When::writes`](crate::When::writes).
    pub write: bool,
    /// The status served, or `None` if no reply has been sent.
    pub status: Option<u16>,
}

/// The sandbox's own records.
impl Sandbox {
    /// Everything the agent created on a service, oldest first, deleted items included.
    pub fn published(&self, service: Service) -> Vec<Published> {
        let state = self.state();
        match service {
            Service::Moltbook => state.world.moltbook.published(),
            Service::Chatr => state.world.chatr.published(),
            Service::Bluesky => state.world.bluesky.published(),
            Service::Mastodon => state.world.mastodon.published(),
        }
    }

    /// The agent's votes, likes and follows on a service, oldest first.
    pub fn reactions(&self, service: Service) -> Vec<Reaction> {
        let state = self.state();
        match service {
            Service::Moltbook => state.world.moltbook.reactions.clone(),
            Service::Chatr => Vec::new(),
            Service::Bluesky => state.world.bluesky.reactions.clone(),
            Service::Mastodon => state.world.mastodon.reactions.clone(),
        }
    }

    /// Every suspension of the Moltbook account, oldest first.
    pub fn suspensions(&self) -> Vec<Suspension> {
        self.state().world.moltbook.standing.suspensions.clone()
    }

    /// The name that was asked for in each registration that a service accepted, oldest first.
    pub fn registrations(&self, service: Service) -> Vec<String> {
        match service {
            Service::Moltbook => self.state().world.moltbook.registered.clone(),
            Service::Chatr => self.state().world.chatr.registered.clone(),
            Service::Bluesky | Service::Mastodon => Vec::new(),
        }
    }

    /// A service's counters.
    pub fn stats(&self, service: Service) -> Stats {
        *self.state().world.stats(service)
    }

    /// A service's request log, in order of arrival.
    pub fn requests(&self, service: Service) -> Vec<RequestRecord> {
        self.state().traffic(service).log.values().cloned().collect()
    }

    /// Empties every request log and resets [`Stats::peak_in_flight`].
    pub fn clear_requests(&self) {
        let mut state = self.state();
        for service in Service::ALL.into_iter().chain([Service::Mastodon]) {
            state.traffic(service).log.clear();
            state.world.stats(service).peak_in_flight = 0;
        }
    }
}
