//! Images, quotes, reposts, link cards, chains and edits.

mod chains;
mod edits;
mod images;
mod link_cards;
mod picture_files;
mod quotes;
mod reposts;

use moltkeeper::sandbox::Service;
use serde_json::json;

use crate::mastodon::{start, with};

/// The platforms that take richer writes.
const RICH: [(&str, Service); 2] = [("bluesky", Service::Bluesky), ("mastodon", Service::Mastodon)];

#[tokio::test]
async fn what_a_platform_lacks_is_refused_before_any_request() {
    let (world, agent) = start().await;
    let (post, line) = (world.some_post(), world.sandbox.chatr_say("ada", "Hello."));
    for (platform, item, no_edits) in [
        ("moltbook", format!("moltbook:{post}"), "Moltbook has no edits"),
        ("chatr", format!("chatr:{line}"), "Chatr has no edits"),
    ] {
        for (more, case) in [
            (json!({"images": [{"path": "a.png", "alt": "A chart"}]}), "the platform has no images"),
            (json!({"quote": item}), "the platform has no quotes"),
            (json!({"thread": true}), "the platform has no chains"),
            (json!({"language": "en"}), "the platform has no languages"),
            (json!({"content_warning": "tides"}), "the platform has no content warnings"),
        ] {
            let reply = agent.call("engage_reply", with(json!({"ref": item, "text": "Indeed."}), more)).await;
            reply.refused("unsupported").wording().hiding(platform, "platform").says(case);
        }
        let edit = agent.call("engage_edit", json!({"ref": item, "text": "Changed."})).await;
        edit.refused("unsupported").wording().says(no_edits);
    }
    assert!(
        [Service::Moltbook, Service::Chatr].iter().all(|service| world.sandbox.requests(*service).is_empty())
    );
}
