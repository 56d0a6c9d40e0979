//! When an item that the platform does not show leaves the inbox. Dropping a live one would miss a reply.

use moltkeeper_actors::{Result, Tx};
use moltkeeper_platforms::{Locator, PlatformId};

use super::item::InboxItem;
use super::items;

/// How long a new item may stay missing. The platform may not show it until its author has answered a challenge, or
/// until it is indexed.
const MINUTES_TO_APPEAR: i64 = 15;

/// Handles an `item` that the platform says does not exist. It leaves the inbox at once, unless we know it only from
/// its notification and have never found the item itself. Then it is given time to appear.
pub(super) fn found_gone(tx: &mut Tx, platform: &PlatformId, item: &InboxItem) -> Result<()> {
    let never_found = item.checked_at.is_none() || item.failed_lookups.is_some();
    if item.author.is_some() && never_found {
        return count_miss(tx, platform, &item.locator);
    }
    items::withdraw(tx, platform, &item.locator)
}

/// Counts a look that did not find the item at `place`, which leaves once it has had its time to appear.
pub(super) fn count_miss(tx: &mut Tx, platform: &PlatformId, place: &Locator) -> Result<()> {
    let now = tx.now();
    match items::update(tx, platform, &place.id, |item| item.count_failed_lookup(now))? {
        Some((_, first_miss)) if (now - first_miss).num_minutes() >= MINUTES_TO_APPEAR => {
            items::withdraw(tx, platform, place)
        }
        _ => Ok(()),
    }
}
