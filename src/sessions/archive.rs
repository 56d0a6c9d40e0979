//! Looking through the stored sessions, as the operator does.

use moltkeeper_actors::records::sessions::{self, Session};
use moltkeeper_actors::{Ctx, Failure, Result, Tx};

use super::steps::{self, Step};
use crate::memory::selection::{Filter, Side};

/// How many sessions there have been, which is also the number of the latest.
pub(crate) async fn count(ctx: &Ctx) -> Result<u64> {
    ctx.state.read(sessions::latest_number).await
}

/// Up to `limit` sessions with a number below `before`, newest first, and whether there are older ones.
pub(crate) async fn page(ctx: &Ctx, before: Option<u64>, limit: usize) -> Result<(Vec<Session>, bool)> {
    let mut page = ctx.state.read(move |tx| newest_before(tx, before.unwrap_or(u64::MAX), limit + 1)).await?;
    let has_more = page.len() > limit;
    page.truncate(limit);
    Ok((page, has_more))
}

fn newest_before(tx: &Tx, before: u64, limit: usize) -> Result<Vec<Session>> {
    let Some(oldest) = sessions::oldest_number(tx)? else { return Ok(Vec::new()) };
    let end = before.min(sessions::latest_number(tx)?.saturating_add(1));
    let mut page = Vec::new();
    for number in (oldest..end).rev().take(limit) {
        let Some(session) = sessions::get(tx, number)? else {
            // A session is missing. An import can leave a long gap in the numbers, so scan the stored
            // sessions instead of trying each number.
            let is_earlier = |row: &Result<Session>| !matches!(row, Ok(session) if session.number >= end);
            return sessions::newest_first(tx).filter(is_earlier).take(limit).collect();
        };
        page.push(session);
    }
    Ok(page)
}

/// The session `number`, and its steps if the built-in agent ran it. Its texts are kept for longer than either,
/// so the session may be `None` although there are texts.
pub(crate) async fn one(ctx: &Ctx, number: u64) -> Result<(Option<Session>, Vec<Step>)> {
    if !(1..=count(ctx).await?).contains(&number) {
        return Err(Failure::not_found(format!("there is no session {number}")));
    }
    ctx.state.read(move |tx| Ok((sessions::get(tx, number)?, steps::of_session(tx, number)?))).await
}

/// Selects the texts that the session `number` wrote or was first shown.
pub(crate) fn texts_of(number: u64) -> Filter {
    Filter { side: Side::Both, session: Some(number), ..Filter::default() }
}
