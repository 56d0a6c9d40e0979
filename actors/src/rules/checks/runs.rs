//! Runs of consecutive words, as hashes, by which a private message is recognised in another text.
//!
//! The hashes are stored, so a change to anything that feeds one makes earlier messages unrecognisable.

use sha2::{Digest, Sha256};
use unicode_segmentation::UnicodeSegmentation;

use super::repeats::normalised;

/// This many consecutive words are a quotation, and no coincidence.
pub(crate) const RUN: usize = 12;
/// Any run holds one of the blocks that a text falls into, so only those need an index.
const BLOCK: usize = RUN / 2;

/// A text's words, whatever their case, accents' form and punctuation.
pub(crate) struct Words(Vec<String>);

impl Words {
    pub(crate) fn of(text: &str) -> Self {
        Self(normalised(text).unicode_words().map(str::to_owned).collect())
    }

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

    /// The words of the run that [`runs`](Self::runs) gives at `index`.
    pub(crate) fn run_at(&self, index: usize) -> &[String] {
        self.0.get(index..index + RUN).unwrap_or_default()
    }
}

/// Of 48 bits, which JSON holds exactly everywhere.
fn hash(words: &[String]) -> u64 {
    Sha256::digest(words.join(" ")).iter().take(6).fold(0, |hash, byte| hash << 8 | u64::from(*byte))
}
