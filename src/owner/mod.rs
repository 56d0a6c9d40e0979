//! The owner is the one process that holds a home's store and runs its actors. Any other moltkeeper process
//! is a front, and reaches the owner over a Unix socket.
//!
//! This file starts and stops the owner. `front`, `launch` and `platforms` are the front's side of the socket, `admission`
//! and `connection` are the owner's, and `protocol` has their messages.

mod admission;
mod connection;
mod front;
mod launch;
pub(crate) mod log;
mod platforms;
mod presence;
mod protocol;

use std::sync::{Arc, Weak};

use moltkeeper_actors::records::sessions::Ending;
use moltkeeper_actors::{
    Catalogue, Ctx, Feature, Features, Orchestrator, PanicHook, Policy, Scope, Setup, StoreFolder, tasks,
};
use moltkeeper_platforms::{Chatr, Clock, PlatformId, SystemClock};
use moltkeeper_sandbox::Sandbox;
use tokio::sync::{Mutex, watch};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use self::presence::{Lock, Socket};
use crate::addresses::guard::Guard;
use crate::app::{App, OwnerKind};
use crate::backup::automatic;
use crate::settings::token::Token;
use crate::settings::{Credentials, ModeInDoubt, OwnPlatform, Settings, mastodon};
use crate::support::home;
use crate::writing::schedule;
use crate::{Error, agent, features};
pub(crate) use front::Front;
pub(crate) use launch::{HEAPS, Startup, set_aside_damaged_store, stop, take_over};

const LOCK: &str = "owner.lock";
/// Present if the latest owner was `moltkeeper serve`.
const DAEMON_MARK: &str = "daemon";
const IMAGES: &str = "outbox-images";
/// An idle owner that stays for scheduled posts looks no more often than this whether any are left.
const SCHEDULE_CHECKED_EVERY: std::time::Duration = std::time::Duration::from_secs(2);

/// What an embedder can change about an owner.
pub(crate) struct Options {
    pub(crate) clock: Arc<dyn Clock>,
    pub(crate) platforms: Vec<OwnPlatform>,
    pub(crate) catalogue: Catalogue,
    pub(crate) features: Vec<Box<dyn Feature>>,
    pub(crate) periodic_jobs: bool,
    pub(crate) on_panic: Option<PanicHook>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            clock: Arc::new(SystemClock::default()),
            platforms: Vec::new(),
            catalogue: features::catalogue(),
            features: features::all(),
            periodic_jobs: true,
            on_panic: None,
        }
    }
}

/// What the tasks that serve the socket share.
struct SocketServer {
    system: Orchestrator,
    app: Arc<App>,
    /// The owner's own credentials and those that fronts have brought since. The lock is held while
    /// a front is admitted, so that two fronts cannot both bring the first key for a platform.
    credentials: Mutex<Credentials>,
    /// The platforms that an embedding program added. A front's credentials for them are ignored.
    own_platforms: Vec<PlatformId>,
    clients: watch::Sender<usize>,
    closing: CancellationToken,
    lock: Weak<Lock>,
    tasks: TaskTracker,
}

/// A running owner. Dropping it stops it in the background.
pub(crate) struct Owner {
    pub(crate) system: Orchestrator,
    pub(crate) app: Arc<App>,
    /// The local stand-ins for the platforms, under `--sandbox`.
    pub(crate) sandbox: Option<Sandbox>,
    closing: CancellationToken,
    closed: CancellationToken,
}

