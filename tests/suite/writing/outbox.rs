//! Writes that wait: listing, editing, dropping, draining and expiry.

use moltkeeper::sandbox::Service;
use serde_json::json;

use super::*;
use crate::support::{HOUR, MINUTE, World, assert_has, sentence};

#[tokio::test]
async fn single_entries_are_listed_edited_dropped_and_retried() {
    let world = World::with_clock().await;
    let (agent, theirs) = (world.embed().await, world.some_post());
    world.sandbox.refuse_connections(Service::Moltbook).unwrap();
    for number in 1..=4 {
        comment(&agent, &theirs, &sentence(number)).await.failed();
        let kept = entry(&agent, number).await;
        assert_eq!([&kept["status"], &kept["text"]], ["queued", &sentence(number)]);
    }
    let listing = agent.call("moltbook_pending", json!({})).await;
    listing.wording().hiding(&theirs, "post").says("four comments are queued");
    assert_eq!(listing.data()["total"], 4);
    let leak = json!({"action": "edit", "id": 1, "text": world.sandbox.key(Service::Chatr)});
    agent.call("outbox", leak).await.refused("secret");
    agent.call("outbox", json!({"action": "edit", "id": 1, "text": sentence(3)})).await.refused("duplicate");
    agent.ok("moltbook_pending", json!({"id": 1, "content": sentence(10)})).await;
    agent
        .call("outbox", json!({"action": "drop", "id": "2"}))
        .await
        .is("not_sent")
        .says("a queued comment is dropped");
    agent
        .call("outbox", json!({"action": "drop", "id": 9}))
        .await
        .refused("not_found")
        .says("there is no such entry");

    world.sandbox.heal(Service::Moltbook).unwrap();
    agent.command(&["circuit", "probe", "moltbook"]).await.ok();
    agent.ok("moltbook_pending", json!({"action": "retry", "id": 3})).await;
    retry(&agent, 1).await.ok();
    let cleared =
        agent.call("moltbook_pending", json!({"action": "clear"})).await.says("the last entry is cleared");
    assert_eq!(cleared.data()["dropped"], 1);
    assert_eq!(world.said(Service::Moltbook), [3, 10].map(sentence));
    assert_eq!(agent.call("outbox", json!({})).await.says("nothing is waiting").data()["total"], 0);
    comment(&agent, &theirs, &sentence(2)).await.is("published");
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
    let mut told = briefing(&agent).await.data()["outbox"]["ended"].as_array().unwrap().clone();
    for _ in 0..20 {
        let pass = send_due(&agent).await.data();
        let entries = ["ended", "items"].into_iter().filter_map(|list| pass[list].as_array()).flatten();
        told.extend(entries.filter(|entry| entry["status"] == "not_sent").cloned());
        world.advance(10 * MINUTE);
    }
    let published = world.sandbox.published(Service::Moltbook);
    assert!((3..=4).contains(&published.len()), "{told:?}");
    assert!(published.windows(2).all(|pair| (pair[1].at - pair[0].at).num_minutes() >= 30));
    assert_eq!(told.len(), 10 - published.len(), "{told:?}");
    for entry in told {
        Wording::of("outbox", string(&entry["reason"])).says("the reason of an expired post");
    }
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
    let pass = agent
        .call("moltbook_pending", json!({"action": "retry"}))
        .await
        .says("one comment fails and the next goes")
        .data();
    assert_eq!([&pass["items"][0]["status"], &pass["items"][1]["status"]], ["not_sent", "published"]);
    assert_eq!(pass["total"], 0);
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
    let begun = briefing(&agent).await;
    assert_eq!(begun.data()["outbox"]["ended"][0]["entry"], 1);
    begun.wording().about(&sentence(1)[..20]).says("a chat message has expired");
    assert_eq!(briefing(&agent).await.data()["outbox"]["ended"], json!([]));
}

#[tokio::test]
async fn the_outbox_is_bounded_and_pages() {
    let mut world = World::with_clock().await;
    world.configure("mode = 'approve'\nconduct.writes_per_session = 500");
    let (agent, theirs) = (world.embed().await, world.some_post());
    for number in 0..200 {
        comment(&agent, &theirs, &sentence(number)).await.ok();
    }
    comment(&agent, &theirs, &sentence(200)).await.refused("limit").says("the outbox is full");
    let first = agent.call("outbox", json!({})).await;
    let shown = first.data()["items"].as_array().unwrap().len();
    assert_eq!([&first.data()["total"], &first.data()["next_offset"]], [200, shown]);
    let paging = first.wording().about(&format!("offset={shown}")).hiding(&(200 - shown).to_string(), "left");
    paging.hiding(&shown.to_string(), "shown").says("more entries follow");
    assert_has(&agent.ok("outbox", json!({"offset": 199})).await, &[&sentence(199)]);
}
