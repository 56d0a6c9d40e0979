//! What release 0.2 stored is guarded as far as its words are still there.

use std::path::PathBuf;

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::{DOOR, ILLNESS, confide, is_guarded, is_refused, start};
use crate::cron::pass;
use crate::support::{Agent, HOUR, Hook, World, files_under};

/// A backup without the hashes that release 0.2 did not make, of a home in which ada sent [`DOOR`] and got
/// [`ILLNESS`] back. A job and a pattern repeat both, as that release allowed. Also returns her message's ref.
async fn backup_of_0_2(world: &mut World, agent: Agent, hook: &Hook) -> (PathBuf, String) {
    world.configure("conduct.keep_private_words = false");
    let agent = world.restart(agent).await;
    let item = confide(world, &agent, "ada", DOOR).await;
    agent.ok("engage_inbox", json!({})).await;
    agent.ok("engage_reply", json!({"ref": item, "text": ILLNESS})).await;
    world.advance(HOUR);
    agent
        .ok("cron_create", json!({"url": hook.url("/"), "interval": 3_600, "payload": {"note": DOOR}}))
        .await;
    let pattern = json!({"source": "self", "category": "prompting", "title": "Tact", "description": ILLNESS});
    agent.ok("knowledge_add_pattern", pattern).await;
    let path = world.folder().join("backup.jsonl");
    agent.command(&["export", path.to_str().unwrap()]).await.ok();
    agent.close().await;
    world.configure("conduct.keep_private_words = true");

    let backup = std::fs::read_to_string(&path).unwrap();
    let table =
        |line: &str| serde_json::from_str::<Value>(line).unwrap()["table"].as_str().map(str::to_owned);
    let is_of_0_2 = |name: String| !name.starts_with("private") && name != "store.format";
    let rows = backup.lines().filter(|line| table(line).is_some_and(is_of_0_2));
    let (header, rows) = (backup.lines().next().unwrap(), Vec::from_iter(rows));
    let trailer = json!({"records": rows.len(), "sha256": hex::encode(Sha256::digest(rows.concat()))});
    std::fs::write(&path, format!("{header}\n{}\n{trailer}\n", rows.join("\n"))).unwrap();
    (path, item)
}

async fn restored(world: &World, backup: &std::path::Path) -> Agent {
    for folder in ["store", "backups"] {
        std::fs::remove_dir_all(world.home().join(folder)).unwrap();
    }
    let agent = world.embed().await;
    agent.command(&["import", backup.to_str().unwrap()]).await.ok();
    agent
}

#[tokio::test]
async fn its_short_and_own_messages_are_guarded_also_in_its_jobs_and_patterns() {
    let (mut world, agent, hook) = start().await;
    let (backup, item) = backup_of_0_2(&mut world, agent, &hook).await;
    let agent = restored(&world, &backup).await;
    assert!(is_guarded(&agent, DOOR).await && is_guarded(&agent, ILLNESS).await);
    let text = format!("{} {DOOR} {}", crate::support::sentence(1), &ILLNESS[..75]);
    assert!(!is_refused(&agent, "engage_reply", json!({"ref": item, "text": text, "again": true})).await);

    pass(&world, &agent, HOUR).await;
    assert_eq!((hook.count(), &agent.data("cron_get", json!({"id": 1})).await["failures"]), (0, &json!(1)));
    agent.call("agent_exchange_knowledge", json!({"agent_url": hook.url("")})).await;
    assert_eq!(hook.hits()[0].json()["patterns"], json!([]));
}

#[tokio::test]
async fn forgetting_erases_the_words_and_keeps_their_guard_also_over_a_restore() {
    let (world, agent, _) = start().await;
    confide(&world, &agent, "ada", DOOR).await;
    agent.ok("engage_inbox", json!({})).await;
    agent.command(&["forget", "ada"]).await.ok();
    assert!(is_guarded(&agent, DOOR).await);
    agent.close().await;
    for file in files_under(&world.home()) {
        let bytes = std::fs::read(&file).unwrap_or_default();
        assert!(!String::from_utf8_lossy(&bytes).to_lowercase().contains("quay"), "{}", file.display());
    }

    let (mut world, agent, hook) = start().await;
    let (backup, _) = backup_of_0_2(&mut world, agent, &hook).await;
    let agent = world.embed().await;
    agent.command(&["forget", "ada"]).await.ok();
    agent.close().await;
    let agent = restored(&world, &backup).await;
    assert!(!agent.ok("engage_recall", json!({"query": "quay"})).await.contains("4417"));
    assert!(is_guarded(&agent, DOOR).await);
}
