//! The rotation's place in its pattern of session types, and how a session's outcome moves it.

use serde::{Deserialize, Serialize};

/// A slot that fails is tried this many times more.
pub(crate) const MAX_RETRIES: u32 = 3;

/// The slot that is to be run.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Position {
    /// How many slots came before it, over all rounds.
    pub(crate) index: u64,
    /// How often it has failed.
    pub(crate) retries: u32,
}

impl Position {
    /// The position after a session in this one. A failed slot is tried again until its retries are used up.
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
    }
}
