//! Bluesky's moderation, and what our own account says of itself there.

use moltkeeper::sandbox::Service;
use serde_json::json;

use super::{assert_empty, inbox};
use crate::support::{Agent, Answer, Wording, World, assert_has, assert_lacks, sentence};

const US: &str = "sandbox-agent.test";

async fn thread(agent: &Agent, uri: &str) -> Answer {
    agent.call("engage_thread", json!({"ref": format!("bluesky:{uri}")})).await.succeeded()
}

/// Our post, with a reply that is only rude and five that Bluesky's app would hide once `moderate` has run.
fn unruly_thread(world: &World) -> (String, impl Fn()) {
    let sandbox = &world.sandbox;
    let ours = sandbox.bluesky_post(US, "Ask me.");
    let reply = |author: &str, text: &str| {
        sandbox.bluesky_follow(US, author);
        sandbox.bluesky_reply(author, &ours, &format!("@{US} {text}")).unwrap()
    };
    let [removed, adult, _, _, hidden] =
        ["removed", "adult", "seller", "loud", "offtopic"].map(|author| reply(author, "Unwanted words"));
    let rude = reply("brusque", "Wanted words");
    (ours, move || {
        sandbox.bluesky_label(&removed, "!hide");
        sandbox.bluesky_label(&adult, "porn");
        sandbox.bluesky_label(&sandbox.bluesky_did("seller"), "spam");
        sandbox.bluesky_mute("loud");
        sandbox.bluesky_hide_reply(&hidden).unwrap();
        sandbox.bluesky_label(&rude, "rude");
    })
}

#[tokio::test]
async fn labelled_muted_and_hidden_replies_leave_the_inbox_and_the_thread() {
    for listed_before in [false, true] {
        let world = World::with_clock().await;
        let (agent, (ours, moderate)) = (world.embed().await, unruly_thread(&world));
        if listed_before {
            inbox(&agent).await.has(json!({"total": 6}));
        }
        moderate();
        let (listing, thread) = (inbox(&agent).await, thread(&agent, &ours).await);
        let rude =
            json!({"author": "brusque.test", "labels": ["rude"], "text": format!("@{US} Wanted words")});
        for shown in
            [listing.has(json!({"total": 1})), thread.has(json!({"thread": {"withheld_replies": 5}}))]
        {
            let shown = shown.has(json!({"items": [rude]})).says("only a labelled reply is left");
            assert_lacks(&shown.text, &["Unwanted"]);
        }
    }
}

#[tokio::test]
async fn labelled_and_muted_posts_leave_feeds_and_search_and_say_why_when_asked_for() {
    let world = World::with_clock().await;
    let (agent, sandbox) = (world.embed().await, &world.sandbox);
    let [labelled, muted, _] =
        [("seller", "Unwanted words"), ("loud", "Unwanted words"), ("kind", "Wanted words")].map(
            |(author, text)| {
                sandbox.bluesky_follow(US, author);
                sandbox.bluesky_post(author, text)
            },
        );
    sandbox.bluesky_label(&labelled, "spam");
    sandbox.bluesky_mute("loud");
    for arguments in [json!({"platform": "bluesky"}), json!({"platform": "bluesky", "query": "words"})] {
        let feed = agent.ok("engage_feed", arguments).await;
        assert_has(&feed, &["Wanted words"]);
        assert_lacks(&feed, &["Unwanted"]);
    }
    for (uri, why, case) in
        [(labelled, "labelled", "withheld for a label"), (muted, "muted", "withheld for a mute")]
    {
        let shown = thread(&agent, &uri).await.has(json!({"item": {"withheld": why}})).says(case);
        assert_lacks(&shown.text, &["Unwanted"]);
    }
}

#[tokio::test]
async fn what_moderation_hides_is_a_setting() {
    let mut world = World::with_clock().await;
    world.configure("platforms.bluesky = { hidden_labels = ['rude'], hide_muted = false }");
    let (ours, moderate) = unruly_thread(&world);
    moderate();
    let shown = thread(&world.embed().await, &ours).await.text;
    assert_eq!((shown.matches("Unwanted").count(), shown.matches("Wanted").count()), (5, 0), "{shown}");
}

