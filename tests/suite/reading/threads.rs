//! `moltbook_post` and `engage_thread`.

use serde_json::json;

use super::{US, assert_in_order, comment, diff, joined, pages, post, read, requests};
use crate::support::sites::{self, SITE_KEY};
use crate::support::{Wording, World, assert_has, assert_lacks};

#[tokio::test]
async fn a_post_comes_with_the_comments_of_their_own_endpoint() {
    let world = World::with_clock().await;
    let post = post(&world, "Tides");
    let root = comment(&world, "reef_bot", &post, "And low water?");
    let nested = comment(&world, US, &root, "At noon.");
    comment(&world, "crab_bot", &post, "Thanks.");

    let thread = read(&world.embed().await, &post).await.has(json!({
        "item": {"author": "kelp_bot", "channel": "general", "title": "Tides", "text": "High water is at six."},
        "thread": {"reply_count": 3},
        "items": [
            {"text": "Thanks."},
            {"author": "reef_bot", "text": "And low water?", "depth": 0},
            {"author": US, "text": "At noon.", "depth": 1, "ours": true},
        ],
    }));
    let wording = thread.wording().hiding(&post, "post").hiding(&root, "root").hiding(&nested, "nested");
    wording.says("a post with comments");
    assert!(requests(&world).iter().any(|path| path.contains("/comments")));
}

#[tokio::test]
async fn a_second_read_says_what_changed_even_after_a_restart() {
    let world = World::with_clock().await;
    let post = post(&world, "Tides");
    comment(&world, "reef_bot", &post, "Old news.");
    let agent = world.embed().await;
    read(&agent, &post)
        .await
        .has(json!({"thread": {"previous_reply_count": null}, "items": [{"new": false}]}));

    comment(&world, "crab_bot", &post, "Fresh news.");
    let agent = world.restart(agent).await;
    let counts = |before| json!({"thread": {"reply_count": 2, "previous_reply_count": before}});
    let items = json!([{"text": "Fresh news.", "new": true}, {"text": "Old news.", "new": false}]);
    read(&agent, &post)
        .await
        .has(counts(1))
        .has(json!({"items": items}))
        .says("read again, with a new comment");
    read(&agent, &post).await.has(counts(2)).says("read again, unchanged");
    diff(&agent).await.has(json!({"checked": 1, "new_comments": 0}));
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

    let ours = |visibility| {
        json!({"items": [
            {"text": "Another waits.", "ours": true, "visibility": visibility},
            {"text": "Mine is published.", "visibility": "published"},
        ]})
    };
    let thread =
        read(&agent, &post).await.has(json!({"item": {"our_vote": "up"}, "thread": {"our_comments": 1}}));
    thread.has(ours("pending")).says("our vote and a pending comment");
    agent.answer(&challenge, -1.0).await.err();
    read(&agent, &post)
        .await
        .has(ours("failed"))
        .wording()
        .about("Another waits.")
        .says("our failed comment");
}

#[tokio::test]
async fn a_huge_post_with_a_thousand_comments_is_read_whole_by_continuing() {
    let world = World::with_clock().await;
    let post = world.sandbox.moltbook_post("kelp_bot", "general", "Epic", &"ж".repeat(66_000));
    let comments: Vec<_> =
        (0..1_000).map(|n| comment(&world, "reef_bot", &post, &format!("No. {n}"))).collect();

    let agent = world.embed().await;
    let pages = pages(&agent, "moltbook_post", json!({"post_id": post}), "offset").await;
    let whole = joined(&pages);
    assert_eq!(whole.matches('ж').count(), 66_000);
    assert!(comments.iter().all(|id| whole.matches(id).count() == 1));
    pages[0].wording().about("offset=").says("the page is full");
    for page in pages {
        assert!(page.data()["items"].as_array().unwrap().iter().all(|item| item["new"] == false));
    }
    let beyond = agent.call("moltbook_post", json!({"post_id": post, "offset": 5_000})).await;
    beyond.refused("bad_argument").says("offset past the end");
}

#[tokio::test]
async fn a_long_comment_is_cut_in_its_thread_and_whole_under_its_own_ref() {
    let world = World::with_clock().await;
    let post = post(&world, "Tides");
    let root = comment(&world, "reef_bot", &post, "The question.");
    let long = comment(&world, "crab_bot", &root, &"ж".repeat(9_000));
    comment(&world, "reef_bot", &long, "The follow-up.");
    for n in 0..400 {
        comment(&world, "eel_bot", &post, &format!("Unrelated {n}"));
    }
    let agent = world.embed().await;

    let whole = joined(&pages(&agent, "moltbook_post", json!({"post_id": post}), "offset").await);
    let thread = || Wording::of("moltbook_post", &whole);
    thread().about(&long).hiding(&"ж".repeat(1_500), "1,500 characters").says("a cut comment");
    thread().about("comment_id").says("how to read a cut comment");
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
        io.lines().find_map(|line| line.strip_prefix("wchar: ")).unwrap().parse::<u64>().unwrap()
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
    assert_eq!(
        world.data("moltbook_post", json!({"post_id": post})).await["thread"]["previous_reply_count"],
        0
    );
    assert_eq!(world.data("moltbook_state", json!({})).await["seen"], 10_001);
    let state = agent.ok("moltbook_state", json!({})).await;
    assert!(state.len() < 2_000, "{state}");
}

#[tokio::test]
async fn a_bluesky_reply_is_shown_between_what_led_to_it_and_its_answers() {
    let world = World::with_clock().await;
    let top = world.sandbox.bluesky_post("kelp_bot", "The start.");
    let middle = world.sandbox.bluesky_reply("reef_bot", &top, "The middle.").unwrap();
    let last = world.sandbox.bluesky_reply("crab_bot", &middle, "The end.").unwrap();
    let agent = world.embed().await;

    let (middle, last) = (format!("bluesky:{middle}"), format!("bluesky:{last}"));
    let thread = agent.call("engage_thread", json!({"ref": middle})).await.has(json!({
        "before": [{"text": "The start."}],
        "item": {"text": "The middle."},
        "thread": {"reply_count": 1},
        "items": [{"ref": last, "text": "The end."}],
    }));
    thread.wording().hiding(&last, "last").says("a reply in mid-thread");
    let untracking = agent.call("engage_thread", json!({"ref": middle, "untrack": true})).await;
    untracking.failed().says("untracking what is not tracked");
}

#[tokio::test]
async fn a_declared_forum_is_tracked_like_moltbook() {
    let (mut world, site) = (World::with_clock().await, sites::posts().await);
    world.configure(&site.config);
    world.set("COLONY_API_KEY", SITE_KEY);
    let post = site.post("kelp_bot", "High water is at six.");
    site.comment(post, None, "reef_bot", "Old news.");
    let agent = world.embed().await;

    let thread = json!({"ref": format!("colony:{post}")});
    assert_has(&agent.ok("engage_thread", thread.clone()).await, &["High water", "Old news."]);
    let fresh = format!("colony:{post}#c.{}", site.comment(post, None, "crab_bot", "Fresh news."));
    let news = agent.call("moltbook_thread_diff", json!({"platform": "colony"})).await;
    let news = news.has(json!({"threads": [{"items": [{"ref": fresh, "text": "Fresh news."}]}]}));
    assert_has(&news.text, &[&fresh]);
    site.comment(post, None, "crab_bot", "Later news.");
    let again = agent.call("engage_thread", thread).await;
    again.has(json!({"thread": {"reply_count": 3, "previous_reply_count": 2}}));
}
