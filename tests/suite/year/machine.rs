//! The machine that moltkeeper runs on: a clock that can be wrong, and a store that can be lost.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use moltkeeper::platform::async_trait;
use moltkeeper::{Clock, Time};

use crate::support::{Agent, World};

/// The world's time, plus an error that the sandbox does not share.
struct OwnClock {
    right: Arc<dyn Clock>,
    ahead: Mutex<Duration>,
}

#[async_trait]
impl Clock for OwnClock {
    fn now(&self) -> Time {
        self.right.now() + *self.ahead.lock().unwrap()
    }

    async fn sleep_until(&self, moment: Time) {
        let ahead = *self.ahead.lock().unwrap();
        self.right.sleep_until(moment - ahead).await;
    }
}

pub(super) struct Machine<'a> {
    world: &'a World,
    clock: Arc<OwnClock>,
    running: Option<Agent>,
}

impl<'a> Machine<'a> {
    pub(super) async fn new(world: &'a World) -> Self {
        let clock = Arc::new(OwnClock { right: world.clock(), ahead: Mutex::default() });
        let mut machine = Self { world, clock, running: None };
        machine.start().await;
        machine
    }

    pub(super) fn agent(&self) -> &Agent {
        self.running.as_ref().unwrap()
    }

    pub(super) async fn restart(&mut self) {
        self.stop().await;
        self.start().await;
    }

    /// Zero puts the clock right.
    pub(super) fn set_clock_ahead(&self, by: Duration) {
        *self.clock.ahead.lock().unwrap() = by;
    }

    pub(super) async fn back_up(&self) {
        self.agent().command(&["export", &self.backup()]).await.ok();
    }

    /// Replaces the store with the last backup, as the manual says to.
    pub(super) async fn restore(&mut self) {
        self.stop().await;
        let aside = tempfile::tempdir_in(self.world.folder()).unwrap();
        std::fs::rename(self.world.home().join("store"), aside.path().join("store")).unwrap();
        self.start().await;
        self.agent().command(&["import", &self.backup()]).await.ok();
    }

    fn backup(&self) -> String {
        self.world.folder().join("backup.jsonl").display().to_string()
    }

    async fn start(&mut self) {
        let keeper = self.world.builder().clock(self.clock.clone()).start().await.unwrap();
        self.running = Some(Agent::Embedded(keeper));
    }

    async fn stop(&mut self) {
        self.running.take().unwrap().close().await;
    }
}
