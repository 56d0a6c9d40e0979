//! `kv_set`, `kv_get`, `kv_list` and `kv_delete`.

use std::time::Duration;

use moltkeeper_actors::{Ctx, Effect, Failure, MAX_RESULT_CHARS, Render, Result, State, Tool};
use moltkeeper_platforms::{Time, Untrusted, span, stamp};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{
    CredentialCheck, Deleted, Found, Json, KeyDetails, KeyName, ListedKey, ListedNamespace, MAX_KEYS,
    MAX_NAMESPACES, Namespace, Stored,
};
use crate::kv;
use crate::render::page::TextPage;

const KEYS_PER_PAGE: usize = 200;

pub(crate) fn tools() -> Vec<Tool> {
    vec![
        Tool::new("kv_set", Effect::WritesLocal, "Store a value that outlasts the session.", set)
            .destructive()
            .idempotent(),
        Tool::new("kv_get", Effect::ReadsLocal, "Read a stored value, as JSON.", get),
        Tool::new("kv_list", Effect::ReadsLocal, "List namespaces, or the keys in `ns`.", list),
        Tool::new("kv_delete", Effect::WritesLocal, "Delete a stored key.", delete)
            .destructive()
            .idempotent(),
    ]
}

#[derive(Deserialize, JsonSchema)]
struct SetArguments {
    /// Namespace
    ns: String,
    key: String,
    /// Text or JSON, up to 10,000 characters
    #[schemars(extend("x-json" = true))]
    value: Value,
    /// Seconds until it expires
    ttl: Option<u64>,
}

#[derive(Deserialize, JsonSchema)]
struct KeyArguments {
    ns: String,
    key: String,
}

#[derive(Deserialize, JsonSchema)]
struct ListArguments {
    ns: Option<String>,
    /// Continue after this key
    after: Option<String>,
}

async fn set(ctx: Ctx, SetArguments { ns, key, value, ttl }: SetArguments) -> Result<Stored> {
    let check = CredentialCheck { vault: &ctx.vault, policy: ctx.policy.secrets };
    let (name, value) = (KeyName::to_store(check, &ns, &key)?, Json::from_argument(check, &value)?);
    kv::set(&ctx.state, name, value, ttl.filter(|ttl| *ttl > 0).map(Duration::from_secs)).await
}

impl Render for Stored {
    fn render(&self, _: Time) -> String {
        let done = if self.replaced { "Replaced" } else { "Stored" };
        let until = self.expires_at.map(|at| format!(" until {}", stamp(at))).unwrap_or_default();
        format!("{done} {}{until}.", self.name)
    }
}

async fn get(ctx: Ctx, KeyArguments { ns, key }: KeyArguments) -> Result<Found> {
    kv::get(&ctx.state, KeyName::parse(&ns, &key)?).await
}

impl Render for Found {
    fn render(&self, now: Time) -> String {
        let text = self.json.text();
        let shown =
            if self.details.imported { Untrusted::new(text).show(MAX_RESULT_CHARS) } else { text.into() };
        format!("{shown}\n({})", age(&self.details, now))
    }
}

async fn delete(ctx: Ctx, KeyArguments { ns, key }: KeyArguments) -> Result<Deleted> {
    kv::delete(&ctx.state, KeyName::parse(&ns, &key)?).await
}

impl Render for Deleted {
    fn render(&self, _: Time) -> String {
        format!("Deleted {}.", self.name)
    }
}

#[derive(Serialize)]
#[serde(tag = "listing", rename_all = "snake_case")]
enum Listing {
    Namespaces {
        items: Vec<ListedNamespace>,
        total_keys: u32,
    },
    Keys {
        ns: Namespace,
        items: Vec<ListedKey>,
        /// In this namespace, on all pages.
        total_keys: usize,
        /// How many keys follow this page.
        remaining: usize,
        next_after: Option<String>,
    },
}

async fn list(ctx: Ctx, ListArguments { ns, after }: ListArguments) -> Result<Listing> {
    let (ns, after) = (ns.filter(|ns| !ns.trim().is_empty()), after.unwrap_or_default());
    match ns {
        Some(ns) => list_keys(&ctx.state, Namespace::parse(&ns)?, after.trim()).await,
        None if after.trim().is_empty() => {
            let items = kv::namespaces(&ctx.state).await?;
            Ok(Listing::Namespaces { total_keys: items.iter().map(|namespace| namespace.keys).sum(), items })
        }
        None => Err(Failure::bad_argument("after", "needs `ns`")),
    }
}

async fn list_keys(state: &State, ns: Namespace, after: &str) -> Result<Listing> {
    let (mut items, now) = (kv::keys(state, ns.clone()).await?, state.now());
    let total_keys = items.len();
    items.drain(..items.partition_point(|listed| listed.key.as_str() <= after));

    // The page is cut to what its text can hold, so that the data has the same keys.
    let mut page = TextPage::new();
    page.line(keys_heading(&ns, total_keys));
    let shown = page.items(items.iter().take(KEYS_PER_PAGE).map(|listed| key_line(listed, now)));
    let remaining = items.len() - shown;
    items.truncate(shown);
    let next_after = items.last().filter(|_| remaining > 0).map(|last| last.key.clone());
    Ok(Listing::Keys { ns, items, total_keys, remaining, next_after })
}

impl Render for Listing {
    fn render(&self, now: Time) -> String {
        let mut page = TextPage::new();
        match self {
            Self::Namespaces { items, total_keys } => {
                let used = items.len();
                page.line(format!(
                    "{total_keys} of {MAX_KEYS} keys, in {used} of {MAX_NAMESPACES} namespaces."
                ));
                for ListedNamespace { ns, keys } in items {
                    page.line(format!("{ns}: {keys}"));
                }
            }
            Self::Keys { ns, items, total_keys, remaining, next_after } => {
                page.line(keys_heading(ns, *total_keys));
                for listed in items {
                    page.line(key_line(listed, now));
                }
                if let Some(last) = next_after {
                    page.line(format!("{remaining} more: call again with after={last}"));
                }
            }
        }
        page.finish()
    }
}

fn keys_heading(ns: &Namespace, total_keys: usize) -> String {
    format!("Keys in {ns}: {total_keys}")
}

fn key_line(listed: &ListedKey, now: Time) -> String {
    format!("{} ({})", listed.key, age(&listed.details, now))
}

fn age(details: &KeyDetails, now: Time) -> String {
    let expiry = details.expires_at.map(|at| format!(", expires in {}", span(now, at))).unwrap_or_default();
    format!("set {} ago{expiry}", span(details.updated_at, now))
}
