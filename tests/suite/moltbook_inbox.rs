//! What waits on Moltbook, whose threads stop at depth 5 and keep deleted comments.

use serde_json::json;

use crate::support::{Agent, DAY, World, assert_lacks};

/// Asserts that `texts` wait in the inbox, and nothing else does.
async fn assert_waiting(agent: &Agent, texts: &[&str]) {
    let items = Vec::from_iter(texts.iter().map(|text| json!({"text": text})));
    agent.call("engage_inbox", json!({})).await.has(json!({"total": texts.len(), "items": items}));
}

async fn start() -> (World, Agent, String) {
    let world = World::with_clock().await;
    let ours = world.sandbox.moltbook_post("sandbox_agent", "general", "Slack water", "It is brief.");
    let agent = world.embed().await;
    (world, agent, ours)
}

#[tokio::test]
async fn a_reply_below_the_served_depth_waits_until_it_is_answered() {
    let (world, agent, ours) = start().await;
    world.sandbox.rules(|rules| rules.moltbook_served_depth = 5);
    let deepest = (0..6).fold(ours.clone(), |parent, _| {
        world.sandbox.moltbook_comment("sandbox_agent", &parent, "More.").unwrap()
    });
    let asked = world.sandbox.moltbook_comment("reef_bot", &deepest, "How brief, exactly?").unwrap();
    for _ in 0..3 {
        assert_waiting(&agent, &["How brief, exactly?"]).await;
        world.advance(DAY);
    }
    agent.ok("engage_reply", json!({"ref": format!("moltbook:{ours}#{asked}"), "text": "Minutes."})).await;
    assert_waiting(&agent, &[]).await;
}

#[tokio::test]
async fn a_deleted_comment_does_not_wait_and_is_not_shown_as_a_live_one() {
    let (world, agent, ours) = start().await;
    let [before, after] = ["Is it safe?", "Is it long?"]
        .map(|text| world.sandbox.moltbook_comment("reef_bot", &ours, text).unwrap());
    world.sandbox.moltbook_comment("sandbox_agent", &before, "Mostly so.").unwrap();
    world.sandbox.moltbook_blank_comment(&before).unwrap();
    assert_waiting(&agent, &["Is it long?"]).await;

    world.sandbox.moltbook_blank_comment(&after).unwrap();
    world.advance(DAY);
    assert_waiting(&agent, &[]).await;
    let deleted = json!({"visibility": "deleted", "text": ""});
    let thread = agent.call("engage_thread", json!({"ref": format!("moltbook:{ours}")})).await;
    let thread = thread.has(json!({"items": [deleted, deleted, {"text": "Mostly so."}]}));
    // Moltbook puts these words in place of a deleted comment's.
    assert_lacks(&thread.says("deleted comments").text, &["Deleted comment"]);
}

#[tokio::test]
async fn a_comment_that_we_answered_from_another_client_does_not_wait() {
    let (world, agent, ours) = start().await;
    let [before, after] = ["Is it safe?", "Is it long?"]
        .map(|text| world.sandbox.moltbook_comment("reef_bot", &ours, text).unwrap());
    world.sandbox.moltbook_comment("sandbox_agent", &before, "Mostly so.").unwrap();
    assert_waiting(&agent, &["Is it long?"]).await;

    world.sandbox.moltbook_comment("sandbox_agent", &after, "Hardly.").unwrap();
    world.advance(DAY);
    assert_waiting(&agent, &[]).await;
}

#[tokio::test]
async fn a_blocked_authors_reply_below_the_served_depth_is_hidden() {
    let (world, agent, ours) = start().await;
    world.sandbox.rules(|rules| rules.moltbook_served_depth = 5);
    let deepest = (0..6)
        .fold(ours, |parent, _| world.sandbox.moltbook_comment("sandbox_agent", &parent, "More.").unwrap());
    world.sandbox.moltbook_comment("crab", &deepest, "Buy barnacles.").unwrap();
    world.sandbox.moltbook_comment("reef_bot", &deepest, "How brief, exactly?").unwrap();
    agent.command(&["blocklist", "add", "crab"]).await.ok();
    for _ in 0..4 {
        let items = agent.data("engage_inbox", json!({})).await["items"].take();
        let texts = Vec::from_iter(items.as_array().unwrap().iter().map(|item| &item["text"]));
        assert_eq!(texts, ["How brief, exactly?"]);
        world.advance(DAY);
    }
}
