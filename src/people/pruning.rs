//! Removing the records about people that only hold for a while.

use moltkeeper_actors::{Key, Result, Table, Tx};
use serde::de::DeserializeOwned;

/// The most rows that one batch removes from a table, so that a large backlog does not make the batch slow.
const PRUNED_AT_ONCE: usize = 200;

/// Removes up to `PRUNED_AT_ONCE` rows for which `is_spent` holds. The scan stops there, so the only other
/// rows that it reads are those still in use.
pub(super) fn remove_some<K: Key, V: DeserializeOwned>(
    tx: &mut Tx,
    table: &Table<K, V>,
    is_spent: impl Fn(&K, &V) -> bool,
) -> Result<()> {
    let spent =
        tx.scan(table, &()).filter(|row| row.as_ref().map_or(true, |(key, value)| is_spent(key, value)));
    for (key, _) in spent.take(PRUNED_AT_ONCE).collect::<Result<Vec<_>>>()? {
        tx.remove(table, &key);
    }
    Ok(())
}
