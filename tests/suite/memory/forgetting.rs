//! `moltkeeper forget`.

use std::fs;

use super::*;
use crate::support::files_under;

const THEIR_WORDS: [&str; 3] = ["my street is Quay Lane", "please stop replying to me", "Lives by the quay."];

/// Ada has been answered once, has asked the agent to stop, and has a note. Returns the answered ref.
async fn talk(world: &World, agent: &Agent) -> String {
    exchange(world, agent, "bo", "is the street flooded?", "Not yet.").await;
    let answered = exchange(world, agent, "ada", THEIR_WORDS[0], "Mind the spring tides there.").await;
    world.advance(MINUTE);
    world.sandbox.bluesky_mention("ada", THEIR_WORDS[1]);
    agent.ok("engage_inbox", json!({})).await;
    agent.ok("engage_note", json!({"name": "ada.test", "note": THEIR_WORDS[2], "due": "1h"})).await;
    world.advance(MINUTE);
    answered
}

async fn assert_forgotten(agent: &Agent, answered: &str) {
    assert_eq!(found(agent, json!({"person": "ada.test"})).await, ["Mind the spring tides there."]);
    assert_eq!(found(agent, json!({"query": "street"})).await.len(), 1);
    assert_lacks(&agent.ok("engage_recall", json!({"person": "ada.test"})).await, &THEIR_WORDS);
    assert_lacks(&agent.ok("session_begin", json!({})).await, &THEIR_WORDS);
    let again = json!({"ref": answered, "text": "Mind the spring tides there."});
    agent.call("engage_reply", again).await.is("already");
    let naming = json!({"platform": "bluesky", "text": "Hello @ada.test"});
    let refusal = agent.call("engage_post", naming).await.refused("conduct");
    refusal.wording().hiding("ada.test", "name").says("naming someone who asked us to stop");
}

#[tokio::test]
async fn a_persons_words_leave_every_file_of_the_home_and_no_repair_brings_them_back() {
    let world = World::with_clock().await;
    let agent = world.embed().await;
    let answered = talk(&world, &agent).await;
    for _ in 0..3 {
        agent.ok("session_end", json!({})).await;
        world.advance(2 * HOUR);
        agent.keeper().run_due().await;
    }
    let holds_their_words = || {
        let files = files_under(&world.home()).into_iter().map(|path| fs::read(path).unwrap());
        files
            .filter(|bytes| THEIR_WORDS.iter().any(|words| String::from_utf8_lossy(bytes).contains(words)))
            .count()
    };
    assert!(holds_their_words() >= 3);
    let erased = agent.command(&["forget", "@Ada.Test"]).await;
    erased.has(json!({"texts": 2, "inbox_items": 1, "notes": 1})).says("a person is erased");
    assert_eq!(holds_their_words(), 0);
    assert_forgotten(&agent, &answered).await;

    agent.close().await;
    fs::remove_dir_all(world.home().join("store")).unwrap();
    let agent = world.embed().await;
    agent.command(&["forget", "bo.test"]).await.failed().says("the store needs repair first");
    agent.command(&["repair"]).await.is("restored");
    assert_forgotten(&agent, &answered).await;
}

#[tokio::test]
async fn an_older_backup_is_restored_without_them_and_what_they_say_later_is_kept() {
    let world = World::with_clock().await;
    let (agent, backup) = (world.embed().await, world.folder().join("backup.jsonl").display().to_string());
    let answered = talk(&world, &agent).await;
    agent.command(&["export", &backup]).await.ok();
    agent.command(&["forget", "ada.test"]).await.ok();
    agent.close().await;
    fs::remove_dir_all(world.home().join("store")).unwrap();
    let agent = world.embed().await;
    agent.command(&["import", &backup]).await.ok();
    assert_forgotten(&agent, &answered).await;

    exchange(&world, &agent, "ada", "could you check the weir?", "It holds.").await;
    let agent = world.restart(agent).await;
    assert_eq!(found(&agent, json!({"query": "weir"})).await.len(), 1);
}

#[tokio::test]
async fn a_draft_loses_the_words_that_it_answers_only_on_the_platform_where_their_author_is_forgotten() {
    let mut world = World::strict().await;
    world.configure("mode = 'approve'");
    let agent = world.embed().await;
    let post = world.sandbox.moltbook_post("mossy", "general", "Tides", "Why two a day?");
    agent.call("moltbook_comment", json!({"post_id": post, "content": "The moon."})).await.is("held");
    world.sandbox.chatr_say("mossy", "Anyone awake?");
    agent.ok("chatr_read", json!({})).await;
    for (platform, is_kept) in [("chatr", true), ("moltbook", false)] {
        agent.command(&["forget", "mossy", "--platform", platform]).await.succeeded();
        let outbox = agent.command(&["outbox"]).await.data().to_string();
        assert_eq!(outbox.contains("Why two a day?"), is_kept, "forgotten on {platform}: {outbox}");
    }
}
