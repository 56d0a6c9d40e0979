//! Why the store cannot be used. The causes have different remedies.

use std::io;

use super::FORMAT;
use crate::Failure;

#[derive(Debug, thiserror::Error)]
pub(crate) enum StoreError {
    #[error(
        "the store is damaged ({0}) and has not been reset. Run `moltkeeper repair`, which sets it aside and restores a backup"
    )]
    Damaged(String),
    #[error("the store cannot be used ({0}). If the disk is full, free some space and call again")]
    Disk(#[from] io::Error),
    #[error(
        "the store cannot be used ({0}), and moltkeeper stops. If the disk is full, free some space and start it again"
    )]
    Stuck(String),
    #[error(
        "the store has format {0}, from a newer moltkeeper; this one reads format {FORMAT}. It was left untouched: upgrade moltkeeper"
    )]
    Newer(u32),
    #[error("the store failed or was set aside while it was being copied")]
    SnapshotLost,
}

impl From<sled::Error> for StoreError {
    fn from(error: sled::Error) -> Self {
        use io::ErrorKind::{InvalidData, NotFound, UnexpectedEof};
        match error {
            // sled reports a file that is missing or cut short as an I/O error too.
            sled::Error::Io(error) if !matches!(error.kind(), InvalidData | NotFound | UnexpectedEof) => {
                Self::Disk(error)
            }
            other => Self::Damaged(other.to_string()),
        }
    }
}

impl From<StoreError> for Failure {
    fn from(error: StoreError) -> Self {
        Self::storage(error)
    }
}

pub(super) fn damaged(detail: impl std::fmt::Display) -> StoreError {
    StoreError::Damaged(detail.to_string())
}
