//! Trying credentials before they are saved.
//!
//! These requests do not pass through the owner, which may be running with other credentials, and whose
//! records should not hold a mistyped key against the account.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use moltkeeper_actors::checks::Secrets;
use moltkeeper_actors::{PlatformSetup, SyncMutex};
use moltkeeper_platforms::{Account, Call, CallServices, Http, Name, Result, Shape, Time};

/// What a login that works has shown.
pub(super) struct Login {
    pub(super) name: Option<Name>,
    pub(super) lacks_bot_label: bool,
}

pub(super) async fn try_out(setup: &PlatformSetup) -> Result<Login> {
    let (client, call) = (&setup.platform, call(setup));
    let account = client.account(&call).await?;
    let has_labels = client.spec().shape == Shape::Microblog;
    let profile = if has_labels { client.profile(&call, None).await.ok() } else { None };
    Ok(Login { name: account.name, lacks_bot_label: profile.is_some_and(|own| own.bot_label == Some(false)) })
}

/// A way to the network for the client of `setup`, which stores nothing.
pub(super) fn call(setup: &PlatformSetup) -> Call {
    let secrets = Secrets::new(setup.platform.secrets());
    let services = Unstored { timeout: setup.timeout, secrets, login: SyncMutex::new(None) };
    Call::new(Http::default(), Arc::new(services), Account::default())
}

struct Unstored {
    timeout: Duration,
    secrets: Secrets,
    login: SyncMutex<Option<String>>,
}

#[async_trait]
impl CallServices for Unstored {
    fn now(&self) -> Time {
        chrono::Utc::now()
    }

    async fn admit(&self) -> Result<Duration> {
        Ok(self.timeout)
    }

    fn succeeded(&self) {}

    fn exhausted(&self, _until: Time) {}

    fn redact(&self, body: String) -> String {
        self.secrets.redact(body)
    }

    async fn load_login(&self) -> Option<String> {
        self.login.lock().clone()
    }

    async fn save_login(&self, login: String) {
        *self.login.lock() = Some(login);
    }

    async fn load_memory(&self) -> Result<Option<String>> {
        Ok(None)
    }

    async fn save_memory(&self, _memory: String) -> Result<()> {
        Ok(())
    }
}
