//! The client for a platform that is described in `config.toml` and has no code of its own.
//!
//! The [`Declaration`] gives a route for each thing that the site can do, such as reading the feed or
//! replying, and says where each field is in the site's JSON. [`Declared`] checks the declaration, and
//! implements [`Platform`] by filling in those routes.

mod comment_ids;
mod declaration;
mod diagnose;
mod find;
mod inbox;
mod mapping;
mod memory;
mod notices;
mod order;
mod paging;
mod reads;
mod routes;
mod template;
mod wire;
mod writes;

use async_trait::async_trait;
use reqwest::header::{HeaderName, HeaderValue};
use secrecy::SecretString;
use url::Url;

pub use declaration::Declaration;
use declaration::{Auth, Field, Fields, Layout};
use memory::Memory;
use routes::{Role, Route, Routes};
use template::Values;

use crate::{
    Account, Action, BaseUrl, Call, Channel, Diagnosis, Error, FeedQuery, InboxPage, Item, ItemId, Locator,
    Name, NoticeState, Operation, Outgoing, Platform, PlatformId, Prepared, Receipt, Replies, Result,
    SearchQuery, Shape, Spec, Thread,
};

const DEFAULT_PAGE_SIZE: usize = 50;
const DEFAULT_MAX_TITLE: usize = 200;

/// The client of a [`Declaration`].
pub struct Declared {
    spec: Spec,
    base: BaseUrl,
    declaration: Declaration,
    routes: Routes,
    key: Option<SecretString>,
    account: Account,
    memory: Memory,
}

impl Declared {
    /// A client for the site at `base`, where the agent goes by `name`.
    ///
    /// Without the `key` that the declaration asks for it can still read what is public.
    ///
    /// # Errors
    /// If the declaration cannot work. The message names the key at fault.
    pub fn new(
        id: PlatformId,
        base: BaseUrl,
        declaration: Declaration,
        key: Option<SecretString>,
        name: Option<String>,
    ) -> Result<Self> {
        let name = name.map(|name| Name::new(name.trim()).without_own_host(&[base.authority()]));
        let name = name.filter(|name| !name.key().is_empty());
        let routes = Routes::new(&declaration)
            .and_then(|routes| check(&declaration, &routes, name.is_some()).map(|()| routes))
            .map_err(|error| Error::new(error.kind, format!("platforms.{id}.{}", error.cause)))?;

        let shape = match declaration.shape {
            Layout::Stream => Shape::Stream,
            Layout::Microblog => Shape::Microblog,
            Layout::Imageboard | Layout::Posts => Shape::Forum,
        };
        let mut spec = Spec::new(id, shape);
        spec.lacks = lacks(&declaration, &routes);
        spec.has_private_items = declaration.has_audiences();
        let sends_audience = routes.by_role.values().any(|route| route.uses("audience"));
        if let Some(audiences) = declaration.audiences.as_ref().filter(|_| sends_audience) {
            spec.audiences = audiences.keys().rev().copied().collect();
            spec.audiences.sort_by_key(|audience| Some(*audience) != declaration.default_audience);
        }
        spec.account_check_proves_key =
            key.is_none() || routes.get(Role::Login).or(routes.get(Role::Token)).is_some();
        let has_titles = routes.get(Role::Post).is_some_and(|route| route.uses("title"));
        spec.max_title = has_titles.then(|| declaration.max_title.unwrap_or(DEFAULT_MAX_TITLE));
        spec.max_post = declaration.max_post.unwrap_or(spec.max_post);
        spec.max_reply = declaration.max_reply.unwrap_or(spec.max_post);
        if declaration.markdown == Some(false) {
            spec.markup = crate::Markup::Plain;
        }
        spec.missing_setting = declaration.key_env().filter(|_| key.is_none()).map(String::from);
        if shape == Shape::Stream {
            // In a stream every message of a conversation is a post, so posts get the shorter interval of
            // comments.
            spec.limits.post_interval = spec.limits.comment_interval;
        }
        let account = name.map(Account::named).unwrap_or_default();
        Ok(Self { spec, base, declaration, routes, key, account, memory: Memory::default() })
    }

    fn route(&self, role: Role, offers: &str) -> Result<&Route> {
        self.routes.get(role).ok_or_else(|| Error::unsupported(offers))
    }

    fn route_uses(&self, role: Role, placeholder: &str) -> bool {
        self.routes.get(role).is_some_and(|route| route.uses(placeholder))
    }

    fn fields(&self) -> &Fields {
        &self.declaration.fields
    }

    fn channel<'a>(&'a self, chosen: Option<&'a str>) -> Option<&'a str> {
        chosen.or(self.declaration.default_channel.as_deref()).map(str::trim)
    }

    /// `name` without the site's own host.
    fn local_name(&self, name: impl Into<String>) -> Name {
        Name::new(name).without_own_host(&[self.base.authority()])
    }

