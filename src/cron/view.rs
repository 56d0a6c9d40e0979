//! A job as results show it.

use moltkeeper_platforms::{Time, Untrusted};
use serde::Serialize;

use super::job::{FiringOutcome, Job, JobId, MAX_FAILURES, Run, Verb};
use crate::render::words;

/// When a job runs.
#[derive(Serialize)]
pub(crate) struct Schedule {
    pub(crate) id: JobId,
    /// In seconds.
    pub(crate) interval: u32,
    #[serde(flatten)]
    pub(crate) state: JobState,
}

#[derive(Serialize)]
#[serde(tag = "state", rename_all = "snake_case")]
pub(crate) enum JobState {
    Active { next_run: Time },
    Paused,
    PausedByFailures { failures_in_a_row: u32 },
}

impl Schedule {
    pub(super) fn of(job: &Job) -> Self {
        let state = match (job.next_run, job.failures_in_a_row) {
            (Some(next_run), _) => JobState::Active { next_run },
            (None, failures_in_a_row @ MAX_FAILURES..) => JobState::PausedByFailures { failures_in_a_row },
            (None, _) => JobState::Paused,
        };
        Self { id: job.id.clone(), interval: job.spec.interval, state }
    }
}

/// A job in a list. If it was imported, a stranger may have written its name and URL.
#[derive(Serialize)]
pub(crate) struct JobSummary {
    #[serde(flatten)]
    pub(crate) schedule: Schedule,
    #[serde(serialize_with = "words::plain_option")]
    pub(crate) name: Option<Untrusted>,
    pub(crate) method: Verb,
    #[serde(serialize_with = "words::plain")]
    pub(crate) url: Untrusted,
    pub(crate) runs: u64,
    pub(crate) failures: u64,
    pub(crate) imported: bool,
}

impl JobSummary {
    pub(super) fn of(job: &Job) -> Self {
        Self {
            schedule: Schedule::of(job),
            name: job.spec.name.as_deref().map(Untrusted::new),
            method: job.spec.method,
            url: Untrusted::new(job.spec.url.url().as_str()),
            runs: job.runs,
            failures: job.failures,
            imported: job.imported,
        }
    }
}

#[derive(Serialize)]
pub(crate) struct JobDetails {
    #[serde(flatten)]
    pub(crate) summary: JobSummary,
    #[serde(serialize_with = "words::plain_option")]
    pub(crate) agent: Option<Untrusted>,
    /// JSON, as text.
    #[serde(serialize_with = "words::plain_option")]
    pub(crate) payload: Option<Untrusted>,
    /// Newest first.
    pub(crate) history: Vec<PastRun>,
}

impl From<Job> for JobDetails {
    fn from(job: Job) -> Self {
        Self {
            summary: JobSummary::of(&job),
            agent: job.spec.agent.map(Untrusted::new),
            payload: job.spec.payload.map(Untrusted::new),
            history: job.history.into_iter().rev().map(PastRun::from).collect(),
        }
    }
}

#[derive(Serialize)]
#[serde(tag = "outcome", rename_all = "snake_case")]
pub(crate) enum PastRun {
    Unknown { at: Time },
    Answered { at: Time, millis: u64, status: u16 },
    Failed { at: Time, millis: u64, cause: String },
}

impl From<Run> for PastRun {
    fn from(Run { at, millis, outcome }: Run) -> Self {
        match outcome {
            FiringOutcome::Unknown => Self::Unknown { at },
            FiringOutcome::Answered(status) => Self::Answered { at, millis, status },
            FiringOutcome::Failed(cause) => Self::Failed { at, millis, cause },
        }
    }
}
