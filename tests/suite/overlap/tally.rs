//! Counts of what happened, by which the simulation shows that it tried what it claims to.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::{Arc, Mutex};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Seen {
    Call,
    Text,
    TextPublished,
    Vote,
    Repost,
    RepostRemoved,
    Card,
    /// A link went out without a card.
    PlainLink,
    /// A call was cancelled, or writing was paused, after a page was asked for and before its post left.
    ChangeDuringFetch,
    RepeatInFlight,
    /// Over 128 calls waited for a write that was in flight.
    CrowdInFlight,
    /// A call ended while its write was still in flight.
    LeftInFlight,
    CancelledInFlight,
    /// An edit, drop, approval or rejection was tried on a write in flight.
    ChangeInFlight,
    Edit,
    /// A post was given another time.
    Move,
    ScheduledPublished,
    HeldAsLate,
    Drop,
    Approval,
    Rejection,
    ChallengeAnswered,
    SlowAnswer,
    LostAnswer,
    LostRequest,
    /// A request arrived after its sender had given up.
    LateArrival,
    ClientPanic,
    SenderPanic,
    StorePanic,
    /// A platform's actor or its sender died while a write was in flight.
    RestartInFlight,
    /// An announcement came to be on every platform.
    Announcement,
    Correction,
    /// A correction was accepted while the post that it replaces was still up.
    EarlyCorrection,
    Rename,
    /// A block or a mute was confirmed.
    Block,
    Stop,
    Takedown,
    Restore,
    /// The store was lost while calls were under way.
    RestoreInFlight,
}

/// Clones share their counts.
#[derive(Clone, Default)]
pub(super) struct Tally(Arc<Mutex<BTreeMap<Seen, u64>>>);

impl Tally {
    pub(super) fn add(&self, seen: Seen, times: u64) {
        *self.0.lock().unwrap().entry(seen).or_default() += times;
    }

    pub(super) fn note(&self, seen: Seen) {
        self.add(seen, 1);
    }

    pub(super) fn note_if(&self, happened: bool, seen: Seen) {
        self.add(seen, happened.into());
    }

    pub(super) fn add_all(&self, other: &Self) {
        other.0.lock().unwrap().iter().for_each(|(seen, times)| self.add(*seen, *times));
    }

    pub(super) fn assert_at_least(&self, in_100_seeds: &[(Seen, u64)], seeds: u64) {
        for (seen, least) in in_100_seeds {
            assert!(100 * self.of(*seen) >= least * seeds, "{seen:?} happened only {} times", self.of(*seen));
        }
    }

    pub(super) fn of(&self, seen: Seen) -> u64 {
        self.0.lock().unwrap().get(&seen).copied().unwrap_or(0)
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.lock().unwrap().iter().try_for_each(|(seen, times)| writeln!(f, "{times:>8} {seen:?}"))
    }
}
