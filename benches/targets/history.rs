//! `engage_recall` over 200,000 texts, and what a backup and `forget` cost other calls at 100,000.

use std::time::Duration;

use chrono::{TimeDelta, Utc};
use serde_json::{Value, json};

use crate::rig::{Rig, backup, memory, text, timed, word};
use crate::{median, percentile, report};

const TEXTS: u64 = 200_000;
const PEOPLE: u64 = 3_000;
const SEARCHES: u64 = 100;

/// A backup with so many `texts`, five minutes apart, in which every second text is ours and has its row in
/// `history.wording`.
fn history(texts: u64) -> String {
    let row = |table: &str, key: String, value: Value| {
        json!({"table": table, "key": [key], "value": value}).to_string()
    };
    let mut rows = vec![row("counter", "history".into(), json!(texts))];
    for number in 1..=texts {
        let (at, ours) = (Utc::now() - TimeDelta::minutes(5 * (texts - number) as i64), number % 2 == 0);
        let past = json!({
            "platform": "moltbook", "locator": format!("{:036}#{number:036}", number / 8), "ours": ours,
            "person": format!("author{}", number / 2 % PEOPLE), "text": text(number), "channel": "general",
            "parent": format!("{:036}", number - 1), "at": at, "session": number / 10,
        });
        rows.push(row("history", format!("{number:020}"), past));
        let digest = format!("{:024x}", fastrand::Rng::with_seed(number).u128(..) >> 32);
        rows.extend(ours.then(|| row("history.wording", digest, json!(number))));
    }
    backup(&json!({"moltkeeper_backup": 1, "store_format": 2}).to_string(), &rows)
}

/// A home that has restored and indexed so many `texts`, and how long the indexing took.
fn home_with(texts: u64) -> (Rig, Duration) {
    let rig = Rig::new();
    let path = rig.path("many.jsonl");
    std::fs::write(&path, history(texts)).unwrap();
    rig.command(&["import", path.to_str().unwrap()]);
    let indexing = timed(|| while rig.command(&["call", "engage_recall"]).contains("being indexed") {});
    // Wait for the backup that follows a restore, so that it does not slow the calls that are timed.
    while !rig.path("backups/latest.jsonl").exists() {
        std::thread::sleep(Duration::from_secs(1));
    }
    rig.command(&["stop"]);
    (rig, indexing)
}

pub(crate) fn beside_a_backup_and_forget() {
    let (rig, _) = home_with(100_000);
    let (mut client, export) = (rig.client(), rig.path("export.jsonl"));
    let mut small_call = || timed(|| client.call("kv_set", json!({"ns": "bench", "key": "one", "value": 1})));
    small_call();
    for words in [["export", export.to_str().unwrap()], ["forget", "author7"]] {
        let mut longest = Duration::ZERO;
        let whole = std::thread::scope(|scope| {
            let command = scope.spawn(|| timed(|| rig.command(&words)));
            while !command.is_finished() {
                longest = longest.max(small_call());
                std::thread::sleep(Duration::from_millis(10));
            }
            command.join().unwrap()
        });
        report(&format!("`{}` at 100k texts", words[0]), whole.as_secs_f64(), "s", None);
        report("  the longest wait of a kv_set meanwhile", longest.as_secs_f64() * 1e3, "ms", Some(250.0));
    }
}

pub(crate) fn with_200k_texts() {
    let (small, (large, indexing)) = (Rig::new(), home_with(TEXTS));
    report("building the index of 200k texts, after a restore", indexing.as_secs_f64(), "s", None);

    let (mut clients, mut random) = ([small.client(), large.client()], fastrand::Rng::with_seed(1));
    let mut words = |count| (0..count).map(|_| word(&mut random)).collect::<String>();
    let kinds = ["one word", "four words", "a person", "two words in the last 30 days"];
    let mut samples = kinds.map(|_| Vec::new());
    for number in 0..SEARCHES {
        let searches = [
            json!({"query": words(1)}),
            json!({"query": words(4)}),
            json!({"person": format!("author{number}")}),
            json!({"query": words(2), "since_days": 30}),
        ];
        for (samples, arguments) in samples.iter_mut().zip(searches) {
            clients[0].call("engage_recall", arguments.clone());
            samples.push(timed(|| assert!(clients[1].call("engage_recall", arguments).contains(" ago "))));
        }
    }
    report(
        "engage_recall at 200k texts, 95th percentile of all",
        percentile(samples.concat(), 0.95),
        "ms",
        Some(50.0),
    );
    for (kind, samples) in kinds.into_iter().zip(samples) {
        report(&format!("  {kind}"), median(samples), "ms", Some(50.0));
    }
    let [at_none, at_200k] = [&small, &large].map(|rig| memory(rig.owner_pid(), "Rss:"));
    report("memory of the owner, more than with an empty history", at_200k - at_none, "MiB", Some(15.0));
}
