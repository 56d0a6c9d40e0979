//! `cron_create`, `cron_list`, `cron_get`, `cron_update` and `cron_delete`.

use moltkeeper_actors::records::pause;
use moltkeeper_actors::{Answer, Ctx, Effect, Failure, Mode, NoArguments, Result, Tool, to_data};
use moltkeeper_platforms::{Time, Untrusted, Zone, span};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::manage::{self, Change, Creation, Update};
use super::store::{self, MAX_JOBS};
use super::view::{JobDetails, JobState, JobSummary, PastRun, Schedule};
use super::{JobId, JobSpec, Verb, label};
use crate::app::WithApp;
use crate::outbound::Target;
use crate::render::{TextPage, View, tool, warnings};

/// The length to which `cron_list` cuts a URL, so that every job can fit in one result.
const LISTED_URL_CHARS: usize = 80;
const LISTED_NAME_CHARS: usize = 40;
const WHOLE: usize = usize::MAX;

pub(crate) fn tools() -> Vec<Tool> {
    vec![
        tool("cron_create", Effect::SendsElsewhere, "Call a public URL at a fixed interval.", create)
            .idempotent(),
        tool("cron_list", Effect::ReadsLocal, "List cron jobs.", list),
        tool("cron_get", Effect::ReadsLocal, "A cron job and its last 10 runs.", get),
        tool("cron_update", Effect::SendsElsewhere, "Pause, resume or change a cron job.", update)
            .destructive()
            .idempotent(),
        tool("cron_delete", Effect::WritesLocal, "Delete a cron job.", delete).destructive().idempotent(),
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
    // A blank name removes the job's name.
    #[schemars(extend("x-blank" = true))]
    name: Option<String>,
    url: Option<String>,
}

#[derive(Serialize)]
#[serde(tag = "reason", rename_all = "snake_case")]
enum NotFiring {
    Mode { mode: Mode },
    Paused,
    NoDaemon,
}

/// Adds to `answer` the reason why no job fires at present, if there is one.
async fn with_firing(ctx: &Ctx, mut answer: Answer) -> Result<Answer> {
    let is_paused = ctx.state.read(pause::current).await?.all.is_some();
    let not_firing = match ctx.policy.mode {
        Mode::Live if is_paused => Some(NotFiring::Paused),
        Mode::Live => (!ctx.app().fires_cron_jobs()).then_some(NotFiring::NoDaemon),
        mode => Some(NotFiring::Mode { mode }),
    };
    answer.text.extend(not_firing.as_ref().map(|reason| match reason {
        NotFiring::Mode { mode } => format!("\nNo job fires while the mode is {mode}."),
        NotFiring::Paused => "\nNo job fires while the operator has paused writing.".into(),
        NotFiring::NoDaemon => {
            "\nNo daemon is running, so no job fires until the operator starts `moltkeeper serve`.".into()
        }
    }));
    Ok(answer.with("not_firing", to_data(&not_firing)?))
}

async fn create(ctx: Ctx, view: View, given: CreateArguments) -> Result<Answer> {
    // Clients that keep to the schema send JSON as text.
    let payload = given.payload.map(|json| json.as_str().map_or_else(|| json.to_string(), str::to_owned));
    let spec = JobSpec {
        url: Target::parse("url", &given.url)?,
        interval: given.interval,
        method: given.method,
        name: label(given.name),
        agent: label(given.agent),
        payload: label(payload),
    };
    let created = manage::create(&ctx, spec).await?;
    let text = match &created.result {
        Creation::Created(job) => format!("Created job {}: {}.", job.id, timing(job, view.now())),
        Creation::Already(job) => format!("Job {} already does this: {}.", job.id, timing(job, view.now())),
        Creation::DryRun => "Dry run: the job passed every check and was not created.".into(),
    };
    with_firing(&ctx, view.answer(text + &warnings::appended(&created.warnings), &created)?).await
}

async fn update(ctx: Ctx, view: View, given: UpdateArguments) -> Result<Answer> {
    let UpdateArguments { id, active, interval, name, url } = given;
    if active.is_none() && interval.is_none() && name.is_none() && url.is_none() {
        return Err(Failure::bad_argument("active", "or `interval`, `name` or `url` is required"));
    }
    let url = url.map(|url| Target::parse("url", &url)).transpose()?;
    let (id, change) = (JobId::parse(&id)?, Change { active, interval, name, url });
    let updated = manage::update(&ctx, id, change).await?;
    let text = match &updated.result {
        Update::Updated(job) => format!("Updated job {}: {}.", job.id, timing(job, view.now())),
        Update::DryRun => "Dry run: the change passed every check and was not made.".into(),
    };
    with_firing(&ctx, view.answer(text + &warnings::appended(&updated.warnings), &updated)?).await
}

async fn delete(ctx: Ctx, view: View, IdArguments { id }: IdArguments) -> Result<Answer> {
    let id = JobId::parse(&id)?;
    let id = ctx.state.write(move |tx| store::delete(tx, &id).map(|()| id)).await?;
    view.answer(format!("Deleted job {id}."), &json!({"id": id}))
}

#[derive(Serialize)]
struct JobList {
    items: Vec<JobSummary>,
    /// The ids of the jobs that did not fit in the result's text.
    left_out: Vec<String>,
}

async fn list(ctx: Ctx, view: View, _: NoArguments) -> Result<Answer> {
    let mut items: Vec<_> = ctx.state.read(store::all).await?.iter().map(JobSummary::of).collect();
    let (mut page, now) = (TextPage::new(), view.now());
    if items.is_empty() {
        // Without jobs, a reason why none fires would only be noise.
        return view.answer("No jobs.".into(), &json!({"items": [], "left_out": [], "not_firing": null}));
    }
    page.line(format!("{} of {MAX_JOBS} jobs.", items.len()));
    let shown = page.items(items.iter().map(|job| headline(job, now, LISTED_NAME_CHARS, LISTED_URL_CHARS)));
    let left_out: Vec<_> = items.drain(shown..).map(|job| job.schedule.id.to_string()).collect();
    if !left_out.is_empty() {
        page.line(format!("For the rest, use cron_get: {}", left_out.join(", ")));
    }
    with_firing(&ctx, view.answer(page.finish().trim_end().into(), &JobList { items, left_out })?).await
}

async fn get(ctx: Ctx, view: View, IdArguments { id }: IdArguments) -> Result<Answer> {
    let id = JobId::parse(&id)?;
    let job = JobDetails::from(ctx.state.read(move |tx| store::find(tx, &id)).await?);
    with_firing(&ctx, view.answer(job.text(view.now(), view.zone()), &job)?).await
}

impl JobDetails {
    fn text(&self, now: Time, zone: &Zone) -> String {
        let mut lines = vec![headline(&self.summary, now, WHOLE, WHOLE)];
        for (field, text) in [("Agent", &self.agent), ("Payload", &self.payload)] {
            lines.extend(text.iter().map(|text| format!("{field}: {}", quoted(&self.summary, text, WHOLE))));
        }
        lines.extend(self.history.iter().map(|run| match run {
            PastRun::Unknown { at } => format!("{} started; no outcome is recorded", zone.stamp(*at)),
            PastRun::Answered { at, millis, status } => {
                format!("{} HTTP {status} ({millis} ms)", zone.stamp(*at))
            }
            PastRun::Failed { at, millis, cause } => format!("{} {cause} ({millis} ms)", zone.stamp(*at)),
        }));
        lines.join("\n")
    }
}

fn headline(job: &JobSummary, now: Time, name_chars: usize, url_chars: usize) -> String {
    let name =
        job.name.as_ref().map(|name| format!(" ({})", quoted(job, name, name_chars))).unwrap_or_default();
    let (method, url) = (job.method.method(), quoted(job, &job.url, url_chars));
    let (id, timing) = (&job.schedule.id, timing(&job.schedule, now));
    format!("{id}{name}: {method} {url} {timing}; runs {}, failed {}", job.runs, job.failures)
}

fn timing(schedule: &Schedule, now: Time) -> String {
    let next = match schedule.state {
        JobState::Active { next_run } if next_run > now => format!("next in {}", span(now, next_run)),
        JobState::Active { .. } => "due now".into(),
        JobState::PausedByFailures { failures_in_a_row } => {
            format!("paused after {failures_in_a_row} failures in a row")
        }
        JobState::Paused => "paused".into(),
    };
    format!("every {}s, {next}", schedule.interval)
}

/// One of `job`'s texts, shortened, and between markers if a stranger may have written it.
fn quoted(job: &JobSummary, text: &Untrusted, max_chars: usize) -> String {
    let short = text.shortened(max_chars);
    if job.imported { short.show(text.raw().len() + 1) } else { short.raw().to_owned() }
}
