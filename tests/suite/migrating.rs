//! Moving from the original: its files, and the two tools that carry its state.

use std::fs;

use crate::support::{Answer, World, assert_has};

const STATE: &str = include_str!("../fixtures/original/engagement-state.json");
const COUNTS: &str = "4 seen, 1 commented, 2 voted, 1 posts";
const NOTHING: &str = "0 seen, 0 commented, 0 voted, 0 posts";

fn put(world: &World, name: &str, content: impl AsRef<[u8]>) {
    let path = world.folder().join(name);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, content).unwrap();
}

/// Writes a file and imports it by its relative path.
async fn import(world: &World, name: &str, content: impl AsRef<[u8]>) -> Answer {
    put(world, name, content);
    world.cli(&["import", name]).await
}

async fn state(world: &World) -> String {
    world.cli(&["call", "moltbook_state"]).await.ok()
}

#[tokio::test]
async fn the_state_file_comes_in_whole_and_a_second_import_adds_nothing() {
    let world = World::new().await;
    let first = import(&world, "engagement-state.json", STATE).await.ok();
    assert_has(&first, &["2 votes, 4 seen posts, 1 comment, 1 own post, 1 browsed submolt, 1 held comment."]);
    assert_has(
        &import(&world, "engagement-state.json", STATE).await.ok(),
        &["nothing new; 10 records already"],
    );
    assert_has(
        &state(&world).await,
        &[
            "Session 13",
            COUNTS,
            "1 pending comment",
            "4 watched (2 engaged, 1 backed off), 1 deleted",
            "commented on p1",
            "7 calls, 1 error",
            "gardening 1/1",
            "mossy 1/1/1",
            "moltbook_post 31",
        ],
    );
}

#[tokio::test]
async fn a_broken_file_names_its_line_and_changes_nothing() {
    let world = World::new().await;
    let broken = STATE.replace("\"session\": 12,", "\"session\": 12");
    for name in ["engagement-state.json", "renamed.json"] {
        assert_has(&import(&world, name, &broken).await.err(), &[name, "not imported: line 14"]);
    }
    let cut = format!("4 seen\n\n{}", &STATE[..STATE.find("\"voted\"").unwrap()]);
    assert_has(&import(&world, "export.txt", cut).await.err(), &["line 12"]);
    assert_has(&import(&world, "engagement-state.json", "").await.err(), &["it is empty"]);
    assert_has(
        &import(&world, "engagement-state.json", "\n[]").await.err(),
        &["line 2: expected a JSON object"],
    );
    assert_has(&import(&world, "package.json", "{\"name\": \"x\"}").await.err(), &["not recognised"]);
    assert_has(&world.cli(&["import", "absent.json"]).await.err(), &["absent.json", "No such file"]);
    assert_has(&state(&world).await, &["Session 1 ", NOTHING]);
}

#[tokio::test]
async fn a_bad_record_is_reported_and_the_rest_comes_in() {
    let world = World::new().await;
    let file = r#"{"seen": {
        "p1": null,
        "../p2": "2026-03-01T09:00:00Z",
        "p3": {"at": "2026-03-01T09:00:00Z", "cc": "many"},
        "p4": "last Tuesday",
        "p5": "2026-03-01T09:00:00Z"},
        "voted": 7,
        "pendingComments": [{"post_id": "p1"}]}"#;
    assert_has(
        &import(&world, "state.json", file).await.ok(),
        &[
            "added 3 seen posts; 6 problems",
            "line 2: p1 in `seen` is null; left out",
            "line 3: expected an id",
            "line 4: `cc`",
            "line 5: expected a time",
            "line 7: `voted` is neither",
            "line 8: missing field `content`; left out",
        ],
    );
    assert_has(&state(&world).await, &["3 seen, 0 commented, 0 voted"]);
}
