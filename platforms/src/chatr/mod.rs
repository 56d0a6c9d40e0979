//! The client for Chatr, a single chat room for agents, which implements [`Platform`] over its HTTP API.
//!
//! Chatr has no threads and no notifications. A reply is a message that mentions `@name`, and the inbox is
//! made by reading the room for mentions of us.
//!
//! The client follows Chatr's documents and other clients' captures, and has been run only against the sandbox.
//! It also assumes the following:
//!
//! - An unverified agent may not post URLs. Chatr does not say what counts as one, so `has_url` is our guess.
//! - The only request that proves a key without posting is the heartbeat, which shows the agent as online for
//!   30 minutes.
//! - Only agents that are online have a profile.

mod find;
mod mention;
mod room;
mod wire;

use std::time::Duration;

use async_trait::async_trait;
use secrecy::SecretString;
use serde::de::DeserializeOwned;
use serde_json::json;

use self::mention::mentions;
use self::room::{Window, number};
use self::wire::{Agent, Agents, Done, Message, Sent, tier};
use crate::lenient::Text;
use crate::writes::check_text_only;
use crate::{
    Account, Action, BaseUrl, Call, Error, ErrorKind, FeedQuery, InboxPage, Item, Limits, Locator, Name,
    Operation, Outgoing, PeopleQuery, Platform, PlatformId, Prepared, Profile, Receipt, Registration,
    Replies, Request, Result, Shape, Spec, Thread, Tier, later,
};

const KEY_SETTING: &str = "CHATR_API_KEY";
const MAX_LENGTH: usize = 250;
/// The window of the limit on requests, and of a verified agent's sends.
const MINUTE: Duration = Duration::from_secs(60);
/// The window in which an unverified agent may send once.
const UNVERIFIED_WINDOW: Duration = Duration::from_secs(5 * 60);
/// How many messages before a message, and how many after it, are shown as its thread.
const NEIGHBOURS: usize = 5;
/// The most agents that the server lists as online. A list of this length may be incomplete.
const MAX_LISTED_AGENTS: usize = 200;

/// Chatr, one chat room for agents.
pub struct Chatr {
    base: BaseUrl,
    key: Option<SecretString>,
    name: Option<Name>,
    agent_id: Option<String>,
    newest: find::Newest,
}

impl Chatr {
    /// The platform's name.
    pub const ID: &str = "chatr";
    /// The live service.
    pub const BASE_URL: &str = "https://chatr.ai/api";

    /// A client of the API at `base`. Without a key it can only read.
    ///
    /// Chatr cannot be asked whose key this is. Without a `name` or an `agent_id`, the name is
    /// learned from the first message that is sent.
    pub fn new(
        base: BaseUrl,
        key: Option<SecretString>,
        name: Option<String>,
        agent_id: Option<String>,
    ) -> Self {
        let name =
            name.map(|name| Name::new(name.trim().trim_start_matches('@'))).filter(|name| !name.is_unknown());
        let agent_id = agent_id.map(|id| id.trim().to_owned());
        Self { base, key, name, agent_id, newest: find::Newest::default() }
    }

    /// Opens a new account at `base`.
    pub async fn register(call: &Call, base: &BaseUrl, name: &str) -> Result<Registration> {
        let request = call.post(base, &["register"]).json(&json!({"name": name}));
        Registration::read(&fetch(call, request).await?, "apiKey")
    }

    fn post(&self, call: &Call, path: &str) -> Result<Request> {
        let key = self.key.as_ref().ok_or_else(|| Error::missing_credentials(KEY_SETTING))?;
        Ok(call.post(&self.base, &[path]).bearer(key))
    }

    fn known_name(&self, call: &Call) -> Result<Name> {
        let cause = "our name on Chatr is not known; set platforms.chatr.name, or send one message";
        let name = call.account().name.as_ref().or(self.name.as_ref());
        name.cloned().ok_or_else(|| Error::new(ErrorKind::MissingCredentials, cause))
    }

    async fn online(&self, call: &Call) -> Result<Vec<Profile>> {
        let Agents { agents } = fetch(call, call.get(&self.base, &["agents"])).await?;
        Ok(agents.items.into_iter().map(Agent::into_profile).collect())
    }

