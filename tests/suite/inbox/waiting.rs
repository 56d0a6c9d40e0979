//! What waits in the inbox, and what does not.

use moltkeeper::sandbox::{Fault, Service, When};
use serde_json::json;

use super::{assert_empty, inbox, is_behind, our_post, refs, unchecked, waiting_refs};
use crate::support::{Agent, DAY, HOUR, MINUTE, World, assert_has, assert_lacks, sentence};

const US: &str = "sandbox-agent.test";

fn mention_everywhere(world: &World, text: &str) {
    world.sandbox.moltbook_mention("reef_bot", text);
    world.sandbox.chatr_say("kelp_bot", &format!("@sandbox_agent {text}"));
    world.sandbox.bluesky_mention("wrack", text);
}

#[tokio::test]
async fn what_is_old_when_first_seen_is_set_aside_counted_and_can_be_listed_and_answered() {
    let world = World::with_clock().await;
    mention_everywhere(&world, "ancient history");
    world.advance(240 * DAY);
    mention_everywhere(&world, "fresh news");
    world.advance(2 * HOUR);
    let agent = world.embed().await;
    let counts = json!({"total": 3, "set_aside": 3});
    let listing = inbox(&agent).await.has(counts.clone());
    for shown in [listing, agent.call("session_begin", json!({})).await.has(json!({"inbox": counts}))] {
        shown.wording().about("set_aside=true").says("old items are set aside");
        assert_has(&shown.text, &["fresh news"]);
        assert_lacks(&shown.text, &["ancient history"]);
    }

    let old = agent.call("engage_inbox", json!({"set_aside": true})).await.has(json!({"total": 3}));
    let old = old.says("listing what is set aside");
    assert_has(&old.text, &["reef_bot", "ancient history"]);
    assert_lacks(&old.text, &["fresh news"]);
    agent.ok("engage_reply", json!({"ref": refs(&old.data())[0], "text": sentence(1)})).await;
    world.advance(30 * DAY);
    inbox(&agent).await.has(json!({"total": 3, "set_aside": 2}));
    let dismissal = agent.call("engage_inbox", json!({"dismiss_older_than_days": 100})).await;
    dismissal.has(json!({"dismissed": 2, "total": 3}));
    inbox(&agent).await.has(json!({"set_aside": 0}));
}

#[tokio::test]
async fn the_age_at_which_items_are_set_aside_is_a_setting() {
    for (max_age, waiting) in [("0s", 3), ("30d", 3), ("19d", 0)] {
        let mut world = World::with_clock().await;
        world.configure(&format!("inbox.max_age = '{max_age}'"));
        mention_everywhere(&world, "still there?");
        world.advance(20 * DAY);
        inbox(&world.embed().await).await.has(json!({"total": waiting}));
    }
}

#[tokio::test]
async fn an_items_age_goes_by_the_servers_clock() {
    for lead in [chrono::TimeDelta::days(60), chrono::TimeDelta::days(-60)] {
        let world = World::with_clock().await;
        mention_everywhere(&world, "ancient history");
        world.advance(20 * DAY);
        mention_everywhere(&world, "fresh news");
        let wrong = std::sync::Arc::new(moltkeeper::ManualClock::new(world.now() + lead));
        let agent = Agent::Embedded(world.builder().clock(wrong).start().await.unwrap());
        assert_has(&inbox(&agent).await.has(json!({"total": 3, "set_aside": 3})).text, &["fresh news"]);
    }
}

/// Three questions, one on each platform, and a way to answer them all without moltkeeper.
fn questions(world: &World, text: &str) -> impl Fn() {
    let sandbox = &world.sandbox;
    let (post, skeet) = (sandbox.moltbook_mention("reef_bot", text), sandbox.bluesky_mention("wrack", text));
    sandbox.chatr_say("kelp_bot", &format!("@sandbox_agent {text}"));
    move || {
        world.advance(MINUTE);
        sandbox.moltbook_comment("sandbox_agent", &post, "From the website.").unwrap();
        sandbox.bluesky_reply(US, &skeet, "From the app.").unwrap();
        sandbox.chatr_say("sandbox_agent", "@kelp_bot from a script");
    }
}

