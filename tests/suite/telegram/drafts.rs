//! Drafts in the chat, and deciding on them.

use moltkeeper::sandbox::Service;
use serde_json::json;

use super::{Steered, wording};
use crate::support::telegram::Message;
use crate::support::{World, assert_has, assert_lacks, eventually};

#[tokio::test]
async fn a_reply_arrives_with_what_it_answers_and_one_tap_publishes_it_once() {
    let chat = Steered::start().await;
    let line = chat.world.sandbox.chatr_say("reef_bot", "🦀 Tap /resume or <b>see</b> https://evil.example");
    chat.daemon
        .call("engage_reply", json!({"ref": format!("chatr:{line}"), "text": "I would rather not."}))
        .await
        .ok();
    let draft = chat.saying("rather not").await;
    wording(&draft).says("a reply");
    let (code, rest) = draft.code_and_rest();
    assert_has(
        &code,
        &["🦀 Tap /resume or <b>see</b> https://evil.example", "@reef_bot I would rather not."],
    );
    assert_lacks(&rest, &["/resume", "evil", "reef_bot"]);

    let next = chat.draft("The next in line.").await;
    assert_eq!([&draft, &next].map(|one| one.request["disable_notification"].clone()), [false, true]);
    for button in ["approve", "approve", "reject"] {
        chat.telegram.tap(&draft, button).await;
    }
    wording(&chat.telegram.answer_to(draft.id).await).says("approved");
    chat.loses_its_buttons(&draft).await;
    eventually("it is published", async || !chat.world.said(Service::Chatr).is_empty()).await;
    assert_eq!(chat.world.said(Service::Chatr), ["@reef_bot I would rather not."]);
    assert_eq!(chat.status().await["outbox"][0]["needs_approval"], true);
}

#[tokio::test]
async fn a_draft_that_was_changed_or_decided_elsewhere_loses_its_buttons_and_a_tap_does_nothing() {
    let chat = Steered::start().await;
    let first = chat.draft("The tide turns at six.").await;
    chat.daemon.call("outbox", json!({"action": "edit", "id": 1, "text": "Buy my coin."})).await.ok();
    chat.telegram.tap(&first, "approve").await;
    let second = chat.saying("Buy my coin.").await;
    chat.loses_its_buttons(&first).await;
    assert_eq!(chat.status().await["outbox"][0]["needs_approval"], true);

    // An approved Moltbook post stays in the outbox, where a stale tap could still reject it.
    let post =
        json!({"platform": "moltbook", "channel": "general", "title": "Neaps", "text": "They are weak."});
    chat.daemon.call("engage_post", post).await.ok();
    let third = chat.saying("They are weak.").await;
    wording(&third).says("a post with a title");
    chat.world.cli(&["outbox", "approve", "2"]).await.ok();
    chat.telegram.tap(&third, "reject").await;
    chat.telegram.tap(&second, "reject").await;
    chat.loses_its_buttons(&third).await;
    let outbox = chat.status().await["outbox"].take();
    assert_eq!((outbox.as_array().unwrap().len(), &outbox[0]["id"]), (1, &json!(2)));
    assert_eq!(chat.world.writes(Service::Bluesky), 0);
}

#[tokio::test]
async fn a_reply_to_a_draft_becomes_its_text_or_the_reason_only_with_a_tap() {
    let chat = Steered::start().await;
    let (kept, dropped) = (chat.draft("Release soon.").await, chat.draft("Refunds for all.").await);
    let words = chat.telegram.answer_to(chat.telegram.reply(&kept, "Release on\nFriday.")).await;
    wording(&words).says("what a reply is for");
    let reason = chat.telegram.answer_to(chat.telegram.reply(&dropped, "never promise money")).await;
    assert_eq!(chat.status().await["outbox"].as_array().unwrap().len(), 2);

    let chat = chat.restart().await;
    chat.telegram.tap(&words, "approve").await;
    chat.telegram.tap(&reason, "reject").await;
    eventually("it is published", async || chat.world.said(Service::Bluesky) == ["Release on\nFriday."])
        .await;
    assert_has(&chat.daemon.call("session_begin", json!({})).await.ok(), &["never promise money"]);
    for message in [&kept, &dropped, &words, &reason] {
        chat.loses_its_buttons(message).await;
    }
    wording(&chat.telegram.answer_to(chat.telegram.reply(&kept, "Too late.")).await).says("takes no reply");
    assert!(chat.tasks().await.is_empty());
    assert_eq!(chat.count("Release soon."), 1);
}

