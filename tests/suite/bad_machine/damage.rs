//! Kills the real owner during writes, damages one file of the home, and repeats every call.

use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;
use std::time::Duration;

use fastrand::Rng;
use futures::future::join_all;
use moltkeeper::sandbox::Service;
use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;

use super::{Call, files_under, toggling, write};
use crate::support::{Daemon, World, assert_has, eventually};

/// Returns every call that was begun.
async fn write_until_killed(world: &World, random: &mut Rng, first: u64) -> Vec<Call> {
    let (daemon, killed) = (Daemon::start(world).await, Cell::new(false));
    if random.u8(..4) == 0 {
        // Enough to make sled use side files.
        for key in 0..16 {
            daemon
                .call(
                    "kv_set",
                    json!({"ns": "notes", "key": format!("{key:03}"), "value": "潮".repeat(9_900)}),
                )
                .await
                .ok();
        }
    }
    let writers = join_all((0..3).map(async |writer| {
        let mut calls = Vec::new();
        for number in (first + writer * 101..).take_while(|_| !killed.get()) {
            let (tool, arguments) = write(world, number);
            drop(daemon.tool_request(tool, arguments.clone()).send().await);
            calls.push((tool, arguments));
        }
        calls
    }));
    let sent = || Service::ALL.map(|service| world.writes(service)).iter().sum::<usize>();
    let (enough, delay) = (sent() + random.usize(4..14), Duration::from_micros(random.u64(..10_000)));
    let killer = async {
        eventually("writes arrived", async || sent() >= enough).await;
        tokio::time::sleep(delay).await;
        kill_process(Pid::from_raw(daemon.pid().try_into().unwrap()).unwrap(), Signal::KILL).unwrap();
        killed.set(true);
    };
    let (calls, ()) = tokio::join!(writers, killer);
    daemon.exit().await;
    calls.concat()
}

/// Returns what it did.
fn damage_one_file(home: &Path, random: &mut Rng) -> String {
    // A damaged config.toml stops everything with an error, or changes the limits that this test sets.
    let mut files = files_under(home);
    files.retain(|file| !file.ends_with("config.toml"));
    let file = match random.u8(..6) {
        0..3 => home.join("store/db"),
        3 => home.join("sent.log"),
        _ => files.swap_remove(random.usize(..files.len())),
    };
    let mut bytes = fs::read(&file).unwrap();
    // sled's file ends in zeroes that nothing reads.
    let used = bytes.iter().rposition(|byte| *byte != 0).map(|last| random.usize(..=last));
    let how = match (random.u8(..6), used) {
        (0..2, Some(at)) => {
            bytes[at] ^= 1 << random.u8(..8);
            "flipped"
        }
        (2..4, Some(at)) => {
            bytes.truncate(at);
            "truncated"
        }
        (4, _) => {
            bytes.clear();
            "emptied"
        }
        _ => "deleted",
    };
    if how == "deleted" { fs::remove_file(&file) } else { fs::write(&file, bytes) }.unwrap();
    format!("{how} {}", file.strip_prefix(home).unwrap().display())
}

/// Returns how the damage showed.
async fn trial(seed: u64) -> &'static str {
    let (mut world, mut random) = (toggling(World::new().await), Rng::with_seed(seed));
    world.configure("conduct.writes_per_session = 1000000");
    world.sandbox.rules(|rules| rules.latency = Duration::from_millis(2));
    let mut calls = Vec::new();
    if random.u8(..3) == 0 {
        // An earlier run leaves a snapshot, a label and a backup.
        let daemon = Daemon::start(&world).await;
        calls.extend([write(&world, 1), write(&world, 3)]);
        for (tool, arguments) in &calls {
            daemon.call(tool, arguments.clone()).await.ok();
        }
        daemon.stop().await;
    }
    calls.extend(write_until_killed(&world, &mut random, 1_000).await);
    let what = format!("seed {seed}, {}", damage_one_file(&world.home(), &mut random));

    let (agent, status) = (world.stdio().await, world.cli(&["status"]).await);
    let shown = match (status.is_error, status.text.contains("moltkeeper repair")) {
        (true, true) => "refused until repaired",
        (false, true) => "noticed as a loss",
        (false, false) => "harmless",
        (true, false) => panic!("{what}: no remedy in {}", status.text),
    };
    // Where the store opens, the agent goes on before any operator has looked.
    for repair_first in [status.is_error, true] {
        if repair_first {
            let repaired = world.cli(&["repair"]).await;
            assert!(!repaired.is_error, "{what}: {}", repaired.text);
        }
        for (tool, arguments) in &calls {
            agent.call(tool, arguments.clone()).await;
        }
    }
    let fresh = agent.call("chatr_send", json!({"content": "And life goes on."})).await;
    assert!(!fresh.is_error, "{what}: {}", fresh.text);
    let last = world.sandbox.published(Service::Chatr).pop().unwrap();
    assert_eq!(last.text, "And life goes on.", "{what}: {}", fresh.text);
    assert_has(&fresh.text, &[&format!("chatr:{}", last.id)]);

    let said = Service::ALL.map(|service| world.said(service)).concat();
    assert_eq!(BTreeSet::from_iter(&said).len(), said.len(), "{what}: a text was sent twice");
    let moltbook = world.sandbox.stats(Service::Moltbook);
    assert_eq!(
        (moltbook.toggled_off, moltbook.repeated_reactions, moltbook.already_existed),
        (0, 0, 0),
        "{what}"
    );
    shown
}

async fn trials(seeds: std::ops::Range<u64>) {
    let mut shown = BTreeMap::<_, u32>::new();
    for seed in seeds {
        *shown.entry(trial(seed).await).or_default() += 1;
    }
    println!("{shown:?}");
    assert!(shown.keys().any(|how| *how != "harmless"), "the damage never cost a record");
}

#[tokio::test]
async fn thirty_damaged_homes_repeat_no_write_and_toggle_no_vote() {
    trials(0..30).await;
}

#[tokio::test]
#[ignore = "takes minutes; docs/testing.md has the command"]
async fn five_hundred_damaged_homes_repeat_no_write_and_toggle_no_vote() {
    let first = std::env::var("SEED").map_or(0, |seed| seed.parse().unwrap());
    trials(first..first + 500).await;
}
