//! Lists our items that are known to come from other writes, so that the search for a write whose answer was
//! lost does not mistake one of them for it.

use moltkeeper_platforms::OtherWrites;

use super::Entry;
use super::outcome::{self, OWN};
use crate::{Result, Tx};

/// The items that other entries, and the earlier parts of `entry`, have put on its platform. Each comes with
/// whether it existed before `entry` was sent.
pub(crate) fn by_others(tx: &Tx, entry: &Entry) -> Result<OtherWrites> {
    let mut items = Vec::new();
    for row in tx.scan(&OWN, &entry.platform) {
        let ((_, id), own) = row?;
        // Entries can be sent out of order and the clock can jump, so an item counts as earlier only if both its
        // entry's number and its time say so.
        let is_earlier = own.entry < entry.id && Some(own.at) <= entry.first_sent_at;
        items.extend((own.entry != entry.id).then_some((id, is_earlier)));
    }
    Ok(items.into_iter().chain(entry.parts.iter().map(|part| (part.id.clone(), true))).collect())
}

/// Like [`by_others`], but considers only the item that the locator of `entry` points to.
pub(crate) fn in_its_place(tx: &Tx, entry: &Entry) -> Result<OtherWrites> {
    let Some(locator) = &entry.locator else { return Ok(OtherWrites::default()) };
    let own = outcome::own(tx, &entry.platform, &locator.id)?;
    Ok(own.filter(|own| own.entry != entry.id).map(|_| (locator.id.clone(), true)).into_iter().collect())
}
