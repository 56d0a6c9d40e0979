//! The operator's say over a platform's standing: defunct marks and suspensions.

use std::time::Duration;

use moltkeeper::sandbox::{Fault, Service, SuspensionStyle, When};
use serde_json::json;

use super::{post, status};
use crate::support::{DAY, World, assert_has};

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
        let refused = agent.call("circuit_set", set(action)).await;
        match action {
            "probe" => refused.refused("circuit_open").says("probing what the operator gave up"),
            _ => refused.refused("not_allowed").says("the operator gave the platform up"),
        };
    }
    assert_eq!(
        agent.command(&["circuit", "reset", "chatr"]).await.says("an unused circuit is reset").data()["circuit"],
        "closed"
    );
}

#[tokio::test]
async fn a_defunct_platform_stops_nagging_unless_the_agent_gave_it_up() {
    let world = World::with_clock().await;
    let agent = world.embed().await;
    world.sandbox.inject(Service::Moltbook, Fault::KeyRejected, When::always());
    agent.err("engage_feed", json!({"platform": "moltbook"})).await;
    status(&agent).await.need("bad_key").says("a key is refused");
    agent.ok("circuit_set", json!({"platform": "moltbook", "action": "defunct", "reason": "tiresome"})).await;
    status(&agent).await.caution("given_up").says("given up while it needed a person");
    agent.command(&["circuit", "defunct", "moltbook", "gone"]).await.ok();
    status(&agent).await.is_well();
}

#[tokio::test]
async fn a_suspension_that_was_lifted_early_is_ended_by_a_check_or_by_clearing_it() {
    for command in ["check", "clear"] {
        let world = World::with_clock().await;
        let agent = world.embed().await;
        let ask = async |case| agent.command(&["suspension", command, "moltbook"]).await.says(case).data();
        assert_eq!(ask("no suspension is known").await["suspension"], "none_known");
        world.sandbox.moltbook_suspend(7 * DAY, SuspensionStyle::default());
        post(&agent, "moltbook", "Tides").await.err();
        status(&agent).await.need("suspended").says("suspended for a week");

        world.sandbox.moltbook_suspend(Duration::ZERO, SuspensionStyle::default());
        assert_eq!(ask("a suspension is cleared").await["suspension"], "cleared");
        status(&agent).await.caution("untried").says("a suspension is assumed to be over");
        agent.ok("outbox", json!({"action": "send"})).await;
        assert_eq!(world.said(Service::Moltbook), ["Tides"]);
        status(&agent).await.is_well();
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
    let found = status(&agent).await;
    found.need("suspended").says("suspended for a week");
    assert_has(found.data["needs_a_person"][0]["problem"].as_str().unwrap(), &["2027-01-11"]);
}

#[tokio::test]
async fn a_check_follows_a_bluesky_suspension_past_the_end_of_the_login() {
    let world = World::with_clock().await;
    let agent = world.embed().await;
    let check = async |case| agent.command(&["suspension", "check", "bluesky"]).await.says(case).data();
    post(&agent, "bluesky", "Tides").await.ok();
    world.sandbox.bluesky_set_taken_down(true);
    post(&agent, "bluesky", "Currents").await.refused("suspended");
    assert_eq!(check("the suspension stands").await["suspension"], "stands");
    world.sandbox.bluesky_expire_access_tokens();
    assert_eq!(check("the login is refused").await["suspension"], "login_refused");
    status(&agent).await.need("bad_key").says("a key is refused during a suspension");

    world.sandbox.bluesky_set_taken_down(false);
    assert_eq!(check("the suspension is lifted").await["suspension"], "lifted");
    let lifted = status(&agent).await;
    lifted.is_well();
    assert!(lifted.data["platforms"]["bluesky"]["no_writes"].is_null());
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
        let reset = status(&agent).await;
        reset.caution("untried").says("a circuit was reset");
        assert_eq!(reset.data["platforms"]["chatr"]["condition"], "untried");
        reset.wording().about("chatr").says("a platform that is not tried yet");
    }
}