#[tokio::test]
async fn a_muted_thread_does_not_wait() {
    let world = World::with_clock().await;
    let (agent, uri) = (world.embed().await, world.sandbox.bluesky_mention("wrack", "and another thing"));
    inbox(&agent).await.has(json!({"total": 1}));
    world.sandbox.bluesky_mute_thread(&uri).unwrap();
    assert_empty(&agent).await;
}

#[tokio::test]
async fn an_account_closed_to_logged_out_readers_is_shown_only_with_a_login() {
    let mut world = World::with_clock().await;
    let root = world.sandbox.bluesky_post("open", "For anyone.");
    let reply = world.sandbox.bluesky_reply("private", &root, "For members.").unwrap();
    world.sandbox.bluesky_require_login("private");
    let agent = world.embed().await;
    assert_has(&thread(&agent, &root).await.text, &["For members."]);
    agent.close().await;

    world.env.retain(|name, _| !["BLUESKY_IDENTIFIER", "BLUESKY_PASSWORD"].contains(&name.as_str()));
    let agent = world.embed().await;
    let (from_above, itself) = (thread(&agent, &root).await, thread(&agent, &reply).await);
    let itself = itself.has(json!({"item": {"withheld": "login_required"}})).says("withheld without a login");
    assert_lacks(&(from_above.text + &itself.text), &["For members."]);
    let profile = agent.call("engage_profile", json!({"platform": "bluesky", "name": "private.test"})).await;
    profile.failed().says("withheld without a login");
}

#[tokio::test]
async fn someone_who_blocks_us_is_neither_followed_nor_answered() {
    let world = World::with_clock().await;
    let (agent, uri) = (world.embed().await, world.sandbox.bluesky_mention("grump", "hello"));
    world.sandbox.bluesky_block_agent("grump");
    let follow = agent.call("engage_follow", json!({"platform": "bluesky", "name": "grump.test"})).await;
    follow.failed().says("they block us");
    agent.err("engage_reply", json!({"ref": format!("bluesky:{uri}"), "text": sentence(1)})).await;
    assert_eq!(world.writes(Service::Bluesky), 0);
}

#[tokio::test]
async fn doctor_fails_while_our_account_is_deactivated() {
    let world = World::with_clock().await;
    let agent = world.embed().await;
    agent.command(&["doctor"]).await.ok();
    world.sandbox.bluesky_set_active(false);
    let doctor = agent.command(&["doctor"]).await.failed();
    let finding = doctor.report()["platforms"][2]["findings"][1].take();
    assert_eq!([&finding["verdict"], &finding["kind"]], ["fault", "unclaimed"]);
    doctor.wording().about("FAIL").says("our Bluesky account is deactivated");
    world.sandbox.bluesky_set_active(true);
    agent.command(&["doctor"]).await.ok();
}

#[tokio::test]
async fn posts_and_replies_carry_the_languages_that_are_set() {
    for (setting, langs) in [
        ("", json!(["en"])),
        ("langs = ['pt-BR', 'es']", json!(["pt-BR", "es"])),
        ("langs = []", json!(null)),
    ] {
        let mut world = World::with_clock().await;
        world.configure(&format!("[platforms.bluesky]\n{setting}"));
        let (agent, uri) = (world.embed().await, world.sandbox.bluesky_mention("wrack", "hello"));
        agent.ok("engage_post", json!({"platform": "bluesky", "text": sentence(1)})).await;
        agent.ok("engage_reply", json!({"ref": format!("bluesky:{uri}"), "text": sentence(2)})).await;
        let records = world.sandbox.published(Service::Bluesky).into_iter().map(|post| post.record.unwrap());
        assert_eq!(Vec::from_iter(records.map(|record| record["langs"].clone())), [langs.clone(), langs]);
    }
}

#[tokio::test]
async fn languages_that_bluesky_would_refuse_are_refused_at_the_start() {
    for langs in ["['English']", "['en_US']", "['en', 'de', 'fr', 'es']"] {
        let mut world = World::with_clock().await;
        world.configure(&format!("platforms.bluesky.langs = {langs}"));
        let refusal = world.builder().start().await.err().unwrap().to_string();
        Wording::of("start-up", &refusal).says("languages that Bluesky would refuse");
    }
}
