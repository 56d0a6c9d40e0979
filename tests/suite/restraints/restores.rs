//! Restraints outlive the store, and those that release 0.2 stored still hold.

use moltkeeper::sandbox::{Fault, When};

use super::*;
use crate::formats::{copy_folder, fixtures};
use crate::support::files_under;

async fn lose_the_store(world: &World, agent: Agent) -> Agent {
    agent.close().await;
    std::fs::remove_dir_all(world.home().join("store")).unwrap();
    world.embed().await
}

async fn export(world: &World, agent: &Agent) -> String {
    let path = world.folder().join("backup.jsonl").display().to_string();
    command(agent, &["export", &path]).await.unwrap();
    path
}

#[tokio::test]
async fn every_restraint_since_the_backup_comes_back_and_one_that_was_lifted_does_not() {
    for restores in [false, true] {
        let (world, agent) = start("conduct.daily_replies_per_person = 1").await;
        let people = ["blocked", "muted", "stopped", "capped", "freed"];
        let dids = people.map(|who| world.sandbox.bluesky_did(who));
        let questions = people.map(|who| mention(&world, who, &format!("A question from {who}?")));
        command(&agent, &["blocklist", "add", "freed.test"]).await.unwrap();
        let backup = export(&world, &agent).await;

        command(&agent, &["blocklist", "remove", "freed.test"]).await.unwrap();
        command(&agent, &["blocklist", "add", "blocked.test"]).await.unwrap();
        agent.data("engage_mute", json!({"platform": "bluesky", "name": "muted.test"})).await;
        let request = mention(&world, "stopped", "Leave me alone.");
        inbox(&agent).await;
        world.sandbox.bluesky_delete(request.trim_start_matches("bluesky:")).unwrap();
        assert_eq!(answer(&agent, &questions[3], 0).await, "published");
        command(&agent, &["note", "Never discuss prices."]).await.unwrap();
        let post = json!({"platform": "bluesky", "text": sentence(50)});
        let item = agent.data("engage_post", post.clone()).await["ref"].as_str().unwrap().to_owned();
        command(&agent, &["takedown", &item]).await.unwrap();
        command(&agent, &["pause", "--platform", "chatr"]).await.unwrap();
        // The log is written anew whenever it is missing, as it is when it has grown too long.
        std::fs::remove_file(world.home().join("sent.log")).unwrap();
        agent.data("engage_post", json!({"platform": "bluesky", "text": sentence(51)})).await;

        let agent = lose_the_store(&world, agent).await;
        if restores {
            command(&agent, &["import", &backup]).await.unwrap();
        }
        dids.iter()
            .zip(people)
            .for_each(|(did, who)| world.sandbox.bluesky_rename(did, &format!("new-{who}.test")));
        for (number, (question, who)) in (1..).zip(questions.iter().zip(people)) {
            let expected = if who == "freed" { "published" } else { "conduct" };
            assert_eq!(answer(&agent, question, number).await, expected, "{who}, restored: {restores}");
        }
        assert_eq!(outcome(&agent, "engage_post", post).await, "vetoed");
        assert_eq!(
            outcome(&agent, "engage_post", json!({"platform": "chatr", "text": "Hello"})).await,
            "paused"
        );
        assert_eq!(command(&agent, &["note"]).await.unwrap()["notes"][0]["text"], "Never discuss prices.");
    }
}

#[tokio::test]
async fn a_forgotten_persons_follow_ups_stay_erased() {
    let (world, agent) = start("").await;
    mention(&world, "ada", "Will you send the figures?");
    inbox(&agent).await;
    agent
        .data("engage_note", json!({"name": "ada.test", "note": "Send her the quay figures.", "due": "3d"}))
        .await;
    let backup = export(&world, &agent).await;
    command(&agent, &["forget", "ada.test"]).await.unwrap();
    let agent = lose_the_store(&world, agent).await;
    command(&agent, &["import", &backup]).await.unwrap();
    assert_eq!(agent.data("session_begin", json!({})).await["follow_ups"], json!([]));
    assert!(!std::fs::read_to_string(export(&world, &agent).await).unwrap().contains("quay figures"));
}

#[tokio::test]
async fn a_queued_reply_that_a_sound_log_vouches_for_is_still_sent_once() {
    for keeps_the_log in [true, false] {
        let (world, agent) = start("").await;
        world.sandbox.inject(Service::Bluesky, Fault::RateLimited(10 * MINUTE), When::next(1).writes());
        answer(&agent, &mention(&world, "ada", "Thoughts?"), 1).await;
        let backup = export(&world, &agent).await;
        agent.close().await;
        let lost = |path: &std::path::PathBuf| !keeps_the_log && !path.ends_with("config.toml");
        files_under(&world.home()).into_iter().filter(lost).for_each(|path| drop(std::fs::remove_file(path)));
        std::fs::remove_dir_all(world.home().join("store")).unwrap();
        let agent = world.embed().await;
        command(&agent, &["import", &backup]).await.unwrap();
        try_everything(&world, &agent).await;
        assert_eq!(standing(&world, Service::Bluesky), usize::from(keeps_the_log));
    }
}

/// Release 0.2 made this fixture from one mention by each of these people, in this order.
#[tokio::test]
async fn the_blocks_stops_and_notes_of_format_2_follow_a_rename_that_came_before_the_upgrade() {
    for from_backup in [false, true] {
        let (world, fixture) = (World::new().await, fixtures().join("format-2-people"));
        let people = ["blocked", "muted", "stopped", "noted"];
        let dids = people.map(|who| world.sandbox.bluesky_did(who));
        dids.iter()
            .zip(people)
            .for_each(|(did, who)| world.sandbox.bluesky_rename(did, &format!("new-{who}.test")));
        if !from_backup {
            copy_folder(&fixture.join("store"), &world.home().join("store"));
        }
        let agent = world.embed().await;
        if from_backup {
            command(&agent, &["import", fixture.join("backup.jsonl").to_str().unwrap()]).await.unwrap();
        }
        for (number, who) in (1..).zip(people) {
            let post =
                json!({"platform": "bluesky", "text": format!("@new-{who}.test {}", sentence(number))});
            assert_eq!(
                outcome(&agent, "engage_post", post).await,
                if who == "noted" { "published" } else { "conduct" },
                "{who}"
            );
        }
        let known = agent.data("engage_recall", json!({"person": "new-noted.test"})).await;
        assert_eq!(known["known"][0]["notes"][0]["text"], "Keeps tide tables.");
        assert_eq!(command(&agent, &["note"]).await.unwrap()["notes"][0]["text"], "Never discuss prices.");

        let newcomer = format!("bluesky:{}", world.sandbox.bluesky_mention("stopped", "I am new here."));
        assert_eq!(answer(&agent, &newcomer, 9).await, "published");
        world.sandbox.bluesky_mention("pasted", "Blocked by the address of my profile.");
        assert!(inbox(&agent).await.iter().all(|text| !text.contains("address")));
        agent.close().await;
    }
}
