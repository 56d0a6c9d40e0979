//! The inbox, its cursor and the votes belong to an account, and not to a key or a platform.

use std::sync::{Arc, Mutex};

use moltkeeper::platform::{
    Account, Call, Directness, FeedQuery, InboxPage, Item, Locator, Name, Notice, Outgoing, Platform,
    PlatformId, Receipt, Result, SecretString, Shape, Spec, Untrusted, async_trait,
};
use serde_json::json;

use crate::formats::{copy_folder, fixtures};
use crate::support::{Agent, MINUTE, World, assert_has, assert_lacks};

/// A site on which each account has been asked one question. A key is the account's name, a dot and anything.
struct Site {
    key: &'static str,
    voters: Arc<Mutex<Vec<&'static str>>>,
}

impl Site {
    fn name(&self) -> &'static str {
        self.key.split('.').next().unwrap()
    }
}

#[async_trait]
impl Platform for Site {
    fn spec(&self) -> Spec {
        Spec::new(PlatformId::from_static("site"), Shape::Forum)
    }

    fn secrets(&self) -> Vec<SecretString> {
        vec![self.key.into()]
    }

    async fn feed(&self, _: &Call, _: &FeedQuery) -> Result<Vec<Item>> {
        Ok(Vec::new())
    }

    async fn account(&self, _: &Call) -> Result<Account> {
        Ok(Account::named(Name::new(self.name())))
    }

    async fn inbox(&self, _: &Call, cursor: Option<&str>) -> Result<InboxPage> {
        let text = Untrusted::new(format!("A question for {}", self.name()));
        let question = Item::new(Locator::top(self.name().parse().unwrap()), Name::new("kelp"), text);
        let notices = Vec::from_iter(cursor.is_none().then(|| Notice::new(question, Directness::Mention)));
        Ok(InboxPage::new(notices, Some("read".into()), false))
    }

    async fn publish(&self, _: &Call, _: &Outgoing) -> Result<Receipt> {
        self.voters.lock().unwrap().push(self.name());
        Ok(Receipt::default())
    }
}

#[tokio::test]
async fn a_lost_store_gives_each_account_its_own_votes_back() {
    for restores_a_backup in [false, true] {
        let (world, voters) = (World::with_clock().await, Arc::new(Mutex::new(Vec::new())));
        let backup = world.folder().join("backup.jsonl").display().to_string();
        let start = async |key| {
            Agent::Embedded(
                world.builder().platform(Site { key, voters: voters.clone() }).start().await.unwrap(),
            )
        };
        let like = async |key, items: &[&str]| {
            let agent = start(key).await;
            for item in items {
                agent.ok("engage_like", json!({"ref": item})).await;
            }
            agent
        };
        let agent = like("reef.first-key", &["site:1"]).await;
        agent.command(&["export", &backup]).await.ok();
        agent.close().await;
        like("dune.first-key", &["site:2"]).await.close().await;

        super::move_store_aside(&world);
        if restores_a_backup {
            let agent = start("dune.first-key").await;
            agent.command(&["import", &backup]).await.ok();
            agent.close().await;
        }
        like("dune.first-key", &["site:2", "site:1"]).await.close().await;
        like("reef.first-key", &["site:1"]).await.close().await;
        assert_eq!(*voters.lock().unwrap(), ["reef", "dune", "dune"]);
    }
}

#[tokio::test]
async fn another_accounts_key_inherits_nothing_and_a_new_key_of_the_same_account_everything() {
    let (world, voters) = (World::with_clock().await, Arc::new(Mutex::new(Vec::new())));
    for (key, ours, theirs) in [
        ("reef.first-key", "reef", "dune"),
        ("reef.second-key", "reef", "dune"),
        ("dune.first-key", "dune", "reef"),
        ("reef.third-key", "reef", "dune"),
    ] {
        let site = Site { key, voters: voters.clone() };
        let agent = Agent::Embedded(world.builder().platform(site).start().await.unwrap());
        let inbox = agent.call("engage_inbox", json!({"platform": "site"})).await;
        assert_eq!(inbox.data()["total"], 1);
        assert_has(&inbox.text, &[&format!("A question for {ours}")]);
        assert_lacks(&inbox.text, &[theirs]);
        agent.ok("engage_like", json!({"ref": "site:7"})).await;
        agent.close().await;
        world.advance(MINUTE);
    }
    assert_eq!(*voters.lock().unwrap(), ["reef", "dune"]);
}

/// Release 0.2 made this fixture as `reef` and then as `dune`. Each was asked two questions, dismissed the
/// first, and liked one post: reef 7 and dune 8. Then the operator rejected a draft of dune's.
#[tokio::test]
async fn format_2_keeps_the_inbox_and_the_votes_of_an_account_that_was_not_in_use() {
    for from_backup in [false, true] {
        let (world, voters) = (World::with_clock().await, Arc::new(Mutex::new(Vec::new())));
        let fixture = fixtures().join("format-2-accounts");
        let start = async |key| {
            let site = Site { key, voters: voters.clone() };
            Agent::Embedded(world.builder().platform(site).start().await.unwrap())
        };
        if from_backup {
            let agent = start("dune.first-key").await;
            agent.command(&["import", fixture.join("backup.jsonl").to_str().unwrap()]).await.ok();
            agent.close().await;
        } else {
            copy_folder(&fixture, &world.home());
        }
        for (key, waiting, liked, other) in [
            ("dune.first-key", "site:dune2", "site:8", "site:7"),
            ("reef.first-key", "site:reef2", "site:7", "site:8"),
        ] {
            let agent = start(key).await;
            // Without its cursor, the site would bring one more question.
            let inbox = agent.call("engage_inbox", json!({"platform": "site"})).await;
            inbox.has(json!({"total": 1, "items": [{"ref": waiting}]}));
            agent.call("engage_like", json!({"ref": liked})).await.is("already");
            agent.ok("engage_like", json!({"ref": other})).await;
            assert_has(&agent.ok("session_begin", json!({})).await, &["Ask about neaps"]);
            agent.command(&["repair"]).await.is("nothing_to_repair");
            agent.close().await;
        }
        assert_eq!(*voters.lock().unwrap(), ["dune", "reef"]);
    }
}
