//! A picture's life on the server.

use std::time::Duration;

use moltkeeper::sandbox::{Fault, Service, When};
use serde_json::{Value, json};

use super::{last, stored};
use crate::support::{Agent, MINUTE, World, eventually};

/// With a picture in the agent's folder.
async fn start(world: World) -> (World, Agent) {
    let mut world = world.with_mastodon();
    world.configure("images.folder = '~/pictures'");
    std::fs::create_dir_all(world.folder().join("pictures")).unwrap();
    image::RgbImage::new(8, 8).save(world.folder().join("pictures/night.png")).unwrap();
    let agent = world.embed().await;
    (world, agent)
}

fn with_picture(text: &str) -> Value {
    json!({"platform": "mastodon", "text": text, "images": [{"path": "night.png", "alt": "The bay at night"}]})
}

#[tokio::test]
async fn a_deletion_and_a_take_down_remove_the_pictures_too() {
    let (world, agent) = start(World::with_clock().await).await;
    let own = agent.data("engage_post", with_picture("Posted in haste.")).await;
    agent.ok("engage_delete", json!({"ref": own["ref"]})).await;
    assert!(last(&world).images_deleted);

    let own = agent.data("engage_post", with_picture("Not for the operator's taste.")).await;
    agent.command(&["takedown", own["ref"].as_str().unwrap()]).await.ok();
    assert!(last(&world).images_deleted);
}

fn uploads(world: &World) -> usize {
    world.sandbox.requests(Service::Mastodon).iter().filter(|request| request.path == "/api/v2/media").count()
}

#[tokio::test]
async fn an_upload_that_takes_ten_seconds_is_waited_for() {
    let (world, agent) = start(World::new().await).await;
    world.sandbox.rules(|rules| rules.mastodon_media_delay = Duration::from_secs(10));
    agent.ok("engage_post", with_picture("Worth the wait.")).await;
    assert_eq!((last(&world).images.len(), uploads(&world)), (1, 1));
}

#[tokio::test]
async fn an_upload_that_outlasts_its_call_and_a_restart_is_not_made_again() {
    let (world, agent) = start(World::with_clock().await).await;
    world.sandbox.rules(|rules| rules.mastodon_media_delay = MINUTE);
    agent
        .call("engage_post", with_picture("Worth the wait."))
        .await
        .refused("out_of_time")
        .says("upload outlasts the call");
    assert!(stored(&world).is_empty());
    let agent = world.restart(agent).await;
    world.advance(5 * MINUTE);
    agent.ok("engage_post", with_picture("Worth the wait.")).await;
    assert_eq!((stored(&world).len(), last(&world).images.len(), uploads(&world)), (1, 1, 1));
}

#[tokio::test]
async fn a_pause_or_a_block_that_comes_during_an_upload_keeps_the_post_back() {
    for no in [&["pause"][..], &["blocklist", "add", "ada"]] {
        let (world, agent) = start(World::new().await).await;
        world.sandbox.mastodon_mention("ada", "Show me the bay.");
        // The picture is ready only once the test says so.
        world.sandbox.inject(Service::Mastodon, Fault::StoredLate, When::next(1).path("/api/v2/media"));
        let object = async {
            eventually("the upload began", async || uploads(&world) == 1).await;
            agent.command(no).await.ok();
            assert_eq!(world.sandbox.release_late_writes(), 1);
        };
        let (answer, ()) = tokio::join!(agent.call("engage_post", with_picture("For you, @ada")), object);
        assert!(answer.is_error && stored(&world).is_empty(), "{no:?}: {}", answer.text);
    }
}
