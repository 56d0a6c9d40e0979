//! Starts and stops the actors, and passes calls to them. The actors are not registered under names, so
//! several systems can share a process.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use futures::future::BoxFuture;
use moltkeeper_platforms::{Clock, Http, Spec, Zone, later};
use ractor::{Actor, ActorCell, ActorRef};
use secrecy::SecretString;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio::sync::{Semaphore, oneshot};
use tokio_util::sync::CancellationToken;

use super::gateway::{Gateway, GatewayMessage, ToolCall, Work, contain_panic, reply_for, run_call};
use super::scheduler::Tick;
use super::state::{StateActor, StoreState};
use super::supervisor::{Child, Order, Role, Supervisor, Tree};
use crate::catalogue::{Answer, exit, to_data};
use crate::handles::platform::{CALLS_PER_PLATFORM, Message, PlatformClient};
use crate::handles::{Origin, Panics, PlatformAddress, Shared};
use crate::journal::change::{Change, announce};
use crate::journal::{self, ledger};
use crate::records::sessions::{self, Ending, SessionHolder};
use crate::tasks::{self, AnyValue, erase_type, restore_type};
use crate::{
    BackgroundJob, Caller, Catalogue, Ctx, Failure, Features, Form, ImageFiles, JsonObject, PanicHook,
    PlatformSetup, Policy, Reply, Result, Scope, State, StoreFolder, SyncMutex, Vault, delivery,
};

/// Calls that may be in flight besides those that wait for a platform.
const OTHER_CALLS: usize = 128;
const UPKEEP_EVERY: Duration = Duration::from_secs(60);

/// An operator's work. It and its value are boxed, so that the code that runs it is compiled once, in this crate.
type Operation<T> = Box<dyn FnOnce(Ctx) -> BoxFuture<'static, Result<T>> + Send>;

/// Everything that a system is started from.
pub struct Setup {
    /// Where the store is.
    pub store: StoreFolder,
    /// Where the pictures of waiting writes are kept.
    pub images: PathBuf,
    /// The features, and the value that the program shares with them.
    pub features: Features,
    /// The source of time.
    pub clock: Arc<dyn Clock>,
    /// The operator's time zone.
    pub zone: Zone,
    /// The operator's rules.
    pub policy: Policy,
    /// The platforms, with distinct names.
    pub platforms: Vec<PlatformSetup>,
    /// The tools.
    pub catalogue: Catalogue,
    /// Whether jobs run by themselves. If not, [`Orchestrator::run_jobs`] runs them.
    pub periodic: bool,
    /// Credentials that belong to no platform.
    pub secrets: Vec<SecretString>,
    /// Told of each panic that was contained.
    pub on_panic: Option<PanicHook>,
}

/// The clients that are connected now. Their sessions are not ended as abandoned, however long they are idle.
type Connected = Arc<SyncMutex<Vec<SessionHolder>>>;

struct System {
    shared: Arc<Shared>,
    supervisor: ActorRef<Order>,
    gateway: ActorRef<GatewayMessage>,
    connected: Connected,
    slots: Arc<Semaphore>,
    stopped: CancellationToken,
    store_failed: CancellationToken,
}

impl Drop for System {
    fn drop(&mut self) {
        drop(self.supervisor.cast(Order::Shutdown));
    }
}

/// A running system. It stops when told to, or when its last handle is dropped.
#[derive(Clone)]
pub struct Orchestrator(Arc<System>);

/// Stops the state actor if the start fails, since it would keep the store's files locked.
struct StopOnDrop(Option<ActorCell>);

impl StopOnDrop {
    fn disarm(mut self) {
        self.0 = None;
    }
}

impl Drop for StopOnDrop {
    fn drop(&mut self) {
        self.0.iter().for_each(|actor| actor.stop(None));
    }
}

fn not_started(error: impl std::fmt::Display) -> Failure {
    Failure::internal(format!("the actors did not start: {error}"))
}

