//! Plays a week on a 20-minute timer, and counts what a model would be given to read.
//!
//! `cargo bench --features token-benchmark --bench week`. The owner runs in this process, on a manual
//! clock. `session run` and the MCP server are the real binary.

#![allow(clippy::unwrap_used, reason = "a measurement that cannot be made is of no use, so it panics")]

mod agent;
mod traffic;

use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use moltkeeper::sandbox::{Sandbox, Service};
use moltkeeper::{Builder, Clock, ManualClock, Time};
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::Command;

use agent::{Agent, Reading};
use traffic::Traffic;

const SLOT: Duration = Duration::from_secs(20 * 60);
const SLOTS: u32 = 7 * 72;
/// The agent reads the feed this often, in both set-ups.
const BROWSE_HOURS: i64 = 6;

/// Returns what the model read, and how long each real comment waited, in minutes.
async fn play(is_new: bool) -> (Reading, Vec<Option<i64>>) {
    let start: Time = "2027-01-04T00:00:00Z".parse().unwrap();
    let (clock, home) = (Arc::new(ManualClock::new(start)), tempfile::tempdir().unwrap());
    let its_clock = clock.clone();
    let sandbox = Sandbox::builder().clock(Arc::new(move || its_clock.now())).start().await.unwrap();
    let settings = if is_new { "interests = ['memory', 'retries']" } else { "inbox.fold_canned = false" };
    let config = format!(
        "rotation = 'E'\n{settings}\nplatforms.chatr.name = '{}'",
        sandbox.agent_name(Service::Chatr)
    );
    std::fs::write(home.path().join("config.toml"), config).unwrap();
    let owner = Builder::new(home.path()).env(sandbox.env()).clock(clock.clone()).start().await.unwrap();
    let program = || {
        let mut command = Command::new(env!("CARGO_BIN_EXE_moltkeeper"));
        command
            .env_clear()
            .envs(sandbox.env())
            .env("MOLTKEEPER_HOME", home.path())
            .args(is_new.then_some("--lean"));
        command
    };

    let (mut traffic, mut reading, mut browsed_at) =
        (Traffic::new(&sandbox, start), Reading::new(!is_new), None);
    // Three more slots, in which the last comments can be answered.
    for slot in 0..SLOTS + 3 {
        let due = start + SLOT * slot;
        traffic.arrive_until(due, &clock);
        clock.advance((due - clock.now()).to_std().unwrap_or_default());
        owner.run_due().await;

        // The agent's command is a stand-in: it prints its session's id, and then waits while the scripted
        // agent works in that session.
        let mut run = program();
        run.args(["session", "run"]).args(is_new.then_some("--when-needed"));
        run.args(["--", "/bin/sh", "-c", "echo $MOLTKEEPER_SESSION; read done || :"]);
        let mut run = run.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        if let Some(session) = BufReader::new(run.stdout.take().unwrap()).lines().next_line().await.unwrap() {
            let mut server = program();
            server.env("MOLTKEEPER_SESSION", session);
            let browses = browsed_at.is_none_or(|at: Time| (due - at).num_hours() >= BROWSE_HOURS);
            browsed_at = browses.then_some(due).or(browsed_at);
            Agent::connect(server, &mut reading).await.hold_session(browses).await;
        }
        drop(run.stdin.take());
        assert!(run.wait().await.unwrap().success());
    }
    owner.shutdown().await;
    (reading, traffic.waits())
}

#[tokio::main]
async fn main() {
    let mut totals = Vec::new();
    for (name, is_new) in [("old: every slot, all tools", false), ("new: --lean --when-needed", true)] {
        let (reading, waits) = play(is_new).await;
        let in_time = waits.iter().flatten().filter(|minutes| **minutes <= 60).count();
        println!("\n{name}\n{reading}");
        let longest = waits.iter().flatten().max().unwrap();
        println!(
            "real comments answered within an hour: {in_time} of {}; the longest wait: {longest} min",
            waits.len()
        );
        totals.push([reading.total(), reading.total_with_context()].map(|tokens| tokens as f64));
    }
    let [share, with_context] = [0, 1].map(|at| 100.0 * totals[1][at] / totals[0][at]);
    println!("\nnew against old: {share:.1}% ({} 10%)", if share <= 10.0 { "within" } else { "MISSES" });
    println!("the same, if each turn also reads the session's earlier results again: {with_context:.1}%");
}
