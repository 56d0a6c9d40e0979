//! A disk that fills and is freed again. A limit on the owner's file size stands in for it.

use std::fs;
use std::time::Duration;

use moltkeeper::sandbox::Service;
use rustix::process::{Pid, Resource, Rlimit, prlimit};
use serde_json::json;

use super::{assert_known, kill_owner, owner_pid, toggling, write_five};
use crate::backups::store_failure;
use crate::desk::shell_status;
use crate::support::{Daemon, World, eventually};

fn limit_files(owner: Pid, bytes: Option<u64>) {
    prlimit(Some(owner), Resource::Fsize, Rlimit { current: bytes, maximum: None }).unwrap();
}

#[tokio::test]
async fn a_snapshot_that_was_left_unfinished_is_no_damage() {
    let world = toggling(World::new().await);
    let agent = world.stdio().await;
    let calls = write_five(&world, &agent, 0).await;
    kill_owner(&world).await;
    fs::write(world.home().join("store/snap.00000000FFFFFFFF.generating"), "half").unwrap();
    assert_known(&world, &agent, &calls).await;
    shell_status(&world).await.is_well();
}

#[tokio::test]
async fn a_daemon_outlasts_a_full_disk_and_sends_nothing_meanwhile() {
    let world = toggling(World::new().await);
    let (daemon, agent) = (Daemon::start(&world).await, world.stdio().await);
    let (calls, owner) = (write_five(&world, &agent, 0).await, owner_pid(&world).await);

    limit_files(owner, Some(1));
    let hello = json!({"content": "Is there room?"});
    for _ in 0..2 {
        let refused = agent.call("chatr_send", hello.clone()).await.refused("storage");
        store_failure(&refused.text).says("the disk fills under a daemon");
    }
    assert_eq!(daemon.public("/health").await.status(), 503);
    assert_eq!(world.writes(Service::Chatr), 1);

    limit_files(owner, None);
    assert_known(&world, &agent, &calls).await;
    agent.ok("chatr_send", hello).await;
    assert_eq!(world.said(Service::Chatr).last().unwrap(), "Is there room?");
    assert_eq!((owner_pid(&world).await, daemon.public("/health").await.status().as_u16()), (owner, 200));
    shell_status(&world).await.is_well();
}

#[tokio::test]
async fn a_write_that_landed_and_could_not_be_recorded_may_be_public() {
    let world = World::new().await;
    let (agent, hello) = (world.stdio().await, json!({"content": "The last straw."}));
    agent.ok("chatr_send", json!({"content": "Room for one more?"})).await;
    let (owner, log) = (owner_pid(&world).await, world.home().join("sent.log"));
    world.sandbox.rules(|rules| rules.latency = Duration::from_secs(1));
    let fill_the_disk = async {
        let is_claim = |line: &str| line.contains("last straw") && line.contains("\"sending\"");
        eventually("it was claimed", async || fs::read_to_string(&log).unwrap().lines().any(is_claim)).await;
        limit_files(owner, Some(1));
    };
    let (said, ()) = tokio::join!(agent.err("chatr_send", hello.clone()), fill_the_disk);
    store_failure(&said).says("the disk fills during a write");

    world.sandbox.rules(|rules| rules.latency = Duration::ZERO);
    eventually("a new owner found it", async || !agent.call("chatr_send", hello.clone()).await.is_error)
        .await;
    assert_eq!(world.said(Service::Chatr), ["Room for one more?", "The last straw."]);
}

#[tokio::test]
async fn a_daemon_that_cannot_write_a_large_page_says_so_and_does_not_freeze() {
    let world = toggling(World::new().await);
    let (daemon, agent) = (Daemon::start(&world).await, world.stdio().await);
    let calls = write_five(&world, &agent, 0).await;
    // sled keeps each page of over 128 KiB in this folder.
    let blobs = world.home().join("store/blobs");
    fs::remove_dir_all(&blobs).unwrap();
    for number in 0.. {
        let value = json!({"ns": "notes", "key": number.to_string(), "value": "潮".repeat(9_900)});
        let answer = agent.call("kv_set", value).await;
        if answer.is_error || number == 30 {
            let said = answer.refused("storage").text;
            // If sled misses the folder in another step first, it reports damage and the daemon stays.
            match said.contains("moltkeeper repair") {
                true => daemon.terminate(),
                false => store_failure(&said).says("the store is stuck"),
            }
            break;
        }
    }
    daemon.exit().await;

    fs::create_dir(&blobs).unwrap();
    let _restarted = Daemon::start(&world).await;
    assert_known(&world, &world.stdio().await, &calls).await;
}
