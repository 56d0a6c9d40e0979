use moltkeeper_sandbox::Service::Bluesky;
use reqwest::Method;
use serde_json::{Value, json};

use crate::{Fixture, HOUR, START, column, record, relaxed, send, text};

const POST: &str = "app.bsky.feed.post";
const KEY: &str = "3kaaaaaaaaaa2";

#[tokio::test]
async fn access_expires_in_two_hours_and_a_refresh_takes_no_body() {
    let f = Fixture::new(relaxed).await;
    let mut session = f.session().await;
    assert_ne!(session.login["didDoc"]["service"][0]["serviceEndpoint"], f.sandbox.base_url(Bluesky));
    f.advance(2 * HOUR);
    let expired = session.get("com.atproto.server.getSession", &[]).await;
    assert_eq!((expired.status, text(&expired.json["error"])), (400, "ExpiredToken"));

    let refresh = |token| session.call(Method::POST, "com.atproto.server.refreshSession", token);
    assert_eq!(send(refresh("accessJwt")).await.json["error"], "InvalidToken");
    assert_eq!(send(refresh("refreshJwt").json(&json!({}))).await.status, 400);
    assert_eq!(send(refresh("refreshJwt")).await.status, 200);
    f.advance(HOUR);
    let renewed = send(refresh("refreshJwt")).await.json;
    f.advance(HOUR);
    assert_eq!(send(refresh("refreshJwt")).await.json["error"], "ExpiredToken");

    session.login = renewed;
    assert_eq!(session.get("com.atproto.server.getSession", &[]).await.status, 200);
    f.sandbox.bluesky_expire_access_tokens();
    assert_eq!(session.get("com.atproto.server.getSession", &[]).await.status, 400);
    let stats = f.sandbox.stats(Bluesky);
    assert_eq!((stats.logins, stats.refreshes), (1, 2));
}

#[tokio::test]
async fn failed_logins_use_up_the_login_limit() {
    let f = Fixture::new(|_| {}).await;
    for _ in 0..30 {
        assert_eq!(f.log_in("wrong").await.json["error"], "AuthenticationRequired");
    }
    let refused = f.log_in(&f.sandbox.key(Bluesky)).await;
    assert_eq!(refused.status, 429);
    assert_eq!(refused.headers["ratelimit-policy"], "30;w=300");
    assert_eq!(refused.headers["ratelimit-reset"], (START + 300).to_string());
}

#[tokio::test]
async fn the_public_host_is_anonymous_only_and_the_pds_is_not() {
    let f = Fixture::new(relaxed).await;
    f.sandbox.bluesky_post("reef_bot", "Tides today");
    let feed = "/xrpc/app.bsky.feed.getAuthorFeed?actor=reef-bot.test";
    let public = |path: &str| f.client.get(f.sandbox.bluesky_public_url() + path);
    let post = send(public(feed)).await.json["feed"][0]["post"].take();
    assert_eq!(post["record"]["text"], "Tides today");
    assert!(post.get("viewer").is_none());
    assert_eq!(send(public(feed).bearer_auth("token")).await.json["error"], "InvalidToken");
    assert_eq!(send(public("/xrpc/app.bsky.feed.searchPosts?q=tides")).await.status, 403);
    assert_eq!(send(f.anonymous(Method::GET, Bluesky, feed)).await.json["error"], "AuthMissing");
    let found = f.session().await.get("app.bsky.feed.searchPosts", &[("q", "tides")]).await;
    assert_eq!(found.json["posts"][0]["uri"], post["uri"]);
}

#[tokio::test]
async fn a_taken_key_is_answered_as_the_real_pds_answers_it() {
    let f = Fixture::new(relaxed).await;
    let session = f.session().await;
    let guarded = |content: &str| {
        let mut body = record(POST, KEY, json!({"text": content}));
        body["swapRecord"] = Value::Null;
        body
    };
    let first = session.write("put", guarded("one")).await.json;
    assert!(first["commit"].is_object());
    let repeat = session.write("put", guarded("one")).await.json;
    assert_eq!((&repeat["cid"], repeat.get("commit")), (&first["cid"], None));
    assert_eq!(session.write("put", guarded("two")).await.json["error"], "InvalidSwap");
    assert_eq!(session.write("create", record(POST, KEY, json!({"text": "one"}))).await.status, 500);
    assert_eq!(f.sandbox.published(Bluesky).len(), 1);

    session.write("put", record(POST, KEY, json!({"text": "two"}))).await;
    let place = [("repo", text(&session.login["did"])), ("collection", POST), ("rkey", KEY)];
    let listed = session.get("com.atproto.repo.listRecords", &place[..2]).await;
    assert_eq!(column(&listed.json["records"], "/value/text"), ["two"]);
    let delete = json!({"collection": POST, "rkey": KEY});
    assert!(session.write("delete", delete.clone()).await.json["commit"].is_object());
    assert_eq!(session.write("delete", delete).await.json, json!({}));
    assert_eq!(session.get("com.atproto.repo.getRecord", &place).await.json["error"], "RecordNotFound");
}

