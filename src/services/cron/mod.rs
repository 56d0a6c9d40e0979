//! Cron jobs: HTTP callbacks at a fixed interval. Here they are stored and fired.

mod job;

use std::time::Instant;

use moltkeeper_actors::{Ctx, Durability, Failure, FailureKind, Mode, Result, Table, Tx};
use moltkeeper_platforms::Time;

pub(crate) use job::{Job, JobId, MAX_FAILURES, Outcome, Plan, Run, Verb, label};

use crate::support::notices;

pub(crate) const MAX_JOBS: usize = 50;

const JOBS: Table<String, Job> = Table::new("cron.job");
/// The active jobs by their next run, so that a tick with nothing due reads no job.
const SCHEDULE: Table<(Time, String), ()> = Table::new("cron.schedule");

/// Every job, oldest first.
pub(crate) fn all(tx: &Tx) -> Result<Vec<Job>> {
    let mut jobs = tx.scan(&JOBS, &()).map(|row| Ok(row?.1)).collect::<Result<Vec<Job>>>()?;
    jobs.sort_by_key(|job| (job.created_at, job.id.0.len()));
    Ok(jobs)
}

pub(crate) fn get(tx: &Tx, id: &JobId) -> Result<Option<Job>> {
    tx.get(&JOBS, &id.0)
}

pub(crate) fn find(tx: &Tx, id: &JobId) -> Result<Job> {
    let missing =
        || Failure::new(FailureKind::NotFound, format!("there is no job {id}; cron_list shows them"));
    get(tx, id)?.ok_or_else(missing)
}

/// An id that no job has had.
pub(crate) fn new_id(tx: &mut Tx) -> Result<JobId> {
    loop {
        let id = tx.next_number("cron")?.to_string();
        if tx.get(&JOBS, &id)?.is_none() {
            return Ok(JobId(id));
        }
    }
}

/// Refuses one more job if there is no room for it.
pub(crate) fn require_room(tx: &Tx) -> Result<()> {
    if tx.scan(&JOBS, &()).count() < MAX_JOBS {
        return Ok(());
    }
    Err(Failure::new(FailureKind::Limit, format!("there are {MAX_JOBS} jobs, the limit; delete one first")))
}

pub(crate) fn add(tx: &mut Tx, job: &Job) -> Result<()> {
    require_room(tx)?;
    save(tx, job)
}

pub(crate) fn save(tx: &mut Tx, job: &Job) -> Result<()> {
    if let Some(earlier) = get(tx, &job.id)? {
        remove(tx, &earlier);
    }
    tx.put(&JOBS, &job.id.0, job)?;
    job.next_run.map_or(Ok(()), |at| tx.put(&SCHEDULE, &(at, job.id.0.clone()), &()))
}

pub(crate) fn remove(tx: &mut Tx, job: &Job) {
    tx.remove(&JOBS, &job.id.0);
    if let Some(at) = job.next_run {
        tx.remove(&SCHEDULE, &(at, job.id.0.clone()));
    }
}

/// The job: fires every job that is due, side by side.
pub(crate) async fn fire_due(ctx: Ctx) -> Result<()> {
    if ctx.mode() != Mode::Live {
        return Ok(());
    }
    let due = ctx.state().write(claim_due).await?;
    futures::future::join_all(due.into_iter().map(|job| fire(&ctx, job))).await.into_iter().collect()
}

/// A run is on disk before its request leaves, so a crash can lose one but never repeat it.
fn claim_due(tx: &mut Tx) -> Result<Vec<Job>> {
    let now = tx.now();
    let rows = tx.scan(&SCHEDULE, &()).take_while(|row| !matches!(row, Ok(((at, _), ())) if *at > now));
    let mut claimed = Vec::new();
    for ((_, id), ()) in rows.collect::<Result<Vec<_>>>()? {
        let Some(mut job) = tx.get(&JOBS, &id)? else { continue };
        // The index keeps only milliseconds.
        let Some(due) = job.next_run.filter(|due| *due <= now) else { continue };
        job.start_run(due, now);
        save(tx, &job)?;
        tx.set_durability(Durability::Synced);
        claimed.push(job);
    }
    Ok(claimed)
}

async fn fire(ctx: &Ctx, job: Job) -> Result<()> {
    let started = Instant::now();
    let outcome = send(ctx, &job).await.unwrap_or_else(|failure| Outcome::Failed(failure.to_string()));
    let millis = started.elapsed().as_millis().try_into().unwrap_or(u64::MAX);
    let recorded = ctx.state().write(move |tx| {
        // It may have been changed or deleted in the meantime.
        let Some(mut job) = get(tx, &job.id)? else { return Ok(()) };
        if job.end_run(outcome, millis) {
            let id = &job.id;
            notices::post(tx, format!("Cron job {id} was paused after {MAX_FAILURES} failures in a row."))?;
        }
        save(tx, &job)
    });
    recorded.await
}

async fn send(ctx: &Ctx, job: &Job) -> Result<Outcome> {
    let body = job.plan.body()?;
    let mut message = job.plan.message(body.as_ref());
    message.headers.push(("X-Cron-Job", job.id.to_string()));
    let sent = message.send(ctx).await?;
    Ok(sent.response.map_or(Outcome::Unknown, |response| Outcome::Answered(response.status())))
}
