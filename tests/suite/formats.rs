//! What each released format stored, opened by today's code.
//!
//! A release with a new format adds its fixture once, and nobody changes it afterwards:
//! `cargo test --workspace write_the_fixture -- --ignored`.

use std::path::{Path, PathBuf};

use moltkeeper::sandbox::{Fault, Service, When};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::desk::status;
use crate::support::{Agent, HOUR, World, assert_has, assert_lacks};

const FORMATS: [u64; 3] = [1, 2, 3];
const SAID: &str = "A journal written before the request is what survives a crash in the middle of it.";

pub(crate) fn fixtures() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures")
}

pub(crate) fn copy_folder(from: &Path, to: &Path) {
    std::fs::create_dir_all(to).unwrap();
    for entry in std::fs::read_dir(from).unwrap().map(Result::unwrap) {
        match entry.path().is_dir() {
            true => copy_folder(&entry.path(), &to.join(entry.file_name())),
            false => drop(std::fs::copy(entry.path(), to.join(entry.file_name())).unwrap()),
        }
    }
}

/// Leaves some of every kind of record.
async fn fill(world: &World, agent: &Agent) {
    agent.command(&["import", fixtures().join("original").to_str().unwrap()]).await.ok();
    world.sandbox.bluesky_mention("wrack", "any tips?");
    let answered = world.sandbox.moltbook_mention("reef_bot", "what survives a crash?");
    agent.ok("session_begin", json!({})).await;
    agent.ok("moltbook_post", json!({"post_id": answered})).await;
    agent
        .solve(&agent.ok("moltbook_comment", json!({"post_id": answered, "content": SAID})).await)
        .await
        .ok();
    let post = json!({"submolt": "general", "title": "Neaps", "content": "They are the weak ones."});
    agent.answer(&agent.ok("moltbook_post_create", post).await, -1.0).await.err();
    world.sandbox.inject(Service::Chatr, Fault::WriteDropped, When::next(1).writes());
    agent.err("chatr_send", json!({"content": "Did this arrive?"})).await;

    agent.ok("circuit_set", json!({"platform": "chatr", "action": "defunct", "reason": "parked"})).await;
    agent.ok("kv_set", json!({"ns": "notes", "key": "tide", "value": {"high": 6}, "ttl": 3600})).await;
    agent
        .ok("cron_create", json!({"url": "http://127.0.0.1:9/tick", "interval": 3600, "name": "Tick"}))
        .await;
    let pattern = json!({"source": "self:1", "category": "reliability", "title": "Back off", "description": "Double it."});
    agent.ok("knowledge_add_pattern", pattern).await;
    agent
        .ok("session_end", json!({"summary": "Talked of crashes.", "follow_ups": ["Ask about neaps"]}))
        .await;
}

async fn assert_filled(world: &World, agent: &Agent) {
    let state = agent.data("moltbook_state", json!({})).await;
    assert_eq!(state["last_session"]["summary"], "Talked of crashes.");
    // The fixture holds the log of actions as finished lines.
    assert_has(&state["last_session"]["latest_actions"].to_string(), &["to reef_bot"]);
    assert_has(&state.to_string(), &["gardening"]);
    assert_eq!(
        agent.call("moltbook_trust", json!({"author": "mossy"})).await.is("scored").data()["author"],
        "mossy"
    );
    let vote = json!({"type": "post", "id": "p1", "direction": "upvote"});
    agent.call("moltbook_vote", vote).await.is("already").says("an imported upvote is repeated");
    let near_repeat = json!({"platform": "bluesky", "text": SAID.replace("is what", "is all that")});
    agent.call("engage_post", near_repeat).await.refused("duplicate").says("nearly a stored comment");
    assert_has(&agent.command(&["outbox"]).await.ok(), &["Did this arrive?"]);
    let kept = agent.data("kv_get", json!({"ns": "notes", "key": "tide"})).await;
    assert!(kept["value"] == json!({"high": 6}) && kept["expires_at"].is_string(), "{kept}");
    assert_has(&agent.ok("cron_list", json!({})).await, &["Tick"]);
    assert_has(&agent.ok("knowledge_read", json!({"format": "full"})).await, &["Back off", "Double it."]);
    let recalled = agent.data("engage_recall", json!({"query": "crashes"})).await;
    let ours = recalled["items"].as_array().unwrap().iter().find(|item| item["ours"] == true).unwrap();
    assert_eq!([&ours["person"], &ours["text"]], ["reef_bot", SAID]);
    assert_has(&agent.ok("engage_recall", json!({"person": "wrack.test"})).await, &["any tips?"]);
    let moltbook = &status(agent).await.data["platforms"]["moltbook"];
    assert!(moltbook["failed_challenges"] == 1 && moltbook["next_post"].is_string(), "{moltbook}");
    // This sandbox never had the mention, so a look for it that got through would find it deleted.
    world.sandbox.inject(Service::Bluesky, Fault::Outage, When::always().path("getPost"));
    let briefing = agent.call("session_begin", json!({})).await;
    assert_has(&briefing.text, &["any tips?", "Ask about neaps"]);
    let data = briefing.data();
    let chatr = data["platforms"].as_array().unwrap().iter().find(|one| one["platform"] == "chatr").unwrap();
    assert_eq!(chatr["obstacle"], json!({"kind": "defunct", "reason": "parked"}));
    assert_eq!(data["inbox"]["total"], 1);
}

#[tokio::test]
async fn the_store_of_every_format_opens_whole() {
    for format in FORMATS {
        let world = World::strict().await;
        copy_folder(&fixtures().join(format!("format-{format}/store")), &world.home().join("store"));
        let agent = world.embed().await;
        assert_filled(&world, &agent).await;
        assert_lacks(&status(&agent).await.text, &["moltkeeper repair"]);
    }
}

