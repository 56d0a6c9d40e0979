//! A 200 that does not mean done: a request, a pending quote, a dropped status and a feed that is off.

use moltkeeper::sandbox::{Fault, Service, When};
use serde_json::json;

use super::{start, stored};
use crate::support::sentence;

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
            agent.call(tool, arguments).await
        };
        let followed = write("engage_follow", json!({"platform": "mastodon", "name": name})).await;
        let (status, case) = if is_locked {
            ("requested", "locked Mastodon account")
        } else {
            ("published", "open Mastodon account")
        };
        followed.is(status).wording().hiding(name, "name").says(case);
        let posted =
            write("engage_post", json!({"platform": "mastodon", "text": sentence(number), "quote": quoted}))
                .await;
        assert_eq!(posted.data()["quote_pending"] == true, is_locked);
        posted.says(if is_locked { "quote awaits its author" } else { "quote needs no consent" });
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
        agent
            .call("engage_feed", feed(channel))
            .await
            .refused("unsupported")
            .says("feed that the server turned off");
    }
    agent.call("engage_feed", feed("home")).await.has(json!({"items": []})).says("empty Mastodon home");
}
