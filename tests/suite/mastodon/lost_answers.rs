//! One copy of each write, whether or not the server honours the idempotency key.

use moltkeeper::sandbox::{Dialect, Fault, Service, Visibility, When};
use serde_json::json;

use super::{id_of, last, mention, post, reply, start, stored};
use crate::support::{HOUR, MINUTE, World, sentence};

#[tokio::test]
async fn a_write_whose_answer_is_lost_is_found_by_its_source() {
    let (world, agent) = start().await;
    world.sandbox.rules(|rules| rules.mastodon_idempotency = false);
    let item = mention(&world, "ada", Visibility::Direct, "well?");
    for (number, fault) in (0..).zip([Fault::ReplyLost, Fault::StoredThen504]) {
        let text = |kind: u64| {
            format!("{} A & B <c> https://tides.example/a/long/enough/path", sentence(number * 10 + kind))
        };
        let lose = || world.sandbox.inject(Service::Mastodon, fault.clone(), When::next(1).writes());
        lose();
        post(&agent, &text(0), json!({})).await.is("published");
        lose();
        reply(&agent, &item, &text(1), json!({"again": true})).await.is("published");
        lose();
        let edit = json!({"ref": format!("mastodon:{}", last(&world).id), "text": text(2)});
        agent.call("engage_edit", edit).await.is("published").says("found after a lost answer");
    }
    assert_eq!((stored(&world).len(), world.writes(Service::Mastodon)), (4, 6));
}

#[tokio::test]
async fn a_reply_is_found_after_its_parent_has_gone_and_the_key_has_run_out() {
    let (world, agent) = start().await;
    let item = mention(&world, "ada", Visibility::Public, "well?");
    world.sandbox.inject(Service::Mastodon, Fault::ReplyLost, When::next(1).writes());
    world.sandbox.inject(Service::Mastodon, Fault::Outage, When::next(1).path("source"));
    reply(&agent, &item, "Quite so.", json!({})).await.refused("unknown_outcome");
    world.sandbox.mastodon_delete(id_of(&item)).unwrap();
    world.advance(2 * HOUR);
    agent
        .call("outbox", json!({"action": "retry", "id": 1}))
        .await
        .is("already")
        .says("retry finds the lost reply");
    assert_eq!(world.writes(Service::Mastodon), 1);
}

#[tokio::test]
async fn a_retry_carries_the_first_key_so_a_write_that_lands_late_is_still_one() {
    let mut world = World::with_clock().await.with_mastodon();
    world.configure("platforms.mastodon.timeout = '500ms'");
    let agent = world.embed().await;
    post(&agent, "An earlier remark.", json!({})).await.ok();
    world.sandbox.inject(Service::Mastodon, Fault::StoredLate, When::next(1).writes());
    post(&agent, "A slow remark.", json!({}))
        .await
        .refused("unknown_outcome")
        .says("timed out and not found yet");
    post(&agent, "A slow remark.", json!({})).await.refused("unknown_outcome");
    assert_eq!(stored(&world).len(), 1);

    world.advance(11 * MINUTE);
    agent.ok("outbox", json!({"action": "retry", "id": 2})).await;
    assert_eq!(world.sandbox.release_late_writes(), 1);
    let keys: Vec<_> = stored(&world).into_iter().map(|status| status.idempotency_key.unwrap()).collect();
    assert!(keys.len() == 2 && keys[0] != keys[1], "{keys:?}");
}

#[tokio::test]
async fn an_edit_that_never_arrived_is_not_taken_for_done_however_little_it_changes() {
    let (world, agent) = start().await;
    post(&agent, "Use Vec<String> for thekey names.", json!({})).await.ok();
    world.sandbox.inject(Service::Mastodon, Fault::WriteDropped, When::next(1).writes());
    let edit = json!({"ref": format!("mastodon:{}", last(&world).id), "text": "Use Vec<PathBuf> for the key names."});
    agent.call("engage_edit", edit).await.refused("unknown_outcome");
}

#[tokio::test]
async fn a_write_is_found_although_the_server_has_respelled_its_mentions() {
    let (world, agent) = start().await;
    world.sandbox.mastodon_follow("AdaL", "sandbox_agent");
    let item = mention(&world, "McBo@far.example", Visibility::Public, "well?");
    let lose = || world.sandbox.inject(Service::Mastodon, Fault::ReplyLost, When::next(1).writes());
    lose();
    post(&agent, "Good morning, @adal.", json!({})).await.ok();
    lose();
    reply(&agent, &item, "@mcbo@FAR.example Ask @ADAL.", json!({})).await.ok();
    lose();
    let own = format!("mastodon:{}", last(&world).id);
    agent.ok("engage_edit", json!({"ref": own, "text": "Do ask @adal@mastodon.test today."})).await;
    let texts = Vec::from_iter(stored(&world).into_iter().map(|status| status.text));
    assert_eq!(texts, ["Good morning, @AdaL.", "@McBo@far.example Do ask @AdaL today."]);
}

#[tokio::test]
async fn a_repeated_key_that_fails_leads_to_the_first_copy() {
    let mut world = World::with_clock().await.with_mastodon();
    world.configure("platforms.mastodon.timeout = '1s'");
    world.sandbox.rules(|rules| rules.mastodon_repeated_key_fails = true);
    let agent = world.embed().await;
    world.sandbox.inject(Service::Mastodon, Fault::StoredLate, When::next(1).writes());
    post(&agent, "A slow remark.", json!({})).await.err();
    world.advance(11 * MINUTE);
    // The first request lands after the look for it, and before the second.
    let nothing = Fault::Canned { status: 200, body: "[]".into() };
    world.sandbox.inject(Service::Mastodon, nothing, When::next(1).path("/statuses"));
    world.sandbox.release_late_writes();
    agent.ok("outbox", json!({"action": "retry", "id": 1})).await;
    assert!(world.sandbox.requests(Service::Mastodon).iter().any(|request| request.status == Some(500)));
    let again = agent.data("engage_post", json!({"platform": "mastodon", "text": "A slow remark."})).await;
    assert_eq!((&again["status"], stored(&world).len()), (&json!("already"), 1));
}

#[tokio::test]
async fn a_write_that_was_turned_down_is_not_sent_under_the_key_that_replays_the_error() {
    let (world, agent) = start().await;
    world
        .sandbox
        .rules(|rules| (rules.mastodon_dialect, rules.mastodon_posting_limited) = (Dialect::Pleroma, true));
    post(&agent, "One too many.", json!({})).await.err();
    world.sandbox.rules(|rules| rules.mastodon_posting_limited = false);
    world.advance(5 * MINUTE);
    post(&agent, "One too many.", json!({})).await.ok();
    assert_eq!(stored(&world).len(), 1);
}
