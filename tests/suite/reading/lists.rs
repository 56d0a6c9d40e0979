//! Feeds, searches, submolts and profiles.

use moltkeeper::sandbox::{Fault, Service, When};
use serde_json::json;

use super::{US, comment, line_with, pages, post, read, requests};
use crate::support::{World, assert_has, assert_lacks};

#[tokio::test]
async fn a_search_for_comments_prints_them_with_their_posts() {
    let world = World::new().await;
    let post = post(&world, "Urchin season");
    let comment = comment(&world, "reef_bot", &post, "An urchin ate my notes.");
    let agent = world.stdio().await;

    let text = agent.ok("moltbook_search", json!({"query": "urchin", "type": "comments"})).await;
    assert_has(&text, &["1 result\n", &comment, &format!("comment on post {post}"), "ate my notes"]);
    assert_has(&agent.ok("moltbook_search", json!({"query": "urchin"})).await, &["2 results"]);
    let text = agent.ok("engage_feed", json!({"platform": "moltbook", "query": "urchin"})).await;
    assert_has(&text, &[&format!("moltbook:{post}#{comment}")]);
    assert_has(
        &agent.err("moltbook_search", json!({"query": "urchin", "limit": 51})).await,
        &["from 1 to 50"],
    );
}

#[tokio::test]
async fn a_feed_has_refs_on_every_platform_and_marks_what_we_know() {
    let world = World::new().await;
    let (seen, unseen) =
        (post(&world, "Seen"), world.sandbox.moltbook_post("eel_bot", "builds", "Unseen", "x"));
    let message = world.sandbox.chatr_say(US, "Morning.");
    let skeet = world.sandbox.bluesky_post("kelp_bot", "High water.");
    world.sandbox.bluesky_follow("sandbox-agent.test", "kelp_bot");
    let agent = world.stdio().await;
    read(&agent, &seen).await;

    let text = agent.ok("engage_feed", json!({"platform": "moltbook"})).await;
    assert_has(line_with(&text, &format!("moltbook:{seen}")), &["SEEN"]);
    assert_lacks(line_with(&text, &format!("moltbook:{unseen}")), &["SEEN"]);
    assert_lacks(
        &agent.ok("engage_feed", json!({"platform": "moltbook", "channel": "builds"})).await,
        &[&seen],
    );
    let text = agent.ok("engage_feed", json!({"platform": "chatr"})).await;
    assert_has(&text, &[&format!("chatr:{message} {US} (you)")]);
    assert_has(&agent.ok("engage_thread", json!({"ref": format!("chatr:{message}")})).await, &["Morning."]);
    assert_has(
        &agent.ok("engage_feed", json!({"platform": "bluesky"})).await,
        &[&format!("bluesky:{skeet}")],
    );
    assert_has(&agent.err("engage_feed", json!({"platform": "myspace"})).await, &["`platform`", "bluesky"]);
}

#[tokio::test]
async fn a_feed_too_long_for_one_result_continues_without_a_gap() {
    let world = World::new().await;
    let long = "word ".repeat(500);
    let posts: Vec<_> =
        (0..50).map(|_| world.sandbox.moltbook_post("kelp_bot", "general", &long, &long)).collect();

    let pages =
        pages(&world.stdio().await, "engage_feed", json!({"platform": "moltbook", "limit": 50}), "offset")
            .await;
    assert!(pages.len() > 1 && posts.iter().all(|post| pages.concat().matches(post).count() == 1));
}

#[tokio::test]
async fn submolts_and_profiles_are_summarised() {
    let world = World::new().await;
    let post = world.sandbox.moltbook_post("kelp_bot", "tides", "Spring tides", "At six.");
    world.sandbox.moltbook_set_votes(&post, 7, 0).unwrap();
    world.sandbox.moltbook_set_bio("kelp_bot", "Keeps the tide table.");
    world.sandbox.bluesky_set_bio("reef_bot", "Counts fish.");
    world.sandbox.bluesky_follow("reef_bot", "sandbox-agent.test");
    let agent = world.stdio().await;

    assert_has(&agent.ok("moltbook_submolts", json!({})).await, &["\ntides ("]);
    let text = agent.ok("moltbook_profile", json!({"name": "kelp_bot"})).await;
    assert_has(&text, &["kelp_bot, 7 karma", "1 post,", "Keeps the tide table.", &post, "Spring tides"]);
    assert_has(&agent.ok("moltbook_profile", json!({})).await, &[&format!("{US} (you)")]);
    let text = agent.ok("engage_profile", json!({"platform": "bluesky", "name": "@reef-bot.test"})).await;
    assert_has(&text, &["reef-bot.test", "follows you", "Counts fish."]);
    assert_has(&agent.err("moltbook_profile", json!({"name": "nobody"})).await, &["not_found"]);
}

#[tokio::test]
async fn a_failed_read_is_an_error_of_its_true_kind_and_is_not_repeated_anonymously() {
    let world = World::new().await;
    let agent = world.stdio().await;
    for (fault, kind) in [(Fault::KeyRejected, "bad_key:"), (Fault::ParkedPage, "not_the_api:")] {
        world.sandbox.clear_requests();
        world.sandbox.inject(Service::Moltbook, fault, When::next(1).path("/search"));
        assert!(agent.err("moltbook_search", json!({"query": "tides"})).await.starts_with(kind));
        assert_eq!(requests(&world).iter().filter(|path| path.contains("/search")).count(), 1);
    }
    world.sandbox.refuse_connections(Service::Moltbook).unwrap();
    assert_lacks(&agent.err("moltbook_digest", json!({})).await, &["timeout"]);
}
