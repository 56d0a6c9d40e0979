use moltkeeper_sandbox::Service::Mastodon;
use moltkeeper_sandbox::{Fault, MastodonPost, Sandbox, Visibility, When};
use reqwest::{Method, RequestBuilder};
use serde_json::{Value, json};

use crate::{Answer, Fixture, HOUR, PNG, column, relaxed, send, text};

const STATUSES: &str = "/api/v1/statuses";

fn keyed(f: &Fixture, status: &str) -> RequestBuilder {
    f.request(Method::POST, Mastodon, STATUSES)
        .header("idempotency-key", "k")
        .json(&json!({"status": status}))
}

async fn upload(f: &Fixture, file: &[u8]) -> Answer {
    let head = "--b\r\nContent-Disposition: form-data; name=\"description\"\r\n\r\nA chart\r\n\
                --b\r\nContent-Disposition: form-data; name=\"file\"; filename=\"a.png\"\r\n\r\n";
    let request = f.request(Method::POST, Mastodon, "/api/v2/media");
    let body = [head.as_bytes(), file, b"\r\n--b--\r\n"].concat();
    send(request.header("content-type", "multipart/form-data; boundary=b").body(body)).await
}

#[tokio::test]
async fn a_key_gives_the_first_status_back_for_an_hour() {
    let f = Fixture::new(relaxed).await;
    f.sandbox.inject(Mastodon, Fault::ReplyLost, When::next(1));
    assert!(keyed(&f, "One").send().await.is_err());
    f.advance(HOUR - 1);
    assert_eq!(send(keyed(&f, "Two")).await.json["content"], "<p>One</p>");
    f.advance(1);
    let second = send(keyed(&f, "Two")).await.json;
    f.sandbox.mastodon_delete(text(&second["id"])).unwrap();
    assert_eq!(send(keyed(&f, "Two")).await.status, 404);
    f.sandbox.rules(|rules| rules.mastodon_idempotency = false);
    send(keyed(&f, "Three")).await;
    let texts: Vec<_> = f.sandbox.published(Mastodon).into_iter().map(|status| status.text).collect();
    assert_eq!(texts, ["One", "Two", "Three"]);
}

#[tokio::test]
async fn a_direct_status_is_filtered_and_hidden_and_its_reply_inherits_nothing() {
    let f = Fixture::new(relaxed).await;
    let direct = |text| {
        let post = MastodonPost::new(text).visibility(Visibility::Direct).content_warning("tides");
        f.sandbox.mastodon_publish("reef@sea.test", post).unwrap()
    };
    let (ours, hidden) = (direct("@sandbox_agent psst"), direct("a note to myself"));
    assert_eq!(f.get(Mastodon, "/api/v1/notifications").await.json, json!([]));
    let all = f.get(Mastodon, "/api/v1/notifications?include_filtered=true&types[]=mention").await.json;
    assert_eq!(column(&all, "/status/id"), [&ours]);
    assert_eq!(send(f.anonymous(Method::GET, Mastodon, &format!("{STATUSES}/{ours}"))).await.status, 404);
    assert_eq!(
        f.post(Mastodon, STATUSES, json!({"status": "Hi", "in_reply_to_id": hidden})).await.status,
        404
    );

    let mut reply = json!({"status": "@reef@sea.test yes", "in_reply_to_id": ours, "allowed_mentions": []});
    assert_eq!(f.post(Mastodon, STATUSES, reply.clone()).await.status, 422);
    reply["allowed_mentions"] = json!([all[0]["account"]["id"]]);
    let made = f.post(Mastodon, STATUSES, reply).await.json;
    let context = f.get(Mastodon, &format!("{STATUSES}/{ours}/context")).await.json;
    assert_eq!(column(&context["descendants"], "/id"), [text(&made["id"])]);
    let stored = f.sandbox.published(Mastodon).remove(0);
    assert_eq!((stored.visibility, stored.content_warning), (Some(Visibility::Public), None));
    assert_eq!((stored.parent, stored.mentions), (Some(ours), vec!["reef@sea.test".to_owned()]));
}

#[tokio::test]
async fn text_is_counted_and_marked_up_as_mastodon_does() {
    let f = Fixture::new(|rules| rules.mastodon_max_characters = 42).await;
    f.sandbox.mastodon_set_bio("reef@sea.test", "");
    let status = "@reef@sea.test a<b\n\nhttps://www.sea.test/a/long/path/to/the/tide/table\n#e\u{301}b @no";
    assert_eq!(f.post(Mastodon, STATUSES, json!({"status": status, "spoiler_text": "x"})).await.status, 422);
    let made = f.post(Mastodon, STATUSES, json!({"status": status})).await.json;
    for part in [
        "class=\"u-url mention\">@<span>reef</span></a></span> a&lt;b</p><p><a ",
        "<span class=\"ellipsis\">sea.test/a/long/path/to/the/ti</span><span class=\"invisible\">de/table<",
        "</a><br /><a ",
        " @no</p>",
    ] {
        assert!(text(&made["content"]).contains(part), "{made}");
    }
}

