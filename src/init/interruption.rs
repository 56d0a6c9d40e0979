//! Ends `init` on Ctrl-C, SIGTERM or a lost terminal, but never between a registration and the saving of its key.

use std::io::{self, IsTerminal};
use std::sync::Arc;

use futures::future::select_all;
use moltkeeper_actors::tasks;
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::{Mutex, OwnedMutexGuard};

use crate::Error;

pub(super) struct Interruption(Arc<Mutex<()>>);

impl Interruption {
    /// Catches the signals from now on. That takes a second thread, since a question blocks the first.
    pub(super) fn catch() -> Result<Self, Error> {
        let kinds = [SignalKind::interrupt(), SignalKind::terminate(), SignalKind::hangup()];
        let mut signals =
            kinds.into_iter().map(signal).collect::<io::Result<Vec<_>>>().map_err(Error::owner)?;
        let delay = Arc::new(Mutex::new(()));
        let delayed = delay.clone();
        tasks::spawn(async move {
            let (_, which, _) = select_all(signals.iter_mut().map(|signal| Box::pin(signal.recv()))).await;
            let _nothing_is_half_done = delayed.lock().await;
            if io::stdin().is_terminal() {
                // A question for a secret has turned the echo off, and a paste is not read by lines.
                super::questions::stty(&["echo", "icanon"]);
            }
            super::say("\nStopped. The answers so far are saved, and `moltkeeper init` offers them again.");
            std::process::exit(128 + kinds[which].as_raw_value());
        });
        Ok(Self(delay))
    }

    /// Makes a signal wait until the result is dropped.
    pub(super) async fn delay(&self) -> OwnedMutexGuard<()> {
        self.0.clone().lock_owned().await
    }
}
