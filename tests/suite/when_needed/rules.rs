//! What starts a session at the next slot, and what is gathered first.

use moltkeeper::sandbox::{MastodonPost, Service, Visibility};
use serde_json::{Value, json};

use super::left::{reasons, start};
use super::{LOOK, assert_passed_over, run};
use crate::support::{Agent, HOUR, MINUTE, World, assert_has, sentence};

/// An owner whose last E run has just begun and ended, and a post of ours on Moltbook.
async fn after_a_run(world: &mut World, settings: &str) -> (Agent, String) {
    let owner = start(world, settings).await;
    world.cli(&["session", "run", "--", "true"]).await.ok();
    (owner, our_post(world, 0))
}

fn our_post(world: &World, number: u64) -> String {
    let us = world.sandbox.agent_name(Service::Moltbook);
    world.sandbox.moltbook_post(us, "general", &format!("Gauge {number}"), "It drifts.")
}

async fn needs(world: &World) -> Value {
    world.cli(&["session", "next", "--when-needed", "--json"]).await.json()["needs"].take()
}

/// Asserts that one item on `platform` starts a session, and then dismisses everything.
async fn assert_wakes(world: &World, owner: &Agent, platform: &str) {
    assert_eq!(needs(world).await["reasons"], json!([{"kind": "inbox", "platform": platform, "count": 1}]));
    owner.ok("engage_inbox", json!({"dismiss_older_than_days": 0})).await;
}

#[tokio::test]
async fn strangers_comments_start_one_session_two_hours_after_the_last_began() {
    let mut world = World::with_clock().await;
    let (_owner, post) = after_a_run(&mut world, "").await;
    let until = world.now() + 2 * HOUR;
    for number in 0..5 {
        world.sandbox.moltbook_comment(&format!("asker{number}"), &post, &sentence(number)).unwrap();
        let passed_over = assert_passed_over(&world).await;
        assert_eq!(needs(&world).await["gathering"], json!({"count": number + 1, "until": until}));
        if number == 1 {
            passed_over.says("not needed while comments are gathered");
            world.cli(&["session", "next"]).await.succeeded().says("next, while comments are gathered");
        }
    }
    assert_has(&run(&world, LOOK).await.ok(), &["asker0", "asker4"]);
    assert_eq!(needs(&world).await["gathering"], Value::Null);

    world.advance(3 * HOUR);
    assert_passed_over(&world).await;
    world.sandbox.moltbook_comment("latecomer", &post, "How far?").unwrap();
    let needs = needs(&world).await;
    assert_eq!((&needs["reasons"][0]["count"], &needs["gathering"]), (&json!(1), &Value::Null));
}

#[tokio::test]
async fn all_else_that_is_said_to_us_starts_a_session_at_the_next_slot() {
    let mut world = World::with_clock().await.with_mastodon();
    let (owner, post) = after_a_run(&mut world, "").await;
    let sandbox = &world.sandbox;
    let us = |service| sandbox.agent_name(service);

    sandbox.moltbook_mention("ada", "any news?");
    assert_wakes(&world, &owner, "moltbook").await;
    sandbox.moltbook_comment("bo", &post, &format!("How far, @{}?", us(Service::Moltbook))).unwrap();
    assert_wakes(&world, &owner, "moltbook").await;
    let our_comment = sandbox.moltbook_comment(us(Service::Moltbook), &post, "An update.").unwrap();
    sandbox.moltbook_comment("cy", &our_comment, "Since when?").unwrap();
    assert_wakes(&world, &owner, "moltbook").await;
    sandbox.chatr_say("di", &format!("@{} any news?", us(Service::Chatr)));
    assert_wakes(&world, &owner, "chatr").await;
    sandbox.bluesky_reply("ed", &sandbox.bluesky_post(us(Service::Bluesky), "Ask me."), "Why?").unwrap();
    assert_wakes(&world, &owner, "bluesky").await;
    sandbox
        .mastodon_reply(
            "fi",
            &sandbox.mastodon_post(us(Service::Mastodon), "Ask me."),
            &format!("@{} why?", us(Service::Mastodon)),
        )
        .unwrap();
    assert_wakes(&world, &owner, "mastodon").await;
    let private = MastodonPost::new(format!("@{} between us", us(Service::Mastodon)));
    sandbox.mastodon_publish("gus", private.visibility(Visibility::Direct)).unwrap();
    assert_wakes(&world, &owner, "mastodon").await;

    sandbox.moltbook_comment("hal", &post, "Ask @someone_else about it.").unwrap();
    assert_eq!(reasons(&world).await, [""; 0]);
}

