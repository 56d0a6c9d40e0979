//! The actor system as a value. Its actors have no names, so several can share a process.

use std::any::Any;
use std::path::PathBuf;
use std::sync::{Arc, PoisonError, RwLock};

use futures::FutureExt;
use moltkeeper_platforms::{Clock, Http};
use ractor::{Actor, ActorRef};
use secrecy::SecretString;
use tokio::sync::{Semaphore, oneshot};
use tokio_util::sync::CancellationToken;

use crate::handles::call::{Origin, Shared};
use crate::handles::platform::Station;
use crate::handles::state::StateActor;
use crate::handles::vault::Vault;
use crate::records::sessions::{self, Ending, SessionHolder};
use crate::rules::checks::Secrets;
use crate::runtime::gateway::{Gateway, ToolCall, Work, contained};
use crate::runtime::scheduler::Tick;
use crate::runtime::supervisor::{Charge, Order, Role, Supervisor};
use crate::store::Store;
use crate::{
    BackgroundJob, Caller, Catalogue, Ctx, Failure, FailureKind, JsonObject, PlatformSetup, Policy, Reply,
    Result, Scope, State, journal,
};

/// Everything that a system is started from.
pub struct Setup {
    /// The store's folder. The caller makes sure that no other process uses it.
    pub store: PathBuf,
    /// The source of time.
    pub clock: Arc<dyn Clock>,
    /// The operator's rules.
    pub policy: Policy,
    /// The platforms, with distinct names.
    pub platforms: Vec<PlatformSetup>,
    /// The tools.
    pub catalogue: Catalogue,
    /// Chores besides tending the outbox and the sessions.
    pub jobs: Vec<BackgroundJob>,
    /// Whether jobs run by themselves. If not, [`Orchestrator::run_jobs`] runs them.
    pub periodic: bool,
    /// Credentials that belong to no platform.
    pub secrets: Vec<SecretString>,
    /// Whatever the program's tools need, for [`Ctx::extension`].
    pub extension: Arc<dyn Any + Send + Sync>,
}

struct System {
    shared: Arc<Shared>,
    supervisor: ActorRef<Order>,
    gateway: ActorRef<<Gateway as Actor>::Msg>,
    permits: Arc<Semaphore>,
    stopped: CancellationToken,
}

impl Drop for System {
    fn drop(&mut self) {
        drop(self.supervisor.cast(Order::Shutdown));
    }
}

/// A running system. It stops when told to, or when its last handle is dropped.
#[derive(Clone)]
pub struct Orchestrator(Arc<System>);

fn not_started(error: impl std::fmt::Display) -> Failure {
    Failure::new(FailureKind::Internal, format!("the actors did not start: {error}"))
}

impl Orchestrator {
    /// Opens the store and starts every actor.
    pub async fn start(setup: Setup) -> Result<Self> {
        let Setup { store, clock, policy, platforms, catalogue, mut jobs, periodic, mut secrets, extension } =
            setup;
        let store = tokio::task::spawn_blocking(move || Store::open(&store)).await.map_err(|_| {
            Failure::storage("the store is damaged (reading it crashed) and has not been reset; move it aside and restore a backup")
        })??;
        let (actor, _) = Actor::spawn(None, StateActor, store).await.map_err(not_started)?;
        secrets.extend(platforms.iter().flat_map(|setup| setup.platform.secrets()));
        let shared = Arc::new(Shared {
            state: State { actor, clock: clock.clone() },
            clock,
            policy,
            http: Http::default(),
            stations: platforms.into_iter().map(|setup| Arc::new(Station::new(setup))).collect(),
            vault: Vault::new(secrets).into(),
            blocked: RwLock::default(),
            connected: Default::default(),
            stopping: CancellationToken::new(),
            extension,
        });
        shared.load_tokens().await?;

        for station in &shared.stations {
            let id = station.id.clone();
            jobs.push(BackgroundJob::new("outbox", move |ctx| journal::tend(ctx, id.clone())));
        }
        jobs.push(BackgroundJob::new("upkeep", upkeep));
        let mut roles: Vec<_> = shared.stations.iter().cloned().map(Role::Platform).collect();
        roles.extend(jobs.into_iter().map(|job| Role::Scheduler { job, periodic }));

        // Room for every platform to be stalled at once, and as much again for everything else.
        let total =
            shared.stations.iter().map(|station| station.permits.available_permits()).sum::<usize>() + 128;
        let permits = Arc::new(Semaphore::new(total));
        let (gateway, _) = Actor::spawn(None, Gateway { shared: shared.clone(), catalogue }, ())
            .await
            .map_err(not_started)?;
        let charge = Charge {
            shared: shared.clone(),
            gateway: gateway.clone(),
            permits: (permits.clone(), total as u32),
            roles,
        };
        let (supervisor, ended) = Actor::spawn(None, Supervisor, charge).await.map_err(not_started)?;
        let stopped = CancellationToken::new();
        let signal = stopped.clone().drop_guard();
        tokio::spawn(ended.map(move |_| drop(signal)));

        let system = Self(Arc::new(System { shared, supervisor, gateway, permits, stopped }));
        system.0.shared.state.write(journal::recover).await?;
        system.0.shared.load_blocklist().await?;
        Ok(system)
    }

