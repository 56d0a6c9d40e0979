//! Writes the sent log, a file that outlives the store. It gets a line whenever an entry or a restraint (such
//! as a block or a pause) changes, and `replay` reads it back.

use moltkeeper_platforms::{ItemId, PlatformId, Time};
use serde::{Deserialize, Serialize};

use super::Entry;
use super::ledger::{COUNTER, JOURNAL, open_entries};
use super::said::Said;
use super::votes::{self, LoggedAccounts};
use crate::journal::votes::Vote;
use crate::rules::checks::redact_known_formats;
use crate::store::RestraintRow;
use crate::{Durability, Failure, Result, Table, Tx};

/// Past this, the log is written anew from the store, at about half the size.
const MAX_BYTES: u64 = 8 * 1024 * 1024;
/// A new log holds the latest entries up to this size, and besides them the latest votes.
const ENTRY_BYTES: usize = 3 * 1024 * 1024;
/// The size of the restraints in the log when it was last rewritten. A rewrite keeps them all, so the size
/// limit is raised to leave room for them.
const RESTRAINT_BYTES: Table<(), u64> = Table::incidental("sent_log.restraints");

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Line {
    /// The first line. Writes before `since` have been left out.
    Start { since: Option<Time> },
    Entry {
        entry: Box<Entry>,
        /// The outline of its text, if a credential had to be taken out of the entry.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        said: Option<Said>,
    },
    /// Which account is in use on a platform, and the votes of the others. It comes before the entries, so
    /// that replay can give each entry's vote to the right account.
    Ownership(LoggedAccounts),
    /// A block, a request to stop, a pause or any other decision that restrains the agent.
    Restraint(RestraintRow),
    /// A vote is logged for longer than its entry, because voting on the item again could undo it at any
    /// time.
    Vote { platform: PlatformId, id: ItemId, vote: Vote },
}

/// Adds the entry as it now is in the store.
pub(super) fn append(tx: &mut Tx, entry: &Entry) -> Result<()> {
    if needs_rewriting(tx)? {
        return rewrite(tx);
    }
    let line = entry_line(tx, entry.clone())?;
    tx.append_to_sent_log(line)
}

/// Adds the restraints that this batch has set or lifted. Every batch ends with this.
pub(crate) fn append_restraints(tx: &mut Tx) -> Result<()> {
    let changed = tx.take_changed_restraints()?;
    if changed.is_empty() {
        return Ok(());
    }
    tx.set_durability(Durability::Synced);
    if needs_rewriting(tx)? {
        return rewrite(tx);
    }
    changed.into_iter().try_for_each(|row| tx.append_to_sent_log(encode(&Line::Restraint(row))?))
}

fn needs_rewriting(tx: &Tx) -> Result<bool> {
    let Some(bytes) = tx.sent_log_bytes() else { return Ok(true) };
    Ok(bytes > MAX_BYTES && bytes > MAX_BYTES + 2 * tx.get_or_default(&RESTRAINT_BYTES, &())?)
}

/// Replaces the log with what the store holds. The store must have everything that the log has.
pub(crate) fn rewrite(tx: &mut Tx) -> Result<()> {
    let (mut entries, mut bytes, mut oldest) = (Vec::new(), 0, None);
    for row in tx.scan_back(&JOURNAL, &()) {
        let (id, entry) = row?;
        oldest = Some((id, entry.created_at));
        let line = entry_line(tx, entry)?;
        bytes += line.len();
        entries.push(line);
        if bytes > ENTRY_BYTES {
            break;
        }
    }
    let is_left_out = |entry: &Entry| oldest.is_some_and(|(id, _)| entry.id < id);
    for waiting in open_entries(tx)?.into_iter().rev().filter(is_left_out) {
        entries.push(entry_line(tx, waiting)?);
    }
    let since = match oldest {
        Some((id, created_at)) => (id.0 > 1).then_some(created_at),
        None => (tx.counter(COUNTER)? > 0).then(|| tx.now()),
    };
    let mut lines = vec![encode(&Line::Start { since })?];
    for ownership in LoggedAccounts::all(tx)? {
        lines.push(encode(&Line::Ownership(ownership))?);
    }
    lines.extend(entries.into_iter().rev());
    for ((account, id), vote) in votes::latest(tx, |account| account.is_current(tx))? {
        lines.push(encode(&Line::Vote { platform: account.platform, id, vote })?);
    }
    tx.take_changed_restraints()?;
    let restraints = tx.all_restraints()?.into_iter().map(|row| encode(&Line::Restraint(row)));
    let restraints = restraints.collect::<Result<Vec<_>>>()?;
    tx.put(&RESTRAINT_BYTES, &(), &restraints.iter().map(|line| line.len() as u64).sum())?;
    lines.extend(restraints);
    tx.replace_sent_log(lines)
}

/// The log's line for `entry`, with credentials redacted. Its text can hold one with `secrets = "warn"`, or
/// if it is an imported draft.
fn entry_line(tx: &Tx, entry: Entry) -> Result<String> {
    let (action, sent_at) = (entry.action.clone(), entry.last_sent_at.unwrap_or(entry.created_at));
    let line = encode(&Line::Entry { entry: Box::new(entry), said: None })?;
    let redacted = redact_known_formats(&tx.secrets().redact(line.clone()));
    match (redacted != line).then(|| serde_json::from_str(&redacted)) {
        Some(Ok(Line::Entry { entry, .. })) => {
            encode(&Line::Entry { entry, said: Said::of(&action, sent_at) })
        }
        // If it no longer parses, the digits of a credential merely occurred in a number or a time.
        _ => Ok(line),
    }
}

fn encode(line: &Line) -> Result<String> {
    moltkeeper_platforms::stored_json(line).map_err(Failure::storage)
}