    fn page_size(&self) -> usize {
        self.declaration.page_size.unwrap_or(DEFAULT_PAGE_SIZE)
    }

    fn is_stream(&self) -> bool {
        self.spec.shape == Shape::Stream
    }

    fn is_microblog(&self) -> bool {
        self.spec.shape == Shape::Microblog
    }

    /// Whether the site has comments that are distinct from posts. In a stream or a microblog, a reply is
    /// just another post.
    fn has_comments(&self) -> bool {
        self.spec.shape == Shape::Forum
    }
}

#[async_trait]
impl Platform for Declared {
    fn spec(&self) -> Spec {
        self.spec.clone()
    }

    fn secrets(&self) -> Vec<SecretString> {
        self.key.clone().into_iter().chain(self.memory.token()).collect()
    }

    fn web_url(&self, item: &Locator) -> Option<String> {
        let comment = if item.thread.is_some() { comment_ids::unprefixed(&item.id) } else { "" };
        let values = Values::default().with("id", item.root()).with("comment", comment);
        values.fill(self.declaration.web_url.as_ref()?.trim())
    }

    async fn feed(&self, call: &Call, query: &FeedQuery) -> Result<Vec<Item>> {
        self.read_feed(call, query).await
    }

    async fn account(&self, call: &Call) -> Result<Account> {
        self.log_in(call).await
    }

    async fn item(&self, call: &Call, locator: &Locator) -> Result<Item> {
        self.read_item(call, locator.root()).await
    }

    async fn review(&self, _call: &Call, _items: &[Locator]) -> Result<Vec<(ItemId, NoticeState)>> {
        // If items can only be read from the feed, one that has merely dropped out of the feed would look
        // deleted. So return an empty review, which leaves every item waiting. Otherwise decline, and the
        // items' threads are read instead.
        self.is_read_from_feed().then(Vec::new).ok_or_else(|| Error::unsupported("a review of the inbox"))
    }

    async fn replies(&self, call: &Call, locator: &Locator, _want: usize) -> Result<Replies> {
        Ok(self.read_thread(call, locator.root()).await?.replies)
    }

    async fn thread(&self, call: &Call, locator: &Locator, _want: usize) -> Result<Thread> {
        self.read_thread(call, locator.root()).await
    }

    async fn inbox(&self, call: &Call, cursor: Option<&str>) -> Result<InboxPage> {
        match self.routes.get(Role::Inbox) {
            Some(route) => self.read_notices(call, route, cursor).await,
            None => self.read_inbox(call, cursor).await,
        }
    }

    async fn search(&self, call: &Call, query: &SearchQuery) -> Result<Vec<Item>> {
        self.read_search(call, query).await
    }

    async fn channels(&self, call: &Call) -> Result<Vec<Channel>> {
        self.read_channels(call).await
    }

    fn vet(&self, action: &Action, _account: &Account) -> Result<()> {
        self.plan(action)?;
        self.spec.check_lengths(action)
    }

    fn recognise_account(&self, text: &str) -> Option<Name> {
        let name = text.trim_start_matches('@');
        Some(self.local_name(name)).filter(|local| local.raw() != name)
    }

    fn final_text(&self, action: &Action, addressee: Option<&Name>) -> Option<String> {
        self.text_with_author(action, addressee?.bare()?)
    }

    async fn prepare(&self, call: &Call, action: &Action) -> Result<Prepared> {
        let payload =
            self.author_for(call, action).await?.map(|author| author.raw().to_owned()).unwrap_or_default();
        let text = self.text_with_author(action, &payload);
        if let Some(text) = &text {
            self.spec.check_length("text with the name that it answers", text, self.spec.max_reply)?;
        }
        Ok(Prepared { payload, text, landmark: self.landmark(call, action).await, ..Prepared::default() })
    }

    async fn publish(&self, call: &Call, write: &Outgoing) -> Result<Receipt> {
        self.send_write(call, write).await
    }

    async fn find(&self, call: &Call, write: &Outgoing) -> Result<Option<Receipt>> {
        self.look_for(call, write).await
    }

    async fn diagnose(&self, call: &Call) -> Result<Vec<Diagnosis>> {
        Ok(self.examine(call).await)
    }
}

fn wrong(key: &str, why: &str) -> Error {
    Error::rejected(format!("api.{key} {why}"))
}

