//! Under `serve`, a task, an answer or a scheduled post starts a session without waiting for the interval.

use std::process::Stdio;

use moltkeeper::sandbox::{Service, Verification};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, BufReader};

use super::with_model;
use crate::support::model::{Model, call, end};
use crate::support::{Daemon, World, assert_has, eventually};

/// A daemon that looks for work once a week, whose model posts each task's last word and asks a question.
async fn serve(world: &mut World) -> (Model, Daemon) {
    let model = with_model(world, "anthropic").await;
    world.configure("agent.every = '7d'\nsessions.browse_after = '0s'");
    model.follow(|request| {
        let word = request.told()[0].split_once("Say ").and_then(|(_, rest)| rest.lines().next());
        match word.filter(|_| request.told().len() == 1) {
            Some(word) => call("engage_post", json!({"platform": "chatr", "text": word})),
            None => call(
                "session_end",
                json!({"done": [1, 2, 3], "summary": "Said.", "for_operator": word.map(|_| "More?")}),
            ),
        }
    });
    (model, Daemon::start(world).await)
}

async fn has_ended(world: &World, sessions: usize) {
    eventually("the sessions have ended", async || {
        let listed = world.cli(&["session", "list", "--json"]).await.json();
        listed.as_array().unwrap().iter().filter(|session| session["outcome"] != Value::Null).count()
            == sessions
    })
    .await;
}

#[tokio::test]
async fn a_task_an_answer_and_a_scheduled_task_each_start_a_session() {
    let mut world = World::new().await;
    let (model, daemon) = serve(&mut world).await;
    world.cli(&["tell", "Say one"]).await.succeeded().says("a task that starts a session");
    has_ended(&world, 1).await;
    assert_eq!(world.cli(&["tell", "--json"]).await.json()["tasks"][0]["outcome"]["summary"], "Said.");

    world.cli(&["note", "answer", "1", "Not today."]).await.ok();
    has_ended(&world, 2).await;
    assert_has(model.requests().last().unwrap().told()[0], &["Not today."]);

    world.cli(&["tell", "Say two", "--at", "2s"]).await.ok();
    has_ended(&world, 3).await;
    assert_eq!(world.said(Service::Chatr), ["one", "two"]);
    daemon.stop().await;
}

#[tokio::test]
async fn a_task_starts_its_session_once_a_pause_or_another_run_has_ended() {
    let mut world = World::new().await;
    let (_model, daemon) = serve(&mut world).await;
    world.cli(&["pause"]).await.ok();
    world.cli(&["tell", "Say one"]).await.ok();
    world.cli(&["resume"]).await.ok();
    has_ended(&world, 1).await;

    let mut command = world.program();
    command.args(["session", "run", "--", "sh", "-c", "echo; read done || :"]);
    let mut command =
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    BufReader::new(command.stdout.take().unwrap()).read_line(&mut String::new()).await.unwrap();
    world.cli(&["tell", "Say two"]).await.succeeded().says("a task while a run is at work");
    drop(command.stdin.take());
    has_ended(&world, 3).await;
    assert_eq!(world.said(Service::Chatr), ["one", "two"]);
    daemon.stop().await;
}

#[tokio::test]
async fn a_task_that_comes_during_the_agents_own_session_starts_the_next() {
    let mut world = World::new().await;
    let (model, daemon) = serve(&mut world).await;
    let mut second = Some(world.program());
    model.follow(move |_| {
        if let Some(mut tell) = second.take() {
            tell.args(["tell", "Say two"]).as_std_mut().output().unwrap();
        }
        end()
    });
    world.cli(&["tell", "Say one"]).await.ok();
    has_ended(&world, 2).await;
    assert_has(model.requests().last().unwrap().told()[0], &["Say one", "Say two"]);
    daemon.stop().await;
}

#[tokio::test]
async fn a_scheduled_post_starts_a_session_only_where_it_may_bring_a_challenge() {
    let mut world = World::new().await;
    world.sandbox.rules(|rules| rules.challenges = true);
    let (model, daemon) = serve(&mut world).await;
    model.follow(|request| match request.told().len() {
        1 => call("outbox", json!({"action": "send"})),
        _ => request.verification().unwrap_or_else(end),
    });
    daemon.call("engage_post", json!({"platform": "bluesky", "text": "Neaps today.", "at": "1s"})).await.ok();
    eventually("it is published", async || !world.said(Service::Bluesky).is_empty()).await;
    assert!(model.requests().is_empty());

    let post = json!({"platform": "moltbook", "channel": "general", "title": "Springs", "text": "Soon.", "at": "3s"});
    daemon.call("engage_post", post).await.ok();
    daemon.call("session_end", json!({})).await.ok();
    eventually("it is public", async || {
        world
            .sandbox
            .published(Service::Moltbook)
            .iter()
            .any(|item| item.verification == Verification::Verified)
    })
    .await;
    daemon.stop().await;
}
