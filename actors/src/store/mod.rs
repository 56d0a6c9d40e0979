//! The store: typed tables in one sled tree, changed in atomic batches. It also writes the sent log, a
//! separate file that survives the loss of the store. No other module uses sled directly.

mod error;
mod folder;
mod log_file;
mod mutex;
mod pending;
mod rewrite;
mod snapshot;
mod table;
mod timer;
mod tx;
mod tx_in_use;
mod tx_index;
mod tx_log;
mod tx_restraints;

use std::collections::BTreeMap;
use std::fs::File;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Weak};
use std::time::Instant;

use error::damaged;
use log_file::SentLog;
use moltkeeper_platforms::{Time, Zone};
use timer::Load;
use tx::Uncommitted;

use crate::rules::checks::{RepeatIndex, Secrets};
pub(crate) use error::StoreError;
pub use folder::StoreFolder;
pub(crate) use log_file::LogContents;
pub use mutex::SyncMutex;
pub(crate) use rewrite::StoreCopy;
pub(crate) use snapshot::{EarlierValues, PAGE_RECORDS, SuspendedSnapshot};
pub use table::{Key, KeyStart, Table};
pub(crate) use timer::{QUIET_TIME, Timer};
pub use tx::{Durability, Row, Tx};
pub(crate) use tx_restraints::RestraintRow;

type Result<T> = std::result::Result<T, StoreError>;

/// The version of the store's layout and records.
pub const FORMAT: u32 = 3;

const GENERATION_KEY: &str = "generation";
/// Present while a restore is stored in parts.
const UNFINISHED_KEY: &str = "unfinished";
/// The changes in each such part.
const PART: usize = 1_000;

pub(crate) struct Store {
    db: sled::Db,
    /// sled's log file. sled's own flush does not survive a loss of power, so `Synced` batches sync this file
    /// too.
    log: File,
    folder: StoreFolder,
    timer: Timer,
    load: SyncMutex<Load>,
    generation: AtomicU64,
    /// Set once sled can be neither used nor closed. Only a new process can open the store again.
    is_stuck: AtomicBool,
    /// What [`Durability::Soon`] batches have changed. Each of sled's batches costs a write to the
    /// disk, so these go along with the next other batch, or with [`Self::settle`].
    waiting: SyncMutex<Changes>,
    /// The snapshot that is being read, if there is one.
    snapshot: SyncMutex<Weak<EarlierValues>>,
    sent_log: SentLog,
    /// The credentials that are kept out of the sent log.
    pub(crate) secrets: SyncMutex<Arc<Secrets>>,
    /// The journal's index of recent texts, for finding repeats. `None` until it is needed, and after a
    /// restore.
    repeat_index: SyncMutex<Option<RepeatIndex>>,
}

impl Store {
    /// Opens or creates the store.
    pub(crate) fn open(folder: &StoreFolder, timer: Timer) -> Result<Self> {
        folder.require_lock()?;
        let least_generation = folder.read_label()?;
        let db = folder.open_sled(timer)?;
        let generation =
            db.get(GENERATION_KEY)?.and_then(|bytes| serde_json::from_slice(&bytes).ok()).unwrap_or(0);
        if least_generation > generation {
            return Err(damaged(format!("it holds {generation} of at least {least_generation} changes")));
        }
        if db.contains_key(UNFINISHED_KEY)? {
            return Err(damaged("a restore was interrupted"));
        }
        let store = Self {
            db,
            log: File::open(folder.path.join("db"))?,
            folder: folder.clone(),
            timer,
            load: SyncMutex::new(Load::new(Instant::now())),
            generation: generation.into(),
            is_stuck: false.into(),
            waiting: SyncMutex::default(),
            snapshot: SyncMutex::default(),
            sent_log: SentLog::at(folder.path.with_file_name("sent.log")),
            secrets: SyncMutex::default(),
            repeat_index: SyncMutex::default(),
        };
        if generation == 0 {
            // Store an empty batch, so that the label counts at least one. A store that later loses
            // everything can then be told from a new one.
            store.apply([])?;
        }
        store.checkpoint()?;
        Ok(store)
    }

