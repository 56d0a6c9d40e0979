//! The built-in clients and the sandbox, with a slow and unreliable network between them.
//!
//! Paused time runs on while a socket is waited for, which would time every request out. So the
//! simulation's thread blocks for each real exchange, which then takes no time at all, and every
//! delay is a sleep before or after it.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use fastrand::Rng;
use moltkeeper::platform::{
    Account, Action, BaseUrl, Call, Error, ErrorKind, FeedQuery, InboxPage, Item, Locator, Name, Outgoing,
    Platform, Prepared, Profile, Receipt, Recognised, Result, SecretString, Spec, Verdict, async_trait,
};
use moltkeeper::sandbox::{Fault, Sandbox, Service, When};
use moltkeeper::{Builder, Clock, Time};
use moltkeeper_platforms::{Bluesky, CallServices, Chatr, Http, Mastodon, MastodonOptions, Moltbook};
use tokio::runtime::Handle;
use tokio::time::{Instant, sleep};
use tokio_util::task::TaskTracker;

use super::crashes::{Crashes, Part};
use super::tally::{Seen, Tally};
use crate::support::World;

/// How long a client waits for the answer to a write. No write is started with less time left.
const TIMEOUT: Duration = Duration::from_secs(8);

pub(super) struct Network {
    sandbox: Sandbox,
    /// A runtime on real time.
    sockets: Handle,
    http: Http,
    clock: Arc<dyn Clock>,
    random: Mutex<Rng>,
    calm: AtomicBool,
    /// The writes whose client is waiting for an answer.
    in_flight: Mutex<Vec<Action>>,
    /// The text of each post or reply that has left, and when it did.
    departures: Mutex<Vec<(String, Instant)>>,
    /// What the clock read when each text first left.
    first_departures: Mutex<BTreeMap<String, Time>>,
    requests: TaskTracker,
    crashes: Arc<Crashes>,
    tally: Tally,
}

/// What happens to one write.
struct Journey {
    there: Duration,
    fault: Option<Fault>,
    back: Duration,
}

impl Network {
    pub(super) fn new(
        seed: u64,
        world: &World,
        sockets: &Handle,
        clock: Arc<dyn Clock>,
        crashes: Arc<Crashes>,
        tally: Tally,
    ) -> Arc<Self> {
        Arc::new(Self {
            sandbox: world.sandbox.clone(),
            sockets: sockets.clone(),
            http: Http::default(),
            clock,
            random: Mutex::new(Rng::with_seed(!seed)),
            calm: false.into(),
            in_flight: Mutex::default(),
            departures: Mutex::default(),
            first_departures: Mutex::default(),
            requests: TaskTracker::new(),
            crashes,
            tally,
        })
    }

    /// Puts each built-in client behind this network.
    pub(super) fn connect(self: &Arc<Self>, builder: Builder) -> Builder {
        Service::ALL.into_iter().fold(builder, |builder, service| {
            let base: BaseUrl = self.sandbox.base_url(service).parse().unwrap();
            let (name, key) = (self.sandbox.agent_name(service).to_owned(), self.sandbox.key(service).into());
            let client: Arc<dyn Platform> = match service {
                Service::Moltbook => Arc::new(Moltbook::new(base, Some(key))),
                Service::Chatr => Arc::new(Chatr::new(base, Some(key), Some(name), None)),
                _ => Arc::new(Bluesky::new(
                    base,
                    self.sandbox.bluesky_public_url().parse().unwrap(),
                    Some((name, key)),
                )),
            };
            let services = Arc::new(PlainServices { clock: self.clock.clone(), login: Mutex::default() });
            builder.platform(Distant { service, client, services, network: self.clone() })
        })
    }

    /// Puts Mastodon, which is off by default, behind this network too.
    pub(super) fn connect_mastodon(self: &Arc<Self>, builder: Builder) -> Builder {
        let service = Service::Mastodon;
        let (base, key) = (self.sandbox.base_url(service).parse().unwrap(), self.sandbox.key(service).into());
        let client = Arc::new(Mastodon::new(base, key, MastodonOptions::default()));
        let services = Arc::new(PlainServices { clock: self.clock.clone(), login: Mutex::default() });
        builder.platform(Distant { service, client, services, network: self.clone() })
    }

