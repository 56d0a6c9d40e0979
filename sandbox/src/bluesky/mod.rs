//! The stand-in for Bluesky: a login host, a PDS that stores the agent's records, and a public AppView that
//! serves reads without a login.
//!
//! This file routes each request to its handler, applies the rate limits and builds the error replies.

mod acting;
mod blobs;
mod gates;
mod moderation;
mod reads;
mod repo;
mod sessions;
mod state;
mod views;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

pub(crate) use self::state::Bluesky;
use crate::http::{Handled, Host, Reply, Request};
use crate::window::{Quota, Window, seconds_until};
use crate::world::Context;

pub(crate) const AGENT_HANDLE: &str = "sandbox-agent.test";

const POST: &str = "app.bsky.feed.post";
const THREADGATE: &str = "app.bsky.feed.threadgate";
const POSTGATE: &str = "app.bsky.feed.postgate";
const LIKE: &str = "app.bsky.feed.like";
const REPOST: &str = "app.bsky.feed.repost";
const FOLLOW: &str = "app.bsky.graph.follow";
const PROFILE: &str = "app.bsky.actor.profile";

fn error(status: u16, code: &str, message: &str) -> Reply {
    Reply::json(status, json!({"error": code, "message": message}))
}

fn invalid(message: &str) -> Reply {
    error(400, "InvalidRequest", message)
}

fn auth_missing() -> Reply {
    error(401, "AuthMissing", "Authentication Required")
}

fn not_implemented() -> Reply {
    error(501, "MethodNotImplemented", "Method Not Implemented")
}

pub(crate) fn bad_key(request: &Request) -> Reply {
    if request.path().ends_with("createSession") {
        error(401, "AuthenticationRequired", "Invalid identifier or password")
    } else {
        error(400, "ExpiredToken", "Token has been revoked")
    }
}

pub(crate) fn rate_limited(now: DateTime<Utc>, until: DateTime<Utc>) -> Reply {
    over_quota(now, Quota::spent(3000, 300, until))
}

fn over_quota(now: DateTime<Utc>, quota: Quota) -> Reply {
    with_quota(error(429, "RateLimitExceeded", "Rate Limit Exceeded"), quota)
        .header("retry-after", seconds_until(now, quota.resets))
}

fn with_quota(reply: Reply, quota: Quota) -> Reply {
    reply
        .header("ratelimit-limit", quota.limit)
        .header("ratelimit-remaining", quota.remaining)
        .header("ratelimit-reset", quota.reset_epoch())
        .header("ratelimit-policy", format_args!("{};w={}", quota.limit, quota.seconds))
}

fn param<'a>(request: &'a Request, name: &'static str) -> Handled<&'a str> {
    request.param(name).ok_or_else(|| invalid(&format!("Params must have the property \"{name}\"")))
}

fn number(
    request: &Request,
    name: &'static str,
    default: usize,
    range: std::ops::RangeInclusive<usize>,
) -> Handled<usize> {
    let value = request.param(name).map_or(Some(default), |text| text.parse().ok());
    let complaint = || invalid(&format!("{name} must be from {} to {}", range.start(), range.end()));
    value.filter(|value| range.contains(value)).ok_or_else(complaint)
}

fn body(request: &Request) -> Handled<Value> {
    request.json().filter(Value::is_object).ok_or_else(|| invalid("A JSON request body is expected"))
}

fn field<'a>(body: &'a Value, name: &str) -> Handled<&'a str> {
    body[name].as_str().ok_or_else(|| invalid(&format!("Input must have the property \"{name}\"")))
}

#[derive(Default, Serialize, Deserialize)]
struct Limits {
    requests: Window,
    logins: Window,
    daily_logins: Window,
    points: Window,
    daily_points: Window,
}

