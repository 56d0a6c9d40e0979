//! What a declared platform keeps between runs, in its stored login.

use std::sync::{Mutex, PoisonError};

use secrecy::SecretString;
use serde::{Deserialize, Serialize};
use tokio::sync::{MappedMutexGuard, MutexGuard};

use crate::{Call, ItemId, Locator};

/// How many of the threads that we wrote in last are watched for answers.
const MAX_THREADS: usize = 30;
const MAX_WRITTEN: usize = 200;

/// These sites have no notifications, so the inbox has to know where we spoke.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Remembered {
    pub(super) token: Option<String>,
    /// Newest first.
    pub(super) threads: Vec<ItemId>,
    /// Newest first. On an anonymous board nothing else says that they are ours.
    pub(super) written: Vec<Locator>,
}

#[derive(Default)]
pub(super) struct Memory {
    loaded: tokio::sync::Mutex<Option<Remembered>>,
    /// A copy that can be read without waiting for a swap.
    token: Mutex<Option<SecretString>>,
}

impl Memory {
    pub(super) async fn open(&self, call: &Call) -> MappedMutexGuard<'_, Remembered> {
        let mut loaded = self.loaded.lock().await;
        if loaded.is_none() {
            self.copy_token(loaded.insert(call.load_login().await.unwrap_or_default()));
        }
        MutexGuard::map(loaded, Option::get_or_insert_default)
    }

    /// Never fails the call: what was published stays published.
    pub(super) async fn save(&self, call: &Call, remembered: &Remembered) {
        self.copy_token(remembered);
        if let Err(error) = call.save_login(remembered).await {
            tracing::warn!(%error, "declared platform's state not stored");
        }
    }

    pub(super) async fn note_write(&self, call: &Call, thread: Option<&ItemId>, written: Option<&Locator>) {
        let mut remembered = self.open(call).await;
        put_first(&mut remembered.threads, thread, MAX_THREADS);
        put_first(&mut remembered.written, written, MAX_WRITTEN);
        self.save(call, &remembered).await;
    }

    pub(super) fn token(&self) -> Option<SecretString> {
        self.token.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    fn copy_token(&self, remembered: &Remembered) {
        *self.token.lock().unwrap_or_else(PoisonError::into_inner) =
            remembered.token.as_deref().map(Into::into);
    }
}

fn put_first<T: Clone + PartialEq>(list: &mut Vec<T>, newest: Option<&T>, max: usize) {
    if let Some(newest) = newest {
        list.retain(|known| known != newest);
        list.insert(0, newest.clone());
        list.truncate(max);
    }
}
