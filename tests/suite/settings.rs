//! `config.toml`, the environment and the original's credential files.

use moltkeeper::sandbox::Service;
use serde_json::json;

use crate::support::{World, assert_has, assert_lacks};

fn save(path: std::path::PathBuf, bytes: impl AsRef<[u8]>) {
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    std::fs::write(path, bytes).unwrap();
}

#[tokio::test]
async fn a_mistake_in_the_file_is_named_with_its_line() {
    let world = World::new().await;
    let mistakes = [
        ("\n[circuit]\ncooldwon = '1h'", ["line 3", "cooldwon"]),
        ("mode = 'careful'", ["`mode`", "dry-run"]),
        ("[platforms.moltbook]\ntimeout = 'soon'", ["line 2", "platforms.moltbook.timeout"]),
        ("[platforms.moltbok]\ntimeout = '5s'", ["moltbok", "no such platform"]),
        ("\nmode\u{a0}= 'approve'", ["line 2", "U+00A0"]),
        ("mode =\u{a0}'approve'", ["line 1", "U+00A0"]),
        ("[circuit]\n\u{200b}cooldown = '1h'", ["line 2", "U+200B"]),
        ("mode = \u{201c}approve\u{201d}", ["line 1", "U+201C"]),
        ("toolsets = ['chat']", ["`toolsets`", "chatr"]),
        ("conduct.max_failed_challenges = 10", ["max_failed_challenges", "1 to 8"]),
    ];
    for (text, expected) in mistakes {
        save(world.home().join("config.toml"), text);
        assert_has(&world.cli(&["status"]).await.err(), &expected);
    }
}

#[tokio::test]
async fn a_file_pasted_with_its_markdown_fence_is_told_so() {
    let world = World::new().await;
    let pasted = [
        ("```toml\nmode = 'approve'\n```\n", "line 1"),
        ("Put this in the file:\n\n  ~~~\nmode = 'approve'\n~~~", "line 3"),
        ("mode = 'approve'\r\n```\r\n", "line 2"),
    ];
    for (text, line) in pasted {
        save(world.home().join("config.toml"), text);
        assert_has(&world.cli(&["status"]).await.err(), &[line, "Markdown code fence", "Delete it"]);
    }
}

#[tokio::test]
async fn the_documented_file_is_valid() {
    let world = World::new().await;
    let example =
        include_str!("../../docs/settings.md").split("```").find_map(|block| block.strip_prefix("toml"));
    // The environment's addresses outrank those in it.
    save(world.home().join("config.toml"), example.unwrap());
    assert_has(&world.cli(&["status"]).await.ok(), &["mode live", "50 left today"]);
}

#[tokio::test]
async fn a_key_put_in_the_file_by_mistake_is_not_printed() {
    let world = World::new().await;
    let key = world.sandbox.key(Service::Moltbook);
    for text in [
        format!("[platforms.moltbook]\napi_key = '{key}'"),
        format!("mode = '{key}'"),
        format!("key = {key}"),
    ] {
        save(world.home().join("config.toml"), text);
        assert_lacks(&world.cli(&["status"]).await.err(), &[&key]);
    }
}

#[tokio::test]
async fn the_file_may_be_saved_as_windows_does() {
    let world = World::new().await;
    let text = "\u{FEFF}# Careful\r\nmode = ' Dry_Run '  \r\n[circuit]\r\ncooldown = '2 hours'\r\n";
    let utf16: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [text.as_bytes(), &utf16] {
        save(world.home().join("config.toml"), bytes);
        assert_has(&world.cli(&["status"]).await.ok(), &["mode dry-run"]);
    }
}

#[tokio::test]
async fn the_originals_credential_files_work() {
    let mut world = World::new().await;
    let mut take = |name| world.env.remove(name).unwrap();
    let files = [
        (
            ".config/moltbook/credentials.json",
            json!({"api_key": take("MOLTBOOK_API_KEY"), "agent_name": "x"}),
        ),
        ("moltbook-mcp/chatr-credentials.json", json!({"id": "agent-1", "apiKey": take("CHATR_API_KEY")})),
        (
            ".config/moltbook/bluesky.json",
            json!({"identifier": take("BLUESKY_IDENTIFIER"), "password": take("BLUESKY_PASSWORD")}),
        ),
    ];
    for (name, content) in files {
        save(world.folder().join(name), format!("\u{FEFF}{content:#}\r\n"));
    }
    assert_eq!(world.cli(&["doctor"]).await.ok().matches("logged in as").count(), 3);
}

#[tokio::test]
async fn toolsets_and_disabled_platforms_shorten_the_list() {
    let mut world = World::new().await;
    world.configure("toolsets = ['Chatr', 'moltbook', 'session']\nplatforms.chatr.enabled = false");
    let agent = world.stdio().await;
    let names = agent.tools().await.into_iter().map(|tool| tool.name).collect::<Vec<_>>().join(" ");
    assert_has(&names, &["moltbook_post", "session_begin"]);
    assert_lacks(&names, &["chatr_", "engage_", "kv_"]);
    assert_has(&agent.err("engage_inbox", json!({})).await, &["the toolset `engage` is off"]);
    assert_lacks(&agent.ok("session_begin", json!({})).await, &["chatr"]);
}
