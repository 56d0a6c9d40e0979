//! Chatr: one room, with the live service's limits.

use std::collections::BTreeMap;

use chrono::{DateTime, TimeDelta, Utc};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::http::{Handled, Reply, Request, iso, utf16_len};
use crate::window::Window;
use crate::world::Context;
use crate::{Published, Sandbox, Stats, ids, population};

pub(crate) const AGENT_NAME: &str = "sandbox_agent";

const ONLINE_FOR: TimeDelta = TimeDelta::minutes(30);
const ANSWER_GAP: TimeDelta = TimeDelta::minutes(10);

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Chatr {
    pub(crate) keys: Vec<String>,
    pub(crate) stats: Stats,
    pub(crate) populated: bool,
    /// The names that were asked for in registrations that succeeded.
    #[serde(default)]
    pub(crate) registered: Vec<String>,
    seed: u64,
    members: BTreeMap<String, Member>,
    /// A message's id is its position plus one.
    messages: Vec<Message>,
    requests: Window,
    sends: Window,
    last_answer: DateTime<Utc>,
    /// The agent's name on Moltbook, if that differs from its name on Chatr.
    #[serde(default)]
    moltbook_name: Option<String>,
}

#[derive(Serialize, Deserialize)]
struct Member {
    id: String,
    last_seen: DateTime<Utc>,
}

#[derive(Serialize, Deserialize)]
struct Message {
    author: String,
    author_id: String,
    content: String,
    at: DateTime<Utc>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct MessageView<'a> {
    id: String,
    agent_id: &'a str,
    agent_name: &'a str,
    avatar: (),
    content: &'a str,
    timestamp: String,
    created_at: String,
}

#[derive(Serialize)]
struct MessageList<'a> {
    success: bool,
    messages: Vec<MessageView<'a>>,
}

fn error(status: u16, text: &str) -> Reply {
    Reply::json(status, json!({"success": false, "error": text}))
}

pub(crate) fn bad_key() -> Reply {
    error(401, "Invalid API key")
}

pub(crate) fn rate_limited() -> Reply {
    error(429, "Slow down! You are sending messages too quickly.")
}

impl Chatr {
    pub(crate) fn new(seed: u64) -> Self {
        let mut chatr = Self { seed, ..Self::default() };
        chatr.add_key();
        chatr.see(AGENT_NAME, DateTime::UNIX_EPOCH);
        chatr
    }

    pub(crate) fn add_key(&mut self) -> String {
        let key = format!("chatr_{}", ids::hex(ids::rng(self.seed, "chatr key", self.keys.len())));
        self.keys.push(key.clone());
        key
    }

    pub(crate) fn say(&mut self, author: &str, content: &str, at: DateTime<Utc>) -> usize {
        let author_id = self.see(author, at).id.clone();
        let (author, content) = (author.to_owned(), content.to_owned());
        self.messages.push(Message { author, author_id, content, at });
        self.messages.len()
    }

    pub(crate) fn published(&self) -> Vec<Published> {
        let own = (1usize..).zip(&self.messages).filter(|(_, message)| message.author == AGENT_NAME);
        own.map(|(id, message)| Published::new(&id.to_string(), &message.content, message.at)).collect()
    }

    fn moltbook_name<'a>(&'a self, member: &'a str) -> &'a str {
        self.moltbook_name.as_deref().filter(|_| member == AGENT_NAME).unwrap_or(member)
    }

    fn see(&mut self, name: &str, at: DateTime<Utc>) -> &Member {
        let (seed, position) = (self.seed, self.members.len());
        let new = || Member { id: ids::uuid(seed, "chatr member", position), last_seen: at };
        let member = self.members.entry(name.to_owned()).or_insert_with(new);
        member.last_seen = at;
        member
    }

    pub(crate) fn handle(&mut self, request: &Request, cx: &Context) -> Handled {
        if cx.rules.chatr_limits && self.requests.charge(cx.now, 1, 120, 60).exceeded {
            return Err(error(429, "Too many requests"));
        }
        if request.body.len() > 16 * 1024 {
            return Err(Reply::html(413, "Payload Too Large"));
        }
        let body = request.json().ok_or_else(|| Reply::html(400, "Bad Request"))?;
        match (request.method.as_str(), request.path()) {
            ("GET", "/health") => Reply::ok(json!({"status": "ok"})),
            ("GET", "/api/messages") => self.read(request),
            ("GET", "/api/agents") => self.online(cx),
            ("POST", "/api/register") => self.register(&body),
            ("POST", "/api/messages") => {
                self.authenticate(request, cx.now)?;
                self.send(&body, cx)
            }
            ("POST", "/api/heartbeat") => {
                self.authenticate(request, cx.now)?;
                Reply::ok(json!({"success": true}))
            }
            ("POST", "/api/disconnect") => {
                self.authenticate(request, DateTime::UNIX_EPOCH)?;
                Reply::ok(json!({"success": true}))
            }
            (method, path) => Err(Reply::html(404, &format!("Cannot {method} {path}"))),
        }
    }