    /// Runs `work`, and returns its changes without applying them.
    pub(crate) fn run_batch<T>(
        &self,
        now: Time,
        zone: &Zone,
        durability: Durability,
        attachment: &dyn std::any::Any,
        work: impl FnOnce(&mut Tx) -> crate::Result<T>,
    ) -> crate::Result<(T, Option<Uncommitted>)> {
        let mut tx = Tx::new(self, now, zone, durability, attachment);
        Ok((work(&mut tx)?, tx.into_uncommitted()?))
    }

    /// Applies the changes of the batch that ran last. After an error, sled cannot be trusted until it is opened again.
    pub(crate) fn commit(&self, uncommitted: Option<Uncommitted>) -> Result<()> {
        let Some(Uncommitted { changes, durability, restoring, log, after_commit }) = uncommitted else {
            return Ok(());
        };
        if durability == Durability::Synced {
            self.folder.require_in_place(&self.log)?;
        }
        self.store_changes(changes, durability, restoring)?;
        // The sent log is written after sled, so a log that is ahead of the store always means that the store
        // lost data.
        self.sent_log.write(&log, durability == Durability::Synced)?;
        after_commit.into_iter().for_each(|action| action());
        Ok(())
    }

    fn store_changes(&self, changes: Changes, durability: Durability, restoring: bool) -> Result<()> {
        if durability == Durability::Soon && !restoring {
            *self.waiting.lock() = changes;
            return Ok(());
        }
        self.waiting.lock().clear();
        if restoring {
            *self.repeat_index.lock() = None;
            self.apply_in_parts(changes.into_iter())?;
        } else {
            self.apply(changes)?;
        }
        self.persist(durability)
    }

    /// Writes the waiting changes.
    pub(crate) fn settle(&self) -> Result<()> {
        let changes = std::mem::take(&mut *self.waiting.lock());
        if changes.is_empty() {
            return Ok(());
        }
        self.folder.require_in_place(&self.log)?;
        self.apply(changes)?;
        self.persist(Durability::Flushed)
    }

    pub(crate) fn has_waiting_changes(&self) -> bool {
        !self.waiting.lock().is_empty()
    }

    /// The flush interval that suits the present load.
    pub(crate) fn wanted_timer(&self) -> Timer {
        self.load.lock().wanted(self.timer, Instant::now())
    }

    /// Applies a restore as several sled batches, because sled frees no memory until a batch ends, and takes
    /// about 7 KB for each record of a large one. `UNFINISHED_KEY` is set meanwhile, so that a store with
    /// only some of the parts refuses to open.
    fn apply_in_parts(&self, mut changes: impl ExactSizeIterator<Item = Change>) -> Result<()> {
        self.apply([(UNFINISHED_KEY.into(), Some(Vec::new()))])?;
        self.persist(Durability::Synced)?;
        while changes.len() > 0 {
            self.apply(changes.by_ref().take(PART))?;
        }
        self.apply([(UNFINISHED_KEY.into(), None)])
    }

    /// Makes everything durable, and records how much there is. A store that later opens with less is refused.
    pub(crate) fn checkpoint(&self) -> Result<()> {
        self.folder.require_in_place(&self.log)?;
        self.settle()?;
        self.persist(Durability::Synced)?;
        Ok(self.folder.write_label(self.generation.load(Ordering::Relaxed))?)
    }

