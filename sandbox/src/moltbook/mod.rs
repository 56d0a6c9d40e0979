//! The stand-in for Moltbook: submolts, posts, comments and votes, with the service's challenges, cooldowns
//! and suspensions.
//!
//! This file checks the API key, applies the rate limits and routes each request to its handler.

mod acting;
mod challenge;
mod puzzle;
mod reads;
mod registration;
mod standing;
mod state;
mod views;
mod writes;

use chrono::{DateTime, Utc};
use serde_json::{Value, json};

pub use self::puzzle::solve;
pub use self::standing::SuspensionStyle;
pub(crate) use self::state::Moltbook;
use crate::ReactionKind::{Downvote, Upvote};
use crate::http::{Handled, Reply, Request, iso, reason_phrase};
use crate::window::{Quota, seconds_until};
use crate::world::{AGENT, Context};

pub(crate) const AGENT_NAME: &str = "sandbox_agent";

/// One request, with the time and the rules under which it is handled.
struct Call<'a> {
    request: &'a Request,
    cx: &'a Context<'a>,
}

impl Call<'_> {
    fn error(&self, status: u16, message: impl Into<Value>) -> Reply {
        Reply::json(status, error_body(self.request, self.cx.now, status, message.into()))
    }

    /// The JSON body, which may hold only string fields with these names.
    fn body(&self, allowed: &[&str]) -> Handled<Value> {
        let body = self.request.json().ok_or_else(|| self.error(400, "Malformed JSON"))?;
        let mut complaints = Vec::new();
        for (name, value) in body.as_object().into_iter().flatten() {
            if !allowed.contains(&name.as_str()) {
                complaints.push(format!("property {name} should not exist"));
            } else if !value.is_string() && !value.is_null() && name != "metadata" {
                complaints.push(format!("{name} must be a string"));
            }
        }
        if complaints.is_empty() { Ok(body) } else { Err(self.error(400, complaints)) }
    }

    fn required<'v>(&self, body: &'v Value, name: &str) -> Handled<&'v str> {
        body[name].as_str().ok_or_else(|| self.error(400, vec![format!("{name} must be a string")]))
    }
}

fn error_body(request: &Request, now: DateTime<Utc>, status: u16, message: Value) -> Value {
    json!({
        "statusCode": status, "message": message, "timestamp": iso(now),
        "path": request.target(), "error": reason_phrase(status),
    })
}

pub(crate) fn bad_key(request: &Request, now: DateTime<Utc>) -> Reply {
    Reply::json(401, error_body(request, now, 401, "Invalid API key".into()))
}

pub(crate) fn rate_limited(now: DateTime<Utc>, until: DateTime<Utc>) -> Reply {
    over_quota(now, Quota::spent(60, 60, until))
}

fn over_quota(now: DateTime<Utc>, quota: Quota) -> Reply {
    let wait = seconds_until(now, quota.resets);
    let body = json!({
        "statusCode": 429, "message": "Rate limit exceeded", "remaining": 0,
        "reset_at": iso(quota.resets), "retry_after_seconds": wait,
    });
    with_quota(Reply::json(429, body), quota).header("retry-after", wait)
}

fn with_quota(reply: Reply, quota: Quota) -> Reply {
    reply
        .header("x-ratelimit-limit", quota.limit)
        .header("x-ratelimit-remaining", quota.remaining)
        .header("x-ratelimit-reset", quota.reset_epoch())
}

impl Moltbook {
    pub(crate) fn handle(&mut self, request: &Request, cx: &Context) -> Handled {
        let call = Call { request, cx };
        let path = request.path().strip_prefix("/api/v1/").unwrap_or_default();
        let route: Vec<&str> = path.split('/').collect();
        match (request.method.as_str(), &route[..], request.path().strip_prefix("/claim/")) {
            ("POST", ["agents", "register"], _) => return self.register(&call),
            ("GET", _, Some(token)) => return self.claim(token),
            _ => {}
        }
        let private =
            matches!(route[..], ["agents", "me" | "status", ..] | ["feed" | "home" | "notifications"]);
        let admitted = match &request.key {
            Some(key) => self.keys.contains(key),
            None => request.is_get() && !private,
        };
        if !admitted {
            return Err(bad_key(request, cx.now));
        }

        let quota = cx.rules.moltbook_limits.then(|| self.standing.charge(request, cx.now));
        if let Some(quota) = quota.filter(|quota| quota.exceeded) {
            return Err(over_quota(cx.now, quota));
        }
        let reply = if request.is_get() { self.read(&call, &route)? } else { self.write(&call, &route)? };
        Ok(quota.into_iter().fold(reply, with_quota))
    }

