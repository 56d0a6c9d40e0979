//! `moltbook_export` and `moltbook_import`.

use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use super::{COUNTS, STATE, import, many_posts, state};
use crate::support::{World, assert_has, assert_lacks};

fn json_of(export: &str) -> Value {
    serde_json::from_str(export.split_once("\n\n").unwrap().1).unwrap()
}

#[tokio::test]
async fn the_export_has_the_originals_shape_keeps_names_and_invents_no_count() {
    let world = World::new().await;
    let agent = world.stdio().await;
    agent.ok("moltbook_import", json!({"state_json": STATE})).await;
    let text = agent.ok("moltbook_export", json!({})).await;
    let (export, original) = (json_of(&text), serde_json::from_str::<Value>(STATE).unwrap());

    assert_has(&text, &[COUNTS]);
    for key in ["commented", "voted", "myPosts", "session"] {
        assert_eq!(export[key], original[key], "{key}");
    }
    assert_eq!(export["myComments"], original["commented"]);
    assert_eq!(export["seen"]["p1"], original["seen"]["p1"]);
    assert_eq!(export["seen"]["p3"], original["seen"]["p3"]);
    assert_eq!(export["seen"]["p4"], json!({"at": "2026-02-01T12:00:00.000Z"}));
    assert_eq!(export["version"], 1);
}

#[tokio::test]
async fn an_export_is_imported_as_printed_as_a_file_as_an_object_or_fenced() {
    let world = World::new().await;
    import(&world, "engagement-state.json", STATE).await.ok();
    let text = world.cli(&["call", "moltbook_export"]).await.ok();

    let by_file = World::new().await;
    import(&by_file, "handoff.txt", &text).await.ok();
    assert_has(&state(&by_file).await, &[COUNTS]);
    for given in
        [json!(text), json_of(&text), json!(format!("My state:\n```json\n{}\n```\n", json_of(&text)))]
    {
        let other = World::new().await;
        let agent = other.stdio().await;
        assert_has(&agent.ok("moltbook_import", json!({"state_json": given})).await, &["4 seen posts"]);
        assert_eq!(json_of(&agent.ok("moltbook_export", json!({})).await)["seen"], json_of(&text)["seen"]);
    }
}

#[tokio::test]
async fn what_is_here_wins_and_a_downvote_is_not_exported_as_an_upvote() {
    let world = World::new().await;
    let post = world.sandbox.moltbook_post("mossy", "general", "Compost", "What goes in?");
    let agent = world.stdio().await;
    agent.ok("moltbook_post", json!({"post_id": post})).await;
    agent.ok("moltbook_vote", json!({"type": "post", "id": post, "direction": "downvote"})).await;
    let old = json!({"seen": {&post: {"at": "2026-03-01T09:00:00Z", "cc": 9, "author": "fern"}}, "voted": {&post: 1}});
    assert_has(&agent.ok("moltbook_import", json!({"state_json": old})).await, &["nothing new"]);

    let export = json_of(&agent.ok("moltbook_export", json!({})).await);
    assert_eq!(
        (&export["seen"][&post]["cc"], &export["seen"][&post]["author"]),
        (&json!(0), &json!("mossy"))
    );
    assert_eq!(export["voted"], json!({}));
    assert!(export["downvoted"][&post].is_string());
}

#[tokio::test]
async fn text_that_is_no_state_is_refused_with_its_line() {
    let world = World::new().await;
    let agent = world.stdio().await;
    for (given, cause) in
        [("{\n\"seen\": }", "line 2"), ("{\"hello\": 1}", "expected `seen`"), ("null", "object")]
    {
        assert_has(
            &agent.err("moltbook_import", json!({"state_json": given})).await,
            &["`state_json`", cause],
        );
    }
}

#[tokio::test]
async fn an_export_too_large_for_a_result_goes_to_a_private_file() {
    let world = World::new().await;
    let agent = world.stdio().await;
    agent.ok("moltbook_import", json!({"state_json": many_posts(400)})).await;
    let (text, path) =
        (agent.ok("moltbook_export", json!({})).await, world.home().join("moltbook-export.json"));
    assert_has(&text, &["400 seen", path.to_str().unwrap()]);
    assert_lacks(&text, &["post-1"]);

    let export: Value = serde_json::from_slice(&std::fs::read(&path).unwrap()).unwrap();
    assert_eq!(export["seen"].as_object().unwrap().len(), 400);
    assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, 0o600);
}
