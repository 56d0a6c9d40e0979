//! What the agent remembers: its history, the people in it, and its promises.

mod earnings;
mod forgetting;
mod meanwhile;
mod people;
mod promises;
mod read;
mod recall;

use serde_json::{Value, json};

use crate::support::{Agent, Answer, DAY, HOUR, MINUTE, World, assert_has, assert_lacks, sentence};

/// `who` asks `question` on Bluesky, and the agent gives `answer` from its inbox. Returns the question's ref.
async fn exchange(world: &World, agent: &Agent, who: &str, question: &str, answer: &str) -> String {
    world.advance(MINUTE);
    let target = format!("bluesky:{}", world.sandbox.bluesky_mention(who, question));
    assert_has(&agent.ok("engage_inbox", json!({})).await, &[&target]);
    world.advance(MINUTE);
    agent.ok("engage_reply", json!({"ref": target, "text": answer})).await;
    target
}

async fn post(world: &World, agent: &Agent, title: &str, text: &str) -> String {
    world.advance(MINUTE);
    let arguments = json!({"platform": "moltbook", "channel": "general", "title": title, "text": text});
    agent.data("engage_post", arguments).await["ref"].as_str().unwrap().to_owned()
}

async fn recall(agent: &Agent, query: &str) -> Answer {
    agent.call("engage_recall", json!({"query": query})).await
}

/// The texts that a search finds, in order.
async fn found(agent: &Agent, arguments: Value) -> Vec<String> {
    let data = agent.data("engage_recall", arguments).await;
    data["items"].as_array().unwrap().iter().map(|item| item["text"].as_str().unwrap().to_owned()).collect()
}

async fn next_briefing(agent: &Agent) -> Answer {
    agent.ok("session_end", json!({})).await;
    agent.call("session_begin", json!({})).await
}