    /// A handle for one caller's tool calls.
    pub fn client(&self, caller: Caller) -> Client {
        self.0.shared.connected.lock().unwrap_or_else(PoisonError::into_inner).push(caller.holder.clone());
        Client { system: self.clone(), caller: Arc::new(caller) }
    }

    /// Runs an operator's command under `scope`. It opens no session and has no time limit.
    pub async fn operate<T, F>(&self, scope: Scope, work: impl FnOnce(Ctx) -> F + Send + 'static) -> Result<T>
    where
        T: Send + 'static,
        F: Future<Output = Result<T>> + Send + 'static,
    {
        let ctx = Ctx::new(self.0.shared.clone(), Origin::Operator, scope, None, CancellationToken::new());
        let (reply, answer) = oneshot::channel();
        let task = async move { drop(reply.send(contained(&ctx, async { work(ctx.clone()).await }).await)) };
        self.submit(Work::Operate(task.boxed()), answer).await
    }

    /// Gives a platform that had no credentials a client that has them.
    pub async fn adopt(&self, setup: PlatformSetup) {
        let shared = &self.0.shared;
        let id = setup.platform.spec().id;
        let Some(station) = shared.stations.iter().find(|station| station.id == id) else { return };
        let secrets = setup.platform.secrets();
        shared.vault().configure(secrets);
        station.mount(setup).await;
    }

    /// Runs every job once, now.
    pub async fn run_jobs(&self) {
        let (reply, answer) = oneshot::channel();
        drop(self.0.supervisor.cast(Order::Schedulers(reply)));
        for scheduler in answer.await.unwrap_or_default() {
            let (done, ended) = oneshot::channel();
            drop(scheduler.cast(Tick::Now(done)));
            drop(ended.await);
        }
    }

    /// The credentials that the system holds.
    pub fn secrets(&self) -> Arc<Secrets> {
        self.0.shared.secrets()
    }

    /// Lets the calls in flight end, then stops every actor and closes the store.
    pub async fn shutdown(&self) {
        drop(self.0.supervisor.cast(Order::Shutdown));
        self.stopped().await;
    }

    /// Returns once the system has stopped, whether it was told to or its store failed.
    pub async fn stopped(&self) {
        self.0.stopped.cancelled().await;
    }

    async fn submit<T>(&self, work: Work, answer: oneshot::Receiver<Result<T>>) -> Result<T> {
        if self.0.shared.stopping.is_cancelled() {
            return Err(Failure::stopped());
        }
        let permit = self.0.permits.clone().try_acquire_owned();
        let permit = permit.map_err(|_| {
            Failure::new(FailureKind::Limit, "too many calls are in flight; call again when they have ended")
        })?;
        drop(self.0.gateway.cast((work, permit)));
        answer.await.unwrap_or_else(|_| Err(Failure::stopped()))
    }
}

async fn upkeep(ctx: Ctx) -> Result<()> {
    let (connected, conduct) = (ctx.connected_holders(), ctx.policy().conduct.clone());
    let swept = ctx.state().write(move |tx| {
        sessions::end_abandoned(tx, &connected)?;
        journal::sweep(tx, &conduct)
    });
    swept.await
}

/// One caller's way to the tools.
pub struct Client {
    system: Orchestrator,
    caller: Arc<Caller>,
}

impl Client {
    /// Calls a tool. After `cancel`, or if this future is dropped, no write is started; one that
    /// has left is still recorded.
    pub async fn call(&self, tool: &str, arguments: JsonObject, cancel: CancellationToken) -> Reply {
        let cancel = cancel.child_token();
        let _abandoned = cancel.clone().drop_guard();
        let (reply, answer) = oneshot::channel();
        let call = ToolCall { caller: self.caller.clone(), tool: tool.into(), arguments, cancel, reply };
        let outcome = self.system.submit(Work::Call(call), answer).await;
        let shared = &self.system.0.shared;
        Reply::new(outcome, &shared.secrets(), shared.clock.now())
    }

    /// The caller has gone for good. A session of its own ends as cut off.
    pub async fn leave(&self) {
        let holder @ SessionHolder::Client(_) = self.caller.holder.clone() else { return };
        let ended = self.system.0.shared.state.write(move |tx| match sessions::held_by(tx, &holder)? {
            Some(session) => sessions::end(tx, session.number, Ending::CutOff),
            None => Ok(()),
        });
        if let Err(failure) = ended.await {
            tracing::debug!(%failure, "session left open");
        }
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        let mut connected = self.system.0.shared.connected.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(at) = connected.iter().position(|holder| *holder == self.caller.holder) {
            connected.swap_remove(at);
        }
    }
}
