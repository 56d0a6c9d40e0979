//! The operator's lists show all that a text holds, find it by any part, and agree with the report.

use moltkeeper::sandbox::Service;
use regex::Regex;
use serde_json::json;

use super::{post_on, publish, said};
use crate::dashboard::elements;
use crate::support::{Browser, DAY, Daemon, MINUTE, World, assert_has, links, sentence};

#[tokio::test]
async fn pictures_links_quotes_and_warnings_are_shown_and_found() {
    let mut world = World::new().await.with_mastodon();
    image::RgbImage::new(8, 8).save(world.folder().join("a.png")).unwrap();
    world.configure(&format!("images.folder = {:?}", world.folder()));
    let (daemon, sandbox) = (Daemon::start(&world).await, &world.sandbox);
    let quoted = format!("bluesky:{}", sandbox.bluesky_post("limpet", "Crabs can count."));
    for post in [
        json!({"platform": "bluesky", "text": "Today.", "images": [{"path": "a.png", "alt": "A barometer"}]}),
        json!({"platform": "bluesky", "text": "Bold claim.", "quote": quoted}),
        json!({"platform": "mastodon", "text": "It was rough.", "content_warning": "shipwreck"}),
    ] {
        daemon.call("engage_post", post).await.ok();
    }
    let link = json!({"submolt": "general", "title": "Worth reading", "url": "https://example.org/almanac"});
    daemon.call("moltbook_post_create", link).await.ok();
    let ours = sandbox.bluesky_strong_ref(&sandbox.published(Service::Bluesky)[0].id).unwrap();
    let picture = json!({"$type": "app.bsky.embed.images", "images": [{"alt": "An abacus"}]});
    sandbox.bluesky_post_record(
        "wrack",
        json!({"text": "", "embed": picture, "reply": {"root": ours, "parent": ours}}),
    );
    daemon.call("engage_inbox", json!({})).await.ok();

    let browser = Browser::log_in(&daemon).await;
    assert_has(&browser.open("/dashboard/inbox").await, &["An abacus"]);
    for (list, word) in [
        ("said", "barometer"),
        ("said", "Crabs"),
        ("said", "shipwreck"),
        ("said", "almanac"),
        ("received", "abacus"),
    ] {
        let page = browser.open(&format!("/dashboard/{list}?q={word}")).await;
        assert_eq!(elements(&page, "<mark>"), [format!("<mark>{word}</mark>")]);
        assert_has(&world.cli(&["said", "--both-sides", "--query", word]).await.ok(), &[word]);
    }
    world.cli(&["forget", "limpet.test"]).await.ok();
    assert_eq!(world.cli(&["said", "--json", "--query", "crabs"]).await.json(), json!([]));
}

