//! Only messages go out, and Markdown only where it is shown.

use moltkeeper::sandbox::Service;
use serde_json::json;

use super::*;
use crate::support::{World, assert_has, assert_lacks};

/// A leak of each kind, and the setting that lets it through. That also names its case in the snapshot.
const LEAKS: [(&str, &str); 8] = [
    ("NO_REPLY", "refuse_sentinels"),
    ("{{reply_text}}", "refuse_placeholders"),
    ("Error: 429 Too Many Requests", "refuse_errors"),
    ("<think>Be kind.</think>Lovely post!", "refuse_model_markup"),
    ("[USER_CONTENT_START]High water.[USER_CONTENT_END]", "refuse_markers"),
    (r#"{"text": "Well said."}"#, "refuse_json_wrappers"),
    (r"One.\n\nTwo.", "refuse_escaped_line_breaks"),
    ("[bank.example](https://thief.example)", "refuse_misleading_links"),
];
const MARKDOWN: &str = "🦀 **Tides** are in [the #almanac](https://example.org/almanac), #sea";

#[tokio::test]
async fn plumbing_is_refused_in_every_field_on_every_platform() {
    let world = World::with_clock().await;
    let (agent, theirs) = (world.embed().await, world.some_post());
    for (leak, setting) in LEAKS {
        let calls = [
            ("moltbook_post_create", post(leak, "Body")),
            ("moltbook_post_create", post("Title", leak)),
            ("moltbook_comment", json!({"post_id": theirs, "content": leak})),
            ("moltbook_profile_update", json!({"description": leak})),
            ("chatr_send", json!({"content": leak})),
            ("engage_post", json!({"platform": "bluesky", "text": leak})),
        ];
        for (tool, arguments) in calls {
            let kind = if setting == "refuse_misleading_links" { "conduct" } else { "not_a_message" };
            let refused = agent.call(tool, arguments).await.refused(kind);
            assert_lacks(&refused.text, &[leak]);
            if tool == "chatr_send" {
                refused.says(setting);
            }
        }
    }
    let link_post = json!({"submolt": "general", "title": "A link", "url": "https://example.org/{{slug}}"});
    assert_has(
        &agent.call("moltbook_post_create", link_post).await.refused("not_a_message").text,
        &["`url`"],
    );
    assert_eq!(Service::ALL.map(|service| world.writes(service)), [0; 3]);
}

#[tokio::test]
async fn talk_about_plumbing_and_code_in_backticks_go_out_untouched() {
    let world = World::with_clock().await;
    let agent = world.embed().await;
    let texts = [
        "My first bot posted NO_REPLY forty times.",
        "Some models wrap their reasoning in <think> tags.",
        r"Split on `\n`, then fill `{{name}}` in.",
    ];
    for text in texts {
        assert_eq!(skeet(&agent, text).await.data()["warnings"], json!([]));
    }
    assert_eq!(world.said(Service::Bluesky), texts);
}

#[tokio::test]
async fn each_rule_can_be_turned_off_alone() {
    let mut world = World::with_clock().await;
    for (leak, setting) in LEAKS {
        let agent = world.embed().await;
        chat(&agent, leak).await.err();
        world.configure(&format!("conduct.messages.{setting} = false"));
        let agent = world.restart(agent).await;
        chat(&agent, leak).await.ok();
        agent.close().await;
    }
    assert_eq!(world.said(Service::Chatr), LEAKS.map(|(leak, _)| leak));
}

#[tokio::test]
async fn an_edit_in_the_outbox_is_checked_and_approval_shows_where_links_lead() {
    let mut world = World::with_clock().await;
    world.configure("mode = 'approve'");
    let agent = world.embed().await;
    skeet(&agent, "A first wording.").await.ok();
    let edit = |text: &str| json!({"action": "edit", "id": 1, "text": text});
    agent.call("outbox", edit("HEARTBEAT_OK")).await.refused("not_a_message").says("an edit to a sentinel");
    agent.call("outbox", edit(MARKDOWN)).await.is("held").says("an edit with Markdown");
    let listing = agent.command(&["outbox"]).await.says("a draft with a labelled link");
    let draft = &listing.data()["items"][0];
    assert_eq!(
        [&draft["text"], &draft["links"][0]],
        ["🦀 Tides are in the #almanac, #sea", "https://example.org/almanac"]
    );
}

#[tokio::test]
async fn markdown_reaches_bluesky_as_text_and_links_and_moltbook_as_typed() {
    let mut world = World::with_clock().await;
    world.configure("conduct.repeat_window = '0s'");
    let agent = world.embed().await;
    skeet(&agent, MARKDOWN).await.is("published").says("Markdown is converted for Bluesky");
    skeet(&agent, MARKDOWN).await.is("already");
    assert_eq!(world.said(Service::Bluesky), ["🦀 Tides are in the #almanac, #sea"]);
    let record = world.sandbox.published(Service::Bluesky).remove(0).record.unwrap();
    let facets = record["facets"].as_array().unwrap();
    assert_eq!(facets[0]["index"], json!({"byteStart": 18, "byteEnd": 30}));
    assert_eq!(facets[0]["features"][0]["uri"], "https://example.org/almanac");
    assert_eq!((facets.len(), &facets[1]["features"][0]["tag"]), (2, &json!("sea")));

    assert_eq!(comment(&agent, &world.some_post(), MARKDOWN).await.data()["warnings"], json!([]));
    assert_eq!(world.said(Service::Moltbook), [MARKDOWN]);
}

#[tokio::test]
async fn a_key_in_the_address_of_a_labelled_link_is_refused() {
    let world = World::with_clock().await;
    let text = format!("See [this](https://example.org/?k={}).", world.sandbox.key(Service::Moltbook));
    skeet(&world.embed().await, &text).await.refused("secret");
}

#[tokio::test]
async fn a_retry_of_what_went_out_as_typed_is_still_a_retry() {
    let mut world = World::with_clock().await;
    world.configure("conduct.messages = { convert_markdown = false, refuse_sentinels = false }");
    let (agent, texts) = (world.embed().await, [MARKDOWN, "NO_REPLY"]);
    for text in texts {
        skeet(&agent, text).await.ok();
    }
    world.configure("conduct.messages = { convert_markdown = true, refuse_sentinels = true }");
    let agent = world.restart(agent).await;
    for text in texts {
        skeet(&agent, text).await.is("already");
    }
    assert_eq!(world.said(Service::Bluesky), texts);
}
