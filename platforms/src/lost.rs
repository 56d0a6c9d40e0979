//! Deciding whether a write whose answer was lost is on the platform.
//!
//! Equal text confirms it. It is absent only if a complete listing of its place holds nothing of
//! ours that the journal cannot explain. Unequal text and our own clock rule nothing out.

use std::collections::HashMap;

use crate::same_text::begins;
use crate::writes::not_covered;
use crate::{Error, ErrorKind, Item, ItemId, Outgoing, Receipt, Result, Visibility};

/// The items of ours that other entries of the journal account for.
#[derive(Debug, Clone, Default)]
#[doc(hidden)]
pub struct Explained {
    /// For each, whether it was there before the write in question left.
    earlier: HashMap<ItemId, bool>,
}

impl FromIterator<(ItemId, bool)> for Explained {
    fn from_iter<I: IntoIterator<Item = (ItemId, bool)>>(items: I) -> Self {
        Self { earlier: items.into_iter().collect() }
    }
}

impl Outgoing {
    /// The answer for [`find`](crate::Platform::find), from the items that are or may be `ours` in
    /// the place where this write would be. `complete` says that the listing left nothing out.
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
            None => rule_out(unexplained, complete).map(|()| None),
        }
    }

    /// Whether the journal knows `item` as another of our writes.
    pub(crate) fn is_other_write(&self, item: &Item) -> bool {
        self.explained.earlier.contains_key(&item.locator.id)
    }

    /// Whether `item` is a write of ours that was there first, so that nothing older can be this one.
    pub(crate) fn came_after(&self, item: &Item) -> bool {
        self.explained.earlier.get(&item.locator.id) == Some(&true)
    }

    /// Whether `item` has this write's words. Listings often shorten or leave out a post's body.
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

/// Succeeds only if the write is proved absent, given what was `unexplained` in a listing without it.
pub(crate) fn rule_out<'a>(unexplained: impl IntoIterator<Item = &'a Item>, complete: bool) -> Result<()> {
    let unexplained: Vec<&Item> = unexplained.into_iter().collect();
    if !complete || unexplained.iter().any(|item| item.visibility == Visibility::Pending) {
        Err(not_covered("what we wrote there"))
    } else if unexplained.is_empty() {
        Ok(())
    } else {
        Err(inconclusive(
            "something there may be ours and reads differently, so it may be this write, rewritten",
        ))
    }
}

/// The failure of a search that saw all that the platform shows, which proved nothing.
pub(crate) fn inconclusive(why: &str) -> Error {
    Error::new(ErrorKind::Inconclusive, format!("cannot tell whether the write arrived: {why}"))
}
