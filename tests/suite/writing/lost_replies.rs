//! At most once: what happens when we cannot tell whether a write was stored.

use futures::future::join_all;
use moltkeeper::sandbox::{Fault, Service, Verification, When};
use serde_json::json;

use super::*;
use crate::breaker::assert_no_failure_counted;
use crate::support::{DAY, MINUTE, World, assert_has, eventually};

const TEXT: &str = "Spring tides follow the full moon by about two days.";

#[tokio::test]
async fn a_stored_write_whose_reply_was_lost_is_found_and_not_sent_again() {
    for fault in [Fault::ReplyLost, Fault::StoredThen504] {
        for service in Service::ALL {
            let world = World::with_clock().await;
            let (mut agent, theirs) = (world.embed().await, world.some_post());
            world.sandbox.inject(service, fault.clone(), When::next(1).writes());
            for expected in ["published", "already", "already"] {
                let result = match service {
                    Service::Moltbook => comment(&agent, &theirs, TEXT).await,
                    Service::Chatr => chat(&agent, TEXT).await,
                    _ => skeet(&agent, TEXT).await,
                };
                assert_eq!(result.data()["status"], expected, "{service:?} {fault:?}");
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
    comment(&agent, &theirs, TEXT)
        .await
        .refused("unknown_outcome")
        .says("a lost comment that could not be looked for");

    let agent = world.restart(agent).await;
    world.advance(60 * MINUTE);
    comment(&agent, &theirs, TEXT).await.refused("unknown_outcome");
    retry(&agent, 1).await.refused("unknown_outcome");
    comment(&agent, &theirs, &TEXT.replace("about", "around")).await.refused("duplicate");

    world.sandbox.heal(Service::Moltbook).unwrap();
    world.advance(DAY / 4);
    agent.ok("session_begin", json!({})).await;
    comment(&agent, &theirs, TEXT).await.is("already");
    assert_eq!(world.writes(Service::Moltbook), 1);
}

#[tokio::test]
async fn a_write_that_lands_after_we_looked_is_not_doubled() {
    let mut world = World::with_clock().await;
    world.configure("platforms.moltbook.timeout = '2s'");
    let (agent, theirs) = (world.embed().await, world.some_post());
    world.sandbox.inject(Service::Moltbook, Fault::StoredLate, When::next(1).writes());
    comment(&agent, &theirs, TEXT)
        .await
        .refused("unknown_outcome")
        .says("a late comment that a look did not find");
    world.advance(5 * MINUTE);
    retry(&agent, 1).await.refused("unknown_outcome");

    assert_eq!(world.sandbox.release_late_writes(), 1);
    world.advance(10 * MINUTE);
    let found = world.sandbox.published(Service::Moltbook).remove(0).id;
    assert_eq!(retry(&agent, 1).await.is("already").data()["ref"], format!("moltbook:{theirs}#{found}"));
    assert_eq!(world.writes(Service::Moltbook), 1);
}

#[tokio::test]
async fn only_an_explicit_retry_ten_minutes_later_resends_an_absent_write() {
    let world = World::with_clock().await;
    let agent = world.embed().await;
    world.sandbox.inject(Service::Chatr, Fault::WriteDropped, When::next(1).writes());
    chat(&agent, TEXT).await.refused("unknown_outcome").says("a lost message that can be retried");
    world.advance(11 * MINUTE);
    agent.keeper().run_due().await;
    chat(&agent, TEXT).await.err();
    drop(send_due(&agent).await);
    assert_eq!(world.writes(Service::Chatr), 1);

    retry(&agent, 1).await.is("published").says("a retry publishes a message");
    assert_eq!(world.said(Service::Chatr), [TEXT]);
}

#[tokio::test]
async fn a_bluesky_post_is_resent_under_its_first_key_so_a_late_copy_changes_nothing() {
    let mut world = World::with_clock().await;
    world.configure("platforms.bluesky.timeout = '2s'");
    let agent = world.embed().await;
    world.sandbox.inject(Service::Bluesky, Fault::StoredLate, When::next(1).writes());
    skeet(&agent, TEXT).await.is("published");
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
    skeet(&agent, TEXT).await.is("published");
    assert_eq!((world.said(Service::Bluesky).len(), world.writes(Service::Bluesky)), (1, 2));
    assert_no_failure_counted(&agent, "bluesky").await;
}

#[tokio::test]
async fn a_lost_challenge_strands_the_comment_which_can_be_deleted_and_written_anew() {
    let world = World::strict().await;
    let (agent, theirs) = (world.embed().await, world.some_post());
    world.sandbox.inject(Service::Moltbook, Fault::ReplyLost, When::next(1).writes());
    for _ in 0..2 {
        comment(&agent, &theirs, TEXT).await.refused("challenge_failed").says("stranded by a lost challenge");
    }
    assert_eq!(entry(&agent, 1).await["status"], "stranded");
    let status = agent.command(&["status", "--json"]).await.json();
    assert_eq!(status["platforms"]["moltbook"]["failed_challenges"], 1);

    let stranded = world.sandbox.published(Service::Moltbook).remove(0);
    agent.ok("engage_delete", json!({"ref": format!("moltbook:{theirs}#{}", stranded.id)})).await;
    comment(&agent, &theirs, TEXT).await.refused("duplicate");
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
    chat(&agent, TEXT).await.is("already");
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
    interrupted.failed().says("the owner died during the call");
    world.sandbox.release_late_writes();
    assert_eq!(world.data("chatr_send", json!({"content": TEXT})).await["status"], "already");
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
    chat(&agent, TEXT).await.refused("unknown_outcome").says("a write is answered with a redirect");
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
    let earlier = [
        (json!("other"), "verified", "taken for a comment elsewhere"),
        (json!(asked), "failed", "taken for a comment that failed"),
    ];
    for (parent, state, case) in earlier {
        let comment = json!({"id": "c1", "parent_id": parent, "verification_status": state});
        can(&world, 200, json!({"success": true, "already_existed": true, "comment": comment}));
        agent.call("engage_reply", reply.clone()).await.failed().says(case);
    }
    assert_eq!(agent.data("engage_inbox", json!({})).await["total"], 1);
    assert_eq!(
        agent.command(&["status", "--json"]).await.json()["platforms"]["moltbook"]["failed_challenges"],
        0
    );
    agent.ok("engage_reply", reply).await;
}
