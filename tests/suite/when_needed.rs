//! `session run --when-needed`, through the real binary, against an owner on a manual clock.

mod left;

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

async fn assert_passed_over(world: &World) -> String {
    let said = run(world, LOOK).await.ok();
    assert!(said.contains("passed over") && !said.contains("RAN"), "{said}");
    said
}

/// An owner whose first browse is behind it.
async fn start(world: &mut World, settings: &str) -> Agent {
    world.configure(&format!("rotation = 'E'\n{settings}"));
    let owner = world.embed().await;
    assert_has(&run(world, LOOK).await.ok(), &["RAN", "a browse is due"]);
    owner
}

#[tokio::test]
async fn a_real_item_starts_one_session_and_spam_none_until_a_browse_is_due() {
    let mut world = World::with_clock().await;
    let _owner = start(&mut world, "").await;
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
    assert_has(&assert_passed_over(&world).await, &["next browse is due 2027-01-04 15:20 UTC"]);

    world.sandbox.moltbook_comment("ada", &posts[0], "How far does it drift?").unwrap();
    assert_has(&world.cli(&["session", "next"]).await.ok(), &["would run: 1 new inbox item on moltbook"]);
    assert_has(&run(&world, LOOK).await.ok(), &["RAN", "How far"]);
    assert_passed_over(&world).await;

    let sessions = world.cli(&["session", "list", "--json"]).await.json();
    assert_eq!((sessions.as_array().unwrap().len(), &sessions[0]["calls"]), (2, &json!(1)));
    assert!(sessions[0]["shown_bytes"].as_u64().unwrap() > 200);
    world.advance(6 * HOUR);
    assert_has(&run(&world, LOOK).await.ok(), &["RAN", "a browse is due"]);
}

#[tokio::test]
async fn items_that_were_left_do_not_hide_the_one_that_starts_a_session() {
    let mut world = World::with_clock().await;
    let _owner = start(&mut world, "").await;
    (0..8).for_each(|number| _ = world.sandbox.bluesky_mention(&format!("asker{number}"), "any news?"));
    assert_has(&run(&world, LOOK).await.ok(), &["8 new inbox items"]);
    assert_has(&run(&world, LOOK).await.ok(), &["3 new inbox items"]);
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
    assert_has(&run(&world, LOOK).await.ok(), &["RAN", "retry 1"]);
    assert_passed_over(&world).await;
}

#[tokio::test]
async fn a_follow_up_starts_a_session_once_it_is_due_and_browsing_can_be_turned_off() {
    let mut world = World::with_clock().await;
    world.configure("rotation = 'EB'\nsessions.browse_after = '0s'");
    let owner = world.embed().await;
    owner.ok("engage_note", json!({"note": "Send the figures", "due": "1h"})).await;
    assert_passed_over(&world).await;
    assert_has(&run(&world, LOOK).await.ok(), &["RAN", "(B): slot 1 of EB"]);
    assert_has(&run(&world, LOOK).await.ok(), &["RAN", "1 follow-up due"]);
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
    assert_has(
        &run(&world, "$0 call outbox action=send").await.ok(),
        &["1 write due in the outbox for moltbook"],
    );
    assert_eq!(world.said(Service::Moltbook), ["Seven here."]);
    assert_passed_over(&world).await;
}

#[tokio::test]
async fn platforms_that_cannot_be_asked_are_reported_and_start_no_run_of_any_type() {
    let mut world = World::with_clock().await;
    let _owner = start(&mut world, "").await;
    world.sandbox.inject(Service::Bluesky, Fault::Outage, When::always());
    let said = assert_passed_over(&world).await;
    assert_has(&said, &["bluesky could not be asked"]);
    assert_lacks(&said, &["moltbook"]);
    Service::ALL.into_iter().for_each(|service| world.sandbox.inject(service, Fault::Outage, When::always()));
    for _ in 0..5 {
        assert_has(&assert_passed_over(&world).await, &["moltbook could not", "chatr could not"]);
    }
}

#[tokio::test]
async fn the_check_leaves_the_session_a_part_of_the_read_budget() {
    let mut world = World::with_clock().await;
    let owner = start(&mut world, "platforms.moltbook.limits.reads_per_minute = 20").await;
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
