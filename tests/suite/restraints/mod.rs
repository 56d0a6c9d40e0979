//! Blocks, mutes, requests to stop and vetoes hold through a rename, a resend, a chain, an approval and a
//! lost store.

mod accounts;
mod approvals;
mod later_requests;
mod restores;
mod takedowns;

use moltkeeper::sandbox::Service;
use serde_json::{Value, json};

use crate::support::{Agent, MINUTE, World, sentence};

/// A world with all four platforms and a moltkeeper in it.
async fn start(settings: &str) -> (World, Agent) {
    let mut world = World::with_clock().await.with_mastodon();
    world.configure(settings);
    let agent = world.embed().await;
    (world, agent)
}

/// `who` mentions the agent on Bluesky, a minute on. Returns the ref.
fn mention(world: &World, who: &str, text: &str) -> String {
    world.advance(MINUTE);
    format!("bluesky:{}", world.sandbox.bluesky_mention(who, text))
}

/// The status of a write, or the kind of its refusal.
async fn outcome(agent: &Agent, tool: &str, arguments: Value) -> String {
    let reply = agent.keeper().call(tool, arguments).await;
    reply
        .failure
        .map_or_else(|| reply.data["status"].as_str().unwrap().into(), |failure| failure.kind.label().into())
}

async fn answer(agent: &Agent, item: &str, number: u64) -> String {
    outcome(agent, "engage_reply", json!({"ref": item, "text": sentence(number), "again": true})).await
}

/// The data of an operator's command, or the kind of its refusal.
async fn command(agent: &Agent, words: &[&str]) -> Result<Value, &'static str> {
    let reply = agent.keeper().command(words.iter().copied()).await;
    reply.failure.map_or(Ok(reply.data), |failure| Err(failure.kind.label()))
}

/// The `field` of each item in a result.
fn each(data: &Value, field: &str) -> Vec<String> {
    data["items"].as_array().unwrap().iter().map(|item| item[field].as_str().unwrap().into()).collect()
}

/// The texts in the inbox.
async fn inbox(agent: &Agent) -> Vec<String> {
    each(&agent.data("engage_inbox", json!({"limit": 50})).await, "text")
}

/// A text that takes three parts on Bluesky.
fn long_text(seed: u64) -> String {
    (0..11).map(|number| sentence(100 * seed + number)).collect::<Vec<_>>().join(" ")
}

/// How many of the agent's items are up.
fn standing(world: &World, service: Service) -> usize {
    world.sandbox.published(service).iter().filter(|item| !item.deleted).count()
}

/// Lets a few hours pass, in which the outbox is tried in every way.
async fn try_everything(world: &World, agent: &Agent) {
    for _ in 0..8 {
        world.advance(20 * MINUTE);
        agent.keeper().run_due().await;
        agent.call("outbox", json!({"action": "send"})).await;
        agent.call("outbox", json!({"action": "retry", "id": 1})).await;
    }
}
