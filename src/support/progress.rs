//! How a long command tells its caller how far it has come.

use moltkeeper_platforms::strip_invisible;
use serde::{Deserialize, Serialize};
use tokio::sync::watch;

/// How far a long command has come.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Step {
    pub(crate) what: String,
    pub(crate) done: u64,
    pub(crate) total: u64,
}

/// Where a long command reports its steps. Only the latest is kept.
#[derive(Clone)]
pub(crate) struct Progress(pub(crate) watch::Sender<Step>);

impl Progress {
    /// For a caller that shows no progress.
    pub(crate) fn ignored() -> Self {
        Self(watch::Sender::new(Step::default()))
    }

    /// Says that `done` of the `total` parts of `what` are finished.
    pub(crate) fn report(&self, what: &str, done: usize, total: usize) {
        let what = strip_invisible(what).into_owned();
        self.0.send_replace(Step { what, done: done as u64, total: total as u64 });
    }
}
