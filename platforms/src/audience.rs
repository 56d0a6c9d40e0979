//! Who can read an item or a write.

use std::fmt;

use serde::{Deserialize, Serialize};

/// Who can read an item or a write. Ordered from the narrowest to the widest.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Audience {
    /// Only the accounts that it mentions.
    Direct,
    /// Its author's followers, and the accounts that it mentions.
    Followers,
    /// Anyone, though public feeds and searches leave it out.
    Unlisted,
    /// Anyone.
    #[default]
    Public,
}

impl Audience {
    /// Whether some people cannot read it.
    pub fn is_private(self) -> bool {
        self < Self::Unlisted
    }

    #[doc(hidden)]
    pub fn is_public(&self) -> bool {
        *self == Self::Public
    }

    /// The audience that a server means by `word`. Mastodon's `private` is for followers.
    pub(crate) fn named(word: &str) -> Option<Self> {
        match word.trim().to_ascii_lowercase().as_str() {
            "public" => Some(Self::Public),
            "unlisted" | "home" => Some(Self::Unlisted),
            "private" | "followers" | "followers_only" => Some(Self::Followers),
            "direct" | "specified" => Some(Self::Direct),
            _ => None,
        }
    }
}

impl fmt::Display for Audience {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}
