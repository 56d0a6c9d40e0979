//! The same calls with 1,000 and 10,000 items waiting, each by another author.

use std::time::Duration;

use chrono::{TimeDelta, Utc};
use serde_json::{Value, json};

use crate::rig::{Client, Daemon, Rig, backup, counted_during, memory, text, timed};
use crate::{median, report};

const ROUNDS: usize = 15;

/// A home in which `count` comments of the last five days wait, and one author is blocked.
fn having_waiting(count: u64) -> Rig {
    let (rig, mut rows) = (Rig::new(), Vec::new());
    let mut put = |table: &str, key: Value, value: Value| {
        rows.push(json!({"table": table, "key": key, "value": value}).to_string());
    };
    let id = |number: u64| {
        format!("{:08x}-0000-4000-a000-{number:012x}", fastrand::Rng::with_seed(number).u32(..))
    };
    for number in 0..count {
        let (item, post, account) = (id(3 * number), id(3 * (number / 10) + 1), id(3 * number + 2));
        let (key, at) =
            (format!("author{number}"), Utc::now() - TimeDelta::minutes((number * 7_200 / count) as i64));
        let name = json!([key, account]);
        let waiting = json!({
            "locator": format!("{post}#{item}"), "author": name, "author_id": account, "text": text(number), "at": at,
            "directness": "comment", "checked_at": Utc::now(), "assessment": {"relation": number % 100},
        });
        put("inbox", json!(["moltbook", item]), waiting);
        put("person.account", json!([account, "moltbook"]), json!({"key": key, "name": name}));
        put("author", json!(["moltbook", key]), json!({"name": name, "earned": {"replies": 1}}));
    }
    for done in ["history.begun", "private.begun"] {
        put(done, json!([]), json!(u64::MAX));
    }
    let (file, settings) = (rig.path("waiting.jsonl"), rig.path("config.toml"));
    std::fs::write(&file, backup(r#"{"moltkeeper_backup":1,"store_format":2}"#, &rows)).unwrap();
    // The sandbox does not have these comments, so a second look at their threads would take them out.
    let more = "rotation = 'E'\ninbox.recheck_after = '1day'\n".to_owned();
    std::fs::write(&settings, more + &std::fs::read_to_string(&settings).unwrap()).unwrap();
    rig.command(&["import", file.to_str().unwrap()]);
    rig.command(&["blocklist", "add", "author7"]);
    rig.command(&["stop"]);
    rig
}

/// The time that `work` takes, and the processor time that `owner` uses meanwhile. Unlike the first, the second
/// hardly grows on a busy machine.
fn cost(owner: &Daemon, work: impl FnOnce() -> String) -> (Duration, Duration) {
    let nanoseconds = |figures: &str| figures.split(' ').next()?.parse().ok();
    let (taken, used) = counted_during(owner.pid(), "schedstat", nanoseconds, || timed(work));
    (taken, Duration::from_nanos(used))
}

type Call = fn(&Rig, &Daemon, &mut Client) -> String;

const CALLS: [(&str, Call); 8] = [
    ("engage_inbox", |_, _, client| client.call("engage_inbox", json!({}))),
    ("its second page", |_, _, client| client.call("engage_inbox", json!({"offset": 10}))),
    ("dismissing by an id's start", |_, _, client| {
        client.call("engage_inbox", json!({"dismiss": ["moltbook:0123abcd"]}))
    }),
    ("session_begin", |_, _, client| client.call("session_begin", json!({}))),
    ("status", |rig, _, _| rig.command(&["status"])),
    ("session next", |rig, _, _| rig.command(&["session", "next", "--when-needed"])),
    ("/metrics", |_, daemon, _| daemon.get("/metrics")),
    ("/dashboard/inbox", |_, daemon, _| daemon.get("/dashboard/inbox")),
];

pub(crate) fn with_10k_waiting() {
    let rigs = [having_waiting(1_000), having_waiting(10_000)];
    let owners = rigs.each_ref().map(Rig::serve);
    let mut clients = rigs.each_ref().map(Rig::client);
    let mut listing = String::new();
    let first = timed(|| listing = clients[1].call("engage_inbox", json!({})));
    assert!(listing.contains("9999"), "{listing}");
    report("the first engage_inbox after a start, 10k waiting", median(vec![first]), "ms", None);
    for (name, call) in CALLS {
        let mut samples = [Vec::new(), Vec::new()];
        for side in (0..2 * ROUNDS).map(|turn| turn % 2) {
            samples[side].push(cost(&owners[side], || call(&rigs[side], &owners[side], &mut clients[side])));
        }
        let [small, large] = samples.map(|samples| {
            <[Vec<_>; 2]>::from(samples.into_iter().unzip::<_, _, Vec<_>, Vec<_>>()).map(median)
        });
        for (figure, what) in [name, "  the owner's processor time"].into_iter().enumerate() {
            let (at_1k, at_10k) = (small[figure], large[figure]);
            report(&format!("{what} at 10k ({at_10k:.2} ms) against 1k"), at_10k / at_1k, "times", Some(3.0));
        }
    }
    let [at_1k, at_10k] = owners.each_ref().map(|owner| memory(owner.pid(), "Anonymous:"));
    report(
        &format!("the owner's memory at 10k ({at_10k:.1} MiB), more than at 1k"),
        at_10k - at_1k,
        "MiB",
        None,
    );
}
