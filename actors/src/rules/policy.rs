//! The rules that the operator can set, with their defaults.

use std::fmt;
use std::time::Duration;

use moltkeeper_platforms::Limits;
use serde::{Deserialize, Serialize};

/// One minute.
pub const MINUTE: Duration = Duration::from_secs(60);
/// One hour.
pub const HOUR: Duration = Duration::from_secs(3_600);
/// One day.
pub const DAY: Duration = Duration::from_secs(86_400);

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

/// The `[conduct]` settings that the journal and the sender keep to.
#[derive(Debug, Clone, Copy)]
pub struct WriteRules {
    /// How long a text may not be repeated. Zero turns the rule off.
    pub repeat_window: Duration,
    /// The same for a chat line shorter than `near_duplicate_min_chars`.
    pub short_chat_repeat_window: Duration,
    /// From this length on, a similar text counts as a repeat too.
    pub near_duplicate_min_chars: usize,
    /// How alike two texts must be for that, from 0 to 1.
    pub near_duplicate_similarity: f64,
    /// Whether a second reply to one comment has to be marked as meant.
    pub one_reply_per_comment: bool,
    /// Writes that one session may start.
    pub writes_per_session: u32,
    /// Failed challenges in a row that stop all writes.
    pub max_failed_challenges: u32,
    /// Whether posts and replies are read back, on platforms that may accept one and not show it.
    pub read_back: bool,
}

/// How many tool calls one session may make.
#[derive(Debug, Clone, Copy)]
pub struct CallLimits {
    /// In a session that `session run` opened.
    pub in_a_run: u64,
    /// In any other.
    pub elsewhere: Option<u64>,
}

/// The engine's rules, which hold for all platforms.
#[derive(Debug, Clone)]
pub struct Policy {
    /// The owner's mode. A caller can only tighten it.
    pub mode: Mode,
    /// What happens to text that holds a credential.
    pub secrets: SecretsPolicy,
    /// When circuits open.
    pub circuit: CircuitPolicy,
    /// What limits writing.
    pub writes: WriteRules,
    /// What limits calls.
    pub calls: CallLimits,
}
