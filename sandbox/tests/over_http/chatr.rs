use moltkeeper_sandbox::Service::Chatr;
use serde_json::json;

use crate::{Fixture, column, relaxed, send};

#[tokio::test]
async fn reads_are_oldest_first_on_either_side_of_an_id() {
    let f = Fixture::new(relaxed).await;
    for _ in 0..6 {
        f.sandbox.chatr_say("reef_bot", "hello");
    }
    for (query, expected) in [
        ("limit=2", vec!["5", "6"]),
        ("limit=2&since=1", vec!["5", "6"]),
        ("limit=2&after=1", vec!["2", "3"]),
        ("limit=2&before=4", vec!["2", "3"]),
        ("after=99", vec![]),
    ] {
        let page = f.get(Chatr, &format!("/messages?{query}")).await;
        assert_eq!(column(&page.json["messages"], "/id"), expected, "{query}");
    }
    assert_eq!(f.get(Chatr, "/messages?after=x").await.json["error"], "Invalid after parameter");
    assert!(f.get(Chatr, "/nothing").await.text.starts_with("<!DOCTYPE"));
}

#[tokio::test]
async fn an_unverified_agent_spends_its_one_send_on_a_refused_url() {
    let f = Fixture::new(|rules| rules.chatr_verified = false).await;
    assert_eq!(send(f.chat("see https://example.com")).await.status, 403);
    assert_eq!(send(f.chat("hello")).await.status, 429);
    f.advance(300);
    assert_eq!(send(f.chat(" hello ")).await.json["message"]["moltbookVerified"], false);
    assert_eq!(f.sandbox.published(Chatr)[0].text, "hello");
}

#[tokio::test]
async fn a_verified_agent_has_ten_sends_a_minute_of_250_utf16_units() {
    let f = Fixture::new(|_| {}).await;
    assert_eq!(send(f.chat(&"🦀".repeat(126))).await.status, 400);
    for _ in 0..9 {
        assert_eq!(send(f.chat(&"🦀".repeat(125))).await.status, 200);
    }
    assert_eq!(send(f.chat("hello")).await.status, 429);
}

#[tokio::test]
async fn a_heartbeat_keeps_the_agent_online_for_half_an_hour() {
    let f = Fixture::new(relaxed).await;
    let keyless = f.anonymous(reqwest::Method::POST, Chatr, "/heartbeat");
    assert_eq!(send(keyless).await.status, 401);
    f.post(Chatr, "/heartbeat", json!({})).await;
    assert_eq!(column(&f.get(Chatr, "/agents").await.json["agents"], "/name"), ["sandbox_agent"]);
    f.advance(1800);
    assert_eq!(f.get(Chatr, "/agents").await.json["agents"], json!([]));
}
