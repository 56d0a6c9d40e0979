//! The circuit breaker, as plain functions of a record and `now`.
//!
//! Only an outage counts as a failure: no connection, a timeout, a 5xx, or a page that is not the API. An open
//! circuit is probed early in two ways. The start of a session probes it after ten minutes and then at doubling
//! gaps, and the background does so every ten minutes while a write waits.

use std::fmt;
use std::time::Duration;

use moltkeeper_platforms::{Time, later};
use serde::{Deserialize, Serialize};

use crate::rules::policy::MINUTE;
use crate::{CircuitPolicy, Timeline};

/// The most that jitter adds to a cooldown, as a share of it.
const MAX_JITTER: f64 = 0.02;
/// The longest cooldown that a failure in the background starts, and the gap between probes while a write waits.
const SHORT_COOLDOWN: Duration = Duration::from_secs(600);

/// The state of a platform's circuit, which decides whether calls may go to it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Circuit {
    /// Calls pass.
    Closed,
    /// Calls are refused until the cooldown ends.
    Open,
    /// One read may go, as a probe.
    HalfOpen,
    /// Calls are refused until someone resets it.
    Defunct,
}

impl fmt::Display for Circuit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// A tripped circuit's times.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Opening {
    /// When it opened.
    pub since: Time,
    /// When it turns half-open.
    pub until: Time,
    /// Early probes that have failed since.
    pub early_probes: u32,
    /// When the next early probe is due.
    pub next_early_probe: Time,
}

impl Opening {
    /// A circuit that opened at `since` and turns half-open at `until`.
    pub fn new(since: Time, until: Time) -> Self {
        Self { since, until, early_probes: 0, next_early_probe: later(since, 10 * MINUTE) }
    }
}

/// Why a platform was given up.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Defunct {
    /// When.
    pub since: Time,
    /// The reason that was given.
    pub reason: String,
    /// Whether the agent gave it up. Any other mark is the operator's, and no tool lifts it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub by_agent: bool,
}

/// Calls in a row that the platform answered, but only with refusals such as 404 or 403.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Refusals {
    /// When the first was refused.
    pub since: Time,
    /// The cause of the latest.
    pub cause: String,
    /// The sum of their [weights](Refusal::weight).
    weight: u32,
}

impl Refusals {
    /// Whether there have been more than a few missing posts would explain.
    pub fn are_suspect(&self) -> bool {
        self.weight >= Refusal::GENERAL
    }

    /// Whether there have been so many that the platform is assumed to refuse everything.
    pub fn are_total(&self) -> bool {
        self.weight >= 2 * Refusal::GENERAL
    }
}

/// One call's refusal by the platform.
#[derive(Debug, Clone)]
pub(crate) struct Refusal {
    pub(crate) cause: String,
    /// 1, or [`GENERAL`](Self::GENERAL) for a request that names no item, such as one for the feed.
    pub(crate) weight: u32,
}

impl Refusal {
    pub(crate) const GENERAL: u32 = 3;
}

/// Why earlier calls no longer say whether the platform works.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Untried {
    /// Its circuit was reset.
    Reset,
    /// Its key was replaced.
    NewKey,
}

/// What one call, or one probe, says about a platform.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Observation {
    /// The API answered.
    Success,
    /// An outage, with its cause.
    Failure(String),
}

/// What made an [`Observation`].
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Observer {
    pub(crate) is_probe: bool,
    /// Whether a background job made it. No caller learns of a circuit that this opens, so the cooldown is
    /// kept short.
    pub(crate) in_background: bool,
}

/// One platform's breaker.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Breaker {
    /// Failures since the last success.
    pub consecutive_failures: u32,
    /// Failed calls, without probes.
    pub total_failures: u64,
    /// Successful calls, without probes.
    pub total_successes: u64,
    /// Failed probes.
    pub failed_probes: u64,
    /// Successful probes.
    pub successful_probes: u64,
    /// When a call or probe last failed.
    pub last_failure: Option<Time>,
    /// When a call or probe last succeeded.
    pub last_success: Option<Time>,
    /// The cause of the failure, until a success follows.
    pub last_error: Option<String>,
    /// Set while it is open or half-open.
    pub opening: Option<Opening>,
    /// When it first opened, if a probe has opened it again since.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub first_opened: Option<Time>,
    /// When a probe last ended without showing whether it is up, as one does that is refused.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_unclear_probe: Option<Time>,
    /// Set while it is defunct.
    pub defunct: Option<Defunct>,
    /// The refusals since the last success. They do not open the circuit.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub refusals: Option<Refusals>,
    /// Set after a reset until a call succeeds, and after a change of key until the platform accepts the new
    /// key.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub untried: Option<Untried>,
}

