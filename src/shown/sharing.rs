//! Sharing a page of a ranking among its authors, so that one who writes a lot does not crowd out the others.

use std::collections::HashMap;
use std::hash::Hash;

/// The most items that an author gets on a page before everyone else has had their turn.
const LARGEST_SHARE: usize = 3;

/// The next page of up to `size` items from `ranked`, which gives the best first and is read only as far as needed.
///
/// Each author's best few items keep their places. Their further ones come only if the other authors leave room, and
/// then by turns. The caller keeps what is not returned for a later page.
///
/// `describe` gives an item's group and its author, if that is known. A group is a stretch of the ranking that
/// stays together, so that spam never moves ahead of an author's fourth real item.
pub(crate) fn shared_page<T, Group: PartialEq, Author: Eq + Hash>(
    ranked: impl IntoIterator<Item = T>,
    size: usize,
    describe: impl Fn(&T) -> (Group, Option<Author>),
) -> Vec<T> {
    // A third, because a page may yet be cut short to fit its result.
    let share = (size / 3).clamp(1, LARGEST_SHARE);
    let mut ranked = ranked.into_iter().map(|item| (describe(&item), item)).peekable();
    let (mut page, mut further, mut counts) = (Vec::new(), Vec::new(), HashMap::new());
    while page.len() < size
        && let Some(((group, author), item)) = ranked.next()
    {
        let turn =
            author.map_or(1, |author| *counts.entry(author).and_modify(|count| *count += 1).or_insert(1));
        if turn <= share {
            page.push(item);
        } else {
            further.push((turn, item));
        }
        if ranked.peek().is_none_or(|((next, _), _)| *next != group) {
            further.sort_by_key(|(turn, _)| *turn);
            page.extend(further.drain(..).map(|(_, item)| item));
        }
    }
    page.truncate(size);
    page
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each letter is an item by that author, and `?` one by an unknown author. Capitals are a second group.
    fn page(ranked: &str, size: usize) -> String {
        let describe = |item: &char| (item.is_uppercase(), Some(*item).filter(|author| *author != '?'));
        shared_page(ranked.chars(), size, describe).into_iter().collect()
    }

    #[test]
    fn an_authors_further_items_come_after_the_others_of_their_group() {
        for (ranked, size, expected) in [
            ("aaaaaabcdef", 9, "aaabcdefa"),
            ("aaaaaabcdef", 5, "abcde"),
            ("aaaaaab", 2, "ab"),
            ("aaaaaab", 6, "aabaaa"),
            ("aaaaaaaabbbbbbbb", 10, "aaabbbabab"),
            ("aaaabCD", 6, "aabaaC"),
            ("?????a", 6, "?????a"),
            ("ab", usize::MAX, "ab"),
            ("ab", 0, ""),
        ] {
            assert_eq!(page(ranked, size), expected, "{ranked} on a page of {size}");
        }
    }
}
