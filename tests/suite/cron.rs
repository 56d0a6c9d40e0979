//! Cron jobs: their tools, their schedule and their failures.

use std::sync::Arc;
use std::time::Duration;

use moltkeeper::{ManualClock, Time};
use serde_json::{Value, json};

use crate::migrating::assert_nothing_new;
use crate::support::{Agent, Answer, Daemon, HOUR, Hook, MINUTE, World, assert_has, eventually};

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

pub(crate) async fn first_job(agent: &Agent) -> Answer {
    agent.call("cron_get", json!({"id": 1})).await
}

#[tokio::test]
async fn a_job_sends_its_request_once_each_interval() {
    let (world, hook) = rig().await;
    let agent = world.embed().await;
    let job = json!({
        "url": hook.url("/tick?a=1"), "interval": "3600", "method": "put", "name": "Tick", "agent": "ann",
        "payload": r#"{"n": 1}"#,
    });
    let schedule = json!({"id": "1", "interval": 3_600, "next_run": world.now() + HOUR});
    agent.call("cron_create", job.clone()).await.is("created").has(schedule.clone()).says("created");
    agent.call("cron_create", job).await.is("already").has(schedule).says("same job again");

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
    let history = vec![json!({"outcome": "answered", "status": 200}); 10];
    let job =
        json!({"id": "1", "name": "Tick", "method": "PUT", "runs": 12, "failures": 0, "history": history});
    let shown = first_job(&agent).await.has(job).says("job with a full history");
    assert_eq!(shown.data()["history"][0]["at"], "2027-01-04T21:00:00Z");
    assert_eq!(hook.count(), 12);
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
    agent
        .call("cron_list", json!({}))
        .await
        .has(json!({"items": [{"next_run": world.now() + 45 * MINUTE}]}))
        .says("one job");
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
    let paused = json!({"state": "paused_by_failures", "failures_in_a_row": 5, "runs": 10, "failures": 9});
    let job = first_job(&agent).await.has(paused).says("paused by failures");
    assert_eq!(job.data()["history"][3]["status"], 503);
    let status = agent.command(&["status"]).await;
    let notice = status.data()["notices"][0].take();
    status.wording().about(notice.as_str().unwrap()).says("cron job paused by failures");

    hook.answer(500);
    agent
        .call("cron_update", json!({"id": "1", "active": true}))
        .await
        .has(json!({"next_run": world.now() + HOUR}))
        .says("resumed");
    pass(&world, &agent, HOUR).await;
    first_job(&agent).await.has(json!({"next_run": world.now() + HOUR, "runs": 11}));
}

#[tokio::test]
async fn a_job_can_be_changed_paused_and_deleted_and_its_id_is_not_reused() {
    let (world, hook) = rig().await;
    let agent = world.embed().await;
    agent.ok("cron_create", hourly(&hook.url("/old"))).await;
    world.advance(30 * MINUTE);
    agent
        .call("cron_update", json!({"id": 1, "name": "Renamed"}))
        .await
        .has(json!({"next_run": world.now() + 30 * MINUTE}));
    agent.ok("cron_update", json!({"id": 1, "interval": 120, "url": hook.url("/new")})).await;
    pass(&world, &agent, 2 * MINUTE).await;
    agent.ok("cron_update", json!({"id": 1, "active": false})).await;
    pass(&world, &agent, HOUR).await;
    let job = json!({"id": "1", "name": "Renamed", "interval": 120, "state": "paused"});
    agent.call("cron_list", json!({})).await.has(json!({"items": [job]})).says("paused job");

    agent.ok("cron_update", json!({"id": 1, "active": true})).await;
    agent.call("cron_delete", json!({"id": 1})).await.succeeded().says("deleted");
    pass(&world, &agent, HOUR).await;
    assert_eq!(hook.hits().iter().map(|hit| &hit.path).collect::<Vec<_>>(), ["/new"]);
    agent.call("cron_delete", json!({"id": 1})).await.refused("not_found");
    agent.call("cron_create", hourly(&hook.url("/"))).await.has(json!({"id": "2"}));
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
    agent.call("cron_list", json!({})).await.has(json!({"items": []})).says("no jobs");
}

