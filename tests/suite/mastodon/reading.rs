//! The inbox, feeds, threads, search and profiles.

use moltkeeper::sandbox::{Dialect, Fault, MastodonPost, Service, Visibility, When};
use serde_json::json;

use super::{findings, last, mention, post, start};
use crate::support::{MINUTE, Wording, World, assert_has, assert_lacks, sentence};

#[tokio::test]
async fn the_inbox_has_strangers_private_mentions_replies_and_quotes_as_text() {
    let (world, agent) = start().await;
    post(&agent, "Tides are a matter of the moon.", json!({})).await.ok();
    let ours = last(&world).id;
    let link = "https://tides.example/a/path/that/is/long/enough/to/be/cut?x=1&y=2";
    let warned =
        MastodonPost::new(format!("@sandbox_agent 1 < 2 & <b>\n\nsee {link}")).content_warning("maths");
    world.sandbox.mastodon_publish("ada@far.example", warned).unwrap();
    mention(&world, "stranger", Visibility::Direct, "just between us");
    world.sandbox.mastodon_reply("bo", &ours, "And of the sun.").unwrap();
    world.sandbox.mastodon_publish("cy", MastodonPost::new("Well put.").quoting(&ours)).unwrap();
    world.sandbox.mastodon_follow("dee", "sandbox_agent");

    let inbox = agent
        .call("engage_inbox", json!({}))
        .await
        .has(json!({"total": 4}))
        .says("each kind of Mastodon notice");
    assert_has(&inbox.text, &["just between us", "[USER_CONTENT_START]Tides are"]);
    assert_lacks(&inbox.text, &["<p>", "<span", "&amp;", "dee"]);
    let inbox = inbox.data();
    let items = inbox["items"].as_array().unwrap();
    let item = items.iter().find(|item| item["author"] == "ada@far.example").unwrap();
    assert_eq!(item["text"], format!("@sandbox_agent 1 < 2 & <b>\n\nsee {link}"));
    assert_eq!((&item["content_warning"], &item["audience"]), (&json!("maths"), &json!("public")));
}

#[tokio::test]
async fn a_backlog_of_many_pages_arrives_whole() {
    let (world, agent) = start().await;
    for number in 0..300 {
        world.advance(MINUTE);
        world.sandbox.mastodon_mention(&format!("asker{number}"), &sentence(number));
    }
    assert_eq!(agent.data("engage_inbox", json!({})).await["total"], 300);
}

#[tokio::test]
async fn what_was_deleted_or_answered_from_another_client_leaves_the_inbox() {
    let (world, agent) = start().await;
    let [deleted, answered, _] =
        ["ada", "bo", "cy"].map(|name| world.sandbox.mastodon_mention(name, "well?"));
    assert_eq!(agent.data("engage_inbox", json!({})).await["total"], 3);
    world.sandbox.mastodon_delete(&deleted).unwrap();
    world.sandbox.mastodon_reply("sandbox_agent", &answered, "Quite.").unwrap();
    world.advance(10 * MINUTE);
    agent
        .call("engage_inbox", json!({}))
        .await
        .has(json!({"total": 1, "items": [{"author": "cy", "kind": "mention"}]}));
}

#[tokio::test]
async fn feeds_threads_search_and_profiles_are_read() {
    let (world, agent) = start().await;
    world.sandbox.mastodon_follow("sandbox_agent", "ada");
    world.sandbox.mastodon_follow("ada", "sandbox_agent");
    world.sandbox.mastodon_set_bio("ada", "Keeps the gauge & the log.");
    let root = world.sandbox.mastodon_post("ada", "High water at six. #tides");
    let first = world.sandbox.mastodon_reply("bo", &root, "Which six?").unwrap();
    world.sandbox.mastodon_reply("cy", &root, "Thanks.").unwrap();
    world.sandbox.mastodon_reply("ada", &first, "The evening one.").unwrap();
    (0..50).for_each(|number| drop(world.sandbox.mastodon_post("dee", &sentence(number))));

    let feed = async |more| {
        agent.data("engage_feed", super::with(json!({"platform": "mastodon"}), more)).await["items"].take()
    };
    assert!(feed(json!({})).await.as_array().unwrap().iter().all(|item| item["author"] == "ada"));
    assert_eq!(feed(json!({"channel": "#tides"})).await[0]["text"], "High water at six. #tides");
    assert_eq!(feed(json!({"channel": "public", "limit": 50})).await.as_array().unwrap().len(), 50);
    assert_eq!(feed(json!({"query": "evening"})).await[0]["author"], "ada");

    let thread = agent.data("engage_thread", json!({"ref": format!("mastodon:{root}")})).await;
    let authors: Vec<_> = thread["items"].as_array().unwrap().iter().map(|item| &item["author"]).collect();
    assert_eq!(authors, ["bo", "ada", "cy"]);
    let page = format!("{}/@bo/{first}", world.sandbox.base_url(Service::Mastodon));
    assert_eq!(agent.data("engage_thread", json!({"ref": page})).await["before"][0]["author"], "ada");

    let profile = agent.data("engage_profile", json!({"platform": "mastodon", "name": "@ada"})).await;
    assert_eq!(
        (&profile["bio"], &profile["follows_us"]),
        (&json!("Keeps the gauge & the log."), &json!(true))
    );
}

#[tokio::test]
async fn nothing_is_asked_until_the_date_that_the_rate_limit_names() {
    let mut world = World::strict().await.with_mastodon();
    world.configure("platforms.mastodon.limits.reads_per_minute = 100000");
    let (agent, feed) = (world.embed().await, || json!({"platform": "mastodon"}));
    let mut limited = None;
    for _ in 0..400 {
        limited = agent.keeper().call("engage_feed", feed()).await.failure;
        if limited.is_some() {
            break;
        }
    }
    let retry_at = limited.unwrap().retry_at.unwrap();
    assert!(retry_at > world.now() + MINUTE && retry_at <= world.now() + 5 * MINUTE, "{retry_at}");
    assert!(world.sandbox.requests(Service::Mastodon).iter().all(|request| request.status != Some(429)));
    world.advance(5 * MINUTE);
    agent.ok("engage_feed", feed()).await;
}

#[tokio::test]
async fn the_inbox_works_on_pleroma_and_doctor_fails_where_it_does_not() {
    let (world, agent) = start().await;
    world.sandbox.rules(|rules| rules.mastodon_dialect = Dialect::Pleroma);
    mention(&world, "ada", Visibility::Public, "well?");
    assert_eq!(agent.data("engage_inbox", json!({})).await["total"], 1);
    agent.command(&["doctor"]).await.ok();

    let refusal = Fault::Canned { status: 400, body: r#"{"error": "Unexpected field"}"#.into() };
    world.sandbox.inject(Service::Mastodon, refusal, When::next(100).path("notifications"));
    let found = findings(&agent.command(&["doctor"]).await.failed(), "mastodon");
    let fault = found.iter().find(|one| one["verdict"] == "fault").unwrap();
    Wording::of("moltkeeper-doctor", fault["message"].as_str().unwrap()).says("Mastodon refuses the inbox");
}
