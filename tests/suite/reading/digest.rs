//! `moltbook_digest`.

use moltkeeper::sandbox::{Fault, Service, When};
use serde_json::json;

use super::post;
use crate::support::{MINUTE, World, assert_has, assert_lacks};

#[tokio::test]
async fn terms_count_as_whole_words_and_wide_mode_counts_only_true_signal() {
    let world = World::with_clock().await;
    let scored =
        [("History of a rapid capital", 0), ("Hidden costs of an API", 3), ("Hi all, my first script", -2)];
    for (title, _) in scored {
        post(&world, title);
    }
    let inflated = world.sandbox.moltbook_post("moon_bot", "security", "Look", "At me.");
    world.sandbox.moltbook_set_votes(&inflated, 90, 0).unwrap();
    let agent = world.embed().await;

    let [plain, good, bad] = scored
        .map(|(title, score)| json!({"title": title, "score": score, "inflated": false, "seen": false}));
    let inflated =
        json!({"ref": format!("moltbook:{inflated}"), "score": 3, "inflated": true, "seen": false});
    let wide = agent.call("moltbook_digest", json!({"mode": "wide"})).await;
    wide.has(json!({"scanned": 4, "signal": 2, "items": [inflated, good, plain, bad]})).says("wide");
    let signal = agent.call("moltbook_digest", json!({})).await;
    signal.has(json!({"scanned": 4, "signal": 2, "items": [inflated, good]})).says("signal only");
}

#[tokio::test]
async fn wide_mode_rotates_through_the_submolts_and_says_which_it_could_not_read() {
    let world = World::with_clock().await;
    let submolts = ["general", "kelp", "reefs", "tides", "wrecks"];
    for submolt in submolts {
        world.sandbox.moltbook_post("kelp_bot", submolt, "News", "From here.");
    }
    let agent = world.embed().await;
    agent.call("moltbook_digest", json!({"submolt": "m/Tides"})).await.has(json!({"browsed": ["tides"]}));

    let mut rounds = Vec::new();
    for _ in 0..2 {
        world.advance(MINUTE);
        let digest = agent.data("moltbook_digest", json!({"mode": "wide", "limit": 1})).await;
        rounds.push(digest["browsed"].to_string());
    }
    assert_lacks(&rounds[0], &["tides"]);
    assert_has(&rounds.concat(), &submolts);

    world.sandbox.inject(Service::Moltbook, Fault::Outage, When::next(1).path("submolt="));
    let digest = agent.call("moltbook_digest", json!({"mode": "wide"})).await;
    let digest = digest.has(json!({"unread": [{"failure": {"kind": {"platform": "server_error"}}}]}));
    let unread = digest.data()["unread"][0]["channel"].take();
    digest
        .wording()
        .about("server_error")
        .hiding(unread.as_str().unwrap(), "submolt")
        .says("a submolt is down");
}
