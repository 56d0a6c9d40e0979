//! A panic is contained, and no test can overlook one.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{self, ThreadId};

use moltkeeper::platform::async_trait;
use moltkeeper::sandbox::{Fault, Service, When};
use moltkeeper::{Clock, Time};
use regex::Regex;
use serde_json::json;

use crate::support::{Agent, World, assert_has, eventually, sources};

/// A clock that can be made to panic in the next batch of the store, which runs on another thread.
struct BuggyClock {
    now: Time,
    test_thread: ThreadId,
    armed: AtomicBool,
}

#[async_trait]
impl Clock for BuggyClock {
    fn now(&self) -> Time {
        let in_store = thread::current().id() != self.test_thread;
        assert!(!(in_store && self.armed.swap(false, Ordering::Relaxed)), "the bug that this test plants");
        self.now
    }

    async fn sleep_until(&self, _: Time) {}
}

async fn with_a_bug_in_the_store(world: &World) -> Agent {
    let clock =
        Arc::new(BuggyClock { now: world.now(), test_thread: thread::current().id(), armed: false.into() });
    let agent = Agent::Embedded(world.builder().clock(clock.clone()).start().await.unwrap());
    agent.ok("kv_set", json!({"ns": "notes", "key": "tide", "value": "high at six"})).await;
    clock.armed.store(true, Ordering::Relaxed);
    agent
}

#[tokio::test]
async fn a_panic_in_a_use_of_the_store_fails_that_call_alone() {
    let world = World::with_clock().await;
    let agent = with_a_bug_in_the_store(&world).await;
    world.expect_panic("a use of the store");
    agent
        .call("kv_set", json!({"ns": "notes", "key": "tide", "value": "low at noon"}))
        .await
        .refused("internal")
        .says("a use of the store panics");

    assert_has(&agent.ok("kv_get", json!({"ns": "notes", "key": "tide"})).await, &["high at six"]);
    agent.call("chatr_send", json!({"content": "Still here."})).await.is("published");
    agent.close().await;
}

#[tokio::test]
#[should_panic(expected = "the parts that panicked are not those expected")]
async fn a_panic_that_a_test_did_not_expect_fails_it() {
    let world = World::with_clock().await;
    let agent = with_a_bug_in_the_store(&world).await;
    agent.call("kv_get", json!({"ns": "notes", "key": "tide"})).await;
    agent.close().await;
}

#[test]
fn every_test_embeds_moltkeeper_through_the_world() {
    let own_builder = Regex::new(r"(^|[^\w:]|moltkeeper::)Builder::(new|from_env)\(|\.on_panic\(").unwrap();
    let mut files = sources("tests/suite");
    files.retain(|(_, code)| own_builder.is_match(code));
    let paths: Vec<_> = files.iter().map(|(path, _)| path.to_str().unwrap()).collect();
    assert_eq!(paths, ["support/world.rs"], "use `World::builder`, which notices panics");
}

mod in_a_read {
    use moltkeeper::platform::{Account, Call, FeedQuery, Item, Outgoing, Platform, Receipt, Result, Spec};
    use moltkeeper_platforms::Chatr;

    use super::*;

    /// Chatr's client, whose feed panics. It cannot look for a write, so only an answer confirms one.
    struct BuggyFeed(Chatr);

    #[async_trait]
    impl Platform for BuggyFeed {
        fn spec(&self) -> Spec {
            self.0.spec()
        }

        async fn feed(&self, _: &Call, _: &FeedQuery) -> Result<Vec<Item>> {
            panic!("the bug that this test plants")
        }

        async fn account(&self, call: &Call) -> Result<Account> {
            self.0.account(call).await
        }

        async fn publish(&self, call: &Call, write: &Outgoing) -> Result<Receipt> {
            self.0.publish(call, write).await
        }
    }

    #[tokio::test]
    async fn a_panic_aborts_no_write_in_flight() {
        let world = World::with_clock().await;
        let (base, key) = (world.sandbox.base_url(Service::Chatr), world.sandbox.key(Service::Chatr));
        let chatr = Chatr::new(base.parse().unwrap(), Some(key.into()), None, None);
        let agent = Agent::Embedded(world.builder().platform(BuggyFeed(chatr)).start().await.unwrap());
        world.sandbox.inject(Service::Chatr, Fault::StoredLate, When::next(1).writes());
        world.expect_panic("chatr's client");

        let crash = async {
            eventually("the write has left", async || world.writes(Service::Chatr) == 1).await;
            agent.call("engage_feed", json!({"platform": "chatr"})).await.failed().says("the client panics");
            assert_eq!(
                agent.command(&["status", "--json"]).await.json()["platforms"]["chatr"]["restarts"],
                1
            );
            assert_eq!(world.sandbox.release_late_writes(), 1);
        };
        let (result, ()) = tokio::join!(agent.call("chatr_send", json!({"content": "Only once."})), crash);
        result.is("published");
        assert_eq!(world.said(Service::Chatr), ["Only once."]);
        agent.close().await;
    }
}
