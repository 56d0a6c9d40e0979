//! Converts the short refs, the abbreviated ids that results print. Format 2 kept them without a time, and
//! release 0.2 could print the same one for several items.

use moltkeeper_actors::{Result, Table, Tx};
use moltkeeper_platforms::Ref;

use super::take_all;
use crate::shown::short_refs;

const SHORT_REFS: Table<String, Vec<Ref>> = Table::new("short_ref");

/// Stores each short ref as if it had just been printed. One that several items shared leads to none of them.
pub(super) fn upgrade(tx: &mut Tx) -> Result<()> {
    let mut unshared = Vec::new();
    for (short, items) in take_all(tx, &SHORT_REFS)? {
        match &items[..] {
            [item] => unshared.push((short, item.clone())),
            _ => items.iter().try_for_each(|item| short_refs::keep_from_others(tx, item))?,
        }
    }
    // Refs with the same time are pruned in one batch, so every hundred get a time of their own.
    for (refs, millis) in unshared.chunks(100).zip(0..) {
        let at = tx.now() - chrono::TimeDelta::milliseconds(millis);
        tx.as_of(at, |tx| short_refs::claim(tx, refs.to_vec()))?;
    }
    Ok(())
}
