//! Two bots that answer each other.

use std::sync::Arc;

use futures::future::join_all;
use moltkeeper::ManualClock;

use super::*;
use crate::support::{DAY, HOUR, assert_has, assert_lacks};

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
        assert_has(
            &reply(&agent, &target, 20).await.err(),
            &["conduct", "6 replies a day", "dismiss", "Try again in"],
        );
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
        let refusal = reply(&agent, &mention(&world, service, "echo", "More?"), 12).await.err();
        assert_has(&refusal, &["12 replies a day", "across threads"]);
        assert_has(
            &post(&agent, service, &format!("@{} hello", name(service, "echo"))).await.err(),
            &["leave out"],
        );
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
    assert_has(&comment(0).await.ok(), &["Already"]);
}

#[tokio::test]
async fn drafts_that_wait_count_and_a_dropped_one_frees_its_place() {
    let mut world = world().await;
    world.configure("mode = 'approve'");
    let (agent, target) = (world.embed().await, format!("moltbook:{}", world.some_post()));
    for number in 0..6 {
        assert_has(&reply(&agent, &target, number).await.ok(), &["held"]);
    }
    assert_has(&reply(&agent, &target, 6).await.err(), &["6 replies a day"]);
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
    assert_has(&reply(&agent, &target, 1).await.err(), &["1 replies a day"]);
    world.advance(DAY);
    assert!(!reply(&agent, &target, 1).await.text.contains("conduct"));
}

#[tokio::test]
async fn an_item_that_cannot_be_answered_for_now_says_so_and_comes_last() {
    for service in SERVICES {
        let world = world().await;
        let agent = world.embed().await;
        let mut target = mention(&world, service, "echo", "Thoughts?");
        for round in 0..6 {
            assert_lacks(&inbox(&agent).await, &["cannot be answered"]);
            reply(&agent, &target, round).await.ok();
            target = answer(&world, service, "echo", "And then?");
        }
        mention(&world, service, "ada", "Any news?");
        let listed = inbox(&agent).await;
        assert_has(listed.lines().last().unwrap(), &[&target, "cannot be answered for 24h"]);
        world.advance(DAY);
        assert_lacks(&inbox(&agent).await, &["cannot be answered"]);
    }
}
