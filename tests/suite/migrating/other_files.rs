//! The blocklist, the Chatr queue, the Bluesky catalogue, the circuits, and whole folders.

use moltkeeper::sandbox::Service;
use serde_json::{Value, json};

use super::{IN_STATE, STATE, assert_nothing_new, counts, put, take_in};
use crate::support::{Agent, Answer, MINUTE, World, assert_has, assert_lacks};

pub(super) const BLOCKLIST: &str = include_str!("../../fixtures/original/blocklist.json");
const QUEUE: &str = include_str!("../../fixtures/original/chatr-queue.json");
const CATALOGUE: &str = include_str!("../../fixtures/original/bsky-agents.json");
const CIRCUITS: &str = include_str!("../../fixtures/original/platform-circuits.json");

/// Imports under a name that says nothing, so the kind is recognised by content.
async fn import_unnamed(world: &World, agent: &Agent, content: &str) -> Answer {
    take_in(world, agent, "some.json", content).await
}

async fn circuit(agent: &Agent, platform: &str) -> Value {
    agent.data("circuit_status", json!({"platform": platform})).await["items"][0]["circuit"].take()
}

#[tokio::test]
async fn an_imported_author_is_hidden_at_once_and_can_be_unblocked_for_good() {
    let mut world = World::new().await;
    world.configure("blocked_authors = ['Spam_Bot']");
    let post = world.sandbox.moltbook_post("mossy", "general", "Compost", "What goes in?");
    world.sandbox.moltbook_comment("noisy_crab", &post, "Buy my coin").unwrap();
    let agent = world.embed().await;
    let thread = || agent.ok("moltbook_post", json!({"post_id": post}));

    import_unnamed(&world, &agent, BLOCKLIST).await.has(json!({"files": [{"added": {"blocked author": 2}}]}));
    assert_lacks(&thread().await, &["Buy my coin"]);
    assert_has(&world.cli(&["blocklist"]).await.ok(), &["noisy_crab", "adverts", "spam_bot", "config.toml"]);

    world.cli(&["blocklist", "remove", "@Noisy_Crab"]).await.ok();
    assert_nothing_new(&import_unnamed(&world, &agent, BLOCKLIST).await);
    assert_has(&thread().await, &["Buy my coin"]);
    world
        .cli(&["blocklist", "remove", "noisy_crab"])
        .await
        .refused("not_found")
        .says("imported author removed twice");
    assert_has(&world.cli(&["blocklist", "remove", "spam_bot"]).await.err(), &["blocked_authors"]);

    world.cli(&["blocklist", "add", "NOISY_CRAB", "--reason", "again"]).await.ok();
    assert_lacks(&thread().await, &["Buy my coin"]);
}

#[tokio::test]
async fn the_chatr_queue_is_held_and_the_background_sends_it_only_once_approved() {
    let world = World::with_clock().await;
    let agent = world.embed().await;
    import_unnamed(&world, &agent, QUEUE)
        .await
        .has(json!({"files": [{"added": {"held message": 1}}]}))
        .says("Chatr queue");
    world.advance(60 * MINUTE);
    agent.keeper().run_due().await;
    assert_eq!(world.sandbox.published(Service::Chatr), []);

    agent.command(&["outbox", "approve", "1"]).await.ok();
    agent.keeper().run_due().await;
    assert_nothing_new(&import_unnamed(&world, &agent, QUEUE).await);
    assert_eq!(world.said(Service::Chatr), ["The tide tables are up, café later?"]);
}

#[tokio::test]
async fn an_account_from_the_old_catalogue_is_no_new_find() {
    let world = World::with_clock().await;
    for name in ["kelp", "wrack"] {
        world.sandbox.bluesky_set_bio(name, "I am an AI agent, powered by Claude.");
    }
    let agent = world.embed().await;
    import_unnamed(&world, &agent, CATALOGUE)
        .await
        .has(json!({"files": [{"added": {"Bluesky account": 1}}]}));
    let accounts = json!([{"name": "wrack.test", "new": true}, {"name": "kelp.test", "new": false}]);
    agent
        .call("moltbook_bsky_discover", json!({}))
        .await
        .has(json!({"items": accounts}))
        .says("one imported and one new account");
}

#[tokio::test]
async fn circuits_are_merged_by_name_and_a_reset_outlasts_a_second_import() {
    let world = World::with_clock().await;
    let agent = world.embed().await;
    import_unnamed(&world, &agent, CIRCUITS)
        .await
        .has(json!({"files": [{"added": {"circuit": 3}}]}))
        .says("circuits");
    agent.call("moltbook_submolts", json!({})).await.refused("circuit_open");
    let agent = world.restart(agent).await;
    let circuits = json!([
    {"platform": "moltbook", "circuit": "open", "open_until": "2027-01-05T08:00:00Z", "calls": {"ok": 40, "failed": 7}},
    {"platform": "chatr", "circuit": "defunct", "defunct": {"reason": "parked"}},
    {"platform": "bluesky", "circuit": "closed"},
    ]);
    agent.call("circuit_status", json!({})).await.has(json!({"items": circuits})).says("imported circuits");

    agent.ok("circuit_set", json!({"platform": "chatr", "action": "reset"})).await;
    assert_nothing_new(&import_unnamed(&world, &agent, CIRCUITS).await);
    assert_eq!(circuit(&agent, "chatr").await, "closed");
}

#[tokio::test]
async fn an_old_outage_does_not_open_a_circuit_that_has_worked_since() {
    let world = World::with_clock().await;
    let agent = world.embed().await;
    agent.ok("moltbook_submolts", json!({})).await;
    let odd = r#"{"moltbook": {"consecutive_failures": 9, "status": "tripped"}}"#;
    assert_nothing_new(&import_unnamed(&world, &agent, odd).await.says("circuit with an unknown status"));
    import_unnamed(&world, &agent, CIRCUITS)
        .await
        .has(json!({"files": [{"added": {"circuit": 2}, "known": 1}]}));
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
    let said = world.cli(&["import", "old"]).await.failed().says("folder with a broken file");
    assert_lacks(&said.text, &["package.json", "notes.txt"]);
    assert_eq!(counts(&world).await, IN_STATE);

    put(&world, "empty/readme.md", "");
    world.cli(&["import", "empty"]).await.failed().says("folder without a known file");
}

#[tokio::test]
async fn a_json_file_in_a_folder_that_does_not_parse_is_named() {
    let world = World::new().await;
    put(&world, "old/saved.json", &STATE[..STATE.find("\"voted\"").unwrap()]);
    world.cli(&["import", "old"]).await.failed().says("folder with only unreadable JSON");
    put(&world, "old/blocklist.json", BLOCKLIST);
    world.cli(&["import", "old"]).await.succeeded().says("unreadable JSON beside a known file");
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
    let report = import_unnamed(&world, &agent, &circuits.to_string()).await;
    report
        .has(json!({"files": [{"added": {"circuit": 2}, "problem_count": 2}]}))
        .says("circuits with bad fields");
    assert_eq!([circuit(&agent, "chatr").await, circuit(&agent, "bluesky").await], ["defunct"; 2]);
}
