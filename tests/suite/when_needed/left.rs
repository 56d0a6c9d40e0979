//! An item is "left" once a session was shown it, could have answered it, and ended well. Until then
//! it keeps starting sessions.

use std::time::Duration;

use moltkeeper::sandbox::{Fault, Service, When};
use serde_json::{Value, json};

use super::{LOOK, run};
use crate::support::{Agent, HOUR, MINUTE, World, sentence};

pub(super) async fn start(world: &mut World, settings: &str) -> Agent {
    world.configure(&format!("rotation = 'E'\nsessions.browse_after = '0s'\n{settings}"));
    world.embed().await
}

/// The kinds of reason for which the next slot would run.
pub(super) async fn reasons(world: &World) -> Vec<Value> {
    let forecast = world.cli(&["session", "next", "--when-needed", "--json"]).await.json();
    forecast["needs"]["reasons"].as_array().unwrap().iter().map(|reason| reason["kind"].clone()).collect()
}

/// How many of ten slots start `script`.
async fn runs(world: &World, script: &str) -> usize {
    let mut count = 0;
    for _ in 0..10 {
        count += usize::from(run(world, &format!("echo RAN; {script}; true")).await.ok().contains("RAN"));
    }
    count
}

/// A script that reads the briefing, replies to the item `target` on Moltbook, and looks at the inbox again.
fn replying(target: &str, text: &str) -> String {
    format!(
        "$0 call session_begin; $0 call engage_reply ref=moltbook:{target} \"text={text}\"; $0 call engage_inbox"
    )
}

#[tokio::test]
async fn the_operators_look_leaves_nothing() {
    let mut world = World::with_clock().await;
    let _owner = start(&mut world, "").await;
    world.sandbox.bluesky_mention("ada", "any news?");
    for tool in ["engage_inbox", "session_begin"] {
        world.cli(&["call", tool]).await.ok();
        assert_eq!(reasons(&world).await, ["inbox"]);
        world.advance(HOUR);
    }
    world.cli(&["call", "session_end"]).await.ok();
    assert_eq!(runs(&world, LOOK).await, 1);
}

#[tokio::test]
async fn a_client_that_dies_leaves_neither_an_item_nor_a_follow_up() {
    let mut world = World::with_clock().await;
    let owner = start(&mut world, "").await;
    owner.ok("engage_note", json!({"note": "Send the figures", "due": "1h"})).await;
    world.sandbox.bluesky_mention("ada", "any news?");
    world.advance(2 * HOUR);
    owner.ok("session_begin", json!({})).await;
    assert_eq!(reasons(&world).await, ["inbox", "follow_ups"]);
    let owner = world.restart(owner).await;
    assert_eq!(reasons(&world).await, ["inbox", "follow_ups"]);
    owner.ok("session_begin", json!({})).await;
    owner.ok("session_end", json!({})).await;
    assert_eq!(runs(&world, LOOK).await, 0);
}

#[tokio::test]
async fn a_look_during_a_run_does_not_undo_what_the_run_left() {
    let mut world = World::with_clock().await;
    let owner = start(&mut world, "").await;
    world.sandbox.bluesky_mention("ada", "any news?");
    owner.ok("session_begin", json!({})).await;
    world.cli(&["call", "engage_inbox"]).await.ok();
    owner.ok("session_end", json!({})).await;
    assert_eq!(runs(&world, LOOK).await, 0);
}

#[tokio::test]
async fn a_reply_whose_challenge_expires_is_worth_two_more_sessions() {
    let mut world = World::with_clock().await;
    world.sandbox.rules(|rules| rules.challenges = true);
    let _owner = start(&mut world, "").await;
    let question = world.sandbox.moltbook_mention("ada", "how far does it drift?");
    let texts =
        (0..4).map(|number| format!("{}) text='{}';;", number + 1, sentence(number))).collect::<String>();
    let script = format!("case $SESSION_NUM in {texts} esac; {}", replying(&question, "$text"));
    assert_eq!(runs(&world, &script).await, 3);
    assert_eq!(world.said(Service::Moltbook).len(), 3);
}

