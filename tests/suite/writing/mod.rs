//! The write road: every tool that changes something on a platform.

mod absence;
mod bluesky;
mod bluesky_records;
mod challenges;
mod conduct;
mod lost_replies;
mod messages;
mod modes;
mod outbox;
mod oversized;
mod pacing;
mod read_back;
mod repeats;
mod secrets;
mod standing;
mod stops;
mod tools;
mod votes;

use moltkeeper::sandbox::{Fault, Service, When};
use serde_json::{Value, json};

use crate::support::{Agent, Answer, World};

async fn comment(agent: &Agent, post: &str, text: &str) -> Answer {
    agent.call("moltbook_comment", json!({"post_id": post, "content": text})).await
}

async fn chat(agent: &Agent, text: &str) -> Answer {
    agent.call("chatr_send", json!({"content": text})).await
}

async fn skeet(agent: &Agent, text: &str) -> Answer {
    agent.call("engage_post", json!({"platform": "bluesky", "text": text})).await
}

async fn vote(agent: &Agent, post: &str, direction: &str) -> Answer {
    agent.call("moltbook_vote", json!({"type": "post", "id": post, "direction": direction})).await
}

/// Has Moltbook answer the next write with this.
fn can(world: &World, status: u16, body: Value) {
    let fault = Fault::Canned { status, body: body.to_string() };
    world.sandbox.inject(Service::Moltbook, fault, When::next(1).writes());
}

fn post(title: &str, text: &str) -> Value {
    json!({"submolt": "general", "title": title, "content": text})
}

async fn outbox(agent: &Agent) -> String {
    agent.ok("outbox", json!({})).await
}

async fn send_due(agent: &Agent) -> Answer {
    agent.call("outbox", json!({"action": "send"})).await
}

async fn retry(agent: &Agent, id: u64) -> Answer {
    agent.call("outbox", json!({"action": "retry", "id": id})).await
}

/// The ref in a result such as `Published moltbook:ID.`
fn published_ref(result: &str) -> String {
    let word = result.split(' ').nth(1).unwrap_or_else(|| panic!("no ref in:\n{result}"));
    word.trim_end_matches('.').to_owned()
}
