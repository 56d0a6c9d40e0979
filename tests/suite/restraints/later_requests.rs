//! A deletion, block, mute or request to stop that comes after a write's first request stops its later ones.

use moltkeeper::sandbox::{Fault, When};

use super::*;

/// The requests that look for a lost post.
fn looks(service: Service) -> When {
    When::always().path(if service == Service::Bluesky { "getRecord" } else { "/statuses?" })
}

/// Has a post stored on `service` whose answer is lost, and which no look finds. Returns its ref.
pub(super) async fn lose_a_post(
    world: &World,
    agent: &Agent,
    platform: &str,
    service: Service,
    arguments: Value,
) -> String {
    world.sandbox.inject(service, Fault::StoredThen504, When::next(1).writes());
    world.sandbox.inject(service, Fault::Outage, When::always().writes());
    // Before a post, the Mastodon client reads once where the account's list of statuses ends.
    world.sandbox.inject(service, Fault::Outage, looks(service).after((service == Service::Mastodon).into()));
    let told = agent.call("engage_post", arguments).await.err();
    assert_eq!(agent.data("outbox", json!({"id": 1})).await["status"], "unknown", "{told}");
    format!("{platform}:{}", world.sandbox.published(service).last().unwrap().id)
}

/// Has a reply in three parts stall after the first.
pub(super) async fn stall_a_chain(world: &World, agent: &Agent, item: &str, second: Fault) {
    world.sandbox.inject(Service::Bluesky, second, When::always().writes().after(1));
    agent.call("engage_reply", json!({"ref": item, "text": long_text(1), "thread": true})).await;
    assert_eq!(agent.data("outbox", json!({"id": 1})).await["parts"].as_array().unwrap().len(), 1);
}

#[tokio::test]
async fn a_lost_post_that_is_deleted_is_not_sent_again() {
    for (platform, service) in [("bluesky", Service::Bluesky), ("mastodon", Service::Mastodon)] {
        for by_operator in [true, false] {
            let (world, agent) = start("").await;
            let post = json!({"platform": platform, "text": sentence(1)});
            let item = lose_a_post(&world, &agent, platform, service, post.clone()).await;
            world.sandbox.heal(service).unwrap();
            world.sandbox.inject(service, Fault::Outage, looks(service));
            match by_operator {
                true => drop(command(&agent, &["takedown", &item]).await.unwrap()),
                false => drop(agent.data("engage_delete", json!({"ref": item})).await),
            }
            world.sandbox.heal(service).unwrap();
            let sends = || {
                let requests = world.sandbox.requests(service).into_iter();
                requests.filter(|request| request.write && !request.path.ends_with("deleteRecord")).count()
            };
            let before = sends();
            try_everything(&world, &agent).await;
            agent.call("engage_post", post).await;
            assert_eq!((standing(&world, service), sends()), (0, before), "{platform} {by_operator}");
        }
    }
}

#[tokio::test]
async fn the_rest_of_a_chain_does_not_go_to_a_reader_who_has_said_no_or_been_hidden() {
    for no in ["none", "stop", "block", "mute"] {
        for second in [Fault::RateLimited(10 * MINUTE), Fault::WriteDropped] {
            let (world, agent) = start("").await;
            stall_a_chain(&world, &agent, &mention(&world, "ada", "Tell me all."), second).await;
            world.sandbox.heal(Service::Bluesky).unwrap();
            match no {
                "stop" => drop((mention(&world, "ada", "Stop."), inbox(&agent).await)),
                "block" => drop(command(&agent, &["blocklist", "add", "ada.test"]).await.unwrap()),
                "mute" => {
                    drop(agent.data("engage_mute", json!({"platform": "bluesky", "name": "ada.test"})).await)
                }
                _ => {}
            }
            try_everything(&world, &agent).await;
            assert_eq!(standing(&world, Service::Bluesky), if no == "none" { 3 } else { 1 }, "{no}");
        }
    }
}

#[tokio::test]
async fn a_challenge_is_not_answered_once_its_reader_is_blocked() {
    let (world, agent) = start("").await;
    world.sandbox.rules(|rules| rules.challenges = true);
    let item = format!("moltbook:{}", world.sandbox.moltbook_mention("ada", "Thoughts?"));
    let pending = agent.ok("engage_reply", json!({"ref": item, "text": sentence(1)})).await;
    command(&agent, &["blocklist", "add", "ada"]).await.unwrap();
    agent.solve(&pending).await.err();
    assert!(world.sandbox.requests(Service::Moltbook).iter().all(|request| !request.path.contains("verify")));
}

#[tokio::test]
async fn an_edit_says_nothing_new_to_a_reader_who_has_said_no_or_been_blocked() {
    for no in ["none", "stop", "block"] {
        let (world, agent) = start("").await;
        let question = format!("mastodon:{}", world.sandbox.mastodon_mention("ada", "Thoughts?"));
        let ours = agent.data("engage_reply", json!({"ref": question, "text": sentence(1)})).await;
        world.advance(MINUTE);
        match no {
            "stop" => drop((world.sandbox.mastodon_mention("ada", "Leave me alone."), inbox(&agent).await)),
            "block" => drop(command(&agent, &["blocklist", "add", "mastodon:ada"]).await.unwrap()),
            _ => {}
        }
        for text in ["Listen, @ada, you are wrong.", "You are wrong."] {
            let edited = outcome(&agent, "engage_edit", json!({"ref": ours["ref"], "text": text})).await;
            assert_eq!(edited, if no == "none" { "published" } else { "conduct" }, "{no}: {text}");
        }
    }
}
