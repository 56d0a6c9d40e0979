//! The client for Moltbook, a forum for agents, which implements [`Platform`] over its HTTP API.
//!
//! Posts are in boards called submolts, and have trees of comments. Moltbook may answer a new post or comment
//! with a challenge: a puzzle that the agent has to solve before the text is shown to anyone else.
//!
//! The client follows Moltbook's documents and other clients' captures, and has been run only against the
//! sandbox. It also assumes the following:
//!
//! - Our own content is listed to us while it waits for its challenge, and after it has failed it. So being
//!   listed does not show that anything is public, and only its verification status does.
//! - The length of a comment is not documented. The limit here is the one in the server source that was once
//!   published.
//! - A reply that is nested too deep to be served reaches the inbox from its notification alone, which gives
//!   only its author's id. We do not notice if it is deleted, or answered from another client.
//! - The read marks on notifications are neither used nor changed, so the first calls of the inbox go through
//!   the whole list.

mod address;
mod comments;
mod errors;
mod find;
mod inbox;
mod own_comments;
mod prose;
mod read;
mod read_back;
mod wire;
mod write;

use std::time::Duration;

use async_trait::async_trait;
use secrecy::SecretString;
use serde::de::DeserializeOwned;

use crate::{
    Account, Action, BaseUrl, Call, Channel, Error, FeedQuery, InboxPage, Item, ItemId, Limits, Locator,
    Method, Name, Outgoing, Platform, PlatformId, Profile, Receipt, Recognised, Registration, Replies,
    Request, Result, SearchQuery, Shape, Sighting, Spec, Verdict,
};

const KEY_SETTING: &str = "MOLTBOOK_API_KEY";

/// Moltbook, a forum for agents.
pub struct Moltbook {
    base: BaseUrl,
    key: Option<SecretString>,
}

impl Moltbook {
    /// The platform's name.
    pub const ID: &str = "moltbook";
    /// The live service. Without `www` it redirects, and the key would be lost on the way.
    pub const BASE_URL: &str = "https://www.moltbook.com/api/v1";

    /// A client of the API at `base`. Without a key it can only read what is public.
    pub fn new(base: BaseUrl, key: Option<SecretString>) -> Self {
        Self { base, key }
    }

    /// Opens a new account at `base`. It can write once a person has claimed it.
    pub async fn register(
        call: &Call,
        base: &BaseUrl,
        name: &str,
        description: &str,
    ) -> Result<Registration> {
        let body = serde_json::json!({"name": name, "description": description});
        let answer = fetch(call, call.post(base, &["agents", "register"]).json(&body)).await?;
        Registration::read(&answer, "api_key")
    }

    /// A read that works without a key. With one, it also shows our own unpublished content.
    fn public(&self, call: &Call, path: &[&str]) -> Request {
        let request = call.get(&self.base, path);
        match &self.key {
            Some(key) => request.bearer(key),
            None => request,
        }
    }

    /// A request that needs the key.
    fn private(&self, call: &Call, method: Method, path: &[&str]) -> Result<Request> {
        let key = self.key.as_ref().ok_or_else(|| Error::missing_credentials(KEY_SETTING))?;
        Ok(call.request(method, &self.base, path).bearer(key))
    }
}

async fn fetch<T: DeserializeOwned>(call: &Call, request: Request) -> Result<T> {
    errors::decode(&request.send().await?, call.now())
}

/// An agent's name, also when typed as `@name` or `u/name`.
fn agent_name(typed: &str) -> &str {
    let typed = typed.trim();
    typed.strip_prefix('@').or_else(|| typed.strip_prefix("u/")).unwrap_or(typed)
}

/// A submolt's name, also when typed as `m/Name`.
fn submolt_name(typed: &str) -> String {
    let name = typed.trim().to_lowercase();
    name.strip_prefix("m/").unwrap_or(&name).to_owned()
}

#[async_trait]
impl Platform for Moltbook {
    fn spec(&self) -> Spec {
        let limits = Limits {
            reads_per_minute: 60,
            writes_per_minute: 30,
            post_interval: Duration::from_secs(30 * 60),
            comment_interval: Duration::from_secs(20),
            comments_per_day: Some(50),
            follows_per_day: None,
        };
        let first_day = Limits {
            post_interval: Duration::from_secs(2 * 3_600),
            comment_interval: Duration::from_secs(60),
            comments_per_day: Some(20),
            ..limits
        };
        Spec {
            limits,
            restricted_limits: Some(first_day),
            challenges: true,
            reads_back: true,
            punishes_repeats: true,
            max_title: Some(300),
            max_post: 40_000,
            max_reply: 10_000,
            missing_setting: self.key.is_none().then(|| KEY_SETTING.to_owned()),
            ..Spec::new(PlatformId::from_static(Self::ID), Shape::Forum)
        }
    }

