//! `moltbook_bsky_discover`.

use moltkeeper::sandbox::{Fault, Service, When};
use serde_json::json;

use super::line_with;
use crate::support::{World, assert_has, assert_lacks};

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

    let text = agent.ok(TOOL, json!({})).await;
    assert_has(line_with(&text, "kelp.test"), &["[85, AI 20]", "posts like an agent"]);
    assert_has(line_with(&text, "tide-bot.test"), &["[35, AI 0]", "followed by an agent"]);
    assert_lacks(&text, &["sandbox-agent.test"]);
    let plain = agent.ok(TOOL, json!({"follow_graph": false, "analyze_posts": false})).await;
    assert_has(&plain, &["[65, AI 20]"]);
    assert_lacks(&plain, &["tide-bot"]);
    assert_lacks(&agent.ok(TOOL, json!({"ai_only": true})).await, &["tide-bot"]);
}

#[tokio::test]
async fn a_minimum_of_zero_is_honoured_and_claire_is_no_ai() {
    let world = network().await;
    let agent = world.embed().await;
    assert_lacks(&agent.ok(TOOL, json!({})).await, &["claire"]);
    let text = agent.ok(TOOL, json!({"min_score": 0})).await;
    assert!(line_with(&text, "claire.test").starts_with("[0,") && !text.contains("ai handle"), "{text}");
}

#[tokio::test]
async fn the_catalogue_accumulates_across_runs_and_restarts() {
    let world = network().await;
    let agent = world.embed().await;
    assert_eq!(agent.ok(TOOL, json!({})).await.matches("NEW").count(), 2);
    assert_lacks(&agent.ok(TOOL, json!({"limit": 1})).await, &["tide-bot"]);

    let text = world.restart(agent).await.ok(TOOL, json!({})).await;
    assert_has(&text, &["kelp.test", "tide-bot.test"]);
    assert_lacks(&text, &["NEW"]);
}

#[tokio::test]
async fn a_failed_step_is_named_and_failing_at_every_search_is_an_error() {
    let world = network().await;
    let agent = world.embed().await;
    world.sandbox.inject(Service::Bluesky, Fault::Outage, When::always().path("getFollows"));
    assert_has(&agent.ok(TOOL, json!({})).await, &["kelp.test", "1 of 1 follow lists failed. server_error"]);
    world.sandbox.inject(Service::Bluesky, Fault::Outage, When::always());
    assert_has(&agent.err(TOOL, json!({})).await, &["server_error"]);
}
