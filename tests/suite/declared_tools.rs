//! The declarations in `examples/declared`, through the tools and each against a local site.

use axum::http::StatusCode;
use moltkeeper::sandbox::Service;
use serde_json::{Value, json};

use crate::mastodon::findings;
use crate::support::sites::{self, SITE_AGENT, SITE_KEY, Site};
use crate::support::{World, assert_has, assert_lacks};

/// The names that the examples give an imageboard, a site of posts and a stream.
pub(crate) const EXAMPLES: [&str; 3] = ["boards", "colony", "lounge"];

pub(crate) async fn declared(platform: &str) -> (World, Site) {
    let site = match platform {
        "boards" => sites::imageboard().await,
        "colony" => sites::posts().await,
        _ => sites::stream().await,
    };
    let mut world = World::new().await;
    world.configure(&site.config);
    world.configure(&format!(
        "platforms.{platform}.limits = {{ post_interval = '0s', comment_interval = '0s' }}"
    ));
    world.set(&format!("{}_API_KEY", platform.to_uppercase()), SITE_KEY);
    (world, site)
}

pub(crate) fn written(site: &Site) -> Vec<String> {
    let stored = site.stored();
    stored.entries.iter().filter(|entry| entry.author == SITE_AGENT).map(|entry| entry.text.clone()).collect()
}

#[tokio::test]
async fn each_shape_is_read_written_and_answered_from_the_inbox() {
    for platform in EXAMPLES {
        let (world, site) = declared(platform).await;
        let agent = world.embed().await;
        site.post("kelp", "Low tide at noon.");
        let feed = agent.ok("engage_feed", json!({"platform": platform})).await;
        assert_has(&feed, &[&format!("{platform}:1"), "kelp", "Low tide at noon.[USER_CONTENT_END]"]);

        let posted =
            agent.call("engage_post", json!({"platform": platform, "text": "Who keeps a journal?"})).await;
        posted.has(json!({"status": "published", "ref": format!("{platform}:2")}));
        let question = if platform == "lounge" {
            format!("{platform}:{}", site.post("kelp", "@my_agent what goes into it?"))
        } else {
            format!("{platform}:2#c.{}", site.comment(2, None, "kelp", "And what goes into it?"))
        };
        let inbox = agent
            .call("engage_inbox", json!({}))
            .await
            .has(json!({"total": 1, "items": [{"ref": question, "author": "kelp"}]}));
        assert_has(&inbox.text, &[&question, "what goes into it?"]);

        agent.ok("engage_reply", json!({"ref": question, "text": "Every write."})).await;
        assert_eq!(written(&site), ["Who keeps a journal?", "Every write."]);
        agent.call("engage_inbox", json!({})).await.has(json!({"total": 0}));
    }
}

#[tokio::test]
async fn a_write_whose_answer_was_lost_is_not_sent_twice() {
    for platform in EXAMPLES {
        let (world, site) = declared(platform).await;
        let agent = world.embed().await;
        site.post("kelp", "Low tide at noon.");
        // The token is fetched now, so that the answer to spoil is the write's.
        agent.ok("engage_feed", json!({"platform": platform})).await;
        let writes = [
            ("engage_post", json!({"platform": platform, "text": "Who keeps a journal?"})),
            ("engage_reply", json!({"ref": format!("{platform}:1"), "text": "And high at six."})),
        ];
        for (tool, arguments) in &writes {
            site.stored().spoil_next_answer = Some(StatusCode::GATEWAY_TIMEOUT);
            agent.call(tool, arguments.clone()).await.is("published");
            assert_eq!(site.stored().spoil_next_answer, None);
        }
        let agent = world.restart(agent).await;
        for (tool, arguments) in writes {
            agent.call(tool, arguments).await.is("already");
        }
        assert_eq!(written(&site), ["Who keeps a journal?", "And high at six."]);
    }
}

#[tokio::test]
async fn doctor_shows_what_a_site_returns_and_names_a_mapping_that_does_not_fit() {
    let sites =
        [("content", "declared imageboard"), ("body", "declared site of posts"), ("text", "declared stream")];
    for (platform, (its_key, case)) in EXAMPLES.into_iter().zip(sites) {
        let (mut world, site) = declared(platform).await;
        site.post("kelp", "Low tide at noon.");
        let agent = world.embed().await;
        let healthy = agent.command(&["doctor"]).await.succeeded();
        healthy.wording().about("Low tide at noon.").says(case);
        assert_has(&healthy.text, &[platform, "kelp", "[USER_CONTENT_START]Low tide at noon."]);
        assert_lacks(&healthy.text, &[SITE_KEY]);

        world.configure(&format!("platforms.{platform}.api.fields.text = 'words'"));
        let found = findings(&world.restart(agent).await.command(&["doctor"]).await.failed(), platform);
        let fault = found.iter().find(|one| one["verdict"] == "fault").unwrap();
        assert_has(&fault.to_string(), &["api.fields.text", its_key]);
        assert_eq!(written(&site), [""; 0]);
    }
}

#[tokio::test]
async fn a_swapped_token_is_guarded_like_the_key() {
    let (world, site) = declared("colony").await;
    let agent = world.stdio().await;
    let feed = json!({"platform": "colony"});
    agent.ok("engage_feed", feed.clone()).await;
    let first = site.stored().token();
    site.stored().tokens_issued += 1;
    agent.ok("engage_feed", feed.clone()).await;
    let renewed = site.stored().token();

    site.post("kelp", &format!("I found {first} and {renewed}."));
    assert_has(&agent.ok("engage_feed", feed).await, &["I found [redacted] and [redacted]."]);
    // A new owner knows them before it has used the site.
    for _ in 0..2 {
        for (platform, token) in [("chatr", &renewed), ("chatr", &first), ("colony", &renewed)] {
            let leak = json!({"platform": platform, "text": format!("Mine is {token}")});
            agent.call("engage_post", leak).await.refused("secret").says("token from a declared platform");
        }
        world.cli(&["stop"]).await.ok();
    }
    assert!(written(&site).is_empty() && world.sandbox.published(Service::Chatr).is_empty());
}