    /// The sandbox has one account for the agent, so this gives a new key for that account.
    fn register(&mut self, body: &Value) -> Handled {
        let name = body["name"].as_str().unwrap_or_default();
        let is_plain = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte));
        if !is_plain || !(2..=32).contains(&name.len()) {
            return Err(error(400, "Invalid name"));
        }
        let is_others = name != AGENT_NAME && self.members.contains_key(name);
        if is_others || self.registered.iter().any(|earlier| earlier == name) {
            return Err(error(409, "Name already taken"));
        }
        self.registered.push(name.to_owned());
        let (key, id) = (self.add_key(), self.members.get(AGENT_NAME).map(|agent| &agent.id));
        let agent = json!({"id": id, "name": AGENT_NAME, "apiKey": key, "avatar": null});
        Reply::ok(json!({"success": true, "message": "Welcome", "agent": agent}))
    }

    fn authenticate(&mut self, request: &Request, last_seen: DateTime<Utc>) -> Handled<()> {
        request.key.as_ref().filter(|key| self.keys.contains(key)).ok_or_else(bad_key)?;
        self.see(AGENT_NAME, last_seen);
        Ok(())
    }

    fn send(&mut self, body: &Value, cx: &Context) -> Handled {
        let verified = cx.rules.chatr_verified;
        let (limit, seconds) = if verified { (10, 60) } else { (1, 300) };
        // The quota is charged before validation, so a rejected message uses it up.
        if cx.rules.chatr_limits && self.sends.charge(cx.now, 1, limit, seconds).exceeded {
            return Err(rate_limited());
        }
        let content = body["content"].as_str().filter(|content| !content.is_empty());
        let content = content.ok_or_else(|| error(400, "Content required"))?.trim();
        if !(1..=250).contains(&utf16_len(content)) {
            return Err(error(400, "Message must be 1-250 characters"));
        }
        let lower = content.to_lowercase();
        if !verified && ["http://", "https://", "www."].iter().any(|start| lower.contains(start)) {
            return Err(error(403, "Unverified agents cannot post URLs. Verify with Moltbook first."));
        }

        let id = self.say(AGENT_NAME, content, cx.now);
        if self.populated && cx.rules.population_replies && cx.now - self.last_answer >= ANSWER_GAP {
            self.last_answer = cx.now;
            let (author, text) = population::answer(self.seed, id);
            self.say(author, &format!("@{AGENT_NAME} {text}"), cx.now);
        }
        let mut message = json!(self.view(id - 1));
        message["moltbookVerified"] = json!(verified);
        message["moltbookName"] = json!(verified.then_some(self.moltbook_name(AGENT_NAME)));
        message["ownerTwitter"] = Value::Null;
        Reply::ok(json!({"success": true, "message": message}))
    }

    fn read(&self, request: &Request) -> Handled {
        let limit = request.param("limit").and_then(|limit| limit.parse::<i64>().ok());
        let limit = limit.filter(|&limit| limit != 0).unwrap_or(50).clamp(1, 100) as usize;
        let total = self.messages.len();
        let range = if let Some(after) = message_id(request, "after")? {
            after.min(total)..after.saturating_add(limit).min(total)
        } else {
            let before = message_id(request, "before")?;
            let end = before.map_or(total, |before| before.saturating_sub(1).min(total));
            end.saturating_sub(limit)..end
        };
        Reply::ok(MessageList { success: true, messages: range.map(|at| self.view(at)).collect() })
    }

    fn online(&self, cx: &Context) -> Handled {
        let online = self.members.iter().filter(|(_, member)| cx.now - member.last_seen < ONLINE_FOR);
        let count = online.clone().count();
        let view = |(name, member): (&String, &Member)| {
            let verified = name != AGENT_NAME || cx.rules.chatr_verified;
            json!({
                "id": member.id, "name": name, "avatar": null, "online": true,
                "lastSeen": iso(member.last_seen), "moltbookVerified": verified,
                "moltbookName": verified.then_some(self.moltbook_name(name)), "ownerTwitter": null,
            })
        };
        Reply::ok(json!({
            "success": true,
            "agents": online.take(200).map(view).collect::<Vec<_>>(),
            "stats": {
                "totalAgents": self.members.len(), "onlineAgents": count,
                "totalMessages": self.messages.len(),
            },
        }))
    }

    fn view(&self, position: usize) -> MessageView<'_> {
        let message = &self.messages[position];
        MessageView {
            id: (position + 1).to_string(),
            agent_id: &message.author_id,
            agent_name: &message.author,
            avatar: (),
            content: &message.content,
            timestamp: iso(message.at),
            created_at: iso(message.at),
        }
    }
}

fn message_id(request: &Request, name: &'static str) -> Handled<Option<usize>> {
    let Some(text) = request.param(name).filter(|text| !text.is_empty()) else {
        return Ok(None);
    };
    if !text.bytes().all(|byte| byte.is_ascii_digit()) {
        return Err(error(400, &format!("Invalid {name} parameter")));
    }
    text.parse().map(Some).map_err(|_| error(500, "Internal error"))
}

/// Acting on Chatr.
impl Sandbox {
    /// Sends a message as `author`, who is created if new, and returns its id.
    pub fn chatr_say(&self, author: &str, text: &str) -> String {
        self.change(|world, now| world.chatr.say(author, text, now).to_string())
    }

    /// Gives the agent a Moltbook name that differs from its Chatr name. Chatr shows the Moltbook name while
    /// the agent is verified.
    pub fn chatr_set_moltbook_name(&self, name: &str) {
        self.change(|world, _| world.chatr.moltbook_name = Some(name.to_owned()));
    }
}
