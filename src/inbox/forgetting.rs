//! Takes a forgotten person's words out of the inbox.

use moltkeeper_actors::{Erasure, Result, Tx};
use moltkeeper_platforms::{Attachment, Excerpt, PlatformId};

use super::item::InboxItem;
use super::items;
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
        erase_quotations(tx, erasure, platform, item)?;
        Ok(!is_erased(tx, erasure, platform, item.author.as_ref())?)
    })?;
    erasure.counts.insert(ERASED_ITEMS, closed);
    Ok(())
}

/// Takes their words out of the posts that `item` answers or quotes.
fn erase_quotations(tx: &Tx, erasure: &Erasure, platform: &PlatformId, item: &mut InboxItem) -> Result<()> {
    let mut excerpts: Vec<&mut Excerpt> =
        item.details.answers.iter_mut().map(|parent| &mut **parent).collect();
    excerpts.extend(quotes(&mut item.details.attachments));
    while let Some(excerpt) = excerpts.pop() {
        if is_erased(tx, erasure, platform, Some(&excerpt.author))? {
            (excerpt.text, excerpt.attachments) = (None, Vec::new());
        }
        excerpts.extend(quotes(&mut excerpt.attachments));
    }
    Ok(())
}

fn quotes(attachments: &mut [Attachment]) -> impl Iterator<Item = &mut Excerpt> {
    attachments.iter_mut().filter_map(|attachment| match attachment {
        Attachment::Quote(quoted) => Some(&mut **quoted),
        _ => None,
    })
}
