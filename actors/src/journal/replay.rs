//! Puts back into the store whatever the sent log has and the store lacks.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use moltkeeper_platforms::{Name, PlatformId, Time, later};
use serde::de::IgnoredAny;

use super::change::{Change, announce};
use super::ledger::{self, JOURNAL, KEPT_FOR};
use super::said::Said;
use super::sent_log::{self, Line};
use super::{Entry, EntryId, Event, Stage, open_entries, outcome, votes};
use crate::records::account::{ACCOUNT_STATUS, AccountKey};
use crate::records::loss::{self, LossKind, StoreLoss};
use crate::records::own_account::OwnAccount;
use crate::records::sessions::{self, Ending};
use crate::records::traffic::PACING;
use crate::rules::policy::DAY;
use crate::store::LogContents;
use crate::{FORMAT, Result, Row, Table, Tx};

/// The number of the last line of the sent log that has been compared with the store. It is kept in the
/// store, so a store that falls back to an older state has the later lines compared again.
const CHECKED: Table<(), u64> = Table::incidental("sent_log.checked");

/// The format that the records have, from format 3 on.
const RECORD_FORMAT: Table<(), u32> = Table::incidental("store.format");
const STORE_ID: Table<(), u64> = Table::incidental("store.id");

/// What the sent log gave back.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, serde::Serialize)]
pub struct Replayed {
    /// Writes that the store lacked, or had in an earlier state.
    pub writes: usize,
    /// Votes that it lacked, besides those among the writes.
    pub votes: usize,
    /// Writes that were waiting, and that are never sent because they may have gone out since.
    pub given_up: usize,
    /// Scheduled posts that now wait for approval, because they may have been dropped or moved since.
    pub held: usize,
    /// Whether there was a log, with every line sound.
    pub log_was_sound: bool,
    /// The log does not reach back before this.
    pub log_starts_at: Option<Time>,
}

/// Replays the sent log; called whenever the store is opened. A [`StoreLoss`] is recorded if the store is
/// behind the log, or if it is empty although `was_used` says that this home has had one.
pub(crate) fn check_store(tx: &mut Tx, was_used: bool) -> Result<()> {
    let is_new = tx.rows().next().is_none();
    let (written, checked) = (tx.sent_log_number()?, tx.get_or_default(&CHECKED, &())?);
    let log = tx.read_sent_log(checked)?;
    if is_new && log.last == 0 {
        // Nothing in a new home can be of an earlier format.
        tx.put(&RECORD_FORMAT, &(), &FORMAT)?;
    }
    let was_upgraded = upgrade(tx, &log)?;
    let (mut replayed, _) = replay(tx, &log, was_upgraded)?;
    let behind = log.last > written || replayed.writes + replayed.votes > 0 || (is_new && was_used);
    if behind && log.damaged {
        // A damaged line may have recorded that a waiting write was sent, so waiting writes are given up
        // rather than risk a duplicate.
        distrust_waiting(tx, &mut replayed, |entry| !entry.in_doubt && entry.stage != Stage::Sending)?;
    }
    if behind {
        let kind = if is_new { LossKind::Missing } else { LossKind::RolledBack };
        let Replayed { writes, votes, log_starts_at, .. } = replayed;
        let log_starts_at = if log.last == 0 { Some(tx.now()) } else { log_starts_at };
        loss::note(tx, StoreLoss { kind, noticed_at: tx.now(), writes, votes, log_starts_at })?;
    }
    if behind || was_upgraded || !replayed.log_was_sound || log.last != written {
        start_new_log(tx, &log)?;
    }
    mark_checked(tx)
}

