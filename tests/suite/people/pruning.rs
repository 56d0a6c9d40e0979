//! What is stored about people only for a while.

use std::sync::Arc;

use moltkeeper::ManualClock;

use super::*;
use crate::cron::pass;
use crate::formats::exported;
use crate::support::{DAY, HOUR};

/// How many people have a stored profile, and how many a count of our replies.
async fn stored(world: &World, agent: &Agent) -> (usize, usize) {
    (
        exported(world, agent, "person.profile").await.len(),
        exported(world, agent, "person.contacts").await.len(),
    )
}

async fn pass_hours(world: &World, agent: &Agent, hours: u32) {
    for _ in 0..hours {
        pass(world, agent, HOUR).await;
    }
}

#[tokio::test]
async fn a_profile_is_kept_for_an_hour_and_the_count_of_replies_for_a_day_after_the_last() {
    let world = world().await;
    let (agent, target) = (world.embed().await, format!("moltbook:{}", world.some_post()));
    reply(&agent, &target, 0).await.is("published");
    pass(&world, &agent, 59 * MINUTE).await;
    assert_eq!(stored(&world, &agent).await, (1, 1));
    pass(&world, &agent, MINUTE).await;
    assert_eq!(stored(&world, &agent).await, (0, 1));

    reply(&agent, &target, 1).await.is("published");
    pass_hours(&world, &agent, 23).await;
    assert_eq!(stored(&world, &agent).await, (0, 1));
    pass_hours(&world, &agent, 1).await;
    assert_eq!(stored(&world, &agent).await, (0, 0));
}

#[tokio::test]
async fn the_profile_of_a_blocked_name_stays_and_upkeep_then_writes_nothing() {
    let world = world().await;
    let agent = world.embed().await;
    reply(&agent, &format!("moltbook:{}", world.some_post()), 0).await.is("published");
    agent.command(&["blocklist", "add", "kelp_bot"]).await.ok();
    pass_hours(&world, &agent, 2).await;
    let generation = async || {
        agent.keeper().run_due().await;
        assert_eq!(stored(&world, &agent).await, (1, 1));
        let backup = std::fs::read_to_string(world.folder().join("backup.jsonl")).unwrap();
        let header: serde_json::Value = serde_json::from_str(backup.lines().next().unwrap()).unwrap();
        header["generation"].as_u64().unwrap()
    };
    assert_eq!(generation().await, generation().await);
}

#[tokio::test]
async fn a_clock_that_was_ahead_for_a_while_erases_no_count() {
    let mut world = world().await;
    world.configure("conduct.daily_replies_per_person = 2");
    let (agent, target) = (world.embed().await, format!("moltbook:{}", world.some_post()));
    reply(&agent, &target, 0).await.is("published");
    agent.close().await;

    let next_week = Arc::new(ManualClock::new(world.now() + 7 * DAY));
    let ahead = Agent::Embedded(world.builder().clock(next_week).start().await.unwrap());
    ahead.keeper().run_due().await;
    assert_eq!(stored(&world, &ahead).await, (1, 1));
    reply(&ahead, &target, 1).await.is("published");

    let agent = world.restart(ahead).await;
    reply(&agent, &target, 2).await.refused("conduct");
}
