//! The operator's say over a platform's standing: defunct marks and suspensions.

use std::time::Duration;

use moltkeeper::sandbox::{Fault, Service, SuspensionStyle, When};
use serde_json::json;

use super::{post, status};
use crate::support::{DAY, World, assert_has, assert_lacks};

#[tokio::test]
async fn the_agent_undoes_its_own_defunct_mark_and_never_the_operators() {
    let world = World::with_clock().await;
    let agent = world.embed().await;
    let set = |action| json!({"platform": "chatr", "action": action, "reason": "mine"});
    agent.ok("circuit_set", set("defunct")).await;
    agent.ok("circuit_set", set("reset")).await;

    agent.command(&["circuit", "defunct", "chatr", "parked"]).await.ok();
    let agent = world.restart(agent).await;
    for action in ["reset", "defunct", "success", "probe", "reset"] {
        assert_has(&agent.err("circuit_set", set(action)).await, &["operator", "parked"]);
    }
    assert_has(&agent.command(&["circuit", "reset", "chatr"]).await.ok(), &["chatr: closed"]);
}

#[tokio::test]
async fn a_defunct_platform_stops_nagging_unless_the_agent_gave_it_up() {
    let world = World::with_clock().await;
    let agent = world.embed().await;
    world.sandbox.inject(Service::Moltbook, Fault::KeyRejected, When::always());
    agent.err("engage_feed", json!({"platform": "moltbook"})).await;
    assert_has(&status(&agent).await, &["Needs a person", "Set MOLTBOOK_API_KEY", "restart moltkeeper"]);
    agent.ok("circuit_set", json!({"platform": "moltbook", "action": "defunct", "reason": "tiresome"})).await;
    assert_has(&status(&agent).await, &["To watch", "the agent has given it up"]);
    agent.command(&["circuit", "defunct", "moltbook", "gone"]).await.ok();
    assert_has(&status(&agent).await, &["Nothing needs a person"]);
}

#[tokio::test]
async fn a_suspension_that_was_lifted_early_is_ended_by_a_check_or_by_clearing_it() {
    for command in ["check", "clear"] {
        let world = World::with_clock().await;
        let agent = world.embed().await;
        assert_has(&agent.command(&["suspension", command, "moltbook"]).await.ok(), &["No suspension"]);
        world.sandbox.moltbook_suspend(7 * DAY, SuspensionStyle::default());
        post(&agent, "moltbook", "Tides").await.err();
        assert_has(&status(&agent).await, &["moltkeeper suspension check moltbook"]);

        world.sandbox.moltbook_suspend(Duration::ZERO, SuspensionStyle::default());
        assert_has(
            &agent.command(&["suspension", command, "moltbook"]).await.ok(),
            &["Only the first will show"],
        );
        assert_has(&status(&agent).await, &["only assumed to have ended"]);
        agent.ok("outbox", json!({"action": "send"})).await;
        assert_eq!(world.said(Service::Moltbook), ["Tides"]);
        assert_has(&status(&agent).await, &["Nothing needs a person"]);
    }
}

#[tokio::test]
async fn a_suspension_that_still_stands_is_found_again() {
    let world = World::with_clock().await;
    let agent = world.embed().await;
    world.sandbox.moltbook_suspend(7 * DAY, SuspensionStyle::default());
    post(&agent, "moltbook", "Tides").await.err();
    agent.command(&["suspension", "clear", "moltbook"]).await.ok();
    agent.err("outbox", json!({"action": "send"})).await;
    assert_has(&status(&agent).await, &["suspended until 2027-01-11"]);
}

#[tokio::test]
async fn a_check_follows_a_bluesky_suspension_past_the_end_of_the_login() {
    let world = World::with_clock().await;
    let agent = world.embed().await;
    let check = async || agent.command(&["suspension", "check", "bluesky"]).await.ok();
    post(&agent, "bluesky", "Tides").await.ok();
    world.sandbox.bluesky_set_taken_down(true);
    assert_has(&post(&agent, "bluesky", "Currents").await.err(), &["suspended"]);
    assert_has(&check().await, &["is still suspended on"]);
    world.sandbox.bluesky_expire_access_tokens();
    assert_has(&check().await, &["login is refused"]);
    assert_has(&status(&agent).await, &["The suspension may be the cause"]);

    world.sandbox.bluesky_set_taken_down(false);
    assert_has(&check().await, &["is active"]);
    assert_lacks(&status(&agent).await, &["bluesky:"]);
}

#[tokio::test]
async fn a_success_that_the_agent_records_makes_no_platform_up() {
    let world = World::with_clock().await;
    let agent = world.embed().await;
    world.sandbox.inject(Service::Chatr, Fault::Outage, When::always());
    for _ in 0..3 {
        agent.err("engage_feed", json!({"platform": "chatr"})).await;
    }
    for _ in 0..2 {
        agent.ok("circuit_set", json!({"platform": "chatr", "action": "success"})).await;
        assert_has(&status(&agent).await, &["nothing has been tried since", "not tried yet"]);
    }
}
