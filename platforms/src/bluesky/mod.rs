//! The client for Bluesky, which implements [`Platform`] over the AT Protocol.
//!
//! Two servers are involved. The PDS (personal data server) holds our account's repository of records, and
//! takes every write. The AppView indexes everyone's records and answers reads, a little behind the writes.
//! An account has a handle, which can change, and a DID, which is its permanent id.

mod address;
mod embeds;
mod facets;
mod gates;
mod inbox;
mod items;
mod languages;
mod media;
mod moderation;
mod prepare;
mod read;
mod records;
mod review;
mod session;
mod tid;
mod uri;
mod wire;
mod write;
mod xrpc;

use std::time::Duration;

use async_trait::async_trait;
use secrecy::SecretString;
use tokio::sync::Mutex;

use self::facets::RichText;
pub use self::moderation::BlueskyOptions;
use self::uri::AtUri;
use crate::writes::check_text_only;
use crate::{
    Account, Action, BaseUrl, Call, Counts, Direction, Error, FeedQuery, ImageLimits, InboxPage, Item,
    ItemId, LengthUnit, Limits, Locator, Name, NoticeState, Operation, Outgoing, PeopleQuery, Platform,
    PlatformId, Prepared, Profile, Receipt, Recognised, Replies, Result, SearchQuery, Shape, Spec, Thread,
};

const LOGIN_SETTINGS: &str = "BLUESKY_IDENTIFIER with BLUESKY_PASSWORD";
const MAX_POST: usize = 300;
const MAX_DESCRIPTION: usize = 256;
/// Every text limit in graphemes comes with one in bytes that is this many times as large.
const BYTES_PER_GRAPHEME: usize = 10;
/// How many of a post's ancestors are read with its thread.
const ANCESTORS: usize = 10;

/// Bluesky, or another service that speaks its part of the AT Protocol.
pub struct Bluesky {
    base: BaseUrl,
    public: BaseUrl,
    login: Option<(String, SecretString)>,
    options: BlueskyOptions,
    /// Held throughout a login or a token refresh, so that concurrent calls do not each start one.
    renewing: Mutex<()>,
}

impl Bluesky {
    /// The platform's name.
    pub const ID: &str = "bluesky";
    /// Where accounts that Bluesky hosts log in.
    pub const BASE_URL: &str = "https://bsky.social";
    /// The AppView that answers without a login.
    pub const PUBLIC_URL: &str = "https://public.api.bsky.app";

    /// A client that logs in at `base` with an identifier and an app password, or without a
    /// `login` reads from `public`.
    pub fn new(base: BaseUrl, public: BaseUrl, login: Option<(String, SecretString)>) -> Self {
        Self { base, public, login, options: BlueskyOptions::default(), renewing: Mutex::new(()) }
    }

    /// The same client with other settings.
    #[must_use]
    pub fn with_options(self, options: BlueskyOptions) -> Self {
        Self { options, ..self }
    }

    fn check_text(&self, field: &str, text: &str, max: usize) -> Result<()> {
        self.spec().check_length(field, text, max)?;
        let max_bytes = max * BYTES_PER_GRAPHEME;
        if text.len() > max_bytes {
            let cause =
                format!("the {field} is too long: {} bytes, and the limit is {max_bytes}", text.len());
            return Err(Error::rejected(cause));
        }
        Ok(())
    }
}

/// The handle or DID in `typed`, as the API takes it: without a leading `@`, and a handle in lower case.
fn actor(typed: &str) -> String {
    let typed = typed.trim().trim_start_matches('@');
    if typed.starts_with("did:") { typed.to_owned() } else { typed.to_lowercase() }
}

#[async_trait]
impl Platform for Bluesky {
    fn spec(&self) -> Spec {
        Spec {
            lacks: vec![Operation::PostInChannel, Operation::ReadChannel, Operation::ListChannels],
            limits: Limits {
                // Bluesky allows 3,000 requests in 5 minutes. For writes it allows 5,000 points an hour, and
                // a new record costs 3 points.
                reads_per_minute: 600,
                writes_per_minute: 27,
                post_interval: Duration::ZERO,
                comment_interval: Duration::ZERO,
                comments_per_day: None,
                follows_per_day: Some(10),
            },
            length_unit: LengthUnit::Graphemes,
            markup: crate::Markup::LabelledLinks,
            max_post: MAX_POST,
            max_reply: MAX_POST,
            // Newer servers accept images of twice this size, but older ones do not. The limit on alt text is
            // that of Bluesky's own app.
            images: Some(ImageLimits { count: 4, bytes: 1_000_000, pixels: 4_000_000, alt: 2_000 }),
            quotes: true,
            reposts: true,
            link_cards: self.options.link_cards,
            chains: true,
            languages: true,
            account_check_finds_suspension: true,
            missing_setting: self.login.is_none().then(|| LOGIN_SETTINGS.to_owned()),
            ..Spec::new(PlatformId::from_static(Self::ID), Shape::Microblog)
        }
    }

