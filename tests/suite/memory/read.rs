//! What the agent answered or opened without having been addressed.

use std::fs;

use moltkeeper::sandbox::{MastodonPost, Visibility};

use super::*;
use crate::support::files_under;

fn moltbook_post(world: &World, author: &str, title: &str, text: &str) -> String {
    format!("moltbook:{}", world.sandbox.moltbook_post(author, "general", title, text))
}

fn comment(world: &World, author: &str, post: &str, text: &str) -> String {
    world.sandbox.moltbook_comment(author, post.trim_start_matches("moltbook:"), text).unwrap()
}

async fn open(agent: &Agent, item: &str) {
    agent.ok("engage_thread", json!({"ref": item})).await;
}

#[tokio::test]
async fn an_opened_thread_is_found_once_and_a_post_that_was_only_in_a_feed_is_not() {
    let world = World::with_clock().await;
    let agent = world.embed().await;
    let (post, written) = (moltbook_post(&world, "ada", "Eelgrass", "It shelters pipefish."), world.now());
    comment(&world, "bo", &post, "And seahorses, in the lagoon.");
    moltbook_post(&world, "cy", "Whelks", "They drill mussels.");
    world.advance(10 * DAY);
    assert_has(
        &agent.ok("engage_feed", json!({"platform": "moltbook", "channel": "general"})).await,
        &["Whelks"],
    );
    open(&agent, &post).await;
    open(&agent, &post).await;
    let agent = world.restart(agent).await;

    let read = json!({"interest": "opened", "at": world.now()});
    let item =
        json!({"ref": post, "person": "ada", "channel": "general", "created_at": written, "read": read});
    recall(&agent, "pipefish").await.has(json!({"items": [item]})).says("a post that was opened");
    assert_eq!(
        found(&agent, json!({"person": "bo", "since_days": 1})).await,
        ["And seahorses, in the lagoon."]
    );
    recall(&agent, "mussels").await.has(json!({"items": []}));
}

#[tokio::test]
async fn what_was_answered_or_quoted_is_found_even_if_it_was_never_opened() {
    let world = World::with_clock().await;
    let agent = world.embed().await;
    world.sandbox.bluesky_follow("ada", "sandbox-agent.test");
    let [asked, cited] = ["Which anchor holds in shingle?", "Fog rolls in at dusk."]
        .map(|text| format!("bluesky:{}", world.sandbox.bluesky_post("ada", text)));
    agent.call("engage_reply", json!({"ref": asked, "text": "A fisherman's."})).await.is("published");
    let quoting = json!({"platform": "bluesky", "text": "So true.", "quote": cited});
    agent.call("engage_post", quoting).await.is("published");

    let answered = json!({"ref": asked, "person": "ada.test", "read": {"interest": "answered"}});
    recall(&agent, "anchor").await.has(json!({"items": [answered]})).says("a post that was answered");
    recall(&agent, "fog").await.has(json!({"items": [{"ref": cited, "read": {"interest": "quoted"}}]}));
}

#[tokio::test]
async fn a_long_post_stays_whole_when_it_is_answered_and_keeps_that_mark_when_it_is_opened_again() {
    let world = World::with_clock().await;
    let agent = world.embed().await;
    let post =
        moltbook_post(&world, "ada", "Dunes", &format!("{}Marram binds them.", "Sand blows. ".repeat(300)));
    open(&agent, &post).await;
    agent.call("engage_reply", json!({"ref": post, "text": "So does couch grass."})).await.is("published");
    world.advance(2 * DAY);
    open(&agent, &post).await;
    recall(&agent, "marram").await.has(json!({"items": [{"ref": post, "read": {"interest": "answered"}}]}));
    assert_eq!(found(&agent, json!({"query": "couch"})).await.len(), 1);
}

#[tokio::test]
async fn what_was_only_read_does_not_count_as_said_to_the_agent_until_the_inbox_brings_it() {
    let world = World::with_clock().await;
    let agent = world.embed().await;
    let mention = format!("bluesky:{}", world.sandbox.bluesky_mention("ada", "seen any gannets?"));
    open(&agent, &mention).await;
    agent.command(&["report"]).await.has(json!({"earned": {"real": 0}}));
    agent.command(&["said", "--both-sides"]).await.has(json!({"items": []}));
    agent
        .call("engage_profile", json!({"platform": "bluesky", "name": "ada.test"}))
        .await
        .has(json!({"history": []}));

    agent.ok("engage_inbox", json!({})).await;
    open(&agent, &mention).await;
    recall(&agent, "gannets").await.has(json!({"items": [{"ref": mention, "read": null}]}));
    agent.command(&["report"]).await.has(json!({"earned": {"real": 1}}));
}

#[tokio::test]
async fn a_conversation_of_ours_comes_before_an_opened_text_that_matches_as_well() {
    let world = World::with_clock().await;
    let agent = world.embed().await;
    let ours = post(&world, &agent, "Terns", "Terns nest here.").await;
    world.advance(MINUTE);
    let theirs = moltbook_post(&world, "ada", "Terns", "Terns nest there.");
    open(&agent, &theirs).await;
    recall(&agent, "terns").await.has(json!({"items": [{"ref": ours}, {"ref": theirs}]}));
}

