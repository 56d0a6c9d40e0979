//! Bluesky app passwords: four groups of four base32 characters.
//!
//! "well-kept-open-data" has that shape too, so one counts only if its groups could not be words.

use std::ops::Range;

use crate::rules::checks::LazyRegex;

/// A value counts as labelled if the word "password" is within this many bytes before it.
const LABEL_REACH_BYTES: usize = 40;

static SHAPE: LazyRegex = LazyRegex::new(r"(?-u)\b[a-z0-9]{4}(?:-[a-z0-9]{4}){3}\b");

pub(super) fn spans_in(text: &str) -> impl Iterator<Item = Range<usize>> {
    SHAPE.find_iter(text).filter_map(|found| {
        let (before, after) = (&text[..found.start()], &text[found.end()..]);
        // A UUID, a path or a longer slug.
        let part_of_more = before.ends_with(['-', '/']) || after.starts_with(['-', '/']);
        (!part_of_more && is_password(found.as_str(), before)).then(|| found.range())
    })
}

fn is_password(value: &str, before: &str) -> bool {
    let near = &before.as_bytes()[before.len().saturating_sub(LABEL_REACH_BYTES)..];
    let labelled = near.windows(8).any(|word| word.eq_ignore_ascii_case(b"password"));
    let base32 = !value.contains(['0', '1', '8', '9']);
    let hex = value.bytes().all(|byte| byte.is_ascii_hexdigit() || byte == b'-');
    let odd: Vec<u8> = value.split('-').map(|group| oddness(group.as_bytes())).collect();
    let total: u8 = odd.iter().sum();
    odd.contains(&2) && (labelled || base32 && !hex && total >= 4)
}

/// 0 for a possible word or number, 1 for a possible abbreviation (`html`, `ipv6`), 2 for neither.
fn oddness(group: &[u8]) -> u8 {
    if group == b"xxxx" || group.iter().all(u8::is_ascii_digit) {
        return 0;
    }
    let vowel = |byte: &u8| b"aeiouy".contains(byte);
    let unspeakable = group.windows(2).any(|pair| match *pair {
        [b'0'..=b'9', next] => next.is_ascii_lowercase(),
        [b'q', next] => next != b'u' && next != b'l',
        [b'j' | b'v' | b'z', next] => next.is_ascii_lowercase() && !vowel(&next) && !b"sz".contains(&next),
        [first, b'j' | b'x'] => !vowel(&first) && first != b'n',
        _ => false,
    });
    if unspeakable { 2 } else { u8::from(!group.iter().any(vowel) || group.iter().any(u8::is_ascii_digit)) }
}