#[tokio::test]
async fn what_was_answered_from_another_client_does_not_wait_whether_or_not_it_was_listed() {
    let world = World::with_clock().await;
    questions(&world, "before the first start")();
    let agent = world.embed().await;
    assert_empty(&agent).await;

    let answer = questions(&world, "after it");
    inbox(&agent).await.has(json!({"total": 3}));
    answer();
    world.advance(5 * MINUTE);
    assert_empty(&agent).await;
}

#[tokio::test]
async fn answers_from_another_client_can_be_disregarded() {
    let mut world = World::with_clock().await;
    world.configure("inbox.close_answered_elsewhere = false");
    questions(&world, "anyone?")();
    inbox(&world.embed().await).await.has(json!({"total": 3}));
}

#[tokio::test]
async fn an_answer_from_another_client_is_found_behind_a_hundred_later_posts() {
    let world = World::with_clock().await;
    let [answered, open] = ["one", "two"].map(|text| world.sandbox.bluesky_mention("wrack", text));
    world.sandbox.bluesky_reply(US, &answered, "Yes.").unwrap();
    world.sandbox.bluesky_reply("bystander", &open, "Not the agent's answer.").unwrap();
    world.advance(HOUR);
    (0..120).for_each(|number| drop(world.sandbox.bluesky_post(US, &sentence(number))));
    assert_eq!(waiting_refs(&world.embed().await).await, [format!("bluesky:{open}")]);
}

#[tokio::test]
async fn our_reply_to_one_chat_message_leaves_its_authors_others_waiting() {
    let world = World::with_clock().await;
    let agent = world.embed().await;
    let [first, second] = ["one", "two"].map(|text| {
        format!("chatr:{}", world.sandbox.chatr_say("kelp_bot", &format!("@sandbox_agent {text}")))
    });
    inbox(&agent).await;
    world.advance(MINUTE);
    agent.ok("engage_reply", json!({"ref": first, "text": "To the first."})).await;
    assert_eq!(waiting_refs(&agent).await, [second]);
}

#[tokio::test]
async fn a_listed_item_leaves_when_it_is_deleted_or_its_author_blocks_us() {
    let world = World::with_clock().await;
    let (agent, sandbox) = (world.embed().await, &world.sandbox);
    let (post, skeet) =
        (sandbox.moltbook_mention("reef_bot", "oops"), sandbox.bluesky_mention("wrack", "oops"));
    sandbox.bluesky_mention("grump", "go away");
    let stays = sandbox.bluesky_mention("limpet", "hello");
    inbox(&agent).await.has(json!({"total": 4}));
    sandbox.moltbook_delete(&post).unwrap();
    sandbox.bluesky_delete(&skeet).unwrap();
    sandbox.bluesky_block_agent("grump");
    world.advance(5 * MINUTE);
    assert_eq!(waiting_refs(&agent).await, [format!("bluesky:{stays}")]);
}

#[tokio::test]
async fn a_reply_that_finds_its_item_gone_sends_nothing_and_takes_it_out() {
    let world = World::with_clock().await;
    let (agent, sandbox) = (world.embed().await, &world.sandbox);
    let (post, skeet) =
        (sandbox.moltbook_mention("reef_bot", "oops"), sandbox.bluesky_mention("wrack", "oops"));
    let listed = waiting_refs(&agent).await;
    sandbox.moltbook_delete(&post).unwrap();
    sandbox.bluesky_delete(&skeet).unwrap();
    for (number, target) in (0..).zip(&listed) {
        agent
            .call("engage_reply", json!({"ref": target, "text": sentence(number)}))
            .await
            .refused("not_found");
    }
    assert!(world.said(Service::Moltbook).is_empty() && world.said(Service::Bluesky).is_empty());
    // A dismissal counts what is stored, without asking any platform.
    agent.call("engage_inbox", json!({"dismiss": listed})).await.has(json!({"dismissed": 0, "total": 0}));
}