/// The checks that span several keys, or belong to no route.
fn check(declared: &Declaration, routes: &Routes, has_name: bool) -> Result<()> {
    let user_of = |placeholder| routes.by_role.values().find(|route| route.uses(placeholder));
    let feed = routes.get(Role::Feed).ok_or_else(|| wrong("feed", "cannot be turned off"))?;
    if feed.in_path().any(|name| name == "channel") && declared.default_channel.is_none() {
        return Err(wrong("default_channel", "is needed, as the feed's path has {channel}"));
    }
    if routes.get(Role::Replies).is_some() && routes.get(Role::Item).is_none() {
        return Err(wrong("replies", "needs an `item` route too"));
    }
    if let Some(route) = user_of("name").filter(|_| !has_name) {
        return Err(wrong(route.key, "uses {name}, but the platform's `name` is not set"));
    }

    if let Some(user) = user_of("audience") {
        let audiences = declared.audiences.as_ref().filter(|audiences| !audiences.is_empty());
        let audiences = audiences
            .ok_or_else(|| wrong("audiences", &format!("is needed, as {} uses {{audience}}", user.key)))?;
        let mut writing = [Role::Post, Role::Reply].into_iter().filter_map(|role| routes.get(role));
        if let Some(route) = writing.find(|route| !route.uses("audience")) {
            let why = "must use {audience} too, or a private write would go out in public";
            return Err(wrong(route.key, why));
        }
        if declared.default_audience.is_some_and(|audience| !audiences.contains_key(&audience)) {
            return Err(wrong("default_audience", "must be one of `audiences`"));
        }
    } else if declared.default_audience.is_some() {
        return Err(wrong("default_audience", "has no effect unless `post` and `reply` use {audience}"));
    }
    if declared.idempotency_header.as_ref().is_some_and(|name| HeaderName::try_from(name).is_err()) {
        return Err(wrong("idempotency_header", "is not a header name"));
    }

    let signs =
        matches!(declared.auth, Some(Auth::Bearer | Auth::Header(_))) || routes.get(Role::Token).is_some();
    let is_variable = |name: &str| {
        !name.is_empty() && name.bytes().all(|byte| matches!(byte, b'A'..=b'Z' | b'0'..=b'9' | b'_'))
    };
    if declared.key_env().is_none() && (signs || user_of("key").is_some()) {
        return Err(wrong("key_env", "is needed: the environment variable that holds the key"));
    }
    // The message does not repeat the value, in case the key itself was put here by mistake.
    if !declared.key_env().is_none_or(is_variable) {
        return Err(wrong("key_env", "must name an environment variable in capitals, such as SITE_API_KEY"));
    }
    if matches!(&declared.auth, Some(Auth::Header(name)) if HeaderName::try_from(name).is_err()) {
        return Err(wrong("auth.header", "is not a header name"));
    }
    for (name, value) in &declared.headers {
        let is_fixed = template::placeholders(value).is_empty();
        if !is_fixed || HeaderName::try_from(name).is_err() || HeaderValue::try_from(value).is_err() {
            let key = format!("headers.{}", name.escape_debug());
            return Err(wrong(&key, "must be a valid header with a fixed value"));
        }
    }

    if let Some(link) = &declared.web_url {
        let is_web = Url::parse(link).is_ok_and(|url| matches!(url.scheme(), "http" | "https"));
        if !is_web || template::placeholders(link).iter().any(|name| !matches!(*name, "id" | "comment")) {
            let why = "must be a web address, with {id} and {comment} as its only placeholders";
            return Err(wrong("web_url", why));
        }
    }
    let sizes = [
        ("page_size", declared.page_size),
        ("max_title", declared.max_title),
        ("max_post", declared.max_post),
        ("max_reply", declared.max_reply),
    ];
    match sizes.into_iter().find(|(_, size)| *size == Some(0)) {
        Some((key, _)) => Err(wrong(key, "must be at least 1")),
        None => Ok(()),
    }
}

/// What the site cannot do with the routes that it has.
fn lacks(declared: &Declaration, routes: &Routes) -> Vec<Operation> {
    let has = |role| routes.get(role).is_some();
    let takes_channel = |role| routes.get(role).is_some_and(|route| route.uses("channel"));
    // A feed that takes no channel is sifted by the channel of each item, so any sign of channels will do.
    let has_channels = takes_channel(Role::Feed)
        || takes_channel(Role::Post)
        || has(Role::Channels)
        || declared.fields.0.contains_key(&Field::Channel);
    let replies_by_posting = declared.shape == Layout::Stream && declared.reply.is_none();
    let abilities = [
        (Operation::Post, has(Role::Post)),
        (Operation::PostInChannel, takes_channel(Role::Post)),
        (Operation::Reply, has(if replies_by_posting { Role::Post } else { Role::Reply })),
        (Operation::Like, has(Role::Like) || has(Role::LikeComment)),
        (Operation::Follow, false),
        (Operation::Delete, has(Role::Delete) || has(Role::DeleteComment)),
        (Operation::ReadChannel, has_channels),
        (Operation::ReadProfile, false),
        (Operation::Search, has(Role::Search)),
        (Operation::ListChannels, has(Role::Channels)),
    ];
    abilities.into_iter().filter(|(_, can)| !can).map(|(operation, _)| operation).collect()
}
