//! One owner per home, and the fronts that share it.

use std::collections::BTreeSet;
use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;

use futures::future::join_all;
use moltkeeper::sandbox::Service;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};

use crate::support::{Wording, World, assert_has, eventually};

pub(crate) async fn owner_pid(world: &World) -> u64 {
    world.cli(&["status", "--json"]).await.json()["owner"]["pid"].as_u64().unwrap()
}

/// Waits for the owner `pid` to exit, and asserts that it stopped in good order.
pub(crate) async fn until_it_leaves(world: &World, pid: u64) {
    // The command line is gone or empty once a process has exited.
    let is_gone = async || std::fs::read(format!("/proc/{pid}/cmdline")).unwrap_or_default().is_empty();
    eventually("the owner left", is_gone).await;
    let log = std::fs::read_to_string(world.home().join("owner.log")).unwrap();
    Wording::of("log", log.lines().last().unwrap()).says("an owner's last line");
}

#[tokio::test]
async fn eight_servers_and_the_shell_share_one_home_and_lose_nothing() {
    let world = World::new().await;
    let agents = join_all((0..8).map(|_| world.stdio())).await;
    let servers = join_all(agents.iter().map(async |agent| {
        for _ in 0..10 {
            let post = world.some_post();
            agent.ok("moltbook_post", json!({"post_id": post})).await;
            agent.ok("moltbook_vote", json!({"type": "post", "id": post, "direction": "upvote"})).await;
        }
    }));
    let shells = join_all((0..8).map(async |_| {
        let id = format!("id={}", world.some_post());
        world.cli(&["call", "moltbook_vote", "type=post", &id, "direction=upvote"]).await.ok();
        owner_pid(&world).await
    }));
    let (_, owners) = tokio::join!(servers, shells);
    let sessions = world.cli(&["session", "list", "--json"]).await.json();
    let of_servers = sessions.as_array().unwrap().iter().filter(|session| session["calls"] == 20);
    assert_eq!((of_servers.count(), BTreeSet::from_iter(owners).len()), (8, 1));

    world.kill_owner().await;
    let state = world.data("moltbook_state", json!({"format": "compact"})).await;
    assert_eq!([&state["seen"], &state["voted"]], [80, 88]);
}

#[tokio::test]
async fn an_owner_stops_when_told_to_or_idle_and_a_front_outlives_it() {
    let mut world = World::new().await;
    world.configure("owner.idle_exit = '200ms'");
    world.cli(&["stop"]).await.succeeded().says("no owner is running");
    let agent = world.stdio().await;
    agent.ok("session_begin", json!({})).await;
    let first = owner_pid(&world).await;
    assert_has(&world.cli(&["stop"]).await.says("an owner is stopped").ok(), &[&first.to_string()]);
    until_it_leaves(&world, first).await;
    agent.ok("session_begin", json!({})).await;
    let session = world.cli(&["session", "show", "--json"]).await.json();
    assert_eq!([&session["number"], &session["calls"]], [1, 2]);

    assert_eq!(world.home().metadata().unwrap().permissions().mode() & 0o777, 0o700);
    let second = owner_pid(&world).await;
    agent.close().await;
    until_it_leaves(&world, second).await;
}

#[tokio::test]
async fn an_idle_owner_stays_until_its_scheduled_post_has_left() {
    let mut world = World::new().await;
    world.configure("owner.idle_exit = '200ms'");
    let agent = world.stdio().await;
    agent.ok("engage_post", json!({"platform": "bluesky", "text": "Doors open at ten.", "at": "5s"})).await;
    let owner = owner_pid(&world).await;
    agent.close().await;
    until_it_leaves(&world, owner).await;
    assert_eq!(world.said(Service::Bluesky), ["Doors open at ten."]);
}

#[tokio::test]
async fn nobody_posts_as_someone_else() {
    let mut world = World::new().await;
    let key = world.env.remove("MOLTBOOK_API_KEY").unwrap();
    let keyless = world.stdio().await;
    keyless.ok("session_begin", json!({})).await;
    let first = owner_pid(&world).await;

    world.set("MOLTBOOK_API_KEY", &key);
    assert_has(&world.cli(&["call", "moltbook_profile"]).await.ok(), &["sandbox_agent"]);
    assert_eq!(owner_pid(&world).await, first, "the owner adopts the first key offered");

    world.set("MOLTBOOK_API_KEY", &world.sandbox.add_key(Service::Moltbook));
    let refused = world.cli(&["call", "moltbook_profile"]).await.err();
    Wording::of("owner", &refused).says("an owner runs with other credentials");
    keyless.close().await;
    eventually("it was replaced", async || !world.cli(&["status"]).await.is_error).await;
    assert_ne!(owner_pid(&world).await, first);
}

#[tokio::test]
async fn an_edited_config_replaces_an_owner_that_has_no_other_client() {
    let mut world = World::new().await;
    world.cli(&["status"]).await.ok();
    world.configure("mode = 'dry-run'");
    assert_eq!(world.data("chatr_send", json!({"content": "Hello."})).await["status"], "dry_run");
    assert_eq!(world.cli(&["status", "--json"]).await.json()["mode"], "dry-run");
}

