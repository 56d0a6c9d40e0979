//! A platform's fixed facts: its shape, lengths and documented limits.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use unicode_segmentation::UnicodeSegmentation;

use crate::{Account, Action, Audience, Error, Extras, ImageLimits, Locator, PlatformId, Result, Tier, Time};

/// How a platform's conversations are laid out.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Shape {
    /// Posts with comments under them. Threads that are read are tracked for new comments.
    Forum,
    /// Posts that answer other posts.
    Microblog,
    /// One flat chat room. A reply is just another message, so posts and replies share one cooldown. A queued
    /// message counts as stale after 30 minutes.
    Stream,
}

/// What a platform counts when it limits length.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum LengthUnit {
    /// UTF-16 code units, as JavaScript counts.
    Utf16,
    /// Grapheme clusters.
    Graphemes,
}

impl LengthUnit {
    /// The length of `text`.
    pub fn count(self, text: &str) -> usize {
        match self {
            Self::Utf16 => text.encode_utf16().count(),
            Self::Graphemes => text.graphemes(true).count(),
        }
    }
}

/// How a platform treats Markdown in a text.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Markup {
    /// It renders Markdown, or might. Text is sent as it was typed.
    Markdown,
    /// It does not render Markdown. Markdown is turned into plain text, and a link into `label (address)`.
    Plain,
    /// As `Plain`, but a link in a post or reply keeps only its label in the text. The client sends
    /// the addresses from [`Action::links`].
    LabelledLinks,
}

/// Something that most platforms can do. One that cannot says so in [`Spec::lacks`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Operation {
    /// Publishing a post.
    Post,
    /// Choosing the channel that a post goes to.
    PostInChannel,
    /// Replying to an item.
    Reply,
    /// Liking or upvoting an item.
    Like,
    /// Following an account.
    Follow,
    /// Deleting an item of ours.
    Delete,
    /// Reading the feed of one channel.
    ReadChannel,
    /// Reading an account's profile.
    ReadProfile,
    /// Searching by text.
    Search,
    /// Listing its channels.
    ListChannels,
}

/// How fast a platform may be used.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Limits {
    /// Reading requests in any minute.
    pub reads_per_minute: u32,
    /// Writes of all kinds in any minute.
    pub writes_per_minute: u32,
    /// The least time between two posts.
    pub post_interval: Duration,
    /// The least time between two comments.
    pub comment_interval: Duration,
    /// Comments in any 24 hours.
    pub comments_per_day: Option<u32>,
    /// Follows in any 24 hours.
    pub follows_per_day: Option<u32>,
}

impl Default for Limits {
    /// Polite limits for a platform that documents none.
    fn default() -> Self {
        Self {
            reads_per_minute: 60,
            writes_per_minute: 10,
            post_interval: Duration::from_secs(60),
            comment_interval: Duration::from_secs(10),
            comments_per_day: None,
            follows_per_day: None,
        }
    }
}

/// What moltkeeper needs to know about a platform: its name, its limits and the features that it offers.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Spec {
    /// Its name in refs, settings and results.
    pub id: PlatformId,
    /// How its conversations are laid out.
    pub shape: Shape,
    /// What it cannot do. A tool or argument that no platform can use is left out of the agent's list of
    /// tools. This refuses nothing, so the client still has to.
    pub lacks: Vec<Operation>,
    /// Its documented limits.
    pub limits: Limits,
    /// The stricter limits of a new or unverified account.
    pub restricted_limits: Option<Limits>,
    /// Whether the stricter limits apply while the account's tier is unknown.
    pub restricted_until_known: bool,
    /// Whether a write that the platform rejects still starts the cooldown.
    pub charges_rejected_writes: bool,
    /// Whether a post or reply can come back with a challenge. If so, posts and replies are sent only during
    /// an agent's tool call, never in the background, because the agent must be there to answer the
    /// challenge.
    pub challenges: bool,
    /// Whether checking the account makes us appear online. If so, modes that send nothing skip the check.
    pub account_check_shows: bool,
    /// Whether checking the account really tests the credentials. If not, `doctor` does not report them as
    /// valid.
    pub account_check_proves_key: bool,
    /// Whether checking the account fails while the account is suspended. If so, a successful check shows
    /// that a suspension has ended.
    pub account_check_finds_suspension: bool,
    /// How it treats Markdown.
    pub markup: Markup,
    /// Whether it may accept a write and not show it. If so, posts and replies are
    /// [read back](crate::Platform::read_back).
    pub reads_back: bool,
    /// What lengths are counted in.
    pub length_unit: LengthUnit,
    /// The longest title, or `None` if posts have no title.
    pub max_title: Option<usize>,
    /// The longest post body or profile description.
    pub max_post: usize,
    /// The longest reply.
    pub max_reply: usize,
    /// The audiences that a write can be given. The first is the default.
    pub audiences: Vec<Audience>,
    /// Whether an item can be [private](Audience::is_private). If so, nothing is answered or quoted
    /// until its audience is known.
    pub has_private_items: bool,
    /// Its limits on pictures, or `None` if it takes no pictures.
    pub images: Option<ImageLimits>,
    /// Whether a post or reply can quote an item.
    pub quotes: bool,
    /// Whether an item can be reposted.
    #[serde(default)]
    pub reposts: bool,
    /// Whether a link gets a preview only if the write brings one. If so, the page is fetched just before a
    /// post or reply without images is sent, and the client is given [`Outgoing::card`](crate::Outgoing::card).
    #[serde(default)]
    pub link_cards: bool,
    /// Whether a long text can go as a chain, each part a reply to the one before.
    pub chains: bool,
    /// Whether our posts and replies can be edited.
    pub edits: bool,
    /// Whether it punishes a text that is like one which we have deleted. If so, a post cannot be corrected by
    /// deleting it and posting it anew.
    #[serde(default)]
    pub punishes_repeats: bool,
    /// Whether a write can say what language it is in.
    pub languages: bool,
    /// Whether a write can have a content warning.
    pub content_warnings: bool,
    /// Whether its lengths, images and quotes depend on the server. If so,
    /// [`learn_limits`](crate::Platform::learn_limits) is called before a text is checked.
    pub limits_vary: bool,
    /// The time window of the server's limit on all requests, for a server that also limits each kind of
    /// write over a longer window. If the server asks for a wait that is longer than this, the wait must come
    /// from the limit on one kind of write, so only that kind is held back.
    #[doc(hidden)]
    pub general_limit_window: Option<Duration>,
    /// The setting that has to be filled in before anything can be written, if one is missing.
    pub missing_setting: Option<String>,
}

