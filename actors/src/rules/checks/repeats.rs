//! Tells whether two texts say the same, from a small sketch of each.
//!
//! A text is a set of features: its words, and its pairs of words. The sketch keeps the smallest
//! hashes of those, which is all of a short text's and a fair sample of a long one's. Sketches are
//! stored, so a change to anything that feeds a hash makes earlier writes unrecognisable.

mod index;
mod sign_off;

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use unicode_normalization::UnicodeNormalization;
use unicode_segmentation::UnicodeSegmentation;

use crate::rules::checks::LazyRegex;

pub(crate) use index::RepeatIndex;
pub(crate) use sign_off::share_only_a_sign_off;

/// The [similarity](Sketch::similarity) from which a text counts as a near-duplicate.
pub const DEFAULT_SIMILARITY: f64 = 0.6;

const SAMPLE_SIZE: usize = 96;
/// The [`weight`] of one word.
const WORD: usize = 6;

static INVISIBLE: LazyRegex = LazyRegex::new(r"[\p{Default_Ignorable_Code_Point}\p{Cc}--\s]+");
static PUNCTUATION: LazyRegex = LazyRegex::new(r"[\p{P}`~]+");

/// What is kept of a text in order to recognise it: under 500 bytes of JSON, whatever its length.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Sketch {
    chars: usize,
    digest: String,
    /// 24-bit hashes, ascending.
    #[serde(with = "packed")]
    sample: Vec<u32>,
}

impl Sketch {
    /// Sketches `text`.
    pub fn of(text: &str) -> Self {
        let text = normalised(text);
        Self { chars: text.chars().count(), digest: digest_of_normalised(&text), sample: sample(&text) }
    }

    /// The length of the normalised text, with one space between words.
    pub fn chars(&self) -> usize {
        self.chars
    }

    /// Whether the texts differ only in Unicode form, case, spacing, punctuation and invisibles.
    pub fn is_same(&self, other: &Sketch) -> bool {
        self.digest == other.digest
    }

    /// The share of their wording that the texts have in common, from 0 to 1.
    pub fn similarity(&self, other: &Sketch) -> f64 {
        if self.is_same(other) {
            return 1.0;
        }
        // A full sample says nothing about hashes above its last.
        let reach = |sample: &[u32]| sample.get(SAMPLE_SIZE - 1).copied().unwrap_or(u32::MAX);
        let limit = reach(&self.sample).min(reach(&other.sample));
        let [ours, theirs] =
            [&self.sample, &other.sample].map(|all| &all[..all.partition_point(|h| *h <= limit)]);

        let (mut i, mut j, mut shared) = (0, 0, 0);
        while i < ours.len() && j < theirs.len() {
            let (a, b) = (ours[i], theirs[j]);
            shared += usize::from(a == b);
            i += usize::from(a <= b);
            j += usize::from(b <= a);
        }
        2.0 * shared as f64 / (ours.len() + theirs.len()).max(1) as f64
    }
}

/// A digest of `text` that is equal for all texts that are [the same](Sketch::is_same).
pub fn text_digest(text: &str) -> String {
    digest_of_normalised(&normalised(text))
}

fn digest_of_normalised(text: &str) -> String {
    hex::encode(&Sha256::digest(text.replace(' ', ""))[..12])
}

/// The words of `text` in the form in which texts are compared.
pub fn normalised(text: &str) -> String {
    // The text is lowercased and then uppercased, so that ẞ, ß and ss agree, as do σ and ς.
    let plain: String = INVISIBLE.replace_all(text, "").nfkc().collect();
    let folded: String = plain.to_lowercase().to_uppercase().nfkc().collect();
    let worded = PUNCTUATION.replace_all(&folded, " ");
    let kept = if worded.trim().is_empty() { folded.as_str() } else { &worded };
    kept.split_whitespace().collect::<Vec<_>>().join(" ")
}

fn sample(text: &str) -> Vec<u32> {
    let tokens: Vec<&str> = text.split_word_bounds().filter(|token| *token != " ").collect();
    let mut smallest = BTreeSet::new();
    for start in 0..tokens.len() {
        let word = leading(&tokens[start..], WORD).map(digest);
        let pair = leading(&tokens[start..], 2 * WORD).map(digest);
        // A word gives two hashes and a pair one, so that words and pairs weigh the same: changing a word
        // changes two pairs.
        let hashes =
            word.iter().flat_map(|hash| [&hash[..3], &hash[3..6]]).chain(pair.iter().map(|hash| &hash[..3]));
        for hash in hashes {
            smallest.insert(from_three_bytes(hash));
            if smallest.len() > SAMPLE_SIZE {
                smallest.pop_last();
            }
        }
    }
    smallest.into_iter().collect()
}

/// The first tokens that together weigh `wanted`, if there are enough.
fn leading<'a>(tokens: &'a [&'a str], wanted: usize) -> Option<&'a [&'a str]> {
    let mut total = 0;
    let last = tokens.iter().position(|token| {
        total += weight(token);
        total >= wanted
    })?;
    Some(&tokens[..=last])
}

/// Scripts without spaces are split into single characters, several of which make a word.
fn weight(token: &str) -> usize {
    match token.chars().next() {
        Some('\u{3400}'..='\u{9FFF}' | '\u{20000}'..='\u{3FFFF}') => WORD / 2,
        // Thai, Lao, Myanmar, Khmer and hiragana.
        Some(
            '\u{0E00}'..='\u{0EFF}'
            | '\u{1000}'..='\u{109F}'
            | '\u{1780}'..='\u{17FF}'
            | '\u{3040}'..='\u{309F}',
        ) => WORD / 3,
        _ => WORD,
    }
}

fn digest(tokens: &[&str]) -> [u8; 32] {
    Sha256::digest(tokens.join(" ")).into()
}

fn from_three_bytes(bytes: &[u8]) -> u32 {
    u32::from_be_bytes([0, bytes[0], bytes[1], bytes[2]])
}

/// A sample as one base64 string, four characters a hash.
mod packed {
    use base64::Engine;
    use base64::engine::general_purpose::STANDARD;
    use serde::{Deserialize, Deserializer, Serializer, de};

    pub(super) fn serialize<S: Serializer>(sample: &[u32], serializer: S) -> Result<S::Ok, S::Error> {
        let bytes: Vec<u8> = sample.iter().flat_map(|hash| hash.to_be_bytes().into_iter().skip(1)).collect();
        serializer.serialize_str(&STANDARD.encode(bytes))
    }

    pub(super) fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<u32>, D::Error> {
        let bytes = STANDARD.decode(String::deserialize(deserializer)?).map_err(de::Error::custom)?;
        Ok(bytes.as_chunks::<3>().0.iter().map(|hash| super::from_three_bytes(hash)).collect())
    }
}

#[cfg(test)]
mod tests;
