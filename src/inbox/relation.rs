//! How much a comment has to do with its post. This only orders the inbox.

use std::collections::HashSet;

use crate::memory::terms;

/// Up to this [`relation`], a comment shares no more with a post than any two texts do.
const BY_CHANCE: u8 = 30;

/// From 0 to 100, by the telling words that `comment` shares with `post`. `None` if it shares few and is
/// in another language. `our_name` is no sign of having read the post.
pub(crate) fn relation(comment: &str, post: &str, our_name: &str) -> Option<u8> {
    let (comment, post, name) = (terms::words(comment), terms::words(post), terms::terms(our_name));
    let telling = |words: &[terms::Word]| -> HashSet<String> {
        let terms = words.iter().filter(|word| !word.is_common).flat_map(|word| &word.terms);
        terms.filter(|term| term.len() > 2 && !name.contains(term)).cloned().collect()
    };
    let own = telling(&comment);
    let shared = own.intersection(&telling(&post)).count();
    let strength = 50 * shared.min(6) / 6 + (167 * shared / own.len().max(1)).min(50);
    match shared {
        ..3 if terms::are_english(&comment) != terms::are_english(&post) => None,
        0 | 1 => Some(0),
        2 => Some(BY_CHANCE),
        _ => Some((strength as u8).max(BY_CHANCE + 1)),
    }
}
