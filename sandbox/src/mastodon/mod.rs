//! The stand-in for one Mastodon server, which can also imitate a few differences of other servers that speak
//! its API.
//!
//! This file routes each request to its handler, applies the rate limits and builds the error replies.

mod acting;
mod media;
mod moderation;
mod paging;
mod reads;
mod state;
mod text;
mod views;
mod writes;

use chrono::{DateTime, SecondsFormat, Utc};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

pub use self::acting::MastodonPost;
pub(crate) use self::state::Mastodon;
use self::views::Views;
pub(crate) use self::views::decorate;
use crate::http::{Handled, Reply, Request};
use crate::window::{Quota, Window};
use crate::world::{AGENT, Context};

pub(crate) const AGENT_NAME: &str = "sandbox_agent";
/// The host in the addresses of profiles, statuses and files. Nothing serves them.
const DOMAIN: &str = "mastodon.test";

fn error(status: u16, sentence: &str) -> Reply {
    Reply::json(status, json!({"error": sentence}))
}

fn not_found() -> Reply {
    error(404, "Record not found")
}

fn invalid(complaint: &str) -> Reply {
    error(422, &format!("Validation failed: {complaint}"))
}

pub(crate) fn bad_key() -> Reply {
    error(401, "The access token is invalid")
}

pub(crate) fn rate_limited(until: DateTime<Utc>) -> Reply {
    with_quota(too_many(), Quota::spent(300, 300, until))
}

fn too_many() -> Reply {
    error(429, "Too many requests")
}

fn with_quota(reply: Reply, quota: Quota) -> Reply {
    reply
        .header("x-ratelimit-limit", quota.limit)
        .header("x-ratelimit-remaining", quota.remaining)
        .header("x-ratelimit-reset", quota.resets.to_rfc3339_opts(SecondsFormat::Micros, true))
}

/// A JSON or form body as one object. A form's `name[]` fields become an array.
fn fields(request: &Request) -> Handled<Value> {
    if !request.content_type.starts_with("application/x-www-form-urlencoded") {
        return request.json().ok_or_else(|| error(400, "The request body is not valid JSON"));
    }
    let mut fields = Map::new();
    for (name, value) in url::form_urlencoded::parse(&request.body) {
        match name.strip_suffix("[]") {
            Some(name) => {
                if let Value::Array(items) = fields.entry(name).or_insert(json!([])) {
                    items.push(json!(value));
                }
            }
            None => drop(fields.insert(name.into_owned(), json!(value))),
        }
    }
    Ok(fields.into())
}

/// Whether Rails would read `text` as true, which it does for anything but these values.
fn is_true(text: &str) -> bool {
    !["", "0", "f", "false", "off"].contains(&text)
}

#[derive(Default, Serialize, Deserialize)]
struct Limits {
    requests: Window,
    paged: Window,
    uploads: Window,
    deletes: Window,
    posts: Window,
    follows: Window,
}

impl Limits {
    /// Counts a request against every rate limit that applies to it, and returns the tightest.
    fn charge(&mut self, request: &Request, route: &[&str], now: DateTime<Utc>) -> Quota {
        let requests = self.requests.charge(now, 1, 300, 300);
        let is_paged = ["max_id", "min_id", "since_id"].into_iter().any(|name| request.param(name).is_some());
        let other = match (request.method.as_str(), route) {
            ("POST", [_, "media"]) => self.uploads.charge(now, 1, 30, 1800),
            ("DELETE", [_, "statuses", _]) | ("POST", [_, "statuses", _, "unreblog"]) => {
                self.deletes.charge(now, 1, 30, 1800)
            }
            ("POST", [_, "statuses"] | [_, "statuses", _, "reblog"]) => {
                self.posts.charge(now, 1, 300, 10_800)
            }
            ("POST", [_, "accounts", _, "follow"]) => self.follows.charge(now, 1, 400, 86_400),
            _ if is_paged => self.paged.charge(now, 1, 300, 900),
            _ => return requests,
        };
        std::cmp::min_by_key(requests, other, |quota| (!quota.exceeded, quota.remaining))
    }
}

impl Mastodon {
    pub(crate) fn handle(&mut self, request: &Request, cx: &Context) -> Handled {
        let path = request.path().strip_prefix("/api/").ok_or_else(|| Reply::html(404, "Not Found"))?;
        let route: Vec<&str> = path.split('/').collect();
        let quota = cx.rules.mastodon_limits.then(|| self.limits.charge(request, &route, cx.now));
        let reply = match quota {
            Some(quota) if quota.exceeded => too_many(),
            _ => self.route(request, &route, cx).unwrap_or_else(|refusal| refusal),
        };
        Ok(quota.into_iter().fold(reply, with_quota))
    }

    fn route(&mut self, request: &Request, route: &[&str], cx: &Context) -> Handled {
        // As on the real server, a public read with a wrong token is served as if it had none, so its success
        // does not prove the token.
        let logged_in = request.key.as_ref().is_some_and(|key| self.keys.contains(key));
        match (request.method.as_str(), route) {
            _ if logged_in && cx.rules.mastodon_frozen => Err(error(403, "Your login is currently disabled")),
            ("GET", ["v1", "apps", "verify_credentials"]) if logged_in => {
                let scopes: &[&str] =
                    if cx.rules.mastodon_read_only { &["read"] } else { &["read", "write"] };
                Reply::ok(json!({"name": "Sandbox", "scopes": scopes}))
            }
            ("GET", ["v1", "media", id]) if logged_in => self.poll_media(id, cx),
            ("GET", _) => Views { world: self, rules: cx.rules, logged_in }.read(request, route),
            _ if !logged_in => Err(bad_key()),
            _ if cx.rules.mastodon_read_only => {
                Err(error(403, "This action is outside the authorized scopes"))
            }
            ("PATCH", ["v1", "accounts", "update_credentials"]) => self.update_profile(&fields(request)?, cx),
            ("POST", ["v1", "accounts", id, verb @ ("follow" | "unfollow")]) => {
                let account = self.account_by_id(id).ok_or_else(not_found)?;
                if account == AGENT {
                    return Err(not_found());
                }
                self.set_following(account, *verb == "follow", cx.now);
                Reply::ok(self.views(cx).relationship(account))
            }
            ("POST", ["v1", "statuses"]) => self.create_status(request, cx),
            ("PUT", ["v1", "statuses", id]) => self.edit_status(id, &fields(request)?, cx),
            ("DELETE", ["v1", "statuses", id]) => self.delete_status(id, request, cx),
            ("POST", ["v1", "statuses", id, verb @ ("favourite" | "unfavourite")]) => {
                let status = self.views(cx).find_status(id)?;
                self.set_favourite(status, *verb == "favourite", cx.now);
                Reply::ok(self.views(cx).status(status))
            }
            ("POST", ["v1", "statuses", id, "reblog"]) => self.boost(id, &fields(request)?, cx),
            ("POST", ["v1", "statuses", id, "unreblog"]) => {
                let status = self.views(cx).find_status(id)?;
                self.set_boost(status, None, cx.now);
                Reply::ok(self.views(cx).status(status))
            }
            ("POST", ["v2", "media"]) => self.upload(request, cx),
            _ => Err(error(404, "Not Found")),
        }
    }

    /// The world as the agent sees it.
    fn views<'a>(&'a self, cx: &Context<'a>) -> Views<'a> {
        Views { world: self, rules: cx.rules, logged_in: true }
    }
}
