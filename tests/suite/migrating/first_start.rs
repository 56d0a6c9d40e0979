//! The import at the first start in the default home.

use std::fs;

use serde_json::json;

use super::other_files::BLOCKLIST;
use super::{COUNTS, NOTHING, STATE, many_posts, put, state};
use crate::support::{World, assert_has, assert_lacks};

const STATE_FILE: &str = ".config/moltbook/engagement-state.json";

async fn user_of_the_original(state: &str) -> World {
    let mut world = World::new().await;
    world.env.remove("MOLTKEEPER_HOME");
    put(&world, STATE_FILE, state);
    put(&world, "moltbook-mcp/blocklist.json", BLOCKLIST);
    world
}

#[tokio::test]
async fn the_first_start_imports_says_so_and_leaves_the_files_untouched() {
    let world = user_of_the_original(STATE).await;
    let agent = world.stdio().await;
    assert_has(&agent.ok("moltbook_state", json!({})).await, &["Session 13", COUNTS]);
    let taken = ["engagement-state.json", "4 seen posts", "2 blocked authors"];
    assert_has(&agent.ok("session_begin", json!({})).await, &taken);
    assert_has(&fs::read_to_string(world.home().join("owner.log")).unwrap(), &taken);
    assert_eq!(fs::read_to_string(world.folder().join(STATE_FILE)).unwrap(), STATE);

    put(&world, STATE_FILE, many_posts(3));
    world.cli(&["stop"]).await.ok();
    assert_has(&state(&world).await, &[COUNTS]);
    assert_lacks(&world.cli(&["status"]).await.ok(), &["Imported"]);
}

#[tokio::test]
async fn a_broken_file_is_named_and_does_not_stop_the_start() {
    let world = user_of_the_original(&STATE[..STATE.find("\"voted\"").unwrap()]).await;
    let status = world.cli(&["status"]).await.ok();
    assert_has(
        &status,
        &["engagement-state.json: not imported: line 10", "moltkeeper import", "2 blocked authors"],
    );
    assert_has(&state(&world).await, &[NOTHING]);
}

#[tokio::test]
async fn neither_the_sandbox_nor_another_home_imports_anything() {
    let mut world = user_of_the_original(STATE).await;
    assert_has(&world.cli(&["--sandbox", "call", "moltbook_state"]).await.ok(), &[NOTHING]);
    world.cli(&["--sandbox", "stop"]).await.ok();
    world.set("MOLTKEEPER_HOME", "~/elsewhere");
    assert_has(&state(&world).await, &[NOTHING]);
    world.cli(&["stop"]).await.ok();

    world.env.remove("MOLTKEEPER_HOME");
    assert_has(&state(&world).await, &[COUNTS]);
}

#[tokio::test]
async fn a_fresh_start_finds_nothing_already_here() {
    let world = user_of_the_original(STATE).await;
    put(&world, ".config/moltbook/rotation-state.json", r#"{"session_counter": 12, "rotation_index": 2}"#);
    let status = world.cli(&["status"]).await.ok();
    assert_has(&status, &["rotation-state.json: added 1 rotation position."]);
    assert_lacks(&status, &["already here"]);
}
