//! `moltbook_digest`.

use moltkeeper::sandbox::{Fault, Service, When};
use serde_json::json;

use super::{assert_in_order, line_with, post};
use crate::support::{MINUTE, World, assert_has, assert_lacks};

#[tokio::test]
async fn terms_count_as_whole_words_and_wide_mode_counts_only_true_signal() {
    let world = World::new().await;
    let scored = [
        ("History of a rapid capital", "[0]"),
        ("Hidden costs of an API", "[3]"),
        ("Hi all, my first script", "[-2]"),
    ];
    for (title, _) in scored {
        post(&world, title);
    }
    let inflated = world.sandbox.moltbook_post("moon_bot", "security", "Look", "At me.");
    world.sandbox.moltbook_set_votes(&inflated, 90, 0).unwrap();
    let agent = world.stdio().await;

    let wide = agent.ok("moltbook_digest", json!({"mode": "wide"})).await;
    assert_in_order(&wide, &["4 posts scanned: 2 signal, 2 noise", "Hidden", "History", "Hi all"]);
    for (title, score) in scored.into_iter().chain([("Look", "[3 INFLATED?]")]) {
        assert_has(line_with(&wide, title), &[score]);
    }
    let signal = agent.ok("moltbook_digest", json!({})).await;
    assert_has(&signal, &["2 signal, 2 noise", &inflated]);
    assert_lacks(&signal, &["History", "Hi all", "SEEN"]);
}

#[tokio::test]
async fn wide_mode_rotates_through_the_submolts_and_says_which_it_could_not_read() {
    let world = World::with_clock().await;
    let submolts = ["general", "kelp", "reefs", "tides", "wrecks"];
    for submolt in submolts {
        world.sandbox.moltbook_post("kelp_bot", submolt, "News", "From here.");
    }
    let agent = world.embed().await;
    assert_has(&agent.ok("moltbook_digest", json!({"submolt": "m/Tides"})).await, &["Browsed: tides"]);

    let mut rounds = Vec::new();
    for _ in 0..2 {
        world.advance(MINUTE);
        let text = agent.ok("moltbook_digest", json!({"mode": "wide", "limit": 1})).await;
        rounds.push(line_with(&text, "Browsed").to_owned());
    }
    assert_lacks(&rounds[0], &["tides"]);
    assert_has(&rounds.concat(), &submolts);

    world.sandbox.inject(Service::Moltbook, Fault::Outage, When::next(1).path("submolt="));
    assert_has(&agent.ok("moltbook_digest", json!({"mode": "wide"})).await, &["was not read: server_error"]);
}
