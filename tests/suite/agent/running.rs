//! How the real binary starts and stops the agent: `session run`, `--sandbox` and `serve`.

use std::process::Stdio;

use moltkeeper::sandbox::Service;
use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::Child;

use super::{KEY, with_model};
use crate::support::model::{Model, Says, call, end};
use crate::support::{Browser, Daemon, World, assert_has, assert_lacks, eventually};

async fn outcomes(world: &World) -> Vec<Value> {
    let sessions = world.cli(&["session", "list", "--json"]).await.json();
    sessions.as_array().unwrap().iter().rev().map(|session| session["outcome"].clone()).collect()
}

/// A run that is waiting for its model.
async fn waiting_run(world: &World, model: &Model) -> Child {
    model.follow(|_| Says::Nothing);
    let run =
        world.program().args(["session", "run"]).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    eventually("the model is asked", async || !model.requests().is_empty()).await;
    run
}

async fn code_of(world: &World, words: &[&str]) -> Option<i32> {
    world.program().args(words).output().await.unwrap().status.code()
}

#[tokio::test]
async fn a_newcomer_watches_their_model_and_persona_in_the_sandbox_without_an_account() {
    let mut world = World::new().await;
    let model = with_model(&mut world, "anthropic").await;
    world.env.retain(|name, _| name.ends_with("HOME") || name == "ANTHROPIC_API_KEY");
    std::fs::write(world.home().join("persona.md"), "You are Reef.").unwrap();
    model.follow(|request| match request.told().len() {
        1 => call("engage_reply", json!({"ref": request.item("pace themselves"), "text": "Slowly."})),
        _ => request.verification().unwrap_or_else(end),
    });
    assert_has(
        &world.cli(&["--sandbox", "session", "run"]).await.ok(),
        &["engage_reply", "Slowly.", "engage_verify"],
    );
    assert!(model.requests()[0].prompt().ends_with("You are Reef."));
    assert_eq!(world.cli(&["--sandbox", "said", "--json"]).await.json()[0]["text"], "Slowly.");
    assert!(!world.home().join("store").exists());
}

#[tokio::test]
async fn what_is_missing_is_named_and_a_key_reaches_an_owner_that_had_none() {
    let mut world = World::new().await;
    world.cli(&["session", "run"]).await.failed().says("run, with neither a command nor an agent");
    let model = with_model(&mut world, "anthropic").await;
    world.env.remove("ANTHROPIC_API_KEY");
    let daemon = Daemon::start(&world).await;
    world.cli(&["session", "run"]).await.refused("needs_a_person").says("run, without the model's key");
    assert_eq!(world.cli(&["status", "--json"]).await.json()["needs_a_person"][0]["kind"], "model_key");

    world.set("ANTHROPIC_API_KEY", KEY);
    world.cli(&["session", "run", "--type", "B"]).await.refused("bad_argument");
    assert!(model.requests().is_empty());
    model.say([call("engage_post", json!({"platform": "chatr", "text": format!("It is {KEY}.")}))]);
    world.cli(&["session", "run"]).await.ok();
    assert!(model.requests()[1].last().starts_with("secret: "));
    daemon.stop().await;
}

#[tokio::test]
async fn a_signal_the_time_limit_and_the_death_of_either_process_end_the_session() {
    let mut world = World::new().await;
    let model = with_model(&mut world, "openai").await;
    for (signal, code) in [(Signal::INT, Some(130)), (Signal::KILL, None)] {
        let mut run = waiting_run(&world, &model).await;
        kill_process(Pid::from_raw(run.id().unwrap().try_into().unwrap()).unwrap(), signal).unwrap();
        assert_eq!(run.wait().await.unwrap().code(), code);
        eventually("it has ended", async || outcomes(&world).await.last().unwrap() == "interrupted").await;
    }
    assert_eq!(code_of(&world, &["session", "run", "--timeout", "1s"]).await, Some(124));

    let mut run = waiting_run(&world, &model).await;
    world.cli(&["stop"]).await.ok();
    assert!(!run.wait().await.unwrap().success());
    let mut run = waiting_run(&world, &model).await;
    world.kill_owner().await;
    assert!(!run.wait().await.unwrap().success());
    assert_eq!(outcomes(&world).await, ["interrupted", "interrupted", "timeout", "interrupted", "crashed"]);
}

#[tokio::test]
async fn it_never_overlaps_with_a_command_and_leaves_the_rotation_alone() {
    let mut world = World::new().await;
    let model = with_model(&mut world, "openai").await;
    let mut command = world.program();
    command.args(["session", "run", "--", "sh", "-c", "echo; read done || :"]);
    let mut command =
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    BufReader::new(command.stdout.take().unwrap()).read_line(&mut String::new()).await.unwrap();
    assert_eq!((code_of(&world, &["session", "run"]).await, model.requests().len()), (Some(75), 0));
    drop(command.stdin.take());
    assert!(command.wait().await.unwrap().success());

    let _built_in = waiting_run(&world, &model).await;
    assert_eq!(code_of(&world, &["session", "run", "--", "true"]).await, Some(75));
    assert_eq!(code_of(&world, &["session", "run"]).await, Some(75));
    let home = world.home().display().to_string();
    world.cli(&["--join", &home, "call", "session_begin"]).await.refused("not_allowed");
    assert_eq!(outcomes(&world).await, [json!("success"), Value::Null]);
    assert_eq!(world.cli(&["session", "next", "--json"]).await.json()["slot"], 1);
}

#[tokio::test]
async fn serve_answers_a_mention_by_itself_and_asks_no_model_when_there_is_nothing_to_do() {
    let mut world = World::new().await;
    let model = with_model(&mut world, "anthropic").await;
    world.configure("agent.every = '1s'\nsessions.browse_after = '0s'");
    model.follow(|request| match request.told().len() {
        1 => call("engage_reply", json!({"ref": request.item("high tide"), "text": "At six."})),
        _ => end(),
    });
    let daemon = Daemon::start(&world).await;
    let looks = || world.sandbox.requests(Service::Chatr).len();
    eventually("it has looked a few times", async || looks() >= 3).await;
    assert!(model.requests().is_empty());
    world
        .cli(&["session", "next"])
        .await
        .wording()
        .about("built-in")
        .says("next, with an idle built-in agent");

    world.sandbox.bluesky_mention("ada", "when is high tide?");
    eventually("the session has ended", async || outcomes(&world).await == ["success"]).await;
    assert_eq!(world.said(Service::Bluesky), ["At six."]);
    let used = world.cli(&["status", "--json"]).await.json()["budget"]["tokens"].as_u64().unwrap();
    let page = Browser::log_in(&daemon).await.page().await;
    assert_has(&page, &[&indicatif::HumanCount(used).to_string(), &format!(r#"<progress value="{used}""#)]);
    let page = daemon.private("/dashboard/sessions/1").await;
    assert_has(&page, &["<bdi>engage_reply</bdi>", "text: At six.", "<bdi>session_end</bdi>"]);
    assert_lacks(&page, &["[USER_CONTENT"]);

    model.follow(|_| Says::Nothing);
    world.sandbox.bluesky_mention("cy", "and low tide?");
    eventually("the model is asked", async || !model.requests().is_empty()).await;
    daemon.stop().await;
    assert_eq!(outcomes(&world).await, ["success", "interrupted"]);
}
