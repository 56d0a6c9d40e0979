//! Format 2 also took an inbox item for canned because of its wording. Today only who sent what how often counts.

use moltkeeper_actors::{Result, Tx};
use serde_json::Value;

use super::tables::change_each_inbox_item;
use crate::inbox::assess;

/// Replaces the mark `unrelated`, which no longer exists. An item that has it cannot be read until then.
pub(super) fn rename_marks(tx: &mut Tx) -> Result<()> {
    change_each_inbox_item(tx, rename_mark)
}

fn rename_mark(item: &mut Value) {
    if let Some(mark) = item.pointer_mut("/assessment/canned").filter(|mark| **mark == "unrelated") {
        *mark = "repeated".into();
    }
}

/// Takes back each mark for which today's rules find no evidence.
pub(super) fn judge_marks_again(tx: &mut Tx) -> Result<()> {
    assess::judge_again(tx, |_, _, item| Ok(item.canned().is_some()))
}
