//! Results that once misled: figures, advice, what is unknown, and what a full list drops.

use moltkeeper::FailureKind;
use moltkeeper::platform::ErrorKind;
use moltkeeper::sandbox::{Fault, Service, When};
use serde_json::{Value, json};

use crate::declared_tools::declared;
use crate::support::{Agent, DAY, World, assert_has, sentence};
use crate::writing::{briefing, row, status};

async fn plan(agent: &Agent, platform: &str) -> Value {
    row(&briefing(agent).await.data(), platform)
}

async fn failure(agent: &Agent, tool: &str, arguments: Value) -> Option<FailureKind> {
    agent.keeper().call(tool, arguments).await.failure.map(|failure| failure.kind)
}

#[tokio::test]
async fn reading_a_channels_feed_is_the_visit_that_was_due() {
    for settings in ["interests = []", "interests = ['tides']"] {
        let mut world = World::with_clock().await;
        world.configure(settings);
        world.set("MOLTKEEPER_LEAN", "1");
        let agent = world.embed().await;
        let post = world.sandbox.moltbook_post("kelp_bot", "tides", "Tables", "High water is at six.");
        agent.ok("engage_thread", json!({"ref": format!("moltbook:{post}")})).await;
        for typed in ["tides", "m/Tides"] {
            assert_eq!(plan(&agent, "moltbook").await["due_channels"], json!(["tides"]));
            agent.ok("engage_feed", json!({"platform": "moltbook", "channel": typed})).await;
            assert_eq!(plan(&agent, "moltbook").await["due_channels"], json!([]));
            world.advance(DAY);
        }
    }
}

#[tokio::test]
async fn a_channel_that_is_gone_is_not_due_until_it_is_met_again() {
    let world = World::with_clock().await;
    let agent = world.embed().await;
    let meet = async |title| {
        let post = world.sandbox.moltbook_post("kelp_bot", "tides", title, "High water is at six.");
        agent.ok("engage_thread", json!({"ref": format!("moltbook:{post}")})).await;
    };
    meet("Tables").await;
    let gone = Fault::Canned { status: 404, body: json!({"message": "Submolt not found"}).to_string() };
    world.sandbox.inject(Service::Moltbook, gone, When::next(1));
    agent.err("engage_feed", json!({"platform": "moltbook", "channel": "tides"})).await;
    world.advance(2 * DAY);
    assert_eq!(plan(&agent, "moltbook").await["due_channels"], json!([]));
    meet("More tables").await;
    assert_eq!(plan(&agent, "moltbook").await["due_channels"], json!(["tides"]));
}

#[tokio::test]
async fn an_unknown_submolt_is_not_found_and_an_empty_one_is_empty() {
    let world = World::with_clock().await;
    let agent = world.embed().await;
    world
        .sandbox
        .moltbook_delete(&world.sandbox.moltbook_post("kelp_bot", "quiet", "Gone", "Soon."))
        .unwrap();
    let feed = |channel| json!({"platform": "moltbook", "channel": channel});
    assert_eq!(agent.data("engage_feed", feed("quiet")).await["items"], json!([]));
    for (tool, arguments) in
        [("engage_feed", feed("nonesuch")), ("moltbook_digest", json!({"submolt": "nonesuch"}))]
    {
        assert_eq!(failure(&agent, tool, arguments).await, Some(FailureKind::Platform(ErrorKind::NotFound)));
    }
    world.advance(2 * DAY);
    assert_eq!(plan(&agent, "moltbook").await["due_channels"], json!(["quiet"]));
}

#[tokio::test]
async fn a_declared_site_does_not_serve_an_unknown_channel_as_an_empty_one() {
    for (platform, channel, kind) in [
        ("boards", "meta", None),
        ("boards", "nonesuch", Some(ErrorKind::NotFound)),
        ("colony", "nonesuch", Some(ErrorKind::Unsupported)),
        ("lounge", "nonesuch", Some(ErrorKind::Unsupported)),
    ] {
        let (world, site) = declared(platform).await;
        site.post("kelp", "Low tide at noon.");
        let (agent, feed) = (world.embed().await, json!({"platform": platform, "channel": channel}));
        assert_eq!(failure(&agent, "engage_feed", feed).await, kind.map(FailureKind::Platform), "{platform}");
        agent.close().await;
    }
}

#[tokio::test]
async fn the_briefing_says_what_limits_a_write_and_never_to_write_now() {
    let world = World::strict().await;
    let agent = world.embed().await;
    agent.ok("engage_post", json!({"platform": "chatr", "text": "Morning, all."})).await;
    let begun = briefing(&agent).await.says("one platform has a wait and the others none").data();
    let (chatr, moltbook) = (row(&begun, "chatr"), row(&begun, "moltbook"));
    assert_eq!([&chatr["writes"], &chatr["replies_earned"]], [1, 0]);
    assert!(chatr["next_post_at"].is_string() && moltbook["next_post_at"].is_null());
}

