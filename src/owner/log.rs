//! `owner.log`, the log of an owner that a front started. It and its one predecessor stay small.

use std::fs::File;
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;

use moltkeeper_actors::SyncMutex;

use crate::Error;
use crate::support::home::Home;

pub(super) const FILE: &str = "owner.log";
const PREVIOUS: &str = "owner.log.1";
const MAX_BYTES: u64 = 5 * 1024 * 1024;

/// Opens the log for appending. A full one first takes the place of its predecessor.
pub(super) fn open(home: &Home) -> Result<File, Error> {
    let path = home.file(FILE);
    if path.metadata().is_ok_and(|meta| meta.len() > MAX_BYTES) {
        drop(std::fs::rename(&path, home.file(PREVIOUS)));
    }
    File::options().create(true).append(true).mode(0o600).open(&path).map_err(Error::at(&path))
}

/// Appends to the log. It opens the file for each line, so the limit holds however long the owner
/// lives, and a log that someone has moved or deleted is begun again.
pub(crate) struct LogWriter(
    /// Locked so that two threads cannot both rename a full log, which would lose it.
    SyncMutex<Home>,
);

impl LogWriter {
    pub(crate) fn new(home: Home) -> Self {
        Self(SyncMutex::new(home))
    }
}

impl Write for &LogWriter {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        let home = self.0.lock();
        open(&home).map_err(io::Error::other)?.write(line)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