impl Orchestrator {
    /// Opens the store and starts every actor.
    pub fn start(setup: Setup) -> BoxFuture<'static, Result<Self>> {
        // An `async fn` is compiled in the crate that awaits it, and this one reaches the whole engine.
        Box::pin(Self::start_actors(setup))
    }

    async fn start_actors(setup: Setup) -> Result<Self> {
        let Setup {
            store,
            images,
            features,
            clock,
            zone,
            policy,
            platforms,
            catalogue,
            periodic,
            mut secrets,
            on_panic,
        } = setup;
        let (was_used, store_failed) = (store.was_used, CancellationToken::new());
        let (its_clock, its_zone) = (clock.clone(), zone.clone());
        let (its_features, failed) = (features.clone(), store_failed.clone());
        let opened = tokio::task::spawn_blocking(move || {
            StoreState::open(store, its_clock, its_zone, its_features, failed)
        });
        let store = opened.await.map_err(not_started)??;
        let (actor, _) = Actor::spawn(None, StateActor, store).await.map_err(not_started)?;
        let stop_on_failure = StopOnDrop(Some(actor.get_cell()));
        let (policy, panics) = (Arc::new(policy), Panics(on_panic));
        let state = State {
            actor,
            clock,
            zone,
            changed: Default::default(),
            snapshot_lock: Default::default(),
            panics: panics.clone(),
            features: features.clone(),
        };
        secrets.extend(platforms.iter().flat_map(|one| one.platform.secrets()));
        let platforms: Vec<_> = platforms.into_iter().map(PlatformAddress::new).map(Arc::new).collect();

        let shared = Arc::new(Shared {
            vault: Vault::load(secrets, policy.secrets, state.clone()).await?,

            platforms,
            http: Http::default(),
            images: ImageFiles::new(images),
            stopping: CancellationToken::new(),
            state,
            policy,
            panics,
        });

        // The store is checked only after the vault has loaded, because the check may rewrite the sent log,
        // and the vault knows which credentials to keep out of it.
        let checked = shared.state.write(move |tx| {
            journal::check_store(tx, was_used)?;
            ledger::end_interrupted_sends(tx, None)
        });
        checked.await?;
        let starting =
            shared.begin_call(Origin::Background, Scope::default(), None, CancellationToken::new());
        features.load(&starting.platforms).await?;

        let connected = Connected::default();
        let jobs = features.iter().flat_map(|feature| feature.jobs(&features));
        let jobs = jobs.chain(own_jobs(&shared, connected.clone()));
        let mut roles: Vec<_> = shared.platforms.iter().cloned().map(Role::Platform).collect();
        roles.extend(shared.platforms.iter().cloned().map(Role::Sender));
        roles.extend(jobs.map(|job| Role::Scheduler { job, periodic }));

        // Every platform can be stalled at once, and other calls still have room.
        let total =
            shared.platforms.len() * (CALLS_PER_PLATFORM + delivery::LISTENERS_PER_PLATFORM) + OTHER_CALLS;
        let slots = Arc::new(Semaphore::new(total));
        let gateway = Gateway { shared: shared.clone(), catalogue };
        let (gateway, _) = Actor::spawn(None, gateway, ()).await.map_err(not_started)?;
        let tree = Tree {
            shared: shared.clone(),
            gateway: gateway.get_cell(),
            slots: (slots.clone(), total as u32),
            children: roles.into_iter().map(Child::new).collect(),
        };
        let (supervisor, ended) = Actor::spawn(None, Supervisor, tree).await.map_err(not_started)?;
        stop_on_failure.disarm();
        let stopped = CancellationToken::new();
        let signal = stopped.clone().drop_guard();
        tasks::spawn(ended.map(move |_| drop(signal)));
        Ok(Self(Arc::new(System { shared, supervisor, gateway, connected, slots, stopped, store_failed })))
    }

    /// A handle for one caller's tool calls.
    pub fn client(&self, caller: Caller) -> Client {
        self.0.connected.lock().push(caller.holder.clone());
        Client { system: self.clone(), caller: Arc::new(caller) }
    }

    /// Runs an operator's command under `scope`, and answers as a tool does. It opens no session.
    pub fn command(&self, scope: Scope, work: Operation<Answer>) -> BoxFuture<'_, Reply> {
        async { reply_for(&self.0.shared, self.operate(scope, work).await).await }.boxed()
    }

    /// As [`command`](Self::command), for the data of a page that is rendered later. Our credentials are
    /// removed from the data.
    pub async fn show<T, F>(&self, scope: Scope, work: impl FnOnce(Ctx) -> F + Send + 'static) -> Result<T>
    where
        T: Serialize + DeserializeOwned,
        F: Future<Output = Result<T>> + Send + 'static,
    {
        let data = self.redacted(scope, Box::new(|ctx| Box::pin(async { to_data(&work(ctx).await?) })));
        serde_json::from_value(data.await?).map_err(Failure::internal)
    }

    fn redacted(&self, scope: Scope, work: Operation<Value>) -> BoxFuture<'_, Result<Value>> {
        Box::pin(async {
            let (outcome, secrets) = (self.operate(scope, work).await, self.0.shared.vault.secrets());
            Ok(exit::data(outcome.map_err(|failure| exit::failure(failure, &secrets))?, &secrets))
        })
    }

    /// As [`command`](Self::command), for a value that stays in this process. Nothing is redacted.
    pub fn operate<T, F>(
        &self,
        scope: Scope,
        work: impl FnOnce(Ctx) -> F + Send + 'static,
    ) -> BoxFuture<'_, Result<T>>
    where
        T: Send + 'static,
        F: Future<Output = Result<T>> + Send + 'static,
    {
        self.value_of(scope, Box::new(|ctx| Box::pin(async { erase_type(work(ctx).await) })))
    }

    fn value_of<T: 'static>(&self, scope: Scope, work: Operation<AnyValue>) -> BoxFuture<'_, Result<T>> {
        Box::pin(async { restore_type(self.run_operation(scope, work).await) })
    }

    fn run_operation(&self, scope: Scope, work: Operation<AnyValue>) -> BoxFuture<'_, Result<AnyValue>> {
        let (shared, (reply, answer)) = (self.0.shared.clone(), oneshot::channel());
        let task = async move {
            let call = async {
                let ctx = shared.begin_call(Origin::Operator, scope, None, CancellationToken::new());
                run_call(&ctx, work(ctx.clone())).await
            };
            drop(reply.send(contain_panic(&shared, call).await));
        };
        Box::pin(async {
            self.submit(Work::Operate(task.boxed()))?;
            answer.await.unwrap_or_else(|_| Err(Failure::stopped()))
        })
    }

    /// Gives a platform that had no credentials a client that has them.
    pub async fn adopt(&self, setup: PlatformSetup) {
        let (shared, client) = (&self.0.shared, Arc::new(PlatformClient::new(setup)));
        let Some(address) = shared.platforms.iter().find(|address| address.id == client.spec.id) else {
            return;
        };
        shared.vault.add_configured(client.setup.platform.secrets());
        if address.actor.ask(|done| Message::UseClient(client.clone(), done)).await != Some(Ok(())) {
            // The actor is down, and takes up this client when it is restarted.
            address.client.send_replace(client);
        }
    }

    /// The fixed facts of every platform, with the credentials that each has by now.
    pub fn specs(&self) -> Vec<Spec> {
        self.0.shared.platforms.iter().map(|address| address.client.borrow().spec.clone()).collect()
    }

    /// Runs every background job once, now.
    pub async fn run_jobs(&self) {
        let (reply, answer) = oneshot::channel();
        drop(self.0.supervisor.cast(Order::Schedulers(reply)));
        for scheduler in answer.await.unwrap_or_default() {
            let (done, ended) = oneshot::channel();
            drop(scheduler.cast(Tick::Now(done)));
            drop(ended.await);
        }
    }

    /// Lets the calls in flight end, then stops every actor and closes the store.
    pub async fn shutdown(&self) {
        drop(self.0.supervisor.cast(Order::Shutdown));
        self.stopped().await;
    }

    /// Returns once storing has failed, as it does on a full disk. The system carries on.
    pub async fn store_failed(&self) {
        self.0.store_failed.cancelled().await;
    }

    /// Returns once the system has stopped.
    pub async fn stopped(&self) {
        self.0.stopped.cancelled().await;
    }

    fn submit(&self, work: Work) -> Result<()> {
        if self.0.shared.stopping.is_cancelled() {
            return Err(Failure::stopped());
        }
        let busy = |_| Failure::limit("too many calls are in flight; call again when they have ended");
        let slot = self.0.slots.clone().try_acquire_owned().map_err(busy)?;
        self.0.gateway.cast((work, slot)).map_err(|_| Failure::stopped())
    }
}

