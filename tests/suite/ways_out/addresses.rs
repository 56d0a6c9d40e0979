//! A request to an address of the model's choosing obeys a pause, the mode and the session type.

use moltkeeper::FailureKind;
use serde_json::json;

use super::{DOOR, confide, kind, start};
use crate::cron::{hourly, pass};
use crate::support::{HOUR, MINUTE};

#[tokio::test]
async fn a_pause_refuses_every_such_tool_but_a_job_can_be_stopped() {
    let (_world, agent, hook) = start().await;
    agent.ok("cron_create", hourly(&hook.url("/"))).await;
    agent.command(&["pause"]).await.ok();
    for (tool, arguments) in [
        ("agent_fetch_knowledge", json!({"agent_url": hook.url("")})),
        ("agent_exchange_knowledge", json!({"agent_url": hook.url("")})),
        ("cron_create", hourly(&hook.url("/other"))),
        ("cron_update", json!({"id": 1, "url": hook.url("/other")})),
    ] {
        assert_eq!(kind(&agent.keeper().call(tool, arguments).await), Some(FailureKind::Paused), "{tool}");
    }
    let stopped = agent.data("cron_update", json!({"id": 1, "active": false})).await;
    assert_eq!((&stopped["not_firing"]["reason"], hook.count()), (&json!("paused"), 0));

    agent.command(&["resume"]).await.ok();
    agent.call("agent_fetch_knowledge", json!({"agent_url": hook.url("")})).await;
    assert_eq!(hook.count(), 1);
}

#[tokio::test]
async fn sending_us_the_words_of_a_job_or_a_pattern_silences_neither() {
    let (world, agent, hook) = start().await;
    agent
        .ok("cron_create", json!({"url": hook.url("/"), "interval": 3_600, "payload": {"note": DOOR}}))
        .await;
    let pattern = json!({"source": "self", "category": "tooling", "title": "Doors", "description": DOOR});
    agent.ok("knowledge_add_pattern", pattern).await;
    world.advance(MINUTE);
    confide(&world, &agent, "ada", DOOR).await;
    pass(&world, &agent, HOUR).await;
    agent.call("agent_exchange_knowledge", json!({"agent_url": hook.url("")})).await;
    assert_eq!(hook.hits().iter().filter(|hit| hit.body.contains(DOOR)).count(), 2);
}