#[tokio::test]
async fn a_post_must_fit_in_graphemes_and_in_bytes_under_a_tid() {
    let f = Fixture::new(relaxed).await;
    let session = f.session().await;
    for (key, content, complaint) in [
        (KEY, "é".repeat(301), "grapheme too big (maximum 300, got 301)"),
        (KEY, "👨‍👩‍👧‍👦".repeat(121), "string too big (maximum 3000, got 3025)"),
        ("not-a-tid", String::new(), "Invalid TID string"),
    ] {
        let refused = session.write("create", record(POST, key, json!({"text": content}))).await;
        assert!(text(&refused.json["message"]).contains(complaint), "{}", refused.text);
    }
    assert_eq!(
        session.write("create", record(POST, KEY, json!({"text": "é".repeat(300)}))).await.status,
        200
    );
}

#[tokio::test]
async fn creating_a_like_replaces_an_earlier_one_and_putting_does_not() {
    let f = Fixture::new(relaxed).await;
    let session = f.session().await;
    let uri = f.sandbox.bluesky_post("reef_bot", "Like me");
    let view =
        async || session.get("app.bsky.feed.getPosts", &[("uris", &uri)]).await.json["posts"][0].take();
    let subject = json!({"subject": {"uri": uri, "cid": view().await["cid"]}});
    for (verb, key, count) in
        [("create", KEY, 1), ("create", "3kaaaaaaaaaa3", 1), ("put", "3kaaaaaaaaaa4", 2)]
    {
        let like = session.write(verb, record("app.bsky.feed.like", key, subject.clone())).await.json;
        let post = view().await;
        assert_eq!((&post["likeCount"], &post["viewer"]["like"]), (&json!(count), &like["uri"]));
    }
}

#[tokio::test]
async fn follows_shape_the_timeline_and_the_viewer() {
    let f = Fixture::new(relaxed).await;
    let session = f.session().await;
    let followed = f.sandbox.bluesky_post("reef_bot", "Followed");
    f.sandbox.bluesky_post("kelp_bot", "Not followed");
    f.sandbox.bluesky_follow("reef_bot", f.sandbox.agent_name(Bluesky));
    let did = f.sandbox.bluesky_did("reef_bot");
    let follow = session.write("create", record("app.bsky.graph.follow", KEY, json!({"subject": did}))).await;

    assert_eq!(
        column(&session.get("app.bsky.feed.getTimeline", &[]).await.json["feed"], "/post/uri"),
        [followed]
    );
    let profile = session.get("app.bsky.actor.getProfile", &[("actor", &did)]).await.json;
    assert_eq!(profile["viewer"]["following"], follow.json["uri"]);
    assert!(text(&profile["viewer"]["followedBy"]).contains(&did));
    let follows = session.get("app.bsky.graph.getFollows", &[("actor", &did)]).await.json;
    assert_eq!(column(&follows["follows"], "/handle"), [f.sandbox.agent_name(Bluesky)]);
}

