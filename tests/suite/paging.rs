//! Paging on skips nothing, whoever else reads the same list meanwhile, and no one author fills a page.

use std::collections::HashSet;

use serde_json::{Value, json};

use crate::support::{Agent, MINUTE, World, sentence};

/// One caller: the embedding program, or `moltkeeper call`, whose callers cannot be told apart.
async fn page(world: &World, agent: Option<&Agent>, tool: &str, arguments: &Value, offset: u64) -> Value {
    let mut arguments = arguments.clone();
    arguments["offset"] = offset.into();
    match agent {
        Some(agent) => agent.data(tool, arguments).await,
        None => world.data(tool, arguments).await,
    }
}

/// Pages to the end, while another caller reads the first page after each, and ends its session.
async fn page_through(world: &World, agent: Option<&Agent>, tool: &str, arguments: Value) -> Vec<String> {
    let (mut refs, mut next) = (Vec::new(), Some(0));
    while let Some(offset) = next {
        let data = page(world, agent, tool, &arguments, offset).await;
        refs.extend(
            data["items"].as_array().unwrap().iter().map(|item| item["ref"].as_str().unwrap().to_owned()),
        );
        next = data["next_offset"].as_u64();
        page(world, None, tool, &arguments, 0).await;
        if agent.is_some() {
            world.cli(&["call", "session_end"]).await.ok();
        }
        assert!(refs.len() < 600, "paging does not end");
    }
    refs
}

fn distinct(refs: &[String]) -> usize {
    refs.iter().collect::<HashSet<_>>().len()
}

#[tokio::test]
async fn a_second_client_on_the_first_page_of_the_inbox_makes_the_first_skip_nothing() {
    let world = World::with_clock().await;
    let agent = world.embed().await;
    (0..60).for_each(|number| _ = world.sandbox.bluesky_mention(&format!("asker{number}"), "any news?"));
    let refs = page_through(&world, Some(&agent), "engage_inbox", json!({"limit": 20})).await;
    assert_eq!((refs.len(), distinct(&refs)), (60, 60));
}

#[tokio::test]
async fn rankings_skip_nothing_either_even_for_callers_that_share_a_session() {
    let mut world = World::with_clock().await;
    world.configure("interests = ['tides']");
    let agent = world.embed().await;
    for number in 0..60 {
        let text = format!("{} {}", sentence(number), sentence(number + 60));
        world.sandbox.moltbook_post(&format!("author{number}"), "general", &format!("Tides {number}"), &text);
    }
    let lists = [
        ("engage_feed", json!({"platform": "moltbook", "limit": 10})),
        ("moltbook_digest", json!({"mode": "wide", "limit": 10})),
    ];
    for (tool, arguments) in lists {
        let refs = page_through(&world, Some(&agent), tool, arguments.clone()).await;
        assert_eq!((refs.len(), distinct(&refs)), (60, 60), "{tool}");
        assert_eq!(distinct(&page_through(&world, None, tool, arguments).await), 60, "{tool}");
    }
}

/// How many of the `items` in `data` are by `author`, and how many there are.
fn share_of(author: &str, data: &Value) -> (usize, usize) {
    let items = data["items"].as_array().unwrap();
    (items.iter().filter(|item| item["author"] == author).count(), items.len())
}

#[tokio::test]
async fn one_author_fills_neither_the_inboxs_first_page_nor_the_briefing_and_nothing_is_lost() {
    let world = World::with_clock().await;
    let agent = world.embed().await;
    (0..15).for_each(|number| _ = world.sandbox.bluesky_mention("loud.test", &sentence(number)));
    world.advance(MINUTE);
    (0..8).for_each(|number| _ = world.sandbox.bluesky_mention(&format!("asker{number}"), "any news?"));

    assert_eq!(share_of("loud.test", &agent.data("engage_inbox", json!({})).await), (3, 10));
    assert_eq!(share_of("loud.test", &agent.data("session_begin", json!({})).await["inbox"]), (1, 5));
    let refs = page_through(&world, Some(&agent), "engage_inbox", json!({"limit": 6})).await;
    assert_eq!((refs.len(), distinct(&refs)), (23, 23));
}

#[tokio::test]
async fn one_author_fills_no_ranked_feed_or_digest_and_nothing_is_lost() {
    for interests in ["['tides']", "[]"] {
        let mut world = World::with_clock().await;
        world.configure(&format!("interests = {interests}"));
        let agent = world.embed().await;
        for number in 0..30 {
            // The loud author's texts are the newest, and score best by every rule.
            let (author, subject) = match number {
                ..14 => (format!("author{number}"), "A script"),
                _ => ("loud".into(), "Does my script for tides work?"),
            };
            let text = format!("{} {subject}", sentence(number));
            world.advance(MINUTE);
            world.sandbox.moltbook_post(&author, "general", &format!("{subject} {number}"), &text);
            world.sandbox.chatr_say(&author, &text);
        }
        let mut lists = vec![("moltbook_digest", json!({})), ("chatr_digest", json!({}))];
        let feed = json!({"platform": "moltbook"});
        match interests {
            "[]" => assert_eq!(share_of("loud", &agent.data("engage_feed", feed).await), (15, 15)),
            _ => lists.push(("engage_feed", feed)),
        }
        for (tool, arguments) in lists {
            let mut first = agent.data(tool, arguments.clone()).await;
            first["items"].as_array_mut().unwrap().truncate(15);
            assert_eq!(share_of("loud", &first), (3, 15), "{tool} with {interests}");
            let refs = page_through(&world, Some(&agent), tool, arguments).await;
            assert_eq!((refs.len(), distinct(&refs)), (30, 30), "{tool} with {interests}");
        }
        let room = agent.data("chatr_read", json!({"limit": 15})).await;
        assert_eq!(share_of("loud", &room), (15, 15));
    }
}
