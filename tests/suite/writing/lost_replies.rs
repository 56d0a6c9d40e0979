//! At most once: what happens when we cannot tell whether a write was stored.

use futures::future::join_all;
use moltkeeper::sandbox::{Fault, Service, Verification, When};
use serde_json::json;

use super::*;
use crate::support::{DAY, MINUTE, World, assert_has, eventually};

const TEXT: &str = "Spring tides follow the full moon by about two days.";

#[tokio::test]
async fn a_stored_write_whose_reply_was_lost_is_found_and_not_sent_again() {
    for fault in [Fault::ReplyLost, Fault::StoredThen504] {
        for service in Service::ALL {
            let world = World::with_clock().await;
            let (mut agent, theirs) = (world.embed().await, world.some_post());
            world.sandbox.inject(service, fault.clone(), When::next(1).writes());
            for expected in ["Published", "Already published", "Already published"] {
                let result = match service {
                    Service::Moltbook => comment(&agent, &theirs, TEXT).await,
                    Service::Chatr => chat(&agent, TEXT).await,
                    _ => skeet(&agent, TEXT).await,
                };
                assert!(result.ok().starts_with(expected), "{service:?} {fault:?}");
                agent = world.restart(agent).await;
            }
            assert_eq!((world.said(service), world.writes(service)), (vec![TEXT.to_owned()], 1));
        }
    }
}

#[tokio::test]
async fn a_write_stays_unknown_across_restarts_until_a_read_settles_it() {
    let world = World::with_clock().await;
    let (agent, theirs) = (world.embed().await, world.some_post());
    agent.ok("session_begin", json!({})).await;
    world.sandbox.inject(Service::Moltbook, Fault::StoredThen504, When::next(1).writes());
    world.sandbox.inject(Service::Moltbook, Fault::Outage, When::always().path("comments?"));
    assert_has(&comment(&agent, &theirs, TEXT).await.err(), &["unknown_outcome", "do not write it again"]);

    let agent = world.restart(agent).await;
    world.advance(60 * MINUTE);
    assert_has(&comment(&agent, &theirs, TEXT).await.err(), &["unknown_outcome"]);
    assert_has(&retry(&agent, 1).await.err(), &["unknown_outcome"]);
    assert_has(&comment(&agent, &theirs, &TEXT.replace("about", "around")).await.err(), &["duplicate"]);

    world.sandbox.heal(Service::Moltbook).unwrap();
    world.advance(DAY / 4);
    agent.ok("session_begin", json!({})).await;
    assert_has(&comment(&agent, &theirs, TEXT).await.ok(), &["Already published"]);
    assert_eq!(world.writes(Service::Moltbook), 1);
}

#[tokio::test]
async fn a_write_that_lands_after_we_looked_is_not_doubled() {
    let mut world = World::with_clock().await;
    world.configure("platforms.moltbook.timeout = '2s'");
    let (agent, theirs) = (world.embed().await, world.some_post());
    world.sandbox.inject(Service::Moltbook, Fault::StoredLate, When::next(1).writes());
    assert_has(&comment(&agent, &theirs, TEXT).await.err(), &["It was not there when we looked"]);
    world.advance(5 * MINUTE);
    assert_has(&retry(&agent, 1).await.err(), &["unknown_outcome"]);

    assert_eq!(world.sandbox.release_late_writes(), 1);
    world.advance(10 * MINUTE);
    assert_has(&retry(&agent, 1).await.ok(), &["ublished moltbook:"]);
    assert_eq!(world.writes(Service::Moltbook), 1);
}

#[tokio::test]
async fn only_an_explicit_retry_ten_minutes_later_resends_an_absent_write() {
    let world = World::with_clock().await;
    let agent = world.embed().await;
    world.sandbox.inject(Service::Chatr, Fault::WriteDropped, When::next(1).writes());
    assert_has(&chat(&agent, TEXT).await.err(), &["`outbox action=retry id=1` sends it again"]);
    world.advance(11 * MINUTE);
    agent.keeper().run_due().await;
    chat(&agent, TEXT).await.err();
    drop(send_due(&agent).await);
    assert_eq!(world.writes(Service::Chatr), 1);

    assert_has(&retry(&agent, 1).await.ok(), &["Published chatr:"]);
    assert_eq!(world.said(Service::Chatr), [TEXT]);
}

#[tokio::test]
async fn a_bluesky_post_is_resent_under_its_first_key_so_a_late_copy_changes_nothing() {
    let mut world = World::with_clock().await;
    world.configure("platforms.bluesky.timeout = '2s'");
    let agent = world.embed().await;
    world.sandbox.inject(Service::Bluesky, Fault::StoredLate, When::next(1).writes());
    assert_has(&skeet(&agent, TEXT).await.ok(), &["Published"]);
    assert_eq!(world.sandbox.release_late_writes(), 1);
    assert_eq!((world.said(Service::Bluesky).len(), world.writes(Service::Bluesky)), (1, 2));
}

#[tokio::test]
async fn a_taken_record_key_is_a_success_and_leaves_the_breaker_alone() {
    let world = World::with_clock().await;
    let agent = world.embed().await;
    world.sandbox.inject(Service::Bluesky, Fault::ReplyLost, When::next(1).writes());
    // The look fails, so the post is sent again, and the server answers the taken key with a 500.
    world.sandbox.inject(Service::Bluesky, Fault::Outage, When::next(2).path("getRecord"));
    assert_has(&skeet(&agent, TEXT).await.ok(), &["Published"]);
    assert_eq!((world.said(Service::Bluesky).len(), world.writes(Service::Bluesky)), (1, 2));
    assert_has(&agent.ok("circuit_status", json!({"platform": "bluesky"})).await, &["closed", "0 failed"]);
}

