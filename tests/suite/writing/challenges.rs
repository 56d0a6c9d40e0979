//! Moltbook's challenges: handed over, answered once, and counted when they fail.

use moltkeeper::sandbox::{Fault, Service, Verification, When};
use serde_json::json;

use super::*;
use crate::support::{HOUR, MINUTE, World, assert_has, sentence};

fn verifications(world: &World) -> Vec<Verification> {
    world.sandbox.published(Service::Moltbook).into_iter().map(|item| item.verification).collect()
}

#[tokio::test]
async fn a_challenge_is_handed_over_and_the_content_counts_only_once_it_is_answered() {
    let world = World::new().await;
    world.sandbox.rules(|rules| rules.challenges = true);
    let agent = world.stdio().await;
    let posts = async || world.data("moltbook_state", json!({"format": "compact"})).await["posts"].take();
    let pending = agent.call("moltbook_post_create", post("Neaps", &sentence(1))).await.succeeded();
    let entry = world.data("outbox", json!({"id": 1})).await;
    let (challenge, puzzle) = (&entry["challenge"], string(&entry["challenge"]["text"]));
    pending.wording().hiding(puzzle, "puzzle").says("a post waits for its challenge");
    assert_eq!(minutes(time(&entry["created_at"]), time(&challenge["expires_at"])), 5);
    assert_eq!(posts().await, 0);
    let ended = agent.call("session_end", json!({})).await.succeeded();
    ended.wording().hiding(puzzle, "puzzle").says("a challenge is left open");
    assert!(world.sandbox.requests(Service::Moltbook).iter().all(|request| !request.path.contains("verify")));

    world.kill_owner().await;
    let briefing = agent.ok("session_begin", json!({})).await;
    assert_has(&briefing, &[&format!("[USER_CONTENT_START]{puzzle}[USER_CONTENT_END]")]);
    agent.solve(&pending.text).await.succeeded().says("the right answer publishes a post");
    agent.solve(&pending.text).await.refused("not_found").says("no challenge is open");
    assert_eq!(verifications(&world), [Verification::Verified]);
    assert_eq!(posts().await, 1);
}

#[tokio::test]
async fn a_mistyped_answer_or_code_does_not_use_up_the_one_try() {
    let world = World::strict().await;
    let agent = world.embed().await;
    let pending = comment(&agent, &world.some_post(), &sentence(1)).await.ok();
    let wordy = json!({"verification_code": "moltbook_verify_0", "answer": "sixteen"});
    agent.call("moltbook_verify", wordy).await.refused("bad_argument").says("the answer is no number");
    let miscopied = json!({"verification_code": "moltbook_verify_0", "answer": 16});
    agent.call("moltbook_verify", miscopied).await.refused("not_found").says("the code is miscopied");
    agent.solve(&pending).await.ok();
}

#[tokio::test]
async fn no_further_text_is_sent_while_a_challenge_is_open() {
    let world = World::strict().await;
    let (agent, theirs) = (world.embed().await, world.some_post());
    let pending = comment(&agent, &theirs, &sentence(1)).await.is("pending");
    world.advance(MINUTE);
    let challenge = &pending.data()["challenge"];
    for blocked in [comment(&agent, &theirs, &sentence(2)).await, send_due(&agent).await] {
        let open = &blocked.data()["open_challenges"][0];
        assert_eq!((&open["entry"], &open["challenge"]), (&json!(1), challenge));
        blocked
            .wording()
            .hiding(string(&challenge["text"]), "puzzle")
            .says("queued behind an open challenge");
    }
    agent.answer(&pending.text, -1.0).await.err();

    world.advance(MINUTE);
    agent.keeper().run_due().await;
    assert_eq!(world.writes(Service::Moltbook), 1, "Moltbook text never leaves in the background");
    agent.solve(&send_due(&agent).await.ok()).await.ok();
    assert_eq!(verifications(&world), [Verification::Failed, Verification::Verified]);
}

#[tokio::test]
async fn an_answer_passes_an_open_circuit_and_a_lost_verdict_is_looked_up() {
    let world = World::strict().await;
    let (agent, theirs) = (world.embed().await, world.some_post());
    let pending = comment(&agent, &theirs, &sentence(1)).await.ok();
    world.sandbox.inject(Service::Moltbook, Fault::ReplyLost, When::next(1).path("verify"));
    agent.solve(&pending).await.is("published");

    let pending = comment(&agent, &theirs, &sentence(2)).await.ok();
    for _ in 0..3 {
        agent.command(&["circuit", "record", "moltbook", "failure"]).await.ok();
    }
    agent.solve(&pending).await.is("published");
    assert_eq!(verifications(&world), [Verification::Verified; 2]);
}

#[tokio::test]
async fn five_failed_challenges_stop_writes_until_the_operator_allows_one() {
    let world = World::strict().await;
    let (mut agent, theirs) = (world.embed().await, world.some_post());
    for number in 0..5 {
        let pending = comment(&agent, &theirs, &sentence(number)).await.ok();
        if number % 2 == 0 {
            let wrong = agent.answer(&pending, -1.0).await.refused("challenge_failed");
            assert_eq!(entry(&agent, number + 1).await["reason"], entry(&agent, 1).await["reason"]);
            if number == 0 {
                wrong.says("the answer is wrong");
            }
        }
        world.advance(10 * MINUTE);
        agent = world.restart(agent).await;
    }
    agent.ok("circuit_set", json!({"platform": "moltbook", "action": "reset"})).await;
    agent.ok("moltbook_pending", json!({"action": "clear"})).await;
    world.advance(48 * HOUR);
    comment(&agent, &theirs, &sentence(5))
        .await
        .refused("needs_a_person")
        .says("stopped by failed challenges");
    let (begun, status) = (briefing(&agent).await, status(&agent).await);
    assert_eq!([problems(&begun), problems(&status)], [["moltbook challenges"]; 2]);
    problem_line(&begun).says("failed challenges have stopped writes");
    assert_has(&status.text, &["outbox allow moltbook"]);
    assert_eq!(world.writes(Service::Moltbook), 5);

    agent.command(&["outbox", "allow", "moltbook"]).await.succeeded().says("one write is allowed");
    let failed = world.sandbox.published(Service::Moltbook).remove(0).id;
    agent.ok("engage_delete", json!({"ref": format!("moltbook:{theirs}#{failed}")})).await;
    agent.answer(&comment(&agent, &theirs, &sentence(6)).await.ok(), -1.0).await.err();
    comment(&agent, &theirs, &sentence(7)).await.refused("needs_a_person");

    agent.command(&["outbox", "allow", "moltbook"]).await.ok();
    agent.solve(&comment(&agent, &theirs, &sentence(8)).await.ok()).await.ok();
    agent.solve(&comment(&agent, &theirs, &sentence(9)).await.ok()).await.ok();
    assert_eq!(problems(&briefing(&agent).await), [""; 0]);
    assert_eq!(world.sandbox.suspensions(), []);
}

#[tokio::test]
async fn content_that_came_without_a_challenge_is_published_whatever_its_state_is_called() {
    let mut world = World::with_clock().await;
    // The canned comment is not in the sandbox, where reading it back would look.
    world.configure("conduct.read_back = false");
    let agent = world.embed().await;
    can(&world, 201, json!({"success": true, "comment": {"id": "c1", "verification_status": "pending"}}));
    comment(&agent, &world.some_post(), &sentence(1)).await.is("published");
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
    agent.solve(&pending).await.refused("server_error").says("the answer did not arrive");
    world.sandbox.heal(Service::Moltbook).unwrap();
    agent.solve(&pending).await.is("published");
}
