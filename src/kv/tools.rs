//! `kv_set`, `kv_get`, `kv_list` and `kv_delete`.

use std::time::Duration;

use moltkeeper_actors::{Answer, Ctx, Effect, Failure, MAX_RESULT_CHARS, Result, State, Tool};
use moltkeeper_platforms::{Time, Untrusted, span};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Json, KeyDetails, KeyName, ListedKey, ListedNamespace, MAX_KEYS, MAX_NAMESPACES, Namespace};
use crate::kv;
use crate::render::{TextPage, View, tool};

const KEYS_PER_PAGE: usize = 200;

pub(crate) fn tools() -> Vec<Tool> {
    vec![
        tool("kv_set", Effect::WritesLocal, "Store a value that outlasts the session.", set)
            .destructive()
            .idempotent(),
        tool("kv_get", Effect::ReadsLocal, "Read a stored value, as JSON.", get),
        tool("kv_list", Effect::ReadsLocal, "List namespaces, or the keys in `ns`.", list),
        tool("kv_delete", Effect::WritesLocal, "Delete a stored key.", delete).destructive().idempotent(),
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

async fn set(ctx: Ctx, view: View, SetArguments { ns, key, value, ttl }: SetArguments) -> Result<Answer> {
    let (name, value) = (KeyName::to_store(&ctx, &ns, &key)?, Json::from_argument(&ctx, &value)?);
    let ttl = ttl.filter(|ttl| *ttl > 0).map(Duration::from_secs);
    let stored = kv::set(&ctx.state, name, value, ttl).await?;
    let done = if stored.replaced { "Replaced" } else { "Stored" };
    let until = stored.expires_at.map(|at| format!(" until {}", view.zone().stamp(at))).unwrap_or_default();
    view.answer(format!("{done} {}{until}.", stored.name), &stored)
}

async fn get(ctx: Ctx, view: View, KeyArguments { ns, key }: KeyArguments) -> Result<Answer> {
    let found = kv::get(&ctx.state, KeyName::parse(&ns, &key)?).await?;
    let text = found.json.text();
    let shown =
        if found.details.imported { Untrusted::new(text).show(MAX_RESULT_CHARS) } else { text.into() };
    view.answer(format!("{shown}\n({})", age(&found.details, view.now())), &found)
}

async fn delete(ctx: Ctx, view: View, KeyArguments { ns, key }: KeyArguments) -> Result<Answer> {
    let name = KeyName::parse(&ns, &key)?;
    kv::delete(&ctx.state, &name).await?;
    view.answer(format!("Deleted {name}."), &name)
}

#[derive(Serialize)]
struct KeyPage {
    ns: Namespace,
    items: Vec<ListedKey>,
    /// In this namespace, on all pages.
    total_keys: usize,
    /// How many keys follow this page.
    remaining: usize,
    next_after: Option<String>,
}

async fn list(ctx: Ctx, view: View, ListArguments { ns, after }: ListArguments) -> Result<Answer> {
    let (ns, after) = (ns.filter(|ns| !ns.trim().is_empty()), after.unwrap_or_default());
    match ns {
        Some(ns) => list_keys(&ctx.state, &view, Namespace::parse(&ns)?, after.trim()).await,
        None if after.trim().is_empty() => list_namespaces(&view, kv::namespaces(&ctx.state).await?),
        None => Err(Failure::bad_argument("after", "needs `ns`")),
    }
}

fn list_namespaces(view: &View, items: Vec<ListedNamespace>) -> Result<Answer> {
    let (mut page, used) = (TextPage::new(), items.len());
    let total_keys: u32 = items.iter().map(|namespace| namespace.keys).sum();
    page.line(format!("{total_keys} of {MAX_KEYS} keys, in {used} of {MAX_NAMESPACES} namespaces."));
    for ListedNamespace { ns, keys } in &items {
        page.line(format!("{ns}: {keys}"));
    }
    view.answer(page.finish(), &json!({"listing": "namespaces", "items": items, "total_keys": total_keys}))
}

async fn list_keys(state: &State, view: &View, ns: Namespace, after: &str) -> Result<Answer> {
    let mut items = kv::keys(state, ns.clone()).await?;
    let total_keys = items.len();
    items.drain(..items.partition_point(|listed| listed.key.as_str() <= after));

    let (mut page, now) = (TextPage::new(), view.now());
    page.line(format!("Keys in {ns}: {total_keys}"));
    let line = |listed: &ListedKey| format!("{} ({})", listed.key, age(&listed.details, now));
    let shown = page.items(items.iter().take(KEYS_PER_PAGE).map(line));
    let remaining = items.split_off(shown).len();
    let next_after = items.last().filter(|_| remaining > 0).map(|last| last.key.clone());
    if let Some(last) = &next_after {
        page.line(format!("{remaining} more: call again with after={last}"));
    }
    let keys = KeyPage { ns, items, total_keys, remaining, next_after };
    Ok(view.answer(page.finish(), &keys)?.with("listing", "keys"))
}

fn age(details: &KeyDetails, now: Time) -> String {
    let expiry = details.expires_at.map(|at| format!(", expires in {}", span(now, at))).unwrap_or_default();
    format!("set {} ago{expiry}", span(details.updated_at, now))
}
