//! The platform's own clock, as the `Date` headers of its answers show it.

use std::sync::{Mutex, MutexGuard, PoisonError};

use chrono::TimeDelta;
use moltkeeper_platforms::Time;

use super::PlatformHandle;

/// A `Date` header is cut to the second and takes time to arrive, so a difference up to this is none.
const SAME_CLOCK: TimeDelta = TimeDelta::seconds(30);

/// How far our clock was ahead of the platform's at its latest answer.
#[derive(Default)]
pub(super) struct ServerClock(Mutex<TimeDelta>);

impl ServerClock {
    fn lock(&self) -> MutexGuard<'_, TimeDelta> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl PlatformHandle {
    /// The present moment by the platform's clock, going by its latest answer. Ours until it has answered.
    pub fn server_now(&self) -> Time {
        let now = self.now();
        now.checked_sub_signed(*self.address.server_clock.lock()).unwrap_or(now)
    }

    pub(super) fn saw_server_time(&self, server_time: Time) {
        let lead = self.now() - server_time;
        *self.address.server_clock.lock() = if lead.abs() > SAME_CLOCK { lead } else { TimeDelta::zero() };
    }
}
