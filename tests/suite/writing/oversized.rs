//! A write that is far too long is refused at once.

use super::*;
use crate::mastodon::{start, with};

const LIMIT_BYTES: usize = 200_000;

#[tokio::test]
async fn an_oversized_field_is_refused_before_anything_is_asked_of_the_platform() {
    let (world, agent) = start().await;
    let huge = "@ada ".repeat(LIMIT_BYTES / 5) + "!";
    for field in ["text", "title", "language", "content_warning", "channel"] {
        let write =
            with(json!({"platform": "mastodon", "text": "Hello.", "thread": true}), json!({field: huge}));
        assert!(agent.keeper().call("engage_post", write).await.is_error, "{field}");
        assert_eq!(world.sandbox.requests(Service::Mastodon), [], "{field}");
    }
}

#[tokio::test]
async fn the_longest_post_that_a_platform_takes_is_within_the_limit() {
    let (world, agent) = start().await;
    let text = "潮".repeat(40_000);
    agent.ok("moltbook_post_create", post("Tides", &text)).await;
    assert_eq!(world.said(Service::Moltbook), [text]);
}
