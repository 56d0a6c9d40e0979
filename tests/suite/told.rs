//! What a briefing tells only once is told again until a session that was shown it ends well.

use moltkeeper::sandbox::Service;
use serde_json::{Value, json};

use crate::migrating;
use crate::support::{Agent, HOUR, World, sentence};

/// Leaves an answer, a correction, a write that ended unpublished and a reply to a post of ours.
async fn with_news(world: &mut World) -> Agent {
    world.configure("mode = 'approve'");
    let agent = world.embed().await;
    for number in 0..2 {
        agent.ok("engage_post", json!({"platform": "bluesky", "text": sentence(number)})).await;
    }
    agent.ok("session_end", json!({"for_operator": "May I quote prices?"})).await;
    agent.command(&["note", "answer", "1", "Only list prices."]).await.ok();
    agent.command(&["outbox", "approve", "1", "--text", "High water is at six."]).await.ok();
    agent.command(&["outbox", "reject", "2"]).await.ok();
    agent.keeper().run_due().await;
    let post = world.sandbox.published(Service::Bluesky).remove(0).id;
    world.sandbox.bluesky_reply("ada", &post, "Which harbour?").unwrap();
    agent
}

/// How many answers, corrections, ended writes and new replies a briefing has.
fn news(briefing: &Value) -> [usize; 4] {
    let count = |list: &Value| list.as_array().unwrap().len();
    [
        count(&briefing["from_operator"]["answers"]),
        count(&briefing["from_operator"]["corrections"]),
        count(&briefing["outbox"]["ended"]),
        briefing["new_replies"].as_u64().unwrap() as usize,
    ]
}

/// The briefing of a run that then does `ending`.
async fn briefing_of_run(world: &World, ending: &str) -> Value {
    let (script, file) =
        (format!("$0 call --json session_begin >briefing; {ending}"), world.folder().join("briefing"));
    let program = env!("CARGO_BIN_EXE_moltkeeper");
    world.cli(&["session", "run", "--type", "E", "--", "sh", "-c", &script, program]).await;
    serde_json::from_slice::<Value>(&std::fs::read(file).unwrap()).unwrap()["data"].take()
}

#[tokio::test]
async fn news_outlasts_runs_that_fail() {
    let mut world = World::with_clock().await;
    let _owner = with_news(&mut world).await;
    for ending in ["exit 3", "$0 call session_end; kill -9 $$", "exit 0"] {
        assert_eq!(news(&briefing_of_run(&world, ending).await), [1; 4], "{ending}");
    }
    assert_eq!(news(&briefing_of_run(&world, "exit 0").await), [0; 4]);
}

#[tokio::test]
async fn news_outlasts_the_operators_look_and_a_client_that_dies() {
    let mut world = World::with_clock().await;
    let agent = with_news(&mut world).await;
    world.cli(&["call", "outbox"]).await.ok();
    for _ in 0..2 {
        assert_eq!(news(&world.cli(&["call", "--json", "session_begin"]).await.json()["data"]), [1; 4]);
    }
    world.advance(HOUR);
    assert_eq!(news(&agent.data("session_begin", json!({})).await), [1; 4]);
    let agent = world.restart(agent).await;
    assert_eq!(news(&agent.data("session_begin", json!({})).await), [1; 4]);
    assert_eq!(news(&agent.data("session_begin", json!({})).await), [0; 4]);
    agent.ok("session_end", json!({})).await;
    assert_eq!(news(&agent.data("session_begin", json!({})).await), [0; 4]);
}

#[tokio::test]
async fn an_answer_that_is_changed_during_a_session_is_told_again() {
    let mut world = World::with_clock().await;
    let agent = with_news(&mut world).await;
    agent.ok("session_begin", json!({})).await;
    agent.command(&["note", "answer", "1", "No prices at all."]).await.ok();
    agent.ok("session_end", json!({})).await;
    let briefing = agent.data("session_begin", json!({})).await;
    assert_eq!(briefing["from_operator"]["answers"][0]["answer"], "No prices at all.");
}

#[tokio::test]
async fn sessions_that_never_end_well_are_still_shown_every_failure() {
    let mut world = World::with_clock().await;
    world.configure("mode = 'approve'");
    let mut agent = world.embed().await;
    for number in 1..=6 {
        agent.ok("engage_post", json!({"platform": "bluesky", "text": sentence(number)})).await;
        agent.command(&["outbox", "reject", &number.to_string()]).await.ok();
    }
    let mut shown = Vec::new();
    for _ in 0..2 {
        agent = world.restart(agent).await;
        let briefing = agent.data("session_begin", json!({})).await;
        shown.extend(
            briefing["outbox"]["ended"].as_array().unwrap().iter().map(|entry| entry["entry"].clone()),
        );
    }
    assert_eq!(shown, [1, 2, 3, 4, 5, 6]);
}

#[tokio::test]
async fn a_notice_outlasts_a_run_that_fails() {
    let mut world = World::new().await;
    world.env.remove("MOLTKEEPER_HOME");
    migrating::put(&world, ".config/moltbook/engagement-state.json", migrating::STATE);
    world.cli(&["status"]).await.ok();
    let notices = briefing_of_run(&world, "exit 3").await["notices"].take();
    assert_ne!(notices, json!([]));
    assert_eq!(briefing_of_run(&world, "exit 0").await["notices"], notices);
    assert_eq!(briefing_of_run(&world, "exit 0").await["notices"], json!([]));
}
