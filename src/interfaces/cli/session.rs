//! `moltkeeper session run`: starting the agent's command, and ending it and all that it started.

use std::io::{self, IsTerminal, PipeWriter, Write};
use std::os::unix::process::ExitStatusExt;
use std::process::{ExitCode, ExitStatus, Stdio};

use moltkeeper_actors::records::sessions::{Ending, SessionHolder};
use rustix::process::Signal;
use tokio::io::AsyncReadExt;
use tokio::process::{Child, Command};

use super::owner::Signals;
use super::process_group::ProcessGroup;
use crate::budget::Runner;
use crate::owner::Front;
use crate::sessions::command::{BUSY, RunArguments, SessionCommand, TIMED_OUT, WatchArguments};
use crate::sessions::rotation::{Closed, Opened, RunOutcome, Start};
use crate::sessions::run;
use crate::settings::run::ReachableRun;
use crate::settings::{Environment, Settings};
use crate::support::home::FileLock;
use crate::{Error, commands};

// The exit codes for a command that cannot start or is not found. They are the ones that timeout(1) uses.
const CANNOT_START: u8 = 126;
const NOT_FOUND: u8 = 127;

pub(super) async fn run(env: &Environment, arguments: RunArguments) -> Result<ExitCode, Error> {
    let settings = Settings::of(env)?;
    if arguments.command.is_empty() {
        return super::agent::run(settings, arguments).await;
    }
    let Some([_lock, watcher_lock]) = run::take_locks(&settings.home).await? else {
        say("another `session run` is at work in this home, so this one starts nothing");
        return Ok(ExitCode::from(BUSY));
    };
    let mut signals = Signals::catch()?;
    let begun = open(&settings, &arguments).await?;
    say(&run::announcement(&begun, Runner::Command, settings.zone()));
    let Some(opened) = &begun.opened else { return Ok(run::exit_code_without_a_session(&begun).into()) };

    let (ending, code) = match start(&settings, &arguments, opened, &watcher_lock) {
        Ok(mut running) => running.finish(&arguments, &mut signals).await,
        Err(error) => {
            say(&format!("the command did not start: {error}"));
            let missing =
                matches!(error, Error::File { source, .. } if source.kind() == io::ErrorKind::NotFound);
            (Ending::Error, if missing { NOT_FOUND } else { CANNOT_START })
        }
    };
    say(&format!("session {} ended: {ending} (exit {code})", opened.number));
    let closed = record(env, RunOutcome { number: opened.number, ending, exit_code: Some(code) }).await?;
    if let Some(advice) = closed.and_then(|closed| run::advice_on_joining(&settings, ending, &closed)) {
        say(&advice);
    }
    Ok(ExitCode::from(code))
}

/// Prints to standard error, because standard output belongs to the agent's command.
fn say(text: &str) {
    drop(writeln!(io::stderr(), "moltkeeper: {text}"));
}

/// Sends one request to the owner on a new connection, so that none stays open while the agent's command
/// runs.
async fn ask(settings: Settings, command: SessionCommand) -> Result<serde_json::Value, Error> {
    let command = commands::Command::Session { command, json: true };
    let reply = Front::new(settings, SessionHolder::Shared).operate(command, drop).await?;
    if reply.is_error { Err(Error::Owner(reply.text)) } else { Ok(reply.data) }
}

async fn open(settings: &Settings, arguments: &RunArguments) -> Result<Start, Error> {
    let close = async |outcome| ask(settings.clone(), SessionCommand::Close(outcome)).await.map(drop);
    run::hand_in_left_outcome(&settings.home, close).await?;
    let start = SessionCommand::Start(run::request(settings, arguments));
    serde_json::from_value(ask(settings.clone(), start).await?).map_err(Error::owner)
}

/// Reports the run's outcome to the owner. If that fails, it saves the outcome for the next run to report,
/// and returns `None`.
async fn record(env: &Environment, outcome: RunOutcome) -> Result<Option<Closed>, Error> {
    // Read the settings again: config.toml may have been edited during the run, and an owner uses the current
    // file.
    let error = match async { ask(Settings::of(env)?, SessionCommand::Close(outcome)).await }.await {
        Ok(closed) => return serde_json::from_value(closed).map_err(Error::owner),
        Err(error) => error,
    };
    run::leave_outcome(&super::home(env)?, outcome)?;
    say(&format!("the next run will record this outcome, as no owner took it: {error}"));
    Ok(None)
}

