//! Outages, limits, and a bot that cannot be used.

use std::process::Stdio;
use std::time::Duration;

use moltkeeper::sandbox::{Fault, Service, When};
use serde_json::json;

use super::{Steered, wording};
use crate::support::telegram::{BOT_NAME, TOKEN, Telegram};
use crate::support::{Daemon, World, assert_has, assert_lacks, eventually};

#[tokio::test]
async fn after_an_outage_and_a_restart_what_still_waits_is_sent_once() {
    let chat = Steered::start().await;
    chat.telegram.server().failing.push(("", 502));
    chat.post("Decided meanwhile.").await;
    chat.post("Still waiting.").await;
    chat.comes_to_find("cautions", "telegram_outage", true).await;
    chat.world.cli(&["outbox", "reject", "1"]).await.ok();
    let chat = chat.restart().await;
    chat.telegram.server().failing.clear();

    chat.telegram.tap(&chat.saying("Still waiting.").await, "approve").await;
    eventually("it is published", async || chat.world.said(Service::Bluesky) == ["Still waiting."]).await;
    chat.comes_to_find("cautions", "telegram_outage", false).await;
    assert_eq!(["Decided meanwhile.", "Still waiting."].map(|words| chat.count(words)), [0, 1]);
}

#[tokio::test]
async fn the_wait_that_telegram_asks_for_is_kept() {
    let chat = Steered::start().await;
    let tries = || {
        let requests = chat.telegram.server().requests.clone();
        Vec::from_iter(requests.into_iter().filter(|(method, _)| method == "sendMessage").map(|(_, at)| at))
    };
    chat.telegram.server().failing.push(("sendMessage", 429));
    chat.post("Not so fast.").await;
    eventually("it has tried twice", async || tries().len() > 1).await;
    chat.telegram.server().failing.clear();
    chat.saying("Not so fast.").await;
    assert!(tries().windows(2).all(|pair| pair[1] - pair[0] >= Duration::from_secs(3)));
}

#[tokio::test]
async fn a_blocked_bot_and_a_second_poller_need_a_person_and_fail_the_doctor() {
    let chat = Steered::start().await;
    chat.world.cli(&["doctor"]).await.wording().about(BOT_NAME).says("Telegram works");
    chat.telegram.server().failing.push(("send", 403));
    chat.post("Nobody hears this.").await;
    chat.comes_to_find("needs_a_person", "telegram", true).await;
    chat.world.cli(&["doctor"]).await.failed().wording().about("telegram.chat_id").says("the bot is blocked");
    chat.world.cli(&["outbox", "reject", "1"]).await.ok();
    chat.telegram.server().failing.clear();
    chat.comes_to_find("needs_a_person", "telegram", false).await;

    let client = reqwest::Client::builder().no_proxy().build().unwrap();
    client
        .post(format!("{}/bot{TOKEN}/getUpdates", chat.telegram.url))
        .json(&json!({}))
        .send()
        .await
        .unwrap();
    chat.comes_to_find("needs_a_person", "telegram_conflict", true).await;
    chat.world.cli(&["doctor"]).await.failed();
    chat.ask("/status").await;
    assert!(!chat.finds("needs_a_person", "telegram_conflict").await);
}

#[tokio::test]
async fn a_wrong_token_needs_a_person_and_is_in_no_log_or_result() {
    let (mut world, token) = (World::new().await, "4242:this-one-was-revoked");
    let telegram = Telegram::paired_with(&mut world).await;
    world.set("TELEGRAM_BOT_TOKEN", token);
    world.set("RUST_LOG", "trace");
    let log = world.folder().join("serve.log");
    let mut serve = world.program();
    serve.args(["serve", "--listen", "127.0.0.1:0"]).stdout(Stdio::null());
    let _serving = serve.stderr(std::fs::File::create(&log).unwrap()).spawn().unwrap();
    eventually("it has tried again", async || telegram.server().requests.len() > 2).await;
    world.env.remove("RUST_LOG");

    let status = world.cli(&["status", "--json"]).await.json();
    assert_eq!(status["needs_a_person"][0]["kind"], "telegram");
    let doctor = world.cli(&["doctor"]).await.failed();
    doctor.wording().about("@BotFather").says("Telegram refuses the token");
    let log = std::fs::read_to_string(log).unwrap();
    assert_has(&log, &["BadToken"]);
    assert_lacks(&format!("{log}{status}{}", doctor.text), &["revoked"]);
    world
        .cli(&["call", "engage_post", "platform=chatr", &format!("text=It is {token}")])
        .await
        .refused("secret");
}

#[tokio::test]
async fn a_missing_token_needs_a_person_and_a_group_is_no_chat_to_obey() {
    let mut world = World::new().await;
    world.configure(&Telegram::start().await.settings());
    let daemon = Daemon::start(&world).await;
    assert_eq!(world.cli(&["status", "--json"]).await.json()["needs_a_person"][0]["kind"], "telegram");
    daemon.stop().await;
    world.configure("telegram.chat_id = -100");
    assert_has(&world.cli(&["doctor"]).await.err(), &["telegram.chat_id"]);
}

#[tokio::test]
async fn the_sandbox_uses_telegram_only_if_its_own_settings_say_so() {
    let mut world = World::new().await;
    let telegram = Telegram::paired_with(&mut world).await;
    let daemon = Daemon::start_with(&world, &["--sandbox"]).await;
    world.cli(&["doctor", "--sandbox"]).await;
    daemon.stop().await;
    assert!(telegram.server().requests.is_empty());

    std::fs::write(world.home().join("sandbox/config.toml"), telegram.settings()).unwrap();
    let _daemon = Daemon::start_with(&world, &["--sandbox"]).await;
    telegram.answer_to(telegram.say("/status")).await;
}

#[tokio::test]
async fn another_bot_or_chat_is_told_all_that_waits() {
    let chat = Steered::start().await;
    chat.draft("For whoever listens.").await;
    chat.ask("/status").await;
    let Steered { daemon, mut world, .. } = chat;
    daemon.stop().await;
    let telegram = Telegram::paired_with(&mut world).await;
    world.configure("telegram.chat_id = 7");
    let chat = Steered { daemon: Daemon::start(&world).await, telegram, world };
    chat.comes_to_find("needs_a_person", "telegram", true).await;

    let Steered { daemon, mut world, telegram } = chat;
    daemon.stop().await;
    world.configure(&telegram.settings());
    let chat = Steered { daemon: Daemon::start(&world).await, telegram, world };
    chat.saying("For whoever listens.").await;
    // This stand-in numbers its updates from the same start as the first.
    chat.ask("/status").await;
}

#[tokio::test]
async fn an_order_that_a_crash_cut_off_is_not_repeated_and_the_operator_is_told() {
    let chat = Steered::start().await;
    chat.world.sandbox.inject(Service::Moltbook, Fault::Hang, When::always());
    let asked = || chat.world.sandbox.requests(Service::Moltbook).len();
    let before = asked();
    let order = chat.telegram.say(&format!("/takedown moltbook:{}", chat.world.some_post()));
    eventually("the order is under way", async || asked() > before).await;
    chat.world.kill_owner().await;
    let Steered { daemon, telegram, world } = chat;
    daemon.exit().await;
    world.sandbox.heal(Service::Moltbook).unwrap();

    let chat = Steered { daemon: Daemon::start(&world).await, telegram, world };
    chat.ask("/status").await;
    let messages = chat.telegram.messages();
    wording(&messages[0]).says("cut off");
    assert!(messages.iter().all(|message| message.reply_to() != Some(order)));
}
