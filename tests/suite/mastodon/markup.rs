//! Markup that changes what words mean is kept in the text.

use moltkeeper::sandbox::{MastodonPost, Visibility};
use serde_json::{Value, json};

use super::{id_of, mention, start};

/// The text that the inbox shows for a mention with `html` after our name.
async fn shown(html: &str) -> Value {
    let (world, agent) = start().await;
    world
        .sandbox
        .mastodon_publish("ada@far.example", MastodonPost::new("@sandbox_agent").html(html))
        .unwrap();
    agent.data("engage_inbox", json!({})).await["items"][0]["text"].take()
}

#[tokio::test]
async fn a_quoted_block_is_told_apart_from_its_authors_words() {
    let text = shown("<blockquote><p>Stop.<br>Go away.</p></blockquote><p>Who said that?</p>").await;
    assert_eq!(text, "@sandbox_agent\n\n> Stop.\n> Go away.\n\nWho said that?");
}

#[tokio::test]
async fn struck_out_words_are_marked() {
    assert_eq!(shown("<p>It is <del>on</del> off.</p>").await, "@sandbox_agent\n\nIt is ~~on~~ off.");
}

#[tokio::test]
async fn a_name_from_another_server_keeps_its_host_in_a_status_and_in_a_bio() {
    let unlisted = r#"<p><a class="u-url mention" href="https://far.example/@bo">@<span>bo</span></a></p>"#;
    assert_eq!(shown(unlisted).await, "@sandbox_agent\n\n@bo@far.example");

    let (world, agent) = start().await;
    world.sandbox.mastodon_set_bio("bo@far.example", "Sailor.");
    world.sandbox.mastodon_set_bio("cy", "Crew of @bo@far.example and @sandbox_agent");
    let profile = agent.data("engage_profile", json!({"platform": "mastodon", "name": "cy"})).await;
    assert_eq!(profile["bio"], "Crew of @bo@far.example and @sandbox_agent");
}

#[tokio::test]
async fn a_quotes_address_is_not_part_of_its_text() {
    let (world, agent) = start().await;
    let quoted = world.sandbox.mastodon_post("bo", "High water at six.");
    let quote = world.sandbox.mastodon_publish("ada", MastodonPost::new("Stop.").quoting(quoted)).unwrap();
    let thread = agent.data("engage_thread", json!({"ref": format!("mastodon:{quote}")})).await;
    assert_eq!(thread["item"]["text"], "Stop.");
    assert!(thread["item"].to_string().contains("High water at six."));
}

#[tokio::test]
async fn another_servers_address_does_not_name_our_status_with_that_id() {
    let (world, agent) = start().await;
    let ours = mention(&world, "ada", Visibility::Public, "well?");
    agent.ok("engage_inbox", json!({})).await;
    for path in ["@ada", "web/statuses"] {
        let address = format!("https://far.example/{path}/{}", id_of(&ours));
        agent.err("engage_reply", json!({"ref": address, "text": "Quite so."})).await;
    }
    assert!(super::stored(&world).is_empty());
}
