//! Paging on skips nothing, whoever else reads the same list meanwhile.

use std::collections::HashSet;

use serde_json::{Value, json};

use crate::support::{Agent, World, sentence};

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
