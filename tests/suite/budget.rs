//! The budget that binds every kind of agent: runs a day, active hours, calls a session, and the wait after failures.

use moltkeeper::sandbox::{Service, Verification};
use serde_json::json;

use crate::agent::findings;
use crate::support::{DAY, HOUR, MINUTE, World, assert_has};

/// The type of the session that `script` ran in, or nothing if it was not started.
pub(crate) async fn run(world: &World, script: &str) -> String {
    let script = format!("printf $SESSION_TYPE; {script}");
    let words = ["session", "run", "--", "sh", "-c", &script, env!("CARGO_BIN_EXE_moltkeeper")];
    String::from_utf8(world.program().args(words).output().await.unwrap().stdout).unwrap()
}

#[tokio::test]
async fn e_runs_stop_at_the_days_limit_and_other_types_go_on() {
    let mut world = World::with_clock().await;
    world.configure("rotation = 'EB'\nbudget.runs_per_day = 2");
    let (mut owner, mut types) = (world.embed().await, String::new());
    for _ in 0..8 {
        types += &run(&world, "").await;
        owner = world.restart(owner).await;
    }
    assert_eq!(types, "EBEBBB");
    world
        .cli(&["session", "run", "--type", "E", "--", "false"])
        .await
        .succeeded()
        .says("run, with the day's runs spent");
    assert!(findings(&owner, "cautions").await.contains(&"run_budget".into()));
    owner
        .command(&["status"])
        .await
        .has(json!({"budget": {"runs": 2, "runs_per_day": 2, "tokens_per_day": null}}));
    world.advance(DAY);
    assert_eq!(run(&world, "").await, "E");
}

#[tokio::test]
async fn outside_the_active_hours_nothing_starts_and_the_rotation_waits() {
    let mut world = World::with_clock().await;
    world.configure("rotation = 'BRE'\nbudget.hours = '22:00 – 6'");
    let (owner, mut types) = (world.embed().await, Vec::new());
    world.cli(&["session", "run", "--", "false"]).await.succeeded().says("run, outside the hours");
    owner
        .command(&["session", "next"])
        .await
        .has(json!({"held": {"kind": "outside_hours", "hours": "22:00-06:00"}}));
    // From 09:00 to 21:00, 22:00, 05:00 and 06:00.
    for hours in [12, 1, 7, 1] {
        world.advance(hours * HOUR);
        types.push(run(&world, "").await);
    }
    assert_eq!(types, ["", "B", "R", ""]);
}

#[tokio::test]
async fn a_failing_command_waits_longer_each_time_up_to_four_hours() {
    let mut world = World::with_clock().await;
    world.configure("rotation = 'E'");
    let owner = world.embed().await;
    for _ in 0..5 {
        assert_eq!(run(&world, "exit 1").await, "E");
    }
    for minutes in [30, 60, 120, 240, 240] {
        world.advance((minutes - 1) * MINUTE);
        assert_eq!(run(&world, "exit 1").await, "");
        world.advance(MINUTE);
        assert_eq!(run(&world, "exit 1").await, "E");
    }
    world.cli(&["session", "run", "--", "false"]).await.succeeded().says("run, while backing off");
    assert_eq!(findings(&owner, "cautions").await, ["backing_off"]);
    owner.command(&["resume"]).await.has(json!({"was_backing_off": true})).says("the wait after failures");

    // A success starts the count anew.
    for script in ["exit 1", "exit 1", "exit 1", "exit 1", "", "exit 1", "exit 1"] {
        assert_eq!(run(&world, script).await, "E");
    }
}

#[tokio::test]
async fn beyond_its_calls_a_session_can_only_answer_its_challenge_and_end() {
    let mut world = World::strict().await;
    world.configure("budget.calls_per_session = 2");
    let (agent, posts) = (world.embed().await, [world.some_post(), world.some_post()]);
    let reply = |at: usize, text| json!({"ref": format!("moltbook:{}", posts[at]), "text": text});
    let pending = agent.call("engage_reply", reply(0, "Six it is.")).await.is("pending");
    agent.call("engage_reply", reply(1, "And noon for low water.")).await.is("queued");
    agent.call("engage_inbox", json!({})).await.refused("limit").says("beyond the session's calls");
    agent.solve(&pending.text).await.is("published");
    let states: Vec<_> =
        world.sandbox.published(Service::Moltbook).iter().map(|one| one.verification).collect();
    assert_eq!(states, [Verification::Verified]);
    assert_eq!(findings(&agent, "cautions").await, ["call_budget"]);
    agent.ok("session_end", json!({})).await;
    agent.ok("engage_inbox", json!({})).await;
}

#[tokio::test]
async fn by_default_a_run_has_200_calls_and_a_programs_own_session_has_no_limit() {
    let mut world = World::with_clock().await;
    world.configure("rotation = 'E'");
    let owner = world.embed().await;
    for _ in 0..205 {
        owner.ok("kv_list", json!({})).await;
    }
    run(&world, "for call in $(seq 203); do $0 call kv_list; done").await;
    let shown = owner.command(&["session", "show"]).await.data();
    assert_eq!([&shown["calls"], &shown["failed_calls"]], [203, 3]);
}

#[tokio::test]
async fn a_setting_that_cannot_be_meant_is_named() {
    for (setting, named) in [
        ("budget.hours = '7am-11pm'", "budget.hours"),
        ("budget.hours = '00:00-24:00'", "budget.hours"),
        ("budget.runs_per_day = 0", "budget.runs_per_day"),
        ("agent = { api = 'gemini', model = 'm' }", "agent.api"),
        ("agent = { api = 'openai' }", "model"),
        ("agent = { api = 'openai', model = 'm', every = '0s' }", "agent.every"),
        ("agent = { api = 'openai', model = 'm', price = { input = -1, output = 1 } }", "agent.price"),
    ] {
        let mut world = World::new().await;
        world.configure(setting);
        assert_has(&world.cli(&["status"]).await.err(), &[named]);
    }
}
