//! Creating and changing cron jobs, with the checks that firing them would make.

use moltkeeper_actors::{Ctx, Mode, Result};
use moltkeeper_platforms::Time;
use serde::Serialize;

use super::job::{Job, JobId, JobSpec, label};
use super::store;
use super::view::Schedule;
use crate::outbound::{self, Target};

/// What came of a request that passed every check.
#[derive(Serialize)]
pub(crate) struct WithWarnings<T> {
    #[serde(flatten)]
    pub(crate) result: T,
    /// What the secret check suspects.
    pub(crate) warnings: Vec<String>,
}

#[derive(Serialize)]
#[serde(tag = "status", rename_all = "snake_case")]
pub(crate) enum Creation {
    Created(Schedule),
    /// An identical job exists.
    Already(Schedule),
    DryRun,
}

pub(crate) async fn create(ctx: &Ctx, spec: JobSpec) -> Result<WithWarnings<Creation>> {
    let warnings = check(ctx, &spec).await?;
    let dry_run = ctx.call.mode() == Mode::DryRun;
    let created = ctx.state.write(move |tx| {
        if let Some(same) = store::all(tx)?.iter().find(|job| job.spec == spec) {
            return Ok(Creation::Already(Schedule::of(same)));
        }
        store::require_room(tx)?;
        if dry_run {
            return Ok(Creation::DryRun);
        }
        let now = tx.now();
        let mut job = Job::new(store::new_id(tx)?, spec, now);
        job.schedule(now);
        store::save(tx, &job)?;
        Ok(Creation::Created(Schedule::of(&job)))
    });
    Ok(WithWarnings { result: created.await?, warnings })
}

/// What to change in a job. A field that is `None` stays as it is.
pub(crate) struct Change {
    pub(crate) active: Option<bool>,
    pub(crate) interval: Option<u32>,
    pub(crate) name: Option<String>,
    pub(crate) url: Option<Target>,
}

impl Change {
    fn apply(&self, job: &mut Job, now: Time) {
        let (was_active, interval) = (job.next_run.is_some(), job.spec.interval);
        job.spec.interval = self.interval.unwrap_or(interval);
        if self.name.is_some() {
            job.spec.name = label(self.name.clone());
        }
        if let Some(url) = &self.url {
            job.spec.url = url.clone();
        }
        if !self.active.unwrap_or(was_active) {
            job.next_run = None;
        } else if !was_active {
            job.failures_in_a_row = 0;
            job.schedule(now);
        } else if job.spec.interval != interval {
            job.schedule(now);
        }
    }

    /// Whether this change only pauses the job. That skips the checks, so that a job can be stopped even if
    /// its URL would be refused.
    fn only_pauses(&self) -> bool {
        self.active == Some(false) && self.interval.is_none() && self.name.is_none() && self.url.is_none()
    }
}

#[derive(Serialize)]
#[serde(tag = "status", rename_all = "snake_case")]
pub(crate) enum Update {
    Updated(Schedule),
    DryRun,
}

pub(crate) async fn update(ctx: &Ctx, id: JobId, change: Change) -> Result<WithWarnings<Update>> {
    let mut proposed = ctx.state.read(move |tx| store::find(tx, &id)).await?;
    change.apply(&mut proposed, ctx.state.now());
    let warnings = if change.only_pauses() { Vec::new() } else { check(ctx, &proposed.spec).await? };
    if ctx.call.mode() == Mode::DryRun {
        return Ok(WithWarnings { result: Update::DryRun, warnings });
    }
    // The job is read again, because it may have run during the checks.
    let updated = ctx.state.write(move |tx| {
        let mut job = store::find(tx, &proposed.id)?;
        change.apply(&mut job, tx.now());
        store::save(tx, &job)?;
        Ok(Update::Updated(Schedule::of(&job)))
    });
    Ok(WithWarnings { result: updated.await?, warnings })
}

/// Makes every check that firing would, and returns the secret check's warnings.
async fn check(ctx: &Ctx, spec: &JobSpec) -> Result<Vec<String>> {
    spec.check(&ctx.vault)?;
    outbound::check(ctx, &spec.message()?).await
}
