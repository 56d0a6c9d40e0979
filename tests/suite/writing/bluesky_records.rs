//! What a Bluesky post says besides its words: its links, its languages, and who may reply and quote.

use super::*;
use crate::support::{HOUR, sentence};

fn last_record(world: &World) -> Value {
    world.sandbox.published(Service::Bluesky).pop().unwrap().record.unwrap()
}

#[tokio::test]
async fn a_link_leads_to_its_address_and_takes_in_none_of_the_sentence() {
    let world = World::with_clock().await;
    let agent = world.embed().await;
    for (before, address, after) in [
        ("Check this out.", "https://tides.example/a", ""),
        ("资料见", "https://tides.example/b", "，欢迎查看。"),
        ("「", "https://tides.example/c", "」です"),
        ("詳しくは", "https://tides.example/wiki/潮の満ち引き", "。"),
        ("Read (", "https://tides.example/wiki/Tide_(sea)", ")."),
    ] {
        skeet(&agent, &[before, address, after].concat()).await.ok();
        let facet = json!({
            "index": {"byteStart": before.len(), "byteEnd": before.len() + address.len()},
            "features": [{"$type": "app.bsky.richtext.facet#link", "uri": address}],
        });
        assert_eq!(last_record(&world)["facets"], json!([facet]));
    }
}

#[tokio::test]
async fn a_reply_is_in_the_language_of_what_it_answers_unless_its_words_say_otherwise() {
    let world = World::with_clock().await;
    let agent = world.embed().await;
    world.sandbox.bluesky_follow("ada", "sandbox-agent.test");
    for (theirs, text, given, expected) in [
        (json!(["ja"]), "満潮は六時です。", "", json!(["ja"])),
        (json!(["ja"]), "了解", "", json!(["ja"])),
        (json!(["en", "ja"]), "Rustで書きました https://tides.example/source", "", json!(["ja"])),
        (json!(null), "干潮は正午ごろです。", "", json!(["ja"])),
        (json!(["zh-TW"]), "滿潮在六點。", "", json!(["zh-TW"])),
        (json!(["pt-BR", "not a tag"]), "A maré está alta.", "", json!(["pt-BR"])),
        (json!(["en"]), "Прилив в шесть.", "", json!(null)),
        (json!(["ja"]), "At six.", "", json!(["en"])),
        (json!(["de"]), "You can see it from the pier.", "", json!(["en"])),
        (json!(["de"]), "Om zes uur.", "nl", json!(["nl"])),
        (json!("de"), "Around noon.", "", json!(["en"])),
    ] {
        let uri = world.sandbox.bluesky_post_record("ada", json!({"text": "…", "langs": theirs}));
        agent
            .ok("engage_reply", json!({"ref": format!("bluesky:{uri}"), "text": text, "language": given}))
            .await;
        assert_eq!(last_record(&world)["langs"], expected, "{text}");
    }
}

/// Who may reply to each post of ours, and whether it may be quoted.
fn limits(world: &World) -> Value {
    let of = |uri: &str| {
        json!([
            world.sandbox.bluesky_reply_rules(uri).unwrap(),
            world.sandbox.bluesky_may_quote(uri).unwrap()
        ])
    };
    world.sandbox.published(Service::Bluesky).iter().map(|post| of(&post.id)).collect()
}

#[tokio::test]
async fn each_post_gets_the_limits_that_the_account_has_at_that_moment() {
    let world = World::with_clock().await;
    let agent = world.embed().await;
    skeet(&agent, &sentence(0)).await.ok();
    assert_eq!(world.writes(Service::Bluesky), 1);
    world.sandbox.bluesky_set_default_limits(Some(&[]), true);
    skeet(&agent, &sentence(1)).await.ok();
    world.sandbox.bluesky_set_default_limits(Some(&["followerRule"]), false);
    let question = format!("bluesky:{}", world.sandbox.bluesky_mention("ada", "When?"));
    agent.ok("engage_reply", json!({"ref": question, "text": sentence(2)})).await;
    let long = format!("{}. {}.", "High water".repeat(20), "Low water".repeat(20));
    agent.ok("engage_post", json!({"platform": "bluesky", "text": long, "thread": true})).await;

    let part = json!([["followerRule"], false]);
    assert_eq!(limits(&world), json!([[null, true], [[], true], [null, false], part, part]));
    // A post and its limits are one request.
    assert_eq!(world.writes(Service::Bluesky), 5);
}

#[tokio::test]
async fn no_failure_leaves_a_post_public_without_its_limits() {
    for (fault, when) in [
        (Fault::Outage, When::next(1).path("getPreferences")),
        (Fault::Outage, When::next(1).writes()),
        (Fault::ReplyLost, When::next(1).writes()),
        (Fault::StoredThen504, When::next(1).writes()),
    ] {
        let world = World::with_clock().await;
        world.sandbox.bluesky_set_default_limits(Some(&["mentionRule"]), false);
        let agent = world.embed().await;
        world.sandbox.inject(Service::Bluesky, fault, when);
        skeet(&agent, &sentence(0)).await;
        let limited = json!([[["mentionRule"], false]]);
        assert!([&json!([]), &limited].contains(&&limits(&world)), "{}", limits(&world));
        world.advance(HOUR);
        agent.keeper().run_due().await;
        assert_eq!(limits(&world), limited);
    }
}

#[tokio::test]
async fn a_server_that_keeps_no_preferences_takes_posts_all_the_same() {
    let world = World::with_clock().await;
    let fault = Fault::Canned { status: 501, body: json!({"error": "MethodNotImplemented"}).to_string() };
    world.sandbox.inject(Service::Bluesky, fault, When::next(1).path("getPreferences"));
    skeet(&world.embed().await, &sentence(0)).await.ok();
    assert_eq!(limits(&world), json!([[null, true]]));
}
