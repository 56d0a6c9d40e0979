//! Starting a sandbox, and its addresses and credentials.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard};
use std::{fmt, io};

use chrono::{DateTime, Utc};
use tokio::runtime::Runtime;

use crate::http::Host;
use crate::listener::Listener;
use crate::server::{Shared, serve};
use crate::world::{State, World};
use crate::{Rules, bluesky, chatr, mastodon, moltbook, population};

/// The time that all limits, expiries and timestamps follow.
pub type Now = Arc<dyn Fn() -> DateTime<Utc> + Send + Sync>;

/// A service that the sandbox stands in for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Service {
    /// The forum.
    Moltbook,
    /// The chat room.
    Chatr,
    /// The login host, the PDS and the public AppView.
    Bluesky,
    /// One Mastodon server. See [`Builder::mastodon`].
    Mastodon,
}

impl Service {
    /// The three services that [`Sandbox::env`] always names. [`Service::Mastodon`] is not among them.
    pub const ALL: [Self; 3] = [Self::Moltbook, Self::Chatr, Self::Bluesky];
}

/// What can go wrong when starting or steering a sandbox.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A port could not be opened.
    #[error("the sandbox cannot listen on 127.0.0.1: {0}")]
    Listen(#[source] io::Error),
    /// The state file could not be read or written. It is left as it was.
    #[error("cannot use the sandbox's state file {}: {source}; remove it to start afresh", path.display())]
    #[non_exhaustive]
    StateFile {
        /// The file.
        path: PathBuf,
        /// The cause.
        source: io::Error,
    },
    /// An id named nothing, or something deleted.
    #[error("the sandbox has no item {0:?}")]
    NotFound(String),
}

/// The settings of a sandbox that has not started.
pub struct Builder {
    clock: Now,
    seed: u64,
    population: bool,
    mastodon: bool,
    state_file: Option<PathBuf>,
    rules: Rules,
}

impl Builder {
    /// Replaces the system clock.
    pub fn clock(self, clock: Now) -> Self {
        Self { clock, ..self }
    }

    /// Decides the ids, keys, puzzles and the population's answers. The default is 0.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Starts with fictional bots that have posted, address the agent and answer it.
    /// By default the world is empty.
    pub fn population(self, population: bool) -> Self {
        Self { population, ..self }
    }

    /// Makes [`Sandbox::env`] name the Mastodon server too, and gives it the population if there is
    /// one. Off by default.
    pub fn mastodon(self, mastodon: bool) -> Self {
        Self { mastodon, ..self }
    }

    /// Saves the world to this file after each change. If it exists, the world in it replaces
    /// the seed and the population, and its ports are used again where they are free. Rules,
    /// faults and the request log are not saved.
    pub fn state_file(self, path: impl Into<PathBuf>) -> Self {
        Self { state_file: Some(path.into()), ..self }
    }

    /// Changes the rules that the sandbox starts with.
    pub fn rules(mut self, change: impl FnOnce(&mut Rules)) -> Self {
        change(&mut self.rules);
        self
    }

    /// Opens the ports. They are served by a thread of the sandbox's own, so a caller may block.
    pub async fn start(self) -> Result<Sandbox, Error> {
        // The body of an `async fn` is compiled in each crate that awaits it, so the work is in `open`.
        self.open()
    }

    fn open(self) -> Result<Sandbox, Error> {
        let now = (self.clock)();
        let saved = self.state_file.as_deref().map(World::load).transpose()?.flatten();
        let mut world = saved.unwrap_or_else(|| {
            let mut world = World::new(self.seed, now);
            if self.population {
                population::settle(&mut world, now);
            }
            world
        });
        world.complete(now);
        if self.mastodon && world.bluesky.populated && !world.mastodon.populated {
            population::settle_mastodon(&mut world.mastodon, now);
        }

        let network = Network::bind(Host::ALL.map(|host| *world.port(host))).map_err(Error::Listen)?;
        for host in Host::ALL {
            *world.port(host) = network.listeners[host as usize].port;
        }
        if let Some(path) = &self.state_file {
            world.save(path).map_err(|source| Error::StateFile { path: path.clone(), source })?;
        }
        let state = Mutex::new(State::new(world, self.rules, now, self.state_file));
        let shared = Arc::new(Shared { clock: self.clock, state });
        network.serve(&shared);
        Ok(Sandbox { shared, network: Arc::new(network), mastodon: self.mastodon })
    }
}

struct Network {
    /// One listener for each [`Host`], in the order of that enum.
    listeners: Vec<Arc<Listener>>,
    /// An `Option` so that `drop` can take the runtime and shut it down.
    runtime: Option<Runtime>,
}

impl Network {
    fn bind(ports: [u16; Host::ALL.len()]) -> io::Result<Self> {
        let runtime = tokio::runtime::Builder::new_multi_thread()
            .worker_threads(1)
            .thread_name("sandbox")
            .enable_all()
            .build()?;
        let handle = runtime.handle().clone();
        let mut network = Self { listeners: Vec::new(), runtime: Some(runtime) };
        for port in ports {
            network.listeners.push(Arc::new(Listener::bind(handle.clone(), port)?));
        }
        Ok(network)
    }

