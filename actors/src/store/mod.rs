//! The store: one sled tree. No other module names sled.

mod pending;
mod sent_log;
mod table;
mod tx;
mod tx_log;

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use moltkeeper_platforms::Time;
use serde::{Deserialize, Serialize};

pub(crate) use sent_log::LogContents;
use sent_log::SentLog;
pub use table::{Key, Table};
use tx::Draft;
pub use tx::{Durability, Row, Tx};

use crate::rules::checks::Secrets;
use crate::{Failure, Result};

/// The version of the store's layout and records.
pub const FORMAT: u32 = 2;

const GENERATION_KEY: &str = "generation";
/// Present while a restore is stored in parts.
const UNFINISHED_KEY: &str = "unfinished";
/// The changes in each such part.
const PART: usize = 1_000;
const CACHE_BYTES: u64 = 4 * 1024 * 1024;
/// Each time that sled's thread wakes, it reclaims one 512 KiB segment at most. A load that fills
/// segments faster makes the file grow with every call, and 800 calls a second fill about 16.
const UPKEEP_MILLIS: u64 = 25;

/// Kept beside sled's files. Opening sled changes them, so a newer format has to be recognised
/// without it; and sled quietly drops what it cannot read, which only an outside count reveals.
#[derive(Serialize, Deserialize)]
struct Label {
    format: u32,
    /// How many batches the store held when the label was written.
    #[serde(default)]
    generation: u64,
}

pub(crate) struct Store {
    db: sled::Db,
    /// sled's log. Its own flush does not survive a loss of power, so claims sync this.
    log: File,
    label: PathBuf,
    generation: AtomicU64,
    /// What [`Durability::Soon`] batches have changed. Each of sled's batches costs a write to the
    /// disk, so these go along with the next other batch, or with [`Self::settle`].
    waiting: Mutex<Changes>,
    sent_log: SentLog,
    /// The credentials that are kept out of the sent log.
    secrets: Mutex<Arc<Secrets>>,
}

fn damaged(detail: impl std::fmt::Display) -> Failure {
    Failure::storage(format!(
        "the store is damaged ({detail}) and has not been reset. Run `moltkeeper repair`, \
         which sets it aside and restores a backup"
    ))
}

fn failed(error: sled::Error) -> Failure {
    match error {
        sled::Error::Io(error) => disk_failed(&error),
        other => damaged(other),
    }
}

fn disk_failed(error: &io::Error) -> Failure {
    Failure::storage(format!(
        "the store cannot be used ({error}). If the disk is full, free some space; nothing stored is lost"
    ))
}

impl Store {
    /// Opens or creates the store in `folder`. The caller holds the home's lock.
    pub(crate) fn open(folder: &Path) -> Result<Self> {
        let label_path = folder.join("format.json");
        let label: Option<Label> = match fs::read(&label_path) {
            Ok(bytes) => {
                Some(serde_json::from_slice(&bytes).map_err(|_| damaged("format.json is unreadable"))?)
            }
            Err(error) if error.kind() == io::ErrorKind::NotFound => None,
            Err(error) => return Err(disk_failed(&error)),
        };
        if let Some(newer) = label.as_ref().filter(|label| label.format > FORMAT) {
            return Err(Failure::storage(format!(
                "the store has format {}, from a newer moltkeeper; this one reads format {FORMAT}. \
                 It was left untouched: upgrade moltkeeper",
                newer.format
            )));
        }

        let db = open_sled(folder)?;
        let stored = db.get(GENERATION_KEY).map_err(failed)?;
        let generation = stored.and_then(|bytes| serde_json::from_slice(&bytes).ok()).unwrap_or(0);
        if let Some(label) = label.filter(|label| label.generation > generation) {
            return Err(damaged(format!(
                "it holds {generation} of at least {} changes; deleting store/format.json accepts what is left",
                label.generation
            )));
        }
        if db.contains_key(UNFINISHED_KEY).map_err(failed)? {
            return Err(damaged("a restore was interrupted"));
        }
        let log = File::open(folder.join("db")).map_err(|error| disk_failed(&error))?;
        let store = Self {
            db,
            log,
            label: label_path,
            generation: generation.into(),
            waiting: Mutex::default(),
            sent_log: SentLog::at(folder.with_file_name("sent.log")),
            secrets: Mutex::default(),
        };
        if generation == 0 {
            // From its first moment, a store that lost everything differs from a new one.
            store.apply(sled::Batch::default())?;
        }
        store.checkpoint()?;
        Ok(store)
    }