impl Spec {
    /// A platform with polite limits, no titles and up to 2,000 characters a text.
    pub fn new(id: PlatformId, shape: Shape) -> Self {
        Self {
            id,
            shape,
            lacks: Vec::new(),
            limits: Limits::default(),
            restricted_limits: None,
            restricted_until_known: false,
            charges_rejected_writes: false,
            challenges: false,
            account_check_shows: false,
            account_check_proves_key: true,
            account_check_finds_suspension: false,
            markup: Markup::Markdown,
            reads_back: false,
            length_unit: LengthUnit::Utf16,
            max_title: None,
            max_post: 2_000,
            max_reply: 2_000,
            audiences: vec![Audience::Public],
            has_private_items: false,
            images: None,
            quotes: false,
            reposts: false,
            link_cards: false,
            chains: false,
            edits: false,
            punishes_repeats: false,
            languages: false,
            content_warnings: false,
            limits_vary: false,
            general_limit_window: None,
            missing_setting: None,
        }
    }

    /// Whether it can do `operation`.
    pub fn can(&self, operation: Operation) -> bool {
        !self.lacks.contains(&operation)
    }

    /// The limits that apply to `account` at `now`.
    #[doc(hidden)]
    pub fn limits_for(&self, account: &Account, now: Time) -> Limits {
        let restricted = match account.tier {
            Tier::Unknown => self.restricted_until_known,
            Tier::Full => false,
            Tier::Restricted => true,
            Tier::RestrictedUntil(end) => now < end,
        };
        self.restricted_limits.filter(|_| restricted).unwrap_or(self.limits)
    }

    /// Refuses a write that has something which the platform does not offer.
    #[doc(hidden)]
    pub fn check_offered(&self, action: &Action) -> Result<()> {
        let Extras { audience, language, content_warning, quote, images, breaks } = action.extras();
        let has_warning = content_warning.is_some();
        let wanted = [
            (matches!(action, Action::Edit { .. }), self.edits, "edits"),
            (language.is_some(), self.languages, "a language tag; leave out `language`"),
            (has_warning, self.content_warnings, "content warnings; leave out `content_warning`"),
            (quote.is_some(), self.quotes, "quotes; put the item's address in the text"),
            (matches!(action, Action::Repost { .. }), self.reposts, "reposts"),
            (!images.is_empty(), self.images.is_some(), "images"),
            (!breaks.is_empty(), self.chains, "threads; shorten the text"),
        ];
        let lacking = wanted.into_iter().find(|(is_used, is_offered, _)| *is_used && !is_offered);
        if let Some((.., what)) = lacking {
            return Err(Error::unsupported(what));
        }
        if let Some(audience) = audience.filter(|audience| !self.audiences.contains(audience)) {
            let offered: Vec<_> = self.audiences.iter().map(Audience::to_string).collect();
            return Err(Error::unsupported(&format!("the audience {audience}, only {}", offered.join(", "))));
        }
        let Some(limits) = self.images else { return Ok(()) };
        if images.len() > limits.count {
            let cause = format!("there are {} images, and the limit is {}", images.len(), limits.count);
            return Err(Error::rejected(cause));
        }
        images.iter().try_for_each(|image| self.check_length("alt text", &image.alt, limits.alt))
    }

    /// Refuses text that is too long, and a title where there are none. Nothing is ever cut.
    pub fn check_lengths(&self, action: &Action) -> Result<()> {
        if let Some(title) = action.title() {
            let max = self.max_title.ok_or_else(|| Error::unsupported("titles; put it in the text"))?;
            self.check_length("title", title, max)?;
        }
        let max = match action {
            Action::Reply { .. } | Action::Edit { target: Locator { thread: Some(_), .. }, .. } => {
                self.max_reply
            }
            _ => self.max_post,
        };
        self.check_length("text", action.text().unwrap_or_default(), max)
    }

    /// Refuses `text` if it is longer than `max`.
    pub fn check_length(&self, field: &str, text: &str, max: usize) -> Result<()> {
        let length = self.length_unit.count(text);
        if length <= max {
            return Ok(());
        }
        let cause = format!("the {field} is too long: {length} characters, and the limit is {max}");
        Err(Error::rejected(cause))
    }
}
