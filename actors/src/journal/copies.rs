//! One post on several platforms.
//!
//! Each platform's copy is an entry of its own, which is sent and settled like any other. Copies are linked
//! however they came about, so that a take-down finds them all. Those that one call asked for also form an
//! announcement: while they wait, they are held, approved, edited and dropped together.

use super::{Entry, EntryId, JOURNAL, ledger};
use crate::{Result, Table, Tx};

/// The later copies of each post, under its first entry.
const COPIES: Table<(EntryId, EntryId), ()> = Table::new("journal.copy");

impl Entry {
    /// The number that it shares with the other copies in its announcement. Any other write has its own.
    pub fn announcement(&self) -> EntryId {
        self.announced_with.unwrap_or(self.id)
    }

    /// Whether a decision on it is also one on `other`: both are in one announcement, and nothing of either has
    /// left.
    pub fn waits_with(&self, other: &Self) -> bool {
        self.announcement() == other.announcement() && self.is_wholly_unsent() && other.is_wholly_unsent()
    }

    pub(super) fn first_copy(&self) -> EntryId {
        self.copy_of.unwrap_or(self.id)
    }
}

/// The other entries of the post that `entry` makes, whatever became of them, oldest first.
pub fn copies_of(tx: &Tx, entry: &Entry) -> Result<Vec<Entry>> {
    let (first, mut copies) = (entry.first_copy(), Vec::new());
    let later = tx.scan(&COPIES, &first).map(|row| Ok(row?.0.1)).collect::<Result<Vec<_>>>()?;
    for id in [first].into_iter().chain(later).filter(|id| *id != entry.id) {
        copies.extend(tx.get(&JOURNAL, &id)?);
    }
    Ok(copies)
}

/// The entry `id` and the copies that [wait with](Entry::waits_with) it, oldest first.
pub fn with_waiting_copies(tx: &Tx, id: EntryId) -> Result<Vec<Entry>> {
    let entry = ledger::get(tx, id)?;
    let mut entries = copies_of(tx, &entry)?;
    entries.retain(|copy| copy.waits_with(&entry));
    entries.push(entry);
    entries.sort_by_key(|entry| entry.id);
    Ok(entries)
}

pub(super) fn link(tx: &mut Tx, entry: &Entry) -> Result<()> {
    entry.copy_of.map_or(Ok(()), |first| tx.put(&COPIES, &(first, entry.id), &()))
}

pub(super) fn unlink(tx: &mut Tx, entry: &Entry) {
    if let Some(first) = entry.copy_of {
        tx.remove(&COPIES, &(first, entry.id));
    }
}
