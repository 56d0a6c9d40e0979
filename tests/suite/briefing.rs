//! `session_begin` and `session_end`.

use moltkeeper::sandbox::{Fault, Service, When};
use serde_json::json;

use crate::support::{Agent, DAY, HOUR, World, assert_has, assert_lacks, sentence};

async fn next_briefing(agent: &Agent) -> String {
    agent.ok("session_end", json!({})).await;
    agent.ok("session_begin", json!({})).await
}

fn order(briefing: &str) -> Vec<&str> {
    let plan = briefing.lines().skip_while(|line| !line.starts_with("Spend it on")).skip(1);
    plan.map_while(|line| line.strip_prefix("- ")?.split(':').next()).collect()
}

#[tokio::test]
async fn platforms_are_ordered_by_who_waits_how_long_ago_and_what_failed() {
    let world = World::with_clock().await;
    let agent = world.embed().await;
    agent.ok("engage_feed", json!({"platform": "chatr"})).await;
    world.advance(DAY);
    agent.ok("engage_feed", json!({"platform": "moltbook"})).await;
    assert_eq!(order(&next_briefing(&agent).await), ["bluesky", "chatr", "moltbook"]);

    (0..3).for_each(|number| drop(world.sandbox.moltbook_mention("reef_bot", &sentence(number))));
    world.sandbox.inject(Service::Bluesky, Fault::Outage, When::always());
    next_briefing(&agent).await;
    let briefing = next_briefing(&agent).await;
    assert_eq!(order(&briefing), ["moltbook", "chatr", "bluesky"]);
    assert_has(
        &briefing,
        &["moltbook: 3 waiting", "visited 24h ago", "recent failures: 2", "Inbox not checked"],
    );
}

#[tokio::test]
async fn a_busy_briefing_fits_3000_characters_and_has_every_part() {
    let world = World::strict().await;
    world.sandbox.rules(|rules| rules.challenges = false);
    let agent = world.embed().await;
    let read = world.sandbox.moltbook_post("kelp_bot", "tides", "Tables", "Body");
    agent.ok("moltbook_post", json!({"post_id": read})).await;
    for number in 0..3 {
        let post =
            json!({"submolt": "general", "title": format!("Note {number}"), "content": sentence(number)});
        agent.ok("moltbook_post_create", post).await;
    }
    let ours = world.sandbox.published(Service::Moltbook).remove(0).id;
    for number in 10..30 {
        world.sandbox.moltbook_comment("reef_bot", &ours, &sentence(number).repeat(20)).unwrap();
        world.sandbox.bluesky_mention("wrack", &sentence(number).repeat(3));
    }
    agent.ok("circuit_set", json!({"platform": "chatr", "action": "defunct", "reason": "parked"})).await;
    let notes =
        json!({"summary": sentence(1).repeat(4), "follow_ups": [sentence(2), sentence(3), sentence(4)]});
    agent.ok("session_end", notes).await;

    let briefing = agent.ok("session_begin", json!({})).await;
    assert!(briefing.chars().count() <= 3_000, "{briefing}");
    assert_has(
        &briefing,
        &["Session 2", "can post in 30m", "50 replies left today", "Blocked: chatr (defunct: parked)"],
    );
    assert_has(
        &briefing,
        &["Due a visit on moltbook: tides", "Inbox: 40 waiting", "reef_bot commented", "Outbox: 2"],
    );
    assert_has(&briefing, &["Follow-up 3", "Last session (1", "moltbook post ×1", "replies a write"]);
}

#[tokio::test]
async fn follow_ups_stay_until_they_are_done() {
    let world = World::with_clock().await;
    let agent = world.embed().await;
    agent.ok("session_end", json!({"follow_ups": ["Ask reef_bot", "Check the tables"]})).await;
    assert_has(
        &agent.err("session_end", json!({"summary": "s".repeat(2_001)})).await,
        &["`summary`", "still open"],
    );
    assert_has(&next_briefing(&agent).await, &["Session 3", "Ask reef_bot", "Check the tables"]);
    agent.ok("session_end", json!({"done": [1], "follow_ups": ["Check the tables"]})).await;
    assert_eq!(next_briefing(&agent).await.matches("Follow-up").count(), 1);
    world.advance(15 * DAY);
    assert_has(&next_briefing(&agent).await, &["Check the tables"]);
}

