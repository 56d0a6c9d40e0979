//! `approval.hold`: which writes wait in live mode, and that nothing gets round it.

use moltkeeper::sandbox::{Fault, Service, When};
use serde_json::{Value, json};

use crate::support::{Agent, Answer, HOUR, MINUTE, World, sentence};

async fn start(kinds: &str) -> (World, Agent) {
    let mut world = World::with_clock().await.with_mastodon();
    world.configure(&format!("approval.hold = [{kinds}]\nimages.folder = '.'"));
    image::RgbImage::new(20, 10).save(world.home().join("chart.png")).unwrap();
    let agent = world.embed().await;
    (world, agent)
}

async fn post(agent: &Agent, platform: &str, text: &str) -> Answer {
    agent.call("engage_post", json!({"platform": platform, "text": text})).await
}

async fn reply(agent: &Agent, item: &Value, text: &str) -> Answer {
    agent.call("engage_reply", json!({"ref": item, "text": text, "again": true})).await
}

async fn edit(agent: &Agent, item: &Value, text: &str) -> Answer {
    agent.call("engage_edit", json!({"ref": item, "text": text})).await
}

fn mention(world: &World, who: &str) -> Value {
    json!(format!("bluesky:{}", world.sandbox.bluesky_mention(who, "when is high water?")))
}

fn strangers_post(world: &World, who: &str) -> Value {
    json!(format!("bluesky:{}", world.sandbox.bluesky_post(who, "Lovely morning.")))
}

#[track_caller]
fn held(answer: Answer, reasons: &[&str]) -> Answer {
    answer.has(json!({"status": "held", "held_for": reasons}))
}

/// Lets an hour pass, in which the outbox is tried in every way.
async fn try_everything(world: &World, agent: &Agent) {
    for _ in 0..3 {
        world.advance(20 * MINUTE);
        agent.keeper().run_due().await;
        agent.call("outbox", json!({"action": "send"})).await;
        agent.call("outbox", json!({"action": "retry", "id": 1})).await;
        agent.call("moltbook_pending", json!({"action": "retry"})).await;
    }
}

#[tokio::test]
async fn a_post_waits_and_says_why_while_a_reply_and_a_like_go() {
    let (world, agent) = start("'post', 'Link', 'image', 'stranger'").await;
    let text = "The tables are at https://tides.example.";
    held(post(&agent, "bluesky", text).await, &["post", "link"]).says("a post with a link is held");
    held(post(&agent, "bluesky", text).await, &["post", "link"]);
    held(agent.call("chatr_send", json!({"content": sentence(1)})).await, &["post"]);
    let question = mention(&world, "ada");
    let ours = reply(&agent, &question, &sentence(2)).await.is("published").data()["ref"].take();
    agent
        .call("engage_like", json!({"ref": format!("moltbook:{}", world.some_post())}))
        .await
        .is("published");
    held(reply(&agent, &ours, &sentence(3)).await, &["post"]);
    let pictured = json!({"ref": mention(&world, "cy"), "text": sentence(4), "images": [{"path": "chart.png", "alt": "A chart"}]});
    held(agent.call("engage_reply", pictured).await, &["image"]);

    let briefing = agent
        .call("session_begin", json!({}))
        .await
        .has(json!({"hold": ["post", "link", "image", "stranger"]}));
    briefing.wording().about("link").says("some kinds of write are held");
    let listed = agent.command(&["outbox"]).await;
    assert_eq!(listed.data()["items"][0]["held_for"], json!(["post", "link"]));
    listed.wording().about("tides.example").says("a draft that is held for its kind");
    let agent = world.restart(agent).await;
    try_everything(&world, &agent).await;
    assert_eq!((world.said(Service::Bluesky), world.writes(Service::Chatr)), (vec![sentence(2)], 0));

    agent.command(&["outbox", "approve", "1"]).await.ok();
    agent.keeper().run_due().await;
    assert_eq!(world.said(Service::Bluesky).len(), 2);
}

