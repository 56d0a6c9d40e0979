//! SIGKILL at random points during writes.

use std::cell::Cell;
use std::collections::BTreeSet;
use std::sync::LazyLock;
use std::time::Duration;

use futures::future::join_all;
use moltkeeper::sandbox::Service;
use regex::Regex;
use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use crate::support::{Agent, World, sentence};

const KILLS: u64 = 30;

/// A ref, or the id of a Moltbook post. MCP gives only text, in which a published write names an item and a
/// queued one does not.
static ITEM: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"chatr:\d|bluesky:at:|[0-9a-f]{8}-[0-9a-f]{4}-").unwrap());

/// One of five kinds of write, each different from every other.
fn write(world: &World, thread: &str, number: u64) -> (&'static str, Value) {
    let text = sentence(number);
    match number % 5 {
        0 => ("moltbook_comment", json!({"post_id": thread, "content": text})),
        1 => ("chatr_send", json!({"content": text})),
        2 => ("engage_post", json!({"platform": "bluesky", "text": text})),
        3 => ("moltbook_vote", json!({"type": "post", "id": world.some_post(), "direction": "upvote"})),
        _ => ("moltbook_post_create", json!({"submolt": "general", "title": text, "content": text})),
    }
}

/// Writes until the owner is killed. Returns each call, and whether it was acknowledged.
async fn write_until_killed(
    world: &World,
    agent: &Agent,
    thread: &str,
    first: u64,
    (killed, answered): (&Cell<bool>, &Cell<u32>),
) -> Vec<(&'static str, Value, bool)> {
    let mut calls = Vec::new();
    for number in (first..first + 1_000).take_while(|_| !killed.get()) {
        let (tool, arguments) = write(world, thread, number);
        let answer = agent.call(tool, arguments.clone()).await;
        let is_acknowledged = !answer.is_error && ITEM.is_match(&answer.text);
        answered.set(answered.get() + u32::from(is_acknowledged));
        calls.push((tool, arguments, is_acknowledged));
    }
    calls
}

#[tokio::test]
async fn thirty_kills_lose_no_acknowledged_write_and_send_nothing_twice() {
    let mut world = World::new().await;
    world.configure("conduct.writes_per_session = 1000000");
    world.sandbox.rules(|rules| rules.latency = Duration::from_millis(2));
    let (agent, thread) = (world.stdio().await, world.some_post());
    let mut random = fastrand::Rng::with_seed(9);
    let (mut acknowledged, mut interrupted) = (Vec::new(), 0);

    for round in 0..KILLS {
        let pid = world.cli(&["status", "--json"]).await.json()["owner"]["pid"].as_i64().unwrap();
        let (killed, answered, sent) =
            (Cell::new(false), Cell::new(0), || Service::ALL.map(|service| world.writes(service)));
        let writers = join_all((0..3).map(|writer| {
            write_until_killed(&world, &agent, &thread, round * 10_000 + writer * 1_001, (&killed, &answered))
        }));
        let (before, delay) = (sent(), Duration::from_micros(random.u64(..60_000)));
        let killer = async {
            // On a slow machine, every kill would otherwise come before the first write had been answered.
            let is_under_way = async || sent() != before && (round % 2 == 0 || answered.get() >= 2);
            crate::support::eventually("writing began", is_under_way).await;
            tokio::time::sleep(delay).await;
            kill_process(Pid::from_raw(pid.try_into().unwrap()).unwrap(), Signal::KILL).unwrap();
            killed.set(true);
        };
        for (tool, arguments, was_acknowledged) in tokio::join!(writers, killer).0.into_iter().flatten() {
            if was_acknowledged {
                acknowledged.push((tool, arguments));
            } else {
                interrupted += 1;
                agent.call(tool, arguments).await;
            }
        }
    }

    assert!(interrupted >= KILLS && acknowledged.len() as u64 >= KILLS, "the kills missed the writes");
    let said = Service::ALL.map(|service| world.said(service)).concat();
    assert_eq!(BTreeSet::from_iter(&said).len(), said.len(), "a text was sent twice");
    for (tool, arguments) in acknowledged {
        let text = arguments.get("content").or(arguments.get("text")).and_then(Value::as_str);
        assert!(text.is_none_or(|text| said.iter().any(|one| one == text)));
        assert_eq!(world.data(tool, arguments).await["status"], "already");
    }
    let moltbook = world.sandbox.stats(Service::Moltbook);
    assert_eq!(
        (moltbook.repeated_reactions, moltbook.already_existed, world.sandbox.suspensions().len()),
        (0, 0, 0)
    );
}
