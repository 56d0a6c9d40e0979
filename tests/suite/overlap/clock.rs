//! The simulation's clock.

use std::sync::Arc;
use std::time::Duration;

use moltkeeper::platform::async_trait;
use moltkeeper::{Clock, ManualClock, Time};
use tokio::runtime::Handle;
use tokio::time::Instant;

use super::crashes::Crashes;

/// Follows tokio's paused time, so that deadlines, cooldowns and the sandbox all agree.
pub(super) struct PausedClock {
    runtime: Handle,
    started: Instant,
    /// The start, plus what was skipped.
    base: ManualClock,
    crashes: Arc<Crashes>,
}

impl PausedClock {
    pub(super) fn new(crashes: Arc<Crashes>) -> Self {
        let base = ManualClock::new("2027-01-04T09:00:00Z".parse().unwrap());
        Self { runtime: Handle::current(), started: Instant::now(), base, crashes }
    }

    /// Jumps ahead, without running every timer on the way.
    pub(super) fn skip(&self, time: Duration) {
        self.base.advance(time);
    }
}

#[async_trait]
impl Clock for PausedClock {
    fn now(&self) -> Time {
        self.crashes.when_the_clock_is_read();
        // The sandbox asks from a runtime of its own, whose time is real.
        let _paused = self.runtime.enter();
        self.base.now() + self.started.elapsed()
    }

    async fn sleep_until(&self, moment: Time) {
        tokio::time::sleep((moment - self.now()).to_std().unwrap_or_default()).await;
    }
}
