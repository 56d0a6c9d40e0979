//! Which of our items on a platform the journal accounts for.

use moltkeeper_platforms::Explained;

use super::{Entry, OWN};
use crate::{Result, Tx};

/// What entries other than `entry` have put on its platform.
pub(crate) fn explained(tx: &Tx, entry: &Entry) -> Result<Explained> {
    let others = tx
        .scan(&OWN, &entry.platform)
        .filter(|row| !row.as_ref().is_ok_and(|(_, own)| own.entry == entry.id));
    // Entries can overtake each other and the clock can jump, so both have to agree on what came first.
    others
        .map(|row| {
            row.map(|((_, id), own)| (id, own.entry < entry.id && Some(own.at) <= entry.first_sent_at))
        })
        .collect()
}
