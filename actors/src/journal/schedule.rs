//! Posts that have a time of their own.
//!
//! Such a post waits as [`Stage::Scheduled`], where no sender takes it. Once its time has come by our clock and
//! by its platform's, it is released into the queue, and takes the same road as any other write. If it has not
//! left [`GRACE`] later, it is held for the operator.

use std::time::Duration;

use chrono::TimeDelta;
use moltkeeper_platforms::{ActionKind, Time, later};
use serde::{Deserialize, Serialize};

use super::{Entry, HoldReason, Stage};
use crate::rules::policy::HOUR;
use crate::rules::timeline::moved;
use crate::{Failure, Result, Timeline};

/// How long after its time a scheduled post may still leave without the operator's consent.
pub const GRACE: Duration = HOUR;
/// The most posts that wait for their time. They are counted apart from the rest of the outbox, so that they
/// cannot crowd out replies.
const MAX_SCHEDULED: usize = 100;

/// When a post goes out.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Schedule {
    /// The time that was asked for. It is a true time, so no correction of our clock moves it.
    pub at: Time,
    /// Set when the post is released: what our clock read when the platform's read `at`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub due_since: Option<Time>,
}

impl Schedule {
    /// The schedule of a post that has not been released.
    pub fn new(at: Time) -> Self {
        Self { at, due_since: None }
    }
}

impl Entry {
    /// The time that it was scheduled for, if any, also once that has passed.
    pub fn scheduled_at(&self) -> Option<Time> {
        self.schedule.map(|schedule| schedule.at)
    }

    /// Whether it is scheduled for a time after `now`, and needs nothing from anyone until then.
    pub fn rests_at(&self, now: Time) -> bool {
        matches!(self.stage, Stage::Scheduled { .. }) && self.scheduled_at() > Some(now)
    }

    /// Whether it is an unsent post with a time, and has not been released. It may also wait for approval.
    pub fn awaits_its_time(&self) -> bool {
        self.stage.is_unsent() && self.schedule.is_some_and(|schedule| schedule.due_since.is_none())
    }

    /// Whether it is held because it did not leave in time.
    pub fn missed_its_time(&self) -> bool {
        self.held_for.contains(&HoldReason::Late)
    }

    /// From when it is too late to send it unasked. An approval after its time gives it a new grace. A chain
    /// that has begun is never late, since half a thread is worse than a slow one.
    pub fn late_at(&self) -> Option<Time> {
        self.timed_from().filter(|_| self.parts.is_empty()).map(|from| later(from, GRACE))
    }

    /// For a scheduled post, from when its waits are counted.
    pub(super) fn timed_from(&self) -> Option<Time> {
        let Schedule { at, due_since } = self.schedule?;
        Some(due_since.unwrap_or(at)).max(self.approved_at)
    }

    /// Whether it is to be held, because it is still unsent long after its time.
    pub(super) fn is_newly_late(&self, now: Time) -> bool {
        self.stage.is_unsent() && !self.missed_its_time() && self.late_at().is_some_and(|late| late <= now)
    }

    /// Whether it can be given a time, or another one.
    pub(super) fn can_be_timed(&self) -> bool {
        self.action.kind() == ActionKind::Post && self.is_wholly_unsent()
    }

    /// The present as far as it is known without a request: our clock, less any jump that nobody has borne out,
    /// and less any lead over the platform's.
    pub(crate) fn earliest_present(&self, timeline: &Timeline) -> Time {
        let lead = timeline.skew(&self.platform).map_or(0, |skew| skew.lead.max(0));
        moved(timeline.now(), -TimeDelta::seconds(lead)).min(timeline.now_since(self.changed_at))
    }
}

/// Fails unless the `open` entries leave room for one more post that waits for its time.
pub(crate) fn require_room(open: &[Entry]) -> Result<()> {
    if open.iter().filter(|entry| entry.awaits_its_time()).count() < MAX_SCHEDULED {
        return Ok(());
    }
    let cause = format!("{MAX_SCHEDULED} posts are scheduled, which is the most; drop one first");
    Err(Failure::limit(cause))
}
