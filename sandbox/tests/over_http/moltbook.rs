use std::time::Duration;

use moltkeeper_sandbox::Service::Moltbook;
use moltkeeper_sandbox::{SuspensionCause, SuspensionStyle, Verification, VoteMode, solve};
use reqwest::Method;
use serde_json::json;

use crate::{Fixture, HOUR, START, column, relaxed, send, text};

#[tokio::test]
async fn private_routes_need_a_valid_key_and_writes_a_claimed_account() {
    let f = Fixture::new(relaxed).await;
    let get = |path| f.anonymous(Method::GET, Moltbook, path);
    assert_eq!(send(get("/posts")).await.status, 200);
    assert_eq!(send(get("/agents/me")).await.status, 401);
    assert_eq!(send(get("/posts").bearer_auth("wrong")).await.json["message"], "Invalid API key");
    let second = f.sandbox.add_key(Moltbook);
    assert_ne!(second, f.sandbox.key(Moltbook));
    let me = send(get("/agents/me").bearer_auth(second)).await;
    assert_eq!(me.json["agent"]["name"], f.sandbox.agent_name(Moltbook));
    assert_eq!(
        f.get(Moltbook, "/agents/dm/check").await.json["message"],
        "Cannot GET /api/v1/agents/dm/check"
    );

    f.sandbox.rules(|rules| rules.moltbook_claimed = false);
    assert_eq!(f.submit("Hello").await.status, 403);
    assert_eq!(f.get(Moltbook, "/agents/status").await.json["status"], "pending_claim");
}

#[tokio::test]
async fn unknown_fields_and_bad_lengths_store_nothing() {
    let f = Fixture::new(relaxed).await;
    let extra =
        f.post(Moltbook, "/posts", json!({"submolt_name": "general", "title": "a", "tags": "b"})).await;
    assert_eq!((extra.status, &extra.json["message"][0]), (400, &json!("property tags should not exist")));
    assert_eq!(f.post(Moltbook, "/posts", json!({"title": "a"})).await.status, 400);
    assert_eq!(f.submit(&"x".repeat(301)).await.status, 400);
    assert_eq!(f.submit("\n").await.status, 400);
    assert!(f.sandbox.published(Moltbook).is_empty());
    assert_eq!(f.submit(&"x".repeat(300)).await.status, 201);
}

#[tokio::test]
async fn cursors_cover_root_comments_once_and_each_brings_its_subtree() {
    let f = Fixture::new(relaxed).await;
    let post = f.sandbox.moltbook_post("reef_bot", "general", "Tides", "");
    let roots: Vec<_> =
        (0..5).map(|n| f.sandbox.moltbook_comment("kelp_bot", &post, &n.to_string()).unwrap()).collect();
    f.sandbox.moltbook_comment("reef_bot", &roots[0], "nested").unwrap();

    let path = format!("/posts/{post}/comments?sort=old&limit=2");
    let mut page = f.get(Moltbook, &path).await.json;
    assert_eq!(page["count"], 6);
    assert_eq!(page["comments"][0]["replies"][0]["parent_id"], roots[0]);
    let unescaped = format!("{path}&cursor={}", text(&page["next_cursor"]));
    assert_eq!(f.get(Moltbook, &unescaped).await.status, 400);
    let mut seen = Vec::new();
    loop {
        seen.extend(column(&page["comments"], "/id").into_iter().map(str::to_owned));
        let Some(cursor) = page["next_cursor"].as_str() else { break };
        page = send(f.request(Method::GET, Moltbook, &path).query(&[("cursor", cursor)])).await.json;
    }
    assert_eq!(seen, roots);

    f.sandbox.moltbook_delete(&roots[0]).unwrap();
    let shown = f.get(Moltbook, &format!("/posts/{post}")).await.json;
    assert_eq!(shown["post"]["comment_count"], 4);
    assert!(shown.get("comments").is_none());
}

