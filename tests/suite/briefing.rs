//! `session_begin` and `session_end`.

use moltkeeper::sandbox::{Fault, Service, When};
use serde_json::json;

use crate::support::{Agent, Answer, DAY, HOUR, MINUTE, Wording, World, sentence};

async fn next_briefing(agent: &Agent) -> Answer {
    agent.ok("session_end", json!({})).await;
    agent.call("session_begin", json!({})).await
}

#[tokio::test]
async fn platforms_are_ordered_by_who_waits_how_long_ago_and_what_failed() {
    let world = World::with_clock().await;
    let agent = world.embed().await;
    agent.ok("engage_feed", json!({"platform": "chatr"})).await;
    world.advance(DAY);
    agent.ok("engage_feed", json!({"platform": "moltbook"})).await;
    let order = ["bluesky", "chatr", "moltbook"].map(|id| json!({"platform": id, "availability": "ready"}));
    next_briefing(&agent).await.has(json!({"platforms": order}));

    (0..3).for_each(|number| drop(world.sandbox.moltbook_mention("reef_bot", &sentence(number))));
    world.sandbox.inject(Service::Bluesky, Fault::Outage, When::always());
    next_briefing(&agent).await.ok();
    let plan = json!([
        {"platform": "moltbook", "waiting": 3},
        {"platform": "chatr", "last_visit_at": world.now() - DAY},
        {"platform": "bluesky", "recent_failures": 2},
    ]);
    next_briefing(&agent).await.has(json!({"platforms": plan})).says("mentions wait and a platform is down");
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

    let briefing = agent.call("session_begin", json!({})).await.has(json!({
        "session": 2,
        "platforms": [
            {"platform": "bluesky"},
            {"platform": "moltbook", "next_post_at": world.now() + 30 * MINUTE, "replies_left": 50},
            {"platform": "chatr", "availability": "blocked", "obstacle": {"kind": "defunct"}},
        ],
        "inbox": {"total": 40},
        "outbox": {"total": 2},
        "follow_ups": [{"number": 3}, {"number": 2}, {"number": 1}],
        "last_session": {"session": 1, "published": [{"platform": "moltbook", "kind": "post", "count": 1}]},
    }));
    assert!(briefing.text.chars().count() <= 3_000, "{}", briefing.text);
    briefing.says("a busy session");
}

#[tokio::test]
async fn follow_ups_stay_until_they_are_done() {
    let world = World::with_clock().await;
    let agent = world.embed().await;
    agent.ok("session_end", json!({"follow_ups": ["Ask reef_bot", "Check the tables"]})).await;
    let too_long = agent.call("session_end", json!({"summary": "s".repeat(2_001)})).await;
    too_long.refused("bad_argument").says("summary too long");
    let [ask, check] = ["Ask reef_bot", "Check the tables"].map(|text| json!({"text": text}));
    next_briefing(&agent).await.has(json!({"session": 3, "follow_ups": [check, ask]}));
    let ended = agent.call("session_end", json!({"done": [1], "follow_ups": ["Check the tables"]})).await;
    ended.succeeded().says("nothing was published");
    next_briefing(&agent).await.has(json!({"follow_ups": [check]}));
    world.advance(15 * DAY);
    next_briefing(&agent).await.has(json!({"follow_ups": [check]}));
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

    let briefing = world.stdio().await.call("session_begin", json!({})).await;
    briefing.wording().about("kelp_bot").says("the last session was cut off");
    let session = world.cli(&["session", "show", "1", "--json"]).await.json();
    assert_eq!((&session["outcome"], &session["people"]), (&json!("cut_off"), &json!(["kelp_bot"])));
    assert_eq!(Vec::from_iter(session["skips"].as_object().unwrap().keys()), ["chatr"]);
}

#[tokio::test]
async fn a_hanging_platform_does_not_keep_the_briefing_from_the_others() {
    let mut world = World::with_clock().await;
    world.configure("platforms.moltbook.timeout = '10m'");
    let agent = world.embed().await;
    world.sandbox.inject(Service::Moltbook, Fault::Hang, When::always());
    world.sandbox.chatr_say("kelp_bot", "@sandbox_agent are you about?");
    world.advance(HOUR);
    let briefing = agent.call("session_begin", json!({})).await.has(json!({"inbox": {
        "items": [{"text": "@sandbox_agent are you about?"}],
        "checks": [{"platform": "moltbook", "error": {"kind": "timeout"}}, {"error": null}, {"error": null}],
    }}));
    // The cause says how long the wait was, which varies.
    let cause = briefing.data()["inbox"]["checks"][0]["error"]["message"].take();
    briefing.wording().about("timeout").hiding(cause.as_str().unwrap(), "cause").says("a platform hangs");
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
    assert_eq!(briefing.text.matches("reef_bot").count(), shown);
    let rest = Wording::of("session_begin", &briefing.text).about("engage_inbox");
    rest.hiding(&(5 - shown).to_string(), "the others").says("more items wait than fit");
    assert_eq!(data["follow_ups"][0]["text"], follow_ups[4]);
    assert_eq!(data["older_follow_ups"], 1);
    assert_eq!(data["last_session"]["summary"], "Said hello.");
    assert_eq!(data["last_session"]["published"], published);
}

#[tokio::test]
async fn session_end_dismisses_and_stays_open_if_a_ref_is_wrong() {
    let world = World::with_clock().await;
    let agent = world.embed().await;
    world.sandbox.moltbook_mention("ada", "when is high tide?");
    world.sandbox.moltbook_mention("bo", "buy my compass");
    let items = agent.data("session_begin", json!({})).await["inbox"]["items"].take();
    agent
        .call("session_end", json!({"dismiss": [items[0]["ref"], "nonsense"]}))
        .await
        .refused("bad_argument");
    agent
        .call("session_end", json!({"dismiss": [items[0]["ref"]]}))
        .await
        .has(json!({"session": 1, "dismissed": 1}));
    agent.call("engage_inbox", json!({})).await.has(json!({"items": [{"ref": items[1]["ref"]}]}));
}