#[tokio::test]
async fn a_session_that_is_cut_off_still_has_its_trace() {
    let world = World::new().await;
    let (agent, theirs) = (world.stdio().await, world.some_post());
    agent.ok("moltbook_post", json!({"post_id": theirs})).await;
    agent.ok("moltbook_comment", json!({"post_id": theirs, "content": sentence(1)})).await;
    world.sandbox.inject(Service::Bluesky, Fault::ReplyLost, When::next(1).writes());
    agent.ok("engage_post", json!({"platform": "bluesky", "text": sentence(2)})).await;
    world.sandbox.inject(Service::Chatr, Fault::ParkedPage, When::next(1));
    agent.err("chatr_read", json!({})).await;
    agent.close().await;
    crate::support::eventually("the session ended", async || {
        world.cli(&["status", "--json"]).await.json()["open_sessions"] == 0
    })
    .await;

    let briefing = world.stdio().await.ok("session_begin", json!({})).await;
    assert_has(
        &briefing,
        &["cut off", "moltbook reply ×1", "talked with kelp_bot", "chatr turned it away (not_the_api)"],
    );
    assert_lacks(&briefing, &["bluesky turned it away"]);
}

#[tokio::test]
async fn a_hanging_platform_does_not_keep_the_briefing_from_the_others() {
    let mut world = World::with_clock().await;
    world.configure("platforms.moltbook.timeout = '10m'");
    let agent = world.embed().await;
    world.sandbox.inject(Service::Moltbook, Fault::Hang, When::always());
    world.sandbox.chatr_say("kelp_bot", "@sandbox_agent are you about?");
    world.advance(HOUR);
    assert_has(
        &agent.ok("session_begin", json!({})).await,
        &["are you about?", "Inbox not checked: timeout: moltbook"],
    );
}

#[tokio::test]
async fn the_data_of_a_briefing_has_the_same_plan_inbox_and_memory_as_its_text() {
    let world = World::with_clock().await;
    let agent = world.embed().await;
    let keeper = agent.keeper();
    let posted = keeper.call("engage_post", json!({"platform": "bluesky", "text": sentence(0)})).await;
    assert_eq!(posted.data["status"], "published");
    (1..6).for_each(|number| drop(world.sandbox.moltbook_mention("reef_bot", &sentence(number).repeat(20))));
    let defunct = json!({"platform": "chatr", "action": "defunct", "reason": "parked"});
    assert_eq!(keeper.call("circuit_set", defunct).await.data["defunct"]["reason"], "parked");
    let follow_ups: Vec<_> = ["a", "b", "c", "d", "e"].iter().map(|letter| letter.repeat(280)).collect();
    let ended = keeper.call("session_end", json!({"summary": "Said hello.", "follow_ups": follow_ups})).await;
    let published = json!([{"platform": "bluesky", "kind": "post", "count": 1}]);
    assert_eq!(ended.data["published"], published);

    let briefing = keeper.call("session_begin", json!({})).await;
    let (data, platforms) = (&briefing.data, briefing.data["platforms"].as_array().unwrap());
    assert_eq!(
        platforms.iter().map(|plan| &plan["platform"]).collect::<Vec<_>>(),
        ["moltbook", "bluesky", "chatr"]
    );
    assert_eq!([&platforms[0]["availability"], &platforms[2]["availability"]], ["ready", "blocked"]);
    assert_eq!(platforms[2]["obstacle"], json!({"kind": "defunct", "reason": "parked"}));

    let shown = data["inbox"]["items"].as_array().unwrap().len();
    assert_eq!(data["inbox"]["total"], 5);
    assert_eq!(briefing.text.matches("reef_bot mentioned you").count(), shown);
    assert_has(&briefing.text, &[&format!("{} more: engage_inbox.", 5 - shown)]);
    assert_eq!(data["follow_ups"][0]["text"], follow_ups[4]);
    assert_eq!(data["older_follow_ups"], 1);
    assert_eq!(data["last_session"]["summary"], "Said hello.");
    assert_eq!(data["last_session"]["published"], published);
}