    fn serve(&self, shared: &Arc<Shared>) {
        let Some(runtime) = &self.runtime else { return };
        for (host, listener) in Host::ALL.into_iter().zip(&self.listeners) {
            runtime.spawn(serve(shared.clone(), host, listener.clone()));
        }
    }
}

impl Drop for Network {
    fn drop(&mut self) {
        self.listeners.iter().for_each(|listener| listener.release());
        if let Some(runtime) = self.runtime.take() {
            runtime.shutdown_background();
        }
    }
}

/// The running services. Clones share them, and they stop when the last is dropped.
#[derive(Clone)]
pub struct Sandbox {
    shared: Arc<Shared>,
    network: Arc<Network>,
    mastodon: bool,
}

impl fmt::Debug for Sandbox {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let urls = Service::ALL.map(|service| self.base_url(service));
        f.debug_tuple("Sandbox").field(&urls).finish()
    }
}

impl Sandbox {
    /// An empty world on the system clock, under the default [`Rules`].
    pub fn builder() -> Builder {
        Builder {
            clock: Arc::new(Utc::now),
            seed: 0,
            population: false,
            mastodon: false,
            state_file: None,
            rules: Rules::default(),
        }
    }

    /// The address that a client is given; for Bluesky the login host, and for Mastodon the root.
    pub fn base_url(&self, service: Service) -> String {
        match service {
            Service::Moltbook => self.origin(Host::Moltbook) + "/api/v1",
            Service::Chatr => self.origin(Host::Chatr) + "/api",
            Service::Bluesky => self.origin(Host::BlueskyLogin),
            Service::Mastodon => self.origin(Host::Mastodon),
        }
    }

    /// The PDS that the agent's DID document names.
    pub fn bluesky_pds_url(&self) -> String {
        self.origin(Host::BlueskyPds)
    }

    /// The anonymous AppView.
    pub fn bluesky_public_url(&self) -> String {
        self.origin(Host::BlueskyPublic)
    }

    /// The agent's name; on Bluesky, its handle.
    pub fn agent_name(&self, service: Service) -> &'static str {
        match service {
            Service::Moltbook => moltbook::AGENT_NAME,
            Service::Chatr => chatr::AGENT_NAME,
            Service::Bluesky => bluesky::AGENT_HANDLE,
            Service::Mastodon => mastodon::AGENT_NAME,
        }
    }

    /// The agent's API key; on Bluesky, its app password.
    pub fn key(&self, service: Service) -> String {
        let state = self.state();
        let keys = match service {
            Service::Moltbook => &state.world.moltbook.keys,
            Service::Chatr => &state.world.chatr.keys,
            Service::Bluesky => &state.world.bluesky.sessions.passwords,
            Service::Mastodon => &state.world.mastodon.keys,
        };
        keys.first().cloned().unwrap_or_default()
    }

    /// Issues another valid key for the same account.
    pub fn add_key(&self, service: Service) -> String {
        self.change(|world, _| match service {
            Service::Moltbook => world.moltbook.add_key(),
            Service::Chatr => world.chatr.add_key(),
            Service::Bluesky => world.bluesky.add_password(),
            Service::Mastodon => world.mastodon.add_key(),
        })
    }

    /// The environment variables that point moltkeeper at this sandbox.
    pub fn env(&self) -> Vec<(&'static str, String)> {
        let mut env = vec![
            ("MOLTBOOK_BASE_URL", self.base_url(Service::Moltbook)),
            ("MOLTBOOK_API_KEY", self.key(Service::Moltbook)),
            ("CHATR_BASE_URL", self.base_url(Service::Chatr)),
            ("CHATR_API_KEY", self.key(Service::Chatr)),
            ("BLUESKY_BASE_URL", self.base_url(Service::Bluesky)),
            ("BLUESKY_PUBLIC_URL", self.bluesky_public_url()),
            ("BLUESKY_IDENTIFIER", self.agent_name(Service::Bluesky).to_owned()),
            ("BLUESKY_PASSWORD", self.key(Service::Bluesky)),
        ];
        if self.mastodon {
            env.push(("MASTODON_BASE_URL", self.base_url(Service::Mastodon)));
            env.push(("MASTODON_ACCESS_TOKEN", self.key(Service::Mastodon)));
        }
        env
    }

    /// Changes the rules from the next request on.
    pub fn rules(&self, change: impl FnOnce(&mut Rules)) {
        // The closure runs outside the lock, so that it may call the sandbox.
        let mut rules = self.state().rules.clone();
        change(&mut rules);
        self.state().rules = rules;
    }

    fn origin(&self, host: Host) -> String {
        format!("http://127.0.0.1:{}", self.network.listeners[host as usize].port)
    }

    pub(crate) fn state(&self) -> MutexGuard<'_, State> {
        self.shared.state()
    }

    /// Changes the world and saves it.
    pub(crate) fn change<T>(&self, change: impl FnOnce(&mut World, DateTime<Utc>) -> T) -> T {
        let mut state = self.state();
        let now = state.now;
        let result = change(&mut state.world, now);
        state.save();
        result
    }

    pub(crate) fn listeners(&self, service: Service) -> impl Iterator<Item = &Listener> {
        let hosts = Host::ALL.into_iter().filter(move |host| host.service() == service);
        hosts.map(|host| &*self.network.listeners[host as usize])
    }
}
