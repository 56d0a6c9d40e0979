//! Replaces the store with a copy of its records. sled leaves removed records in its files until it reuses
//! the space, and the copy has none of them.

use std::fs::{self, File};
use std::io;
use std::sync::atomic::Ordering;

use rustix::fs::{CWD, RenameFlags};

use super::{Changes, Result, Store, StoreFolder, Timer};

/// A second store, in a folder beside the one in use. Nothing reads it until it takes that one's place.
pub(crate) struct StoreCopy(Store);

impl StoreCopy {
    /// An empty copy in `folder`, in place of any that a crash has left there.
    pub(crate) fn begin(folder: &StoreFolder) -> Result<Self> {
        drop(fs::remove_dir_all(&folder.path));
        Store::open(folder, Timer::Fast).map(Self)
    }

    pub(crate) fn apply(&self, changes: Changes) -> Result<()> {
        self.0.apply(changes)
    }

    /// Closes the copy and opens it again. On opening, sled reads everything that was written since it was
    /// last opened. Doing that now keeps the opening after the swap short, which matters because calls wait
    /// for that one.
    pub(crate) fn reopen(self) -> Result<Self> {
        Store::open(&self.close()?, Timer::Fast).map(Self)
    }

    fn close(self) -> Result<StoreFolder> {
        self.0.checkpoint()?;
        let folder = self.0.folder.clone();
        drop(self);
        for file in fs::read_dir(&folder.path)?.chain(fs::read_dir(folder.path.join("blobs"))?) {
            File::open(file?.path())?.sync_all()?;
        }
        File::open(&folder.path)?.sync_all()?;
        Ok(folder)
    }

    /// Takes in the last changes of `store`, closes both, and exchanges their folders.
    pub(crate) fn replace(self, store: Store) -> Result<()> {
        store.checkpoint()?;
        self.0.generation.store(store.generation.load(Ordering::Relaxed), Ordering::Relaxed);
        self.apply(store.take_changes(usize::MAX)?)?;
        let (old, new) = (store.folder.path.canonicalize()?, self.close()?.path);
        drop(store);
        fs::set_permissions(&new, old.metadata()?.permissions())?;
        // In one step, so that a crash cannot leave the home without a store.
        rustix::fs::renameat_with(CWD, &new, CWD, &old, RenameFlags::EXCHANGE).map_err(io::Error::from)?;
        Ok(File::open(old.parent().unwrap_or(&old))?.sync_all()?)
    }
}

impl Store {
    /// Where a copy of this store is made. If the store's folder is a link, that is beside the link's target,
    /// since replacing the link would leave the old files where they are.
    pub(crate) fn folder_for_copy(&self) -> Result<StoreFolder> {
        let path = self.folder.path.canonicalize()?.with_added_extension("new");
        Ok(StoreFolder { path, ..self.folder.clone() })
    }
}
