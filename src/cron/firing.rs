//! The background job that fires cron jobs.

use std::time::Instant;

use moltkeeper_actors::records::pause;
use moltkeeper_actors::tasks::join_all;
use moltkeeper_actors::{Ctx, Mode, Result};
use moltkeeper_platforms::Time;

use super::job::{FiringOutcome, Job, MAX_FAILURES};
use super::store::{self, claim_due};
use crate::guidance::notices;
use crate::outbound;

/// Fires all jobs that are due, concurrently. Returns the time at which the next job is due. A job that falls
/// due meanwhile waits for the slowest of them.
pub(crate) async fn fire_due(ctx: &Ctx) -> Result<Option<Time>> {
    if ctx.call.mode() != Mode::Live || ctx.state.read(pause::current).await?.all.is_some() {
        return Ok(None);
    }
    let due = ctx.state.write(claim_due).await?;
    let runs = due.into_iter().map(|job| fire(ctx, job));
    join_all(runs).await.into_iter().collect::<Result<()>>()?;
    ctx.state.read(store::next_run).await
}

async fn fire(ctx: &Ctx, job: Job) -> Result<()> {
    let started = Instant::now();
    let outcome = send(ctx, &job).await.unwrap_or_else(|failure| FiringOutcome::Failed(failure.to_string()));
    let millis = started.elapsed().as_millis().try_into().unwrap_or(u64::MAX);
    let recorded = ctx.state.write(move |tx| {
        // Read the job again, since it may have been changed or deleted during the request.
        let Some(mut job) = store::get(tx, &job.id)? else { return Ok(()) };
        if job.end_run(outcome, millis) {
            let id = &job.id;
            notices::post(tx, format!("Cron job {id} was paused after {MAX_FAILURES} failures in a row."))?;
        }
        store::save(tx, &job)
    });
    recorded.await
}

async fn send(ctx: &Ctx, job: &Job) -> Result<FiringOutcome> {
    let mut message = job.spec.message()?;
    message.check_stored(&ctx.platforms, job.created_at).await?;
    message.headers.push(("X-Cron-Job", job.id.to_string()));
    let sent = outbound::send(ctx, &message).await?;
    Ok(sent.response.map_or(FiringOutcome::Unknown, |response| FiringOutcome::Answered(response.status())))
}
