//! The guard on URLs that the agent supplies, seen through the cron tools. Every URL here is the
//! test's own loopback server; the other ranges are tested as plain functions, beside the guard.

use base64::prelude::*;
use moltkeeper::sandbox::Service;
use serde_json::json;

use crate::cron::{first_job, hourly, pass, rig};
use crate::support::{Answer, HOUR, Hook, World, assert_has, assert_lacks};

/// Asserts that a call which would reach another machine got the answer of a `mode` other than live.
#[track_caller]
pub(crate) fn assert_held_back(answer: Answer, mode: &str) {
    match mode {
        "dry-run" => answer.succeeded().says("dry run"),
        "approve" => answer.refused("not_allowed").says("approve mode"),
        _ => answer.refused("not_allowed").says("read-only mode"),
    };
}

#[tokio::test]
async fn this_machine_is_refused_under_any_spelling_or_name() {
    let (world, hook) = (World::with_clock().await, Hook::start().await);
    let agent = world.embed().await;
    for host in ["127.0.0.1", "127.1", "2130706433", "0x7f000001", "[::ffff:127.0.0.1]", "LocalHost"] {
        let answer = agent.call("cron_create", hourly(&format!("http://{host}:{}/", hook.port))).await;
        answer.refused("not_allowed").says("loopback address");
    }
    agent.call("cron_list", json!({})).await.has(json!({"items": []}));
}

#[tokio::test]
async fn only_a_plain_http_url_is_taken() {
    let (world, hook) = rig().await;
    let (agent, port) = (world.embed().await, hook.port);
    for (url, case) in [
        (format!("ftp://127.0.0.1:{port}/"), "other scheme"),
        (format!("127.0.0.1:{port}"), "no scheme"),
        (format!("http://ann:hunter2@127.0.0.1:{port}/"), "login in the URL"),
        (hook.url(&"/x".repeat(1_000)), "URL too long"),
    ] {
        let refusal = agent.call("cron_create", hourly(&url)).await.refused("bad_argument").says(case);
        assert_has(&refusal.text, &["`url`"]);
        assert_lacks(&refusal.text, &["hunter2"]);
    }
}

#[tokio::test]
async fn an_allowance_covers_one_port_and_an_update_cannot_leave_it() {
    let (mut world, hook, other) = (World::with_clock().await, Hook::start().await, Hook::start().await);
    world.configure(&format!("security.allowed_hosts = [' LOCALHOST:{} ']", hook.port));
    let agent = world.embed().await;
    agent.ok("cron_create", hourly(&format!("http://localhost:{}/", hook.port))).await;
    let swap = json!({"id": 1, "url": format!("http://localhost:{}/", other.port)});
    agent.call("cron_update", swap).await.refused("not_allowed").says("loopback address");
    pass(&world, &agent, HOUR).await;
    assert_eq!((hook.count(), other.count()), (1, 0));
}

#[tokio::test]
async fn a_stored_url_is_checked_again_at_each_run_and_on_resuming() {
    let (mut world, hook) = rig().await;
    let agent = world.embed().await;
    agent.ok("cron_create", hourly(&hook.url("/"))).await;
    world.configure("security.allowed_hosts = []");
    let agent = world.restart(agent).await;
    pass(&world, &agent, HOUR).await;
    first_job(&agent).await.has(json!({"failures": 1})).says("address no longer allowed");
    agent.ok("cron_update", json!({"id": 1, "active": false})).await;
    agent
        .call("cron_update", json!({"id": 1, "active": true}))
        .await
        .refused("not_allowed")
        .says("loopback address");
    assert_eq!(hook.count(), 0);
}

#[tokio::test]
async fn a_redirect_is_not_followed_and_an_answer_is_bounded() {
    let (world, hook) = rig().await;
    let agent = world.embed().await;
    agent.ok("cron_create", hourly(&hook.url("/"))).await;
    hook.answer(307);
    pass(&world, &agent, HOUR).await;
    hook.answer_at_length(200, 9 << 20);
    pass(&world, &agent, HOUR).await;
    assert_eq!(hook.hits().iter().map(|hit| &hit.path).collect::<Vec<_>>(), ["/", "/"]);
    first_job(&agent).await.has(json!({"failures": 2})).says("redirect and oversized answer");
}

#[tokio::test]
async fn a_credential_is_refused_in_every_part_of_a_request() {
    let (world, hook) = rig().await;
    let (agent, url, key) = (world.embed().await, hook.url("/"), world.sandbox.key(Service::Moltbook));
    let escaped: String = key.bytes().map(|byte| format!("%{byte:02X}")).collect();
    let as_json: String = key.bytes().map(|byte| format!("\\u{byte:04x}")).collect();
    for (field, value) in [
        ("url", json!(format!("{url}?k={key}"))),
        ("url", json!(format!("{url}{escaped}"))),
        ("payload", json!({"deep": [{"k": BASE64_STANDARD.encode(&key)}]})),
        ("payload", json!({key.clone(): 1})),
        ("payload", json!(format!("[\"{as_json}\"]"))),
        ("agent", json!(key)),
        ("name", json!(key)),
    ] {
        let mut job = hourly(&url);
        job[field] = value;
        assert_lacks(&agent.call("cron_create", job).await.refused("secret").text, &[&key]);
    }
    let suspicious = json!({"url": url, "interval": 60, "payload": {"see": "~/.ssh/id_rsa"}});
    agent
        .call("cron_create", suspicious)
        .await
        .is("created")
        .has(json!({"id": "1"}))
        .says("suspicious payload");
}

#[tokio::test]
async fn no_job_is_made_or_fired_in_a_mode_other_than_live() {
    let (mut world, hook) = rig().await;
    let mut agent = world.embed().await;
    agent.ok("cron_create", hourly(&hook.url("/"))).await;
    for mode in ["approve", "dry-run", "read-only"] {
        world.configure(&format!("mode = '{mode}'"));
        agent = world.restart(agent).await;
        for (tool, arguments) in
            [("cron_create", hourly(&hook.url("/b"))), ("cron_update", json!({"id": 1, "interval": 60}))]
        {
            let answer = agent.call(tool, arguments).await;
            assert_held_back(answer, mode);
        }
        pass(&world, &agent, HOUR).await;
        let unchanged = json!({"items": [{"interval": 3_600, "runs": 0}], "not_firing": {"reason": "mode", "mode": mode}});
        let listed = agent.call("cron_list", json!({})).await.has(unchanged);
        listed.wording().hiding(mode, "mode").says("mode in which no job fires");
    }
    assert_eq!(hook.count(), 0);
}

#[tokio::test]
async fn a_client_in_a_tighter_mode_leaves_no_job_for_a_live_owner() {
    let (mut world, hook) = (World::new().await, Hook::start().await);
    world.configure(&hook.allowance());
    let live = world.stdio().await;
    live.ok("cron_list", json!({})).await;
    for mode in ["approve", "dry-run", "read-only"] {
        world.set("MOLTKEEPER_MODE", mode);
        let answer =
            world.cli(&["call", "cron_create", &format!("url={}", hook.url("/")), "interval=60"]).await;
        if mode == "dry-run" {
            answer.succeeded().says("dry run under a live owner");
        } else {
            assert_held_back(answer, mode);
        }
    }
    live.call("cron_list", json!({})).await.says("no jobs");
}

#[tokio::test]
async fn an_allowed_host_that_is_no_host_is_named_as_a_mistake() {
    let world = World::new().await;
    std::fs::write(world.home().join("config.toml"), "security.allowed_hosts = ['http://localhost']")
        .unwrap();
    world.cli(&["status"]).await.failed().says("allowed host that is a URL");
}
