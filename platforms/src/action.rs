//! What can be written to a platform, and what comes back.

use std::ops::Range;
use std::sync::Arc;

use chrono::TimeDelta;
use serde::{Deserialize, Serialize};

use crate::{Account, Audience, Explained, ItemId, Locator, Name, Time, Untrusted, Visibility};

/// Which way a vote goes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Direction {
    /// An upvote or a like.
    Up,
    /// A downvote.
    Down,
}

/// How far a server's clock may be behind ours.
pub(crate) const CLOCK_SKEW: TimeDelta = TimeDelta::minutes(10);

/// Words in a text that lead to an address, which the text itself does not show.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Link {
    /// The bytes of the text that are its label.
    pub label: Range<usize>,
    /// Where it leads.
    pub url: String,
}

impl Link {
    /// A link from the bytes `label` to `url`.
    pub fn new(label: Range<usize>, url: String) -> Self {
        Self { label, url }
    }
}

/// One write. The journal stores these, so variants and fields keep their names.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "do", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Action {
    /// A new post or chat message.
    #[non_exhaustive]
    Post {
        /// The body. It may be empty where there is a title.
        text: String,
        /// The title.
        title: Option<String>,
        /// The submolt or board.
        channel: Option<String>,
        /// The address of a link post.
        url: Option<String>,
        /// The stretches of the body that lead somewhere.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        links: Vec<Link>,
    },
    /// An answer to a post, comment or message.
    #[non_exhaustive]
    Reply {
        /// What it answers.
        to: Locator,
        /// The body.
        text: String,
        /// The stretches of the body that lead somewhere.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        links: Vec<Link>,
    },
    /// A vote or like.
    #[non_exhaustive]
    Vote {
        /// What is voted on.
        id: ItemId,
        /// Whether that is a comment, on platforms that tell comments from posts.
        on_comment: bool,
        /// Which way.
        direction: Direction,
    },
    /// Following an account, or ceasing to.
    #[non_exhaustive]
    Follow {
        /// The account.
        name: String,
        /// `false` to unfollow.
        follow: bool,
    },
    /// Deleting something of ours.
    #[non_exhaustive]
    Delete {
        /// What to delete.
        target: Locator,
    },
    /// Replacing our profile's description.
    #[non_exhaustive]
    Describe {
        /// The new description.
        text: String,
    },
    /// Marking our profile as a bot's.
    LabelAsBot,
}

/// The sort of an [`Action`], which selects its cooldown.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ActionKind {
    /// A post or chat message.
    Post,
    /// A comment or reply.
    Reply,
    /// A vote or like.
    Vote,
    /// A follow.
    Follow,
    /// An unfollow.
    Unfollow,
    /// A deletion.
    Delete,
    /// A change to our profile.
    Profile,
}

impl ActionKind {
    /// The kind as a noun.
    pub fn label(self) -> &'static str {
        match self {
            Self::Post => "post",
            Self::Reply => "reply",
            Self::Vote => "vote",
            Self::Follow => "follow",
            Self::Unfollow => "unfollow",
            Self::Delete => "delete",
            Self::Profile => "profile update",
        }
    }

    /// Whether this puts words in front of other people: a post or a reply.
    pub fn is_speech(self) -> bool {
        matches!(self, Self::Post | Self::Reply)
    }
}

impl Action {
    /// An [`Action::Post`].
    pub fn post(text: String, title: Option<String>, channel: Option<String>, url: Option<String>) -> Self {
        Self::Post { text, title, channel, url, links: Vec::new() }
    }

    /// An [`Action::Reply`].
    pub fn reply(to: Locator, text: String) -> Self {
        Self::Reply { to, text, links: Vec::new() }
    }

    /// An [`Action::Vote`].
    pub fn vote(id: ItemId, on_comment: bool, direction: Direction) -> Self {
        Self::Vote { id, on_comment, direction }
    }

    /// An [`Action::Follow`].
    pub fn follow(name: String, follow: bool) -> Self {
        Self::Follow { name, follow }
    }

    /// An [`Action::Delete`].
    pub fn delete(target: Locator) -> Self {
        Self::Delete { target }
    }

    /// An [`Action::Describe`].
    pub fn describe(text: String) -> Self {
        Self::Describe { text }
    }

    /// What sort of write this is.
    pub fn kind(&self) -> ActionKind {
        match self {
            Self::Post { .. } => ActionKind::Post,
            Self::Reply { .. } => ActionKind::Reply,
            Self::Vote { .. } => ActionKind::Vote,
            Self::Follow { follow: true, .. } => ActionKind::Follow,
            Self::Follow { follow: false, .. } => ActionKind::Unfollow,
            Self::Delete { .. } => ActionKind::Delete,
            Self::Describe { .. } | Self::LabelAsBot => ActionKind::Profile,
        }
    }

    /// The body, if the write has one.
    pub fn text(&self) -> Option<&str> {
        match self {
            Self::Post { text, .. } | Self::Reply { text, .. } | Self::Describe { text } => Some(text),
            _ => None,
        }
    }

    /// The title, if the write has one.
    pub fn title(&self) -> Option<&str> {
        match self {
            Self::Post { title, .. } => title.as_deref(),
            _ => None,
        }
    }

