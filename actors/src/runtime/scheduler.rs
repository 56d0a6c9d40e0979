//! The scheduler actor: one for each background job. It runs the job when that is due or the store
//! has changed, and otherwise sleeps.
//!
//! Its mailbox holds one tick. Its handler awaits the job, which keeps runs from overlapping and
//! lets a stop wait for the run in progress; a slow job holds up only itself.

use std::sync::Arc;
use std::time::Duration;

use ractor::{Actor, ActorProcessingErr, ActorRef};
use tokio::sync::{oneshot, watch};
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

use crate::handles::background::Run;
use crate::handles::{Origin, Shared};
use crate::{BackgroundJob, Result, Scope};

const SHORTEST_PAUSE: Duration = Duration::from_secs(1);
/// The clock may be set meanwhile, so no job sleeps for longer.
const LONGEST_PAUSE: Duration = Duration::from_secs(300);
const PAUSE_AFTER_FAILURE: Duration = Duration::from_secs(10);

pub(super) enum Tick {
    Periodic,
    Now(oneshot::Sender<()>),
}

pub(super) struct Scheduler {
    pub(super) shared: Arc<Shared>,
    pub(super) job: BackgroundJob,
    pub(super) periodic: bool,
}

impl Scheduler {
    /// Returns how long the job can sleep.
    async fn perform(&self, run: &Run) -> Duration {
        let ctx =
            self.shared.begin_call(Origin::Background, Scope::default(), None, CancellationToken::new());
        let ran = run(ctx.clone()).await;
        ctx.platforms.finish(false);
        match ran {
            Ok(due) => due.map_or(LONGEST_PAUSE, |due| (due - ctx.state.now()).to_std().unwrap_or_default()),
            Err(failure) => {
                tracing::warn!(job = self.job.name, reason = %failure.kind.label(), "background job failed");
                PAUSE_AFTER_FAILURE
            }
        }
    }
}

fn tick_after(
    pause: Duration,
    mut changed: watch::Receiver<()>,
    myself: ActorRef<Tick>,
) -> AbortOnDropHandle<()> {
    AbortOnDropHandle::new(tokio::spawn(async move {
        sleep(SHORTEST_PAUSE).await;
        let rest = pause.min(LONGEST_PAUSE).saturating_sub(SHORTEST_PAUSE);
        drop(tokio::time::timeout(rest, changed.changed()).await);
        drop(myself.cast(Tick::Periodic));
    }))
}

impl Actor for Scheduler {
    type Msg = Tick;
    /// The task that sends the next tick.
    type State = Option<AbortOnDropHandle<()>>;
    type Arguments = ();

    async fn pre_start(&self, myself: ActorRef<Tick>, (): ()) -> Result<Self::State, ActorProcessingErr> {
        Ok(self.periodic.then(|| tick_after(Duration::ZERO, self.shared.state.changed.subscribe(), myself)))
    }

    async fn handle(
        &self,
        myself: ActorRef<Tick>,
        tick: Tick,
        timer: &mut Self::State,
    ) -> Result<(), ActorProcessingErr> {
        let changed = self.shared.state.changed.subscribe();
        let pause = self.perform(&self.job.run).await;
        match tick {
            Tick::Periodic => *timer = Some(tick_after(pause, changed, myself)),
            Tick::Now(done) => drop(done.send(())),
        }
        Ok(())
    }

    async fn post_stop(&self, _: ActorRef<Tick>, _: &mut Self::State) -> Result<(), ActorProcessingErr> {
        if let Some(run) = &self.job.run_at_stop {
            self.perform(run).await;
        }
        Ok(())
    }
}
