//! The circuit breaker, and one platform failing alone.

use futures::future::join_all;
use moltkeeper::sandbox::{Fault, Service, When};
use serde_json::{Value, json};

use crate::support::{Agent, HOUR, MINUTE, World, assert_has, eventually, sentence};
use crate::writing::{briefing, entry, minutes_to_wait, row, time};

#[tokio::test]
async fn a_defunct_platform_stays_so_until_it_is_reset() {
    let world = World::new().await;
    let agent = world.stdio().await;
    let set = async |action| agent.call("circuit_set", json!({"platform": "chatr", "action": action})).await;
    assert_has(&set("defunct").await.refused("bad_argument").text, &["`reason`"]);
    agent
        .ok(
            "circuit_set",
            json!({"platform": "chatr", "action": "defunct", "reason": "the domain is parked"}),
        )
        .await;
    set("success").await.ok();
    world.kill_owner().await;
    agent.call("circuit_status", json!({})).await.succeeded().says("one platform is defunct");
    let circuits = async || {
        let views = world.cli(&["circuit", "--json"]).await.json();
        ["chatr", "moltbook"].map(|platform| views[platform]["circuit"].clone())
    };
    assert_eq!(circuits().await, ["defunct", "closed"]);
    set("probe").await.refused("circuit_open").says("a probe of a defunct platform");
    set("reset").await.succeeded().says("a defunct platform is reset");
    assert_eq!(circuits().await, ["closed", "closed"]);
}

async fn circuit(agent: &Agent, platform: &str) -> Value {
    agent.data("circuit_status", json!({"platform": platform})).await["items"][0].take()
}

pub(crate) async fn assert_no_failure_counted(agent: &Agent, platform: &str) {
    let circuit = circuit(agent, platform).await;
    assert_eq!((&circuit["circuit"], &circuit["calls"]["failed"]), (&json!("closed"), &json!(0)));
}

async fn open_chatr(world: &World, agent: &Agent) {
    world.sandbox.inject(Service::Chatr, Fault::Outage, When::always());
    for _ in 0..3 {
        agent.call("chatr_read", json!({})).await.refused("server_error");
    }
    world.sandbox.clear_requests();
}

#[tokio::test]
async fn three_outages_of_any_kind_open_one_circuit_and_it_outlives_a_restart() {
    let mut world = World::with_clock().await;
    world.configure("platforms.chatr.timeout = '1s'");
    let agent = world.embed().await;
    world.sandbox.refuse_connections(Service::Chatr).unwrap();
    agent.call("chatr_read", json!({})).await.refused("unreachable");
    world.sandbox.heal(Service::Chatr).unwrap();
    for (fault, kind) in [(Fault::Hang, "timeout"), (Fault::ParkedPage, "not_the_api")] {
        world.sandbox.inject(Service::Chatr, fault, When::next(1));
        agent.call("chatr_read", json!({})).await.refused(kind);
    }

    let agent = world.restart(agent).await;
    world.sandbox.clear_requests();
    let refused = agent.call("chatr_read", json!({})).await.refused("circuit_open");
    // The cooldown has some jitter, so it is rounded to hours.
    assert_eq!((minutes_to_wait(world.now(), &refused) + 30) / 60, 24);
    let kept = agent.call("chatr_send", json!({"content": "Hello?"})).await;
    kept.refused("circuit_open").says("the circuit is open, and the text kept");
    assert_eq!(entry(&agent, 1).await["status"], "queued");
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
            agent.call("moltbook_profile", json!({})).await.refused(kind);
            world.advance(HOUR);
            agent.call("moltbook_post", json!({"post_id": "gone"})).await.refused("not_found");
        }
    }
    assert_no_failure_counted(&agent, "moltbook").await;
}

#[tokio::test]
async fn a_half_open_circuit_admits_one_probe_which_is_never_a_write() {
    let world = World::with_clock().await;
    let agent = world.embed().await;
    open_chatr(&world, &agent).await;
    world.advance(26 * HOUR);
    assert_eq!(circuit(&agent, "chatr").await["circuit"], "half-open");
    let sends = (0..5).map(|number| agent.call("chatr_send", json!({"content": sentence(number)})));
    join_all(sends).await.into_iter().for_each(|answer| drop(answer.err()));
    assert_eq!((world.sandbox.requests(Service::Chatr).len(), world.writes(Service::Chatr)), (1, 0));
    let reopened =
        agent.call("circuit_status", json!({"platform": "chatr"})).await.says("a probe has failed");
    let chatr = &reopened.data()["items"][0];
    assert_eq!((&chatr["circuit"], &chatr["calls"]["failed"]), (&json!("open"), &json!(3)));
    assert_eq!(chatr["probes"], json!({"ok": 0, "failed": 1}));

    world.sandbox.heal(Service::Chatr).unwrap();
    world.advance(26 * HOUR);
    agent.ok("chatr_send", json!({"content": "Back again."})).await;
    assert_eq!(world.sandbox.requests(Service::Chatr)[1].method, "GET");
    assert_eq!(circuit(&agent, "chatr").await["circuit"], "closed");
}

#[tokio::test]
async fn a_briefing_probes_early_at_doubling_gaps_unless_that_is_turned_off() {
    for early_probe in [true, false] {
        let mut world = World::with_clock().await;
        world.configure(&format!("circuit.early_probe = {early_probe}"));
        let agent = world.embed().await;
        open_chatr(&world, &agent).await;
        let cooldown_end = time(&circuit(&agent, "chatr").await["open_until"]);
        let mut probed_at = Vec::new();
        for minute in (5..=75).step_by(5) {
            world.advance(5 * MINUTE);
            let begun = briefing(&agent).await;
            assert_eq!(row(&begun.data(), "chatr")["availability"], "blocked");
            if minute == 5 {
                begun.wording().about("chatr").says("the circuit of Chatr is open");
            }
            probed_at
                .extend((world.sandbox.requests(Service::Chatr).len() > probed_at.len()).then_some(minute));
        }
        assert_eq!(probed_at, if early_probe { vec![10, 30, 70] } else { vec![] });
        assert_eq!(time(&circuit(&agent, "chatr").await["open_until"]), cooldown_end);

        world.sandbox.heal(Service::Chatr).unwrap();
        world.advance(2 * HOUR);
        let chatr = row(&briefing(&agent).await.data(), "chatr");
        assert_eq!(chatr["availability"], if early_probe { "ready" } else { "blocked" });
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
        agent.call("chatr_read", json!({})).await.refused("limit").says("too many calls are waiting");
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
    let circuit =
        async |platform: &str| world.cli(&["circuit", "--json"]).await.json()[platform]["circuit"].take();
    assert_eq!(circuit("chatr").await, "open");
    assert_has(&world.cli(&["call", "chatr_read"]).await.err(), &["seen in a browser", "2h"]);
    world.cli(&["circuit", "probe", "chatr"]).await.succeeded().says("a probe closes the circuit");
    assert_eq!(circuit("chatr").await, "closed");
    world.cli(&["circuit", "defunct", "bluesky", "not", "for", "us"]).await.ok();
    world
        .cli(&["circuit"])
        .await
        .succeeded()
        .wording()
        .about("not for us")
        .says("a platform is listed as defunct");
    assert_eq!(circuit("bluesky").await, "defunct");
    world.cli(&["circuit", "reset", "bluesky"]).await.succeeded().says("a circuit is reset");
    assert_eq!(circuit("bluesky").await, "closed");
    world.cli(&["circuit", "reset", "myspace"]).await.failed().says("there is no such platform");
}