struct Running {
    command: Child,
    group: ProcessGroup,
    watcher: Child,
    /// The pipe to the watcher process. If we die it closes, and the watcher then ends the command.
    _lifeline: PipeWriter,
    _reachable: ReachableRun,
}

fn start(
    settings: &Settings,
    arguments: &RunArguments,
    opened: &Opened,
    watcher_lock: &FileLock,
) -> Result<Running, Error> {
    let number = opened.number.to_string();
    let ourselves = std::env::current_exe().map_err(Error::owner)?;
    let kill_after = humantime::format_duration(arguments.kill_after).to_string();
    let (watched, mut lifeline) = io::pipe().map_err(Error::owner)?;
    let watcher = Command::new(&ourselves)
        .args(["session", "watch", &number, &kill_after])
        .envs(settings.variables().iter())
        .stdin(watched)
        .stdout(watcher_lock.share().map_err(Error::owner)?)
        .process_group(0)
        .kill_on_drop(true)
        .spawn()
        .map_err(Error::at(&ourselves))?;

    let (program, words) = arguments.command.split_first().ok_or_else(|| Error::owner("none was given"))?;
    let limits = settings.limits_of_run(opened.number, opened.kind);
    let reachable = ReachableRun::begin(settings, &limits)?;
    let command = Command::new(program)
        .args(words)
        // The run's limits are passed as variables, for the command itself and for any moltkeeper that it
        // starts in a container.
        .envs(limits.iter())
        .env("SESSION_NUM", &number)
        // A background process group is stopped if it reads the terminal, so the command gets no terminal
        // input.
        .stdin(if io::stdin().is_terminal() { Stdio::null() } else { Stdio::inherit() })
        .process_group(0)
        .spawn()
        .map_err(Error::at(program.as_ref()))?;
    let leader = command.id().unwrap_or_default();
    drop(lifeline.write_all(leader.to_string().as_bytes()));
    let group = ProcessGroup::led_by(leader).ok_or_else(|| Error::owner("it has no process id"))?;
    Ok(Running { command, group, watcher, _lifeline: lifeline, _reachable: reachable })
}

impl Running {
    /// Waits for the command, and then ends whatever is left of its group.
    async fn finish(&mut self, arguments: &RunArguments, signals: &mut Signals) -> (Ending, u8) {
        let (ending, code, signal) = tokio::select! {
            biased;
            signal = signals.received() => (Ending::Interrupted, killed_by(signal.as_raw()), signal),
            exited = self.command.wait() => match exited.map_or(1, exit_code) {
                0 => (Ending::Success, 0, Signal::TERM),
                code => (Ending::Error, code, Signal::TERM),
            },
            () = tokio::time::sleep(arguments.timeout) => (Ending::Timeout, TIMED_OUT, Signal::TERM),
        };
        self.group.end(signal, arguments.kill_after, Some(&mut self.command)).await;
        // Kill the command directly too, in case it has left its process group.
        drop(self.command.start_kill());
        drop(self.watcher.kill().await);
        (ending, code)
    }
}

/// The code that a shell would report.
fn exit_code(status: ExitStatus) -> u8 {
    status.signal().map(killed_by).or_else(|| status.code()?.try_into().ok()).unwrap_or(1)
}

pub(super) fn killed_by(signal: i32) -> u8 {
    u8::try_from(128 + signal).unwrap_or(u8::MAX)
}

/// The watcher process. It reads the command's process id from a pipe that ends only if `session run` dies.
/// It then ends the command and records a crash, or the command would run on with no time limit and no
/// record.
pub(super) async fn watch(env: &Environment, arguments: WatchArguments) -> Result<ExitCode, Error> {
    let WatchArguments { number, kill_after } = arguments;
    let mut leader = String::new();
    drop(tokio::io::stdin().read_to_string(&mut leader).await);
    if let Some(group) = leader.parse().ok().and_then(ProcessGroup::led_by) {
        group.end(Signal::TERM, kill_after, None).await;
    }
    record(env, RunOutcome { number, ending: Ending::Crashed, exit_code: None }).await?;
    Ok(ExitCode::SUCCESS)
}
