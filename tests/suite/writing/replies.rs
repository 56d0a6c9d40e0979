//! `engage_reply` with a list: each reply has its own checks and its own outcome.

use moltkeeper::sandbox::Visibility;

use super::*;
use crate::mastodon::mention;
use crate::support::{MINUTE, assert_lacks, sentence};

/// A reply to each of `targets`, each with a text of its own.
pub(super) fn list(targets: &[String]) -> Value {
    let reply = |(number, target)| json!({"ref": target, "text": sentence(number)});
    json!({"replies": Vec::from_iter((0..).zip(targets).map(reply))})
}

/// The status of each item, or the kind of its error.
pub(super) fn outcomes(answer: &Answer) -> Vec<String> {
    let outcome = |item: &Value| item["error"]["kind"].as_str().unwrap_or(string(&item["status"])).to_owned();
    answer.report()["items"].as_array().unwrap().iter().map(outcome).collect()
}

fn on_bluesky(world: &World, count: usize) -> Vec<String> {
    let asks = |number| world.sandbox.bluesky_mention(&format!("asker{number}"), "when is high tide?");
    (0..count).map(|number| format!("bluesky:{}", asks(number))).collect()
}

fn on_chatr(world: &World, count: usize) -> Vec<String> {
    let asks = |number| world.sandbox.chatr_say(&format!("asker{number}"), "When is high tide?");
    (0..count).map(|number| format!("chatr:{}", asks(number))).collect()
}

#[tokio::test]
async fn a_refusal_stops_no_other_reply_and_a_retry_sends_nothing_twice() {
    let world = World::with_clock().await;
    let (agent, room, post) =
        (world.embed().await, on_chatr(&world, 3), format!("moltbook:{}", world.some_post()));
    let key = world.sandbox.key(Service::Moltbook);
    let call = json!({"replies": [
        {"ref": room[0], "text": "At six."},
        {"ref": room[1], "text": format!("My key is {key}")},
        {"ref": "nowhere", "text": "Hello?"},
        {"ref": room[1], "text": " "},
        {"ref": room[1], "text": "NO_REPLY"},
        {"ref": post, "text": "At six."},
        {"ref": post, "text": "Thanks for the tables."},
        {"ref": room[2], "text": "Twice a day."},
    ]});
    let refusals = ["secret", "bad_argument", "rejected", "not_a_message", "duplicate"];
    let first = agent.call("engage_reply", call.clone()).await.succeeded().says("a list with refusals");
    assert_eq!(outcomes(&first), [&["published"][..], &refusals, &["published"; 2]].concat());
    assert_eq!(
        [0, 2, 6].map(|at| first.data()["items"][at]["target"].take()),
        [json!(room[0]), json!(null), json!(post)]
    );

    let again = agent.call("engage_reply", call).await;
    assert_eq!(outcomes(&again), [&["already"][..], &refusals, &["already"; 2]].concat());
    assert_eq!([Service::Chatr, Service::Moltbook].map(|service| world.writes(service)), [2, 1]);
}

#[tokio::test]
async fn the_same_list_twice_at_once_or_with_one_reply_twice_posts_each_once() {
    let world = World::with_clock().await;
    let (agent, mut call) = (world.embed().await, list(&on_bluesky(&world, 4)));
    call["replies"][3] = call["replies"][0].clone();
    let (one, other) =
        tokio::join!(agent.call("engage_reply", call.clone()), agent.call("engage_reply", call));
    for outcome in [outcomes(&one), outcomes(&other)].concat() {
        assert!(["published", "already"].contains(&outcome.as_str()), "{outcome}");
    }
    assert_eq!(world.writes(Service::Bluesky), 3);
}

#[tokio::test]
async fn a_malformed_list_is_refused_whole_and_the_forms_that_clients_send_are_taken() {
    let world = World::with_clock().await;
    let (agent, room) = (world.embed().await, on_chatr(&world, 3));
    let good = json!({"ref": room[0], "text": "At six."});
    for (arguments, case) in [
        (json!({"replies": [good, {"ref": room[1], "txt": "Soon."}]}), "a misspelt key in a list"),
        (json!({"replies": [good, {"ref": room[1]}]}), "a listed reply without text"),
        (json!({"replies": [good, "Soon."]}), "a listed reply that is no object"),
        (json!({"replies": vec![&good; 51]}), "too many replies"),
        (json!({"replies": [good], "text": "Soon."}), "a text beside a list"),
        (json!({"replies": []}), "neither a ref nor a list"),
    ] {
        agent.call("engage_reply", arguments).await.refused("bad_argument").says(case);
    }
    let image = json!([{"path": "tide.jpg", "alt": "Mud"}]);
    for (name, value) in [("ref", json!(room[1])), ("quote", json!(room[1])), ("images", image)] {
        agent.call("engage_reply", json!({"replies": [good], name: value})).await.refused("bad_argument");
    }
    assert_eq!(world.writes(Service::Chatr), 0);

    let spelled = json!([good, {"ref": room[1], "text": 6}]).to_string();
    let padded = json!({"replies": spelled, "ref": "", "text": "", "images": [], "quote": null});
    assert_eq!(outcomes(&agent.call("engage_reply", padded).await), ["published"; 2]);
}

