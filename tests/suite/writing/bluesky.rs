//! Bluesky's login and its rich text.

use futures::future::join_all;
use moltkeeper::sandbox::{Fault, Service, When};
use serde_json::json;

use super::*;
use crate::support::{HOUR, MINUTE, World, assert_has, sentence};

#[tokio::test]
async fn twenty_restarts_make_one_login() {
    let world = World::with_clock().await;
    for number in 0..20 {
        let agent = world.embed().await;
        skeet(&agent, &sentence(number)).await.ok();
        agent.close().await;
        world.advance(HOUR);
    }
    let stats = world.sandbox.stats(Service::Bluesky);
    assert_eq!(stats.logins, 1);
    assert!((1..=10).contains(&stats.refreshes), "{stats:?}");
    let pds = world.sandbox.bluesky_pds_url();
    let writes = world.sandbox.requests(Service::Bluesky).into_iter().filter(|request| request.write);
    writes.for_each(|write| assert_has(&pds, &[&write.port.to_string()]));
}

#[tokio::test]
async fn two_processes_that_meet_an_expired_token_refresh_it_once() {
    let world = World::new().await;
    let agents = [world.stdio().await, world.stdio().await];
    skeet(&agents[0], &sentence(0)).await.ok();
    world.sandbox.bluesky_expire_access_tokens();
    let (posted, read) = tokio::join!(
        skeet(&agents[0], "Still here."),
        agents[1].call("engage_feed", json!({"platform": "bluesky"}))
    );
    drop((posted.ok(), read.ok()));
    join_all(agents.iter().map(|agent| agent.ok("engage_inbox", json!({"platform": "bluesky"})))).await;
    let stats = world.sandbox.stats(Service::Bluesky);
    assert_eq!((stats.logins, stats.refreshes, world.said(Service::Bluesky).len()), (1, 1, 2));
}

#[tokio::test]
async fn a_limited_login_is_not_retried_and_its_reset_header_is_a_time() {
    let world = World::with_clock().await;
    let mut agent = world.embed().await;
    world.sandbox.inject(
        Service::Bluesky,
        Fault::RateLimited(30 * MINUTE),
        When::next(1).path("createSession"),
    );
    for _ in 0..3 {
        let answer = skeet(&agent, &sentence(1)).await;
        assert_eq!(minutes_to_wait(world.now(), &answer), 30);
        agent = world.restart(agent).await;
    }
    assert_eq!(world.sandbox.stats(Service::Bluesky).requests, 1);
    world.advance(31 * MINUTE);
    agent.keeper().run_due().await;
    assert_eq!(world.said(Service::Bluesky), [sentence(1)]);
}

#[tokio::test]
async fn facets_are_placed_by_bytes_and_a_long_link_is_whole_only_in_its_facet() {
    let world = World::with_clock().await;
    let (agent, url) = (world.embed().await, format!("https://example.org/{}", "tide/".repeat(66)));
    skeet(&agent, &format!("😀 #abcdef {url}")).await.ok();
    let post = world.sandbox.published(Service::Bluesky).remove(0);
    let facets = &post.record.unwrap()["facets"];
    assert_eq!(facets[0]["index"], json!({"byteStart": 5, "byteEnd": 12}));
    assert_eq!(facets[1]["features"][0]["uri"], url);
    assert!(post.text.chars().count() < 60, "{}", post.text);
}

#[tokio::test]
async fn doctor_reports_a_missing_bot_label_and_sets_it() {
    let world = World::with_clock().await;
    let agent = world.embed().await;
    let findings = |report: &Answer| row(&report.data(), "bluesky")["findings"].as_array().unwrap().clone();
    let report = agent.command(&["doctor"]).await.says("the bot label is missing");
    let logged_in = json!({"verdict": "fine", "finding": "logged_in", "name": "sandbox-agent.test"});
    assert!(
        findings(&report).ends_with(&[logged_in, json!({"verdict": "note", "finding": "bot_label_missing"})])
    );
    agent.command(&["doctor", "--set-bot-label"]).await.ok();
    assert_eq!(world.sandbox.bluesky_profile_record()["labels"]["values"][0]["val"], "bot");
    assert_eq!(findings(&agent.command(&["doctor"]).await).pop().unwrap()["finding"], "bot_label_present");
}
