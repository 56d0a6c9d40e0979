//! The tables of the key-value store, with their quotas and expiry.

use moltkeeper_actors::{Failure, FailureKind, Result, Table, Tx};
use moltkeeper_platforms::Time;
use serde::{Deserialize, Serialize};

use super::names::{KeyName, Namespace};
use super::value::Json;

pub(crate) const MAX_KEYS: u32 = 5_000;
pub(crate) const MAX_NAMESPACES: usize = 100;

const ENTRIES: Table<(String, String), Entry> = Table::new("kv.entry");
/// Values have a table of their own, so that listing keys reads no value.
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

    pub(crate) fn entry(&self, name: &KeyName) -> Result<Option<Entry>> {
        self.0.get(&ENTRIES, &name.row())
    }

    pub(crate) fn get(&self, name: &KeyName) -> Result<Option<(Entry, Json)>> {
        Ok(self.entry(name)?.zip(self.0.get(&VALUES, &name.row())?))
    }

    /// Stores `value`. A refusal for want of room changes nothing.
    pub(crate) fn put(&mut self, name: &KeyName, entry: &Entry, value: &Json) -> Result<()> {
        let row = name.row();
        if !self.remove_row(&row)? {
            self.require_room(&row.0)?;
        }
        self.0.update(&COUNTS, &row.0, |count| *count += 1)?;
        self.0.put(&ENTRIES, &row, entry)?;
        self.0.put(&VALUES, &row, value)?;
        entry.expires_at.map_or(Ok(()), |at| self.0.put(&EXPIRY, &(at, row.0, row.1), &()))
    }

    /// Returns whether there was such a key.
    pub(crate) fn remove(&mut self, name: &KeyName) -> Result<bool> {
        self.remove_row(&name.row())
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
        } else if counts.len() >= MAX_NAMESPACES && counts.iter().all(|(other, _)| other != namespace) {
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
