//! The operator's webhook.

use std::time::Duration;

use moltkeeper::sandbox::{Fault, Service, SuspensionStyle, When};
use serde_json::{Value, json};

use crate::cron::pass;
use crate::desk::{shell_status, status};
use crate::support::{Agent, DAY, HOUR, Hook, MINUTE, Wording, World, assert_has, assert_lacks, eventually};

const TOKEN: &str = "T0-only-the-operator-knows";

async fn hooked(world: &mut World) -> Hook {
    let hook = Hook::start().await;
    world.configure(&format!("alerts.webhook = '{}'", hook.url(&format!("/{TOKEN}"))));
    hook
}

fn post(text: &str) -> Value {
    json!({"platform": "moltbook", "channel": "general", "title": text, "text": text})
}

async fn get_suspended(world: &World, agent: &Agent, text: &str) {
    world.sandbox.moltbook_suspend(HOUR, SuspensionStyle::default());
    agent.call("engage_post", post(text)).await;
}

fn kinds(hook: &Hook) -> Vec<Value> {
    hook.hits().iter().map(|hit| hit.json()["kind"].clone()).collect()
}

#[tokio::test]
async fn an_event_is_sent_once_across_restarts_and_again_only_when_it_returns() {
    let mut world = World::with_clock().await;
    let hook = hooked(&mut world).await;
    let agent = world.embed().await;
    agent.keeper().run_due().await;
    assert_eq!(hook.count(), 0);

    get_suspended(&world, &agent, "First").await;
    pass(&world, &agent, MINUTE).await;
    agent.call("engage_post", post("Second")).await;
    let agent = world.restart(agent).await;
    pass(&world, &agent, MINUTE).await;
    pass(&world, &agent, 2 * HOUR).await;
    let [hit] = &hook.hits()[..] else { panic!("{:?}", hook.hits()) };
    assert_eq!((hit.method.as_str(), &hit.path[1..]), ("POST", TOKEN));
    assert_eq!([&hit.json()["platform"], &hit.json()["since"]], ["moltbook", "2027-01-04T09:00:00Z"]);
    assert_has(hit.json()["problem"].as_str().unwrap(), &["2027-01-04T10:00:00Z"]);
    Wording::of("webhook", hit.json()["problem"].as_str().unwrap()).says("the problem of a suspension");
    assert_lacks(hit.json()["text"].as_str().unwrap(), &["USER_CONTENT"]);

    get_suspended(&world, &agent, "Third").await;
    pass(&world, &agent, MINUTE).await;
    assert_eq!(kinds(&hook), ["suspended", "suspended"]);
    assert_ne!(hook.hits()[1].json()["id"], hit.json()["id"]);
}

#[tokio::test]
async fn an_unclaimed_account_and_the_challenge_stop_are_sent() {
    let mut world = World::with_clock().await;
    let hook = hooked(&mut world).await;
    world.configure("conduct.max_failed_challenges = 1");
    let agent = world.embed().await;
    world.sandbox.rules(|rules| rules.moltbook_claimed = false);
    agent.call("engage_post", post("First")).await;
    pass(&world, &agent, MINUTE).await;
    pass(&world, &agent, 2 * DAY).await;

    world.sandbox.rules(|rules| (rules.moltbook_claimed, rules.challenges) = (true, true));
    let challenge = agent.ok("engage_post", post("Second")).await;
    agent.answer(&challenge, -1.0).await.err();
    pass(&world, &agent, MINUTE).await;
    pass(&world, &agent, HOUR).await;
    assert_eq!(kinds(&hook), ["unclaimed", "expired_writes", "challenges"]);
    Wording::of("webhook", hook.hits()[2].json()["text"].as_str().unwrap())
        .says("the text of a challenge stop");
}

