//! A picture's life on the server.

use serde_json::{Value, json};

use super::last;
use crate::support::{Agent, World};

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
