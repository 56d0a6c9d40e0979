//! Finding the owner, starting one if there is none, and stopping one.

use std::path::PathBuf;
use std::process::Stdio;
use std::time::Duration;

use moltkeeper_actors::{StoreFolder, tasks};
use rustix::io::Errno;
use serde::{Deserialize, Serialize};
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::net::UnixStream;
use tokio::process::Command;
use tokio::time::{Instant, sleep, timeout, timeout_at};

use super::protocol::{self, Hello, Intent, Introduction, Reader, VERSION, Welcome, Writer};
use super::{DAEMON_MARK, LOCK, Options, Owner, is_running, log};
use crate::Error;
use crate::app::OwnerKind;
use crate::backup::repair::place_aside;
use crate::settings::{FRONT_ONLY, Settings};
use crate::support::home::Home;

/// Long enough for a stopping owner to finish a request that times out, and the next to start.
const START_TIME: Duration = Duration::from_secs(30);
const STOP_TIME: Duration = Duration::from_secs(60);
/// How long a front that cannot start an owner waits for the daemon, which systemd restarts after 5 s.
const RESTART_TIME: Duration = Duration::from_secs(10);
/// The variable that limits glibc's heaps, which we set to 1. By default threads get heaps of their own.
/// sled's pages move between threads, so those heaps fragment, and the owner grows under load although its
/// data does not.
pub(crate) const HEAPS: &str = "MALLOC_ARENA_MAX";

/// The one line that a new owner prints for the front that started it.
#[derive(Serialize, Deserialize)]
pub(crate) enum Startup {
    Ready,
    /// Another process won the lock, which is an ordinary outcome.
    Taken,
    /// The store did not open.
    NoStore(String),
    Failed(String),
}

/// Connects to the owner's socket, sends a `Hello` and returns the answer. `None` if no owner answers.
pub(super) async fn greet(
    home: &Home,
    intent: Intent,
    introduction: Option<&Introduction>,
) -> Result<Option<(Welcome, Reader, Writer)>, Error> {
    let Ok(stream) = UnixStream::connect(home.socket()?).await else { return Ok(None) };
    let (mut reader, writer) = protocol::split(stream);
    let introduction = introduction.map(serde_json::value::to_raw_value).transpose().map_err(Error::owner)?;
    if writer.send(&Hello { version: VERSION.into(), intent, introduction }).await.is_err() {
        return Ok(None);
    }
    Ok(reader.next().await.map(|welcome| (welcome, reader, writer)))
}

/// Connects to the owner, starting one if nobody answers.
pub(super) async fn connect(
    settings: &Settings,
    introduction: &Introduction,
) -> Result<(Reader, Writer), Error> {
    let attempts = async {
        let (mut pause, mut refusals) = (Duration::from_millis(5), 0);
        let restart_due = Instant::now() + RESTART_TIME;
        loop {
            let greeted = greet(&settings.home, Intent::Use, Some(introduction)).await?;
            let waits_for_daemon = greeted.is_none() && only_the_daemon_can_own(&settings.home);
            match greeted {
                Some((Welcome::Ready, reader, writer)) => return Ok((reader, writer)),
                // A refusal is retried three times, since it may be caused by another client that has only
                // just exited.
                Some((Welcome::Refused(why), ..)) if refusals == 3 => return Err(Error::Owner(why)),
                Some((Welcome::Refused(_), ..)) => refusals += 1,
                Some((Welcome::Stopping { .. } | Welcome::Described(_), ..)) => {}
                None if waits_for_daemon && Instant::now() >= restart_due => {
                    return Err(Error::owner(
                        "moltkeeper's daemon is restarting or has been stopped, so nothing was done. Call again in a minute",
                    ));
                }
                None if waits_for_daemon => {}
                None if spawn(settings).await? => continue,
                None => {}
            }
            sleep(pause).await;
            pause = (2 * pause).min(Duration::from_millis(250));
        }
    };
    let too_slow = |_| failed(&settings.home, "no owner answered within 30 s");
    timeout(START_TIME, attempts).await.map_err(too_slow)?
}

