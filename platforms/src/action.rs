//! What can be written to a platform.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::{Extras, ItemId, Locator, web_links};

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

/// A labelled link: words in a text that link to an address which the text itself does not show.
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
        /// The body's labelled links.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        links: Vec<Link>,
        /// What the post has besides its text, such as images.
        #[serde(default, skip_serializing_if = "Extras::is_empty")]
        extras: Box<Extras>,
    },
    /// An answer to a post, comment or message.
    #[non_exhaustive]
    Reply {
        /// What it answers.
        to: Locator,
        /// The body.
        text: String,
        /// The body's labelled links.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        links: Vec<Link>,
        /// What the reply has besides its text, such as images.
        #[serde(default, skip_serializing_if = "Extras::is_empty")]
        extras: Box<Extras>,
    },
    /// New words for a post or reply of ours.
    #[non_exhaustive]
    Edit {
        /// What is edited.
        target: Locator,
        /// Its whole new body.
        text: String,
        /// The new body's labelled links.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        links: Vec<Link>,
    },
    /// A vote or like.
    #[non_exhaustive]
    Vote {
        /// What is voted on.
        id: ItemId,
        /// Whether the item is a comment, on platforms that tell comments from posts.
        on_comment: bool,
        /// Which way.
        direction: Direction,
    },
    /// Passing an item on to our followers, or taking that back.
    #[non_exhaustive]
    Repost {
        /// What is reposted.
        target: Locator,
        /// `true` to remove our repost.
        undo: bool,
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
    /// An edit of a post or reply.
    Edit,
    /// A repost.
    Repost,
    /// The removal of a repost.
    Unrepost,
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
            Self::Edit => "edit",
            Self::Repost => "repost",
            Self::Unrepost => "repost removal",
        }
    }

    /// Whether this makes a new item with our words: a post or a reply.
    pub fn is_speech(self) -> bool {
        matches!(self, Self::Post | Self::Reply)
    }

    /// Whether this puts words in a post or reply, new or edited.
    #[doc(hidden)]
    pub fn has_words(self) -> bool {
        self.is_speech() || self == Self::Edit
    }
}

impl Action {
    /// An [`Action::Post`].
    pub fn post(text: String, title: Option<String>, channel: Option<String>, url: Option<String>) -> Self {
        Self::Post { text, title, channel, url, links: Vec::new(), extras: Box::default() }
    }

    /// An [`Action::Reply`].
    pub fn reply(to: Locator, text: String) -> Self {
        Self::Reply { to, text, links: Vec::new(), extras: Box::default() }
    }

    /// An [`Action::Edit`].
    pub fn edit(target: Locator, text: String) -> Self {
        Self::Edit { target, text, links: Vec::new() }
    }

    /// The same post or reply with `new` in place of its extras.
    #[must_use]
    pub fn with_extras(mut self, new: Extras) -> Self {
        if let Self::Post { extras, .. } | Self::Reply { extras, .. } = &mut self {
            **extras = new;
        }
        self
    }

    /// The same write with another body.
    #[must_use]
    #[doc(hidden)]
    pub fn with_body(mut self, body: String, its_links: Vec<Link>) -> Self {
        match &mut self {
            Self::Post { text, links, .. }
            | Self::Reply { text, links, .. }
            | Self::Edit { text, links, .. } => {
                (*text, *links) = (body, its_links);
            }
            Self::Describe { text } => *text = body,
            _ => {}
        }
        self
    }

    /// An [`Action::Vote`].
    pub fn vote(id: ItemId, on_comment: bool, direction: Direction) -> Self {
        Self::Vote { id, on_comment, direction }
    }

    /// An [`Action::Repost`].
    pub fn repost(target: Locator, undo: bool) -> Self {
        Self::Repost { target, undo }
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
            Self::Edit { .. } => ActionKind::Edit,
            Self::Vote { .. } => ActionKind::Vote,
            Self::Repost { undo: false, .. } => ActionKind::Repost,
            Self::Repost { undo: true, .. } => ActionKind::Unrepost,
            Self::Follow { follow: true, .. } => ActionKind::Follow,
            Self::Follow { follow: false, .. } => ActionKind::Unfollow,
            Self::Delete { .. } => ActionKind::Delete,
            Self::Describe { .. } | Self::LabelAsBot => ActionKind::Profile,
        }
    }

    /// The body, if the write has one.
    pub fn text(&self) -> Option<&str> {
        match self {
            Self::Post { text, .. }
            | Self::Reply { text, .. }
            | Self::Edit { text, .. }
            | Self::Describe { text } => Some(text),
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
            Self::Post { links, .. } | Self::Reply { links, .. } | Self::Edit { links, .. } => links,
            _ => &[],
        }
    }

    /// The address of the body's first link, labelled or not.
    #[doc(hidden)]
    pub fn first_link(&self) -> Option<&str> {
        let text = self.text()?;
        let labelled = self.links().first().map(|link| (link.label.start, link.url.as_str()));
        let bare = web_links(text).into_iter().next().map(|link| (link.start, &text[link]));
        labelled.into_iter().chain(bare).min_by_key(|(start, _)| *start).map(|(_, address)| address)
    }

    /// What the write has besides its text, such as images. Empty unless the write is a post or a reply.
    pub fn extras(&self) -> &Extras {
        match self {
            Self::Post { extras, .. } | Self::Reply { extras, .. } => extras,
            _ => Extras::NONE,
        }
    }

    /// The body with each labelled link written out in Markdown, so that it can be submitted again as it is.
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
            Self::Reply { to: target, .. }
            | Self::Edit { target, .. }
            | Self::Repost { target, .. }
            | Self::Delete { target } => Some(target.clone()),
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
            Self::Reply { to, text, .. } | Self::Edit { target: to, text, .. } => {
                let thread = to.thread.as_ref().map(ItemId::as_str);
                vec![("text", Some(text.as_str())), ("id", Some(to.id.as_str())), ("id", thread)]
            }
            Self::Vote { id, .. } => vec![("id", Some(id.as_str()))],
            Self::Follow { name, .. } => vec![("name", Some(name.as_str()))],
            Self::Repost { target, .. } | Self::Delete { target } => {
                vec![("id", Some(target.id.as_str())), ("id", target.thread.as_ref().map(ItemId::as_str))]
            }
            Self::Describe { text } => vec![("description", Some(text.as_str()))],
            Self::LabelAsBot => Vec::new(),
        };
        let links = self.links().iter().map(|link| ("link", link.url.as_str()));
        let Extras { language, content_warning, quote, images, .. } = self.extras();
        let extras = [
            ("content_warning", content_warning.as_deref()),
            ("language", language.as_deref()),
            ("id", quote.as_ref().map(|quoted| quoted.id.as_str())),
        ];
        let given = fields.into_iter().chain(extras).filter_map(|(name, value)| Some((name, value?)));
        given.chain(links).chain(images.iter().map(|image| ("alt", image.alt.as_str()))).collect()
    }
}