impl Breaker {
    /// Its state at `now`.
    pub fn circuit(&self, now: Time) -> Circuit {
        match (&self.defunct, &self.opening) {
            (Some(_), _) => Circuit::Defunct,
            (None, Some(opening)) if now < opening.until => Circuit::Open,
            (None, Some(_)) => Circuit::HalfOpen,
            (None, None) => Circuit::Closed,
        }
    }

    /// Whether the start of a session should probe it.
    pub(crate) fn wants_probe(&self, policy: &CircuitPolicy, now: Time) -> bool {
        let is_due = |opening: &Opening| opening.next_early_probe <= now;
        match self.circuit(now) {
            Circuit::HalfOpen => true,
            Circuit::Open => policy.early_probe && self.opening.as_ref().is_some_and(is_due),
            Circuit::Closed | Circuit::Defunct => false,
        }
    }

    /// When the background should next probe it for a write that waits, if ever.
    pub(crate) fn probe_for_writes_at(&self, policy: &CircuitPolicy) -> Option<Time> {
        let opening = self.opening.as_ref().filter(|_| self.defunct.is_none())?;
        let early = later(self.last_failure.unwrap_or(opening.since), SHORT_COOLDOWN);
        let due = if policy.early_probe { early.min(opening.until) } else { opening.until };
        Some(due).max(self.last_unclear_probe.map(|at| later(at, SHORT_COOLDOWN)))
    }

    /// Counts an outcome. `jitter`, from 0 to 1, lengthens a cooldown that this starts.
    pub(crate) fn record(
        &mut self,
        outcome: Observation,
        Observer { is_probe: probe, in_background }: Observer,
        policy: &CircuitPolicy,
        now: Time,
        jitter: f64,
    ) {
        let Observation::Failure(cause) = outcome else {
            let count = if probe { &mut self.successful_probes } else { &mut self.total_successes };
            *count = count.saturating_add(1);
            self.last_success = Some(now);
            // Most platforms can be read without a key, so a success does not show that a new key works.
            self.untried.take_if(|why| *why == Untried::Reset);
            self.close();
            return;
        };
        let count = if probe { &mut self.failed_probes } else { &mut self.total_failures };
        *count = count.saturating_add(1);
        self.consecutive_failures = self.consecutive_failures.saturating_add(1);
        self.last_failure = Some(now);
        self.last_error = Some(cause);
        let cooldown = match in_background {
            true => policy.cooldown.min(SHORT_COOLDOWN),
            false => policy.cooldown.saturating_add(policy.cooldown.mul_f64(MAX_JITTER * jitter)),
        };
        match (self.circuit(now), &mut self.opening) {
            (Circuit::Open, Some(opening)) if probe && !in_background => {
                opening.early_probes = opening.early_probes.saturating_add(1);
                opening.next_early_probe = later(now, 10 * MINUTE * (1 << opening.early_probes.min(16)));
            }
            (Circuit::HalfOpen, _) => self.trip(later(now, cooldown), now),
            (Circuit::Closed, _) if self.consecutive_failures >= policy.failure_threshold => {
                self.trip(later(now, cooldown), now)
            }
            _ => {}
        }
    }

    /// Counts a call that the platform answered only with refusals.
    pub(crate) fn refused(&mut self, Refusal { cause, weight }: Refusal, now: Time) {
        let (since, earlier) = self.refusals.take().map_or((now, 0), |so_far| (so_far.since, so_far.weight));
        self.refusals = Some(Refusals { since, cause, weight: earlier.saturating_add(weight) });
    }

    /// Whether the latest call failed or was refused.
    pub(crate) fn is_failing(&self) -> bool {
        self.consecutive_failures > 0 || self.opening.is_some() || self.refusals.is_some()
    }

    /// The time of the latest success, failure or opening.
    pub(crate) fn last_use(&self) -> Option<Time> {
        self.last_failure.max(self.last_success).max(self.opening.as_ref().map(|opening| opening.since))
    }

