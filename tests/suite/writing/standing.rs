//! Suspensions, bad keys and other things that need a person.

use moltkeeper::sandbox::{Fault, Sandbox, Service, SuspensionStyle, When};
use serde_json::json;

use super::*;
use crate::support::{HOUR, MINUTE, World, assert_has, assert_lacks, sentence};

#[tokio::test]
async fn a_suspension_pauses_writes_for_its_length_and_is_not_called_a_bad_key() {
    for style in [SuspensionStyle::Prose401, SuspensionStyle::Timestamp403] {
        let world = World::with_clock().await;
        let (agent, theirs) = (world.embed().await, world.some_post());
        world.sandbox.moltbook_suspend(10 * HOUR, style);
        let refused = comment(&agent, &theirs, &sentence(1)).await.err();
        assert!(refused.starts_with("suspended") && refused.contains("in 10h"), "{refused}");
        let sent = world.writes(Service::Moltbook);

        let agent = world.restart(agent).await;
        world.advance(9 * HOUR);
        agent.ok("circuit_set", json!({"platform": "moltbook", "action": "reset"})).await;
        retry(&agent, 1).await.err();
        vote(&agent, &theirs, "upvote").await.err();
        assert_has(
            &agent.ok("session_begin", json!({})).await,
            &["Needs a person: moltbook: suspended until"],
        );
        assert_eq!(world.writes(Service::Moltbook), sent);

        world.advance(2 * HOUR);
        send_due(&agent).await.ok();
        assert_eq!(world.said(Service::Moltbook), [sentence(1)]);
        assert_has(&agent.command(&["status"]).await.ok(), &["Nothing needs a person"]);
    }
}

#[tokio::test]
async fn a_401_on_comments_pauses_only_comments_and_keeps_the_draft() {
    let world = World::with_clock().await;
    let (agent, theirs) = (world.embed().await, world.some_post());
    world.sandbox.inject(Service::Moltbook, Fault::KeyRejected, When::always().writes().path("/comments"));
    assert_has(&comment(&agent, &theirs, &sentence(1)).await.err(), &["bad_key", "kept as outbox entry 1"]);
    assert_has(&comment(&agent, &theirs, &sentence(2)).await.err(), &["bad_key", "kept as outbox entry 2"]);
    assert_eq!(world.writes(Service::Moltbook), 1);
    agent.ok("moltbook_post_create", post("Still here", &sentence(3))).await;
    assert_has(&agent.command(&["status"]).await.ok(), &["Needs a person", "(for: reply)"]);

    world.sandbox.heal(Service::Moltbook).unwrap();
    agent.ok("moltbook_pending", json!({"action": "retry"})).await;
    assert_eq!(world.said(Service::Moltbook), [3, 1, 2].map(sentence));
    assert_has(&agent.command(&["status"]).await.ok(), &["Nothing needs a person"]);
}

#[tokio::test]
async fn a_key_that_fails_everywhere_is_one_message_and_a_new_key_recovers() {
    let mut world = World::with_clock().await;
    let (agent, theirs) = (world.embed().await, world.some_post());
    agent.ok("session_begin", json!({})).await;
    world.sandbox.inject(Service::Moltbook, Fault::KeyRejected, When::always());
    world.sandbox.clear_requests();
    for _ in 0..4 {
        assert_has(&comment(&agent, &theirs, &sentence(1)).await.err(), &["bad_key"]);
        agent.keeper().run_due().await;
    }
    assert_eq!(world.sandbox.requests(Service::Moltbook).len(), 1);
    let briefing = agent.ok("session_begin", json!({})).await;
    assert_eq!(briefing.matches("Needs a person").count(), 1, "{briefing}");
    assert_has(&agent.ok("circuit_status", json!({"platform": "moltbook"})).await, &["closed", "0 failed"]);

    world.sandbox.heal(Service::Moltbook).unwrap();
    world.set("MOLTBOOK_API_KEY", &world.sandbox.add_key(Service::Moltbook));
    let agent = world.restart(agent).await;
    assert_lacks(&agent.ok("session_begin", json!({})).await, &["Needs a person"]);
    world.advance(20 * MINUTE);
    send_due(&agent).await.ok();
    assert_eq!(world.said(Service::Moltbook), [sentence(1)]);
}

#[tokio::test]
async fn an_unclaimed_account_says_what_a_person_has_to_do() {
    let world = World::with_clock().await;
    world.sandbox.rules(|rules| rules.moltbook_claimed = false);
    let agent = world.embed().await;
    assert_has(&comment(&agent, &world.some_post(), &sentence(1)).await.err(), &["unclaimed"]);
    assert_has(&agent.ok("session_begin", json!({})).await, &["Needs a person", "Claim the account"]);
    assert_has(&agent.command(&["doctor"]).await.err(), &["Claim the account"]);
}

#[tokio::test]
async fn a_redirect_is_not_followed_and_the_error_names_the_base_url() {
    let (world, elsewhere) = (World::with_clock().await, Sandbox::builder().start().await.unwrap());
    let (agent, theirs) = (world.embed().await, world.some_post());
    let target = format!("{}/posts", elsewhere.base_url(Service::Moltbook));
    world.sandbox.inject(Service::Moltbook, Fault::Redirect(target), When::always());
    let base_url = world.sandbox.base_url(Service::Moltbook).replace("/api/v1", "");
    assert_has(&comment(&agent, &theirs, &sentence(1)).await.err(), &["redirected", &base_url]);
    assert_has(&agent.err("moltbook_submolts", json!({})).await, &["redirected", &base_url]);
    assert_eq!(elsewhere.stats(Service::Moltbook).requests, 0);
}