#[tokio::test]
async fn pages_follow_the_link_and_min_id_leaves_no_gap() {
    let f = Fixture::new(relaxed).await;
    let ids: Vec<_> = (0..5).map(|_| f.sandbox.mastodon_post("reef", "High #Tide")).collect();
    let path = "/api/v1/timelines/tag/tide?limit=2";
    let first = f.get(Mastodon, path).await;
    let next = first.headers["link"].to_str().unwrap().split(['<', '>']).nth(1).unwrap();
    assert_eq!(column(&send(f.client.get(next)).await.json, "/id"), [&ids[2], &ids[1]]);
    for (bound, expected) in [("min_id", [&ids[2], &ids[1]]), ("since_id", [&ids[4], &ids[3]])] {
        assert_eq!(
            column(&f.get(Mastodon, &format!("{path}&{bound}={}", ids[0])).await.json, "/id"),
            expected
        );
    }
}

#[tokio::test]
async fn slow_media_must_be_awaited_and_an_edit_drops_what_it_does_not_name() {
    let f = Fixture::new(|rules| rules.mastodon_slow_media = true).await;
    assert_eq!(upload(&f, b"not an image").await.status, 422);
    let file = [PNG, &vec![7; 2 << 20]].concat();
    let accepted = upload(&f, &file).await;
    let body = json!({"status": "Look", "media_ids": [accepted.json["id"]]});
    assert_eq!((accepted.status, f.post(Mastodon, STATUSES, body.clone()).await.status), (202, 422));
    for expected in [206, 200] {
        assert_eq!(
            f.get(Mastodon, &format!("/api/v1/media/{}", text(&accepted.json["id"]))).await.status,
            expected
        );
    }
    f.post(Mastodon, STATUSES, body).await;
    let stored = f.sandbox.published(Mastodon).remove(0);
    assert!(stored.images[0].bytes == file && stored.images[0].alt == "A chart");

    let edit = f.request(Method::PUT, Mastodon, &format!("{STATUSES}/{}", stored.id));
    send(edit.form(&[("status", "Look again")])).await;
    let edited = f.sandbox.published(Mastodon).remove(0);
    assert_eq!((edited.earlier_texts, edited.images.len()), (vec!["Look".to_owned()], 0));
}

#[tokio::test]
async fn an_older_server_drops_a_quote_without_a_word() {
    let f = Fixture::new(relaxed).await;
    let id = f.sandbox.mastodon_post("reef", "Tides");
    for (quotes, version) in [(true, 7), (false, 6)] {
        f.sandbox.rules(|rules| rules.mastodon_quotes = quotes);
        assert_eq!(f.get(Mastodon, "/api/v2/instance").await.json["api_versions"]["mastodon"], version);
        let made = f.post(Mastodon, STATUSES, json!({"status": "True", "quoted_status_id": id})).await;
        assert_eq!((made.status, made.json["quote"]["quoted_status"]["id"] == id), (200, quotes));
    }
}

#[tokio::test]
async fn a_429_names_an_iso_time_and_no_retry_after() {
    let f = Fixture::new(|_| {}).await;
    for _ in 0..30 {
        assert_eq!(upload(&f, PNG).await.status, 200);
    }
    let refused = upload(&f, PNG).await;
    assert_eq!((refused.status, refused.headers.get("retry-after")), (429, None));
    assert_eq!(refused.headers["x-ratelimit-reset"], "2026-09-21T14:43:20.000000Z");
}

#[tokio::test]
async fn mastodon_is_opt_in_and_joins_a_world_that_was_saved_without_it() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("world.json");
    let builder = || Sandbox::builder().population(true).state_file(&file);
    let names_it = |f: &Fixture| f.sandbox.env().iter().any(|(name, _)| name.starts_with("MASTODON"));
    assert!(!names_it(&Fixture::start(builder()).await));
    let mut saved: Value = serde_json::from_slice(&std::fs::read(&file).unwrap()).unwrap();
    saved.as_object_mut().unwrap().remove("mastodon").unwrap();
    std::fs::write(&file, saved.to_string()).unwrap();

    let f = Fixture::start(builder().mastodon(true)).await;
    assert!(names_it(&f));
    f.post(Mastodon, STATUSES, json!({"status": "Hello"})).await;
    drop(f);
    let f = Fixture::start(builder().mastodon(true)).await;
    let inbox = f.get(Mastodon, "/api/v1/notifications").await.json;
    assert_eq!(column(&inbox, "/type"), ["mention", "mention", "follow"]);
}