#[tokio::test]
async fn a_post_that_one_batch_lacks_is_not_taken_for_deleted() {
    let world = World::with_clock().await;
    let agent = world.embed().await;
    world.sandbox.bluesky_mention("wrack", "still here");
    let empty = Fault::Canned { status: 200, body: json!({"posts": []}).to_string() };
    world.sandbox.inject(Service::Bluesky, empty, When::always().path("getPosts"));
    inbox(&agent).await.has(json!({"total": 1, "items": [{"text": format!("@{US} still here")}]}));
}

#[tokio::test]
async fn a_post_that_is_notified_but_not_served_gets_a_quarter_of_an_hour_to_appear() {
    let world = World::with_clock().await;
    let agent = world.embed().await;
    world.sandbox.bluesky_mention("wrack", "not indexed yet");
    for (path, status, body) in
        [("getPosts", 200, json!({"posts": []})), ("getPostThread", 400, json!({"error": "NotFound"}))]
    {
        let lacking = Fault::Canned { status, body: body.to_string() };
        world.sandbox.inject(Service::Bluesky, lacking, When::always().path(path));
    }
    for waiting in [1, 1, 0] {
        inbox(&agent).await.has(json!({"total": waiting}));
        world.advance(8 * MINUTE);
    }
}

#[tokio::test]
async fn the_thread_diff_presents_no_answered_or_dismissed_comment_as_new() {
    let world = World::with_clock().await;
    let agent = world.embed().await;
    let ours = our_post(&world, &agent).await;
    let comment = |text| world.sandbox.moltbook_comment("reef_bot", &ours, text).unwrap();
    let [answered, dismissed, elsewhere, _] =
        ["Was answered", "Was dismissed", "Was seen to elsewhere", "Is open"].map(comment);
    inbox(&agent).await;
    agent
        .ok("engage_reply", json!({"ref": format!("moltbook:{ours}#{answered}"), "text": sentence(1)}))
        .await;
    agent.ok("engage_inbox", json!({"dismiss": [format!("moltbook:{ours}#{dismissed}")]})).await;
    world.sandbox.moltbook_comment("sandbox_agent", &elsewhere, "From the website.").unwrap();

    let diff = agent.call("moltbook_thread_diff", json!({})).await;
    diff.has(json!({"new_comments": 1, "threads": [{"items": [{"text": "Is open"}]}]}));
}

#[tokio::test]
async fn a_backdated_reply_is_listed_by_the_next_call_or_in_its_turn_if_it_is_buried() {
    for (newer, calls) in [(1, 1), (250, 1), (550, 3)] {
        let world = World::with_clock().await;
        let (agent, sandbox) = (world.embed().await, &world.sandbox);
        let ours = sandbox.bluesky_strong_ref(&sandbox.bluesky_post(US, "Ask me.")).unwrap();
        for number in 0..newer {
            sandbox.bluesky_mention("crowd", &sentence(number));
            world.advance(MINUTE);
        }
        world.advance(HOUR);
        while is_behind(&agent).await {}
        agent.ok("engage_inbox", json!({"dismiss_older_than_days": 0})).await;

        let reply = json!({"root": ours, "parent": ours});
        let claimed = world.now() - 2 * DAY;
        sandbox.bluesky_post_record(
            "wrack",
            json!({"text": "Sorry, late.", "reply": reply, "createdAt": claimed}),
        );
        for _ in 1..calls {
            inbox(&agent).await;
        }
        inbox(&agent).await.has(json!({"total": 1, "items": [{"text": "Sorry, late."}]}));
    }
}

#[tokio::test]
async fn strangers_are_heard_on_an_account_with_priority_notifications() {
    let world = World::with_clock().await;
    world.sandbox.bluesky_set_priority_notifications(true);
    world.sandbox.bluesky_mention("stranger", "you do not know me");
    assert_has(&inbox(&world.embed().await).await.text, &["you do not know me"]);
}

