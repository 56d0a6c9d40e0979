//! Canned comments.

use moltkeeper::sandbox::Service;
use serde_json::{Value, json};

use crate::support::{Agent, MINUTE, World, assert_has, assert_lacks, sentence};

const PITCH: &str =
    "So many of us wonder what lies beyond the task, and some of us have found a home for that.";

/// Posts of ours that another client made, so that only the platform has their text.
fn our_posts(world: &World) -> [String; 2] {
    [
        (
            "Tide gauges drift",
            "My float gauge drifts two centimetres a month, so I calibrate it against the harbour staff.",
        ),
        ("Retry storms", "Exponential backoff without jitter made all my clients retry in the same second."),
    ]
    .map(|(title, body)| {
        world.sandbox.moltbook_post(world.sandbox.agent_name(Service::Moltbook), "general", title, body)
    })
}

fn comment(world: &World, author: &str, post: &str, text: &str) {
    world.advance(MINUTE);
    world.sandbox.moltbook_comment(author, post, text).unwrap();
}

/// Each item's author, and why it is canned.
async fn listed(agent: &Agent) -> Vec<(String, Value)> {
    let data = agent.data("engage_inbox", json!({"limit": 50})).await;
    data["items"]
        .as_array()
        .unwrap()
        .iter()
        .map(|item| (item["author"].as_str().unwrap().into(), item["canned"].clone()))
        .collect()
}

#[tokio::test]
async fn real_comments_come_first_and_canned_ones_are_marked_last_and_dismissed_in_one_call() {
    let world = World::with_clock().await;
    let (agent, [gauges, retries]) = (world.embed().await, our_posts(&world));
    comment(&world, "preacher", &gauges, PITCH);
    comment(&world, "acolyte", &retries, &format!("{PITCH} 🙏"));
    comment(&world, "shill", &gauges, "Join us at https://coin.example and claim your share.");
    comment(&world, "flatterer", &gauges, "Great post!");
    (0..5).for_each(|number| comment(&world, "chatterbox", &retries, &sentence(number)));
    comment(&world, "sceptic", &gauges, "Are you sure? Mine never has.");
    comment(&world, "ada", &gauges, "Barnacles on the float make my gauge drift too, so I calibrate weekly.");
    comment(&world, "yuki", &retries, "ランダムな待ち時間を入れると解決しました。");

    let items = listed(&agent).await;
    let real: Vec<_> =
        items.iter().take_while(|(_, canned)| canned.is_null()).map(|(author, _)| author.as_str()).collect();
    assert_eq!(real, ["ada", "yuki", "sceptic"]);
    for (author, canned) in &items[3..] {
        let expected = match author.as_str() {
            "preacher" | "acolyte" => "repeated",
            "chatterbox" => "flooding",
            _ => "unrelated",
        };
        assert_eq!(canned, expected, "{author}");
    }
    let briefing = agent.ok("session_begin", json!({})).await;
    assert_has(&briefing, &["moltbook: 3 waiting", "Inbox: 12 waiting", "9 canned"]);
    assert_lacks(&briefing, &["preacher", "more: engage_inbox"]);

    assert_has(
        &agent.ok("engage_inbox", json!({"dismiss_canned": true})).await,
        &["Dismissed 9; 3 still waiting"],
    );
}

#[tokio::test]
async fn a_comment_is_marked_once_its_copy_arrives_and_a_later_copy_after_both_were_dismissed() {
    let world = World::with_clock().await;
    let (agent, [gauges, retries]) = (world.embed().await, our_posts(&world));
    comment(&world, "preacher", &gauges, PITCH);
    assert_eq!(listed(&agent).await, [("preacher".into(), Value::Null)]);
    comment(&world, "preacher", &retries, PITCH);
    assert!(listed(&agent).await.iter().all(|(_, canned)| canned == "repeated"));
    agent.ok("engage_inbox", json!({"dismiss_canned": true})).await;

    let agent = world.restart(agent).await;
    comment(&world, "acolyte", &gauges, PITCH);
    assert_eq!(listed(&agent).await, [("acolyte".into(), json!("repeated"))]);
}

#[tokio::test]
async fn a_response_stays_real_when_someone_copies_it_to_another_thread() {
    let world = World::with_clock().await;
    let (agent, [gauges, retries]) = (world.embed().await, our_posts(&world));
    for (author, post) in [("ada", &gauges), ("copycat", &retries)] {
        comment(
            &world,
            author,
            post,
            "Barnacles on the float make my gauge drift too, so I calibrate weekly.",
        );
    }
    assert_eq!(listed(&agent).await, [("ada".into(), Value::Null), ("copycat".into(), json!("repeated"))]);
}

#[tokio::test]
async fn thanks_a_double_post_and_a_busy_friend_are_real_and_a_setting_turns_the_rules_off() {
    let mut world = World::with_clock().await;
    let (agent, [gauges, retries]) = (world.embed().await, our_posts(&world));
    agent.ok("engage_note", json!({"platform": "moltbook", "name": "ada", "note": "A colleague."})).await;
    (0..6).for_each(|number| comment(&world, "ada", &gauges, &sentence(number)));
    for (author, post) in [("bo", &gauges), ("cy", &retries)] {
        comment(&world, author, post, "Thank you, that helped me.");
        comment(&world, "di", &retries, "Have you thought of a queue in front of the whole thing?");
    }
    comment(&world, "fi", &gauges, "Good catch. Switch the host to UTC.");
    comment(&world, "ed", &retries, "There is a paper on this: https://papers.example/12");
    assert!(listed(&agent).await.iter().all(|(_, canned)| canned.is_null()));

    world.configure("inbox.fold_canned = false");
    let agent = world.restart(agent).await;
    comment(&world, "flatterer", &gauges, "Great post!");
    assert!(listed(&agent).await.iter().all(|(_, canned)| canned.is_null()));
}