#[tokio::test]
async fn a_bad_key_is_sent_in_any_mode_and_not_again_after_an_owner_that_had_no_key() {
    let mut world = World::with_clock().await;
    let hook = hooked(&mut world).await;
    world.configure("mode = 'read-only'");
    world.sandbox.inject(Service::Moltbook, Fault::KeyRejected, When::always());
    let mut agent = world.embed().await;
    agent.err("engage_feed", json!({"platform": "moltbook"})).await;
    agent.keeper().run_due().await;
    for key in [String::new(), world.sandbox.key(Service::Moltbook)] {
        world.set("MOLTBOOK_API_KEY", &key);
        agent = world.restart(agent).await;
        pass(&world, &agent, MINUTE).await;
    }
    status(&agent).await.need("bad_key");
    assert_eq!(kinds(&hook), ["bad_key"]);
}

#[tokio::test]
async fn a_failed_delivery_is_retried_at_growing_gaps_even_after_the_event_has_ended() {
    let mut world = World::with_clock().await;
    let hook = hooked(&mut world).await;
    let agent = world.embed().await;
    hook.answer(503);
    get_suspended(&world, &agent, "First").await;
    for _ in 0..40 {
        pass(&world, &agent, Duration::from_secs(1)).await;
    }
    assert_eq!(hook.count(), 4, "at once, then after 5, 10 and 20 seconds");
    let told = status(&agent).await;
    told.wording().about("503").says("the webhook fails");
    assert_lacks(&told.text, &[TOKEN]);

    hook.answer(204);
    let agent = world.restart(agent).await;
    for _ in 0..3 {
        pass(&world, &agent, 2 * HOUR).await;
    }
    assert_eq!(hook.count(), 5);
    assert!(hook.hits().iter().all(|hit| hit.body == hook.hits()[0].body));
}

#[tokio::test]
async fn an_auto_started_owner_sends_alerts_and_nothing_prints_the_webhook() {
    let mut world = World::new().await;
    let hook = hooked(&mut world).await;
    world.set("RUST_LOG", "trace");
    hook.answer(302);
    world.sandbox.inject(Service::Moltbook, Fault::KeyRejected, When::always());
    world.cli(&["call", "engage_feed", "platform=moltbook"]).await.err();
    let log = || std::fs::read_to_string(world.home().join("owner.log")).unwrap();
    let warning = || log().lines().find(|line| line.contains(" WARN ")).map(str::to_owned);
    eventually("the delivery has failed", async || warning().is_some()).await;
    Wording::of("log", &warning().unwrap()).says("the webhook redirects");
    assert_eq!(kinds(&hook)[0], "bad_key");

    let pasted = format!("text=See {}", hook.url(&format!("/{TOKEN}")));
    let refusal = world
        .cli(&["call", "engage_post", "platform=chatr", &pasted])
        .await
        .refused("secret")
        .says("the webhook is pasted")
        .text;
    for text in [refusal, log(), world.cli(&["status", "--json"]).await.ok()] {
        assert_lacks(&text, &[TOKEN]);
    }
}

#[tokio::test]
async fn a_mistaken_webhook_setting_is_explained_without_being_repeated() {
    let world = World::new().await;
    for (setting, case) in [
        (format!("alerts.webhook = 'localhost/{TOKEN}'"), "a webhook that is no URL"),
        (format!("alerts.webhook = ['http://localhost/{TOKEN}']"), "a webhook that is no URL"),
        (format!("alerts.web_hook = 'http://localhost/{TOKEN}'"), "a misspelt webhook"),
        (format!("alerts = 'http://localhost/{TOKEN}'"), "a webhook in place of its table"),
    ] {
        std::fs::write(world.home().join("config.toml"), setting).unwrap();
        let refusal = world.cli(&["status"]).await.err();
        Wording::of("config", &refusal).says(case);
        assert_lacks(&refusal, &[TOKEN]);
    }
}

#[tokio::test]
async fn an_agent_whose_sessions_keep_failing_needs_a_person() {
    let mut world = World::new().await;
    let hook = hooked(&mut world).await;
    for _ in 0..4 {
        world.cli(&["session", "run", "--", "false"]).await.err();
    }
    shell_status(&world).await.need("failing_sessions").says("sessions keep failing");
    eventually("the webhook was told", async || kinds(&hook) == ["failing_sessions"]).await;
    world.cli(&["session", "run", "--", "true"]).await.ok();
    shell_status(&world).await.is_well();
}