impl Owner {
    /// Takes the home's lock, opens the store, starts the actors and listens for fronts.
    pub(crate) async fn start(
        mut settings: Settings,
        kind: OwnerKind,
        options: Options,
    ) -> Result<Self, Error> {
        let lock = Lock::take(&settings.home)?;
        home::create_private(&automatic::folder(&settings.home))?;
        let sandbox = if settings.sandbox { Some(enter_sandbox(&mut settings).await?) } else { None };
        let guard = Guard::new(settings.file.security.allowed_hosts.clone());
        let mode_in_doubt = ModeInDoubt::check(&settings);
        if let Some(doubt) = &mode_in_doubt {
            tracing::warn!(mode = %doubt.kept, "config.toml has lost what held the agent back, so writes stay held");
        }
        let started_at = options.clock.now();
        let app =
            Arc::new(App { settings, mode_in_doubt, kind, started_at, guard, catalogue: options.catalogue });
        let own_platforms = options.platforms.iter().map(|platform| platform.client.spec().id).collect();
        let settings = &app.settings;
        let policy = Policy { mode: app.mode(), ..settings.policy() };
        let held = Arc::downgrade(&lock);
        let mut secrets = Token::held(settings);
        secrets.extend(settings.file.alerts.held());
        // Mastodon's token must be kept out of writes and results even while Mastodon is off.
        secrets.extend(settings.env.get(mastodon::TOKEN).map(Into::into));
        secrets.extend(settings.telegram_token());
        secrets.extend(settings.model_key().map(|model| model.key));
        let platforms = settings.platforms(options.platforms)?;
        let setup = Setup {
            store: StoreFolder {
                path: settings.home.file("store"),
                is_locked: Arc::new(move || Lock::is_held(&held)),
                was_used: !automatic::all(&settings.home).is_empty(),
            },
            clock: options.clock,
            zone: settings.zone().clone(),
            policy,
            platforms,
            images: settings.home.file(IMAGES),
            features: Features::new(options.features, app.clone()),
            catalogue: app.catalogue.clone(),
            periodic: options.periodic_jobs,
            secrets,
            on_panic: options.on_panic,
        };
        let system = Orchestrator::start(setup).await.map_err(|failure| match failure.kind {
            moltkeeper_actors::FailureKind::Storage => Error::Store(failure.to_string()),
            _ => Error::owner(failure),
        })?;
        let imported = crate::import::first_start(&system, &app).await;
        let socket = match imported.and_then(|()| Socket::bind(&settings.home, Arc::downgrade(&lock))) {
            Ok(socket) => socket,
            Err(error) => {
                system.shutdown().await;
                return Err(error);
            }
        };
        let mark = settings.home.file(DAEMON_MARK);
        drop(if kind == OwnerKind::Daemon { std::fs::write(mark, "") } else { std::fs::remove_file(mark) });
        let (closing, closed) = (CancellationToken::new(), CancellationToken::new());
        let server = Arc::new(SocketServer {
            system: system.clone(),
            app: app.clone(),
            credentials: Mutex::new(settings.credentials.clone()),
            own_platforms,
            clients: watch::Sender::new(0),
            closing: closing.clone(),
            lock: Arc::downgrade(&lock),
            tasks: TaskTracker::new(),
        });
        let (running, signal) = (sandbox.clone(), closed.clone().drop_guard());
        tasks::spawn(async move {
            server.run(socket, lock).await;
            drop((running, signal));
        });
        tracing::info!(?kind, pid = std::process::id(), "owner started");
        Ok(Self { system, app, sandbox, closing, closed })
    }

    /// Returns once the owner has stopped: when told to, when idle, or because its lock was deleted.
    pub(crate) async fn stopped(&self) {
        self.closed.cancelled().await;
    }

    /// Is cancelled when the owner begins to stop.
    pub(crate) fn closing(&self) -> CancellationToken {
        self.closing.child_token()
    }

    /// Finishes the calls in flight, closes the store and releases the lock.
    pub(crate) async fn shutdown(&self) {
        self.closing.cancel();
        self.stopped().await;
    }
}

impl Drop for Owner {
    fn drop(&mut self) {
        self.closing.cancel();
    }
}

/// Whether an owner holds `home`.
pub(crate) fn is_running(home: &home::Home) -> Result<bool, Error> {
    Ok(home.try_lock(LOCK)?.is_none())
}

