//! Markup that changes what words mean is kept in the text.

use moltkeeper::sandbox::MastodonPost;
use serde_json::{Value, json};

use super::start;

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
