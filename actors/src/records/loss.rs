//! The record that the store had lost data, as a comparison with the sent log showed. It is kept until the
//! operator has dealt with it.

use moltkeeper_platforms::Time;
use serde::{Deserialize, Serialize};

use crate::{Result, Table, Tx};

const LOSS: Table<(), StoreLoss> = Table::incidental("store.loss");

/// How the store was found.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum LossKind {
    /// It was gone or empty. It now holds what the sent log had, and what has happened since.
    Missing,
    /// It opened as an older state.
    RolledBack,
}

/// A loss of stored records, and what the sent log gave back.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct StoreLoss {
    /// How the store was found.
    pub kind: LossKind,
    /// When.
    pub noticed_at: Time,
    /// The writes that were put back.
    pub writes: usize,
    /// The older votes that were put back.
    pub votes: usize,
    /// The sent log did not reach back before this.
    pub log_starts_at: Option<Time>,
}

/// The loss that nobody has dealt with yet, if there is one.
pub fn current(tx: &Tx) -> Result<Option<StoreLoss>> {
    tx.get(&LOSS, &())
}

/// Removes the record, once the operator has restored a backup or accepted the store as it is.
pub fn clear(tx: &mut Tx) {
    tx.remove(&LOSS, &());
}

/// Records a loss. An earlier record of a missing store is not overwritten, because that store still needs
/// its backup.
pub(crate) fn note(tx: &mut Tx, loss: StoreLoss) -> Result<()> {
    let (kind, writes, votes) = (loss.kind, loss.writes, loss.votes);
    tx.after_commit(move || tracing::error!(?kind, writes, votes, "the store was behind the sent log"));
    match current(tx)? {
        Some(earlier) if earlier.kind == LossKind::Missing => Ok(()),
        _ => tx.put(&LOSS, &(), &loss),
    }
}
