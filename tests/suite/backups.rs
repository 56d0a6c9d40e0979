//! Backups, and a store that is full, damaged or too new.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use moltkeeper::sandbox::Service;
use serde_json::json;

use crate::migrating::{COUNTS, NOTHING, STATE, import, many_posts, put, state};
use crate::support::{Answer, HOUR, MINUTE, World, assert_has, assert_lacks};

/// A world whose store holds the sample state, and the text of its backup.
async fn backed_up() -> (World, String) {
    let world = World::new().await;
    import(&world, "engagement-state.json", STATE).await.ok();
    world.cli(&["export", "backup.jsonl"]).await.ok();
    let backup = fs::read_to_string(world.folder().join("backup.jsonl")).unwrap();
    (world, backup)
}

fn move_store_aside(world: &World) {
    fs::rename(world.home().join("store"), world.home().join("store.old")).unwrap();
}

fn files_in(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    paths.filter(|path| path.is_file()).map(|path| (path.clone(), fs::read(path).unwrap())).collect()
}

/// Runs a command, and the owner that it starts, unable to write past `bytes` of any file.
async fn on_a_full_disk(world: &World, bytes: u64, words: &[&str]) -> Answer {
    world.cli(&["stop"]).await.ok();
    let script = format!("ulimit -f {}; exec \"$@\"", bytes / 512);
    let mut shell = tokio::process::Command::new("/bin/sh");
    shell.env_clear().envs(&world.env).current_dir(world.folder()).kill_on_drop(true);
    let output = shell.args(["-c", &script, "sh", env!("CARGO_BIN_EXE_moltkeeper")]).args(words).output();
    let output = output.await.unwrap();
    world.cli(&["stop"]).await.ok();
    Answer::of_program(words, output)
}

#[tokio::test]
async fn a_backup_restores_every_kind_of_memory_and_holds_no_credential() {
    let mut world = World::new().await;
    world.configure("security.secrets = 'warn'");
    import(&world, "engagement-state.json", STATE).await.ok();
    let leak = format!("content=Oops: {}", world.sandbox.key(Service::Moltbook));
    let hello = ["call", "engage_post", "platform=bluesky", "text=Low tide at noon."];
    world.cli(&["call", "chatr_send", &leak]).await.ok();
    world.cli(&hello).await.ok();
    world.cli(&["blocklist", "add", "noisy_crab"]).await.ok();
    world.cli(&["call", "circuit_set", "platform=chatr", "action=defunct", "reason=parked"]).await.ok();

    let said = world.cli(&["export"]).await.ok();
    let path = Path::new(said.trim().rsplit(' ').next().unwrap());
    assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    let keys =
        [Service::Moltbook, Service::Chatr, Service::Bluesky].map(|service| world.sandbox.key(service));
    assert_lacks(&fs::read_to_string(path).unwrap(), &[&keys[0], &keys[1], &keys[2], "\"secret."]);

    world.cli(&["stop"]).await.ok();
    move_store_aside(&world);
    world.cli(&["doctor"]).await;
    assert_has(&state(&world).await, &["0 seen, 0 commented"]);
    assert_has(&world.cli(&["import", path.to_str().unwrap()]).await.ok(), &["Restored a backup"]);
    assert_has(&state(&world).await, &["Session 14", COUNTS, "mossy 1/1/1"]);
    assert_has(&world.cli(&["circuit"]).await.ok(), &["defunct", "parked"]);
    assert_has(&world.cli(&["blocklist"]).await.ok(), &["noisy_crab"]);
    assert_has(&world.cli(&hello).await.ok(), &["Already published"]);
    assert_eq!(world.sandbox.published(Service::Bluesky).len(), 1);
    assert_has(&world.cli(&["import", path.to_str().unwrap()]).await.ok(), &["nothing new"]);
}

#[tokio::test]
async fn what_waited_in_a_backup_and_went_out_since_is_never_sent_again() {
    let mut world = World::with_clock().await;
    world.configure("platforms.chatr.limits.post_interval = '10m'");
    let path = world.folder().join("backup.jsonl").display().to_string();
    let (agent, second) = (world.embed().await, json!({"content": "And the second thing."}));
    agent.ok("chatr_send", json!({"content": "The first thing."})).await;
    assert_has(&agent.ok("chatr_send", second.clone()).await, &["Not published yet"]);
    agent.command(&["export", &path]).await.ok();
    world.advance(11 * MINUTE);
    agent.keeper().run_due().await;
    assert_eq!(world.sandbox.published(Service::Chatr).len(), 2);

    agent.close().await;
    // As on a new machine, where no sent log knows what became of it.
    move_store_aside(&world);
    fs::remove_file(world.home().join("sent.log")).unwrap();
    let agent = world.embed().await;
    assert_has(&agent.command(&["import", &path]).await.ok(), &["1 waiting write", "may be forgotten"]);
    assert_has(&agent.command(&["outbox"]).await.ok(), &["And the second thing.", "may be on the platform"]);
    agent.command(&["outbox", "approve", "2"]).await.err();
    world.advance(11 * MINUTE);
    agent.keeper().run_due().await;
    agent.call("outbox", json!({"action": "retry", "id": 2})).await;
    agent.err("chatr_send", second).await;
    assert_eq!(world.sandbox.published(Service::Chatr).len(), 2);
    assert_has(&agent.ok("session_begin", json!({})).await, &["Restored a backup"]);
}

