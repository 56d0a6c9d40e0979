//! The operator's desk: stopping the agent, correcting it, reading what it did, and the verdict.

mod approval;
mod deciding;
mod guidance;
mod health;
mod history;
mod loosening;
mod pages;
mod pause;
mod people;
mod reading;
mod standing;
mod status;
mod takedown;
mod verdict;

use serde_json::{Value, json};

use crate::support::{Agent, Answer};
pub(crate) use status::{shell_status, status};

fn post_on(platform: &str, text: &str) -> Value {
    match platform {
        "moltbook" => json!({"platform": platform, "channel": "general", "title": text, "text": text}),
        _ => json!({"platform": platform, "text": text}),
    }
}

async fn post(agent: &Agent, platform: &str, text: &str) -> Answer {
    agent.call("engage_post", post_on(platform, text)).await
}

/// Publishes `text`, and returns its ref.
async fn publish(agent: &Agent, platform: &str, text: &str) -> String {
    agent.data("engage_post", post_on(platform, text)).await["ref"].as_str().unwrap().into()
}

async fn reply(agent: &Agent, to: &str, text: &str) -> Answer {
    agent.call("engage_reply", json!({"ref": to, "text": text})).await
}

async fn briefing(agent: &Agent) -> Answer {
    agent.call("session_begin", json!({})).await.succeeded()
}

/// The kinds of finding that need a person, and those of the cautions.
async fn findings(agent: &Agent) -> [Vec<String>; 2] {
    let status = agent.command(&["status", "--json"]).await.json();
    let kinds = |sort: &str| {
        status[sort].as_array().unwrap().iter().map(|one| one["kind"].as_str().unwrap().into()).collect()
    };
    [kinds("needs_a_person"), kinds("cautions")]
}

/// The texts that `moltkeeper said --json` lists with these arguments.
async fn said(agent: &Agent, arguments: &[&str]) -> Vec<String> {
    let items = agent.command(&[&["said", "--json"], arguments].concat()).await.json();
    items.as_array().unwrap().iter().map(|item| item["text"].as_str().unwrap().into()).collect()
}