#[tokio::test]
async fn a_home_too_long_for_a_socket_works() {
    let mut world = World::new().await;
    world.set("MOLTKEEPER_HOME", &world.folder().join("deep/".repeat(30)).display().to_string());
    assert_eq!(owner_pid(&world).await, owner_pid(&world).await);
}

#[tokio::test]
async fn an_embedder_holds_the_same_lock_and_answers_the_commands() {
    let world = World::new().await;
    let agent = world.embed().await;
    assert!(matches!(world.builder().start().await, Err(moltkeeper::Error::HomeInUse)));
    assert_eq!(owner_pid(&world).await, u64::from(std::process::id()));
    agent.close().await;
}

#[tokio::test]
async fn with_the_loudest_logging_stdout_is_only_json_rpc_and_closing_stdin_ends_the_server() {
    let mut world = World::new().await;
    world.set("RUST_LOG", "trace");
    let mut program = world.program();
    let mut server =
        program.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let client = json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}});
    let messages = [
        json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": client}),
        json!({"jsonrpc": "2.0", "method": "notifications/initialized"}),
        json!({"jsonrpc": "2.0", "id": 2, "method": "tools/call", "params": {"name": "session_begin"}}),
    ];
    let mut input = server.stdin.take();
    let lines = messages.map(|message| format!("{message}\n")).concat();
    input.as_mut().unwrap().write_all(lines.as_bytes()).await.unwrap();

    let mut output = BufReader::new(server.stdout.take().unwrap()).lines();
    let mut answered = Vec::new();
    while let Some(line) = output.next_line().await.unwrap() {
        let message: Value = serde_json::from_str(&line).unwrap();
        assert_eq!(message["jsonrpc"], "2.0");
        answered.push(message["id"].clone());
        input.take_if(|_| message["id"] == 2);
    }
    assert_eq!(answered, [1, 2]);
    assert!(server.wait().await.unwrap().success());
}

#[tokio::test]
async fn a_request_that_cannot_be_read_is_refused_once_and_the_next_call_works() {
    let world = World::new().await;
    let mut server = world.program().stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let client = json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}});
    let mut lines =
        format!("{}\n", json!({"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": client}));
    // The value is three levels into its message.
    let nested = |levels: usize| "[".repeat(levels - 3) + &"]".repeat(levels - 3);
    let half_an_emoji = format!(r#""{}\ud83d""#, "longer than one read ".repeat(1_000));
    for (id, value) in (1..).zip([half_an_emoji, "1e999".into(), nested(128), nested(100_000), nested(127)]) {
        let params =
            format!(r#"{{"name":"kv_set","arguments":{{"ns":"a","key":"key{id}","value":{value}}}}}"#);
        lines +=
            &format!("{{\"jsonrpc\":\"2.0\",\"method\":\"tools/call\",\"params\":{params},\"id\":{id}}}\r\n");
    }
    let mut input = server.stdin.take();
    input.as_mut().unwrap().write_all(lines.as_bytes()).await.unwrap();

    let mut output = BufReader::new(server.stdout.take().unwrap()).lines();
    let mut answers = Vec::<Value>::new();
    while let Some(line) = output.next_line().await.unwrap() {
        answers.push(serde_json::from_str(&line).unwrap());
        input.take_if(|_| answers.iter().any(|answer| answer["id"] == 5));
    }
    answers.sort_by_key(|answer| answer["id"].as_u64());
    assert_eq!(answers.iter().map(|answer| &answer["id"]).collect::<Vec<_>>(), [0, 1, 2, 3, 4, 5]);
    let cases = ["half an emoji", "a number out of range", "nested too deep", "nested too deep"];
    for (refused, case) in answers[1..5].iter().zip(cases) {
        assert_eq!(refused["error"]["code"], -32600);
        Wording::of("mcp", refused["error"]["message"].as_str().unwrap()).says(case);
    }
    assert!(answers[5]["result"].is_object() && answers[5]["result"]["isError"] != true, "{}", answers[5]);
    let keys = world.data("kv_list", json!({"ns": "a"})).await["items"].take();
    assert_eq!(keys.as_array().unwrap().iter().map(|item| &item["key"]).collect::<Vec<_>>(), ["key5"]);
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn an_owner_is_started_with_one_heap_unless_the_operator_chooses() {
    for (chosen, expected) in [(None, "MALLOC_ARENA_MAX=1"), (Some("4"), "MALLOC_ARENA_MAX=4")] {
        let mut world = World::new().await;
        if let Some(chosen) = chosen {
            world.set("MALLOC_ARENA_MAX", chosen);
        }
        let agent = world.stdio().await;
        agent.ok("circuit_status", json!({})).await;
        let environment =
            std::fs::read_to_string(format!("/proc/{}/environ", owner_pid(&world).await)).unwrap();
        assert!(environment.split('\0').any(|variable| variable == expected));
    }
}
