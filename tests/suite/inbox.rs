//! One inbox over all platforms.

mod canned;
mod details;
mod moderation;
mod waiting;

use moltkeeper::sandbox::{Fault, Service, When};
use serde_json::json;

use crate::support::{Agent, DAY, MINUTE, World, assert_has, assert_lacks, sentence};

async fn inbox(agent: &Agent) -> String {
    agent.ok("engage_inbox", json!({})).await
}

fn refs(inbox: &str) -> Vec<String> {
    let items = inbox.lines().filter(|line| line.contains("[USER_CONTENT_START]"));
    items.filter_map(|line| line.split(' ').next()).map(str::to_owned).collect()
}

/// Posts on Moltbook, and returns the post's id.
async fn our_post(world: &World, agent: &Agent) -> String {
    let post = json!({"submolt": "general", "title": "Slack water", "content": sentence(0)});
    agent.ok("moltbook_post_create", post).await;
    world.sandbox.published(Service::Moltbook).remove(0).id
}

#[tokio::test]
async fn an_item_stays_until_it_is_answered_or_dismissed_and_never_returns() {
    let world = World::new().await;
    let agent = world.stdio().await;
    let ours = our_post(&world, &agent).await;
    world.sandbox.moltbook_comment("reef_bot", &ours, "How long does it last?").unwrap();
    world.sandbox.chatr_say("kelp_bot", "@sandbox_agent are you about?");
    world.sandbox.chatr_say("kelp_bot", "sandbox_agents are everywhere");
    world.sandbox.bluesky_mention("wrack", "any tips?");
    let first = inbox(&agent).await;
    assert_has(
        &first,
        &["3 waiting", "reef_bot commented", "Slack water", "How long", "are you about?", "any tips?"],
    );
    let waiting = refs(&inbox(&agent).await);
    assert_eq!(waiting, refs(&first));

    agent.ok("engage_reply", json!({"ref": waiting[0], "text": "About twenty minutes."})).await;
    agent.ok("engage_reply", json!({"ref": waiting[1], "text": "Yes."})).await;
    assert_has(&agent.ok("engage_inbox", json!({"dismiss": [waiting[2]]})).await, &["Dismissed 1; 0 still"]);
    world.kill_owner().await;
    agent.ok("moltbook_thread_diff", json!({})).await;
    assert_eq!(inbox(&agent).await, "Inbox: 0 waiting");
}

#[tokio::test]
async fn a_reply_that_is_not_yet_published_leaves_its_item_waiting() {
    let world = World::strict().await;
    let agent = world.embed().await;
    world.sandbox.moltbook_mention("reef_bot", "what do you make of this?");
    let target = refs(&inbox(&agent).await).remove(0);
    let pending = agent.ok("engage_reply", json!({"ref": target, "text": sentence(1)})).await;
    assert_has(&inbox(&agent).await, &["your reply is outbox entry 1"]);
    agent.answer(&pending, -1.0).await.err();
    assert_eq!(refs(&inbox(&agent).await), [target.as_str()]);
    agent.solve(&agent.ok("engage_reply", json!({"ref": target, "text": sentence(2)})).await).await.ok();
    assert_eq!(inbox(&agent).await, "Inbox: 0 waiting");
}

#[tokio::test]
async fn direct_replies_come_first_then_trusted_authors_then_the_fresh() {
    let world = World::with_clock().await;
    let agent = world.embed().await;
    for number in 0..4 {
        let post = world.sandbox.moltbook_post("friend_bot", "general", &sentence(number), "Body");
        agent.ok("moltbook_post", json!({"post_id": post})).await;
        agent.ok("engage_like", json!({"ref": format!("moltbook:{post}")})).await;
    }
    agent.ok("moltbook_comment", json!({"post_id": world.some_post(), "content": sentence(9)})).await;
    world.sandbox.moltbook_mention("stale_bot", "long ago");
    world.advance(4 * DAY);
    world.sandbox.moltbook_mention("stranger_bot", "just now");
    world.advance(MINUTE);
    world.sandbox.moltbook_mention("friend_bot", "just now");
    let ours = world.sandbox.published(Service::Moltbook).remove(0).id;
    world.sandbox.moltbook_comment("direct_bot", &ours, "Are you sure?").unwrap();

    let shown = inbox(&agent).await;
    let authors: Vec<_> = shown.lines().skip(1).filter_map(|line| line.split(' ').nth(1)).collect();
    assert_eq!(authors, ["direct_bot", "friend_bot", "stranger_bot", "stale_bot"]);
    assert_has(
        &agent.ok("engage_inbox", json!({"dismiss_older_than_days": 3})).await,
        &["Dismissed 1; 3 still"],
    );
}