    fn secrets(&self) -> Vec<SecretString> {
        self.login.iter().map(|(_, password)| password.clone()).collect()
    }

    fn web_url(&self, item: &Locator) -> Option<String> {
        let post = AtUri::of_post(&item.id).ok()?;
        Some(format!("https://bsky.app/profile/{}/post/{}", post.repo, post.key))
    }

    fn recognise_account(&self, text: &str) -> Option<Name> {
        address::recognise_account(text)
    }

    fn recognise(&self, text: &str) -> Option<Recognised> {
        address::recognise(text)
    }

    async fn resolve(&self, call: &Call, alias: &Locator) -> Result<Locator> {
        self.by_did(call, alias).await
    }

    async fn feed(&self, call: &Call, query: &FeedQuery) -> Result<Vec<Item>> {
        self.timeline(call, query).await
    }

    async fn health(&self, call: &Call) -> Result<()> {
        // Asking for a post that does not exist needs no login, and is answered with an empty list.
        let nothing = "at://did:plc:222222222222222222222222/app.bsky.feed.post/2222222222222";
        self.posts(call, &[nothing]).await.map(drop)
    }

    async fn account(&self, call: &Call) -> Result<Account> {
        self.own_account(call).await
    }

    async fn item(&self, call: &Call, locator: &Locator) -> Result<Item> {
        let post = self.post(call, &locator.id).await?;
        Ok(self.reader(call).await?.item(&post))
    }

    async fn replies(&self, call: &Call, locator: &Locator, _want: usize) -> Result<Replies> {
        Ok(self.conversation(call, &locator.id, 0).await?.replies)
    }

    async fn thread(&self, call: &Call, locator: &Locator, _want: usize) -> Result<Thread> {
        self.conversation(call, &locator.id, ANCESTORS).await
    }

    async fn inbox(&self, call: &Call, cursor: Option<&str>) -> Result<InboxPage> {
        self.notifications(call, cursor).await
    }

    async fn review(&self, call: &Call, items: &[Locator]) -> Result<Vec<(ItemId, NoticeState)>> {
        self.notice_states(call, items).await
    }

    async fn counts(&self, call: &Call, posts: &[Locator]) -> Result<Vec<(ItemId, Counts)>> {
        let found = self.posts(call, &Vec::from_iter(posts.iter().map(|post| post.id.as_str()))).await?;
        Ok(found.iter().map(|post| (post.uri.clone(), items::counts(post))).collect())
    }

    async fn search(&self, call: &Call, query: &SearchQuery) -> Result<Vec<Item>> {
        self.search_posts(call, query).await
    }

    async fn profile(&self, call: &Call, name: Option<&str>) -> Result<Profile> {
        let name = match name {
            Some(name) => name.to_owned(),
            None => self.session(call).await?.did,
        };
        self.shown_profile(call, &name).await
    }

    async fn people(&self, call: &Call, query: &PeopleQuery, limit: usize) -> Result<Vec<Profile>> {
        self.actors(call, query, limit).await
    }

    fn vet(&self, action: &Action, _account: &Account) -> Result<()> {
        check_text_only(action)?;
        for target in action.target().iter().chain(&action.extras().quote) {
            // Our records name a post by its author's DID. If the URI had a handle, the checks that prevent a
            // second reply, like or repost would not recognise the post.
            if !AtUri::of_post(&target.id)?.repo.starts_with("did:") {
                let cause = "name the post by its author's DID, as engage_thread shows it";
                return Err(Error::rejected(cause));
            }
        }
        match action {
            Action::Post { .. } | Action::Reply { .. } => {
                self.check_text("text", &RichText::of(action).text, MAX_POST)
            }
            Action::Describe { text } => self.check_text("description", text, MAX_DESCRIPTION),
            Action::Vote { direction: Direction::Down, .. } => Err(Error::unsupported("downvotes")),
            _ => Ok(()),
        }
    }

    fn final_text(&self, action: &Action, _addressee: Option<&Name>) -> Option<String> {
        action.kind().is_speech().then(|| RichText::of(action).text)
    }

    async fn prepare(&self, call: &Call, action: &Action) -> Result<Prepared> {
        self.draft(call, action).await
    }

    async fn publish(&self, call: &Call, write: &Outgoing) -> Result<Receipt> {
        self.send(call, write).await
    }

    async fn find(&self, call: &Call, write: &Outgoing) -> Result<Option<Receipt>> {
        self.look_for(call, write).await
    }
}