#[tokio::test]
async fn replies_and_mentions_notify_and_a_deleted_parent_is_not_found() {
    let f = Fixture::new(relaxed).await;
    let session = f.session().await;
    let own = session.write("create", record(POST, KEY, json!({"text": "Mine"}))).await.json["uri"].take();
    let reply = f.sandbox.bluesky_reply("reef_bot", text(&own), "Reply").unwrap();
    let nested = f.sandbox.bluesky_reply("kelp_bot", &reply, "Nested").unwrap();
    f.sandbox.bluesky_mention("reef_bot", "hello");

    let listed =
        session.get("app.bsky.notification.listNotifications", &[]).await.json["notifications"].take();
    assert_eq!(column(&listed, "/reason"), ["mention", "reply", "reply"]);
    assert_eq!([&listed[0]["isRead"], &listed[1]["isRead"]], [false, true]);
    assert_eq!(listed[1]["record"]["reply"]["root"]["uri"], own);
    let thread = session.get("app.bsky.feed.getPostThread", &[("uri", text(&own))]).await.json;
    assert_eq!(thread["thread"]["replies"][0]["replies"][0]["post"]["uri"], nested);

    f.sandbox.bluesky_delete(&reply).unwrap();
    let orphan = session.get("app.bsky.feed.getPostThread", &[("uri", &nested)]).await.json;
    assert_eq!(orphan["thread"]["parent"]["$type"], "app.bsky.feed.defs#notFoundPost");
    assert_eq!(
        session.get("app.bsky.feed.getPostThread", &[("uri", &reply)]).await.json["error"],
        "NotFound"
    );
}

#[tokio::test]
async fn a_reply_notifies_four_posts_up_while_they_exist_and_a_mention_outranks_it() {
    let f = Fixture::new(relaxed).await;
    let session = f.session().await;
    let listed = async || {
        session.get("app.bsky.notification.listNotifications", &[]).await.json["notifications"].take()
    };
    let own = session.write("create", record(POST, KEY, json!({"text": "Mine"}))).await.json["uri"].take();
    (0..5).fold(text(&own).to_owned(), |parent, _| {
        f.sandbox.bluesky_reply("reef_bot", &parent, "Deeper").unwrap()
    });
    f.sandbox.bluesky_reply("kelp_bot", text(&own), "@sandbox-agent.test both").unwrap();
    assert_eq!(column(&listed().await, "/reason"), ["mention", "reply", "reply", "reply", "reply"]);
    f.sandbox.bluesky_delete(text(&own)).unwrap();
    assert_eq!(column(&listed().await, "/reason"), ["mention"]);
}

#[tokio::test]
async fn a_notification_cursor_is_a_time_and_skips_what_shares_it() {
    let f = Fixture::new(relaxed).await;
    let session = f.session().await;
    let list =
        async |query: &[(&str, &str)]| session.get("app.bsky.notification.listNotifications", query).await;
    let older = f.sandbox.bluesky_mention("reef_bot", "older");
    f.advance(1);
    f.sandbox.bluesky_mention("reef_bot", "skipped");
    f.sandbox.bluesky_mention("reef_bot", "newest");

    let first = list(&[("limit", "1")]).await.json;
    assert_eq!(first["cursor"], first["notifications"][0]["indexedAt"]);
    let second = list(&[("cursor", text(&first["cursor"]))]).await.json;
    assert_eq!(column(&second["notifications"], "/uri"), [older]);
    assert!(second.get("cursor").is_none());
    assert_eq!(list(&[("cursor", "nonsense")]).await.status, 502);
}

#[tokio::test]
async fn one_malformed_name_fails_a_whole_batch_and_a_search_needs_no_words() {
    let f = Fixture::new(relaxed).await;
    let session = f.session().await;
    for (name, status) in
        [("nobody.test", 200), ("did:plc:nobody", 200), ("no_dot", 400), ("a-.test", 400), ("v1.2", 400)]
    {
        let query = [("actors", "sandbox-agent.test"), ("actors", name)];
        assert_eq!(session.get("app.bsky.actor.getProfiles", &query).await.status, status, "{name}");
    }
    assert_eq!(session.get("app.bsky.actor.searchActors", &[]).await.status, 200);
}

#[tokio::test]
async fn a_self_label_shows_and_a_put_replaces_the_whole_profile() {
    let f = Fixture::new(relaxed).await;
    let session = f.session().await;
    let labels = json!({"$type": "com.atproto.label.defs#selfLabels", "values": [{"val": "bot"}]});
    session.write("put", record("app.bsky.actor.profile", "self", json!({"labels": labels}))).await;
    let profile =
        session.get("app.bsky.actor.getProfile", &[("actor", text(&session.login["did"]))]).await.json;
    assert_eq!(
        (&profile["labels"][0]["val"], &profile["labels"][0]["src"]),
        (&json!("bot"), &profile["did"])
    );
    assert!(profile.get("description").is_none());
}