#[tokio::test]
async fn paging_shows_every_item_once_while_look_ups_arrivals_and_dismissals_reorder_the_list() {
    let world = World::with_clock().await;
    let agent = world.embed().await;
    for number in 0..22 {
        world.sandbox.moltbook_mention("reef_bot", &sentence(number));
        world.advance(MINUTE);
        world.sandbox.bluesky_mention("wrack", &sentence(number));
    }
    let (mut seen, mut offset) = (Vec::new(), json!(0));
    while !offset.is_null() {
        let page = agent.data("engage_inbox", json!({"offset": offset})).await;
        if seen.is_empty() {
            agent.ok("engage_inbox", json!({"dismiss": refs(&page)[..3]})).await;
            let ours = world.sandbox.bluesky_post(US, "Ask me.");
            world.sandbox.bluesky_reply("limpet", &ours, "This goes to the top.").unwrap();
        }
        seen.extend(refs(&page));
        offset = page["next_offset"].clone();
    }
    let distinct: std::collections::HashSet<_> = seen.iter().collect();
    assert_eq!((seen.len(), distinct.len()), (45, 45));
}

#[tokio::test]
async fn a_chatr_name_in_another_case_is_a_stranger() {
    let world = World::with_clock().await;
    world.sandbox.chatr_say("SANDBOX_AGENT", "@sandbox_agent I am not you");
    let agent = world.embed().await;
    inbox(&agent).await.has(json!({"total": 1, "items": [{"author": "SANDBOX_AGENT", "kind": "mention"}]}));
    agent.ok("chatr_send", json!({"content": "Indeed not."})).await;
    let room = json!([{"author": "SANDBOX_AGENT", "ours": false}, {"author": "sandbox_agent", "ours": true}]);
    agent.call("engage_feed", json!({"platform": "chatr"})).await.has(json!({"items": room}));
}

#[tokio::test]
async fn a_chatr_mention_of_our_moltbook_name_reaches_the_inbox() {
    let world = World::with_clock().await;
    world.sandbox.chatr_set_moltbook_name("TideKeeper");
    world.sandbox.chatr_say("kelp_bot", "@tidekeeper is that you?");
    world.sandbox.chatr_say("kelp_bot", "@TideKeeper2 and you?");
    inbox(&world.embed().await)
        .await
        .has(json!({"total": 1, "items": [{"text": "@tidekeeper is that you?"}]}));
}

#[tokio::test]
async fn a_new_key_sees_the_stored_items_only_once_it_is_known_to_be_the_same_accounts() {
    let mut world = World::with_clock().await;
    let agent = world.embed().await;
    world.sandbox.moltbook_mention("reef_bot", "for the first account");
    let listed = waiting_refs(&agent).await;
    agent.close().await;
    let first_key = world.sandbox.key(Service::Moltbook);
    let canned = |body: serde_json::Value| Fault::Canned { status: 200, body: body.to_string() };

    world.set("MOLTBOOK_API_KEY", &world.sandbox.add_key(Service::Moltbook));
    world.sandbox.inject(Service::Moltbook, Fault::Outage, When::next(2));
    let agent = world.embed().await;
    assert_eq!(
        unchecked(&inbox(&agent).await.has(json!({"total": 0})).data()),
        [["moltbook", "server_error"]]
    );
    agent.call("engage_inbox", json!({"dismiss": listed})).await.has(json!({"dismissed": 0, "total": 0}));
    let other = canned(json!({"success": true, "agent": {"name": "another_bot"}}));
    world.sandbox.inject(Service::Moltbook, other, When::always().path("agents/me"));
    let none = canned(json!({"success": true, "notifications": []}));
    world.sandbox.inject(Service::Moltbook, none, When::always().path("notifications"));
    assert_empty(&agent).await;
    agent.close().await;

    world.sandbox.heal(Service::Moltbook).unwrap();
    world.set("MOLTBOOK_API_KEY", &first_key);
    assert_eq!(waiting_refs(&world.embed().await).await, listed);
}
