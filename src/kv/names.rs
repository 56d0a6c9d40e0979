//! The names of namespaces and keys, which are plain enough to be shown as they are.

use std::fmt;

use moltkeeper_actors::{Ctx, Failure, Result};
use serde::Serialize;

use super::credentials;

#[derive(Debug, Clone, Serialize)]
pub(crate) struct Namespace(String);

impl Namespace {
    pub(crate) fn parse(text: &str) -> Result<Self> {
        plain("ns", text, 64, "_.-").map(Self)
    }
}

impl fmt::Display for Namespace {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// A key in its namespace.
#[derive(Debug, Clone, Serialize)]
pub(crate) struct KeyName {
    #[serde(rename = "ns")]
    namespace: Namespace,
    key: String,
}

impl KeyName {
    pub(crate) fn parse(namespace: &str, key: &str) -> Result<Self> {
        Ok(Self { namespace: Namespace::parse(namespace)?, key: plain("key", key, 128, "_.-/:")? })
    }

    /// As [`parse`](Self::parse), for a name that is about to be stored.
    pub(crate) fn to_store(ctx: &Ctx, namespace: &str, key: &str) -> Result<Self> {
        let name = Self::parse(namespace, key)?;
        credentials::check(ctx, "ns", namespace)?;
        credentials::check(ctx, "key", key)?;
        Ok(name)
    }

    pub(super) fn row(&self) -> (String, String) {
        (self.namespace.0.clone(), self.key.clone())
    }
}

impl fmt::Display for KeyName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.namespace, self.key)
    }
}

fn plain(argument: &str, text: &str, max_chars: usize, punctuation: &str) -> Result<String> {
    let text = text.trim();
    let allowed = |c: char| c.is_ascii_alphanumeric() || punctuation.contains(c);
    if (1..=max_chars).contains(&text.len()) && text.chars().all(allowed) {
        return Ok(text.to_owned());
    }
    let rule = format!("must be 1 to {max_chars} ASCII letters, digits or any of `{punctuation}`");
    Err(Failure::bad_argument(argument, rule))
}
