//! How often the owner (the process that has the store open) wakes up while no calls are made.

use std::time::Duration;

use serde_json::json;

use crate::report;
use crate::rig::Rig;

const WATCHED: Duration = Duration::from_secs(20);

/// How often the process's threads have gone to sleep, in all.
fn sleeps(pid: u64) -> f64 {
    let of_thread = |thread: std::fs::DirEntry| {
        let status = std::fs::read_to_string(thread.path().join("status")).ok()?;
        status
            .lines()
            .find_map(|line| line.strip_prefix("voluntary_ctxt_switches:")?.trim().parse::<f64>().ok())
    };
    std::fs::read_dir(format!("/proc/{pid}/task")).unwrap().flatten().filter_map(of_thread).sum()
}

pub(crate) fn run() {
    let rig = Rig::new();
    let mut client = rig.client();
    for number in 0..1_000 {
        client.call("moltbook_post", json!({"post_id": rig.post(number)}));
    }
    let owner = rig.owner_pid();
    // Let tokio's spare threads end first, which they do after 10 s. A thread that ended during the
    // measurement would take its count out of the sum.
    std::thread::sleep(Duration::from_secs(16));
    let before = sleeps(owner);
    std::thread::sleep(WATCHED);
    report(
        "wake-ups a second of an idle owner, after 1,000 calls",
        (sleeps(owner) - before) / WATCHED.as_secs_f64(),
        "",
        Some(10.0),
    );
}
