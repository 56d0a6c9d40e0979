//! Patterns of our own, which are compiled when they are first used.

use std::ops::Deref;
use std::sync::OnceLock;

use regex::Regex;

/// A [`Regex`] for a `static`. Using it panics if its source is not a valid pattern.
pub struct LazyRegex {
    source: &'static str,
    compiled: OnceLock<Regex>,
}

impl LazyRegex {
    /// The pattern `source`, not yet compiled.
    pub const fn new(source: &'static str) -> Self {
        Self { source, compiled: OnceLock::new() }
    }
}

impl Deref for LazyRegex {
    type Target = Regex;

    fn deref(&self) -> &Regex {
        self.compiled.get_or_init(|| Regex::new(self.source).expect("a valid pattern"))
    }
}
