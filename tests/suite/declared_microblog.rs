//! What a declaration can say of a real API: `examples/declared/microblog.toml` against the Mastodon
//! stand-in, and other ways of paging and naming against a site of this file's own.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use axum::extract::{Path, Query, State};
use axum::http::{HeaderMap, StatusCode};
use axum::routing::{get, put};
use axum::{Json, Router};
use chrono::Utc;
use moltkeeper::sandbox::{Fault, Service, Visibility, When};
use serde_json::{Value, json};

use crate::mastodon::{finding, findings, id_of, last, mention, stored};
use crate::support::{DAY, MINUTE, Wording, World, assert_lacks, sentence};

const EXAMPLE: &str = include_str!("../../examples/declared/microblog.toml");

async fn declared(declaration: &str) -> World {
    let mut world = World::with_clock().await;
    world.configure(&declaration.replace("https://fedi.example", &world.sandbox.base_url(Service::Mastodon)));
    world.configure("platforms.fedi.limits = { post_interval = '0s', comment_interval = '0s' }");
    world.set("FEDI_API_KEY", &world.sandbox.key(Service::Mastodon));
    world
}

fn answer(item: &str, text: &str) -> Value {
    json!({"ref": format!("fedi:{}", id_of(item)), "text": text})
}

#[tokio::test]
async fn a_strangers_nested_mention_arrives_as_text_and_is_answered_in_its_place() {
    let world = declared(EXAMPLE).await;
    let (agent, root) = (world.embed().await, world.sandbox.mastodon_post("bo", "Who knows?"));
    let nested = world.sandbox.mastodon_reply("ada", &root, "@sandbox_agent is 1 < 2 & 3?").unwrap();
    world.sandbox.mastodon_follow("cy", "sandbox_agent");
    let asked = json!([{"ref": format!("fedi:{nested}"), "author": "ada", "text": "@bo @sandbox_agent is 1 < 2 & 3?"}]);
    let inbox = agent
        .call("engage_inbox", json!({"platform": "fedi"}))
        .await
        .has(json!({"total": 1, "items": asked}));
    assert_lacks(&inbox.text, &["<p>", "href"]);
    agent.call("engage_thread", json!({"ref": format!("fedi:{root}")})).await.has(json!({"items": asked}));

    world.sandbox.inject(Service::Mastodon, Fault::ReplyLost, When::next(1).writes());
    agent.call("engage_reply", answer(&format!(":{nested}"), "It is.")).await.is("published");
    let [sent] = &stored(&world)[..] else { panic!("not one reply") };
    assert_eq!((sent.parent.as_ref(), sent.text.as_str()), (Some(&nested), "@ada It is."));
    assert!(sent.visibility == Some(Visibility::Unlisted) && sent.idempotency_key.is_some());
    agent.call("engage_inbox", json!({"platform": "fedi"})).await.has(json!({"total": 0}));
}

#[tokio::test]
async fn a_lost_reply_is_found_although_the_server_hides_the_host_of_its_mention() {
    let world = declared(EXAMPLE).await;
    let item = mention(&world, "ada@far.example", Visibility::Public, "where is it?");
    let agent = world.embed().await;
    world.sandbox.inject(Service::Mastodon, Fault::ReplyLost, When::next(1).writes());
    agent.call("engage_reply", answer(&item, "On the bank.")).await.is("published");
    let [sent] = &stored(&world)[..] else { panic!("not one reply") };
    assert_eq!(sent.text, "@ada@far.example On the bank.");
}

