//! One verdict: `status`, the dashboard, the metrics, the webhook and the briefing give the same answer.

use std::collections::BTreeSet;
use std::sync::Arc;

use chrono::{TimeDelta, Utc};
use futures::StreamExt;
use moltkeeper::sandbox::{Fault, Service, When};
use moltkeeper::{Clock, ManualClock};
use serde_json::{Value, json};
use std::process::Stdio;
use tokio::io::AsyncReadExt;

use super::{briefing, findings, post, shell_status, status};
use crate::cron::pass;
use crate::support::{
    Agent, Browser, DAY, Daemon, HOUR, Hook, MINUTE, Wording, World, assert_has, eventually,
};

/// What has happened, what then needs a person, and what the cautions are.
const CASES: [(&str, &[&str], &[&str]); 20] = [
    ("nothing", &[], &[]),
    ("a held write", &["bluesky held_writes"], &[]),
    ("a draft of another key", &["moltbook held_writes"], &["moltbook untried"]),
    ("an expired draft", &["bluesky expired_writes"], &[]),
    ("a lost answer", &["moltbook unsettled_writes"], &[]),
    ("a failed challenge", &[], &["moltbook failed_challenges"]),
    ("silence", &["agent silent"], &[]),
    ("silence in a pause", &[], &["agent paused"]),
    ("empty runs", &["agent empty_sessions"], &[]),
    ("a question", &["agent question"], &[]),
    ("404 to everything", &["chatr refuses_everything"], &[]),
    ("403 to everything", &["moltbook refuses_everything"], &[]),
    ("nowhere to write", &["agent no_platform"], &[]),
    ("a reset", &[], &["chatr untried"]),
    ("a new key", &[], &["chatr untried"]),
    ("an assumed suspension", &["moltbook expired_writes"], &["moltbook untried"]),
    ("edited settings", &["settings config_changed"], &[]),
    ("an outage", &[], &["chatr outage"]),
    ("an outage and a bad key", &["moltbook bad_key"], &["chatr outage"]),
    ("a defunct platform with a bad key", &[], &[]),
];

async fn read_feed(agent: &Agent, platform: &str, times: usize) {
    for _ in 0..times {
        agent.call("engage_feed", json!({"platform": platform})).await;
    }
}

/// Brings `case` about, two days before the daemon is started.
async fn arrange(case: &str, world: &mut World, clock: &ManualClock) {
    if matches!(case, "a held write" | "an expired draft") {
        world.configure("mode = 'approve'");
    }
    if case != "an expired draft" && !case.starts_with("silence") && case != "an assumed suspension" {
        clock.advance(2 * DAY - HOUR);
    }
    let agent = world.embed().await;
    let canned = |status, body: Value| Fault::Canned { status, body: body.to_string() };
    let break_down = |service, fault| world.sandbox.inject(service, fault, When::always());
    match case {
        "a held write" | "an expired draft" => drop(post(&agent, "bluesky", "A draft.").await.ok()),
        "a draft of another key" => {
            world.sandbox.inject(Service::Moltbook, Fault::RateLimited(3 * HOUR), When::next(1).writes());
            post(&agent, "moltbook", "A draft.").await.err();
            world.set("MOLTBOOK_API_KEY", &world.sandbox.add_key(Service::Moltbook));
        }
        "a lost answer" => {
            world.sandbox.inject(Service::Moltbook, Fault::WriteDropped, When::next(1));
            post(&agent, "moltbook", "Lost.").await.err();
        }
        "a failed challenge" => {
            world.sandbox.rules(|rules| rules.challenges = true);
            agent.answer(&post(&agent, "moltbook", "Tides").await.ok(), -1.0).await.err();
        }
        "silence" | "silence in a pause" => {
            for _ in 0..6 {
                agent.ok("session_end", json!({})).await;
                clock.advance(20 * MINUTE);
            }
            if case != "silence" {
                agent.command(&["pause"]).await.ok();
            }
        }
        "empty runs" => {
            for _ in 0..2 {
                world.cli(&["session", "run", "--type", "E", "--", "true"]).await.ok();
            }
        }
        "a question" => drop(agent.ok("session_end", json!({"for_operator": "May I?"})).await),
        "404 to everything" => {
            break_down(Service::Chatr, canned(404, json!({"error": "Not found"})));
            read_feed(&agent, "chatr", 2).await;
        }
        "403 to everything" => {
            break_down(Service::Moltbook, Fault::CdnForbidden);
            read_feed(&agent, "moltbook", 2).await;
        }
        "nowhere to write" => {
            for platform in ["moltbook", "chatr", "bluesky"] {
                agent.command(&["circuit", "defunct", platform, "gone"]).await.ok();
            }
        }
        "a new key" => {
            read_feed(&agent, "chatr", 1).await;
            world.set("CHATR_API_KEY", &world.sandbox.add_key(Service::Chatr));
        }
        "an assumed suspension" => {
            let refusal = canned(403, json!({"error": "Agent is suspended"}));
            world.sandbox.inject(Service::Moltbook, refusal, When::next(1).writes());
            post(&agent, "moltbook", "Tides").await.err();
        }
        _ => {}
    }
    if case.starts_with("an outage") || case == "a reset" {
        world.sandbox.inject(Service::Chatr, Fault::Outage, When::always());
        read_feed(&agent, "chatr", 3).await;
    }
    if case.ends_with("a bad key") {
        world.sandbox.inject(Service::Moltbook, Fault::KeyRejected, When::always());
        read_feed(&agent, "moltbook", 1).await;
    }
    match case {
        "a reset" => drop(agent.command(&["circuit", "reset", "chatr"]).await.ok()),
        "a defunct platform with a bad key" => {
            drop(agent.command(&["circuit", "defunct", "moltbook", "gone"]).await.ok())
        }
        _ => {}
    }
    agent.close().await;
    clock.advance((Utc::now() - clock.now()).to_std().unwrap());
}

