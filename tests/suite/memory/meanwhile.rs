//! Calls that are made while a backup is written, or while `forget` writes the store anew.

use std::cell::Cell;
use std::fs;

use sha2::{Digest, Sha256};

use super::*;
use crate::support::files_under;

const TEXTS: u64 = 3_000;

/// A home whose history is many pages long. Every hundredth text is ada's.
async fn long_history(world: &World) -> Agent {
    let row = |table, key: String, value| json!({"table": table, "key": [key], "value": value}).to_string();
    let mut rows = vec![row("counter", "history".into(), json!(TEXTS))];
    rows.extend((1..=TEXTS).map(|number| {
        let (person, text) = if number % 100 == 0 { ("ada", "I live in Quay Lane") } else { ("bo", "Hello") };
        let text =
            json!({"platform": "moltbook", "ours": false, "person": person, "text": text, "at": world.now()});
        row("history", format!("{number:020}"), text)
    }));
    let header = json!({"moltkeeper_backup": 1, "store_format": 2});
    let trailer = json!({"records": rows.len(), "sha256": hex::encode(Sha256::digest(rows.concat()))});
    let path = world.folder().join("history.jsonl");
    fs::write(&path, format!("{header}\n{}\n{trailer}\n", rows.join("\n"))).unwrap();
    let agent = world.embed().await;
    agent.command(&["import", path.to_str().unwrap()]).await.ok();
    agent
}

/// Runs a command, and meanwhile sets one new key after another. Returns its data, and how many were set.
async fn beside_writes(agent: &Agent, words: &[&str]) -> (Value, usize) {
    let has_ended = Cell::new(false);
    let command = async {
        let answer = agent.command(words).await;
        has_ended.set(true);
        answer.data()
    };
    let writes = async {
        let mut count = 0;
        while !has_ended.get() {
            let (ns, key) = (format!("n{:04}", count / 50), format!("k{count:06}"));
            agent.ok("kv_set", json!({"ns": ns, "key": key, "value": count})).await;
            count += 1;
        }
        count
    };
    tokio::join!(command, writes)
}

/// How many of those writes a backup has. Each changed three tables, which have to agree.
fn writes_in(backup: &std::path::Path) -> usize {
    let text = fs::read_to_string(backup).unwrap();
    let lines: Vec<Value> = text.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let rows = |table: &'static str| lines.iter().filter(move |row| row["table"] == table);
    let counted = rows("kv.count").map(|row| row["value"].as_u64().unwrap() as usize).sum();
    for table in ["kv.entry", "kv.value"] {
        let keys = rows(table).map(|row| row["key"][1].as_str().unwrap().to_owned());
        assert!(keys.eq((0..counted).map(|number| format!("k{number:06}"))), "{table}");
    }
    counted
}

fn files_with_their_words(folder: &std::path::Path) -> Vec<String> {
    let mut files = files_under(folder);
    files.retain(|file| String::from_utf8_lossy(&fs::read(file).unwrap_or_default()).contains("Quay Lane"));
    files.iter().map(|file| file.display().to_string()).collect()
}

async fn assert_none_lost(world: &World, agent: Agent, written: usize) {
    let (agent, backup) = (world.restart(agent).await, world.folder().join("after.jsonl"));
    agent.command(&["export", backup.to_str().unwrap()]).await.ok();
    assert_eq!(writes_in(&backup), written);
    agent.command(&["repair"]).await.is("nothing_to_repair");
}

#[tokio::test]
async fn a_backup_has_the_state_at_its_start_and_the_store_every_later_write() {
    let world = World::with_clock().await;
    let (agent, backup) = (long_history(&world).await, world.folder().join("during.jsonl"));
    let (_, written) = beside_writes(&agent, &["export", backup.to_str().unwrap()]).await;
    assert!(writes_in(&backup) + 1 < written, "only {written} writes were made meanwhile");
    assert_none_lost(&world, agent, written).await;
}

#[tokio::test]
async fn forget_loses_no_write_and_outlasts_a_backup_that_began_before_it() {
    let world = World::with_clock().await;
    let agent = long_history(&world).await;
    world.advance(MINUTE);
    // What a crash in an earlier backup, and one in an earlier `forget`, would have left.
    fs::create_dir(world.home().join("store.new")).unwrap();
    for left in ["backups/.tmpA1b2C3", "store.new/db"] {
        fs::write(world.home().join(left), "I live in Quay Lane").unwrap();
    }
    let ((), (erased, written)) =
        tokio::join!(agent.keeper().run_due(), beside_writes(&agent, &["forget", "ada"]));
    assert_eq!(erased["texts"], TEXTS / 100);
    assert_eq!(files_with_their_words(&world.home()), [""; 0]);
    assert!(writes_in(&world.home().join("backups/latest.jsonl")) < written);
    assert_none_lost(&world, agent, written).await;
}

#[tokio::test]
async fn the_next_owner_finishes_a_forget_that_could_not_write_the_store_anew() {
    let world = World::with_clock().await;
    let (agent, obstacle) = (long_history(&world).await, world.home().join("store.new"));
    agent.keeper().run_due().await;
    fs::write(&obstacle, "A file, where the copy's folder has to go.").unwrap();
    agent.command(&["forget", "ada"]).await.failed();
    assert!(!files_with_their_words(&world.home()).is_empty());

    fs::remove_file(obstacle).unwrap();
    let agent = world.restart(agent).await;
    agent.keeper().run_due().await;
    assert_eq!(files_with_their_words(&world.home()), [""; 0]);
}

#[tokio::test]
async fn forget_reaches_a_store_that_is_a_link_to_another_folder() {
    let world = World::with_clock().await;
    long_history(&world).await.close().await;
    let (link, disk) = (world.home().join("store"), world.folder().join("disk"));
    fs::create_dir(&disk).unwrap();
    fs::rename(&link, disk.join("agent.db")).unwrap();
    std::os::unix::fs::symlink(disk.join("agent.db"), &link).unwrap();
    assert!(!files_with_their_words(&disk).is_empty());

    let agent = world.embed().await;
    agent.command(&["forget", "ada"]).await.has(json!({"texts": TEXTS / 100}));
    assert_eq!(files_with_their_words(&disk), [""; 0]);
    assert!(link.is_symlink());
    assert_eq!(fs::read_dir(&disk).unwrap().count(), 1);
}