/// Replaces the records with a backup's `rows`, and then replays the sent log. An open entry may have been
/// sent since the backup, so unless an undamaged log has its latest state it ends as `Unsettled`: it is never
/// sent, and still counts as said. A post whose time is still to come is held for the operator instead.
pub fn restore(tx: &mut Tx, rows: &[Row]) -> Result<Replayed> {
    let latest_session = sessions::latest_number(tx)?;
    let mut suspended = tx.all(&ACCOUNT_STATUS)?;
    suspended.retain(|(_, status)| status.suspension.is_some());
    tx.replace_records(rows)?;
    for open in sessions::all_open(tx)? {
        sessions::end(tx, open.number, Ending::CutOff)?;
    }
    sessions::continue_after(tx, latest_session)?;
    for (platform, here) in suspended {
        tx.update(&ACCOUNT_STATUS, &platform, |status| status.suspension = here.suspension)?;
    }
    let log = tx.read_sent_log(0)?;
    let was_upgraded = upgrade(tx, &log)?;
    let (mut replayed, current) = replay(tx, &log, was_upgraded)?;
    let log_was_sound = replayed.log_was_sound;
    distrust_waiting(tx, &mut replayed, |entry| !(log_was_sound && current.contains(&entry.id)))?;
    start_new_log(tx, &log)?;
    mark_checked(tx)?;
    ledger::end_interrupted_sends(tx, None)?;
    loss::clear(tx);
    Ok(replayed)
}

/// Has the features convert the records to the current format, unless that is done already. Returns whether
/// they were asked to.
fn upgrade(tx: &mut Tx, log: &LogContents) -> Result<bool> {
    if tx.get(&RECORD_FORMAT, &())?.is_some() {
        return Ok(false);
    }
    announce(tx, Change::Upgrading { log_lines: &log.lines })?;
    tx.put(&RECORD_FORMAT, &(), &FORMAT).map(|()| true)
}

/// Makes the account of `key` the one in use. If that changes anything, the sent log is rewritten, because it
/// has to say which account later votes belong to.
pub(crate) fn use_account(
    tx: &mut Tx,
    platform: &PlatformId,
    key: &AccountKey,
    name: Option<Name>,
) -> Result<()> {
    if votes::use_account(tx, platform, key, name)? { rewrite_sent_log(tx) } else { Ok(()) }
}

/// Writes the sent log anew from the store, so that it keeps no line about what was removed.
pub fn rewrite_sent_log(tx: &mut Tx) -> Result<()> {
    sent_log::rewrite(tx)?;
    mark_checked(tx)
}

/// A random number that identifies this store. A restored backup keeps it, and a store that starts empty gets
/// another.
pub fn store_id(tx: &Tx) -> Result<Option<u64>> {
    tx.get(&STORE_ID, &())
}

fn start_new_log(tx: &mut Tx, old: &LogContents) -> Result<()> {
    tx.raise_sent_log_number(old.last)?;
    sent_log::rewrite(tx)
}

fn mark_checked(tx: &mut Tx) -> Result<()> {
    if store_id(tx)?.is_none() {
        tx.put(&STORE_ID, &(), &fastrand::u64(..1 << 48))?;
    }
    let number = tx.sent_log_number()?;
    if tx.get(&CHECKED, &())? == Some(number) { Ok(()) } else { tx.put(&CHECKED, &(), &number) }
}

/// Keeps the `chosen` open entries from going out by themselves, and counts them in `replayed`.
fn distrust_waiting(tx: &mut Tx, replayed: &mut Replayed, chosen: impl Fn(&Entry) -> bool) -> Result<()> {
    for entry in open_entries(tx)?.into_iter().filter(chosen) {
        let (event, count) = match entry.awaits_its_time() && entry.scheduled_at() > Some(tx.now()) {
            true => (Event::RestoredEarly, &mut replayed.held),
            false => (Event::Restored, &mut replayed.given_up),
        };
        ledger::record(tx, entry.id, event)?;
        *count += 1;
    }
    Ok(())
}

