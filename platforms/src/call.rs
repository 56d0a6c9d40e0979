//! [`Call`], through which a platform's client reaches the network, the clock and its stored data during one
//! operation.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{Account, BaseUrl, Error, Http, Method, Request, Result, Time, Zone};

const MAX_MEMORY_BYTES: usize = 256 * 1024;

/// The services behind a [`Call`]: the clock, rate limits and storage. The code that runs a client implements
/// this trait, so that this crate needs to know nothing of actors or the database.
#[async_trait]
pub trait CallServices: Send + Sync + 'static {
    /// The present moment.
    fn now(&self) -> Time;

    /// The operator's time zone.
    fn zone(&self) -> &Zone {
        Zone::utc()
    }

    /// Called before each request, which is not sent if this fails. Returns how long the request may take.
    async fn admit(&self) -> Result<Duration>;

    /// Whether the operation only reads, so that its requests can safely be repeated.
    fn is_reading(&self) -> bool {
        false
    }

    /// Fails if the write under way has been forbidden since it began.
    async fn confirm_write(&self) -> Result<()> {
        Ok(())
    }

    /// Reports that a request got a proper answer from the API.
    fn succeeded(&self);

    /// Reports that the server's rate limit for this kind of operation is used up until the given time.
    fn exhausted(&self, until: Time);

    /// Reports the time on the server's clock, as given in a response.
    fn saw_server_time(&self, _server_time: Time) {}

    /// Takes the credentials that we hold out of a response body.
    fn redact(&self, body: String) -> String;

    /// The stored login.
    async fn load_login(&self) -> Option<String>;

    /// Stores the login, durably.
    async fn save_login(&self, login: String);

    /// The data that the client last saved with `save_memory`. It holds no secret, is included in backups,
    /// and is kept when the credentials change.
    async fn load_memory(&self) -> Result<Option<String>>;

    /// Durably replaces the data that `load_memory` returns.
    async fn save_memory(&self, memory: String) -> Result<()>;
}

/// Gives a platform's client access to the network, the clock and its stored data, for one operation.
#[derive(Clone)]
pub struct Call {
    http: Http,
    services: Arc<dyn CallServices>,
    account: Account,
}

impl Call {
    /// Fails if the write has been forbidden since [`publish`](crate::Platform::publish) began, for example
    /// because the operator paused writing or someone asked the agent to stop. Call this after slow steps
    /// such as uploads, just before the request that publishes.
    pub async fn confirm_write(&self) -> Result<()> {
        self.services.confirm_write().await
    }

    #[doc(hidden)]
    pub fn new(http: Http, services: Arc<dyn CallServices>, account: Account) -> Self {
        Self { http, services, account }
    }

    /// The present moment.
    pub fn now(&self) -> Time {
        self.services.now()
    }

    /// The zone in which a time is worded for the operator or the agent.
    pub(crate) fn zone(&self) -> &Zone {
        self.services.zone()
    }

    /// What is known of our account so far.
    pub fn account(&self) -> &Account {
        &self.account
    }

    /// Starts a request to `base`. Each element of `path` becomes one escaped segment.
    pub fn request(&self, method: Method, base: &BaseUrl, path: &[&str]) -> Request {
        self.http.request(method, base.join(path)).with_services(self.services.clone())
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
        serde_json::from_str(&self.services.load_login().await?).ok()
    }

    /// Keeps tokens across restarts. They are left out of exports.
    pub async fn save_login<T: Serialize>(&self, login: &T) -> Result<()> {
        let login = crate::stored_json(login)
            .map_err(|error| Error::rejected(format!("the login cannot be stored: {error}")))?;
        self.services.save_login(login).await;
        Ok(())
    }

    /// Reports that the server's rate limit lasts until `until`. This is for a limit that the client meets
    /// but does not return as its error, and which would otherwise go unnoticed.
    pub(crate) fn rest_until(&self, until: Time) {
        self.services.exhausted(until);
    }

    /// The data that was last [saved](Self::save_memory), even if the credentials have changed since. Returns
    /// the default if nothing was saved, or if the data does not decode as a `T`.
    pub async fn load_memory<T: DeserializeOwned + Default>(&self) -> Result<T> {
        let stored = self.services.load_memory().await?;
        Ok(stored.and_then(|text| serde_json::from_str(&text).ok()).unwrap_or_default())
    }

    /// Keeps up to 256 KiB of JSON across restarts, and in backups, so it must hold no secret. Calls
    /// can overlap, so hold a lock of your own from loading to saving.
    pub async fn save_memory<T: Serialize>(&self, memory: &T) -> Result<()> {
        let memory = crate::stored_json(memory)
            .map_err(|error| Error::rejected(format!("the platform's memory cannot be stored: {error}")))?;
        if memory.len() > MAX_MEMORY_BYTES {
            let cause =
                format!("the platform's memory is larger than the limit of {} KiB", MAX_MEMORY_BYTES >> 10);
            return Err(Error::rejected(cause));
        }
        self.services.save_memory(memory).await
    }
}
