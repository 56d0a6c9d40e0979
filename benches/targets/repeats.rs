//! A write whose repeat check has 50,000 earlier texts in its window.

use moltkeeper_actors::checks::Sketch;
use serde_json::{Value, json};

use crate::rig::{Client, Rig, backup, memory, text, timed};
use crate::{median, report};

const SAID: u64 = 50_000;

fn say(client: &mut Client, number: u64) -> std::time::Duration {
    // Chatr takes 250 characters.
    let arguments = json!({"content": text(number).chars().take(250).collect::<String>()});
    timed(|| client.call("chatr_send", arguments))
}

/// The backup of a home that has sent `SAID` messages. It is made by sending one message, exporting the home,
/// and copying that message's rows.
fn backup_of_many() -> String {
    let rig = Rig::new();
    say(&mut rig.client(), 0);
    let path = rig.path("one.jsonl").display().to_string();
    rig.command(&["export", &path]);
    let exported = std::fs::read_to_string(path).unwrap();
    let [header, stored @ .., _] = &exported.lines().collect::<Vec<_>>()[..] else { panic!("no backup") };
    let mut rows = Vec::new();
    for line in stored {
        let mut row: Value = serde_json::from_str(line).unwrap();
        if row["table"] == "counter" && row["key"][0] == "journal" {
            row["value"] = json!(SAID);
        }
        let copies = if row["table"] == "journal" || row["table"] == "journal.said" { SAID } else { 1 };
        rows.push(row.to_string());
        for number in 2..=copies {
            row["key"] = json!([format!("{number:020}")]);
            match row["table"] == "journal" {
                true => row["value"]["id"] = json!(number),
                false => row["value"]["body"] = json!(Sketch::of(&text(number))),
            }
            rows.push(row.to_string());
        }
    }
    backup(header, &rows)
}

pub(crate) fn with_50k_said() {
    let (small, large) = (Rig::new(), Rig::new());
    let path = large.path("many.jsonl");
    std::fs::write(&path, backup_of_many()).unwrap();
    large.command(&["import", path.to_str().unwrap()]);
    large.command(&["stop"]);

    let mut clients = [small.client(), large.client()];
    say(&mut clients[0], SAID + 1);
    clients[1].call("circuit_status", json!({}));
    let before = memory(large.owner_pid(), "Anonymous:");
    let first = say(&mut clients[1], SAID + 1);
    report(
        "the first write after a start, which builds the index, 50k said",
        median(vec![first]),
        "ms",
        None,
    );
    report(
        "  memory that it adds, with sled's cache",
        memory(large.owner_pid(), "Anonymous:") - before,
        "MiB",
        None,
    );
    let mut samples = [Vec::new(), Vec::new()];
    // Each client makes 90 writes, to stay under the 100 that one session may make.
    for number in 0..180 {
        samples[number % 2].push(say(&mut clients[number % 2], SAID + 2 + number as u64));
    }
    let [at_none, at_50k] = samples.map(median);
    report("chatr_send, new home", at_none, "ms", None);
    report(
        &format!("chatr_send at 50k said ({at_50k:.2} ms) against that"),
        at_50k / at_none,
        "times",
        Some(2.0),
    );
}
