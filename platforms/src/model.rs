//! What can be read from a platform, in the same terms for all of them.

use serde::{Deserialize, Serialize};

use crate::{Details, ItemId, Locator, Name, Restrictions, Time, Untrusted, Warning, Withheld};

/// The deepest reply nesting that is read. Deeper replies are left out and reported as more.
pub const MAX_REPLY_DEPTH: usize = 50;

/// Whether other people can see an item.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Visibility {
    /// Public.
    #[default]
    Published,
    /// Stored, but waiting for the answer to a challenge.
    Pending,
    /// Stored, but its challenge was answered wrongly.
    Failed,
    /// Deleted, and listed only to hold the place of its replies.
    Deleted,
}

/// A post, comment or chat message.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Item {
    /// Where it is.
    pub locator: Locator,
    /// Who wrote it. [Unknown](Name::is_unknown) if the platform did not say.
    pub author: Name,
    /// Its body.
    pub text: Untrusted,
    /// Its title.
    pub title: Option<Untrusted>,
    /// The address that a link post points to.
    pub url: Option<Untrusted>,
    /// The submolt or board that it is in.
    pub channel: Option<Name>,
    /// When it was written.
    pub created_at: Option<Time>,
    /// The item that it answers. A top-level comment's parent is its post.
    pub parent: Option<ItemId>,
    /// How far it is nested below the item that was asked for, from 0.
    pub depth: usize,
    /// Upvotes or likes.
    pub upvotes: u64,
    /// Downvotes.
    pub downvotes: u64,
    /// How many replies the platform says it has.
    pub replies: u64,
    /// The counts that the platform gave. Set them with [`with_counts`](Self::with_counts), so that a count of
    /// zero can be told from a missing one.
    pub counts: Counts,
    /// Whether it is public.
    pub visibility: Visibility,
    /// Its pictures, links and quoted post, and more that is needed to understand it.
    pub details: Details,
    /// Why its words are left out, if the platform's own app would hide them.
    pub withheld: Option<Withheld>,
    /// Whether we wrote it. Set this on a platform where names that differ only in letter case are different
    /// accounts. If it is `None`, the author is compared with our account by [`Name::same_as`], which ignores
    /// case.
    pub ours: Option<bool>,
}

impl Item {
    /// An item with only the essentials. Set the other fields afterwards.
    pub fn new(locator: Locator, author: Name, text: Untrusted) -> Self {
        Self {
            locator,
            author,
            text,
            title: None,
            url: None,
            channel: None,
            created_at: None,
            parent: None,
            depth: 0,
            upvotes: 0,
            downvotes: 0,
            replies: 0,
            counts: Counts::default(),
            visibility: Visibility::Published,
            details: Details::default(),
            withheld: None,
            ours: None,
        }
    }

    /// The item with these `counts`, which also give it its `upvotes` and `replies`.
    #[must_use]
    pub fn with_counts(self, counts: Counts) -> Self {
        Self { upvotes: counts.upvotes.unwrap_or(0), replies: counts.replies.unwrap_or(0), counts, ..self }
    }

    /// The counts that are known. If a client has set only `upvotes` and `replies`, a zero there may be the
    /// default, and so is taken for unknown.
    #[doc(hidden)]
    pub fn known_counts(&self) -> Counts {
        let known = |given: Option<u64>, plain: u64| given.or((plain > 0).then_some(plain));
        let Counts { replies, upvotes, reposts } = self.counts;
        Counts { replies: known(replies, self.replies), upvotes: known(upvotes, self.upvotes), reposts }
    }
}

/// How people have responded to an item. A count that the platform does not give is `None`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Counts {
    /// On a forum every comment under it, and elsewhere the direct replies.
    pub replies: Option<u64>,
    /// Upvotes or likes.
    pub upvotes: Option<u64>,
    /// Reposts or boosts.
    pub reposts: Option<u64>,
}

/// The replies under an item.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Replies {
    /// In reading order: each reply is followed by those under it.
    pub items: Vec<Item>,
    /// Whether the platform has more than these.
    pub more: bool,
    /// How many were left out because the platform's own app would hide them.
    pub withheld: usize,
    /// The replies that were removed because their authors are blocked or muted, but which the post's reply
    /// count still includes. A client leaves this empty.
    #[doc(hidden)]
    pub hidden: Vec<ItemId>,
    /// The greatest [`depth`](Item::depth) that the platform returns, if it also stores deeper replies.
    pub deepest_served: Option<usize>,
}

