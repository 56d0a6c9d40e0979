//! Cron jobs: HTTP callbacks at a fixed interval, which the agent sets up through the `cron_*` tools.
//!
//! `manage` creates and changes jobs, `store` keeps them, and `firing` sends those that are due. Jobs fire
//! only in live mode, and only under `moltkeeper serve` or an embedding program.

mod firing;
mod job;
mod manage;
pub(crate) mod store;
pub(crate) mod tools;
mod view;

use moltkeeper_actors::{BackgroundJob, Erasure, Feature, Features, Result, Tx};

pub(crate) use self::job::{FiringOutcome, Job, JobId, JobSpec, Run, Verb, label};
use crate::app::WithApp;

pub(crate) struct Cron;

impl Feature for Cron {
    /// Jobs hold no records about people, so there is nothing to erase.
    fn forget(&self, _: &mut Tx, _: &mut Erasure) -> Result<()> {
        Ok(())
    }

    fn jobs(&self, features: &Features) -> Vec<BackgroundJob> {
        let job = BackgroundJob::new("cron", |ctx| async move { firing::fire_due(&ctx).await });
        Vec::from_iter(features.app().fires_cron_jobs().then_some(job))
    }
}
