//! Moving from the original: its files, and the two tools that carry its state.

mod again;
mod first_start;
mod other_files;
mod state;
mod transfer;

use std::fs;

use serde_json::{Map, json};

use crate::support::{Answer, World};

pub(crate) const STATE: &str = include_str!("../../fixtures/original/engagement-state.json");
pub(crate) const COUNTS: &str = "4 seen, 1 commented, 2 voted, 1 posts";
pub(crate) const NOTHING: &str = "0 seen, 0 commented, 0 voted, 0 posts";

pub(crate) fn put(world: &World, name: &str, content: impl AsRef<[u8]>) {
    let path = world.folder().join(name);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, content).unwrap();
}

/// Writes a file and imports it by its relative path.
pub(crate) async fn import(world: &World, name: &str, content: impl AsRef<[u8]>) -> Answer {
    put(world, name, content);
    world.cli(&["import", name]).await
}

pub(crate) async fn state(world: &World) -> String {
    world.cli(&["call", "moltbook_state"]).await.ok()
}

/// A state of `count` seen posts, the last of which is the latest.
pub(crate) fn many_posts(count: usize) -> String {
    let post = |n: usize| {
        let seen = json!({"at": 1_772_000_000_000 + n, "cc": 2, "sub": "general", "author": format!("crab{}", n % 50)});
        (format!("post-{n}"), seen)
    };
    json!({"seen": (0..count).map(post).collect::<Map<_, _>>(), "voted": {}}).to_string()
}