/// Whether that owner is `moltkeeper serve`.
pub(crate) fn daemon_is_running(home: &home::Home) -> Result<bool, Error> {
    Ok(home.file(DAEMON_MARK).exists() && is_running(home)?)
}

/// Starts the stand-ins, whose world is kept in the home, and points the settings at them.
async fn enter_sandbox(settings: &mut Settings) -> Result<Sandbox, Error> {
    let world = settings.home.file("world.json");
    let sandbox = Sandbox::builder()
        .mastodon(true)
        .population(true)
        .state_file(world)
        .rules(|rules| rules.log_requests = false);
    let sandbox = sandbox.start().await.map_err(Error::owner)?;
    let mut env = settings.env.clone();
    env.extend(sandbox.env());
    *settings = Settings::load(settings.home.path(), env, true)?;
    let chatr = settings.file.platforms.entry(PlatformId::from_static(Chatr::ID));
    chatr.or_default().name = Some(sandbox.agent_name(moltkeeper_sandbox::Service::Chatr).to_string());
    Ok(sandbox)
}

impl SocketServer {
    async fn run(self: Arc<Self>, mut socket: Socket, lock: Arc<Lock>) {
        let (idle, automatic) = (self.idle(), self.app.kind == OwnerKind::Auto);
        tokio::pin!(idle);
        loop {
            tokio::select! {
                accepted = socket.accept(&self.app.settings.home) => match accepted {
                    Some(stream) => drop(self.tasks.spawn(self.clone().serve_front(stream))),
                    None => break,
                },
                () = &mut idle, if automatic => break,
                // The store may have failed because of a limit on this process, so exit. The next call starts
                // a new owner.
                () = self.system.store_failed(), if automatic => break,
                () = self.closing.cancelled() => break,
                () = self.system.stopped() => break,
            }
        }
        self.stop_if_unlocked();
        self.closing.cancel();
        socket.remove();
        if self.app.settings.file.agent.is_some() {
            let interrupt =
                |ctx: Ctx| async move { agent::end_open_session(&ctx.state, Ending::Interrupted).await };
            drop(self.system.operate(Scope::default(), interrupt).await);
        }
        self.system.shutdown().await;
        self.tasks.close();
        // A front that has stopped reading must not keep the lock from the next owner.
        drop(tokio::time::timeout(std::time::Duration::from_secs(2), self.tasks.wait()).await);
        drop(lock);
        tracing::info!("owner stopped");
    }

    /// Begins to stop if the lock file has been deleted, since another owner could then start at any moment.
    /// Returns whether this owner is stopping.
    fn stop_if_unlocked(&self) -> bool {
        if !self.closing.is_cancelled() && !Lock::is_held(&self.lock) {
            tracing::error!("the home or its lock was deleted; stopping");
            self.closing.cancel();
        }
        self.closing.is_cancelled()
    }

    /// Returns when no client has been connected for the idle time, and no scheduled post counts on this process.
    async fn idle(&self) {
        // However short the setting, the front that started us has to be able to connect.
        let mut idle_time = self.app.settings.file.owner.idle_exit.max(std::time::Duration::from_secs(2));
        let mut clients = self.clients.subscribe();
        loop {
            drop(clients.wait_for(|count| *count == 0).await);
            if tokio::time::timeout(idle_time, clients.changed()).await.is_ok() {
                idle_time = self.app.settings.file.owner.idle_exit;
            } else if self.has_posts_to_send().await || *clients.borrow() > 0 {
                idle_time = idle_time.max(SCHEDULE_CHECKED_EVERY);
            } else {
                return;
            }
        }
    }

    async fn has_posts_to_send(&self) -> bool {
        let ask = |ctx: Ctx| async move { ctx.state.read(schedule::any_waiting).await };
        self.app.mode().sends() && self.system.operate(Scope::default(), ask).await.unwrap_or(false)
    }
}
