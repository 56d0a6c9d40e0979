//! A scheduled post outlives the process, the store and the machine, with its picture.

use std::time::SystemTime;

use image::RgbImage;

use super::*;
use crate::support::files_under;

/// A world with a post that is scheduled for Friday, whose picture is no longer in the operator's folder.
async fn with_a_picture(settings: &str) -> (World, Agent) {
    let (world, agent) = start(&format!("images.folder = '~/pictures'\n{settings}")).await;
    let folder = world.folder().join("pictures");
    std::fs::create_dir(&folder).unwrap();
    RgbImage::new(40, 30).save(folder.join("chart.png")).unwrap();
    let images = json!([{"path": "chart.png", "alt": "A tide chart"}]);
    let post = json!({"platform": "bluesky", "text": sentence(1), "images": images, "at": "friday 9:00"});
    agent.ok("engage_post", post).await;
    std::fs::remove_file(folder.join("chart.png")).unwrap();
    (world, agent)
}

async fn export(world: &World, agent: &Agent) -> String {
    let path = world.folder().join("backup.jsonl").display().to_string();
    agent.command(&["export", &path]).await.ok();
    path
}

/// Stops moltkeeper, removes these parts of its home, and starts it again.
async fn lose(world: &World, agent: Agent, parts: &[&str]) -> Agent {
    agent.close().await;
    for path in parts.iter().map(|part| world.home().join(part)) {
        std::fs::remove_dir_all(&path).or_else(|_| std::fs::remove_file(&path)).unwrap();
    }
    world.embed().await
}

async fn assert_leaves_on_friday(world: &World, agent: &Agent) {
    for _ in 0..4 {
        assert_eq!(world.writes(Service::Bluesky), 0);
        pass(world, agent, DAY).await;
    }
    let [sent] = &world.sandbox.published(Service::Bluesky)[..] else { panic!("not one post") };
    assert_eq!(sent.images[0].alt, "A tide chart");
    assert_eq!(image::load_from_memory(&sent.images[0].bytes).unwrap().into_rgb8(), RgbImage::new(40, 30));
}

#[tokio::test]
async fn it_survives_a_restart_and_the_sweep_of_old_pictures() {
    let (world, agent) = with_a_picture("").await;
    for file in files_under(&world.home().join("outbox-images")) {
        std::fs::File::open(file).unwrap().set_modified(SystemTime::UNIX_EPOCH).unwrap();
    }
    assert_leaves_on_friday(&world, &world.restart(agent).await).await;
}

#[tokio::test]
async fn a_restore_brings_back_its_picture_and_its_approval() {
    let (world, agent) = with_a_picture("mode = 'approve'").await;
    let backup = export(&world, &agent).await;
    agent.command(&["outbox", "approve", "1"]).await.ok();
    let agent = lose(&world, agent, &["store", "outbox-images"]).await;
    agent.command(&["import", &backup]).await.ok();
    assert_leaves_on_friday(&world, &agent).await;
}

#[tokio::test]
async fn it_comes_back_from_the_sent_log_alone() {
    let (world, agent) = with_a_picture("").await;
    assert_leaves_on_friday(&world, &lose(&world, agent, &["store"]).await).await;
}

#[tokio::test]
async fn on_another_machine_it_waits_for_the_operators_word() {
    let (world, agent) = with_a_picture("").await;
    let backup = export(&world, &agent).await;
    agent.close().await;
    let mut world = world;
    world.set("MOLTKEEPER_HOME", &world.folder().join("moved").display().to_string());
    world.configure("");
    let agent = world.embed().await;
    let restored = agent.command(&["import", &backup]).await.succeeded();
    restored.wording().about("scheduled").says("a scheduled post is restored without the sent log");
    assert_eq!(standing(&agent).await, json!(["held", ["restored"]]));
    agent.command(&["outbox", "approve", "1"]).await.ok();
    assert_leaves_on_friday(&world, &agent).await;
}

#[tokio::test]
async fn a_restore_undoes_no_drop_move_or_publication() {
    let (world, agent) = start("").await;
    for (number, at) in [(1, "1d"), (2, "1d"), (3, "1h")] {
        schedule(&agent, number, at).await.ok();
    }
    let backup = export(&world, &agent).await;
    agent.ok("outbox", json!({"action": "drop", "id": 1})).await;
    move_to(&agent, 2, "2d").await.ok();
    pass(&world, &agent, HOUR).await;
    let agent = lose(&world, agent, &["store"]).await;
    agent.command(&["import", &backup]).await.ok();
    pass(&world, &agent, 23 * HOUR).await;
    assert_eq!(world.said(Service::Bluesky), [sentence(3)]);
    pass(&world, &agent, DAY).await;
    assert_eq!(world.said(Service::Bluesky), [sentence(3), sentence(2)]);
}
