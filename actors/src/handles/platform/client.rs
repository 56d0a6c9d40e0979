//! The part of a platform that outlives its actor: the client, the permits and the write turn.

use std::sync::atomic::AtomicU32;
use std::sync::{Arc, PoisonError, RwLock};
use std::time::Duration;

use moltkeeper_platforms::{Account, Limits, Name, Platform, PlatformId, Spec, Time};
use ractor::ActorRef;
use secrecy::ExposeSecret;
use sha2::{Digest, Sha256};
use tokio::sync::{Mutex, Semaphore, watch};

use super::Message;
use crate::LimitOverrides;
use crate::records::account::AccountKey;

/// Calls that may be using one platform at once. More are refused, so a stalled platform cannot
/// take the others' room.
pub(crate) const CALLS_PER_PLATFORM: usize = 128;

/// A platform with its settings.
#[derive(Clone)]
pub struct PlatformSetup {
    /// The client.
    pub platform: Arc<dyn Platform>,
    /// How long one request may take.
    pub timeout: Duration,
    /// Limits that replace the documented ones.
    pub limits: LimitOverrides,
    /// Our account's name, for a platform that cannot tell us.
    pub name: Option<Name>,
    /// What a stored login depends on besides the credentials, such as the server's address.
    pub login_scope: String,
}

/// A client with what follows from it.
pub(crate) struct Mounted {
    pub(crate) setup: PlatformSetup,
    pub(crate) spec: Spec,
    pub(crate) account: AccountKey,
    pub(crate) login_key: String,
}

impl Mounted {
    fn new(setup: PlatformSetup) -> Self {
        let spec = setup.platform.spec();
        let mut hash = Sha256::new_with_prefix(spec.id.as_str());
        for secret in setup.platform.secrets() {
            hash.update(secret.expose_secret());
        }
        let account = AccountKey(hex::encode(&hash.clone().finalize()[..8]));
        let login_key = hex::encode(&hash.chain_update(&setup.login_scope).finalize()[..16]);
        Self { setup, spec, account, login_key }
    }

    pub(crate) fn limits(&self, account: &Account, now: Time) -> Limits {
        self.setup.limits.over(self.spec.limits_for(account, now))
    }
}

pub(crate) struct Station {
    pub(crate) id: PlatformId,
    mounted: RwLock<Arc<Mounted>>,
    /// What is known of our account, as the store holds it. `None` until it is loaded.
    pub(crate) known: Mutex<Option<crate::records::account::KnownAccount>>,
    /// Held while the platform is asked about our account, so that parallel calls ask once.
    pub(crate) account_turn: Mutex<()>,
    /// Empty while the supervisor restarts the actor.
    pub(crate) actor: watch::Sender<Option<ActorRef<Message>>>,
    pub(crate) permits: Arc<Semaphore>,
    /// Held from a write's last check until its outcome is recorded, so writes go singly.
    pub(crate) write_turn: Mutex<()>,
    pub(crate) restarts: AtomicU32,
}

impl Station {
    pub(crate) fn new(setup: PlatformSetup) -> Self {
        let mounted = Mounted::new(setup);
        Self {
            id: mounted.spec.id.clone(),
            mounted: RwLock::new(Arc::new(mounted)),
            known: Mutex::default(),
            account_turn: Mutex::default(),
            actor: watch::Sender::new(None),
            permits: Arc::new(Semaphore::new(CALLS_PER_PLATFORM)),
            write_turn: Mutex::default(),
            restarts: AtomicU32::new(0),
        }
    }

    pub(crate) fn mounted(&self) -> Arc<Mounted> {
        self.mounted.read().unwrap_or_else(PoisonError::into_inner).clone()
    }

    /// Swaps in a client that has credentials.
    pub(crate) async fn mount(&self, setup: PlatformSetup) {
        let mut known = self.known.lock().await;
        *self.mounted.write().unwrap_or_else(PoisonError::into_inner) = Arc::new(Mounted::new(setup));
        *known = None;
    }
}
