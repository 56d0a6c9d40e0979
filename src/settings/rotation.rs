//! The `rotation` setting: the order in which the types of session follow each other.

use std::fmt;
use std::str::FromStr;

use moltkeeper_actors::records::sessions::SessionType;
use serde_with::{DeserializeFromStr, SerializeDisplay};

const MAX_SLOTS: usize = 1_000;

/// The session types of one round. It is never empty.
#[derive(Debug, Clone, PartialEq, Eq, SerializeDisplay, DeserializeFromStr)]
pub(crate) struct Pattern(Vec<SessionType>);

impl Pattern {
    /// The place in the pattern and the session type of slot number `index`, which counts from 0 over all
    /// rounds.
    pub(crate) fn at(&self, index: u64) -> (usize, SessionType) {
        let slot = (index % self.0.len() as u64) as usize;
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
        let letters = letters.filter(|letters| (1..=MAX_SLOTS).contains(&letters.len()));
        letters.map(Self).ok_or("expected letters, such as \"BBBRE\" (1,000 at most)")
    }
}

impl fmt::Display for Pattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|kind| kind.fmt(f))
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
        fn a_pattern_reads_alike_in_any_case_and_spacing(text in "[ a-zA-Z]{0,12}[a-z]") {
            let pattern: Pattern = text.parse().unwrap();
            prop_assert_eq!(pattern.to_string(), text.replace(' ', "").to_uppercase());
        }
    }
}
