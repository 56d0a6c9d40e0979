//! What belongs to an item besides its text, and is needed to understand it.

use serde::{Deserialize, Serialize};

use crate::{Item, Locator, Name, Untrusted};

/// More attachments than any honest post has.
const MAX_ATTACHMENTS: usize = 24;

/// What belongs to an item besides its text.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Details {
    /// The item that it answers, where the result would not show that anyway.
    pub answers: Option<Box<Excerpt>>,
    /// Its pictures, links and quoted post.
    pub attachments: Vec<Attachment>,
    /// The warnings that moderators have put on it.
    pub labels: Vec<Name>,
    /// Who put it in this feed, if not its author.
    pub reposted_by: Option<Name>,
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
}

impl Details {
    /// Whether there is nothing.
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// A copy of bounded size, for keeping. No text in it has more than `max_chars` characters.
    #[must_use]
    #[doc(hidden)]
    pub fn shortened(&self, max_chars: usize) -> Self {
        Self {
            answers: self.answers.as_ref().map(|parent| parent.shortened(max_chars)),
            attachments: shortened(&self.attachments, max_chars),
            labels: self.labels.iter().take(MAX_ATTACHMENTS).cloned().collect(),
            reposted_by: self.reposted_by.clone(),
        }
    }
}

impl Excerpt {
    /// The words of `item`, unless they are withheld.
    pub fn of(item: Item, ours: bool) -> Self {
        if item.withheld.is_some() {
            return Self::unread(item.locator, ours);
        }
        let Item { locator, author, text, details, .. } = item;
        Self { locator, author, ours, text: Some(text), attachments: details.attachments }
    }

    /// An item of which only the place is known.
    pub fn unread(locator: Locator, ours: bool) -> Self {
        Self { locator, author: Name::default(), ours, text: None, attachments: Vec::new() }
    }

    fn shortened(&self, max_chars: usize) -> Box<Self> {
        Box::new(Self {
            locator: self.locator.clone(),
            author: self.author.clone(),
            ours: self.ours,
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
