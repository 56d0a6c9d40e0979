//! Schedules the reading back of published writes, and records whether others can see them. A platform may
//! accept a write and then hide it, for example as spam.

use std::collections::BTreeMap;
use std::time::Duration;

use moltkeeper_platforms::{PlatformId, Sighting, Time, later};
use serde::{Deserialize, Serialize};

use super::ledger::{self, UNREPORTED};
use super::{Entry, EntryId, Event, JOURNAL};
use crate::records::account::Problem;
use crate::records::told::Told;
use crate::rules::policy::DAY;
use crate::{Result, Table, Tx};

const CHECKS: Table<(PlatformId, EntryId), Check> = Table::new("journal.read_back");
const RECENT: Table<PlatformId, Recent> = Table::new("journal.flagged");

/// The wait before each further check. A spam flag can be set long after the write.
const WAITS: [Duration; 3] = [Duration::from_secs(10 * 60), Duration::from_secs(2 * 3_600), DAY];
/// A check that fails is tried again, until this many have failed for one write.
const MAX_FAILURES: u32 = 20;
const RETRY_AFTER: Duration = Duration::from_secs(30 * 60);
/// How many of the latest writes are considered. A problem is reported if most of them, and at least
/// `LEAST_FLAGGED`, are flagged as spam.
const RECENT_WRITES: usize = 10;
const LEAST_FLAGGED: usize = 3;

#[derive(Default, Serialize, Deserialize)]
struct Check {
    at: Time,
    made: usize,
    failures: u32,
}

#[derive(Default, Serialize, Deserialize)]
struct Recent {
    /// Whether each of the latest writes that were read back is flagged.
    flagged: BTreeMap<EntryId, bool>,
    /// Since when most of them have been.
    since: Option<Time>,
    checked_at: Time,
}

impl Recent {
    fn count(&self) -> usize {
        self.flagged.values().filter(|flagged| **flagged).count()
    }
}

/// Schedules a check of `entry`, so that it is read back even if the check right after its publication never
/// finishes.
pub(crate) fn watch(tx: &mut Tx, entry: &Entry) -> Result<()> {
    let check = Check { at: later(tx.now(), WAITS[0]), ..Check::default() };
    tx.put(&CHECKS, &(entry.platform.clone(), entry.id), &check)
}

/// Up to `limit` entries whose next check is due, newest first.
pub(crate) fn due(tx: &Tx, platform: &PlatformId, limit: usize) -> Result<Vec<EntryId>> {
    // A time further off than any wait was set by a wrong clock.
    let is_due = |check: &Check| check.at <= tx.now() || check.at > later(tx.now(), DAY);
    let rows =
        tx.scan_back(&CHECKS, platform).filter(|row| row.as_ref().map_or(true, |(_, check)| is_due(check)));
    rows.take(limit).map(|row| Ok(row?.0.1)).collect()
}

/// The entry, if it is still worth reading back. Otherwise it is checked no more.
pub(crate) fn watched(tx: &mut Tx, platform: &PlatformId, id: EntryId) -> Result<Option<Entry>> {
    let entry = tx.get(&JOURNAL, &id)?.filter(|entry| {
        entry.stage.is_published() && !matches!(entry.sighting, Some(Sighting::OlderItem | Sighting::TooDeep))
    });
    if entry.is_none() {
        tx.remove(&CHECKS, &(platform.clone(), id));
    }
    Ok(entry)
}

/// Sets the time of the next check, after one that `failed` or was made.
pub(crate) fn reschedule(tx: &mut Tx, entry: &Entry, failed: bool) -> Result<()> {
    let key = (entry.platform.clone(), entry.id);
    let Some(mut check) = tx.get(&CHECKS, &key)? else { return Ok(()) };
    check.failures += u32::from(failed);
    check.made += usize::from(!failed);
    let Some(wait) = WAITS.get(check.made).filter(|_| check.failures < MAX_FAILURES) else {
        tx.remove(&CHECKS, &key);
        return Ok(());
    };
    check.at = later(tx.now(), if failed { RETRY_AFTER } else { *wait });
    tx.put(&CHECKS, &key, &check)
}

/// Stores what a check showed. If others cannot see the write, it is listed as unreported until the agent has
/// been told.
pub(crate) fn record(tx: &mut Tx, id: EntryId, sighting: Sighting) -> Result<Entry> {
    let (entry, changed) = ledger::record(tx, id, Event::Seen(sighting))?;
    if !changed {
        return Ok(entry);
    }
    match entry.unseen() {
        Some(_) => tx.put(&UNREPORTED, &id, &Told::default())?,
        None => tx.remove(&UNREPORTED, &id),
    }
    let now = tx.now();
    tx.update(&RECENT, &entry.platform, |recent| {
        recent.flagged.insert(id, sighting == Sighting::Spam);
        if recent.flagged.len() > RECENT_WRITES {
            recent.flagged.pop_first();
        }
        let most = recent.count() >= LEAST_FLAGGED && 2 * recent.count() > recent.flagged.len();
        (recent.since, recent.checked_at) = (most.then(|| recent.since.unwrap_or(now)), now);
    })?;
    Ok(entry)
}

/// The problem to report if most recent writes are flagged as spam. It lapses after a week in which no check
/// showed anything new.
pub(crate) fn problem(tx: &Tx, platform: &PlatformId) -> Result<Option<Problem>> {
    let recent = tx.get_or_default(&RECENT, platform)?;
    let (flagged, writes) = (recent.count(), recent.flagged.len());
    let remedy =
        "Read what the agent has been writing, have it write less, and ask the platform's moderators";
    Ok(recent.since.filter(|_| later(recent.checked_at, 7 * DAY) > tx.now()).map(|since| Problem {
        platform: platform.clone(),
        kind: "flagged_as_spam".into(),
        since,
        problem: format!("{flagged} of our last {writes} writes are flagged as spam, so few can see them"),
        remedy: remedy.into(),
    }))
}
