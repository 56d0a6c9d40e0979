//! One post on several platforms, and correcting a post.

mod approval;
mod corrections;
mod posting;
mod scheduled;
mod takedowns;

use moltkeeper::sandbox::{Service, Verification};
use serde_json::{Value, json};

use crate::mastodon::with;
use crate::support::{Agent, Answer, World};

const NEWS: &str =
    "Tidewatch four is out today. It warns of spring tides a week ahead, and starts twice as fast.";
const FIXED: &str =
    "Tidewatch four is out today. It warns of spring tides a month ahead, and starts twice as fast.";
const SERVICES: [Service; 4] = [Service::Moltbook, Service::Bluesky, Service::Mastodon, Service::Chatr];

async fn start(settings: &str) -> (World, Agent) {
    let mut world = World::with_clock().await.with_mastodon();
    world.configure(settings);
    let agent = world.embed().await;
    (world, agent)
}

/// The arguments that announce `text` on each of [`SERVICES`], in that order.
fn everywhere(text: &str) -> Value {
    json!({
        "platform": "moltbook", "also": ["bluesky", "mastodon", "chatr"],
        "channel": "general", "title": "Tidewatch", "text": text,
    })
}

async fn announce(agent: &Agent, text: &str, more: Value) -> Answer {
    agent.call("engage_post", with(everywhere(text), more)).await
}

async fn post(agent: &Agent, platform: &str, text: &str) -> Answer {
    agent.call("engage_post", json!({"platform": platform, "text": text})).await
}

/// The `field` of each item of a result.
fn each(answer: &Answer, field: &str) -> Value {
    answer.report()["items"].as_array().unwrap().iter().map(|item| item[field].clone()).collect()
}

/// The texts that readers can see on `service`.
fn standing(world: &World, service: Service) -> Vec<String> {
    let items = world.sandbox.published(service).into_iter();
    items
        .filter(|item| !item.deleted && item.verification == Verification::Verified)
        .map(|item| item.text)
        .collect()
}

/// How often `text` can be seen on each of [`SERVICES`].
fn copies(world: &World, text: &str) -> [usize; 4] {
    SERVICES.map(|service| standing(world, service).iter().filter(|said| *said == text).count())
}

/// Sends whatever can go, in the background and in a call of the agent's.
async fn send_all(agent: &Agent) {
    agent.keeper().run_due().await;
    agent.call("outbox", json!({"action": "send"})).await;
}
