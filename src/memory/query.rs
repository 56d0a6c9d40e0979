//! What the operator types to search the history, and where a text matches it.
//!
//! The index finds a whole word in any of its forms. The start of a word, a part of a handle and an emoji are
//! not in the index, so they are looked for in the text itself.

use std::ops::Range;

use unicode_normalization::UnicodeNormalization;
use unicode_segmentation::UnicodeSegmentation;

use super::terms::{self, Word};

/// The pieces between a query's spaces. A text has to have each.
pub(crate) struct Query(pub(super) Vec<Piece>);

pub(super) struct Piece {
    letters: String,
    /// Its words as the index has them. An emoji has none.
    pub(super) words: Vec<Word>,
}

impl Query {
    /// Leaves out punctuation and words such as "the", unless there is nothing else.
    pub(crate) fn new(typed: &str) -> Self {
        let piece = |typed: &str| {
            let bare =
                Some(typed.trim_matches(|c: char| c.is_ascii_punctuation())).filter(|it| !it.is_empty());
            Piece { letters: folded(bare.unwrap_or(typed)), words: terms::telling_words(typed) }
        };
        let mut pieces: Vec<_> = typed.split_whitespace().map(piece).collect();
        if pieces.iter().any(Piece::is_telling) {
            pieces.retain(Piece::is_telling);
        }
        Self(pieces)
    }

    /// `text` in stretches, each with whether it matches.
    pub(crate) fn mark<'a>(&self, text: &'a str) -> Vec<(&'a str, bool)> {
        self.stretches(text, false)
    }

    /// As [`mark`](Self::mark) for a handle, in which a match may start anywhere.
    pub(crate) fn mark_handle<'a>(&self, handle: &'a str) -> Vec<(&'a str, bool)> {
        self.stretches(handle, true)
    }

    fn stretches<'a>(&self, text: &'a str, is_handle: bool) -> Vec<(&'a str, bool)> {
        if self.0.is_empty() {
            return vec![(text, false)];
        }
        // For each byte of the folded text, the bytes of `text` that it came from.
        let (mut letters, mut origins) = (String::new(), Vec::new());
        for (at, grapheme) in text.grapheme_indices(true) {
            letters += &folded(grapheme);
            origins.resize(letters.len(), at..at + grapheme.len());
        }
        let mut is_marked = vec![false; text.len()];
        for place in self.0.iter().flat_map(|piece| piece.places(&letters, is_handle)) {
            origins[place].iter().for_each(|origin| is_marked[origin.clone()].fill(true));
        }
        let wanted: Vec<_> =
            self.0.iter().flat_map(|piece| &piece.words).flat_map(|word| &word.terms).collect();
        for (at, word) in text.unicode_word_indices().filter(|_| !is_handle) {
            if terms::terms(word).iter().any(|term| wanted.contains(&term)) {
                is_marked[at..at + word.len()].fill(true);
            }
        }
        let mut start = 0;
        let stretch = |run: &[bool]| {
            start += run.len();
            (&text[start - run.len()..start], run[0])
        };
        is_marked.chunk_by(bool::eq).map(stretch).collect()
    }
}

impl Piece {
    fn is_telling(&self) -> bool {
        self.words.iter().any(|word| !word.is_common) || (self.words.is_empty() && !self.letters.is_ascii())
    }

    /// Whether it starts a word of `text` or is anywhere in `handle`. Both are [`folded`].
    pub(super) fn is_in(&self, text: &str, handle: &str) -> bool {
        self.places(text, false).chain(self.places(handle, true)).next().is_some()
    }

    /// Where its letters are in the folded `text`. They may be in the middle of an `@name`.
    fn places<'a>(&'a self, text: &'a str, anywhere: bool) -> impl Iterator<Item = Range<usize>> + 'a {
        let counts = move |at: &usize| {
            let before = &text[..*at];
            let is_inside_word = self.letters.starts_with(terms::is_spaced_letter)
                && before.ends_with(terms::is_spaced_letter);
            let is_in_handle = |c: char| c.is_alphanumeric() || "_-.".contains(c);
            anywhere || !is_inside_word || before.trim_end_matches(is_in_handle).ends_with('@')
        };
        let starts = text.match_indices(&self.letters).take_while(|(_, found)| !found.is_empty());
        starts.map(|(at, _)| at).filter(counts).map(|at| at..at + self.letters.len())
    }
}

/// `text` in lower case, and without accents or the mark that asks for an emoji in colour.
pub(super) fn folded(text: &str) -> String {
    if text.is_ascii() {
        return text.to_ascii_lowercase();
    }
    let is_kept = |c: &char| !matches!(c, '\u{0300}'..='\u{036F}' | '\u{FE0F}');
    text.nfkd().filter(is_kept).flat_map(char::to_lowercase).nfc().collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn word_forms_beginnings_handles_and_emoji_are_marked() {
        for (query, text, expected) in [
            ("policies", "Our policy.", &["policy"][..]),
            ("art", "Start the artwork", &["art"]),
            ("cafe", "Au CAFÉ", &["CAFÉ"]),
            ("pool", "@tidepool_bot, a whirlpool", &["pool"]),
            ("the ❤", "the sea ❤️", &["❤️"]),
        ] {
            let marked = Query::new(query).mark(text).into_iter().filter(|(_, is_marked)| *is_marked);
            assert_eq!(Vec::from_iter(marked.map(|(stretch, _)| stretch)), expected, "{query}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn marking_loses_nothing_of_a_text(query in "\\PC{0,3}", before in "\\PC{0,9}", after in "\\PC{0,9}") {
            let text = format!("{before}{query}{after}");
            let stretches = Query::new(&query).mark(&text);
            prop_assert_eq!(String::from_iter(stretches.iter().map(|(stretch, _)| *stretch)), text.clone());
        }
    }
}
