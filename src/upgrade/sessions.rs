//! Converts what the earlier formats kept about sessions.

use moltkeeper_actors::records::pulse;
use moltkeeper_actors::records::sessions::{self, Session, SessionType};
use moltkeeper_actors::{Result, Table, Tx};
use serde_json::{Map, Value, json};

use super::tables::{change_each, change_each_inbox_item};

const ROTATION: Table<(), Map<String, Value>> = Table::new("rotation");
const USEFUL: Table<(), u64> = Table::incidental("session.useful");

/// How many of the latest sessions are used to learn the agent's usual gaps between signs of life.
const SESSIONS_REPLAYED: usize = 200;
/// How many of the latest sessions are searched for a summary that the briefing should show.
const SUMMARIES_SEARCHED: usize = 20;

/// In the earlier formats a record named at most one session that was shown it. This turns that number into a
/// list.
pub(super) fn list_who_was_told(tx: &mut Tx) -> Result<()> {
    for table in ["journal.unreported", "journal.untold"] {
        change_each(tx, table, as_list)?;
    }
    let list_shown_in = |record: &mut Value| record.get_mut("shown_in").into_iter().for_each(as_list);
    change_each(tx, "follow_up", list_shown_in)?;
    change_each_inbox_item(tx, list_shown_in)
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

/// Format 1 did not note when the latest engage run began.
pub(super) fn note_last_engage_run(tx: &mut Tx) -> Result<()> {
    let mut rotation = tx.get_or_default(&ROTATION, &())?;
    if rotation.get("engaged_at").is_some_and(|at| !at.is_null()) {
        return Ok(());
    }
    let is_engage_run = |session: &Session| session.kind == Some(SessionType::ENGAGE) && session.is_run();
    let Some(run) = latest(tx, usize::MAX, is_engage_run)? else { return Ok(()) };
    rotation.insert("engaged_at".into(), json!(run.started_at));
    tx.put(&ROTATION, &(), &rotation)
}

/// Format 1 did not note whose summary the briefing shows: that of the latest session that was not idle.
pub(super) fn note_useful_summary(tx: &mut Tx) -> Result<()> {
    if tx.get(&USEFUL, &())?.is_some() {
        return Ok(());
    }
    let useful = latest(tx, SUMMARIES_SEARCHED, |session| session.summary.is_some() && !session.is_idle())?;
    useful.map_or(Ok(()), |session| tx.put(&USEFUL, &(), &session.number))
}

/// The newest `chosen` session among the latest `count`.
fn latest(tx: &Tx, count: usize, chosen: impl Fn(&Session) -> bool) -> Result<Option<Session>> {
    sessions::newest_first(tx).take(count).find(|row| row.as_ref().map_or(true, &chosen)).transpose()
}
