//! Why moltkeeper could not start or be reached. A failed tool call is a `Reply`, not one of these.

use std::io;
use std::path::{Path, PathBuf};

/// Why moltkeeper could not start or be reached.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A setting, a credential file or an environment variable is wrong.
    #[error("{0}")]
    Settings(String),
    /// A file or folder cannot be used.
    #[error("{}: {source}", .path.display())]
    #[non_exhaustive]
    File {
        /// Which one.
        path: PathBuf,
        /// What the system said.
        source: io::Error,
    },
    /// Another process owns this home.
    #[error("another moltkeeper owns this home; `moltkeeper stop` ends it")]
    HomeInUse,
    /// The owner did not start, or refused this caller.
    #[error("{0}")]
    Owner(String),
    /// The store could not be opened. This passes only between the process that owns the store and the
    /// command line. [`Builder::start`](crate::Builder::start) reports it as `Owner`.
    #[doc(hidden)]
    #[error("{0}")]
    Store(String),
    /// This process descends from a `session run` whose limits it cannot learn.
    #[error(
        "this process descends from a `moltkeeper session run` that has ended or cannot be reached ({0}), so it does \
         nothing. It has to run as the run's user and see its /tmp; a server that outlives runs needs `--join HOME`"
    )]
    RunOutOfReach(String),
}

impl Error {
    /// For `map_err` on an operation on `path`.
    pub(crate) fn at(path: &Path) -> impl FnOnce(io::Error) -> Self + use<> {
        let path = path.to_owned();
        move |source| Self::File { path, source }
    }

    pub(crate) fn owner(cause: impl std::fmt::Display) -> Self {
        Self::Owner(cause.to_string())
    }
}
