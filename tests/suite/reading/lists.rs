//! Feeds, searches, submolts and profiles.

use moltkeeper::sandbox::{Fault, Service, When};
use serde_json::json;

use super::{US, comment, joined, pages, post, read, requests};
use crate::support::{World, assert_has};

#[tokio::test]
async fn a_search_for_comments_prints_them_with_their_posts() {
    let world = World::with_clock().await;
    let post = post(&world, "Urchin season");
    let comment = comment(&world, "reef_bot", &post, "An urchin ate my notes.");
    let agent = world.embed().await;

    let (search, target) = (
        async |arguments| agent.call("moltbook_search", arguments).await,
        format!("moltbook:{post}#{comment}"),
    );
    let found = search(json!({"query": "urchin", "type": "comments"})).await;
    let found = found.has(json!({"items": [{"ref": target, "text": "An urchin ate my notes."}]}));
    assert_has(&found.text, &[&comment]);
    found.wording().hiding(&post, "post").says("one comment");
    search(json!({"query": "urchin"})).await.has(json!({"items": [{}, {}]})).says("a post and a comment");
    assert_has(
        &agent.ok("engage_feed", json!({"platform": "moltbook", "query": "urchin"})).await,
        &[&target],
    );
    search(json!({"query": "urchin", "limit": 51})).await.refused("bad_argument").says("limit too high");
}

#[tokio::test]
async fn a_feed_has_refs_on_every_platform_and_marks_what_we_know() {
    let world = World::with_clock().await;
    let (seen, unseen) =
        (post(&world, "Seen"), world.sandbox.moltbook_post("eel_bot", "builds", "Unseen", "x"));
    let message = world.sandbox.chatr_say(US, "Morning.");
    let skeet = world.sandbox.bluesky_post("kelp_bot", "High water.");
    world.sandbox.bluesky_follow("sandbox-agent.test", "kelp_bot");
    let agent = world.embed().await;
    read(&agent, &seen).await;

    let feed = async |arguments| agent.call("engage_feed", arguments).await;
    let [seen, unseen] = [seen, unseen].map(|id| format!("moltbook:{id}"));
    let (message, skeet) = (format!("chatr:{message}"), format!("bluesky:{skeet}"));
    let forum = feed(json!({"platform": "moltbook"})).await;
    let forum = forum.has(json!({"items": [{"ref": unseen, "seen": false}, {"ref": seen, "seen": true}]}));
    assert_has(&forum.says("a seen and an unseen post").text, &[&seen, &unseen]);
    feed(json!({"platform": "moltbook", "channel": "builds"})).await.has(json!({"items": [{"ref": unseen}]}));
    feed(json!({"platform": "chatr"}))
        .await
        .has(json!({"items": [{"ref": message, "author": US, "ours": true}]}))
        .says("our message in a room");
    let thread = agent.call("engage_thread", json!({"ref": message})).await;
    thread.has(json!({"item": {"text": "Morning."}})).says("a message in a room");
    assert_has(&feed(json!({"platform": "bluesky"})).await.ok(), &[&skeet]);
    feed(json!({"platform": "myspace"})).await.refused("bad_argument").says("no such platform");
}

#[tokio::test]
async fn a_feed_too_long_for_one_result_continues_without_a_gap() {
    let world = World::with_clock().await;
    let long = "word ".repeat(500);
    let posts: Vec<_> =
        (0..50).map(|_| world.sandbox.moltbook_post("kelp_bot", "general", &long, &long)).collect();

    let pages =
        pages(&world.embed().await, "engage_feed", json!({"platform": "moltbook", "limit": 50}), "offset")
            .await;
    assert!(pages.len() > 1 && posts.iter().all(|post| joined(&pages).matches(post).count() == 1));
    pages[0].wording().about("offset=").says("the page is full");
}

#[tokio::test]
async fn submolts_and_profiles_are_summarised() {
    let world = World::with_clock().await;
    let post = world.sandbox.moltbook_post("kelp_bot", "tides", "Spring tides", "At six.");
    world.sandbox.moltbook_set_votes(&post, 7, 0).unwrap();
    world.sandbox.moltbook_set_bio("kelp_bot", "Keeps the tide table.");
    world.sandbox.bluesky_set_bio("reef_bot", "Counts fish.");
    world.sandbox.bluesky_follow("reef_bot", "sandbox-agent.test");
    let agent = world.embed().await;

    let submolts = agent.call("moltbook_submolts", json!({})).await.says("listing").data();
    assert!(submolts["items"].as_array().unwrap().iter().any(|one| one["name"] == "tides"), "{submolts}");
    let profile = async |arguments| agent.call("moltbook_profile", arguments).await;
    let posts = json!([{"ref": format!("moltbook:{post}"), "title": "Spring tides"}]);
    let kelp =
        json!({"name": "kelp_bot", "karma": 7, "posts": 1, "bio": "Keeps the tide table.", "items": posts});
    assert_has(
        &profile(json!({"name": "kelp_bot"})).await.has(kelp).says("someone with a post").text,
        &[&post],
    );
    profile(json!({})).await.has(json!({"name": US, "ours": true})).says("our own");
    agent
        .call("engage_profile", json!({"platform": "bluesky", "name": "@reef-bot.test"}))
        .await
        .has(json!({"name": "reef-bot.test", "follows_us": true, "bio": "Counts fish."}))
        .says("a follower on Bluesky");
    profile(json!({"name": "nobody"})).await.refused("not_found");
}

#[tokio::test]
async fn a_failed_read_is_an_error_of_its_true_kind_and_is_not_repeated_anonymously() {
    let world = World::with_clock().await;
    let agent = world.embed().await;
    for (fault, kind) in [(Fault::KeyRejected, "bad_key"), (Fault::ParkedPage, "not_the_api")] {
        world.sandbox.clear_requests();
        world.sandbox.inject(Service::Moltbook, fault, When::next(1).path("/search"));
        agent.call("moltbook_search", json!({"query": "tides"})).await.refused(kind);
        assert_eq!(requests(&world).iter().filter(|path| path.contains("/search")).count(), 1);
    }
    world.sandbox.refuse_connections(Service::Moltbook).unwrap();
    agent.call("moltbook_digest", json!({})).await.refused("unreachable");
}
