//! `moltbook_trust` and `moltbook_karma`.

use serde_json::json;

use super::{assert_in_order, comment, post, read};
use crate::support::{World, assert_has, assert_lacks};

#[tokio::test]
async fn one_upvoted_and_answered_post_earns_little_trust() {
    let world = World::new().await;
    let agent = world.stdio().await;
    assert_has(&agent.ok("moltbook_trust", json!({})).await, &["No authors"]);
    let post = post(&world, "Tides");
    read(&agent, &post).await;
    read(&agent, &world.sandbox.moltbook_post("eel_bot", "general", "Eels", "Long.")).await;
    agent.ok("moltbook_vote", json!({"type": "post", "id": post, "direction": "upvote"})).await;
    agent.ok("moltbook_comment", json!({"post_id": post, "content": "Useful, thanks."})).await;

    let text = agent.ok("moltbook_trust", json!({"author": "KELP_Bot"})).await;
    assert_has(
        &text,
        &["kelp_bot: 23/100 (1 seen, 1 upvoted, 1 commented)", "quality 10/40", "breadth 5/15"],
    );
    assert_in_order(&agent.ok("moltbook_trust", json!({})).await, &["kelp_bot: 23", "eel_bot: 5"]);
}

#[tokio::test]
async fn karma_is_ranked_per_post_and_says_whose_profile_is_missing() {
    let world = World::new().await;
    let agent = world.stdio().await;
    for (author, upvotes) in [("kelp_bot", 4), ("kelp_bot", 5), ("reef_bot", 6)] {
        let post = world.sandbox.moltbook_post(author, "general", "Tides", "At six.");
        world.sandbox.moltbook_set_votes(&post, upvotes, 0).unwrap();
        comment(&world, "kelp_bot", &post, "Noted.");
        read(&agent, &post).await;
    }

    let text = agent.ok("moltbook_karma", json!({"authors": ["kelp_bot", "nobody", "reef_bot"]})).await;
    let rows =
        ["reef_bot | 6 | 1 | 0 | 6.0 | 0.0", "kelp_bot | 9 | 2 | 3 | 4.5 | 3.0", "Missing nobody: not_found"];
    assert_in_order(&text, &rows);
    let most_seen = agent.ok("moltbook_karma", json!({"limit": 1})).await;
    assert_has(&most_seen, &["kelp_bot"]);
    assert_lacks(&most_seen, &["reef_bot"]);
    assert_has(&agent.err("moltbook_karma", json!({"authors": ["nobody"]})).await, &["not_found"]);
}
