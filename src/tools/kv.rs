//! `kv_set`, `kv_get`, `kv_list` and `kv_delete`.

use std::time::Duration;

use moltkeeper_actors::{Ctx, Effect, Failure, FailureKind, MAX_RESULT_CHARS, Result, Tool};
use moltkeeper_platforms::{Time, Untrusted, later, span, stamp};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use crate::render::page::TextPage;
use crate::services::kv::{Entry, Json, Kv, MAX_KEYS, MAX_NAMESPACES, Namespace, Slot};

const KEYS_PER_PAGE: usize = 200;

pub(super) fn tools() -> Vec<Tool> {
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

async fn set(ctx: Ctx, SetArguments { ns, key, value, ttl }: SetArguments) -> Result<String> {
    let (slot, value) = (Slot::to_store(&ctx, &ns, &key)?, Json::from_argument(&ctx, &value)?);
    let stored = ctx.state().write(move |tx| {
        let now = tx.now();
        let mut kv = Kv::open(tx)?;
        let earlier = kv.entry(&slot)?;
        let entry = Entry {
            created_at: earlier.as_ref().map_or(now, |earlier| earlier.created_at),
            updated_at: now,
            expires_at: ttl.filter(|ttl| *ttl > 0).map(|ttl| later(now, Duration::from_secs(ttl))),
            imported: false,
        };
        kv.put(&slot, &entry, &value)?;
        let done = if earlier.is_some() { "Replaced" } else { "Stored" };
        let until = entry.expires_at.map(|at| format!(" until {}", stamp(at))).unwrap_or_default();
        Ok(format!("{done} {slot}{until}."))
    });
    stored.await
}

async fn get(ctx: Ctx, KeyArguments { ns, key }: KeyArguments) -> Result<String> {
    let slot = Slot::parse(&ns, &key)?;
    let missing = Failure::new(FailureKind::NotFound, format!("{slot} is not set, or has expired"));
    let (entry, value) = ctx.state().write(move |tx| Kv::open(tx)?.get(&slot)).await?.ok_or(missing)?;
    let shown = if entry.imported {
        Untrusted::new(value.text()).show(MAX_RESULT_CHARS)
    } else {
        value.text().into()
    };
    Ok(format!("{shown}\n({})", age(&entry, ctx.now())))
}

async fn delete(ctx: Ctx, KeyArguments { ns, key }: KeyArguments) -> Result<String> {
    let slot = Slot::parse(&ns, &key)?;
    let name = slot.to_string();
    match ctx.state().write(move |tx| Kv::open(tx)?.remove(&slot)).await? {
        true => Ok(format!("Deleted {name}.")),
        false => Err(Failure::new(FailureKind::NotFound, format!("{name} is not set; nothing was deleted"))),
    }
}

async fn list(ctx: Ctx, ListArguments { ns, after }: ListArguments) -> Result<String> {
    let (ns, after) = (ns.filter(|ns| !ns.trim().is_empty()), after.unwrap_or_default());
    match ns {
        Some(ns) => list_keys(&ctx, Namespace::parse(&ns)?, after.trim()).await,
        None if after.trim().is_empty() => list_namespaces(&ctx).await,
        None => Err(Failure::bad_argument("after", "needs `ns`")),
    }
}

async fn list_namespaces(ctx: &Ctx) -> Result<String> {
    let counts = ctx.state().write(|tx| Kv::open(tx)?.namespaces()).await?;
    let keys: u32 = counts.iter().map(|(_, count)| count).sum();
    let mut page = TextPage::new();
    page.line(format!("{keys} of {MAX_KEYS} keys, in {} of {MAX_NAMESPACES} namespaces.", counts.len()));
    for (namespace, count) in counts {
        page.line(format!("{namespace}: {count}"));
    }
    Ok(page.finish())
}

async fn list_keys(ctx: &Ctx, namespace: Namespace, after: &str) -> Result<String> {
    let (name, now) = (namespace.to_string(), ctx.now());
    let keys = ctx.state().write(move |tx| Kv::open(tx)?.keys(&namespace)).await?;
    let rest = &keys[keys.partition_point(|(key, _)| key.as_str() <= after)..];
    let mut page = TextPage::new();
    page.line(format!("Keys in {name}: {}", keys.len()));
    let shown = page
        .items(rest.iter().take(KEYS_PER_PAGE).map(|(key, entry)| format!("{key} ({})", age(entry, now))));
    if let (Some((last, _)), more @ 1..) = (rest[..shown].last(), rest.len() - shown) {
        page.line(format!("{more} more: call again with after={last}"));
    }
    Ok(page.finish())
}

fn age(entry: &Entry, now: Time) -> String {
    let expiry = entry.expires_at.map(|at| format!(", expires in {}", span(now, at))).unwrap_or_default();
    format!("set {} ago{expiry}", span(entry.updated_at, now))
}
