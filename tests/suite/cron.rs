//! Cron jobs: their tools, their schedule and their failures.

use std::sync::Arc;
use std::time::Duration;

use moltkeeper::{ManualClock, Time};
use serde_json::{Value, json};

use crate::support::{Agent, Daemon, HOUR, Hook, MINUTE, World, assert_has, assert_lacks, eventually};

/// A world on a manual clock in which the agent may call the hook.
pub(crate) async fn rig() -> (World, Hook) {
    let (mut world, hook) = (World::with_clock().await, Hook::start().await);
    world.configure(&hook.allowance());
    (world, hook)
}

pub(crate) fn hourly(url: &str) -> Value {
    json!({"url": url, "interval": 3_600})
}

pub(crate) async fn pass(world: &World, agent: &Agent, time: Duration) {
    world.advance(time);
    agent.keeper().run_due().await;
}

pub(crate) async fn first_job(agent: &Agent) -> String {
    agent.ok("cron_get", json!({"id": 1})).await
}

#[tokio::test]
async fn a_job_sends_its_request_once_each_interval() {
    let (world, hook) = rig().await;
    let agent = world.embed().await;
    let job = json!({
        "url": hook.url("/tick?a=1"), "interval": "3600", "method": "put", "name": "Tick", "agent": "ann",
        "payload": r#"{"n": 1}"#,
    });
    assert_eq!(agent.ok("cron_create", job.clone()).await, "Created job 1: every 3600s, next in 60m.");
    assert_has(&agent.ok("cron_create", job).await, &["Job 1 already does this"]);

    pass(&world, &agent, 59 * MINUTE).await;
    assert_eq!(hook.count(), 0);
    pass(&world, &agent, MINUTE).await;
    agent.keeper().run_due().await;
    let [hit] = &hook.hits()[..] else { panic!("{:?}", hook.hits()) };
    assert_eq!((hit.method.as_str(), hit.path.as_str(), hit.json()), ("PUT", "/tick?a=1", json!({"n": 1})));
    assert_eq!([&hit.headers["x-cron-job"], &hit.headers["x-cron-agent"]], ["1", "ann"]);

    for _ in 0..11 {
        pass(&world, &agent, HOUR).await;
    }
    let shown = first_job(&agent).await;
    assert_has(&shown, &["1 (Tick): PUT", "runs 12, failed 0", "2027-01-04T21:00:00Z HTTP 200"]);
    assert_eq!((hook.count(), shown.matches("HTTP 200").count()), (12, 10));
}

#[tokio::test]
async fn a_restart_keeps_the_beat_and_a_long_stop_is_made_up_by_one_run() {
    let (world, hook) = rig().await;
    let agent = world.embed().await;
    agent.ok("cron_create", hourly(&hook.url("/"))).await;
    world.advance(40 * MINUTE);
    let agent = world.restart(agent).await;
    pass(&world, &agent, 20 * MINUTE).await;
    assert_eq!(hook.count(), 1);

    agent.close().await;
    world.advance(30 * HOUR + 15 * MINUTE);
    let agent = world.embed().await;
    for _ in 0..3 {
        agent.keeper().run_due().await;
    }
    assert_eq!(hook.count(), 2);
    assert_has(&agent.ok("cron_list", json!({})).await, &["next in 45m"]);
}

#[tokio::test]
async fn five_failures_in_a_row_pause_a_job_until_it_is_resumed() {
    let (world, hook) = rig().await;
    let agent = world.embed().await;
    agent.ok("cron_create", hourly(&hook.url("/"))).await;
    for status in [500, 500, 500, 500, 204, 500, 503, 404, 502, 500, 200, 200] {
        hook.answer(status);
        pass(&world, &agent, HOUR).await;
    }
    assert_eq!(hook.count(), 10);
    assert_has(&first_job(&agent).await, &["paused after 5 failures", "runs 10, failed 9", "HTTP 503"]);
    assert_has(&agent.command(&["status"]).await.ok(), &["Cron job 1 was paused"]);

    hook.answer(500);
    assert_has(&agent.ok("cron_update", json!({"id": "1", "active": true})).await, &["next in 60m"]);
    pass(&world, &agent, HOUR).await;
    assert_has(&first_job(&agent).await, &["next in 60m", "runs 11"]);
}