    /// Runs `work`, and returns its changes without applying them.
    pub(crate) fn draft<T>(
        &self,
        now: Time,
        durability: Durability,
        work: impl FnOnce(&mut Tx) -> Result<T>,
    ) -> Result<(T, Option<Draft>)> {
        let mut tx = Tx::new(self, now, durability);
        Ok((work(&mut tx)?, tx.into_draft()?))
    }

    /// Applies the latest draft. An error means that the disk failed.
    pub(crate) fn commit(&self, draft: Option<Draft>) -> Result<()> {
        let Some(Draft { changes, durability, restoring, log, after_commit }) = draft else { return Ok(()) };
        self.store_changes(changes, durability, restoring)?;
        // After sled, so that a log that is ahead of the store always means a loss.
        self.sent_log.write(&log, durability == Durability::Synced).map_err(|error| disk_failed(&error))?;
        after_commit.into_iter().for_each(|action| action());
        Ok(())
    }

    fn store_changes(&self, changes: Changes, durability: Durability, restoring: bool) -> Result<()> {
        if durability == Durability::Soon && !restoring {
            *self.waiting() = changes;
            return Ok(());
        }
        self.waiting().clear();
        if restoring {
            self.apply_in_parts(changes.into_iter())?;
        } else {
            self.apply(batch_of(changes))?;
        }
        self.persist(durability)
    }

    /// Hands the waiting changes to sled, whose thread writes them within [`UPKEEP_MILLIS`].
    pub(crate) fn settle(&self) -> Result<()> {
        let changes = std::mem::take(&mut *self.waiting());
        if changes.is_empty() { Ok(()) } else { self.apply(batch_of(changes)) }
    }

    fn waiting(&self) -> MutexGuard<'_, Changes> {
        self.waiting.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// sled frees no memory until a batch ends, and takes about 7 KB for each record of a large one.
    /// The mark keeps a store with only some of the parts from being opened.
    fn apply_in_parts(&self, mut changes: impl ExactSizeIterator<Item = Change>) -> Result<()> {
        self.apply(batch_of([(UNFINISHED_KEY.into(), Some(Vec::new()))]))?;
        self.persist(Durability::Synced)?;
        while changes.len() > 0 {
            self.apply(batch_of(changes.by_ref().take(PART)))?;
        }
        self.apply(batch_of([(UNFINISHED_KEY.into(), None)]))
    }

    /// Makes everything durable, and records how much there is.
    pub(crate) fn checkpoint(&self) -> Result<()> {
        self.settle()?;
        self.persist(Durability::Synced)?;
        let label = Label { format: FORMAT, generation: self.generation.load(Ordering::Relaxed) };
        let draft = self.label.with_extension("tmp");
        let written = File::create(&draft).and_then(|mut file| {
            file.write_all(&serde_json::to_vec(&label)?)?;
            file.sync_data()?;
            fs::rename(&draft, &self.label)
        });
        written.map_err(|error| disk_failed(&error))
    }

    fn apply(&self, mut batch: sled::Batch) -> Result<()> {
        let generation = self.generation.fetch_add(1, Ordering::Relaxed) + 1;
        batch.insert(GENERATION_KEY, generation.to_string().as_bytes());
        self.db.apply_batch(batch).map_err(failed)
    }

    fn persist(&self, durability: Durability) -> Result<()> {
        if durability != Durability::Soon {
            self.db.flush().map_err(failed)?;
        }
        if durability == Durability::Synced {
            self.log.sync_data().map_err(|error| disk_failed(&error))?;
        }
        Ok(())
    }

    fn get(&self, key: &str) -> Result<Option<Vec<u8>>> {
        Ok(self.db.get(key).map_err(failed)?.map(|bytes| bytes.to_vec()))
    }

    fn scan(&self, prefix: &str) -> impl DoubleEndedIterator<Item = Result<(String, Vec<u8>)>> + use<> {
        self.db.scan_prefix(prefix).map(|pair| {
            let (key, value) = pair.map_err(failed)?;
            Ok((String::from_utf8(key.to_vec()).map_err(damaged)?, value.to_vec()))
        })
    }
}

impl Drop for Store {
    fn drop(&mut self) {
        // For an embedding program that ends without stopping the actors.
        drop(self.settle());
    }
}

/// A key with its new value, or without one to remove it.
type Change = (String, Option<Vec<u8>>);
type Changes = BTreeMap<String, Option<Vec<u8>>>;

fn batch_of(changes: impl IntoIterator<Item = Change>) -> sled::Batch {
    let mut batch = sled::Batch::default();
    for (key, change) in changes {
        match change {
            Some(bytes) => batch.insert(key.as_bytes(), bytes),
            None => batch.remove(key.as_bytes()),
        }
    }
    batch
}

