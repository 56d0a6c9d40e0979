//! `/metrics`: the figures in the form that Prometheus reads, and a count of the HTTP responses.

use std::sync::Arc;

use axum::extract::State;
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::response::IntoResponse;
use moltkeeper_actors::Circuit;
use moltkeeper_actors::journal::Stage;
use moltkeeper_actors::records::account::Problem;
use moltkeeper_platforms::PlatformId;
use prometheus_client::encoding::text::encode;
use prometheus_client::metrics::counter::{ConstCounter, Counter};
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::{ConstGauge, Gauge};
use prometheus_client::registry::Registry;

use super::Server;
use super::refusal::Refusal;
use crate::status::figures::{Figures, PlatformFigures};
use crate::status::verdict::{Condition, OTHER_SUBJECTS, Verdict};

/// Values are ids and fixed words, never remote text, because the encoder does not escape them.
type Labels = Vec<(&'static str, String)>;

/// The server's responses by status.
#[derive(Default)]
pub(super) struct Traffic(Family<Labels, Counter>);

impl Traffic {
    pub(super) fn count(&self, status: StatusCode) {
        self.0.get_or_create(&vec![("status", status.as_str().into())]).inc();
    }
}

/// The families of one scrape, each registered when it is first given a value.
struct Scrape {
    registry: Registry,
    counters: Vec<(&'static str, Family<Labels, Counter>)>,
    gauges: Vec<(&'static str, Family<Labels, Gauge>)>,
}

impl Scrape {
    fn counter(&mut self, name: &'static str, help: &str, labels: Labels, value: u64) {
        family(&mut self.registry, &mut self.counters, name, help).get_or_create(&labels).inc_by(value);
    }

    fn gauge(&mut self, name: &'static str, help: &str, labels: Labels, value: impl TryInto<i64>) {
        let value = value.try_into().unwrap_or(i64::MAX);
        family(&mut self.registry, &mut self.gauges, name, help).get_or_create(&labels).set(value);
    }
}

fn family<F: prometheus_client::registry::Metric + Clone + Default>(
    registry: &mut Registry,
    known: &mut Vec<(&'static str, F)>,
    name: &'static str,
    help: &str,
) -> F {
    if let Some((_, family)) = known.iter().find(|(known, _)| *known == name) {
        return family.clone();
    }
    let family = F::default();
    registry.register(name, help, family.clone());
    known.push((name, family.clone()));
    family
}

pub(super) async fn show(State(server): State<Arc<Server>>) -> Result<impl IntoResponse, Refusal> {
    let mut registry = registry_of(server.operate(Figures::take).await?);
    registry.register("http_responses", "HTTP responses since the server started", server.traffic.0.clone());
    let mut text = String::new();
    encode(&mut text, &registry).map_err(Refusal::internal)?;
    Ok(([(CONTENT_TYPE, "application/openmetrics-text; version=1.0.0; charset=utf-8")], text))
}

fn registry_of(figures: Figures) -> Registry {
    let mut registry = Registry::with_prefix("moltkeeper");
    registry.register("sessions", "Sessions opened", ConstCounter::new(figures.sessions));
    if let Some(at) = figures.last_active_at {
        let at = ConstGauge::new(at.timestamp());
        registry.register("last_active_timestamp_seconds", "When the newest session last made a call", at);
    }
    let mut scrape = Scrape { registry, counters: Vec::new(), gauges: Vec::new() };
    for (tool, calls) in figures.calls_by_tool {
        scrape.counter("tool_calls", "Tool calls", vec![("tool", tool)], calls);
    }
    of_verdict(&mut scrape, &figures.verdict);
    figures.platforms.iter().for_each(|platform| of_platform(&mut scrape, platform));
    scrape.registry
}

fn of_verdict(scrape: &mut Scrape, verdict: &Verdict) {
    let well = ConstGauge::new(i64::from(verdict.all_is_well));
    scrape.registry.register("all_is_well", "1 if nothing needs a person and there is no caution", well);
    for subject in OTHER_SUBJECTS.into_iter().chain(verdict.platforms.keys().map(PlatformId::as_str)) {
        let count =
            |problems: &[Problem]| problems.iter().filter(|one| one.platform.as_str() == subject).count();
        let labels = || vec![("platform", subject.to_owned())];
        let help = "Problems that only a person can put right";
        scrape.gauge("needs_person", help, labels(), count(&verdict.needs_a_person));
        let help = "What is not well, but may pass by itself";
        scrape.gauge("cautions", help, labels(), count(&verdict.cautions));
    }
    for (id, platform) in &verdict.platforms {
        let help = "1 if its latest call succeeded and nothing is known against it";
        let labels = vec![("platform", id.to_string())];
        scrape.gauge("platform_up", help, labels, platform.condition == Condition::Up);
    }
}

fn of_platform(scrape: &mut Scrape, platform: &PlatformFigures) {
    let (view, own) = (&platform.view, || vec![("platform", platform.id.to_string())]);
    let with = |name, value: &str| [own(), vec![(name, value.into())]].concat();

    for state in [Circuit::Closed, Circuit::Open, Circuit::HalfOpen, Circuit::Defunct] {
        let help = "1 for the state that the circuit is in";
        scrape.gauge("circuit_state", help, with("state", &state.to_string()), state == view.circuit);
    }
    let outcomes = [("success", view.breaker.total_successes), ("failure", view.breaker.total_failures)];
    for (outcome, calls) in outcomes {
        scrape.counter("platform_calls", "Calls as the breaker counts them", with("outcome", outcome), calls);
    }
    for stage in ["held", "scheduled", "queued", "sending", "unknown", "challenged"] {
        let count = platform.outbox.iter().filter(|open| stage_name(open) == stage).count();
        scrape.gauge("outbox_entries", "Writes that are still open", with("stage", stage), count);
    }
    scrape.gauge("inbox_items", "Replies and mentions that wait for an answer", own(), platform.inbox);
    scrape.gauge("reads_left", "Reads that could go now", own(), view.reads_left);
    if let Some(left) = view.replies_left {
        scrape.gauge("replies_left", "What is left of the daily cap on replies", own(), left);
    }
    scrape.counter("published", "Posts and replies published", own(), platform.published);
    scrape.counter("received", "Replies and mentions received", own(), platform.received);
    scrape.counter("actor_restarts", "Restarts of the platform's actor", own(), view.restarts.into());
}

fn stage_name(open: &Stage) -> &'static str {
    match open {
        Stage::Held => "held",
        Stage::Challenged { .. } => "challenged",
        other => other.label(),
    }
}
