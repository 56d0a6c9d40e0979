//! Puts a site's items in order: by age, and replies in reading order.

use std::collections::{HashMap, HashSet};

use serde::{Deserialize, Serialize};

use super::comment_ids::unprefixed;
use crate::{Item, ItemId, MAX_REPLY_DEPTH, Replies, Time};

/// How recent an item is, as far as its time and a numeric id tell.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct Position(pub(super) Option<Time>, Option<u64>);

impl Position {
    pub(super) fn of(item: &Item) -> Self {
        Self(item.created_at, unprefixed(&item.locator.id).parse().ok())
    }

    /// Whether an item here could have come after the one at `mark`.
    pub(super) fn may_follow(self, mark: Self) -> bool {
        self > mark || self.1.is_none() && (self.0.is_none() || self.0 == mark.0)
    }
}

/// Turns a stream round if the site lists it newest first.
pub(super) fn oldest_first(messages: &mut [Item]) {
    if messages.first().map(Position::of) > messages.last().map(Position::of) {
        messages.reverse();
    }
}

/// Comments as the replies to `post`: each followed by those under it, siblings as the site gave them.
pub(super) fn threaded(post: &ItemId, comments: Vec<Item>) -> Replies {
    let total = comments.len();
    let ids: HashSet<ItemId> = comments.iter().map(|comment| comment.locator.id.clone()).collect();
    let mut under: HashMap<Option<ItemId>, Vec<Item>> = HashMap::new();
    for comment in comments.into_iter().rev() {
        let parent =
            comment.parent.clone().filter(|parent| ids.contains(parent) && *parent != comment.locator.id);
        under.entry(parent).or_default().push(comment);
    }

    let mut items = Vec::with_capacity(total);
    let mut stack = under.remove(&None).unwrap_or_default();
    while let Some(mut comment) = stack.pop() {
        comment.locator.thread = Some(post.clone());
        if comment.depth == 0 {
            comment.parent = Some(post.clone());
        }
        if comment.depth + 1 < MAX_REPLY_DEPTH {
            for mut child in under.remove(&Some(comment.locator.id.clone())).unwrap_or_default() {
                child.depth = comment.depth + 1;
                stack.push(child);
            }
        }
        items.push(comment);
    }
    let more = items.len() < total;
    Replies::new(items, more)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::{Locator, Name, Untrusted};

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn any_parent_links_give_a_tree_and_losses_are_reported(
            links in prop::collection::vec((0..12u8, prop::option::of(0..14u8)), 0..12)
        ) {
            let id = |number: u8| number.to_string().parse::<ItemId>().unwrap();
            let comments = links.iter().map(|(own, parent)| Item {
                parent: parent.map(id),
                ..Item::new(Locator::top(id(*own)), Name::default(), Untrusted::default())
            });
            let replies = threaded(&id(99), comments.collect());
            prop_assert_eq!(replies.more, replies.items.len() != links.len());
            let mut ancestors = vec![id(99)];
            for reply in replies.items {
                prop_assert_eq!(reply.parent.as_ref(), ancestors.get(reply.depth));
                ancestors.truncate(reply.depth + 1);
                ancestors.push(reply.locator.id);
            }
        }
    }
}
