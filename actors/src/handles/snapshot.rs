//! Reads the whole store for a backup, or rewrites its files, in short steps so that other calls are not held
//! up.

use std::sync::Arc;

use tokio::runtime::Handle;
use tokio::sync::OwnedMutexGuard;

use super::{State, StateMessage};
use crate::store::{Changes, EarlierValues, PAGE_RECORDS, StoreCopy, StoreError};
use crate::{Failure, Result, Row, StoreFolder, Tx};

/// The store as it was at one moment. There is one at a time, and the next waits until this is dropped.
pub struct Snapshot {
    state: State,
    runtime: Handle,
    earlier: Arc<EarlierValues>,
    _only_one: OwnedMutexGuard<()>,
}

impl State {
    /// Takes a snapshot, and returns it with what `read` finds at the same moment.
    pub async fn snapshot<T: Send + 'static>(
        &self,
        read: impl FnOnce(&Tx) -> Result<T> + Send + 'static,
    ) -> Result<(Snapshot, T)> {
        let only_one = self.snapshot_lock.clone().lock_owned().await;
        let (value, earlier) = self.read(|tx| Ok((read(tx)?, tx.store.take_snapshot()))).await?;
        let (state, runtime) = (self.clone(), Handle::current());
        Ok((Snapshot { state, runtime, earlier, _only_one: only_one }, value))
    }

    /// Writes the store's files anew, so that they hold nothing that was removed before. The indexes are dropped.
    pub async fn rewrite(&self) -> Result<()> {
        let (snapshot, folder) = self.snapshot(|tx| Ok(tx.store.folder_for_copy()?)).await?;
        let rewritten = tokio::task::spawn_blocking(move || {
            let replaced = snapshot.replace_store(&folder);
            // After the swap this folder holds the old store, and after a failure the unfinished copy.
            // Neither is needed.
            let removed = std::fs::remove_dir_all(&folder.path).map_err(StoreError::Disk);
            replaced.and(removed.map_err(Failure::from))
        });
        rewritten.await.map_err(|_| self.panics.report("writing the store anew"))?
    }
}

impl Snapshot {
    /// Every record that belongs in a backup. It waits for the state actor, so it needs a thread that may block.
    pub fn rows(&self) -> impl Iterator<Item = Result<Row>> {
        self.pages().flat_map(|page| match page {
            Ok(page) => page.into_iter().filter_map(|(key, value)| Row::of(&key, &value?)).collect(),
            Err(failure) => vec![Err(failure)],
        })
    }

    fn pages(&self) -> impl Iterator<Item = Result<Changes>> {
        let mut next = Some(String::new());
        std::iter::from_fn(move || {
            let from = next.take()?;
            let read = self.runtime.block_on(self.state.read(|tx| Ok(tx.store.page(from)?)));
            Some(read.map(|(page, after)| {
                next = after;
                page
            }))
        })
    }

    fn replace_store(&self, folder: &StoreFolder) -> Result<()> {
        let copy = StoreCopy::begin(folder)?;
        for page in self.pages() {
            copy.apply(page?)?;
        }
        let copy = copy.reopen()?;
        // Catch up on the changes made since the snapshot, a page at a time. The final swap blocks other
        // calls, and this leaves it little more than what changes during the loop.
        let changed_keys = self.earlier.lock().len();
        for _ in 0..changed_keys / PAGE_RECORDS {
            let changes = self.state.read(|tx| Ok(tx.store.take_changes(PAGE_RECORDS)?));
            copy.apply(self.runtime.block_on(changes)?)?;
        }
        self.runtime.block_on(self.state.request(|reply| StateMessage::Replace(Box::new(copy), reply)))
    }
}