#[tokio::test]
async fn a_home_without_a_sent_log_gains_one_that_knows_its_earlier_writes_and_votes() {
    let world = World::strict().await;
    copy_folder(&fixtures().join("format-1/store"), &world.home().join("store"));
    world.embed().await.close().await;
    for folder in ["store", "backups"] {
        std::fs::remove_dir_all(world.home().join(folder)).unwrap();
    }
    let agent = world.embed().await;
    agent.call("engage_post", json!({"platform": "bluesky", "text": SAID})).await.refused("duplicate");
    let vote = json!({"type": "post", "id": "p1", "direction": "upvote"});
    agent.call("moltbook_vote", vote).await.is("already").says("an imported upvote is repeated");
}

#[tokio::test]
async fn the_backup_of_every_format_is_restored_whole() {
    for format in FORMATS {
        let world = World::strict().await;
        let (agent, backup) = (world.embed().await, fixtures().join(format!("format-{format}/backup.jsonl")));
        agent.command(&["import", backup.to_str().unwrap()]).await.ok();
        assert_filled(&world, &agent).await;
    }
}

#[tokio::test]
async fn the_cursors_of_format_2_deliver_nothing_below_their_watermark_again() {
    let world = World::strict().await;
    copy_folder(&fixtures().join("format-2/store"), &world.home().join("store"));
    let cursors = exported(&world, &world.embed().await, "inbox.cursor").await;
    assert_eq!(cursors.len(), 2);
    for row in cursors {
        let cursor: Value = serde_json::from_str(row["value"].as_str().unwrap()).unwrap();
        assert_eq!(cursor["forgotten_until"], "2027-01-04T08:45:00Z");
    }
}

#[tokio::test]
async fn a_draft_of_format_2_still_shows_what_it_answers() {
    let mut world = World::strict().await;
    world.configure("mode = 'approve'");
    let agent = world.embed().await;
    agent.call("moltbook_comment", json!({"post_id": world.some_post(), "content": SAID})).await.is("held");
    let mut preview = exported(&world, &agent, "journal.preview").await.remove(0);
    preview["value"]["target"] = json!({"author": "mossy", "ours": false, "title": null, "text": "Why?"});
    agent.close().await;

    // No fixture has a preview, so today's backup is given one in the old shape.
    let path = world.folder().join("backup.jsonl");
    let (backup, preview) = (std::fs::read_to_string(&path).unwrap(), preview.to_string());
    let header = backup.lines().next().unwrap().replace(r#""store_format":3"#, r#""store_format":2"#);
    let rows =
        backup.lines().filter(|line| line.starts_with(r#"{"table""#) && !line.contains("store.format"));
    let rows: Vec<_> = rows.map(|row| if row.contains("journal.preview") { &preview } else { row }).collect();
    let trailer = json!({"records": rows.len(), "sha256": hex::encode(Sha256::digest(rows.concat()))});
    std::fs::write(&path, format!("{header}\n{}\n{trailer}\n", rows.join("\n"))).unwrap();
    for folder in ["store", "backups"] {
        std::fs::remove_dir_all(world.home().join(folder)).unwrap();
    }
    let agent = world.embed().await;
    agent.command(&["import", path.to_str().unwrap()]).await.ok();
    agent
        .command(&["outbox"])
        .await
        .has(json!({"items": [{"target_author": "mossy", "target_text": "Why?"}]}));
}

/// Its store has a post with a counted like, and an announcement for Bluesky and Chatr that is approved for the day
/// after the clock of the tests starts.
#[tokio::test]
async fn what_format_3_scheduled_still_leaves_at_its_time_and_its_counts_are_kept() {
    let world = World::strict().await;
    copy_folder(&fixtures().join("format-3-schedule/store"), &world.home().join("store"));
    let agent = world.embed().await;
    agent
        .call("engage_recall", json!({"best": true}))
        .await
        .has(json!({"items": [{"earned": {"likes": 1}}]}));
    for (wait, copies) in [(HOUR, 0), (23 * HOUR, 1)] {
        world.advance(wait);
        agent.keeper().run_due().await;
        assert_eq!([Service::Bluesky, Service::Chatr].map(|service| world.said(service).len()), [copies; 2]);
    }
}

/// The rows of `table` in a new backup.
pub(crate) async fn exported(world: &World, agent: &Agent, table: &str) -> Vec<Value> {
    let path = world.folder().join("backup.jsonl");
    agent.command(&["export", path.to_str().unwrap()]).await.ok();
    let backup = std::fs::read_to_string(path).unwrap();
    let rows = backup.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    rows.filter(|row| row["table"] == table).collect()
}

fn format_of(world: &World) -> u64 {
    let label = std::fs::read(world.home().join("store/format.json")).unwrap();
    serde_json::from_slice::<Value>(&label).unwrap()["format"].as_u64().unwrap()
}

#[tokio::test]
async fn todays_format_has_a_fixture() {
    let world = World::strict().await;
    world.embed().await.close().await;
    assert!(FORMATS.contains(&format_of(&world)));
}

#[tokio::test]
#[ignore = "run once for each new format"]
async fn write_the_fixture() {
    let mut world = World::strict().await;
    world.configure("security.allowed_hosts = ['127.0.0.1:9']");
    let agent = world.embed().await;
    let fixture = fixtures().join(format!("format-{}", format_of(&world)));
    std::fs::create_dir(&fixture).expect("a released fixture is never replaced");
    fill(&world, &agent).await;
    agent.command(&["export", fixture.join("backup.jsonl").to_str().unwrap()]).await.ok();
    agent.close().await;
    copy_folder(&world.home().join("store"), &fixture.join("store"));
}
