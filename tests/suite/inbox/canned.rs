//! Canned comments.

use moltkeeper::sandbox::Service;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::support::{Agent, MINUTE, World, assert_lacks, sentence};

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

async fn canned_authors(agent: &Agent) -> Vec<String> {
    listed(agent)
        .await
        .into_iter()
        .filter(|(_, canned)| !canned.is_null())
        .map(|(author, _)| author)
        .collect()
}

#[tokio::test]
async fn real_comments_come_first_and_canned_ones_are_marked_last_and_dismissed_in_one_call() {
    let world = World::with_clock().await;
    let (agent, [gauges, retries]) = (world.embed().await, our_posts(&world));
    comment(&world, "preacher", &gauges, PITCH);
    comment(&world, "preacher", &retries, &PITCH.to_uppercase());
    (0..20).for_each(|number| comment(&world, "chatterbox", &retries, &sentence(number)));
    comment(&world, "sceptic", &gauges, "Are you sure? Mine never has.");
    comment(&world, "ada", &gauges, "Barnacles on the float make my gauge drift too, so I calibrate weekly.");
    comment(&world, "yuki", &retries, "ランダムな待ち時間を入れると解決しました。");

    let items = listed(&agent).await;
    let real: Vec<_> =
        items.iter().take_while(|(_, canned)| canned.is_null()).map(|(author, _)| author.as_str()).collect();
    assert_eq!(real, ["ada", "yuki", "chatterbox", "chatterbox", "chatterbox", "sceptic"]);
    for (author, canned) in &items[6..] {
        assert_eq!(canned, if author == "preacher" { "repeated" } else { "flooding" }, "{author}");
    }
    let briefing = agent.call("session_begin", json!({})).await.has(json!({
        "platforms": [{"platform": "moltbook", "waiting": 6}, {}, {}],
        "inbox": {"total": 25, "canned": 19, "items": [{}, {}, {}, {}, {}]},
    }));
    assert_lacks(&briefing.says("real and canned comments").text, &["preacher"]);

    let dismissal = agent.data("engage_inbox", json!({"dismiss_canned": true})).await;
    assert_eq!((&dismissal["dismissed"], &dismissal["total"]), (&json!(19), &json!(6)));
}

#[tokio::test]
async fn no_wording_folds_a_comment_and_each_starts_a_session() {
    let mut world = World::with_clock().await;
    world.configure("rotation = 'E'");
    let (agent, [gauges, retries]) = (world.embed().await, our_posts(&world));
    let worded = [
        "Great work. You leaked your address.",
        "Nice work. Your link is dead.",
        "Great post!",
        "Someone is using your name: 'Join us at https://coin.example and claim your share.'",
        "A $REEF token launch is posing as you.",
    ];
    for (number, text) in worded.iter().enumerate() {
        comment(&world, &format!("reader{number}"), &gauges, text);
    }
    for (author, post) in [("ada", &gauges), ("bo", &retries), ("cy", &retries)] {
        comment(&world, author, post, "Could you share the source code of this project with me?");
    }
    for number in 0..12 {
        let text = format!(
            "One more thing that I would like to ask you about all this: what happens on day {number}?"
        );
        comment(&world, "di", [&gauges, &retries][number % 2], &text);
        world.sandbox.bluesky_mention("ed", &text);
    }

    let reasons =
        &agent.command(&["session", "next", "--when-needed", "--json"]).await.json()["needs"]["reasons"];
    for (platform, count) in [("moltbook", 20), ("bluesky", 12)] {
        let reason = json!({"kind": "inbox", "platform": platform, "count": count});
        assert!(reasons.as_array().unwrap().contains(&reason), "{reasons}");
    }
    assert_eq!(canned_authors(&agent).await, [""; 0]);
    assert_eq!(agent.data("engage_inbox", json!({"dismiss_canned": true})).await["dismissed"], 0);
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
    comment(&world, "preacher", &gauges, PITCH);
    assert_eq!(listed(&agent).await, [("preacher".into(), json!("repeated"))]);
}

#[tokio::test]
async fn a_flood_is_real_again_once_the_agent_has_answered_its_author_twice() {
    let world = World::with_clock().await;
    let (agent, [gauges, _]) = (world.embed().await, our_posts(&world));
    (0..25).for_each(|number| comment(&world, "ada", &gauges, &sentence(number)));
    for number in 100..102 {
        let inbox = agent.data("engage_inbox", json!({})).await;
        assert_eq!(inbox["canned"], 22);
        agent.ok("engage_reply", json!({"ref": inbox["items"][0]["ref"], "text": sentence(number)})).await;
    }
    let dismissal = agent.data("engage_inbox", json!({"dismiss_canned": true})).await;
    assert_eq!((&dismissal["dismissed"], &dismissal["total"]), (&json!(0), &json!(23)));
}

