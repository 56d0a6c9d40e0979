//! Backups, and a store that is full, damaged or too new.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use moltkeeper::sandbox::Service;
use regex::Regex;
use serde_json::{Value, json};

use crate::migrating::{STATE, import, many_posts, put};
use crate::support::{Answer, HOUR, MINUTE, Wording, World, assert_has, assert_lacks};

/// The [`counts`] of the sample state.
const COUNTS: [u64; 4] = [4, 1, 2, 1];

/// How many Moltbook posts were seen, commented on, voted on and made.
async fn counts(world: &World) -> [u64; 4] {
    let state = world.data("moltbook_state", json!({})).await;
    ["seen", "commented", "voted", "posts"].map(|count| state[count].as_u64().unwrap())
}

/// `text` without the number of records in `backup`, which depends on how the store is laid out.
pub(crate) fn uncounted(speaker: &str, text: &str, backup: impl AsRef<Path>) -> Wording {
    let last: Value =
        serde_json::from_str(fs::read_to_string(backup).unwrap().lines().last().unwrap()).unwrap();
    Wording::of(speaker, &text.replacen(&format!(" {} ", last["records"]), " <count> ", 1))
}

/// A failure of the store without the cause in its brackets, which depends on where sled met it.
pub(crate) fn store_failure(text: &str) -> Wording {
    Wording::of("store", &Regex::new(r"\(.*\)").unwrap().replace(text, "(<cause>)"))
}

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
    let hello = json!({"platform": "bluesky", "text": "Low tide at noon."});
    world.cli(&["call", "chatr_send", &leak]).await.ok();
    world.data("engage_post", hello.clone()).await;
    world.cli(&["blocklist", "add", "noisy_crab"]).await.ok();
    world.cli(&["call", "circuit_set", "platform=chatr", "action=defunct", "reason=parked"]).await.ok();

    let said = world.cli(&["export"]).await.ok();
    let path = &files_in(world.folder())
        .into_keys()
        .find(|path| path.extension() == Some("jsonl".as_ref()))
        .unwrap();
    let name = path.file_name().unwrap().to_str().unwrap();
    uncounted("moltkeeper-export", &said, path).hiding(name, "dated name").says("a backup is written");
    assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    let keys =
        [Service::Moltbook, Service::Chatr, Service::Bluesky].map(|service| world.sandbox.key(service));
    assert_lacks(&fs::read_to_string(path).unwrap(), &[&keys[0], &keys[1], &keys[2], "\"secret."]);

    world.cli(&["stop"]).await.ok();
    move_store_aside(&world);
    world.cli(&["doctor"]).await;
    assert_eq!(counts(&world).await[..2], [0, 0]);
    let restore = ["import", path.to_str().unwrap()];
    uncounted("moltkeeper-import", &world.cli(&restore).await.ok(), path)
        .hiding(name, "dated name")
        .says("a backup and no later write");
    assert_eq!(counts(&world).await, COUNTS);
    let state = world.data("moltbook_state", json!({})).await;
    assert_eq!(state["session"], 14);
    let mossy = json!({"author": "mossy", "commented": 1, "upvoted": 1, "seen": 1});
    assert!(state["authors"]["items"].as_array().unwrap().contains(&mossy), "{state}");
    let chatr = &world.cli(&["circuit", "--json"]).await.json()["chatr"];
    assert_eq!([&chatr["circuit"], &chatr["breaker"]["defunct"]["reason"]], ["defunct", "parked"]);
    assert_has(&world.cli(&["blocklist"]).await.ok(), &["noisy_crab"]);
    assert_eq!(world.data("engage_post", hello).await["status"], "already");
    assert_eq!(world.sandbox.published(Service::Bluesky).len(), 1);
    world
        .cli(&restore)
        .await
        .succeeded()
        .wording()
        .hiding(name, "dated name")
        .says("a backup is restored again");
}

#[tokio::test]
async fn what_waited_in_a_backup_and_went_out_since_is_never_sent_again() {
    let mut world = World::with_clock().await;
    world.configure("platforms.chatr.limits.post_interval = '10m'");
    let path = world.folder().join("backup.jsonl").display().to_string();
    let (agent, second) = (world.embed().await, json!({"content": "And the second thing."}));
    agent.ok("chatr_send", json!({"content": "The first thing."})).await;
    agent.call("chatr_send", second.clone()).await.is("queued");
    agent.command(&["export", &path]).await.ok();
    world.advance(11 * MINUTE);
    agent.keeper().run_due().await;
    assert_eq!(world.sandbox.published(Service::Chatr).len(), 2);

    agent.close().await;
    // As on a new machine, where no sent log knows what became of it.
    move_store_aside(&world);
    fs::remove_file(world.home().join("sent.log")).unwrap();
    let agent = world.embed().await;
    let imported = agent.command(&["import", &path]).await.ok();
    uncounted("moltkeeper-import", &imported, &path).says("a backup with a waiting write and no sent log");
    let ended = &agent.command(&["outbox"]).await.says("a write that waited in a backup").data()["ended"][0];
    assert_eq!([&ended["text"], &ended["status"]], ["And the second thing.", "unsettled"]);
    agent.command(&["outbox", "approve", "2"]).await.err();
    world.advance(11 * MINUTE);
    agent.keeper().run_due().await;
    agent.call("outbox", json!({"action": "retry", "id": 2})).await;
    agent.err("chatr_send", second).await;
    assert_eq!(world.sandbox.published(Service::Chatr).len(), 2);
    let told = agent.call("session_begin", json!({})).await;
    told.wording().about(told.data()["notices"][0].as_str().unwrap()).says("a backup was restored");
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
    import(&world, "backup.jsonl", backup).await.failed().says("restoring over a store in use");
    assert_eq!(counts(&world).await, [3, 0, 0, 0]);
}

