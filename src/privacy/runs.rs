//! Stretches of consecutive words, as hashes, by which a private message is recognised in another text:
//! every run of twelve words, and all of a message that is shorter.
//!
//! The hashes are stored, so a change to anything that feeds one makes earlier messages unrecognisable.

use std::ops::Range;
use std::sync::LazyLock;

use moltkeeper_actors::checks::normalised;
use regex::Regex;
use sha2::{Digest, Sha256};
use unicode_segmentation::UnicodeSegmentation;

/// This many consecutive words are a quotation, and no coincidence.
pub(crate) const RUN: usize = 12;
/// A message is cut into blocks of this many words. Any run contains a whole block, so only the blocks need
/// an index.
const BLOCK: usize = RUN / 2;
/// A short message is looked up by this many words at its start.
const OPENING: usize = 2;

/// Matches an `@name`. Its host may have a port, because the snac server writes one into the text.
const MENTION: &str = r"(?:^|\s)@[A-Za-z0-9_][A-Za-z0-9_.-]*(?:@[A-Za-z0-9_.@-]*(?::[0-9]+)?)?";
static MENTIONS: LazyLock<Regex> = LazyLock::new(|| Regex::new(MENTION).expect("a valid pattern"));
static MENTIONS_AT_THE_ENDS: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(&format!(r"^(?:{MENTION}\s*?)+|(?:{MENTION})+\s*$")).expect("a valid pattern")
});

/// A text's words, whatever their case, accents' form and punctuation. In a script without spaces,
/// most characters count as a word each.
#[derive(PartialEq)]
pub(crate) struct Words(Vec<String>);

impl Words {
    pub(crate) fn of(text: &str) -> Self {
        Self(normalised(text).unicode_words().map(str::to_owned).collect())
    }

    /// The forms in which all of `message` could be repeated in fewer than `RUN` words. The forms lack its
    /// `@names`, which someone who repeats it would leave out, and some lack its apostrophes, as in a URL.
    pub(crate) fn short_forms(message: &str) -> Vec<Self> {
        let mut forms = Vec::new();
        for mentions in [&MENTIONS, &MENTIONS_AT_THE_ENDS] {
            let bare = mentions.replace_all(message.trim(), " ");
            for form in [Self::of(&bare.replace(['\'', '’'], "")), Self::of(&bare)] {
                if form.0.len() >= 2 * RUN {
                    return forms;
                }
                if (1..RUN).contains(&form.0.len()) && !forms.contains(&form) {
                    forms.push(form);
                }
            }
        }
        forms
    }

    pub(crate) fn as_slice(&self) -> &[String] {
        &self.0
    }

    /// All of the words as one stretch.
    pub(crate) fn whole(&self) -> u64 {
        hash(&self.0)
    }

    /// The words at `place` as one stretch.
    pub(crate) fn stretch(&self, place: Range<usize>) -> Option<u64> {
        self.0.get(place).map(hash)
    }

    /// Every run, in the order of their first words.
    pub(crate) fn runs(&self) -> impl Iterator<Item = u64> {
        self.0.windows(RUN).map(hash)
    }

    /// The blocks that the text falls into.
    pub(crate) fn blocks(&self) -> impl Iterator<Item = u64> {
        self.0.chunks_exact(BLOCK).map(hash).filter(|_| self.0.len() >= RUN)
    }

    /// Every stretch that could be a block of another text.
    pub(crate) fn possible_blocks(&self) -> impl Iterator<Item = u64> {
        self.0.windows(BLOCK).map(hash).filter(|_| self.0.len() >= RUN)
    }

    /// The stretch by which these words, as a short message, are looked up.
    pub(crate) fn opening(&self) -> u64 {
        hash(&self.0[..self.0.len().min(OPENING)])
    }

    /// Every stretch that could be the opening of a short message, with the index of its first word.
    pub(crate) fn possible_openings(&self) -> impl Iterator<Item = (usize, u64)> {
        (1..=OPENING).flat_map(|length| self.0.windows(length).map(hash).enumerate())
    }
}

/// The hash of `words`. It has 48 bits, so that any JSON reader keeps the number exact.
fn hash(words: &[String]) -> u64 {
    Sha256::digest(words.join(" ")).iter().take(6).fold(0, |hash, byte| hash << 8 | u64::from(*byte))
}