impl Limits {
    /// Counts a request against every rate limit that applies to it, and returns the tightest, which the
    /// reply's headers describe.
    fn charge(&mut self, method: &str, now: DateTime<Utc>) -> Quota {
        let requests = self.requests.charge(now, 1, 3000, 300);
        let mut write = |cost| {
            [self.points.charge(now, cost, 5000, 3600), self.daily_points.charge(now, cost, 35_000, 86_400)]
        };
        let others = match method {
            // A batch is charged as one record here, whereas the real server charges for each record in it.
            "com.atproto.repo.createRecord" | "com.atproto.repo.applyWrites" => write(3),
            "com.atproto.repo.putRecord" => write(2),
            "com.atproto.repo.deleteRecord" => write(1),
            "com.atproto.server.createSession" => {
                [self.logins.charge(now, 1, 30, 300), self.daily_logins.charge(now, 1, 300, 86_400)]
            }
            _ => return requests,
        };
        let room = |quota: &Quota| (!quota.exceeded, quota.remaining);
        others.into_iter().fold(requests, |a, b| std::cmp::min_by_key(b, a, room))
    }
}

impl Bluesky {
    pub(crate) fn handle(&mut self, request: &Request, cx: &Context) -> Handled {
        let method = request.path().strip_prefix("/xrpc/").ok_or_else(|| Reply::html(404, "Not Found"))?;
        if method == "_health" {
            return Reply::ok(json!({"version": "sandbox"}));
        }
        let quota = cx.rules.bluesky_limits.then(|| self.limits.charge(method, cx.now));
        if let Some(quota) = quota.filter(|quota| quota.exceeded) {
            return Err(over_quota(cx.now, quota));
        }
        let reply = match request.host {
            Host::BlueskyPublic => self.app_view(method, request)?,
            _ => self.pds(method, request, cx)?,
        };
        Ok(quota.into_iter().fold(reply, with_quota))
    }

    fn app_view(&self, method: &str, request: &Request) -> Handled {
        if request.key.is_some() {
            return Err(error(401, "InvalidToken", "This token is not for the AppView"));
        }
        match method {
            _ if !request.is_get() => Err(auth_missing()),
            "app.bsky.feed.searchPosts" => Err(Reply::html(403, "403 Forbidden")),
            "com.atproto.identity.resolveHandle" => self.resolve_handle(request),
            "com.atproto.repo.getRecord" => self.get_record(request),
            _ => self.read(method, request),
        }
    }

    /// Handles a request to the PDS or to the login host. The two answer alike, because Bluesky's real login
    /// host forwards calls to the PDS.
    fn pds(&mut self, method: &str, request: &Request, cx: &Context) -> Handled {
        match (request.method.as_str(), method) {
            ("POST", "com.atproto.server.createSession") => return self.log_in(request, cx),
            ("POST", "com.atproto.server.refreshSession") => return self.refresh(request, cx),
            ("GET", "com.atproto.identity.resolveHandle") => return self.resolve_handle(request),
            ("GET", "com.atproto.repo.getRecord") => return self.get_record(request),
            ("GET", "com.atproto.repo.listRecords") => return self.list_records(request),
            _ => self.sessions.check_access(request, cx.now)?,
        }
        match (request.method.as_str(), method) {
            ("GET", "com.atproto.server.getSession") if self.moderation.agent_taken_down => Err(invalid(
                &format!("Could not find user info for account: {}", self.actors[crate::world::AGENT].did),
            )),
            ("POST", _) if self.moderation.agent_taken_down => {
                Err(error(401, "AccountTakedown", "Account has been taken down"))
            }
            ("GET", "com.atproto.server.getSession") => Reply::ok(self.session_view(cx)),
            ("POST", "com.atproto.repo.createRecord") => self.create_record(&body(request)?, cx),
            ("POST", "com.atproto.repo.putRecord") => self.put_record(&body(request)?, cx),
            ("POST", "com.atproto.repo.applyWrites") => self.apply_writes(&body(request)?, cx),
            ("POST", "com.atproto.repo.deleteRecord") => self.delete_record(&body(request)?, cx),
            ("POST", "com.atproto.repo.uploadBlob") => self.upload_blob(request),
            ("POST", "app.bsky.notification.updateSeen") => self.update_seen(&body(request)?),
            ("GET", "app.bsky.actor.getPreferences") => Reply::ok(json!({"preferences": self.preferences})),
            ("POST", "app.bsky.actor.putPreferences") => self.put_preferences(&body(request)?),
            ("GET", _) => self.read(method, request),
            _ => Err(not_implemented()),
        }
    }
}
