//! One atomic batch, which reads its own changes.

use std::any::Any;
use std::collections::{BTreeMap, BTreeSet};
use std::iter::Peekable;
use std::sync::atomic::Ordering;

use moltkeeper_platforms::{Time, Zone};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::log_file::LogChange;
use super::pending::{Pending, encode};
use super::table::SEPARATOR;
use super::tx_restraints::RESTRAINT;
use super::{Changes, Key, Store, Table, damaged};
use crate::{Failure, Result};

const COUNTERS: Table<String, u64> = Table::incidental("counter");

/// How safely a batch is stored before anyone is told of it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Durability {
    /// Written within half a second. For bookkeeping that no result promises.
    Soon,
    /// Survives the death of the process.
    Flushed,
    /// Survives the loss of power.
    Synced,
}

/// A record of any table, as a backup holds it.
#[derive(Debug, Serialize, Deserialize)]
pub struct Row {
    /// The table's name.
    pub table: String,
    /// The parts of the key.
    pub key: Vec<String>,
    /// The record.
    pub value: Box<RawValue>,
}

impl Row {
    /// The record that is stored as `bytes` under `key`, unless backups leave it out.
    pub(crate) fn of(key: &str, bytes: &[u8]) -> Option<Result<Self>> {
        let mut parts = key.split_terminator(SEPARATOR).map(str::to_owned);
        let table = parts.next().filter(|_| is_in_backups(key))?;
        Some(decode(&table, bytes).map(|value| Self { table, key: parts.collect(), value }))
    }
}

/// A view of the store. Changes made through it are applied all together or not at all.
pub struct Tx<'a> {
    pub(crate) store: &'a Store,
    /// A value from the layers above, through which the journal tells the features of changes. The store
    /// never looks inside.
    attachment: &'a dyn Any,
    now: Time,
    zone: &'a Zone,
    /// This batch's changes, laid over those of earlier batches that still wait to be written.
    changes: BTreeMap<String, Option<Pending>>,
    has_changed: bool,
    pub(super) durability: Durability,
    restoring: bool,
    pub(super) log: LogChange,
    /// The keys that this batch has set or removed in tables whose names start with `restraint.`.
    pub(super) restraints: BTreeSet<String>,
    after_commit: Vec<Box<dyn FnOnce()>>,
}

/// The changes of a batch that has run, ready to be applied.
pub(crate) struct Uncommitted {
    pub(super) changes: Changes,
    pub(super) durability: Durability,
    pub(super) restoring: bool,
    pub(super) log: LogChange,
    pub(super) after_commit: Vec<Box<dyn FnOnce()>>,
}

type Raw = Result<(String, Vec<u8>)>;
type RawRecords<'a> = Box<dyn Iterator<Item = Raw> + 'a>;

impl<'a> Tx<'a> {
    pub(super) fn new(
        store: &'a Store,
        now: Time,
        zone: &'a Zone,
        durability: Durability,
        attachment: &'a dyn Any,
    ) -> Self {
        let changes = store
            .waiting
            .lock()
            .iter()
            .map(|(key, bytes)| (key.clone(), bytes.clone().map(Pending::Encoded)))
            .collect();
        Self {
            store,
            attachment,
            now,
            zone,
            changes,
            has_changed: false,
            durability,
            restoring: false,
            log: LogChange::default(),
            restraints: BTreeSet::new(),
            after_commit: Vec::new(),
        }
    }

    /// `None` if nothing was changed.
    pub(super) fn into_uncommitted(self) -> Result<Option<Uncommitted>> {
        let Self { changes, has_changed: true, durability, restoring, log, after_commit, .. } = self else {
            return Ok(None);
        };
        let encoded =
            |(key, change): (_, Option<Pending>)| Ok((key, change.map(|new| new.bytes()).transpose()?));
        let changes = changes.into_iter().map(encoded).collect::<Result<_>>()?;
        Ok(Some(Uncommitted { changes, durability, restoring, log, after_commit }))
    }

    /// Runs `action` once this batch's changes are stored, and never if the batch fails.
    pub(crate) fn after_commit(&mut self, action: impl FnOnce() + 'static) {
        self.after_commit.push(Box::new(action));
    }

    pub(super) fn change(&mut self, key: String, change: Option<Pending>) {
        if key.starts_with(RESTRAINT) {
            self.restraints.insert(key.clone());
        }
        self.has_changed = true;
        self.changes.insert(key, change);
    }