/// Whether we must wait for the daemon instead of starting an owner: the last owner was a daemon, and we may
/// not open the store, as in a session's systemd unit.
fn only_the_daemon_can_own(home: &Home) -> bool {
    use rustix::fs::{Access, access};
    let closed = access(home.file("store"), Access::READ_OK | Access::WRITE_OK)
        .is_err_and(|error| error != Errno::NOENT);
    closed && home.file(DAEMON_MARK).exists()
}

/// Starts an owner process. Returns `true` once it is ready, and `false` if another process took the lock
/// first.
async fn spawn(settings: &Settings) -> Result<bool, Error> {
    let program = std::env::current_exe().map_err(Error::owner)?;
    let mut command = Command::new(&program);
    command.arg("owner").envs(settings.variables().iter());
    for name in FRONT_ONLY {
        command.env_remove(name);
    }
    command.env(HEAPS, std::env::var_os(HEAPS).unwrap_or_else(|| "1".into()));
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(log::open(&settings.home)?);
    let mut child = command.spawn().map_err(Error::at(&program))?;
    let mut line = String::new();
    if let Some(output) = child.stdout.take() {
        drop(BufReader::new(output).read_line(&mut line).await);
    }
    tasks::spawn(async move { child.wait().await });
    match serde_json::from_str(&line) {
        Ok(Startup::Ready) => Ok(true),
        Ok(Startup::Taken) => Ok(false),
        Ok(Startup::NoStore(why)) => Err(Error::Store(why)),
        Ok(Startup::Failed(why)) => Err(Error::Owner(why)),
        Err(_) => Err(failed(&settings.home, "the owner died while starting")),
    }
}

fn failed(home: &Home, what: &str) -> Error {
    let log = home.file(log::FILE);
    Error::Owner(format!("{what}. See {}, or run `moltkeeper serve` to watch it start", log.display()))
}

/// Stops the home's owner and waits until it has let go. Returns its pid, if there was one.
pub(crate) async fn stop(home: &Home) -> Result<Option<u32>, Error> {
    let stopping = async {
        let mut stopped = None;
        // An owner that is still starting holds the lock before it listens.
        while is_running(home)? {
            if let Some((Welcome::Stopping { pid }, ..)) = greet(home, Intent::Stop, None).await? {
                stopped.get_or_insert(pid);
            }
            sleep(Duration::from_millis(5)).await;
        }
        Ok(stopped)
    };
    timeout(STOP_TIME, stopping).await.map_err(|_| failed(home, "the owner did not stop within 60 s"))?
}

/// Moves a store that does not open out of the way, so that an owner can start, and returns where it was
/// moved. Does nothing if an owner is running.
pub(crate) async fn set_aside_damaged_store(home: &Home) -> Result<Option<PathBuf>, Error> {
    let deadline = Instant::now() + START_TIME;
    // A process that holds the lock and does not listen may be an owner that is failing to start.
    while UnixStream::connect(home.socket()?).await.is_err() && Instant::now() < deadline {
        if let Some(_lock) = home.try_lock(LOCK)? {
            let aside = place_aside(home, chrono::Utc::now());
            let moved =
                StoreFolder::at(home.file("store")).set_aside_if_damaged(&aside).map_err(Error::owner)?;
            return Ok(moved.then_some(aside));
        }
        sleep(Duration::from_millis(20)).await;
    }
    Ok(None)
}

/// Starts the daemon as the home's owner, first stopping any owner that a front started automatically.
pub(crate) async fn take_over(settings: Settings) -> Result<Owner, Error> {
    let deadline = Instant::now() + STOP_TIME;
    loop {
        match Owner::start(settings.clone(), OwnerKind::Daemon, Options::default()).await {
            Err(Error::HomeInUse) if Instant::now() < deadline => {}
            started => return started,
        }
        let greeted = timeout_at(deadline, greet(&settings.home, Intent::TakeOver, None)).await;
        if let Ok(Ok(Some((Welcome::Refused(why), ..)))) = greeted {
            return Err(Error::Owner(why));
        }
        sleep(Duration::from_millis(5)).await;
    }
}
