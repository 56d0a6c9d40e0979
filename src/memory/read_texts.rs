//! Keeps in the history what others wrote without addressing us, if the agent answered or quoted it or opened
//! its thread.
//!
//! What it answered or quoted stays for as long as its own words do. It can open far more than it can answer, so
//! only the latest of those texts stay.

use chrono::TimeDelta;
use moltkeeper_actors::{Result, Table, Tx};
use moltkeeper_platforms::{Locator, PlatformId, Remark};

use super::history::{self, Interest, PastText, Read};
use super::index;
use crate::people::forgetting;

/// The history's number for each text of an opened thread, under a running number. The flag separates the items
/// that were asked for from those around them, so that one busy thread does not push out many posts.
const OPENED: Table<(bool, u64), u64> = Table::new("history.opened");
/// How many stay of each of those two kinds.
const OPENED_KEPT: u64 = 4_096;
/// Dropping texts rewrites much of the index that they are in, so this many are dropped together.
const DROPPED_AT_ONCE: u64 = 256;
/// A text that is opened again after this long is stored anew, and so is kept as if it were new.
const RENEWED_AFTER: TimeDelta = TimeDelta::days(1);

/// As much as the inbox keeps of an item.
const ITEM_CHARS: usize = 10_000;
/// More than a page shows of a reply in a thread.
const SURROUNDING_CHARS: usize = 2_000;

/// Keeps `remark`, which the agent was shown in a thread. `was_asked_for` says that it is the item whose ref the
/// agent gave. A private item is not kept, since its author did not write to us.
pub(crate) fn opened(
    tx: &mut Tx,
    platform: &PlatformId,
    item: &Locator,
    remark: Remark,
    was_asked_for: bool,
    session: Option<u64>,
) -> Result<()> {
    let text = remark.text.shortened(if was_asked_for { ITEM_CHARS } else { SURROUNDING_CHARS });
    let text = past_text(tx, platform, item, Remark { text, ..remark }, Interest::Opened, session)?;
    let Some(text) = text.filter(|text| !text.audience.is_private()) else { return Ok(()) };
    let copy = history::read_copy(tx, platform, &item.id)?;
    if let Some((_, copy @ PastText { read: Some(read), .. })) = &copy {
        let is_fresh = (tx.now() - read.at).abs() < RENEWED_AFTER && has_all_of(copy, &text);
        // What the agent answered stays as it was then, even if its author has edited it since.
        if is_fresh || read.interest != Interest::Opened {
            return Ok(());
        }
    }
    let number = history::add(tx, &text)?;
    let place = tx.next_number(if was_asked_for { "history.opened" } else { "history.opened.around" })?;
    tx.put(&OPENED, &(was_asked_for, place), &number)?;
    if place.is_multiple_of(DROPPED_AT_ONCE) {
        drop_through(tx, was_asked_for, place.saturating_sub(OPENED_KEPT))?;
    }
    Ok(())
}

/// Keeps the `item` that a published text of ours answers or quotes. `remark` is our copy of it, if we have one.
pub(crate) fn responded_to(
    tx: &mut Tx,
    platform: &PlatformId,
    item: &Locator,
    remark: Option<&Remark>,
    interest: Interest,
    session: Option<u64>,
) -> Result<()> {
    let read = Some(Read { interest, at: tx.now() });
    let copy =
        history::read_copy(tx, platform, &item.id)?.map(|(_, copy)| PastText { read, session, ..copy });
    let given = remark.map(|remark| past_text(tx, platform, item, remark.clone(), interest, session));
    let text = match (copy, given.transpose()?.flatten()) {
        // A remark has only the start of a long text.
        (Some(copy), Some(given)) if has_all_of(&copy, &given) => Some(copy),
        (copy, given) => given.or(copy),
    };
    text.map_or(Ok(()), |text| history::add(tx, &text).map(drop))
}

/// Drops our copy of an `item` that its author has deleted, unless a text of ours refers to it.
pub(crate) fn found_deleted(tx: &mut Tx, platform: &PlatformId, item: &Locator) -> Result<()> {
    let copy = history::read_copy(tx, platform, &item.id)?;
    copy.filter(|(_, copy)| copy.was_only_opened()).inspect(|(number, _)| history::remove(tx, *number));
    Ok(())
}

/// Whether `copy` holds all the words of `text`, which may have been shortened.
fn has_all_of(copy: &PastText, text: &PastText) -> bool {
    copy.title == text.title && copy.text.raw().starts_with(text.text.raw().trim_end_matches('…'))
}

/// `None` if `remark` has no words, is ours, or is by someone who has been forgotten since they wrote it.
fn past_text(
    tx: &Tx,
    platform: &PlatformId,
    item: &Locator,
    remark: Remark,
    interest: Interest,
    session: Option<u64>,
) -> Result<Option<PastText>> {
    if remark.ours
        || remark.words().is_blank()
        || forgetting::covers(tx, platform, &remark.author, remark.at.unwrap_or_default())?
    {
        return Ok(None);
    }
    let read = Some(Read { interest, at: tx.now() });
    Ok(Some(PastText { session, read, ..PastText::theirs(tx, platform, item, remark)? }))
}

/// Drops the opened texts of one kind up to the running number `last`. Some have left the history already, and
/// are only in the index.
fn drop_through(tx: &mut Tx, was_asked_for: bool, last: u64) -> Result<()> {
    let oldest = tx.scan(&OPENED, &was_asked_for).leading(usize::MAX, |(_, place), _| *place <= last)?;
    let mut numbers = Vec::new();
    for (key, number) in oldest {
        tx.remove(&OPENED, &key);
        history::remove(tx, number);
        numbers.push(number);
    }
    index::drop_texts(tx, &numbers)
}