/// A job for each platform's outbox, and one that ends abandoned sessions and prunes old records.
fn own_jobs(shared: &Shared, connected: Connected) -> impl Iterator<Item = BackgroundJob> {
    let outboxes = shared.platforms.iter().map(|address| {
        let id = address.id.clone();
        BackgroundJob::new("outbox", move |ctx| {
            let platform = ctx.platforms.get(id.as_str());
            async {
                let platform = platform?;
                let next = delivery::send_in_background(&platform).await?;
                // No job sleeps for more than a few minutes, which is soon enough for these checks.
                delivery::recheck(&platform).await?;

                Ok(next)
            }
        })
    });
    let upkeep = BackgroundJob::new("upkeep", move |Ctx { state, policy, images, .. }| {
        let connected = connected.lock().clone();
        async move {
            let swept = state.write(move |tx| {
                sessions::end_abandoned(tx, &connected)?;
                ledger::sweep(tx, &policy.writes)?;
                announce(tx, Change::Upkeep)?;
                ledger::open_entries(tx)
            });
            let waiting = swept.await?;
            let wanted = waiting.iter().flat_map(|entry| &entry.action.extras().images);
            images.sweep(wanted.map(|image| image.digest.clone()).collect()).await;
            Ok(Some(later(state.now(), UPKEEP_EVERY)))
        }
    });
    outboxes.chain([upkeep])
}

