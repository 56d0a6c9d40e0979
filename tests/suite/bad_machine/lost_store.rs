//! A store that has lost records, and the sent log that notices.

use std::fs;

use moltkeeper::sandbox::{Fault, Service, When};
use serde_json::json;

use super::{assert_known, files_under, kill_owner, move_store_aside, toggling, write_five};
use crate::backups::uncounted;
use crate::desk::status;
use crate::support::{DAY, MINUTE, Wording, World, assert_has, assert_lacks, sentence};

#[tokio::test]
async fn a_store_that_opens_as_an_older_state_is_noticed_and_repeats_nothing() {
    let world = toggling(World::with_clock().await);
    let agent = world.embed().await;
    write_five(&world, &agent, 0).await;
    agent.close().await;
    let older: Vec<_> = files_under(&world.home().join("store"))
        .into_iter()
        .map(|path| (fs::read(&path).unwrap(), path))
        .collect();
    let agent = world.embed().await;
    let calls = write_five(&world, &agent, 1).await;
    agent.close().await;
    files_under(&world.home().join("store")).iter().for_each(|path| fs::remove_file(path).unwrap());
    older.into_iter().for_each(|(bytes, path)| fs::write(path, bytes).unwrap());

    let agent = world.embed().await;
    assert_known(&world, &agent, &calls).await;
    status(&agent).await.need("store_rolled_back").says("the store was rolled back");
    let told = agent.call("session_begin", json!({})).await;
    assert_eq!(told.data()["needs_a_person"][0]["kind"], "store_rolled_back");
    told.wording().about("moltkeeper repair").says("the store was rolled back");
    let agent = world.restart(agent).await;
    status(&agent).await.need("store_rolled_back").says("the store was rolled back");

    agent.command(&["repair"]).await.ok();
    status(&agent).await.is_well();
    assert_known(&world, &agent, &calls).await;
}

#[tokio::test]
async fn a_side_file_that_a_power_cut_emptied_repeats_nothing() {
    let world = toggling(World::new().await);
    let agent = world.stdio().await;
    agent.ok("kv_list", json!({})).await;
    // A page with a few such values is large enough for a side file.
    for key in (0..90).take_while(|_| files_under(&world.home().join("store/blobs")).is_empty()) {
        agent
            .ok("kv_set", json!({"ns": "notes", "key": format!("{key:03}"), "value": "潮".repeat(9_900)}))
            .await;
    }
    let calls = write_five(&world, &agent, 0).await;
    kill_owner(&world).await;
    let blobs = files_under(&world.home().join("store/blobs"));
    assert!(!blobs.is_empty(), "sled wrote no side file");
    blobs.iter().for_each(|blob| fs::write(blob, []).unwrap());

    assert_has(&world.cli(&["status"]).await.text, &["moltkeeper repair"]);
    world.cli(&["repair"]).await.ok();
    assert_known(&world, &agent, &calls).await;
}

#[tokio::test]
async fn writes_and_votes_made_after_a_backup_outlast_its_restore() {
    let world = toggling(World::with_clock().await);
    let (agent, backup) = (world.embed().await, world.folder().join("backup.jsonl").display().to_string());
    let mut calls = write_five(&world, &agent, 0).await;
    agent.command(&["export", &backup]).await.ok();
    calls.extend(write_five(&world, &agent, 1).await);
    agent.close().await;
    move_store_aside(&world);

    let agent = world.embed().await;
    let imported = agent.command(&["import", &backup]).await.ok();
    uncounted("moltkeeper-import", &imported, &backup).says("a backup and five later writes");
    assert_known(&world, &agent, &calls).await;
    status(&agent).await.is_well();
}

#[tokio::test]
async fn a_missing_or_empty_store_replaces_no_backup() {
    let world = toggling(World::with_clock().await);
    let (agent, backup) = (world.embed().await, world.folder().join("backup.jsonl").display().to_string());
    let calls = write_five(&world, &agent, 0).await;
    agent.command(&["export", &backup]).await.ok();
    let good = fs::read(&backup).unwrap();
    agent.close().await;
    move_store_aside(&world);

    let agent = world.embed().await;
    assert_known(&world, &agent, &calls).await;
    status(&agent).await.need("store_missing").says("the store was missing");
    agent.command(&["export", &backup]).await.refused("needs_a_person").says("the store has lost records");
    agent.command(&["export", &format!("{backup}.new")]).await.ok();

    let empty = World::with_clock().await;
    let agent = empty.embed().await;
    agent.command(&["doctor"]).await;
    agent.ok("session_begin", json!({})).await;
    agent.command(&["export", &backup]).await.refused("needs_a_person").says("the store is empty");
    assert!(fs::read(&backup).unwrap() == good);

    // A home that was wiped whole, and in which the agent has carried on.
    fs::remove_file(&backup).unwrap();
    agent.ok("kv_set", json!({"ns": "notes", "key": "tide", "value": 6})).await;
    agent.ok("session_end", json!({})).await;
    agent.ok("session_begin", json!({})).await;
    agent.command(&["export", &backup]).await.ok();
    let wiped = World::with_clock().await;
    let agent = wiped.embed().await;
    write_five(&wiped, &agent, 0).await;
    agent
        .command(&["export", &backup])
        .await
        .refused("needs_a_person")
        .says("the store has had fewer sessions");
    for _ in 0..3 {
        agent.ok("session_end", json!({})).await;
    }
    agent.command(&["export", &backup]).await.refused("needs_a_person").says("the store is another one");
}