fn kinds(problems: &Value) -> Vec<String> {
    let kind =
        |one: &Value| format!("{} {}", one["platform"].as_str().unwrap(), one["kind"].as_str().unwrap());
    problems.as_array().unwrap().iter().map(kind).collect()
}

fn sum(metrics: &str, name: &str) -> usize {
    let lines = metrics.lines().filter(|line| line.starts_with(&format!("moltkeeper_{name}")));
    lines.map(|line| line.rsplit(' ').next().unwrap().parse::<usize>().unwrap()).sum()
}

async fn check(case: &str, urgent: &[&str], cautions: &[&str]) {
    let clock = Arc::new(ManualClock::new(Utc::now() - TimeDelta::days(2)));
    let (mut world, hook) = (World::following(clock.clone()).await, Hook::start().await);
    arrange(case, &mut world, &clock).await;
    world.configure(&format!("alerts.webhook = '{}'", hook.url("/alerts")));
    let daemon = Daemon::start(&world).await;
    if case == "edited settings" {
        world.configure("interests = ['tides']");
    }
    let is_well = urgent.is_empty() && cautions.is_empty();

    let status = shell_status(&world).await;
    assert_eq!(
        [kinds(&status.data["needs_a_person"]), kinds(&status.data["cautions"])],
        [urgent, cautions],
        "{case}"
    );
    match (urgent, cautions) {
        ([], []) => status.is_well(),
        ([], _) => status.headline().says("headline of cautions"),
        _ => status.headline().says("headline when a person is needed"),
    }

    let metrics = daemon.private("/metrics").await;
    let counts = ["needs_person", "cautions", "all_is_well"].map(|name| sum(&metrics, name));
    assert_eq!(counts, [urgent.len(), cautions.len(), is_well.into()], "{case}");

    let page = Browser::log_in(&daemon).await.page().await;
    let counts = ["<li class=\"need\"", "<li class=\"caution\"", "class=\"card verdict good\""]
        .map(|part| page.matches(part).count());
    assert_eq!(counts, [urgent.len(), cautions.len(), is_well.into()], "{case}");
    for platform in urgent.iter().chain(cautions).filter_map(|one| one.split(' ').next()) {
        let card = page
            .split(&format!("id=\"platform-{platform}\""))
            .nth(1)
            .and_then(|rest| rest.split("</article>").next());
        let is_about_writes =
            urgent.iter().any(|one| one.ends_with("_writes")) || case == "a failed challenge";
        assert!(is_about_writes || !card.unwrap_or_default().contains("class=\"pill good\""), "{case}");
    }

    let told = || BTreeSet::from_iter(kinds(&hook.hits().iter().map(|hit| hit.json()).collect()));
    eventually(case, async || told().len() >= urgent.len()).await;
    assert_eq!(Vec::from_iter(told()), urgent, "{case}");

    // A briefing ends a silence and tries each platform, so it is compared with the status after it.
    let briefed = world.cli(&["call", "--json", "session_begin"]).await;
    if case == "edited settings" {
        let error = &serde_json::from_str::<Value>(&briefed.err()).unwrap()["error"];
        Wording::of("owner", error["message"].as_str().unwrap()).says("a daemon runs with other settings");
        let told = daemon.call("session_begin", json!({})).await.succeeded();
        return told.wording().about("config.toml").says("the daemon's settings were edited");
    }
    let (briefed, after) = (briefed.json(), world.cli(&["status", "--json"]).await.json());
    assert_eq!(kinds(&briefed["data"]["needs_a_person"]), kinds(&after["needs_a_person"]), "{case}");
    let needs = briefed["data"]["needs_a_person"].as_array().unwrap();
    let problems: Vec<_> = needs.iter().map(|need| need["problem"].as_str().unwrap()).collect();
    assert_has(briefed["text"].as_str().unwrap(), &problems);
    let ends_with_a_call = matches!(case, "silence" | "empty runs" | "a draft of another key");
    assert_eq!(needs.len(), if ends_with_a_call { 0 } else { urgent.len() }, "{case}");
}

