//! The import at the first start in the default home.

use std::fs;

use serde_json::json;

use super::other_files::BLOCKLIST;
use super::{IN_STATE, STATE, counts, counts_in, many_posts, put};
use crate::support::{Wording, World};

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
    agent
        .call("moltbook_state", json!({"format": "compact"}))
        .await
        .succeeded()
        .says("imported state in one line");
    let briefing = agent.call("session_begin", json!({})).await.succeeded();
    briefing.wording().about("engagement-state.json").says("first start has imported");
    let log = fs::read_to_string(world.home().join("owner.log")).unwrap();
    Wording::of("owner-log", &log).about(".json").says("first start has imported");
    assert_eq!(fs::read_to_string(world.folder().join(STATE_FILE)).unwrap(), STATE);

    put(&world, STATE_FILE, many_posts(3));
    world.cli(&["stop"]).await.ok();
    assert_eq!(counts(&world).await, IN_STATE);
    assert_eq!(world.cli(&["status", "--json"]).await.json()["notices"], json!([]));
}

#[tokio::test]
async fn a_broken_file_is_named_and_does_not_stop_the_start() {
    let world = user_of_the_original(&STATE[..STATE.find("\"voted\"").unwrap()]).await;
    world.cli(&["status"]).await.succeeded().wording().about(".json").says("first start met a broken file");
    assert_eq!(counts(&world).await, [0; 4]);
}

#[tokio::test]
async fn neither_the_sandbox_nor_another_home_imports_anything() {
    let mut world = user_of_the_original(STATE).await;
    let sandboxed = world.cli(&["--sandbox", "call", "--json", "moltbook_state"]).await.json();
    assert_eq!(counts_in(&sandboxed["data"]), [0; 4]);
    world.cli(&["--sandbox", "stop"]).await.ok();
    world.set("MOLTKEEPER_HOME", "~/elsewhere");
    assert_eq!(counts(&world).await, [0; 4]);
    world.cli(&["stop"]).await.ok();

    world.env.remove("MOLTKEEPER_HOME");
    assert_eq!(counts(&world).await, IN_STATE);
}

#[tokio::test]
async fn a_fresh_start_finds_nothing_already_here() {
    let world = user_of_the_original(STATE).await;
    put(&world, ".config/moltbook/rotation-state.json", r#"{"session_counter": 12, "rotation_index": 2}"#);
    world
        .cli(&["status"])
        .await
        .succeeded()
        .wording()
        .about("rotation-state.json")
        .says("first start with a rotation");
}
