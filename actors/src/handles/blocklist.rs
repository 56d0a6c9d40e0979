//! The blocked authors of the settings and the store, kept in memory because every read asks.

use std::collections::HashSet;
use std::sync::{Arc, PoisonError, RwLock};

use moltkeeper_platforms::Name;

use crate::records::blocklist::BLOCKED;
use crate::{Policy, Result, State};

/// The authors whose words are never shown.
#[derive(Clone)]
pub struct Blocklist {
    keys: Arc<RwLock<HashSet<String>>>,
    state: State,
    policy: Arc<Policy>,
}

impl Blocklist {
    pub(crate) async fn load(state: State, policy: Arc<Policy>) -> Result<Self> {
        let blocklist = Self { keys: Arc::default(), state, policy };
        blocklist.reload().await?;
        Ok(blocklist)
    }

    /// Whether `author` is blocked.
    pub fn contains(&self, author: &Name) -> bool {
        let keys = self.keys.read().unwrap_or_else(PoisonError::into_inner);
        !keys.is_empty() && keys.contains(&author.key())
    }

    /// Takes in a change to the stored blocklist.
    pub async fn reload(&self) -> Result<()> {
        let stored = self.state.read(|tx| tx.scan(&BLOCKED, &()).map(|row| Ok(row?.0)).collect());
        let mut keys: HashSet<String> = stored.await?;
        keys.extend(self.policy.blocked_authors.iter().map(|name| Name::new(name).key()));
        keys.remove("");
        *self.keys.write().unwrap_or_else(PoisonError::into_inner) = keys;
        Ok(())
    }
}
