//! Cooldowns, daily caps and the server's own waits.

use moltkeeper::sandbox::{Fault, Service, When};
use serde_json::json;

use super::*;
use crate::support::{DAY, HOUR, MINUTE, World, assert_has, sentence};

async fn paced_world() -> World {
    let mut world = World::strict().await;
    world.configure("conduct = { daily_replies_per_person = 100, daily_replies_per_person_in_thread = 100 }");
    world.sandbox.rules(|rules| rules.challenges = false);
    world
}

fn refusals(world: &World) -> u64 {
    Service::ALL.iter().map(|service| world.sandbox.stats(*service).rate_limited).sum()
}

#[tokio::test]
async fn a_short_wait_is_sat_out_and_a_long_one_queues_across_a_restart() {
    let world = paced_world().await;
    let (agent, theirs, start) = (world.embed().await, world.some_post(), world.now());
    comment(&agent, &theirs, &sentence(1)).await.ok();
    assert_has(&comment(&agent, &theirs, &sentence(2)).await.ok(), &["Published"]);
    assert!((20..=25).contains(&(world.now() - start).num_seconds()));

    agent.ok("moltbook_post_create", post("First", &sentence(3))).await;
    let agent = world.restart(agent).await;
    let queued = agent.ok("moltbook_post_create", post("Second", &sentence(4))).await;
    assert_has(&queued, &["Not published yet", "It can go in 30m"]);
    world.advance(31 * MINUTE);
    assert_has(&send_due(&agent).await.ok(), &["published moltbook:"]);
    assert_eq!((world.said(Service::Moltbook).len(), refusals(&world)), (4, 0));
}

#[tokio::test]
async fn the_daily_cap_survives_restarts_and_is_tighter_for_a_new_account() {
    for (age, cap) in [(30 * DAY, 50), (HOUR, 20)] {
        let world = paced_world().await;
        world.sandbox.moltbook_set_account_age(age);
        let (mut agent, theirs) = (world.embed().await, world.some_post());
        for number in 0..cap {
            assert_has(&comment(&agent, &theirs, &sentence(number)).await.ok(), &["Published"]);
            world.advance(2 * MINUTE);
            if number % 15 == 0 {
                agent = world.restart(agent).await;
            }
        }
        assert_has(&agent.ok("session_begin", json!({})).await, &["0 replies left today"]);
        assert_has(&comment(&agent, &theirs, &sentence(cap)).await.ok(), &["Not published yet"]);
        assert_eq!((world.writes(Service::Moltbook) as u64, refusals(&world)), (cap, 0));
    }
}

#[tokio::test]
async fn after_a_429_nothing_is_sent_until_its_time_and_the_comment_is_kept() {
    let world = paced_world().await;
    let (agent, theirs) = (world.embed().await, world.some_post());
    world.sandbox.inject(Service::Moltbook, Fault::RateLimited(30 * MINUTE), When::next(1).writes());
    assert_has(&comment(&agent, &theirs, &sentence(1)).await.err(), &["rate_limited", "entry 1", "in 30m"]);

    let agent = world.restart(agent).await;
    world.advance(10 * MINUTE);
    assert_has(&comment(&agent, &theirs, &sentence(1)).await.text, &["in 20m"]);
    assert_has(&vote(&agent, &theirs, "upvote").await.err(), &["rate_limited", "in 20m"]);
    drop(retry(&agent, 1).await);
    drop(agent.call("moltbook_pending", json!({"action": "retry"})).await);
    assert_eq!(world.writes(Service::Moltbook), 1);
    assert_has(&agent.ok("circuit_status", json!({"platform": "moltbook"})).await, &["closed", "0 failed"]);

    world.advance(21 * MINUTE);
    agent.ok("moltbook_pending", json!({"action": "auto"})).await;
    assert_eq!(world.said(Service::Moltbook), [sentence(1)]);
}

#[tokio::test]
async fn a_limited_read_holds_back_further_reads() {
    let world = paced_world().await;
    let agent = world.embed().await;
    world.sandbox.inject(Service::Moltbook, Fault::RateLimited(5 * MINUTE), When::next(1));
    for _ in 0..3 {
        assert_has(&agent.err("moltbook_submolts", json!({})).await, &["rate_limited", "in 5m"]);
    }
    assert_eq!(world.sandbox.stats(Service::Moltbook).requests, 1);
    world.advance(6 * MINUTE);
    agent.ok("moltbook_submolts", json!({})).await;
}

#[tokio::test]
async fn an_unverified_chatr_agent_waits_five_minutes_and_sends_no_url() {
    let world = paced_world().await;
    world.sandbox.rules(|rules| rules.chatr_verified = false);
    let agent = world.embed().await;
    chat(&agent, "Morning, all.").await.ok();
    assert_has(&chat(&agent, "See https://example.org/tides").await.err(), &["rejected", "URL"]);
    assert_has(&chat(&agent, "Quiet today.").await.ok(), &["It can go in 5m"]);
    world.advance(6 * MINUTE);
    agent.keeper().run_due().await;
    assert_eq!((world.said(Service::Chatr).len(), refusals(&world)), (2, 0));
}
