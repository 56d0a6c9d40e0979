//! Existing credentials, and Telegram's.

use moltkeeper::sandbox::Service::{Bluesky, Chatr, Moltbook};
use moltkeeper::sandbox::{Fault, When};
use serde_json::json;

use super::{config, empty_world, init, read};
use crate::support::telegram::{OPERATOR, TOKEN, Telegram};
use crate::support::{World, assert_has, assert_lacks};

#[tokio::test]
async fn a_refused_credential_is_neither_saved_nor_shown() {
    let mut world = World::new().await.with_mastodon();
    for (platform, variable) in [
        ("moltbook", "MOLTBOOK_API_KEY"),
        ("chatr", "CHATR_API_KEY"),
        ("bluesky", "BLUESKY_PASSWORD"),
        ("mastodon", "MASTODON_ACCESS_TOKEN"),
    ] {
        world.set(variable, "a-mistyped-secret");
        let said = init(&world, &format!("--platforms {platform}")).await.err();
        assert_lacks(&(said + &read(&world, "credentials.env")), &["a-mistyped-secret"]);
    }
}

#[tokio::test]
async fn a_server_that_repeats_the_password_does_not_get_it_shown() {
    let world = World::new().await;
    let password = &world.env["BLUESKY_PASSWORD"];
    let body =
        json!({"error": "AuthenticationRequired", "message": format!("{password} is wrong")}).to_string();
    world.sandbox.inject(Bluesky, Fault::Canned { status: 401, body }, When::always());
    assert_lacks(&init(&world, "--platforms bluesky").await.err(), &[password]);
}

#[tokio::test]
async fn a_key_that_cannot_be_tried_is_kept_and_so_is_the_one_that_it_replaces() {
    let mut world = World::new().await;
    init(&world, "--platforms moltbook").await.ok();
    let (old, new) = (world.sandbox.key(Moltbook), world.sandbox.add_key(Moltbook));
    world.set("MOLTBOOK_API_KEY", &new);
    world.sandbox.inject(Moltbook, Fault::Outage, When::always());
    init(&world, "--platforms moltbook").await.err();
    let lines = [format!("\nMOLTBOOK_API_KEY={new}\n"), format!("\nOLD1_MOLTBOOK_API_KEY={old}\n")];
    assert_has(&read(&world, "credentials.env"), &[&lines[0], &lines[1]]);
}

#[tokio::test]
async fn a_dry_run_does_not_show_us_as_online_on_chatr() {
    let mut world = World::new().await;
    world.configure("mode = 'dry-run'");
    init(&world, "--platforms chatr").await.ok();
    assert!(world.sandbox.requests(Chatr).iter().all(|request| request.method == "GET"));
}

#[tokio::test]
async fn in_the_sandbox_it_leaves_the_accounts_alone() {
    let world = World::new().await;
    world.cli(&["--sandbox", "init", "--interests", "tides"]).await.ok();
    assert_has(&read(&world, "sandbox/config.toml"), &["tides"]);
    assert_eq!(read(&world, "sandbox/credentials.env") + &read(&world, "credentials.env"), "");
    assert!(world.sandbox.requests(Moltbook).is_empty());
}

#[tokio::test]
async fn a_script_names_the_telegram_chat_since_it_cannot_pair() {
    let (mut world, telegram) = (empty_world().await, Telegram::start().await);
    let flags = format!("--platforms chatr --register chatr --name reef --telegram-url {}", telegram.url);
    world.set("TELEGRAM_BOT_TOKEN", "4242:a-mistyped-token");
    let said = init(&world, &format!("{flags} --telegram-chat {OPERATOR}")).await.err();
    assert_lacks(&(said + &read(&world, "credentials.env")), &["a-mistyped-token"]);

    world.set("TELEGRAM_BOT_TOKEN", TOKEN);
    assert_has(&init(&world, &flags).await.err(), &["--telegram-chat"]);
    assert_eq!(config(&world)["telegram"], json!(null));
    world.env.remove("TELEGRAM_BOT_TOKEN");
    assert_lacks(&init(&world, &format!("{flags} --telegram-chat {OPERATOR}")).await.ok(), &[TOKEN]);
    assert_eq!(config(&world)["telegram"], json!({"chat_id": OPERATOR, "base_url": telegram.url}));

    init(&world, "--telegram no").await.ok();
    assert_eq!(config(&world)["telegram"], json!(null));
}