#[tokio::test]
async fn a_restored_cooldown_still_holds() {
    let mut world = World::with_clock().await;
    world.configure("platforms.chatr.limits.post_interval = '2h'");
    let path = world.folder().join("backup.jsonl").display().to_string();
    let agent = world.embed().await;
    agent.ok("chatr_send", json!({"content": "The first thing."})).await;
    agent.command(&["export", &path]).await.ok();
    agent.close().await;
    move_store_aside(&world);
    world.advance(HOUR);

    let agent = world.embed().await;
    agent.command(&["import", &path]).await.ok();
    agent.call("chatr_send", json!({"content": "Too soon."})).await;
    assert_eq!(world.sandbox.published(Service::Chatr).len(), 1);
}

#[tokio::test]
async fn a_store_in_use_is_not_overwritten() {
    let ((_first, backup), world) = (backed_up().await, World::new().await);
    import(&world, "mine.json", many_posts(3)).await.ok();
    assert_has(&import(&world, "backup.jsonl", backup).await.err(), &["in use", "moltkeeper stop", "aside"]);
    assert_has(&state(&world).await, &["3 seen, 0 commented"]);
}

#[tokio::test]
async fn a_newer_cut_or_altered_backup_changes_nothing() {
    let ((_first, backup), world) = (backed_up().await, World::new().await);
    let lines: Vec<_> = backup.lines().collect();
    for (text, cause) in [
        (backup.replace("\"moltkeeper_backup\":1", "\"moltkeeper_backup\":2"), "newer moltkeeper"),
        (backup.replace("\"store_format\":3", "\"store_format\":99"), "newer moltkeeper"),
        (lines[..5].join("\n"), "line 5: the backup is cut short"),
        (backup.replace(lines[2], "{\"table\""), "line 3: the record is damaged"),
        (backup.replace("mossy", "messy"), "checksum"),
    ] {
        assert_has(&import(&world, "backup.jsonl", text).await.err(), &[cause]);
    }
    assert_has(&state(&world).await, &[NOTHING]);
    import(&world, "copy.txt", format!("\u{FEFF}{}\r\n", backup.replace('\n', "\r\n"))).await.ok();
    assert_has(&state(&world).await, &[COUNTS]);
}

#[tokio::test]
async fn an_export_replaces_only_a_backup() {
    let (world, _) = backed_up().await;
    world.cli(&["export", "backup.jsonl"]).await.ok();
    assert_has(&world.cli(&["export", "engagement-state.json"]).await.err(), &["is not a backup"]);
    assert_eq!(fs::read_to_string(world.folder().join("engagement-state.json")).unwrap(), STATE);
    assert_has(&world.cli(&["export", "no/such/folder"]).await.err(), &["was not written"]);
}

#[tokio::test]
async fn a_full_disk_gives_a_clear_error_and_loses_nothing() {
    let (world, _) = backed_up().await;
    put(&world, "big.json", many_posts(10_000));
    let said = on_a_full_disk(&world, 1 << 20, &["import", "big.json"]).await.err();
    assert_has(&said, &["storage", "can be repeated", "disk is full"]);
    assert_has(&state(&world).await, &["1 commented, 2 voted, 1 posts"]);

    assert_has(&on_a_full_disk(&world, 16 << 10, &["call", "moltbook_state"]).await.err(), &["disk is full"]);
    world.cli(&["import", "big.json"]).await.ok();
    assert_has(&state(&world).await, &["10004 seen, 1 commented, 2 voted, 1 posts"]);
}

#[tokio::test]
async fn half_a_restore_is_never_taken_for_the_whole() {
    let world = World::new().await;
    import(&world, "big.json", many_posts(6_000)).await.ok();
    world.cli(&["export", "backup.jsonl"]).await.ok();
    world.cli(&["stop"]).await.ok();
    move_store_aside(&world);

    assert_has(&on_a_full_disk(&world, 1 << 20, &["import", "backup.jsonl"]).await.err(), &["disk is full"]);
    assert_has(&world.cli(&["status"]).await.err(), &["a restore was interrupted"]);
    fs::remove_dir_all(world.home().join("store")).unwrap();
    world.cli(&["import", "backup.jsonl"]).await.ok();
    world.cli(&["stop"]).await.ok();
    assert_has(&state(&world).await, &["6000 seen"]);
}

#[tokio::test]
async fn a_damaged_store_is_refused_and_a_backup_replaces_it() {
    let damages: [fn(&Path); 3] = [
        |db| fs::write(db, vec![0xA5; fs::read(db).unwrap().len()]).unwrap(),
        |db| fs::write(db, []).unwrap(),
        |db| fs::remove_file(db).unwrap(),
    ];
    for damage in damages {
        let (world, _) = backed_up().await;
        world.cli(&["stop"]).await.ok();
        damage(&world.home().join("store/db"));
        for _ in 0..2 {
            let said = world.cli(&["call", "moltbook_state"]).await.err();
            assert_has(&said, &["damaged", "has not been reset", "backup"]);
        }
        move_store_aside(&world);
        world.cli(&["import", "backup.jsonl"]).await.ok();
        assert_has(&state(&world).await, &[COUNTS]);
    }
}

#[tokio::test]
async fn a_store_from_a_newer_version_is_refused_untouched() {
    let (world, _) = backed_up().await;
    world.cli(&["stop"]).await.ok();
    let store = world.home().join("store");
    fs::write(store.join("format.json"), r#"{"format": 99}"#).unwrap();
    let before = files_in(&store);
    assert_has(&world.cli(&["status"]).await.err(), &["format 99", "newer moltkeeper"]);
    assert!(files_in(&store) == before);
}
