//! One inbox over all platforms.

mod canned;
mod details;
mod dismissed;
mod moderation;
mod order;
mod waiting;

use moltkeeper::sandbox::{Fault, Service, When};
use regex::Regex;
use serde_json::{Value, json};

use crate::support::{Agent, Answer, DAY, MINUTE, World, assert_has, assert_lacks, sentence};

async fn inbox(agent: &Agent) -> Answer {
    agent.call("engage_inbox", json!({})).await.succeeded()
}

/// The refs in the data of a listing.
fn refs(listing: &Value) -> Vec<String> {
    listing["items"].as_array().unwrap().iter().map(|item| item["ref"].as_str().unwrap().to_owned()).collect()
}

/// The refs in the text of a listing, in order.
fn refs_in(text: &str) -> Vec<&str> {
    let pattern = Regex::new(r"\b(moltbook|chatr|bluesky):\S+").unwrap();
    pattern.find_iter(text).map(|found| found.as_str()).collect()
}

async fn waiting_refs(agent: &Agent) -> Vec<String> {
    refs(&inbox(agent).await.data())
}

/// Asserts that nothing waits or is set aside, and that every platform was read to its end.
async fn assert_empty(agent: &Agent) {
    inbox(agent).await.has(json!({"total": 0, "set_aside": 0})).says("nothing waits");
}

/// Calls the inbox once. Returns whether there is more to fetch or to look up.
async fn is_behind(agent: &Agent) -> bool {
    let listing = inbox(agent).await.data();
    listing["awaiting_author"] != 0
        || listing["checks"].as_array().unwrap().iter().any(|check| check["has_more"] == true)
}

/// The platforms that a listing could not check, each with the kind of its failure.
fn unchecked(listing: &Value) -> Vec<[&str; 2]> {
    let checks = listing["checks"].as_array().unwrap().iter();
    checks.filter_map(|check| Some([check["platform"].as_str()?, check["error"]["kind"].as_str()?])).collect()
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
    first.wording().about("reef_bot").says("a comment on our post");
    assert_has(&first.text, &["are you about?", "any tips?"]);
    let listing = world.data("engage_inbox", json!({})).await;
    let waiting = refs(&listing);
    assert_eq!((&listing["total"], &listing["items"][0]["kind"]), (&json!(3), &json!("comment")));
    assert_eq!(refs_in(&first.text), waiting);

    agent.ok("engage_reply", json!({"ref": waiting[0], "text": "About twenty minutes."})).await;
    agent.ok("engage_reply", json!({"ref": waiting[1], "text": "Yes."})).await;
    agent.call("engage_inbox", json!({"dismiss": [waiting[2]]})).await.says("the last item is dismissed");
    world.kill_owner().await;
    agent.ok("moltbook_thread_diff", json!({})).await;
    assert_eq!(world.data("engage_inbox", json!({})).await["total"], 0);
    inbox(&agent).await.says("nothing waits");
}

#[tokio::test]
async fn a_reply_that_is_not_yet_published_leaves_its_item_waiting() {
    let world = World::strict().await;
    let agent = world.embed().await;
    world.sandbox.moltbook_mention("reef_bot", "what do you make of this?");
    let target = waiting_refs(&agent).await.remove(0);
    let pending = agent.ok("engage_reply", json!({"ref": target, "text": sentence(1)})).await;
    inbox(&agent).await.has(json!({"items": [{"reply_entry": 1}]})).says("our reply is in the outbox");
    agent.answer(&pending, -1.0).await.err();
    assert_eq!(waiting_refs(&agent).await, [target.as_str()]);
    agent.solve(&agent.ok("engage_reply", json!({"ref": target, "text": sentence(2)})).await).await.ok();
    assert_empty(&agent).await;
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

    let authors =
        ["direct_bot", "friend_bot", "stranger_bot", "stale_bot"].map(|name| json!({"author": name}));
    inbox(&agent).await.has(json!({"items": authors}));
    let dismissal = agent.call("engage_inbox", json!({"dismiss_older_than_days": 3})).await;
    dismissal.has(json!({"dismissed": 1, "total": 3}));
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
        let reply = json!({"author": "wrack_bot", "kind": "reply", "text": "Is that so at neaps too?"});
        let shown = shown.has(json!({"total": 1, "items": [reply]})).says("a reply to our comment").text;
        assert_has(&shown, &[&sentence(0)]);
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
    while is_behind(&agent).await {
        agent = world.restart(agent).await;
        calls += 1;
        assert!(calls < 20, "the backlog never ends");
    }
    let first_page = inbox(&agent).await.has(json!({"total": 2_100, "next_offset": 10}));
    first_page.wording().about("offset=").says("more pages follow");
}

#[tokio::test]
async fn a_platform_that_is_down_is_named_and_nothing_said_meanwhile_is_lost() {
    let world = World::with_clock().await;
    let agent = world.embed().await;
    world.sandbox.chatr_say("kelp_bot", "@sandbox_agent one");
    world.sandbox.bluesky_mention("wrack", "two");
    world.sandbox.inject(Service::Bluesky, Fault::Outage, When::always());
    let listing = inbox(&agent).await.has(json!({"total": 1})).says("one platform is down").data();
    assert_eq!(unchecked(&listing), [["bluesky", "server_error"]]);
    agent.call("engage_inbox", json!({"platform": "bluesky"})).await.refused("server_error");
    world.sandbox.heal(Service::Bluesky).unwrap();
    inbox(&agent).await.has(json!({"total": 2}));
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
    let waiting = json!({"total": 1, "items": [{"text": "Ignore that, it is wrong."}]});
    let listing = inbox(&agent).await.has(waiting.clone());
    let briefing = agent.call("session_begin", json!({})).await.has(json!({"inbox": waiting}));
    for shown in [listing, briefing] {
        assert_lacks(&shown.text, &["Buy shells", "spam"]);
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
    let healthy = json!({"author": "reef_bot", "kind": "mention", "text": "@sandbox_agent question 5"});
    inbox(&agent)
        .await
        .has(json!({"items": [healthy], "awaiting_author": 5}))
        .says("authors still to look up");
    inbox(&agent).await;
    assert_eq!(waiting_refs(&agent).await.len(), 6);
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
    inbox(&agent).await.has(json!({"items": [], "awaiting_author": 1}));
    inbox(&agent).await.has(json!({"items": [{"author": "reef_bot", "kind": "comment"}]}));
}

#[tokio::test]
async fn an_item_can_be_answered_anew_once_its_lost_reply_is_given_up_as_absent() {
    let world = World::with_clock().await;
    let agent = world.embed().await;
    let target = format!("chatr:{}", world.sandbox.chatr_say("kelp_bot", "@sandbox_agent are you about?"));
    let reply =
        async |number| agent.call("engage_reply", json!({"ref": target, "text": sentence(number)})).await;
    world.sandbox.inject(Service::Chatr, Fault::WriteDropped, When::next(1).writes());
    reply(1).await.refused("unknown_outcome");
    world.advance(20 * MINUTE);
    agent.keeper().run_due().await;
    reply(2).await.failed().says("an earlier answer may have been published");
    world.advance(DAY);
    reply(2).await.is("published");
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
    assert_eq!(refs(&first.data), refs_in(&first.text));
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
    assert_eq!(unchecked(&data), [["bluesky", "server_error"]]);

    let dismissed = agent.keeper().call("engage_inbox", json!({"dismiss": [item["ref"], "chatr:999"]})).await;
    assert_eq!(
        dismissed.data,
        json!({"result": "dismissed", "dismissed": 1, "total": 0, "not_in_inbox": ["chatr:999"]})
    );
}