    fn apply(&self, changes: impl IntoIterator<Item = Change>) -> Result<()> {
        let (mut batch, mut count) = (sled::Batch::default(), 1);
        for (key, change) in changes {
            count += 1;
            self.keep_earlier_value(&key)?;
            match change {
                Some(bytes) => batch.insert(key.as_bytes(), bytes),
                None => batch.remove(key.as_bytes()),
            }
        }
        self.load.lock().add(count, Instant::now());
        let generation = self.generation.fetch_add(1, Ordering::Relaxed) + 1;
        batch.insert(GENERATION_KEY, generation.to_string().as_bytes());
        match self.db.apply_batch(batch) {
            // sled 0.34 keeps a large page in a file of its own. If writing that fails, it notes no error, and
            // every later flush waits for the page for ever, also the one that closes the store.
            Err(sled::Error::Io(error)) if self.db.context.global_error().is_ok() => {
                std::mem::forget(self.db.clone());
                self.is_stuck.store(true, Ordering::Relaxed);
                Err(StoreError::Stuck(error.to_string()))
            }
            applied => Ok(applied?),
        }
    }

    pub(crate) fn is_stuck(&self) -> bool {
        self.is_stuck.load(Ordering::Relaxed)
    }

    fn persist(&self, durability: Durability) -> Result<()> {
        self.db.flush()?;
        if durability == Durability::Synced {
            self.log.sync_data()?;
        }
        Ok(())
    }

    fn get(&self, key: &str) -> Result<Option<Vec<u8>>> {
        Ok(self.db.get(key)?.map(|bytes| bytes.to_vec()))
    }

    /// The records whose keys start with `prefix`, from the key `from` on.
    fn scan(
        &self,
        prefix: &str,
        from: &str,
    ) -> impl DoubleEndedIterator<Item = Result<(String, Vec<u8>)>> + use<> {
        // sled enforces its cache limit only after 64 accesses to one of the cache's 256 shards. A scan
        // accesses each page once, so thousands of pages would stay in memory. One extra lookup for every
        // `BYTES_A_USE` bytes that are read makes sled evict them.
        const BYTES_A_USE: usize = 256;
        let (db, mut bytes) = (self.db.clone(), 0);
        // UTF-8 never contains 0xff, so `end` sorts after every key that starts with `prefix`.
        let end = [prefix.as_bytes(), &[0xff]].concat();
        self.db.range(from.as_bytes()..&end[..]).map(move |pair| {
            let (key, value) = pair?;
            bytes += key.len() + value.len();
            (0..bytes / BYTES_A_USE).try_for_each(|_| db.contains_key(&key).map(drop))?;
            bytes %= BYTES_A_USE;
            Ok((String::from_utf8(key.to_vec()).map_err(damaged)?, value.to_vec()))
        })
    }
}

impl Drop for Store {
    fn drop(&mut self) {
        // Write the waiting changes, in case an embedding program ends without stopping the actors.
        drop(self.settle());
    }
}

