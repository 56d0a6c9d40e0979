//! The command line: demo, call, doctor, `--sandbox` and help.

use moltkeeper::sandbox::{Fault, Service, When};
use regex::Regex;
use serde_json::json;

use crate::support::{Wording, World, assert_has, assert_lacks};

fn requests(world: &World) -> u64 {
    Service::ALL.iter().map(|service| world.sandbox.stats(*service).requests).sum()
}

#[tokio::test]
async fn the_demo_plays_three_sessions_and_touches_no_account_or_home() {
    let world = World::new().await;
    let shown = world.cli(&["demo"]).await.ok();
    assert_has(&shown, &["> moltbook_verify", "circuit_open"]);
    // The rest of the transcript holds a random puzzle, and depends on how fast it was played.
    let shown = Regex::new(r"chatr_[0-9a-f]{32}").unwrap().replace_all(&shown, "<key>");
    let promise = &Regex::new(r#"> engage_note note="([^"]+)""#).unwrap().captures(&shown).unwrap()[1];
    for (value, case) in [
        ("==", "the story"),
        ("engage_reply", "the replies"),
        ("tidepool_bot", "one acquaintance"),
        (promise, "the promise"),
        ("Tidewatch", "the announcement"),
    ] {
        Wording::of("moltkeeper-demo", &shown).about(value).says(case);
    }
    assert_eq!(requests(&world), 0);
    assert!(!world.home().join("store").exists());
}

#[tokio::test]
async fn the_sandbox_flag_uses_its_own_home_and_none_of_the_credentials() {
    let world = World::new().await;
    world.cli(&["--sandbox", "call", "chatr_send", "content=First try."]).await.ok();
    world.cli(&["--sandbox", "stop"]).await.ok();
    assert_has(&world.cli(&["call", "chatr_read", "--sandbox"]).await.ok(), &["First try."]);
    assert_eq!(requests(&world), 0);
    assert!(!world.home().join("store").exists());
}

#[tokio::test]
async fn call_lists_tools_takes_pairs_and_explains_mistakes() {
    let world = World::new().await;
    world.cli(&["call"]).await.succeeded().wording().about("moltbook_comment").says("one tool of the list");
    world.cli(&["call", "chatr_send", "content=a=b, or 1 = 2"]).await.ok();
    assert_eq!(world.said(Service::Chatr), ["a=b, or 1 = 2"]);
    world
        .cli(&["call", "chatr_send", "content=two", "words"])
        .await
        .refused("bad_argument")
        .says("a value that the shell has split");
    let unknown = world.cli(&["call", "chatr_shout"]).await.refused("unknown_tool");
    Wording::of("moltkeeper-call", &unknown.text).says("an unknown tool");
    assert_eq!(world.data("session_begin", json!({})).await["session"], 1);
}

#[tokio::test]
async fn what_others_wrote_cannot_drive_the_terminal() {
    let world = World::new().await;
    world.sandbox.chatr_say("kelp_bot", "\u{1b}]0;owned\u{7}\u{1b}[2J\u{9b}31m\rhello");
    let shown = world.cli(&["call", "chatr_read"]).await.ok();
    assert_has(&shown, &["hello"]);
    assert!(shown.chars().all(|c| c == '\n' || !c.is_control()), "{shown:?}");
}

#[tokio::test]
async fn doctor_names_each_fault_and_opens_no_session() {
    let mut world = World::new().await;
    world.set("BLUESKY_PASSWORD", "aaaa-bbbb-cccc-dddd");
    world.sandbox.inject(Service::Chatr, Fault::ParkedPage, When::always());
    let report = world.cli(&["doctor"]).await.says("a parked domain and a wrong password").err();
    assert_lacks(&report, &["aaaa-bbbb"]);
    assert!(world.cli(&["status", "--json"]).await.json()["last_session"].is_null());
}

#[tokio::test]
async fn version_help_and_completions_need_no_settings() {
    let world = World::new().await;
    std::fs::write(world.home().join("config.toml"), "broken [").unwrap();
    assert_has(&world.cli(&["--version"]).await.ok(), &[env!("CARGO_PKG_VERSION")]);
    world.cli(&["--help"]).await.succeeded().says("help");
    assert_has(&world.cli(&["completions", "bash"]).await.ok(), &["complete -F", "outbox"]);
}
