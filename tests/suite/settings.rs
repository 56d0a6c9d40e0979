//! `config.toml`, the environment and the original's credential files.

use moltkeeper::sandbox::Service;
use serde_json::json;

use crate::desk::shell_status;
use crate::support::{Wording, World, assert_has, assert_lacks};

fn save(path: std::path::PathBuf, bytes: impl AsRef<[u8]>) {
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    std::fs::write(path, bytes).unwrap();
}

#[tokio::test]
async fn a_mistake_in_the_file_is_named_with_its_line() {
    let world = World::new().await;
    let mistakes = [
        ("\n[circuit]\ncooldwon = '1h'", "a misspelt key"),
        ("mode = 'careful'", "an unknown mode"),
        ("[approval]\nhold = []\nmode = 'approve'", "a key that was added below a table"),
        ("[budget]\nruns_per_day = 9\n\n[budget]\nhours = '07:00-23:00'", "a table that was pasted twice"),
        ("[platforms.moltbook]\ntimeout = 'soon'", "a word in place of a duration"),
        ("[platforms.moltbok]\ntimeout = '5s'", "a misspelt platform"),
        ("\nmode\u{a0}= 'approve'", "a no-break space after a key"),
        ("mode =\u{a0}'approve'", "a no-break space before a value"),
        ("[circuit]\n\u{200b}cooldown = '1h'", "a zero-width space"),
        ("mode = \u{201c}approve\u{201d}", "curly quotes"),
        ("toolsets = ['chat']", "an unknown toolset"),
        ("conduct.max_failed_challenges = 10", "a number out of range"),
    ];
    for (text, case) in mistakes {
        save(world.home().join("config.toml"), text);
        Wording::of("config", &world.cli(&["status"]).await.err()).says(case);
    }
}

#[tokio::test]
async fn a_file_pasted_with_its_markdown_fence_is_told_so() {
    let world = World::new().await;
    let pasted = [
        ("```toml\nmode = 'approve'\n```\n", "a fence at the start"),
        ("Put this in the file:\n\n  ~~~\nmode = 'approve'\n~~~", "a fence after an introduction"),
        ("mode = 'approve'\r\n```\r\n", "a fence at the end"),
    ];
    for (text, case) in pasted {
        save(world.home().join("config.toml"), text);
        Wording::of("config", &world.cli(&["status"]).await.err()).says(case);
    }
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
        assert_eq!(shell_status(&world).await.data["mode"], "dry-run");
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
    world.cli(&["doctor"]).await.succeeded().says("three logins work");
}

#[tokio::test]
async fn toolsets_and_disabled_platforms_shorten_the_list() {
    let mut world = World::new().await;
    world.configure("toolsets = ['Chatr', 'moltbook', 'session']\nplatforms.chatr.enabled = false");
    let agent = world.stdio().await;
    let names = agent.tools().await.into_iter().map(|tool| tool.name).collect::<Vec<_>>().join(" ");
    assert_has(&names, &["moltbook_post", "session_begin"]);
    assert_lacks(&names, &["chatr_", "engage_", "kv_"]);
    agent.call("engage_inbox", json!({})).await.failed().says("its toolset is left out of the settings");
    assert_lacks(&agent.ok("session_begin", json!({})).await, &["chatr"]);
}