#[tokio::test]
async fn a_private_message_is_answered_in_private_or_else_not_at_all() {
    let world = declared(EXAMPLE).await;
    let item = mention(&world, "ada", Visibility::Direct, "between us?");
    world.embed().await.ok("engage_reply", answer(&item, "Of course.")).await;
    assert_eq!(last(&world).visibility, Some(Visibility::Direct));

    // A declaration that says nothing of audiences, as those of the first release.
    let lines = EXAMPLE
        .lines()
        .filter(|line| !line.starts_with("audiences") && !line.starts_with("default_audience"));
    let world =
        declared(&lines.collect::<Vec<_>>().join("\n").replace(r#", visibility = "{audience}""#, "")).await;
    let agent = world.embed().await;
    for (visibility, audience) in [
        (Visibility::Direct, "direct"),
        (Visibility::Private, "followers"),
        (Visibility::Unlisted, "unlisted"),
    ] {
        let item = mention(&world, "ada", visibility, "between us?");
        let refused = agent.call("engage_reply", answer(&item, "Of course.")).await.refused("unsupported");
        refused.wording().hiding(audience, "audience").says("declaration without audiences");
    }
    assert_eq!(world.writes(Service::Mastodon), 0);
    agent.ok("engage_reply", answer(&mention(&world, "ada", Visibility::Public, "in public?"), "Yes.")).await;
}

#[tokio::test]
async fn the_inbox_and_the_feed_go_on_past_their_first_page() {
    for paging in [r#"{ by = "last_id", param = "max_id" }"#, r#"{ by = "link" }"#] {
        let world = declared(&EXAMPLE.replace(r#"{ by = "last_id", param = "max_id" }"#, paging)).await;
        world.sandbox.mastodon_follow("sandbox_agent", "ada");
        for number in 0..130 {
            world.advance(MINUTE);
            world.sandbox.mastodon_mention("ada", &sentence(number));
        }
        let agent = world.embed().await;
        assert_eq!(agent.data("engage_inbox", json!({"platform": "fedi"})).await["total"], 130);
        let feed = agent.data("engage_feed", json!({"platform": "fedi", "limit": 50})).await;
        assert_eq!(feed["items"].as_array().unwrap().len(), 50);
    }
}

#[tokio::test]
async fn doctor_calls_a_key_good_only_if_a_login_route_has_proved_it() {
    let doctor = async |world: &World| world.embed().await.command(&["doctor"]).await;
    let report = doctor(&declared(EXAMPLE).await).await;
    assert_eq!(finding(&report, "fedi", "logged_in")["name"], "sandbox_agent");
    let found = findings(&report, "fedi");
    let diagnoses = Vec::from_iter(found.iter().filter_map(|one| one["message"].as_str()));
    Wording::of("moltkeeper-doctor", &diagnoses.join("\n")).says("declared microblog");

    let on_public_feed =
        EXAMPLE.replace("timelines/home", "timelines/public").replace("inbox = ", "# inbox = ");
    let named = on_public_feed.replace("[platforms.fedi]", "[platforms.fedi]\nname = 'sandbox_agent'");
    for (declaration, has_login) in [(named.clone(), true), (named.replace("login = ", "# login = "), false)]
    {
        let mut world = declared(&declaration).await;
        world.set("FEDI_API_KEY", "not-the-token-of-anyone");
        let report = doctor(&world).await;
        let found = |kind| finding(&report, "fedi", kind);
        assert!(found("logged_in").is_null() && found("name_unknown").is_null());
        if has_login {
            assert_eq!(found("failed")["error"]["kind"], "bad_key");
            report.failed();
        } else {
            assert_eq!(found("login_unsupported")["verdict"], "note");
            report.succeeded().says("declaration without a login route");
        }
    }
}

#[tokio::test]
async fn a_declaration_that_could_post_in_public_by_mistake_is_refused() {
    let world = declared(&EXAMPLE.replacen(r#", visibility = "{audience}""#, "", 1)).await;
    let error = world.builder().start().await.err().unwrap().to_string();
    Wording::of("declaration", &error).says("post without its audience");
}

type Writes = Arc<Mutex<Vec<String>>>;

/// Twelve messages with ids as Matrix has them, five a page by any of three parameters.
async fn messages(Query(query): Query<HashMap<String, String>>) -> Json<Value> {
    let number =
        |name: &str| query.get(name).map(|value| value.trim_start_matches('t').parse::<usize>().unwrap());
    let start = number("from").or(number("skip")).or(number("p").map(|page| (page - 1) * 5)).unwrap_or(0);
    let message = |at| json!({"id": format!("$Ev+{at}=!x:hs.example"), "author": "@ada:hs.example", "body": format!("Line {at}")});
    let (chunk, end): (Vec<_>, _) = (
        (start..12.min(start + 5)).map(message).collect(),
        (start + 5 < 12).then(|| format!("t{}", start + 5)),
    );
    Json(json!({"chunk": chunk, "end": end}))
}

async fn send(
    State(writes): State<Writes>,
    Path((event, key)): Path<(String, String)>,
) -> (StatusCode, HeaderMap, Json<Value>) {
    let mut writes = writes.lock().unwrap();
    writes.push(format!("{event} {}", key.len()));
    let limited = [("x-ratelimit-remaining", "0"), ("x-ratelimit-reset", "Fri, 01 Jan 2100 00:00:00 GMT")];
    match writes.len() {
        1 => (StatusCode::OK, HeaderMap::new(), Json(json!({"id": "$ours:hs.example"}))),
        _ => (
            StatusCode::FORBIDDEN,
            limited
                .into_iter()
                .map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap()))
                .collect(),
            Json(json!({})),
        ),
    }
}

#[tokio::test]
async fn other_ways_of_paging_odd_ids_and_a_reset_date_are_understood() {
    for paging in [
        r#"by = "cursor", param = "from", at = "end""#,
        r#"by = "page", param = "p""#,
        r#"by = "offset", param = "skip""#,
    ] {
        let (writes, listener) =
            (Writes::default(), tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap());
        let site = Router::new().route("/messages", get(messages)).route("/send/{event}/{key}", put(send));
        let mut world = World::new().await;
        world.configure(&format!(
            r#"[platforms.room]
            base_url = "http://{}"
            limits.comment_interval = "0s"
            [platforms.room.api]
            shape = "microblog"
            item = false
            feed = {{ path = "/messages", at = "chunk", paging = {{ {paging} }} }}
            reply = {{ method = "PUT", path = "/send/{{item}}/{{idempotency_key}}" }}"#,
            listener.local_addr().unwrap()
        ));
        let served = axum::serve(listener, site.with_state(writes.clone()));
        let _server = tokio_util::task::AbortOnDropHandle::new(tokio::spawn(served.into_future()));
        let agent = world.embed().await;
        let feed = agent.data("engage_feed", json!({"platform": "room", "limit": 50})).await;
        assert_eq!(
            (feed["items"].as_array().unwrap().len(), &feed["items"][11]["ref"]),
            (12, &json!("room:$Ev+11=!x:hs.example"))
        );

        let reply = |index: usize, text| json!({"ref": feed["items"][index]["ref"], "text": text});
        assert_eq!(agent.data("engage_reply", reply(11, "Noted.")).await["ref"], "room:$ours:hs.example");
        let before = Utc::now();
        let limited = agent.call("engage_reply", reply(10, "Also noted.")).await.refused("rate_limited");
        assert!(
            (before + 7 * DAY..=Utc::now() + 7 * DAY).contains(&limited.retry_at.unwrap()),
            "{limited:?}"
        );
        limited.says("reset date far away");
        assert_eq!(writes.lock().unwrap()[0], "$Ev+11=!x:hs.example 32");
        agent.close().await;
    }
}
