//! Deciding whether a write whose answer was lost is on the platform.
//!
//! An item of ours with the same text confirms that the write arrived. The write counts as absent only if we
//! have a complete listing of the place where it would be, and every item of ours in that listing is known
//! from the journal (the record of our writes) to be a different write. A different text does not prove an
//! item to be a different write, since sites rewrite text. Nor does its time, since our clock may be wrong.

use std::collections::HashMap;

use crate::same_text::begins;
use crate::{Error, ErrorKind, Item, ItemId, Outgoing, Receipt, Result, Visibility};

/// The items of ours that the journal knows to be other writes than the one being looked for.
#[derive(Debug, Clone, Default)]
#[doc(hidden)]
pub struct OtherWrites {
    /// For each item, whether it already existed before the write being looked for was sent.
    earlier: HashMap<ItemId, bool>,
}

impl FromIterator<(ItemId, bool)> for OtherWrites {
    fn from_iter<I: IntoIterator<Item = (ItemId, bool)>>(items: I) -> Self {
        Self { earlier: items.into_iter().collect() }
    }
}

impl Outgoing {
    /// Works out the result of [`find`](crate::Platform::find) from a listing of the place where this write
    /// would be. `ours` holds the listed items that are, or may be, ours. `complete` says that the listing
    /// left nothing out.
    ///
    /// # Errors
    /// If the write was not recognised and may be there all the same.
    pub fn settle_among<'a>(
        &self,
        ours: impl IntoIterator<Item = &'a Item>,
        complete: bool,
    ) -> Result<Option<Receipt>> {
        let unexplained: Vec<&Item> = ours.into_iter().filter(|item| !self.is_other_write(item)).collect();
        match unexplained.iter().find(|item| self.reads_as(item)) {
            Some(item) => Ok(Some(found(item))),
            None => rule_out(unexplained, complete),
        }
    }

    /// Whether the journal knows `item` as another of our writes.
    pub(crate) fn is_other_write(&self, item: &Item) -> bool {
        self.other_writes.earlier.contains_key(&item.locator.id)
    }

    /// Whether `item` is an earlier write of ours. If so, no item older than `item` can be this write.
    pub(crate) fn came_after(&self, item: &Item) -> bool {
        self.other_writes.earlier.get(&item.locator.id) == Some(&true)
    }

    /// Whether `item` has this write's words. Listings often shorten or leave out a post's body, so where
    /// both have a title, the same title and any beginning of the body are enough.
    pub(crate) fn reads_as(&self, item: &Item) -> bool {
        let text = self.text();
        match (&item.title, self.action.title()) {
            (Some(theirs), Some(ours)) => theirs.reads_as(ours) && begins(item.text.raw(), text),
            _ => item.text.reads_as(text),
        }
    }
}

/// The receipt for a write that turned out to be `item`.
pub(crate) fn found(item: &Item) -> Receipt {
    Receipt { visibility: item.visibility, ..Receipt::published(item.locator.clone()) }
}

/// The result of a search that did not recognise the write in a listing: `None` if that proves it absent, and
/// otherwise an error. `unexplained` holds the listed items that may be ours and are not known to be other writes.
pub(crate) fn rule_out<'a>(
    unexplained: impl IntoIterator<Item = &'a Item>,
    complete: bool,
) -> Result<Option<Receipt>> {
    let unexplained: Vec<&Item> = unexplained.into_iter().collect();
    if !complete || unexplained.iter().any(|item| item.visibility == Visibility::Pending) {
        Err(not_covered("what we wrote there"))
    } else if unexplained.is_empty() {
        Ok(None)
    } else {
        Err(inconclusive(
            "something there may be ours and reads differently, so it may be this write, rewritten",
        ))
    }
}

/// The error for a search that did not find the write, but could not read all of `what`.
pub(crate) fn not_covered(what: &str) -> Error {
    Error::new(ErrorKind::TooLarge, format!("not all of {what} could be read, so the write may be there"))
}

/// The error for a search that read all that the platform shows, and still cannot tell whether the write
/// arrived.
pub(crate) fn inconclusive(why: &str) -> Error {
    Error::new(ErrorKind::Inconclusive, format!("cannot tell whether the write arrived: {why}"))
}
