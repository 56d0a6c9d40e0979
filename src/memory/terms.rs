//! Cuts text into the terms by which it is searched and compared.
//!
//! Scripts with spaces give stemmed words. Those without give overlapping pairs of characters, which
//! needs no dictionary. The history's index stores hashes of these terms, so a change here needs a new
//! name for its tables.

use std::collections::HashSet;
use std::sync::LazyLock;

use moltkeeper_platforms::strip_invisible;
use rust_stemmers::{Algorithm, Stemmer};
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;
use unicode_segmentation::UnicodeSegmentation;

/// Anything longer is an id or a key, of which the start is enough.
const MAX_WORD_CHARS: usize = 40;

static STOP_WORDS: LazyLock<HashSet<&str>> =
    LazyLock::new(|| stop_words::lookup("en").unwrap_or_default().iter().copied().collect());

/// A word, or a run of characters that stands in for one.
#[derive(Clone)]
pub(crate) struct Word {
    /// A text has this word if it has at least half of these.
    pub(crate) terms: Vec<String>,
    /// Whether it is a word such as "the", which says nothing of the subject.
    pub(crate) is_common: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Script {
    Spaced,
    Han,
    Hiragana,
    Katakana,
    /// It has spaces, but joins its particles to its words.
    Hangul,
    /// Thai, Lao, Myanmar and Khmer.
    SoutheastAsian,
}

fn script(character: char) -> Script {
    match character {
        '\u{3005}' | '\u{3400}'..='\u{9FFF}' | '\u{20000}'..='\u{3FFFF}' => Script::Han,
        '\u{3041}'..='\u{309F}' => Script::Hiragana,
        '\u{30A1}'..='\u{30FA}' | '\u{30FC}' => Script::Katakana,
        '\u{AC00}'..='\u{D7AF}' => Script::Hangul,
        '\u{0E01}'..='\u{0EFF}' | '\u{1000}'..='\u{109F}' | '\u{1780}'..='\u{17FF}' => Script::SoutheastAsian,
        _ => Script::Spaced,
    }
}

/// Whether `character` is a letter or digit of a script that puts spaces between its words.
pub(super) fn is_spaced_letter(character: char) -> bool {
    character.is_alphanumeric() && script(character) == Script::Spaced
}

/// The words of `text`, in order.
pub(crate) fn words(text: &str) -> Vec<Word> {
    let (characters, mut words) = (folded(text), Vec::new());
    for run in characters.chunk_by(|one, next| script(*one) == script(*next)) {
        let pairs = || run.windows(run.len().min(2)).map(String::from_iter);
        match script(run[0]) {
            Script::Spaced => words.extend(spaced_words(&String::from_iter(run))),
            // A run of Han characters may be a whole clause. Most Chinese words have two characters, so each
            // pair counts as a word.
            Script::Han => words.extend(pairs().map(|pair| Word { terms: vec![pair], is_common: false })),
            script => words.push(Word {
                terms: pairs().collect(),
                is_common: script == Script::Hiragana && run.len() <= 2,
            }),
        }
    }
    words
}

/// The words of `text` that say what it is about, or all of them if none does.
pub(crate) fn telling_words(text: &str) -> Vec<Word> {
    let mut words = words(text);
    if words.iter().any(|word| !word.is_common) {
        words.retain(|word| !word.is_common);
    }
    words
}

/// Every term by which `text` can be found, as often as it occurs.
pub(crate) fn terms(text: &str) -> Vec<String> {
    let single = text.chars().filter(|character| matches!(script(*character), Script::Han | Script::Hangul));
    words(text).into_iter().flat_map(|word| word.terms).chain(single.map(String::from)).collect()
}

/// Whether `words` are English prose, as far as their share of its commonest words shows.
pub(crate) fn are_english(words: &[Word]) -> bool {
    const ENOUGH_TO_TELL: usize = 12;
    let is_ascii = |word: &&Word| word.terms.iter().all(|term| term.is_ascii());
    match words.len() {
        ..ENOUGH_TO_TELL => 2 * words.iter().filter(is_ascii).count() >= words.len(),
        total => 7 * words.iter().filter(is_ascii).filter(|word| word.is_common).count() >= total,
    }
}

/// The length of `text`, where a character that is a whole syllable or word counts for three letters.
pub(crate) fn size(text: &str) -> usize {
    let weight =
        |character| if matches!(script(character), Script::Spaced | Script::SoutheastAsian) { 1 } else { 3 };
    text.trim().chars().map(weight).sum()
}

fn folded(text: &str) -> Vec<char> {
    match text.is_ascii() {
        true => text.chars().map(|character| character.to_ascii_lowercase()).collect(),
        false => strip_invisible(text).nfkc().flat_map(char::to_lowercase).collect(),
    }
}

fn spaced_words(text: &str) -> Vec<Word> {
    let parts =
        text.unicode_words().flat_map(|word| word.split(|c: char| c.is_ascii_punctuation() || c == '’'));
    let word = |part: &str| Word { is_common: STOP_WORDS.contains(part), terms: vec![stem(part)] };
    parts.filter(|part| !part.is_empty()).map(word).collect()
}

/// The script decides the language, so all Latin words are stemmed as English. They also lose their accents.
fn stem(word: &str) -> String {
    let word = word.char_indices().nth(MAX_WORD_CHARS).map_or(word, |(end, _)| &word[..end]);
    let stemmed = |algorithm, word: &str| Stemmer::create(algorithm).stem(word).into_owned();
    match word.chars().next() {
        _ if word.is_ascii() => stemmed(Algorithm::English, word),
        Some('\u{0370}'..='\u{03FF}') => stemmed(Algorithm::Greek, word),
        Some('\u{0400}'..='\u{04FF}') => stemmed(Algorithm::Russian, word),
        Some('\u{0600}'..='\u{06FF}') => stemmed(Algorithm::Arabic, word),
        Some(..'\u{0250}' | '\u{1E00}'..='\u{1EFF}') => {
            stemmed(Algorithm::English, &word.nfd().filter(|c| !is_combining_mark(*c)).collect::<String>())
        }
        _ => word.into(),
    }
}

/// Our tokenizer and term hash, for the `bm25` crate.
#[derive(Default)]
pub(crate) struct Terms;

impl bm25::Tokenizer for Terms {
    fn tokenize(&self, text: &str) -> Vec<String> {
        terms(text)
    }
}

impl bm25::TokenEmbedder for Terms {
    type EmbeddingSpace = u32;

    /// Uses CRC-32, because these hashes are stored and the crate's own hash may change with the compiler.
    fn embed(term: &str) -> u32 {
        crc32fast::hash(term.as_bytes())
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn any_text_is_found_by_each_of_its_own_words(text in "(\\PC|[a-zа-яα-ωا-ي あ-んア-ン一-十]){0,60}") {
            let (terms, words) = (terms(&format!("before {text} after")), words(&format!(" {text} ")));
            prop_assert!(words.iter().flat_map(|word| &word.terms).all(|term| terms.contains(term)));
        }
    }
}