#[tokio::test]
async fn a_sent_log_that_is_emptied_under_its_owner_is_written_anew() {
    let world = toggling(World::with_clock().await);
    let agent = world.embed().await;
    let mut calls = write_five(&world, &agent, 0).await;
    fs::write(world.home().join("sent.log"), "").unwrap();
    calls.extend(write_five(&world, &agent, 1).await);
    agent.close().await;
    move_store_aside(&world);
    assert_known(&world, &world.embed().await, &calls).await;
}

#[tokio::test]
async fn a_store_that_is_moved_away_under_its_owner_loses_no_write() {
    let world = toggling(World::with_clock().await);
    let agent = world.embed().await;
    let calls = write_five(&world, &agent, 0).await;
    move_store_aside(&world);
    // The move is noticed by this call, or just before it by the timer that stores counters. Either way the store is
    // then brought back from the sent log.
    let send = async || agent.call("chatr_send", json!({"content": "Into the void."})).await;
    let (writes, first) = (world.writes(Service::Chatr), send().await);
    if first.is_error {
        Wording::of("store", &first.refused("storage").text).says("the store is moved under its owner");
        assert_eq!(world.writes(Service::Chatr), writes);
        send().await.is("published");
    }
    assert_known(&world, &agent, &calls).await;
    status(&agent).await.need("store_missing");
    let agent = world.restart(agent).await;
    agent.call("chatr_send", json!({"content": "Into the void."})).await.is("already");
    assert_eq!(world.writes(Service::Chatr), writes + 1);
}

#[tokio::test]
async fn the_sent_log_holds_no_credential_even_if_one_was_published() {
    let mut world = World::with_clock().await;
    world.configure("security.secrets = 'warn'");
    let (agent, key) = (world.embed().await, world.sandbox.key(Service::Moltbook));
    let leak = json!({"content": format!("Oops, mine is {key}")});
    agent.ok("chatr_send", leak.clone()).await;
    agent.close().await;
    let log = fs::read_to_string(world.home().join("sent.log")).unwrap();
    assert_has(&log, &["Oops, mine is"]);
    assert_lacks(&log, &[&key]);

    move_store_aside(&world);
    world.embed().await.call("chatr_send", leak).await;
    assert_eq!(world.writes(Service::Chatr), 1);
}

#[tokio::test]
async fn the_sent_log_stays_bounded_and_keeps_the_latest_writes() {
    let mut world = World::with_clock().await;
    world.configure("conduct.writes_per_session = 1000\nconduct.repeat_window = '0s'\nmode = 'approve'");
    let (agent, log) = (world.embed().await, world.home().join("sent.log"));
    let calls = [("chatr_send", json!({"content": sentence(1)}))];
    agent.ok(calls[0].0, calls[0].1.clone()).await;
    // Stands in for years of lines. A line that fails its checksum takes room like any other.
    fs::write(&log, [fs::read(&log).unwrap(), vec![b'\n'; 9 << 20]].concat()).unwrap();
    agent.command(&["outbox", "approve", "1"]).await.ok();
    agent.keeper().run_due().await;
    assert!(log.metadata().unwrap().len() < 1 << 20);

    agent.close().await;
    move_store_aside(&world);
    assert_known(&world, &world.embed().await, &calls).await;
}

#[tokio::test]
async fn a_reply_that_was_proved_absent_does_not_block_a_new_answer_after_a_restore() {
    let world = World::with_clock().await;
    let (agent, backup) = (world.embed().await, world.folder().join("backup.jsonl").display().to_string());
    let asked = format!("chatr:{}", world.sandbox.chatr_say("kelp_bot", "@sandbox_agent are you about?"));
    let reply = |number| json!({"ref": asked, "text": sentence(number)});
    agent.ok("engage_inbox", json!({})).await;
    agent.command(&["export", &backup]).await.ok();
    world.sandbox.inject(Service::Chatr, Fault::WriteDropped, When::next(1).writes());
    agent.call("engage_reply", reply(1)).await.refused("unknown_outcome");
    for wait in [20 * MINUTE, DAY] {
        world.advance(wait);
        agent.keeper().run_due().await;
    }
    assert_eq!(
        agent.call("outbox", json!({})).await.says("a lost reply is given up").data()["ended"][0]["status"],
        "unsettled"
    );
    agent.close().await;

    fs::remove_dir_all(world.home().join("store")).unwrap();
    let agent = world.embed().await;
    agent.command(&["import", &backup]).await.ok();
    agent.call("engage_reply", reply(2)).await.is("published");
}
