//! The rules that the operator can set, with their defaults.

use std::fmt;
use std::time::Duration;

use moltkeeper_platforms::Limits;
use serde::{Deserialize, Serialize};

use crate::rules::checks::{DEFAULT_SIMILARITY, MessageRules};

pub(crate) const MINUTE: Duration = Duration::from_secs(60);
pub(crate) const HOUR: Duration = Duration::from_secs(3_600);
pub(crate) const DAY: Duration = Duration::from_secs(86_400);

/// What happens to a write. Ordered from loosest to tightest, so `max` combines two.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Mode {
    /// It is sent.
    #[default]
    Live,
    /// It waits for the operator.
    Approve,
    /// It is checked and not sent.
    DryRun,
    /// The tools that write are not offered.
    ReadOnly,
}

impl Mode {
    /// Whether anything may leave the machine that changes something elsewhere.
    pub fn sends(self) -> bool {
        self <= Self::Approve
    }
}

impl fmt::Display for Mode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// What happens to text that holds a credential.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum SecretsPolicy {
    /// It is refused.
    #[default]
    Block,
    /// It is sent, with a warning.
    Warn,
}

/// The `[circuit]` settings.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct CircuitPolicy {
    /// How many failed calls in a row open a circuit.
    pub failure_threshold: u32,
    /// How long it stays open.
    #[serde(with = "humantime_serde")]
    pub cooldown: Duration,
    /// Whether the start of a session probes an open circuit before its cooldown ends.
    pub early_probe: bool,
}

impl Default for CircuitPolicy {
    fn default() -> Self {
        Self { failure_threshold: 3, cooldown: DAY, early_probe: true }
    }
}

/// The `[conduct]` settings.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Conduct {
    /// How long a text may not be repeated. Zero turns the rule off.
    #[serde(with = "humantime_serde")]
    pub repeat_window: Duration,
    /// The same for a chat line shorter than `near_duplicate_min_chars`.
    #[serde(with = "humantime_serde")]
    pub short_chat_repeat_window: Duration,
    /// From this length on, a similar text counts as a repeat too.
    pub near_duplicate_min_chars: usize,
    /// How alike two texts must be for that, from 0 to 1.
    pub near_duplicate_similarity: f64,
    /// Whether a second reply to one comment has to be marked as meant.
    pub one_reply_per_comment: bool,
    /// Whether people are replied to and liked only after they addressed or followed us.
    pub only_when_invited: bool,
    /// Replies to one account in one thread or room, in any 24 hours. Naming them counts too.
    pub daily_replies_per_person_in_thread: u32,
    /// The same across all threads.
    pub daily_replies_per_person: u32,
    /// How many accounts that never addressed or followed us one write may notify.
    pub max_strangers_notified: u32,
    /// Whether someone who asks us to stop gets one last word at most.
    pub honour_stop_requests: bool,
    /// Whether someone with a no-bots tag in their profile is left alone until they address us.
    pub honour_no_bots: bool,
    /// Whether writes that would reach a blocked or muted author are refused.
    pub avoid_blocked: bool,
    /// Whether a write is refused that would show words of a private message to anyone outside it.
    pub keep_private_words: bool,
    /// Whether the agent may mute authors.
    pub agent_may_mute: bool,
    /// Writes that one session may start.
    pub writes_per_session: u32,
    /// Failed challenges in a row that stop all writes.
    pub max_failed_challenges: u32,
    /// What a text must be like to go out.
    pub messages: MessageRules,
    /// Whether posts and replies are read back, on platforms that may accept one and not show it.
    pub read_back: bool,
}

impl Default for Conduct {
    fn default() -> Self {
        Self {
            repeat_window: 7 * DAY,
            short_chat_repeat_window: HOUR,
            near_duplicate_min_chars: 40,
            near_duplicate_similarity: DEFAULT_SIMILARITY,
            one_reply_per_comment: true,
            only_when_invited: true,
            daily_replies_per_person_in_thread: 6,
            daily_replies_per_person: 12,
            max_strangers_notified: 3,
            honour_stop_requests: true,
            honour_no_bots: true,
            avoid_blocked: true,
            keep_private_words: true,
            agent_may_mute: true,
            writes_per_session: 100,
            max_failed_challenges: 5,
            messages: MessageRules::default(),
            read_back: true,
        }
    }
}

/// The `[inbox]` settings.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct InboxPolicy {
    /// What is older than this when first seen is set aside. Zero turns the rule off.
    #[serde(with = "humantime_serde")]
    pub max_age: Duration,
    /// How long before a waiting item's thread is read again, to see whether it still waits.
    #[serde(with = "humantime_serde")]
    pub recheck_after: Duration,
    /// Whether an answer that our account sent from another client closes an item.
    pub close_answered_elsewhere: bool,
    /// Whether canned items are marked and listed last.
    pub fold_canned: bool,
}

impl Default for InboxPolicy {
    fn default() -> Self {
        Self {
            max_age: 14 * DAY,
            recheck_after: 5 * MINUTE,
            close_answered_elsewhere: true,
            fold_canned: true,
        }
    }
}

/// The `[history]` settings.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct HistoryPolicy {
    /// How long a text is kept. Unset, it is kept for good.
    #[serde(with = "humantime_serde")]
    pub keep: Option<Duration>,
}

/// The `[platforms.NAME.limits]` settings. What is unset stays as the platform documents it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct LimitOverrides {
    /// Reading requests in any minute.
    pub reads_per_minute: Option<u32>,
    /// Writes in any minute.
    pub writes_per_minute: Option<u32>,
    /// The least time between two posts.
    #[serde(with = "humantime_serde")]
    pub post_interval: Option<Duration>,
    /// The least time between two comments.
    #[serde(with = "humantime_serde")]
    pub comment_interval: Option<Duration>,
    /// Comments in any 24 hours.
    pub comments_per_day: Option<u32>,
    /// Follows in any 24 hours.
    pub follows_per_day: Option<u32>,
}

impl LimitOverrides {
    pub(crate) fn over(&self, mut limits: Limits) -> Limits {
        limits.reads_per_minute = self.reads_per_minute.unwrap_or(limits.reads_per_minute);
        limits.writes_per_minute = self.writes_per_minute.unwrap_or(limits.writes_per_minute);
        limits.post_interval = self.post_interval.unwrap_or(limits.post_interval);
        limits.comment_interval = self.comment_interval.unwrap_or(limits.comment_interval);
        limits.comments_per_day = self.comments_per_day.or(limits.comments_per_day);
        limits.follows_per_day = self.follows_per_day.or(limits.follows_per_day);
        limits
    }
}

/// Every rule that holds for all platforms.
#[derive(Debug, Clone, Default)]
pub struct Policy {
    /// The owner's mode. A caller can only tighten it.
    pub mode: Mode,
    /// What happens to text that holds a credential.
    pub secrets: SecretsPolicy,
    /// When circuits open.
    pub circuit: CircuitPolicy,
    /// The rules of conduct.
    pub conduct: Conduct,
    /// What counts as waiting in the inbox.
    pub inbox: InboxPolicy,
    /// How long what was said is remembered.
    pub history: HistoryPolicy,
    /// What the agent cares about, by which feeds are ranked.
    pub interests: Vec<String>,
    /// Authors whose words are never shown.
    pub blocked_authors: Vec<String>,
}
