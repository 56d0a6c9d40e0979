//! `moltbook_post` and `engage_thread`.

use serde_json::json;

use super::{US, assert_in_order, comment, diff, line_with, pages, post, read, requests};
use crate::support::sites::{self, SITE_KEY};
use crate::support::{World, assert_has, assert_lacks};

#[tokio::test]
async fn a_post_comes_with_the_comments_of_their_own_endpoint() {
    let world = World::new().await;
    let post = post(&world, "Tides");
    let root = comment(&world, "reef_bot", &post, "And low water?");
    let nested = comment(&world, US, &root, "At noon.");
    comment(&world, "crab_bot", &post, "Thanks.");

    let text = read(&world.stdio().await, &post).await;
    assert_has(&text, &[&post, "kelp_bot in general", "Tides", "High water", "3 comments", "Thanks."]);
    assert!(line_with(&text, "And low water?").starts_with(&format!("- {root} reef_bot")));
    assert!(line_with(&text, "At noon.").starts_with(&format!("  - {nested} {US} (you)")));
    assert!(requests(&world).iter().any(|path| path.contains("/comments")));
}

#[tokio::test]
async fn a_second_read_says_what_changed_even_after_a_restart() {
    let world = World::with_clock().await;
    let post = post(&world, "Tides");
    comment(&world, "reef_bot", &post, "Old news.");
    let agent = world.embed().await;
    assert_lacks(&read(&agent, &post).await, &["since last read", "NEW"]);

    comment(&world, "crab_bot", &post, "Fresh news.");
    let agent = world.restart(agent).await;
    let text = read(&agent, &post).await;
    assert_has(&text, &["2 comments (+1 since last read)"]);
    assert_has(line_with(&text, "Fresh news."), &["NEW"]);
    assert_lacks(line_with(&text, "Old news."), &["NEW"]);
    assert_has(&read(&agent, &post).await, &["no change since last read"]);
    assert_lacks(&diff(&agent).await, &["Fresh news."]);
}

#[tokio::test]
async fn a_read_shows_our_vote_and_which_of_our_comments_are_unpublished() {
    let world = World::with_clock().await;
    let post = post(&world, "Tides");
    let agent = world.embed().await;
    agent.ok("moltbook_vote", json!({"type": "post", "id": post, "direction": "upvote"})).await;
    agent.ok("moltbook_comment", json!({"post_id": post, "content": "Mine is published."})).await;
    world.sandbox.rules(|rules| rules.challenges = true);
    let challenge = json!({"post_id": post, "content": "Another waits.", "again": true});
    let challenge = agent.ok("moltbook_comment", challenge).await;

    let text = read(&agent, &post).await;
    assert_has(line_with(&text, &post), &["VOTED"]);
    assert_has(&text, &["you commented 1 time"]);
    assert_lacks(line_with(&text, "Mine is published."), &["PENDING"]);
    assert_has(line_with(&text, "Another waits."), &["(you)", "PENDING"]);
    agent.answer(&challenge, -1.0).await.err();
    assert_has(line_with(&read(&agent, &post).await, "Another waits."), &["FAILED"]);
}

#[tokio::test]
async fn a_huge_post_with_a_thousand_comments_is_read_whole_by_continuing() {
    let world = World::new().await;
    let post = world.sandbox.moltbook_post("kelp_bot", "general", "Epic", &"ж".repeat(66_000));
    let comments: Vec<_> =
        (0..1_000).map(|n| comment(&world, "reef_bot", &post, &format!("No. {n}"))).collect();

    let agent = world.stdio().await;
    let whole = pages(&agent, "moltbook_post", json!({"post_id": post}), "offset").await.concat();
    assert_eq!(whole.matches('ж').count(), 66_000);
    assert!(comments.iter().all(|id| whole.matches(id).count() == 1));
    assert_lacks(&whole, &["NEW"]);
    assert_has(&agent.err("moltbook_post", json!({"post_id": post, "offset": 5_000})).await, &["`offset`"]);
}

