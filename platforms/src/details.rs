//! What belongs to an item besides its text, and is needed to understand it.

use serde::{Deserialize, Serialize};

use crate::{Audience, Item, ItemId, Locator, Name, Untrusted};

/// The most attachments, and the most labels, that a stored copy keeps. No ordinary post has this many.
const MAX_ATTACHMENTS: usize = 24;
const MAX_RECIPIENTS: usize = 50;

/// What belongs to an item besides its text.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Details {
    /// The item that this item answers, unless the result already shows that item, as a thread does.
    pub answers: Option<Box<Excerpt>>,
    /// Its pictures, links and quoted post.
    pub attachments: Vec<Attachment>,
    /// The warnings that moderators have put on it.
    pub labels: Vec<Name>,
    /// Who reposted the item, if a repost is why it is in this feed.
    pub reposted_by: Option<Name>,
    /// Who can read it.
    #[serde(skip_serializing_if = "Audience::is_public")]
    pub audience: Audience,
    /// Whom the item is addressed to, if it is private. Our reply may mention only these people and the
    /// author.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub recipients: Vec<Name>,
    /// The closed group whose members can read the item, such as a private repository or room. We may repeat
    /// the item's words only in a write to the same [group](crate::Prepared::group). A reply within the group
    /// may mention anyone.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub group: Option<ItemId>,
    /// The warning that its author put in front of it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub content_warning: Option<Untrusted>,
}

/// A picture, link or quoted post.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Attachment {
    /// A picture, by its alt text, which may be blank.
    Image(Untrusted),
    /// A video, by its alt text, which may be blank.
    Video(Untrusted),
    /// The real address of a link that the text shortens or labels.
    Link(Untrusted),
    /// A link's preview.
    Card {
        /// Where it leads.
        url: Untrusted,
        /// Its headline.
        title: Untrusted,
        /// Its summary.
        description: Untrusted,
    },
    /// Another post.
    Quote(Box<Excerpt>),
}

/// An item that another one answers or quotes.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Excerpt {
    /// Where it is.
    pub locator: Locator,
    /// Who wrote it, if that is known.
    pub author: Name,
    /// Whether we wrote it.
    pub ours: bool,
    /// `None` if it was deleted, is hidden from us or has not been read.
    pub text: Option<Untrusted>,
    /// Its own pictures, links and quoted post.
    pub attachments: Vec<Attachment>,
    /// Who can read it.
    #[serde(default, skip_serializing_if = "Audience::is_public")]
    pub audience: Audience,
}

/// Why the platform's own app would not show an item.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Withheld {
    /// It or its author bears a label that hides it.
    Labelled,
    /// Our account has muted or blocked its author, or is blocked by them.
    Muted,
    /// The thread's author has hidden this reply.
    HiddenReply,
    /// Its author shows posts only to readers who are logged in.
    LoginRequired,
    /// Moderators have limited its author, whom our account does not follow.
    Limited,
    /// One of our account's own filters hides it.
    Filtered,
    /// Our account has muted its conversation.
    MutedThread,
}

impl Details {
    /// Whether every field has its default value.
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// The items that it answers or quotes.
    #[doc(hidden)]
    pub fn excerpts(&self) -> impl Iterator<Item = &Excerpt> {
        let quoted = self.attachments.iter().filter_map(|attachment| match attachment {
            Attachment::Quote(quoted) => Some(&**quoted),
            _ => None,
        });
        self.answers.as_deref().into_iter().chain(quoted)
    }

    /// The alt texts of the item's pictures and videos.
    #[doc(hidden)]
    pub fn alt_texts(&self) -> impl Iterator<Item = &Untrusted> {
        self.attachments.iter().filter_map(|attachment| match attachment {
            Attachment::Image(alt) | Attachment::Video(alt) => Some(alt),
            _ => None,
        })
    }

    /// A copy of bounded size, for storing. Each text in it is cut after `max_chars` characters.
    #[must_use]
    #[doc(hidden)]
    pub fn shortened(&self, max_chars: usize) -> Self {
        Self {
            answers: self.answers.as_ref().map(|parent| parent.shortened(max_chars)),
            attachments: shortened(&self.attachments, max_chars),
            labels: self.labels.iter().take(MAX_ATTACHMENTS).cloned().collect(),
            reposted_by: self.reposted_by.clone(),
            audience: self.audience,
            recipients: self.recipients.iter().take(MAX_RECIPIENTS).cloned().collect(),
            group: self.group.clone(),
            content_warning: self.content_warning.as_ref().map(|text| text.shortened(max_chars)),
        }
    }
}

impl Excerpt {
    /// An excerpt of `item`. If the item is withheld, the excerpt says only where it is.
    pub fn of(item: Item, ours: bool) -> Self {
        if item.withheld.is_some() {
            return Self::unread(item.locator, ours);
        }
        let Item { locator, author, text, details: Details { attachments, audience, .. }, .. } = item;
        Self { locator, author, ours, text: Some(text), attachments, audience }
    }

    /// An excerpt of an item whose author and text we have not read, so that only its locator is known.
    pub fn unread(locator: Locator, ours: bool) -> Self {
        let author = Name::default();
        Self { locator, author, ours, text: None, attachments: Vec::new(), audience: Audience::Public }
    }

    fn shortened(&self, max_chars: usize) -> Box<Self> {
        Box::new(Self {
            locator: self.locator.clone(),
            author: self.author.clone(),
            ours: self.ours,
            audience: self.audience,
            text: self.text.as_ref().map(|text| text.shortened(max_chars)),
            attachments: shortened(&self.attachments, max_chars),
        })
    }
}

fn shortened(attachments: &[Attachment], max_chars: usize) -> Vec<Attachment> {
    let cut = |text: &Untrusted| text.shortened(max_chars);
    let copy = |attachment: &Attachment| match attachment {
        Attachment::Image(alt) => Attachment::Image(cut(alt)),
        Attachment::Video(alt) => Attachment::Video(cut(alt)),
        Attachment::Link(url) => Attachment::Link(cut(url)),
        Attachment::Card { url, title, description } => {
            Attachment::Card { url: cut(url), title: cut(title), description: cut(description) }
        }
        Attachment::Quote(quoted) => Attachment::Quote(quoted.shortened(max_chars)),
    };
    attachments.iter().take(MAX_ATTACHMENTS).map(copy).collect()
}