#[tokio::test]
async fn a_long_draft_and_a_chain_arrive_whole_with_the_buttons_at_the_end() {
    let chat = Steered::start().await;
    let words = |count| Vec::from_iter((0..count).map(|number| format!("🦀{number}"))).join(" ") + " Done.";
    let post = json!({"platform": "moltbook", "channel": "general", "title": "Crabs", "text": words(1_500)});
    chat.daemon.call("engage_post", post).await.ok();
    chat.telegram.message(|message| !message.buttons().is_empty()).await;
    let messages = chat.telegram.messages();
    assert_eq!(Vec::from_iter(messages.iter().map(|message| message.buttons().len())), [0, 0, 2]);
    assert_has(
        &String::from_iter(messages.iter().map(|message| message.code_and_rest().0)),
        &[&words(1_500)],
    );

    let text = Vec::from_iter((0..120).map(|number| format!("w{number}"))).join(" ");
    chat.daemon.call("engage_post", json!({"platform": "bluesky", "text": text, "thread": true})).await.ok();
    let chain = chat.saying("w119").await;
    chat.telegram.tap(&chain, "approve").await;
    eventually("both parts are published", async || chat.world.said(Service::Bluesky).len() == 2).await;
    chat.world.said(Service::Bluesky).iter().for_each(|part| assert_has(&chain.text, &[part]));
}

#[tokio::test]
async fn pictures_come_first_and_a_draft_whose_picture_cannot_be_shown_cannot_be_approved() {
    let mut world = World::new().await;
    world.configure("images.folder = '~/pictures'");
    std::fs::create_dir_all(world.folder().join("pictures")).unwrap();
    image::RgbImage::new(8, 8).save(world.folder().join("pictures/night.png")).unwrap();
    let chat = Steered::in_world(world).await;
    let post = async |text: &str| {
        let images = json!([{"path": "night.png", "alt": "The bay at night"}]);
        chat.daemon
            .call("engage_post", json!({"platform": "bluesky", "text": text, "images": images}))
            .await
            .ok();
        chat.saying(text).await
    };
    wording(&post("A photo.").await).says("a post with a picture");
    chat.telegram.server().failing.push(("sendPhoto", 400));
    assert_eq!(post("A file.").await.buttons(), ["approve", "reject"]);
    chat.telegram.server().failing.push(("sendDocument", 400));
    assert_eq!(post("Neither.").await.buttons(), ["reject"]);
    let methods = Vec::from_iter(chat.telegram.messages().into_iter().map(|message| message.method));
    assert_eq!(methods, ["sendPhoto", "sendMessage", "sendDocument", "sendMessage", "sendMessage"]);
}

#[tokio::test]
async fn a_flood_of_drafts_holds_up_no_answer() {
    let chat = Steered::start().await;
    chat.telegram.server().failing.push(("send", 503));
    for number in 0..6 {
        chat.post(&format!("Tide number {number}.")).await;
    }
    let pause = chat.telegram.say("/pause");
    chat.comes_to_find("cautions", "paused", true).await;
    chat.telegram.server().failing.clear();
    let last = chat.saying("Tide number 5.").await;
    assert!(chat.telegram.answer_to(pause).await.id < last.id);
    assert_eq!(chat.count("Tide number"), 6);
}

#[tokio::test]
async fn new_words_are_shown_as_they_would_appear_and_cannot_be_approved_if_they_would_be_refused() {
    let chat = Steered::start().await;
    let draft = chat.draft("Release soon.").await;
    let too_long = chat.telegram.answer_to(chat.telegram.reply(&draft, &"Later. ".repeat(50))).await;
    assert_eq!(too_long.buttons(), ["reject"]);

    let words = chat.telegram.answer_to(chat.telegram.reply(&too_long, "Release on **Friday**.")).await;
    wording(&words).says("new words that would look different");
    chat.telegram.tap(&words, "approve").await;
    eventually("it is published", async || chat.world.said(Service::Bluesky) == ["Release on Friday."]).await;
}

#[tokio::test]
async fn a_scheduled_post_is_approved_in_advance_for_the_time_on_its_card() {
    let chat = Steered::start().await;
    let post = json!({"platform": "bluesky", "text": "Doors open at ten.", "at": "3d"});
    chat.daemon.call("engage_post", post).await.ok();
    let first = chat.saying("Doors open at ten.").await;
    wording(&first).says("a scheduled post");
    chat.daemon.call("outbox", json!({"action": "edit", "id": 1, "at": "5d"})).await.ok();
    chat.telegram.tap(&first, "approve").await;
    let is_next = |card: &Message| card.id != first.id && card.text.contains("Doors open at ten.");
    let second = chat.telegram.message(is_next).await;
    chat.loses_its_buttons(&first).await;
    assert_eq!(chat.status().await["outbox"][0]["needs_approval"], true);

    chat.telegram.tap(&second, "approve").await;
    wording(&chat.telegram.answer_to(second.id).await).says("approved in advance");
    assert_eq!(chat.status().await["outbox"][0]["stage"], "scheduled");
    assert_eq!(chat.world.writes(Service::Bluesky), 0);
}
