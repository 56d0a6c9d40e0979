//! What can happen to an entry.

use moltkeeper_platforms::{Action, Prepared, Receipt, Sighting, Time, Verdict};

use super::{Entry, EntryId, HoldReason, Reached, Stage, Veto, Withdrawal};
use crate::Timeline;
use crate::records::account::AccountKey;

/// The right to send an entry once, and to say what came of it.
///
/// Only [`ledger::claim`](super::ledger::claim) hands one out, it cannot be copied, and
/// [`Event::SendEnded`] uses it up. So nobody can record the end of a send that is not theirs.
#[derive(Debug)]
#[must_use = "an entry stays `Sending` until its claim is used"]
pub(crate) struct Claim {
    entry: EntryId,
    attempt: u32,
}

impl Claim {
    pub(super) fn on(entry: &Entry) -> Self {
        Self { entry: entry.id, attempt: entry.attempts }
    }

    /// Whether `entry` is still in the send that this was made for.
    pub(super) fn holds(&self, entry: &Entry) -> bool {
        entry.stage == Stage::Sending && (entry.id, entry.attempts) == (self.entry, self.attempt)
    }
}

/// How a send ended.
#[derive(Debug)]
pub(crate) enum SendEnd {
    /// The platform took it.
    Received(Box<Receipt>),
    /// The request certainly had no effect, and may be repeated.
    Bounced { why: String, until: Option<Time> },
    /// The request certainly had no effect, and repeating it would not help.
    Refused(String),
    /// The request's outcome is not known.
    Lost(String),
}

/// Why an entry that is not being sent is given up.
#[derive(Debug)]
pub(crate) enum Abandonment {
    Dropped,
    Rejected(Veto),
    Cancelled,
    /// It is a chain, and a published part of it is deleted or about to be.
    PartDeleted,
    /// A decision made after it was accepted forbids it, for this reason.
    Forbidden(String),
    /// It can never go, for this reason.
    Blocked(String),
}

impl Abandonment {
    pub(super) fn why(&self) -> String {
        match self {
            Self::Dropped => "it was dropped".into(),
            Self::Rejected(Veto { reason: Some(reason), .. }) => {
                format!("the operator rejected it ({reason})")
            }
            Self::Rejected(_) => "the operator rejected it".into(),
            Self::Cancelled => "its call was cancelled before it was sent".into(),
            Self::PartDeleted => "an earlier part of it was deleted".into(),
            Self::Forbidden(why) | Self::Blocked(why) => why.clone(),
        }
    }
}

/// Something that happens to an entry.
#[derive(Debug)]
pub(crate) enum Event {
    /// It needs approval for these reasons, which replace any earlier ones.
    Hold(Vec<HoldReason>),
    /// The operator approves it, for the account now in use.
    Approve(AccountKey),
    /// Its words are replaced. An edit by the operator comes with a veto on the old words; the agent's has
    /// none.
    Edit(Action, Option<Veto>),
    /// It is a post, and is given this time.
    Move(Time),
    /// It is scheduled, and the platform has not confirmed that its time has come.
    AskAgain(Time),
    /// It is scheduled, and its time has come. Our clock then read `due_since`.
    Release {
        due_since: Time,
    },
    /// It is scheduled, and did not leave in time.
    Missed,
    /// It is scheduled, and came back from a backup before its time. It may have been dropped or moved in between.
    RestoredEarly,
    /// The operator has been shown it as it now reads.
    Shown,
    /// The operator wants it sent although we have already answered the same item.
    MeantAgain,
    Withdraw(Withdrawal),
    /// It is a deletion, and its item turns out to be gone.
    AlreadyGone,
    /// The operator has seen that it expired or is of unknown outcome.
    Acknowledge,
    /// It cannot go now.
    Defer {
        why: String,
        until: Option<Time>,
    },
    Abandon(Abandonment),
    /// It is about to be sent. `retry` says that the agent or operator named this entry.
    Claimed {
        prepared: Box<Prepared>,
        /// The people whom it reaches. `None` keeps those recorded for an earlier request.
        reached: Option<Reached>,
        retry: bool,
    },
    /// The only event that takes an entry out of `Sending`, short of restoring a backup.
    SendEnded(Claim, SendEnd),
    /// A search of the platform found the write.
    Found(Receipt),
    /// A search did not find it. `absent` says that the search was complete, and so proves it absent.
    NotFound {
        absent: bool,
    },
    /// A search covered all that the platform lists and did not find the write, but the platform may hold it
    /// unlisted.
    Unlisted,
    /// `true` when an answer to its challenge is about to be sent, and `false` when that answer turns out not
    /// to have arrived.
    Answering(bool),
    Judged(Verdict),
    /// Reading it back showed this.
    Seen(Sighting),
    Deleted,
    /// It came back from a backup, and what happened to it in between is not known.
    Restored,
    /// The clock has been set back, so its times may lie in the future.
    ClockWentBack(Timeline),
    /// Time has passed.
    Tick,
}

impl Event {
    /// The event's name in the log, if it happens outside the sender, which logs its own work.
    pub(super) fn logged_as(&self) -> Option<&'static str> {
        Some(match self {
            Self::Approve(_) => "approved",
            Self::Edit(..) => "edited",
            Self::Acknowledge => "acknowledged",
            Self::Abandon(Abandonment::Dropped) => "dropped",
            Self::Abandon(Abandonment::Rejected(_)) => "rejected",
            Self::Deleted => "deleted",
            Self::Restored | Self::RestoredEarly => "restored",
            Self::Move(_) => "moved",
            Self::Release { .. } => "released",
            Self::Missed => "missed",
            Self::Tick => "expired",
            _ => return None,
        })
    }
}
