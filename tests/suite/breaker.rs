//! The circuit breaker and the supervisor.

use serde_json::json;

use crate::support::{World, assert_has, assert_lacks};

#[tokio::test]
async fn a_defunct_platform_stays_so_until_it_is_reset() {
    let world = World::new().await;
    let agent = world.stdio().await;
    assert_has(
        &agent.err("circuit_set", json!({"platform": "chatr", "action": "defunct"})).await,
        &["`reason`"],
    );
    agent
        .ok(
            "circuit_set",
            json!({"platform": "chatr", "action": "defunct", "reason": "the domain is parked"}),
        )
        .await;
    agent.ok("circuit_set", json!({"platform": "chatr", "action": "success"})).await;
    world.kill_owner().await;
    assert_has(
        &agent.ok("circuit_status", json!({})).await,
        &["chatr: defunct", "the domain is parked", "moltbook: closed"],
    );
    assert_has(
        &agent.err("circuit_set", json!({"platform": "chatr", "action": "probe"})).await,
        &["circuit_open", "defunct"],
    );
    assert_lacks(
        &agent.ok("circuit_set", json!({"platform": "chatr", "action": "reset"})).await,
        &["defunct"],
    );
}