/// A key with its new value, or without one to remove it.
type Change = (String, Option<Vec<u8>>);
pub(crate) type Changes = BTreeMap<String, Option<Vec<u8>>>;

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::{Failure, Result};

    fn open(folder: &tempfile::TempDir) -> Store {
        Store::open(&StoreFolder::at(folder.path().join("store")), Timer::Slow).unwrap()
    }

    impl Store {
        fn transact<T>(
            &self,
            now: Time,
            durability: Durability,
            work: impl FnOnce(&mut Tx) -> Result<T>,
        ) -> Result<Result<T>> {
            match self.run_batch(now, Zone::utc(), durability, &(), work) {
                Ok((value, uncommitted)) => Ok(self.commit(uncommitted).map(|()| Ok(value))?),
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
            let store = open(&folder);
            let mut model = BTreeMap::new();
            for (durability, changes) in [(Durability::Flushed, stored), (Durability::Soon, waiting)] {
                store.transact(Time::default(), durability, |tx| change(tx, &mut model, &changes)).unwrap().unwrap();
            }
            let mut tx = Tx::new(&store, Time::default(), Zone::utc(), Durability::Soon, &());
            change(&mut tx, &mut model, &pending).unwrap();

            let pair = |row: Result<((String, u64), u64)>| row.map(|(key, value)| (key.1, value)).unwrap();
            let prefix = "a".to_owned();
            prop_assert!(tx.scan(&NUMBERS, &prefix).map(pair).eq(model.clone()));
            prop_assert!(tx.scan_back(&NUMBERS, &prefix).map(pair).eq(model.into_iter().rev()));
        }
    }

    #[test]
    fn a_snapshot_keeps_its_moment_and_a_copy_catches_up_whatever_changes_between_pages() {
        let (folder, mut random) = (tempfile::tempdir().unwrap(), fastrand::Rng::with_seed(5));
        let (store, mut model) = (open(&folder), BTreeMap::new());
        let mut write = |store: &Store, durability, count| {
            let changes: Vec<_> =
                (0..count).map(|_| (random.u64(..900), random.bool().then(|| random.u64(..)))).collect();
            let work = |tx: &mut Tx| change(tx, &mut model, &changes);
            store.transact(Time::default(), durability, work).unwrap().unwrap();
        };
        let records = |store: &Store| -> Changes {
            let tx = Tx::new(store, Time::default(), Zone::utc(), Durability::Soon, &());
            let all = tx.merged("numbers".into(), false).map(Result::unwrap);
            all.map(|(key, value)| (key, Some(value))).collect()
        };
        write(&store, Durability::Flushed, 2_000);
        write(&store, Durability::Soon, 50);
        let (at_first, _held) = (records(&store), store.take_snapshot());

        let copy = StoreCopy::begin(&store.folder_for_copy().unwrap()).unwrap();
        let (mut read, mut next) = (Changes::new(), Some(String::new()));
        while let Some(from) = next {
            write(&store, Durability::Flushed, 100);
            write(&store, Durability::Soon, 20);
            let (page, after) = store.page(from).unwrap();
            read.extend(page.clone().into_iter().filter(|(key, _)| key.starts_with("numbers")));
            copy.apply(page).unwrap();
            next = after;
        }
        assert!(read.len() > 3 * PAGE_RECORDS && read == at_first);

        copy.apply(store.take_changes(PAGE_RECORDS).unwrap()).unwrap();
        write(&store, Durability::Soon, 100);
        let at_last = records(&store);
        copy.replace(store).unwrap();
        assert!(records(&open(&folder)) == at_last);
    }

    #[test]
    fn bookkeeping_outlives_a_failed_batch_and_reaches_sled_with_the_next_flush_or_the_end() {
        let folder = tempfile::tempdir().unwrap();
        let store = open(&folder);
        let count = |store: &Store, durability, name| {
            store.transact(Time::default(), durability, |tx| tx.next_number(name)).unwrap().unwrap()
        };
        let in_sled = || store.scan("counter", "counter").count();
        count(&store, Durability::Soon, "calls");
        let failing = |tx: &mut Tx| tx.next_number("calls").and(Err::<(), _>(Failure::stopped()));
        store.transact(Time::default(), Durability::Flushed, failing).unwrap().unwrap_err();
        assert_eq!((count(&store, Durability::Soon, "calls"), in_sled()), (2, 0));
        assert_eq!((count(&store, Durability::Flushed, "posts"), in_sled()), (1, 2));

        count(&store, Durability::Soon, "calls");
        drop(store);
        assert_eq!(count(&open(&folder), Durability::Soon, "calls"), 4);
    }

    #[test]
    fn a_batch_that_fails_changes_nothing() {
        let folder = tempfile::tempdir().unwrap();
        let store = open(&folder);
        let outcome = store.transact(Time::default(), Durability::Flushed, |tx| {
            tx.next_number("n")?;
            Err::<(), _>(Failure::stopped())
        });
        assert!(outcome.unwrap().is_err());
        assert_eq!(Tx::new(&store, Time::default(), Zone::utc(), Durability::Soon, &()).counter("n"), Ok(0));
    }
}