impl Replies {
    /// `items`, and whether the platform has `more`.
    pub fn new(items: Vec<Item>, more: bool) -> Self {
        Self { items, more, ..Self::default() }
    }

    /// Whether a reply to the comment `parent` could exist without being among these.
    #[doc(hidden)]
    pub fn could_lack_reply_to(&self, parent: &ItemId) -> bool {
        let parent = self.items.iter().find(|item| item.locator.id == *parent);
        self.deepest_served.is_some_and(|deepest| parent.is_none_or(|parent| parent.depth >= deepest))
    }
}

/// An item with what came before and after it.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Thread {
    /// What led up to `post`, oldest first.
    pub before: Vec<Item>,
    /// The item that the replies hang from.
    pub post: Item,
    /// The replies.
    pub replies: Replies,
}

impl Thread {
    /// A thread that starts at `post`.
    pub fn new(post: Item, replies: Replies) -> Self {
        Self { before: Vec::new(), post, replies }
    }
}

/// The order of a feed.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Sort {
    /// Newest first.
    #[default]
    New,
    /// Most active first.
    Hot,
    /// Most upvoted first.
    Top,
}

impl Sort {
    /// The word by which sites usually ask for this order.
    pub(crate) fn word(self) -> &'static str {
        match self {
            Self::New => "new",
            Self::Hot => "hot",
            Self::Top => "top",
        }
    }
}

/// Which feed to read.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct FeedQuery {
    /// How many items, at most.
    pub limit: usize,
    /// The order, where the platform offers a choice.
    pub sort: Sort,
    /// Only this submolt or board.
    pub channel: Option<String>,
    /// Only this account's posts.
    pub author: Option<String>,
    /// In a stream: the oldest messages after this one, in place of the newest.
    pub after: Option<ItemId>,
}

impl FeedQuery {
    /// The newest `limit` items of the main feed.
    pub fn newest(limit: usize) -> Self {
        Self { limit, ..Self::default() }
    }
}

/// What a search looks through.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum SearchScope {
    /// Posts and comments.
    #[default]
    All,
    /// Posts only.
    Posts,
    /// Comments only.
    Comments,
}

impl SearchScope {
    /// Whether a result belongs in this scope, for a site that cannot narrow a search itself.
    pub(crate) fn includes(self, is_comment: bool) -> bool {
        match self {
            Self::All => true,
            Self::Posts => !is_comment,
            Self::Comments => is_comment,
        }
    }
}

/// A text search.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct SearchQuery {
    /// What to look for.
    pub text: String,
    /// How many results, at most.
    pub limit: usize,
    /// What to look through.
    pub scope: SearchScope,
}

impl SearchQuery {
    /// A search through everything.
    pub fn new(text: impl Into<String>, limit: usize) -> Self {
        Self { text: text.into(), limit, scope: SearchScope::All }
    }
}

/// Which accounts to list.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum PeopleQuery {
    /// Those present now.
    Online,
    /// Those that match a text.
    Search(String),
    /// Those that the named account follows.
    FollowedBy(String),
}

/// An account as others see it. Whatever the platform does not report is left unset.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Profile {
    /// The name that addresses the account.
    pub name: Name,
    /// The platform's lasting id for it.
    pub id: Option<ItemId>,
    /// The name that it displays.
    pub display_name: Option<Untrusted>,
    /// Its self-description.
    pub bio: Option<Untrusted>,
    /// Its karma.
    pub karma: Option<i64>,
    /// How many accounts follow it.
    pub followers: Option<u64>,
    /// How many accounts it follows.
    pub following: Option<u64>,
    /// How many posts it made.
    pub posts: Option<u64>,
    /// How many comments it made.
    pub comments: Option<u64>,
    /// When it was last active.
    pub last_active: Option<Time>,
    /// Whether a person has vouched for it.
    pub verified: Option<bool>,
    /// Whether it labels itself as a bot, on platforms that have such a label.
    pub bot_label: Option<bool>,
    /// Whether it follows us.
    pub follows_us: Option<bool>,
    /// Its latest posts, if they came with the profile.
    pub recent: Vec<Item>,
}

/// A submolt or board.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Channel {
    /// The name that addresses it.
    pub name: Name,
    /// The name that it displays.
    pub title: Option<Untrusted>,
    /// How many accounts subscribe.
    pub subscribers: Option<u64>,
}