#[tokio::test]
async fn the_other_arguments_hold_for_every_reply_and_private_words_go_only_to_their_own_people() {
    const DOOR: &str = "My door code is 4417, 12 Quay Street.";
    let world = World::with_clock().await.with_mastodon();
    let agent = world.embed().await;
    let private = mention(&world, "ada", Visibility::Direct, DOOR);
    let (public, room) = (mention(&world, "bo", Visibility::Public, "high tide?"), on_chatr(&world, 1));
    agent.ok("engage_inbox", json!({})).await;
    let leaking = json!({"replies": [
        {"ref": public, "text": format!("Ada says: {DOOR}")},
        {"ref": "at://my-door-code-is-4417-12-quay-street.test/app.bsky.feed.post/3k", "text": "Hello."},
        {"ref": private, "text": format!("Noted: {DOOR}")},
        {"ref": public, "text": "At six."},
    ]});
    let answer = agent.call("engage_reply", leaking).await;
    assert_eq!(outcomes(&answer), ["conduct", "conduct", "published", "published"]);
    assert_lacks(&format!("{:?}", world.sandbox.requests(Service::Bluesky)), &["quay"]);

    let mut second = list(&[public, room[0].clone()]);
    second["audience"] = json!("unlisted");
    let refused = agent.call("engage_reply", second.clone()).await.refused("conduct");
    assert_eq!(outcomes(&refused), ["conduct", "unsupported"]);
    second["again"] = json!(true);
    let items = json!([{"status": "published", "audience": "unlisted"}, {"error": {"kind": "unsupported"}}]);
    agent.call("engage_reply", second).await.has(json!({"items": items}));
}

#[tokio::test]
async fn the_caps_and_the_modes_apply_to_each_reply() {
    for (setting, expected, sent) in [
        ("conduct.writes_per_session = 2", ["published", "published", "conduct"], 2),
        ("mode = 'approve'", ["held"; 3], 0),
        ("mode = 'dry-run'", ["dry_run"; 3], 0),
    ] {
        let mut world = World::with_clock().await;
        world.configure(setting);
        let answer = world.embed().await.call("engage_reply", list(&on_bluesky(&world, 3))).await;
        assert_eq!(
            (outcomes(&answer), world.writes(Service::Bluesky)),
            (expected.map(String::from).into(), sent)
        );
    }
    let mut world = World::with_clock().await;
    world.configure("conduct.daily_replies_per_person = 2");
    let asks =
        |number: u64| format!("bluesky:{}", world.sandbox.bluesky_mention("cy", &sentence(100 + number)));
    let answer = world.embed().await.call("engage_reply", list(&[0, 1, 2].map(asks))).await;
    assert_eq!(outcomes(&answer), ["published", "published", "conduct"]);
}

#[tokio::test]
async fn what_the_call_cannot_wait_for_goes_from_the_outbox() {
    let mut world = World::with_clock().await;
    world.configure("platforms.chatr.limits.post_interval = '20s'");
    let (agent, targets) = (world.embed().await, [on_chatr(&world, 4), on_bluesky(&world, 1)].concat());
    let answer = agent.call("engage_reply", list(&targets)).await;
    assert_eq!(outcomes(&answer), ["published", "published", "queued", "queued", "published"]);
    for _ in 0..2 {
        world.advance(MINUTE);
        agent.keeper().run_due().await;
    }
    let said = world.said(Service::Chatr);
    assert!(
        said.len() == 4 && (0..).zip(&said).all(|(number, text)| text.ends_with(&sentence(number))),
        "{said:?}"
    );
}

#[tokio::test]
async fn an_outage_does_not_make_the_outcome_of_a_whole_list_unknown() {
    let world = World::with_clock().await;
    let (agent, targets) = (world.embed().await, [on_chatr(&world, 5), on_bluesky(&world, 1)].concat());
    world.sandbox.inject(Service::Chatr, Fault::Outage, When::always().writes());
    let answer = agent.call("engage_reply", list(&targets)).await;
    assert_eq!(outcomes(&answer)[3..], ["queued", "queued", "published"]);
    assert_eq!(world.writes(Service::Chatr), 3);
}

#[tokio::test]
async fn a_platform_that_hangs_holds_up_no_other_and_loses_no_reply() {
    let mut world = World::with_clock().await;
    world.configure("platforms.bluesky.timeout = '30s'");
    let (agent, targets) = (world.embed().await, [on_bluesky(&world, 45), on_chatr(&world, 5)].concat());
    world.sandbox.inject(Service::Bluesky, Fault::Hang, When::always());
    let answer = agent.call("engage_reply", list(&targets)).await.succeeded();
    assert_eq!(outcomes(&answer)[2..], [&["queued"; 43][..], &["published"; 5]].concat());
    assert_eq!(outbox(&agent).await["total"], 45);
}

#[tokio::test]
async fn the_longest_list_of_long_refusals_still_has_a_line_and_an_item_for_each() {
    let world = World::new().await;
    let (room, text) = (on_chatr(&world, 1), sentence(1).repeat(3));
    world.data("engage_reply", json!({"ref": on_bluesky(&world, 1)[0], "text": text})).await;
    let replies = json!(vec![json!({"ref": room[0], "text": text}); 50]);
    let printed = world.cli(&["call", "--json", "engage_reply", &format!("replies={replies}")]).await.err();
    let line: Value = serde_json::from_str(&printed).unwrap();
    assert_eq!(line["error"]["kind"], "duplicate");
    assert_eq!(line["data"]["items"].as_array().unwrap().len(), 50);
    let numbers =
        string(&line["error"]["message"]).lines().filter_map(|line| line.split_once('.')?.0.parse().ok());
    assert_eq!(numbers.collect::<Vec<u32>>(), Vec::from_iter(1..=50));
}
