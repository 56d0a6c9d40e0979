//! The keys by which a retry is recognised. They are stored, so a write that got another key after
//! an upgrade could be published a second time.

use moltkeeper::platform::{
    Account, Call, FeedQuery, Item, Name, Outgoing, Platform, PlatformId, Profile, Receipt, Result, Shape,
    Spec, async_trait,
};
use serde::Deserialize;
use serde_json::Value;

use crate::support::{Agent, World};

#[derive(Deserialize)]
struct Pin {
    #[serde(flatten)]
    write: Write,
    /// What the release hashed.
    hashed: String,
    key: String,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Write {
    Call { tool: String, arguments: Value },
    Command { command: Vec<String> },
}

/// Takes every write, so that the pinned ids need not exist anywhere.
struct Obliging(&'static str, Shape);

#[async_trait]
impl Platform for Obliging {
    fn spec(&self) -> Spec {
        let mut spec = Spec::new(PlatformId::from_static(self.0), self.1);
        spec.max_title = Some(300);
        spec
    }

    async fn feed(&self, _: &Call, _: &FeedQuery) -> Result<Vec<Item>> {
        Ok(Vec::new())
    }

    async fn account(&self, _: &Call) -> Result<Account> {
        Ok(Account::named(Name::new("my_agent")))
    }

    async fn profile(&self, _: &Call, name: Option<&str>) -> Result<Profile> {
        let mut profile = Profile::default();
        (profile.name, profile.bot_label) = (Name::new(name.unwrap_or("my_agent")), Some(false));
        Ok(profile)
    }

    async fn publish(&self, _: &Call, _: &Outgoing) -> Result<Receipt> {
        Ok(Receipt::default())
    }
}

#[tokio::test]
async fn every_kind_of_write_is_stored_under_its_released_key() {
    let pins: Vec<Pin> = serde_json::from_str(include_str!("../../released/retry-keys.json")).unwrap();
    let world = World::with_clock().await;
    let platforms = [("moltbook", Shape::Forum), ("chatr", Shape::Stream), ("bluesky", Shape::Microblog)];
    let builder = platforms
        .into_iter()
        .fold(world.builder(), |builder, (id, shape)| builder.platform(Obliging(id, shape)));
    let agent = Agent::Embedded(builder.start().await.unwrap());
    let backup = world.folder().join("backup.jsonl");

    for Pin { write, hashed, key } in pins {
        let reply = match write {
            Write::Call { tool, arguments } => agent.keeper().call(&tool, arguments).await,
            Write::Command { command } => agent.keeper().command(command).await,
        };
        agent.command(&["export", backup.to_str().unwrap()]).await.ok();
        let record = format!(r#"{{"table":"journal.subject","key":["{key}"]"#);
        let stored = std::fs::read_to_string(&backup).unwrap().contains(&record);
        assert!(stored, "the key of `{hashed}` has changed. The write said: {}", reply.text);
    }
    agent.close().await;
}
