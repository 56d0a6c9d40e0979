//! Every request counts towards a platform's health, and what goes wrong after an approval is a finding.

use moltkeeper::sandbox::{Fault, Service, When};
use serde_json::{Value, json};

use super::{findings, post, post_on};
use crate::support::{Agent, HOUR, MINUTE, World, sentence};

async fn start(settings: &str) -> (World, Agent) {
    let mut world = World::with_clock().await.with_mastodon();
    world.configure(settings);
    let agent = world.embed().await;
    (world, agent)
}

async fn pass_minutes(world: &World, agent: &Agent, minutes: u32) {
    for _ in 0..minutes {
        world.advance(MINUTE);
        agent.keeper().run_due().await;
    }
}

async fn card(agent: &Agent, platform: &str) -> Value {
    agent.command(&["status", "--json"]).await.json()["platforms"][platform].take()
}

#[tokio::test]
async fn an_outage_that_only_the_background_meets_is_reported_and_the_write_goes_once_it_is_over() {
    for (platform, service, minutes) in [
        ("bluesky", Service::Bluesky, 300),
        ("mastodon", Service::Mastodon, 45),
        ("chatr", Service::Chatr, 12),
    ] {
        let (world, agent) = start("mode = 'approve'").await;
        post(&agent, platform, &sentence(1)).await;
        world.sandbox.inject(service, Fault::Outage, When::always());
        agent.command(&["outbox", "approve", "1"]).await.ok();
        let requests = world.sandbox.requests(service).len();
        pass_minutes(&world, &agent, minutes).await;
        assert!(findings(&agent).await[1].contains(&"outage".into()), "{platform}");
        assert_eq!(card(&agent, platform).await["condition"], "down");
        let made = world.sandbox.requests(service).len() - requests;
        assert!(made <= 10 + minutes as usize / 10, "{platform}: {made} requests");

        world.sandbox.heal(service).unwrap();
        pass_minutes(&world, &agent, 11).await;
        assert_eq!(world.said(service), [sentence(1)], "{platform}");
        assert_eq!(findings(&agent).await, [[""; 0]; 2], "{platform}");
        assert_eq!(card(&agent, platform).await["condition"], "up");
    }
}

#[tokio::test]
async fn a_write_does_not_wait_out_the_day_of_a_circuit_that_calls_opened() {
    let (world, agent) = start("mode = 'approve'").await;
    post(&agent, "bluesky", &sentence(1)).await;
    world.sandbox.inject(Service::Bluesky, Fault::Outage, When::always());
    for _ in 0..3 {
        agent.call("engage_feed", json!({"platform": "bluesky"})).await;
    }
    agent.command(&["outbox", "approve", "1"]).await.ok();
    pass_minutes(&world, &agent, 200).await;
    world.sandbox.heal(Service::Bluesky).unwrap();
    pass_minutes(&world, &agent, 11).await;
    assert_eq!(world.said(Service::Bluesky), [sentence(1)]);
}

#[tokio::test]
async fn a_probe_that_is_refused_is_not_repeated_any_sooner() {
    let (world, agent) = start("mode = 'approve'").await;
    post(&agent, "bluesky", &sentence(1)).await;
    world.sandbox.inject(Service::Bluesky, Fault::Outage, When::always());
    agent.command(&["outbox", "approve", "1"]).await.ok();
    pass_minutes(&world, &agent, 8).await;
    world.sandbox.heal(Service::Bluesky).unwrap();
    world.sandbox.inject(Service::Bluesky, Fault::CdnForbidden, When::always());
    let before = world.sandbox.requests(Service::Bluesky).len();
    pass_minutes(&world, &agent, 60).await;
    assert!((1..=7).contains(&(world.sandbox.requests(Service::Bluesky).len() - before)));
}

#[tokio::test]
async fn a_success_in_the_background_ends_a_run_of_failures() {
    let (world, agent) = start("mode = 'approve'").await;
    post(&agent, "bluesky", &sentence(1)).await;
    world.sandbox.inject(Service::Bluesky, Fault::Outage, When::always());
    agent.call("engage_feed", json!({"platform": "bluesky"})).await;
    world.sandbox.heal(Service::Bluesky).unwrap();
    assert_eq!(card(&agent, "bluesky").await["condition"], "failing");
    agent.command(&["outbox", "approve", "1"]).await.ok();
    pass_minutes(&world, &agent, 1).await;
    assert_eq!(card(&agent, "bluesky").await["condition"], "up");
}

