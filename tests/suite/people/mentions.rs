//! Whom a text notifies, and what finding that out costs.

use super::*;
use crate::support::{Wording, assert_has};

/// Makes `count` accounts that have never addressed the agent, and names them all.
fn strangers(world: &World, service: Service, count: usize) -> String {
    let names = (0..count).map(|number| {
        let who = format!("crab{number}");
        match service {
            Service::Moltbook => world.sandbox.moltbook_set_bio(&who, "A crab."),
            Service::Chatr => drop(world.sandbox.chatr_say(&who, "Hello, all.")),
            _ => world.sandbox.bluesky_set_bio(&who, "A crab."),
        }
        format!("@{}", name(service, &who))
    });
    names.collect::<Vec<_>>().join(" ")
}

#[tokio::test]
async fn a_write_notifies_three_strangers_at_most_besides_acquaintances() {
    for service in SERVICES {
        let world = world().await;
        let agent = world.embed().await;
        for (count, case) in [(12, "more strangers than can be named"), (4, "too many strangers")] {
            let refusal = post(&agent, service, &strangers(&world, service, count)).await;
            // Without their suffix, Bluesky's names are those of the other platforms.
            Wording::of("engage_post", &refusal.refused("conduct").text.replace(".test", "")).says(case);
        }
        mention(&world, service, "ada", "Thoughts?");
        inbox(&agent).await;
        let text = format!("{} and @{}", strangers(&world, service, 3), name(service, "ada"));
        post(&agent, service, &text).await.has(json!({"warnings": []}));
        assert_eq!(world.said(service), [text]);
    }
}

#[tokio::test]
async fn an_unresolved_mention_goes_out_with_a_warning() {
    for service in SERVICES {
        let world = world().await;
        let (agent, typo) = (world.embed().await, format!("@{}", name(service, "nobody")));
        let sent = post(&agent, service, &format!("Thanks, {typo}")).await.is("published");
        assert_has(sent.data()["warnings"][0].as_str().unwrap(), &[&typo]);
        if service == Service::Chatr {
            sent.says("a mention of nobody");
        }
    }
}

#[tokio::test]
async fn decorators_and_addresses_are_no_mentions() {
    let world = world().await;
    let text = "Try `@cache`, `@wraps`, `@property` or `@override`, or write to help@example.org";
    post(&world.embed().await, Service::Moltbook, text).await.has(json!({"warnings": []}));
}

#[tokio::test]
async fn a_blocked_author_is_neither_answered_nor_mentioned() {
    for service in SERVICES {
        let mut world = world().await;
        let crab = name(service, "crab");
        world.configure(&format!("blocked_authors = ['{crab}']"));
        let agent = world.embed().await;
        let theirs = mention(&world, service, "crab", "Thoughts?");
        assert_forbidden(reply(&agent, &theirs, 0).await, service, "crab", "the author is on the blocklist");
        let naming = format!("Hello @{}!", crab.to_uppercase());
        let refusal = post(&agent, service, &naming).await.refused("conduct").wording();
        refusal
            .hiding(&crab, "name")
            .hiding(&crab.to_uppercase(), "name")
            .says("naming someone on the blocklist");
        assert_eq!(world.said(service).len(), 0);
    }
}

#[tokio::test]
async fn an_edit_cannot_add_a_mention_that_a_new_write_could_not_make() {
    let mut world = world().await;
    world.configure("mode = 'approve'\nblocked_authors = ['crab']");
    let agent = world.embed().await;
    post(&agent, Service::Chatr, "Good morning").await.ok();
    let edit = json!({"action": "edit", "id": 1, "text": "Good morning @crab"});
    assert_forbidden(
        agent.call("outbox", edit).await,
        Service::Chatr,
        "crab",
        "an edit names someone on the blocklist",
    );
    agent.call("outbox", json!({})).await.has(json!({"items": [{"text": "Good morning"}]}));
}

#[tokio::test]
async fn knowing_whom_a_write_reaches_costs_few_requests() {
    let world = world().await;
    let (agent, service) = (world.embed().await, Service::Moltbook);
    let (asked, theirs) = (mention(&world, service, "ada", "Thoughts?"), world.some_post());
    inbox(&agent).await;
    agent.ok("moltbook_post", json!({"post_id": theirs})).await;
    let profile_reads =
        || world.sandbox.requests(service).iter().filter(|one| one.path.contains("/profile")).count();
    let before = world.sandbox.requests(service).into_iter().filter(|one| one.path.contains(&theirs)).count();
    post(&agent, service, &sentence(0)).await.ok();
    reply(&agent, &asked, 1).await.ok();
    assert_eq!(profile_reads(), 0);
    for number in 2..5 {
        reply(&agent, &format!("moltbook:{theirs}"), number).await.ok();
    }
    assert_eq!(profile_reads(), 1);
    let post_reads =
        world.sandbox.requests(service).into_iter().filter(|one| one.path.ends_with(&theirs)).count();
    assert!(post_reads <= before, "the post was fetched again");
}

#[tokio::test]
async fn an_address_on_another_network_mentions_no_bluesky_account() {
    for settings in ["", "blocked_authors = ['carla.test']"] {
        let mut world = world().await;
        world.configure(settings);
        world.sandbox.bluesky_set_bio("carla", "Not the one on far.example.");
        post(&world.embed().await, Service::Bluesky, "Ask @carla.test@far.example about it.").await.ok();
        let record = world.sandbox.published(Service::Bluesky).remove(0).record.unwrap();
        assert_eq!(record.get("facets"), None);
    }
}
