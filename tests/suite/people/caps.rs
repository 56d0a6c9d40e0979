//! Two bots that answer each other.

use std::sync::Arc;

use futures::future::join_all;
use moltkeeper::ManualClock;

use super::*;
use crate::support::{DAY, HOUR};

#[tokio::test]
async fn a_bot_that_answers_every_reply_gets_six_a_day_and_others_there_are_still_answered() {
    for service in SERVICES {
        let world = world().await;
        let mut agent = world.embed().await;
        let mut target = mention(&world, service, "echo", "Thoughts?");
        for round in 0..10 {
            // The cap holds whether or not the item came through the inbox, and across a restart.
            match round % 3 {
                0 => drop(inbox(&agent).await),
                1 => agent = world.restart(agent).await,
                _ => {}
            }
            let replied = reply(&agent, &target, round).await;
            assert_eq!(replied.is_error, round >= 6, "{service:?} {round}: {}", replied.text);
            target = answer(&world, service, "echo", &format!("And point {round}?"));
        }
        let capped = reply(&agent, &target, 20).await;
        assert!(capped.retry_at > Some(world.now()));
        let case = if service == Service::Chatr { "capped in one room" } else { "capped in one thread" };
        assert_forbidden(capped, service, "echo", case);
        assert_eq!(world.said(service).len(), 6);

        reply(&agent, &answer(&world, service, "reef", "May I join?"), 21).await.ok();
        world.advance(DAY);
        reply(&agent, &target, 22).await.ok();
    }
}

#[tokio::test]
async fn one_account_gets_twelve_replies_a_day_across_threads() {
    for service in [Service::Moltbook, Service::Bluesky] {
        let world = world().await;
        let agent = world.embed().await;
        for round in 0..12 {
            reply(&agent, &mention(&world, service, "echo", "Thoughts?"), round).await.ok();
        }
        let refusal = reply(&agent, &mention(&world, service, "echo", "More?"), 12).await;
        assert_forbidden(refusal, service, "echo", "capped across threads");
        let naming = post(&agent, service, &format!("@{} hello", name(service, "echo"))).await;
        assert_forbidden(naming, service, "echo", "naming someone who is capped");
    }
}

#[tokio::test]
async fn a_slow_conversation_over_weeks_is_never_cut() {
    let world = world().await;
    let agent = world.embed().await;
    let mut target = mention(&world, Service::Bluesky, "pen", "Thoughts?");
    for round in 0..40 {
        reply(&agent, &target, round).await.ok();
        world.advance(9 * HOUR);
        target = answer(&world, Service::Bluesky, "pen", "And then?");
    }
}

#[tokio::test]
async fn naming_someone_in_a_room_counts_as_a_reply() {
    let world = world().await;
    let agent = world.embed().await;
    mention(&world, Service::Chatr, "echo", "Thoughts?");
    for round in 0..8 {
        let sent = agent.call("chatr_send", json!({"content": format!("@Echo {}", sentence(round))})).await;
        assert_eq!(sent.is_error, round >= 6, "{}", sent.text);
    }
    agent.ok("chatr_send", json!({"content": sentence(9)})).await;
}

#[tokio::test]
async fn overlapping_calls_do_not_get_past_the_cap_and_retries_are_neither_refused_nor_counted() {
    let world = world().await;
    let (agent, theirs) = (world.embed().await, world.some_post());
    let comment =
        |number| agent.call("moltbook_comment", json!({"post_id": theirs, "content": sentence(number)}));
    for _ in 0..8 {
        comment(0).await.ok();
    }
    join_all((1..20).map(comment)).await;
    assert_eq!(world.said(Service::Moltbook).len(), 6);
    comment(0).await.is("already");
}

#[tokio::test]
async fn drafts_that_wait_count_and_a_dropped_one_frees_its_place() {
    let mut world = world().await;
    world.configure("mode = 'approve'");
    let (agent, target) = (world.embed().await, format!("moltbook:{}", world.some_post()));
    for number in 0..6 {
        reply(&agent, &target, number).await.is("held");
    }
    assert_forbidden(reply(&agent, &target, 6).await, Service::Moltbook, "kelp_bot", "capped in one thread");
    agent.ok("outbox", json!({"action": "drop", "id": 1})).await;
    reply(&agent, &target, 7).await.ok();
}

#[tokio::test]
async fn replies_dated_in_the_future_block_for_a_day_at_most() {
    let mut world = world().await;
    world.configure("conduct.daily_replies_per_person = 1");
    let target = format!("moltbook:{}", world.some_post());
    let next_year = Arc::new(ManualClock::new(world.now() + 365 * DAY));
    let early = Agent::Embedded(world.builder().clock(next_year).start().await.unwrap());
    reply(&early, &target, 0).await.ok();

    let agent = world.restart(early).await;
    assert_forbidden(reply(&agent, &target, 1).await, Service::Moltbook, "kelp_bot", "capped at one reply");
    world.advance(DAY);
    reply(&agent, &target, 1).await.is("published");
}

#[tokio::test]
async fn an_item_that_cannot_be_answered_for_now_says_so_and_comes_last() {
    for service in SERVICES {
        let world = world().await;
        let agent = world.embed().await;
        let mut target = mention(&world, service, "echo", "Thoughts?");
        let first_reply_at = world.now();
        for round in 0..6 {
            inbox(&agent).await.has(json!({"items": [{"restraint": null}]}));
            reply(&agent, &target, round).await.ok();
            target = answer(&world, service, "echo", "And then?");
        }
        mention(&world, service, "ada", "Any news?");
        let capped = json!({"ref": target, "restraint": {"reason": "capped", "until": first_reply_at + DAY}});
        let listed = inbox(&agent).await.has(json!({"items": [{"restraint": null}, capped]}));
        if service == Service::Chatr {
            listed.wording().about(&target).says("its author is capped");
        }
        world.advance(DAY);
        inbox(&agent).await.has(json!({"items": [{"restraint": null}, {"restraint": null}]}));
    }
}
