//! `PlatformHandle`, through which one call uses one platform. It asks the platform's actor for permits, runs
//! requests on the client within the call's deadline, and reports the outcomes back.

mod account;
mod client;
mod job;
mod messages;
mod server_time;
mod services;

use std::sync::Arc;
use std::time::Duration;

use futures::future::BoxFuture;
use moltkeeper_platforms::{Action, Locator, Name, Platform, PlatformId, Spec, Time, Zone};
use tokio::sync::{Semaphore, oneshot, watch};

use super::address::Address;
use super::sender::SenderMessage;
use super::usage::PlatformUsage;
use super::{CallInfo, Features, Origin, Platforms, Shared, State, Vault};
use crate::records::account::AccountKey;
use crate::{Failure, Policy, Result, SyncMutex, Tx};
pub(crate) use client::PlatformClient;
pub use client::{ClientFactory, PlatformSetup};
pub(crate) use messages::{Admission, Gate, JobKind, Message, Permit, Reservation};
pub use messages::{CircuitChange, PlatformView};

/// The most calls that may be making requests to one platform at once. More are refused, so that a stalled
/// platform cannot use up the gateway's slots for calls to other platforms.
pub(crate) const CALLS_PER_PLATFORM: usize = 128;

/// Where one platform's two actors are reached, across their restarts.
pub(crate) struct PlatformAddress {
    pub(crate) id: PlatformId,
    pub(crate) actor: Address<Message>,
    pub(crate) sender: Address<SenderMessage>,
    /// The client in use. Only the platform actor replaces it; handles read its fixed facts here.
    pub(crate) client: watch::Sender<Arc<PlatformClient>>,
    pub(super) slots: Arc<Semaphore>,
    server_clock: SyncMutex<server_time::Comparison>,
}

impl PlatformAddress {
    pub(crate) fn new(setup: PlatformSetup) -> Self {
        let client = PlatformClient::new(setup);
        Self {
            id: client.spec.id.clone(),
            actor: Address::default(),
            sender: Address::default(),
            client: watch::Sender::new(Arc::new(client)),
            slots: Arc::new(Semaphore::new(CALLS_PER_PLATFORM)),
            server_clock: SyncMutex::default(),
        }
    }
}

/// A platform, as one call sees it.
#[derive(Clone)]
pub struct PlatformHandle {
    platforms: Platforms,
    pub(crate) address: Arc<PlatformAddress>,
    client: Arc<PlatformClient>,
}

impl PlatformHandle {
    pub(super) fn new(platforms: Platforms, address: Arc<PlatformAddress>) -> Self {
        let client = address.client.borrow().clone();
        Self { platforms, address, client }
    }

    /// The platform's name.
    pub fn id(&self) -> &PlatformId {
        &self.address.id
    }

    /// The platform's fixed facts.
    pub fn spec(&self) -> &Spec {
        &self.client.spec
    }

    /// The [`spec`](Self::spec) with the limits that the server has now, where those vary.
    pub async fn current_spec(&self) -> Result<Spec> {
        if !self.spec().limits_vary {
            return Ok(self.spec().clone());
        }
        self.read(|client, call| async move { client.learn_limits(&call).await.map(|()| client.spec()) })
            .await
    }

    /// The [`spec`](Self::spec) with the limits that the client has last learned.
    pub fn last_spec(&self) -> Spec {
        if self.spec().limits_vary { self.client.setup.platform.spec() } else { self.spec().clone() }
    }

    /// A digest that identifies the credentials in use.
    pub fn account_key(&self) -> &AccountKey {
        &self.client.account
    }

    /// The page where a person can see an item.
    pub fn web_url(&self, item: &Locator) -> Option<String> {
        self.client.setup.platform.web_url(item)
    }

    /// The text of `action` as readers will see it. `addressee` is the author of the item that it replies to.
    pub fn final_text(&self, action: &Action, addressee: Option<&Name>) -> Option<String> {
        let changed = self.client.setup.platform.final_text(action, addressee);
        changed.or_else(|| action.text().map(str::to_owned))
    }

    /// The present moment, by the injected clock.
    pub fn now(&self) -> Time {
        self.platforms.now()
    }

    /// The operator's time zone.
    pub fn zone(&self) -> &Zone {
        self.state().zone()
    }

    /// How long this handle may still start requests.
    pub fn time_left(&self) -> Duration {
        self.platforms.time_left()
    }