#[tokio::test]
async fn a_lost_challenge_strands_the_comment_which_can_be_deleted_and_written_anew() {
    let world = World::strict().await;
    let (agent, theirs) = (world.embed().await, world.some_post());
    world.sandbox.inject(Service::Moltbook, Fault::ReplyLost, When::next(1).writes());
    assert_has(&comment(&agent, &theirs, TEXT).await.err(), &["stranded", "engage_delete"]);
    assert_has(&comment(&agent, &theirs, TEXT).await.err(), &["stranded"]);
    let status = agent.command(&["status", "--json"]).await.json();
    assert_eq!(status["platforms"]["moltbook"]["failed_challenges"], 1);

    let stranded = world.sandbox.published(Service::Moltbook).remove(0);
    agent.ok("engage_delete", json!({"ref": format!("moltbook:{theirs}#{}", stranded.id)})).await;
    assert_has(&comment(&agent, &theirs, TEXT).await.err(), &["duplicate"]);
    let pending = comment(&agent, &theirs, "The biggest range comes two days past a full moon.").await.ok();
    agent.solve(&pending).await.ok();
    assert_eq!(world.sandbox.published(Service::Moltbook)[1].verification, Verification::Verified);
}

#[tokio::test]
async fn the_same_call_from_eight_processes_at_once_makes_one_request() {
    let world = World::new().await;
    let (agents, theirs) = (join_all((0..8).map(|_| world.stdio())).await, world.some_post());
    let results = join_all(agents.iter().map(|agent| comment(agent, &theirs, TEXT))).await;
    let id = world.sandbox.published(Service::Moltbook).remove(0).id;
    results.into_iter().for_each(|result| assert_has(&result.ok(), &[&id]));
    assert_eq!(world.writes(Service::Moltbook), 1);
}

#[tokio::test]
async fn a_call_that_is_cancelled_in_flight_is_still_recorded() {
    let world = World::with_clock().await;
    let agent = world.embed().await;
    world.sandbox.inject(Service::Chatr, Fault::StoredLate, When::next(1).writes());
    tokio::select! {
        answer = chat(&agent, TEXT) => panic!("the held write was answered: {answer:?}"),
        () = eventually("the write arrived", async || world.writes(Service::Chatr) == 1) => {}
    }
    eventually("it was stored", async || world.sandbox.release_late_writes() == 1).await;
    assert_has(&chat(&agent, TEXT).await.ok(), &["Already published"]);
    assert_eq!(world.writes(Service::Chatr), 1);
}

#[tokio::test]
async fn a_write_in_flight_when_the_owner_is_killed_is_settled_by_the_next() {
    let world = World::new().await;
    let agent = world.stdio().await;
    world.sandbox.inject(Service::Chatr, Fault::StoredLate, When::next(1).writes());
    let kill = async {
        eventually("the write arrived", async || world.writes(Service::Chatr) == 1).await;
        world.kill_owner().await;
    };
    let (interrupted, ()) = tokio::join!(chat(&agent, TEXT), kill);
    assert_has(&interrupted.err(), &["died during the call", "never sent twice"]);
    world.sandbox.release_late_writes();
    assert_has(&chat(&agent, TEXT).await.ok(), &["Already published"]);
    assert_eq!(world.writes(Service::Chatr), 1);
}

#[tokio::test]
async fn a_write_that_is_answered_with_see_other_may_exist_and_is_not_sent_again() {
    let world = World::with_clock().await;
    let agent = world.embed().await;
    world.sandbox.inject(
        Service::Chatr,
        Fault::Canned { status: 303, body: String::new() },
        When::next(1).writes(),
    );
    assert_has(&chat(&agent, TEXT).await.err(), &["unknown_outcome", "redirect"]);
    world.advance(15 * MINUTE);
    agent.keeper().run_due().await;
    assert_eq!(world.writes(Service::Chatr), 1);
}

#[tokio::test]
async fn a_reply_that_moltbook_takes_for_an_earlier_comment_answers_nobody() {
    let world = World::with_clock().await;
    let (agent, theirs) = (world.embed().await, world.some_post());
    let asked = world.sandbox.moltbook_comment("reef_bot", &theirs, "@sandbox_agent why?").unwrap();
    let reply = json!({"ref": format!("moltbook:{theirs}#{asked}"), "text": TEXT});
    let earlier =
        [(json!("other"), "verified", "your comment c1"), (json!(asked), "failed", "earlier, unpublished")];
    for (parent, state, expected) in earlier {
        let comment = json!({"id": "c1", "parent_id": parent, "verification_status": state});
        can(&world, 200, json!({"success": true, "already_existed": true, "comment": comment}));
        assert_has(&agent.err("engage_reply", reply.clone()).await, &[expected]);
    }
    assert_has(&agent.ok("engage_inbox", json!({})).await, &["1 waiting"]);
    assert_eq!(
        agent.command(&["status", "--json"]).await.json()["platforms"]["moltbook"]["failed_challenges"],
        0
    );
    agent.ok("engage_reply", reply).await;
}