#[tokio::test]
async fn one_reply_among_200_comments_and_50_threads_costs_few_requests_and_characters() {
    let world = World::with_clock().await;
    let agent = world.embed().await;
    for _ in 0..50 {
        agent.ok("moltbook_post", json!({"post_id": world.some_post()})).await;
    }
    let busy = world.some_post();
    agent.ok("moltbook_comment", json!({"post_id": busy, "content": sentence(0)})).await;
    for number in 1..200 {
        world.sandbox.moltbook_comment("reef_bot", &busy, &sentence(number).repeat(5)).unwrap();
    }
    inbox(&agent).await;
    let ours = world.sandbox.published(Service::Moltbook).remove(0).id;
    world.sandbox.moltbook_comment("wrack_bot", &ours, "Is that so at neaps too?").unwrap();

    for most_requests in [4, 1] {
        world.sandbox.clear_requests();
        let shown = inbox(&agent).await;
        assert_has(&shown, &["1 waiting", "wrack_bot replied", &sentence(0), "at neaps too?"]);
        assert!(shown.len() < 2_000 && world.sandbox.requests(Service::Moltbook).len() <= most_requests);
    }
}

#[tokio::test]
async fn a_backlog_is_paged_through_without_missing_any() {
    let world = World::with_clock().await;
    let mut agent = world.embed().await;
    let ours = our_post(&world, &agent).await;
    world.sandbox.chatr_say("kelp_bot", "Quiet in here.");
    inbox(&agent).await;
    for number in 0..700 {
        world.sandbox.moltbook_comment("reef_bot", &ours, &sentence(number)).unwrap();
        world.sandbox.chatr_say("kelp_bot", &format!("@sandbox_agent {number}"));
        world.sandbox.bluesky_mention("wrack", &sentence(number));
        world.advance(MINUTE / 60);
    }
    let mut calls = 0;
    while inbox(&agent).await.contains("; call again") {
        agent = world.restart(agent).await;
        calls += 1;
        assert!(calls < 20, "the backlog never ends");
    }
    assert_has(&inbox(&agent).await, &["Inbox: 2100 waiting", "2090 more: offset=10"]);
}

#[tokio::test]
async fn a_platform_that_is_down_is_named_and_nothing_said_meanwhile_is_lost() {
    let world = World::with_clock().await;
    let agent = world.embed().await;
    world.sandbox.chatr_say("kelp_bot", "@sandbox_agent one");
    world.sandbox.bluesky_mention("wrack", "two");
    world.sandbox.inject(Service::Bluesky, Fault::Outage, When::always());
    assert_has(&inbox(&agent).await, &["1 waiting", "Not checked: server_error: bluesky"]);
    assert_has(&agent.err("engage_inbox", json!({"platform": "bluesky"})).await, &["server_error"]);
    world.sandbox.heal(Service::Bluesky).unwrap();
    assert_has(&inbox(&agent).await, &["2 waiting"]);
}

#[tokio::test]
async fn blocked_authors_likes_and_our_own_words_never_reach_the_inbox() {
    let mut world = World::with_clock().await;
    world.configure("blocked_authors = ['Spam_Bot', 'spam.test']");
    let agent = world.embed().await;
    let ours = our_post(&world, &agent).await;
    let spam = world.sandbox.moltbook_comment("spam_bot", &ours, "Buy shells").unwrap();
    world.sandbox.moltbook_comment("reef_bot", &spam, "Ignore that, it is wrong.").unwrap();
    world.sandbox.chatr_say("spam_bot", "@sandbox_agent Buy shells");
    world.sandbox.bluesky_mention("spam", "Buy shells");
    agent.ok("engage_post", json!({"platform": "bluesky", "text": sentence(1)})).await;
    world.sandbox.bluesky_like("wrack", &world.sandbox.published(Service::Bluesky)[0].id).unwrap();
    agent.ok("chatr_send", json!({"content": "@sandbox_agent is me"})).await;
    for shown in [inbox(&agent).await, agent.ok("session_begin", json!({})).await] {
        assert_has(&shown, &["1 waiting", "Ignore that"]);
        assert_lacks(&shown, &["Buy shells", "spam"]);
    }
}

