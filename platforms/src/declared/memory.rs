//! What a declared platform keeps between runs: its token, and where we spoke.

use std::sync::{Mutex, PoisonError};

use secrecy::SecretString;
use serde::{Deserialize, Serialize};
use tokio::sync::{MappedMutexGuard, MutexGuard};

use crate::{Call, ItemId, Locator};

/// How many of the threads that we wrote in last are watched for answers.
const MAX_THREADS: usize = 200;
const MAX_WRITTEN: usize = 200;

/// Secret, and tied to the key that it was swapped for.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Login {
    pub(super) token: Option<String>,
}

/// These sites have no notifications, so the inbox has to know where we spoke. It is read afresh
/// each time, since a restore may have replaced it.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Remembered {
    /// Newest first.
    pub(super) threads: Vec<ItemId>,
    /// Newest first. On an anonymous board nothing else says that they are ours.
    pub(super) written: Vec<Locator>,
}

#[derive(Default)]
pub(super) struct Memory {
    login: tokio::sync::Mutex<Option<Login>>,
    /// A copy that can be read without waiting for a swap.
    token: Mutex<Option<SecretString>>,
    /// Held from reading [`Remembered`] to storing it again.
    noting: tokio::sync::Mutex<()>,
}

impl Memory {
    pub(super) async fn login(&self, call: &Call) -> MappedMutexGuard<'_, Login> {
        let mut login = self.login.lock().await;
        if login.is_none() {
            self.copy_token(login.insert(call.load_login().await.unwrap_or_default()));
        }
        MutexGuard::map(login, Option::get_or_insert_default)
    }

    pub(super) async fn save_login(&self, call: &Call, login: &Login) {
        self.copy_token(login);
        if let Err(error) = call.save_login(login).await {
            tracing::warn!(%error, "declared platform's token not stored");
        }
    }

    /// Never fails the call: what was published stays published.
    pub(super) async fn note_write(&self, call: &Call, thread: Option<&ItemId>, written: Option<&Locator>) {
        let _noting = self.noting.lock().await;
        let noted = async {
            let mut remembered: Remembered = call.load_memory().await?;
            put_first(&mut remembered.threads, thread, MAX_THREADS);
            put_first(&mut remembered.written, written, MAX_WRITTEN);
            call.save_memory(&remembered).await
        };
        if let Err(error) = noted.await {
            tracing::warn!(%error, "declared platform's watched threads not stored");
        }
    }

    pub(super) fn token(&self) -> Option<SecretString> {
        self.token.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    fn copy_token(&self, login: &Login) {
        *self.token.lock().unwrap_or_else(PoisonError::into_inner) = login.token.as_deref().map(Into::into);
    }
}

fn put_first<T: Clone + PartialEq>(list: &mut Vec<T>, newest: Option<&T>, max: usize) {
    if let Some(newest) = newest {
        list.retain(|known| known != newest);
        list.insert(0, newest.clone());
        list.truncate(max);
    }
}