#[tokio::test]
async fn a_job_outside_the_limits_is_refused() {
    let (world, hook) = rig().await;
    let (agent, url) = (world.embed().await, hook.url("/"));
    for (arguments, case) in [
        (json!({"url": url, "interval": 59}), "interval too short"),
        (json!({"url": url, "interval": 60, "method": "DELETE"}), "unknown method"),
        (json!({"url": url, "interval": 60, "method": "GET", "payload": {}}), "payload with GET"),
        (json!({"url": url, "interval": 60, "payload": "{broken"}), "broken payload"),
        (json!({"url": url, "interval": 60, "agent": "ann\r\nX-Other: 1"}), "line break in a header"),
        (json!({"url": url, "interval": 60, "name": "n".repeat(101)}), "name too long"),
    ] {
        agent.call("cron_create", arguments).await.refused("bad_argument").says(case);
    }
    let oversized = json!({"url": url, "interval": 60, "payload": ["x".repeat(10_000)]});
    agent.call("cron_create", oversized).await.refused("limit").says("payload too long");
    for number in 0..50 {
        let url = hook.url(&format!("/{number}/{}", "x".repeat(1_900)));
        agent.ok("cron_create", json!({"url": url, "interval": 60, "name": "n".repeat(100)})).await;
    }
    agent.call("cron_create", hourly(&url)).await.refused("limit").says("too many jobs");
    agent
        .call("cron_list", json!({}))
        .await
        .has(json!({"items": vec![json!({"interval": 60}); 50], "left_out": []}));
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
    let ((mut world, hook), alerts) = (overdue().await, Hook::start().await);
    world.configure(&format!("alerts.webhook = '{}'", alerts.url("/")));
    let created =
        world.cli(&["call", "cron_create", &format!("url={}", hook.url("/b")), "interval=600"]).await;
    created.succeeded().says("no daemon");
    // Alerts are sent in the background too, so one that arrives shows that such work has had its turn.
    world.data("session_end", json!({"for_operator": "May I post more?"})).await;
    eventually("the alert has come", async || alerts.count() > 0).await;
    world.cli(&["call", "cron_get", "id=1"]).await.succeeded().says("overdue without a daemon");
    let job = async || world.data("cron_get", json!({"id": 1})).await;
    let overdue = job().await;
    assert_eq!((&overdue["runs"], &overdue["not_firing"]["reason"]), (&json!(0), &json!("no_daemon")));

    let daemon = Daemon::start(&world).await;
    eventually("the job has run", async || job().await["history"][0]["status"] == 200).await;
    assert_eq!(job().await.get("not_firing"), Some(&Value::Null));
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
    first_job(&agent)
        .await
        .has(json!({"state": "active", "runs": 1, "history": [{"outcome": "unknown"}]}))
        .says("run that was cut off");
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
    let counts = json!({"files": [{"added": {"cron job": 2}, "problem_count": 4}]});
    agent.command(&import).await.has(counts).says("cron jobs with bad records");

    pass(&world, &agent, HOUR).await;
    assert_eq!(hook.count(), 0);
    let history = json!([{"status": 201}, {"outcome": "failed"}]);
    let job = agent
        .call("cron_get", json!({"id": "0A1B2C3D"}))
        .await
        .has(json!({"state": "paused", "runs": 7, "failures": 1, "history": history}));
    assert_has(&job.text, &["START]Ping[", "START]fetch failed["]);

    agent.ok("cron_update", json!({"id": "0a1b2c3d", "active": true})).await;
    assert_nothing_new(&agent.command(&import).await.has(json!({"files": [{"known": 2}]})));
    pass(&world, &agent, 5 * MINUTE).await;
    let [hit] = &hook.hits()[..] else { panic!("{:?}", hook.hits()) };
    assert_eq!((hit.json(), hit.headers["x-cron-job"].to_str().unwrap()), (json!({"n": 1}), "0a1b2c3d"));
}
