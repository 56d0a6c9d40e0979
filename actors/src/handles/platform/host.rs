//! What a client's requests pass through: the read budget, the deadline, and what it stores.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use async_trait::async_trait;
use moltkeeper_platforms::{Error, ErrorKind, Host, Limits, PlatformId, Result, Time};

use super::{Lane, Message, PlatformHandle, Visit};
use crate::rules::pacing::Budget;
use crate::{Durability, Table};

const LOGINS: Table<String, String> = Table::new("secret.login");
const MEMORIES: Table<PlatformId, String> = Table::new("platform.memory");

/// A request with less time than this would fail for no fault of the platform's.
const LEAST_TIME: Duration = Duration::from_millis(500);

pub(super) struct JobHost {
    pub(super) link: PlatformHandle,
    pub(super) visit: Arc<Visit>,
    pub(super) lane: Lane,
    limits: Limits,
    /// A request of this job left.
    pub(super) asked: AtomicBool,
    /// A request of this job got a proper answer.
    pub(super) succeeded: AtomicBool,
    /// Our own read budget stopped a request, so the rate limit in the error is not the server's.
    pub(super) held_back: AtomicBool,
}

impl JobHost {
    pub(super) fn new(link: PlatformHandle, visit: Arc<Visit>, lane: Lane, limits: Limits) -> Self {
        Self {
            link,
            visit,
            lane,
            limits,
            asked: false.into(),
            succeeded: false.into(),
            held_back: false.into(),
        }
    }

    async fn wait_for_read_budget(&self) -> Result<()> {
        let ctx = self.link.ctx();
        let limits = self.limits;
        let spare = if ctx.is_sparing() { limits.reads_per_minute / 10 } else { 0 };
        loop {
            let asked = self.link.ask(|reply| Message::AdmitRead { limits, spare, reply }).await;
            let Some(until) = asked.map_err(|failure| Error::new(ErrorKind::OutOfTime, failure.cause))?
            else {
                return Ok(());
            };
            if !ctx.wait_until(until).await {
                self.held_back.store(true, Ordering::Relaxed);
                return Err(Error::new(
                    ErrorKind::RateLimited,
                    "the read budget is spent, so nothing was sent",
                )
                .with_until(Some(until)));
            }
        }
    }
}

#[async_trait]
impl Host for JobHost {
    fn now(&self) -> Time {
        self.link.ctx().now()
    }

    async fn admit(&self) -> Result<Duration> {
        if matches!(self.lane, Lane::Read | Lane::Probe) {
            self.wait_for_read_budget().await?;
        }
        let time_left = self.link.ctx().time_left();
        if time_left < LEAST_TIME {
            return Err(Error::new(ErrorKind::OutOfTime, "this call had no time left for another request"));
        }
        self.asked.store(true, Ordering::Relaxed);
        self.visit.tally().api.requests += 1;
        Ok(time_left.min(self.link.mounted.setup.timeout))
    }

    fn succeeded(&self) {
        self.succeeded.store(true, Ordering::Relaxed);
        self.visit.tally().succeeded = true;
    }

    fn exhausted(&self, until: Time) {
        match self.lane {
            // The limit was our own, which needs no hold.
            _ if self.held_back.load(Ordering::Relaxed) => {}
            Lane::Read | Lane::Probe => self.link.tell(Message::Hold(Budget::Reads, until)),
            Lane::Write(_) => self.link.tell(Message::Hold(Budget::Writes, until)),
            Lane::Urgent => {}
        }
    }

    fn redact(&self, body: String) -> String {
        let configured = self.link.ctx().shared().vault().configured();
        configured.redact(body)
    }

    async fn load_login(&self) -> Option<String> {
        let key = self.link.mounted.login_key.clone();
        self.link.ctx().state().read(move |tx| tx.get(&LOGINS, &key)).await.ok()?
    }

    async fn save_login(&self, login: String) {
        let key = self.link.mounted.login_key.clone();
        let saved = self.link.ctx().state().write(move |tx| {
            tx.set_durability(Durability::Synced);
            tx.put(&LOGINS, &key, &login)
        });
        if let Err(failure) = saved.await {
            tracing::error!(%failure, "login was not stored");
        }
    }

    async fn load_memory(&self) -> Result<Option<String>> {
        let id = self.link.id().clone();
        let loaded = self.link.ctx().state().read(move |tx| tx.get(&MEMORIES, &id));
        loaded.await.map_err(|failure| Error::new(ErrorKind::OutOfTime, failure.cause))
    }

    async fn save_memory(&self, memory: String) -> Result<()> {
        let id = self.link.id().clone();
        let saved = self.link.ctx().state().write(move |tx| {
            tx.set_durability(Durability::Synced);
            tx.put(&MEMORIES, &id, &memory)
        });
        saved.await.map_err(|failure| Error::new(ErrorKind::OutOfTime, failure.cause))
    }
}
