//! Moltbook's challenges: handed over, answered once, and counted when they fail.

use moltkeeper::sandbox::{Fault, Service, Verification, When};
use serde_json::json;

use super::*;
use crate::support::{HOUR, MINUTE, World, assert_has, assert_lacks, sentence};

fn verifications(world: &World) -> Vec<Verification> {
    world.sandbox.published(Service::Moltbook).into_iter().map(|item| item.verification).collect()
}

#[tokio::test]
async fn a_challenge_is_handed_over_and_the_content_counts_only_once_it_is_answered() {
    let world = World::new().await;
    world.sandbox.rules(|rules| rules.challenges = true);
    let agent = world.stdio().await;
    let pending = agent.ok("moltbook_post_create", post("Neaps", &sentence(1))).await;
    assert_has(&pending, &["Pending", "within 5m", "moltbook_verify verification_code="]);
    assert_has(&agent.ok("moltbook_state", json!({"format": "compact"})).await, &["0 posts"]);
    assert_has(&agent.ok("session_end", json!({})).await, &["Before you go", "moltbook_verify"]);
    assert!(world.sandbox.requests(Service::Moltbook).iter().all(|request| !request.path.contains("verify")));

    world.kill_owner().await;
    let briefing = agent.ok("session_begin", json!({})).await;
    assert_has(&briefing, &[pending.lines().nth(1).unwrap()]);
    assert_has(&agent.solve(&pending).await.ok(), &["Published moltbook:"]);
    assert_has(&agent.solve(&pending).await.err(), &["no challenge is open"]);
    assert_eq!(verifications(&world), [Verification::Verified]);
    assert_has(&agent.ok("moltbook_state", json!({"format": "compact"})).await, &["1 posts"]);
}

#[tokio::test]
async fn a_mistyped_answer_or_code_does_not_use_up_the_one_try() {
    let world = World::strict().await;
    let agent = world.embed().await;
    let pending = comment(&agent, &world.some_post(), &sentence(1)).await.ok();
    let wordy = json!({"verification_code": "moltbook_verify_0", "answer": "sixteen"});
    assert_has(&agent.err("moltbook_verify", wordy).await, &["`answer`"]);
    let miscopied = json!({"verification_code": "moltbook_verify_0", "answer": 16});
    assert_has(&agent.err("moltbook_verify", miscopied).await, &["not the open challenge"]);
    agent.solve(&pending).await.ok();
}

#[tokio::test]
async fn no_further_text_is_sent_while_a_challenge_is_open() {
    let world = World::strict().await;
    let (agent, theirs) = (world.embed().await, world.some_post());
    let pending = comment(&agent, &theirs, &sentence(1)).await.ok();
    world.advance(MINUTE);
    let puzzle = pending.lines().nth(1).unwrap();
    for blocked in [comment(&agent, &theirs, &sentence(2)).await.ok(), send_due(&agent).await.ok()] {
        assert_has(&blocked, &["entry 1 has to be answered first", "verification_code=", puzzle]);
    }
    agent.solve(&pending).await.ok();

    world.advance(MINUTE);
    agent.keeper().run_due().await;
    assert_eq!(world.writes(Service::Moltbook), 1, "Moltbook text never leaves in the background");
    agent.solve(&send_due(&agent).await.ok()).await.ok();
    assert_eq!(verifications(&world), [Verification::Verified; 2]);
}

#[tokio::test]
async fn an_answer_passes_an_open_circuit_and_a_lost_verdict_is_looked_up() {
    let world = World::strict().await;
    let (agent, theirs) = (world.embed().await, world.some_post());
    let pending = comment(&agent, &theirs, &sentence(1)).await.ok();
    world.sandbox.inject(Service::Moltbook, Fault::ReplyLost, When::next(1).path("verify"));
    assert_has(&agent.solve(&pending).await.ok(), &["Published"]);

    let pending = comment(&agent, &theirs, &sentence(2)).await.ok();
    for _ in 0..3 {
        agent.command(&["circuit", "record", "moltbook", "failure"]).await.ok();
    }
    assert_has(&agent.solve(&pending).await.ok(), &["Published"]);
    assert_eq!(verifications(&world), [Verification::Verified; 2]);
}

#[tokio::test]
async fn five_failed_challenges_stop_writes_until_the_operator_allows_one() {
    let world = World::strict().await;
    let (mut agent, theirs) = (world.embed().await, world.some_post());
    for number in 0..5 {
        let pending = comment(&agent, &theirs, &sentence(number)).await.ok();
        if number % 2 == 0 {
            assert_has(&agent.answer(&pending, -1.0).await.err(), &["the answer was wrong"]);
        }
        world.advance(10 * MINUTE);
        agent = world.restart(agent).await;
    }
    agent.ok("circuit_set", json!({"platform": "moltbook", "action": "reset"})).await;
    agent.ok("moltbook_pending", json!({"action": "clear"})).await;
    world.advance(48 * HOUR);
    assert_has(
        &comment(&agent, &theirs, &sentence(5)).await.err(),
        &["needs_a_person", "outbox allow moltbook"],
    );
    assert_has(&agent.ok("session_begin", json!({})).await, &["Needs a person: moltbook: writes stopped"]);
    assert_has(&agent.command(&["status"]).await.ok(), &["Needs a person", "outbox allow moltbook"]);
    assert_eq!(world.writes(Service::Moltbook), 5);

    agent.command(&["outbox", "allow", "moltbook"]).await.ok();
    let failed = world.sandbox.published(Service::Moltbook).remove(0).id;
    agent.ok("engage_delete", json!({"ref": format!("moltbook:{theirs}#{failed}")})).await;
    agent.answer(&comment(&agent, &theirs, &sentence(6)).await.ok(), -1.0).await.err();
    assert_has(&comment(&agent, &theirs, &sentence(7)).await.err(), &["needs_a_person"]);

    agent.command(&["outbox", "allow", "moltbook"]).await.ok();
    agent.solve(&comment(&agent, &theirs, &sentence(8)).await.ok()).await.ok();
    agent.solve(&comment(&agent, &theirs, &sentence(9)).await.ok()).await.ok();
    assert_lacks(&agent.ok("session_begin", json!({})).await, &["Needs a person"]);
    assert_eq!(world.sandbox.suspensions(), []);
}

#[tokio::test]
async fn content_that_came_without_a_challenge_is_published_whatever_its_state_is_called() {
    let mut world = World::with_clock().await;
    // The canned comment is not in the sandbox, where reading it back would look.
    world.configure("conduct.read_back = false");
    let agent = world.embed().await;
    can(&world, 201, json!({"success": true, "comment": {"id": "c1", "verification_status": "pending"}}));
    assert_has(&comment(&agent, &world.some_post(), &sentence(1)).await.ok(), &["Published"]);
}

#[tokio::test]
async fn where_pending_content_is_invisible_a_lost_answer_can_be_given_again() {
    let world = World::strict().await;
    let agent = world.embed().await;
    let pending = agent.ok("moltbook_post_create", post("Neaps", &sentence(1))).await;
    let id = world.sandbox.published(Service::Moltbook).remove(0).id;
    let not_found = Fault::Canned { status: 404, body: json!({"error": "Post not found"}).to_string() };
    world.sandbox.inject(Service::Moltbook, not_found, When::always().path(id));
    world.sandbox.inject(Service::Moltbook, Fault::Outage, When::next(1).path("verify"));
    assert_has(&agent.solve(&pending).await.err(), &["give it again"]);
    world.sandbox.heal(Service::Moltbook).unwrap();
    assert_has(&agent.solve(&pending).await.ok(), &["Published"]);
}
