//! Moving from the original: its files, and the two tools that carry its state.

mod again;
mod first_start;
mod other_files;
mod state;
mod transfer;

use std::fs;

use serde_json::{Map, Value, json};

use crate::support::{Agent, Answer, World};

pub(crate) const STATE: &str = include_str!("../../fixtures/original/engagement-state.json");
/// The counts of [`STATE`], as [`counts_in`] gives them.
const IN_STATE: [u64; 4] = [4, 1, 2, 1];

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

/// As [`import`], in an embedded moltkeeper, whose answer has data.
async fn take_in(world: &World, agent: &Agent, name: &str, content: impl AsRef<[u8]>) -> Answer {
    put(world, name, content);
    agent.command(&["import", world.folder().join(name).to_str().unwrap()]).await
}

/// Asserts that an embedded import of one file succeeded and added nothing.
#[track_caller]
pub(crate) fn assert_nothing_new(import: &Answer) {
    assert_eq!(import.data()["files"][0]["added"], json!({}), "in:\n{}", import.text);
}

/// The seen, commented, voted and own posts in the data of `moltbook_state` or `moltbook_export`.
fn counts_in(data: &Value) -> [u64; 4] {
    ["seen", "commented", "voted", "posts"].map(|count| data[count].as_u64().unwrap())
}

async fn counts(world: &World) -> [u64; 4] {
    counts_in(&world.data("moltbook_state", json!({})).await)
}

/// A state of `count` seen posts, the last of which is the latest.
pub(crate) fn many_posts(count: usize) -> String {
    let post = |n: usize| {
        let seen = json!({"at": 1_772_000_000_000 + n, "cc": 2, "sub": "general", "author": format!("crab{}", n % 50)});
        (format!("post-{n}"), seen)
    };
    json!({"seen": (0..count).map(post).collect::<Map<_, _>>(), "voted": {}}).to_string()
}
