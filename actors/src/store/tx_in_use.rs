//! Decides whether a store holds data worth keeping, or only what starting and reading have put there.

use super::table::SEPARATOR;
use super::tx::is_in_backups;
use super::tx_restraints::RESTRAINT;
use super::{Table, Tx};
use crate::Result;

/// The names of the [incidental](Table::incidental) tables that have been written to. A stored record does
/// not show how its table was declared, so the first write to such a table notes its name here.
const INCIDENTAL: Table<String, ()> = Table::new("secret.incidental");

impl Tx<'_> {
    pub(super) fn note_if_incidental<K, V>(&mut self, table: &Table<K, V>) -> Result<()> {
        if table.is_incidental && !self.is_incidental(table.name)? {
            self.put(&INCIDENTAL, &table.name.into(), &())?;
        }
        Ok(())
    }

    fn is_incidental(&self, table: &str) -> Result<bool> {
        Ok(self.get(&INCIDENTAL, &table.into())?.is_some())
    }

    /// The name of a table whose records show that the store is in use, or `None` if the store counts as
    /// empty.
    pub fn table_in_use(&self) -> Result<Option<String>> {
        let mut from = String::new();
        while let Some((key, _)) = self.merged_from(String::new(), from, false).next().transpose()? {
            let table = key.split(SEPARATOR).next().unwrap_or_default();
            // `restraint.` tables do not count, because they are put back from the sent log after a restore.
            if is_in_backups(&key) && !key.starts_with(RESTRAINT) && !self.is_incidental(table)? {
                return Ok(Some(table.into()));
            }
            // This sorts after every key of the table.
            from = format!("{table}\u{1}");
        }
        Ok(None)
    }
}
