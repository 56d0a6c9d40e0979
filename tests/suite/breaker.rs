//! The circuit breaker, and one platform failing alone.

use futures::future::join_all;
use moltkeeper::sandbox::{Fault, Service, When};
use serde_json::json;

use crate::support::{Agent, HOUR, MINUTE, World, assert_has, assert_lacks, eventually, sentence};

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

async fn chatr_circuit(agent: &Agent) -> String {
    agent.ok("circuit_status", json!({"platform": "chatr"})).await
}

async fn open_chatr(world: &World, agent: &Agent) {
    world.sandbox.inject(Service::Chatr, Fault::Outage, When::always());
    for _ in 0..3 {
        assert_has(&agent.err("chatr_read", json!({})).await, &["server_error"]);
    }
    world.sandbox.clear_requests();
}

#[tokio::test]
async fn three_outages_of_any_kind_open_one_circuit_and_it_outlives_a_restart() {
    let mut world = World::with_clock().await;
    world.configure("platforms.chatr.timeout = '1s'");
    let agent = world.embed().await;
    world.sandbox.refuse_connections(Service::Chatr).unwrap();
    assert_has(&agent.err("chatr_read", json!({})).await, &["unreachable"]);
    world.sandbox.heal(Service::Chatr).unwrap();
    for (fault, kind) in [(Fault::Hang, "timeout"), (Fault::ParkedPage, "not_the_api")] {
        world.sandbox.inject(Service::Chatr, fault, When::next(1));
        assert_has(&agent.err("chatr_read", json!({})).await, &[kind]);
    }

    let agent = world.restart(agent).await;
    world.sandbox.clear_requests();
    assert_has(&agent.err("chatr_read", json!({})).await, &["circuit_open", "in 24h"]);
    assert_has(
        &agent.err("chatr_send", json!({"content": "Hello?"})).await,
        &["circuit_open", "outbox entry 1"],
    );
    assert_eq!(world.sandbox.requests(Service::Chatr), []);
    agent.ok("moltbook_submolts", json!({})).await;
}

#[tokio::test]
async fn a_refusal_that_is_no_outage_leaves_the_breaker_alone() {
    let world = World::with_clock().await;
    let agent = world.embed().await;
    let faults = [
        (Fault::RateLimited(MINUTE), "rate_limited"),
        (Fault::KeyRejected, "bad_key"),
        (Fault::CdnForbidden, "cdn_blocked"),
    ];
    for (fault, kind) in faults {
        for _ in 0..3 {
            world.sandbox.inject(Service::Moltbook, fault.clone(), When::next(1));
            assert_has(&agent.err("moltbook_profile", json!({})).await, &[kind]);
            world.advance(HOUR);
            assert_has(&agent.err("moltbook_post", json!({"post_id": "gone"})).await, &["not_found"]);
        }
    }
    assert_has(&agent.ok("circuit_status", json!({"platform": "moltbook"})).await, &["closed", "0 failed"]);
}

#[tokio::test]
async fn a_half_open_circuit_admits_one_probe_which_is_never_a_write() {
    let world = World::with_clock().await;
    let agent = world.embed().await;
    open_chatr(&world, &agent).await;
    world.advance(26 * HOUR);
    assert_has(&chatr_circuit(&agent).await, &["half-open"]);
    let sends = (0..5).map(|number| agent.call("chatr_send", json!({"content": sentence(number)})));
    join_all(sends).await.into_iter().for_each(|answer| drop(answer.err()));
    assert_eq!((world.sandbox.requests(Service::Chatr).len(), world.writes(Service::Chatr)), (1, 0));
    assert_has(&chatr_circuit(&agent).await, &["chatr: open", "3 failed;", "probes 0 ok, 1 failed"]);

    world.sandbox.heal(Service::Chatr).unwrap();
    world.advance(26 * HOUR);
    agent.ok("chatr_send", json!({"content": "Back again."})).await;
    assert_eq!(world.sandbox.requests(Service::Chatr)[1].method, "GET");
    assert_has(&chatr_circuit(&agent).await, &["closed"]);
}

#[tokio::test]
async fn a_briefing_probes_early_at_doubling_gaps_unless_that_is_turned_off() {
    for early_probe in [true, false] {
        let mut world = World::with_clock().await;
        world.configure(&format!("circuit.early_probe = {early_probe}"));
        let agent = world.embed().await;
        open_chatr(&world, &agent).await;
        let until = |status: String| status.split(' ').nth(3).unwrap().trim_end_matches(';').to_owned();
        let cooldown_end = until(chatr_circuit(&agent).await);
        let mut probed_at = Vec::new();
        for minute in (5..=75).step_by(5) {
            world.advance(5 * MINUTE);
            assert_has(&agent.ok("session_begin", json!({})).await, &["Blocked: chatr"]);
            probed_at
                .extend((world.sandbox.requests(Service::Chatr).len() > probed_at.len()).then_some(minute));
        }
        assert_eq!(probed_at, if early_probe { vec![10, 30, 70] } else { vec![] });
        assert_eq!(until(chatr_circuit(&agent).await), cooldown_end);

        world.sandbox.heal(Service::Chatr).unwrap();
        world.advance(2 * HOUR);
        assert_eq!(agent.ok("session_begin", json!({})).await.contains("Blocked"), !early_probe);
    }
}

#[tokio::test]
async fn a_stalled_platform_uses_up_only_its_own_permits() {
    let mut world = World::new().await;
    world.configure("platforms.chatr.timeout = '40s'");
    let agent = world.stdio().await;
    world.sandbox.inject(Service::Chatr, Fault::Hang, When::always());
    let stalled = join_all((0..128).map(|_| agent.call("chatr_read", json!({}))));
    let meanwhile = async {
        eventually("they all hang", async || world.sandbox.requests(Service::Chatr).len() == 128).await;
        assert_has(
            &agent.err("chatr_read", json!({})).await,
            &["limit", "too many calls are waiting for chatr"],
        );
        agent.ok("moltbook_comment", json!({"post_id": world.some_post(), "content": sentence(1)})).await;
        assert!(world.sandbox.requests(Service::Chatr).iter().all(|request| request.status.is_none()));
        world.sandbox.heal(Service::Chatr).unwrap();
    };
    tokio::join!(stalled, meanwhile);
}

#[tokio::test]
async fn the_operator_lists_records_probes_and_resets_circuits() {
    let mut world = World::new().await;
    world.set("CIRCUIT_FAILURE_THRESHOLD", "2");
    world.set("CIRCUIT_COOLDOWN_MS", "7200000");
    for _ in 0..2 {
        world.cli(&["circuit", "record", "chatr", "FAILURE", "seen in a browser"]).await.ok();
    }
    assert_eq!(world.cli(&["circuit", "--json"]).await.json()["chatr"]["circuit"], "open");
    assert_has(&world.cli(&["call", "chatr_read"]).await.err(), &["seen in a browser", "in 2h"]);
    assert_has(&world.cli(&["circuit", "probe", "chatr"]).await.ok(), &["chatr: closed"]);
    world.cli(&["circuit", "defunct", "bluesky", "not", "for", "us"]).await.ok();
    assert_has(&world.cli(&["circuit"]).await.ok(), &["bluesky: defunct", "not for us"]);
    assert_has(&world.cli(&["circuit", "reset", "bluesky"]).await.ok(), &["bluesky: closed"]);
    assert_has(&world.cli(&["circuit", "reset", "myspace"]).await.err(), &["moltbook, chatr, bluesky"]);
}