#[tokio::test]
async fn an_answer_from_here_or_from_another_client_ends_the_gathering_of_an_authors_comments() {
    let mut world = World::with_clock().await;
    let (owner, post) = after_a_run(&mut world, "").await;
    let comment = |author, number| world.sandbox.moltbook_comment(author, &post, &sentence(number)).unwrap();
    let [first, _] = [comment("ada", 1), comment("ada", 2)];
    assert_eq!(reasons(&world).await, [""; 0]);
    owner.ok("engage_reply", json!({"ref": format!("moltbook:{post}#{first}"), "text": sentence(3)})).await;
    assert_wakes(&world, &owner, "moltbook").await;

    let [first, _] = [comment("bo", 4), comment("bo", 5)];
    world
        .sandbox
        .moltbook_comment(world.sandbox.agent_name(Service::Moltbook), &first, &sentence(6))
        .unwrap();
    assert_wakes(&world, &owner, "moltbook").await;
}

#[tokio::test]
async fn gathered_comments_do_not_hide_the_mention_that_starts_a_session() {
    let mut world = World::with_clock().await;
    let (_owner, post) = after_a_run(&mut world, "").await;
    for number in 0..8 {
        world.sandbox.moltbook_comment(&format!("asker{number}"), &post, &sentence(number)).unwrap();
    }
    world.sandbox.bluesky_mention("ada", "any news?");
    assert_has(&run(&world, LOOK).await.ok(), &["any news?", "asker"]);
    let needs = needs(&world).await;
    assert_eq!(needs["reasons"], json!([]));
    assert_eq!(needs["gathering"], json!({"count": 4, "until": world.now() + 2 * HOUR}));
}

#[tokio::test]
async fn comments_that_the_check_could_not_look_up_are_gathered_too_and_hold_up_no_mention() {
    let mut world = World::with_clock().await;
    let (_owner, _) = after_a_run(&mut world, "platforms.moltbook.limits.reads_per_minute = 20").await;
    for number in 1..=150 {
        let post = our_post(&world, number);
        world.sandbox.moltbook_comment(&format!("asker{number}"), &post, "How far?").unwrap();
    }
    assert_passed_over(&world).await;
    assert_eq!(needs(&world).await["gathering"]["count"], 150);
    world.sandbox.moltbook_mention("ada", "any news?");
    assert_has(&run(&world, "echo RAN").await.ok(), &["RAN"]);
    assert_eq!(
        needs(&world).await["reasons"],
        json!([{"kind": "inbox", "platform": "moltbook", "count": 1}])
    );
    world.advance(2 * HOUR);
    assert_eq!(reasons(&world).await, ["inbox", "unread"]);
}

#[tokio::test]
async fn a_last_run_that_is_dated_in_the_future_delays_no_comment() {
    let mut world = World::with_clock().await;
    let (owner, post) = after_a_run(&mut world, "").await;
    world.sandbox.moltbook_comment("ada", &post, "How far?").unwrap();
    assert_eq!(reasons(&world).await, [""; 0]);
    owner.close().await;
    let earlier = std::sync::Arc::new(moltkeeper::ManualClock::new(world.now() - HOUR));
    let _owner = world.builder().clock(earlier).start().await.unwrap();
    assert_eq!(reasons(&world).await, ["inbox"]);
}

#[tokio::test]
async fn a_challenge_that_outlives_its_session_starts_another_until_it_is_answered_or_expires() {
    let mut world = World::with_clock().await;
    world.sandbox.rules(|rules| rules.challenges = true);
    let (owner, post) = after_a_run(&mut world, "").await;
    let comment = |number| json!({"post_id": post, "content": sentence(number)});
    owner.ok("moltbook_comment", comment(1)).await;
    let owner = world.restart(owner).await;
    assert_eq!(needs(&world).await["reasons"], json!([{"kind": "challenge", "platform": "moltbook"}]));
    world.cli(&["session", "next"]).await.succeeded().says("the next slot is needed for a challenge");
    owner.solve(&owner.ok("session_begin", json!({})).await).await.ok();
    assert_eq!(reasons(&world).await, [""; 0]);

    owner.ok("moltbook_comment", comment(2)).await;
    assert_eq!(reasons(&world).await, ["challenge"]);
    world.advance(20 * MINUTE);
    assert_eq!(reasons(&world).await, [""; 0]);
}
