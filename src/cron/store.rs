//! The stored jobs, and the index that tells which are due.

use chrono::TimeDelta;
use moltkeeper_actors::records::clock;
use moltkeeper_actors::{Durability, Failure, Result, Table, Tx};
use moltkeeper_platforms::Time;

use super::job::{Job, JobId};

pub(crate) const MAX_JOBS: usize = 50;

const JOBS: Table<String, Job> = Table::new("cron.job");
/// The active jobs by their next run, so that a tick with nothing due reads no job.
const SCHEDULE: Table<(Time, String), ()> = Table::new("cron.schedule");

/// Every job, oldest first.
pub(crate) fn all(tx: &Tx) -> Result<Vec<Job>> {
    let mut jobs = tx.scan(&JOBS, &()).values().collect::<Result<Vec<Job>>>()?;
    jobs.sort_by_key(|job| (job.created_at, job.id.0.len()));
    Ok(jobs)
}

pub(crate) fn get(tx: &Tx, id: &JobId) -> Result<Option<Job>> {
    tx.get(&JOBS, &id.0)
}

pub(crate) fn find(tx: &Tx, id: &JobId) -> Result<Job> {
    let missing = || Failure::not_found(format!("there is no job {id}; cron_list shows them"));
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
    Err(Failure::limit(format!("there are {MAX_JOBS} jobs, the limit; delete one first")))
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

/// Deletes the job `id`, which must exist.
pub(super) fn delete(tx: &mut Tx, id: &JobId) -> Result<()> {
    find(tx, id).map(|job| remove(tx, &job))
}

fn remove(tx: &mut Tx, job: &Job) {
    tx.remove(&JOBS, &job.id.0);
    if let Some(at) = job.next_run {
        tx.remove(&SCHEDULE, &(at, job.id.0.clone()));
    }
}

pub(super) fn next_run(tx: &Tx) -> Result<Option<Time>> {
    Ok(tx.scan(&SCHEDULE, &()).first()?.map(|((at, _), ())| at))
}

/// Moves jobs' next runs earlier after the clock has been set back, so that they do not wait for it to catch
/// up.
fn follow_clock(tx: &mut Tx) -> Result<()> {
    let timeline = clock::timeline(tx)?;
    let latest = tx.scan_back(&SCHEDULE, &()).first()?;
    let beyond_any_interval = latest.is_some_and(|((at, _), ())| (at - tx.now()).num_days() > 1);
    if !beyond_any_interval && !timeline.has_read_later() {
        return Ok(());
    }
    for mut job in all(tx)? {
        let Some(due) = job.next_run else { continue };
        let lead = timeline.lead_of(due - TimeDelta::seconds(job.spec.interval.into()));
        if !lead.is_zero() {
            job.next_run = Some(due - lead);
            save(tx, &job)?;
        }
    }
    Ok(())
}

/// Starts a run of each job that is due.
/// A run is on disk before its request leaves, so a crash can lose one but never repeat it.
pub(super) fn claim_due(tx: &mut Tx) -> Result<Vec<Job>> {
    follow_clock(tx)?;
    let now = tx.now();
    let mut claimed = Vec::new();
    for ((_, id), ()) in tx.scan(&SCHEDULE, &()).leading(usize::MAX, |(at, _), ()| *at <= now)? {
        let Some(mut job) = tx.get(&JOBS, &id)? else { continue };
        // The index rounds times down to milliseconds, so check the job's exact time too.
        let Some(due) = job.next_run.filter(|due| *due <= now) else { continue };
        job.start_run(due, now);
        save(tx, &job)?;
        tx.set_durability(Durability::Synced);
        claimed.push(job);
    }
    Ok(claimed)
}