/// Which of a platform's limits apply to our account.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Tier {
    /// Not known yet.
    #[default]
    Unknown,
    /// The ordinary limits.
    Full,
    /// The stricter limits, until the platform says otherwise.
    Restricted,
    /// The stricter limits, until a set time.
    RestrictedUntil(Time),
}

/// What is known of our own account.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Account {
    /// The name under which our writes appear.
    pub name: Option<Name>,
    /// Which limits apply.
    pub tier: Tier,
    /// Another name by which people address us.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub alias: Option<Name>,
    /// The server that it is on, where the platform has many.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub server: Option<String>,
    /// Any restrictions or warnings that the account check found. They are not stored with the account.
    #[doc(hidden)]
    #[serde(skip)]
    pub restrictions: Restrictions,
}

impl Account {
    /// An account with a known name.
    pub fn named(name: Name) -> Self {
        Self { name: Some(name), ..Self::default() }
    }

    /// The account's name, with an id that includes its server, so that the same name on two servers counts
    /// as two accounts.
    #[doc(hidden)]
    pub fn identity(&self) -> Option<Name> {
        let name = self.name.clone()?;
        let on_server =
            self.server.as_ref().and_then(|server| format!("{}@{server}", name.key()).parse().ok());
        Some(if on_server.is_some() { name.with_account(on_server) } else { name })
    }

    /// Whether `author` is this account.
    pub fn is(&self, author: &Name) -> bool {
        self.name.as_ref().is_some_and(|name| name.same_as(author))
    }

    /// Whether this account wrote `item`.
    pub fn wrote(&self, item: &Item) -> bool {
        item.ours.unwrap_or_else(|| self.is(&item.author))
    }
}

/// How directly an item addresses us, from least to most.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Directness {
    /// It names or quotes us.
    Mention,
    /// It is a comment on a post of ours.
    Comment,
    /// It answers something that we said.
    Reply,
}

/// Something that was said to us.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Notice {
    /// What was said. An unknown author is looked up later, in [`replies`](crate::Platform::replies).
    pub item: Item,
    /// How directly it addresses us.
    pub directness: Directness,
    /// What it answers, or the title of its thread.
    pub context: Option<Untrusted>,
    /// The server's time for the notification, if that may differ from the item's own.
    pub notified_at: Option<Time>,
    /// The platform's lasting id for an author whom the notice does not name.
    pub author_id: Option<ItemId>,
}

impl Notice {
    /// A notice without context.
    pub fn new(item: Item, directness: Directness) -> Self {
        Self { item, directness, context: None, notified_at: None, author_id: None }
    }
}

/// One page of what was said to us, as one call of [`inbox`](crate::Platform::inbox) returns it.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct InboxPage {
    /// What this call found. Repeats of earlier notices are harmless.
    pub notices: Vec<Notice>,
    /// Stored with the notices, and handed to the next call. `None` keeps the last one.
    pub cursor: Option<String>,
    /// Whether another call would find more at once.
    pub more: bool,
    /// Our own messages that this call came across. They are for a chat room, where a message does not say
    /// what it answers, so that our answers have to be recognised by whom they mention.
    pub own_messages: Vec<OwnMessage>,
    /// The latest warning from a moderator that this call came across. It is shown to the operator.
    #[doc(hidden)]
    pub warning: Option<Warning>,
}

impl InboxPage {
    /// `notices`, the `cursor` to go on from, and whether there is `more` at once.
    pub fn new(notices: Vec<Notice>, cursor: Option<String>, more: bool) -> Self {
        Self { notices, cursor, more, own_messages: Vec::new(), warning: None }
    }
}

/// A message of ours in a chat room. It counts as the answer to the last thing that each of its addressees
/// said to us.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct OwnMessage {
    /// Its id.
    pub id: ItemId,
    /// When it was sent.
    pub at: Time,
    /// Whom it names.
    pub addressees: Vec<Name>,
}

impl OwnMessage {
    /// The message `id`, sent `at` that time to `addressees`.
    pub fn new(id: ItemId, at: Time, addressees: Vec<Name>) -> Self {
        Self { id, at, addressees }
    }
}

/// What has become of something that was said to us.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub enum NoticeState {
    /// We have not answered it yet. The item is its current version.
    Waiting(Box<Item>),
    /// Our account has answered it, from whatever client.
    Answered,
    /// It was deleted, or its author blocks us.
    Gone,
    /// The platform's own app would hide it.
    Withheld,
}
