//! Cooldowns, daily caps and the server's own waits.

use moltkeeper::sandbox::{Fault, Service, When};
use serde_json::json;

use super::*;
use crate::breaker::assert_no_failure_counted;
use crate::support::{DAY, HOUR, MINUTE, World, sentence};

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
    comment(&agent, &theirs, &sentence(2)).await.is("published");
    assert!((20..=25).contains(&(world.now() - start).num_seconds()));

    agent.ok("moltbook_post_create", post("First", &sentence(3))).await;
    let agent = world.restart(agent).await;
    let queued = agent
        .call("moltbook_post_create", post("Second", &sentence(4)))
        .await
        .is("queued")
        .says("queued behind the cooldown");
    assert_eq!(minutes_to_wait(world.now(), &queued), 30);
    world.advance(31 * MINUTE);
    assert_eq!(send_due(&agent).await.says("a due post is sent").data()["items"][0]["status"], "published");
    assert_eq!((world.said(Service::Moltbook).len(), refusals(&world)), (4, 0));
}

#[tokio::test]
async fn the_daily_cap_survives_restarts_and_is_tighter_for_a_new_account() {
    for (age, cap) in [(30 * DAY, 50), (HOUR, 20)] {
        let world = paced_world().await;
        world.sandbox.moltbook_set_account_age(age);
        let (mut agent, theirs) = (world.embed().await, world.some_post());
        for number in 0..cap {
            comment(&agent, &theirs, &sentence(number)).await.is("published");
            world.advance(2 * MINUTE);
            if number % 15 == 0 {
                agent = world.restart(agent).await;
            }
        }
        let begun = briefing(&agent).await;
        assert_eq!(row(&begun.data(), "moltbook")["replies_left"], 0);
        begun.wording().about(" 0 ").says("no replies are left today");
        comment(&agent, &theirs, &sentence(cap)).await.is("queued");
        assert_eq!((world.writes(Service::Moltbook) as u64, refusals(&world)), (cap, 0));
    }
}

#[tokio::test]
async fn after_a_429_nothing_is_sent_until_its_time_and_the_comment_is_kept() {
    let world = paced_world().await;
    let (agent, theirs) = (world.embed().await, world.some_post());
    world.sandbox.inject(Service::Moltbook, Fault::RateLimited(30 * MINUTE), When::next(1).writes());
    let limited =
        comment(&agent, &theirs, &sentence(1)).await.refused("rate_limited").says("rate limited, and kept");
    assert_eq!(minutes_to_wait(world.now(), &limited), 30);

    let agent = world.restart(agent).await;
    world.advance(10 * MINUTE);
    let again = comment(&agent, &theirs, &sentence(1)).await;
    let voted = vote(&agent, &theirs, "upvote").await.refused("rate_limited");
    assert_eq!([again, voted].map(|answer| minutes_to_wait(world.now(), &answer)), [20, 20]);
    drop(retry(&agent, 1).await);
    drop(agent.call("moltbook_pending", json!({"action": "retry"})).await);
    assert_eq!(world.writes(Service::Moltbook), 1);
    assert_no_failure_counted(&agent, "moltbook").await;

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
        let limited = agent.call("moltbook_submolts", json!({})).await.refused("rate_limited");
        assert_eq!(minutes_to_wait(world.now(), &limited), 5);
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
    chat(&agent, "See https://example.org/tides")
        .await
        .refused("rejected")
        .says("a URL from an unverified agent");
    let queued = chat(&agent, "Quiet today.").await.is("queued");
    assert_eq!(minutes_to_wait(world.now(), &queued), 5);
    world.advance(6 * MINUTE);
    agent.keeper().run_due().await;
    assert_eq!((world.said(Service::Chatr).len(), refusals(&world)), (2, 0));
}