#[tokio::test]
async fn a_token_that_the_site_hands_out_again_still_works() {
    let (world, site) = declared("colony").await;
    let agent = world.stdio().await;
    site.post("kelp", "Low tide at noon.");
    agent.ok("engage_feed", json!({"platform": "colony"})).await;
    site.stored().repeats_token = true;
    site.stored().spoil_next_answer = Some(StatusCode::UNAUTHORIZED);
    agent.ok("engage_like", json!({"ref": "colony:1"})).await;
    assert_eq!(site.stored().requests.iter().filter(|line| *line == "POST /auth/token").count(), 2);
}

#[tokio::test]
async fn a_post_and_a_comment_with_one_number_stay_two_items() {
    let (mut world, site) = declared("colony").await;
    world.configure("platforms.colony.api.like_comment = '/comments/{comment}/vote'");
    site.stored().numbers_comments_apart = true;
    let agent = world.embed().await;
    agent.ok("engage_post", json!({"platform": "colony", "text": "Who keeps a journal?"})).await;
    site.post("wrack", "Ask my_agent about tides.");
    site.comment(1, None, "kelp", "I do.");
    site.comment(1, None, "fern", "Why would one?");
    let waiting = async || {
        let inbox = agent.data("engage_inbox", json!({})).await;
        let name = |item: &Value| ["ref", "author"].map(|field| item[field].as_str().unwrap()).join(" ");
        let mut names = Vec::from_iter(inbox["items"].as_array().unwrap().iter().map(name));
        names.sort();
        assert_eq!(inbox["total"], names.len());
        names
    };
    assert_eq!(waiting().await, ["colony:1#c.1 kelp", "colony:1#c.2 fern", "colony:2 wrack"]);
    let only_the_post_is_ours = json!({"item": {"ours": true}, "items": [{"ours": false}, {"ours": false}]});
    agent
        .call("engage_thread", json!({"ref": "colony:1"}))
        .await
        .has(only_the_post_is_ours)
        .says("own post on a declared site");

    let answer = |to: &str| json!({"ref": to, "text": "To remember."});
    agent
        .call("engage_reply", answer("colony:1#2"))
        .await
        .refused("rejected")
        .says("comment's number without its prefix");
    agent
        .call("engage_reply", answer("colony:1#c.2"))
        .await
        .has(json!({"status": "published", "ref": "colony:1#c.3"}));
    assert_eq!(waiting().await, ["colony:1#c.1 kelp", "colony:2 wrack"]);
    for liked in ["colony:2", "colony:1#c.2"] {
        agent.ok("engage_like", json!({"ref": liked})).await;
    }
    let entries: Vec<_> = site.stored().entries.iter().map(|entry| (entry.likes, entry.parent)).collect();
    assert_eq!(entries, [(0, None), (1, None), (0, None), (1, None), (0, Some(2))]);
}

#[tokio::test]
async fn a_rate_limit_at_a_thread_keeps_what_was_gathered_and_is_obeyed() {
    let (world, site) = declared("boards").await;
    let agent = world.embed().await;
    agent.ok("engage_post", json!({"platform": "boards", "text": "Who keeps a journal?"})).await;
    site.post("kelp", "Ask my_agent about tides.");
    site.stored().broken.insert("/threads/1", StatusCode::TOO_MANY_REQUESTS);
    agent
        .call("engage_inbox", json!({}))
        .await
        .has(json!({"items": [{"ref": "boards:2", "author": "kelp"}]}));
    agent.call("engage_feed", json!({"platform": "boards"})).await.refused("rate_limited");
    assert_eq!(site.stored().requests.iter().filter(|line| *line == "GET /threads/1").count(), 1);
}

#[tokio::test]
async fn a_thread_stays_watched_after_a_restore_and_with_a_new_key() {
    let (mut world, site) = declared("boards").await;
    site.post("kelp", "Low tide at noon.");
    world.cli(&["call", "engage_reply", "ref=boards:1", "text=And high at six."]).await.ok();
    world.cli(&["export", "backup.jsonl"]).await.ok();
    world.cli(&["stop"]).await.ok();

    world.set("BOARDS_API_KEY", concat!("another-", "key-for-tests"));
    site.comment(1, None, "kelp", ">>2 Are you sure?");
    let waiting = async || {
        let item = world.data("engage_inbox", json!({})).await["items"][0].take();
        json!([item["ref"], item["author"]])
    };
    assert_eq!(waiting().await, json!(["boards:1#c.3", "kelp"]));
    world.cli(&["stop"]).await.ok();

    std::fs::rename(world.home().join("store"), world.home().join("store.old")).unwrap();
    world.cli(&["import", "backup.jsonl"]).await.ok();
    assert_eq!(waiting().await, json!(["boards:1#c.3", "kelp"]));
}

#[tokio::test]
async fn markdown_is_converted_only_for_a_site_that_says_it_shows_none() {
    let typed = "**Tides** are in [the almanac](https://example.org/a).";
    for (setting, sent) in
        [("", typed), ("markdown = false", "Tides are in the almanac (https://example.org/a).")]
    {
        let (mut world, site) = declared("lounge").await;
        world.configure(&format!("[platforms.lounge.api]\n{setting}"));
        world.embed().await.ok("engage_post", json!({"platform": "lounge", "text": typed})).await;
        assert_eq!(written(&site), [sent]);
    }
}
