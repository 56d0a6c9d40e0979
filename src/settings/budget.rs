//! The `[budget]` section of `config.toml`: how much an agent may run, and when.

use std::fmt;
use std::str::FromStr;

use chrono::NaiveTime;
use moltkeeper_actors::CallLimits;
use serde::{Deserialize, Serialize};
use serde_with::{DeserializeFromStr, SerializeDisplay};

const CALLS_PER_RUN: u64 = 200;

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Budget {
    /// How many E runs may start in a day.
    pub(crate) runs_per_day: u32,
    /// The built-in agent's input and output tokens in a day, cached or not.
    pub(crate) tokens_per_day: u64,
    /// Past this many calls, a session can only answer its open challenge and end. Unset, a run has 200 and other
    /// clients have no limit.
    pub(super) calls_per_session: Option<u64>,
    /// When runs may start, such as `"07:00-23:00"` or `"22:00-06:00"`. Unset, they start all day.
    pub(crate) hours: Option<Hours>,
}

impl Default for Budget {
    fn default() -> Self {
        Self { runs_per_day: 36, tokens_per_day: 1_000_000, calls_per_session: None, hours: None }
    }
}

impl Budget {
    /// The default binds only runs, because a script or an embedding program may keep one session for months.
    pub(crate) fn call_limits(&self) -> CallLimits {
        let limit = self.calls_per_session;
        CallLimits { in_a_run: limit.unwrap_or(CALLS_PER_RUN), elsewhere: limit }
    }
}

/// The part of each day in which runs start. It may reach past midnight.
#[derive(Debug, Clone, Copy, PartialEq, Eq, SerializeDisplay, DeserializeFromStr)]
pub(crate) struct Hours {
    from: NaiveTime,
    until: NaiveTime,
}

impl Hours {
    pub(crate) fn contain(self, time: NaiveTime) -> bool {
        match self.from < self.until {
            true => (self.from..self.until).contains(&time),
            false => !(self.until..self.from).contains(&time),
        }
    }
}

impl FromStr for Hours {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let ends = text.split_once(['-', '–', '—']).and_then(|(from, until)| time(from).zip(time(until)));
        let (from, until) = ends.ok_or("expected two times of a 24-hour clock, such as \"07:00-23:00\"")?;
        if from == until {
            return Err("the two times are the same; leave it out to run all day");
        }
        Ok(Self { from, until })
    }
}

/// A time such as `07:30`, `7.30` or `7`. The end of the day may be written `24:00`.
fn time(text: &str) -> Option<NaiveTime> {
    let (hour, minute) = text.trim().split_once([':', '.']).unwrap_or((text.trim(), "00"));
    match (hour.parse().ok()?, minute.parse().ok().filter(|_| minute.len() == 2)?) {
        (24, 0) => Some(NaiveTime::MIN),
        (hour, minute) => NaiveTime::from_hms_opt(hour, minute, 0),
    }
}

impl fmt::Display for Hours {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}-{}", self.from.format("%H:%M"), self.until.format("%H:%M"))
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
        fn hours_in_any_spelling_hold_as_many_hours_as_they_span(from in 0..24u32, length in 1..24u32, dash in "( ?[-–] ?)") {
            let until = (from + length - 1) % 24 + 1;
            let hours: Hours = format!("{from}{dash}{until}").parse().unwrap();
            prop_assert_eq!(Ok(hours), format!("{from:02}:00-{:02}.00", until % 24).parse());
            prop_assert_eq!(Ok(hours), hours.to_string().parse());
            for passed in 0..24 {
                let time = NaiveTime::from_hms_opt((from + passed) % 24, 0, 0).unwrap();
                prop_assert_eq!(hours.contain(time), passed < length);
            }
        }
    }
}