#[tokio::test]
async fn a_job_can_be_changed_paused_and_deleted_and_its_id_is_not_reused() {
    let (world, hook) = rig().await;
    let agent = world.embed().await;
    agent.ok("cron_create", hourly(&hook.url("/old"))).await;
    world.advance(30 * MINUTE);
    assert_has(&agent.ok("cron_update", json!({"id": 1, "name": "Renamed"})).await, &["next in 30m"]);
    agent.ok("cron_update", json!({"id": 1, "interval": 120, "url": hook.url("/new")})).await;
    pass(&world, &agent, 2 * MINUTE).await;
    agent.ok("cron_update", json!({"id": 1, "active": false})).await;
    pass(&world, &agent, HOUR).await;
    assert_has(&agent.ok("cron_list", json!({})).await, &["1 (Renamed)", "every 120s, paused"]);

    agent.ok("cron_update", json!({"id": 1, "active": true})).await;
    agent.ok("cron_delete", json!({"id": 1})).await;
    pass(&world, &agent, HOUR).await;
    assert_eq!(hook.hits().iter().map(|hit| &hit.path).collect::<Vec<_>>(), ["/new"]);
    assert_has(&agent.err("cron_delete", json!({"id": 1})).await, &["not_found"]);
    assert_has(&agent.ok("cron_create", hourly(&hook.url("/"))).await, &["job 2"]);
}

#[tokio::test]
async fn a_job_deleted_while_it_runs_stays_deleted() {
    let (world, hook) = rig().await;
    let agent = world.embed().await;
    agent.ok("cron_create", hourly(&hook.url("/"))).await;
    hook.hold();
    tokio::join!(pass(&world, &agent, HOUR), async {
        eventually("the job has fired", async || hook.count() == 1).await;
        agent.ok("cron_delete", json!({"id": 1})).await;
        hook.answer(200);
    });
    assert_eq!(agent.ok("cron_list", json!({})).await, "No jobs.");
}

#[tokio::test]
async fn a_job_outside_the_limits_is_refused() {
    let (world, hook) = rig().await;
    let (agent, url) = (world.embed().await, hook.url("/"));
    for (arguments, cause) in [
        (json!({"url": url, "interval": 59}), "from 60 to 86400"),
        (json!({"url": url, "interval": 60, "method": "DELETE"}), "GET, POST, PUT, PATCH"),
        (json!({"url": url, "interval": 60, "method": "GET", "payload": {}}), "with GET"),
        (json!({"url": url, "interval": 60, "payload": "{broken"}), "`payload` is not JSON"),
        (json!({"url": url, "interval": 60, "payload": ["x".repeat(10_000)]}), "limit of 10000"),
        (json!({"url": url, "interval": 60, "agent": "ann\r\nX-Other: 1"}), "`agent` must be one line"),
        (json!({"url": url, "interval": 60, "name": "n".repeat(101)}), "`name`"),
    ] {
        assert_has(&agent.err("cron_create", arguments).await, &[cause]);
    }
    for number in 0..50 {
        let url = hook.url(&format!("/{number}/{}", "x".repeat(1_900)));
        agent.ok("cron_create", json!({"url": url, "interval": 60, "name": "n".repeat(100)})).await;
    }
    assert_has(&agent.err("cron_create", hourly(&url)).await, &["limit", "50 jobs"]);
    assert_eq!(agent.ok("cron_list", json!({})).await.matches("every 60s").count(), 50);
    pass(&world, &agent, MINUTE).await;
    assert_eq!(hook.count(), 50);
}

/// For the real binary: a home with one hourly job that fell due in the past.
async fn overdue() -> (World, Hook) {
    let (mut world, hook) = (World::new().await, Hook::start().await);
    world.configure(&hook.allowance());
    let earlier = Time::from(std::time::SystemTime::now() - 61 * MINUTE);
    let keeper = world.builder().clock(Arc::new(ManualClock::new(earlier))).start().await.unwrap();
    assert!(!keeper.call("cron_create", hourly(&hook.url("/"))).await.is_error);
    keeper.shutdown().await;
    (world, hook)
}

