//! The tests' fixture: a sandbox, and the `CallServices` for the client, which share one manual clock.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use async_trait::async_trait;
use moltkeeper_platforms::{
    Account, Action, BaseUrl, Call, CallServices, Clock, Direction, Http, Item, Locator, ManualClock,
    Outgoing, Platform, Receipt, Result, Time,
};
use moltkeeper_sandbox::{Fault, Sandbox, Service, When};

pub(crate) struct TestServices {
    pub(crate) clock: ManualClock,
    pub(crate) login: Mutex<Option<String>>,
}

#[async_trait]
impl CallServices for TestServices {
    fn now(&self) -> Time {
        self.clock.now()
    }

    async fn admit(&self) -> Result<Duration> {
        Ok(Duration::from_secs(120))
    }

    fn succeeded(&self) {}

    fn exhausted(&self, _until: Time) {}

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

    async fn save_memory(&self, _memory: String) -> Result<()> {
        unreachable!("only Mastodon's uploads and declared clients keep a memory, and neither is tested here")
    }
}

pub(crate) struct Rig {
    pub(crate) sandbox: Sandbox,
    pub(crate) services: Arc<TestServices>,
    pub(crate) call: Call,
    service: Service,
}

impl Rig {
    /// An empty world without rate limits.
    pub(crate) async fn new(service: Service) -> Self {
        let clock = ManualClock::new("2026-10-07T09:00:00Z".parse().unwrap());
        let services = Arc::new(TestServices { clock, login: Mutex::default() });
        let shared = services.clone();
        let builder = Sandbox::builder().clock(Arc::new(move || shared.now()));
        let sandbox = builder.rules(|rules| rules.set_limits(false)).start().await.unwrap();
        let call = Call::new(Http::default(), services.clone(), Account::default());
        Self { sandbox, services, call, service }
    }

    pub(crate) fn base(&self) -> BaseUrl {
        self.sandbox.base_url(self.service).parse().unwrap()
    }

    pub(crate) fn fail(&self, fault: Fault, when: When) {
        self.sandbox.inject(self.service, fault, when);
    }

    /// Makes this the answer to the next request.
    pub(crate) fn can(&self, status: u16, body: impl ToString) {
        self.fail(Fault::Canned { status, body: body.to_string() }, When::next(1));
    }

    pub(crate) fn seconds_until(&self, end: Option<Time>) -> i64 {
        (end.unwrap() - self.call.now()).num_seconds()
    }
}

pub(crate) async fn prepare(client: &impl Platform, call: &Call, action: Action) -> Result<Outgoing> {
    client.vet(&action, call.account())?;
    let prepared = client.prepare(call, &action).await?;
    Ok(Outgoing::new(action, prepared, call.now()))
}

pub(crate) async fn send(client: &impl Platform, call: &Call, action: Action) -> Result<Receipt> {
    client.publish(call, &prepare(client, call, action).await?).await
}

pub(crate) fn at(locator: &str) -> Locator {
    locator.parse().unwrap()
}

pub(crate) fn say(text: &str) -> Action {
    Action::post(text.into(), None, None, None)
}

pub(crate) fn reply(to: &str, text: &str) -> Action {
    Action::reply(at(to), text.into())
}

pub(crate) fn upvote(id: &str) -> Action {
    Action::vote(id.parse().unwrap(), false, Direction::Up)
}

pub(crate) fn follow(name: &str, follow: bool) -> Action {
    Action::follow(name.into(), follow)
}

pub(crate) fn texts(items: &[Item]) -> Vec<&str> {
    items.iter().map(|item| item.text.raw()).collect()
}
