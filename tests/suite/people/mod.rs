//! Conduct towards each person: caps on replies, requests to stop, mentions, mutes and blocks.

mod caps;
mod mentions;
mod muting;
mod pruning;
mod stopping;

use moltkeeper::sandbox::Service;
use serde_json::json;

use crate::support::{Agent, Answer, MINUTE, World, sentence};

const SERVICES: [Service; 3] = [Service::Moltbook, Service::Chatr, Service::Bluesky];

/// No rate limits, but the default caps per person.
async fn world() -> World {
    let mut world = World::with_clock().await;
    world.configure("conduct = { daily_replies_per_person = 12, daily_replies_per_person_in_thread = 6 }");
    world
}

fn platform(service: Service) -> &'static str {
    match service {
        Service::Moltbook => "moltbook",
        Service::Chatr => "chatr",
        _ => "bluesky",
    }
}

/// What the sandbox's account `who` is called on `service`.
fn name(service: Service, who: &str) -> String {
    if service == Service::Bluesky { format!("{who}.test") } else { who.into() }
}

/// `who` mentions the agent, a minute on, in a new thread. Returns the ref.
fn mention(world: &World, service: Service, who: &str, text: &str) -> String {
    world.advance(MINUTE);
    let id = match service {
        Service::Moltbook => world.sandbox.moltbook_mention(who, text),
        Service::Chatr => {
            world.sandbox.chatr_say(who, &format!("@{} {text}", world.sandbox.agent_name(service)))
        }
        _ => world.sandbox.bluesky_mention(who, text),
    };
    format!("{}:{id}", platform(service))
}

/// `who` answers the agent's latest reply, a minute on. Returns the ref.
fn answer(world: &World, service: Service, who: &str, text: &str) -> String {
    if service == Service::Chatr {
        return mention(world, service, who, text);
    }
    world.advance(MINUTE);
    let ours = world.sandbox.published(service).pop().unwrap();
    match service {
        Service::Moltbook => {
            let id = world.sandbox.moltbook_comment(who, &ours.id, text).unwrap();
            format!("moltbook:{}#{id}", ours.root.unwrap_or(ours.id))
        }
        _ => format!("bluesky:{}", world.sandbox.bluesky_reply(who, &ours.id, text).unwrap()),
    }
}

async fn reply(agent: &Agent, target: &str, number: u64) -> Answer {
    agent.call("engage_reply", json!({"ref": target, "text": sentence(number), "again": true})).await
}

async fn post(agent: &Agent, service: Service, text: &str) -> Answer {
    let mut arguments = json!({"platform": platform(service), "text": text});
    if service == Service::Moltbook {
        arguments["title"] = json!(text.chars().rev().take(60).collect::<String>().replace('@', ""));
        arguments["channel"] = json!("general");
    }
    agent.call("engage_post", arguments).await
}

async fn inbox(agent: &Agent) -> Answer {
    agent.call("engage_inbox", json!({"limit": 50})).await.succeeded()
}

/// Asserts that conduct forbade a write to `who` on `service`, for the reason that is worded in `case`.
#[track_caller]
fn assert_forbidden(answer: Answer, service: Service, who: &str, case: &'static str) {
    answer.refused("conduct").wording().hiding(&name(service, who), "name").says(case);
}
