//! What a platform is handed for one piece of work.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{Account, BaseUrl, Error, ErrorKind, Http, Method, Request, Result, Time};

const MAX_MEMORY_BYTES: usize = 256 * 1024;

/// The side of a [`Call`] that the platform's actor provides.
#[async_trait]
pub trait Host: Send + Sync + 'static {
    /// The present moment.
    fn now(&self) -> Time;

    /// Asked before each request. Returns how long the request may take.
    async fn admit(&self) -> Result<Duration>;

    /// Whether the work is a read, whose requests can do no harm if they are made twice.
    fn is_reading(&self) -> bool {
        false
    }

    /// Fails if the write under way has been forbidden since it began.
    async fn confirm_write(&self) -> Result<()> {
        Ok(())
    }

    /// A request got a proper answer from the API.
    fn succeeded(&self);

    /// The server says that nothing is left of this budget before `until`.
    fn exhausted(&self, until: Time);

    /// An answer has arrived, and the server's clock read `server_time`.
    fn saw_server_time(&self, _server_time: Time) {}

    /// Takes the credentials that we hold out of a response body.
    fn redact(&self, body: String) -> String;

    /// The stored login.
    async fn load_login(&self) -> Option<String>;

    /// Stores the login, durably.
    async fn save_login(&self, login: String);

    /// What the platform has stored that is no secret. It is in backups, and outlasts a change of key.
    async fn load_memory(&self) -> Result<Option<String>>;

    /// Replaces that, durably.
    async fn save_memory(&self, memory: String) -> Result<()>;
}

/// A platform's way to the network, the clock and what it has stored.
#[derive(Clone)]
pub struct Call {
    http: Http,
    host: Arc<dyn Host>,
    account: Account,
}

impl Call {
    /// Fails if the operator or a reader has forbidden the write since [`publish`](crate::Platform::publish)
    /// began. Ask after slow steps such as uploads, just before the request that publishes.
    pub async fn confirm_write(&self) -> Result<()> {
        self.host.confirm_write().await
    }

    #[doc(hidden)]
    pub fn new(http: Http, host: Arc<dyn Host>, account: Account) -> Self {
        Self { http, host, account }
    }

    /// The present moment.
    pub fn now(&self) -> Time {
        self.host.now()
    }

    /// What is known of our account so far.
    pub fn account(&self) -> &Account {
        &self.account
    }

    /// Starts a request to `base`. Each element of `path` becomes one escaped segment.
    pub fn request(&self, method: Method, base: &BaseUrl, path: &[&str]) -> Request {
        self.http.request(method, base.join(path)).hosted_by(self.host.clone())
    }

    /// Starts a GET request.
    pub fn get(&self, base: &BaseUrl, path: &[&str]) -> Request {
        self.request(Method::GET, base, path)
    }

    /// Starts a POST request.
    pub fn post(&self, base: &BaseUrl, path: &[&str]) -> Request {
        self.request(Method::POST, base, path)
    }

    /// The login that was last [saved](Self::save_login) under the present credentials.
    pub async fn load_login<T: DeserializeOwned>(&self) -> Option<T> {
        serde_json::from_str(&self.host.load_login().await?).ok()
    }

    /// Keeps tokens across restarts. They are left out of exports.
    pub async fn save_login<T: Serialize>(&self, login: &T) -> Result<()> {
        let login = crate::stored_json(login).map_err(|error| {
            Error::new(ErrorKind::Rejected, format!("the login cannot be stored: {error}"))
        })?;
        self.host.save_login(login).await;
        Ok(())
    }

    /// Passes on a rate limit that the client does not return as its error.
    pub(crate) fn rest_until(&self, until: Time) {
        self.host.exhausted(until);
    }

    /// What was last [saved](Self::save_memory), under any credentials. If there is none, or it does
    /// not read as a `T`, the default.
    pub async fn load_memory<T: DeserializeOwned + Default>(&self) -> Result<T> {
        let stored = self.host.load_memory().await?;
        Ok(stored.and_then(|text| serde_json::from_str(&text).ok()).unwrap_or_default())
    }

    /// Keeps up to 256 KiB of JSON across restarts, and in backups, so it must hold no secret. Calls
    /// can overlap, so hold a lock of your own from loading to saving.
    pub async fn save_memory<T: Serialize>(&self, memory: &T) -> Result<()> {
        let memory = crate::stored_json(memory).map_err(|error| {
            Error::new(ErrorKind::Rejected, format!("the platform's memory cannot be stored: {error}"))
        })?;
        if memory.len() > MAX_MEMORY_BYTES {
            let cause =
                format!("the platform's memory is larger than the limit of {} KiB", MAX_MEMORY_BYTES >> 10);
            return Err(Error::new(ErrorKind::Rejected, cause));
        }
        self.host.save_memory(memory).await
    }
}
