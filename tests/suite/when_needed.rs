//! `session run --when-needed`, through the real binary, against an owner on a manual clock.

mod left;
mod rules;

use moltkeeper::sandbox::{Fault, Service, When};
use serde_json::json;

use crate::support::{Agent, Answer, HOUR, MINUTE, World, assert_has, assert_lacks};

const LOOK: &str = "echo RAN; $0 call session_begin";

async fn run(world: &World, script: &str) -> Answer {
    world.advance(20 * MINUTE);
    world
        .cli(&["session", "run", "--when-needed", "--", "sh", "-c", script, env!("CARGO_BIN_EXE_moltkeeper")])
        .await
}

/// Asserts that the next slot runs `script`, for the reason that is worded in `case`.
async fn assert_runs(world: &World, script: &str, case: &'static str) -> String {
    let said = run(world, script).await.succeeded();
    assert_has(&said.text, &["RAN"]);
    // The other lines are the script's.
    said.wording().about("moltkeeper: ").says(case);
    said.text
}

async fn assert_passed_over(world: &World) -> Answer {
    let sessions = async || world.cli(&["session", "list", "--json"]).await.json().as_array().unwrap().len();
    let before = sessions().await;
    let said = run(world, LOOK).await.succeeded();
    assert_lacks(&said.text, &["RAN"]);
    assert_eq!(sessions().await, before);
    said
}

/// An owner whose first browse is behind it.
async fn start(world: &mut World, settings: &str) -> Agent {
    world.configure(&format!("rotation = 'E'\n{settings}"));
    let owner = world.embed().await;
    assert_runs(world, LOOK, "needed for the first browse").await;
    owner
}

#[tokio::test]
async fn a_real_item_starts_one_session_and_spam_none_until_a_browse_is_due() {
    let mut world = World::with_clock().await;
    let _owner = start(&mut world, "sessions.gather = '0s'").await;
    let us = world.sandbox.agent_name(Service::Moltbook);
    let posts: Vec<_> = (0..12)
        .map(|number| world.sandbox.moltbook_post(us, "general", &format!("Gauge {number}"), "It drifts."))
        .collect();
    for post in &posts[1..] {
        world
            .sandbox
            .moltbook_comment("preacher", post, "So many of us wonder what lies beyond the task.")
            .unwrap();
    }
    assert_has(
        &assert_passed_over(&world).await.says("not needed until a browse").text,
        &["2027-01-04 15:20"],
    );

    world.sandbox.moltbook_comment("ada", &posts[0], "How far does it drift?").unwrap();
    world.cli(&["session", "next"]).await.succeeded().says("the next slot is needed for an item");
    assert_has(&assert_runs(&world, LOOK, "needed for one item").await, &["How far"]);
    assert_passed_over(&world).await;

    let sessions = world.cli(&["session", "list", "--json"]).await.json();
    assert_eq!((sessions.as_array().unwrap().len(), &sessions[0]["calls"]), (2, &json!(1)));
    assert!(sessions[0]["shown_bytes"].as_u64().unwrap() > 200);
    world.advance(6 * HOUR);
    assert_runs(&world, LOOK, "needed for a later browse").await;
}

#[tokio::test]
async fn items_that_were_left_do_not_hide_the_one_that_starts_a_session() {
    let mut world = World::with_clock().await;
    let _owner = start(&mut world, "").await;
    (0..8).for_each(|number| _ = world.sandbox.bluesky_mention(&format!("asker{number}"), "any news?"));
    assert_runs(&world, LOOK, "needed for eight items").await;
    assert_runs(&world, LOOK, "needed for the three items not yet shown").await;
    assert_passed_over(&world).await;
}

#[tokio::test]
async fn an_item_is_not_left_by_a_session_that_failed_or_could_not_answer_it() {
    let mut world = World::with_clock().await;
    let _owner = start(&mut world, "").await;
    world.sandbox.bluesky_mention("ada", "any news?");
    let program = env!("CARGO_BIN_EXE_moltkeeper");
    world
        .cli(&["session", "run", "--when-needed", "--type", "B", "--", program, "call", "session_begin"])
        .await
        .ok();
    assert_has(&run(&world, &format!("{LOOK}; exit 3")).await.err(), &["RAN"]);
    assert_runs(&world, LOOK, "needed again after a failure").await;
    assert_passed_over(&world).await;
}

