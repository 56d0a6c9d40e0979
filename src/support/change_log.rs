//! Which records have changed lately, so that a copy of them in memory need read only those again.
//!
//! The log is in the store, so an entry is there exactly if the batch that made its change was stored.

use std::collections::BTreeSet;

use moltkeeper_actors::{Result, Table, Tx};
use moltkeeper_platforms::PlatformId;

/// A reader who is this many changes behind has to read everything again.
const KEPT: u64 = 2_048;

/// The latest changes to one kind of record. Each record is named by a platform and a key there.
pub(crate) struct ChangeLog {
    counter: &'static str,
    /// By the change's number modulo [`KEPT`]: a random stamp, and the record.
    entries: Table<u64, (u64, PlatformId, String)>,
}

/// The last change that a reader has seen.
#[derive(Default, PartialEq)]
pub(crate) struct Seen {
    number: u64,
    /// A batch that fails gives its numbers back. The stamp tells its changes from those that get them next.
    stamp: Option<u64>,
}

impl ChangeLog {
    /// The name of `entries` starts with `index.`. The `counter` outlives them, so a reader notices when they
    /// have been dropped.
    pub(crate) const fn new(counter: &'static str, entries: &'static str) -> Self {
        Self { counter, entries: Table::new(entries) }
    }

    pub(crate) fn note(&self, tx: &mut Tx, platform: &PlatformId, key: &str) -> Result<()> {
        let number = tx.next_number(self.counter)?;
        tx.put(&self.entries, &(number % KEPT), &(fastrand::u64(..), platform.clone(), key.to_owned()))
    }

    /// The records that have changed since `seen`, which moves to the end of the log. `None` if the log cannot tell.
    pub(crate) fn since(&self, tx: &Tx, seen: &mut Seen) -> Result<Option<BTreeSet<(PlatformId, String)>>> {
        let entry = |number: u64| tx.get(&self.entries, &(number % KEPT));
        let up_to =
            |number| entry(number).map(|entry| Seen { number, stamp: entry.map(|(stamp, ..)| stamp) });
        let latest = tx.counter(self.counter)?;
        let before = std::mem::replace(seen, up_to(latest)?);
        if latest.checked_sub(before.number).is_none_or(|new| new >= KEPT) || up_to(before.number)? != before
        {
            return Ok(None);
        }
        // Entries are missing once the store has been written anew, which drops every index.
        (before.number..latest)
            .map(|last| Ok(entry(last + 1)?.map(|(_, platform, key)| (platform, key))))
            .collect()
    }
}
