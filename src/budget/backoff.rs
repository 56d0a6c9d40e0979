//! Makes an agent whose runs keep failing wait longer and longer. A command and the built-in agent are counted
//! apart, so that neither holds the other back.

use std::time::Duration;

use moltkeeper_actors::records::sessions::{self, Ending};
use moltkeeper_actors::{HOUR, Result, Table, Tx};
use moltkeeper_platforms::{Time, later};
use serde::{Deserialize, Serialize};

use super::{Hold, Runner};

/// The key says whether it is the built-in agent's.
const STREAKS: Table<bool, Streak> = Table::incidental("budget.failures");

/// The first wait follows this many failures in a row. That leaves a slot of the rotation its four tries, and
/// someone who is setting an agent up a few attempts.
const FAILURES_BEFORE_A_WAIT: u32 = 5;
const FIRST_WAIT: Duration = Duration::from_secs(30 * 60);
const LONGEST_WAIT: Duration = Duration::from_secs(4 * HOUR.as_secs());

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Streak {
    failures: u32,
    not_before: Option<Time>,
    /// The latest run, while its ending has not been counted.
    running: Option<u64>,
}

impl Streak {
    /// The stored streak with the latest run counted. A run can be ended in several places, even after a power
    /// cut, so its ending is looked up here.
    fn load(tx: &Tx, runner: Runner) -> Result<Self> {
        let streak = tx.get_or_default(&STREAKS, &(runner == Runner::BuiltIn))?;
        let latest = streak.running.map(|number| sessions::get(tx, number)).transpose()?.flatten();
        Ok(match latest.and_then(|session| session.ending.zip(session.ended_at)) {
            Some((Ending::Success, _)) => Self::default(),
            Some((ending, at)) if ending.is_failure() => {
                let failures = streak.failures.saturating_add(1);
                let not_before = wait_after(failures).map(|wait| later(at, wait)).max(streak.not_before);
                Self { failures, not_before, running: None }
            }
            _ => streak,
        })
    }

    fn change(tx: &mut Tx, runner: Runner, change: impl FnOnce(&mut Self)) -> Result<()> {
        let mut streak = Self::load(tx, runner)?;
        change(&mut streak);
        tx.put(&STREAKS, &(runner == Runner::BuiltIn), &streak)
    }
}

fn wait_after(failures: u32) -> Option<Duration> {
    let doublings = failures.checked_sub(FAILURES_BEFORE_A_WAIT)?;
    Some(FIRST_WAIT.saturating_mul(2u32.saturating_pow(doublings)).min(LONGEST_WAIT))
}

pub(crate) fn hold(tx: &Tx, runner: Runner) -> Result<Option<Hold>> {
    let (Streak { failures, not_before, .. }, now) = (Streak::load(tx, runner)?, tx.now());
    // A time further off than the longest wait was set by a clock that was ahead.
    let until = not_before.filter(|until| now < *until && *until <= later(now, LONGEST_WAIT));
    Ok(until.map(|until| Hold::BackingOff { failures, until }))
}

/// Notes that `runner` has begun the session `number`.
pub(crate) fn note_run(tx: &mut Tx, runner: Runner, number: u64) -> Result<()> {
    Streak::change(tx, runner, |streak| (streak.running, streak.not_before) = (Some(number), None))
}

/// Starts no run of the built-in agent for `wait`, because the model's server has asked for that.
pub(crate) fn wait_for_server(tx: &mut Tx, wait: Duration) -> Result<()> {
    let until = later(tx.now(), wait.min(LONGEST_WAIT));
    Streak::change(tx, Runner::BuiltIn, |streak| streak.not_before = Some(until))
}

/// Forgets the failures, because their cause has been dealt with. Returns whether `runner` was waiting.
pub(crate) fn end(tx: &mut Tx, runner: Runner) -> Result<bool> {
    let was_waiting = hold(tx, runner)?.is_some();
    if Streak::load(tx, runner)?.failures > 0 {
        Streak::change(tx, runner, |streak| (streak.failures, streak.not_before) = (0, None))?;
    }
    Ok(was_waiting)
}
