//! `cron_create`, `cron_list`, `cron_get`, `cron_update` and `cron_delete`.

use moltkeeper_actors::{Ctx, Effect, Failure, Mode, NoArguments, Result, Tool};
use moltkeeper_platforms::{Time, Untrusted, span, stamp};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use crate::app::App;
use crate::render::page::TextPage;
use crate::services::cron::{self, Job, JobId, MAX_FAILURES, MAX_JOBS, Outcome, Plan, Run, Verb, label};
use crate::services::outbound::Target;

/// Short enough for every job to fit in one list.
const LISTED_URL_CHARS: usize = 80;
const LISTED_NAME_CHARS: usize = 40;
const WHOLE: usize = usize::MAX;

pub(super) fn tools() -> Vec<Tool> {
    vec![
        Tool::new("cron_create", Effect::SendsElsewhere, "Call a public URL at a fixed interval.", create)
            .idempotent(),
        Tool::new("cron_list", Effect::ReadsLocal, "List cron jobs.", list),
        Tool::new("cron_get", Effect::ReadsLocal, "A cron job and its last 10 runs.", get),
        Tool::new("cron_update", Effect::SendsElsewhere, "Pause, resume or change a cron job.", update)
            .destructive()
            .idempotent(),
        Tool::new("cron_delete", Effect::WritesLocal, "Delete a cron job.", delete)
            .destructive()
            .idempotent(),
    ]
}

#[derive(Deserialize, JsonSchema)]
struct CreateArguments {
    url: String,
    /// Seconds
    #[schemars(range(min = 60, max = 86_400))]
    interval: u32,
    /// Sent as X-Cron-Agent
    agent: Option<String>,
    name: Option<String>,
    #[serde(default)]
    method: Verb,
    /// JSON body
    #[schemars(extend("x-json" = true))]
    payload: Option<Value>,
}

#[derive(Deserialize, JsonSchema)]
struct IdArguments {
    id: String,
}

#[derive(Deserialize, JsonSchema)]
struct UpdateArguments {
    id: String,
    active: Option<bool>,
    #[schemars(range(min = 60, max = 86_400))]
    interval: Option<u32>,
    name: Option<String>,
    url: Option<String>,
}

async fn create(ctx: Ctx, given: CreateArguments) -> Result<String> {
    let plan = Plan {
        url: Target::parse("url", &given.url)?,
        interval: given.interval,
        method: given.method,
        name: label(given.name),
        agent: label(given.agent),
        // Clients that keep to the schema send JSON as text.
        payload: label(
            given.payload.map(|json| json.as_str().map_or_else(|| json.to_string(), str::to_owned)),
        ),
    };
    let warnings = vet(&ctx, &plan).await?;
    let dry_run = ctx.mode() == Mode::DryRun;
    let created = ctx.state().write(move |tx| {
        let (jobs, now) = (cron::all(tx)?, tx.now());
        if let Some(same) = jobs.iter().find(|job| job.plan == plan) {
            return Ok(format!("Job {} already does this: {}.", same.id, state(same, now)));
        }
        cron::require_room(tx)?;
        if dry_run {
            return Ok("Dry run: the job passed every check and was not created.".into());
        }
        let mut job = Job::new(cron::new_id(tx)?, plan, now);
        job.schedule(now);
        cron::save(tx, &job)?;
        Ok(format!("Created job {}: {}.", job.id, state(&job, now)))
    });
    with_notes(&ctx, created.await?, warnings)
}

/// What `cron_update` was asked to change.
struct Change {
    active: Option<bool>,
    interval: Option<u32>,
    name: Option<String>,
    url: Option<Target>,
}

impl Change {
    fn apply(&self, job: &mut Job, now: Time) {
        let (was_active, interval) = (job.next_run.is_some(), job.plan.interval);
        job.plan.interval = self.interval.unwrap_or(interval);
        if self.name.is_some() {
            job.plan.name = label(self.name.clone());
        }
        if let Some(url) = &self.url {
            job.plan.url = url.clone();
        }
        if !self.active.unwrap_or(was_active) {
            job.next_run = None;
        } else if !was_active {
            job.failures_in_a_row = 0;
            job.schedule(now);
        } else if job.plan.interval != interval {
            job.schedule(now);
        }
    }

    /// Pausing needs no check, so that a job can be stopped whatever has become of its address.
    fn only_pauses(&self) -> bool {
        self.active == Some(false) && self.interval.is_none() && self.name.is_none() && self.url.is_none()
    }
}

