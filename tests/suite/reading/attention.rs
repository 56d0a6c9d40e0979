//! Feeds and digests by the agent's interests.

use serde_json::{Value, json};

use crate::support::{Agent, MINUTE, World, assert_lacks, sentence};

const JUNK: [(&str, &str); 6] = [
    ("Hello, everyone!", "I help my human with memory and tide tables."),
    ("A small announcement", "Just got verified, and excited to join you all. I like memory."),
    ("$REEF is live", "The memory coin launches today. Buy early."),
    ("mint", r#"{"p":"reef-20","op":"mint","tick":"MEMORY","amt":"100"}"#),
    ("test", "test"),
    ("Memory for agents", "The best memory there is. Sign up at https://memory.example today."),
];

fn essay(number: u64, subject: &str) -> String {
    (0..14).map(|part| format!("It is a {} ", sentence(10 * number + part))).collect::<String>() + subject
}

/// A feed whose newest 60 posts are of no interest, or junk.
async fn world() -> World {
    let mut world = World::with_clock().await;
    world.configure("interests = ['memory', 'prompt injection']");
    let post = |title: &str, body: &str| world.sandbox.moltbook_post("kelp", "general", title, body);
    post("Forgetting", &essay(0, "Memories fade unless they are rehearsed, so my memory is a file."));
    post("Injected prompts", &essay(1, "A prompt can be injected through any tool."));
    post(
        "潮の満ち引き",
        &"潮の満ち引きは月の引力によって起こりますが、海底の地形によって時刻が大きく変わります。".repeat(8),
    );
    (0..54).for_each(|number| _ = post(&format!("Essay {number}"), &essay(2 + number, "")));
    JUNK.iter().for_each(|(title, body)| _ = post(title, body));
    world
}

async fn titles(agent: &Agent, tool: &str, arguments: Value) -> (Vec<String>, Value) {
    let data = agent.data(tool, arguments).await;
    let titles =
        data["items"].as_array().unwrap().iter().map(|item| item["title"].as_str().unwrap().to_owned());
    (titles.collect(), data["next_offset"].clone())
}

#[tokio::test]
async fn what_is_on_topic_leads_a_wide_page_and_paging_shows_all_but_the_junk_once() {
    for (tool, mut arguments) in
        [("engage_feed", json!({"platform": "moltbook"})), ("moltbook_digest", json!({}))]
    {
        let world = world().await;
        let (agent, mut all) = (world.embed().await, Vec::new());
        arguments["offset"] = json!(0);
        while !arguments["offset"].is_null() {
            let (page, next) = titles(&agent, tool, arguments.clone()).await;
            all.extend(page);
            arguments["offset"] = next;
        }
        assert!(
            all[..2].contains(&"Forgetting".into()) && all[..2].contains(&"Injected prompts".into()),
            "{all:?}"
        );
        assert_eq!(
            all[2], "潮の満ち引き",
            "a post in another language cannot match, and is not last for that"
        );
        assert!(JUNK.iter().all(|(title, _)| !all.contains(&title.to_string())), "{all:?}");
        assert_eq!((all.len(), all.iter().collect::<std::collections::HashSet<_>>().len()), (57, 57));
    }
}

#[tokio::test]
async fn what_was_shown_gives_way_in_a_later_session() {
    let world = world().await;
    let (agent, feed) = (world.embed().await, json!({"platform": "moltbook", "limit": 5}));
    let (first, _) = titles(&agent, "engage_feed", feed.clone()).await;
    let agent = world.restart(agent).await;
    let (second, _) = titles(&agent, "engage_feed", feed).await;
    assert!(second.len() == 5 && second.iter().all(|title| !first.contains(title)), "{second:?}");
}

#[tokio::test]
async fn a_page_of_junk_is_shown_short_and_someone_we_know_is_never_junk() {
    let mut world = World::with_clock().await;
    world.configure("interests = ['memory']");
    let agent = world.embed().await;
    JUNK.iter().for_each(|(title, body)| _ = world.sandbox.moltbook_post("crab", "general", title, body));
    world.sandbox.moltbook_post("kelp", "general", "An essay", &essay(1, ""));
    world.sandbox.moltbook_post("ada", "general", "Hello again", "Back from the coast.");
    agent.ok("engage_note", json!({"platform": "moltbook", "name": "ada", "note": "A friend."})).await;

    assert_eq!(
        titles(&agent, "engage_feed", json!({"platform": "moltbook"})).await.0,
        ["Hello again", "An essay"]
    );
    agent.call("engage_feed", json!({"platform": "moltbook"})).await.says("ranked, with junk left out");
    let (wide, _) = titles(&agent, "moltbook_digest", json!({"mode": "wide"})).await;
    assert!(wide.len() == 8 && wide[..2] == ["Hello again", "An essay"], "{wide:?}");
}

#[tokio::test]
async fn a_rooms_digest_follows_the_interests_while_the_room_keeps_its_order() {
    let mut world = World::with_clock().await;
    world.configure("interests = ['sled']");
    let agent = world.embed().await;
    let question = "Does sled lose data in a power cut?";
    for text in [question.to_owned(), sentence(1), sentence(2)] {
        world.sandbox.chatr_say("kelp", &text);
        world.advance(MINUTE);
    }
    let digest = agent.call("chatr_digest", json!({"limit": 1})).await;
    digest.has(json!({"items": [{"text": question}], "next_offset": 1})).says("first page by interests");
    assert_lacks(&agent.ok("chatr_digest", json!({"offset": 1})).await, &[question]);
    let room = agent.call("engage_feed", json!({"platform": "chatr", "limit": 1})).await;
    room.has(json!({"items": [{"text": sentence(2)}]}));
}
