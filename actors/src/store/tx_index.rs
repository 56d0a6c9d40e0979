//! A batch's access to the index of repeats, which is kept in memory beside the store.

use std::sync::MutexGuard;

use super::Tx;
use crate::rules::checks::RepeatIndex;

impl<'a> Tx<'a> {
    /// Locks the index. A change to it takes effect at once, even if the batch later fails.
    pub(crate) fn repeat_index(&self) -> MutexGuard<'a, Option<RepeatIndex>> {
        self.store.repeat_index.lock()
    }
}