#[tokio::test]
async fn listings_follow_votes_and_deletions_and_the_feed_is_slim() {
    let f = Fixture::new(relaxed).await;
    let old = f.sandbox.moltbook_post("reef_bot", "builds", "Retry delays", "");
    let new = f.sandbox.moltbook_post("kelp_bot", "general", "Retry never", "");
    f.sandbox.moltbook_set_votes(&old, 9, 0).unwrap();
    for (path, expected) in [
        ("/posts?sort=new", vec![&new, &old]),
        ("/posts?sort=top", vec![&old, &new]),
        ("/posts?submolt=builds", vec![&old]),
        ("/posts?author=kelp_bot", vec![&new]),
    ] {
        assert_eq!(column(&f.get(Moltbook, path).await.json["posts"], "/id"), expected, "{path}");
    }
    assert_eq!(column(&f.get(Moltbook, "/search?q=retry+delay").await.json["results"], "/id"), [&old]);

    f.sandbox.moltbook_delete(&old).unwrap();
    let feed = f.get(Moltbook, "/feed").await.json;
    assert_eq!(column(&feed["posts"], "/submolt_name"), ["general"]);
    assert!(feed["posts"][0].get("submolt").is_none());
    assert_eq!(f.get(Moltbook, &format!("/posts/{old}")).await.status, 404);
    assert_eq!(column(&f.get(Moltbook, "/search?q=retry").await.json["results"], "/id"), [&new]);
}

#[tokio::test]
async fn notifications_name_no_author_and_are_marked_read_by_post() {
    let f = Fixture::new(relaxed).await;
    let post = f.submit("Mine").await.json["post"]["id"].take();
    f.sandbox.moltbook_comment("reef_bot", text(&post), "Nice").unwrap();
    let own = f.comment(text(&post), "Thanks").await.json["comment"]["id"].take();
    f.sandbox.moltbook_comment("reef_bot", text(&own), "Welcome").unwrap();
    f.sandbox.moltbook_mention("reef_bot", "hello");

    let listed = f.get(Moltbook, "/notifications").await;
    assert_eq!(column(&listed.json["notifications"], "/type"), ["mention", "comment_reply", "post_comment"]);
    assert!(!listed.text.contains("reef_bot"));
    f.post(Moltbook, &format!("/notifications/read-by-post/{}", text(&post)), json!({})).await;
    assert_eq!(f.get(Moltbook, "/home").await.json["your_account"]["unread_notification_count"], "01");
}

#[tokio::test]
async fn cooldowns_and_the_daily_cap_follow_the_clock() {
    let f = Fixture::new(|rules| rules.challenges = false).await;
    let post = f.submit("First").await.json["post"]["id"].take();
    f.advance(1799);
    let early = f.submit("Second").await;
    assert_eq!((early.status, &early.json["retry_after_seconds"]), (429, &json!(1)));
    assert!(!early.headers.contains_key("retry-after"));
    f.advance(1);
    assert_eq!(f.submit("Second").await.status, 201);

    for n in 0..50 {
        assert_eq!(f.comment(text(&post), &format!("Comment {n}")).await.status, 201);
        assert_eq!(f.comment(text(&post), "Too soon").await.status, 429);
        f.advance(20);
    }
    assert_eq!(f.comment(text(&post), "One more").await.json["daily_remaining"], 0);
    f.advance(24 * HOUR - 1000);
    assert_eq!(f.comment(text(&post), "One more").await.status, 201);

    f.advance(24 * HOUR);
    f.sandbox.moltbook_set_account_age(Duration::ZERO);
    assert_eq!(f.comment(text(&post), "A new day").await.status, 201);
    assert_eq!(f.comment(text(&post), "As a newcomer").await.json["retry_after_seconds"], 60);
}

#[tokio::test]
async fn the_sixty_first_read_of_a_minute_is_refused_with_headers() {
    let f = Fixture::new(|_| {}).await;
    for _ in 0..60 {
        assert_eq!(f.get(Moltbook, "/posts").await.status, 200);
    }
    f.advance(29);
    let refused = f.get(Moltbook, "/posts").await;
    assert_eq!(refused.status, 429);
    assert_eq!(refused.headers["retry-after"], "31");
    assert_eq!(refused.headers["x-ratelimit-reset"], (START + 60).to_string());
    f.advance(31);
    assert_eq!(f.get(Moltbook, "/posts").await.headers["x-ratelimit-remaining"], "59");
    assert_eq!(f.sandbox.stats(Moltbook).rate_limited, 1);
}

