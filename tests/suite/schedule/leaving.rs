//! What happens when a post's time comes.

use moltkeeper::sandbox::{Fault, Verification, When};

use super::*;

#[tokio::test]
async fn it_leaves_at_its_time_without_any_call_and_not_before() {
    let (world, agent) = start("").await;
    let services =
        [("bluesky", Service::Bluesky), ("mastodon", Service::Mastodon), ("chatr", Service::Chatr)];
    for (number, (platform, _)) in (1..).zip(services) {
        let post = json!({"platform": platform, "text": sentence(number), "at": "friday 9:00"});
        agent.call("engage_post", post).await.is("scheduled");
    }
    pass(&world, &agent, 4 * DAY - MINUTE).await;
    urge(&agent).await;
    agent.command(&["outbox", "retry", "1"]).await.is("scheduled");
    assert_eq!(services.map(|(_, service)| world.writes(service)), [0; 3]);
    world.sandbox.inject(Service::Bluesky, Fault::ReplyLost, When::next(1).writes());
    for _ in 0..3 {
        pass(&world, &agent, MINUTE).await;
        assert_eq!(services.map(|(_, service)| world.said(service)), [1, 2, 3].map(|one| [sentence(one)]));
    }
    status(&agent).await.has(json!({"needs_a_person": [], "outbox": []}));
}

#[tokio::test]
async fn on_moltbook_it_waits_for_the_agent_who_answers_its_challenge() {
    let world = World::strict().await;
    let agent = world.embed().await;
    agent.call("engage_post", on_moltbook("tomorrow 9:00")).await.is("scheduled");
    urge(&agent).await;
    pass(&world, &agent, DAY).await;
    assert_eq!(world.writes(Service::Moltbook), 0);
    briefing(&agent).await.wording().about("moltbook post").says("a scheduled post is due");
    agent.solve(&agent.ok("outbox", json!({"action": "send"})).await).await.ok();
    assert_eq!(world.sandbox.published(Service::Moltbook)[0].verification, Verification::Verified);
}

#[tokio::test]
async fn what_would_refuse_it_now_refuses_it_now() {
    let (world, agent) = start("").await;
    let post = async |text: &str| {
        agent.call("engage_post", json!({"platform": "bluesky", "text": text, "at": "friday"})).await
    };
    world.sandbox.bluesky_mention("ada", "Hello?");
    agent.command(&["blocklist", "add", "ada.test"]).await.ok();
    post("Thanks to @ada.test for the chart.").await.refused("conduct");
    post(&"Too long. ".repeat(40)).await.failed();
    post("NO_REPLY").await.refused("not_a_message");
    post(&format!("The key is {}", world.sandbox.key(Service::Moltbook))).await.failed();
    schedule(&agent, 1, "now").await.is("published");
    post(&format!("{} Yes.", sentence(1))).await.refused("duplicate");
    agent.command(&["pause"]).await.ok();
    post(&sentence(2)).await.refused("paused");
    assert_eq!(agent.data("outbox", json!({})).await["items"], json!([]));
}

/// The first entry's time comes, it is given up, and both the operator and the agent are told.
async fn assert_refused_on_leaving(world: &World, agent: &Agent) {
    let writes = world.writes(Service::Bluesky);
    assert_eq!(entry(agent, 1).await["status"], "scheduled");
    pass(world, agent, DAY).await;
    urge(agent).await;
    assert_eq!(entry(agent, 1).await["status"], "not_sent");
    assert_eq!(world.writes(Service::Bluesky), writes);
    problem_line(&status(agent).await).says("a scheduled post was refused");
}

#[tokio::test]
async fn a_block_that_came_since_stops_it() {
    let (world, agent) = start("").await;
    world.sandbox.bluesky_mention("ada", "Hello?");
    let post = json!({"platform": "bluesky", "text": "Thanks to @ada.test for the chart.", "at": "1d"});
    agent.ok("engage_post", post).await;
    agent.command(&["blocklist", "add", "ada.test"]).await.ok();
    pass(&world, &agent, DAY).await;
    briefing(&agent).await.has(json!({"outbox": {"ended": [{"entry": 1, "status": "not_sent"}]}}));
    assert_eq!(world.writes(Service::Bluesky), 0);
    problem_line(&status(&agent).await).says("a scheduled post was refused");
}

#[tokio::test]
async fn a_veto_that_came_since_stops_it() {
    let (world, agent) = start("").await;
    schedule(&agent, 1, "1d").await.ok();
    let by_hand = world.sandbox.bluesky_post(world.sandbox.agent_name(Service::Bluesky), &sentence(1));
    agent.command(&["takedown", &format!("bluesky:{by_hand}")]).await.ok();
    assert_refused_on_leaving(&world, &agent).await;
}