/// Applies the log's lines to the store. Returns what was put back, and the entries whose latest state the
/// log has.
fn replay(tx: &mut Tx, log: &LogContents, was_upgraded: bool) -> Result<(Replayed, BTreeSet<EntryId>)> {
    let has_start =
        log.first.as_ref().is_some_and(|line| matches!(serde_json::from_str(line), Ok(Line::Start { .. })));
    let mut replayed = Replayed { log_was_sound: has_start && !log.damaged, ..Replayed::default() };
    let mut lines: Vec<Line> = Vec::new();
    for line in &log.lines {
        match serde_json::from_str(line) {
            Ok(line) => lines.push(line),
            // An earlier format had other kinds of line, which the upgrade has read.
            Err(_) if was_upgraded && serde_json::from_str::<IgnoredAny>(line).is_ok() => {}
            Err(_) => replayed.log_was_sound = false,
        }
    }
    // Only an entry's last line counts. After a loss, two entries can have had the same number.
    let mut last_line = HashMap::new();
    for (at, line) in lines.iter().enumerate() {
        if let Line::Entry { entry, .. } = line {
            last_line.insert((entry.id, entry.created_at), at);
        }
    }
    let (known_up_to, is_current) = (tx.counter(ledger::COUNTER)?, log.last >= tx.sent_log_number()?);
    tx.raise_counter(ledger::COUNTER, last_line.keys().map(|(id, _)| id.0).max().unwrap_or(0))?;

    let (mut updated, mut vouched_for, mut votes) = (BTreeSet::new(), BTreeSet::new(), BTreeMap::new());
    for (at, line) in lines.into_iter().enumerate() {
        match line {
            Line::Start { since } => replayed.log_starts_at = since,
            Line::Ownership(ownership) => ownership.put_back(tx)?,
            Line::Restraint(row) => tx.put_back_restraint(row, is_current)?,

            Line::Vote { platform, id, vote } => drop(votes.insert((platform, id), Some(vote))),
            Line::Entry { entry, said } if last_line.get(&(entry.id, entry.created_at)) == Some(&at) => {
                let ours = OwnAccount::of_key(tx, &entry.platform, entry.account.as_ref())?.is_current(tx)?;
                if let Some((id, vote)) = outcome::vote_after(&entry, entry.changed_at).filter(|_| ours) {
                    votes.insert((entry.platform.clone(), id.clone()), vote);
                }
                let is_as_stored = tx.get(&JOURNAL, &entry.id)?.is_some_and(|stored| {
                    (stored.created_at, stored.revision) == (entry.created_at, entry.revision)
                });
                vouched_for.extend((is_current && is_as_stored).then_some(entry.id));
                updated.extend(put_back(tx, *entry, said, known_up_to)?);
            }
            Line::Entry { .. } => {}
        }
    }
    for ((platform, id), vote) in votes {
        let account = OwnAccount::current(tx, &platform)?;
        if let Some(vote) = vote
            && votes::of_account(tx, &account, &id)?
                .is_none_or(|stored| stored.at < vote.at && stored.direction != vote.direction)
        {
            votes::set(tx, &account, &id, Some(vote))?;
            replayed.votes += 1;
        }
    }
    announce(tx, Change::Replayed { was_upgraded })?;
    replayed.writes = updated.len();
    Ok((replayed, &updated | &vouched_for))
}

/// Stores the log's version of `entry`, under a new number if another entry has taken its own. Returns its
/// number in the store, or `None` if nothing had to be put back.
fn put_back(tx: &mut Tx, mut entry: Entry, said: Option<Said>, known_up_to: u64) -> Result<Option<EntryId>> {
    let stored = match tx.get(&JOURNAL, &entry.id)? {
        Some(other) if (other.created_at, &other.platform) != (entry.created_at, &entry.platform) => {
            entry.id = EntryId(tx.next_number(ledger::COUNTER)?);
            None
        }
        // The stored entry is up to date. But sled can lose one page and keep later ones, so its indexes may
        // still be missing.
        Some(stored) if stored.revision >= entry.revision => {
            return Ok(ledger::restore_guards(tx, &stored)?.then_some(stored.id));
        }
        None if entry.id.0 <= known_up_to && later(entry.changed_at, KEPT_FOR) <= tx.now() => {
            return Ok(None);
        }
        stored => stored,
    };
    let newly_sent = entry.attempts > stored.as_ref().map_or(0, |stored| stored.attempts);
    if let Some(sent_at) = entry.last_sent_at.filter(|at| newly_sent && later(*at, DAY) > tx.now()) {
        tx.update(&PACING, &entry.platform, |pacing| pacing.charge_write(entry.action.kind(), sent_at))?;
    }
    let id = entry.id;
    tx.as_of(entry.changed_at, |tx| ledger::put_back(tx, stored, entry, said))?;
    Ok(Some(id))
}