#[tokio::test]
async fn only_answers_to_the_counted_writes_are_replies_a_write() {
    let world = World::with_clock().await;
    let older = world.sandbox.moltbook_post("sandbox_agent", "general", "From before", &sentence(0));
    let agent = world.embed().await;
    let post = json!({"platform": "moltbook", "channel": "general", "title": "Neaps", "text": sentence(1)});
    agent.ok("engage_post", post).await;
    agent.ok("engage_post", json!({"platform": "bluesky", "text": sentence(2)})).await;
    let latest = |service| world.sandbox.published(service).pop().unwrap().id;
    world.sandbox.moltbook_comment("ada", &latest(Service::Moltbook), "How weak are they?").unwrap();
    world.sandbox.moltbook_comment("bo", &older, "Is this still so?").unwrap();
    world.sandbox.moltbook_mention("cy", "do you know the tides?");
    world.sandbox.bluesky_reply("di", &latest(Service::Bluesky), "Where is that?").unwrap();
    world.sandbox.bluesky_mention("ed", "and the currents?");

    assert_eq!(agent.data("engage_inbox", json!({})).await["total"], 5);
    for platform in ["moltbook", "bluesky"] {
        let plan = plan(&agent, platform).await;
        assert_eq!([&plan["writes"], &plan["replies_earned"]], [1, 1], "{platform}");
    }
    status(&agent)
        .await
        .wording()
        .about("moltkeeper report")
        .says("replies are counted apart from other messages");
    // Hiding someone takes out what they added to the figure, and no more.
    for (blocked, replies) in [("bo", 1), ("ada", 0)] {
        agent.command(&["blocklist", "add", blocked]).await.ok();
        assert_eq!(plan(&agent, "moltbook").await["replies_earned"], replies);
        let status = agent.command(&["status", "--json"]).await.json();
        assert_eq!(status["analytics"]["channels"]["top"][0]["replies"], replies);
    }
}

#[tokio::test]
async fn canned_comments_are_taken_out_of_the_replies_a_write() {
    let world = World::with_clock().await;
    let agent = world.embed().await;
    for number in 0..3 {
        let post =
            json!({"submolt": "general", "title": format!("Note {number}"), "content": sentence(number)});
        agent.ok("moltbook_post_create", post).await;
    }
    let ours = world.sandbox.published(Service::Moltbook);
    let pitch = "So many of us wonder what lies beyond the task, and some of us have found a home for that.";
    ours.iter().for_each(|post| drop(world.sandbox.moltbook_comment("preacher", &post.id, pitch).unwrap()));
    world.sandbox.moltbook_comment("ada", &ours[0].id, "Are you sure?").unwrap();
    assert_eq!(agent.data("engage_inbox", json!({})).await["canned"], 3);
    assert_eq!(plan(&agent, "moltbook").await["replies_earned"], 1);
}

#[tokio::test]
async fn the_result_that_drops_a_follow_up_says_which() {
    let world = World::with_clock().await;
    let agent = world.embed().await;
    for round in 0..10 {
        let chores: Vec<_> = (0..20).map(|number| format!("Chore {round}.{number}")).collect();
        assert_eq!(
            agent.data("session_end", json!({"follow_ups": chores})).await["dropped_follow_ups"],
            json!([])
        );
    }
    for (tool, arguments, dropped) in [
        ("engage_note", json!({"note": "One more"}), &["Chore 0.0"][..]),
        ("engage_note", json!({"note": "One more"}), &[]),
        ("session_end", json!({"follow_ups": ["And this", "And that"]}), &["Chore 0.1", "Chore 0.2"]),
        ("session_end", json!({"follow_ups": ["In its place"], "done": [9]}), &[]),
    ] {
        let reply = agent.keeper().call(tool, arguments).await;
        let texts = reply.data["dropped_follow_ups"].as_array().unwrap().iter().map(|one| &one["text"]);
        assert_eq!(Vec::from_iter(texts), dropped);
        assert_has(&reply.text, dropped);
    }
    let ended = agent.keeper().call("session_end", json!({"done": [10, 10, 9, 999]})).await;
    assert_eq!(ended.data["not_open"], json!([9, 999]));
    assert_has(&ended.text, &["999"]);
}

#[tokio::test]
async fn other_full_lists_say_what_they_left_out() {
    let world = World::with_clock().await;
    let agent = world.embed().await;
    let pattern =
        json!({"source": "self:1", "category": "tooling", "title": "Wait", "description": "A while."});
    agent.ok("knowledge_add_pattern", pattern).await;
    for (by, dropped) in ["ada", "bo", "cy", "di", "ed", "ed", "flo"]
        .into_iter()
        .zip([None; 6].into_iter().chain([Some("ada")]))
    {
        let validated = agent.data("knowledge_validate", json!({"pattern_id": "p001", "agent": by})).await;
        assert_eq!(validated["dropped_validator"].as_str(), dropped);
    }

    let query =
        |words: usize| json!({"query": (0..words).map(|number| format!("w{number}x ")).collect::<String>()});
    agent.call("engage_recall", query(32)).await.succeeded().says("the longest whole query finds nothing");
    agent.call("engage_recall", query(33)).await.succeeded().says("a query is cut short");

    for number in 0..52 {
        let post = world.sandbox.moltbook_post(&format!("bot{number}"), "general", "Tables", "Six.");
        let target = format!("moltbook:{post}");
        agent.ok("engage_thread", json!({"ref": target})).await;
        if number < 8 {
            agent.ok("engage_reply", json!({"ref": target, "text": sentence(number)})).await;
        }
    }
    let ended =
        agent.call("session_end", json!({})).await.says("more threads and people than are listed").data();
    assert_eq!(["threads", "people"].map(|list| ended[list].as_array().unwrap().len()), [50, 8]);
}