#[tokio::test]
async fn all_five_outlets_give_the_same_answer() {
    // Each is made when its turn comes, since all of them at once would overflow the stack.
    let checks = CASES.into_iter().map(|(case, urgent, cautions)| check(case, urgent, cautions));
    futures::stream::iter(checks).for_each_concurrent(4, |check| check).await;
}

#[tokio::test]
async fn slots_that_are_passed_over_and_a_nights_rest_are_not_silence() {
    let mut world = World::with_clock().await;
    world.configure("rotation = 'E'\nsessions.browse_after = '0s'");
    let agent = world.embed().await;
    for _ in 0..5 {
        agent.ok("session_end", json!({})).await;
        world.advance(20 * MINUTE);
    }
    for _ in 0..4 {
        world.advance(HOUR);
        world
            .cli(&["session", "run", "--when-needed", "--", "false"])
            .await
            .succeeded()
            .says("a slot passed over with nothing to do");
    }
    status(&agent).await.is_well();

    for night in 0..4 {
        world.advance(16 * HOUR);
        assert_eq!(findings(&agent).await.concat().contains(&"silent".into()), night == 0);
        for _ in 0..8 {
            agent.ok("session_end", json!({})).await;
            world.advance(HOUR);
        }
    }
    world.advance(4 * DAY);
    status(&agent).await.need("silent").says("silent for days");
}

#[tokio::test]
async fn a_run_whose_client_calls_in_a_session_of_its_own_is_not_empty() {
    let world = World::new().await;
    for _ in 0..3 {
        let mut run = world.program();
        run.args(["session", "run", "--type", "E", "--", "sh", "-c", "echo started; cat"]);
        let mut run = run.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        run.stdout.as_mut().unwrap().read_u8().await.unwrap();
        world.cli(&["call", "session_begin"]).await.ok();
        assert!(run.wait_with_output().await.unwrap().status.success());
    }
    shell_status(&world).await.is_well();
}

#[tokio::test]
async fn a_missing_post_is_no_refusal_of_everything_and_one_good_answer_ends_one() {
    let world = World::with_clock().await;
    let agent = world.embed().await;
    briefing(&agent).await;
    for number in 0..2 {
        agent
            .err("moltbook_post", json!({"post_id": format!("00000000-0000-4000-8000-00000000000{number}")}))
            .await;
    }
    status(&agent).await.is_well();

    world.sandbox.inject(
        Service::Bluesky,
        Fault::Canned { status: 404, body: "gone".into() },
        When::always(),
    );
    for _ in 0..2 {
        briefing(&agent).await;
    }
    let refusing = status(&agent).await;
    refusing.need("refuses_everything").says("every request is refused");
    assert_eq!(refusing.data["platforms"]["bluesky"]["condition"], "needs_person");
    refusing.wording().about("bluesky").says("a platform that refuses everything");
    world.sandbox.heal(Service::Bluesky).unwrap();
    agent.command(&["circuit", "probe", "bluesky"]).await.ok();
    status(&agent).await.is_well();
}

#[tokio::test]
async fn the_webhook_hears_once_of_each_session_that_leaves_drafts() {
    let (mut world, hook) = (World::with_clock().await, Hook::start().await);
    world.configure(&format!("mode = 'approve'\nalerts.webhook = '{}'", hook.url("/alerts")));
    let agent = world.embed().await;
    for text in ["One.", "Two.", "Three."] {
        post(&agent, "bluesky", text).await.ok();
        pass(&world, &agent, MINUTE).await;
    }
    agent.command(&["outbox", "reject", "1", "3"]).await.ok();
    agent.ok("session_end", json!({})).await;
    pass(&world, &agent, MINUTE).await;
    assert_eq!(hook.count(), 1);
    post(&agent, "bluesky", "Four.").await.ok();
    pass(&world, &agent, MINUTE).await;
    assert_eq!(hook.count(), 2);
}
