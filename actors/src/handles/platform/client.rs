//! A platform's client, with its settings and what follows from them.

use std::sync::Arc;
use std::time::Duration;

use moltkeeper_platforms::{ActionKind, Name, Platform, Shape, Spec};
use secrecy::ExposeSecret;
use sha2::{Digest, Sha256};

use crate::records::account::AccountKey;
use crate::{LimitOverrides, Result};

/// Makes a client anew, with the same settings and credentials.
pub type ClientFactory = Arc<dyn Fn() -> Result<Arc<dyn Platform>> + Send + Sync>;

/// A platform with its settings.
#[derive(Clone)]
pub struct PlatformSetup {
    /// The client.
    pub platform: Arc<dyn Platform>,
    /// Replaces the client when its actor is restarted. Without one, the same client carries on.
    pub factory: Option<ClientFactory>,
    /// How long one request may take.
    pub timeout: Duration,
    /// Limits that replace the documented ones.
    pub limits: LimitOverrides,
    /// Our account's name, for a platform that cannot tell us.
    pub name: Option<Name>,
    /// The environment variable that holds its key, if that is known.
    pub key_variable: Option<String>,
    /// What a stored login depends on besides the credentials, such as the server's address.
    pub login_scope: String,
}

#[derive(Clone)]
pub(crate) struct PlatformClient {
    pub(crate) setup: PlatformSetup,
    pub(crate) spec: Spec,
    pub(crate) account: AccountKey,
    /// The key under which the client's login is kept in the store.
    pub(crate) login_key: String,
}

impl PlatformClient {
    pub(crate) fn new(setup: PlatformSetup) -> Self {
        let spec = setup.platform.spec();
        let mut hash = Sha256::new_with_prefix(spec.id.as_str());
        for secret in setup.platform.secrets() {
            hash.update(secret.expose_secret());
        }
        let account = AccountKey(hex::encode(&hash.clone().finalize()[..8]));
        let login_key = hex::encode(&hash.chain_update(&setup.login_scope).finalize()[..16]);
        Self { setup, spec, account, login_key }
    }

    /// The kind whose cooldown a write of `kind` shares. In a chat room, a reply is one more message.
    pub(crate) fn paced_as(&self, kind: ActionKind) -> ActionKind {
        if kind.is_speech() && self.spec.shape == Shape::Stream { ActionKind::Post } else { kind }
    }

    /// The client for a restarted actor. It keeps the old client's account key and login key, even if that
    /// client gained tokens while it ran.
    pub(crate) fn renewed(&self) -> Result<Self> {
        let mut renewed = self.clone();
        if let Some(factory) = &self.setup.factory {
            renewed.setup.platform = factory()?;
        }
        Ok(renewed)
    }
}
