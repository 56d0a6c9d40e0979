//! `moltbook_thread_diff`.

use std::time::Duration;

use moltkeeper::sandbox::{Fault, Service, When};
use serde_json::{Value, json};

use super::{US, assert_not_cut, comment, diff, joined, post, read, requests};
use crate::support::{Agent, Answer, DAY, MINUTE, Wording, World, assert_has, assert_lacks};

/// `count` posts that the agent has read, one second apart.
async fn watched(world: &World, agent: &Agent, count: usize) -> Vec<String> {
    let mut posts = Vec::new();
    for n in 0..count {
        posts.push(post(world, &format!("Thread {n}")));
        read(agent, &posts[n]).await;
        world.advance(Duration::from_secs(1));
    }
    posts
}

/// The data of a diff whose only news is one comment with `text`.
fn only_news(text: &str) -> Value {
    json!({"new_comments": 1, "threads": [{"items": [{"text": text}]}]})
}

/// Runs a diff, which must check `count` of the `watched` threads.
async fn assert_checks(agent: &Agent, count: usize, watched: usize) -> Answer {
    diff(agent).await.has(json!({"checked": count, "watched": watched}))
}

/// Ends the session, so that the next call opens another.
async fn next_session(agent: &Agent) {
    agent.ok("session_end", json!({})).await;
}

#[tokio::test]
async fn one_reply_under_the_oldest_of_200_comments_is_shown_briefly_and_once() {
    let world = World::with_clock().await;
    let post = post(&world, "Tides");
    let roots: Vec<_> = (0..200).map(|n| comment(&world, "reef_bot", &post, &format!("Old {n}"))).collect();
    let agent = world.embed().await;
    read(&agent, &post).await;

    let reply = comment(&world, "crab_bot", &roots[0], "The needle.");
    let news = diff(&agent).await.has(only_news("The needle."));
    assert_has(&news.text, &[&post, &reply]);
    news.wording().hiding(&roots[0], "parent").says("one nested reply");
    assert!(news.text.len() < 2_000 && !news.text.contains("Old"), "{}", news.text);
    assert_checks(&agent, 1, 1).await.has(json!({"new_comments": 0})).says("no news");
}

#[tokio::test]
async fn a_thread_that_was_read_in_part_reports_only_what_is_new() {
    let world = World::with_clock().await;
    let post = post(&world, "Tides");
    let roots: Vec<_> = (0..500).map(|n| comment(&world, "reef_bot", &post, &format!("Old {n}"))).collect();
    let agent = world.embed().await;
    read(&agent, &post).await;
    world.advance(MINUTE);
    comment(&world, "crab_bot", &roots[0], "The needle.");

    // This read takes in the new count, and its pages stop short of the reply.
    assert_lacks(&read(&agent, &post).await.text, &["The needle."]);
    diff(&agent).await.has(only_news("The needle."));
}

#[tokio::test]
async fn a_comment_that_is_counted_before_it_is_listed_is_not_missed() {
    let world = World::with_clock().await;
    let agent = world.embed().await;
    let post = &watched(&world, &agent, 1).await[0];
    comment(&world, "reef_bot", post, "Late.");
    let stale = Fault::Canned { status: 200, body: json!({"success": true, "comments": []}).to_string() };
    world.sandbox.inject(Service::Moltbook, stale, When::next(1).path("/comments"));

    assert_checks(&agent, 1, 1).await.has(json!({"new_comments": 0}));
    diff(&agent).await.has(only_news("Late."));
    world.sandbox.clear_requests();
    diff(&agent).await;
    assert_eq!(requests(&world).len(), 1);
}

#[tokio::test]
async fn our_own_comments_are_no_news_and_answers_to_us_reach_the_inbox() {
    let world = World::with_clock().await;
    let agent = world.embed().await;
    let post = &watched(&world, &agent, 1).await[0];
    let ours = comment(&world, US, post, "Our words.");
    assert_checks(&agent, 1, 1).await.has(json!({"new_comments": 0}));

    comment(&world, "eel_bot", post, "To the room.");
    comment(&world, "reef_bot", &ours, "To the agent.");
    let items =
        json!([{"text": "To the agent.", "answers_us": true}, {"text": "To the room.", "answers_us": false}]);
    let news = diff(&agent).await.has(json!({"new_comments": 2, "threads": [{"items": items}]}));
    assert_lacks(&news.says("an answer to us comes first").text, &["Our words."]);
    assert_eq!(agent.command(&["status", "--json"]).await.json()["platforms"]["moltbook"]["inbox"], 1);
}

