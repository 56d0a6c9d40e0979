//! The agent's key-value store: namespaces, expiry and quotas.

mod names;

use moltkeeper_actors::{Ctx, Failure, FailureKind, Result, SecretsPolicy, Table, Tx};
use moltkeeper_platforms::Time;
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub(crate) use names::{Namespace, Slot};

use crate::services::outbound;

pub(crate) const MAX_KEYS: u32 = 5_000;
pub(crate) const MAX_NAMESPACES: usize = 100;
const MAX_VALUE_CHARS: usize = 10_000;

const ENTRIES: Table<(String, String), Entry> = Table::new("kv.entry");
/// Apart from the entries, so that a list reads no value.
const VALUES: Table<(String, String), Json> = Table::new("kv.value");
const EXPIRY: Table<(Time, String, String), ()> = Table::new("kv.expiry");
/// How many keys each namespace holds. An empty namespace has no row.
const COUNTS: Table<String, u32> = Table::new("kv.count");

/// What is known about a key besides its value.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Entry {
    pub(crate) created_at: Time,
    pub(crate) updated_at: Time,
    pub(crate) expires_at: Option<Time>,
    /// Strangers could write to the original's store, so its values are shown as remote text.
    pub(crate) imported: bool,
}

/// A value that may be stored. It is kept as JSON text, so its depth and digits are not our concern.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Json(String);

impl Json {
    /// A tool's argument. Clients that keep to the schema send an object or array as text.
    pub(crate) fn from_argument(ctx: &Ctx, given: &Value) -> Result<Self> {
        let spelled_out = given.as_str().and_then(|text| {
            let value = serde_json::from_str::<Value>(text).ok()?;
            (value.is_object() || value.is_array()).then(|| (text.trim().to_owned(), value))
        });
        match spelled_out {
            Some((text, value)) => Self::checked(ctx, text, &value),
            None => Self::new(ctx, given),
        }
    }

    pub(crate) fn new(ctx: &Ctx, value: &Value) -> Result<Self> {
        Self::checked(ctx, value.to_string(), value)
    }

    fn checked(ctx: &Ctx, text: String, value: &Value) -> Result<Self> {
        let chars = text.chars().count();
        if chars > MAX_VALUE_CHARS {
            let cause = format!("`value` is {chars} characters of JSON; the limit is {MAX_VALUE_CHARS}");
            return Err(Failure::new(FailureKind::Limit, cause));
        }
        refuse_credentials(ctx, "value", &outbound::readable(value))?;
        Ok(Self(text))
    }

    pub(crate) fn text(&self) -> &str {
        &self.0
    }
}

/// What is stored goes into backups, which hold no credentials.
fn refuse_credentials(ctx: &Ctx, field: &str, text: &str) -> Result<()> {
    match ctx.secrets().scan(text).iter().find(|finding| finding.certain) {
        Some(finding) if ctx.policy().secrets == SecretsPolicy::Block => {
            let cause = format!("`{field}` holds {}. Nothing was stored; take it out", finding.what);
            Err(Failure::new(FailureKind::Secret, cause))
        }
        _ => Ok(()),
    }
}

/// The store within one batch, with every expired key gone.
pub(crate) struct Kv<'t, 's>(&'t mut Tx<'s>);

impl<'t, 's> Kv<'t, 's> {
    pub(crate) fn open(tx: &'t mut Tx<'s>) -> Result<Self> {
        let now = tx.now();
        let expired = tx.scan(&EXPIRY, &()).take_while(|row| !matches!(row, Ok(((at, ..), ())) if *at > now));
        let expired = expired.collect::<Result<Vec<_>>>()?;
        let mut kv = Self(tx);
        for ((_, namespace, key), ()) in expired {
            kv.remove_row(&(namespace, key))?;
        }
        Ok(kv)
    }

    pub(crate) fn entry(&self, slot: &Slot) -> Result<Option<Entry>> {
        self.0.get(&ENTRIES, &slot.row())
    }

    pub(crate) fn get(&self, slot: &Slot) -> Result<Option<(Entry, Json)>> {
        Ok(self.entry(slot)?.zip(self.0.get(&VALUES, &slot.row())?))
    }

    /// Stores `value`. A refusal for want of room changes nothing.
    pub(crate) fn put(&mut self, slot: &Slot, entry: &Entry, value: &Json) -> Result<()> {
        let row = slot.row();
        if !self.remove_row(&row)? {
            self.require_room(&row.0)?;
        }
        self.0.update(&COUNTS, &row.0, |count| *count += 1)?;
        self.0.put(&ENTRIES, &row, entry)?;
        self.0.put(&VALUES, &row, value)?;
        entry.expires_at.map_or(Ok(()), |at| self.0.put(&EXPIRY, &(at, row.0, row.1), &()))
    }

    /// Returns whether there was such a key.
    pub(crate) fn remove(&mut self, slot: &Slot) -> Result<bool> {
        self.remove_row(&slot.row())
    }

    /// Each namespace with its number of keys.
    pub(crate) fn namespaces(&self) -> Result<Vec<(String, u32)>> {
        self.0.scan(&COUNTS, &()).collect()
    }

    /// The keys of `namespace`, in order.
    pub(crate) fn keys(&self, namespace: &Namespace) -> Result<Vec<(String, Entry)>> {
        let rows = self.0.scan(&ENTRIES, &namespace.to_string());
        rows.map(|row| row.map(|((_, key), entry)| (key, entry))).collect()
    }

    fn require_room(&self, namespace: &str) -> Result<()> {
        let counts = self.namespaces()?;
        let full = if counts.iter().map(|(_, count)| count).sum::<u32>() >= MAX_KEYS {
            format!("{MAX_KEYS} keys")
        } else if counts.len() >= MAX_NAMESPACES && counts.iter().all(|(name, _)| name != namespace) {
            format!("{MAX_NAMESPACES} namespaces")
        } else {
            return Ok(());
        };
        Err(Failure::new(
            FailureKind::Limit,
            format!("the store holds its limit of {full}; delete some first"),
        ))
    }

    fn remove_row(&mut self, row: &(String, String)) -> Result<bool> {
        let Some(entry) = self.0.get(&ENTRIES, row)? else { return Ok(false) };
        self.0.remove(&ENTRIES, row);
        self.0.remove(&VALUES, row);
        if let Some(at) = entry.expires_at {
            self.0.remove(&EXPIRY, &(at, row.0.clone(), row.1.clone()));
        }
        match self.0.get_or_default(&COUNTS, &row.0)? {
            0 | 1 => self.0.remove(&COUNTS, &row.0),
            count => self.0.put(&COUNTS, &row.0, &(count - 1))?,
        }
        Ok(true)
    }
}
