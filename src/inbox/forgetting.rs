//! Takes a forgotten person's words out of the inbox.

use moltkeeper_actors::{Erasure, Result, Tx};

use super::items;
use crate::details::quotations;
use crate::people::forgetting::is_erased;
use crate::tracking::threads;

/// What an [`Erasure`] counts open items under. They count as dismissed from then on.
pub(crate) const ERASED_ITEMS: &str = "inbox_items";

pub(super) fn forget(tx: &mut Tx, erasure: &mut Erasure) -> Result<()> {
    let closed = items::retain(tx, |tx, platform, item| {
        let poster = threads::get(tx, platform, item.locator.root())?.author;
        let answers_theirs = item.parent.as_ref().is_some_and(|parent| erasure.items.contains(parent));
        if answers_theirs || is_erased(tx, erasure, platform, poster.as_ref())? {
            item.context = None;
        }
        quotations::erase(tx, erasure, platform, &mut item.details)?;
        Ok(!is_erased(tx, erasure, platform, item.author.as_ref())?)
    })?;
    erasure.counts.insert(ERASED_ITEMS, closed);
    Ok(())
}
