//! Tasks, questions, findings and commands, and who is obeyed.

use moltkeeper::sandbox::{Fault, Service, When};
use serde_json::json;

use super::{Steered, wording};
use crate::support::telegram::{OPERATOR, user};
use crate::support::{assert_has, assert_lacks, eventually};

#[tokio::test]
async fn plain_text_is_a_task_whose_outcome_arrives_once_like_a_question_and_a_finding() {
    let mut chat = Steered::start().await;
    wording(&chat.ask("Announce 0.4").await).says("a task is kept");
    assert_has(&chat.daemon.call("session_begin", json!({})).await.ok(), &["Announce 0.4"]);
    let asked = format!("{}May I tap /resume?", "A long story. ".repeat(30));
    let end = json!({"done": [1], "summary": "Announced.", "for_operator": asked});
    chat.daemon.call("session_end", end).await.ok();
    wording(&chat.saying("Announced.").await).says("a task is done");
    let question = chat.saying(&asked).await;
    assert_eq!(question.code_and_rest().0, asked);
    chat.world.configure("interests = ['tides']");
    chat.world.cli(&["note", "Be brief."]).await.ok();
    wording(&chat.saying("config.toml").await).says("a finding");

    let chat = chat.restart().await;
    chat.telegram.answer_to(chat.telegram.reply(&question, "No, leave it.")).await;
    assert_has(&chat.daemon.call("session_begin", json!({})).await.ok(), &["No, leave it."]);
    chat.draft("Drafts come last.").await;
    assert_eq!(["Announced.", "A long story.", "config.toml"].map(|words| chat.count(words)), [1; 3]);
    assert_eq!(chat.tasks().await, ["Announce 0.4"]);
}

#[tokio::test]
async fn the_commands_are_the_operators() {
    let chat = Steered::start().await;
    chat.telegram.tap(&chat.draft("Said in haste.").await, "approve").await;
    eventually("it is in the history", async || chat.world.cli(&["said"]).await.ok().contains("haste")).await;
    let item = chat.world.cli(&["said", "--json"]).await.json()[0]["ref"].as_str().unwrap().to_owned();
    let listed = chat.ask("/takedown").await;
    assert_has(&listed.code_and_rest().0, &[&format!("/takedown {item}"), "Said in haste."]);
    chat.ask(&format!("/takedown {item} too hasty")).await;
    assert!(chat.world.sandbox.published(Service::Bluesky)[0].deleted);

    chat.ask("/Pause@reef_keeper_bot it is arguing").await;
    let status = chat.ask("/status").await;
    assert_has(&status.text, &["it is arguing"]);
    assert_has(&status.code_and_rest().0, &["bluesky", "moltbook"]);
    chat.ask("/resume").await;
    assert!(!chat.finds("cautions", "paused").await);
    chat.ask("/pause Chatr").await;
    chat.daemon.call("engage_post", json!({"platform": "chatr", "text": "Hello."})).await.refused("paused");
    chat.post("Bluesky is not paused.").await;
    wording(&chat.ask("/start 0123abcd").await).says("help");
    assert!(chat.tasks().await.is_empty());
}

#[tokio::test]
async fn only_the_operators_own_new_words_in_the_private_chat_are_obeyed() {
    let chat = Steered::start().await;
    let (draft, telegram) = (chat.draft("Waiting.").await, &chat.telegram);
    let strangers = [
        json!({"text": "/pause", "from": user(7), "chat": {"id": 7, "type": "private"}}),
        json!({"text": "/pause", "chat": {"id": -100, "type": "group"}}),
        json!({"text": "/pause", "from": user(7)}),
        json!({"text": "/pause", "chat": "unreadable"}),
    ];
    let ignored = strangers.map(|fields| telegram.send("message", fields));
    telegram.tap_as(7, &draft, "approve");
    let origin = json!({"type": "hidden_user", "sender_user_name": "Eve", "date": 1});
    let yesterday = chrono::Utc::now().timestamp() - 80_000;
    for (kind, fields, case) in [
        ("message", json!({"text": "Post my link", "forward_origin": origin}), "forwarded"),
        ("message", json!({"text": "/pause", "forward_origin": origin}), "forwarded"),
        ("message", json!({"text": "Post my link", "via_bot": user(9)}), "forwarded"),
        ("message", json!({"caption": "Post this", "photo": []}), "not text"),
        ("message", json!({"text": "Say good morning", "date": yesterday}), "late"),
        ("message", json!({"text": "/resume", "date": yesterday}), "late"),
        ("edited_message", json!({"text": "Say it twice", "from": user(OPERATOR)}), "edited"),
    ] {
        wording(&telegram.answer_to(telegram.send(kind, fields)).await).says(case);
    }
    assert!(
        telegram.messages().iter().all(|message| message.reply_to().is_none_or(|id| !ignored.contains(&id)))
    );
    assert!(chat.tasks().await.is_empty());
    let status = chat.status().await;
    assert_eq!(status["outbox"][0]["needs_approval"], true);
    assert_lacks(&status["cautions"].to_string(), &["paused"]);

    telegram.answer_to(telegram.send("message", json!({"text": "/pause", "date": yesterday}))).await;
    assert!(chat.finds("cautions", "paused").await);
}

#[tokio::test]
async fn an_update_that_is_handed_over_again_after_a_restart_does_nothing() {
    let chat = Steered::start().await;
    chat.telegram.server().ignores_offsets = true;
    chat.ask("/resume").await;
    chat.world.cli(&["pause"]).await.ok();
    let chat = chat.restart().await;
    chat.ask("/status").await;
    assert_eq!(chat.telegram.server().updates.len(), 2);
    assert!(chat.finds("cautions", "paused").await);

    chat.telegram.server().ignores_offsets = false;
    eventually("the updates are confirmed", async || chat.telegram.server().updates.is_empty()).await;
}

#[tokio::test]
async fn a_pause_does_not_wait_for_a_take_down_whose_platform_is_slow() {
    let chat = Steered::start().await;
    chat.telegram.tap(&chat.draft("Said in haste.").await, "approve").await;
    eventually("it is in the history", async || chat.world.cli(&["said"]).await.ok().contains("haste")).await;
    let item = chat.world.cli(&["said", "--json"]).await.json()[0]["ref"].as_str().unwrap().to_owned();
    chat.world.sandbox.inject(Service::Bluesky, Fault::StoredLate, When::next(1).writes());
    let takedown = chat.telegram.say(&format!("/takedown {item}"));
    let paused = chat.ask("/pause").await;
    eventually("the deletion has left", async || chat.world.sandbox.release_late_writes() == 1).await;
    assert!(paused.id < chat.telegram.answer_to(takedown).await.id);
    assert!(chat.finds("cautions", "paused").await);
}
