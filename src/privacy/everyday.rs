//! Tells the words that give something away from those that anyone might say.
//!
//! The list of everyday words is `everyday.txt`, which a model wrote. It is applied only to outgoing text and
//! never to the stored hashes, so it can be changed without a migration.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::LazyLock;

use super::runs::{RUN, Words};

/// A set of the list's languages, one bit each.
type Languages = u64;

/// The list's entries, by their first word.
static ENTRIES: LazyLock<HashMap<String, Vec<(Words, Languages)>>> = LazyLock::new(|| {
    let (mut entries, mut languages, mut next) = (HashMap::<_, Vec<_>>::new(), Languages::MAX, 1);
    for line in include_str!("everyday.txt").lines().filter(|line| !line.starts_with('#')) {
        if line.starts_with('[') {
            (languages, next) = (next, next << 1);
            continue;
        }
        for entry in line.split_whitespace().map(Words::of) {
            if let Some(first) = entry.as_slice().first().cloned() {
                entries.entry(first).or_default().push((entry, languages));
            }
        }
    }
    entries
});

/// Which of a text's words are everyday ones.
pub(crate) struct Everyday<'a> {
    words: &'a [String],
    /// For each word, the languages in which it is an everyday word. A stretch is everyday only if all its
    /// words are so in one language: "die" is everyday in German, but not in English.
    languages: Vec<Languages>,
}

impl<'a> Everyday<'a> {
    pub(crate) fn in_text(text: &'a Words) -> Self {
        let words = text.as_slice();
        let mut languages = vec![0; words.len()];
        for (start, word) in words.iter().enumerate() {
            for (entry, of_entry) in ENTRIES.get(word).into_iter().flatten() {
                if words[start..].starts_with(entry.as_slice()) {
                    languages[start..][..entry.as_slice().len()].iter_mut().for_each(|of| *of |= of_entry);
                }
            }
        }
        Self { words, languages }
    }

    /// Whether the words at `place` are distinctive enough to count as a quotation if a private message has
    /// them too.
    pub(crate) fn is_telling(&self, place: Range<usize>) -> bool {
        let (Some(words), Some(languages)) = (self.words.get(place.clone()), self.languages.get(place))
        else {
            return false;
        };
        let is_everyday = languages.iter().fold(Languages::MAX, |shared, of| shared & of) != 0;
        match words.len() >= RUN {
            // A full run always counts, except everyday words in a script without spaces: there each
            // character is a word, and twelve of them can be one polite formula.
            true => !is_everyday || !words.iter().all(|word| is_unspaced(word)),
            false => !is_everyday && is_long_enough(words),
        }
    }
}

/// Whether `words` are at least three words, two long ones, or a code with a digit. Anything shorter turns up
/// in unrelated texts by chance.
fn is_long_enough(words: &[String]) -> bool {
    let syllables = words.iter().filter(|word| is_unspaced(word) && !word.starts_with(is_han)).count();
    let count = words.len() - syllables.div_ceil(2);
    let characters = || words.iter().flat_map(|word| word.chars());
    let is_code = characters().any(char::is_numeric) && characters().count() >= 6;
    count >= 3 || (count == 2 && characters().count() >= 11) || is_code
}

/// Whether `word` is one character of a script without spaces: Han, hiragana, Thai, Lao, Burmese or Khmer.
fn is_unspaced(word: &str) -> bool {
    word.starts_with(|first| {
        is_han(first)
            || matches!(first, '\u{3041}'..='\u{309F}' | '\u{0E00}'..='\u{0EFF}' | '\u{1000}'..='\u{109F}' | '\u{1780}'..='\u{17FF}')
    })
}

fn is_han(character: char) -> bool {
    matches!(character, '\u{3400}'..='\u{9FFF}' | '\u{20000}'..='\u{3FFFF}')
}
