//! Stops posts and comments while too many writes have an unknown outcome, on a platform that sets
//! challenges. Each lost answer may have held a challenge, and too many failed challenges get the account
//! suspended.

use chrono::TimeDelta;
use moltkeeper_platforms::{PlatformId, Time};

use super::{Entry, EntryId};
use crate::records::account::Problem;

/// How long to wait before telling the operator. A search of the platform settles most such writes within
/// minutes.
const PATIENCE: TimeDelta = TimeDelta::hours(1);

/// Writes of unknown outcome that may each hide a failed challenge, when one more could get us suspended.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct UnknownWrites {
    /// Their entries.
    pub entries: Vec<EntryId>,
    /// When the latest of them was first sent.
    pub since: Time,
}

impl UnknownWrites {
    /// Finds such writes among a platform's open `entries`. `None` while there are fewer than `room`, the
    /// number of challenges that may still fail.
    pub(crate) fn among<'a>(entries: impl Iterator<Item = &'a Entry>, room: u32) -> Option<Self> {
        let undecided: Vec<_> = entries.filter(|entry| entry.may_hide_a_challenge()).collect();
        let since = undecided.iter().map(|entry| entry.first_sent_at.unwrap_or(entry.created_at)).max()?;
        let entries: Vec<_> = undecided.iter().map(|entry| entry.id).collect();
        (entries.len() >= room as usize).then_some(Self { entries, since })
    }

    /// The problem to report to the operator, once the stop has lasted an hour.
    pub(crate) fn problem(&self, platform: &PlatformId, now: Time) -> Option<Problem> {
        let numbers: Vec<_> = self.entries.iter().map(EntryId::to_string).collect();
        (now - self.since >= PATIENCE).then(|| Problem {
            platform: platform.clone(),
            kind: "unknown_writes".into(),
            since: self.since,
            problem: format!(
                "posts and comments are stopped, because writes of unknown outcome (outbox entries {}) may \
                 each hide a failed challenge",
                numbers.join(", ")
            ),
            remedy:
                "See on the site what became of them, then give each up with `moltkeeper outbox reject ID`"
                    .into(),
        })
    }
}
