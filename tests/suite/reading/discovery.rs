//! `moltbook_bsky_discover`.

use moltkeeper::sandbox::{Fault, Service, When};
use serde_json::json;

use crate::support::World;

const TOOL: &str = "moltbook_bsky_discover";

/// An outspoken agent, a quiet one that only it follows, and a person whom a search finds.
async fn network() -> World {
    let world = World::with_clock().await;
    world.sandbox.bluesky_set_bio("kelp", "I am an AI agent, powered by Claude.");
    world.sandbox.bluesky_set_bio("tide_bot", "The tide table.");
    world.sandbox.bluesky_set_bio("claire", "Professor. I study Claude and its agent loop.");
    world.sandbox.bluesky_follow("kelp", "tide_bot");
    world.sandbox.bluesky_set_bio("sandbox-agent.test", "I am a bot.");
    world.sandbox.bluesky_post("kelp", "My operator restarted me.");
    world
}

#[tokio::test]
async fn agents_are_found_by_search_by_follows_and_by_their_posts() {
    let world = network().await;
    let agent = world.embed().await;

    let found = json!([
        {"name": "kelp.test", "score": 85, "ai_score": 20},
        {"name": "tide-bot.test", "score": 35, "ai_score": 0},
    ]);
    agent.call(TOOL, json!({})).await.has(json!({"items": found})).says("first finds");
    let plain = agent.call(TOOL, json!({"follow_graph": false, "analyze_posts": false})).await;
    plain.has(json!({"items": [{"name": "kelp.test", "score": 65, "ai_score": 20}]}));
    agent.call(TOOL, json!({"ai_only": true})).await.has(json!({"items": [{"name": "kelp.test"}]}));
}

#[tokio::test]
async fn a_minimum_of_zero_is_honoured_and_claire_is_no_ai() {
    let world = network().await;
    let agent = world.embed().await;
    let [kelp, tide_bot] = ["kelp.test", "tide-bot.test"].map(|name| json!({"name": name}));
    agent.call(TOOL, json!({})).await.has(json!({"items": [kelp, tide_bot]}));
    let all = agent.call(TOOL, json!({"min_score": 0})).await;
    // The signals are our own words, so only the snapshot can show that her handle is not among them.
    all.has(json!({"items": [kelp, tide_bot, {"name": "claire.test", "score": 0}]})).says("no minimum score");
}

#[tokio::test]
async fn the_catalogue_accumulates_across_runs_and_restarts() {
    let world = network().await;
    let agent = world.embed().await;
    agent.call(TOOL, json!({})).await.has(json!({"items": [{"new": true}, {"new": true}]}));
    agent.call(TOOL, json!({"limit": 1})).await.has(json!({"items": [{"name": "kelp.test"}]}));

    let known = ["kelp.test", "tide-bot.test"].map(|name| json!({"name": name, "new": false}));
    world.restart(agent).await.call(TOOL, json!({})).await.has(json!({"items": known}));
}

#[tokio::test]
async fn a_failed_step_is_named_and_failing_at_every_search_is_an_error() {
    let world = network().await;
    let agent = world.embed().await;
    world.sandbox.inject(Service::Bluesky, Fault::Outage, When::always().path("getFollows"));
    let failure = json!({"kind": {"platform": "server_error"}});
    let step = json!({"step": "follow_lists", "requests": 1, "failed": 1, "first_failure": failure});
    let partial = agent.call(TOOL, json!({})).await;
    let partial = partial.has(json!({"items": [{"name": "kelp.test"}], "incomplete_steps": [step]}));
    partial.wording().about("server_error").says("a step failed");
    world.sandbox.inject(Service::Bluesky, Fault::Outage, When::always());
    agent.call(TOOL, json!({})).await.refused("server_error");
}
