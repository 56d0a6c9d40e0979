//! How often the owner (the process that has the store open) wakes up while no calls are made.

use std::time::Duration;

use serde_json::json;

use crate::report;
use crate::rig::{Rig, counted_during};

const WATCHED: Duration = Duration::from_secs(20);

/// How often a thread has gone to sleep, by its `status` file.
fn sleeps(status: &str) -> Option<u64> {
    status.lines().find_map(|line| line.strip_prefix("voluntary_ctxt_switches:")?.trim().parse().ok())
}

pub(crate) fn run() {
    let rig = Rig::new();
    let mut client = rig.client();
    for number in 0..1_000 {
        client.call("moltbook_post", json!({"post_id": rig.post(number)}));
    }
    let owner = rig.owner_pid();
    // Let the work that follows the calls end first, and tokio's spare threads, which stay for 10 s.
    std::thread::sleep(Duration::from_secs(16));
    let ((), slept) = counted_during(owner, "status", sleeps, || std::thread::sleep(WATCHED));
    report(
        "wake-ups a second of an idle owner, after 1,000 calls",
        slept as f64 / WATCHED.as_secs_f64(),
        "",
        Some(10.0),
    );
}