async fn update(
    ctx: Ctx,
    UpdateArguments { id, active, interval, name, url }: UpdateArguments,
) -> Result<String> {
    if active.is_none() && interval.is_none() && name.is_none() && url.is_none() {
        return Err(Failure::bad_argument("active", "or `interval`, `name` or `url` is required"));
    }
    let url = url.map(|url| Target::parse("url", &url)).transpose()?;
    let (change, mut proposed) = (Change { active, interval, name, url }, find(&ctx, &id).await?);
    change.apply(&mut proposed, ctx.now());
    let warnings = if change.only_pauses() { Vec::new() } else { vet(&ctx, &proposed.plan).await? };
    if ctx.mode() == Mode::DryRun {
        return with_notes(&ctx, "Dry run: the change passed every check and was not made.".into(), warnings);
    }
    // Read again, because the job may have run during the checks.
    let updated = ctx.state().write(move |tx| {
        let mut job = cron::find(tx, &proposed.id)?;
        change.apply(&mut job, tx.now());
        cron::save(tx, &job)?;
        Ok(format!("Updated job {}: {}.", job.id, state(&job, tx.now())))
    });
    with_notes(&ctx, updated.await?, warnings)
}

async fn delete(ctx: Ctx, IdArguments { id }: IdArguments) -> Result<String> {
    let id = JobId::parse(&id)?;
    let deleted = ctx.state().write(move |tx| {
        cron::remove(tx, &cron::find(tx, &id)?);
        Ok(format!("Deleted job {id}."))
    });
    deleted.await
}

async fn list(ctx: Ctx, _: NoArguments) -> Result<String> {
    let jobs = ctx.state().read(cron::all).await?;
    if jobs.is_empty() {
        return Ok("No jobs.".into());
    }
    let mut page = TextPage::new();
    page.line(format!("{} of {MAX_JOBS} jobs.", jobs.len()));
    let shown =
        page.items(jobs.iter().map(|job| headline(job, ctx.now(), LISTED_NAME_CHARS, LISTED_URL_CHARS)));
    if shown < jobs.len() {
        let rest: Vec<_> = jobs[shown..].iter().map(|job| job.id.to_string()).collect();
        page.line(format!("For the rest, use cron_get: {}", rest.join(", ")));
    }
    with_notes(&ctx, page.finish(), Vec::new())
}

async fn get(ctx: Ctx, IdArguments { id }: IdArguments) -> Result<String> {
    let job = find(&ctx, &id).await?;
    let mut page = TextPage::new();
    page.line(headline(&job, ctx.now(), WHOLE, WHOLE));
    for (field, text) in [("Agent", &job.plan.agent), ("Payload", &job.plan.payload)] {
        if let Some(text) = text {
            page.line(format!("{field}: {}", words(&job, text, WHOLE)));
        }
    }
    for Run { at, millis, outcome } in job.history.iter().rev() {
        page.line(match outcome {
            Outcome::Unknown => format!("{} started; no outcome is recorded", stamp(*at)),
            Outcome::Answered(status) => format!("{} HTTP {status} ({millis} ms)", stamp(*at)),
            Outcome::Failed(cause) => format!("{} {cause} ({millis} ms)", stamp(*at)),
        });
    }
    with_notes(&ctx, page.finish(), Vec::new())
}

async fn find(ctx: &Ctx, id: &str) -> Result<Job> {
    let id = JobId::parse(id)?;
    ctx.state().read(move |tx| cron::find(tx, &id)).await
}

/// Every check that firing would make. Returns the secret check's warnings.
async fn vet(ctx: &Ctx, plan: &Plan) -> Result<Vec<String>> {
    plan.check(ctx)?;
    plan.message(plan.body()?.as_ref()).vet(ctx).await
}

/// `text`, then the warnings, then why no job fires if that is so.
fn with_notes(ctx: &Ctx, text: String, warnings: Vec<String>) -> Result<String> {
    let mut lines = vec![text.trim_end().to_owned()];
    lines.extend(warnings.iter().map(|warning| format!("Warning: {warning}.")));
    let mode = ctx.policy().mode;
    if mode != Mode::Live {
        lines.push(format!("No job fires while the mode is {mode}."));
    } else if !App::of(ctx)?.fires_cron_jobs() {
        lines.push(
            "No daemon is running, so no job fires until the operator starts `moltkeeper serve`.".into(),
        );
    }
    Ok(lines.join("\n"))
}

fn headline(job: &Job, now: Time, name_chars: usize, url_chars: usize) -> String {
    let plan = &job.plan;
    let name =
        plan.name.as_ref().map(|name| format!(" ({})", words(job, name, name_chars))).unwrap_or_default();
    let (method, url) = (plan.method.method(), words(job, plan.url.url().as_str(), url_chars));
    format!(
        "{}{name}: {method} {url} {}; runs {}, failed {}",
        job.id,
        state(job, now),
        job.runs,
        job.failures
    )
}

fn state(job: &Job, now: Time) -> String {
    let next = match job.next_run {
        Some(at) if at > now => format!("next in {}", span(now, at)),
        Some(_) => "due now".into(),
        None if job.failures_in_a_row >= MAX_FAILURES => {
            format!("paused after {} failures in a row", job.failures_in_a_row)
        }
        None => "paused".into(),
    };
    format!("every {}s, {next}", job.plan.interval)
}

/// Some of the words of whoever made `job`.
fn words(job: &Job, text: &str, max_chars: usize) -> String {
    let short = Untrusted::new(text).shortened(max_chars);
    if job.imported { short.show(text.len() + 1) } else { short.raw().to_owned() }
}
