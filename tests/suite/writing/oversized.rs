//! A write that is far too long is refused at once, and one within the limit takes no undue time.

use std::time::{Duration, Instant};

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

/// The time is compared with that of a text a sixteenth as long, so that the machine's speed plays no part.
#[tokio::test]
async fn the_time_to_refuse_a_text_grows_no_faster_than_its_length() {
    let (_world, agent) = start().await;
    for (platform, unit) in
        [("mastodon", "@n# "), ("bluesky", "`#` @n#.test "), ("bluesky", "a./@n#/"), ("bluesky", "#.」")]
    {
        let mut times = Vec::new();
        for bytes in [LIMIT_BYTES / 16, LIMIT_BYTES] {
            let mut text: String =
                (0..bytes / 4).map(|number| unit.replace('#', &number.to_string())).collect();
            text.truncate(text.floor_char_boundary(bytes));
            let started = Instant::now();
            agent.err("engage_post", json!({"platform": platform, "text": text, "thread": true})).await;
            times.push(started.elapsed());
        }
        assert!(times[1] < times[0] * 48 + Duration::from_secs(1), "{unit}: {times:?}");
    }
}