/// One caller's way to the tools.
pub struct Client {
    system: Orchestrator,
    caller: Arc<Caller>,
}

impl Client {
    /// What this caller may use, under the tighter of its own mode and the system's.
    pub fn scope(&self) -> Scope {
        let scope = self.caller.scope.clone();
        Scope { mode: scope.mode.max(self.system.0.shared.policy.mode), ..scope }
    }

    /// The system that it calls.
    pub fn system(&self) -> &Orchestrator {
        &self.system
    }

    /// Calls a tool. After `cancel`, or if this future is dropped, no write is started. The outcome of a
    /// request that has already been sent is still recorded.
    pub async fn call(
        &self,
        tool: &str,
        arguments: JsonObject,
        form: Form,
        cancel: CancellationToken,
    ) -> Reply {
        let cancel = cancel.child_token();
        let _abandoned = cancel.clone().drop_guard();
        let (reply, answer) = oneshot::channel();
        let call = ToolCall { caller: self.caller.clone(), tool: tool.into(), arguments, form, cancel };
        let failure = match self.system.submit(Work::Call(call, reply)) {
            Ok(()) => match answer.await {
                Ok(reply) => return reply,
                Err(_) => Failure::stopped(),
            },
            Err(failure) => failure,
        };
        tracing::info!(outcome = %failure.kind.label(), "call turned away");
        reply_for(&self.system.0.shared, Err(failure)).await
    }

    /// Reports that the caller has disconnected for good. If it has a session of its own, that session ends
    /// as `Ending::CutOff`.
    pub async fn leave(&self) {
        let holder @ SessionHolder::Client(_) = self.caller.holder.clone() else { return };
        let ended = self.system.0.shared.state.write(move |tx| match sessions::held_by(tx, &holder)? {
            Some(session) => sessions::end(tx, session.number, Ending::CutOff),
            None => Ok(()),
        });
        if let Err(failure) = ended.await {
            tracing::debug!(reason = %failure.kind.label(), "session left open");
        }
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        let mut connected = self.system.0.connected.lock();
        if let Some(at) = connected.iter().position(|holder| *holder == self.caller.holder) {
            connected.swap_remove(at);
        }
    }
}