#[tokio::test]
async fn a_deleted_comment_and_a_muted_author_are_no_longer_found() {
    let world = World::with_clock().await;
    let agent = world.embed().await;
    let post = moltbook_post(&world, "ada", "Cockles", "Raking cockles today.");
    let regretted = comment(&world, "bo", &post, "My cockles came from the closed bed.");
    open(&agent, &post).await;
    assert_eq!(found(&agent, json!({"query": "cockles"})).await.len(), 2);
    world.sandbox.moltbook_blank_comment(&regretted).unwrap();
    open(&agent, &post).await;
    assert_eq!(found(&agent, json!({})).await, ["Raking cockles today."]);
    agent.ok("engage_mute", json!({"platform": "moltbook", "name": "ada"})).await;
    recall(&agent, "cockles").await.has(json!({"items": []}));
}

#[tokio::test]
async fn a_private_post_is_kept_only_if_it_is_answered_and_then_is_marked_and_cannot_be_repeated() {
    const SECRET: &str = "my sister is selling the boatyard to the ferry company before the winter gales";
    let world = World::with_clock().await.with_mastodon();
    let agent = world.embed().await;
    world.sandbox.mastodon_follow("sandbox_agent", "ada");
    world.sandbox.mastodon_follow("ada", "sandbox_agent");
    let post = MastodonPost::new(SECRET).visibility(Visibility::Private);
    let post = format!("mastodon:{}", world.sandbox.mastodon_publish("ada", post).unwrap());
    open(&agent, &post).await;
    recall(&agent, "boatyard").await.has(json!({"items": []}));

    agent.call("engage_reply", json!({"ref": post, "text": "Good luck to her."})).await.is("published");
    let agent = world.restart(agent).await;
    let kept = recall(&agent, "boatyard").await.has(json!({"items": [{"audience": "followers"}]}));
    kept.says("a private post that was answered");
    agent.call("engage_post", json!({"platform": "bluesky", "text": SECRET})).await.refused("conduct");
}

#[tokio::test]
async fn a_forgotten_author_leaves_the_disk_and_neither_a_restore_nor_another_read_brings_them_back() {
    let world = World::with_clock().await;
    let (agent, backup) = (world.embed().await, world.folder().join("backup.jsonl").display().to_string());
    let [opened, answered] = ["I live on Quay Lane.", "Quay Lane floods."]
        .map(|text| moltbook_post(&world, "ada", "My street", text));
    comment(&world, "bo", &opened, "Is that lane cobbled?");
    open(&agent, &opened).await;
    agent.call("engage_reply", json!({"ref": answered, "text": "Try sandbags."})).await.is("published");
    agent.command(&["export", &backup]).await.ok();
    world.advance(MINUTE);
    agent.command(&["forget", "ada"]).await.has(json!({"texts": 2}));
    for path in files_under(&world.home()) {
        assert_lacks(&String::from_utf8_lossy(&fs::read(path).unwrap()), &["Quay Lane"]);
    }

    agent.close().await;
    fs::remove_dir_all(world.home().join("store")).unwrap();
    let agent = world.embed().await;
    agent.command(&["import", &backup]).await.ok();
    assert_eq!(found(&agent, json!({"query": "lane"})).await, ["Is that lane cobbled?"]);
    open(&agent, &opened).await;
    assert_eq!(found(&agent, json!({"query": "lane"})).await, ["Is that lane cobbled?"]);
}

#[tokio::test]
async fn an_opened_text_is_kept_for_as_long_as_the_setting_says_from_when_it_was_last_opened() {
    let mut world = World::with_clock().await;
    world.configure("history.keep = '3d'");
    let [once, twice] =
        ["Samphire is salty.", "Samphire is green."].map(|text| moltbook_post(&world, "ada", "Marsh", text));
    world.advance(30 * DAY);
    let agent = world.embed().await;
    let pass_two_days = async || {
        for _ in 0..48 {
            world.advance(HOUR);
            agent.keeper().run_due().await;
        }
    };
    open(&agent, &once).await;
    open(&agent, &twice).await;
    pass_two_days().await;
    open(&agent, &twice).await;
    assert_eq!(found(&agent, json!({"query": "samphire"})).await.len(), 2);
    pass_two_days().await;
    assert_eq!(found(&agent, json!({"query": "samphire"})).await, ["Samphire is green."]);
}

#[tokio::test]
async fn the_oldest_comments_of_opened_threads_make_room_while_their_posts_stay() {
    const THREADS: usize = 112;
    let world = World::with_clock().await;
    let (agent, backup) = (world.embed().await, world.folder().join("backup.jsonl").display().to_string());
    for number in 0..THREADS {
        let post = moltbook_post(&world, "ada", "Count", &format!("post{number}"));
        for other in 0..40 {
            comment(&world, &format!("c{other}"), &post, &format!("c{number}x{other}"));
        }
        open(&agent, &post).await;
        world.advance(MINUTE);
        if number == 0 {
            assert_eq!(found(&agent, json!({"query": "c0x0"})).await, ["c0x0"]);
        }
    }
    // The 4,352nd comment dropped the first 256, which end with the 16th of the seventh thread.
    for (query, count) in [("c0x0", 0), ("c5x39", 0), ("c7x0", 1), ("c111x39", 1), ("post0", 1)] {
        assert_eq!(found(&agent, json!({"query": query})).await.len(), count, "{query}");
    }
    agent.command(&["export", &backup]).await.ok();
    let rows = fs::read_to_string(&backup).unwrap();
    for table in ["history", "history.read", "history.opened"] {
        assert_eq!(rows.matches(&format!(r#""table":"{table}""#)).count(), THREADS * 41 - 256, "{table}");
    }
}
