//! Lists our items that are known to come from other writes, so that the search for a write whose answer was
//! lost does not mistake one of them for it.

use moltkeeper_platforms::OtherWrites;

use super::Entry;
use super::outcome::{self, OWN};
use crate::{Result, Tx};

/// The items that other entries, and the earlier parts of `entry`, have put on its platform. Each comes with
/// whether it existed before `entry` was sent.
pub(crate) fn by_others(tx: &Tx, entry: &Entry) -> Result<OtherWrites> {
    let others = tx
        .scan(&OWN, &entry.platform)
        .filter(|row| !row.as_ref().is_ok_and(|(_, own)| own.entry == entry.id));
    // Entries can be sent out of order and the clock can jump, so an item counts as earlier only if both its
    // entry's number and its time say so.
    others
        .map(|row| {
            row.map(|((_, id), own)| (id, own.entry < entry.id && Some(own.at) <= entry.first_sent_at))
        })
        .chain(entry.parts.iter().map(|part| Ok((part.id.clone(), true))))
        .collect()
}

/// Like [`by_others`], but considers only the item that the locator of `entry` points to.
pub(crate) fn in_its_place(tx: &Tx, entry: &Entry) -> Result<OtherWrites> {
    let Some(locator) = &entry.locator else { return Ok(OtherWrites::default()) };
    let own = outcome::own(tx, &entry.platform, &locator.id)?;
    Ok(own.filter(|own| own.entry != entry.id).map(|_| (locator.id.clone(), true)).into_iter().collect())
}
