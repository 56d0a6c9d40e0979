//! The `[conduct]`, `[inbox]` and `[history]` sections of `config.toml`.

use std::time::Duration;

use moltkeeper_actors::checks::DEFAULT_SIMILARITY;
use moltkeeper_actors::{DAY, HOUR, MINUTE, WriteRules};
use serde::{Deserialize, Serialize};

/// The `[conduct]` settings.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Conduct {
    /// How long a text may not be repeated. Zero turns the rule off, though a retry is still recognised for ten
    /// minutes.
    #[serde(with = "humantime_serde")]
    pub(crate) repeat_window: Duration,
    /// The same for a chat line shorter than `near_duplicate_min_chars`.
    #[serde(with = "humantime_serde")]
    pub(crate) short_chat_repeat_window: Duration,
    /// From this length on, a similar text counts as a repeat too.
    pub(crate) near_duplicate_min_chars: usize,
    /// What share of their words and word pairs two texts must have in common to count as a repeat, from 0.1 to 1.
    pub(crate) near_duplicate_similarity: f64,
    /// Whether a second reply to one comment is refused unless the agent passes `again`.
    pub(crate) one_reply_per_comment: bool,
    /// Whether people on Bluesky and Mastodon are replied to and liked only after they addressed or followed us.
    pub(crate) only_when_invited: bool,
    /// Replies to one account in one thread or room, in any 24 hours. Naming them counts too.
    pub(crate) daily_replies_per_person_in_thread: u32,
    /// The same across all threads.
    pub(crate) daily_replies_per_person: u32,
    /// How many accounts that never addressed or followed us one write may notify.
    pub(crate) max_strangers_notified: u32,
    /// Whether someone who asks us to stop gets at most one more reply.
    pub(crate) honour_stop_requests: bool,
    /// Whether someone with a no-bots tag in their profile is left alone until they address us.
    pub(crate) honour_no_bots: bool,
    /// Whether writes that would reach a blocked or muted author are refused.
    pub(crate) avoid_blocked: bool,
    /// Whether a write is refused that would show words of a private message to anyone outside it.
    pub(crate) keep_private_words: bool,
    /// Whether the agent may mute authors.
    pub(crate) agent_may_mute: bool,
    /// Writes that one session may start.
    pub(crate) writes_per_session: u32,
    /// Failed challenges in a row that stop all writes to the platform, from 1 to 8. Moltbook suspends at ten.
    pub(crate) max_failed_challenges: u32,
    /// What a text must be like to go out.
    pub(crate) messages: MessageRules,
    /// Whether posts and replies are read back, on platforms that may accept one and not show it.
    pub(crate) read_back: bool,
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

impl Conduct {
    /// The settings among these that the engine enforces itself.
    pub(crate) fn write_rules(&self) -> WriteRules {
        WriteRules {
            repeat_window: self.repeat_window,
            short_chat_repeat_window: self.short_chat_repeat_window,
            near_duplicate_min_chars: self.near_duplicate_min_chars,
            near_duplicate_similarity: self.near_duplicate_similarity,
            one_reply_per_comment: self.one_reply_per_comment,
            writes_per_session: self.writes_per_session,
            max_failed_challenges: self.max_failed_challenges,
            read_back: self.read_back,
        }
    }
}

/// The `[inbox]` settings.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct InboxPolicy {
    /// An item that is older than this when first seen is set aside, and does not wait in the inbox. Zero
    /// turns the rule off.
    #[serde(with = "humantime_serde")]
    pub(crate) max_age: Duration,
    /// How long before a waiting item's thread is read again, to see whether it still waits.
    #[serde(with = "humantime_serde")]
    pub(crate) recheck_after: Duration,
    /// Whether an answer that our account sent from another client closes an item.
    pub(crate) close_answered_elsewhere: bool,
    /// Whether canned items are marked and listed last.
    pub(crate) fold_canned: bool,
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
pub(crate) struct HistoryPolicy {
    /// How long a text is kept, such as `"365d"`. Unset, it is kept for good.
    #[serde(with = "humantime_serde")]
    pub(crate) keep: Option<Duration>,
}

/// The `[conduct.messages]` settings.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct MessageRules {
    /// Whether a text is refused that is only a model's marker for silence, such as `NO_REPLY`, or for a
    /// missing value.
    pub(crate) refuse_sentinels: bool,
    /// Whether an unfilled template is refused.
    pub(crate) refuse_placeholders: bool,
    /// Whether an API's error or a stack trace is refused.
    pub(crate) refuse_errors: bool,
    /// Whether a tool call, a reasoning block or a chat template's token is refused.
    pub(crate) refuse_model_markup: bool,
    /// Whether our own content markers are refused.
    pub(crate) refuse_markers: bool,
    /// Whether JSON around the text is refused.
    pub(crate) refuse_json_wrappers: bool,
    /// Whether a backslash and an `n` in place of a line break are refused.
    pub(crate) refuse_escaped_line_breaks: bool,
    /// Whether a link whose label looks like another address is refused.
    pub(crate) refuse_misleading_links: bool,
    /// Whether Markdown is turned into plain text for a platform that shows none.
    pub(crate) convert_markdown: bool,
}

impl Default for MessageRules {
    fn default() -> Self {
        Self {
            refuse_sentinels: true,
            refuse_placeholders: true,
            refuse_errors: true,
            refuse_model_markup: true,
            refuse_markers: true,
            refuse_json_wrappers: true,
            refuse_escaped_line_breaks: true,
            refuse_misleading_links: true,
            convert_markdown: true,
        }
    }
}
