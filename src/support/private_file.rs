//! Writing a file that only its owner can read, whole or not at all.

use std::fs::File;
use std::io::{self, BufWriter};
use std::path::Path;

use moltkeeper_actors::{Failure, Result};
use tempfile::NamedTempFile;

/// Puts what `fill` writes at `path`, with mode 0600. After a failure, `path` is as it was.
pub(crate) fn write<T>(path: &Path, fill: impl FnOnce(&mut BufWriter<&File>) -> io::Result<T>) -> Result<T> {
    let folder = path.parent().unwrap_or(path);
    let written = NamedTempFile::new_in(folder).and_then(|draft| {
        let mut file = BufWriter::new(draft.as_file());
        let outcome = fill(&mut file)?;
        file.into_inner()?.sync_all()?;
        draft.persist(path)?;
        File::open(folder)?.sync_all()?;
        Ok(outcome)
    });
    written.map_err(|error| Failure::storage(format!("{} was not written: {error}", path.display())))
}
