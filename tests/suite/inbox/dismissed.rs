//! An author whom the agent has dismissed twice and never answered starts no session, and is listed last.

use moltkeeper::sandbox::Service;
use serde_json::{Value, json};

use super::{inbox, waiting_refs};
use crate::support::{Agent, MINUTE, World, sentence};

async fn start() -> (World, Agent) {
    let mut world = World::with_clock().await;
    world.configure("rotation = 'E'\nsessions.browse_after = '0s'");
    let agent = world.embed().await;
    (world, agent)
}

/// `author` mentions us on Bluesky, and the inbox fetches it. Returns its ref.
async fn mention(world: &World, agent: &Agent, author: &str) -> String {
    world.advance(MINUTE);
    let uri =
        world.sandbox.bluesky_mention(author, &sentence(world.now().timestamp().unsigned_abs() / 60 % 1_000));
    inbox(agent).await;
    format!("bluesky:{uri}")
}

async fn dismiss_a_mention(world: &World, agent: &Agent, author: &str) {
    let item = mention(world, agent, author).await;
    agent.call("engage_inbox", json!({"dismiss": [item, item]})).await.has(json!({"dismissed": 1}));
}

/// Whether a new mention by `author` starts a session. Nothing waits afterwards.
async fn wakes(world: &World, agent: &Agent, author: &str) -> bool {
    mention(world, agent, author).await;
    let wakes = waking_items(agent).await > 0;
    agent.ok("engage_inbox", json!({"dismiss_older_than_days": 0})).await;
    wakes
}

async fn waking_items(agent: &Agent) -> u64 {
    let forecast = agent.command(&["session", "next", "--when-needed", "--json"]).await.json();
    forecast["needs"]["reasons"][0]["count"].as_u64().unwrap_or(0)
}

#[tokio::test]
async fn the_second_dismissal_puts_an_author_last_and_an_answer_undoes_that_for_good() {
    let (world, agent) = start().await;
    let first = mention(&world, &agent, "crab.test").await;
    let second = mention(&world, &agent, "crab.test").await;
    let ada = mention(&world, &agent, "ada.test").await;
    dismiss_a_mention(&world, &agent, "crab.test").await;
    assert_eq!(waking_items(&agent).await, 3);

    dismiss_a_mention(&world, &agent, "crab.test").await;
    assert_eq!(waking_items(&agent).await, 1);
    let items = json!([{"ref": ada, "author_dismissed": null}, {"ref": first, "author_dismissed": true}, {"ref": second}]);
    inbox(&agent).await.has(json!({"items": items})).wording().about(&first).says("by a dismissed author");
    agent.call("session_begin", json!({})).await.has(json!({"inbox": {"items": items}}));

    agent.call("engage_reply", json!({"ref": first, "text": "Yes, at six."})).await.is("published");
    assert_eq!(waiting_refs(&agent).await, [second, ada]);
    dismiss_a_mention(&world, &agent, "crab.test").await;
    dismiss_a_mention(&world, &agent, "crab.test").await;
    assert_eq!(waking_items(&agent).await, 2);
}

#[tokio::test]
async fn dismissals_outlast_a_restart_a_rename_and_forget_and_do_not_pass_on_with_a_handle() {
    let (world, agent) = start().await;
    dismiss_a_mention(&world, &agent, "crab.test").await;
    let agent = world.restart(agent).await;
    world.sandbox.bluesky_rename("crab.test", "lobster.test");
    dismiss_a_mention(&world, &agent, "lobster.test").await;
    agent.command(&["forget", "lobster.test"]).await.ok();
    assert!(!wakes(&world, &agent, "lobster.test").await);

    world.sandbox.bluesky_rename("newcomer.test", "crab.test");
    assert!(wakes(&world, &agent, "crab.test").await);
}

#[tokio::test]
async fn dismissals_by_age_and_in_a_dry_run_say_nothing_of_an_author() {
    let (mut world, agent) = start().await;
    for _ in 0..3 {
        assert!(wakes(&world, &agent, "ada.test").await);
    }
    world.set("MOLTKEEPER_MODE", "dry-run");
    let agent = world.restart(agent).await;
    dismiss_a_mention(&world, &agent, "ada.test").await;
    dismiss_a_mention(&world, &agent, "ada.test").await;
    world.env.remove("MOLTKEEPER_MODE");
    assert!(wakes(&world, &world.restart(agent).await, "ada.test").await);
}

#[tokio::test]
async fn an_authors_canned_items_count_as_one_dismissal_in_each_call() {
    let (world, agent) = start().await;
    let us = world.sandbox.agent_name(Service::Moltbook);
    let posts = ["Gauges", "Retries"].map(|title| world.sandbox.moltbook_post(us, "general", title, "Text."));
    for (round, dismissed) in [(0, Value::Null), (1, json!(true))] {
        for post in &posts {
            world.sandbox.moltbook_comment("preacher", post, &sentence(round)).unwrap();
        }
        inbox(&agent).await;
        agent.call("engage_inbox", json!({"dismiss_canned": true})).await.has(json!({"dismissed": 2}));
        world.sandbox.moltbook_comment("preacher", &posts[0], &sentence(10 + round)).unwrap();
        assert_eq!(inbox(&agent).await.data()["items"][0]["author_dismissed"], dismissed);
    }
    assert_eq!(waking_items(&agent).await, 0);
}
