//! Images, quotes, chains and edits.

mod chains;
mod edits;
mod images;
mod picture_files;
mod quotes;

use moltkeeper::sandbox::Service;
use serde_json::json;

use crate::mastodon::{start, with};
use crate::support::assert_has;

/// The platforms that take richer writes.
const RICH: [(&str, Service); 2] = [("bluesky", Service::Bluesky), ("mastodon", Service::Mastodon)];

#[tokio::test]
async fn what_a_platform_lacks_is_refused_before_any_request() {
    let (world, agent) = start().await;
    let (post, line) = (world.some_post(), world.sandbox.chatr_say("ada", "Hello."));
    for (platform, item) in [("moltbook", format!("moltbook:{post}")), ("chatr", format!("chatr:{line}"))] {
        for more in [
            json!({"images": [{"path": "a.png", "alt": "A chart"}]}),
            json!({"quote": item}),
            json!({"thread": true}),
            json!({"language": "en"}),
            json!({"content_warning": "tides"}),
        ] {
            let refused =
                agent.err("engage_reply", with(json!({"ref": item, "text": "Indeed."}), more)).await;
            assert_has(&refused, &[&format!("unsupported: {platform}: this platform does not offer")]);
        }
        assert_has(
            &agent.err("engage_edit", json!({"ref": item, "text": "Changed."})).await,
            &["does not offer edits"],
        );
    }
    assert!(
        [Service::Moltbook, Service::Chatr].iter().all(|service| world.sandbox.requests(*service).is_empty())
    );
}
