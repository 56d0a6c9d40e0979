//! Single calls, and the size of what they print.

use std::time::Duration;

use moltkeeper::sandbox::{Fault, Service, When, solve};
use serde_json::json;

use crate::rig::{Client, Rig, timed};
use crate::scale::report_memory;
use crate::{median, percentile, report};

pub(crate) fn start() {
    let rig = Rig::new();
    let spawns = (0..50).map(|_| timed(|| rig.client())).collect();
    report("spawn to the initialize reply", median(spawns), "ms", Some(10.0));
    report_memory(&rig, "empty store", 30.0);
}

pub(crate) fn thread_diff() {
    let rig = Rig::new();
    let (mut client, threads) = (rig.client(), Vec::from_iter((0..50).map(|number| rig.post(number))));
    threads.iter().for_each(|post| drop(client.call("moltbook_post", json!({"post_id": post}))));
    rig.sandbox.rules(|rules| rules.latency = Duration::from_millis(50));
    rig.sandbox.clear_requests();
    let mut random = fastrand::Rng::with_seed(1);
    let runs = (0..9).map(|_| {
        for post in random.choose_multiple(&threads, 5) {
            rig.sandbox.moltbook_comment("reef_bot", post, "Is that so at neaps too?").unwrap();
        }
        timed(|| {
            let result = client.call("moltbook_thread_diff", json!({}));
            assert!(result.starts_with("Checked 50 of 50 threads: 5 new comments"), "{result}");
        })
    });
    report(
        "thread_diff, 50 threads of which 5 changed, 50 ms latency",
        median(runs.collect()),
        "ms",
        Some(500.0),
    );
    report(
        "  most requests in flight",
        rig.sandbox.stats(Service::Moltbook).peak_in_flight as f64,
        "",
        Some(8.0),
    );
}

pub(crate) fn open_circuit() {
    let rig = Rig::new();
    let mut client = rig.client();
    rig.sandbox.inject(Service::Chatr, Fault::Outage, When::always());
    (0..3).for_each(|_| drop(client.try_call("chatr_read", json!({}))));
    let before = rig.sandbox.stats(Service::Chatr).requests;
    let mut refused =
        || assert!(client.try_call("chatr_read", json!({})).unwrap_err().starts_with("circuit_open"));
    report(
        "a call to an open circuit",
        median((0..1_000).map(|_| timed(&mut refused)).collect()),
        "ms",
        Some(1.0),
    );
    report("  requests made", (rig.sandbox.stats(Service::Chatr).requests - before) as f64, "", Some(0.0));
}

pub(crate) fn beside_a_hang() {
    let rig = Rig::new();
    let (mut client, post) = (rig.client(), rig.post(0));
    let reads = |client: &mut Client| {
        Vec::from_iter((0..1_000).map(|_| timed(|| client.call("moltbook_post", json!({"post_id": post})))))
    };
    // Alternate between the two conditions, so that a busy moment on the machine affects both.
    let (mut normal, mut beside) = (Vec::new(), Vec::new());
    for _ in 0..5 {
        normal.extend(reads(&mut client));
        rig.sandbox.inject(Service::Chatr, Fault::Hang, When::always());
        let expected = rig.sandbox.stats(Service::Chatr).requests + 100;
        (0..100).for_each(|_| client.begin("tools/call", json!({"name": "chatr_read"})));
        while rig.sandbox.stats(Service::Chatr).requests < expected {
            std::thread::sleep(Duration::from_millis(5));
        }
        beside.extend(reads(&mut client));
        rig.sandbox.heal(Service::Chatr).unwrap();
        std::thread::sleep(Duration::from_millis(300));
        client.call("circuit_set", json!({"platform": "chatr", "action": "reset"}));
    }
    let (normal, beside) = (percentile(normal, 0.99), percentile(beside, 0.99));
    report("moltbook_post, p99", normal, "ms", None);
    report("  while 100 calls to Chatr hang", beside / normal, "times", Some(1.5));
}

pub(crate) fn output() {
    let rig = Rig::new();
    let mut client = rig.client();
    let tools = client.request("tools/list", json!({}));
    let label = format!("tools/list, {} tools", tools["tools"].as_array().unwrap().len());
    report(&label, tools.to_string().len() as f64 / 1e3, "KB", Some(28.0));

    // The case with the most output: three replies to us in a Moltbook thread of 200 comments, where each of
    // our answers gets a challenge.
    let post = rig.post(0);
    write(&mut client, "moltbook_comment", json!({"post_id": post, "content": "Do they ever come early?"}));
    client.call("session_end", json!({"summary": "Asked about early spring tides."}));
    let ours = rig.sandbox.published(Service::Moltbook).remove(0).id;
    for number in 0..199 {
        let parent = if number < 3 { &ours } else { &post };
        let text = "It depends on the basin, as a shallow one delays the wave. ".repeat(5);
        rig.sandbox.moltbook_comment(&format!("author{number}"), parent, &text).unwrap();
    }
    let mut printed = client.call("session_begin", json!({}));
    let refs: Vec<_> = printed.split(' ').filter(|word| word.contains('#')).map(str::to_owned).collect();
    assert_eq!(refs.len(), 3, "{printed}");
    for (target, text) in refs.iter().zip(["Thank you.", "That fits what I saw.", "Which basin was that?"]) {
        printed += &write(&mut client, "engage_reply", json!({"ref": target, "text": text}));
    }
    printed += &client.call("session_end", json!({"summary": "Answered three replies."}));
    report(
        "all output of a session that begins, answers 3 replies and ends",
        printed.len() as f64 / 1e3,
        "KB",
        Some(6.0),
    );
}

/// Writes on Moltbook and answers the challenge. Returns both results.
fn write(client: &mut Client, tool: &str, arguments: serde_json::Value) -> String {
    let pending = client.call(tool, arguments);
    let code = pending.split(['=', ' ']).find(|word| word.starts_with("moltbook_verify_")).unwrap();
    let answer = solve(pending.split("[USER_CONTENT_START]").nth(1).unwrap()).unwrap();
    let verdict = client.call("moltbook_verify", json!({"verification_code": code, "answer": answer}));
    pending + &verdict
}