    pub(crate) fn attachment(&self) -> &'a dyn Any {
        self.attachment
    }

    /// When the batch began.
    pub fn now(&self) -> Time {
        self.now
    }

    /// The operator's time zone.
    pub fn zone(&self) -> &'a Zone {
        self.zone
    }

    /// Runs `work` with [`now`](Self::now) set to `moment`, to record something that happened then.
    pub fn as_of<T>(&mut self, moment: Time, work: impl FnOnce(&mut Self) -> T) -> T {
        let now = std::mem::replace(&mut self.now, moment);
        let outcome = work(self);
        self.now = now;
        outcome
    }

    /// How many batches the store has taken. It grows with every change.
    pub fn generation(&self) -> u64 {
        self.store.generation.load(Ordering::Relaxed) + u64::from(self.store.has_waiting_changes())
    }

    /// Changes how safely this batch is stored.
    pub fn set_durability(&mut self, durability: Durability) {
        self.durability = durability;
    }

    /// The record under `key`.
    pub fn get<K: Key, V: DeserializeOwned>(&self, table: &Table<K, V>, key: &K) -> Result<Option<V>> {
        let Some(bytes) = self.bytes(&table.key(key))? else { return Ok(None) };
        Ok(Some(decode(table.name, &bytes)?))
    }

    pub(super) fn bytes(&self, key: &str) -> Result<Option<Vec<u8>>> {
        match self.changes.get(key) {
            Some(changed) => changed.as_ref().map(Pending::bytes).transpose(),
            None => Ok(self.store.get(key)?),
        }
    }

    /// The record under `key`, or a new one.
    pub fn get_or_default<K: Key, V: DeserializeOwned + Default>(
        &self,
        table: &Table<K, V>,
        key: &K,
    ) -> Result<V> {
        Ok(self.get(table, key)?.unwrap_or_default())
    }

    /// Stores `value` under `key`.
    pub fn put<K: Key, V: Serialize>(&mut self, table: &Table<K, V>, key: &K, value: &V) -> Result<()> {
        self.change(table.key(key), Some(Pending::Encoded(encode(value)?)));
        self.note_if_incidental(table)
    }

    /// Changes the record under `key`, or a new one.
    pub fn update<K: Key, V: Serialize + DeserializeOwned + Default + 'static, T>(
        &mut self,
        table: &Table<K, V>,
        key: &K,
        change: impl FnOnce(&mut V) -> T,
    ) -> Result<T> {
        let full_key = table.key(key);
        if let Some(value) = self.changes.get_mut(&full_key).and_then(|held| held.as_mut()?.value_mut()) {
            return Ok(change(value));
        }
        let mut value = self.get_or_default(table, key)?;
        let outcome = change(&mut value);
        self.change(full_key, Some(Pending::Decoded(Box::new(value))));
        self.note_if_incidental(table).map(|()| outcome)
    }

    /// Removes the record under `key`, if there is one.
    pub fn remove<K: Key, V>(&mut self, table: &Table<K, V>, key: &K) {
        self.change(table.key(key), None);
    }

    /// The latest number that the counter `name` gave out, or 0.
    pub fn counter(&self, name: &str) -> Result<u64> {
        self.get_or_default(&COUNTERS, &name.to_owned())
    }

    /// Raises the counter `name` to at least `floor`.
    pub fn raise_counter(&mut self, name: &str, floor: u64) -> Result<()> {
        if floor > self.counter(name)? { self.put(&COUNTERS, &name.to_owned(), &floor) } else { Ok(()) }
    }

    /// A number that the counter `name` has never given before, from 1.
    pub fn next_number(&mut self, name: &str) -> Result<u64> {
        let next = self.counter(name)?.saturating_add(1);
        self.raise_counter(name, next)?;
        Ok(next)
    }

    /// The records whose keys start with `prefix`, lowest key first. `&()` selects all.
    pub fn scan<K: Key, V: DeserializeOwned, P: Key>(
        &self,
        table: &Table<K, V>,
        prefix: &P,
    ) -> Records<'_, K, V> {
        Records::new(table, self.merged(table.key(prefix), false))
    }

    /// Every key and record of `table`, lowest key first. Only for a table that stays small, or for an erasure
    /// or a migration.
    pub fn all<K: Key, V: DeserializeOwned>(&self, table: &Table<K, V>) -> Result<Vec<(K, V)>> {
        self.scan(table, &()).collect()
    }

    /// As [`scan`](Self::scan), highest key first.
    pub fn scan_back<K: Key, V: DeserializeOwned, P: Key>(
        &self,
        table: &Table<K, V>,
        prefix: &P,
    ) -> Records<'_, K, V> {
        Records::new(table, self.merged(table.key(prefix), true))
    }

    /// The records of `table` from `key` on, lowest key first.
    pub fn scan_from<K: Key, V: DeserializeOwned>(&self, table: &Table<K, V>, key: &K) -> Records<'_, K, V> {
        Records::new(table, self.merged_from(table.key(&()), table.key(key), false))
    }

    /// Every record that belongs in a backup. Only for a small store: a large one is read through a snapshot.
    pub fn rows(&self) -> impl Iterator<Item = Result<Row>> {
        let row =
            |raw: Raw| raw.map_or_else(|failure| Some(Err(failure)), |(key, bytes)| Row::of(&key, &bytes));
        self.merged(String::new(), false).filter_map(row)
    }

    /// Removes every record that a backup would hold, and the indexes, and stores a backup's `rows`. Rows of
    /// tables that backups leave out are ignored.
    ///
    /// Only for a store that has nothing to lose: such a batch is written in parts, and if that is
    /// interrupted, the store refuses to open.
    pub(crate) fn replace_records(&mut self, rows: &[Row]) -> Result<()> {
        self.restoring = true;
        let keys = self.merged(String::new(), false).map(|raw| Ok(raw?.0)).collect::<Result<Vec<_>>>()?;
        keys.into_iter().filter(|key| !is_private(key)).for_each(|key| self.change(key, None));
        for row in rows {
            let mut key = String::new();
            std::iter::once(&row.table).chain(&row.key).for_each(|part| part.write(&mut key));
            if is_in_backups(&key) {
                self.change(key, Some(Pending::Encoded(row.value.get().into())));
            }
        }
        Ok(())
    }

    /// What is stored under `prefix`, with this batch's changes laid over it.
    pub(super) fn merged(&self, prefix: String, back: bool) -> RawRecords<'_> {
        self.merged_from(prefix.clone(), prefix, back)
    }

    /// As [`merged`](Self::merged), without the keys before `from`.
    pub(super) fn merged_from(&self, prefix: String, from: String, back: bool) -> RawRecords<'_> {
        let stored = self.store.scan(&prefix, &from).map(|raw| Ok(raw?));
        let changed = self.changes.range(from..format!("{prefix}{}", char::MAX));
        let (mut stored, mut changed) = (directed(stored, back), directed(changed, back));
        Box::new(std::iter::from_fn(move || {
            loop {
                let order = match (stored.peek(), changed.peek()) {
                    (Some(Ok((old, _))), Some((new, _))) if back => new.as_str().cmp(old),
                    (Some(Ok((old, _))), Some((new, _))) => old.cmp(new),
                    (None, Some(_)) => std::cmp::Ordering::Greater,
                    _ => return stored.next(),
                };
                if order.is_lt() {
                    return stored.next();
                }
                if order.is_eq() {
                    stored.next();
                }
                if let Some((key, Some(record))) = changed.next() {
                    return Some(record.bytes().map(|bytes| (key.clone(), bytes)));
                }
            }
        }))
    }
}

