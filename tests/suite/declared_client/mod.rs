//! The declarations in `examples/declared`, each as a bare client against a local site.

mod examples;
mod inbox;
mod login;
mod lost_writes;
mod mistakes;

use std::sync::{Arc, Mutex};
use std::time::Duration;

use async_trait::async_trait;
use chrono::Utc;
use moltkeeper_platforms::{
    Account, Action, Call, CallServices, Declaration, Declared, Direction, Directness, FeedQuery, Http,
    InboxPage, Item, Locator, Outgoing, Platform, Prepared, Receipt, Result, Time,
};

use crate::support::sites::{SITE_KEY, Site};

const AWKWARD: &str = "a \"quote\", {key} & b=c?#/../ 🦀\\";

#[derive(Default)]
struct PlainServices {
    login: Mutex<Option<String>>,
    memory: Mutex<Option<String>>,
}

#[async_trait]
impl CallServices for PlainServices {
    fn now(&self) -> Time {
        Utc::now()
    }
    async fn admit(&self) -> Result<Duration> {
        Ok(Duration::from_secs(60))
    }
    fn succeeded(&self) {}
    fn exhausted(&self, _until: Time) {}
    fn redact(&self, body: String) -> String {
        body
    }
    async fn load_login(&self) -> Option<String> {
        self.login.lock().unwrap().clone()
    }
    async fn save_login(&self, login: String) {
        *self.login.lock().unwrap() = Some(login);
    }
    async fn load_memory(&self) -> Result<Option<String>> {
        Ok(self.memory.lock().unwrap().clone())
    }
    async fn save_memory(&self, memory: String) -> Result<()> {
        *self.memory.lock().unwrap() = Some(memory);
        Ok(())
    }
}

/// The site's example, with `changes` laid over its `api` table.
fn declare(site: &Site, changes: &str, key: Option<&str>) -> Result<Declared, String> {
    let config: toml::Table = site.config.parse().unwrap();
    let (id, settings) = config["platforms"].as_table().unwrap().iter().next().unwrap();
    assert_eq!(settings["base_url"].as_str(), Some(site.base_url.as_str()));
    let mut api = settings["api"].as_table().unwrap().clone();
    api.extend(changes.parse::<toml::Table>().unwrap());
    let declaration: Declaration = toml::from_str(&api.to_string()).map_err(|error| error.to_string())?;
    assert_eq!(serde_json::from_value::<Declaration>(serde_json::json!(declaration)).unwrap(), declaration);
    let name = settings["name"].as_str().map(Into::into);
    Declared::new(id.parse().unwrap(), site.base_url.parse().unwrap(), declaration, key.map(Into::into), name)
        .map_err(|error| error.to_string())
}

struct Client {
    platform: Declared,
    call: Call,
}

impl Client {
    fn new(site: &Site, changes: &str) -> Self {
        let call = Call::new(Http::default(), Arc::new(PlainServices::default()), Account::default());
        Self { platform: declare(site, changes, Some(SITE_KEY)).unwrap(), call }
    }

    fn restart(&mut self, site: &Site) {
        self.platform = declare(site, "", Some(SITE_KEY)).unwrap();
    }

    async fn publish(&self, action: &Action) -> Result<Receipt> {
        self.platform.vet(action, &Account::default())?;
        self.platform.publish(&self.call, &outgoing(action)).await
    }

    async fn write(&self, action: Action) -> String {
        self.publish(&action).await.unwrap().locator.unwrap().to_string()
    }

    async fn find(&self, action: &Action) -> Result<Option<String>> {
        self.find_write(&outgoing(action)).await
    }

    async fn find_write(&self, write: &Outgoing) -> Result<Option<String>> {
        let found = self.platform.find(&self.call, write).await?;
        Ok(found.map(|receipt| receipt.locator.map(|locator| locator.to_string()).unwrap_or_default()))
    }

    async fn feed(&self, limit: usize) -> Result<Vec<Item>> {
        self.platform.feed(&self.call, &FeedQuery::newest(limit)).await
    }

    async fn inbox(&self, after: &InboxPage) -> InboxPage {
        self.platform.inbox(&self.call, after.cursor.as_deref()).await.unwrap()
    }

    async fn findings(&self, ok: bool) -> String {
        let all = self.platform.diagnose(&self.call).await.unwrap();
        all.into_iter().filter(|found| found.ok == ok).map(|found| found.finding + "\n").collect()
    }
}

fn outgoing(action: &Action) -> Outgoing {
    Outgoing::new(action.clone(), Prepared::default(), Utc::now())
}

fn at(locator: &str) -> Locator {
    locator.parse().unwrap()
}

fn post(title: Option<&str>, text: &str) -> Action {
    Action::post(text.into(), title.map(Into::into), None, None)
}

fn reply(to: &str, text: &str) -> Action {
    Action::reply(at(to), text.into())
}

fn like(id: &str) -> Action {
    Action::vote(at(id).id, false, Direction::Up)
}

fn places(items: &[Item]) -> String {
    items.iter().map(|item| item.locator.to_string()).collect::<Vec<_>>().join(" ")
}

fn heard(page: &InboxPage) -> Vec<(&str, Directness)> {
    page.notices.iter().map(|notice| (notice.item.locator.id.as_str(), notice.directness)).collect()
}
