//! A damaged store, a full disk, deleted files and oversized input.

mod accounts;
mod automatic_backups;
mod damage;
mod full_disk;
mod lost_store;
mod oversized;
mod owner_files;

use std::fs;

use moltkeeper::sandbox::{Service, VoteMode};
use rustix::process::Pid;
use serde_json::{Value, json};

use crate::support::{Agent, World, eventually, files_under, sentence};

type Call = (&'static str, Value);

/// A world in which a second vote undoes the first, as on Moltbook.
fn toggling(world: World) -> World {
    world.sandbox.rules(|rules| rules.vote_mode = VoteMode::Toggle);
    world
}

/// One of five kinds of write, each different from every other.
fn write(world: &World, number: u64) -> Call {
    let text = sentence(number);
    match number % 5 {
        0 => ("moltbook_comment", json!({"post_id": world.some_post(), "content": text})),
        1 => ("chatr_send", json!({"content": text})),
        2 => ("engage_post", json!({"platform": "bluesky", "text": text})),
        3 => ("moltbook_vote", json!({"type": "post", "id": world.some_post(), "direction": "upvote"})),
        _ => ("moltbook_post_create", json!({"submolt": "general", "title": text, "content": text})),
    }
}

/// Makes one write of each kind, and returns the calls.
async fn write_five(world: &World, agent: &Agent, round: u64) -> Vec<Call> {
    let calls: Vec<_> = (5 * round..5 * round + 5).map(|number| write(world, number)).collect();
    for (tool, arguments) in &calls {
        agent.ok(tool, arguments.clone()).await;
    }
    calls
}

/// Makes each call again, and asserts that it is recognised and that nothing is sent.
async fn assert_known(world: &World, agent: &Agent, calls: &[Call]) {
    let sent = || Service::ALL.map(|service| world.writes(service));
    let before = sent();
    for (tool, arguments) in calls {
        let answer = agent.call(tool, arguments.clone()).await.succeeded();
        let data = match agent {
            Agent::Embedded(_) => answer.data(),
            // MCP gives only text, so the shell makes the call once more.
            Agent::Stdio(_) => world.data(tool, arguments.clone()).await,
        };
        assert_eq!(data["status"], "already", "{}", answer.text);
    }
    assert_eq!(sent(), before);
}

async fn owner_pid(world: &World) -> Pid {
    let pid = world.cli(&["status", "--json"]).await.json()["owner"]["pid"].as_i64().unwrap();
    Pid::from_raw(pid.try_into().unwrap()).unwrap()
}

async fn kill_owner(world: &World) {
    world.kill_owner().await;
    let lock = fs::File::open(world.home().join("owner.lock")).unwrap();
    eventually("the owner died", async || lock.try_lock().is_ok()).await;
}

fn move_store_aside(world: &World) {
    let aside = world.folder().join(format!("store-{}", fastrand::u64(..)));
    fs::rename(world.home().join("store"), aside).unwrap();
}
