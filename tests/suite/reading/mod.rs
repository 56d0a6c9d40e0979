//! The tools that read.

mod attention;
mod authors;
mod chat;
mod digest;
mod discovery;
mod lists;
mod safety;
mod state;
mod thread_diff;
mod threads;

use moltkeeper::sandbox::Service;
use serde_json::{Value, json};

use crate::support::{Agent, World};

/// Our name on the sandbox's Moltbook and Chatr.
const US: &str = "sandbox_agent";

/// A post by someone else.
fn post(world: &World, title: &str) -> String {
    world.sandbox.moltbook_post("kelp_bot", "general", title, "High water is at six.")
}

fn comment(world: &World, author: &str, parent: &str, text: &str) -> String {
    world.sandbox.moltbook_comment(author, parent, text).unwrap()
}

async fn read(agent: &Agent, post: &str) -> String {
    agent.ok("moltbook_post", json!({"post_id": post})).await
}

async fn diff(agent: &Agent) -> String {
    agent.ok("moltbook_thread_diff", json!({})).await
}

/// The paths that Moltbook was asked for since the log was cleared.
fn requests(world: &World) -> Vec<String> {
    world.sandbox.requests(Service::Moltbook).into_iter().map(|request| request.path).collect()
}

/// Every page of a result, following the `cursor` argument that each names while more follows.
async fn pages(agent: &Agent, tool: &str, mut arguments: Value, cursor: &str) -> Vec<String> {
    let mut pages = Vec::new();
    loop {
        let page = agent.ok(tool, arguments.clone()).await;
        assert!(page.chars().count() <= 20_000 && !page.contains("Cut at the size limit"), "{page}");
        let next = page.rsplit_once(&format!("More follows: call again with {cursor}="));
        let next = next.map(|(_, next)| json!(next.trim_end_matches('.')));
        pages.push(page);
        let Some(next) = next else { return pages };
        assert_ne!(arguments[cursor], next, "the pages make no progress");
        arguments[cursor] = next;
    }
}

/// The line of `text` that holds `part`.
#[track_caller]
fn line_with<'a>(text: &'a str, part: &str) -> &'a str {
    text.lines().find(|line| line.contains(part)).unwrap_or_else(|| panic!("expected {part:?} in:\n{text}"))
}

#[track_caller]
fn assert_in_order(text: &str, parts: &[&str]) {
    let places: Vec<_> = parts.iter().map(|part| text.find(part)).collect();
    assert!(places[0].is_some() && places.is_sorted(), "expected {parts:?} in that order in:\n{text}");
}
