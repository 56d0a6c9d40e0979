//! A job, its schedule and its history, as plain values.

use std::collections::VecDeque;
use std::fmt;
use std::time::Duration;

use moltkeeper_actors::{Failure, Result, Vault};
use moltkeeper_platforms::{Method, Time, later};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::outbound::{Message, Target};

pub(crate) const MAX_FAILURES: u32 = 5;
const KEPT_RUNS: usize = 10;
const MAX_PAYLOAD_CHARS: usize = 10_000;

/// A job's id: a number if it was made here, or eight hex digits if it was imported from the Node
/// `moltbook-mcp`.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct JobId(pub(super) String);

impl JobId {
    pub(crate) fn parse(text: &str) -> Result<Self> {
        let id = text.trim().to_ascii_lowercase();
        if (1..=32).contains(&id.len()) && id.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            return Ok(Self(id));
        }
        Err(Failure::bad_argument("id", "must be a job's number or hex digits"))
    }
}

impl fmt::Display for JobId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "UPPERCASE")]
pub(crate) enum Verb {
    Get,
    #[default]
    Post,
    Put,
    Patch,
}

impl Verb {
    pub(crate) fn method(self) -> Method {
        match self {
            Self::Get => Method::GET,
            Self::Post => Method::POST,
            Self::Put => Method::PUT,
            Self::Patch => Method::PATCH,
        }
    }
}

/// What a job sends, and how often.
#[derive(PartialEq, Serialize, Deserialize)]
pub(crate) struct JobSpec {
    pub(crate) url: Target,
    /// In seconds.
    pub(crate) interval: u32,
    pub(crate) method: Verb,
    pub(crate) name: Option<String>,
    pub(crate) agent: Option<String>,
    /// JSON, kept as text so that its depth cannot make the record unreadable.
    pub(crate) payload: Option<String>,
}

impl JobSpec {
    /// Refuses a job that is outside the limits.
    pub(crate) fn check(&self, vault: &Vault) -> Result<()> {
        if !(60..=86_400).contains(&self.interval) {
            return Err(Failure::bad_argument("interval", "must be from 60 to 86400"));
        }
        for (argument, label, max_chars) in [("name", &self.name, 100), ("agent", &self.agent, 64)] {
            let label = label.as_deref().unwrap_or_default();
            if label.chars().count() > max_chars || label.contains(char::is_control) {
                let rule = format!("must be one line of at most {max_chars} characters");
                return Err(Failure::bad_argument(argument, rule));
            }
        }
        if self.payload.as_ref().is_some_and(|text| text.chars().count() > MAX_PAYLOAD_CHARS) {
            let cause = format!("`payload` is longer than the limit of {MAX_PAYLOAD_CHARS} characters");
            return Err(Failure::limit(cause));
        }
        if self.method == Verb::Get && self.payload.is_some() {
            return Err(Failure::bad_argument("payload", "cannot be sent with GET"));
        }
        // The job's name is never sent, but it goes into backups, so it must not hold a credential either.
        vault.check_outbound(&[("name", self.name.as_deref().unwrap_or_default())])?;
        Ok(())
    }

    /// The request. Fails if the payload is not JSON.
    pub(crate) fn message(&self) -> Result<Message<'_>> {
        let payload = self.payload.as_deref().map(serde_json::from_str).transpose();
        let payload =
            payload.map_err(|error| Failure::bad_argument("payload", format!("is not JSON ({error})")))?;
        let headers = self.agent.iter().map(|agent| ("X-Cron-Agent", agent.clone())).collect();
        Ok(Message { method: self.method.method(), target: &self.url, headers, payload })
    }
}

