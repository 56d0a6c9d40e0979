//! Making one request, and telling its failures apart.

use serde::de::DeserializeOwned;

use super::wire::{Relation, Status, WireAccount};
use super::{Mastodon, Me};
use crate::ids::web_address;
use crate::lenient::{List, Text};
use crate::{Call, Error, ErrorKind, ItemId, Method, Name, Request, Response, Result};

/// The most statuses that one page holds.
pub(super) const PAGE: usize = 40;
/// The messages of the 403s that mean that our account is locked out, which any route can return. Matching on
/// their words is safe, because the server does not translate them.
const LOCKED_OUT: [(&str, ErrorKind, &str); 3] = [
    ("login is currently disabled", ErrorKind::Suspended, "the account is frozen or suspended"),
    ("login is currently pending approval", ErrorKind::Unclaimed, "the account is not approved yet"),
    (
        "login is missing a confirmed e-mail",
        ErrorKind::Unclaimed,
        "the account's e-mail address is not confirmed",
    ),
];

/// One page of a list of statuses.
pub(super) struct StatusPage {
    pub(super) statuses: List<Status>,
    /// The `max_id` of the page after it, unless this one is empty.
    pub(super) next: Option<String>,
}

/// Sends `request`. Fails if the answer says that our account is locked out, so every request goes through here.
pub(super) async fn ask(request: Request) -> Result<Response> {
    let response = request.send().await?;
    let Some(error) = response.failure().filter(|_| response.status() == 403) else { return Ok(response) };
    match LOCKED_OUT.into_iter().find(|(words, ..)| error.said().contains(words)) {
        Some((_, kind, cause)) => Err(Error::new(kind, cause).with_remote(error.remote)),
        None => Ok(response),
    }
}

/// The body of a successful answer to `request`.
pub(super) async fn fetch<T: DeserializeOwned>(request: Request) -> Result<T> {
    ask(request).await?.json()
}

/// As [`fetch`], for a request about one status or account. Any 404 or 410 counts as not found, even without a
/// JSON body, since not every server sends one.
pub(super) async fn fetch_one<T: DeserializeOwned>(request: Request) -> Result<T> {
    let response = ask(request).await?;
    response.json().map_err(|error| match response.status() {
        404 | 410 => error.recast(ErrorKind::NotFound, "it is gone, or not ours to see"),
        _ => error,
    })
}

/// The `max_id` that the `Link` header names, or else the id of the `last` entry.
pub(super) fn next_max_id(response: &Response, last: Option<String>) -> Option<String> {
    let linked = response.next_page().into_iter().flatten().find(|(name, _)| name == "max_id");
    last.map(|last| linked.map_or(last, |(_, id)| id))
}

/// Up to `limit` statuses of the list that `request` asks for, below `max_id`.
pub(super) async fn fetch_page(request: Request, limit: usize, max_id: Option<&str>) -> Result<StatusPage> {
    let response = ask(request.query("limit", limit.clamp(1, PAGE)).query_each("max_id", max_id)).await?;
    let statuses: List<Status> = response.json()?;
    let next = next_max_id(&response, statuses.items.last().map(|last| last.id.1.clone()));
    Ok(StatusPage { statuses, next: next.filter(|next| Some(next.as_str()) != max_id) })
}

impl Mastodon {
    /// Starts a request to `path` under `/api`.
    pub(super) fn request(&self, call: &Call, method: Method, path: &[&str]) -> Request {
        call.request(method, &self.base, &[&["api"], path].concat()).bearer(&self.token)
    }

    pub(super) fn get(&self, call: &Call, path: &[&str]) -> Request {
        self.request(call, Method::GET, path)
    }

    pub(super) fn post(&self, call: &Call, path: &[&str]) -> Request {
        self.request(call, Method::POST, path)
    }

    /// The two names of our own server: the address at which we reach it, and the host that it calls itself.
    pub(super) fn hosts(&self) -> [&str; 2] {
        [self.base.authority(), self.me.get().map_or(self.base.authority(), |me| &me.host)]
    }

    /// An account's name as we would type it, which is without a host if the account is on our server.
    pub(super) fn name(&self, acct: &Text) -> Name {
        acct.clone().name().without_own_host(&self.hosts())
    }

    /// Reads our own account. This is the request that proves the token, since public reads succeed with any
    /// token.
    pub(super) async fn own_account(&self, call: &Call) -> Result<WireAccount> {
        let response = ask(self.get(call, &["v1", "accounts", "verify_credentials"])).await?;
        let account: WireAccount = response.json().map_err(|error| {
            let cause = match (response.status(), error.kind) {
                (422, _) => "the token was rejected, or belongs to no user",
                (403, ErrorKind::Rejected) => "the token lacks the scope `read`, or the account is disabled",
                _ => return error,
            };
            error.recast(ErrorKind::BadKey, cause)
        })?;
        let page = account.url.as_deref().and_then(web_address);
        let host = page.as_ref().map_or(self.base.authority(), |page| page.authority());
        let name = account.acct.clone().name().without_own_host(&[host, self.base.authority()]);
        self.me.get_or_init(|| Me { id: account.id.clone(), name, host: host.into() });
        Ok(account)
    }

    /// Our account's id. Call this before reading any names: the first call also learns our server's own
    /// host, which has to be removed from local names for them to be spelled consistently.
    pub(super) async fn own_id(&self, call: &Call) -> Result<ItemId> {
        match self.me.get() {
            Some(me) => Ok(me.id.clone()),
            None => Ok(self.own_account(call).await?.id),
        }
    }

    pub(super) async fn status(&self, call: &Call, id: &ItemId) -> Result<Status> {
        self.own_id(call).await?;
        fetch_one(self.get(call, &["v1", "statuses", id.as_str()])).await.map(Status::itself)
    }

    /// The account `name`, if this server knows it. No other server is asked.
    pub(super) async fn look_up(&self, call: &Call, name: &str) -> Result<WireAccount> {
        self.own_id(call).await?;
        let name = self.name(&Text(name.trim().trim_start_matches('@').into()));
        fetch_one(self.get(call, &["v1", "accounts", "lookup"]).query("acct", name.raw())).await
    }

    pub(super) async fn relations(&self, call: &Call, accounts: &[&ItemId]) -> Result<Vec<Relation>> {
        if accounts.is_empty() {
            return Ok(Vec::new());
        }
        let request = || self.get(call, &["v1", "accounts", "relationships"]);
        let mut relations = fetch::<List<Relation>>(request().query_each("id[]", accounts)).await?.items;
        // snac answers only for the first id in a request, so ask about the others one by one.
        if relations.len() == 1 {
            for id in &accounts[1..] {
                relations.extend(fetch::<List<Relation>>(request().query("id[]", id)).await?.items);
            }
        }
        Ok(relations)
    }
}
