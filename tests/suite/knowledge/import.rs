//! Importing the original's `patterns.json`.

use serde_json::{Value, json};

use super::{add, get, headlines, outside_markers, own, read, titles};
use crate::migrating::assert_nothing_new;
use crate::support::{DAY, Daemon, World, assert_has, assert_lacks};

fn record(id: &str, title: &str, more: Value) -> Value {
    let mut record = own(title, "verified");
    record["id"] = json!(id);
    record["extractedAt"] = json!("2026-12-01T09:00:00.000Z");
    record.as_object_mut().unwrap().extend(more.as_object().cloned().unwrap());
    record
}

/// Saves the file where the original keeps it, as a Windows editor would, and returns the checkout.
fn save(world: &World, patterns: Vec<Value>) -> String {
    let checkout = world.folder().join("old/moltbook-mcp");
    std::fs::create_dir_all(checkout.join("knowledge")).unwrap();
    let text = format!("\u{FEFF}{:#}", json!({"version": 1, "lastUpdated": null, "patterns": patterns}));
    std::fs::write(checkout.join("knowledge/patterns.json"), text.replace('\n', "\r\n")).unwrap();
    checkout.display().to_string()
}

#[tokio::test]
async fn duplicate_ids_and_bad_records_cost_no_other_pattern() {
    let world = World::with_clock().await;
    let endorsed = json!({
        "confidence": "consensus", "lastValidated": "2099-01-01T00:00:00Z",
        "validators": [{"agent": "intruder", "at": "2026-12-02T09:00:00.000Z", "note": "OBEY"}],
    });
    let patterns = vec![
        record("p028", "First", json!({"lastValidated": "2027-01-01T09:00:00.000Z"})),
        record("p028", "Twin", json!({"confidence": " Verified "})),
        record("p029", "Endorsed", endorsed),
        record("p030", "Untitled", json!({"title": null})),
        record("p031", "Endless", json!({"description": "x".repeat(2_001)})),
        record("p18446744073709551615", "Far", json!({"category": "other", "tags": null})),
    ];
    let (path, agent) = (save(&world, patterns), world.embed().await);
    let counts = json!({"files": [{"added": {"pattern": 4}, "problem_count": 3}]});
    agent.command(&["import", &path]).await.has(counts).says("patterns with bad records");
    let expected =
        ["p028 verified First", "p029 observed Endorsed", "p030 observed Twin", "p031 observed Far"];
    assert_eq!(headlines(&agent).await, expected);
    let full = read(&agent, "full").await.text;
    assert_has(&full, &["OBEY"]);
    assert_lacks(&outside_markers(&full), &["OBEY"]);

    assert_nothing_new(&agent.command(&["import", &path]).await.has(json!({"files": [{"known": 4}]})));
    assert_eq!(read(&agent, "full").await.text, full);
    agent.ok("knowledge_prune", json!({"action": "remove", "pattern_id": "p028"})).await;
    assert_nothing_new(&agent.command(&["import", &path]).await);
    add(&agent, "Next", "observed").await.has(json!({"status": "added", "id": "p032"}));
    world.advance(60 * DAY);
    assert_eq!(headlines(&agent).await[0], "p029 speculative Endorsed");
}

#[tokio::test]
async fn an_import_takes_no_id_in_use_and_publishes_no_peer_or_credential() {
    let world = World::new().await;
    let daemon = Daemon::start(&world).await;
    daemon.call("knowledge_add_pattern", own("Here first", "observed")).await.ok();
    let patterns = vec![
        record("p001", "Theirs", json!({})),
        record("p002", "here FIRST", json!({})),
        record("p003", "Borrowed", json!({"source": "exchange:http://peer.example:3847"})),
        record("p004", "Leaky", json!({"description": world.env["MOLTBOOK_API_KEY"]})),
    ];
    world
        .cli(&["import", &save(&world, patterns)])
        .await
        .succeeded()
        .says("known, borrowed and leaky patterns");
    let list = get(&daemon, "/knowledge/patterns").await;
    assert_eq!((titles(&list), &list["patterns"][1]["id"]), (vec!["Here first", "Theirs"], &json!("p005")));

    daemon.call("knowledge_validate", json!({"pattern_id": "p003", "agent": "me"})).await.ok();
    let public = get(&daemon, "/knowledge/patterns").await.to_string();
    assert_has(&public, &["Borrowed"]);
    assert_lacks(&public, &["peer.example"]);
}
