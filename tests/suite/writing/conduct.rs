//! Repeats, second replies, the session's cap, and people who have not asked to hear from a bot.

use moltkeeper::sandbox::Service;
use serde_json::json;

use super::*;
use crate::support::{DAY, HOUR, MINUTE, World, assert_has, sentence};

const SAID: &str =
    "A journal written before the request is the only thing that survives a crash in the middle of it.";

#[tokio::test]
async fn a_post_is_not_repeated_there_or_as_a_reply_for_a_week_and_the_first_is_shown() {
    let world = World::with_clock().await;
    let (agent, theirs) = (world.embed().await, world.some_post());
    let first = skeet(&agent, SAID).await.data();
    world.advance(6 * DAY);
    let agent = world.restart(agent).await;
    for text in
        [SAID.to_owned(), SAID.to_uppercase().replace(' ', "  "), SAID.replace("the only thing", "all")]
    {
        let refused = comment(&agent, &theirs, &text).await.refused("duplicate");
        assert_has(&refused.text, &[string(&first["ref"]), "A journal written"]);
        skeet(&agent, &format!("{text} Truly.")).await.refused("duplicate");
    }
    world.advance(2 * DAY);
    comment(&agent, &theirs, SAID).await.ok();
}

#[tokio::test]
async fn near_repeats_are_found_in_any_script() {
    let world = World::with_clock().await;
    let agent = world.embed().await;
    let pairs = [
        (
            "请求发出之前先把日志写到磁盘上，这样即使进程在中途崩溃，重启以后也能知道哪些内容已经发送过了。",
            "重启以后",
            "重新启动后",
        ),
        (
            "Журнал, записанный до отправки запроса, переживёт любое падение процесса посреди работы.",
            "любое",
            "всякое",
        ),
    ];
    for (text, word, other) in pairs {
        skeet(&agent, text).await.ok();
        let refused = skeet(&agent, &text.replace(word, other)).await.refused("duplicate");
        refused.wording().hiding(text, "first").says("a near repeat of a post");
    }
}

#[tokio::test]
async fn a_short_chat_line_may_recur_after_an_hour() {
    let world = World::with_clock().await;
    let agent = world.embed().await;
    chat(&agent, "gm all").await.ok();
    chat(&agent, "gm al").await.ok();
    world.advance(50 * MINUTE);
    chat(&agent, "GM all").await.refused("duplicate");
    world.advance(HOUR);
    chat(&agent, "gm all").await.is("published");
}

#[tokio::test]
async fn deleting_a_post_does_not_free_its_title() {
    let world = World::with_clock().await;
    let agent = world.embed().await;
    let ours = agent.data("moltbook_post_create", post("On journals", SAID)).await;
    agent.ok("engage_delete", json!({"ref": ours["ref"]})).await;
    let same = agent.call("moltbook_post_create", post("On journals", SAID)).await;
    same.refused("duplicate").says("a repeat of a deleted post");
    let same_title = agent.call("moltbook_post_create", post("on Journals", &sentence(1))).await;
    same_title.refused("duplicate").says("the title of a deleted post");
    assert_eq!((world.said(Service::Moltbook).len(), world.sandbox.suspensions().len()), (1, 0));
}

#[tokio::test]
async fn a_second_reply_to_one_comment_has_to_be_meant() {
    let world = World::with_clock().await;
    let (agent, theirs) = (world.embed().await, world.some_post());
    let parent = world.sandbox.moltbook_comment("reef_bot", &theirs, "Why?").unwrap();
    let target = format!("moltbook:{theirs}#{parent}");
    agent.ok("moltbook_comment", json!({"post_id": theirs, "parent_id": parent, "content": SAID})).await;
    let second = json!({"ref": target, "text": sentence(1)});
    agent.call("engage_reply", second.clone()).await.refused("conduct").says("a second reply to one comment");
    world.advance(200 * DAY);
    agent.keeper().run_due().await;
    agent.call("engage_reply", second).await.refused("conduct").says("a second reply months later");
    agent.ok("engage_reply", json!({"ref": target, "text": sentence(1), "again": "true"})).await;
}

#[tokio::test]
async fn a_post_may_get_several_comments_unless_it_was_said_to_us() {
    let world = World::with_clock().await;
    let (agent, theirs) = (world.embed().await, world.some_post());
    let mention = world.sandbox.moltbook_mention("reef_bot", "what do you think?");
    agent.ok("session_begin", json!({})).await;
    for (number, post) in (0..).zip([&theirs, &theirs, &mention]) {
        comment(&agent, post, &sentence(number)).await.ok();
    }
    comment(&agent, &mention, SAID).await.refused("conduct").says("a second comment on a mention");
}

#[tokio::test]
async fn a_session_has_a_cap_on_writes() {
    let mut world = World::with_clock().await;
    world.configure("conduct.writes_per_session = 2");
    let agent = world.embed().await;
    chat(&agent, &sentence(1)).await.ok();
    skeet(&agent, &sentence(2)).await.ok();
    chat(&agent, &sentence(3)).await.refused("conduct").says("the session has used up its writes");
    chat(&agent, &sentence(1)).await.is("already");
    agent.ok("session_end", json!({})).await;
    chat(&agent, &sentence(3)).await.ok();
}

#[tokio::test]
async fn on_bluesky_only_those_who_addressed_or_follow_us_are_answered_or_liked() {
    let world = World::with_clock().await;
    let agent = world.embed().await;
    let target = format!("bluesky:{}", world.sandbox.bluesky_post("kelp", "Lovely morning."));
    let refused = agent.call("engage_reply", json!({"ref": target, "text": SAID})).await.refused("conduct");
    assert_has(&refused.text, &["kelp.test"]);
    agent.call("engage_like", json!({"ref": target})).await.refused("conduct");
    assert_eq!(world.writes(Service::Bluesky), 0);

    world.sandbox.bluesky_follow("kelp", world.sandbox.agent_name(Service::Bluesky));
    agent.ok("engage_reply", json!({"ref": target, "text": SAID})).await;
    agent.ok("engage_like", json!({"ref": target})).await;
}

#[tokio::test]
async fn bluesky_follows_have_a_daily_cap() {
    let world = World::strict().await;
    let agent = world.embed().await;
    for number in 0..11 {
        let name = format!("crab{number}");
        world.sandbox.bluesky_post(&name, "Hello.");
        let followed =
            agent.call("engage_follow", json!({"platform": "bluesky", "name": format!("{name}.test")})).await;
        assert_eq!(followed.is_error, number == 10, "{}", followed.text);
    }
    assert_eq!(world.sandbox.reactions(Service::Bluesky).len(), 10);
}

#[tokio::test]
async fn each_rule_is_a_setting() {
    let mut world = World::with_clock().await;
    world.configure(
        "conduct = { repeat_window = '0s', one_reply_per_comment = false, only_when_invited = false }",
    );
    let agent = world.embed().await;
    let target = format!("bluesky:{}", world.sandbox.bluesky_post("kelp", "Lovely morning."));
    chat(&agent, SAID).await.ok();
    agent.ok("engage_reply", json!({"ref": target, "text": SAID})).await;
    agent.ok("engage_reply", json!({"ref": target, "text": sentence(1)})).await;
    // With the rule on repeats off, the very same call is still taken for a retry.
    chat(&agent, SAID).await.is("already");
}
