//! Making one request, and telling its failures apart.

use serde::de::DeserializeOwned;

use super::account_check::Ask;
use super::wire::{Relation, Status, WireAccount};
use super::{Mastodon, Me};
use crate::ids::web_address;
use crate::lenient::{List, Text};
use crate::{Call, ErrorKind, ItemId, Method, Name, Request, Response, Result};

/// The most statuses that one page holds.
pub(super) const PAGE: usize = 40;

/// One page of a list of statuses.
pub(super) struct StatusPage {
    pub(super) statuses: List<Status>,
    /// The `max_id` of the page after it, unless this one is empty.
    pub(super) next: Option<String>,
}

/// Decodes the response about one status or account. Any 404 or 410 counts as not found, even without a JSON
/// body, since not every server sends one.
pub(super) fn found<T: DeserializeOwned>(response: &Response) -> Result<T> {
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

impl Mastodon {
    /// Starts a request to `path` under `/api`.
    pub(super) fn request(&self, call: &Call, method: Method, path: &[&str]) -> Request {
        call.request(method, &self.base, &[&["api"], path].concat()).bearer(&self.token)
    }

    pub(super) fn get(&self, call: &Call, path: &[&str]) -> Request {
        self.request(call, Method::GET, path)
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
        let response = self.get(call, &["v1", "accounts", "verify_credentials"]).ask().await?;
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
        found(&self.get(call, &["v1", "statuses", id.as_str()]).ask().await?).map(Status::itself)
    }

    /// The account `name`, if this server knows it. No other server is asked.
    pub(super) async fn look_up(&self, call: &Call, name: &str) -> Result<WireAccount> {
        self.own_id(call).await?;
        let name = self.name(&Text(name.trim().trim_start_matches('@').into()));
        found(&self.get(call, &["v1", "accounts", "lookup"]).query("acct", name.raw()).ask().await?)
    }

    pub(super) async fn relations(&self, call: &Call, accounts: &[&ItemId]) -> Result<Vec<Relation>> {
        if accounts.is_empty() {
            return Ok(Vec::new());
        }
        let request = self.get(call, &["v1", "accounts", "relationships"]).query_each("id[]", accounts);
        let mut relations = request.ask().await?.json::<List<Relation>>()?.items;
        // snac answers only for the first id in a request, so ask about the others one by one.
        if relations.len() == 1 {
            for id in &accounts[1..] {
                let request = self.get(call, &["v1", "accounts", "relationships"]).query("id[]", id);
                relations.extend(request.ask().await?.json::<List<Relation>>()?.items);
            }
        }
        Ok(relations)
    }

    /// Up to `limit` statuses of the list that `request` asks for, below `max_id`.
    pub(super) async fn page(
        &self,
        request: Request,
        limit: usize,
        max_id: Option<&str>,
    ) -> Result<StatusPage> {
        let response =
            request.query("limit", limit.clamp(1, PAGE)).query_each("max_id", max_id).ask().await?;
        let statuses: List<Status> = response.json()?;
        let next = next_max_id(&response, statuses.items.last().map(|last| last.id.1.clone()));
        Ok(StatusPage { statuses, next: next.filter(|next| Some(next.as_str()) != max_id) })
    }
}
