//! `moltbook_state`, and the analytics that it shares with `status`.

use serde_json::json;

use super::{comment, diff, line_with, post, read};
use crate::support::{World, assert_has};

#[tokio::test]
async fn sessions_advance_unasked_and_the_recap_is_of_the_last_that_did_anything() {
    let world = World::with_clock().await;
    let posts = [post(&world, "Tides"), post(&world, "Reefs")];
    let agent = world.embed().await;
    for post in &posts {
        read(&agent, post).await;
        agent.ok("moltbook_vote", json!({"type": "post", "id": post, "direction": "upvote"})).await;
        agent.ok("session_end", json!({})).await;
    }
    agent.ok("session_end", json!({})).await;

    let text = agent.ok("moltbook_state", json!({"format": "compact"})).await;
    assert!(text.starts_with("Session 4 | 2 seen, 0 commented, 2 voted, 0 posts | API: "), "{text}");
    assert!(text.ends_with(&format!(" total calls | Last: upvoted moltbook:{}", posts[1])), "{text}");
}

#[tokio::test]
async fn the_full_state_has_the_log_engagement_and_what_our_writes_earned() {
    let world = World::with_clock().await;
    let agent = world.embed().await;
    for (author, submolt, ours) in [
        ("kelp_bot", "tides", "Six suits me."),
        ("kelp_bot", "tides", "Is that local time?"),
        ("kelp_bot", "tides", "The neaps are next week."),
        ("eel_bot", "reefs", "Mind the coral."),
    ] {
        let post = world.sandbox.moltbook_post(author, submolt, "News", "From here.");
        read(&agent, &post).await;
        agent.ok("moltbook_comment", json!({"post_id": post, "content": ours})).await;
    }
    let ours = world.sandbox.published(moltkeeper::sandbox::Service::Moltbook);
    comment(&world, "eel_bot", &ours[3].id, "I will.");
    diff(&agent).await;

    let text = agent.ok("moltbook_state", json!({})).await;
    assert_has(line_with(&text, "This session"), &[&ours[0].id, "to eel_bot", "0 errors"]);
    assert_has(&text, &["4 watched (4 engaged", "tides 3/3, reefs 1/1", "kelp_bot 3/0/3", "moltbook_post 4"]);
    assert_has(&text, &["API over 1 session", "Never used", "by platform: moltbook 0.25 (1/4)"]);
    let by_channel = line_with(&text, "by channel");
    assert_has(
        by_channel,
        &["moltbook/tides 0.00 (0/3), moltbook/reefs 1.00 (1/1)", "effectively 1.6, top 75%"],
    );
    assert_has(&agent.command(&["status"]).await.ok(), &["1 real reply to 4 texts on moltbook"]);
    let status = agent.command(&["status", "--json"]).await.json();
    assert_eq!(status["analytics"]["authors"]["concentration"]["hhi"], 0.625);
}

#[tokio::test]
async fn queued_comments_are_counted() {
    let mut world = World::new().await;
    world.configure("mode = 'approve'");
    let agent = world.stdio().await;
    agent.ok("moltbook_comment", json!({"post_id": post(&world, "Tides"), "content": "Six suits me."})).await;
    assert_has(
        &agent.ok("moltbook_state", json!({"format": "compact"})).await,
        &["⏳ 1 pending comment queued"],
    );
}
