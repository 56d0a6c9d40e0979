//! What imports have dealt with, so that a second one does not bring back what was removed in between.

use moltkeeper_actors::{Result, Table, Tx};

/// The records that were imported, by their sort and key. Rows are never removed.
const TAKEN: Table<(String, String), ()> = Table::new("import.taken");

/// The mark that says that one record of a file has been imported.
pub(super) struct Mark((String, String));

impl Mark {
    /// `sort` becomes part of the stored key, so changing its spelling would lose the existing marks.
    pub(super) fn new(sort: &str, key: impl ToString) -> Self {
        Self((sort.into(), key.to_string()))
    }

    pub(super) fn is_set(&self, tx: &Tx) -> Result<bool> {
        Ok(tx.get(&TAKEN, &self.0)?.is_some())
    }

    pub(super) fn set(&self, tx: &mut Tx) -> Result<()> {
        tx.put(&TAKEN, &self.0, &())
    }

    /// Runs `store`, which says whether the record was new, unless an import has done so before.
    /// A record that was here already is marked too. One that could not be stored is not.
    pub(super) fn once(&self, tx: &mut Tx, store: impl FnOnce(&mut Tx) -> Result<bool>) -> Result<bool> {
        if self.is_set(tx)? {
            return Ok(false);
        }
        let is_new = store(tx)?;
        self.set(tx).map(|()| is_new)
    }
}
