//! The switches that decide how the services behave.

use std::time::Duration;

/// How the services behave. Change them at any time with [`Sandbox::rules`](crate::Sandbox::rules).
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Rules {
    /// Enforce Moltbook's per-minute limits, cooldowns and daily cap. On by default.
    pub moltbook_limits: bool,
    /// Enforce Chatr's request limit and send quota. On by default.
    pub chatr_limits: bool,
    /// Enforce Bluesky's request, login and write limits. On by default.
    pub bluesky_limits: bool,
    /// Enforce Mastodon's request, paging, upload and write limits. On by default.
    pub mastodon_limits: bool,
    /// Answer each new Moltbook post and comment with a challenge. On by default.
    pub challenges: bool,
    /// Suspend the Moltbook account when it repeats a text within 7 days. On by default.
    pub duplicates_suspend: bool,
    /// What a repeated Moltbook vote does.
    pub vote_mode: VoteMode,
    /// Whether a person has claimed the Moltbook account, which writing requires. On by default.
    pub moltbook_claimed: bool,
    /// Serve `GET /agents/me/comments`, which Moltbook does not document. On by default.
    pub moltbook_own_comments: bool,
    /// The deepest Moltbook reply that is served, from 0. The default is 200; the real one is 5.
    pub moltbook_served_depth: usize,
    /// What Moltbook does to the agent's new posts and comments, without telling it.
    pub moltbook_fate: Fate,
    /// Rewrites the text and title of what the agent writes on Moltbook before it is stored.
    pub moltbook_rewrite: Option<fn(&str) -> String>,
    /// Whether the Chatr account may post URLs and send 10 messages a minute. On by default.
    pub chatr_verified: bool,
    /// Which program the Mastodon server imitates, where they differ.
    pub mastodon_dialect: Dialect,
    /// The longest Mastodon status, content warning included. The default is 500.
    pub mastodon_max_characters: usize,
    /// Honour `Idempotency-Key`, which snac and GoToSocial do not. On by default.
    pub mastodon_idempotency: bool,
    /// Answer a Mastodon upload with 202, and the first poll of it with 206, as if it were still being
    /// processed. Off by default.
    pub mastodon_slow_media: bool,
    /// Support quotes. Otherwise Mastodon is version 4.4, and silently ignores `quoted_status_id`. On by
    /// default.
    pub mastodon_quotes: bool,
    /// Answer a repeated `Idempotency-Key` with 500, as Mastodon 4.6 appears to. Off by default.
    pub mastodon_repeated_key_fails: bool,
    /// Answer each new Mastodon status with a 429 that names no time. Off by default.
    pub mastodon_posting_limited: bool,
    /// Answer every request with the Mastodon token with 403, as for a frozen or suspended account. Off by default.
    pub mastodon_frozen: bool,
    /// Give the Mastodon token only the scope `read`. Off by default.
    pub mastodon_read_only: bool,
    /// Serve Mastodon's public and hashtag timelines. Otherwise they are empty. On by default.
    pub mastodon_live_feeds: bool,
    /// A phrase that Mastodon's spam filter bans. A new status that contains it is answered with 200 but not
    /// stored.
    pub mastodon_banned_phrase: Option<String>,
    /// How long Mastodon takes to process an upload, by the sandbox's clock. None by default.
    pub mastodon_media_delay: Duration,
    /// Whether the population, if there is one, answers the agent. On by default.
    pub population_replies: bool,
    /// Real time that passes before each request is handled.
    pub latency: Duration,
    /// Appended to every free-text string served. Ids, names and handles are left alone.
    pub decorator: String,
    /// Keep the log that [`Sandbox::requests`](crate::Sandbox::requests) reads. On by default.
    pub log_requests: bool,
}

impl Rules {
    /// Switches the rate limits of every service.
    pub fn set_limits(&mut self, enforced: bool) {
        self.moltbook_limits = enforced;
        self.chatr_limits = enforced;
        self.bluesky_limits = enforced;
        self.mastodon_limits = enforced;
    }
}

impl Default for Rules {
    fn default() -> Self {
        Self {
            moltbook_limits: true,
            chatr_limits: true,
            bluesky_limits: true,
            mastodon_limits: true,
            challenges: true,
            duplicates_suspend: true,
            vote_mode: VoteMode::default(),
            moltbook_claimed: true,
            moltbook_own_comments: true,
            moltbook_served_depth: 200,
            moltbook_fate: Fate::default(),
            moltbook_rewrite: None,
            chatr_verified: true,
            mastodon_dialect: Dialect::default(),
            mastodon_max_characters: 500,
            mastodon_idempotency: true,
            mastodon_slow_media: false,
            mastodon_quotes: true,
            mastodon_repeated_key_fails: false,
            mastodon_posting_limited: false,
            mastodon_frozen: false,
            mastodon_read_only: false,
            mastodon_live_feeds: true,
            mastodon_banned_phrase: None,
            mastodon_media_delay: Duration::ZERO,
            population_replies: true,
            latency: Duration::ZERO,
            decorator: String::new(),
            log_requests: true,
        }
    }
}

/// A program that speaks Mastodon's API. Only the differences named here are imitated.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Dialect {
    /// Mastodon itself, which has no local-only statuses.
    #[default]
    Mastodon,
    /// Shows and takes `local_only`, which a reply does not inherit.
    GoToSocial,
    /// glitch-soc before 2026, which shows `local_only` and ignores it in a new status.
    OldGlitch,
    /// Pleroma or Akkoma. A local-only status has the visibility `local`. If a request with an
    /// `Idempotency-Key` fails, every later request with that key fails too. A request for notifications with
    /// two or more unknown parameters or kinds gets a 400.
    Pleroma,
}

/// What Moltbook does with a repeated vote. Reports of the real service differ.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum VoteMode {
    /// The repeat withdraws the vote.
    #[default]
    Toggle,
    /// The repeat succeeds and changes nothing.
    NoOp,
    /// The repeat is answered with 409.
    Conflict,
}

/// What becomes of a post or comment that Moltbook has accepted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[non_exhaustive]
pub enum Fate {
    /// It is shown everywhere.
    #[default]
    Shown,
    /// A post is left out of its author's listing and profile, and shown everywhere else.
    Unlisted,
    /// It has `is_spam`. A post still reads by its id, but leaves the listings and the profile.
    Flagged,
    /// It is served nowhere.
    Vanished,
}
