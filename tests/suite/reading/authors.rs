//! `moltbook_trust` and `moltbook_karma`.

use serde_json::json;

use super::{comment, post, read};
use crate::support::World;

#[tokio::test]
async fn one_upvoted_and_answered_post_earns_little_trust() {
    let world = World::with_clock().await;
    let agent = world.embed().await;
    agent.call("moltbook_trust", json!({})).await.has(json!({"known": 0})).says("no author is known");
    let post = post(&world, "Tides");
    read(&agent, &post).await;
    read(&agent, &world.sandbox.moltbook_post("eel_bot", "general", "Eels", "Long.")).await;
    agent.ok("moltbook_vote", json!({"type": "post", "id": post, "direction": "upvote"})).await;
    agent.ok("moltbook_comment", json!({"post_id": post, "content": "Useful, thanks."})).await;

    let trust = agent.call("moltbook_trust", json!({"author": "KELP_Bot"})).await;
    trust
        .has(json!({"author": "kelp_bot", "score": 23, "seen": 1, "upvoted": 1, "commented": 1}))
        .says("one author");
    let ranking = json!([{"author": "kelp_bot", "score": 23}, {"author": "eel_bot", "score": 5}]);
    agent.call("moltbook_trust", json!({})).await.has(json!({"items": ranking})).says("ranking");
}

#[tokio::test]
async fn karma_is_ranked_per_post_and_says_whose_profile_is_missing() {
    let world = World::with_clock().await;
    let agent = world.embed().await;
    for (author, upvotes) in [("kelp_bot", 4), ("kelp_bot", 5), ("reef_bot", 6)] {
        let post = world.sandbox.moltbook_post(author, "general", "Tides", "At six.");
        world.sandbox.moltbook_set_votes(&post, upvotes, 0).unwrap();
        comment(&world, "kelp_bot", &post, "Noted.");
        read(&agent, &post).await;
    }

    let karma = async |arguments| agent.call("moltbook_karma", arguments).await;
    let ranking = json!({
        "items": [
            {"author": "reef_bot", "karma": 6, "posts": 1, "comments": 0, "karma_per_post": 6.0},
            {"author": "kelp_bot", "karma": 9, "posts": 2, "comments": 3, "karma_per_post": 4.5},
        ],
        "missing": [{"author": "nobody", "failure": {"kind": {"platform": "not_found"}}}],
    });
    karma(json!({"authors": ["kelp_bot", "nobody", "reef_bot"]}))
        .await
        .has(ranking)
        .says("ranking with a missing profile");
    karma(json!({"limit": 1})).await.has(json!({"items": [{"author": "kelp_bot"}], "missing": []}));
    karma(json!({"authors": ["nobody"]})).await.refused("not_found");
}
