//! The mutex for values that are locked only briefly, and never across an `await`.

use std::sync::{Mutex, MutexGuard, PoisonError};

/// A mutex that stays usable after a panic, because a panic fails only the call that it happened in.
#[derive(Default)]
pub struct SyncMutex<T>(Mutex<T>);

impl<T> SyncMutex<T> {
    /// A mutex that holds `value`.
    pub fn new(value: T) -> Self {
        Self(Mutex::new(value))
    }

    /// Blocks until the value is free.
    pub fn lock(&self) -> MutexGuard<'_, T> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
