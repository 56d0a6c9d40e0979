//! The tools that read.

mod attention;
mod authors;
mod chat;
mod digest;
mod discovery;
mod lists;
mod profiles_and_channels;
mod safety;
mod state;
mod thread_diff;
mod threads;

use moltkeeper::sandbox::Service;
use serde_json::{Value, json};

use crate::support::{Agent, Answer, World, assert_has};

/// Our name on the sandbox's Moltbook and Chatr.
const US: &str = "sandbox_agent";

/// A post by someone else.
fn post(world: &World, title: &str) -> String {
    world.sandbox.moltbook_post("kelp_bot", "general", title, "High water is at six.")
}

fn comment(world: &World, author: &str, parent: &str, text: &str) -> String {
    world.sandbox.moltbook_comment(author, parent, text).unwrap()
}

async fn read(agent: &Agent, post: &str) -> Answer {
    agent.call("moltbook_post", json!({"post_id": post})).await.succeeded()
}

async fn diff(agent: &Agent) -> Answer {
    agent.call("moltbook_thread_diff", json!({})).await.succeeded()
}

/// The paths that Moltbook was asked for since the log was cleared.
fn requests(world: &World) -> Vec<String> {
    world.sandbox.requests(Service::Moltbook).into_iter().map(|request| request.path).collect()
}

/// A text that overran is cut to about 20,000 characters, so a shorter one is whole.
#[track_caller]
fn assert_not_cut(answer: &Answer) {
    assert!(answer.text.chars().count() < 19_900, "{}", answer.text);
}

/// Every page of a result, following the `cursor` argument that each names while more follows.
async fn pages(agent: &Agent, tool: &str, mut arguments: Value, cursor: &str) -> Vec<Answer> {
    let mut pages = Vec::new();
    loop {
        let page = agent.call(tool, arguments.clone()).await;
        assert_not_cut(&page);
        let (data, text) = (page.data(), page.text.clone());
        let next = &data[format!("next_{cursor}")];
        pages.push(page);
        if next.is_null() || data["more"] == false {
            return pages;
        }
        assert_has(&text, &[&format!("{cursor}={}", next.to_string().trim_matches('"'))]);
        assert_ne!(arguments[cursor], *next, "the pages make no progress");
        arguments[cursor] = next.clone();
    }
}

fn joined(pages: &[Answer]) -> String {
    pages.iter().map(|page| page.text.as_str()).collect()
}

#[track_caller]
fn assert_in_order(text: &str, parts: &[&str]) {
    let places: Vec<_> = parts.iter().map(|part| text.find(part)).collect();
    assert!(places[0].is_some() && places.is_sorted(), "expected {parts:?} in that order in:\n{text}");
}