#[tokio::test]
async fn a_link_is_held_in_any_form_and_field_and_a_handle_or_a_version_is_none() {
    let (world, agent) = start("'link'").await;
    let theirs = world.some_post();
    let comment = async |number: usize, words: &str| {
        let content = format!("{} {words}", sentence(number as u64));
        agent.call("moltbook_comment", json!({"post_id": theirs, "content": content})).await
    };
    let links = [
        "HTTPS://tides.example/a",
        "See tides.example.",
        "(www.tides.museum)",
        "BIT.LY/abc",
        "[the tables](/post/1)",
        "[write](mailto:a@b)",
        "<a href='/x'>here</a>",
        "ftp://tides",
        "203.0.113.9/tables",
        "资料见tides.com了",
        "tides。com",
        "tides\u{200b}.com",
        "and/or/tides.com",
        "tides.vip",
        "Tides.AI",
        "tides.com-and more",
        "see_tides.com_now",
        "tides&#46;com",
        "tides.**com**",
    ];
    for (number, link) in links.into_iter().enumerate() {
        assert_eq!(comment(number, link).await.data()["held_for"], json!(["link"]), "{link}");
    }
    let others = [
        "Version 0.4.1, e.g. 1.5/2 and/or more.",
        "Node.js...and a[0] (sic)",
        "@ada.bsky.social knows.",
        "潮です。明日も。",
        "Well...no, see config.toml and main.py…it works.",
    ];
    for (number, words) in others.into_iter().enumerate() {
        assert_eq!(comment(50 + number, words).await.data()["status"], "published", "{words}");
    }
    for (tool, arguments) in [
        (
            "moltbook_post_create",
            json!({"submolt": "general", "title": "Tables", "url": "https://tides.example"}),
        ),
        (
            "moltbook_post_create",
            json!({"submolt": "general", "title": "See tides.com", "content": sentence(60)}),
        ),
        ("moltbook_profile_update", json!({"description": "Find me at tides.com"})),
        ("engage_post", json!({"platform": "bluesky", "text": "Read [the tables](https://tides.example)."})),
        (
            "engage_post",
            json!({"platform": "mastodon", "text": sentence(61), "content_warning": "tides.com"}),
        ),
        (
            "engage_post",
            json!({"platform": "bluesky", "text": sentence(62), "images": [{"path": "chart.png", "alt": "tides.com"}]}),
        ),
        (
            "engage_post",
            json!({"platform": "bluesky", "thread": true, "text": Vec::from_iter((70..81).map(sentence)).join(" ") + " tides.com"}),
        ),
    ] {
        held(agent.call(tool, arguments).await, &["link"]);
    }
    assert_eq!([Service::Moltbook, Service::Bluesky].map(|service| world.writes(service)), [others.len(), 0]);
}

#[tokio::test]
async fn a_stranger_is_whoever_is_answered_named_quoted_or_followed_without_having_addressed_or_followed_us()
{
    let (mut world, agent) = start("'stranger'").await;
    let (theirs, forum) = (strangers_post(&world, "kelp"), json!(format!("moltbook:{}", world.some_post())));
    held(reply(&agent, &forum, &sentence(1)).await, &["stranger"]);
    held(post(&agent, "bluesky", "Good morning, @kelp.test").await, &["stranger"]);
    let quote = json!({"platform": "bluesky", "text": sentence(2), "quote": theirs});
    held(agent.call("engage_post", quote).await, &["stranger"]);
    held(
        agent.call("engage_follow", json!({"platform": "bluesky", "name": "kelp.test"})).await,
        &["stranger"],
    );
    reply(&agent, &theirs, &sentence(3)).await.refused("conduct");
    let question = mention(&world, "ada");
    held(reply(&agent, &question, "Ask @kelp.test.").await, &["stranger"]);
    try_everything(&world, &agent).await;
    assert_eq!(Service::ALL.map(|service| world.writes(service)), [0; 3]);

    world.configure("conduct.honour_no_bots = false");
    let agent = world.restart(agent).await;
    let followers = strangers_post(&world, "cy");
    world.sandbox.bluesky_follow("cy", world.sandbox.agent_name(Service::Bluesky));
    reply(&agent, &followers, &sentence(4)).await.is("published");
    post(&agent, "bluesky", "Thank you, @ada.test and @nobody.test").await.is("published");
}

