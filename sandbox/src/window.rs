//! Fixed rate-limit windows that start at their first request.

use chrono::{DateTime, TimeDelta, Utc};
use serde::{Deserialize, Serialize};

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Window {
    ends: DateTime<Utc>,
    used: u32,
}

/// A window's state after a charge.
#[derive(Clone, Copy)]
pub(crate) struct Quota {
    pub(crate) limit: u32,
    pub(crate) seconds: i64,
    pub(crate) remaining: u32,
    pub(crate) resets: DateTime<Utc>,
    pub(crate) exceeded: bool,
}

impl Window {
    pub(crate) fn charge(&mut self, now: DateTime<Utc>, cost: u32, limit: u32, seconds: i64) -> Quota {
        if now >= self.ends {
            *self = Self { ends: now + TimeDelta::seconds(seconds), used: 0 };
        }
        self.used = self.used.saturating_add(cost);
        Quota {
            limit,
            seconds,
            remaining: limit.saturating_sub(self.used),
            resets: self.ends,
            exceeded: self.used > limit,
        }
    }
}

impl Quota {
    pub(crate) fn spent(limit: u32, seconds: i64, resets: DateTime<Utc>) -> Self {
        Self { limit, seconds, remaining: 0, resets, exceeded: true }
    }

    /// Whole seconds since 1970, rounded up.
    pub(crate) fn reset_epoch(&self) -> i64 {
        seconds_until(DateTime::UNIX_EPOCH, self.resets)
    }
}

/// The seconds from `now` to `then`, rounded up, so that a client that waits this long is admitted.
pub(crate) fn seconds_until(now: DateTime<Utc>, then: DateTime<Utc>) -> i64 {
    let wait = then - now;
    wait.num_seconds() + i64::from(wait.subsec_nanos() > 0)
}

/// Converts a duration that a test gave, capped at a century so that date arithmetic cannot overflow.
pub(crate) fn delta(duration: std::time::Duration) -> TimeDelta {
    TimeDelta::from_std(duration).unwrap_or(TimeDelta::MAX).min(TimeDelta::days(36_500))
}
