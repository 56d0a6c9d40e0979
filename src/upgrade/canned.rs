//! Format 2 also took an inbox item for canned because of its wording. Today only who sent what how often counts.

use moltkeeper_actors::{Key, Result, Table, Tx};
use serde_json::Value;

use crate::inbox::assess;

const WAITING: Table<(String, String), Value> = Table::new("inbox");
const SET_ASIDE: Table<(String, String), Value> = Table::new("inbox.aside");
const PARKED: Table<(String, String, u64), Value> = Table::new("account.parked");

/// Replaces the mark `unrelated`, which no longer exists. An item that has it cannot be read until then.
pub(super) fn rename_marks(tx: &mut Tx) -> Result<()> {
    rename_in(tx, &WAITING, "")?;
    rename_in(tx, &SET_ASIDE, "")?;
    rename_in(tx, &PARKED, "/waiting")?;
    rename_in(tx, &PARKED, "/set_aside")
}

/// `item` is the JSON pointer to the item in a record of `table`.
fn rename_in<K: Key>(tx: &mut Tx, table: &Table<K, Value>, item: &str) -> Result<()> {
    let pointer = format!("{item}/assessment/canned");
    for (key, mut record) in tx.scan(table, &()).collect::<Result<Vec<_>>>()? {
        if let Some(mark) = record.pointer_mut(&pointer).filter(|mark| **mark == "unrelated") {
            *mark = "repeated".into();
            tx.put(table, &key, &record)?;
        }
    }
    Ok(())
}

/// Takes back each mark for which today's rules find no evidence.
pub(super) fn judge_marks_again(tx: &mut Tx) -> Result<()> {
    assess::judge_again(tx, |_, _, item| Ok(item.canned().is_some()))
}
