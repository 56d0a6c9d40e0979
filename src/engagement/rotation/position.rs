//! The pattern, and the place in it.

use std::fmt;
use std::str::FromStr;

use moltkeeper_actors::records::sessions::SessionType;
use serde::{Deserialize, Serialize};
use serde_with::{DeserializeFromStr, SerializeDisplay};

/// A slot that fails is tried this many times more.
pub(crate) const MAX_RETRIES: u32 = 3;
const MAX_SLOTS: usize = 1_000;

/// The session types of one round. It is never empty.
#[derive(Debug, Clone, PartialEq, Eq, SerializeDisplay, DeserializeFromStr)]
pub(crate) struct Pattern(Vec<SessionType>);

impl Pattern {
    /// The slot that `position` falls on, and its type.
    pub(super) fn at(&self, position: Position) -> (usize, SessionType) {
        let slot = (position.index % self.0.len() as u64) as usize;
        (slot, self.0[slot])
    }
}

impl Default for Pattern {
    fn default() -> Self {
        Self("BBBRE".chars().filter_map(SessionType::from_letter).collect())
    }
}

impl FromStr for Pattern {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let letters: Option<Vec<_>> =
            text.chars().filter(|c| !c.is_whitespace()).map(SessionType::from_letter).collect();
        letters
            .filter(|letters| (1..=MAX_SLOTS).contains(&letters.len()))
            .map(Self)
            .ok_or("expected letters, such as \"BBBRE\" (1,000 at most)")
    }
}

impl fmt::Display for Pattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|kind| kind.fmt(f))
    }
}

/// The slot that is to be run.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Position {
    /// How many slots came before it, over all rounds.
    pub(crate) index: u64,
    /// How often it has failed.
    pub(crate) retries: u32,
}

impl Position {
    /// What follows a session in this position.
    #[must_use]
    pub(crate) fn after(self, succeeded: bool) -> Self {
        if succeeded || self.retries >= MAX_RETRIES {
            Self { index: self.index.saturating_add(1), retries: 0 }
        } else {
            Self { retries: self.retries + 1, ..self }
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn every_slot_runs_until_it_succeeds_or_has_failed_four_times(outcomes: Vec<bool>) {
            let (mut position, mut tries) = (Position::default(), Vec::<Vec<bool>>::new());
            for succeeded in outcomes {
                prop_assert!(position.index as usize <= tries.len(), "a slot was skipped");
                tries.resize(position.index as usize + 1, Vec::new());
                tries[position.index as usize].push(succeeded);
                position = position.after(succeeded);
            }
            for slot in &tries[..position.index as usize] {
                let failures = slot.iter().take_while(|succeeded| !**succeeded).count();
                prop_assert_eq!(slot.len(), (failures + 1).min(4));
            }
        }

        #[test]
        fn a_pattern_reads_alike_in_any_case_and_spacing(text in "[ a-zA-Z]{0,12}[a-z]") {
            let pattern: Pattern = text.parse().unwrap();
            prop_assert_eq!(pattern.to_string(), text.replace(' ', "").to_uppercase());
        }
    }
}
