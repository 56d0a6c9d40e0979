//! The part of `session run` that does not use the store: the locks that allow one run at a time, the request
//! to open a session, the messages that it prints, and the file for an outcome that could not be recorded.

use std::fs;
use std::time::Duration;

use moltkeeper_actors::records::sessions::Ending;
use moltkeeper_platforms::Zone;

use super::command::{BUSY, RunArguments, describe, describe_start};
use super::rotation::{Closed, RunOutcome, RunRequest, Start};
use crate::budget::{Hold, Runner};
use crate::settings::Settings;
use crate::support::error::Error;
use crate::support::home::{FileLock, Home};

const LOCK: &str = "session.lock";
/// A second lock, which the run's watcher process holds too. It keeps a new run from starting while the
/// watcher is still ending one that died.
const WATCHER_LOCK: &str = "session.watch.lock";
const WATCHER_WAIT: Duration = Duration::from_secs(60);
/// The file for an outcome that could not be reported to the process that owns the store. The next run
/// reports it.
const UNRECORDED: &str = "session.outcome";

/// Takes both locks of a run. Returns `None` if another run is at work.
pub(crate) async fn take_locks(home: &Home) -> Result<Option<[FileLock; 2]>, Error> {
    let Some(lock) = home.try_lock(LOCK)? else { return Ok(None) };
    let freed = async {
        loop {
            match home.try_lock(WATCHER_LOCK)? {
                Some(watcher_lock) => return Ok(Some([lock, watcher_lock])),
                None => tokio::time::sleep(Duration::from_millis(20)).await,
            }
        }
    };
    tokio::time::timeout(WATCHER_WAIT, freed).await.unwrap_or(Ok(None))
}

pub(crate) fn request(settings: &Settings, arguments: &RunArguments) -> RunRequest {
    let RunArguments { forced, when_needed, timeout, kill_after, .. } = *arguments;
    let limit = timeout.saturating_add(kill_after);
    RunRequest { runner: Runner::Command, forced, when_needed, mode: settings.scope.mode, limit }
}

/// Saves an outcome that could not be recorded in the store, so that the next run can record it.
pub(crate) fn leave_outcome(home: &Home, outcome: RunOutcome) -> Result<(), Error> {
    let path = home.file(UNRECORDED);
    fs::write(&path, serde_json::to_vec(&outcome).map_err(Error::owner)?).map_err(Error::at(&path))
}

/// Gives `record` the outcome that an earlier run left, if one did, and then removes it.
pub(crate) async fn hand_in_left_outcome(
    home: &Home,
    record: impl AsyncFnOnce(RunOutcome) -> Result<(), Error>,
) -> Result<(), Error> {
    let path = home.file(UNRECORDED);
    let Ok(left) = fs::read(&path) else { return Ok(()) };
    // If the file was cut short, its session counts as crashed.
    if let Ok(outcome) = serde_json::from_slice(&left) {
        record(outcome).await?;
    }
    fs::remove_file(&path).map_err(Error::at(&path))
}

/// Which session begins, or why none does.
pub(crate) fn announcement(start: &Start, runner: Runner, zone: &Zone) -> String {
    let why = describe_start(start, zone);
    let Some(opened) = &start.opened else {
        let what = if start.keeps_its_slot() { "started nothing" } else { "passed over the E slot" };
        return format!("{what}: {why}");
    };
    let without_a_turn =
        if runner == Runner::BuiltIn { "the built-in agent" } else { "outside the rotation" };
    let place = opened.turn.as_ref().map_or(without_a_turn.into(), describe);
    let why = if why.is_empty() { why } else { format!("; {why}") };
    format!("session {} ({}): {place}{why}", opened.number, opened.kind)
}

pub(crate) fn exit_code_without_a_session(start: &Start) -> u8 {
    if matches!(start.held, Some(Hold::Busy { .. })) { BUSY } else { 0 }
}

/// The advice to print if the command succeeded without making a tool call. The agent's harness may have
/// handed the work to a long-lived process, which does not descend from the run and so is not bound by it.
pub(crate) fn advice_on_joining(settings: &Settings, ending: Ending, closed: &Closed) -> Option<String> {
    if ending != Ending::Success || closed.calls > 0 {
        return None;
    }
    let home = settings.main_home().to_string_lossy();
    let flags = [settings.sandbox.then_some("--sandbox"), settings.scope.lean.then_some("--lean")];
    let arguments: Vec<_> = ["--join", &home].into_iter().chain(flags.into_iter().flatten()).collect();
    Some(format!(
        "no tool call came in this session. If the agent's moltkeeper is started by a long-lived process, and not by \
         the command, this run's limits did not bind it. Give that server the arguments {}",
        serde_json::Value::from(arguments)
    ))
}
