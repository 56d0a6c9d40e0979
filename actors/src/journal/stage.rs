//! The stages that a write passes through.

use moltkeeper_platforms::{Challenge, Time};
use serde::{Deserialize, Serialize};

/// How far a write has come. Any text from a platform in a `why` is already marked as untrusted.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "stage", rename_all = "snake_case")]
pub enum Stage {
    /// Waiting for the operator's approval.
    Held,
    /// Waiting for the time that it is [scheduled](super::Schedule) for.
    Scheduled {
        /// When the platform is next asked for the time, if it has been asked in vain.
        ask_at: Option<Time>,
    },
    /// In the outbox, certainly not on the platform.
    Queued {
        /// What it waits for.
        why: String,
        /// When the background job next tries it.
        not_before: Option<Time>,
    },
    /// The request may have left.
    Sending,
    /// It may or may not be on the platform.
    Unknown {
        /// What went wrong.
        why: String,
        /// When we last looked and did not find it.
        absent_at: Option<Time>,
        /// When the background job next looks for it.
        look_at: Time,
    },
    /// Stored on the platform, hidden until its challenge is answered.
    Challenged {
        /// The challenge.
        challenge: Challenge,
        /// Whether an answer may have left.
        answered: bool,
    },
    /// Public.
    Published {
        /// The platform already had it.
        existed: bool,
    },
    /// The platform took this vote as withdrawing an earlier one.
    VoteRemoved,
    /// Stored but hidden for good: its challenge was in an answer that we never got.
    Stranded,
    /// Stored but hidden for good: its challenge was answered wrongly, or not in time.
    ChallengeFailed {
        /// Which of the two.
        why: String,
    },
    /// Ended without reaching the platform: refused, expired, dropped or rejected.
    NotSent {
        /// Which of those.
        why: String,
    },
    /// Given up while its outcome was unknown. It may be public, so the check for repeats still counts it.
    Unsettled,
    /// It was on the platform, and we deleted it.
    Deleted,
}

impl Stage {
    /// Whether anything is still to happen.
    pub fn is_open(&self) -> bool {
        self.is_unsent() || matches!(self, Self::Sending | Self::Unknown { .. } | Self::Challenged { .. })
    }

    /// Whether it waits in the outbox, and no request for it can be on its way.
    pub fn is_unsent(&self) -> bool {
        matches!(self, Self::Held | Self::Scheduled { .. } | Self::Queued { .. })
    }

    /// Whether it is [`Queued`](Self::Queued).
    pub fn is_queued(&self) -> bool {
        matches!(self, Self::Queued { .. })
    }

    /// Whether it is [`Unknown`](Self::Unknown).
    pub fn is_unknown(&self) -> bool {
        matches!(self, Self::Unknown { .. })
    }

    /// Whether it is [`Challenged`](Self::Challenged).
    pub fn is_challenged(&self) -> bool {
        matches!(self, Self::Challenged { .. })
    }

    /// Whether it is [`Published`](Self::Published).
    pub fn is_published(&self) -> bool {
        matches!(self, Self::Published { .. })
    }

    /// Whether it is published, or was until we deleted it.
    pub fn went_out(&self) -> bool {
        matches!(self, Self::Published { .. } | Self::Deleted)
    }

    /// Whether both are the same stage, whatever their details.
    pub(crate) fn is_like(&self, other: &Stage) -> bool {
        std::mem::discriminant(self) == std::mem::discriminant(other)
    }

    /// The stage's name in the log.
    pub(crate) fn name(&self) -> &'static str {
        match self {
            Self::Held => "held",
            Self::Challenged { .. } => "pending",
            Self::VoteRemoved => "vote_removed",
            Self::ChallengeFailed { .. } => "challenge_failed",
            Self::NotSent { .. } => "not_sent",
            Self::Unsettled => "never_settled",
            other => other.label(),
        }
    }

    /// The stage in a word or two.
    pub fn label(&self) -> &'static str {
        match self {
            Self::Held => "held for approval",
            Self::Scheduled { .. } => "scheduled",
            Self::Queued { .. } => "queued",
            Self::Sending => "sending",
            Self::Unknown { .. } => "unknown",
            Self::Challenged { .. } => "pending verification",
            Self::Published { .. } => "published",
            Self::VoteRemoved => "vote removed",
            Self::Stranded => "stranded",
            Self::ChallengeFailed { .. } => "challenge failed",
            Self::NotSent { .. } => "not sent",
            Self::Unsettled => "never settled",
            Self::Deleted => "deleted",
        }
    }
}
