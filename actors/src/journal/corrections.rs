//! A corrected text in the place of one that the agent has deleted.
//!
//! The deletion may itself still wait, for approval or for the platform. The correction is then accepted, since
//! the agent may be gone by the time that the deletion is done, and it leaves only after the deletion has.

use moltkeeper_platforms::{Action, Locator, PlatformId, Ref};

use super::{Entry, Event, ledger, outcome};
use crate::{Failure, Result, Tx};

/// How far the deletion of an item of ours has come.
pub(super) enum Fate {
    Stands,
    /// This entry is to delete it.
    Going(Box<Entry>),
    Gone,
}

pub(super) fn fate(tx: &Tx, platform: &PlatformId, item: &Locator) -> Result<Fate> {
    if outcome::is_deleted(tx, platform, item)? {
        return Ok(Fate::Gone);
    }
    let deletes_it =
        |entry: &Entry| matches!(&entry.action, Action::Delete { target, .. } if target.id == item.id);
    let deletion = ledger::open_entries_on(tx, platform)?.into_iter().find(deletes_it);
    Ok(deletion.map_or(Fate::Stands, |deletion| Fate::Going(Box::new(deletion))))
}

/// The deletion that has to be done before `entry` may leave, if there is one.
pub fn awaited_deletion(tx: &Tx, entry: &Entry) -> Result<Option<Entry>> {
    for item in &entry.replaces {
        if let Fate::Going(deletion) = fate(tx, &entry.platform, item)? {
            return Ok(Some(*deletion));
        }
    }
    Ok(None)
}

/// The refusal for `entry`, if a deletion that it waited for has been given up.
pub(crate) fn objection(tx: &Tx, entry: &Entry) -> Result<Option<Failure>> {
    for item in &entry.replaces {
        if matches!(fate(tx, &entry.platform, item)?, Fate::Stands) {
            let item = Ref::new(&entry.platform, item);
            let cause = format!("it was to replace {item}, which was not deleted after all");
            return Ok(Some(Failure::conduct(cause)));
        }
    }
    Ok(None)
}

/// The open entries that are to replace `item`.
pub(super) fn waiting_for(tx: &Tx, platform: &PlatformId, item: &Locator) -> Result<Vec<Entry>> {
    let mut entries = ledger::open_entries_on(tx, platform)?;
    entries.retain(|entry| entry.replaces.iter().any(|old| old.id == item.id));
    Ok(entries)
}

/// Ends the wait of the corrections of `item`, which has just been deleted.
pub(super) fn make_due(tx: &mut Tx, platform: &PlatformId, item: &Locator) -> Result<()> {
    for entry in waiting_for(tx, platform, item)? {
        if entry.stage.is_queued() {
            let why = "what it corrects has been deleted".into();
            ledger::record(tx, entry.id, Event::Defer { why, until: None })?;
        }
    }
    Ok(())
}