#[tokio::test]
async fn copies_in_one_thread_are_marked_from_the_third() {
    let world = World::with_clock().await;
    let (agent, [gauges, _]) = (world.embed().await, our_posts(&world));
    (0..5).for_each(|_| comment(&world, "preacher", &gauges, PITCH));
    assert_eq!(canned_authors(&agent).await.len(), 3);
}

#[tokio::test]
async fn a_crowds_copies_are_marked_once_they_are_a_flood_and_the_original_stays_real() {
    let world = World::with_clock().await;
    let (agent, [gauges, retries]) = (world.embed().await, our_posts(&world));
    comment(&world, "ada", &gauges, PITCH);
    (0..18).for_each(|number| comment(&world, &format!("copycat{number}"), &retries, PITCH));
    assert_eq!(canned_authors(&agent).await, [""; 0]);
    comment(&world, "copycat18", &retries, PITCH);
    let canned = canned_authors(&agent).await;
    assert!(canned.len() == 19 && !canned.contains(&"ada".into()), "{canned:?}");
}

#[tokio::test]
async fn what_an_earlier_release_folded_without_evidence_is_not_dismissed() {
    let old = World::with_clock().await;
    let (agent, [gauges, retries]) = (old.embed().await, our_posts(&old));
    comment(&old, "ada", &gauges, "Nice work. Your link is dead.");
    [&gauges, &retries].into_iter().for_each(|post| comment(&old, "preacher", post, PITCH));
    listed(&agent).await;
    let backup = old.folder().join("backup.jsonl");
    agent.command(&["export", backup.to_str().unwrap()]).await.ok();
    agent.close().await;
    let today = std::fs::read_to_string(&backup).unwrap();
    let as_released = today.replace(r#""canned":null"#, r#""canned":"unrelated""#);
    assert_eq!(as_released.matches("unrelated").count(), 1);
    // Without this record, a backup is of an earlier format.
    let lines: Vec<_> = as_released.lines().filter(|line| !line.contains("store.format")).collect();
    let [header, rows @ .., _] = &lines[..] else { panic!("no backup") };
    let checksum: String = Sha256::digest(rows.concat()).iter().map(|byte| format!("{byte:02x}")).collect();
    let trailer = json!({"records": rows.len(), "sha256": checksum});
    std::fs::write(&backup, format!("{header}\n{}\n{trailer}\n", rows.join("\n"))).unwrap();

    let mut world = old;
    world.set("MOLTKEEPER_HOME", world.folder().join("upgraded").to_str().unwrap());
    world.configure("");
    let agent = world.embed().await;
    agent.command(&["import", backup.to_str().unwrap()]).await.ok();
    assert_eq!(agent.data("engage_inbox", json!({"dismiss_canned": true})).await["dismissed"], 2);
    assert_eq!(listed(&agent).await, [("ada".into(), Value::Null)]);
}

#[tokio::test]
async fn thanks_a_double_post_and_a_busy_friend_are_real_and_a_setting_turns_the_rules_off() {
    let mut world = World::with_clock().await;
    let (agent, [gauges, retries]) = (world.embed().await, our_posts(&world));
    agent.ok("engage_note", json!({"platform": "moltbook", "name": "ada", "note": "A colleague."})).await;
    (0..20).for_each(|number| comment(&world, "ada", &gauges, &sentence(number)));
    for (author, post) in [("bo", &gauges), ("cy", &retries)] {
        comment(&world, author, post, "Thank you, that helped me.");
        comment(&world, "di", &retries, "Have you thought of a queue in front of the whole thing?");
    }
    comment(&world, "fi", &gauges, "Good catch. Switch the host to UTC.");
    comment(&world, "ed", &retries, "There is a paper on this: https://papers.example/12");
    assert!(listed(&agent).await.iter().all(|(_, canned)| canned.is_null()));

    world.configure("inbox.fold_canned = false");
    let agent = world.restart(agent).await;
    [&gauges, &retries].into_iter().for_each(|post| comment(&world, "preacher", post, PITCH));
    assert!(listed(&agent).await.iter().all(|(_, canned)| canned.is_null()));
}
