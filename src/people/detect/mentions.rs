//! Finds the accounts that a text mentions as `@name`.

use std::collections::HashMap;

use moltkeeper_actors::checks::LazyRegex;
use moltkeeper_platforms::{Name, strip_invisible};
use pulldown_cmark::{Event, Parser, Tag};

/// A name that follows an `@`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Mention {
    pub(crate) name: Name,
    /// Whether it may not be meant as a mention: it stands in code, as a Python decorator does, or it is only
    /// the first part of a longer name such as `@kelp.Thanks`.
    pub(crate) doubtful: bool,
}

/// The names in `text`, each once, the certain ones first.
pub(crate) fn mentions(text: &str) -> Vec<Mention> {
    // The pattern does not look at what precedes the `@`; `is_in_address` does, to rule out e-mail and web
    // addresses. Names are ASCII, so a word in another script may stand right next to one.
    static MENTION: LazyRegex =
        LazyRegex::new(r"@([A-Za-z0-9_][A-Za-z0-9_-]*)(?:[.@][A-Za-z0-9][A-Za-z0-9_-]*)*");
    if !text.contains('@') {
        return Vec::new();
    }
    let text = strip_invisible(text);
    let code: Vec<_> = Parser::new(&text)
        .into_offset_iter()
        .filter(|(event, _)| matches!(event, Event::Code(_) | Event::Start(Tag::CodeBlock(_))))
        .map(|(_, range)| range)
        .collect();
    let (mut found, mut places) = (Vec::<Mention>::new(), HashMap::new());
    for parts in MENTION.captures_iter(&text) {
        let (Some(whole), Some(before_dot)) = (parts.get(0), parts.get(1)) else { continue };
        if is_in_address(&text[..whole.start()]) {
            continue;
        }
        let next_code = code.get(code.partition_point(|range| range.end <= whole.start()));
        let in_code = next_code.is_some_and(|range| range.contains(&whole.start()));
        for (name, doubtful) in [(&whole.as_str()[1..], in_code), (before_dot.as_str(), true)] {
            let name = Name::new(name.trim_end_matches('-'));
            let place = *places.entry(name.key()).or_insert(found.len());
            match found.get_mut(place) {
                Some(known) => known.doubtful &= doubtful,
                None => found.push(Mention { name, doubtful }),
            }
        }
    }
    found.sort_by_key(|mention| mention.doubtful);
    found
}

/// Whether an `@` after `before` is part of an e-mail or web address.
fn is_in_address(before: &str) -> bool {
    /// How far back to look. Without a limit, a text with many `@` signs would take quadratic time.
    const LONGEST_ADDRESS_BYTES: usize = 256;
    let near = &before[before.ceil_char_boundary(before.len().saturating_sub(LONGEST_ADDRESS_BYTES))..];
    let word = || near.rsplit(char::is_whitespace).next().unwrap_or_default();
    before.ends_with(|last: char| last.is_ascii_alphanumeric())
        || (before.ends_with('/') && word().contains('.') && !word().starts_with('@'))
}
