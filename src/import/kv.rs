//! `kv-store.json`.

use std::collections::BTreeMap;

use moltkeeper_actors::Result;
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::{Kind, Mark, Plan};
use crate::kv::{Entry, Json, KeyName, Kv};
use crate::support::source::{Source, Stamp, entries};

pub(super) const KIND: Kind = Kind { usual_places: &["moltbook-mcp/kv-store.json"], looks_like, read };

#[derive(Deserialize)]
struct Record {
    // Naming the deserializer makes the field required. Otherwise serde would take a missing value for null.
    #[serde(deserialize_with = "Value::deserialize")]
    value: Value,
    created_at: Option<Stamp>,
    updated_at: Option<Stamp>,
    expires_at: Option<Stamp>,
}

fn looks_like(source: &Source) -> bool {
    let first = |members: BTreeMap<String, _>| members.into_values().next().and_then(entries);
    let record = source.object().ok().and_then(first).and_then(first);
    record.is_some_and(|record| {
        ["value", "created_at", "updated_at"].iter().all(|key| record.contains_key(*key))
    })
}

fn read(source: &Source, plan: &mut Plan) -> Result<()> {
    for (namespace, keys) in source.object()? {
        let Some(keys) = entries(keys) else {
            plan.skip(keys.get(), "expected an object of keys");
            continue;
        };
        for (key, raw) in keys {
            if let Err(failure) = take(plan, &namespace, &key, raw) {
                plan.skip(raw.get(), failure.cause);
            }
        }
    }
    Ok(())
}

fn take(plan: &mut Plan, namespace: &str, key: &str, raw: &RawValue) -> Result<()> {
    let Some(record) = plan.record::<Record>(raw) else { return Ok(()) };
    let (name, value) = (KeyName::to_store(plan.ctx, namespace, key)?, Json::new(plan.ctx, &record.value)?);
    let created_at = record.created_at.or(record.updated_at).map_or(plan.now(), |stamp| stamp.0);
    let entry = Entry {
        created_at,
        updated_at: record.updated_at.map_or(created_at, |stamp| stamp.0),
        expires_at: record.expires_at.map(|stamp| stamp.0),
        imported: true,
    };
    plan.step(move |tx, report| {
        if entry.expires_at.is_some_and(|at| at <= tx.now()) {
            report.note("Keys that have expired were left out.");
            return Ok(());
        }
        let stored = Mark::new("kv", &name).once(tx, |tx| {
            let mut kv = Kv::open(tx)?;
            match kv.entry(&name)? {
                Some(_) => Ok(false),
                None => kv.put(&name, &entry, &value).map(|()| true),
            }
        });
        report.count_if_room("key", &name, stored)
    });
    Ok(())
}