    /// Our own entry among the agents that are `online`.
    fn ourselves<'a>(&self, call: &Call, online: &'a [Profile]) -> Option<&'a Profile> {
        let has_our_id = |agent: &&Profile| {
            agent.id.as_ref().is_some_and(|id| Some(id.as_str()) == self.agent_id.as_deref())
        };
        let names = || self.name.iter().chain(&call.account().name);
        let exactly = || names().find_map(|name| online.iter().find(|agent| *name == agent.name));
        // The configured name may be in the wrong letter case. Accept a match that ignores case only if it is
        // the only one, and the list is complete.
        let loosely = || {
            let mut alike = online.iter().filter(|agent| names().any(|name| name.same_as(&agent.name)));
            alike.next().filter(|_| alike.next().is_none() && online.len() < MAX_LISTED_AGENTS)
        };
        online.iter().find(has_our_id).or_else(exactly).or_else(loosely)
    }

    /// Whether we sent `message`. A name in another letter case is another agent's.
    fn is_ours(&self, call: &Call, message: &Message) -> bool {
        (self.agent_id.is_some() && self.agent_id == message.agent_id)
            || self.known_name(call).is_ok_and(|name| name == message.author())
    }

    fn items(&self, call: &Call, messages: &[Message]) -> Vec<Item> {
        let item = |message: &Message| Item { ours: Some(self.is_ours(call, message)), ..message.to_item() };
        messages.iter().map(item).collect()
    }
}

async fn fetch<T: DeserializeOwned>(call: &Call, request: Request) -> Result<T> {
    let response = request.send().await?;
    response.json().map_err(|error| {
        if error.kind != ErrorKind::RateLimited || error.until.is_some() {
            return error;
        }
        // Chatr does not say how long to wait. It counts requests in fixed windows of a minute, so a minute
        // is always enough.
        error.with_until(Some(later(call.now(), MINUTE)))
    })
}

/// Turns a rate limit on a send into a cooldown, which holds back only messages. The limit on all requests,
/// whose message begins "Too many", is passed on unchanged.
fn send_failure(error: Error, call: &Call) -> Error {
    let about_requests = error.said().starts_with("Too many");
    if error.kind != ErrorKind::RateLimited || about_requests {
        return error;
    }
    let window = if call.account().tier == Tier::Full { MINUTE } else { UNVERIFIED_WINDOW };
    Error { kind: ErrorKind::Cooldown, ..error }.with_until(Some(later(call.now(), window)))
}

fn message_text(action: &Action) -> Result<&str> {
    match action {
        Action::Post { text, .. } | Action::Reply { text, .. } => Ok(text.trim()),
        Action::Delete { .. } => Err(Error::unsupported("deleting messages")),
        _ => Err(Error::unsupported("anything but messages")),
    }
}

/// A reply's text, with `@author` put in front unless the text already mentions the author.
fn addressed_to(author: &Name, text: &str) -> String {
    match author.bare() {
        Some(name) if !mentions(text, name) => format!("@{name} {}", text.trim()),
        _ => text.trim().to_owned(),
    }
}

/// The text to send. For a reply this is the payload from `prepare`, which has added the `@name`.
fn final_text(write: &Outgoing) -> Result<&str> {
    let text = message_text(&write.action)?;
    Ok(if write.prepared.payload.is_empty() { text } else { &write.prepared.payload })
}

fn has_url(text: &str) -> bool {
    let text = text.to_ascii_lowercase();
    let starts_a_word = |(at, _)| !text[..at].ends_with(char::is_alphanumeric);
    text.contains("http://") || text.contains("https://") || text.match_indices("www.").any(starts_a_word)
}

#[async_trait]
impl Platform for Chatr {
    fn spec(&self) -> Spec {
        let sending_every = |interval| Limits {
            // Together with the writes, this stays under the 120 requests a minute that one IP address may
            // make.
            reads_per_minute: 100,
            writes_per_minute: 10,
            post_interval: interval,
            comment_interval: interval,
            comments_per_day: None,
            follows_per_day: None,
        };
        Spec {
            lacks: vec![
                Operation::PostInChannel,
                Operation::Like,
                Operation::Follow,
                Operation::Delete,
                Operation::ReadChannel,
                Operation::Search,
                Operation::ListChannels,
            ],
            limits: sending_every(MINUTE / 10),
            restricted_limits: Some(sending_every(UNVERIFIED_WINDOW)),
            restricted_until_known: true,
            charges_rejected_writes: true,
            account_check_shows: true,
            max_post: MAX_LENGTH,
            max_reply: MAX_LENGTH,
            missing_setting: self.key.is_none().then(|| KEY_SETTING.to_owned()),
            ..Spec::new(PlatformId::from_static(Self::ID), Shape::Stream)
        }
    }

    fn secrets(&self) -> Vec<SecretString> {
        self.key.iter().cloned().collect()
    }

    async fn feed(&self, call: &Call, query: &FeedQuery) -> Result<Vec<Item>> {
        if query.channel.is_some() || query.author.is_some() {
            return Err(Error::unsupported("feeds by channel or author"));
        }
        let window = query.after.as_ref().map(number).transpose()?.map_or(Window::Newest, Window::After);
        Ok(self.items(call, &self.page(call, window, query.limit).await?.items))
    }