    /// The same platform with a deadline at most `time` from now. Its requests fail rather than wait for a
    /// spent budget.
    #[must_use]
    pub fn within(&self, time: Duration) -> Self {
        Self { platforms: self.platforms.within(time), ..self.clone() }
    }

    /// The same platform for bulk reading. Its requests fail rather than wait for the read budget, and leave
    /// a tenth of that budget for whatever the agent does next.
    #[must_use]
    pub fn sparing(&self) -> Self {
        Self { platforms: self.platforms.sparing(), ..self.clone() }
    }

    pub(crate) fn for_takedown(&self) -> Self {
        Self { platforms: self.platforms.for_takedown(), ..self.clone() }
    }

    /// Whether a request of this very call has succeeded, which the breaker learns only when the call ends.
    pub fn has_answered(&self) -> bool {
        self.platforms.usage.has_succeeded(self.id())
    }

    /// Whether this call has made a request here.
    pub(crate) fn has_asked(&self) -> bool {
        self.usage().tally.lock().api.requests > 0
    }

    /// The circuit and the budgets. Makes no request.
    pub async fn view(&self) -> Result<PlatformView> {
        self.ask(Message::View).await
    }

    /// Changes the circuit, and returns once that is stored.
    pub async fn set_circuit(&self, change: CircuitChange) -> Result<PlatformView> {
        let by_agent = self.call().origin() == Origin::Agent;
        let view =
            self.ask(|reply| Message::ChangeCircuit { change: change.clone(), by_agent, reply }).await??;
        self.state().read(|_| Ok(())).await?;
        Ok(view)
    }

    /// Makes the actor take up its stored records, after a backup has replaced them.
    pub async fn reload(&self) -> Result<()> {
        self.ask(Message::Reload).await?
    }

    /// The store.
    pub fn state(&self) -> &State {
        &self.platforms.shared.state
    }

    /// As [`State::read`]. `work` is also given the id of the platform that it is done on.
    pub fn read_store<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Tx, &PlatformId) -> Result<T> + Send + 'static,
    ) -> BoxFuture<'_, Result<T>> {
        let id = self.id().clone();
        self.state().read(move |tx| work(tx, &id))
    }

    /// As [`State::write`]. `work` is also given the id of the platform that it is done on.
    pub fn write_store<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Tx, &PlatformId) -> Result<T> + Send + 'static,
    ) -> BoxFuture<'_, Result<T>> {
        let id = self.id().clone();
        self.state().write(move |tx| work(tx, &id))
    }

    /// The engine's rules.
    pub fn policy(&self) -> &Policy {
        &self.platforms.shared.policy
    }

    /// The features.
    pub fn features(&self) -> &Features {
        self.platforms.features()
    }

    /// All platforms, as this call sees them.
    pub fn platforms(&self) -> &Platforms {
        &self.platforms
    }

    /// The client, for the questions that take no request.
    pub fn client(&self) -> &Arc<dyn Platform> {
        &self.client.setup.platform
    }

    /// The credentials that we hold.
    pub fn vault(&self) -> &Vault {
        &self.platforms.shared.vault
    }

    pub(crate) fn shared(&self) -> &Shared {
        &self.platforms.shared
    }

    /// The call that this handle belongs to.
    pub fn call(&self) -> &CallInfo {
        &self.platforms.call
    }

    /// Whether `moment` is soon enough for this call to wait for it.
    pub(crate) fn would_wait_until(&self, moment: Time) -> bool {
        self.platforms.would_wait_until(moment)
    }

    /// Waits for `moment` if it is soon enough. Returns whether it came.
    async fn wait_until(&self, moment: Time) -> bool {
        self.would_wait_until(moment)
            && tokio::select! {
                biased;
                () = self.call().interrupted() => false,
                () = self.state().clock.sleep_until(moment) => true,
            }
    }

    /// Notes that the call did more here than look at the inbox.
    pub fn mark_engaged(&self) {
        self.usage().tally.lock().engaged = true;
    }

    fn usage(&self) -> Arc<PlatformUsage> {
        self.platforms.usage.of(&self.address)
    }

    pub(crate) async fn ask<T>(&self, question: impl Fn(oneshot::Sender<T>) -> Message) -> Result<T> {
        self.address.actor.ask(question).await.ok_or_else(|| self.crashed())
    }

    pub(crate) fn tell(&self, message: Message) {
        self.address.actor.tell(message);
    }

    fn crashed(&self) -> Failure {
        Failure::internal(format!("{}'s client crashed and is being restarted; call again", self.id()))
    }
}
