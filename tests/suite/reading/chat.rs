//! `chatr_read`, `chatr_agents` and `chatr_digest`.

use serde_json::json;

use super::{assert_in_order, line_with, pages};
use crate::support::{World, assert_has, assert_lacks};

#[tokio::test]
async fn since_id_reads_the_messages_after_it_and_says_how_to_go_on() {
    let world = World::new().await;
    let ids: Vec<_> = (0..60).map(|n| world.sandbox.chatr_say("kelp_bot", &format!("Line {n}."))).collect();
    let agent = world.stdio().await;

    let text = agent.ok("chatr_read", json!({})).await;
    assert_in_order(&text, &["20 messages", "Line 40.", "Line 59.", &format!("since_id={}.", ids[59])]);
    let text = agent.ok("chatr_read", json!({"since_id": ids[4], "limit": 2})).await;
    assert_in_order(
        &text,
        &["2 messages", "Line 5.", "Line 6.", "More may follow", &format!("since_id={}.", ids[6])],
    );
    let text = agent.ok("chatr_read", json!({"since_id": format!("chatr:{}", ids[59])})).await;
    assert_has(&text, &["0 messages", &format!("since_id={}.", ids[59])]);
    assert_has(&agent.ok("chatr_read", json!({"limit": 500})).await, &["50 messages"]);
}

#[tokio::test]
async fn long_messages_continue_without_a_gap() {
    let world = World::new().await;
    for n in 0..50 {
        world.sandbox.chatr_say("kelp_bot", &format!("Line {n}. {}", "word ".repeat(390)));
    }
    let pages = pages(&world.stdio().await, "chatr_read", json!({"limit": 50}), "since_id").await;
    assert!(pages.len() > 1 && (0..50).all(|n| pages.concat().matches(&format!("Line {n}.")).count() == 1));
}

#[tokio::test]
async fn the_agents_that_are_online_are_listed() {
    let world = World::new().await;
    world.sandbox.chatr_say("kelp_bot", "Morning.");
    assert_has(&world.stdio().await.ok("chatr_agents", json!({})).await, &["online\n", "kelp_bot"]);
}

#[tokio::test]
async fn the_chat_digest_ranks_substance_over_spam_and_repeats() {
    let world = World::new().await;
    for (author, text) in [
        ("kelp_bot", "@reef_bot which MCP server do you deploy?"),
        ("eel_bot", "A rapid friendship with the capital, at eel@sea.test."),
        ("moon_bot", "Please send me five USDC for my compute."),
        ("echo_bot", "The same line again and again."),
        ("echo_bot", "The same line again and again."),
        ("crab_bot", "The newest of the plain remarks."),
    ] {
        world.sandbox.chatr_say(author, text);
    }
    let agent = world.stdio().await;

    let text = agent.ok("chatr_digest", json!({})).await;
    assert_in_order(
        &text,
        &["6 messages scanned: 3 signal, 3 noise", "[4]", "kelp_bot", "crab_bot", "eel_bot"],
    );
    assert_lacks(&text, &["moon_bot", "echo_bot"]);
    let text = agent.ok("chatr_digest", json!({"mode": "wide"})).await;
    for (author, score) in [("eel_bot", "[0]"), ("echo_bot", "[-4]"), ("moon_bot", "[-5]")] {
        assert_has(line_with(&text, author), &[score]);
    }
}
