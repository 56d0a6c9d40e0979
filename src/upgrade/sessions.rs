//! Converts what the earlier formats kept about sessions.

use moltkeeper_actors::records::{pulse, sessions};
use moltkeeper_actors::{Result, Tx};
use serde_json::{Value, json};

use super::tables::change_each;

/// How many of the latest sessions are used to learn the agent's usual gaps between signs of life.
const SESSIONS_REPLAYED: usize = 200;

/// In the earlier formats a record named at most one session that was shown it. This turns that number into a
/// list.
pub(super) fn list_who_was_told(tx: &mut Tx) -> Result<()> {
    for table in ["journal.unreported", "journal.untold"] {
        change_each(tx, table, as_list)?;
    }
    for table in ["inbox", "inbox.aside", "follow_up"] {
        change_each(tx, table, |record| record.get_mut("shown_in").into_iter().for_each(as_list))?;
    }
    change_each(tx, "account.parked", |parked| {
        for list in ["/waiting/shown_in", "/set_aside/shown_in"] {
            parked.pointer_mut(list).into_iter().for_each(as_list);
        }
    })
}

fn as_list(told: &mut Value) {
    if !told.is_array() {
        *told = told.as_u64().into_iter().map(|session| json!({"session": session})).collect();
    }
}

/// Format 1 did not note how often the agent shows a sign of life.
pub(super) fn begin_pulse(tx: &mut Tx) -> Result<()> {
    if pulse::current(tx)?.last.is_some() {
        return Ok(());
    }
    let latest = sessions::newest_first(tx).take(SESSIONS_REPLAYED).collect::<Result<Vec<_>>>()?;
    // Imported sessions are left out, because they ran on another program's schedule.
    let mut own = latest.iter().rev().filter(|session| session.holder.is_some());
    own.try_for_each(|session| tx.as_of(session.active_at, pulse::beat))
}