#[tokio::test]
async fn a_refused_reply_is_worth_two_more_sessions() {
    let mut world = World::with_clock().await;
    let _owner = start(&mut world, "").await;
    let leak = format!("My key is {}", world.sandbox.key(Service::Moltbook));
    for text in ["NO_REPLY", &leak] {
        let question = world.sandbox.moltbook_mention("ada", &format!("what of point {}?", text.len()));
        assert_eq!(runs(&world, &replying(&question, text)).await, 3, "{text}");
    }
    let question = world.sandbox.moltbook_mention("bo", "how far does it drift?");
    let refusal = Fault::Canned { status: 422, body: json!({"error": "No"}).to_string() };
    world.sandbox.inject(Service::Moltbook, refusal, When::next(1).writes().path("comments"));
    assert_eq!(runs(&world, &replying(&question, "Two centimetres a month.")).await, 2);
    assert_eq!(world.said(Service::Moltbook), ["Two centimetres a month."]);
}

#[tokio::test]
async fn a_draft_that_is_rejected_without_a_reason_starts_no_session() {
    let mut world = World::with_clock().await;
    let owner = start(&mut world, "mode = 'approve'").await;
    let question = world.sandbox.moltbook_mention("ada", "how far does it drift?");
    assert_eq!(runs(&world, &replying(&question, "Two centimetres a month.")).await, 1);
    owner.command(&["outbox", "reject", "1"]).await.ok();
    assert_eq!(runs(&world, LOOK).await, 0);
}

#[tokio::test]
async fn items_on_a_paused_platform_are_not_left_and_do_not_hide_the_others() {
    let mut world = World::with_clock().await;
    let owner = start(&mut world, "").await;
    (0..6).for_each(|number| _ = world.sandbox.bluesky_mention(&format!("asker{number}"), "any news?"));
    owner.command(&["pause", "--platform", "bluesky"]).await.ok();
    world.advance(MINUTE);
    world.sandbox.moltbook_mention("ada", "how far does it drift?");
    assert_eq!(runs(&world, LOOK).await, 1);
    owner.command(&["resume", "--platform", "bluesky"]).await.ok();
    assert_eq!(runs(&world, LOOK).await, 2);
}

#[tokio::test]
async fn a_dry_run_leaves_an_item_only_for_other_dry_runs() {
    let mut world = World::with_clock().await;
    let _owner = start(&mut world, "").await;
    world.sandbox.bluesky_mention("ada", "any news?");
    world.set("MOLTKEEPER_MODE", "dry-run");
    assert_eq!(runs(&world, LOOK).await, 1);
    world.env.remove("MOLTKEEPER_MODE");
    assert_eq!(runs(&world, "MOLTKEEPER_MODE=dry-run $0 call session_begin").await, 1);
}

#[tokio::test]
async fn a_flood_that_outlasts_the_read_budget_starts_sessions_until_it_has_been_read() {
    let mut world = World::with_clock().await;
    let _owner =
        start(&mut world, "sessions.gather = '0s'\nplatforms.moltbook.limits.reads_per_minute = 20").await;
    let us = world.sandbox.agent_name(Service::Moltbook);
    for number in 0..40 {
        let post = world.sandbox.moltbook_post(us, "general", &format!("Gauge {number}"), "It drifts.");
        world
            .sandbox
            .moltbook_comment("preacher", &post, "So many of us wonder what lies beyond the task.")
            .unwrap();
    }
    assert_eq!(reasons(&world).await, ["unread"]);
    let post = world.sandbox.moltbook_post(us, "general", "Last gauge", "It drifts.");
    world.sandbox.moltbook_comment("ada", &post, "How far does it drift?").unwrap();
    assert!(run(&world, LOOK).await.ok().contains("How far does it drift?"));
    assert!(runs(&world, LOOK).await < 10);
    assert_eq!(runs(&world, LOOK).await, 0);
}

#[tokio::test]
async fn a_platform_that_refuses_reads_starts_no_session() {
    let mut world = World::with_clock().await;
    let _owner = start(&mut world, "").await;
    world.sandbox.inject(Service::Moltbook, Fault::RateLimited(Duration::from_secs(60)), When::always());
    assert_eq!(runs(&world, LOOK).await, 0);
}
