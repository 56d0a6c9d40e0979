//! Puts a flat list of replies in reading order.

use std::collections::{HashMap, HashSet};

use crate::{Item, ItemId, MAX_REPLY_DEPTH, Replies};

/// Each of `replies` with its depth, followed by those under it. Siblings keep their order.
pub(crate) fn in_reading_order(replies: Vec<Item>) -> Replies {
    let total = replies.len();
    let ids: HashSet<ItemId> = replies.iter().map(|reply| reply.locator.id.clone()).collect();
    let mut under: HashMap<Option<ItemId>, Vec<Item>> = HashMap::new();
    for reply in replies.into_iter().rev() {
        let parent =
            reply.parent.clone().filter(|parent| ids.contains(parent) && *parent != reply.locator.id);
        under.entry(parent).or_default().push(reply);
    }

    let mut items = Vec::with_capacity(total);
    let mut stack = under.remove(&None).unwrap_or_default();
    while let Some(reply) = stack.pop() {
        if reply.depth + 1 < MAX_REPLY_DEPTH {
            for mut child in under.remove(&Some(reply.locator.id.clone())).unwrap_or_default() {
                child.depth = reply.depth + 1;
                stack.push(child);
            }
        }
        items.push(reply);
    }
    let more = items.len() < total;
    Replies::new(items, more)
}
