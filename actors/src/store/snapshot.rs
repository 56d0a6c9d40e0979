//! Reads the store as it was at one moment, a page at a time, while other batches go on changing it.
//!
//! For as long as a snapshot is held, the store keeps the earlier value of each key that changes. Laid over a
//! page, those values undo the changes. Their keys also tell a copy of the store what it still lacks.

use std::sync::atomic::Ordering;
use std::sync::{Arc, Weak};

use super::tx::is_index;
use super::{Changes, Result, Store, StoreError, SyncMutex};

/// A page ends at this many records or at `PAGE_BYTES`, because other batches wait while it is read.
pub(crate) const PAGE_RECORDS: usize = 256;
const PAGE_BYTES: usize = 128 * 1024;

/// For each key that has changed since the snapshot was taken, the value that it had then. The `index.`
/// tables are not part of a snapshot.
pub(crate) type EarlierValues = SyncMutex<Changes>;

/// A snapshot whose store is closed.
#[derive(Default)]
pub(crate) struct SuspendedSnapshot {
    earlier: Weak<EarlierValues>,
    generation: u64,
}

impl Store {
    /// Takes a snapshot, in place of any other. It lasts until the returned value is dropped.
    pub(crate) fn take_snapshot(&self) -> Arc<EarlierValues> {
        // The changes that wait to be written belong to this moment, though sled does not have them yet.
        let earlier = Arc::new(EarlierValues::new(self.waiting.lock().clone()));
        *self.snapshot.lock() = Arc::downgrade(&earlier);
        earlier
    }

    /// The snapshot that is being read, for [`resume_snapshot`](Self::resume_snapshot) once this store is closed.
    pub(crate) fn suspend_snapshot(&self) -> SuspendedSnapshot {
        let generation = self.generation.load(Ordering::Relaxed);
        SuspendedSnapshot { earlier: self.snapshot.lock().clone(), generation }
    }

    /// Carries the snapshot on, unless this store has other contents than the one that was closed. The rest of
    /// its pages would then belong to another state than the first ones.
    pub(crate) fn resume_snapshot(&self, suspended: &SuspendedSnapshot) {
        if suspended.generation == self.generation.load(Ordering::Relaxed) {
            *self.snapshot.lock() = suspended.earlier.clone();
        }
    }

    fn earlier_values(&self) -> Result<Arc<EarlierValues>> {
        self.snapshot.lock().upgrade().ok_or(StoreError::SnapshotLost)
    }

    /// Saves the value of `key` for the snapshot, if one is held. It has to be called before `key` changes in
    /// sled.
    pub(super) fn keep_earlier_value(&self, key: &str) -> Result<()> {
        if let Some(earlier) = self.snapshot.lock().upgrade().filter(|_| !is_index(key)) {
            let value = self.get(key)?;
            earlier.lock().entry(key.to_owned()).or_insert(value);
        }
        Ok(())
    }

    /// The snapshot's next few records from the key `from` on, and where the page after them starts.
    pub(crate) fn page(&self, from: String) -> Result<(Changes, Option<String>)> {
        let (mut page, mut bytes, mut next) = (Changes::new(), 0, None);
        for record in self.scan("", &from) {
            let (key, value) = record?;
            if page.len() == PAGE_RECORDS || bytes > PAGE_BYTES {
                next = Some(key);
                break;
            }
            bytes += value.len();
            page.insert(key, Some(value));
        }
        let earlier = self.earlier_values()?;
        for (key, value) in earlier.lock().range(from..) {
            if next.as_ref().is_some_and(|next| key >= next) {
                break;
            }
            page.insert(key.clone(), value.clone());
        }
        page.retain(|key, value| value.is_some() && !is_index(key));
        Ok((page, next))
    }

    /// Up to `limit` of the keys that have changed since the snapshot, with their present values. The snapshot
    /// forgets them until they change again, so no page may be read afterwards.
    pub(crate) fn take_changes(&self, limit: usize) -> Result<Changes> {
        let earlier = self.earlier_values()?;
        let keys = std::iter::from_fn(|| earlier.lock().pop_first()).map(|(key, _)| key);
        keys.take(limit).map(|key| self.get(&key).map(|value| (key, value))).collect()
    }
}
