//! read-only, dry-run and approve.

use moltkeeper::sandbox::{Fault, Service, When};
use serde_json::json;

use super::*;
use crate::support::{MINUTE, World, assert_has, assert_lacks, eventually, sentence};

fn changes(world: &World) -> usize {
    let requests = Service::ALL.into_iter().flat_map(|service| world.sandbox.requests(service));
    requests.filter(|request| request.method != "GET" && !request.path.contains("Session")).count()
}

#[tokio::test]
async fn in_read_only_mode_writing_tools_are_neither_listed_nor_callable() {
    let mut world = World::new().await;
    world.configure("mode = 'read-only'");
    world.set("MOLTKEEPER_MODE", "live");
    let agent = world.stdio().await;
    let names: Vec<_> = agent.tools().await.into_iter().map(|tool| tool.name).collect();
    assert_has(&names.join(" "), &["moltbook_digest", "engage_inbox"]);
    assert_lacks(
        &names.join(" "),
        &["moltbook_comment", "engage_reply", "chatr_send", "chatr_heartbeat", "outbox"],
    );
    assert_has(&chat(&agent, "Hello.").await.err(), &["not_allowed", "read-only"]);
    agent.ok("session_begin", json!({})).await;
    world.cli(&["doctor", "--set-bot-label"]).await;
    assert_eq!(changes(&world), 0);
}

#[tokio::test]
async fn a_dry_run_makes_every_check_and_sends_and_remembers_nothing() {
    let mut world = World::new().await;
    let (live, theirs) = (world.stdio().await, world.some_post());
    world.set("MOLTKEEPER_MODE", "Dry Run");
    let dry = world.stdio().await;
    assert_has(&comment(&dry, &theirs, &sentence(1)).await.ok(), &["Dry run"]);
    assert_has(&vote(&dry, &theirs, "upvote").await.ok(), &["Dry run"]);
    assert_has(&dry.ok("chatr_heartbeat", json!({})).await, &["Dry run"]);
    assert_has(&chat(&dry, &world.sandbox.key(Service::Chatr)).await.err(), &["secret"]);
    let stranger = format!("bluesky:{}", world.sandbox.bluesky_post("kelp", "Lovely morning."));
    assert_has(&dry.err("engage_like", json!({"ref": stranger})).await, &["conduct"]);
    assert_eq!(changes(&world), 0);

    // The mode is that front's own.
    assert_has(&comment(&live, &theirs, &sentence(1)).await.ok(), &["Published"]);
    assert_has(&chat(&dry, &sentence(1)).await.err(), &["duplicate"]);
}

#[tokio::test]
async fn in_approve_mode_only_the_operator_lets_a_write_go() {
    let mut world = World::new().await;
    world.configure("mode = 'approve'");
    let (agent, theirs) = (world.stdio().await, world.some_post());
    assert_has(&chat(&agent, &sentence(1)).await.ok(), &["entry 1 is held for the operator"]);
    chat(&agent, &sentence(2)).await.ok();
    comment(&agent, &theirs, &sentence(3)).await.ok();
    drop((
        retry(&agent, 1).await,
        send_due(&agent).await,
        agent.call("moltbook_pending", json!({"action": "retry"})).await,
    ));
    assert_has(&agent.err("outbox", json!({"action": "approve", "id": 1})).await, &["`action`"]);
    assert_eq!(Service::ALL.map(|service| world.writes(service)), [0; 3]);
    assert_has(&world.cli(&["status"]).await.ok(), &["Writes waiting for approval: 3"]);
    assert_has(&world.cli(&["outbox"]).await.ok(), &[&sentence(1), &sentence(3)]);

    world.cli(&["outbox", "reject", "2"]).await.ok();
    world.cli(&["outbox", "approve", "1", "3"]).await.ok();
    eventually("the chat message went", async || world.said(Service::Chatr) == [sentence(1)]).await;
    assert_eq!(world.writes(Service::Moltbook), 0, "it may bring a challenge, so it waits for the agent");
    assert_has(&agent.ok("session_begin", json!({})).await, &["the operator rejected it", "due now"]);
    send_due(&agent).await.ok();
    assert_eq!(world.said(Service::Moltbook), [sentence(3)]);
    assert_has(&world.cli(&["outbox", "approve", "2"]).await.err(), &["cannot be approved"]);
}

#[tokio::test]
async fn editing_an_approved_write_holds_it_again() {
    let mut world = World::with_clock().await;
    world.configure("mode = 'approve'");
    let agent = world.embed().await;
    chat(&agent, &sentence(1)).await.ok();
    agent.command(&["outbox", "approve", "1"]).await.ok();
    assert_has(&agent.ok("outbox", json!({"action": "edit", "id": 1, "text": sentence(2)})).await, &["held"]);
    world.advance(MINUTE);
    agent.keeper().run_due().await;
    drop(retry(&agent, 1).await);
    assert_eq!(world.writes(Service::Chatr), 0);
}

#[tokio::test]
async fn what_was_queued_before_the_mode_was_tightened_does_not_leave() {
    for mode in ["approve", "dry-run", "read-only"] {
        let mut world = World::with_clock().await;
        let agent = world.embed().await;
        world.sandbox.refuse_connections(Service::Chatr).unwrap();
        chat(&agent, &sentence(1)).await.err();
        world.sandbox.heal(Service::Chatr).unwrap();
        world.configure(&format!("mode = '{mode}'"));
        let agent = world.restart(agent).await;
        world.advance(10 * MINUTE);
        agent.keeper().run_due().await;
        drop((send_due(&agent).await, agent.command(&["outbox", "retry", "1"]).await));
        assert_eq!(world.writes(Service::Chatr), 0, "{mode}");
    }
}

#[tokio::test]
async fn an_unknown_write_is_not_sent_again_in_approve_mode_until_it_is_approved() {
    let mut world = World::with_clock().await;
    let agent = world.embed().await;
    world.sandbox.inject(Service::Bluesky, Fault::WriteDropped, When::next(2).writes());
    assert_has(&skeet(&agent, &sentence(1)).await.err(), &["unknown_outcome"]);
    world.configure("mode = 'approve'");
    let agent = world.restart(agent).await;
    world.advance(20 * MINUTE);
    agent.keeper().run_due().await;
    retry(&agent, 1).await.err();
    assert_eq!(world.writes(Service::Bluesky), 2);

    agent.command(&["outbox", "approve", "1"]).await.ok();
    retry(&agent, 1).await.ok();
    assert_eq!(world.said(Service::Bluesky), [sentence(1)]);
}
