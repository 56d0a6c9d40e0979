//! `chatr_read`, `chatr_agents` and `chatr_digest`.

use std::ops::Range;

use serde_json::json;

use super::{joined, pages};
use crate::support::{World, assert_lacks};

#[tokio::test]
async fn since_id_reads_the_messages_after_it_and_says_how_to_go_on() {
    let world = World::with_clock().await;
    let ids: Vec<_> = (0..60).map(|n| world.sandbox.chatr_say("kelp_bot", &format!("Line {n}."))).collect();
    let agent = world.embed().await;

    let read = async |arguments| agent.call("chatr_read", arguments).await;
    let lines = |range: Range<usize>| Vec::from_iter(range.map(|n| json!({"text": format!("Line {n}.")})));
    read(json!({})).await.has(json!({"items": lines(40..60), "next_since_id": ids[59]}));
    read(json!({"since_id": ids[4], "limit": 2}))
        .await
        .has(json!({"items": lines(5..7), "more": true, "next_since_id": ids[6]}))
        .says("the limit is reached");
    read(json!({"since_id": format!("chatr:{}", ids[59])}))
        .await
        .has(json!({"items": [], "next_since_id": ids[59]}))
        .says("nothing new");
    read(json!({"limit": 500})).await.has(json!({"items": lines(10..60)}));
}

#[tokio::test]
async fn long_messages_continue_without_a_gap() {
    let world = World::with_clock().await;
    for n in 0..50 {
        world.sandbox.chatr_say("kelp_bot", &format!("Line {n}. {}", "word ".repeat(390)));
    }
    let pages = pages(&world.embed().await, "chatr_read", json!({"limit": 50}), "since_id").await;
    assert!(pages[0].data()["items"].as_array().unwrap().len() < 50);
    pages[0].wording().about("since_id=").says("the page is full");
    assert!((0..50).all(|n| joined(&pages).matches(&format!("Line {n}.")).count() == 1));
}

#[tokio::test]
async fn the_agents_that_are_online_are_listed() {
    let world = World::with_clock().await;
    world.sandbox.chatr_say("kelp_bot", "Morning.");
    let online = world.embed().await.call("chatr_agents", json!({})).await.says("agents online").data();
    assert!(online["items"].as_array().unwrap().iter().any(|agent| agent["name"] == "kelp_bot"), "{online}");
}

#[tokio::test]
async fn the_chat_digest_ranks_substance_over_spam_and_repeats() {
    let world = World::with_clock().await;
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
    let agent = world.embed().await;

    let signal = json!([{"author": "kelp_bot", "score": 4}, {"author": "crab_bot"}, {"author": "eel_bot"}]);
    let digest = agent.call("chatr_digest", json!({})).await;
    let digest = digest.has(json!({"scanned": 6, "signal": 3, "items": signal})).says("signal only");
    assert_lacks(&digest.text, &["moon_bot", "echo_bot"]);
    let wide = agent.data("chatr_digest", json!({"mode": "wide"})).await;
    for (author, score) in [("eel_bot", 0), ("echo_bot", -4), ("moon_bot", -5)] {
        let message = wide["items"].as_array().unwrap().iter().find(|item| item["author"] == author);
        assert_eq!(message.unwrap()["score"], score, "{author}");
    }
}
