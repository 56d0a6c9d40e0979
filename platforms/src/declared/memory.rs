//! What a declared platform keeps across restarts: its token, and the threads and items that we wrote.

use std::sync::{Mutex, PoisonError};

use secrecy::SecretString;
use serde::{Deserialize, Serialize};
use tokio::sync::{MappedMutexGuard, MutexGuard};

use crate::{Call, ItemId, Locator};

/// How many threads are watched for replies: the ones that we wrote in most recently.
const MAX_THREADS: usize = 200;
const MAX_WRITTEN: usize = 200;

/// The token that the site gave in exchange for our key. It is stored as a secret, and is not used if the key
/// changes.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Login {
    pub(super) token: Option<String>,
}

/// What we have written on the site. The inbox needs this to recognise replies to us, above all on a site
/// without notifications. It is loaded from the store each time and never cached, since restoring a backup
/// may have replaced it.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Remembered {
    /// The threads that we wrote in, newest first.
    pub(super) threads: Vec<ItemId>,
    /// The items that we wrote, newest first. On an anonymous board nothing else shows that they are ours.
    pub(super) written: Vec<Locator>,
}

#[derive(Default)]
pub(super) struct Memory {
    login: tokio::sync::Mutex<Option<Login>>,
    /// A copy of the token that can be read without waiting for `login`, which stays locked while a new token
    /// is fetched.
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

    /// Remembers that we wrote the item `written` in `thread`. A failure is only logged, because the write
    /// has already been published and must not be reported as failed.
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
