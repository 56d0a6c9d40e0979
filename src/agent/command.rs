//! `moltkeeper session run` without a command.

use futures::FutureExt;
use indicatif::HumanCount;
use moltkeeper_actors::records::sessions::{self, Ending, SessionType};
use moltkeeper_actors::{Answer, Ctx, Failure, FailureKind, Orchestrator, Reply, Result, Scope};
use serde::Serialize;
use tokio_util::sync::CancellationToken;

use super::Order;
use crate::app::WithApp;
use crate::budget::Runner;
use crate::render::View;
use crate::render::words::counted;
use crate::sessions::command::RunArguments;
use crate::sessions::recap::Activity;
use crate::sessions::rotation::{RunOutcome, Start};
use crate::sessions::run::{announcement, exit_code_without_a_session};
use crate::sessions::steps::{self, Step};
use crate::support::progress::Progress;

#[derive(Serialize)]
struct RunReport {
    #[serde(flatten)]
    start: Start,
    outcome: Option<Ending>,
    /// `None` if the run was interrupted. The signal then decides it.
    exit_code: Option<u8>,
    requests: usize,
    tokens: u64,
}

pub(crate) async fn run(
    system: &Orchestrator,
    scope: Scope,
    arguments: RunArguments,
    progress: Progress,
    cancel: CancellationToken,
) -> Reply {
    let RunArguments { forced, when_needed, timeout, model_key, .. } = arguments;
    if forced.is_some_and(|kind| kind != SessionType::ENGAGE) {
        let problem = "must be E, as the built-in agent holds no other sessions.";
        return Reply::failed(Failure::bad_argument("--type", problem));
    }
    let order = Order { scope: scope.clone(), when_needed, timeout, model_key, progress, cancel };
    match super::run(system, order).await {
        Err(failure) if failure.kind == FailureKind::Unavailable => Reply::failed(failure),
        ran => system.command(scope, Box::new(|ctx| async move { report(&ctx, ran?).await }.boxed())).await,
    }
}

async fn report(ctx: &Ctx, (start, outcome): (Start, Option<RunOutcome>)) -> Result<Answer> {
    let view = View::for_operator(ctx);
    let mut lines = vec![announcement(&start, Runner::BuiltIn, ctx.state.zone())];
    let Some(RunOutcome { number, ending, exit_code }) = outcome else {
        let exit_code = Some(exit_code_without_a_session(&start));
        let report = RunReport { start, outcome: None, exit_code, requests: 0, tokens: 0 };
        return view.answer(lines.concat(), &report);
    };
    let stored = ctx.state.read(move |tx| Ok((sessions::get(tx, number)?, steps::of_session(tx, number)?)));
    let (session, steps) = stored.await?;
    let (requests, tokens) = steps::totals(&steps);
    // Outside the sandbox the steps hold real people's words, which must not end up in a log that `forget` cannot reach.
    match steps.last() {
        _ if ctx.app().settings.sandbox => lines.push(steps::text(&steps)),
        Some(Step::Stop { why }) => lines.push(format!("it stopped: {why}")),
        _ => {}
    }
    let cost = format!("{} and {} tokens", counted(requests, "request"), HumanCount(tokens));
    let activity = Activity::of(&session.unwrap_or_default());
    lines.push(format!("session {number} ended: {ending}, after {cost}; {activity}"));
    view.answer(lines.join("\n"), &RunReport { start, outcome: Some(ending), exit_code, requests, tokens })
}
