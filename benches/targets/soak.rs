//! 100,000 mixed calls from 8 clients.

use fastrand::Rng;
use serde_json::{Value, json};

use crate::report;
use crate::rig::{Client, Rig, memory, timed};

const CLIENTS: usize = 8;
const ROUNDS: usize = 10;
const CALLS_A_ROUND: usize = 10_000;

fn any_call(random: &mut Rng, posts: &[String]) -> (&'static str, Value) {
    let (post, key) = (&posts[random.usize(..posts.len())], random.u8(..).to_string());
    match random.u8(..100) {
        0..40 => ("moltbook_post", json!({"post_id": post})),
        40..50 => ("moltbook_digest", json!({"limit": 10})),
        50..60 => ("engage_inbox", json!({})),
        60..68 => ("kv_set", json!({"ns": "soak", "key": key, "value": post})),
        68..76 => ("moltbook_state", json!({"format": "compact"})),
        76..84 => ("chatr_read", json!({})),
        84..91 => ("engage_like", json!({"ref": format!("moltbook:{post}")})),
        91..95 => ("session_begin", json!({})),
        95..99 => ("session_end", json!({"summary": "Read about tides."})),
        _ => ("chatr_send", json!({"content": String::from_iter((0..60).map(|_| random.lowercase()))})),
    }
}

pub(crate) fn run() {
    let rig = Rig::new();
    let posts: Vec<_> = (0..2_000).map(|number| rig.post(number)).collect();
    let mut clients: Vec<(Client, Rng)> =
        (0..CLIENTS as u64).map(|seed| (rig.client(), Rng::with_seed(seed))).collect();
    println!(
        "{:>8}{:>12}{:>12}{:>12}{:>12}{:>12}",
        "calls", "a second", "owner MiB", "front MiB", "disk MiB", "kept MiB"
    );
    let mut disk_per_kept = Vec::new();
    for round in 1..=ROUNDS {
        let taken = timed(|| {
            std::thread::scope(|scope| {
                for (client, random) in &mut clients {
                    scope.spawn(|| {
                        for (tool, arguments) in
                            (0..CALLS_A_ROUND / CLIENTS).map(|_| any_call(random, &posts))
                        {
                            client.call(tool, arguments);
                        }
                    });
                }
            })
        });
        let (owner, front) = (memory(rig.owner_pid(), "Rss:"), memory(clients[0].0.pid(), "Rss:"));
        let backup = rig.path(&format!("backup-{round}"));
        rig.command(&["export", &backup.display().to_string()]);
        let (rate, disk, kept) =
            (CALLS_A_ROUND as f64 / taken.as_secs_f64(), mebibytes(&rig.path("store")), mebibytes(&backup));
        println!(
            "{:>8}{rate:>12.0}{owner:>12.1}{front:>12.1}{disk:>12.1}{kept:>12.1}",
            round * CALLS_A_ROUND
        );
        disk_per_kept.push(disk / kept);
    }
    let growth = disk_per_kept[ROUNDS - 1] / disk_per_kept[0];
    report("disk for what is kept, last round against first", growth, "times", Some(1.5));
}

fn mebibytes(path: &std::path::Path) -> f64 {
    match std::fs::read_dir(path) {
        Ok(entries) => entries.map(|entry| mebibytes(&entry.unwrap().path())).sum(),
        Err(_) => path.metadata().map_or(0.0, |file| file.len() as f64 / 1_048_576.0),
    }
}
