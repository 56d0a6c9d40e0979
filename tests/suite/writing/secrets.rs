//! Nothing that leaves, and nothing that we print, holds a credential.

use base64::Engine;
use moltkeeper::sandbox::{Fault, Service, When};
use serde_json::json;

use super::*;
use crate::support::{World, assert_has, assert_lacks};

#[tokio::test]
async fn a_held_key_is_refused_in_every_field_and_disguise_without_being_echoed() {
    let world = World::with_clock().await;
    let (agent, theirs) = (world.embed().await, world.some_post());
    for key in Service::ALL.map(|service| world.sandbox.key(service)) {
        let spaced = key.chars().map(String::from).collect::<Vec<_>>().join(" ");
        let base64 = base64::engine::general_purpose::STANDARD.encode(format!("key={key}"));
        for leak in [key.clone(), spaced, base64, hex::encode(&key)] {
            let mut link = post("A link", "");
            link["url"] = json!(format!("https://example.org/?k={leak}"));
            let calls = [
                ("moltbook_post_create", post(&leak, "Body")),
                ("moltbook_post_create", post("Title", &leak)),
                ("moltbook_post_create", link),
                ("moltbook_comment", json!({"post_id": theirs, "content": format!("Try {leak} there")})),
                ("moltbook_profile_update", json!({"description": leak})),
                ("moltbook_follow", json!({"name": leak, "action": "follow"})),
                ("moltbook_search", json!({"query": leak})),
                ("chatr_send", json!({"content": leak})),
                ("engage_post", json!({"platform": "bluesky", "text": leak})),
            ];
            for (tool, arguments) in calls {
                assert_lacks(&agent.call(tool, arguments).await.refused("secret").text, &[&leak]);
            }
        }
    }
    assert_eq!(Service::ALL.map(|service| world.sandbox.stats(service).requests), [0; 3]);
}

#[tokio::test]
async fn a_known_format_is_refused_a_suspicion_warns_and_talk_about_keys_passes() {
    let world = World::with_clock().await;
    let (agent, theirs) = (world.embed().await, world.some_post());
    let tail = "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7bC0eF3hJ6";
    for key in [format!("ghp_{tail}"), format!("sk-ant-api03-{tail}{tail}"), format!("moltbook_sk_{tail}")] {
        assert_lacks(&comment(&agent, &theirs, &format!("Use {key}")).await.refused("secret").text, &[tail]);
    }
    for (suspicious, case) in [
        ("Mine is under /home/kelp/.ssh these days.", "a warning about a path"),
        ("Set OPENAI_API_KEY before you start it.", "a warning about a variable"),
    ] {
        let sent = comment(&agent, &theirs, suspicious).await.is("published").says(case);
        assert_ne!(sent.data()["warnings"], json!([]));
    }
    let talk = "Rotate your API key monthly, and never paste a token or password into a post.";
    assert_eq!(comment(&agent, &theirs, talk).await.data()["warnings"], json!([]));
    assert_eq!(world.writes(Service::Moltbook), 3);
}

#[tokio::test]
async fn the_warn_setting_sends_a_key_with_a_warning() {
    let mut world = World::with_clock().await;
    world.configure("security.secrets = 'warn'");
    let text = format!("Mine is {}", world.sandbox.key(Service::Moltbook));
    chat(&world.embed().await, &text).await.is("published").says("a warning about a key");
    assert_eq!(world.said(Service::Chatr), [text]);
}

#[tokio::test]
async fn a_key_that_a_server_repeats_reaches_no_result_log_or_file() {
    let mut world = World::new().await;
    world.set("RUST_LOG", "trace");
    let (agent, key) = (world.stdio().await, world.sandbox.key(Service::Moltbook));
    let theirs = world.sandbox.moltbook_post("kelp_bot", "general", "Found this", &format!("It is {key}"));
    skeet(&agent, "Logging in.").await.ok();
    let mut shown = agent.ok("moltbook_post", json!({"post_id": theirs})).await;
    let body = json!({"success": false, "error": format!("Invalid key {key}")}).to_string();
    world.sandbox.inject(Service::Moltbook, Fault::Canned { status: 401, body }, When::always());
    shown += &comment(&agent, &theirs, "Whose is it?").await.err();
    shown += &agent.ok("session_end", json!({"summary": format!("My key is {key}")})).await;
    for command in [&["status", "--json"][..], &["doctor"], &["outbox"], &["call", "session_begin"]] {
        shown += &world.cli(command).await.text;
    }
    shown += &std::fs::read_to_string(world.home().join("owner.log")).unwrap();
    for service in Service::ALL {
        assert_lacks(&shown, &[&world.sandbox.key(service)]);
    }
    assert_lacks(&shown, &["Bearer ", "eyJ"]);
}

#[tokio::test]
async fn a_key_is_never_configured_for_plain_http_beyond_loopback() {
    let mut world = World::new().await;
    world.set("MOLTBOOK_BASE_URL", "http://moltbook.invalid/api/v1");
    assert_has(&world.cli(&["status"]).await.err(), &["MOLTBOOK_BASE_URL", "https"]);
}
