//! Writes that wait: listing, editing, dropping, draining and expiry.

use moltkeeper::sandbox::Service;
use serde_json::json;

use super::*;
use crate::support::{HOUR, MINUTE, World, assert_has, assert_lacks, sentence};

#[tokio::test]
async fn single_entries_are_listed_edited_dropped_and_retried() {
    let world = World::new().await;
    let (agent, theirs) = (world.stdio().await, world.some_post());
    world.sandbox.refuse_connections(Service::Moltbook).unwrap();
    for number in 1..=4 {
        let kept = format!("kept as outbox entry {number}");
        assert_has(&comment(&agent, &theirs, &sentence(number)).await.err(), &[&kept]);
    }
    assert_has(&agent.ok("moltbook_pending", json!({})).await, &["Outbox: 4", &theirs, &sentence(4)]);
    let leak = json!({"action": "edit", "id": 1, "text": world.sandbox.key(Service::Chatr)});
    assert_has(&agent.err("outbox", leak).await, &["secret"]);
    assert_has(
        &agent.err("outbox", json!({"action": "edit", "id": 1, "text": sentence(3)})).await,
        &["duplicate"],
    );
    agent.ok("moltbook_pending", json!({"id": 1, "content": sentence(10)})).await;
    agent.ok("outbox", json!({"action": "drop", "id": "2"})).await;
    assert_has(&agent.err("outbox", json!({"action": "drop", "id": 9})).await, &["no entry 9"]);

    world.sandbox.heal(Service::Moltbook).unwrap();
    world.cli(&["circuit", "probe", "moltbook"]).await.ok();
    agent.ok("moltbook_pending", json!({"action": "retry", "id": 3})).await;
    retry(&agent, 1).await.ok();
    assert_has(&agent.ok("moltbook_pending", json!({"action": "clear"})).await, &["Dropped: 1"]);
    assert_eq!(world.said(Service::Moltbook), [3, 10].map(sentence));
    assert_eq!(outbox(&agent).await, "The outbox is empty.");
    assert_has(&comment(&agent, &theirs, &sentence(2)).await.ok(), &["Published"]);
}

#[tokio::test]
async fn after_an_outage_the_queue_drains_at_the_platforms_pace_and_the_stale_expire_aloud() {
    let world = World::strict().await;
    world.sandbox.rules(|rules| rules.challenges = false);
    let agent = world.embed().await;
    world.sandbox.refuse_connections(Service::Moltbook).unwrap();
    for number in 0..10 {
        agent.err("moltbook_post_create", post(&format!("Note {number}"), &sentence(number))).await;
    }
    world.advance(22 * HOUR);
    world.sandbox.heal(Service::Moltbook).unwrap();
    let mut told = agent.ok("session_begin", json!({})).await;
    for _ in 0..20 {
        told += &send_due(&agent).await.text;
        world.advance(10 * MINUTE);
    }
    let published = world.sandbox.published(Service::Moltbook);
    assert!((3..=4).contains(&published.len()), "{told}");
    assert!(published.windows(2).all(|pair| (pair[1].at - pair[0].at).num_minutes() >= 30));
    assert_eq!(told.matches("it expired in the outbox").count(), 10 - published.len(), "{told}");
    assert_eq!(world.sandbox.stats(Service::Moltbook).rate_limited, 0);
}

#[tokio::test]
async fn a_deleted_post_at_the_head_of_the_queue_does_not_block_the_rest() {
    let world = World::with_clock().await;
    let (agent, doomed, lasting) = (world.embed().await, world.some_post(), world.some_post());
    world.sandbox.refuse_connections(Service::Moltbook).unwrap();
    comment(&agent, &doomed, &sentence(1)).await.err();
    comment(&agent, &lasting, &sentence(2)).await.err();
    world.sandbox.heal(Service::Moltbook).unwrap();
    world.sandbox.moltbook_delete(&doomed).unwrap();
    let pass = agent.ok("moltbook_pending", json!({"action": "retry"})).await;
    assert_has(&pass, &["is not sent", "is published", "Still in the outbox: 0"]);
    assert_eq!(world.said(Service::Moltbook), [sentence(2)]);
}

#[tokio::test]
async fn chat_goes_out_in_the_background_unless_half_an_hour_has_passed() {
    let world = World::with_clock().await;
    let agent = world.embed().await;
    world.sandbox.refuse_connections(Service::Chatr).unwrap();
    chat(&agent, &sentence(1)).await.err();
    world.advance(25 * MINUTE);
    chat(&agent, &sentence(2)).await.err();
    world.advance(10 * MINUTE);
    world.sandbox.heal(Service::Chatr).unwrap();
    agent.keeper().run_due().await;
    assert_eq!(world.said(Service::Chatr), [sentence(2)]);
    assert_has(&agent.ok("session_begin", json!({})).await, &["Ended: 1: chatr post", "expired"]);
    assert_lacks(&agent.ok("session_begin", json!({})).await, &["Ended"]);
}

#[tokio::test]
async fn the_outbox_is_bounded_and_pages() {
    let mut world = World::with_clock().await;
    world.configure("mode = 'approve'\nconduct.writes_per_session = 500");
    let (agent, theirs) = (world.embed().await, world.some_post());
    for number in 0..200 {
        comment(&agent, &theirs, &sentence(number)).await.ok();
    }
    assert_has(&comment(&agent, &theirs, &sentence(200)).await.err(), &["limit", "200 entries"]);
    assert_has(&outbox(&agent).await, &["Outbox: 200", "more: outbox offset="]);
    assert_has(&agent.ok("outbox", json!({"offset": 199})).await, &[&sentence(199)]);
}
