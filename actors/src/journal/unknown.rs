//! The unknown writes that keep further text from going out on a platform that sets challenges.

use chrono::TimeDelta;
use moltkeeper_platforms::{PlatformId, Time};

use super::{Entry, EntryId};
use crate::records::account::Problem;

/// Most are settled within minutes, by a look.
const PATIENCE: TimeDelta = TimeDelta::hours(1);

/// Writes of unknown outcome that may each hide a failed challenge, when one more could get us suspended.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct UnknownWrites {
    /// Their entries.
    pub entries: Vec<EntryId>,
    /// When the last of them left.
    pub since: Time,
}

impl UnknownWrites {
    /// Those among a platform's open `entries`, if they use up the `room` for failed challenges.
    pub(crate) fn among<'a>(entries: impl Iterator<Item = &'a Entry>, room: u32) -> Option<Self> {
        let undecided: Vec<_> = entries.filter(|entry| entry.may_hide_a_challenge()).collect();
        let since = undecided.iter().map(|entry| entry.first_sent_at.unwrap_or(entry.created_at)).max()?;
        let entries: Vec<_> = undecided.iter().map(|entry| entry.id).collect();
        (entries.len() >= room as usize).then_some(Self { entries, since })
    }

    /// What the operator is told, once they have lasted.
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
