//! The agent's key-value store: namespaces, expiry and quotas.
//!
//! The types that these functions return are the JSON data of the kv tools, so their fields must stay
//! compatible. Even a read opens a write batch, because it first removes the keys that have expired.

mod credentials;
mod names;
mod store;
pub(crate) mod tools;
mod value;

use std::time::Duration;

use moltkeeper_actors::{Failure, Result, State};
use moltkeeper_platforms::{Time, later};
use serde::Serialize;
use serde_json::Value;

pub(crate) use self::names::{KeyName, Namespace};
pub(crate) use self::store::{Entry, Kv, MAX_KEYS, MAX_NAMESPACES};
pub(crate) use self::value::Json;

#[derive(Serialize)]
pub(crate) struct Stored {
    #[serde(flatten)]
    pub(crate) name: KeyName,
    pub(crate) replaced: bool,
    pub(crate) expires_at: Option<Time>,
}

pub(crate) async fn set(state: &State, name: KeyName, value: Json, ttl: Option<Duration>) -> Result<Stored> {
    let stored = state.write(move |tx| {
        let now = tx.now();
        let mut kv = Kv::open(tx)?;
        let earlier = kv.entry(&name)?;
        let entry = Entry {
            created_at: earlier.as_ref().map_or(now, |earlier| earlier.created_at),
            updated_at: now,
            expires_at: ttl.map(|ttl| later(now, ttl)),
            imported: false,
        };
        kv.put(&name, &entry, &value)?;
        Ok(Stored { name, replaced: earlier.is_some(), expires_at: entry.expires_at })
    });
    stored.await
}

/// What a result says about a key. It is separate from [`Entry`] so that the stored record can change.
#[derive(Serialize)]
pub(crate) struct KeyDetails {
    created_at: Time,
    pub(crate) updated_at: Time,
    pub(crate) expires_at: Option<Time>,
    pub(crate) imported: bool,
}

impl From<Entry> for KeyDetails {
    fn from(Entry { created_at, updated_at, expires_at, imported }: Entry) -> Self {
        Self { created_at, updated_at, expires_at, imported }
    }
}

#[derive(Serialize)]
pub(crate) struct Found {
    #[serde(flatten)]
    name: KeyName,
    /// Left out only if it is nested too deeply.
    #[serde(skip_serializing_if = "Option::is_none")]
    value: Option<Value>,
    /// The value as it is stored, with every digit.
    #[serde(skip)]
    pub(crate) json: Json,
    #[serde(flatten)]
    pub(crate) details: KeyDetails,
}

pub(crate) async fn get(state: &State, name: KeyName) -> Result<Found> {
    let wanted = name.clone();
    let Some((entry, json)) = state.write(move |tx| Kv::open(tx)?.get(&wanted)).await? else {
        return Err(Failure::not_found(format!("{name} is not set, or has expired")));
    };
    let value = json.parsed().map(|value| if entry.imported { value::cleaned(value) } else { value });
    Ok(Found { name, value, json, details: entry.into() })
}

pub(crate) async fn delete(state: &State, name: &KeyName) -> Result<()> {
    let wanted = name.clone();
    if state.write(move |tx| Kv::open(tx)?.remove(&wanted)).await? {
        return Ok(());
    }
    Err(Failure::not_found(format!("{name} is not set; nothing was deleted")))
}

#[derive(Serialize)]
pub(crate) struct ListedNamespace {
    pub(crate) ns: String,
    pub(crate) keys: u32,
}

pub(crate) async fn namespaces(state: &State) -> Result<Vec<ListedNamespace>> {
    let counts = state.write(|tx| Kv::open(tx)?.namespaces()).await?;
    Ok(counts.into_iter().map(|(ns, keys)| ListedNamespace { ns, keys }).collect())
}

#[derive(Serialize)]
pub(crate) struct ListedKey {
    pub(crate) key: String,
    #[serde(flatten)]
    pub(crate) details: KeyDetails,
}

/// The keys of `namespace`, in order.
pub(crate) async fn keys(state: &State, namespace: Namespace) -> Result<Vec<ListedKey>> {
    let keys = state.write(move |tx| Kv::open(tx)?.keys(&namespace)).await?;
    Ok(keys.into_iter().map(|(key, entry)| ListedKey { key, details: entry.into() }).collect())
}
