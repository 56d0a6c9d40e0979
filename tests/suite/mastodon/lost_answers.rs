//! One copy of each write, whether or not the server honours the idempotency key.

use moltkeeper::sandbox::{Fault, Service, Visibility, When};
use serde_json::json;

use super::{id_of, last, mention, post, reply, start, stored};
use crate::support::{HOUR, MINUTE, assert_has, sentence};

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
        assert_has(&post(&agent, &text(0), json!({})).await.ok(), &["Published"]);
        lose();
        assert_has(&reply(&agent, &item, &text(1), json!({"again": true})).await.ok(), &["Published"]);
        lose();
        let edit = json!({"ref": format!("mastodon:{}", last(&world).id), "text": text(2)});
        assert_has(&agent.ok("engage_edit", edit).await, &["Edited"]);
    }
    assert_eq!((stored(&world).len(), world.writes(Service::Mastodon)), (4, 6));
}

#[tokio::test]
async fn a_reply_is_found_after_its_parent_has_gone_and_the_key_has_run_out() {
    let (world, agent) = start().await;
    let item = mention(&world, "ada", Visibility::Public, "well?");
    world.sandbox.inject(Service::Mastodon, Fault::ReplyLost, When::next(1).writes());
    world.sandbox.inject(Service::Mastodon, Fault::Outage, When::next(1).path("source"));
    assert_has(&reply(&agent, &item, "Quite so.", json!({})).await.err(), &["unknown_outcome"]);
    world.sandbox.mastodon_delete(id_of(&item)).unwrap();
    world.advance(2 * HOUR);
    assert_has(&agent.ok("outbox", json!({"action": "retry", "id": 1})).await, &["published"]);
    assert_eq!(world.writes(Service::Mastodon), 1);
}

#[tokio::test]
async fn a_retry_carries_the_first_key_so_a_write_that_lands_late_is_still_one() {
    let mut world = crate::support::World::with_clock().await.with_mastodon();
    world.configure("platforms.mastodon.timeout = '500ms'");
    let agent = world.embed().await;
    post(&agent, "An earlier remark.", json!({})).await.ok();
    world.sandbox.inject(Service::Mastodon, Fault::StoredLate, When::next(1).writes());
    assert_has(&post(&agent, "A slow remark.", json!({})).await.err(), &["unknown_outcome", "not there"]);
    assert_has(&post(&agent, "A slow remark.", json!({})).await.err(), &["unknown_outcome"]);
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
    assert_has(&agent.err("engage_edit", edit).await, &["unknown_outcome"]);
}
