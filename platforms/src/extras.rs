//! What a post or reply can have besides its text.

use linkify::LinkFinder;
use serde::{Deserialize, Serialize};

use crate::{Action, Audience, Locator, Untrusted, strip_invisible};

/// What a post or reply has besides its text. A client gets only what its [`Spec`](crate::Spec) offers.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Extras {
    /// The audience that the agent asked for. The one to send is [`Outgoing::audience`](crate::Outgoing::audience).
    #[serde(skip_serializing_if = "Option::is_none")]
    pub audience: Option<Audience>,
    /// The text's language, as a tag such as `en` or `pt-BR`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub language: Option<String>,
    /// The warning that readers see in place of the text until they open it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub content_warning: Option<String>,
    /// The item that it quotes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub quote: Option<Locator>,
    /// Its pictures. Their bytes come with [`Outgoing::images`](crate::Outgoing::images).
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub images: Vec<Image>,
    /// If the text is sent as a chain of posts, the byte offset at which each part after the first begins.
    #[doc(hidden)]
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub breaks: Vec<usize>,
}

impl Extras {
    pub(crate) const NONE: &Self = &Self {
        audience: None,
        language: None,
        content_warning: None,
        quote: None,
        images: Vec::new(),
        breaks: Vec::new(),
    };

    pub(crate) fn is_empty(&self) -> bool {
        self == Self::NONE
    }
}

/// A picture that is ready to go: without metadata, and within the platform's limits.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Image {
    /// What it shows, for those who cannot see it.
    pub alt: String,
    /// `image/png` or `image/jpeg`.
    pub media_type: String,
    /// In pixels.
    pub width: u32,
    /// In pixels.
    pub height: u32,
    /// The SHA-256 of its bytes, in hex.
    pub digest: String,
}

/// What a linked page says of itself, for a platform that leaves link previews to its clients. It has passed the
/// checks on a write's words.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct LinkCard {
    /// The link, as the write has it.
    pub url: String,
    /// The page's title, which is not blank.
    pub title: Untrusted,
    /// Its description, which may be blank.
    pub description: Untrusted,
    /// Its picture and that picture's bytes, within the platform's [`ImageLimits`].
    pub picture: Option<(Image, Vec<u8>)>,
}

impl LinkCard {
    /// Its title and its description, each as a post, which is the form that the checks on words take.
    #[doc(hidden)]
    pub fn as_posts(&self) -> Vec<Action> {
        let texts = [&self.title, &self.description].into_iter().filter(|text| !text.is_blank());
        texts.map(|text| Action::post(text.raw().to_owned(), None, None, None)).collect()
    }
}

/// A platform's limits on pictures.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ImageLimits {
    /// Pictures in one post.
    pub count: usize,
    /// The largest file. A larger picture is made smaller.
    pub bytes: usize,
    /// The most pixels, width times height.
    pub pixels: u64,
    /// The longest alt text.
    pub alt: usize,
}

impl Default for ImageLimits {
    /// Four pictures of a million bytes and four million pixels, with 1,000 characters of alt text.
    fn default() -> Self {
        Self { count: 4, bytes: 1_000_000, pixels: 4_000_000, alt: 1_000 }
    }
}

/// Whether `tag` has the form of a language tag, such as `en` or `pt-BR`.
pub fn is_language_tag(tag: &str) -> bool {
    let mut parts = tag.split('-');
    let language = parts.next().unwrap_or_default();
    let is_subtag =
        |part: &str| (2..=8).contains(&part.len()) && part.bytes().all(|byte| byte.is_ascii_alphanumeric());
    let is_language =
        (2..=3).contains(&language.len()) && language.bytes().all(|byte| byte.is_ascii_lowercase());
    tag.len() <= 35 && is_language && parts.all(is_subtag)
}

/// The content warning for our reply to someone else's item, whose own warning is `theirs`.
///
/// The warning is published as our words, so `theirs` is copied only if it is a short topic. Anything that
/// could be a message, a link or a mention is replaced by a fixed phrase.
pub(crate) fn warning_for_reply(theirs: &str) -> &str {
    const MAX_BYTES: usize = 48;
    const MAX_WORDS: usize = 6;
    let is_topic = theirs.len() <= MAX_BYTES
        && theirs.split_whitespace().count() <= MAX_WORDS
        && !theirs.contains(['@', '#', '\n'])
        && strip_invisible(theirs) == theirs
        && LinkFinder::new().url_must_have_scheme(false).links(theirs).next().is_none();
    if is_topic { theirs } else { "Reply to a post with a content warning" }
}
