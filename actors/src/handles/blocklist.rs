//! The blocked and muted authors, kept in memory because every read asks.

use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, PoisonError, RwLock, RwLockReadGuard};

use moltkeeper_platforms::{Name, PlatformId};

use crate::records::blocklist::{BLOCKED, MUTED};
use crate::records::inbox::INBOX;
use crate::records::stats::{AUTHORS, TOTALS, Totals};
use crate::{Policy, Result, State, Tx};

#[derive(Default)]
struct Keys {
    blocked: BTreeSet<String>,
    muted: HashMap<PlatformId, BTreeSet<String>>,
}

/// The authors whose words are never shown or counted.
#[derive(Clone)]
pub struct Blocklist {
    keys: Arc<RwLock<Keys>>,
    state: State,
    policy: Arc<Policy>,
}

impl Blocklist {
    pub(crate) async fn load(state: State, policy: Arc<Policy>) -> Result<Self> {
        let blocklist = Self { keys: Arc::default(), state, policy };
        blocklist.reload().await?;
        Ok(blocklist)
    }

    /// Whether the operator has blocked `author`. For what was said on a platform, ask [`hides`](Self::hides).
    pub fn contains(&self, author: &Name) -> bool {
        let keys = self.keys();
        !keys.blocked.is_empty() && keys.blocked.contains(&author.key())
    }

    /// Whether `author` is blocked, or muted on `platform`.
    pub fn hides(&self, platform: &PlatformId, author: &Name) -> bool {
        self.contains(author)
            || self.keys().muted.get(platform).is_some_and(|muted| muted.contains(&author.key()))
    }

    /// Everyone who is hidden on `platform`, the muted first.
    pub fn hidden_on(&self, platform: &PlatformId) -> Vec<Name> {
        let keys = self.keys();
        let muted = keys.muted.get(platform).into_iter().flatten().filter(|key| !keys.blocked.contains(*key));
        muted.chain(&keys.blocked).map(Name::new).collect()
    }

    /// How many items wait in the inbox of `platform`, or of all.
    pub fn count_waiting(&self, tx: &Tx, platform: Option<&PlatformId>) -> Result<usize> {
        let mut count = 0;
        for row in tx.scan(&INBOX, &()) {
            let ((from, _), item) = row?;
            let hidden = item.author.is_some_and(|author| self.hides(&from, &author));
            count += usize::from(!hidden && platform.is_none_or(|platform| *platform == from));
        }
        Ok(count)
    }

    /// A platform's totals, without the replies of those who are hidden there.
    pub fn totals(&self, tx: &Tx, platform: &PlatformId) -> Result<Totals> {
        let mut totals = tx.get_or_default(&TOTALS, platform)?;
        for author in self.hidden_on(platform) {
            let theirs = tx.get_or_default(&AUTHORS, &(platform.clone(), author.key()))?.earned.replies;
            totals.earned.replies = totals.earned.replies.saturating_sub(theirs);
        }
        Ok(totals)
    }

    /// Takes in a change to the stored blocks or mutes.
    pub async fn reload(&self) -> Result<()> {
        let (shared, policy) = (self.keys.clone(), self.policy.clone());
        // Replaced inside the batch, so that of two reloads at once the later one wins.
        let reloaded = self.state.read(move |tx| {
            let mut keys = Keys::default();
            keys.blocked.extend(policy.blocked_authors.iter().map(|name| Name::new(name).key()));
            for row in tx.scan(&BLOCKED, &()) {
                keys.blocked.insert(row?.0);
            }
            keys.blocked.remove("");
            for row in tx.scan(&MUTED, &()) {
                let (platform, key) = row?.0;
                keys.muted.entry(platform).or_default().insert(key);
            }
            *shared.write().unwrap_or_else(PoisonError::into_inner) = keys;
            Ok(())
        });
        reloaded.await
    }

    fn keys(&self) -> RwLockReadGuard<'_, Keys> {
        self.keys.read().unwrap_or_else(PoisonError::into_inner)
    }
}
