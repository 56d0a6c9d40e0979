//! Learns how long the agent usually goes without a sign of life, so that an unusual silence can be noticed.
//! A sign of life is a new session, a tool call, or a skipped slot of the rotation.

use chrono::TimeDelta;
use moltkeeper_platforms::Time;
use serde::{Deserialize, Serialize};

use crate::{Result, Table, Tx};

const PULSE: Table<(), Pulse> = Table::incidental("session.pulse");

const DAYS_KEPT: usize = 14;
/// Signs that are closer together than this belong to one burst of work, so the gap between them is not
/// counted.
const SHORTEST_GAP: TimeDelta = TimeDelta::minutes(1);
const GAPS_FOR_A_RHYTHM: u32 = 3;

/// The agent's signs of life.
#[derive(Default, Serialize, Deserialize)]
pub struct Pulse {
    /// The latest.
    pub last: Option<Time>,
    /// For each of the latest days with a sign, its number and the longest gap that ended on it, in seconds.
    longest: Vec<(i64, i64)>,
    gaps: u32,
}

impl Pulse {
    /// The median of each day's longest gap, or `None` until a few gaps are known. The median makes a nightly
    /// break count as usual, and a single outage not.
    pub fn usual_gap(&self) -> Option<TimeDelta> {
        let mut longest: Vec<_> = self.longest.iter().map(|(_, seconds)| *seconds).collect();
        longest.sort_unstable();
        let median = longest.get(longest.len() / 2).filter(|_| self.gaps >= GAPS_FOR_A_RHYTHM)?;
        TimeDelta::try_seconds(*median)
    }

    fn beat(&mut self, now: Time) {
        let gap = self.last.replace(now).map(|last| now - last);
        let Some(gap) = gap.filter(|gap| *gap >= SHORTEST_GAP) else { return };
        let (today, seconds) = (now.timestamp() / 86_400, gap.num_seconds());
        match self.longest.last_mut() {
            Some((day, longest)) if *day == today => *longest = seconds.max(*longest),
            _ => self.longest.push((today, seconds)),
        }
        self.longest.drain(..self.longest.len().saturating_sub(DAYS_KEPT));
        self.gaps = self.gaps.saturating_add(1);
    }
}

/// The pulse so far.
pub fn current(tx: &Tx) -> Result<Pulse> {
    tx.get_or_default(&PULSE, &())
}

/// Notes a sign of life.
pub fn beat(tx: &mut Tx) -> Result<()> {
    let now = tx.now();
    tx.update(&PULSE, &(), |pulse| pulse.beat(now))
}
