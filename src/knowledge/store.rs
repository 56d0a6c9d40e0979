//! The stored patterns. Every change goes through [`Library`], which keeps the index and the limits.

use std::collections::{BTreeMap, BTreeSet};

use moltkeeper_actors::{Failure, Result, Table, Tx};
use moltkeeper_platforms::Time;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use unicode_normalization::UnicodeNormalization;

use super::id::PatternId;
use super::pattern::{Content, Exposure, Pattern, Source};
use super::quarantine::{Hold, Room, Sender, Shares};

/// The most patterns that are kept: the agent's own and those that it validated. Quarantine has a separate
/// limit.
pub(crate) const MAX_KEPT: usize = 1_000;

const KEPT: Table<u64, Pattern> = Table::new("pattern");
const QUARANTINED: Table<u64, Pattern> = Table::new("pattern.quarantined");
/// One row for each record of the two tables, so that a change reads no other pattern's text.
const INDEX: Table<u64, IndexRow> = Table::new("pattern.card");
/// The fingerprints of what the agent removed, which no peer or import brings back.
const REMOVED: Table<u64, Time> = Table::new("pattern.removed");
/// An imported id above this is not kept, so that no file can use up the counter.
const MAX_IMPORTED_ID: u64 = 1_000_000;
const IDS: &str = "pattern";
const REVISION: &str = "pattern.revision";

/// Fingerprints of a pattern's title and text, and its place in quarantine.
#[derive(Serialize, Deserialize)]
struct IndexRow {
    title: u64,
    text: u64,
    hold: Option<Hold>,
}

impl IndexRow {
    fn of(pattern: &Pattern) -> Self {
        let fingerprint =
            |text: &str| Sha256::digest(text).iter().take(8).fold(0, |sum, byte| sum << 8 | u64::from(*byte));
        let title = pattern.content.title_key();
        let text = format!("{title}\n{}", pattern.content.description.raw().nfc());
        Self { title: fingerprint(&title), text: fingerprint(&text), hold: pattern.hold().cloned() }
    }
}

/// A number that stands for a pattern's title and text.
pub(crate) fn fingerprint(pattern: &Pattern) -> u64 {
    IndexRow::of(pattern).text
}

/// The patterns outside quarantine, oldest first.
pub(crate) fn kept(tx: &Tx) -> Result<Vec<Pattern>> {
    tx.scan(&KEPT, &()).values().collect()
}

/// The [`kept`] patterns and those in quarantine, each oldest first.
pub(crate) fn all(tx: &Tx) -> Result<(Vec<Pattern>, Vec<Pattern>)> {
    let mut patterns = tx.scan(&QUARANTINED, &()).values().collect::<Result<Vec<_>>>()?;
    patterns.retain(|pattern| pattern.hold().is_some_and(|hold| !hold.has_lapsed(tx.now())));
    Ok((kept(tx)?, patterns))
}

pub(crate) fn find(tx: &Tx, id: PatternId) -> Result<Pattern> {
    let stored = tx.get(&KEPT, &id.0)?.or(tx.get(&QUARANTINED, &id.0)?);
    let current = stored.filter(|pattern| pattern.hold().is_none_or(|hold| !hold.has_lapsed(tx.now())));
    current.ok_or_else(|| Failure::not_found(format!("there is no pattern {id}")))
}

/// How many of the [`kept`] patterns wait to be shared.
pub(crate) fn private_count(tx: &Tx) -> Result<usize> {
    Ok(kept(tx)?.iter().filter(|pattern| pattern.exposure == Exposure::Private).count())
}

/// A number that changes whenever [`kept`] does.
pub(crate) fn revision(tx: &Tx) -> Result<u64> {
    tx.counter(REVISION)
}

/// What became of a new pattern.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Admission {
    Added(PatternId),
    Known(PatternId),
    /// The agent has removed this very text before.
    Unwanted,
    NoRoom,
}

/// What became of a peer's patterns.
#[derive(Default, Serialize)]
pub(crate) struct Intake {
    pub(crate) added: Vec<PatternId>,
    pub(crate) known: usize,
    pub(crate) no_room: usize,
}

/// The patterns, open for change within one batch.
pub(crate) struct Library<'t, 'a> {
    tx: &'t mut Tx<'a>,
    rows: BTreeMap<PatternId, IndexRow>,
    by_title: BTreeSet<(u64, PatternId)>,
    shares: Shares,
}

