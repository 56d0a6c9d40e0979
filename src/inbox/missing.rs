//! When an item that the platform does not show leaves the inbox. Dropping a live one would miss a reply.

use moltkeeper_actors::{Result, Tx};
use moltkeeper_platforms::{Locator, PlatformId};

use super::item::InboxItem;
use super::items;

/// An item may only be waiting for its author's challenge, or to be indexed.
const MINUTES_TO_APPEAR: i64 = 15;

/// The platform says that `item` does not exist. That is final unless the item is being shown on the
/// word of its notification alone.
pub(super) fn found_gone(tx: &mut Tx, platform: &PlatformId, item: &InboxItem) -> Result<()> {
    let never_found = item.checked_at.is_none() || item.failed_lookups.is_some();
    match item.author.is_some() && never_found {
        true => count_miss(tx, platform, &item.locator),
        false => items::withdraw(tx, platform, &item.locator),
    }
}

/// Counts a look that did not find the item at `place`, which leaves once it has had its time to appear.
pub(super) fn count_miss(tx: &mut Tx, platform: &PlatformId, place: &Locator) -> Result<()> {
    let (now, mut first_miss) = (tx.now(), tx.now());
    items::update(tx, platform, &place.id, |item| (_, first_miss) = item.count_failed_lookup(now))?;
    if (now - first_miss).num_minutes() < MINUTES_TO_APPEAR {
        return Ok(());
    }
    items::withdraw(tx, platform, place)
}
