//! Whatever holds back a platform's writes can be seen.

use moltkeeper::sandbox::{Fault, Service, When};
use serde_json::json;

use super::*;
use crate::support::{DAY, HOUR, World, sentence};

#[tokio::test]
async fn unknown_writes_that_stop_comments_are_shown_and_need_a_person_if_they_last() {
    let mut world = World::with_clock().await;
    world.configure("conduct.max_failed_challenges = 2");
    let (agent, theirs) = (world.embed().await, world.some_post());
    for number in 0..2 {
        let moltbook = &status(&agent).await.data()["platforms"]["moltbook"];
        assert_eq!(
            (&moltbook["availability"]["state"], &moltbook["no_writes"]),
            (&json!("ready"), &Value::Null)
        );
        world.sandbox.inject(Service::Moltbook, Fault::WriteDropped, When::next(1).writes());
        comment(&agent, &theirs, &sentence(number)).await;
    }
    let watched = status(&agent).await;
    whole_status(&watched).says("unknown writes have just stopped comments");
    assert_eq!(
        (problems(&watched), &watched.data()["cautions"][0]["kind"]),
        (vec![], &json!("unknown_outcome"))
    );
    let begun = briefing(&agent).await;
    let moltbook = row(&begun.data(), "moltbook");
    assert_eq!(moltbook["availability"], "read_only");
    assert_eq!(moltbook["obstacle"], json!({"kind": "unknown_writes", "count": 2}));
    let why = &watched.data()["platforms"]["moltbook"]["no_writes"];
    begun.wording().about(string(why)).says("unknown writes have stopped comments");

    world.advance(HOUR);
    let lasting = status(&agent).await;
    whole_status(&lasting).says("unknown writes have stopped comments for an hour");
    assert_eq!(problems(&lasting), ["moltbook unknown_writes"]);
    agent.command(&["outbox", "reject", "1"]).await.ok();
    agent.command(&["outbox", "acknowledge", "2"]).await.ok();
    assert_eq!(status(&agent).await.data()["all_is_well"], true);
    comment(&agent, &theirs, &sentence(2)).await.is("published");
}

#[tokio::test]
async fn a_hold_of_days_on_all_writes_needs_a_person_until_it_ends() {
    let world = World::with_clock().await;
    let agent = world.embed().await;
    skeet(&agent, &sentence(1)).await.ok();
    world.sandbox.inject(Service::Bluesky, Fault::RateLimited(3 * DAY), When::next(1).writes());
    skeet(&agent, &sentence(2)).await;
    let held = status(&agent).await;
    assert_eq!(problems(&held), ["bluesky writes_held"]);
    problem_line(&held).says("a hold of days on writes");
    let bluesky = &held.data()["platforms"]["bluesky"];
    assert_eq!(minutes(world.now(), time(&bluesky["write_hold"]["until"])), 3 * 24 * 60);
    held.wording().about(string(&bluesky["no_writes"])).says("how long a hold on writes lasts");

    world.advance(4 * DAY);
    let ended = status(&agent).await;
    assert!(!problems(&ended).contains(&"bluesky writes_held".into()));
    assert_eq!(ended.data()["platforms"]["bluesky"]["no_writes"], Value::Null);
}
