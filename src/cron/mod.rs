//! Cron jobs: HTTP callbacks at a fixed interval.

mod firing;
mod job;
pub(crate) mod manage;
pub(crate) mod store;
pub(crate) mod tools;
pub(crate) mod view;

pub(crate) use self::firing::fire_due;
pub(crate) use self::job::{FiringOutcome, Job, JobId, JobSpec, Run, Verb, label};
