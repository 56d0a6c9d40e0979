//! Which past session the briefing tells of.

use moltkeeper_actors::records::sessions::{SESSIONS, Session};
use moltkeeper_actors::{Result, Tx};

/// How far back to look past sessions that only built or reflected.
const LOOKED_AT: usize = 20;

/// The latest session before `current` that did anything, or else the one just before it.
pub(super) fn last(tx: &Tx, current: Option<u64>) -> Result<Option<Session>> {
    let mut fallback = None;
    for row in tx.scan_back(&SESSIONS, &()).take(LOOKED_AT) {
        let (number, session) = row?;
        if Some(number) == current {
            continue;
        }
        if session.summary.is_some() || !session.published.is_empty() || !session.visited.is_empty() {
            return Ok(Some(session));
        }
        fallback.get_or_insert(session);
    }
    Ok(fallback)
}
