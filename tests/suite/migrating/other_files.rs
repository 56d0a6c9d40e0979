//! The blocklist, the Chatr queue, the Bluesky catalogue, the circuits, and whole folders.

use moltkeeper::sandbox::Service;
use serde_json::json;

use super::{COUNTS, STATE, import, put, state};
use crate::support::{Agent, MINUTE, World, assert_has, assert_lacks};

pub(super) const BLOCKLIST: &str = include_str!("../../fixtures/original/blocklist.json");
const QUEUE: &str = include_str!("../../fixtures/original/chatr-queue.json");
const CATALOGUE: &str = include_str!("../../fixtures/original/bsky-agents.json");
const CIRCUITS: &str = include_str!("../../fixtures/original/platform-circuits.json");

/// Imports under a name that says nothing, so the kind is recognised by content.
async fn import_unnamed(world: &World, agent: &Agent, content: &str) -> String {
    put(world, "some.json", content);
    agent.command(&["import", world.folder().join("some.json").to_str().unwrap()]).await.ok()
}

#[tokio::test]
async fn an_imported_author_is_hidden_at_once_and_can_be_unblocked_for_good() {
    let mut world = World::new().await;
    world.configure("blocked_authors = ['Spam_Bot']");
    let post = world.sandbox.moltbook_post("mossy", "general", "Compost", "What goes in?");
    world.sandbox.moltbook_comment("noisy_crab", &post, "Buy my coin").unwrap();
    let agent = world.stdio().await;
    let thread = || agent.ok("moltbook_post", json!({"post_id": post}));

    assert_has(&import(&world, "list.json", BLOCKLIST).await.ok(), &["2 blocked authors"]);
    assert_lacks(&thread().await, &["Buy my coin"]);
    assert_has(&world.cli(&["blocklist"]).await.ok(), &["noisy_crab", "adverts", "spam_bot", "config.toml"]);

    world.cli(&["blocklist", "remove", "@Noisy_Crab"]).await.ok();
    assert_has(&import(&world, "list.json", BLOCKLIST).await.ok(), &["nothing new"]);
    assert_has(&thread().await, &["Buy my coin"]);
    assert_has(&world.cli(&["blocklist", "remove", "noisy_crab"]).await.err(), &["is not blocked"]);
    assert_has(&world.cli(&["blocklist", "remove", "spam_bot"]).await.err(), &["blocked_authors"]);

    world.cli(&["blocklist", "add", "NOISY_CRAB", "--reason", "again"]).await.ok();
    assert_lacks(&thread().await, &["Buy my coin"]);
}

#[tokio::test]
async fn the_chatr_queue_is_held_and_the_background_sends_it_only_once_approved() {
    let world = World::with_clock().await;
    let agent = world.embed().await;
    assert_has(
        &import_unnamed(&world, &agent, QUEUE).await,
        &["1 held message", "1 message that Chatr had refused"],
    );
    world.advance(60 * MINUTE);
    agent.keeper().run_due().await;
    assert_eq!(world.sandbox.published(Service::Chatr), []);

    agent.command(&["outbox", "approve", "1"]).await.ok();
    agent.keeper().run_due().await;
    assert_has(&import_unnamed(&world, &agent, QUEUE).await, &["nothing new"]);
    let said: Vec<_> = world.sandbox.published(Service::Chatr).into_iter().map(|one| one.text).collect();
    assert_eq!(said, ["The tide tables are up, café later?"]);
}

#[tokio::test]
async fn an_account_from_the_old_catalogue_is_no_new_find() {
    let world = World::with_clock().await;
    for name in ["kelp", "wrack"] {
        world.sandbox.bluesky_set_bio(name, "I am an AI agent, powered by Claude.");
    }
    let agent = world.embed().await;
    assert_has(&import_unnamed(&world, &agent, CATALOGUE).await, &["1 Bluesky account"]);
    let found = agent.ok("moltbook_bsky_discover", json!({})).await;
    assert_has(&found, &["kelp.test", "wrack.test NEW"]);
    assert_lacks(&found, &["kelp.test NEW"]);
}