#[tokio::test]
async fn only_the_daemon_fires_jobs_and_the_tools_say_when_there_is_none() {
    let (world, hook) = overdue().await;
    let created =
        world.cli(&["call", "cron_create", &format!("url={}", hook.url("/b")), "interval=600"]).await;
    assert_has(&created.ok(), &["Created job 2", "No daemon is running", "moltkeeper serve"]);
    // Long enough for the owner's background jobs to have run.
    tokio::time::sleep(Duration::from_millis(1_500)).await;
    assert_has(&world.cli(&["call", "cron_get", "id=1"]).await.ok(), &["due now", "runs 0"]);

    let daemon = Daemon::start(&world).await;
    let job = async || daemon.call("cron_get", json!({"id": 1})).await.ok();
    eventually("the job has run", async || job().await.contains("HTTP 200")).await;
    assert_lacks(&job().await, &["No daemon"]);
    assert_eq!(hook.count(), 1);
    daemon.stop().await;
}

#[tokio::test]
async fn a_run_cut_off_by_a_kill_is_not_fired_again() {
    let (world, hook) = overdue().await;
    hook.hold();
    let daemon = Daemon::start(&world).await;
    eventually("the job has fired", async || hook.count() == 1).await;
    world.kill_owner().await;
    daemon.exit().await;

    hook.answer(200);
    let agent = world.embed().await;
    agent.keeper().run_due().await;
    assert_has(&first_job(&agent).await, &["next in", "runs 1", "no outcome is recorded"]);
    assert_eq!(hook.count(), 1);
    agent.close().await;
}

#[tokio::test]
async fn the_originals_jobs_arrive_paused_and_once_and_bad_ones_are_reported() {
    let ((world, hook), unlisted) = (rig().await, Hook::start().await);
    let (agent, then) = (world.embed().await, "2026-02-01T09:00:00.000Z");
    let original = json!([
        {
            "id": "0a1b2c3d", "name": "Ping", "url": hook.url("/ping"), "interval": "300", "method": "post",
            "payload": {"n": 1}, "active": true, "run_count": 7.0, "error_count": 1, "created_at": then,
            "history": [
                {"ts": then, "status": "error", "duration_ms": 9, "error": "fetch failed"},
                {"ts": "soon"},
                {"ts": then, "status": "201", "duration_ms": 5},
            ],
        },
        {"id": "00000002", "url": unlisted.url("/"), "interval": 60},
        {"id": "00000003", "url": hook.url("/"), "interval": 5},
        "not a job",
        {"id": "00000004", "url": hook.url("/"), "interval": 60, "method": "GET", "payload": {}},
    ]);
    let path = world.folder().join("copy.json");
    std::fs::write(&path, format!("{original:#}")).unwrap();
    let import = ["import", path.to_str().unwrap()];
    let report = agent.command(&import).await.ok();
    assert_has(&report, &["added 2 cron jobs; 4 problems", "paused", "loopback", "`interval`", "`ts`"]);

    pass(&world, &agent, HOUR).await;
    assert_eq!(hook.count(), 0);
    let job = agent.ok("cron_get", json!({"id": "0A1B2C3D"})).await;
    assert_has(&job, &["paused; runs 7, failed 1", "HTTP 201", "START]Ping[", "START]fetch failed["]);

    agent.ok("cron_update", json!({"id": "0a1b2c3d", "active": true})).await;
    assert_has(&agent.command(&import).await.ok(), &["nothing new; 2 records already here"]);
    pass(&world, &agent, 5 * MINUTE).await;
    let [hit] = &hook.hits()[..] else { panic!("{:?}", hook.hits()) };
    assert_eq!((hit.json(), hit.headers["x-cron-job"].to_str().unwrap()), (json!({"n": 1}), "0a1b2c3d"));
}
