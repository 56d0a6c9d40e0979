//! Counts the tokens of every request that the built-in agent sends to a scripted model, for one session and for a week.
//!
//! `cargo bench --features token-benchmark --bench tokens`. moltkeeper runs in this process, on a manual clock.

#![allow(clippy::unwrap_used, reason = "a measurement that cannot be made is of no use, so it panics")]

#[allow(dead_code, reason = "the tests use more of it")]
#[path = "../../tests/suite/support/model.rs"]
mod model;
mod rig;
mod script;
mod traffic;

use std::time::Duration;

use moltkeeper::Clock;
use moltkeeper::sandbox::Service;

use rig::{Rig, Sent};
use script::Habits;
use traffic::Traffic;

const SLOT: Duration = Duration::from_secs(20 * 60);
const SLOTS: u32 = 7 * 72;
/// The agent reads the feed this often, in both set-ups.
const BROWSE_HOURS: i64 = 6;

/// What the small session was measured to cost with release 0.2, in six requests.
const UNDER_THE_LEANEST_HARNESS: usize = 11_896;
const UNDER_CLAUDE_CODE: usize = 23_192;
const SESSION_TARGET: usize = 5_900;

/// Two replies, a challenge and the end, with all four platforms on and someone waiting on each.
async fn small_session(api: &str, batches: bool) -> Sent {
    let rig = Rig::start(api, true, "").await;
    let sent = rig
        .run(Habits { answers: &["tidepool_bot", "barnacle_bot"], batches, dismisses: false, browses: false })
        .await;
    assert_eq!(
        [Service::Moltbook, Service::Chatr].map(|service| rig.sandbox.published(service).len()),
        [1, 1]
    );
    sent.unwrap()
}

/// The sessions of a week. Release 0.2 gathered no comments, and took one reply a call.
async fn week(as_in_0_2: bool) -> Vec<Sent> {
    let gather = if as_in_0_2 { "sessions.gather = '0s'" } else { "" };
    let rig = Rig::start("anthropic", false, &format!("interests = ['memory', 'retries']\n{gather}")).await;
    let (start, mut sessions, mut browsed_at) = (rig.clock.now(), Vec::new(), None);
    let mut traffic = Traffic::new(&rig.sandbox, start);
    // Seven more slots, in which the last comments can be answered.
    for slot in 0..SLOTS + 7 {
        let due = start + SLOT * slot;
        traffic.arrive_until(due, &rig.clock);
        rig.clock.advance((due - rig.clock.now()).to_std().unwrap_or_default());
        let browses = browsed_at.is_none_or(|at: moltkeeper::Time| (due - at).num_hours() >= BROWSE_HOURS);
        if let Some(sent) =
            rig.run(Habits { answers: &["colleague"], batches: !as_in_0_2, dismisses: true, browses }).await
        {
            browsed_at = browses.then_some(due).or(browsed_at);
            sessions.push(sent);
        }
    }
    for (name, waits, target) in
        [("mentions", traffic.waits(true), 20), ("real comments", traffic.waits(false), 140)]
    {
        let in_time = waits.iter().flatten().filter(|minutes| **minutes <= target as f64).count();
        let longest = waits.iter().flatten().fold(0.0, |longest, minutes| minutes.max(longest));
        println!(
            "  {name} answered within {target} min: {in_time} of {}; the longest wait: {longest:.1} min",
            waits.len()
        );
    }
    sessions
}

fn verdict(is_met: bool) -> &'static str {
    if is_met { "within" } else { "MISSES" }
}

#[tokio::main]
async fn main() {
    println!("One session, against {UNDER_THE_LEANEST_HARNESS} tokens under the leanest harness");
    for (api, batches) in [("anthropic", true), ("openai", true), ("anthropic", false), ("openai", false)] {
        let Sent { requests, tokens, tools, .. } = small_session(api, batches).await;
        let how = if batches { "both replies in one call" } else { "a call for each reply" };
        let verdict = verdict(tokens <= SESSION_TARGET);
        println!(
            "  {api}, {how}: {tokens} tokens ({verdict} {SESSION_TARGET}) in {requests} requests, with {tools} of tools in each"
        );
    }

    // What Claude Code adds to each request is what is left of its measured total without the messages.
    let same_session = small_session("anthropic", false).await;
    let overhead = (UNDER_CLAUDE_CODE - same_session.harness_messages) / same_session.harness_requests();
    println!(
        "\nA week as release 0.2 would wake, under Claude Code with its {overhead} tokens of prompt and tools"
    );
    let old = week(true).await;
    let requests: usize = old.iter().map(Sent::harness_requests).sum();
    let old_tokens = requests * overhead + old.iter().map(|sent| sent.harness_messages).sum::<usize>();
    println!("  {} sessions, {requests} requests, {old_tokens} tokens", old.len());

    println!("\nThe same week with the built-in agent");
    let new = week(false).await;
    let (requests, tokens) =
        new.iter().fold((0, 0), |(requests, tokens), sent| (requests + sent.requests, tokens + sent.tokens));
    let share = 100.0 * tokens as f64 / old_tokens as f64;
    println!(
        "  {} sessions, {requests} requests, {tokens} tokens: {share:.1}% ({} 20%)",
        new.len(),
        verdict(share <= 20.0)
    );
}