/// sled's own lock can outlast the previous owner by a moment, and shows only as an I/O error.
fn open_sled(folder: &Path) -> Result<sled::Db> {
    let config = || sled::Config::new().path(folder).cache_capacity(CACHE_BYTES);
    let open = || config().flush_every_ms(Some(UPKEEP_MILLIS)).open();
    for _ in 0..100 {
        match open() {
            Err(sled::Error::Io(error)) if error.to_string().contains("could not acquire lock") => {
                std::thread::sleep(Duration::from_millis(20));
            }
            opened => return opened.map_err(failed),
        }
    }
    open().map_err(failed)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    impl Store {
        fn transact<T>(
            &self,
            now: Time,
            durability: Durability,
            work: impl FnOnce(&mut Tx) -> Result<T>,
        ) -> Result<Result<T>> {
            match self.draft(now, durability, work) {
                Ok((value, draft)) => self.commit(draft).map(|()| Ok(value)),
                Err(failure) => Ok(Err(failure)),
            }
        }
    }

    const NUMBERS: Table<(String, u64), u64> = Table::new("numbers");

    fn change(tx: &mut Tx, model: &mut BTreeMap<u64, u64>, changes: &[(u64, Option<u64>)]) -> Result<()> {
        for &(key, value) in changes {
            tx.put(&NUMBERS, &("ab".into(), key), &0)?;
            match value {
                Some(value) if value % 2 == 0 => {
                    let sum = model.get(&key).unwrap_or(&0).wrapping_add(value);
                    let add = |old: &mut u64| *old = old.wrapping_add(value);
                    (tx.update(&NUMBERS, &("a".into(), key), add)?, model.insert(key, sum))
                }
                Some(value) => (tx.put(&NUMBERS, &("a".into(), key), &value)?, model.insert(key, value)),
                None => (tx.remove(&NUMBERS, &("a".into(), key)), model.remove(&key)),
            };
        }
        Ok(())
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(3), cases: 24, ..ProptestConfig::default() })]

        #[test]
        fn a_scan_sees_stored_records_under_waiting_changes_and_the_batchs_own(
            stored in prop::collection::vec((0u64..14, any::<Option<u64>>()), 0..20),
            waiting in prop::collection::vec((0u64..14, any::<Option<u64>>()), 0..20),
            pending in prop::collection::vec((0u64..14, any::<Option<u64>>()), 0..20),
        ) {
            let folder = tempfile::tempdir().unwrap();
            let store = Store::open(&folder.path().join("store")).unwrap();
            let mut model = BTreeMap::new();
            for (durability, changes) in [(Durability::Flushed, stored), (Durability::Soon, waiting)] {
                store.transact(Time::default(), durability, |tx| change(tx, &mut model, &changes)).unwrap().unwrap();
            }
            let mut tx = Tx::new(&store, Time::default(), Durability::Soon);
            change(&mut tx, &mut model, &pending).unwrap();

            let pair = |row: Result<((String, u64), u64)>| row.map(|(key, value)| (key.1, value)).unwrap();
            let prefix = "a".to_owned();
            prop_assert!(tx.scan(&NUMBERS, &prefix).map(pair).eq(model.clone()));
            prop_assert!(tx.scan_back(&NUMBERS, &prefix).map(pair).eq(model.into_iter().rev()));
        }
    }

    #[test]
    fn bookkeeping_outlives_a_failed_batch_and_reaches_sled_with_the_next_flush_or_the_end() {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::open(&folder.path().join("store")).unwrap();
        let count = |store: &Store, durability, name| {
            store.transact(Time::default(), durability, |tx| tx.next_number(name)).unwrap().unwrap()
        };
        let in_sled = || store.scan("counter").count();
        count(&store, Durability::Soon, "calls");
        let failing = |tx: &mut Tx| tx.next_number("calls").and(Err::<(), _>(Failure::stopped()));
        store.transact(Time::default(), Durability::Flushed, failing).unwrap().unwrap_err();
        assert_eq!((count(&store, Durability::Soon, "calls"), in_sled()), (2, 0));
        assert_eq!((count(&store, Durability::Flushed, "posts"), in_sled()), (1, 2));

        count(&store, Durability::Soon, "calls");
        drop(store);
        assert_eq!(count(&Store::open(&folder.path().join("store")).unwrap(), Durability::Soon, "calls"), 4);
    }

    #[test]
    fn a_batch_that_fails_changes_nothing() {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::open(&folder.path().join("store")).unwrap();
        let outcome = store.transact(Time::default(), Durability::Flushed, |tx| {
            tx.next_number("n")?;
            Err::<(), _>(Failure::stopped())
        });
        assert!(outcome.unwrap().is_err());
        assert_eq!(Tx::new(&store, Time::default(), Durability::Soon).counter("n"), Ok(0));
    }
}
