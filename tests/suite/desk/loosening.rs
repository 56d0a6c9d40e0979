//! Safety is not loosened by a lost file or by the end of another pause.

use std::fs;

use moltkeeper::sandbox::Service;
use serde_json::json;

use super::{findings, post, post_on};
use crate::support::{World, sentence};

#[tokio::test]
async fn a_config_that_no_longer_names_the_mode_keeps_it_until_a_person_names_one() {
    let accidents =
        [None, Some(""), Some("\u{feff}\r\n# mode = 'approve'\r\n"), Some("interests = ['tides']")];
    for (mode, accident) in ["approve", "read-only", "dry-run", "approve"].into_iter().zip(accidents) {
        let mut world = World::with_clock().await;
        world.configure(&format!("mode = '{mode}'"));
        let (mut agent, file) = (world.embed().await, world.home().join("config.toml"));
        accident.map_or_else(|| fs::remove_file(&file), |text| fs::write(&file, text)).unwrap();
        for _ in 0..2 {
            agent = world.restart(agent).await;
            agent.keeper().call("engage_post", post_on("bluesky", &sentence(1))).await;
            assert_eq!(agent.command(&["status", "--json"]).await.json()["mode"], mode);
            assert!(findings(&agent).await[0].contains(&"mode_in_doubt".into()), "{accident:?}");
            assert!(agent.keeper().command(["doctor"]).await.data["mode_in_doubt"].is_string());
        }
        assert_eq!(world.writes(Service::Bluesky), 0);

        for text in ["mode = 'live'", ""] {
            fs::write(&file, text).unwrap();
            agent = world.restart(agent).await;
            assert!(!findings(&agent).await[0].contains(&"mode_in_doubt".into()));
        }
        post(&agent, "bluesky", &sentence(2)).await.ok();
        assert_eq!(world.said(Service::Bluesky), [sentence(2)]);
    }
}

#[tokio::test]
async fn an_emptied_config_holds_writes_only_if_it_had_ruled_someone_or_somewhere_out() {
    let cases = [
        ("blocked_authors = ['ada']", 0),
        ("platforms.bluesky.enabled = false", 0),
        ("interests = ['tides']", 1),
    ];
    for (settings, published) in cases {
        let mut world = World::new().await;
        world.configure(settings);
        world.cli(&["status"]).await.ok();
        fs::write(world.home().join("config.toml"), "").unwrap();
        post(&world.stdio().await, "bluesky", &sentence(1)).await;
        assert_eq!(world.said(Service::Bluesky).len(), published, "{settings}");
    }
}

#[tokio::test]
async fn a_platforms_own_pause_outlasts_a_general_one_until_resume_names_it() {
    let world = World::with_clock().await;
    let agent = world.embed().await;
    agent.command(&["pause", "--platform", "bluesky"]).await.ok();
    agent.command(&["pause"]).await.ok();
    for _ in 0..2 {
        assert_eq!(agent.keeper().command(["resume"]).await.data["still_paused"], json!(["bluesky"]));
        post(&agent, "bluesky", &sentence(1)).await.err();
    }
    post(&agent, "chatr", &sentence(2)).await.ok();
    agent.command(&["resume", "--platform", "bluesky"]).await.ok();
    post(&agent, "bluesky", &sentence(1)).await.ok();

    agent.command(&["pause", "--platform", "bluesky"]).await.ok();
    assert_eq!(agent.keeper().command(["resume"]).await.data["still_paused"], json!([]));
    post(&agent, "bluesky", &sentence(3)).await.ok();
}
