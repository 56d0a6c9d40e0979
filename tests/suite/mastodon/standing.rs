//! What the server holds against our own account reaches the operator.

use moltkeeper::sandbox::Visibility;
use serde_json::json;

use super::{mention, post, reply, start, stored};
use crate::support::{Agent, DAY, MINUTE, World, assert_has};

/// The kinds of what needs a person on Mastodon.
async fn alarms(agent: &Agent) -> Vec<String> {
    let status = agent.keeper().command(["status"]).await.data;
    let problems = status["needs_a_person"].as_array().unwrap().iter();
    let ours = problems.filter(|problem| problem["platform"] == "mastodon");
    ours.map(|problem| problem["kind"].as_str().unwrap().to_owned()).collect()
}

#[tokio::test]
async fn a_frozen_account_is_suspended_and_its_reply_waits_for_the_thaw() {
    let (world, agent) = start().await;
    let item = mention(&world, "ada", Visibility::Public, "well?");
    agent.ok("engage_inbox", json!({})).await;
    world.sandbox.rules(|rules| rules.mastodon_frozen = true);
    reply(&agent, &item, "Quite so.", json!({})).await.refused("suspended");
    assert_eq!(alarms(&agent).await, ["suspended"]);
    agent.command(&["doctor"]).await.err();
    assert_eq!(alarms(&agent).await, ["suspended"]);

    world.sandbox.rules(|rules| rules.mastodon_frozen = false);
    let checked = agent.keeper().command(["suspension", "check", "mastodon"]).await;
    assert_eq!(checked.data["suspension"], "lifted");
    agent.ok("outbox", json!({"action": "send"})).await;
    assert_eq!((stored(&world).len(), alarms(&agent).await.len()), (1, 0));
}

#[tokio::test]
async fn a_limit_needs_a_person_for_as_long_as_it_lasts() {
    let (world, agent) = start().await;
    world.sandbox.mastodon_set_limited("sandbox_agent", true);
    agent.ok("engage_inbox", json!({})).await;
    assert_eq!(alarms(&agent).await, ["account_limited"]);
    agent.command(&["doctor"]).await.err();
    world.sandbox.mastodon_set_limited("sandbox_agent", false);
    agent.command(&["doctor"]).await.ok();
    assert!(alarms(&agent).await.is_empty());
}

#[tokio::test]
async fn a_token_that_can_only_read_is_a_fault_unless_nothing_is_to_be_written() {
    let (world, agent) = start().await;
    world.sandbox.rules(|rules| rules.mastodon_read_only = true);
    agent.command(&["doctor"]).await.err();
    assert_eq!(alarms(&agent).await, ["read_only_key"]);
    post(&agent, "Hello.", json!({})).await.refused("bad_key").says("token that can only read");

    let mut world = World::with_clock().await.with_mastodon();
    world.configure("mode = 'read-only'");
    world.sandbox.rules(|rules| rules.mastodon_read_only = true);
    world.embed().await.command(&["doctor"]).await.ok();
}

#[tokio::test]
async fn a_moderators_warning_stands_until_the_operator_has_seen_it() {
    let (world, agent) = start().await;
    world.sandbox.mastodon_warn("Long ago.");
    world.advance(40 * DAY);
    agent.ok("engage_inbox", json!({})).await;
    assert!(alarms(&agent).await.is_empty());

    world.sandbox.mastodon_warn("Label your bot.");
    assert_eq!(agent.data("engage_inbox", json!({})).await["total"], 0);
    let agent = world.restart(agent).await;
    assert_eq!(alarms(&agent).await, ["moderator_warning"]);
    assert_has(&agent.command(&["doctor"]).await.err(), &["Label your bot."]);
    agent.command(&["suspension", "clear", "mastodon"]).await.ok();
    agent.command(&["doctor"]).await.ok();

    // `doctor` finds a warning by itself, without a call for the inbox.
    world.advance(MINUTE);
    world.sandbox.mastodon_warn("Last warning.");
    assert_has(&agent.command(&["doctor"]).await.err(), &["Last warning."]);
}
