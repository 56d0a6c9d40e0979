//! Many real processes that make one write at once.

use std::collections::BTreeSet;
use std::time::Duration;

use futures::future::join_all;
use moltkeeper::sandbox::{Fault, Service, When};
use regex::Regex;
use serde_json::json;

use crate::support::{Wording, World, assert_has, eventually};

#[tokio::test]
async fn one_comment_from_140_clients_is_published_once_though_its_answer_is_late() {
    let (world, mut clients) = (World::new().await, Vec::new());
    for _ in 0..14 {
        clients.extend(join_all((0..10).map(|_| world.stdio())).await);
        // A front reaches the owner with its first call.
        join_all(clients.iter().rev().take(10).map(|client| client.ok("circuit_status", json!({})))).await;
    }
    let comment = json!({"post_id": world.some_post(), "content": "Only once, however many ask."});
    world.sandbox.inject(Service::Moltbook, Fault::StoredLate, When::next(1).writes());

    let late_answer = async {
        eventually("the comment has left", async || world.writes(Service::Moltbook) > 0).await;
        // The owner is another process, so only real time can show that no call stops waiting.
        tokio::time::sleep(Duration::from_secs(6)).await;
        assert_eq!(world.sandbox.release_late_writes(), 1);
    };
    let calls = join_all(clients.iter().map(|client| client.ok("moltbook_comment", comment.clone())));
    let (results, ()) = tokio::join!(calls, late_answer);

    assert_eq!(world.said(Service::Moltbook), ["Only once, however many ask."]);
    assert_eq!(world.writes(Service::Moltbook), 1);
    let id = world.sandbox.published(Service::Moltbook).remove(0).id;
    results.iter().for_each(|result| assert_has(result, &[&id]));
    let seconds = Regex::new(r"\b\d+s\b").unwrap();
    let distinct = BTreeSet::from_iter(results.iter().map(|result| seconds.replace(result, "0s")));
    Wording::of("moltbook_comment", &Vec::from_iter(distinct).join("\n"))
        .says("the answers to many clients at once");
}
