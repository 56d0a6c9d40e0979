//! The list of tools has only what the configured platforms can use.

use moltkeeper::platform::{
    Audience, Call, FeedQuery, Item, Operation, Platform, PlatformId, Result, Shape, Spec, async_trait,
};
use serde_json::{Value, json};

use crate::declared_tools::declared;
use crate::support::{Agent, Daemon, World, assert_has, assert_lacks};

const KEYS: [&str; 5] =
    ["MOLTBOOK_API_KEY", "CHATR_API_KEY", "BLUESKY_IDENTIFIER", "BLUESKY_PASSWORD", "MASTODON_ACCESS_TOKEN"];
const EXTRAS: [&str; 6] = ["images", "quote", "thread", "audience", "language", "content_warning"];

/// A list of tools.
#[derive(Debug, PartialEq)]
struct Offer(Vec<Value>);

impl Offer {
    async fn of(world: &World) -> Self {
        Self(world.stdio().await.tools().await.iter().map(|tool| json!(tool)).collect())
    }

    async fn with_flags(world: &World, flags: &[&str]) -> Self {
        let mut program = world.program();
        program.args(flags);
        let transport = rmcp::transport::TokioChildProcess::new(program).unwrap();
        let agent = Agent::Stdio(rmcp::ServiceExt::serve((), transport).await.unwrap());
        Self(agent.tools().await.iter().map(|tool| json!(tool)).collect())
    }

    /// The schema of `tool`, or of `tool.argument`. It is null if that is not offered.
    fn schema(&self, place: &str) -> &Value {
        let (name, argument) = place.split_once('.').map_or((place, None), |(name, rest)| (name, Some(rest)));
        let tool = self.0.iter().find(|tool| tool["name"] == name).unwrap_or(&Value::Null);
        argument.map_or(&tool["inputSchema"], |argument| &tool["inputSchema"]["properties"][argument])
    }

    #[track_caller]
    fn has(&self, places: &[&str]) -> &Self {
        places.iter().for_each(|place| assert!(!self.schema(place).is_null(), "{place} is not offered"));
        self
    }

    #[track_caller]
    fn lacks(&self, places: &[&str]) -> &Self {
        places.iter().for_each(|place| assert!(self.schema(place).is_null(), "{place} is offered"));
        self
    }

    fn extras(&self, tool: &str) -> Vec<&str> {
        EXTRAS.into_iter().filter(|extra| !self.schema(&format!("{tool}.{extra}")).is_null()).collect()
    }

    fn text(&self) -> String {
        json!(self.0).to_string().to_lowercase()
    }
}

/// Turns off every built-in platform but `kept`.
fn only(world: &mut World, kept: &str) {
    for platform in ["moltbook", "chatr", "bluesky", "mastodon"] {
        world.configure(&format!("platforms.{platform}.enabled = {}", platform == kept));
    }
}

fn drop_keys(world: &mut World) {
    world.env.retain(|name, _| !KEYS.contains(&name.as_str()));
}

#[tokio::test]
async fn each_platform_alone_is_offered_what_it_takes_and_no_other_is_named() {
    let mut world = World::new().await.with_everything();
    for (platform, has, lacks, extras) in [
        (
            "moltbook",
            &[
                "engage_verify",
                "engage_feed.channels",
                "engage_post.title",
                "engage_post.channel",
                "outbox.title",
                "moltbook_post",
            ][..],
            &["engage_edit", "engage_repost", "engage_feed.since_id", "chatr_send", "moltbook_bsky_discover"]
                [..],
            &[][..],
        ),
        (
            "chatr",
            &["engage_reply.replies", "engage_feed.since_id", "chatr_send"],
            &[
                "engage_verify",
                "engage_like",
                "engage_follow",
                "engage_delete",
                "engage_feed.query",
                "engage_feed.channel",
            ],
            &[],
        ),
        (
            "bluesky",
            &["engage_like", "engage_repost", "engage_feed.query"],
            &[
                "engage_feed.channels",
                "engage_edit",
                "engage_post.title",
                "engage_post.channel",
                "engage_thread.untrack",
                "outbox.title",
            ],
            &["images", "quote", "thread", "language"],
        ),
        (
            "mastodon",
            &["engage_edit", "engage_repost", "engage_feed.channel"],
            &["engage_verify", "engage_post.channel"],
            &EXTRAS,
        ),
    ] {
        only(&mut world, platform);
        let offer = Offer::of(&world).await;
        offer.has(has).lacks(lacks);
        assert_eq!([offer.extras("engage_post"), offer.extras("engage_reply")], [extras; 2], "{platform}");
        let others =
            ["moltbook", "chatr", "bluesky", "mastodon"].into_iter().filter(|other| *other != platform);
        assert_lacks(&offer.text(), &Vec::from_iter(others));
    }
    assert!(!world.home().join("store").exists(), "listing the tools started an owner");
}

