//! The engine's side of the `CallServices` trait. It holds a platform client's requests to the read budget
//! and the call's deadline, and stores the client's login and other state.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use async_trait::async_trait;
use moltkeeper_platforms::{CallServices, Error, ErrorKind, PlatformId, Result, Time, Zone};

use super::messages::Gate;
use super::{JobKind, Message, PlatformHandle};
use crate::handles::usage::PlatformUsage;
use crate::rules::pacing::Budget;
use crate::{Durability, Table};

pub(super) const LOGINS: Table<String, String> = Table::new("secret.login");
const MEMORIES: Table<PlatformId, String> = Table::incidental("platform.memory");

/// A request with less time than this would fail for no fault of the platform's.
const LEAST_TIME: Duration = Duration::from_millis(500);

pub(super) struct JobServices {
    platform: PlatformHandle,
    usage: Arc<PlatformUsage>,
    job_kind: JobKind,
    gate: Option<Gate>,
    /// A request of this job left.
    pub(super) asked: AtomicBool,
    /// A request of this job got a proper answer.
    pub(super) succeeded: AtomicBool,
    /// Our own read budget stopped a request, so the rate limit in the error is not the server's.
    pub(super) held_back: AtomicBool,
}

impl JobServices {
    pub(super) fn new(
        platform: PlatformHandle,
        usage: Arc<PlatformUsage>,
        job_kind: JobKind,
        gate: Option<Gate>,
    ) -> Self {
        let no = || AtomicBool::new(false);
        Self { platform, usage, job_kind, gate, asked: no(), succeeded: no(), held_back: no() }
    }

    async fn wait_for_read_budget(&self) -> Result<()> {
        let sparing = self.platform.platforms.sparing;
        loop {
            let asked = self.platform.ask(|reply| Message::ChargeRead { sparing, reply }).await;
            let Some(until) = asked.map_err(unsent)? else { return Ok(()) };
            if !self.platform.wait_until(until).await {
                self.held_back.store(true, Ordering::Relaxed);
                let cause = "the read budget is spent, so nothing was sent";
                return Err(Error::new(ErrorKind::RateLimited, cause).with_until(Some(until)));
            }
        }
    }
}

#[async_trait]
impl CallServices for JobServices {
    fn now(&self) -> Time {
        self.platform.now()
    }

    fn zone(&self) -> &Zone {
        self.platform.zone()
    }

    async fn admit(&self) -> Result<Duration> {
        if self.is_reading() {
            self.wait_for_read_budget().await?;
        }
        let time_left = self.platform.time_left();
        if time_left < LEAST_TIME {
            return Err(Error::new(ErrorKind::OutOfTime, "this call had no time left for another request"));
        }
        self.asked.store(true, Ordering::Relaxed);
        self.usage.tally.lock().api.requests += 1;
        Ok(time_left.min(self.platform.client.setup.timeout))
    }

    async fn confirm_write(&self) -> Result<()> {
        let Some(gate) = self.gate.clone() else { return Ok(()) };
        let asked = self.platform.state().read(move |tx| gate(tx)).await;
        // The sender runs the gate again to find the real reason.
        asked.map_err(unsent)
    }

    fn is_reading(&self) -> bool {
        matches!(self.job_kind, JobKind::Read | JobKind::Probe)
    }

    fn succeeded(&self) {
        self.succeeded.store(true, Ordering::Relaxed);
        self.usage.tally.lock().succeeded = true;
    }

    fn exhausted(&self, until: Time) {
        match self.job_kind {
            // Our own read budget caused this, so there is no wait of the server's to record.
            _ if self.held_back.load(Ordering::Relaxed) => {}
            JobKind::Read | JobKind::Probe => self.platform.tell(Message::Hold(Budget::Reads, until)),
            JobKind::Write(kind) => self.platform.hold_writes(kind, until),
            JobKind::Urgent => {}
        }
    }

    fn saw_server_time(&self, server_time: Time) {
        self.platform.saw_server_time(server_time);
    }

    fn redact(&self, body: String) -> String {
        self.platform.vault().redact_response(body)
    }

    async fn load_login(&self) -> Option<String> {
        let key = self.platform.client.login_key.clone();
        self.platform.state().read(move |tx| tx.get(&LOGINS, &key)).await.ok()?
    }

    async fn save_login(&self, login: String) {
        let key = self.platform.client.login_key.clone();
        let saved = self.platform.state().write(move |tx| {
            tx.set_durability(Durability::Synced);
            tx.put(&LOGINS, &key, &login)
        });
        if let Err(failure) = saved.await {
            tracing::error!(kind = failure.kind.label(), "login was not stored");
        }
    }

    async fn load_memory(&self) -> Result<Option<String>> {
        self.platform.read_store(|tx, on| tx.get(&MEMORIES, on)).await.map_err(unsent)
    }

    async fn save_memory(&self, memory: String) -> Result<()> {
        let saved = self.platform.write_store(move |tx, on| {
            tx.set_durability(Durability::Synced);
            tx.put(&MEMORIES, on, &memory)
        });
        saved.await.map_err(unsent)
    }
}

/// A failure of ours as the client's error. `OutOfTime` means that nothing was sent, and does not count against
/// the platform's circuit.
fn unsent(failure: crate::Failure) -> Error {
    Error::new(ErrorKind::OutOfTime, failure.cause)
}
