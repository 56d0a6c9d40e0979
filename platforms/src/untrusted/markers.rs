//! Finds anything in remote text that a reader could take for one of our markers.

use std::ops::Range;

use unicode_normalization::char::decompose_compatible;

const STEM: &str = "usercontent";
const ENDINGS: [&str; 2] = ["start", "end"];
/// What an imitation of a marker is replaced with. It contains letters, so that the text on its two sides
/// cannot join into a new marker.
const REPLACEMENT: &str = "fake marker";

/// `text` with every marker and look-alike replaced, whatever its case, script or padding.
pub(super) fn defuse(text: &str) -> String {
    let (letters, sources) = fold(text);
    let mut defused = String::with_capacity(text.len());
    let mut copied = 0;
    for (start, _) in letters.match_indices(STEM) {
        let rest = &letters[start + STEM.len()..];
        let Some(ending) = ENDINGS.iter().find(|ending| rest.starts_with(**ending)) else { continue };
        let found = sources[start].start..sources[start + STEM.len() + ending.len() - 1].end;
        if found.start < copied || is_prose(text, &found) {
            continue;
        }
        defused.push_str(&text[copied..found.start]);
        defused.push_str(REPLACEMENT);
        copied = found.end;
    }
    defused + &text[copied..]
}

/// The letters of `text` as lower-case ASCII, and for each the bytes that it came from.
fn fold(text: &str) -> (String, Vec<Range<usize>>) {
    let mut letters = String::with_capacity(text.len());
    let mut sources = Vec::with_capacity(text.len());
    for (at, original) in text.char_indices() {
        decompose_compatible(original, |part| {
            if let Some(letter) = latin_twin(part) {
                letters.push(letter);
                sources.push(at..at + original.len_utf8());
            }
        });
    }
    (letters, sources)
}

/// The ASCII letter that `c` looks like, `?` for any other letter, and nothing for padding.
fn latin_twin(c: char) -> Option<char> {
    if c.is_ascii() {
        return match c {
            '0' => Some('o'),
            _ => c.is_ascii_alphanumeric().then(|| c.to_ascii_lowercase()),
        };
    }
    if !c.is_alphabetic() || unicode_normalization::char::is_combining_mark(c) {
        return None;
    }
    let twin = unicode_security::skeleton(c.encode_utf8(&mut [0; 4])).next();
    Some(twin.filter(char::is_ascii_alphabetic).map_or('?', |twin| twin.to_ascii_lowercase()))
}

/// Whether the match is three ordinary words in a sentence, as in "where user content ends".
fn is_prose(text: &str, found: &Range<usize>) -> bool {
    let in_sentence =
        |side: &str, edge: Option<char>| side.is_empty() || edge.is_some_and(char::is_alphanumeric);
    let (before, after) = (text[..found.start].trim_end(), text[found.end..].trim_start());
    let words = &text[found.clone()];
    matches!(words.get(1..), Some("ser content start" | "ser content end"))
        && (in_sentence(before, before.chars().next_back()) || before.ends_with(['.', ',']))
        && (after.starts_with(char::is_alphanumeric) || after.starts_with(['.', ',', '?']))
}
