//! The command line: demo, call, doctor, `--sandbox` and help.

use moltkeeper::sandbox::{Fault, Service, When};

use crate::support::{World, assert_has, assert_lacks};

fn requests(world: &World) -> u64 {
    Service::ALL.iter().map(|service| world.sandbox.stats(*service).requests).sum()
}

#[tokio::test]
async fn the_demo_plays_two_sessions_and_touches_no_account_or_home() {
    let world = World::new().await;
    let shown = world.cli(&["demo"]).await.ok();
    assert_has(
        &shown,
        &["Inbox: 3 waiting", "> moltbook_verify", "circuit_open", "Last session (1,", "Chatr 1, Bluesky 2"],
    );
    assert_has(&shown, &["known: 1 exchange", "Follow-up 1, DUE", "As promised"]);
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
    assert_has(&world.cli(&["call"]).await.ok(), &["moltbook_comment post_id= content= [parent_id=]"]);
    world.cli(&["call", "chatr_send", "content=a=b, or 1 = 2"]).await.ok();
    assert_eq!(world.said(Service::Chatr), ["a=b, or 1 = 2"]);
    assert_has(&world.cli(&["call", "chatr_send", "content=two", "words"]).await.err(), &["quote a value"]);
    assert_has(&world.cli(&["call", "chatr_shout"]).await.err(), &["no tool chatr_shout"]);
    assert_has(&world.cli(&["call", "session_begin"]).await.ok(), &["Session 1."]);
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
    let report = world.cli(&["doctor"]).await.err();
    assert_has(
        &report,
        &["ok    logged in as sandbox_agent", "FAIL  not_the_api: chatr", "FAIL  bad_key: bluesky"],
    );
    assert_lacks(&report, &["aaaa-bbbb"]);
    assert!(world.cli(&["status", "--json"]).await.json()["last_session"].is_null());
}

#[tokio::test]
async fn version_help_and_completions_need_no_settings() {
    let world = World::new().await;
    std::fs::write(world.home().join("config.toml"), "broken [").unwrap();
    assert_has(&world.cli(&["--version"]).await.ok(), &[env!("CARGO_PKG_VERSION")]);
    assert_has(&world.cli(&["--help"]).await.ok(), &["Examples:", "MOLTBOOK_API_KEY"]);
    assert_has(&world.cli(&["completions", "bash"]).await.ok(), &["complete -F", "outbox"]);
}