/// The keys and records that a scan finds. It is a named type, so that what is done with it is compiled once
/// for each kind of table and not once for each scan.
pub struct Records<'a, K, V> {
    table: Table<K, V>,
    raw: RawRecords<'a>,
}

impl<'a, K, V> Records<'a, K, V> {
    fn new(table: &Table<K, V>, raw: RawRecords<'a>) -> Self {
        Self { table: Table::new(table.name), raw }
    }
}

impl<K: Key, V: DeserializeOwned> Records<'_, K, V> {
    /// The keys alone.
    pub fn keys(self) -> impl Iterator<Item = Result<K>> {
        self.map(|row| Ok(row?.0))
    }

    /// The records without their keys.
    pub fn values(self) -> impl Iterator<Item = Result<V>> {
        self.map(|row| Ok(row?.1))
    }

    /// The first key and record, if there is one.
    pub fn first(mut self) -> Result<Option<(K, V)>> {
        self.next().transpose()
    }

    /// Up to `limit` keys and records from the start, for as long as `holds` is true of them.
    pub fn leading(self, limit: usize, holds: impl Fn(&K, &V) -> bool) -> Result<Vec<(K, V)>> {
        let is_wanted = |row: &Result<(K, V)>| row.as_ref().map_or(true, |(key, value)| holds(key, value));
        self.take(limit).take_while(is_wanted).collect()
    }
}

impl<K: Key, V: DeserializeOwned> Iterator for Records<'_, K, V> {
    type Item = Result<(K, V)>;

    fn next(&mut self) -> Option<Self::Item> {
        Some(typed(self.table.name, self.raw.next()?))
    }
}

fn typed<K: Key, V: DeserializeOwned>(table: &str, raw: Raw) -> Result<(K, V)> {
    let (key, bytes) = raw?;
    match K::read(&mut key.split(SEPARATOR).skip(1)) {
        Some(key) => Ok((key, decode(table, &bytes)?)),
        None => Err(unreadable("key", table)),
    }
}

fn directed<'a, T: 'a>(
    items: impl DoubleEndedIterator<Item = T> + 'a,
    back: bool,
) -> Peekable<Box<dyn Iterator<Item = T> + 'a>> {
    let items: Box<dyn Iterator<Item = T>> = if back { Box::new(items.rev()) } else { Box::new(items) };
    items.peekable()
}

pub(super) fn is_in_backups(key: &str) -> bool {
    !is_private(key) && !is_index(key)
}

fn is_private(key: &str) -> bool {
    key.starts_with("secret.") || key == super::GENERATION_KEY
}

pub(super) fn is_index(key: &str) -> bool {
    key.starts_with("index.")
}

pub(super) fn decode<V: DeserializeOwned>(table: &str, bytes: &[u8]) -> Result<V> {
    match serde_json::from_slice(bytes) {
        Ok(record) => Ok(record),
        Err(_) => Err(unreadable("record", table)),
    }
}

fn unreadable(part: &str, table: &str) -> Failure {
    damaged(format!("a {part} in `{table}` is unreadable")).into()
}
