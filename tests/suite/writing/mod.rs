//! The write road: every tool that changes something on a platform.

mod absence;
mod bluesky;
mod bluesky_records;
mod challenges;
mod conduct;
mod lost_replies;
mod messages;
mod modes;
mod next_challenge;
mod outbox;
mod oversized;
mod pacing;
mod read_back;
mod repeats;
mod replies;
mod secrets;
mod standing;
mod stops;
mod tools;
mod votes;

use moltkeeper::Time;
use moltkeeper::sandbox::{Fault, Service, When};
use serde_json::{Value, json};

use crate::support::{Agent, Answer, Wording, World};

async fn comment(agent: &Agent, post: &str, text: &str) -> Answer {
    agent.call("moltbook_comment", json!({"post_id": post, "content": text})).await
}

async fn chat(agent: &Agent, text: &str) -> Answer {
    agent.call("chatr_send", json!({"content": text})).await
}

async fn skeet(agent: &Agent, text: &str) -> Answer {
    agent.call("engage_post", json!({"platform": "bluesky", "text": text})).await
}

async fn vote(agent: &Agent, post: &str, direction: &str) -> Answer {
    agent.call("moltbook_vote", json!({"type": "post", "id": post, "direction": direction})).await
}

/// Has Moltbook answer the next write with this.
fn can(world: &World, status: u16, body: Value) {
    let fault = Fault::Canned { status, body: body.to_string() };
    world.sandbox.inject(Service::Moltbook, fault, When::next(1).writes());
}

fn post(title: &str, text: &str) -> Value {
    json!({"submolt": "general", "title": title, "content": text})
}

async fn outbox(agent: &Agent) -> Value {
    agent.data("outbox", json!({})).await
}

pub(crate) async fn entry(agent: &Agent, id: u64) -> Value {
    agent.data("outbox", json!({"id": id})).await
}

async fn send_due(agent: &Agent) -> Answer {
    agent.call("outbox", json!({"action": "send"})).await
}

async fn retry(agent: &Agent, id: u64) -> Answer {
    agent.call("outbox", json!({"action": "retry", "id": id})).await
}

pub(crate) async fn briefing(agent: &Agent) -> Answer {
    agent.call("session_begin", json!({})).await.succeeded()
}

pub(crate) async fn status(agent: &Agent) -> Answer {
    agent.command(&["status"]).await.succeeded()
}

/// The platform and kind of each problem that needs a person, in a briefing or a status.
pub(crate) fn problems(answer: &Answer) -> Vec<String> {
    let name = |problem: &Value| format!("{} {}", string(&problem["platform"]), string(&problem["kind"]));
    answer.data()["needs_a_person"].as_array().unwrap().iter().map(name).collect()
}

/// The line on which a briefing or a status tells of its first problem.
pub(crate) fn problem_line(answer: &Answer) -> Wording {
    answer.wording().about(string(&answer.data()["needs_a_person"][0]["problem"]))
}

/// A whole status, without the counts of reads left, which change with every request that a call makes.
fn whole_status(status: &Answer) -> Wording {
    let platforms = status.data()["platforms"].take();
    let counts = platforms.as_object().unwrap().values().map(|platform| platform["reads_left"].to_string());
    counts.fold(status.wording(), |wording, count| wording.hiding(&count, "count"))
}

/// The row of `platform` in the data of a briefing, or of `doctor`.
pub(crate) fn row(data: &Value, platform: &str) -> Value {
    data["platforms"].as_array().unwrap().iter().find(|row| row["platform"] == platform).unwrap().clone()
}

pub(crate) fn string(value: &Value) -> &str {
    value.as_str().unwrap_or_else(|| panic!("{value} is no text"))
}

pub(crate) fn time(value: &Value) -> Time {
    string(value).parse().unwrap()
}

/// Rounded to the nearest minute, as results give it.
pub(crate) fn minutes(from: Time, to: Time) -> i64 {
    ((to - from).num_seconds() + 30) / 60
}

/// The wait that a call names, whether it failed or left its write queued.
pub(crate) fn minutes_to_wait(now: Time, answer: &Answer) -> i64 {
    minutes(now, answer.retry_at.unwrap_or_else(|| time(&answer.data()["retry_at"])))
}
