//! Time: the injected clock, and the one way to add to it and to describe a length of it.

use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use async_trait::async_trait;
use chrono::{DateTime, TimeDelta, Utc};

/// A moment, in UTC.
pub type Time = DateTime<Utc>;

/// The source of time for every cooldown, expiry and record.
#[async_trait]
pub trait Clock: Send + Sync + 'static {
    /// The present moment.
    fn now(&self) -> Time;

    /// Returns once `moment` has come.
    async fn sleep_until(&self, moment: Time);
}

/// The machine's clock.
#[derive(Debug, Default, Clone, Copy)]
#[non_exhaustive]
pub struct SystemClock;

#[async_trait]
impl Clock for SystemClock {
    fn now(&self) -> Time {
        Utc::now()
    }

    async fn sleep_until(&self, moment: Time) {
        if let Ok(wait) = (moment - self.now()).to_std() {
            tokio::time::sleep(wait).await;
        }
    }
}

/// A clock that moves only when told to. Sleeping on it jumps it forward.
#[derive(Debug)]
pub struct ManualClock(Mutex<Time>);

impl ManualClock {
    /// A clock that stands at `start`.
    pub fn new(start: Time) -> Self {
        Self(Mutex::new(start))
    }

    /// Moves the clock forward.
    pub fn advance(&self, by: Duration) {
        let mut now = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        *now = later(*now, by);
    }
}

#[async_trait]
impl Clock for ManualClock {
    fn now(&self) -> Time {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    async fn sleep_until(&self, moment: Time) {
        let mut now = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        *now = moment.max(*now);
    }
}

/// `time + wait`. Waits come from servers and settings and may be absurdly long, so `wait` is capped at a
/// century.
pub fn later(time: Time, wait: Duration) -> Time {
    const CENTURY: TimeDelta = TimeDelta::days(36_525);
    let wait = TimeDelta::from_std(wait).map_or(CENTURY, |wait| wait.min(CENTURY));
    time.checked_add_signed(wait).unwrap_or(time)
}

/// The time from `from` to `to` in one short unit, such as `20s`, `30m`, `5h` or `3d`.
pub fn span(from: Time, to: Time) -> String {
    let millis = (to - from).num_milliseconds().max(0).unsigned_abs();
    match millis.div_ceil(1000) {
        seconds @ ..120 => format!("{seconds}s"),
        seconds @ ..7_200 => format!("{}m", (seconds + 30) / 60),
        seconds @ ..172_800 => format!("{}h", (seconds + 1_800) / 3_600),
        seconds => format!("{}d", (seconds + 43_200) / 86_400),
    }
}