impl<'t, 'a> Library<'t, 'a> {
    /// Loads the index, and drops the patterns that have waited in quarantine for too long.
    pub(crate) fn open(tx: &'t mut Tx<'a>) -> Result<Self> {
        let rows = tx.all(&INDEX)?;
        let mut library =
            Self { tx, rows: BTreeMap::new(), by_title: BTreeSet::new(), shares: Shares::default() };
        for (number, row) in rows {
            let lapsed = row.hold.as_ref().is_some_and(|hold| hold.has_lapsed(library.tx.now()));
            library.index(PatternId(number), row);
            if lapsed {
                library.discard(PatternId(number))?;
            }
        }
        Ok(library)
    }

    fn kept_count(&self) -> usize {
        self.rows.len() - self.shares.total()
    }

    /// Adds a pattern of the agent's.
    pub(crate) fn add(&mut self, mut pattern: Pattern) -> Result<Admission> {
        if let Some(refusal) = self.refusal_to_keep(&IndexRow::of(&pattern)) {
            return Ok(refusal);
        }
        pattern.id = PatternId(self.tx.next_number(IDS)?);
        self.store(&pattern).map(Admission::Added)
    }

    /// Quarantines what is new among a peer's patterns.
    pub(crate) fn receive(
        &mut self,
        sender: &Sender,
        source: &Source,
        offered: Vec<Content>,
    ) -> Result<Intake> {
        let (mut intake, now) = (Intake::default(), self.tx.now());
        for content in offered {
            let hold = Hold { sender: sender.clone(), since: now };
            match self.admit(Pattern::quarantined(source.clone(), content, hold), None)? {
                Admission::Added(id) => intake.added.push(id),
                Admission::Known(_) | Admission::Unwanted => intake.known += 1,
                Admission::NoRoom => intake.no_room += 1,
            }
        }
        Ok(intake)
    }

    /// Adds imported patterns. Each keeps the id that it had, unless that id was already given out here or an
    /// earlier pattern of the list has taken it.
    pub(crate) fn import(&mut self, patterns: Vec<(Option<PatternId>, Pattern)>) -> Result<Vec<Admission>> {
        let unused = self.tx.counter(IDS)? + 1..=MAX_IMPORTED_ID;
        let wanted = patterns.iter().filter_map(|(wanted, _)| *wanted);
        let mut reserved: BTreeSet<_> = wanted.filter(|id| unused.contains(&id.0)).collect();
        self.tx.raise_counter(IDS, reserved.last().map_or(0, |highest| highest.0))?;
        let admit =
            |(wanted, pattern): (Option<_>, _)| self.admit(pattern, wanted.and_then(|id| reserved.take(&id)));
        patterns.into_iter().map(admit).collect()
    }

    /// Adds a pattern that was written elsewhere, under the id `reserved` or a new one.
    fn admit(&mut self, mut pattern: Pattern, reserved: Option<PatternId>) -> Result<Admission> {
        let row = IndexRow::of(&pattern);
        if self.tx.get(&REMOVED, &row.text)?.is_some() {
            return Ok(Admission::Unwanted);
        }
        let refusal = match &row.hold {
            Some(hold) => self.make_room(&row, &hold.sender)?,
            None => self.refusal_to_keep(&row),
        };
        if let Some(refusal) = refusal {
            return Ok(refusal);
        }
        pattern.id = reserved.map_or_else(|| self.tx.next_number(IDS).map(PatternId), Ok)?;
        self.store(&pattern).map(Admission::Added)
    }

    /// Makes room in quarantine for `row`, or returns why it is not admitted. Two senders may hold the same
    /// title, so that the first cannot keep a better text out. A stranger's pattern is not refused as a
    /// repeat of a private one, since that would tell them that the private one exists.
    fn make_room(&mut self, row: &IndexRow, sender: &Sender) -> Result<Option<Admission>> {
        let repeats = |other: &IndexRow| {
            other.text == row.text || other.hold.as_ref().is_none_or(|hold| hold.sender == *sender)
        };
        for (id, other) in self.same_title(row).filter(|(_, other)| repeats(other)) {
            let is_hidden = matches!(sender, Sender::Stranger(_))
                && other.hold.is_none()
                && find(self.tx, id)?.exposure == Exposure::Private;
            if !is_hidden {
                return Ok(Some(Admission::Known(id)));
            }
        }
        match self.shares.room_for(sender) {
            Room::Full => return Ok(Some(Admission::NoRoom)),
            Room::Instead(id) => self.discard(id)?,
            Room::Free => {}
        }
        Ok(None)
    }

