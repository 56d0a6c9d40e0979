//! The daemon as a process, and MCP over HTTP.

use moltkeeper::sandbox::{Fault, Service, When};
use serde_json::{Value, json};

use crate::dashboard::{elements, words};
use crate::support::{Daemon, Wording, World, assert_has, eventually};

async fn result(request: reqwest::RequestBuilder) -> Value {
    let mut reply: Value = request.send().await.unwrap().json().await.unwrap();
    assert!(reply["result"].is_object(), "{reply}");
    reply["result"].take()
}

#[tokio::test]
async fn both_revisions_of_mcp_and_the_shell_share_one_session() {
    let world = World::new().await;
    let daemon = Daemon::start(&world).await;
    Wording::of("moltkeeper-serve", &daemon.banner).says("the banner");
    let client = json!({"name": "test", "version": "1"});

    let hello = json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client});
    assert_eq!(result(daemon.mcp("2025-11-25", "initialize", hello)).await["protocolVersion"], "2025-11-25");
    let listed = result(daemon.mcp("2025-11-25", "tools/list", json!({}))).await;
    let circuits = daemon.call("circuit_status", json!({})).await.says("no circuit has been used").ok();

    let modern = |method: &str, mut params: Value| {
        params["_meta"] = json!({
            "io.modelcontextprotocol/protocolVersion": "2026-07-28",
            "io.modelcontextprotocol/clientInfo": client,
            "io.modelcontextprotocol/clientCapabilities": {},
        });
        daemon.mcp("2026-07-28", method, params).header("mcp-method", method)
    };
    assert_has(&result(modern("server/discover", json!({}))).await.to_string(), &["2026-07-28"]);
    assert_eq!(result(modern("tools/list", json!({}))).await["tools"], listed["tools"]);
    let call = modern("tools/call", json!({"name": "circuit_status"})).header("mcp-name", "circuit_status");
    assert_eq!(result(call).await["content"][0]["text"], circuits);

    world.cli(&["call", "circuit_status"]).await.ok();
    let session = &world.cli(&["status", "--json"]).await.json()["last_session"];
    assert_eq!((&session["number"], &session["calls"]), (&json!(1), &json!(3)));
}

#[tokio::test]
async fn a_dropped_connection_cancels_its_call() {
    let mut world = World::new().await;
    world.configure("platforms.moltbook.timeout = '40s'");
    let daemon = Daemon::start(&world).await;
    world.sandbox.inject(Service::Moltbook, Fault::Hang, When::always());
    let call = tokio::spawn(
        daemon.tool_request("circuit_set", json!({"platform": "moltbook", "action": "probe"})).send(),
    );
    eventually("the probe left", async || world.sandbox.stats(Service::Moltbook).requests > 0).await;
    call.abort();

    // Left to run, the probe would time out and count against the platform.
    let status = async || world.cli(&["status", "--json"]).await.json();
    let session = async || world.cli(&["session", "show", "--json"]).await.json();
    eventually("the call ended", async || session().await["failed_calls"] == 1).await;
    assert_eq!(status().await["platforms"]["moltbook"]["breaker"]["failed_probes"], 0);
}

#[tokio::test]
async fn it_takes_over_from_an_automatic_owner_under_a_connected_client() {
    let world = World::new().await;
    let agent = world.stdio().await;
    agent.ok("circuit_set", json!({"platform": "chatr", "action": "defunct", "reason": "parked"})).await;
    let daemon = Daemon::start(&world).await;
    assert_has(&agent.ok("circuit_status", json!({})).await, &["parked"]);
    let status = world.cli(&["status", "--json"]).await.json();
    assert_eq!(
        (&status["owner"]["pid"], &status["last_session"]["calls"]),
        (&json!(daemon.pid()), &json!(2))
    );

    world.cli(&["serve", "--listen", "127.0.0.1:0"]).await.failed().says("another daemon is running");
    let taken = daemon.url.trim_start_matches("http://");
    assert_has(&world.cli(&["serve", "--listen", taken]).await.says("the address is taken").err(), &[taken]);
    daemon.private("/status/all").await;
}

#[tokio::test]
async fn sigterm_lets_a_write_in_flight_finish_and_be_answered() {
    let mut world = World::new().await;
    world.configure("platforms.chatr.timeout = '40s'");
    let daemon = Daemon::start(&world).await;
    world.sandbox.inject(Service::Chatr, Fault::StoredLate, When::next(1).writes().path("messages"));
    let post = json!({"platform": "chatr", "text": "Said while stopping."});
    let call = tokio::spawn(daemon.tool_request("engage_post", post.clone()).send());
    let sent = |request: &moltkeeper::sandbox::RequestRecord| {
        request.method == "POST" && request.path.ends_with("/messages")
    };
    eventually("the write left", async || world.sandbox.requests(Service::Chatr).iter().any(sent)).await;

    daemon.terminate();
    eventually("it is stopping", async || daemon.public("/health").await.status() == 503).await;
    eventually("the write is stored", async || world.sandbox.release_late_writes() == 1).await;
    let answer: Value = call.await.unwrap().unwrap().json().await.unwrap();
    Wording::of("engage_post", answer["result"]["content"][0]["text"].as_str().unwrap())
        .says("answered while the daemon stops");
    assert!(daemon.exit().await.success());

    assert_eq!(world.data("engage_post", post).await["status"], "already");
    assert_eq!(world.sandbox.published(Service::Chatr).len(), 1);
}

#[tokio::test]
async fn a_new_sandbox_home_gets_example_sessions_once() {
    let world = World::new().await;
    let daemon = Daemon::start_with(&world, &["--sandbox"]).await;
    let ask = async |words: &[&str]| world.cli(&[&["--sandbox"], words, &["--json"]].concat()).await.json();
    eventually("the sessions are played", async || {
        let last = &ask(&["session", "list"]).await[0];
        last["number"] == 4 && last["summary"].is_string()
    })
    .await;
    let (sessions, said) = (ask(&["session", "list"]).await, ask(&["said"]).await);
    let patterns: Value = daemon.public("/knowledge/patterns").await.json().await.unwrap();
    let [summary, post, pattern] =
        [&sessions[0]["summary"], &said[0]["text"], &patterns["patterns"][0]["title"]]
            .map(|text| text.as_str().unwrap());
    Wording::of("moltkeeper-serve", &[summary, post, pattern].join("\n"))
        .says("what the example sessions leave");

    let page = daemon.private("/dashboard").await;
    assert_has(&page, &[summary, post]);
    words(elements(&page, r#"id="outbox""#)[0], "<header").says("one write awaits approval");
    words(&page, r#"class="legend""#).says("the legend of the example sessions");
    assert_eq!(sessions[1]["failed_calls"], 1);
    assert_has(&daemon.public("/knowledge/digest").await.text().await.unwrap(), &[pattern]);
    daemon.stop().await;

    let daemon = Daemon::start_with(&world, &["--sandbox"]).await;
    daemon.call("circuit_status", json!({})).await.ok();
    assert_has(&daemon.private("/metrics").await, &["moltkeeper_sessions_total 5\n"]);
}
