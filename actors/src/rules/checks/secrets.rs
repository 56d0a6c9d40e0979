//! Finds credentials in text that is about to leave, and blanks ours in text that came back.

mod app_password;
mod formats;
mod held;
mod suspicions;

use std::cmp::Reverse;
use std::fmt;
use std::sync::Arc;

use moltkeeper_platforms::strip_invisible;
use secrecy::{ExposeSecret, SecretString};

use super::readings;
use held::Held;

const REDACTED: &str = "[redacted]";

/// One kind of secret seen in a text. It never holds any of the text.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Finding {
    /// Whether it is a credential for sure, as opposed to a reason to look again.
    pub certain: bool,
    /// What it is, as a noun phrase: "a GitHub token".
    pub what: &'static str,
}

/// The credentials that we hold, ready to be recognised. Clones share them.
#[derive(Clone, Default)]
pub struct Secrets {
    /// Longest first, so that a credential that contains another is redacted whole.
    held: Vec<Arc<Held>>,
}

impl Secrets {
    /// Recognises `held`, except values under 8 characters, which turn up in ordinary text.
    pub fn new(held: impl IntoIterator<Item = SecretString>) -> Self {
        Self::default().with(held)
    }

    /// A copy that recognises `more` as well.
    #[must_use]
    pub fn with(&self, more: impl IntoIterator<Item = SecretString>) -> Self {
        let mut held = self.held.clone();
        for secret in more {
            let value = secret.expose_secret().trim();
            if !held.iter().any(|known| known.value() == value) {
                held.extend(Held::new(value).map(Arc::new));
            }
        }
        held.sort_by_key(|held| Reverse(held.value().len()));
        Self { held }
    }

    /// Whether `secret` is long enough to be recognised, and is not yet.
    pub(crate) fn would_add(&self, secret: &SecretString) -> bool {
        let value = secret.expose_secret().trim();
        value.chars().count() >= held::MIN_CHARS && self.held.iter().all(|known| known.value() != value)
    }

    /// Each kind of secret in `text`, as it is or with its escapes decoded: once, the certain ones first.
    pub fn scan(&self, text: &str) -> Vec<Finding> {
        let mut findings = Vec::new();
        for reading in readings(text) {
            let visible = strip_invisible(&reading);
            let ours = held::any_in(&self.held, &reading).then_some("one of our own credentials");
            let known = known_keys(&visible).map(|(_, what)| what);
            let certain = ours.into_iter().chain(known).map(|what| Finding { certain: true, what });
            let suspected = suspicions::raised_by(&visible).map(|what| Finding { certain: false, what });
            for finding in certain.chain(suspected) {
                if !findings.contains(&finding) {
                    findings.push(finding);
                }
            }
        }
        findings.sort_by_key(|finding| !finding.certain);
        findings
    }

    /// `text` with `[redacted]` in place of each held credential, as written or as JSON spells it.
    pub fn redact(&self, mut text: String) -> String {
        for spelling in self.held.iter().flat_map(|held| held.spellings()) {
            if text.contains(spelling) {
                text = text.replace(spelling, REDACTED);
            }
        }
        text
    }
}

impl fmt::Debug for Secrets {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Secrets({} held)", self.held.len())
    }
}

/// `text` with `[redacted]` in place of each key of a known format, whoever it belongs to.
pub fn redact_known_formats(text: &str) -> String {
    let mut spans: Vec<_> = known_keys(text).map(|(span, _)| span).collect();
    spans.sort_by_key(|span| span.start);
    let mut redacted = String::with_capacity(text.len());
    let mut copied = 0;
    for span in spans {
        if span.start >= copied {
            redacted.push_str(&text[copied..span.start]);
            redacted.push_str(REDACTED);
        }
        copied = copied.max(span.end);
    }
    redacted + &text[copied..]
}

fn known_keys(text: &str) -> impl Iterator<Item = (std::ops::Range<usize>, &'static str)> {
    formats::keys_in(text).chain(app_password::spans_in(text).map(|span| (span, "a Bluesky app password")))
}

#[cfg(test)]
mod tests;