    /// Whether a write of `text` has left and has not been answered.
    pub(super) fn carries(&self, text: &str) -> bool {
        self.in_flight.lock().unwrap().iter().any(|action| action.text() == Some(text))
    }

    pub(super) fn departures(&self) -> Vec<(String, Instant)> {
        self.departures.lock().unwrap().clone()
    }

    pub(super) fn first_departure(&self, text: &str) -> Time {
        self.first_departures.lock().unwrap()[text]
    }

    pub(super) fn is_busy(&self) -> bool {
        !self.in_flight.lock().unwrap().is_empty()
    }

    /// Waits until every request has arrived.
    pub(super) async fn drain(&self) {
        self.requests.close();
        self.requests.wait().await;
        self.requests.reopen();
    }

    /// From now on nothing is slow or lost.
    pub(super) fn calm_down(&self) {
        self.calm.store(true, Ordering::Relaxed);
    }

    fn journey(&self) -> Journey {
        let random = &mut *self.random.lock().unwrap();
        let (mut there, mut back) = (random.u64(1..900), random.u64(1..900));
        let mut fault = None;
        match random.u32(..100) {
            _ if self.calm.load(Ordering::Relaxed) => (there, back) = (1, 1),
            0..15 => there = random.u64(3_000..7_000),
            15..35 => back = random.u64(3_000..7_000),
            35..41 => there = random.u64(8_001..25_000),
            41..47 => back = 60_000,
            47..52 => fault = Some(Fault::ReplyLost),
            52..56 => fault = Some(Fault::StoredThen504),
            56..62 => fault = Some(Fault::WriteDropped),
            62..67 => fault = Some(Fault::RateLimited(Duration::from_secs(random.u64(1..20)))),
            _ => {}
        }
        Journey { there: Duration::from_millis(there), fault, back: Duration::from_millis(back) }
    }

    fn exchange<T: Send>(&self, request: impl Future<Output = T> + Send) -> T {
        std::thread::scope(|scope| scope.spawn(|| self.sockets.block_on(request)).join().unwrap())
    }
}

/// A built-in client at the far end of the network.
#[derive(Clone)]
struct Distant {
    service: Service,
    client: Arc<dyn Platform>,
    services: Arc<PlainServices>,
    network: Arc<Network>,
}

impl Distant {
    fn own(&self, call: &Call) -> Call {
        Call::new(self.network.http.clone(), self.services.clone(), call.account().clone())
    }

    async fn read<T: Send>(&self, request: impl Future<Output = T> + Send) -> T {
        let delay = self.network.random.lock().unwrap().u64(1..300);
        sleep(Duration::from_millis(delay)).await;
        self.network.crashes.strike(Part::Client);
        self.network.exchange(request)
    }

    /// A request that has left arrives, whatever becomes of its sender.
    async fn write<T: Send + 'static>(
        &self,
        when: When,
        request: impl Future<Output = Result<T>> + Send + 'static,
    ) -> Result<T> {
        let (network, service) = (self.network.clone(), self.service);
        let Journey { there, fault, back } = network.journey();
        let lost = back > TIMEOUT || matches!(fault, Some(Fault::ReplyLost | Fault::StoredThen504));
        network.tally.note_if(lost, Seen::LostAnswer);
        network.tally.note_if(fault == Some(Fault::WriteDropped), Seen::LostRequest);
        network.tally.note_if(there > TIMEOUT, Seen::LateArrival);
        network.tally.note_if((TIMEOUT / 4..TIMEOUT).contains(&(there + back)), Seen::SlowAnswer);
        let arrival = self.network.requests.spawn(async move {
            sleep(there).await;
            fault.into_iter().for_each(|fault| network.sandbox.inject(service, fault, when.clone()));
            let answer = network.exchange(request);
            network.sandbox.heal(service).unwrap();
            answer
        });
        let answered = tokio::time::timeout(TIMEOUT, async {
            let answer = arrival.await.unwrap();
            sleep(back).await;
            answer
        });
        let answer =
            answered.await.unwrap_or_else(|_| Err(Error::new(ErrorKind::Timeout, "no answer in time")));
        self.network.crashes.strike(Part::Client);
        answer
    }
}

