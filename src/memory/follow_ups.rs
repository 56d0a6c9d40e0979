//! What one session leaves for later ones to do. A follow-up stays until it is done.

use std::collections::BTreeSet;

use moltkeeper_actors::records::clock;
use moltkeeper_actors::records::told::{Recipient, Told};
use moltkeeper_actors::{Erasure, Result, Table, Tx};
use moltkeeper_platforms::{Name, PlatformId, Ref, Time, Untrusted};
use serde::{Deserialize, Serialize};

use crate::guidance::{notices, tasks};
use crate::people::forgetting::is_erased;
use crate::render::words;

/// The open follow-ups, by number.
const FOLLOW_UPS: Table<u64, FollowUp> = Table::new("follow_up");
/// How many one `session_end` may add.
pub(crate) const ADDED_AT_ONCE: usize = 20;
pub(crate) const MAX_CHARS: usize = 300;
/// Past this many, the oldest is dropped. The result that dropped it says so, and so does the next briefing.
const KEPT: usize = 200;
const DROPPED_CHARS: usize = 80;
/// One that is due within this many days is shown before those without a date.
const SOON_DAYS: i64 = 7;

/// One thing to do.
#[serde_with::skip_serializing_none]
#[derive(Clone, Serialize, Deserialize)]
struct FollowUp {
    /// What is to be done. It is untrusted, because the agent may have copied it from anyone.
    text: Untrusted,
    /// When it was written.
    at: Time,
    /// When it is to be done.
    due: Option<Time>,
    /// The item that it is about.
    item: Option<Ref>,
    /// Whom it was promised to.
    person: Option<Name>,
    /// Where that person is.
    platform: Option<PlatformId>,
    /// Who was shown it while it was due.
    #[serde(default, skip_serializing_if = "Told::is_empty")]
    shown_in: Told,
}

/// A follow-up as results show it. Its JSON fields are public, and have to stay compatible.
#[derive(Serialize)]
pub(crate) struct OpenFollowUp {
    pub(crate) number: u64,
    #[serde(serialize_with = "words::plain")]
    pub(crate) text: Untrusted,
    pub(crate) created_at: Time,
    pub(crate) due_at: Option<Time>,
    pub(crate) r#ref: Option<Ref>,
    #[serde(serialize_with = "words::name_option")]
    pub(crate) person: Option<Name>,
    #[serde(skip)]
    pub(crate) shown_in: Told,
}

/// What a follow-up says besides its words.
#[derive(Default)]
pub(crate) struct Particulars {
    pub(crate) due: Option<Time>,
    pub(crate) item: Option<Ref>,
    pub(crate) person: Option<(PlatformId, Name)>,
}

impl OpenFollowUp {
    fn new(number: u64, FollowUp { text, at, due, item, person, shown_in, .. }: FollowUp) -> Self {
        Self { number, text, created_at: at, due_at: due, r#ref: item, person, shown_in }
    }

    pub(crate) fn is_due(&self, now: Time) -> bool {
        self.due_at.is_some_and(|due| due <= now)
    }

    /// Says that it was dropped.
    pub(crate) fn dropped_line(&self) -> String {
        let Self { number, text, .. } = self;
        format!("Follow-up {number} was dropped, as only {KEPT} are kept: {}", text.line(DROPPED_CHARS))
    }
}

/// The open follow-ups: first those that are due, then those that soon will be, and then the others, newest
/// first.
pub(crate) fn open(tx: &Tx) -> Result<Vec<OpenFollowUp>> {
    let (mut all, timeline, now) = (Vec::new(), clock::timeline(tx)?, tx.now());
    for row in tx.scan_back(&FOLLOW_UPS, &()) {
        let (number, mut stored) = row?;
        timeline.correct(&mut stored.at);
        all.push(OpenFollowUp::new(number, stored));
    }
    all.sort_by_key(|open| {
        let soon = open.due_at.filter(|due| (*due - now).num_days() < SOON_DAYS);
        (soon.is_none(), !open.is_due(now), soon)
    });
    Ok(all)
}

/// Adds a follow-up. If an open one has the same words for the same person and item, that one gets the new
/// date instead. Returns the follow-up, and any that was dropped to make room.
pub(crate) fn add(
    tx: &mut Tx,
    text: String,
    Particulars { due, item, person }: Particulars,
) -> Result<(OpenFollowUp, Option<OpenFollowUp>)> {
    let all = tx.all(&FOLLOW_UPS)?;
    let (platform, person) = person.unzip();
    let says_no_more = item.is_none() && person.is_none() && due.is_none();
    let is_same = |old: &FollowUp| {
        old.text.reads_as(&text) && (says_no_more || (&old.item, &old.person) == (&item, &person))
    };
    let mut dropped = None;
    let (number, follow_up) = match all.iter().find(|(_, old)| is_same(old)) {
        Some((number, old)) => {
            let due = due.or(old.due);
            let shown_in = if due == old.due { old.shown_in.clone() } else { Told::default() };
            (*number, FollowUp { due, shown_in, ..old.clone() })
        }
        None => {
            dropped = make_room(tx, &all)?;
            let text = Untrusted::new(text);
            let new = FollowUp { text, at: tx.now(), due, item, person, platform, shown_in: Told::default() };
            (tasks::next_number(tx)?, new)
        }
    };
    tx.put(&FOLLOW_UPS, &number, &follow_up)?;
    Ok((OpenFollowUp::new(number, follow_up), dropped))
}

fn make_room(tx: &mut Tx, all: &[(u64, FollowUp)]) -> Result<Option<OpenFollowUp>> {
    let least_pressing = all.iter().min_by_key(|(_, old)| old.due.is_some()).filter(|_| all.len() >= KEPT);
    let Some((number, old)) = least_pressing else { return Ok(None) };
    tx.remove(&FOLLOW_UPS, number);
    let dropped = OpenFollowUp::new(*number, old.clone());
    notices::post(tx, dropped.dropped_line()).map(|()| Some(dropped))
}

/// Ends the follow-ups `numbers`. Returns those of them that were not open.
pub(crate) fn finish(tx: &mut Tx, numbers: Vec<u64>) -> Result<Vec<u64>> {
    let mut not_open = Vec::new();
    for number in BTreeSet::from_iter(numbers) {
        match tx.get(&FOLLOW_UPS, &number)? {
            Some(_) => tx.remove(&FOLLOW_UPS, &number),
            None => not_open.push(number),
        }
    }
    Ok(not_open)
}

/// Records that `recipient` was shown the follow-up `number` while it was due.
pub(crate) fn note_shown(tx: &mut Tx, number: u64, recipient: Recipient) -> Result<()> {
    let Some(mut stored) = tx.get(&FOLLOW_UPS, &number)? else { return Ok(()) };
    stored.shown_in.note(tx, recipient)?;
    tx.put(&FOLLOW_UPS, &number, &stored)
}

/// Removes the follow-ups that were promised to the person whose words are being erased.
pub(super) fn forget(tx: &mut Tx, erasure: &Erasure) -> Result<()> {
    for (number, follow_up) in tx.all(&FOLLOW_UPS)? {
        let platform =
            follow_up.platform.or(follow_up.item.map(|item| item.platform)).or(erasure.platform.clone());
        let is_theirs = match platform {
            Some(platform) => is_erased(tx, erasure, &platform, follow_up.person.as_ref())?,
            None => follow_up.person.is_some_and(|person| person.same_as(&erasure.name)),
        };
        if is_theirs {
            tx.remove(&FOLLOW_UPS, &number);
        }
    }
    Ok(())
}