    /// Moves back whatever happened at a time that now lies in the future.
    pub(crate) fn correct(&mut self, timeline: &Timeline) {
        if let Some(opening) = &mut self.opening {
            let lead = timeline.lead_of(opening.since);
            let probed_at = self.last_failure.unwrap_or(opening.since).max(opening.since);
            opening.next_early_probe -= timeline.lead_of(probed_at);
            (opening.since, opening.until) = (opening.since - lead, opening.until - lead);
        }
        let Self { last_failure, last_success, first_opened, last_unclear_probe, .. } = self;
        let stamps = [last_failure, last_success, first_opened, last_unclear_probe];
        stamps.into_iter().flatten().for_each(|at| timeline.correct(at));
    }

    /// Closes it, also from defunct. The totals stay.
    pub(crate) fn reset(&mut self) {
        if self.defunct.take().is_some() || self.is_failing() {
            self.untried.get_or_insert(Untried::Reset);
        }
        self.close();
    }

    fn close(&mut self) {
        self.consecutive_failures = 0;
        self.last_error = None;
        (self.opening, self.first_opened, self.last_unclear_probe) = (None, None, None);
        self.refusals = None;
    }

    fn trip(&mut self, until: Time, now: Time) {
        self.first_opened = self.first_opened.or(self.opening.as_ref().map(|opening| opening.since));
        self.opening = Some(Opening::new(now, until));
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::rules::policy::{DAY, HOUR};

    #[derive(Debug, Clone)]
    enum Step {
        Succeed(bool),
        Fail(bool),
        Wait(u32),
        GiveUp,
        Reset,
    }

    fn by(is_probe: bool) -> Observer {
        Observer { is_probe, in_background: false }
    }

    fn step() -> impl Strategy<Value = Step> {
        prop_oneof![
            2 => any::<bool>().prop_map(Step::Succeed),
            8 => any::<bool>().prop_map(Step::Fail),
            4 => (0u32..30).prop_map(Step::Wait),
            1 => Just(Step::GiveUp),
            1 => Just(Step::Reset),
        ]
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(4), ..ProptestConfig::default() })]

        #[test]
        fn the_breaker_keeps_its_rules_through_any_history(steps in prop::collection::vec(step(), 0..60), jitter in 0.0..1.0) {
            let policy = CircuitPolicy::default();
            let (mut breaker, mut now) = (Breaker::default(), Time::default());
            let (mut streak, mut calls) = (0, 0);
            for step in steps {
                let (before, opening) = (breaker.circuit(now), breaker.opening.clone());
                match step {
                    Step::Succeed(probe) => {
                        breaker.record(Observation::Success, by(probe), &policy, now, jitter);
                        (streak, calls) = (0, calls + u64::from(!probe));
                        prop_assert!(before == Circuit::Defunct || breaker.circuit(now) == Circuit::Closed);
                    }
                    Step::Fail(probe) => {
                        breaker.record(Observation::Failure("down".into()), by(probe), &policy, now, jitter);
                        (streak, calls) = (streak + 1, calls + u64::from(!probe));
                        let until = breaker.opening.as_ref().map(|opening| opening.until);
                        match before {
                            Circuit::Open => prop_assert_eq!(until, opening.map(|opening| opening.until)),
                            Circuit::Closed if streak < 3 => prop_assert_eq!(until, None),
                            Circuit::Defunct => {}
                            _ => prop_assert!((later(now, DAY)..later(now, DAY + HOUR / 2)).contains(&until.unwrap())),
                        }
                    }
                    Step::Wait(hours) => now = later(now, hours * HOUR),
                    Step::GiveUp => breaker.defunct = Some(Defunct { since: now, reason: "gone".into(), by_agent: false }),
                    Step::Reset => {
                        breaker.reset();
                        streak = 0;
                    }
                }
                let stays_defunct = before == Circuit::Defunct && !matches!(step, Step::Reset);
                prop_assert_eq!(breaker.circuit(now) == Circuit::Defunct, stays_defunct || matches!(step, Step::GiveUp));
                prop_assert_eq!(breaker.total_failures + breaker.total_successes, calls);
            }
        }
    }

    #[test]
    fn early_probes_come_after_ten_minutes_and_then_at_doubling_gaps() {
        let policy = CircuitPolicy { failure_threshold: 1, ..CircuitPolicy::default() };
        let (mut breaker, start) = (Breaker::default(), Time::default());
        breaker.record(Observation::Failure("down".into()), by(false), &policy, start, 0.0);
        let mut probed = Vec::new();
        for minute in 0..200 {
            let now = later(start, minute * MINUTE);
            if breaker.wants_probe(&policy, now) {
                probed.push(minute);
                breaker.record(Observation::Failure("down".into()), by(true), &policy, now, 0.0);
            }
        }
        assert_eq!(probed, [10, 30, 70, 150]);
    }
}
