//! The earlier formats stored less about the writes that wait.

use moltkeeper_actors::journal::{self, EntryId};
use moltkeeper_actors::{Result, Table, Tx};
use serde_json::{Value, json};

use super::take_all;

const PREVIEWS: Table<u64, Value> = Table::new("journal.preview");

/// Format 2 kept the item that a draft is aimed at without its id, which the draft has.
pub(super) fn name_previewed_items(tx: &mut Tx) -> Result<()> {
    for (entry, mut preview) in take_all(tx, &PREVIEWS)? {
        let Some(item) = journal::find(tx, EntryId(entry))?.and_then(|entry| entry.action.target()) else {
            continue;
        };
        if let Some(Value::Object(target)) = preview.get_mut("target") {
            target.insert("id".into(), json!(item.id));
        }
        tx.put(&PREVIEWS, &entry, &preview)?;
    }
    Ok(())
}
