//! How often sled's own thread wakes.
//!
//! Each time, it syncs the file and reclaims one 512 KiB segment at most. A fast timer keeps an idle
//! machine busy, and under load a slow one lets the file grow with every call. sled fixes the timer
//! when it opens, so the store is reopened when the load changes.

use std::time::{Duration, Instant};

/// How many changed records a second the slow timer can reclaim the old copies of.
const RECLAIMED_A_SECOND: f64 = 60.0;
/// The backlog of changed records above which the fast timer is used. That many leave about 4 MiB of garbage.
const MAX_BACKLOG: f64 = 2_000.0;
/// The fast timer has caught up after this long without a change.
pub(crate) const QUIET_TIME: Duration = Duration::from_secs(3);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Timer {
    Slow,
    /// Enough for about 2,000 calls a second.
    Fast,
}

impl Timer {
    pub(super) fn millis(self) -> u64 {
        match self {
            Self::Slow => 3_000,
            Self::Fast => 25,
        }
    }
}

/// How hard the store is being worked.
pub(super) struct Load {
    backlog: f64,
    changed_at: Instant,
}

impl Load {
    pub(super) fn new(now: Instant) -> Self {
        Self { backlog: 0.0, changed_at: now }
    }

    pub(super) fn add(&mut self, changes: usize, now: Instant) {
        let reclaimed = RECLAIMED_A_SECOND * (now - self.changed_at).as_secs_f64();
        *self = Self { backlog: (self.backlog - reclaimed).max(0.0) + changes as f64, changed_at: now };
    }

    /// The timer that the store should use, given that it uses `current`.
    pub(super) fn wanted(&self, current: Timer, now: Instant) -> Timer {
        match current {
            _ if now - self.changed_at >= QUIET_TIME => Timer::Slow,
            Timer::Slow if self.backlog <= MAX_BACKLOG => Timer::Slow,
            _ => Timer::Fast,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_load_that_outruns_the_slow_timer_gets_the_fast_one_and_only_while_it_lasts() {
        let start = Instant::now();
        let after_a_minute_of = |changes_a_second| {
            let mut load = Load::new(start);
            (0..=60).for_each(|second| load.add(changes_a_second, start + Duration::from_secs(second)));
            load
        };
        let end = start + Duration::from_secs(60);
        assert_eq!(after_a_minute_of(50).wanted(Timer::Slow, end), Timer::Slow);
        assert_eq!(after_a_minute_of(100).wanted(Timer::Slow, end), Timer::Fast);
        assert_eq!(after_a_minute_of(50).wanted(Timer::Fast, end), Timer::Fast);
        assert_eq!(after_a_minute_of(100).wanted(Timer::Fast, end + QUIET_TIME), Timer::Slow);
    }
}
