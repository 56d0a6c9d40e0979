//! The gateway actor: it owns the tool catalogue and turns each call into a task.
//!
//! A caller takes a permit before it sends, which bounds the mailbox. The handler awaits nothing.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use futures::future::BoxFuture;
use ractor::{Actor, ActorProcessingErr, ActorRef};
use tokio::sync::{OwnedSemaphorePermit, oneshot};
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

use crate::{Catalogue, JsonObject, Tool};

use crate::handles::call::{Origin, Shared};
use crate::records::sessions::{self, SessionHolder};
use crate::{Caller, Ctx, Failure, FailureKind, Result};

/// Clients give up at 60 s.
const ANSWER_TIME: Duration = Duration::from_secs(45);

pub(crate) struct ToolCall {
    pub(crate) caller: Arc<Caller>,
    pub(crate) tool: String,
    pub(crate) arguments: JsonObject,
    pub(crate) cancel: CancellationToken,
    pub(crate) reply: oneshot::Sender<Result<String>>,
}

pub(crate) enum Work {
    Call(ToolCall),
    /// An operator's command, which belongs to no session.
    Operate(BoxFuture<'static, ()>),
}

pub(crate) struct Gateway {
    pub(crate) shared: Arc<Shared>,
    pub(crate) catalogue: Catalogue,
}

impl Actor for Gateway {
    type Msg = (Work, OwnedSemaphorePermit);
    type State = JoinSet<()>;
    type Arguments = ();

    async fn pre_start(&self, _: ActorRef<Self::Msg>, (): ()) -> Result<JoinSet<()>, ActorProcessingErr> {
        Ok(JoinSet::new())
    }

    async fn handle(
        &self,
        _: ActorRef<Self::Msg>,
        (work, permit): Self::Msg,
        tasks: &mut JoinSet<()>,
    ) -> Result<(), ActorProcessingErr> {
        while tasks.try_join_next().is_some() {}
        let task = match work {
            Work::Operate(task) => task,
            Work::Call(call) => match self.admit(&call) {
                Ok(tool) => serve(self.shared.clone(), tool, call).boxed(),
                Err(refusal) => async { drop(call.reply.send(Err(refusal))) }.boxed(),
            },
        };
        tasks.spawn(task.map(move |()| drop(permit)));
        Ok(())
    }
}

impl Gateway {
    fn admit(&self, call: &ToolCall) -> Result<Arc<Tool>> {
        let tool = self.catalogue.find(&call.tool)?;
        let mut scope = call.caller.scope.clone();
        scope.mode = scope.mode.max(self.shared.policy.mode);
        scope.admits(&tool)?;
        Ok(tool)
    }
}

/// Runs a tool. If it overruns, the caller is told in time and the tool still runs to its end,
/// so that a write's outcome is recorded.
async fn serve(shared: Arc<Shared>, tool: Arc<Tool>, call: ToolCall) {
    let ToolCall { caller, arguments, cancel, reply, .. } = call;
    let work = async {
        let (who, name) = (caller.clone(), tool.name);
        let session = shared
            .state
            .write(move |tx| sessions::enter(tx, &who.holder, who.run, who.scope.session_type, name))
            .await?;
        let mut scope = caller.scope.clone();
        // A client may have passed on the number of the run that it belongs to, and not its type.
        if matches!(session.holder, Some(SessionHolder::Run(_))) && scope.engages() {
            scope.session_type = session.kind;
            scope.admits(&tool)?;
        }
        let ctx = Ctx::new(shared.clone(), Origin::Agent, scope, Some(session.number), cancel);
        contained(&ctx, tool.run(ctx.clone(), arguments)).await
    };
    tokio::pin!(work);
    match tokio::time::timeout(ANSWER_TIME, &mut work).await {
        Ok(outcome) => drop(reply.send(outcome)),
        Err(_) => {
            let cause = "the call took over 45 s. If it was a write, the outbox shows what became of it";
            drop(reply.send(Err(Failure::new(FailureKind::Limit, cause))));
            drop(work.await);
        }
    }
}

/// Runs `work` to its end, turning a panic into a failure, and closes the call's accounts.
pub(crate) async fn contained<T>(ctx: &Ctx, work: impl Future<Output = Result<T>>) -> Result<T> {
    let outcome = AssertUnwindSafe(work).catch_unwind().await.unwrap_or_else(|_| {
        Err(Failure::new(FailureKind::Internal, "the call panicked; the owner's log has the details"))
    });
    ctx.finish(outcome.is_err());
    outcome
}
