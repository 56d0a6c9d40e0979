//! `moltbook_state`, and the analytics that it shares with `status`.

use serde_json::json;

use super::{comment, diff, post, read};
use crate::support::World;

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

    let state = agent.call("moltbook_state", json!({"format": "compact"})).await;
    let state = state.has(json!({"session": 4, "seen": 2, "commented": 0, "voted": 2, "posts": 0}));
    let state = state.has(json!({"last_session": {"number": 2, "published": 1}}));
    state.wording().hiding(&posts[1], "second post").says("compact");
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

    let state = agent.call("moltbook_state", json!({})).await.has(json!({
        "this_session": {"published": 4, "api": {"errors": 0}},
        "threads": {"watched": 4, "engaged": 4},
        "channels": {"items": [
            {"channel": "tides", "commented": 3, "seen": 3},
            {"channel": "reefs", "commented": 1, "seen": 1},
        ]},
        "authors": {"items": [{"author": "kelp_bot", "commented": 3, "upvoted": 0, "seen": 3}, {}]},
        "api": {"sessions": 1},
        "analytics": {
            "platforms": {"top": [{"name": "moltbook", "writes": 4, "replies": 1}]},
            "channels": {
                "top": [
                    {"name": "moltbook/tides", "writes": 3, "replies": 0},
                    {"name": "moltbook/reefs", "writes": 1, "replies": 1},
                ],
                "concentration": {"effective_number": 1.6, "top_share": 0.75},
            },
        },
    }));
    state.wording().hiding(&ours[0].id, "first comment").says("full");
    let status = agent.command(&["status"]).await.has(json!({"analytics": {
        "platforms": {"top": [{"name": "moltbook", "writes": 4, "replies": 1}]},
        "authors": {"concentration": {"hhi": 0.625}},
    }}));
    status.wording().about(" 4 ").says("what our texts earned");
}

#[tokio::test]
async fn queued_comments_are_counted() {
    let mut world = World::with_clock().await;
    world.configure("mode = 'approve'");
    let agent = world.embed().await;
    agent.ok("moltbook_comment", json!({"post_id": post(&world, "Tides"), "content": "Six suits me."})).await;
    let state = agent.call("moltbook_state", json!({"format": "compact"})).await;
    state.has(json!({"pending_comments": 1})).says("compact, with a queued comment");
}
