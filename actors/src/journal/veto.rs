//! The operator's objections to what the agent wrote: a draft rejected or reworded, an item taken down.
//!
//! An objection is part of an entry, so the sent log brings it back with the entry.

use moltkeeper_platforms::{Action, Time, span};
use serde::{Deserialize, Serialize};

use super::ledger::JOURNAL;
use super::{Entry, EntryId, Stage, said};
use crate::records::inbox::{self, Rejection};
use crate::rules::checks::text_digest;
use crate::{Failure, FailureKind, Result, Table, Tx};

/// The texts that are not accepted again, by their digests. Kept for good.
const VETOED: Table<String, Vetoed> = Table::new("journal.vetoed");
/// Published take-downs and rewordings that the agent has not been told of.
pub(super) const UNTOLD: Table<EntryId, ()> = Table::new("journal.untold");

/// What the operator did about a text.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum VetoKind {
    /// Ended the draft unsent.
    Rejected,
    /// Approved the draft in other words.
    Reworded,
    /// Had it deleted. The entry is that deletion.
    TakenDown,
}

/// The operator's objection.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Veto {
    /// What was done.
    pub kind: VetoKind,
    /// The operator's words, on one line.
    pub reason: Option<String>,
    /// Of the texts that were objected to.
    digests: Vec<String>,
}

#[derive(Serialize, Deserialize)]
struct Vetoed {
    kind: VetoKind,
    reason: Option<String>,
    at: Time,
}

impl Veto {
    pub(crate) fn new(kind: VetoKind, reason: Option<String>, text: Option<&str>) -> Self {
        let text = text.filter(|text| !text.trim().is_empty());
        Self { kind, reason, digests: text.map(text_digest).into_iter().collect() }
    }

    /// An objection to the words of `action`.
    pub(crate) fn of_draft(kind: VetoKind, reason: Option<String>, action: &Action) -> Self {
        let mut veto = Self::new(kind, reason, body(action));
        // A rejected text may come back in other words under its title, while a replaced title may not.
        veto.digests.extend(title_digest(action).filter(|_| kind == VetoKind::Reworded));
        veto
    }

    /// Has its texts refused from now on.
    pub(crate) fn bar(&self, tx: &mut Tx) -> Result<()> {
        for digest in &self.digests {
            let reason = self.reason.clone().or(tx.get(&VETOED, digest)?.and_then(|earlier| earlier.reason));
            tx.put(&VETOED, digest, &Vetoed { kind: self.kind, reason, at: tx.now() })?;
        }
        Ok(())
    }

    /// This objection on top of an `earlier` one, to an entry that now reads as `action`.
    pub(super) fn after(mut self, earlier: Option<Veto>, action: &Action) -> Self {
        self.digests.extend(earlier.into_iter().flat_map(|earlier| earlier.digests));
        if self.kind == VetoKind::Reworded {
            // What the operator left alone, or changed only in its punctuation, is not objected to.
            self.digests.retain(|digest| digests(action).all(|kept| kept != *digest));
        }
        self
    }
}

fn body(action: &Action) -> Option<&str> {
    said::body_of(action).or(action.text())
}

fn title_digest(action: &Action) -> Option<String> {
    action.title().map(|title| format!("title {}", text_digest(title)))
}

fn digests(action: &Action) -> impl Iterator<Item = String> {
    body(action).map(text_digest).into_iter().chain(title_digest(action))
}

/// Called when `entry` has entered a new stage or been objected to, in the same batch.
pub(super) fn enforce(tx: &mut Tx, entry: &Entry) -> Result<()> {
    let Some(veto @ Veto { kind, reason, .. }) = &entry.veto else { return Ok(()) };
    veto.bar(tx)?;
    match (kind, &entry.stage, &entry.action) {
        (VetoKind::Rejected, Stage::NotSent { .. }, Action::Reply { to, .. }) => {
            inbox::update(tx, &entry.platform, &to.id, |item| {
                item.rejection = Some(Rejection { reason: reason.clone() });
                // A reason asks for another try, so the item is worth a session again.
                item.shown_in.take_if(|_| reason.is_some());
            })?;
            Ok(())
        }
        (_, Stage::Published { .. }, _) => tx.put(&UNTOLD, &entry.id, &()),
        _ => Ok(()),
    }
}

/// Refuses a text that the operator has objected to.
pub(crate) fn check(tx: &Tx, action: &Action) -> Result<()> {
    let vetoed = digests(action).find_map(|digest| tx.get(&VETOED, &digest).transpose()).transpose()?;
    let Some(Vetoed { kind, reason, at }) = vetoed else { return Ok(()) };
    let what = match kind {
        VetoKind::Rejected => "rejected this very text",
        VetoKind::Reworded => "replaced this very text or title with their own",
        VetoKind::TakenDown => "took down this very text",
    };
    let reason = reason.map(|reason| format!(" ({reason})")).unwrap_or_default();
    let cause = format!(
        "the operator {what} {} ago{reason}, so it is not accepted again. Nothing was sent",
        span(at, tx.now())
    );
    Err(Failure::new(FailureKind::Vetoed, cause))
}

/// Up to `limit` take-downs and rewordings that are news to the agent. With `tell`, they no longer are.
pub fn untold_vetoes(tx: &mut Tx, limit: usize, tell: bool) -> Result<Vec<Entry>> {
    let mut entries = Vec::new();
    for (id, ()) in tx.scan(&UNTOLD, &()).take(limit).collect::<Result<Vec<_>>>()? {
        entries.extend(tx.get(&JOURNAL, &id)?);
        if tell {
            tx.remove(&UNTOLD, &id);
        }
    }
    Ok(entries)
}
