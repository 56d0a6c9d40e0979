//! Everything that the services remember, and the state file in which it is saved.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use tokio::sync::oneshot;
use tokio_util::sync::CancellationToken;

use crate::bluesky::Bluesky;
use crate::chatr::Chatr;
use crate::faults::Faults;
use crate::http::{Host, Reply, Request};
use crate::mastodon::Mastodon;
use crate::moltbook::Moltbook;
use crate::{Error, RequestRecord, Rules, Service, Stats};

/// The agent's position among each service's accounts.
pub(crate) const AGENT: usize = 0;

#[derive(Serialize, Deserialize)]
pub(crate) struct World {
    pub(crate) moltbook: Moltbook,
    pub(crate) chatr: Chatr,
    pub(crate) bluesky: Bluesky,
    /// State files from before Mastodon was added lack this field. [`World::complete`] fills it in.
    #[serde(default)]
    pub(crate) mastodon: Mastodon,
    /// The port of each [`Host`] except Mastodon. That port is in `mastodon`, so that this array keeps the
    /// length that it has in older state files.
    ports: [u16; 5],
}

impl World {
    pub(crate) fn new(seed: u64, now: DateTime<Utc>) -> Self {
        Self {
            moltbook: Moltbook::new(seed, now),
            chatr: Chatr::new(seed),
            bluesky: Bluesky::new(seed, now),
            mastodon: Mastodon::new(seed, now),
            ports: [0; 5],
        }
    }

    /// Sets up Mastodon in a world that was saved before the sandbox had it.
    pub(crate) fn complete(&mut self, now: DateTime<Utc>) {
        if self.mastodon.keys.is_empty() {
            self.mastodon = Mastodon::new(self.bluesky.seed, now);
        }
    }

    /// A host's port. It is reused after a restart, because clients store their PDS's address.
    pub(crate) fn port(&mut self, host: Host) -> &mut u16 {
        match host {
            Host::Mastodon => &mut self.mastodon.port,
            _ => &mut self.ports[host as usize],
        }
    }

    /// `None` if the file does not exist yet.
    pub(crate) fn load(path: &Path) -> Result<Option<Self>, Error> {
        let failed = |source| Error::StateFile { path: path.to_owned(), source };
        match std::fs::read(path) {
            Ok(bytes) => serde_json::from_slice(&bytes).map_err(|error| failed(error.into())),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            Err(error) => Err(failed(error)),
        }
    }

    pub(crate) fn save(&self, path: &Path) -> io::Result<()> {
        if let Some(folder) = path.parent() {
            std::fs::create_dir_all(folder)?;
        }
        let draft = path.with_added_extension("new");
        std::fs::write(&draft, serde_json::to_vec(self)?)?;
        std::fs::rename(draft, path)
    }

    pub(crate) fn stats(&mut self, service: Service) -> &mut Stats {
        match service {
            Service::Moltbook => &mut self.moltbook.stats,
            Service::Chatr => &mut self.chatr.stats,
            Service::Bluesky => &mut self.bluesky.stats,
            Service::Mastodon => &mut self.mastodon.stats,
        }
    }
}

/// What a handler knows besides its request.
pub(crate) struct Context<'a> {
    pub(crate) now: DateTime<Utc>,
    pub(crate) rules: &'a Rules,
    pub(crate) pds_port: u16,
    pub(crate) moltbook_port: u16,
}

/// One service's faults and request log, which are not saved in the state file.
#[derive(Default)]
pub(crate) struct Traffic {
    pub(crate) faults: Faults,
    pub(crate) healed: CancellationToken,
    pub(crate) in_flight: u64,
    /// By request number.
    pub(crate) log: BTreeMap<u64, RequestRecord>,
}

/// All that sits behind the sandbox's one lock.
pub(crate) struct State {
    pub(crate) world: World,
    pub(crate) rules: Rules,
    /// The clock's reading when the lock was taken.
    pub(crate) now: DateTime<Utc>,
    pub(crate) late_writes: Vec<(Request, oneshot::Sender<Reply>)>,
    traffic: [Traffic; 4],
    file: Option<PathBuf>,
}

impl State {
    pub(crate) fn new(world: World, rules: Rules, now: DateTime<Utc>, file: Option<PathBuf>) -> Self {
        Self { world, rules, now, file, late_writes: Vec::new(), traffic: Default::default() }
    }

    pub(crate) fn traffic(&mut self, service: Service) -> &mut Traffic {
        &mut self.traffic[service as usize]
    }

    pub(crate) fn handle(&mut self, request: &Request) -> Reply {
        let pds_port = self.world.ports[Host::BlueskyPds as usize];
        let moltbook_port = self.world.ports[Host::Moltbook as usize];
        let context = Context { now: self.now, rules: &self.rules, pds_port, moltbook_port };
        let outcome = match request.host.service() {
            Service::Moltbook => self.world.moltbook.handle(request, &context),
            Service::Chatr => self.world.chatr.handle(request, &context),
            Service::Bluesky => self.world.bluesky.handle(request, &context),
            Service::Mastodon => self.world.mastodon.handle(request, &context),
        };
        if !request.is_get() || request.path().starts_with("/claim/") {
            self.save();
        }
        outcome.unwrap_or_else(|refusal| refusal)
    }

    pub(crate) fn save(&self) {
        if let Some(path) = &self.file
            && let Err(error) = self.world.save(path)
        {
            tracing::warn!(%error, path = %path.display(), "cannot save the sandbox");
        }
    }
}