#[tokio::test]
async fn what_is_not_listed_still_works_or_is_told_why_not() {
    let mut world = World::new().await;
    Offer::of(&world).await.lacks(&["engage_post.images", "engage_post.content_warning", "engage_edit"]);
    let agent = world.stdio().await;
    let post = |extra: &str, value: Value| {
        agent.call("engage_post", json!({"platform": "bluesky", "text": "Low tide.", extra: value}))
    };
    post("content_warning", json!("Mud")).await.refused("unsupported");
    post("images", json!([{"path": "tide.jpg", "alt": "Mud"}])).await.refused("not_allowed");

    world.set("MOLTKEEPER_LEAN", "1");
    Offer::of(&world).await.lacks(&["engage_feed.limit", "engage_reply.again"]).has(&["engage_post.quote"]);
    (0..3).for_each(|_| drop(world.some_post()));
    let feed = world.data("engage_feed", json!({"platform": "moltbook", "limit": 2})).await;
    assert_eq!(feed["items"].as_array().unwrap().len(), 2);
}

#[tokio::test]
async fn a_platform_without_credentials_is_offered_only_for_reading() {
    let mut world = World::new().await;
    world.env.remove("MOLTBOOK_API_KEY");
    Offer::of(&world)
        .await
        .has(&["moltbook_digest", "engage_feed.channel", "engage_post", "chatr_send"])
        .lacks(&["moltbook_comment", "engage_verify", "engage_post.title"]);
    drop_keys(&mut world);
    Offer::of(&world).await.has(&["engage_feed", "session_begin"]).lacks(&[
        "engage_post",
        "engage_reply",
        "outbox",
    ]);
    assert_lacks(&world.cli(&["call"]).await.ok(), &["engage_post"]);
    world.cli(&["call", "chatr_send", "content=Hello"]).await.refused("missing_credentials");
}

#[tokio::test]
async fn a_front_without_credentials_is_offered_what_its_daemon_can_do() {
    let mut world = World::new().await.with_everything();
    world.configure("platforms.moltbook.enabled = false");
    let with_keys = Offer::of(&world).await;
    let daemon = Daemon::start(&world).await;
    drop_keys(&mut world);
    assert_eq!(Offer::of(&world).await, with_keys);
    let listed: Value =
        daemon.mcp("2025-11-25", "tools/list", json!({})).send().await.unwrap().json().await.unwrap();
    assert_eq!(listed["result"]["tools"], json!(with_keys.0));

    daemon.stop().await;
    assert_eq!(Offer::of(&world).await, with_keys, "the daemon may only be restarting");
}

#[tokio::test]
async fn a_fronts_own_credentials_and_a_changed_file_count_beside_a_running_owner() {
    let mut world = World::new().await;
    let key = world.env.remove("MOLTBOOK_API_KEY").unwrap();
    world.cli(&["call", "circuit_status"]).await.ok();
    Offer::of(&world).await.lacks(&["engage_verify"]);
    world.set("MOLTBOOK_API_KEY", &key);
    Offer::of(&world).await.has(&["engage_verify", "engage_post.language"]);
    world.configure("platforms.bluesky.enabled = false");
    Offer::of(&world).await.lacks(&["engage_post.language"]);
}

#[tokio::test]
async fn the_sandbox_and_a_server_that_joins_runs_are_offered_writing_before_they_have_credentials() {
    let mut world = World::new().await;
    drop_keys(&mut world);
    let home = world.home().display().to_string();
    for flags in [&["--sandbox"][..], &["--join", &home]] {
        let offer = Offer::with_flags(&world, flags).await;
        offer.has(&["engage_verify", "engage_edit", "chatr_send"]).lacks(&["engage_post.images"]);
    }
}

#[tokio::test]
async fn a_declared_platform_is_offered_what_it_has_routes_for() {
    let (mut world, _site) = declared("lounge").await;
    only(&mut world, "");
    let offer = Offer::of(&world).await;
    offer.has(&["engage_post", "engage_reply", "engage_feed.since_id"]);
    offer.lacks(&[
        "engage_like",
        "engage_follow",
        "engage_profile",
        "engage_post.title",
        "engage_feed.query",
    ]);
    assert_has(&offer.text(), &["lounge"]);

    let (mut world, _site) = declared("boards").await;
    only(&mut world, "");
    let offer = Offer::of(&world).await;
    offer.has(&["engage_post.title", "engage_post.channel", "engage_feed.query", "engage_feed.channel"]);
    offer.lacks(&["engage_feed.since_id", "engage_verify"]);
}

struct Wiki;

#[async_trait]
impl Platform for Wiki {
    fn spec(&self) -> Spec {
        let mut spec = Spec::new(PlatformId::from_static("wiki"), Shape::Forum);
        (spec.edits, spec.lacks) = (true, vec![Operation::Follow]);
        spec.audiences = vec![Audience::Public, Audience::Direct];
        spec
    }

    async fn feed(&self, _: &Call, _: &FeedQuery) -> Result<Vec<Item>> {
        Ok(Vec::new())
    }
}

#[tokio::test]
async fn an_embedders_platform_counts_for_a_front_of_its_program() {
    let mut world = World::with_clock().await;
    only(&mut world, "");
    let keeper = world.builder().platform(Wiki).start().await.unwrap();
    let offer = Offer::of(&world).await;
    offer.has(&["engage_edit", "engage_like"]).lacks(&["engage_follow", "engage_repost", "engage_verify"]);
    assert_eq!(offer.schema("engage_post.audience")["enum"], json!(["public", "direct"]));
    keeper.shutdown().await;
}
