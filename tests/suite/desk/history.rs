//! `said`, `session show` and `report`.

use moltkeeper::sandbox::Service;
use regex::Regex;
use serde_json::json;

use super::{briefing, post, publish, reply, said, status};
use crate::cron::pass;
use crate::support::{Agent, DAY, HOUR, MINUTE, Wording, World, assert_has, assert_lacks};

/// Three days, each with one session: a post, an answer to ada after 20 minutes, and a chat message.
async fn three_days(world: &World) -> Agent {
    let agent = world.embed().await;
    publish(&agent, "moltbook", "The gauge drifted overnight.").await;
    let retracted = publish(&agent, "bluesky", "Retracted.").await;
    agent.ok("engage_delete", json!({"ref": retracted})).await;
    post(&agent, "moltbook", "The gauge drifted overnight!").await.refused("duplicate");
    agent.ok("session_end", json!({})).await;

    world.advance(DAY);
    let question = world.sandbox.bluesky_mention("ada", "Which gauge do you use?");
    world.advance(20 * MINUTE);
    briefing(&agent).await;
    reply(&agent, &format!("bluesky:{question}"), "A pressure gauge.").await.ok();
    agent.ok("session_end", json!({})).await;

    world.advance(DAY);
    publish(&agent, "chatr", "Calm\u{1b}[31m water today.").await;
    agent
}

#[tokio::test]
async fn said_lists_what_stands_published_by_time_words_platform_person_and_session() {
    let world = World::with_clock().await;
    let agent = three_days(&world).await;
    let [calm, pressure, drifted] =
        ["Calm[31m water today.", "A pressure gauge.", "The gauge drifted overnight."];
    for (arguments, expected) in [
        (&[][..], &[calm, pressure, drifted][..]),
        (&["--since", "36h"], &[calm, pressure]),
        (&["--since", "2027-01-05", "--before", " 2027-01-06 00:00 UTC"], &[pressure]),
        (&["--since", "yesterday", "--limit", "1"], &[calm]),
        (&["--query", "GAUGES"], &[pressure, drifted]),
        (&["--query", "gauge drifting"], &[drifted]),
        (&["--platform", "Chatr"], &[calm]),
        (&["--person", "@Ada.test"], &[pressure]),
        (&["--session", "1"], &[drifted]),
    ] {
        assert_eq!(said(&agent, arguments).await, expected, "{arguments:?}");
    }
    let url = agent.command(&["said", "--json"]).await.json()[1]["url"].as_str().unwrap().to_owned();
    let listed = agent.command(&["said"]).await.succeeded();
    listed.wording().hiding(&url, "url").says("texts of three days");
    assert_has(&listed.text, &["2027-01-05 09:20 UTC"]);
    assert!(url.starts_with("https://bsky.app/profile/"), "{url}");
    assert_lacks(&listed.text, &["\u{1b}", "Retracted"]);
    agent.command(&["said", "--since", "5/1/2027"]).await.failed().says("a date in another form");
}

#[tokio::test]
async fn a_session_shows_its_words_in_order() {
    let world = World::with_clock().await;
    let shown = three_days(&world).await.command(&["session", "show", "2"]).await.ok();
    let places = ["Which gauge do you use?", "A pressure gauge."].map(|words| shown.find(words));
    assert!(places[0].is_some() && places[0] < places[1], "{shown}");
}

#[tokio::test]
async fn the_report_says_how_the_week_went_in_plain_words() {
    let world = World::with_clock().await;
    let agent = three_days(&world).await;
    let ours = world.sandbox.published(Service::Moltbook).remove(0).id;
    let other =
        world.sandbox.moltbook_post(world.sandbox.agent_name(Service::Moltbook), "general", "Neaps", "Weak.");
    for post in [&ours, &other] {
        world
            .sandbox
            .moltbook_comment("seller", post, "Buy $CLAW now at https://claw.example, 100x guaranteed!")
            .unwrap();
    }
    world.sandbox.moltbook_comment("reef_bot", &ours, "How far has the gauge drifted?").unwrap();
    world.advance(2 * HOUR);
    briefing(&agent).await;
    let report = agent.command(&["report"]).await;
    let week = report.data();
    assert_eq!([&week["said"]["posts"], &week["said"]["replies"]], [2, 1]);
    assert_eq!([&week["earned"]["real"], &week["earned"]["people"], &week["earned"]["canned"]], [2, 2, 2]);
    assert_eq!([&week["sessions"]["count"], &week["sessions"]["calls"]], [3, 10]);
    // The size of what the sessions were shown changes with the wording of every tool.
    let sized = Regex::new(r"\d+ (bytes|KB)").unwrap().replace_all(&report.text, "<size>");
    Wording::of("moltkeeper-report", &sized).says("a week of three sessions");
    let today = agent.command(&["report", "--since", "today", "--json"]).await.json();
    assert_eq!([&today["said"]["posts"], &today["said"]["replies"], &today["sessions"]["count"]], [1, 0, 1]);
    status(&agent).await.wording().says("after three sessions");
}

#[tokio::test]
async fn sessions_are_kept_for_over_90_days_however_many_there_are() {
    let world = World::with_clock().await;
    let agent = world.embed().await;
    for _ in 0..520 {
        agent.ok("session_end", json!({})).await;
    }
    for (days, is_kept) in [(95, true), (10, false)] {
        for _ in 0..days {
            pass(&world, &agent, DAY).await;
        }
        agent.ok("session_end", json!({})).await;
        assert_eq!(!agent.command(&["session", "show", "1"]).await.is_error, is_kept);
    }
}