#[tokio::test]
async fn a_newer_cut_or_altered_backup_changes_nothing() {
    let ((_first, backup), world) = (backed_up().await, World::new().await);
    let lines: Vec<_> = backup.lines().collect();
    for (text, case) in [
        (backup.replace("\"moltkeeper_backup\":1", "\"moltkeeper_backup\":2"), "a newer backup"),
        (backup.replace("\"store_format\":3", "\"store_format\":99"), "a backup of a newer store"),
        (lines[..5].join("\n"), "a backup that is cut short"),
        (backup.replace(lines[2], "{\"table\""), "a backup with a damaged record"),
        (backup.replace("mossy", "messy"), "a backup that was altered"),
    ] {
        let refused = import(&world, "backup.jsonl", text).await.err();
        Wording::of("moltkeeper-import", &refused.replace(&format!(" {}", lines.len()), " <last>"))
            .says(case);
    }
    assert_eq!(counts(&world).await, [0; 4]);
    import(&world, "copy.txt", format!("\u{FEFF}{}\r\n", backup.replace('\n', "\r\n"))).await.ok();
    assert_eq!(counts(&world).await, COUNTS);
}

#[tokio::test]
async fn an_export_replaces_only_a_backup() {
    let (world, _) = backed_up().await;
    world.cli(&["export", "backup.jsonl"]).await.ok();
    world.cli(&["export", "engagement-state.json"]).await.failed().says("the file is no backup");
    assert_eq!(fs::read_to_string(world.folder().join("engagement-state.json")).unwrap(), STATE);
    world.cli(&["export", "no/such/folder"]).await.failed().says("the folder is missing");
}

#[tokio::test]
async fn a_full_disk_gives_a_clear_error_and_loses_nothing() {
    let (world, _) = backed_up().await;
    put(&world, "big.json", many_posts(10_000));
    let said = on_a_full_disk(&world, 1 << 20, &["import", "big.json"]).await.refused("storage").text;
    store_failure(&said).says("the disk fills during an import");
    assert_eq!(counts(&world).await[1..], COUNTS[1..]);

    let said = on_a_full_disk(&world, 16 << 10, &["call", "moltbook_state"]).await.err();
    store_failure(&said).says("the disk is full at the start");
    world.cli(&["import", "big.json"]).await.ok();
    assert_eq!(counts(&world).await, [10_004, 1, 2, 1]);
}

#[tokio::test]
async fn half_a_restore_is_never_taken_for_the_whole() {
    let world = World::new().await;
    import(&world, "big.json", many_posts(6_000)).await.ok();
    world.cli(&["export", "backup.jsonl"]).await.ok();
    world.cli(&["stop"]).await.ok();
    move_store_aside(&world);

    let said = on_a_full_disk(&world, 1 << 20, &["import", "backup.jsonl"]).await.err();
    store_failure(&said).says("the disk fills during a restore");
    Wording::of("store", &world.cli(&["status"]).await.err()).says("a restore was interrupted");
    fs::remove_dir_all(world.home().join("store")).unwrap();
    world.cli(&["import", "backup.jsonl"]).await.ok();
    world.cli(&["stop"]).await.ok();
    assert_eq!(counts(&world).await[0], 6_000);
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
            store_failure(&said).says("its file is damaged");
        }
        move_store_aside(&world);
        world.cli(&["import", "backup.jsonl"]).await.ok();
        assert_eq!(counts(&world).await, COUNTS);
    }
}

#[tokio::test]
async fn a_store_from_a_newer_version_is_refused_untouched() {
    let (world, _) = backed_up().await;
    world.cli(&["stop"]).await.ok();
    let store = world.home().join("store");
    fs::write(store.join("format.json"), r#"{"format": 99}"#).unwrap();
    let before = files_in(&store);
    Wording::of("store", &world.cli(&["status"]).await.err()).says("a newer format");
    assert!(files_in(&store) == before);
}
