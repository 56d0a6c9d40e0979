//! A second import, after something from the first was removed.

use moltkeeper::sandbox::VoteMode;
use serde_json::json;

use super::{import, state};
use crate::support::{World, assert_has};

#[tokio::test]
async fn a_deleted_key_job_or_quarantined_pattern_does_not_come_back() {
    let world = World::new().await;
    // A key that was here first must stay deleted as well.
    world.cli(&["call", "kv_set", "ns=notes", "key=ours", "value=1"]).await.ok();
    let pattern =
        json!({"source": "exchange:http://peer.example", "title": "Borrowed", "description": "Text."});
    let files = [
        ("kv-store.json", json!({"notes": {"ours": {"value": 2}, "theirs": {"value": 3}}})),
        ("cron-jobs.json", json!([{"id": "0a1b2c3d", "url": "https://hooks.example/ping", "interval": 300}])),
        ("patterns.json", json!({"patterns": [pattern]})),
    ];
    for (name, content) in &files {
        assert_has(&import(&world, name, content.to_string()).await.ok(), &["added 1"]);
    }
    let removals: [&[&str]; 4] = [
        &["call", "kv_delete", "ns=notes", "key=ours"],
        &["call", "kv_delete", "ns=notes", "key=theirs"],
        &["call", "cron_delete", "id=0a1b2c3d"],
        &["call", "knowledge_prune", "action=remove", "pattern_id=quarantine"],
    ];
    for removal in removals {
        world.cli(removal).await.ok();
    }
    for (name, content) in &files {
        assert_has(&import(&world, name, content.to_string()).await.ok(), &["nothing new"]);
    }
    for removal in &removals[..3] {
        assert_has(&world.cli(removal).await.err(), &["not_found"]);
    }
    assert_has(&world.cli(&["call", "knowledge_prune"]).await.ok(), &["Quarantined: 0 "]);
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
    assert_has(&import(&world, "state.json", &file).await.ok(), &["added 1 vote"]);
    assert_has(&world.cli(&downvote).await.err(), &["withdrew"]);
    assert_has(&import(&world, "state.json", &file).await.ok(), &["nothing new"]);
    assert_has(&state(&world).await, &["0 voted"]);
}
