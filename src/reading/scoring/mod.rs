//! Scores, as plain functions of values. `docs/scoring.md` gives the formulas.

pub(crate) mod attention;
pub(crate) mod chat;
pub(crate) mod digest;
pub(crate) mod discovery;
mod junk;

use regex::bytes::Regex;

/// A pattern of our own that ignores case. ASCII-only classes keep it quick to compile.
struct Pattern(Regex);

impl Pattern {
    fn new(pattern: &str) -> Self {
        Self(Regex::new(&format!("(?i-u){pattern}")).expect("a valid pattern"))
    }

    fn is_in(&self, text: &str) -> bool {
        self.0.is_match(text.as_bytes())
    }
}

/// The sum of the terms that apply.
fn total(terms: impl IntoIterator<Item = (bool, i32)>) -> i32 {
    terms.into_iter().filter_map(|(applies, points)| applies.then_some(points)).sum()
}
