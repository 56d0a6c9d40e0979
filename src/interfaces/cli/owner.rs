//! Runs the owner, the process that holds the store: its signals, inherited descriptors and report of its
//! start.

use std::io::Write;
use std::os::fd::RawFd;
use std::process::ExitCode;

use tokio::signal::unix::{Signal, SignalKind, signal};

use crate::Error;
use crate::app::OwnerKind;
use crate::owner::{Options, Owner, Startup};
use crate::settings::Settings;

/// SIGTERM and SIGINT, caught from the moment this is made.
pub(super) struct Signals([Signal; 2]);

impl Signals {
    pub(super) fn catch() -> Result<Self, Error> {
        let catch = |kind| signal(kind).map_err(Error::owner);
        // Catching SIGXFSZ makes a write beyond the file size limit fail, as on a full disk, instead of
        // killing us.
        catch(SignalKind::from_raw(rustix::process::Signal::XFSZ.as_raw())).map(drop)?;
        Ok(Self([catch(SignalKind::terminate())?, catch(SignalKind::interrupt())?]))
    }

    pub(super) async fn received(&mut self) -> rustix::process::Signal {
        let [terminate, interrupt] = &mut self.0;
        tokio::select! {
            _ = terminate.recv() => rustix::process::Signal::TERM,
            _ = interrupt.recv() => rustix::process::Signal::INT,
        }
    }
}

/// Closes the descriptors that came from the agent's harness through the front, since the harness may wait
/// until every holder of its pipes has exited. Call this before the process opens anything of its own.
pub(super) fn close_inherited_descriptors() {
    let listed = std::fs::read_dir("/dev/fd").into_iter().flatten().flatten();
    let open: Vec<RawFd> = listed.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect();
    for descriptor in open.into_iter().filter(|descriptor| *descriptor > 2) {
        // Errors are ignored: one descriptor was that of the `/dev/fd` listing, and is closed already.
        let _ = nix::unistd::close(descriptor);
    }
}

/// Runs the owner that a front started, after telling that front how starting went.
pub(super) async fn run_automatic(settings: Result<Settings, Error>) -> ExitCode {
    // Start a new Unix session, so that a signal to the front's process group does not end the owner.
    let _ = rustix::process::setsid();
    let started = async {
        Ok((Signals::catch()?, Owner::start(settings?, OwnerKind::Auto, Options::default()).await?))
    }
    .await;
    let report = match &started {
        Ok(_) => Startup::Ready,
        Err(Error::HomeInUse) => Startup::Taken,
        Err(Error::Store(why)) => Startup::NoStore(why.clone()),
        Err(error) => Startup::Failed(error.to_string()),
    };
    drop(writeln!(std::io::stdout(), "{}", serde_json::to_string(&report).unwrap_or_default()));
    let Ok((signals, owner)) = started else { return ExitCode::FAILURE };
    until_stopped(signals, &owner).await;
    ExitCode::SUCCESS
}

pub(super) async fn until_stopped(mut signals: Signals, owner: &Owner) {
    tokio::select! {
        () = owner.stopped() => {}
        _ = signals.received() => owner.shutdown().await,
    }
}