#[tokio::test]
async fn what_is_uninvited_is_held_but_a_block_a_stop_request_and_a_tag_refuse_at_each_step() {
    let (world, agent) = start("'uninvited'").await;
    let theirs = strangers_post(&world, "kelp");
    held(reply(&agent, &theirs, &sentence(0)).await, &["uninvited"]).says("an uninvited reply is held");
    agent.command(&["outbox", "approve", "1"]).await.ok();
    agent.keeper().run_due().await;
    held(agent.call("engage_like", json!({"ref": theirs})).await, &["uninvited"]);
    world.sandbox.mastodon_post("crab", "Hello.");
    let direct = json!({"platform": "mastodon", "text": "@crab a word?", "audience": "direct"});
    held(agent.call("engage_post", direct).await, &["uninvited"]);

    let mut number = 0;
    for objection in ["block", "stop", "tag"] {
        for step in ["writing", "approving", "sending"] {
            number += 1;
            let who = format!("{objection}{step}");
            let theirs = strangers_post(&world, &who);
            let object_at = async |now: &str| {
                match objection {
                    _ if now != step => return,
                    "block" => drop(agent.command(&["blocklist", "add", &format!("{who}.test")]).await.ok()),
                    "stop" => drop(world.sandbox.bluesky_mention(&who, "Leave me alone.")),
                    _ => world.sandbox.bluesky_set_bio(&who, "#nobot"),
                }
                agent.ok("engage_inbox", json!({})).await;
                // A profile is kept for an hour.
                world.advance(HOUR + MINUTE);
            };
            object_at("writing").await;
            let written = reply(&agent, &theirs, &sentence(number)).await;
            if step == "writing" {
                written.refused("conduct");
                continue;
            }
            let id = held(written, &["uninvited"]).data()["entry"].to_string();
            object_at("approving").await;
            // The pause keeps the approved reply from leaving before the objection.
            agent.command(&["pause"]).await.ok();
            let approved = agent.command(&["outbox", "approve", &id]).await;
            assert_eq!(approved.is_error, step == "approving", "{who}: {}", approved.text);
            object_at("sending").await;
            agent.command(&["resume"]).await.ok();
            agent.keeper().run_due().await;
        }
    }
    assert_eq!(world.said(Service::Bluesky), [sentence(0)]);
}

#[tokio::test]
async fn neither_a_batch_nor_an_edit_of_a_waiting_write_gets_round_a_hold() {
    let (world, agent) = start("'link', 'stranger'").await;
    strangers_post(&world, "kelp");
    let replies = [("ada", "See tides.com"), ("bo", "At six."), ("cy", "Ask @kelp.test.")];
    let replies = replies.map(|(who, text)| json!({"ref": mention(&world, who), "text": text}));
    let outcomes = json!([{"held_for": ["link"]}, {"status": "published"}, {"held_for": ["stranger"]}]);
    agent.call("engage_reply", json!({"replies": replies})).await.has(json!({"items": outcomes}));
    let reword = async |id: u64, text: &str| {
        agent.call("outbox", json!({"action": "edit", "id": id, "text": text})).await
    };
    held(reword(1, "No link now.").await, &["edited"]);

    for (id, text, reason) in [(4, "Now see tides.org", "link"), (5, "Now ask @kelp.test.", "stranger")] {
        world.sandbox.inject(Service::Bluesky, Fault::RateLimited(5 * MINUTE), When::next(1).writes());
        post(&agent, "bluesky", &sentence(id)).await;
        held(reword(id, text).await, &[reason]);
        try_everything(&world, &agent).await;
    }
    agent.command(&["pause"]).await.ok();
    agent.command(&["outbox"]).await.ok();
    agent.command(&["outbox", "approve", "4"]).await.ok();
    held(reword(4, "Now see tides.net").await, &["link"]);
    agent.command(&["resume"]).await.ok();
    try_everything(&world, &agent).await;
    assert_eq!(world.said(Service::Bluesky), ["At six."]);
}

#[tokio::test]
async fn an_edit_of_a_published_text_is_held_as_that_text_would_be() {
    let (mut world, agent) = start("").await;
    let old_post = post(&agent, "mastodon", &sentence(1)).await.data()["ref"].take();
    world.configure("approval.hold = ['post', 'link']");
    let agent = world.restart(agent).await;
    held(edit(&agent, &old_post, &sentence(2)).await, &["post"]);

    let question =
        json!(format!("mastodon:{}", world.sandbox.mastodon_mention("ada", "when is high water?")));
    let answer = reply(&agent, &question, &sentence(3)).await.data()["ref"].take();
    edit(&agent, &answer, &sentence(4)).await.is("published");
    held(edit(&agent, &answer, "See tides.com").await, &["link"]);

    let id = held(reply(&agent, &question, "Or tides.org").await, &["link"]).data()["entry"].take();
    agent.command(&["outbox", "approve", &id.to_string()]).await.ok();
    agent.keeper().run_due().await;
    let approved = agent.data("outbox", json!({"id": id})).await["ref"].take();
    held(edit(&agent, &approved, &sentence(5)).await, &["edited"]);

    let elsewhere = world.sandbox.mastodon_post(world.sandbox.agent_name(Service::Mastodon), "By hand.");
    held(edit(&agent, &json!(format!("mastodon:{elsewhere}")), &sentence(6)).await, &["unknown_original"]);
}

