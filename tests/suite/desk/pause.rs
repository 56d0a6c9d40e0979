//! `pause` and `resume`.

use std::time::Duration;

use moltkeeper::sandbox::{Fault, Service, When};
use serde_json::json;

use super::{briefing, post, status};
use crate::cron::{hourly, pass, rig};
use crate::support::{Daemon, HOUR, MINUTE, World, assert_has, assert_lacks};

#[tokio::test]
async fn new_writes_are_refused_with_the_reason_and_nothing_floods_out_at_resume() {
    let world = World::with_clock().await;
    let (agent, other) = (world.embed().await, world.some_post());
    briefing(&agent).await;
    agent.command(&["pause", "--reason", "it argues\nwith everyone"]).await.ok();
    let agent = world.restart(agent).await;
    for platform in ["moltbook", "chatr", "bluesky"] {
        post(&agent, platform, "Anyone there?").await.refused("paused").says("all writing is paused");
    }
    assert_has(&agent.err("engage_like", json!({"ref": format!("moltbook:{other}")})).await, &["paused"]);
    agent.ok("circuit_set", json!({"platform": "chatr", "action": "reset"})).await;
    assert_has(
        &briefing(&agent).await,
        &["No platform can be written to", "paused by the operator (it argues"],
    );
    assert_has(&status(&agent).await, &["all writing is paused", "moltkeeper resume"]);
    assert_has(&agent.command(&["resume", "--platform", "chatr"]).await.err(), &["all writing is paused"]);

    agent.command(&["resume"]).await.ok();
    pass(&world, &agent, MINUTE).await;
    agent.ok("outbox", json!({"action": "send"})).await;
    assert_eq!(Service::ALL.map(|service| world.writes(service)), [0; 3]);
    assert_has(&post(&agent, "chatr", "Anyone there?").await.ok(), &["Published"]);
    assert_has(&agent.command(&["resume"]).await.ok(), &["was not paused"]);
}

#[tokio::test]
async fn one_platform_is_paused_alone() {
    let world = World::with_clock().await;
    let agent = world.embed().await;
    agent.command(&["pause", "--platform", " Bluesky"]).await.ok();
    post(&agent, "bluesky", "Not here.").await.err();
    post(&agent, "chatr", "But here.").await.ok();
    assert_has(&agent.command(&["pause", "--platform", "myspace"]).await.err(), &["must be one of"]);
    agent.command(&["resume", "--platform", "bluesky"]).await.ok();
    post(&agent, "bluesky", "Not here.").await.ok();
}

#[tokio::test]
async fn what_was_queued_or_lost_before_waits_until_resume() {
    let world = World::with_clock().await;
    let agent = world.embed().await;
    world.sandbox.inject(Service::Chatr, Fault::RateLimited(Duration::ZERO), When::next(1).writes());
    post(&agent, "chatr", "Queued.").await.err();
    world.sandbox.inject(Service::Bluesky, Fault::WriteDropped, When::next(2));
    post(&agent, "bluesky", "Lost on its way.").await.err();
    assert_has(&agent.command(&["pause"]).await.ok(), &["keeps 1 earlier write"]);

    world.sandbox.clear_requests();
    pass(&world, &agent, 12 * MINUTE).await;
    for arguments in
        [json!({"action": "send"}), json!({"action": "retry", "id": 1}), json!({"action": "retry", "id": 2})]
    {
        agent.call("outbox", arguments).await;
    }
    post(&agent, "chatr", "Queued.").await.err();
    assert_eq!(Service::ALL.map(|service| world.writes(service)), [0; 3]);

    agent.command(&["resume"]).await.ok();
    agent.keeper().run_due().await;
    assert_eq!(world.said(Service::Chatr), ["Queued."]);
    pass(&world, &agent, HOUR).await;
    assert_eq!(world.said(Service::Bluesky), ["Lost on its way."]);
}

#[tokio::test]
async fn an_open_challenge_can_still_be_answered() {
    let world = World::strict().await;
    let agent = world.embed().await;
    let challenge = post(&agent, "moltbook", "Tides").await.ok();
    assert_has(&agent.command(&["pause"]).await.ok(), &["1 write had left already"]);
    assert_has(&agent.solve(&challenge).await.ok(), &["Published"]);
}

#[tokio::test]
async fn cron_jobs_and_exchanges_send_nothing_meanwhile_and_a_job_then_fires_once() {
    let (world, hook) = rig().await;
    let agent = world.embed().await;
    agent.ok("cron_create", hourly(&hook.url("/tick"))).await;
    agent.command(&["pause"]).await.ok();
    for _ in 0..8 {
        pass(&world, &agent, HOUR).await;
    }
    assert_eq!(hook.count(), 0);
    agent.err("agent_exchange_knowledge", json!({"agent_url": hook.url("")})).await;
    assert_eq!(hook.count(), 0);

    agent.command(&["resume"]).await.ok();
    for _ in 0..3 {
        pass(&world, &agent, MINUTE).await;
    }
    assert_eq!(hook.hits().iter().filter(|hit| hit.path == "/tick").count(), 1);
}

#[tokio::test]
async fn no_engage_session_starts_and_the_others_do() {
    let mut world = World::new().await;
    world.configure("rotation = 'EB'");
    world.cli(&["pause", "--reason", "holiday"]).await.ok();
    assert_has(&world.cli(&["session", "next"]).await.ok(), &["Next: E", "passed over", "holiday"]);
    for flags in [&["--type", "E"][..], &[]] {
        let run = world.cli(&[&["session", "run"], flags, &["--", "echo", "RAN"]].concat()).await.ok();
        assert_has(&run, &["passed over", "holiday"]);
        assert_lacks(&run, &["RAN"]);
    }
    assert_has(&world.cli(&["session", "run", "--", "echo", "RAN"]).await.ok(), &["RAN", "(B)"]);
}

#[tokio::test]
async fn no_restore_or_lost_store_lifts_a_pause() {
    let world = World::with_clock().await;
    let (agent, backup) = (world.embed().await, world.folder().join("before.jsonl"));
    post(&agent, "chatr", "Before.").await.ok();
    agent.command(&["export", backup.to_str().unwrap()]).await.ok();
    agent.command(&["pause"]).await.ok();
    agent.close().await;
    std::fs::remove_dir_all(world.home().join("store")).unwrap();

    let agent = world.embed().await;
    assert_has(&post(&agent, "chatr", "After.").await.err(), &["paused"]);
    agent.command(&["import", backup.to_str().unwrap()]).await.ok();
    assert_has(&post(&agent, "chatr", "After.").await.err(), &["paused"]);
}

#[tokio::test]
async fn a_shell_with_other_or_broken_settings_or_other_keys_can_pause_a_running_daemon() {
    let mut world = World::new().await;
    let daemon = Daemon::start(&world).await;
    world.configure("interests = ['tides']");
    assert_has(&world.cli(&["status"]).await.ok(), &["config.toml has changed"]);
    world.set("CHATR_API_KEY", &world.sandbox.add_key(Service::Chatr));
    world.cli(&["pause", "--platform", "chatr"]).await.ok();
    std::fs::write(world.home().join("config.toml"), "garbage ==").unwrap();
    world.cli(&["pause", "--platform", "bluesky"]).await.ok();
    assert_has(&world.cli(&["status"]).await.ok(), &["no longer valid", "line 1"]);
    for platform in ["chatr", "bluesky"] {
        assert_has(&daemon.call("engage_post", super::post_on(platform, "Hello.")).await.err(), &["paused"]);
    }
}
