//! A 200 that does not mean done: a request, a pending quote, a dropped status and a feed that is off.

use moltkeeper::sandbox::{Fault, Service, When};
use serde_json::json;

use super::{start, stored};
use crate::support::{assert_has, assert_lacks, sentence};

#[tokio::test]
async fn a_follow_request_and_a_pending_quote_are_called_so_also_after_a_lost_answer() {
    let (world, agent) = start().await;
    for (number, name, is_locked, is_lost) in
        [(0, "ada", true, false), (1, "bo", true, true), (2, "cy", false, false)]
    {
        let quoted = format!("mastodon:{}", world.sandbox.mastodon_mention(name, "share this"));
        if is_locked {
            world.sandbox.mastodon_lock(name);
        }
        let write = async |tool, arguments| {
            if is_lost {
                world.sandbox.inject(Service::Mastodon, Fault::ReplyLost, When::next(1).writes());
            }
            agent.keeper().call(tool, arguments).await
        };
        let followed = write("engage_follow", json!({"platform": "mastodon", "name": name})).await;
        assert_eq!(followed.data["status"], if is_locked { "requested" } else { "published" });
        assert_eq!(followed.text.contains("not accepted yet"), is_locked);
        let posted =
            write("engage_post", json!({"platform": "mastodon", "text": sentence(number), "quote": quoted}))
                .await;
        assert_eq!(
            (posted.data["quote_pending"] == true, posted.text.contains("pending")),
            (is_locked, is_locked)
        );
    }
    assert_eq!((world.sandbox.reactions(Service::Mastodon).len(), stored(&world).len()), (1, 3));
}

#[tokio::test]
async fn what_the_spam_filter_drops_is_not_called_published() {
    let (world, agent) = start().await;
    world.sandbox.rules(|rules| rules.mastodon_banned_phrase = Some("free gold".into()));
    let chain = format!("{}There is free gold.", "The tide comes in and then it goes out. ".repeat(14));
    for (text, status) in
        [("No free gold here.", "not_visible"), (&chain, "not_visible"), ("Only sand.", "published")]
    {
        let posted =
            agent.data("engage_post", json!({"platform": "mastodon", "text": text, "thread": true})).await;
        assert_eq!(posted["status"], status, "{text}");
    }
    assert_eq!(stored(&world).len(), 2);
}

#[tokio::test]
async fn a_feed_that_is_turned_off_is_not_called_empty() {
    let (world, agent) = start().await;
    let feed = |channel| json!({"platform": "mastodon", "channel": channel});
    assert_eq!(agent.data("engage_feed", feed("public")).await["items"], json!([]));
    world.sandbox.mastodon_post("ada", "High water. #tides");
    world.sandbox.rules(|rules| rules.mastodon_live_feeds = false);
    for channel in ["public", "local", "#tides"] {
        assert_has(&agent.err("engage_feed", feed(channel)).await, &["unsupported", "turned that feed off"]);
    }
    assert_lacks(&agent.ok("engage_feed", feed("home")).await, &["turned"]);
}
