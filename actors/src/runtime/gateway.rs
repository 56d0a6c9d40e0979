//! The gateway actor: it owns the tool catalogue and turns each call into a task.
//!
//! A caller takes a slot before it sends, which bounds the mailbox. The handler awaits nothing.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use futures::FutureExt;
use futures::future::BoxFuture;
use moltkeeper_platforms::Time;
use ractor::{Actor, ActorProcessingErr, ActorRef};
use tokio::sync::{OwnedSemaphorePermit, oneshot};
use tokio::task::JoinSet;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;
use tracing::field::Empty;
use tracing::{Instrument, Span};

use crate::catalogue::{Answer, exit};
use crate::handles::{Origin, Shared};
use crate::records::sessions::{self, SessionHolder};
use crate::records::told::Recipient;
use crate::{Caller, Catalogue, Ctx, Failure, Form, JsonObject, Reply, Result, Tool};

/// A call is answered after this long at the latest. It is under 45 s so that a process that forwards calls
/// to this one still has time to report a timeout itself if this one is frozen.
const ANSWER_TIME: Duration = Duration::from_secs(43);

pub(super) struct ToolCall {
    pub(super) caller: Arc<Caller>,
    pub(super) tool: String,
    pub(super) arguments: JsonObject,
    pub(super) form: Form,
    pub(super) cancel: CancellationToken,
}

pub(super) enum Work {
    Call(ToolCall, oneshot::Sender<Reply>),
    /// An operator's command, which belongs to no session.
    Operate(BoxFuture<'static, ()>),
}

pub(super) type GatewayMessage = (Work, OwnedSemaphorePermit);

pub(super) struct Gateway {
    pub(super) shared: Arc<Shared>,
    pub(super) catalogue: Catalogue,
}

impl Actor for Gateway {
    type Msg = GatewayMessage;
    type State = JoinSet<()>;
    type Arguments = ();

    async fn pre_start(&self, _: ActorRef<Self::Msg>, (): ()) -> Result<JoinSet<()>, ActorProcessingErr> {
        Ok(JoinSet::new())
    }

    async fn handle(
        &self,
        _: ActorRef<Self::Msg>,
        (work, slot): Self::Msg,
        tasks: &mut JoinSet<()>,
    ) -> Result<(), ActorProcessingErr> {
        while tasks.try_join_next().is_some() {}
        let task = match work {
            Work::Operate(task) => task,
            Work::Call(call, reply) => {
                let (shared, tool) = (self.shared.clone(), self.catalogue.find(&call.tool));
                // The name comes from the catalogue, since what a caller sent could be any text.
                let name = tool.as_ref().map_or("unknown", |tool| tool.name);
                let span = tracing::info_span!("call", tool = %name, session = Empty, platform = Empty);
                let work = async move { run(&shared, &*tool?, call).await };
                answer(self.shared.clone(), work.boxed(), reply).instrument(span).boxed()
            }
        };
        tasks.spawn(task.map(move |()| drop(slot)));
        Ok(())
    }
}

async fn run(shared: &Arc<Shared>, tool: &Tool, call: ToolCall) -> Result<Answer> {
    let ToolCall { caller, arguments, form, cancel, .. } = call;
    let (mut scope, name) = (caller.scope.clone(), tool.name);
    scope.mode = scope.mode.max(shared.policy.mode);
    tool.check_offered(&scope)?;
    let client = match caller.holder {
        SessionHolder::Client(number) => Some(number),
        SessionHolder::Shared | SessionHolder::Run(_) => None,
    };
    let session_type = caller.scope.session_type;
    let entered =
        shared.state.write(move |tx| sessions::enter(tx, &caller.holder, caller.run, session_type, name));
    let session = entered.await?;
    Span::current().record("session", session.number);
    // Apply the run's mode and session type here. A server that joins one run after another cannot have them
    // in its own scope.
    if session.is_run() {
        scope.mode = scope.mode.max(session.mode);
        scope.session_type = if scope.engages() { session.kind } else { scope.session_type };
        tool.check_offered(&scope)?;
    }
    let passed_limit = session.passed_limit(shared.policy.calls);
    scope.takes_no_challenge |= passed_limit.is_some();
    // Within a run, whether the caller only rehearses depends on the run's mode and not on the caller's. Runs
    // are started on what is still unreported in their own mode, so a stricter caller that left it unreported
    // would have the run started again and again.
    let mode = if session.is_run() { session.mode.max(shared.policy.mode) } else { scope.mode };
    let recipient = Recipient { session: session.number, client, rehearses: !mode.sends() };
    let ctx = shared.begin_call(Origin::Agent, scope, Some(recipient), cancel);
    let work = async {
        match passed_limit.filter(|_| !tool.winds_up) {
            Some(limit) => Err(too_many_calls(limit)),
            None => tool.run(ctx.clone(), arguments, form).await,
        }
    };
    let work = work.inspect(|outcome| {
        let text = outcome.as_ref().map_or_else(|failure| &failure.cause, |answer| &answer.text);
        ctx.call.result_bytes().store(text.len() as u64, Ordering::Relaxed);
    });
    run_call(&ctx, work).await
}

fn too_many_calls(limit: u64) -> Failure {
    let cause =
        format!("this session has made its {limit} calls. Answer any open challenge, then call session_end");
    Failure::limit(cause)
}

/// Runs a tool and answers its caller. If it overruns, the caller is told in time and the tool still
/// runs to its end.
async fn answer(
    shared: Arc<Shared>,
    work: BoxFuture<'static, Result<Answer>>,
    reply: oneshot::Sender<Reply>,
) {
    let started = Instant::now();
    let mut work = std::pin::pin!(contain_panic(&shared, work));
    let in_time = tokio::time::timeout(ANSWER_TIME, &mut work).await.ok();
    let overran = in_time.is_none();
    let too_long = "the call took too long. If it was a write, the outbox shows what became of it";
    let outcome = in_time.unwrap_or_else(|| Err(Failure::limit(too_long)));
    let answer = exit::within_size_limit(reply_for(&shared, outcome).await);
    let outcome = answer.failure.as_ref().map_or("ok", |failure| failure.kind.label());
    tracing::info!(outcome = %outcome, duration_ms = started.elapsed().as_millis(), "call ended");
    drop(reply.send(answer));
    if overran {
        drop(work.await);
    }
}

/// Turns `outcome` into a reply, with our credentials removed.
pub(super) async fn reply_for(shared: &Shared, outcome: Result<Answer>) -> Reply {
    let secrets = shared.vault.secrets();
    let now = match outcome {
        Ok(_) => None,
        Err(_) => contain_panic(shared, async { Ok(shared.state.now()) }).await.ok(),
    };
    exit::reply(outcome, &secrets, now.unwrap_or(Time::MAX_UTC), shared.state.zone())
}

/// Runs a call's `work` to its end, and then reports what it did to the breakers and to its session's record.
pub(super) async fn run_call<T>(ctx: &Ctx, work: impl Future<Output = Result<T>>) -> Result<T> {
    let outcome = contain_panic(&ctx.platforms.shared, work).await;
    ctx.platforms.finish(outcome.is_err());
    outcome
}

pub(super) async fn contain_panic<T>(shared: &Shared, work: impl Future<Output = Result<T>>) -> Result<T> {
    AssertUnwindSafe(work).catch_unwind().await.unwrap_or_else(|_| Err(shared.panics.report("the call")))
}
