//! The tables of the key-value store, with their quotas and expiry.

use std::collections::{BTreeMap, BTreeSet};

use moltkeeper_actors::records::clock;
use moltkeeper_actors::{Failure, Result, Table, Timeline, Tx};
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
    /// Whether it was imported from the Node `moltbook-mcp`. Strangers could write to that store, so such a
    /// value is shown as untrusted.
    pub(crate) imported: bool,
}

/// The store within one batch, with every expired key out of sight.
pub(crate) struct Kv<'t, 's> {
    tx: &'t mut Tx<'s>,
    timeline: Timeline,
    /// Keys that have expired only because the clock has just jumped forward, which may be a mistake. They
    /// are hidden, and deleted once the new time has held for a while or their room is needed.
    hidden: BTreeSet<(String, String)>,
}

impl<'t, 's> Kv<'t, 's> {
    pub(crate) fn open(tx: &'t mut Tx<'s>) -> Result<Self> {
        let (now, timeline) = (tx.now(), clock::timeline(tx)?);
        let expired = tx.scan(&EXPIRY, &()).leading(usize::MAX, |(at, ..), ()| *at <= now)?;
        let mut kv = Self { tx, timeline, hidden: BTreeSet::new() };
        for ((at, namespace, key), ()) in expired {
            let row = (namespace, key);
            match kv.tx.get(&ENTRIES, &row)? {
                Some(entry) if kv.timeline.settled_since(entry.updated_at) < at => _ = kv.hidden.insert(row),
                _ => _ = kv.remove_row(&row)?,
            }
        }
        Ok(kv)
    }

    pub(crate) fn entry(&self, name: &KeyName) -> Result<Option<Entry>> {
        let row = name.row();
        Ok(self.tx.get(&ENTRIES, &row)?.and_then(|entry| self.visible(&row, entry)))
    }

    /// Returns `entry` with its times corrected for a clock that has been set back, or `None` if it has
    /// expired.
    fn visible(&self, row: &(String, String), mut entry: Entry) -> Option<Entry> {
        let lead = self.timeline.lead_of(entry.updated_at);
        self.timeline.correct(&mut entry.created_at);
        entry.updated_at -= lead;
        entry.expires_at = entry.expires_at.map(|at| at - lead);
        let expired = self.hidden.contains(row) || entry.expires_at.is_some_and(|at| at <= self.tx.now());
        (!expired).then_some(entry)
    }

    pub(crate) fn get(&self, name: &KeyName) -> Result<Option<(Entry, Json)>> {
        Ok(self.entry(name)?.zip(self.tx.get(&VALUES, &name.row())?))
    }

    /// Stores `value`. A refusal for want of room changes nothing.
    pub(crate) fn put(&mut self, name: &KeyName, entry: &Entry, value: &Json) -> Result<()> {
        let row = name.row();
        if !self.remove_row(&row)? && self.require_room(&row.0).is_err() {
            while let Some(expired) = self.hidden.pop_first() {
                self.remove_row(&expired)?;
            }
            self.require_room(&row.0)?;
        }
        self.tx.update(&COUNTS, &row.0, |count| *count += 1)?;
        self.tx.put(&ENTRIES, &row, entry)?;
        self.tx.put(&VALUES, &row, value)?;
        entry.expires_at.map_or(Ok(()), |at| self.tx.put(&EXPIRY, &(at, row.0, row.1), &()))
    }

    /// Returns whether there was such a key.
    pub(crate) fn remove(&mut self, name: &KeyName) -> Result<bool> {
        Ok(self.entry(name)?.is_some() & self.remove_row(&name.row())?)
    }

    /// Each namespace with its number of keys.
    pub(crate) fn namespaces(&self) -> Result<Vec<(String, u32)>> {
        let mut counts = self.tx.scan(&COUNTS, &()).collect::<Result<BTreeMap<_, _>>>()?;
        for (namespace, _) in &self.hidden {
            counts.entry(namespace.clone()).and_modify(|count| *count = count.saturating_sub(1));
        }
        Ok(counts.into_iter().filter(|(_, count)| *count > 0).collect())
    }

    /// The keys of `namespace`, in order.
    pub(crate) fn keys(&self, namespace: &Namespace) -> Result<Vec<(String, Entry)>> {
        let rows = self.tx.scan(&ENTRIES, &namespace.to_string()).collect::<Result<Vec<_>>>()?;
        let visible = |(row, entry)| self.visible(&row, entry).map(|entry| (row.1, entry));
        Ok(rows.into_iter().filter_map(visible).collect())
    }

    fn require_room(&self, namespace: &str) -> Result<()> {
        let counts = self.tx.all(&COUNTS)?;
        let full = if counts.iter().map(|(_, count)| count).sum::<u32>() >= MAX_KEYS {
            format!("{MAX_KEYS} keys")
        } else if counts.len() >= MAX_NAMESPACES && counts.iter().all(|(other, _)| other != namespace) {
            format!("{MAX_NAMESPACES} namespaces")
        } else {
            return Ok(());
        };
        Err(Failure::limit(format!("the store holds its limit of {full}; delete some first")))
    }

    fn remove_row(&mut self, row: &(String, String)) -> Result<bool> {
        let Some(entry) = self.tx.get(&ENTRIES, row)? else { return Ok(false) };
        self.hidden.remove(row);
        self.tx.remove(&ENTRIES, row);
        self.tx.remove(&VALUES, row);
        if let Some(at) = entry.expires_at {
            self.tx.remove(&EXPIRY, &(at, row.0.clone(), row.1.clone()));
        }
        match self.tx.get_or_default(&COUNTS, &row.0)? {
            0 | 1 => self.tx.remove(&COUNTS, &row.0),
            count => self.tx.put(&COUNTS, &row.0, &(count - 1))?,
        }
        Ok(true)
    }
}
