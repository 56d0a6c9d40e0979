//! Up to format 2, the cursor into a list of notifications remembered no entry below its watermark.

use moltkeeper_actors::{Result, Table, Tx};
use serde_json::{Map, Value};

const CURSORS: Table<String, String> = Table::new("inbox.cursor");

/// Has each such cursor take all of those entries for delivered, so that none is delivered again.
pub(super) fn upgrade(tx: &mut Tx) -> Result<()> {
    for (account, text) in tx.all(&CURSORS)? {
        // Other clients' cursors have other shapes, and stay as they are.
        let mut cursor: Map<String, Value> = serde_json::from_str(&text).unwrap_or_default();
        if let Some(watermark) = cursor.get("watermark").filter(|_| cursor.contains_key("eventful")).cloned()
        {
            cursor.entry("forgotten_until").or_insert(watermark);
            tx.put(&CURSORS, &account, &Value::Object(cursor).to_string())?;
        }
    }
    Ok(())
}
