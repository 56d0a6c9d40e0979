//! A second import, after something from the first was removed.

use moltkeeper::sandbox::VoteMode;
use serde_json::json;

use super::{assert_nothing_new, take_in};
use crate::support::World;

#[tokio::test]
async fn a_deleted_key_job_or_quarantined_pattern_does_not_come_back() {
    let world = World::new().await;
    let agent = world.embed().await;
    // A key that was here first must stay deleted as well.
    agent.ok("kv_set", json!({"ns": "notes", "key": "ours", "value": 1})).await;
    let pattern =
        json!({"source": "exchange:http://peer.example", "title": "Borrowed", "description": "Text."});
    let files = [
        ("kv-store.json", "key", json!({"notes": {"ours": {"value": 2}, "theirs": {"value": 3}}})),
        (
            "cron-jobs.json",
            "cron job",
            json!([{"id": "0a1b2c3d", "url": "https://hooks.example/ping", "interval": 300}]),
        ),
        ("patterns.json", "quarantined pattern", json!({"patterns": [pattern]})),
    ];
    for (name, record, content) in &files {
        take_in(&world, &agent, name, content.to_string())
            .await
            .has(json!({"files": [{"added": {*record: 1}}]}));
    }
    let removals = [
        ("kv_delete", json!({"ns": "notes", "key": "ours"})),
        ("kv_delete", json!({"ns": "notes", "key": "theirs"})),
        ("cron_delete", json!({"id": "0a1b2c3d"})),
        ("knowledge_prune", json!({"action": "remove", "pattern_id": "quarantine"})),
    ];
    for (tool, arguments) in &removals {
        agent.ok(tool, arguments.clone()).await;
    }
    for (name, _, content) in &files {
        assert_nothing_new(&take_in(&world, &agent, name, content.to_string()).await);
    }
    for (tool, arguments) in &removals[..3] {
        agent.call(tool, arguments.clone()).await.refused("not_found");
    }
    agent.call("knowledge_prune", json!({})).await.has(json!({"totals": {"quarantined": 0}}));
}

#[tokio::test]
async fn a_withdrawn_vote_does_not_come_back() {
    let mut world = World::new().await;
    world.sandbox.rules(|rules| rules.vote_mode = VoteMode::Toggle);
    let post = world.some_post();
    let downvote = ["call", "moltbook_vote", "type=post", &format!("id={post}"), "direction=downvote"];
    world.cli(&downvote).await.ok();
    world.cli(&["stop"]).await.ok();
    // The vote stands on the platform, and this home has never heard of it.
    std::fs::rename(world.home(), world.folder().join("earlier")).unwrap();
    world.configure("");

    let file = json!({"seen": {}, "voted": {&post: true}}).to_string();
    let agent = world.embed().await;
    take_in(&world, &agent, "state.json", &file).await.has(json!({"files": [{"added": {"vote": 1}}]}));
    world.cli(&downvote).await.refused("not_sent").says("second vote withdraws an imported one");
    assert_nothing_new(&take_in(&world, &agent, "state.json", &file).await);
    agent.call("moltbook_state", json!({})).await.has(json!({"voted": 0}));
}
