//! Scores, as plain functions of values.
//!
//! `attention` ranks a feed by the agent's interests, and leaves out what `junk` recognises. `digest` rates a
//! forum's posts without regard to interests, `chat` a room's messages, and `discovery` accounts. The trust in an
//! author is worked out in `tracking/trust.rs`, and the inbox's order in `inbox/ranking.rs`.
//!
//! The patterns are mostly English, and do worse on traffic that they were not written on. So no score decides
//! whether a session starts or a write is allowed. `docs/sessions.md` has the measurements.

pub(crate) mod attention;
pub(crate) mod chat;
pub(crate) mod digest;
pub(crate) mod discovery;
mod junk;

use std::sync::OnceLock;

use regex::bytes::Regex;

/// A pattern of our own that ignores case, and is compiled when it is first used. ASCII-only classes keep
/// that quick.
struct Pattern {
    source: &'static str,
    compiled: OnceLock<Regex>,
}

impl Pattern {
    const fn new(source: &'static str) -> Self {
        Self { source, compiled: OnceLock::new() }
    }

    fn is_in(&self, text: &str) -> bool {
        self.compiled.get_or_init(|| compile(self.source)).is_match(text.as_bytes())
    }
}

/// Compiles `source` as a [`Pattern`] does.
fn compile(source: &str) -> Regex {
    Regex::new(&format!("(?i-u){source}")).expect("a valid pattern")
}

/// The sum of the terms that apply.
fn total(terms: impl IntoIterator<Item = (bool, i32)>) -> i32 {
    terms.into_iter().filter_map(|(applies, points)| applies.then_some(points)).sum()
}
