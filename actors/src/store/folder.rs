//! The store's folder: opening sled in it, the label beside sled's files, and setting it aside.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::error::{StoreError, damaged};
use super::{FORMAT, Store, Timer};

const CACHE_BYTES: u64 = 4 * 1024 * 1024;
const LABEL: &str = "format.json";

/// Where the store is.
#[derive(Clone)]
pub struct StoreFolder {
    /// The folder. The sent log lies beside it.
    pub path: PathBuf,
    /// Whether this process still holds the lock that keeps others away from the folder.
    pub is_locked: Arc<dyn Fn() -> bool + Send + Sync>,
    /// Whether there are signs that a store existed here before. If so, an empty store means that data was
    /// lost.
    pub was_used: bool,
}

/// The contents of `format.json`, which is kept beside sled's files for two reasons. Opening sled changes its
/// files, so a newer format has to be recognised before that. And sled silently drops what it cannot read,
/// which only a count kept outside it can reveal.
#[derive(Serialize, Deserialize)]
struct Label {
    format: u32,
    /// How many batches the store held when the label was written.
    #[serde(default)]
    generation: u64,
}

impl StoreFolder {
    /// A folder whose lock the caller holds for as long as it uses this.
    pub fn at(path: PathBuf) -> Self {
        Self { path, is_locked: Arc::new(|| true), was_used: false }
    }

    /// Reads every record, and if that shows damage, moves the folder to `aside`. Returns whether it did.
    /// The store must not be open.
    pub fn set_aside_if_damaged(&self, aside: &Path) -> crate::Result<bool> {
        if !self.path.exists() {
            return Ok(false);
        }
        let read_all = || Store::open(self, Timer::Slow)?.scan("", "").try_for_each(|row| row.map(drop));
        match contain_crash(read_all) {
            Err(StoreError::Damaged(_)) => {}
            read => return Ok(read.map(|()| false)?),
        }
        let parent = aside.parent().unwrap_or(aside);
        fs::DirBuilder::new().recursive(true).mode(0o700).create(parent).map_err(StoreError::Disk)?;
        fs::rename(&self.path, aside).map_err(StoreError::Disk)?;
        Ok(true)
    }

    /// Returns how many batches the store must hold at least, going by its label. Fails if the format is
    /// newer than ours.
    pub(super) fn read_label(&self) -> Result<u64, StoreError> {
        let label: Label = match fs::read(self.path.join(LABEL)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(0),
            bytes => serde_json::from_slice(&bytes?).map_err(|_| damaged("format.json is unreadable"))?,
        };
        if label.format > FORMAT { Err(StoreError::Newer(label.format)) } else { Ok(label.generation) }
    }

    pub(super) fn write_label(&self, generation: u64) -> io::Result<()> {
        let (label, draft) = (Label { format: FORMAT, generation }, self.path.join("format.tmp"));
        let mut file = File::create(&draft)?;
        file.write_all(&serde_json::to_vec(&label)?)?;
        file.sync_data()?;
        fs::rename(&draft, self.path.join(LABEL))
    }

    pub(super) fn require_lock(&self) -> io::Result<()> {
        if (self.is_locked)() {
            return Ok(());
        }
        Err(io::Error::other("this owner's home or lock was deleted, so it has stopped writing"))
    }

    /// Fails if `db`, sled's open log, is no longer the one that the next owner would find.
    pub(super) fn require_in_place(&self, db: &File) -> io::Result<()> {
        self.require_lock()?;
        let (open, found) = (db.metadata()?, self.path.join("db").metadata());
        if found.is_ok_and(|found| (found.dev(), found.ino()) == (open.dev(), open.ino())) {
            return Ok(());
        }
        Err(io::Error::other("its files were moved or deleted while it was open"))
    }

    /// Opens sled, retrying for about five seconds while it is locked. sled's lock can outlast the previous
    /// process by a moment, and is reported only as an I/O error.
    pub(super) fn open_sled(&self, timer: Timer) -> Result<sled::Db, StoreError> {
        let open = || {
            self.remove_unfinished_snapshots();
            let config = sled::Config::new().path(&self.path).cache_capacity(CACHE_BYTES);
            contain_crash(|| Ok(config.flush_every_ms(Some(timer.millis())).open()?))
        };
        for _ in 0..250 {
            match open() {
                Err(StoreError::Disk(error)) if error.to_string().contains("could not acquire lock") => {
                    std::thread::sleep(Duration::from_millis(20));
                }
                opened => return opened,
            }
        }
        open()
    }

    /// Removes sled's half-written snapshot files. A full disk or a killed process leaves one behind, and
    /// sled would take it for its latest snapshot.
    fn remove_unfinished_snapshots(&self) {
        for entry in fs::read_dir(&self.path).into_iter().flatten().flatten() {
            let name = entry.file_name().to_string_lossy().into_owned();
            if name.starts_with("snap.") && name.ends_with(".generating") {
                drop(fs::remove_file(entry.path()));
            }
        }
    }
}

/// Runs `read`, and reports a panic as damage, because sled panics on some kinds of damage.
fn contain_crash<T>(read: impl FnOnce() -> Result<T, StoreError>) -> Result<T, StoreError> {
    catch_unwind(AssertUnwindSafe(read)).unwrap_or_else(|_| Err(damaged("reading it crashed")))
}