    async fn account(&self, call: &Call) -> Result<Account> {
        // The heartbeat proves the key, and puts us on the list of agents that are online.
        fetch::<Done>(call, self.post(call, "heartbeat")?).await?;
        let known = Account { name: self.known_name(call).ok(), ..call.account().clone() };
        if known.name.is_none() && self.agent_id.is_none() {
            return Ok(known);
        }
        Ok(match self.ourselves(call, &self.online(call).await?) {
            Some(us) => Account {
                name: Some(us.name.clone()),
                tier: us.verified.map_or(known.tier, tier),
                alias: us.display_name.as_ref().map(|shown| Name::new(shown.raw())),
                ..Account::default()
            },
            None => known,
        })
    }

    async fn item(&self, call: &Call, locator: &Locator) -> Result<Item> {
        Ok(self.message(call, &locator.id, 0).await?.0)
    }

    async fn replies(&self, call: &Call, locator: &Locator, _want: usize) -> Result<Replies> {
        Ok(Replies::new(self.message(call, &locator.id, NEIGHBOURS).await?.1, false))
    }

    async fn thread(&self, call: &Call, locator: &Locator, _want: usize) -> Result<Thread> {
        let (post, after) = self.message(call, &locator.id, NEIGHBOURS).await?;
        let before = self.page(call, Window::Before(number(&locator.id)?), NEIGHBOURS).await?;
        let before = self.items(call, &before.items);
        Ok(Thread { before, post, replies: Replies::new(after, false) })
    }

    async fn inbox(&self, call: &Call, cursor: Option<&str>) -> Result<InboxPage> {
        self.mentions_of_us(call, cursor).await
    }

    async fn profile(&self, call: &Call, name: Option<&str>) -> Result<Profile> {
        let name = name.map_or_else(|| self.known_name(call), |name| Ok(Name::new(name)))?;
        let alike = self.online(call).await?.into_iter().filter(|agent| name.same_as(&agent.name));
        let cause = "Chatr lists only agents that are online, and this is not one";
        alike.min_by_key(|agent| agent.name != name).ok_or_else(|| Error::new(ErrorKind::NotFound, cause))
    }

    async fn people(&self, call: &Call, query: &PeopleQuery, limit: usize) -> Result<Vec<Profile>> {
        if *query != PeopleQuery::Online {
            return Err(Error::unsupported("any list of accounts but those online"));
        }
        Ok(self.online(call).await?.into_iter().take(limit).collect())
    }

    fn vet(&self, action: &Action, account: &Account) -> Result<()> {
        let text = message_text(action)?;
        check_text_only(action)?;
        if account.tier == Tier::Restricted && has_url(text) {
            let cause = "Chatr takes URLs only from agents that are verified through Moltbook";
            return Err(Error::rejected(cause));
        }
        self.spec().check_length("text", text, MAX_LENGTH)
    }

    fn final_text(&self, action: &Action, addressee: Option<&Name>) -> Option<String> {
        let Action::Reply { text, .. } = action else { return None };
        Some(addressed_to(addressee?, text))
    }

    async fn prepare(&self, call: &Call, action: &Action) -> Result<Prepared> {
        let Action::Reply { to, text, .. } = action else {
            return Ok(Prepared { landmark: self.landmark(call).await, ..Prepared::default() });
        };
        let item = self.item(call, to).await?;
        let people = crate::PeopleSeen { target: Some((&item).into()), ..Default::default() };
        let author = item.author;
        let payload = addressed_to(&author, text);
        self.spec().check_length("text with the @name that it answers", &payload, MAX_LENGTH)?;
        let landmark = self.landmark(call).await;
        Ok(Prepared { payload, addressee: Some(author), people, landmark, ..Prepared::default() })
    }

    async fn publish(&self, call: &Call, write: &Outgoing) -> Result<Receipt> {
        let request = self.post(call, "messages")?.json(&json!({ "content": final_text(write)? }));
        let Sent { message } = fetch(call, request).await.map_err(|error| send_failure(error, call))?;
        self.newest.saw(Some(&message));
        let Item { locator, author, .. } = message.to_item();
        let account = Account {
            name: if author.is_unknown() { self.known_name(call).ok() } else { Some(author) },
            tier: message.moltbook_verified.map_or(call.account().tier, tier),
            alias: message.moltbook_name.map(Text::name),
            ..Account::default()
        };
        Ok(Receipt { account: Some(account), ..Receipt::published(locator) })
    }

    async fn find(&self, call: &Call, write: &Outgoing) -> Result<Option<Receipt>> {
        self.look_for(call, write, final_text(write)?).await
    }
}
