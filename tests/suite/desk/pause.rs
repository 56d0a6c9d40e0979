//! `pause` and `resume`.

use std::time::Duration;

use moltkeeper::sandbox::{Fault, Service, When};
use serde_json::json;

use super::{briefing, post, shell_status, status};
use crate::cron::{hourly, pass, rig};
use crate::support::{Daemon, HOUR, MINUTE, World, assert_has, assert_lacks};

#[tokio::test]
async fn new_writes_are_refused_with_the_reason_and_nothing_floods_out_at_resume() {
    let world = World::with_clock().await;
    let (agent, other) = (world.embed().await, world.some_post());
    briefing(&agent).await;
    agent
        .command(&["pause", "--reason", "it argues\nwith everyone"])
        .await
        .succeeded()
        .says("everything is paused");
    let agent = world.restart(agent).await;
    for platform in ["moltbook", "chatr", "bluesky"] {
        post(&agent, platform, "Anyone there?").await.refused("paused").says("all writing is paused");
    }
    agent.call("engage_like", json!({"ref": format!("moltbook:{other}")})).await.refused("paused");
    agent.ok("circuit_set", json!({"platform": "chatr", "action": "reset"})).await;
    let told = briefing(&agent).await.says("the operator has paused everything");
    assert!(
        told.data()["platforms"].as_array().unwrap().iter().all(|one| one["obstacle"]["kind"] == "paused")
    );
    status(&agent).await.caution("paused").says("writing is paused");
    agent
        .command(&["resume", "--platform", "chatr"])
        .await
        .refused("not_allowed")
        .says("one platform in a general pause");

    agent.command(&["resume"]).await.succeeded().says("everything is resumed");
    pass(&world, &agent, MINUTE).await;
    agent.ok("outbox", json!({"action": "send"})).await;
    assert_eq!(Service::ALL.map(|service| world.writes(service)), [0; 3]);
    post(&agent, "chatr", "Anyone there?").await.is("published");
    assert_eq!(agent.command(&["resume"]).await.says("nothing was paused").data()["was_paused"], false);
}

#[tokio::test]
async fn one_platform_is_paused_alone() {
    let world = World::with_clock().await;
    let agent = world.embed().await;
    agent.command(&["pause", "--platform", " Bluesky"]).await.ok();
    post(&agent, "bluesky", "Not here.").await.err();
    post(&agent, "chatr", "But here.").await.ok();
    agent
        .command(&["pause", "--platform", "myspace"])
        .await
        .refused("bad_argument")
        .says("pausing an unknown platform");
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
    assert_eq!(agent.command(&["pause"]).await.says("a write is queued at the pause").data()["queued"], 1);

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
    assert_eq!(
        agent.command(&["pause"]).await.says("a write is under way at the pause").data()["under_way"],
        1
    );
    agent.solve(&challenge).await.is("published");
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
    let next = world.cli(&["session", "next", "--json"]).await.json();
    assert_eq!([&next["type"], &next["paused"]["reason"]], ["E", "holiday"]);
    world.cli(&["session", "next"]).await.succeeded().says("next, during a pause");
    for flags in [&["--type", "E"][..], &[]] {
        let run = world.cli(&[&["session", "run"], flags, &["--", "echo", "RAN"]].concat()).await;
        assert_lacks(&run.says("a slot passed over during a pause").ok(), &["RAN"]);
    }
    assert_has(&world.cli(&["session", "run", "--", "echo", "RAN"]).await.ok(), &["RAN"]);
    assert_eq!(world.cli(&["session", "show", "--json"]).await.json()["type"], "B");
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
    post(&agent, "chatr", "After.").await.refused("paused");
    agent.command(&["import", backup.to_str().unwrap()]).await.ok();
    post(&agent, "chatr", "After.").await.refused("paused");
}

#[tokio::test]
async fn a_shell_with_other_or_broken_settings_or_other_keys_can_pause_a_running_daemon() {
    let mut world = World::new().await;
    let daemon = Daemon::start(&world).await;
    world.configure("interests = ['tides']");
    shell_status(&world).await.need("config_changed").says("the settings were edited");
    world.set("CHATR_API_KEY", &world.sandbox.add_key(Service::Chatr));
    world.cli(&["pause", "--platform", "chatr"]).await.ok();
    std::fs::write(world.home().join("config.toml"), "garbage ==").unwrap();
    world.cli(&["pause", "--platform", "bluesky"]).await.ok();
    shell_status(&world).await.need("config_changed").says("the settings were broken");
    for platform in ["chatr", "bluesky"] {
        daemon.call("engage_post", super::post_on(platform, "Hello.")).await.refused("paused");
    }
}

#[tokio::test]
async fn a_pause_holds_even_if_its_reason_is_too_long_to_keep() {
    let world = World::with_clock().await;
    let agent = world.embed().await;
    agent.command(&["pause", "--reason", &"It argues. ".repeat(200)]).await.ok();
    let refusal = post(&agent, "bluesky", "Anyone there?").await.refused("paused");
    assert!((10..=50).contains(&refusal.text.matches("It argues.").count()), "{}", refusal.text);
}
