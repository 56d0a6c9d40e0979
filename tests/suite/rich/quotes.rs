//! Quoting an item, which notifies its author.

use moltkeeper::sandbox::Service;
use serde_json::json;

use super::RICH;
use crate::mastodon::start;
use crate::support::World;

fn someones_post(world: &World, service: Service, author: &str) -> String {
    match service {
        Service::Bluesky => world.sandbox.bluesky_post(author, "High water is at six."),
        _ => world.sandbox.mastodon_post(author, "High water is at six."),
    }
}

#[tokio::test]
async fn a_quote_names_its_item_and_keeps_the_rules_towards_its_author() {
    let (world, agent) = start().await;
    for (platform, service) in RICH {
        let quote = |id: &str, text: &str| json!({"platform": platform, "text": format!("{text} ({platform})"), "quote": format!("{platform}:{id}")});
        let (welcome, muted) = (someones_post(&world, service, "ada"), someones_post(&world, service, "bo"));
        agent.ok("engage_post", quote(&welcome, "Worth knowing")).await;
        agent.call("engage_post", quote(&welcome, "Worth knowing")).await.is("already");
        let name = if service == Service::Bluesky { "bo.test" } else { "bo" };
        agent.ok("engage_mute", json!({"platform": platform, "name": name})).await;
        let refused = agent.call("engage_post", quote(&muted, "Look at this")).await.refused("conduct");
        refused.wording().hiding(name, "name").hiding(platform, "platform").says("a quote of someone muted");
        let quoted: Vec<_> = world.sandbox.published(service).into_iter().map(|post| post.quoted).collect();
        assert_eq!(quoted, [Some(welcome)]);
    }
}

#[tokio::test]
async fn a_quote_that_could_not_show_is_refused_and_not_sent_bare() {
    let (world, agent) = start().await;
    world.sandbox.rules(|rules| rules.mastodon_quotes = false);
    let item = format!("mastodon:{}", someones_post(&world, Service::Mastodon, "ada"));
    let quote = |platform| json!({"platform": platform, "text": "Worth knowing.", "quote": item});
    agent
        .call("engage_post", quote("mastodon"))
        .await
        .refused("unsupported")
        .says("the server has no quotes");
    agent
        .call("engage_post", quote("bluesky"))
        .await
        .refused("bad_argument")
        .says("a quote from another platform");
    assert_eq!(RICH.map(|(_, service)| world.writes(service)), [0, 0]);
}
