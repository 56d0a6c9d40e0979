//! The built-in Mastodon client against the sandbox, and the rules on audiences, which it has all of.

mod audience;
mod bare_names;
mod local_only;
mod lost_answers;
mod markup;
mod moderation;
mod pictures;
mod private_words;
mod reading;
mod settings;
mod standing;
mod unfinished;
mod writing;

use moltkeeper::sandbox::{MastodonPost, Published, Service, Visibility};
use serde_json::{Value, json};

use crate::support::{Agent, Answer, World};

pub(crate) async fn start() -> (World, Agent) {
    let world = World::with_clock().await.with_mastodon();
    let agent = world.embed().await;
    (world, agent)
}

/// `author` mentions the agent. Returns the ref.
pub(crate) fn mention(world: &World, author: &str, visibility: Visibility, text: &str) -> String {
    let post = MastodonPost::new(format!("@sandbox_agent {text}")).visibility(visibility);
    format!("mastodon:{}", world.sandbox.mastodon_publish(author, post).unwrap())
}

pub(crate) fn id_of(item: &str) -> &str {
    item.split_once(':').unwrap().1
}

pub(crate) fn stored(world: &World) -> Vec<Published> {
    world.sandbox.published(Service::Mastodon)
}

pub(crate) fn last(world: &World) -> Published {
    stored(world).pop().unwrap()
}

/// What a report of `doctor` holds on `platform`.
pub(crate) fn findings(doctor: &Answer, platform: &str) -> Vec<Value> {
    let report = doctor.report();
    let section = report["platforms"].as_array().unwrap().iter().find(|one| one["platform"] == platform);
    section.unwrap()["findings"].as_array().unwrap().clone()
}

/// The finding of that `kind` on `platform`, or null.
pub(crate) fn finding(doctor: &Answer, platform: &str, kind: &str) -> Value {
    findings(doctor, platform).into_iter().find(|one| one["finding"] == kind).unwrap_or_default()
}

/// `arguments` with those of `more`.
pub(crate) fn with(mut arguments: Value, more: Value) -> Value {
    arguments.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    arguments
}

async fn post(agent: &Agent, text: &str, more: Value) -> Answer {
    agent.call("engage_post", with(json!({"platform": "mastodon", "text": text}), more)).await
}

async fn reply(agent: &Agent, to: &str, text: &str, more: Value) -> Answer {
    agent.call("engage_reply", with(json!({"ref": to, "text": text}), more)).await
}