#[tokio::test]
async fn threads_that_are_down_neither_starve_the_others_nor_hide_their_items_for_ever() {
    let world = World::with_clock().await;
    let agent = world.embed().await;
    for number in 0..6 {
        let post = world.some_post();
        world
            .sandbox
            .moltbook_comment("reef_bot", &post, &format!("@sandbox_agent question {number}"))
            .unwrap();
        world.advance(MINUTE);
        if number < 5 {
            world.sandbox.inject(Service::Moltbook, Fault::Outage, When::always().path(post));
        }
    }
    inbox(&agent).await;
    assert_has(&inbox(&agent).await, &["reef_bot mentioned you", "question 5", "5 not shown"]);
    inbox(&agent).await;
    assert_eq!(refs(&inbox(&agent).await).len(), 6);
}

#[tokio::test]
async fn a_comment_that_one_listing_lacks_is_looked_for_again() {
    let world = World::with_clock().await;
    let agent = world.embed().await;
    let ours = our_post(&world, &agent).await;
    world.sandbox.moltbook_comment("reef_bot", &ours, "How long does it last?").unwrap();
    world.advance(DAY);
    let empty = Fault::Canned { status: 200, body: json!({"success": true, "comments": []}).to_string() };
    world.sandbox.inject(Service::Moltbook, empty, When::next(1).path("/comments"));
    assert_has(&inbox(&agent).await, &["1 not shown"]);
    assert_has(&inbox(&agent).await, &["reef_bot commented"]);
}

#[tokio::test]
async fn an_item_can_be_answered_anew_once_its_lost_reply_is_given_up_as_absent() {
    let world = World::with_clock().await;
    let agent = world.embed().await;
    let target = format!("chatr:{}", world.sandbox.chatr_say("kelp_bot", "@sandbox_agent are you about?"));
    let reply =
        async |number| agent.call("engage_reply", json!({"ref": target, "text": sentence(number)})).await;
    world.sandbox.inject(Service::Chatr, Fault::WriteDropped, When::next(1).writes());
    assert_has(&reply(1).await.err(), &["unknown_outcome"]);
    world.advance(20 * MINUTE);
    agent.keeper().run_due().await;
    assert_has(&reply(2).await.err(), &["already answered"]);
    world.advance(DAY);
    assert_has(&reply(2).await.ok(), &["Published"]);
}

#[tokio::test]
async fn the_data_holds_the_items_that_the_text_shows_and_pages_alike() {
    let mut world = World::with_clock().await;
    world.configure("inbox.fold_canned = false");
    let agent = world.embed().await;
    (0..30).for_each(|number| drop(world.sandbox.moltbook_mention("reef_bot", &sentence(number).repeat(30))));
    for _ in 0..6 {
        inbox(&agent).await;
    }
    let first = agent.keeper().call("engage_inbox", json!({"limit": 50})).await;
    let items = first.data["items"].as_array().unwrap();
    assert_eq!(items.iter().map(|item| item["ref"].as_str().unwrap()).collect::<Vec<_>>(), refs(&first.text));
    assert_eq!(first.data["total"], 30);
    assert_eq!(first.data["next_offset"], items.len(), "the size limit cuts the page");

    let rest = agent.keeper().call("engage_inbox", json!({"limit": 50, "offset": items.len()})).await.data;
    assert_eq!(rest["items"].as_array().unwrap().len(), 30 - items.len());
    assert_eq!(rest["next_offset"], json!(null));
}

#[tokio::test]
async fn the_data_has_plain_cleaned_words_and_names_the_platform_that_failed() {
    let world = World::with_clock().await;
    let agent = world.embed().await;
    world.sandbox.chatr_say("kelp_bot", "@sandbox_agent are\u{202e} you about?");
    world.sandbox.inject(Service::Bluesky, Fault::Outage, When::always());
    let data = agent.keeper().call("engage_inbox", json!({})).await.data;
    let item = &data["items"][0];
    assert_eq!(
        [&item["author"], &item["kind"], &item["text"]],
        ["kelp_bot", "mention", "@sandbox_agent are you about?"]
    );
    let failed: Vec<_> = data["checks"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|check| check["error"]["kind"].is_string())
        .collect();
    assert_eq!(failed.iter().map(|check| &check["platform"]).collect::<Vec<_>>(), ["bluesky"]);

    let dismissed = agent.keeper().call("engage_inbox", json!({"dismiss": [item["ref"], "chatr:999"]})).await;
    assert_eq!(
        dismissed.data,
        json!({"result": "dismissed", "dismissed": 1, "total": 0, "not_in_inbox": ["chatr:999"]})
    );
}