/// A name or agent as it was typed, or nothing if that was blank.
pub(crate) fn label(text: Option<String>) -> Option<String> {
    text.map(|text| text.trim().to_owned()).filter(|text| !text.is_empty())
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum FiringOutcome {
    /// The request is under way, or the owner died while it was.
    Unknown,
    Answered(u16),
    /// Why there was no answer. Any remote text in it is between markers.
    Failed(String),
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Run {
    pub(crate) at: Time,
    pub(crate) millis: u64,
    pub(crate) outcome: FiringOutcome,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Job {
    pub(crate) id: JobId,
    #[serde(rename = "plan")]
    pub(crate) spec: JobSpec,
    pub(crate) created_at: Time,
    /// `None` while it is paused.
    pub(crate) next_run: Option<Time>,
    pub(crate) runs: u64,
    pub(crate) failures: u64,
    pub(crate) failures_in_a_row: u32,
    /// Oldest first.
    pub(crate) history: VecDeque<Run>,
    /// Whether it was imported from the Node `moltbook-mcp`. Strangers could schedule jobs there, so the
    /// texts of such a job are shown as untrusted.
    pub(crate) imported: bool,
}

impl Job {
    /// A paused job that has never run.
    pub(crate) fn new(id: JobId, spec: JobSpec, created_at: Time) -> Self {
        Self {
            id,
            spec,
            created_at,
            next_run: None,
            runs: 0,
            failures: 0,
            failures_in_a_row: 0,
            history: VecDeque::new(),
            imported: false,
        }
    }

    /// Makes it run one interval from `now`, and at each interval after that.
    pub(crate) fn schedule(&mut self, now: Time) {
        self.next_run = Some(later(now, Duration::from_secs(self.spec.interval.into())));
    }

    /// Starts the run that was `due`. Missed runs are skipped, and the next one falls on a
    /// whole number of intervals after `due`.
    pub(super) fn start_run(&mut self, due: Time, now: Time) {
        let interval = u64::from(self.spec.interval).max(1);
        let missed = (now - due).num_seconds().unsigned_abs() / interval;
        self.next_run = Some(later(due, Duration::from_secs((missed + 1) * interval)));
        self.runs = self.runs.saturating_add(1);
        self.remember(Run { at: now, millis: 0, outcome: FiringOutcome::Unknown });
    }

    /// Records how the latest run ended. Returns whether that paused the job.
    pub(super) fn end_run(&mut self, outcome: FiringOutcome, millis: u64) -> bool {
        let succeeded = matches!(outcome, FiringOutcome::Answered(200..300));
        if let Some(run) = self.history.back_mut() {
            (run.outcome, run.millis) = (outcome, millis);
        }
        self.failures = self.failures.saturating_add((!succeeded).into());
        self.failures_in_a_row = if succeeded { 0 } else { self.failures_in_a_row.saturating_add(1) };
        self.failures_in_a_row >= MAX_FAILURES && self.next_run.take().is_some()
    }

    pub(crate) fn remember(&mut self, run: Run) {
        self.history.push_back(run);
        self.history.drain(..self.history.len().saturating_sub(KEPT_RUNS));
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn however_late_a_run_starts_the_next_is_the_first_beat_after_it(
            interval in 60..=86_400u32,
            delays in prop::collection::vec(0..400_000_000u64, 1..30),
        ) {
            let url = Target::parse("url", "http://localhost/").unwrap();
            let spec = JobSpec { url, interval, method: Verb::Get, name: None, agent: None, payload: None };
            let (start, beat) = (Time::UNIX_EPOCH, i64::from(interval) * 1_000);
            let mut job = Job::new(JobId("1".into()), spec, start);
            job.schedule(start);
            for delay in delays {
                let due = job.next_run.unwrap();
                let now = later(due, Duration::from_millis(delay));
                job.start_run(due, now);
                let next = job.next_run.unwrap();
                prop_assert!((1..=beat).contains(&(next - now).num_milliseconds()));
                prop_assert_eq!((next - start).num_milliseconds() % beat, 0);
                prop_assert!(job.history.len() <= KEPT_RUNS);
            }
        }
    }
}