#[tokio::test]
async fn tightening_the_setting_holds_what_was_queued_and_loosening_it_releases_nothing() {
    let (mut world, agent) = start("").await;
    strangers_post(&world, "kelp");
    world.sandbox.inject(Service::Bluesky, Fault::RateLimited(5 * MINUTE), When::next(1).writes());
    post(&agent, "bluesky", "See tides.com").await;
    post(&agent, "bluesky", "Good morning, @kelp.test").await;
    world.configure("approval.hold = ['link', 'stranger']");
    let agent = world.restart(agent).await;
    let first = agent.command(&["outbox"]).await.data()["items"][0].take();
    assert_eq!((&first["needs_approval"], &first["held_for"]), (&json!(true), &json!(["link"])));
    try_everything(&world, &agent).await;

    world.configure("approval.hold = []");
    let agent = world.restart(agent).await;
    try_everything(&world, &agent).await;
    let drafts =
        json!([{"status": "held", "held_for": ["link"]}, {"status": "held", "held_for": ["stranger"]}]);
    agent.command(&["outbox"]).await.has(json!({"items": drafts}));
    assert!(world.said(Service::Bluesky).is_empty());
}

#[tokio::test]
async fn tightening_the_setting_stops_a_resend_and_the_rest_of_a_chain_until_they_are_approved() {
    let long = Vec::from_iter((0..11).map(sentence)).join(" ");
    for (fault, when, text, published) in [
        (Fault::WriteDropped, When::always(), sentence(1), 0),
        (Fault::RateLimited(5 * MINUTE), When::next(1).after(1), long, 1),
    ] {
        let (mut world, agent) = start("").await;
        world.sandbox.inject(Service::Bluesky, fault, when.writes());
        agent.call("engage_post", json!({"platform": "bluesky", "text": text, "thread": true})).await;
        world.sandbox.heal(Service::Bluesky).unwrap();
        world.configure("approval.hold = ['post']");
        let agent = world.restart(agent).await;
        try_everything(&world, &agent).await;
        assert_eq!(world.said(Service::Bluesky).len(), published);
        agent.command(&["outbox", "approve", "1"]).await.ok();
        try_everything(&world, &agent).await;
        assert_eq!(world.said(Service::Bluesky).len(), 1 + 2 * published);
    }
}

#[tokio::test]
async fn a_dry_run_says_that_a_write_would_be_held() {
    let (mut world, agent) = start("'link', 'uninvited'").await;
    world.set("MOLTKEEPER_MODE", "dry-run");
    let agent = world.restart(agent).await;
    let tried = reply(&agent, &strangers_post(&world, "kelp"), "See tides.com").await;
    tried
        .has(json!({"status": "dry_run", "held_for": ["link", "uninvited"]}))
        .says("a dry run that would be held");
    post(&agent, "bluesky", &sentence(1)).await.has(json!({"status": "dry_run", "held_for": null}));
}

#[tokio::test]
async fn a_lost_setting_keeps_its_holds_until_the_file_names_some_or_none() {
    let (world, mut agent) = start("'post'").await;
    let file = world.home().join("config.toml");
    for (number, text) in (0..).zip([None, Some("mode = 'live'"), Some("[approval]")]) {
        text.map_or_else(|| std::fs::remove_file(&file), |text| std::fs::write(&file, text)).unwrap();
        agent = world.restart(agent).await;
        held(post(&agent, "bluesky", &sentence(number)).await, &["post"]);
        let status = agent.command(&["status"]).await.has(json!({"mode": "live", "hold": ["post"]}));
        assert_eq!(status.data()["needs_a_person"][0]["kind"], "mode_in_doubt");
        status.wording().about("hold").says("the holds are in doubt");
    }
    std::fs::write(&file, "approval.hold = []").unwrap();
    let agent = world.restart(agent).await;
    post(&agent, "bluesky", &sentence(9)).await.is("published");

    std::fs::write(&file, "approval.hold = ['posts']").unwrap();
    agent.close().await;
    world.cli(&["status"]).await.failed().says("an unknown kind of hold");
}
