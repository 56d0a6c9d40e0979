//! The guard on URLs that the agent supplies, seen through the cron tools. Every URL here is the
//! test's own loopback server; the other ranges are tested as plain functions, beside the guard.

use base64::prelude::*;
use moltkeeper::sandbox::Service;
use serde_json::json;

use crate::cron::{first_job, hourly, pass, rig};
use crate::support::{HOUR, Hook, World, assert_has, assert_lacks};

#[tokio::test]
async fn this_machine_is_refused_under_any_spelling_or_name() {
    let (world, hook) = (World::with_clock().await, Hook::start().await);
    let agent = world.embed().await;
    for host in ["127.0.0.1", "127.1", "2130706433", "0x7f000001", "[::ffff:127.0.0.1]", "LocalHost"] {
        let refusal = agent.err("cron_create", hourly(&format!("http://{host}:{}/", hook.port))).await;
        assert_has(&refusal, &["not_allowed", "loopback", "allowed_hosts"]);
    }
    assert_eq!(agent.ok("cron_list", json!({})).await, "No jobs.");
}

#[tokio::test]
async fn only_a_plain_http_url_is_taken() {
    let (world, hook) = rig().await;
    let (agent, port) = (world.embed().await, hook.port);
    for (url, cause) in [
        (format!("ftp://127.0.0.1:{port}/"), "http:// or https://"),
        (format!("127.0.0.1:{port}"), "not a URL"),
        (format!("http://ann:hunter2@127.0.0.1:{port}/"), "user or password"),
        (hook.url(&"/x".repeat(1_000)), "limit of 2000"),
    ] {
        let refusal = agent.err("cron_create", hourly(&url)).await;
        assert_has(&refusal, &["`url`", cause]);
        assert_lacks(&refusal, &["hunter2"]);
    }
}

#[tokio::test]
async fn an_allowance_covers_one_port_and_an_update_cannot_leave_it() {
    let (mut world, hook, other) = (World::with_clock().await, Hook::start().await, Hook::start().await);
    world.configure(&format!("security.allowed_hosts = [' LOCALHOST:{} ']", hook.port));
    let agent = world.embed().await;
    agent.ok("cron_create", hourly(&format!("http://localhost:{}/", hook.port))).await;
    let swap = json!({"id": 1, "url": format!("http://localhost:{}/", other.port)});
    assert_has(&agent.err("cron_update", swap).await, &["loopback"]);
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
    assert_has(&first_job(&agent).await, &["failed 1", "not public (loopback)"]);
    agent.ok("cron_update", json!({"id": 1, "active": false})).await;
    assert_has(&agent.err("cron_update", json!({"id": 1, "active": true})).await, &["loopback"]);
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
    assert_has(&first_job(&agent).await, &["failed 2", "never followed", "limit of 8 MiB"]);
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
        let refusal = agent.err("cron_create", job).await;
        assert!(refusal.starts_with("secret:"), "{field}: {refusal}");
        assert_lacks(&refusal, &[&key]);
    }
    let suspicious = json!({"url": url, "interval": 60, "payload": {"see": "~/.ssh/id_rsa"}});
    assert_has(&agent.ok("cron_create", suspicious).await, &["Created job 1", "Warning: `payload`"]);
}

#[tokio::test]
async fn no_job_is_made_or_fired_in_a_mode_other_than_live() {
    let (mut world, hook) = rig().await;
    let mut agent = world.embed().await;
    agent.ok("cron_create", hourly(&hook.url("/"))).await;
    for (mode, said) in [("approve", "mode is approve"), ("dry-run", "Dry run"), ("read-only", "read-only")] {
        world.configure(&format!("mode = '{mode}'"));
        agent = world.restart(agent).await;
        for (tool, arguments) in
            [("cron_create", hourly(&hook.url("/b"))), ("cron_update", json!({"id": 1, "interval": 60}))]
        {
            let answer = agent.call(tool, arguments).await;
            assert_has(&answer.text, &[said]);
            assert_eq!(answer.is_error, mode != "dry-run");
        }
        pass(&world, &agent, HOUR).await;
        let listed = agent.ok("cron_list", json!({})).await;
        assert_has(&listed, &["1 of 50", "every 3600s", "runs 0", "No job fires while"]);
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
        assert_has(&answer.text.to_lowercase().replace("dry run", "dry-run"), &[mode]);
    }
    assert_eq!(live.ok("cron_list", json!({})).await, "No jobs.");
}

#[tokio::test]
async fn an_allowed_host_that_is_no_host_is_named_as_a_mistake() {
    let mut world = World::new().await;
    world.configure("security.allowed_hosts = ['http://localhost']");
    assert_has(&world.cli(&["status"]).await.err(), &["security.allowed_hosts", "expected a host"]);
}
