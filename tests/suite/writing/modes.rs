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
    chat(&agent, "Hello.").await.refused("not_allowed").says("the mode is read-only");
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
    comment(&dry, &theirs, &sentence(1)).await.succeeded().says("a dry run");
    vote(&dry, &theirs, "upvote").await.succeeded().says("a dry run");
    dry.call("chatr_heartbeat", json!({})).await.succeeded().says("a dry run");
    chat(&dry, &world.sandbox.key(Service::Chatr)).await.refused("secret");
    let stranger = format!("bluesky:{}", world.sandbox.bluesky_post("kelp", "Lovely morning."));
    dry.call("engage_like", json!({"ref": stranger})).await.refused("conduct");
    assert_eq!(changes(&world), 0);

    // The variable sets the mode only for the client that was started with it.
    comment(&live, &theirs, &sentence(1)).await.succeeded().says("a comment on a post is published");
    assert_eq!(world.said(Service::Moltbook), [sentence(1)]);
    chat(&dry, &sentence(1)).await.refused("duplicate");
}

#[tokio::test]
async fn in_approve_mode_only_the_operator_lets_a_write_go() {
    let mut world = World::new().await;
    world.configure("mode = 'approve'");
    let (agent, theirs) = (world.stdio().await, world.some_post());
    chat(&agent, &sentence(1)).await.succeeded().says("a message is held for approval");
    chat(&agent, &sentence(2)).await.ok();
    comment(&agent, &theirs, &sentence(3)).await.ok();
    drop((
        retry(&agent, 1).await,
        send_due(&agent).await,
        agent.call("moltbook_pending", json!({"action": "retry"})).await,
    ));
    let refused = agent.call("outbox", json!({"action": "approve", "id": 1})).await.refused("bad_argument");
    assert_has(&refused.text, &["`action`"]);
    assert_eq!(Service::ALL.map(|service| world.writes(service)), [0; 3]);
    let waiting = world.cli(&["status", "--json"]).await.json()["outbox"].take();
    assert_eq!(
        Vec::from_iter(waiting.as_array().unwrap().iter().map(|one| &one["needs_approval"])),
        [true; 3]
    );

    assert_has(&world.cli(&["outbox"]).await.ok(), &[&sentence(1), &sentence(3)]);

    world.cli(&["outbox", "reject", "2"]).await.succeeded().says("a held message is rejected");
    world.cli(&["outbox", "approve", "1", "3"]).await.ok();
    eventually("the chat message went", async || world.said(Service::Chatr) == [sentence(1)]).await;
    assert_eq!(world.writes(Service::Moltbook), 0, "it may bring a challenge, so it waits for the agent");
    let begun = briefing(&agent).await;
    begun.wording().about(&sentence(2)[..20]).says("the operator has rejected a message");
    begun.wording().about(&theirs).says("an approved comment is due");
    send_due(&agent).await.ok();
    assert_eq!(world.said(Service::Moltbook), [sentence(3)]);
    world.cli(&["outbox", "approve", "2"]).await.failed().says("approving a rejected message");
}

#[tokio::test]
async fn editing_an_approved_write_holds_it_again() {
    let mut world = World::with_clock().await;
    world.configure("mode = 'approve'");
    let agent = world.embed().await;
    chat(&agent, &sentence(1)).await.ok();
    agent.command(&["outbox", "approve", "1"]).await.succeeded().says("a held message is approved");
    agent.call("outbox", json!({"action": "edit", "id": 1, "text": sentence(2)})).await.is("held");
    whole_status(&status(&agent).await).says("a write waits for approval");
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
    skeet(&agent, &sentence(1)).await.refused("unknown_outcome");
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