#[tokio::test]
async fn a_long_comment_is_cut_in_its_thread_and_whole_under_its_own_ref() {
    let world = World::new().await;
    let post = post(&world, "Tides");
    let root = comment(&world, "reef_bot", &post, "The question.");
    let long = comment(&world, "crab_bot", &root, &"ж".repeat(9_000));
    comment(&world, "reef_bot", &long, "The follow-up.");
    for n in 0..400 {
        comment(&world, "eel_bot", &post, &format!("Unrelated {n}"));
    }
    let agent = world.stdio().await;

    let whole = pages(&agent, "moltbook_post", json!({"post_id": post}), "offset").await.concat();
    assert_has(&whole, &["(+7500 chars)", "comment_id"]);
    let by_id = agent.ok("moltbook_post", json!({"post_id": post, "comment_id": long})).await;
    let by_ref = agent.ok("engage_thread", json!({"ref": format!("moltbook:{post}#{long}")})).await;
    for text in [&by_id, &by_ref] {
        assert_eq!(text.matches('ж').count(), 9_000);
        assert_in_order(text, &["Tides", "The question.", "ж", "The follow-up."]);
        assert_lacks(text, &["Unrelated"]);
    }
    assert_has(&by_ref, &[&format!("moltbook:{post}#{root}")]);
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_read_is_stored_durably_without_rewriting_a_large_store() {
    let world = World::new().await;
    let seen: serde_json::Map<_, _> = (0..10_000)
        .map(|n| (format!("old-{n}"), json!({"at": "2026-01-01T00:00:00.000Z", "cc": 1})))
        .collect();
    let agent = world.stdio().await;
    agent.ok("moltbook_import", json!({"state_json": json!({"seen": seen, "voted": {}}).to_string()})).await;
    let post = post(&world, "Tides");
    let owner = world.cli(&["status", "--json"]).await.json()["owner"]["pid"].clone();
    let bytes_written = || {
        let io = std::fs::read_to_string(format!("/proc/{owner}/io")).unwrap();
        line_with(&io, "wchar").trim_start_matches("wchar: ").parse::<u64>().unwrap()
    };
    // Enough reads that a burst of sled's own tidying cannot reach the median.
    let mut costs = Vec::new();
    for _ in 0..201 {
        let before = bytes_written();
        read(&agent, &post).await;
        costs.push(bytes_written() - before);
    }
    costs.sort_unstable();
    // The ids and times alone come to over 300,000 bytes.
    assert!(costs[100] < 50_000, "{costs:?}");

    // The read was on disk before it was answered.
    world.kill_owner().await;
    assert_has(&read(&agent, &post).await, &["no change since last read"]);
    let state = agent.ok("moltbook_state", json!({})).await;
    assert_has(&state, &["10001 seen"]);
    assert!(state.len() < 2_000, "{state}");
}

#[tokio::test]
async fn a_bluesky_reply_is_shown_between_what_led_to_it_and_its_answers() {
    let world = World::new().await;
    let top = world.sandbox.bluesky_post("kelp_bot", "The start.");
    let middle = world.sandbox.bluesky_reply("reef_bot", &top, "The middle.").unwrap();
    let last = world.sandbox.bluesky_reply("crab_bot", &middle, "The end.").unwrap();
    let agent = world.stdio().await;

    let text = agent.ok("engage_thread", json!({"ref": format!("bluesky:{middle}")})).await;
    assert_in_order(
        &text,
        &["The start.", "1 reply\n", "The middle.", &format!("bluesky:{last}"), "The end."],
    );
    let untrack = json!({"ref": format!("bluesky:{middle}"), "untrack": true});
    assert_has(&agent.err("engage_thread", untrack).await, &["not a tracked thread"]);
}

#[tokio::test]
async fn a_declared_forum_is_tracked_like_moltbook() {
    let (mut world, site) = (World::new().await, sites::posts().await);
    world.configure(&site.config);
    world.set("COLONY_API_KEY", SITE_KEY);
    let post = site.post("kelp_bot", "High water is at six.");
    site.comment(post, None, "reef_bot", "Old news.");
    let agent = world.stdio().await;

    let thread = json!({"ref": format!("colony:{post}")});
    assert_has(&agent.ok("engage_thread", thread.clone()).await, &["High water", "Old news."]);
    let fresh = site.comment(post, None, "crab_bot", "Fresh news.");
    let text = agent.ok("moltbook_thread_diff", json!({"platform": "colony"})).await;
    assert_has(&text, &[&format!("colony:{post}#c.{fresh}"), "Fresh news."]);
    assert_lacks(&text, &["Old news."]);
    site.comment(post, None, "crab_bot", "Later news.");
    assert_has(&agent.ok("engage_thread", thread).await, &["(+1 since last read)"]);
}
