//! When the built-in client is on, and what `doctor` says of it.

use moltkeeper::platform::{Call, FeedQuery, Item, Platform, PlatformId, Result, Shape, Spec, async_trait};
use moltkeeper::sandbox::Service;
use serde_json::json;

use super::finding;
use crate::support::sites::{self, SITE_KEY};
use crate::support::{Agent, World, assert_has, assert_lacks};

#[tokio::test]
async fn it_is_off_until_it_has_both_an_address_and_a_token() {
    for missing in ["MASTODON_BASE_URL", "MASTODON_ACCESS_TOKEN"] {
        let mut world = World::new().await.with_mastodon();
        let value = world.env.remove(missing).unwrap();
        assert_lacks(&world.cli(&["status"]).await.ok(), &["mastodon"]);
        let report = world.cli(&["doctor"]).await.succeeded();
        report.wording().about(missing).hiding(missing, "variable").says("Mastodon is off");
        assert!(world.sandbox.requests(Service::Mastodon).is_empty());
        // The changed settings make the next command replace the running owner.
        world.set(missing, &value);
        world.cli(&["call", "engage_post", "platform=mastodon", "text=Hello."]).await.ok();
    }
}

#[tokio::test]
async fn the_address_can_be_in_the_file_and_the_token_is_guarded_even_while_it_is_off() {
    let mut world = World::new().await.with_mastodon();
    let address = world.env.remove("MASTODON_BASE_URL").unwrap();
    let leak = format!("text=My token is {}", world.sandbox.key(Service::Mastodon));
    world.cli(&["call", "engage_post", "platform=chatr", &leak]).await.refused("secret");
    world.configure(&format!("platforms.mastodon.base_url = '{address}'"));
    world.cli(&["call", "engage_feed", "platform=mastodon"]).await.ok();
}

#[tokio::test]
async fn doctor_refuses_a_wrong_token_and_sets_the_bot_flag_on_request() {
    let mut world = World::with_clock().await.with_mastodon();
    let agent = world.embed().await;
    let report = agent.command(&["doctor"]).await.succeeded().says("Mastodon without a bot label");
    assert_eq!(finding(&report, "mastodon", "logged_in")["name"], "sandbox_agent");
    assert_eq!(finding(&report, "mastodon", "bot_label_missing")["verdict"], "note");
    agent.command(&["doctor", "--set-bot-label"]).await.ok();
    assert_eq!(world.sandbox.mastodon_profile()["bot"], true);
    let report = agent.command(&["doctor"]).await.succeeded().says("Mastodon with a bot label");
    assert_eq!(finding(&report, "mastodon", "bot_label_present")["verdict"], "fine");

    world.set("MASTODON_ACCESS_TOKEN", "not-the-token-of-anyone");
    let report = world.restart(agent).await.command(&["doctor"]).await.failed();
    assert_eq!(finding(&report, "mastodon", "failed")["error"]["kind"], "bad_key");
    assert_has(&report.text, &["MASTODON_ACCESS_TOKEN"]);
    assert!(
        finding(&report, "mastodon", "logged_in").is_null()
            && finding(&report, "mastodon", "name_unknown").is_null()
    );
}

#[tokio::test]
async fn a_declared_platform_of_that_name_wins_and_keeps_its_address() {
    let (mut world, site) = (World::new().await.with_mastodon(), sites::stream().await);
    world.configure(&site.config.replace("platforms.lounge", "platforms.mastodon"));
    world.set("LOUNGE_API_KEY", SITE_KEY);
    world.cli(&["call", "engage_post", "platform=mastodon", "text=Hello."]).await.ok();
    assert_eq!(site.stored().entries.len(), 1);
    assert!(world.sandbox.requests(Service::Mastodon).is_empty());
}

struct Own;

#[async_trait]
impl Platform for Own {
    fn spec(&self) -> Spec {
        Spec::new(PlatformId::from_static("mastodon"), Shape::Microblog)
    }

    async fn feed(&self, _: &Call, _: &FeedQuery) -> Result<Vec<Item>> {
        Ok(Vec::new())
    }
}

#[tokio::test]
async fn an_embedded_platform_of_that_name_wins_whatever_the_variables_hold() {
    let world = World::new().await.with_mastodon();
    let builder = world.builder().env([("MASTODON_BASE_URL", "no address at all")]);
    let agent = Agent::Embedded(builder.platform(Own).start().await.unwrap());
    agent.ok("engage_feed", json!({"platform": "mastodon"})).await;
    world.cli(&["call", "engage_feed", "platform=mastodon"]).await.ok();
    assert!(world.sandbox.requests(Service::Mastodon).is_empty());
    agent.close().await;
}
