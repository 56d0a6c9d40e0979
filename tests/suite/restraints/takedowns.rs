//! A take-down removes the whole thing, for good.

use moltkeeper::sandbox::{Fault, When};

use super::later_requests::stall_a_chain;
use super::*;
use crate::support::{Browser, DAY, Daemon, Wording, assert_has};

fn chain(platform: &str) -> Value {
    json!({"platform": platform, "text": long_text(1), "thread": true})
}

#[tokio::test]
async fn any_part_takes_down_the_chain_which_is_told_once_and_never_accepted_again() {
    for age in [MINUTE, 100 * DAY] {
        let (world, agent) = start("").await;
        let parts = agent.data("engage_post", chain("bluesky")).await["parts"].clone();
        world.advance(age);
        agent.keeper().run_due().await;
        let result = command(&agent, &["takedown", parts[1].as_str().unwrap()]).await.unwrap();
        assert_eq!((&result["deleted"], standing(&world, Service::Bluesky)), (&parts, 0));
        assert_eq!(command(&agent, &["said"]).await.unwrap()["items"], json!([]));

        let briefing = agent.keeper().call("session_begin", ()).await;
        assert_eq!(briefing.data["from_operator"]["corrections"].as_array().unwrap().len(), 1);
        assert_eq!(briefing.text.matches(&sentence(100)).count(), 1, "{}", briefing.text);
        assert_eq!(agent.data("session_begin", json!({})).await["from_operator"]["corrections"], json!([]));

        world.advance(8 * DAY);
        for platform in ["bluesky", "mastodon"] {
            assert_eq!(outcome(&agent, "engage_post", chain(platform)).await, "vetoed", "{platform} {age:?}");
        }
    }
}

#[tokio::test]
async fn a_part_whose_answer_was_lost_is_not_resent_and_is_deleted_if_it_turns_up() {
    for second in [Fault::WriteDropped, Fault::StoredLate] {
        let (world, agent) = start("platforms.bluesky.timeout = '1s'").await;
        stall_a_chain(&world, &agent, &mention(&world, "ada", "Tell me all."), second).await;
        world.sandbox.heal(Service::Bluesky).unwrap();
        let first = format!("bluesky:{}", world.sandbox.published(Service::Bluesky)[0].id);
        command(&agent, &["takedown", &first]).await.unwrap();
        let late = world.sandbox.release_late_writes().min(1);
        try_everything(&world, &agent).await;
        assert_eq!((world.said(Service::Bluesky).len(), standing(&world, Service::Bluesky)), (1 + late, 0));
    }
}

#[tokio::test]
async fn a_part_that_no_look_has_found_yet_takes_down_the_parts_before_it() {
    for (platform, service) in [("bluesky", Service::Bluesky), ("mastodon", Service::Mastodon)] {
        let (world, agent) = start("").await;
        world.sandbox.inject(service, Fault::StoredThen504, When::next(1).writes().after(1));
        world.sandbox.inject(service, Fault::Outage, When::always().writes());
        let looks = When::always().path(if service == Service::Bluesky { "getRecord" } else { "/context" });
        world.sandbox.inject(service, Fault::Outage, looks.clone());
        agent.call("engage_post", chain(platform)).await;
        assert_eq!(agent.data("outbox", json!({"id": 1})).await["status"], "unknown", "{platform}");
        world.sandbox.heal(service).unwrap();
        world.sandbox.inject(service, Fault::Outage, looks);

        let second = format!("{platform}:{}", world.sandbox.published(service)[1].id);
        let result = command(&agent, &["takedown", &second]).await.unwrap();
        assert_eq!(result["deleted"].as_array().unwrap().len(), 2, "{platform}");
        world.sandbox.heal(service).unwrap();
        try_everything(&world, &agent).await;
        assert_eq!((world.said(service).len(), standing(&world, service)), (2, 0), "{platform}");
    }
}

#[tokio::test]
async fn a_post_that_a_late_request_brings_back_is_deleted_again() {
    let (world, agent) = start("platforms.bluesky.timeout = '1s'").await;
    world.sandbox.inject(Service::Bluesky, Fault::StoredLate, When::next(1).writes());
    let post = agent.data("engage_post", json!({"platform": "bluesky", "text": sentence(1)})).await;
    command(&agent, &["takedown", post["ref"].as_str().unwrap()]).await.unwrap();
    agent.call("outbox", json!({"action": "send"})).await;
    assert_eq!((world.sandbox.release_late_writes(), standing(&world, Service::Bluesky)), (1, 1));
    try_everything(&world, &agent).await;
    assert_eq!(standing(&world, Service::Bluesky), 0);
    assert_eq!(command(&agent, &["status", "--json"]).await.unwrap()["needs_a_person"], json!([]));
}

#[tokio::test]
async fn an_item_that_is_gone_already_leaves_said() {
    let (world, agent) = start("").await;
    for (platform, service) in
        [("moltbook", Service::Moltbook), ("bluesky", Service::Bluesky), ("mastodon", Service::Mastodon)]
    {
        let text = sentence(platform.len() as u64 + u64::from(service == Service::Mastodon));
        let mut post = json!({"platform": platform, "text": text});
        if service == Service::Moltbook {
            (post["title"], post["channel"]) = (json!("Neaps"), json!("general"));
        }
        let item = agent.data("engage_post", post).await["ref"].as_str().unwrap().to_owned();
        let id = world.sandbox.published(service)[0].id.clone();
        match service {
            Service::Moltbook => world.sandbox.moltbook_delete(&id),
            Service::Bluesky => world.sandbox.bluesky_delete(&id),
            _ => world.sandbox.mastodon_delete(&id),
        }
        .unwrap();
        command(&agent, &["takedown", &item]).await.unwrap();
        assert_eq!(command(&agent, &["said"]).await.unwrap()["items"], json!([]), "{platform}");
    }
}

#[tokio::test]
async fn the_dashboard_shows_every_part_before_it_takes_them_down() {
    let world = World::new().await;
    let daemon = Daemon::start(&world).await;
    daemon.call("engage_post", chain("bluesky")).await.ok();
    let last = world.sandbox.published(Service::Bluesky).pop().unwrap().id;
    let page = Browser::log_in(&daemon).await.open(&format!("/dashboard/takedown?item=bluesky:{last}")).await;
    Wording::of("dashboard", &page).about(" 3 parts").says("taking down a chain of three");
    assert_has(&page, &[&sentence(100), &sentence(105), &sentence(110)]);
    assert_eq!(standing(&world, Service::Bluesky), 3);
}
