//! Private messages' words do not reach Telegram.

use moltkeeper::sandbox::Visibility;
use serde_json::json;

use super::{Steered, wording};
use crate::mastodon::mention;
use crate::support::telegram::{OPERATOR, TOKEN};
use crate::support::{World, assert_has, assert_lacks, eventually};

const SECRET: &str =
    "I have not told anyone yet, but I am leaving the harbour office in March to join a rival firm.";

#[tokio::test]
async fn a_private_draft_comes_without_words_and_can_be_rejected_but_not_approved() {
    let chat = Steered::in_world(World::new().await.with_mastodon()).await;
    let item = mention(&chat.world, "ada", Visibility::Direct, SECRET);
    chat.daemon.call("engage_inbox", json!({})).await.ok();
    chat.daemon.call("engage_reply", json!({"ref": item, "text": "Good luck in spring."})).await.ok();
    let draft = chat.saying("ada").await;
    wording(&draft).says("a private reply");
    assert_eq!(draft.buttons(), ["reject"]);
    chat.telegram.tap_as(OPERATOR, &draft, "approve");
    let choice = chat.telegram.answer_to(chat.telegram.reply(&draft, "leave her be")).await;
    assert_eq!(choice.buttons(), ["reject"]);
    assert_eq!(chat.status().await["outbox"][0]["needs_approval"], true);
    chat.telegram.tap(&choice, "reject").await;
    assert_eq!(chat.status().await["outbox"], json!([]));
    assert_lacks(&format!("{:?}", chat.telegram.messages()), &["harbour", "spring"]);
    assert_has(&chat.world.cli(&["forget", "ada"]).await.ok(), &["Telegram"]);
}

#[tokio::test]
async fn private_words_and_credentials_are_left_out_of_every_message_whatever_the_settings() {
    let mut world = World::new().await.with_mastodon();
    world.configure("conduct.keep_private_words = false\nsecurity.secrets = 'warn'");
    let chat = Steered::in_world(world).await;
    mention(&chat.world, "ada", Visibility::Direct, SECRET);
    chat.ask("See what is new").await;
    chat.daemon.call("session_begin", json!({})).await.ok();
    chat.post(&format!("News: {SECRET}")).await;
    chat.post(&format!("The token is {TOKEN}")).await;
    let end = json!({"done": [1], "summary": SECRET, "for_operator": format!("Ada wrote: {SECRET}")});
    chat.daemon.call("session_end", end).await.ok();

    chat.saying("The token is").await;
    chat.ask("/status").await;
    // The task's answer, two drafts, the outcome, the question and the status.
    eventually("all has arrived", async || chat.telegram.messages().len() == 6).await;
    let messages = chat.telegram.messages();
    assert_lacks(&format!("{messages:?}"), &["harbour", TOKEN]);
    assert_eq!(Vec::from_iter(messages.iter().flat_map(|message| message.buttons())), ["reject", "reject"]);
    wording(messages.iter().find(|message| !message.buttons().is_empty()).unwrap())
        .says("repeats private words");
}