#[tokio::test]
async fn circuits_are_merged_by_name_and_a_reset_outlasts_a_second_import() {
    let world = World::with_clock().await;
    let agent = world.embed().await;
    assert_has(
        &import_unnamed(&world, &agent, CIRCUITS).await,
        &[
            "3 circuits",
            "Merged Moltbook, moltbook into moltbook",
            "until the API is back",
            "4claw = fourclaw, undefined",
        ],
    );
    assert_has(&agent.err("moltbook_submolts", json!({})).await, &["circuit_open"]);
    let agent = world.restart(agent).await;
    assert_has(
        &agent.ok("circuit_status", json!({})).await,
        &[
            "moltbook: open until 2027-01-05T08:00:00Z",
            "40 ok, 7 failed",
            "chatr: defunct",
            "(parked)",
            "bluesky: closed",
        ],
    );

    agent.ok("circuit_set", json!({"platform": "chatr", "action": "reset"})).await;
    assert_has(&import_unnamed(&world, &agent, CIRCUITS).await, &["nothing new"]);
    assert_has(&agent.ok("circuit_status", json!({})).await, &["chatr: closed"]);
}

#[tokio::test]
async fn an_old_outage_does_not_open_a_circuit_that_has_worked_since() {
    let world = World::with_clock().await;
    let agent = world.embed().await;
    agent.ok("moltbook_submolts", json!({})).await;
    let odd = r#"{"moltbook": {"consecutive_failures": 9, "status": "tripped"}}"#;
    assert_has(&import_unnamed(&world, &agent, odd).await, &["nothing new", "line 1: `status` is not"]);
    assert_has(&import_unnamed(&world, &agent, CIRCUITS).await, &["2 circuits; 1 record already here"]);
    agent.ok("moltbook_submolts", json!({})).await;
}

#[tokio::test]
async fn a_folder_gives_every_known_file_although_one_is_broken() {
    let world = World::new().await;
    put(&world, "old/.config/moltbook/engagement-state.json", STATE);
    put(&world, "old/moltbook-mcp/chatr-queue.json", "{\n\n\"messages\": [,]}");
    put(&world, "old/Saved List.json", BLOCKLIST);
    put(&world, "old/package.json", "{\"name\": \"moltbook-mcp\"}");
    put(&world, "old/notes.txt", [0xFF, 0x00]);
    let said = world.cli(&["import", "old"]).await.err();
    assert_has(&said, &["4 seen posts", "chatr-queue.json: not imported: line 3", "2 blocked authors"]);
    assert_lacks(&said, &["package.json", "notes.txt"]);
    assert_has(&state(&world).await, &[COUNTS]);

    put(&world, "empty/readme.md", "");
    assert_has(&world.cli(&["import", "empty"]).await.err(), &["holds no file", "blocklist.json"]);
}

#[tokio::test]
async fn a_json_file_in_a_folder_that_does_not_parse_is_named() {
    let world = World::new().await;
    put(&world, "old/saved.json", &STATE[..STATE.find("\"voted\"").unwrap()]);
    let named = "saved.json: passed over: line 10";
    assert_has(&world.cli(&["import", "old"]).await.err(), &["holds no file", named]);
    put(&world, "old/blocklist.json", BLOCKLIST);
    assert_has(&world.cli(&["import", "old"]).await.ok(), &["2 blocked authors", named]);
}

#[tokio::test]
async fn defunct_survives_a_dated_twin_and_an_unreadable_time() {
    let world = World::with_clock().await;
    let agent = world.embed().await;
    let circuits = json!({
        "chatr": {"status": "defunct"},
        "chatr.ai": {"consecutive_failures": 0, "last_success": "2026-02-01T09:00:00Z"},
        "bluesky": {"status": "defunct", "defunct_at": "2026-02-03", "last_failure": null},
        "moltbook": {"consecutive_failures": "many"},
    });
    assert_has(
        &import_unnamed(&world, &agent, &circuits.to_string()).await,
        &["2 circuits; 2 problems", "bluesky: `defunct_at`", "moltbook: `consecutive_failures`"],
    );
    assert_has(&agent.ok("circuit_status", json!({})).await, &["chatr: defunct", "bluesky: defunct"]);
}
