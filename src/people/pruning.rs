//! Removing the records about people that only hold for a while.

use std::time::Duration;

use moltkeeper_actors::{Key, Result, Table, Timeline, Tx};
use moltkeeper_platforms::{Time, later};
use serde::de::DeserializeOwned;

/// Rows that one batch removes from a table, so that no batch grows with the backlog.
const PRUNED_AT_ONCE: usize = 200;

/// Whether `span` has passed since `at`, by a clock that has not merely jumped.
pub(super) fn has_passed(timeline: &Timeline, at: Time, span: Duration) -> bool {
    later(at, span) <= timeline.settled_since(at)
}

/// Removes the first few rows that are spent. It reads past only those that are still needed.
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
