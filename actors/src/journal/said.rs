//! The outlines of our recent texts, and an index over them. An outline is a small set of hashes by which a
//! repeat of the text is recognised.
//!
//! The index is in memory, so a write stores nothing for it. It is built from the table at the first check
//! after a start or a restore. From then on it covers every outline in the table, even after a failed batch.
//! It may cover more, so each match is looked up in the table.

use moltkeeper_platforms::{Action, Time};
use serde::{Deserialize, Serialize};

use super::EntryId;
use crate::rules::checks::{RepeatIndex, Sketch};
use crate::{Result, Table, Tx};

/// What we have said or are about to, within the repeat window. Add to it only through [`put`].
pub(super) const SAID: Table<EntryId, Said> = Table::new("journal.said");

/// The outline of a text, for finding repeats.
#[derive(Serialize, Deserialize)]
pub(super) struct Said {
    pub(super) at: Time,
    pub(super) title: Option<Sketch>,
    /// The text, or the title where there is no text.
    pub(super) body: Sketch,
}

impl Said {
    pub(super) fn of(action: &Action, at: Time) -> Option<Self> {
        Some(Self { at, body: Sketch::of(body_of(action)?), title: action.title().map(Sketch::of) })
    }
}

/// The words of a post, reply or edit: its text, or its title where there is no text.
pub fn body_of(action: &Action) -> Option<&str> {
    let text = action.text().filter(|_| action.kind().has_words())?;
    if text.is_empty() { action.title() } else { Some(text) }
}

pub(super) fn put(tx: &mut Tx, id: EntryId, said: &Said) -> Result<()> {
    if let Some(index) = tx.repeat_index().as_mut()
        && tx.get(&SAID, &id)?.is_none_or(|known| (&known.body, &known.title) != (&said.body, &said.title))
    {
        index.add(id.0, &said.body, said.title.as_ref());
    }
    tx.put(&SAID, &id, said)
}

/// Builds the index unless it exists. Call this before the batch removes any outline: if the batch then
/// failed, the outline would be back in the table but missing from the index.
pub(super) fn load_index(tx: &Tx) -> Result<()> {
    if tx.repeat_index().is_none() {
        let mut index = RepeatIndex::default();
        for row in tx.scan(&SAID, &()) {
            let (id, said) = row?;
            index.add(id.0, &said.body, said.title.as_ref());
        }
        *tx.repeat_index() = Some(index);
    }
    Ok(())
}

/// Drops from the index the outlines that earlier batches have removed. Call this before the batch removes
/// any, because a failed batch would bring those back in the table only.
pub(super) fn trim_index(tx: &Tx) -> Result<()> {
    if let Some(index) = tx.repeat_index().as_mut() {
        let oldest = tx.scan(&SAID, &()).first()?;
        index.forget_below(oldest.map_or(u64::MAX, |(id, _)| id.0));
    }
    Ok(())
}

/// The outlines that may be the same as `new`, have its title or reach `similarity`, newest first.
pub(super) fn resembling(
    tx: &Tx,
    new: &Said,
    similarity: f64,
) -> Result<impl Iterator<Item = Result<(EntryId, Said)>>> {
    load_index(tx)?;
    let named =
        tx.repeat_index().as_ref().map(|index| index.candidates(&new.body, new.title.as_ref(), similarity));
    let ids = named.into_iter().flatten().map(EntryId);
    Ok(ids.filter_map(|id| tx.get(&SAID, &id).map(|said| Some((id, said?))).transpose()))
}