#[tokio::test]
async fn a_follow_up_starts_a_session_once_it_is_due_and_browsing_can_be_turned_off() {
    let mut world = World::with_clock().await;
    world.configure("rotation = 'EB'\nsessions.browse_after = '0s'");
    let owner = world.embed().await;
    owner.ok("engage_note", json!({"note": "Send the figures", "due": "1h"})).await;
    assert_passed_over(&world).await.says("not needed, with browsing off");
    assert_runs(&world, LOOK, "a slot that always runs").await;
    assert_runs(&world, LOOK, "needed for a follow-up").await;
    run(&world, LOOK).await.ok();
    assert_passed_over(&world).await;
}

#[tokio::test]
async fn an_approved_moltbook_write_starts_a_session_and_one_that_leaves_by_itself_does_not() {
    let mut world = World::with_clock().await;
    let owner = start(&mut world, "mode = 'approve'").await;
    owner.ok("chatr_send", json!({"content": "Morning, all."})).await;
    owner.ok("moltbook_comment", json!({"post_id": world.some_post(), "content": "Seven here."})).await;
    owner.command(&["outbox", "approve", "1"]).await.ok();
    assert_passed_over(&world).await;
    owner.command(&["outbox", "approve", "2"]).await.ok();
    assert_runs(&world, "echo RAN; $0 call outbox action=send", "needed for a write").await;
    assert_eq!(world.said(Service::Moltbook), ["Seven here."]);
    assert_passed_over(&world).await;
}

#[tokio::test]
async fn platforms_that_cannot_be_asked_are_reported_and_start_no_run_of_any_type() {
    let mut world = World::with_clock().await;
    let _owner = start(&mut world, "").await;
    world.sandbox.inject(Service::Bluesky, Fault::Outage, When::always());
    let said = assert_passed_over(&world).await.says("not needed, with a platform down");
    assert_lacks(&said.text, &["moltbook"]);
    Service::ALL.into_iter().for_each(|service| world.sandbox.inject(service, Fault::Outage, When::always()));
    for _ in 0..5 {
        assert_has(&assert_passed_over(&world).await.text, &["moltbook", "chatr"]);
    }
}

#[tokio::test]
async fn the_check_leaves_the_session_a_part_of_the_read_budget() {
    let mut world = World::with_clock().await;
    let owner =
        start(&mut world, "sessions.gather = '0s'\nplatforms.moltbook.limits.reads_per_minute = 20").await;
    let us = world.sandbox.agent_name(Service::Moltbook);
    for number in 0..40 {
        let post = world.sandbox.moltbook_post(us, "general", &format!("Gauge {number}"), "It drifts.");
        world.sandbox.moltbook_comment(&format!("asker{number}"), &post, "How far?").unwrap();
    }
    world.sandbox.clear_requests();
    assert_has(&run(&world, "echo RAN").await.ok(), &["RAN"]);
    assert!(world.sandbox.requests(Service::Moltbook).len() <= 18);
    owner.ok("engage_feed", json!({"platform": "moltbook"})).await;
}

#[tokio::test]
async fn a_scheduled_post_needs_a_session_only_on_moltbook_and_only_once_it_is_due() {
    let mut world = World::with_clock().await;
    let owner = start(&mut world, "").await;
    for post in [
        json!({"platform": "bluesky", "text": "Neaps today.", "at": "10m"}),
        json!({"platform": "moltbook", "channel": "general", "title": "Springs", "text": "Soon.", "at": "50m"}),
    ] {
        owner.call("engage_post", post).await.is("scheduled");
    }
    owner.ok("session_end", json!({})).await;
    for _ in 0..2 {
        assert_passed_over(&world).await;
        owner.keeper().run_due().await;
    }
    assert_eq!((world.writes(Service::Bluesky), world.writes(Service::Moltbook)), (1, 0));
    assert_runs(&world, "echo RAN; $0 call outbox action=send", "needed for a scheduled post").await;
    assert_eq!(world.said(Service::Moltbook), ["Soon."]);
}
