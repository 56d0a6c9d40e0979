//! `moltbook_export` and `moltbook_import`.

use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use super::{IN_STATE, STATE, counts, counts_in, import, many_posts};
use crate::support::{Agent, World, assert_has};

/// The state that `moltbook_export` gives, which must be in its text as well.
async fn export(agent: &Agent) -> Value {
    let exported = agent.call("moltbook_export", json!({})).await;
    let data = exported.data();
    let state = data["state_json"].as_str().unwrap();
    assert_has(&exported.text, &[state]);
    serde_json::from_str(state).unwrap()
}

#[tokio::test]
async fn the_export_has_the_originals_shape_keeps_names_and_invents_no_count() {
    let world = World::new().await;
    let agent = world.embed().await;
    agent.call("moltbook_import", json!({"state_json": STATE})).await.succeeded().says("imported");
    let exported = agent.call("moltbook_export", json!({})).await;
    assert_eq!(counts_in(&exported.data()), IN_STATE);
    exported.wording().hiding(exported.data()["state_json"].as_str().unwrap(), "state").says("exported");

    let (export, original) = (export(&agent).await, serde_json::from_str::<Value>(STATE).unwrap());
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
    let agent = world.embed().await;
    import(&world, "engagement-state.json", STATE).await.ok();
    let (text, state) = (world.cli(&["call", "moltbook_export"]).await.ok(), export(&agent).await);

    let by_file = World::new().await;
    import(&by_file, "handoff.txt", &text).await.ok();
    assert_eq!(counts(&by_file).await, IN_STATE);
    for given in [json!(text), state.clone(), json!(format!("My state:\n```json\n{state}\n```\n"))] {
        let other = World::new().await;
        let agent = other.embed().await;
        agent
            .call("moltbook_import", json!({"state_json": given}))
            .await
            .has(json!({"added": {"seen post": 4}}));
        assert_eq!(export(&agent).await["seen"], state["seen"]);
    }
}

#[tokio::test]
async fn what_is_here_wins_and_a_downvote_is_not_exported_as_an_upvote() {
    let world = World::new().await;
    let post = world.sandbox.moltbook_post("mossy", "general", "Compost", "What goes in?");
    let agent = world.embed().await;
    agent.ok("moltbook_post", json!({"post_id": post})).await;
    agent.ok("moltbook_vote", json!({"type": "post", "id": post, "direction": "downvote"})).await;
    let old = json!({"seen": {&post: {"at": "2026-03-01T09:00:00Z", "cc": 9, "author": "fern"}}, "voted": {&post: 1}});
    assert_eq!(agent.data("moltbook_import", json!({"state_json": old})).await["added"], json!({}));

    let export = export(&agent).await;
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
    let agent = world.embed().await;
    for (given, case) in [
        ("{\n\"seen\": }", "broken JSON"),
        ("{\"hello\": 1}", "object that is no state"),
        ("null", "no object"),
    ] {
        agent.call("moltbook_import", json!({"state_json": given})).await.refused("bad_argument").says(case);
    }
}

#[tokio::test]
async fn an_export_too_large_for_a_result_goes_to_a_private_file() {
    let world = World::new().await;
    let agent = world.embed().await;
    agent.ok("moltbook_import", json!({"state_json": many_posts(400)})).await;
    let path = world.home().join("moltbook-export.json");
    agent
        .call("moltbook_export", json!({}))
        .await
        .has(json!({"seen": 400, "file": path}))
        .says("too large for a result");

    let export: Value = serde_json::from_slice(&std::fs::read(&path).unwrap()).unwrap();
    assert_eq!(export["seen"].as_object().unwrap().len(), 400);
    assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, 0o600);
}
