//! The scheduler actor: one for each background job, running it once a second.
//!
//! Its mailbox holds one tick. Its handler awaits the job, which keeps runs from overlapping and
//! lets a stop wait for the run in progress; a slow job holds up only itself.

use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use futures::future::BoxFuture;
use ractor::{Actor, ActorProcessingErr, ActorRef};
use tokio::sync::oneshot;
use tokio_util::sync::CancellationToken;

use crate::handles::{Origin, Shared};
use crate::{Ctx, Result, Scope};

const PERIOD: Duration = Duration::from_secs(1);

/// Work that nobody calls for. Each run looks at the clock and does whatever is due.
#[derive(Clone)]
pub struct BackgroundJob {
    pub(super) name: &'static str,
    run: Arc<dyn Fn(Ctx) -> BoxFuture<'static, Result<()>> + Send + Sync>,
}

impl BackgroundJob {
    /// A job, with its name for the log.
    pub fn new<F>(name: &'static str, run: impl Fn(Ctx) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<()>> + Send + 'static,
    {
        Self { name, run: Arc::new(move |ctx| run(ctx).boxed()) }
    }
}

pub(super) enum Tick {
    Periodic,
    Now(oneshot::Sender<()>),
}

pub(super) struct Scheduler {
    pub(super) shared: Arc<Shared>,
    pub(super) job: BackgroundJob,
    pub(super) periodic: bool,
}

impl Actor for Scheduler {
    type Msg = Tick;
    type State = ();
    type Arguments = ();

    async fn pre_start(&self, myself: ActorRef<Tick>, (): ()) -> Result<(), ActorProcessingErr> {
        if self.periodic {
            myself.send_after(PERIOD, || Tick::Periodic);
        }
        Ok(())
    }

    async fn handle(
        &self,
        myself: ActorRef<Tick>,
        tick: Tick,
        (): &mut (),
    ) -> Result<(), ActorProcessingErr> {
        let ctx =
            self.shared.begin_call(Origin::Background, Scope::default(), None, CancellationToken::new());
        if let Err(failure) = (self.job.run)(ctx.clone()).await {
            tracing::warn!(job = self.job.name, reason = %failure.kind.label(), "background job failed");
        }
        ctx.platforms.finish(false);
        match tick {
            Tick::Periodic => drop(myself.send_after(PERIOD, || Tick::Periodic)),
            Tick::Now(done) => drop(done.send(())),
        }
        Ok(())
    }
}