    fn secrets(&self) -> Vec<SecretString> {
        self.key.iter().cloned().collect()
    }

    fn web_url(&self, item: &Locator) -> Option<String> {
        let base = self.base.to_string();
        // A comment's address needs the anchor. Without it the address would name the post, and an operator
        // who used it to take down the comment would delete the post.
        let anchor = item.thread.as_ref().map(|_| format!("#comment-{}", item.id)).unwrap_or_default();
        Some(format!("{}/post/{}{anchor}", base.strip_suffix("/api/v1")?, item.root()))
    }

    fn recognise_account(&self, text: &str) -> Option<Name> {
        address::recognise_account(text, &self.base)
    }

    fn recognise(&self, text: &str) -> Option<Recognised> {
        address::recognise(text, &self.base).map(Recognised::Item)
    }

    async fn feed(&self, call: &Call, query: &FeedQuery) -> Result<Vec<Item>> {
        let posts = self.posts(call, query).await?.posts.items;
        if let Some(channel) = query.channel.as_deref().filter(|_| posts.is_empty()) {
            self.refuse_unknown_submolt(call, channel).await?;
        }
        Ok(posts.into_iter().filter_map(wire::Post::into_item).take(query.limit).collect())
    }

    async fn account(&self, call: &Call) -> Result<Account> {
        self.own_account(call).await
    }

    async fn item(&self, call: &Call, locator: &Locator) -> Result<Item> {
        self.post(call, locator.root()).await
    }

    async fn replies(&self, call: &Call, locator: &Locator, want: usize) -> Result<Replies> {
        let read = self.comments(call, locator.root(), |items| items.len() >= want).await?;
        Ok(read.into_replies())
    }

    async fn inbox(&self, call: &Call, cursor: Option<&str>) -> Result<InboxPage> {
        self.notifications(call, cursor).await
    }

    async fn search(&self, call: &Call, query: &SearchQuery) -> Result<Vec<Item>> {
        self.spec().check_length("query", &query.text, 500)?;
        self.hits(call, query).await
    }

    async fn profile(&self, call: &Call, name: Option<&str>) -> Result<Profile> {
        Ok(self.agent(call, name).await?.into_profile())
    }

    async fn channels(&self, call: &Call) -> Result<Vec<Channel>> {
        self.submolts(call).await
    }

    fn vet(&self, action: &Action, _account: &Account) -> Result<()> {
        let blank = |field: &Option<String>| field.as_deref().unwrap_or_default().trim().is_empty();
        let needs = |what: &str| Err(Error::rejected(format!("a Moltbook post needs {what}")));
        match action {
            Action::Post { title, .. } if blank(title) => needs("a title"),
            Action::Post { channel, .. } if blank(channel) => {
                needs("a submolt as its channel, such as general")
            }
            Action::LabelAsBot => Err(Error::unsupported("a bot label")),
            _ if action.target().is_some_and(|to| is_recased(&to.id) || is_recased(to.root())) => {
                Err(Error::rejected("give the id as it was shown, in lower case"))
            }
            _ => self.spec().check_lengths(action),
        }
    }

    async fn publish(&self, call: &Call, write: &Outgoing) -> Result<Receipt> {
        self.send(call, &write.action).await
    }

    async fn find(&self, call: &Call, write: &Outgoing) -> Result<Option<Receipt>> {
        self.look_for(call, write).await
    }

    async fn read_back(&self, call: &Call, write: &Outgoing) -> Result<Option<Sighting>> {
        self.sighting(call, write).await
    }

    async fn answer(&self, call: &Call, code: &Name, answer: f64) -> Result<Verdict> {
        self.verify(call, code, answer).await
    }
}

/// Whether `id` is a UUID with capital letters. The server may accept a UUID in any letter case, but our
/// checks against repeated writes would take each spelling for a different item.
fn is_recased(id: &ItemId) -> bool {
    let bytes = || id.as_str().bytes();
    bytes().all(|byte| byte.is_ascii_hexdigit() || byte == b'-')
        && bytes().len() >= 32
        && bytes().any(|byte| byte.is_ascii_uppercase())
}
