//! Puts a site's items in order: by age, and replies in reading order.

use serde::{Deserialize, Serialize};

use super::comment_ids::unprefixed;
use crate::reply_tree::in_reading_order;
use crate::{Item, ItemId, Replies, Time};

/// How recent an item is, as far as its time and a numeric id tell.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct Position(pub(super) Option<Time>, Option<u64>);

impl Position {
    pub(super) fn of(item: &Item) -> Self {
        Self(item.created_at, unprefixed(&item.locator.id).parse().ok())
    }

    /// Whether an item at this position could be newer than the item at `mark`.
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
    let mut replies = in_reading_order(comments);
    for comment in &mut replies.items {
        comment.locator.thread = Some(post.clone());
        if comment.depth == 0 {
            comment.parent = Some(post.clone());
        }
    }
    replies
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
