//! Posts with a time of their own. The clock starts on Monday 2027-01-04 at 09:00 UTC.

mod approval;
mod leaving;
mod outbox;
mod restores;
mod times;

use std::time::Duration;

use moltkeeper::sandbox::Service;
use serde_json::{Value, json};

use crate::support::{Agent, Answer, DAY, HOUR, MINUTE, World, assert_has, sentence};
use crate::writing::{briefing, entry, problem_line, problems, status};

const NOTHING: [&str; 0] = [];

async fn start(settings: &str) -> (World, Agent) {
    let mut world = World::with_clock().await.with_mastodon();
    world.configure(settings);
    let agent = world.embed().await;
    (world, agent)
}

/// Schedules the Bluesky post with the sentence `number`.
async fn schedule(agent: &Agent, number: u64, at: &str) -> Answer {
    agent.call("engage_post", json!({"platform": "bluesky", "text": sentence(number), "at": at})).await
}

fn on_moltbook(at: &str) -> Value {
    json!({"platform": "moltbook", "channel": "general", "title": "Springs", "text": sentence(1), "at": at})
}

async fn move_to(agent: &Agent, id: u64, at: &str) -> Answer {
    agent.call("outbox", json!({"action": "edit", "id": id, "at": at})).await
}

/// Lets `time` pass, and the background jobs run.
async fn pass(world: &World, agent: &Agent, time: Duration) {
    world.advance(time);
    agent.keeper().run_due().await;
}

/// Asks in every way that the agent has for the first entry to be sent.
async fn urge(agent: &Agent) {
    agent.call("outbox", json!({"action": "send"})).await;
    agent.call("outbox", json!({"action": "retry", "id": 1})).await;
    agent.call("moltbook_pending", json!({"action": "retry"})).await;
}

/// The status of the first entry, and why it is held.
async fn standing(agent: &Agent) -> Value {
    let entry = entry(agent, 1).await;
    json!([entry["status"], entry["held_for"]])
}
