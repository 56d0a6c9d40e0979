//! The same calls with 1,000, 100,000 and 1,000,000 seen posts.

use std::time::Duration;

use serde_json::json;

use crate::rig::{Client, Rig, memory, timed};
use crate::{median, percentile, report};

const SUMMARIES: [&str; 4] = ["moltbook_state", "moltbook_trust", "moltbook_digest", "session_begin"];

/// A home that has seen `count` posts, with no owner running.
fn having_seen(count: usize) -> Rig {
    let rig = Rig::new();
    for first in (0..count).step_by(100_000) {
        rig.command(&["import", &rig.state_file(first..count.min(first + 100_000))]);
    }
    rig.command(&["stop"]);
    rig
}

/// Starts an owner afresh and makes the reads of an ordinary session.
fn after_50_calls(rig: &Rig) -> Client {
    rig.command(&["stop"]);
    let mut client = rig.client();
    for number in 0..45 {
        client.call("moltbook_post", json!({"post_id": rig.post(number)}));
    }
    SUMMARIES.iter().for_each(|tool| drop(client.call(tool, json!({}))));
    client.call("chatr_send", json!({"content": "Morning, all."}));
    client
}

/// A page that the two processes share counts once. Any other moltkeeper process would take over part of
/// the count, so none may be running.
pub(crate) fn report_memory(rig: &Rig, store: &str, target: f64) {
    let client = after_50_calls(rig);
    let owner = rig.owner_pid();
    let both = |figure| memory(client.pid(), figure) + memory(owner, figure);
    report(&format!("memory after 50 calls, front plus owner, {store}"), both("Pss:"), "MiB", Some(target));
    report("  without the mapped binary and libraries", both("Anonymous:"), "MiB", None);
}

/// The median time of `call` on a small and on a large home, taken in turns.
fn compare(rigs: [&Rig; 2], call: impl Fn(&Rig, &mut Client, usize) -> Duration) -> [f64; 2] {
    let (mut clients, mut samples) = (rigs.map(Rig::client), [Vec::new(), Vec::new()]);
    for number in 0..1_000 {
        let side = number % 2;
        samples[side].push(call(rigs[side], &mut clients[side], number / 2));
    }
    samples.map(median)
}

/// Each read is of a new post, so each one has to be stored.
fn read_new_post(rig: &Rig, client: &mut Client, number: usize) -> Duration {
    let arguments = json!({"post_id": rig.post(number)});
    timed(|| client.call("moltbook_post", arguments))
}

pub(crate) fn with_100k_seen() {
    import();
    let (small, large) = (having_seen(1_000), having_seen(100_000));
    let cold_starts = (0..15).map(|_| {
        large.command(&["stop"]);
        timed(|| {
            let mut client = large.client();
            (client.call("moltbook_state", json!({"format": "compact"})), client)
        })
    });
    report(
        "spawn to the first result, no owner, 100k seen",
        median(cold_starts.collect()),
        "ms",
        Some(100.0),
    );
    report_memory(&large, "100k seen", 35.0);
    drop(after_50_calls(&small));

    let [at_1k, at_100k] = compare([&small, &large], read_new_post);
    report("moltbook_post, durable, 1k seen", at_1k, "ms", Some(2.0));
    report("moltbook_post, durable, 100k seen", at_100k, "ms", Some(2.0));
    for tool in SUMMARIES {
        let [at_1k, at_100k] =
            compare([&small, &large], |_, client, _| timed(|| client.call(tool, json!({}))));
        report(&format!("{tool} at 100k ({at_100k:.2} ms) against 1k"), at_100k / at_1k, "times", Some(2.0));
    }
}

pub(crate) fn with_a_million_seen() {
    let [at_1k, at_1m] = compare([&having_seen(1_000), &having_seen(1_000_000)], read_new_post);
    report(&format!("moltbook_post at 1M ({at_1m:.2} ms) against 1k"), at_1m / at_1k, "times", Some(1.5));
}

fn import() {
    let (mut imports, mut meanwhile) = (Vec::new(), Vec::new());
    for _ in 0..3 {
        let rig = Rig::new();
        let (file, mut client) = (rig.state_file(0..100_000), rig.client());
        client.call("circuit_status", json!({}));
        std::thread::scope(|scope| {
            let importing = scope.spawn(|| timed(|| rig.command(&["import", &file])));
            while !importing.is_finished() {
                meanwhile.push(timed(|| client.call("circuit_status", json!({}))));
                std::thread::sleep(Duration::from_millis(20));
            }
            imports.push(importing.join().unwrap());
        });
    }
    report("import of 100k seen posts", median(imports) / 1e3, "s", Some(3.0));
    report("  the slowest other call meanwhile", percentile(meanwhile, 1.0), "ms", None);
}