#[tokio::test]
async fn a_search_finds_part_of_a_handle_the_start_of_a_word_and_an_emoji() {
    let world = World::new().await;
    let daemon = Daemon::start(&world).await;
    let question = format!("bluesky:{}", world.sandbox.bluesky_mention("tidepool", "Which gauge?"));
    daemon.call("engage_reply", json!({"ref": question, "text": "A barometer 🦀, mostly."})).await.ok();
    daemon.call("engage_post", post_on("chatr", "Calm water today.")).await.ok();
    let browser = Browser::log_in(&daemon).await;
    for (query, marked) in
        [("pool", "pool"), ("BAROM", "barometer"), ("🦀", "🦀"), ("barometers", "barometer")]
    {
        let page = browser.open(&format!("/dashboard/said?q={query}")).await;
        assert_eq!(elements(&page, r#"<li class="ours""#).len(), 1, "{query}");
        assert!(
            marked.starts_with(elements(&page, "<mark>")[0].split(['<', '>']).nth(2).unwrap()),
            "{query}"
        );
        assert_eq!(
            world.cli(&["said", "--json", "--query", query]).await.json().as_array().unwrap().len(),
            1
        );
    }
    for (query, count) in [("name=pool", 1), ("q=meter", 0), ("q=barom+calm", 0), ("q=%3F%3F", 0)] {
        let page = browser.open(&format!("/dashboard/said?{query}")).await;
        assert_has(&page, &[r#"id="texts""#]);
        assert_eq!(elements(&page, r#"<li class="ours""#).len(), count, "{query}");
    }
}

#[tokio::test]
async fn a_search_goes_on_through_a_long_history() {
    let mut world = World::with_clock().await;
    world.configure("conduct.writes_per_session = 400");
    let agent = world.embed().await;
    publish(&agent, "chatr", "An octopus 🐙 came by.").await;
    for number in 0..300 {
        publish(&agent, "bluesky", &format!("{} No{number}", sentence(number))).await;
    }
    assert_eq!(said(&agent, &["--query", "🐙"]).await, ["An octopus 🐙 came by."]);
    assert_eq!(said(&agent, &["--limit", "260"]).await.len(), 260);
}

#[tokio::test]
async fn every_figure_of_the_report_is_the_length_of_the_list_that_it_opens() {
    let world = World::new().await;
    let daemon = Daemon::start(&world).await;
    let long = Vec::from_iter((0..11).map(sentence)).join(" ");
    daemon.call("engage_post", json!({"platform": "bluesky", "text": long, "thread": true})).await.ok();
    for (author, answer) in [("ada", "A pressure gauge."), ("pest", "Please be kind.")] {
        let question =
            format!("bluesky:{}", world.sandbox.bluesky_mention(author, &format!("What is {author}?")));
        daemon.call("engage_inbox", json!({})).await.ok();
        daemon.call("engage_reply", json!({"ref": question, "text": answer})).await.ok();
    }
    world.cli(&["blocklist", "add", "pest.test"]).await.ok();
    let browser = Browser::log_in(&daemon).await;
    let rows = async |path: &str| {
        let page = browser.open(path).await;
        elements(&page, r#"<li class="ours""#).len() + elements(&page, r#"<li class="theirs""#).len()
    };
    let figure = Regex::new(r">(\d+) |\((\d+)\)").unwrap();
    for (days, bars) in [(7, 7), (30, 30), (90, 13)] {
        let page = browser.open(&format!("/dashboard/report?days={days}")).await;
        assert_eq!(elements(&page, "<svg")[0].matches("<title>").count(), bars);
        let mut figures = Vec::new();
        for link in
            elements(&page, r#"<a href="/dashboard/"#).into_iter().filter(|link| link.contains("until="))
        {
            // A bar's link has days, and no figure of its own.
            if link.contains("tabindex") || link.contains(" to ") {
                continue;
            }
            let count: usize = figure.captures(link).unwrap().extract::<1>().1[0].parse().unwrap();
            assert_eq!(rows(&links(link, "")[0]).await, count, "{link}");
            figures.push(count);
        }
        assert_eq!(figures, [1, 1, 3, 1, 1, 0, 1]);
    }
    assert_eq!(rows("/dashboard/sessions/1").await, 5);
    let last = world.said(Service::Bluesky)[2].clone();
    let found = browser.open(&format!("/dashboard/said?q={}", last.replace(' ', "+"))).await;
    assert_eq!(elements(&found, r#"<li class="ours""#).len(), 1);
    assert_eq!(elements(&found, r#"<p class="text"#).len(), 3);
}

#[tokio::test]
async fn the_report_counts_a_take_down_once_and_compares_with_the_week_before() {
    let world = World::with_clock().await;
    let agent = world.embed().await;
    for number in 100..103 {
        publish(&agent, "chatr", &sentence(number)).await;
    }
    world.advance(8 * DAY);
    publish(&agent, "chatr", "Calm water today.").await;
    let long = Vec::from_iter((0..11).map(sentence)).join(" ");
    let chain = agent.data("engage_post", json!({"platform": "bluesky", "text": long, "thread": true})).await;
    for _ in 0..2 {
        world.advance(MINUTE);
        agent.command(&["takedown", chain["ref"].as_str().unwrap()]).await.ok();
    }
    let report = agent.command(&["report"]).await;
    report.wording().about("before").says("a quieter week than the one before");
    report.has(json!({"said": {"posts": 1}, "earlier": {"said": 3}, "trouble": {"taken_down": 1}}));
}