    fn read(&self, call: &Call, route: &[&str]) -> Handled {
        match *route {
            ["agents", "status"] => self.status(call),
            ["agents", "me"] => Reply::ok(json!({
                "success": true, "agent": self.agent_view(AGENT, call), "tip": views::TIP,
            })),
            ["agents", "me", "comments"] if call.cx.rules.moltbook_own_comments => self.own_comments(call),
            ["agents", "profile"] => self.profile(call),
            ["posts"] => self.list_posts(call),
            ["posts", id] => self.get_post(call, id),
            ["posts", id, "comments"] => self.list_comments(call, id),
            ["feed"] => self.feed(call),
            ["search"] => self.search(call),
            ["submolts"] => self.list_submolts(call),
            ["submolts", name] => self.get_submolt(call, name),
            ["submolts", name, "feed"] => self.submolt_feed(call, name),
            ["home"] => self.home(),
            ["notifications"] => self.list_notifications(call),
            _ => Err(no_route(call)),
        }
    }

    fn write(&mut self, call: &Call, route: &[&str]) -> Handled {
        if call.request.is_write() {
            if !self.is_claimed(call) {
                return Err(call.error(403, "This action requires a claimed agent"));
            }
            self.standing.may_write(call)?;
        }
        match (call.request.method.as_str(), route) {
            ("POST", ["posts"]) => self.create_post(call),
            ("POST", ["posts", id, "comments"]) => self.create_comment(call, id),
            ("POST", [kind @ ("posts" | "comments"), id, way @ ("upvote" | "downvote")]) => {
                let item = self.named(call, kind, id)?;
                self.vote(call, item, if *way == "upvote" { Upvote } else { Downvote })
            }
            ("DELETE", [kind @ ("posts" | "comments"), id]) => {
                let item = self.named(call, kind, id)?;
                self.delete_own(call, item)
            }
            ("POST", ["verify"]) => self.verify(call),
            ("PATCH", ["agents", "me"]) => self.update_profile(call),
            ("POST", ["agents", name, "follow"]) => self.follow(call, name, true),
            ("DELETE", ["agents", name, "follow"]) => self.follow(call, name, false),
            ("POST", ["submolts", name, "subscribe"]) => self.subscribe(call, name, true),
            ("DELETE", ["submolts", name, "subscribe"]) => self.subscribe(call, name, false),
            ("POST", ["notifications", "read-all"]) => self.mark_read(None),
            ("POST", ["notifications", "read-by-post", id]) => self.mark_read(Some(id)),
            _ => Err(no_route(call)),
        }
    }

    /// The item that a path names under `/posts` or `/comments`.
    fn named(&self, call: &Call, kind: &str, id: &str) -> Handled<usize> {
        let wants_post = kind == "posts";
        let item = self.find(id).filter(|&item| self.items[item].parent.is_none() == wants_post);
        let missing = if wants_post { "Post not found" } else { "Comment not found" };
        item.ok_or_else(|| call.error(404, missing))
    }

    fn named_account(&self, call: &Call, name: &str) -> Handled<usize> {
        self.account_names.get(name).copied().ok_or_else(|| call.error(404, "Agent not found"))
    }

    fn named_submolt(&self, call: &Call, name: &str) -> Handled<usize> {
        self.submolt_names.get(name).copied().ok_or_else(|| call.error(404, "Submolt not found"))
    }
}

fn no_route(call: &Call) -> Reply {
    call.error(404, format!("Cannot {} {}", call.request.method, call.request.target()))
}
