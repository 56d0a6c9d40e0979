//! What a client saw of other people while it prepared a write, so that nothing is fetched twice.

use serde::{Deserialize, Serialize};

use crate::extras::warning_for_reply;
use crate::{Audience, Item, ItemId, Name, Profile, Time, Untrusted};

/// How much of an item's text is kept. Whatever a person says to us directly is near the start.
const MAX_TEXT_CHARS: usize = 2_000;

/// Whom a write would reach, as far as preparing it showed.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct PeopleSeen {
    /// The item that is answered, liked or edited.
    pub target: Option<Remark>,
    /// Whether the platform's own app would hide the target, so that its words must not be shown.
    pub target_is_withheld: bool,
    /// The post at the top of the target's thread, if the target's locator does not name it.
    pub thread: Option<ItemId>,
    /// Every account that the text will notify, if the client itself decides that.
    pub mentioned: Option<Vec<ProfileSummary>>,
}

/// Who said what, and to whom: as much of an item as is needed to judge a write that is aimed at it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Remark {
    /// The item.
    pub id: ItemId,
    /// Who wrote it.
    pub author: Name,
    /// Whether it is known to be ours. If not, its author may still turn out to be our account.
    pub ours: bool,
    /// Its title.
    pub title: Option<Untrusted>,
    /// The start of its body.
    pub text: Untrusted,
    /// The item that it answers.
    pub parent: Option<ItemId>,
    /// When it was written.
    pub at: Option<Time>,
    /// Who can read it.
    #[serde(default)]
    pub audience: Audience,
    /// Whom it is addressed to, if it is private.
    #[serde(default)]
    pub recipients: Vec<Name>,
    /// The content warning that its author put on it.
    pub content_warning: Option<Untrusted>,
}

impl Remark {
    /// A public remark with only the essentials.
    pub fn new(id: ItemId, author: Name, text: Untrusted) -> Self {
        let (title, parent, at, audience, recipients, content_warning) = Default::default();
        Self { id, author, ours: false, title, text, parent, at, audience, recipients, content_warning }
    }

    /// Its title and its text, each on a line of its own.
    #[doc(hidden)]
    pub fn words(&self) -> Untrusted {
        let filled = self.title.iter().chain([&self.text]).filter(|words| !words.is_blank());
        Untrusted::new(Vec::from_iter(filled.map(Untrusted::raw)).join("\n"))
    }

    /// The content warning that a reply to it, or an edit of it, gets unless it has its own.
    pub fn inherited_warning(&self) -> Option<&str> {
        let warning = self.content_warning.as_ref()?.raw();
        Some(if self.ours { warning } else { warning_for_reply(warning) })
    }
}

impl From<&Item> for Remark {
    fn from(item: &Item) -> Self {
        Self {
            id: item.locator.id.clone(),
            author: item.author.clone(),
            ours: item.ours == Some(true),
            title: item.title.as_ref().map(|title| title.shortened(MAX_TEXT_CHARS)),
            text: item.text.shortened(MAX_TEXT_CHARS),
            parent: item.parent.clone(),
            at: item.created_at,
            audience: item.details.audience,
            recipients: item.details.recipients.clone(),
            content_warning: item.details.content_warning.as_ref().map(|text| text.shortened(MAX_TEXT_CHARS)),
        }
    }
}

/// The part of a profile that says whether its owner would welcome a bot.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ProfileSummary {
    /// The name that addresses the account.
    pub name: Name,
    /// The platform's lasting id for it.
    pub id: Option<ItemId>,
    /// Its display name and self-description.
    pub texts: Vec<Untrusted>,
    /// Whether it is known to follow us.
    pub follows_us: bool,
}

impl From<Profile> for ProfileSummary {
    fn from(profile: Profile) -> Self {
        Self {
            name: profile.name,
            id: profile.id,
            texts: profile.display_name.into_iter().chain(profile.bio).collect(),
            follows_us: profile.follows_us == Some(true),
        }
    }
}
