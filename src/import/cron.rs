//! `cron-jobs.json`. Strangers could schedule jobs in the original, so each arrives paused.

use moltkeeper_actors::{Failure, Result};
use moltkeeper_platforms::Untrusted;
use serde::Deserialize;
use serde_json::Value;

use super::{Kind, Mark, Plan, first_record_has};
use crate::app::WithApp;
use crate::cron::{FiringOutcome, Job, JobId, JobSpec, Run, Verb, label, store};
use crate::outbound::Target;
use crate::support::source::{Count, Source, Stamp, entries, items};

pub(super) const KIND: Kind = Kind {
    usual_places: &["moltbook-mcp/cron-jobs.json"],
    looks_like: |source| first_record_has(source, &["id", "url", "interval", "run_count"]),
    read,
};

#[derive(Deserialize)]
struct Record {
    id: String,
    url: String,
    interval: Count,
    method: Option<String>,
    name: Option<String>,
    agent: Option<String>,
    payload: Option<Value>,
    run_count: Option<Count>,
    error_count: Option<Count>,
    created_at: Option<Stamp>,
}

#[derive(Deserialize)]
struct PastRun {
    ts: Stamp,
    /// A number, or "error".
    status: Value,
    duration_ms: Option<Count>,
    error: Option<Untrusted>,
}

fn read(source: &Source, plan: &mut Plan) -> Result<()> {
    let root = source.json()?;
    for raw in items(root).ok_or_else(|| source.broken(root.get(), "expected a list of jobs"))? {
        let Some(record) = plan.record::<Record>(raw) else { continue };
        let mut job = match job_of(plan, record) {
            Ok(job) => job,
            Err(failure) => {
                plan.skip(raw.get(), failure.cause);
                continue;
            }
        };
        for past in plan.list(entries(raw).unwrap_or_default().get("history")) {
            if let Some(past) = plan.record::<PastRun>(past) {
                job.remember(past.into());
            }
        }
        plan.step(move |tx, report| {
            let stored = Mark::new("cron", &job.id).once(tx, |tx| match store::get(tx, &job.id)? {
                Some(_) => Ok(false),
                None => store::add(tx, &job).map(|()| true),
            });
            report.count_if_room("cron job", format_args!("job {}", job.id), stored)?;
            report.note("Jobs arrive paused. Read each with cron_get, and resume it with cron_update.");
            Ok(())
        });
    }
    Ok(())
}

/// Checks a record and makes a paused job of it. Its host name is not looked up until the job is resumed.
fn job_of(plan: &Plan, record: Record) -> Result<Job> {
    let method = label(record.method).map(|name| serde_json::from_value(name.to_uppercase().into()));
    let method: Verb = method
        .transpose()
        .map_err(|_| Failure::bad_argument("method", "must be GET, POST, PUT or PATCH"))?
        .unwrap_or_default();
    let wanted = JobSpec {
        url: Target::parse("url", &record.url)?,
        interval: record.interval.0,
        method,
        name: label(record.name),
        agent: label(record.agent),
        payload: record.payload.filter(|_| method != Verb::Get).map(|payload| payload.to_string()),
    };
    wanted.check(&plan.ctx.vault)?;
    wanted.message()?.check_secrets(&plan.ctx.vault)?;
    plan.ctx.app().guard.admit_as_written(&wanted.url)?;
    let created_at = record.created_at.map_or(plan.now(), |stamp| stamp.0);
    Ok(Job {
        runs: Count::of(record.run_count),
        failures: Count::of(record.error_count),
        imported: true,
        ..Job::new(JobId::parse(&record.id)?, wanted, created_at)
    })
}

impl From<PastRun> for Run {
    fn from(past: PastRun) -> Self {
        let outcome = match Count::deserialize(&past.status).ok().and_then(|status| status.0.try_into().ok())
        {
            Some(status) => FiringOutcome::Answered(status),
            None => FiringOutcome::Failed(past.error.map_or("failed".into(), |error| error.line(200))),
        };
        Self { at: past.ts.0, millis: Count::of(past.duration_ms), outcome }
    }
}
