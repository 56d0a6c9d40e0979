//! Copies restraints to and from the sent log. A restraint is a record that limits the agent, such as a
//! block, in a table whose name starts with `restraint.`. Any such table survives the loss of the store
//! without further code.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::pending::{Pending, encode};
use super::tx::decode;
use super::{Table, Tx};
use crate::Result;

pub(super) const RESTRAINT: &str = "restraint.";
/// The keys of the restraints that were lifted, so that restoring a backup does not bring them back.
const LIFTED: Table<String, ()> = Table::incidental("lifted");

/// One restraint.
#[derive(Serialize, Deserialize)]
pub(crate) struct RestraintRow {
    /// Its whole key, with the table's name.
    key: String,
    /// `None` if it was lifted.
    value: Option<Value>,
}

impl Tx<'_> {
    /// The restraints that this batch has really changed. Those that it removed are noted as lifted.
    pub(crate) fn take_changed_restraints(&mut self) -> Result<Vec<RestraintRow>> {
        let mut changed = Vec::new();
        for key in std::mem::take(&mut self.restraints) {
            let bytes = self.bytes(&key)?;
            if bytes != self.store.get(&key)? {
                self.note_lifted(&key, bytes.is_none())?;
                let value = bytes.map(|bytes| decode(RESTRAINT, &bytes)).transpose()?;
                changed.push(RestraintRow { key, value });
            }
        }
        Ok(changed)
    }

    /// Every restraint that stands, and every one that was lifted.
    pub(crate) fn all_restraints(&self) -> Result<Vec<RestraintRow>> {
        let lifted = self.scan(&LIFTED, &()).map(|row| {
            let key = String::from_utf8_lossy(&hex::decode(row?.0).unwrap_or_default()).into_owned();
            Ok(RestraintRow { key, value: None })
        });
        let standing = self.merged(RESTRAINT.into(), false).map(|raw| {
            let (key, bytes) = raw?;
            Ok(RestraintRow { value: Some(decode(RESTRAINT, &bytes)?), key })
        });
        lifted.chain(standing).collect()
    }

    /// Applies `row`, from the sent log, to the store. If `is_current` is false the log may be out of date,
    /// so the row is applied only if the store knows nothing of that restraint.
    pub(crate) fn put_back_restraint(
        &mut self,
        RestraintRow { key, value }: RestraintRow,
        is_current: bool,
    ) -> Result<()> {
        let stored = self.bytes(&key)?.map(|bytes| decode::<Value>(RESTRAINT, &bytes)).transpose()?;
        let was_lifted = self.get(&LIFTED, &hex::encode(&key))?.is_some();
        let is_known = stored.is_some() || was_lifted;
        if !key.starts_with(RESTRAINT) || (is_known && (!is_current || stored == value)) {
            return Ok(());
        }
        self.note_lifted(&key, value.is_none())?;
        self.change(key, value.map(|value| encode(&value)).transpose()?.map(Pending::Encoded));
        Ok(())
    }

    fn note_lifted(&mut self, key: &str, is_lifted: bool) -> Result<()> {
        // In hex, because a whole key holds the separator of its parts.
        let key = hex::encode(key);
        if is_lifted {
            return self.put(&LIFTED, &key, &());
        }
        self.remove(&LIFTED, &key);
        Ok(())
    }
}