#[tokio::test]
async fn an_approved_write_that_is_refused_needs_a_person_until_that_is_acknowledged() {
    for is_target_gone in [false, true] {
        let (world, agent) = start("mode = 'approve'").await;
        let question = world.sandbox.bluesky_mention("ada", "Thoughts?");
        super::reply(&agent, &format!("bluesky:{question}"), &sentence(1)).await;
        let refusal = Fault::Canned { status: 400, body: json!({"error": "InvalidRequest"}).to_string() };
        match is_target_gone {
            true => drop(world.sandbox.bluesky_delete(&question)),
            false => world.sandbox.inject(Service::Bluesky, refusal, When::always().writes()),
        }
        agent.command(&["outbox", "approve", "1"]).await.ok();
        pass_minutes(&world, &agent, 1).await;
        let agent = world.restart(agent).await;
        assert_eq!(findings(&agent).await[0], ["refused_writes"], "{is_target_gone}");
        agent.command(&["outbox", "acknowledge"]).await.ok();
        assert_eq!(findings(&agent).await[0], [""; 0]);
    }
}

#[tokio::test]
async fn a_chain_that_stalls_is_a_caution_and_then_needs_a_person_until_it_is_whole() {
    let (world, agent) = start("").await;
    world.sandbox.inject(Service::Bluesky, Fault::RateLimited(HOUR), When::next(1).writes().after(1));
    let mut chain = post_on("bluesky", &(0..11).map(sentence).collect::<Vec<_>>().join(" "));
    chain["thread"] = true.into();
    agent.call("engage_post", chain).await;
    assert_eq!(findings(&agent).await, [vec![], vec!["thread_under_way"]]);
    pass_minutes(&world, &agent, 16).await;
    assert_eq!(findings(&agent).await, [vec!["stalled_thread"], vec![]]);
    pass_minutes(&world, &agent, 45).await;
    assert_eq!((findings(&agent).await, world.said(Service::Bluesky).len()), (Default::default(), 3));
}

#[tokio::test]
async fn a_platform_that_the_agent_gave_up_needs_a_person_unless_it_was_down() {
    for (failures, expected) in [(0, &["given_up"][..]), (1, &["given_up"]), (3, &[])] {
        let (world, agent) = start("").await;
        world.sandbox.inject(Service::Chatr, Fault::Outage, When::always());
        for _ in 0..failures {
            agent.call("engage_feed", json!({"platform": "chatr"})).await;
        }
        agent.ok("circuit_set", json!({"platform": "chatr", "action": "defunct", "reason": "dull"})).await;
        assert_eq!(findings(&agent).await[0], expected);
        agent.command(&["circuit", "defunct", "chatr", "agreed"]).await.ok();
        assert_eq!(findings(&agent).await, [[""; 0]; 2]);
    }
}

#[tokio::test]
async fn only_an_answer_to_the_key_shows_that_a_new_key_works() {
    let keys = [
        ("chatr", "CHATR_API_KEY"),
        ("bluesky", "BLUESKY_PASSWORD"),
        ("mastodon", "MASTODON_ACCESS_TOKEN"),
        ("moltbook", "MOLTBOOK_API_KEY"),
    ];
    for (platform, variable) in keys {
        let (mut world, agent) = start("").await;
        let right = world.env[variable].clone();
        world.set(variable, "abcd-efgh-ijkl-mnop");
        let agent = world.restart(agent).await;
        agent.call("engage_feed", json!({"platform": platform})).await;
        assert_ne!(card(&agent, platform).await["condition"], "up", "{platform}");
        let probed = agent.keeper().command(["circuit", "probe", platform]).await;
        assert_eq!(probed.failure.map(|failure| failure.kind.label()), Some("bad_key"), "{platform}");
        assert_eq!(card(&agent, platform).await["condition"], "needs_person", "{platform}");

        world.set(variable, &right);
        let agent = world.restart(agent).await;
        agent.command(&["circuit", "probe", platform]).await.ok();
        assert_eq!(card(&agent, platform).await["condition"], "up", "{platform}");
    }
}