#[tokio::test]
async fn a_copy_that_got_out_since_stops_it() {
    let (mut world, agent) = start("conduct.repeat_window = '0s'").await;
    schedule(&agent, 1, "1d").await.ok();
    let copy = json!({"platform": "bluesky", "text": sentence(1).to_uppercase()});
    agent.call("engage_post", copy).await.is("published");
    world.configure("conduct.repeat_window = '7d'");
    assert_refused_on_leaving(&world, &world.restart(agent).await).await;
}

#[tokio::test]
async fn a_rule_on_text_that_came_since_stops_it() {
    let (mut world, agent) = start("conduct.messages.refuse_sentinels = false").await;
    agent.ok("engage_post", json!({"platform": "bluesky", "text": "NO_REPLY", "at": "1d"})).await;
    world.configure("conduct.messages.refuse_sentinels = true");
    assert_refused_on_leaving(&world, &world.restart(agent).await).await;
}

#[tokio::test]
async fn a_short_pause_delays_it_and_a_long_one_has_it_held() {
    for (minutes, expected) in [(59, json!(["published", null])), (60, json!(["held", ["late"]]))] {
        let (world, agent) = start("").await;
        schedule(&agent, 1, "1d").await.ok();
        agent.command(&["pause"]).await.ok();
        pass(&world, &agent, DAY).await;
        urge(&agent).await;
        pass(&world, &agent, minutes * MINUTE).await;
        assert_eq!(world.writes(Service::Bluesky), 0);
        agent.command(&["resume"]).await.ok();
        pass(&world, &agent, Duration::ZERO).await;
        assert_eq!(standing(&agent).await, expected);
    }
}

#[tokio::test]
async fn it_obeys_the_mode_and_the_holds_of_the_day_on_which_it_leaves() {
    for (settings, reasons) in [
        ("mode = 'approve'", json!(["mode", "late"])),
        ("approval.hold = ['post']", json!(["post", "late"])),
        ("mode = 'dry-run'", json!(["late"])),
        ("mode = 'read-only'", json!(["late"])),
    ] {
        let (mut world, agent) = start("").await;
        schedule(&agent, 1, "1d").await.ok();
        world.configure(settings);
        let agent = world.restart(agent).await;
        for time in [DAY, HOUR] {
            pass(&world, &agent, time).await;
            urge(&agent).await;
        }
        agent.command(&["outbox"]).await.has(json!({"items": [{"status": "held", "held_for": reasons}]}));
        assert_eq!(world.writes(Service::Bluesky), 0, "{settings}");
    }
}

#[tokio::test]
async fn after_an_outage_it_goes_within_the_hour_or_is_held() {
    for (steps, expected) in [(2, json!(["published", null])), (12, json!(["held", ["late"]]))] {
        let (world, agent) = start("").await;
        schedule(&agent, 1, "1h").await.ok();
        world.sandbox.refuse_connections(Service::Bluesky).unwrap();
        world.advance(55 * MINUTE);
        for step in 0..30 {
            if step == steps {
                world.sandbox.heal(Service::Bluesky).unwrap();
            }
            pass(&world, &agent, 6 * MINUTE).await;
        }
        assert_eq!(standing(&agent).await, expected);
    }
}

#[tokio::test]
async fn one_that_missed_its_time_is_held_until_the_operator_approves_it() {
    let (world, agent) = start("").await;
    schedule(&agent, 1, "tomorrow 9:00").await.ok();
    agent.close().await;
    world.advance(9 * DAY);
    let agent = world.embed().await;
    pass(&world, &agent, MINUTE).await;
    urge(&agent).await;
    schedule(&agent, 1, "now").await.is("held");
    agent.command(&["outbox"]).await.succeeded().says("a post that missed its time");
    problem_line(&status(&agent).await).says("a post that missed its time");
    pass(&world, &agent, 5 * HOUR).await;
    assert_eq!(world.said(Service::Bluesky), NOTHING);

    agent.command(&["outbox", "approve", "1"]).await.succeeded().says("a late post is approved");
    pass(&world, &agent, Duration::ZERO).await;
    assert_eq!(world.said(Service::Bluesky), [sentence(1)]);
    assert_eq!(problems(&status(&agent).await), NOTHING);
}

#[tokio::test]
async fn a_moltbook_post_that_no_session_sent_is_held_and_the_agent_cannot_release_it() {
    let (world, agent) = start("").await;
    agent.ok("engage_post", on_moltbook("1h")).await;
    for _ in 0..2 {
        pass(&world, &agent, HOUR).await;
    }
    assert_eq!(standing(&agent).await, json!(["held", ["late"]]));
    move_to(&agent, 1, "now").await.is("held");
    urge(&agent).await;
    assert_eq!(world.writes(Service::Moltbook), 0);
}