    /// Changes a pattern's confidence, exposure or remarks.
    pub(crate) fn change(&mut self, id: PatternId, change: impl FnOnce(&mut Pattern)) -> Result<Pattern> {
        let mut pattern = find(self.tx, id)?;
        let was_quarantined = pattern.hold().is_some();
        change(&mut pattern);
        if was_quarantined && pattern.hold().is_none() {
            match self.refusal_to_keep(&IndexRow::of(&pattern)) {
                Some(Admission::Known(kept)) => {
                    let cause = format!("{kept} has that title; remove it first");
                    return Err(Failure::not_allowed(cause));
                }
                Some(_) => return Err(full()),
                None => {}
            }
        }
        self.discard(id)?;
        self.store(&pattern)?;
        Ok(pattern)
    }

    /// Lowers each pattern's confidence as if patterns went stale after `stale_days`. Returns how many were
    /// lowered.
    pub(crate) fn age(&mut self, stale_days: u32) -> Result<usize> {
        let (mut lowered, now) = (0, self.tx.now());
        for pattern in kept(self.tx)? {
            let ceiling = pattern.ceiling(now, stale_days);
            if ceiling < pattern.confidence(now) {
                self.change(pattern.id, |pattern| pattern.granted = ceiling)?;
                lowered += 1;
            }
        }
        Ok(lowered)
    }

    pub(crate) fn remove(&mut self, id: PatternId) -> Result<()> {
        let (row, now) = (IndexRow::of(&find(self.tx, id)?), self.tx.now());
        self.tx.put(&REMOVED, &row.text, &now)?;
        self.discard(id)
    }

    /// Drops all quarantined patterns and returns how many. Unlike a removed pattern, these may be offered
    /// again.
    pub(crate) fn empty_quarantine(&mut self) -> Result<usize> {
        let held: Vec<_> =
            self.rows.iter().filter(|(_, row)| row.hold.is_some()).map(|(id, _)| *id).collect();
        held.iter().try_for_each(|id| self.discard(*id))?;
        Ok(held.len())
    }

    fn refusal_to_keep(&self, row: &IndexRow) -> Option<Admission> {
        match self.same_title(row).find(|(_, other)| other.hold.is_none()) {
            Some((id, _)) => Some(Admission::Known(id)),
            None => (self.kept_count() >= MAX_KEPT).then_some(Admission::NoRoom),
        }
    }

    fn same_title(&self, row: &IndexRow) -> impl Iterator<Item = (PatternId, &IndexRow)> + use<'_, 't, 'a> {
        let range = (row.title, PatternId(0))..=(row.title, PatternId(u64::MAX));
        self.by_title.range(range).filter_map(|(_, id)| Some((*id, self.rows.get(id)?)))
    }

    /// Storing a kept pattern drops any quarantined pattern that has the same title.
    fn store(&mut self, pattern: &Pattern) -> Result<PatternId> {
        let (row, number) = (IndexRow::of(pattern), pattern.id.0);
        if row.hold.is_some() {
            self.tx.put(&QUARANTINED, &number, pattern)?;
        } else {
            let rivals = self.same_title(&row).filter(|(_, other)| other.hold.is_some());
            let rivals: Vec<_> = rivals.map(|(id, _)| id).collect();
            rivals.into_iter().try_for_each(|id| self.discard(id))?;
            self.tx.put(&KEPT, &number, pattern)?;
            self.tx.next_number(REVISION)?;
        }
        self.tx.put(&INDEX, &number, &row)?;
        self.index(pattern.id, row);
        Ok(pattern.id)
    }

    fn index(&mut self, id: PatternId, row: IndexRow) {
        if let Some(hold) = &row.hold {
            self.shares.add(&hold.sender, id);
        }
        self.by_title.insert((row.title, id));
        self.rows.insert(id, row);
    }

    fn discard(&mut self, id: PatternId) -> Result<()> {
        let Some(row) = self.rows.remove(&id) else { return Ok(()) };
        self.by_title.remove(&(row.title, id));
        self.tx.remove(&INDEX, &id.0);
        if let Some(hold) = row.hold {
            self.shares.remove(&hold.sender, id);
            self.tx.remove(&QUARANTINED, &id.0);
        } else {
            self.tx.remove(&KEPT, &id.0);
            self.tx.next_number(REVISION)?;
        }
        Ok(())
    }
}

pub(crate) fn full() -> Failure {
    Failure::limit(format!("{MAX_KEPT} patterns are kept already; remove some with knowledge_prune"))
}
