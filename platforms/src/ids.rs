//! Identifiers. Each is validated when it is made, so it is safe to print without marking it as untrusted.

use std::fmt;
use std::str::FromStr;
use std::sync::{Arc, LazyLock};

use regex::Regex;
use reqwest::Url;
use serde_with::{DeserializeFromStr, SerializeDisplay};

/// The error for text that is not a valid identifier. The message says what was expected, and does not repeat
/// the text.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("expected {0}")]
pub struct InvalidId(&'static str);

/// A platform's name: a lower-case letter or digit, then up to 31 of those, `-` and `_`.
#[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord, SerializeDisplay, DeserializeFromStr)]
pub struct PlatformId(Arc<str>);

impl PlatformId {
    /// The id of a platform that is named in the source.
    ///
    /// # Panics
    /// If `name` is not a valid platform name. Parse names that come from outside.
    pub fn from_static(name: &'static str) -> Self {
        name.parse().expect("a valid platform name")
    }

    /// The name.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl FromStr for PlatformId {
    type Err = InvalidId;

    fn from_str(text: &str) -> Result<Self, InvalidId> {
        let name = text.trim().to_ascii_lowercase();
        if !is_token(&name, 32, b"-_") {
            return Err(InvalidId("a platform name of up to 32 letters, digits, - and _"));
        }
        Ok(Self(name.into()))
    }
}

impl fmt::Display for PlatformId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

/// Whether `text` is an ASCII letter or digit followed by more of them and of `extra`.
pub(crate) fn is_token(text: &str, max_len: usize, extra: &[u8]) -> bool {
    text.len() <= max_len
        && text.starts_with(|first: char| first.is_ascii_alphanumeric())
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || extra.contains(&byte))
}

/// A platform's id for a post, comment, message or account.
///
/// Either up to 255 of `A-Z a-z 0-9 _ . : - $ ! @ + = ~` that do not start with a dot or a colon, or an
/// `at://` URI.
///
/// An id has to be unique across all of a platform's items, because stored records are keyed by the id alone,
/// without its thread. Where a site numbers posts and comments separately, its client must add a prefix to
/// the ids of one of the two.
#[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord, SerializeDisplay, DeserializeFromStr)]
pub struct ItemId(Arc<str>);

impl ItemId {
    /// The id as the platform spells it.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl FromStr for ItemId {
    type Err = InvalidId;

    fn from_str(text: &str) -> Result<Self, InvalidId> {
        static AT_URI: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"^at://[A-Za-z0-9._:%-]+/[A-Za-z0-9.]+/[A-Za-z0-9._:~-]+$").expect("a valid pattern")
        });
        let text = text.trim();
        let is_plain = (1..=255).contains(&text.len())
            && !text.starts_with(['.', ':'])
            && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_.:-$!@+=~".contains(&byte));
        if is_plain || (text.len() <= 256 && AT_URI.is_match(text)) {
            return Ok(Self(text.into()));
        }
        Err(InvalidId("an id of letters, digits and _ . : - $ ! @ + = ~ or an at:// URI"))
    }
}

impl fmt::Display for ItemId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

/// Where an item is on its platform: `ID`, or `THREAD#ID` for a comment that needs its post.
#[derive(Debug, Clone, PartialEq, Eq, Hash, SerializeDisplay, DeserializeFromStr)]
#[non_exhaustive]
pub struct Locator {
    /// The item.
    pub id: ItemId,
    /// The post that a comment is under, on platforms that address comments through their post.
    pub thread: Option<ItemId>,
}

impl Locator {
    /// The locator of an item that can be found by its id alone, without a thread.
    pub fn top(id: ItemId) -> Self {
        Self { id, thread: None }
    }

    /// The comment `id` under the post `thread`.
    pub fn under(thread: ItemId, id: ItemId) -> Self {
        Self { id, thread: Some(thread) }
    }

    /// The post that holds the item, or else the item itself.
    pub fn root(&self) -> &ItemId {
        self.thread.as_ref().unwrap_or(&self.id)
    }
}

impl FromStr for Locator {
    type Err = InvalidId;

    fn from_str(text: &str) -> Result<Self, InvalidId> {
        Ok(match text.split_once('#') {
            Some((thread, id)) => Self::under(thread.parse()?, id.parse()?),
            None => Self::top(text.parse()?),
        })
    }
}

impl fmt::Display for Locator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.thread {
            Some(thread) => write!(f, "{thread}#{}", self.id),
            None => write!(f, "{}", self.id),
        }
    }
}

/// An item on any platform in one string: `PLATFORM:ID` or `PLATFORM:THREAD#ID`.
#[derive(Debug, Clone, PartialEq, Eq, Hash, SerializeDisplay, DeserializeFromStr)]
#[non_exhaustive]
pub struct Ref {
    /// The platform.
    pub platform: PlatformId,
    /// The item there.
    pub locator: Locator,
}

impl Ref {
    /// The item at `locator` on `platform`.
    pub fn new(platform: &PlatformId, locator: &Locator) -> Self {
        Self { platform: platform.clone(), locator: locator.clone() }
    }
}

impl FromStr for Ref {
    type Err = InvalidId;

    fn from_str(text: &str) -> Result<Self, InvalidId> {
        let parts = text.split_once(':').and_then(|(platform, locator)| {
            Some(Self { platform: platform.parse().ok()?, locator: locator.parse().ok()? })
        });
        parts.ok_or(InvalidId("a ref as results show it: PLATFORM:ID or PLATFORM:POST#COMMENT"))
    }
}

impl fmt::Display for Ref {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.platform, self.locator)
    }
}

/// What a platform recognised in a text that names one of its items in full, such as a page's address.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Recognised {
    /// The item, as the platform spells it.
    Item(Locator),
    /// Another name for an item, which takes [a request](crate::Platform::resolve) to resolve.
    Alias(Locator),
}

/// `text` as the address of a web page, with or without its scheme.
pub(crate) fn web_address(text: &str) -> Option<Url> {
    let text = text.trim();
    let url = if text.contains("://") { Url::parse(text) } else { Url::parse(&format!("https://{text}")) };
    url.ok().filter(|url| matches!(url.scheme(), "http" | "https") && text.contains('/'))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn ids_that_could_leave_their_path_segment_are_refused() {
        for id in ["", "..", "../agents/me", "p1/upvote", "p1?x=1", "p1 p2", "p1\np2", "%2e%2e"] {
            assert!(id.parse::<ItemId>().is_err(), "{id:?}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn a_ref_reads_back_as_it_was_printed(
            text in "[a-z]{1,8}:([a-z0-9][a-z0-9:-]{0,9}(#[a-z0-9]{1,9})?|at://did:plc:[a-z]{4}/a\\.b/[a-z2-7]{13})"
        ) {
            prop_assert_eq!(text.parse::<Ref>().map(|parsed| parsed.to_string()), Ok(text));
        }
    }
}
