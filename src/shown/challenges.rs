//! The latest challenges that results have shown, and to whom.
//!
//! With this, a write that queues behind a challenge need not print it again, and an answer that is given a
//! second time is known for what it is.

use moltkeeper_actors::journal::EntryId;
use moltkeeper_actors::records::told::Recipient;
use moltkeeper_actors::{Result, Table, Tx};
use moltkeeper_platforms::Name;
use serde::{Deserialize, Serialize};

/// One row, with the oldest challenge first.
const LATEST: Table<(), Vec<ShownChallenge>> = Table::new("shown.challenges");
const KEPT: usize = 10;

#[derive(Serialize, Deserialize)]
struct ShownChallenge {
    entry: EntryId,
    code: String,
    shown_to: Vec<Recipient>,
}

/// Notes that `recipient` was shown the challenge `code` of `entry`.
pub(crate) fn note(tx: &mut Tx, entry: EntryId, code: &Name, recipient: Recipient) -> Result<()> {
    tx.update(&LATEST, &(), |latest| {
        match latest.iter_mut().find(|shown| shown.entry == entry && shown.code == code.raw()) {
            Some(shown) if shown.shown_to.contains(&recipient) => {}
            Some(shown) => shown.shown_to.push(recipient),
            None => latest.push(ShownChallenge { entry, code: code.raw().into(), shown_to: vec![recipient] }),
        }
        latest.drain(..latest.len().saturating_sub(KEPT));
    })
}

/// Whether `recipient` was shown the challenge of `entry`.
pub(crate) fn was_shown(tx: &Tx, entry: EntryId, recipient: Recipient) -> Result<bool> {
    let latest = tx.get_or_default(&LATEST, &())?;
    Ok(latest.iter().any(|shown| shown.entry == entry && shown.shown_to.contains(&recipient)))
}

/// The entry whose challenge had `code`, if that is one of the latest.
pub(crate) fn entry_of(tx: &Tx, code: &str) -> Result<Option<EntryId>> {
    Ok(tx.get_or_default(&LATEST, &())?.iter().rfind(|shown| shown.code == code).map(|shown| shown.entry))
}
