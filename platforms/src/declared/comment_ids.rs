//! The prefix that tells a comment's id from a post's.
//!
//! Many sites number posts and comments separately, but our records need every item on a platform to have a
//! different id. So a comment's id has a prefix, which is removed in requests to the site. In a stream or a
//! microblog all items are of one sort, and have no prefix.

use super::Declared;
use crate::{Error, Item, ItemId, Locator, Result};

/// The prefix has a dot so that a post's id in hex, or a slug, cannot happen to start with it.
const PREFIX: &str = "c.";

impl Declared {
    /// Our id for the comment that the site calls `id`, unless that would be too long.
    pub(super) fn comment_id(&self, id: &ItemId) -> Option<ItemId> {
        if !self.has_comments() { Some(id.clone()) } else { format!("{PREFIX}{id}").parse().ok() }
    }

    /// Turns `item`, which has the site's own ids, into a comment under `post`. Its id gets the prefix, and
    /// so does its parent's, which is assumed to be a comment too.
    pub(super) fn comment_under(&self, post: &ItemId, item: Item) -> Option<Item> {
        let locator = Locator::under(post.clone(), self.comment_id(&item.locator.id)?);
        let parent = item.parent.as_ref().and_then(|parent| self.comment_id(parent));
        Some(Item { locator, parent, ..item })
    }

    /// The site's id for the comment `id`. An id without the prefix is refused, because the write would be
    /// recorded against the post with that id.
    pub(super) fn site_comment_id<'a>(&self, id: &'a ItemId) -> Result<&'a str> {
        let bare = if !self.has_comments() { Some(id.as_str()) } else { id.as_str().strip_prefix(PREFIX) };
        let cause = || format!("a comment's id here starts with {PREFIX} as in POST#{PREFIX}7");
        bare.filter(|bare| !bare.is_empty()).ok_or_else(|| Error::rejected(cause()))
    }
}

/// `id` as the site spells it, for comparing items of one sort.
pub(super) fn unprefixed(id: &ItemId) -> &str {
    id.as_str().strip_prefix(PREFIX).unwrap_or(id.as_str())
}
