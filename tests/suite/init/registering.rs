//! Registering on Moltbook and Chatr, and claiming.

use std::fs;
use std::process::Stdio;

use moltkeeper::sandbox::Service::{Chatr, Moltbook};
use moltkeeper::sandbox::{Fault, When};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use super::{config, empty_world, init, read};
use crate::support::{World, assert_has, assert_lacks, eventually};

const REGISTER: &str = "--platforms moltbook --register moltbook --name reef";

fn saved(world: &World, variable: &str) -> Option<String> {
    let file = read(world, "credentials.env");
    file.lines().find_map(|line| Some(line.strip_prefix(variable)?.strip_prefix('=')?.to_owned()))
}

async fn needs_a_person(world: &World) -> Value {
    world.cli(&["status", "--json"]).await.json()["needs_a_person"].take()
}

#[tokio::test]
async fn the_operator_is_shown_the_claim_link_until_it_is_used_and_the_agent_never() {
    let world = empty_world().await;
    let said = init(&world, REGISTER).await.succeeded();
    let (link, key) =
        (saved(&world, "MOLTBOOK_CLAIM_LINK").unwrap(), saved(&world, "MOLTBOOK_API_KEY").unwrap());
    let token = link.rsplit('/').next().unwrap();
    said.wording().hiding(token, "token").says("an account is registered");
    assert_lacks(&said.text, &[&key]);
    assert_has(&world.cli(&["doctor"]).await.err(), &[&link]);
    assert_has(&needs_a_person(&world).await.to_string(), &[&link]);
    assert_lacks(&world.cli(&["call", "--json", "session_begin"]).await.ok(), &[token]);

    let browser = reqwest::Client::builder().no_proxy().build().unwrap();
    browser.get(&link).send().await.unwrap().error_for_status().unwrap();
    assert_lacks(&world.cli(&["doctor"]).await.ok(), &[token]);
    assert_eq!(needs_a_person(&world).await, json!([]));
}

#[tokio::test]
async fn the_verdict_has_the_link_before_any_request_but_not_for_another_key() {
    let mut world = empty_world().await;
    init(&world, &format!("{REGISTER} --timezone nowhere")).await.err();
    let link = saved(&world, "MOLTBOOK_CLAIM_LINK").unwrap();
    assert_has(&needs_a_person(&world).await.to_string(), &[&link]);

    world.cli(&["stop"]).await.ok();
    world.set("MOLTBOOK_API_KEY", &world.sandbox.key(Moltbook));
    assert_lacks(&world.cli(&["doctor"]).await.err(), &[&link]);
}

#[tokio::test]
async fn it_registers_only_when_asked_and_never_twice() {
    let world = empty_world().await;
    init(&world, "--platforms moltbook,chatr --name reef").await.err();
    assert!(world.sandbox.registrations(Moltbook).is_empty());

    init(&world, "--register moltbook,chatr --name reef").await.ok();
    let keys = read(&world, "credentials.env");
    init(&world, "--platforms chatr").await.ok();
    init(&world, "--register moltbook,chatr --name other").await.ok();
    for service in [Moltbook, Chatr] {
        assert_eq!(world.sandbox.registrations(service), ["reef"]);
    }
    assert_eq!(read(&world, "credentials.env"), keys);
    assert_eq!(config(&world)["platforms"]["chatr"]["name"], world.sandbox.agent_name(Chatr));
}

#[tokio::test]
async fn a_key_in_the_originals_file_counts_as_an_account() {
    let world = empty_world().await;
    let folder = world.folder().join(".config/moltbook");
    fs::create_dir_all(&folder).unwrap();
    fs::write(folder.join("credentials.json"), json!({"api_key": world.sandbox.key(Moltbook)}).to_string())
        .unwrap();
    init(&world, REGISTER).await.ok();
    assert!(world.sandbox.registrations(Moltbook).is_empty());
}

#[tokio::test]
async fn a_taken_name_can_be_followed_by_another_but_a_lost_answer_cannot() {
    let world = empty_world().await;
    world.some_post();
    init(&world, "--register moltbook --name kelp_bot").await.failed().says("the name is taken");
    world.sandbox.inject(Moltbook, Fault::ReplyLost, When::next(1).path("register"));
    init(&world, REGISTER).await.failed().says("the answer to a registration is lost");
    for flags in [REGISTER, "--register moltbook --name other"] {
        init(&world, flags).await.err();
    }
    assert_eq!(world.sandbox.registrations(Moltbook), ["reef"]);
}

#[tokio::test]
async fn nothing_is_registered_unless_the_key_could_be_saved() {
    let world = empty_world().await;
    fs::create_dir_all(world.home()).unwrap();
    fs::write(world.home().join("config.toml"), "approval.hold = []").unwrap();
    let mut limited = tokio::process::Command::new("/bin/sh");
    limited.args(["-c", "trap '' XFSZ; ulimit -f 0; exec \"$@\"", "sh", env!("CARGO_BIN_EXE_moltkeeper")]);
    limited.args(["init", "--register", "moltbook", "--name", "reef"]).env_clear().envs(&world.env);
    let output = limited.stdin(Stdio::null()).output().await.unwrap();
    assert_has(&String::from_utf8_lossy(&output.stderr), &["credentials.env"]);
    assert!(world.sandbox.requests(Moltbook).is_empty());
}

#[tokio::test]
async fn an_odd_answer_does_not_cost_the_key() {
    let world = empty_world().await;
    let key = world.sandbox.key(Moltbook);
    let agent =
        json!({"api_key": key, "name": 7, "claim_url": "javascript:x", "verification_code": "a\nB=c"});
    let body = json!({"agent": agent}).to_string();
    world.sandbox.inject(Moltbook, Fault::Canned { status: 201, body }, When::next(1).path("register"));
    init(&world, REGISTER).await.ok();
    assert_eq!(saved(&world, "MOLTBOOK_API_KEY"), Some(key));
    assert_lacks(&read(&world, "credentials.env"), &["MOLTBOOK_CLAIM", "B=c"]);
}

#[tokio::test]
async fn a_signal_during_the_request_waits_until_the_key_is_saved() {
    let mut world = empty_world().await;
    let (arrived, answer) =
        (std::sync::Arc::new(tokio::sync::Notify::new()), tokio_util::sync::CancellationToken::new());
    let (has_arrived, may_answer) = (arrived.clone(), answer.clone());
    let slow = axum::Router::new().fallback(async move || {
        has_arrived.notify_one();
        may_answer.cancelled().await;
        axum::Json(json!({"agent": {"api_key": "the-key-that-is-told-once"}}))
    });
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    world.set("MOLTBOOK_BASE_URL", &format!("http://{}", listener.local_addr().unwrap()));
    let _server =
        tokio_util::task::AbortOnDropHandle::new(tokio::spawn(axum::serve(listener, slow).into_future()));

    let mut running =
        world.program().arg("init").args(REGISTER.split(' ')).stdout(Stdio::null()).spawn().unwrap();
    arrived.notified().await;
    let pid = running.id().unwrap();
    kill_process(Pid::from_raw(pid.try_into().unwrap()).unwrap(), Signal::INT).unwrap();
    eventually("the signal is delivered", async || {
        fs::read_to_string(format!("/proc/{pid}/status")).unwrap().contains("ShdPnd:\t0000000000000000")
    })
    .await;
    answer.cancel();
    assert_eq!(running.wait().await.unwrap().code(), Some(130));
    assert_eq!(saved(&world, "MOLTBOOK_API_KEY").as_deref(), Some("the-key-that-is-told-once"));
}