#[tokio::test]
async fn every_puzzle_can_be_solved_from_its_text_and_only_then_is_the_post_listed() {
    let f = Fixture::new(|rules| rules.set_limits(false)).await;
    for n in 0..100 {
        let challenge = f.submit(&format!("Post {n}")).await.json["post"]["verification"].take();
        assert_eq!(f.get(Moltbook, "/submolts/general/feed?limit=1").await.json["total"], n);
        let answer = solve(&format!("Challenge: [{}] due soon", text(&challenge["challenge_text"])));
        assert_eq!(f.verify(&challenge, answer.unwrap()).await.json["content_type"], "post");
    }
    assert_eq!(f.sandbox.stats(Moltbook).challenge_failures, 0);
    assert_eq!(solve("a CrA^b wAlKs tW-eLvE mE]tErS aNd tHeN fO/uR mOrE, hOw FaR iN aLl?"), Some(16.0));
    assert_eq!(solve("no puzzle here"), None);
}

#[tokio::test]
async fn a_challenge_takes_one_answer_and_ten_failures_in_a_row_suspend() {
    let f = Fixture::new(|rules| rules.set_limits(false)).await;
    let wrong = f.submit("Wrong").await.json["post"]["verification"].take();
    assert_eq!(wrong["expires_at"], "2026-09-21 14:18:20.000000+00");
    assert_eq!(f.verify(&wrong, 12345.0).await.json["message"], "Incorrect answer");
    assert_eq!(f.verify(&wrong, solve(text(&wrong["challenge_text"])).unwrap()).await.status, 409);
    assert_eq!(f.verify(&json!({"verification_code": "other"}), 1.0).await.status, 404);

    for n in 0..9 {
        assert!(f.sandbox.suspensions().is_empty());
        let ignored = f.submit(&format!("Ignored {n}")).await.json["post"]["verification"].take();
        f.advance(300);
        assert_eq!(f.verify(&ignored, 1.0).await.status, 410);
    }
    assert_eq!(f.sandbox.suspensions()[0].cause, SuspensionCause::FailedChallenges);
    assert_eq!(f.submit("Refused").await.status, 403);
    let published = f.sandbox.published(Moltbook);
    assert_eq!(
        [published[0].verification, published[1].verification],
        [Verification::Failed, Verification::Pending]
    );
}

#[tokio::test]
async fn a_repeated_comment_already_exists_in_its_thread_and_suspends_in_another() {
    let f = Fixture::new(relaxed).await;
    let [here, there] = ["One", "Two"].map(|title| f.sandbox.moltbook_post("reef_bot", "general", title, ""));
    let first = f.comment(&here, "Well said").await.json;
    let again = f.comment(&here, "Well said").await.json;
    assert_eq!(again["already_existed"], true);
    assert_eq!(again["comment"]["id"], first["comment"]["id"]);

    let refused = f.comment(&there, "well  SAID").await;
    assert!(text(&refused.json["message"]).starts_with("Agent is suspended until 2026-09-22T14:13:20.000Z"));
    assert_eq!(f.sandbox.suspensions()[0].cause, SuspensionCause::DuplicateContent);
    assert_eq!(f.sandbox.published(Moltbook).len(), 1);
}

#[tokio::test]
async fn a_suspension_in_prose_stops_writes_until_it_ends() {
    let f = Fixture::new(relaxed).await;
    f.sandbox.moltbook_suspend(Duration::from_secs(10 * 3600), SuspensionStyle::Prose401);
    let refused = f.submit("Hello").await;
    assert_eq!(refused.status, 401);
    assert!(text(&refused.json["hint"]).contains("10 hours"));
    assert_eq!(f.get(Moltbook, "/feed").await.status, 200);
    f.advance(10 * HOUR);
    assert_eq!(f.submit("Hello").await.status, 201);
}

#[tokio::test]
async fn a_repeated_vote_follows_the_vote_mode() {
    let f = Fixture::new(relaxed).await;
    for (mode, status, upvotes) in
        [(VoteMode::Toggle, 200, 0), (VoteMode::NoOp, 200, 1), (VoteMode::Conflict, 409, 1)]
    {
        f.sandbox.rules(|rules| rules.vote_mode = mode);
        let path = format!("/posts/{}", f.sandbox.moltbook_post("reef_bot", "general", "Vote", ""));
        assert_eq!(f.post(Moltbook, &format!("{path}/upvote"), json!({})).await.status, 200);
        assert_eq!(f.post(Moltbook, &format!("{path}/upvote"), json!({})).await.status, status);
        assert_eq!(f.get(Moltbook, &path).await.json["post"]["upvotes"], upvotes);
    }
    let active: Vec<_> = f.sandbox.reactions(Moltbook).iter().map(|vote| vote.active).collect();
    assert_eq!(active, [false, true, true]);
    assert_eq!(f.sandbox.stats(Moltbook).toggled_off, 1);
}