    /// The body's labelled links, in order. Only a platform with [`Markup::LabelledLinks`] gets any.
    ///
    /// [`Markup::LabelledLinks`]: crate::Markup::LabelledLinks
    pub fn links(&self) -> &[Link] {
        match self {
            Self::Post { links, .. } | Self::Reply { links, .. } => links,
            _ => &[],
        }
    }

    /// The body as it can be typed again: with each labelled link in Markdown.
    #[doc(hidden)]
    pub fn text_with_links(&self) -> Option<String> {
        let mut text = self.text()?.to_owned();
        for Link { label, url } in self.links().iter().rev() {
            let link = format!("[{}](<{url}>)", text.get(label.clone())?);
            text.replace_range(label.clone(), &link);
        }
        Some(text)
    }

    /// The item that the write is aimed at.
    pub fn target(&self) -> Option<Locator> {
        match self {
            Self::Reply { to: target, .. } | Self::Delete { target } => Some(target.clone()),
            Self::Vote { id, .. } => Some(Locator::top(id.clone())),
            _ => None,
        }
    }

    /// Every string that would leave the machine, with the name of its field.
    pub fn fields(&self) -> Vec<(&'static str, &str)> {
        let fields = match self {
            Self::Post { text, title, channel, url, .. } => vec![
                ("title", title.as_deref()),
                ("text", Some(text.as_str())),
                ("channel", channel.as_deref()),
                ("url", url.as_deref()),
            ],
            Self::Reply { to, text, .. } => {
                vec![
                    ("text", Some(text.as_str())),
                    ("id", Some(to.id.as_str())),
                    ("id", to.thread.as_ref().map(ItemId::as_str)),
                ]
            }
            Self::Vote { id, .. } => vec![("id", Some(id.as_str()))],
            Self::Follow { name, .. } => vec![("name", Some(name.as_str()))],
            Self::Delete { target } => {
                vec![("id", Some(target.id.as_str())), ("id", target.thread.as_ref().map(ItemId::as_str))]
            }
            Self::Describe { text } => vec![("description", Some(text.as_str()))],
            Self::LabelAsBot => Vec::new(),
        };
        let links = self.links().iter().map(|link| ("link", link.url.as_str()));
        fields.into_iter().filter_map(|(name, value)| Some((name, value?))).chain(links).collect()
    }
}

/// What [`prepare`](crate::Platform::prepare) worked out. It is on disk before the write leaves.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Prepared {
    /// Whatever the platform wants back in `publish` and `find`.
    pub payload: String,
    /// Whether sending this again can never make a second copy. Only then is it resent unasked.
    pub idempotent: bool,
    /// Who wrote the item that the write is aimed at, if preparing showed it.
    pub addressee: Option<Name>,
    /// Whether that person has neither mentioned, answered nor followed us.
    pub uninvited: bool,
    /// How far the platform's listing had come, in its own terms. Nothing before that is this write.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub landmark: Option<String>,
    /// What else preparing showed of the people concerned. It is not stored.
    #[doc(hidden)]
    #[serde(skip)]
    pub audience: Audience,
}

/// A write on its way out, or one that is being looked for.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Outgoing {
    /// The write.
    pub action: Action,
    /// What was prepared for it.
    pub prepared: Prepared,
    /// When it first left, by our clock.
    pub sent_at: Time,
    /// Where it is, if the platform already told us.
    pub locator: Option<Locator>,
    #[doc(hidden)]
    pub explained: Arc<Explained>,
}

impl Outgoing {
    /// A write that first left at `sent_at`.
    pub fn new(action: Action, prepared: Prepared, sent_at: Time) -> Self {
        Self { action, prepared, sent_at, locator: None, explained: Arc::default() }
    }

    /// Whether something made at `created_at` is much older than this write, if our clock is right.
    ///
    /// It may not be, so this proves no write absent. [`settle_among`](Self::settle_among) needs no clock.
    pub fn is_newer_than(&self, created_at: Option<Time>) -> bool {
        created_at.is_some_and(|created_at| self.sent_at - created_at > CLOCK_SKEW)
    }
}

/// A puzzle that the agent must answer before its content is published.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Challenge {
    /// Identifies the challenge when it is answered.
    pub code: Name,
    /// The puzzle, with the platform's instructions.
    pub text: Untrusted,
    /// The deadline.
    pub expires_at: Time,
}

impl Challenge {
    /// A challenge to be answered by `expires_at`.
    pub fn new(code: Name, text: Untrusted, expires_at: Time) -> Self {
        Self { code, text, expires_at }
    }
}

/// What a platform made of the answer to a challenge.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Verdict {
    /// The content is now public.
    Correct,
    /// The answer was wrong, and there is no second try.
    Wrong,
    /// The deadline had passed, or the platform does not know the code.
    Expired,
    /// An earlier answer had arrived. Only looking at the content tells how it went.
    AlreadyAnswered,
}

/// A platform's word that it holds a write.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Receipt {
    /// Where the new content is.
    pub locator: Option<Locator>,
    /// Whether it is public.
    pub visibility: Visibility,
    /// The challenge that came with it.
    pub challenge: Option<Challenge>,
    /// The platform already had this, and made nothing new.
    pub existed: bool,
    /// The platform took the vote as the withdrawal of an earlier one.
    pub vote_removed: bool,
    /// What the answer revealed about our account.
    pub account: Option<Account>,
}

impl Receipt {
    /// Content that is public at `locator`.
    pub fn published(locator: Locator) -> Self {
        Self { locator: Some(locator), ..Self::default() }
    }
}