/// Lists a write as in flight until it is dropped.
struct Flight<'a>(&'a Network, &'a Action);

impl Drop for Flight<'_> {
    fn drop(&mut self) {
        self.0.in_flight.lock().unwrap().retain(|action| action != self.1);
    }
}

#[async_trait]
impl Platform for Distant {
    fn spec(&self) -> Spec {
        self.client.spec()
    }

    fn secrets(&self) -> Vec<SecretString> {
        self.client.secrets()
    }

    fn vet(&self, action: &Action, account: &Account) -> Result<()> {
        self.client.vet(action, account)
    }

    async fn feed(&self, call: &Call, query: &FeedQuery) -> Result<Vec<Item>> {
        self.read(self.client.feed(&self.own(call), query)).await
    }

    async fn account(&self, call: &Call) -> Result<Account> {
        self.read(self.client.account(&self.own(call))).await
    }

    async fn item(&self, call: &Call, locator: &Locator) -> Result<Item> {
        self.read(self.client.item(&self.own(call), locator)).await
    }

    fn recognise(&self, text: &str) -> Option<Recognised> {
        self.client.recognise(text)
    }

    fn recognise_account(&self, text: &str) -> Option<Name> {
        self.client.recognise_account(text)
    }

    async fn inbox(&self, call: &Call, cursor: Option<&str>) -> Result<InboxPage> {
        self.read(self.client.inbox(&self.own(call), cursor)).await
    }

    async fn profile(&self, call: &Call, name: Option<&str>) -> Result<Profile> {
        self.read(self.client.profile(&self.own(call), name)).await
    }

    async fn prepare(&self, call: &Call, action: &Action) -> Result<Prepared> {
        self.read(self.client.prepare(&self.own(call), action)).await
    }

    async fn find(&self, call: &Call, write: &Outgoing) -> Result<Option<Receipt>> {
        self.read(self.client.find(&self.own(call), write)).await
    }

    async fn publish(&self, call: &Call, write: &Outgoing) -> Result<Receipt> {
        self.network.in_flight.lock().unwrap().push(write.action.clone());
        let text = write.action.text().map(str::to_owned);
        if let Some(text) = text {
            self.network.departures.lock().unwrap().push((text.clone(), Instant::now()));
            self.network.first_departures.lock().unwrap().entry(text).or_insert(self.network.clock.now());
        }
        let _flight = Flight(&self.network, &write.action);
        let (client, call, write) = (self.client.clone(), self.own(call), write.clone());
        self.write(When::next(1).writes(), async move { client.publish(&call, &write).await }).await
    }

    async fn answer(&self, call: &Call, code: &Name, answer: f64) -> Result<Verdict> {
        let (client, call, code) = (self.client.clone(), self.own(call), code.clone());
        self.write(When::next(1).path("verify"), async move { client.answer(&call, &code, answer).await })
            .await
    }
}

/// Serves a client without asking an actor, since none can answer during an exchange.
struct PlainServices {
    clock: Arc<dyn Clock>,
    login: Mutex<Option<String>>,
}

#[async_trait]
impl CallServices for PlainServices {
    fn now(&self) -> Time {
        self.clock.now()
    }

    async fn admit(&self) -> Result<Duration> {
        Ok(Duration::from_secs(60))
    }

    fn succeeded(&self) {}

    fn exhausted(&self, _: Time) {}

    fn redact(&self, body: String) -> String {
        body
    }

    async fn load_login(&self) -> Option<String> {
        self.login.lock().unwrap().clone()
    }

    async fn save_login(&self, login: String) {
        *self.login.lock().unwrap() = Some(login);
    }

    async fn load_memory(&self) -> Result<Option<String>> {
        Ok(None)
    }

    async fn save_memory(&self, _: String) -> Result<()> {
        Ok(())
    }
}
