//! The latest posts in a profile, and the list of a platform's channels.

use moltkeeper::sandbox::{Fault, Service, Visibility, When};
use serde_json::{Value, json};

use crate::mastodon::{mention, start};
use crate::support::{Agent, MINUTE, World, assert_has};

fn texts(profile: &Value) -> Vec<&str> {
    profile["items"].as_array().unwrap().iter().map(|item| item["text"].as_str().unwrap()).collect()
}

#[tokio::test]
async fn a_profile_has_the_latest_posts_that_the_person_wrote_for_anyone() {
    let (world, agent) = start().await;
    let sandbox = &world.sandbox;
    for number in 1..=6 {
        sandbox.bluesky_post("ada", &format!("Post {number}"));
        sandbox.mastodon_post("ada", &format!("Post {number}"));
        world.advance(MINUTE);
    }
    let others = (sandbox.bluesky_post("bo", "By another"), sandbox.mastodon_post("bo", "By another"));
    sandbox.bluesky_repost("ada", &others.0).unwrap();
    mention(&world, "ada", Visibility::Direct, "In private");
    for replier in ["ada", "cy"] {
        sandbox.bluesky_reply(replier, &others.0, "A reply").unwrap();
        sandbox.mastodon_reply(replier, &others.1, "A reply").unwrap();
    }
    for (platform, ada, cy) in [("bluesky", "@Ada.test", "cy.test"), ("mastodon", "@ada", "cy")] {
        let profile = agent.call("engage_profile", json!({"platform": platform, "name": ada})).await;
        assert_eq!(texts(&profile.data()), ["Post 6", "Post 5", "Post 4", "Post 3", "Post 2"]);
        assert_has(&profile.text, &["[USER_CONTENT_START]Post 6[USER_CONTENT_END]"]);
        let only_replies = agent.data("engage_profile", json!({"platform": platform, "name": cy})).await;
        assert!(matches!(texts(&only_replies)[..], [text] if text.ends_with("A reply")), "{only_replies}");

        let text = format!("Hello, {platform}.");
        agent.ok("engage_post", json!({"platform": platform, "text": text})).await;
        assert_eq!(texts(&agent.data("engage_profile", json!({"platform": platform})).await), [text]);
    }
}

#[tokio::test]
async fn a_profile_whose_posts_cannot_be_read_says_so() {
    let (world, agent) = start().await;
    world.sandbox.bluesky_post("ada", "Calm seas.");
    world.sandbox.inject(Service::Bluesky, Fault::Outage, When::always().path("getAuthorFeed"));
    let profile = agent.call("engage_profile", json!({"platform": "bluesky", "name": "ada.test"})).await;
    profile
        .has(json!({"name": "ada.test", "items": [], "items_unread": true}))
        .says("its posts cannot be read");
}

#[tokio::test]
async fn a_lean_agent_can_list_the_channels_that_it_may_post_in() {
    let world = World::with_clock().await.with_mastodon();
    world.sandbox.moltbook_post("ada", "tidepools", "Crabs", "Three today.");
    let agent = Agent::Embedded(world.builder().env([("MOLTKEEPER_LEAN", "1")]).start().await.unwrap());
    let list = |platform| agent.call("engage_feed", json!({"platform": platform, "channels": true}));
    for (platform, channel) in [("moltbook", "tidepools"), ("mastodon", "local")] {
        let listed = list(platform).await;
        assert!(listed.data()["items"].as_array().unwrap().iter().any(|one| one["name"] == channel));
        assert_has(&listed.text, &[channel]);
    }
    for platform in ["bluesky", "chatr"] {
        list(platform).await.refused("unsupported");
    }
    let both = json!({"platform": "moltbook", "channels": true, "query": "crabs"});
    agent.call("engage_feed", both).await.refused("bad_argument").says("channels with a query");
    let feed = agent.data("engage_feed", json!({"platform": "moltbook", "channels": false})).await;
    assert_eq!(feed["items"][0]["title"], "Crabs");
}