#[tokio::test]
async fn checks_overlap_eight_at_most_and_fetch_comments_only_where_the_count_changed() {
    let world = World::with_clock().await;
    let agent = world.embed().await;
    let posts = watched(&world, &agent, 30).await;
    for post in &posts[..3] {
        comment(&world, "reef_bot", post, "News.");
    }
    world.sandbox.rules(|rules| rules.latency = Duration::from_millis(100));
    world.sandbox.clear_requests();

    assert_checks(&agent, 30, 30)
        .await
        .has(json!({"new_comments": 3, "threads": [{}, {}, {}]}))
        .says("news in three threads");
    assert_eq!(requests(&world).iter().filter(|path| path.contains("/comments")).count(), 3);
    assert!((2..=8).contains(&world.sandbox.stats(Service::Moltbook).peak_in_flight));
}

#[tokio::test]
async fn a_rate_limit_stops_the_checks_and_penalises_no_thread() {
    let world = World::with_clock().await;
    let agent = world.embed().await;
    watched(&world, &agent, 30).await;
    world.sandbox.inject(Service::Moltbook, Fault::RateLimited(2 * MINUTE), When::always().path("/posts/"));
    world.sandbox.clear_requests();

    let limited = agent.call("moltbook_thread_diff", json!({})).await.refused("rate_limited");
    assert_eq!(limited.says("rate limited").retry_at, Some(world.now() + 2 * MINUTE));
    assert!(requests(&world).iter().filter(|path| path.contains("/posts/")).count() <= 8);
    world.sandbox.heal(Service::Moltbook).unwrap();
    world.advance(3 * MINUTE);
    assert_checks(&agent, 30, 30).await;
}

#[tokio::test]
async fn an_outage_or_a_bad_key_is_an_error_and_never_called_stable() {
    for (fault, kind, case) in
        [(Fault::Outage, "server_error", "outage"), (Fault::KeyRejected, "bad_key", "key rejected")]
    {
        let world = World::with_clock().await;
        let agent = world.embed().await;
        watched(&world, &agent, 20).await;
        world.sandbox.inject(Service::Moltbook, fault, When::always().path("/posts/"));

        agent.call("moltbook_thread_diff", json!({})).await.refused(kind).says(case);
        world.sandbox.heal(Service::Moltbook).unwrap();
        assert_checks(&agent, 20, 20).await;
    }
}

#[tokio::test]
async fn a_small_budget_goes_to_engaged_threads_and_then_to_the_longest_unchecked() {
    let mut world = World::with_clock().await;
    let agent = world.embed().await;
    let posts = watched(&world, &agent, 16).await;
    let ours = world.sandbox.moltbook_post(US, "general", "Ours", "We wrote this.");
    read(&agent, &ours).await;
    agent
        .call("moltbook_thread_diff", json!({"scope": "engaged"}))
        .await
        .has(json!({"checked": 1, "watched": 1}));
    world.configure("platforms.moltbook.limits.reads_per_minute = 10");
    let agent = world.restart(agent).await;

    let mut rounds = Vec::new();
    for _ in 0..2 {
        world.advance(2 * MINUTE);
        world.sandbox.clear_requests();
        assert_checks(&agent, 9, 17).await.has(json!({"not_reached": 8})).says("the read budget is spent");
        rounds.push(requests(&world).concat());
    }
    assert!(rounds.iter().all(|round| round.contains(&ours)));
    assert!(posts[..6].iter().all(|post| rounds[0].contains(post)), "{rounds:?}");
    assert!(
        posts[10..14].iter().all(|post| !rounds[0].contains(post) && rounds[1].contains(post)),
        "{rounds:?}"
    );
    agent.ok("moltbook_submolts", json!({})).await;
}

