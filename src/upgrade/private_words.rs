//! Format 2 guarded neither short private messages nor our own, so the history and the inbox are gone through once.

use moltkeeper_actors::{Erasure, Result, Table, Tx};
use moltkeeper_platforms::Audience;

use crate::inbox::items;
use crate::memory::history::{self, PastText};
use crate::people::detect::mentions;
use crate::privacy::messages::{self, PrivateText};

/// The number of the next text of the history to guard, or [`DONE`].
const PROGRESS: Table<(), u64> = Table::incidental("private.begun");

const DONE: u64 = u64::MAX;

/// sled holds a whole batch in memory.
const TEXTS_AT_ONCE: u64 = 500;

/// Guards the next few texts of the history, and after the last of them the inbox. Release 0.2 guarded
/// neither short messages nor our own. Returns whether there is more.
pub(super) fn guard_earlier(tx: &mut Tx) -> Result<bool> {
    let last = history::latest_number(tx)?;
    let first = match tx.get(&PROGRESS, &())? {
        Some(DONE) => return Ok(false),
        Some(next) => next,
        None => history::oldest_first(tx).next().transpose()?.map_or(last, |(number, _)| number),
    };
    let end = first.saturating_add(TEXTS_AT_ONCE);
    for number in first..end.min(last.saturating_add(1)) {
        history::get(tx, number)?.map(|past| guard_past(tx, number, &past)).transpose()?;
    }
    if end <= last {
        return tx.put(&PROGRESS, &(), &end).map(|()| true);
    }
    items::retain(tx, |tx, platform, item| {
        let author = item.author.clone().unwrap_or_default();
        let texts = PrivateText::all_in(&item.locator.id, &author, &[&item.text], &item.details);
        texts.into_iter().try_for_each(|text| text.store(tx, platform)).map(|()| true)
    })?;
    tx.put(&PROGRESS, &(), &DONE).map(|()| false)
}

/// Guards the private texts that are about to be erased, unless that is done. This is the last chance to.
pub(super) fn guard_before_erasing(tx: &mut Tx, erasure: &Erasure) -> Result<()> {
    if tx.get(&PROGRESS, &())? == Some(DONE) {
        return Ok(());
    }
    history::of_erased(tx, erasure)?.iter().try_for_each(|(number, past)| guard_past(tx, *number, past))
}

/// Guards the history's text `number`, if it is private. The history does not say who could read a text
/// of ours, so those are taken to be the people that it answers or names.
fn guard_past(tx: &mut Tx, number: u64, past: &PastText) -> Result<()> {
    if !past.audience.is_private() {
        return Ok(());
    }
    let id = past.locator.as_ref().map(|locator| locator.id.clone());
    let Some(id) = id.or_else(|| format!("history-{number}").parse().ok()) else { return Ok(()) };
    let body = past.title.iter().chain([&past.text]).cloned().collect();
    let mut text = PrivateText::new(id, past.person.iter().cloned().collect(), body);
    if past.ours {
        let named = mentions(past.text.raw()).into_iter().filter(|mention| !mention.doubtful);
        text.readers.extend(named.map(|mention| mention.name));
        text.for_our_followers = past.audience == Audience::Followers;
        let answered =
            past.parent.clone().map(|parent| messages::message(tx, &(past.platform.clone(), parent)));
        let answered = answered.transpose()?.unwrap_or_default();
        text.readers.extend(answered.readers);
        text.group = answered.group;
    }
    tx.as_of(past.at, |tx| text.store(tx, &past.platform))
}
