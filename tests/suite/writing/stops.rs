//! Whatever holds back a platform's writes can be seen.

use moltkeeper::sandbox::{Fault, Service, When};
use serde_json::json;

use super::{comment, skeet};
use crate::support::{DAY, HOUR, World, assert_has, assert_lacks, sentence};

#[tokio::test]
async fn unknown_writes_that_stop_comments_are_shown_and_need_a_person_if_they_last() {
    let mut world = World::with_clock().await;
    world.configure("conduct.max_failed_challenges = 2");
    let (agent, theirs) = (world.embed().await, world.some_post());
    let status = async || agent.command(&["status"]).await.ok();
    let stopped = "stopped until writes of unknown outcome are settled: 2";
    for number in 0..2 {
        assert_lacks(&status().await, &["stopped"]);
        world.sandbox.inject(Service::Moltbook, Fault::WriteDropped, When::next(1).writes());
        comment(&agent, &theirs, &sentence(number)).await;
    }
    assert_has(&status().await, &[stopped, "To watch"]);
    assert_lacks(&status().await, &["Needs a person"]);
    assert_has(&agent.ok("session_begin", json!({})).await, &["Read only: moltbook", stopped]);

    world.advance(HOUR);
    assert_has(&status().await, &["Needs a person", "entries 1, 2", "outbox reject"]);
    agent.command(&["outbox", "reject", "1"]).await.ok();
    agent.command(&["outbox", "acknowledge", "2"]).await.ok();
    assert_has(&status().await, &["Nothing needs a person"]);
    assert_has(&comment(&agent, &theirs, &sentence(2)).await.ok(), &["Published"]);
}

#[tokio::test]
async fn a_hold_of_days_on_all_writes_needs_a_person_until_it_ends() {
    let world = World::with_clock().await;
    let agent = world.embed().await;
    skeet(&agent, &sentence(1)).await.ok();
    world.sandbox.inject(Service::Bluesky, Fault::RateLimited(3 * DAY), When::next(1).writes());
    skeet(&agent, &sentence(2)).await;
    assert_has(&agent.command(&["status"]).await.ok(), &["takes no writes until", "no writes for 3d more"]);
    world.advance(4 * DAY);
    assert_lacks(&agent.command(&["status"]).await.ok(), &["no writes"]);
}