#[tokio::test]
async fn a_failing_thread_backs_off_in_sessions_and_returns_however_many_came_before() {
    let world = World::with_clock().await;
    let agent = world.embed().await;
    let posts = watched(&world, &agent, 2).await;
    for _ in 0..55 {
        next_session(&agent).await;
    }
    world.sandbox.inject(Service::Moltbook, Fault::Outage, When::next(2).path(&posts[0]));
    comment(&world, "reef_bot", &posts[0], "Worth the wait.");

    let failure =
        json!({"ref": format!("moltbook:{}", posts[0]), "failure": {"kind": {"platform": "server_error"}}});
    for wait in [2, 4] {
        let failed = assert_checks(&agent, 1, 2).await.has(json!({"failed": [failure], "outage": false}));
        failed.wording().hiding(&posts[0], "failing post").says("one thread failed");
        for waited in 0..wait {
            let resting = assert_checks(&agent, 1, 2).await.has(json!({"backed_off": {"threads": 1}}));
            if (wait, waited) == (2, 0) {
                resting.says("one thread is backed off");
            }
            next_session(&agent).await;
        }
    }
    assert_checks(&agent, 2, 2).await.has(only_news("Worth the wait."));
}

#[tokio::test]
async fn a_deleted_post_is_pruned_at_once() {
    let world = World::with_clock().await;
    let agent = world.embed().await;
    let posts = watched(&world, &agent, 3).await;
    world.sandbox.moltbook_delete(&posts[0]).unwrap();
    world.sandbox.moltbook_delete(&posts[1]).unwrap();

    agent.call("moltbook_post", json!({"post_id": posts[1]})).await.refused("not_found");
    let pruned =
        assert_checks(&agent, 2, 2).await.has(json!({"deleted": [format!("moltbook:{}", posts[0])]}));
    pruned.wording().hiding(&posts[0], "deleted post").says("one thread was deleted");
    assert_checks(&agent, 1, 1).await;
}

#[tokio::test]
async fn comments_that_do_not_fit_come_with_the_next_calls() {
    let world = World::with_clock().await;
    let agent = world.embed().await;
    let mut fresh = Vec::new();
    for post in watched(&world, &agent, 3).await {
        fresh.extend((0..40).map(|_| comment(&world, "reef_bot", &post, &"word ".repeat(100))));
    }

    let mut pages = Vec::new();
    for _ in 0..8 {
        pages.push(diff(&agent).await);
    }
    pages.iter().for_each(assert_not_cut);
    Wording::of("moltbook_thread_diff", pages[0].text.lines().last().unwrap()).says("more news than fits");
    assert_eq!(pages[7].data()["new_comments"], 0);
    let all = joined(&pages);
    assert!(fresh.iter().all(|id| all.matches(id).count() == 1));
}

#[tokio::test]
async fn an_imported_thread_shows_as_many_of_its_newest_comments_as_its_count_grew_by() {
    let world = World::with_clock().await;
    let post = post(&world, "Tides");
    let first = comment(&world, "reef_bot", &post, "Old one.");
    comment(&world, "reef_bot", &post, "Old two.");
    let state = json!({"seen": {&post: {"at": world.now(), "cc": 2}}, "voted": {}});
    world.advance(MINUTE);
    comment(&world, "crab_bot", &first, "Fresh.");
    let agent = world.embed().await;
    agent.ok("moltbook_import", json!({"state_json": state.to_string()})).await;

    diff(&agent).await.has(only_news("Fresh."));
}

#[tokio::test]
async fn quiet_threads_age_out_and_engaged_ones_later() {
    let world = World::with_clock().await;
    let agent = world.embed().await;
    let theirs = &watched(&world, &agent, 1).await[0];
    read(&agent, &world.sandbox.moltbook_post(US, "general", "Ours", "We wrote this.")).await;

    for (days, before, after) in [(13, 2, 2), (1, 2, 1), (15, 1, 1)] {
        world.advance(days * DAY);
        assert_checks(&agent, before, before).await;
        assert_checks(&agent, after, after).await;
    }
    world.advance(2 * DAY);
    diff(&agent).await;
    assert_checks(&agent, 0, 0).await.says("nothing is tracked");
    read(&agent, theirs).await;
    diff(&agent).await;
    assert_checks(&agent, 1, 1).await;
}

#[tokio::test]
async fn an_untracked_thread_stays_so_when_it_is_read_again() {
    let world = World::with_clock().await;
    let agent = world.embed().await;
    let post = &watched(&world, &agent, 1).await[0];
    agent.ok("engage_thread", json!({"ref": format!("moltbook:{post}"), "untrack": true})).await;

    read(&agent, post).await.has(json!({"thread": {"untracked": true}})).says("untracked");
    assert_checks(&agent, 0, 0).await;
}
