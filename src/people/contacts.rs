//! How often we have written to each person, and whether we may again.
//!
//! A write is recorded here when it passes its checks, and the sender checks it again before each attempt to
//! send it. Each record names its journal entry, so that a retry is not counted twice and a write that was
//! never sent is not counted at all.

use moltkeeper_actors::journal::{self, Entry, EntryId, Place, Reached, Role, Stage};
use moltkeeper_actors::records::clock;
use moltkeeper_actors::{DAY, Result, Table, Tx};
use moltkeeper_platforms::{ItemId, Locator, Name, PlatformId, Remark, Shape, Time, later};
use serde::{Deserialize, Serialize};

use super::directory::PersonId;
use super::pruning::remove_some;
use super::speakers::{STOPS, Stop};
use crate::settings::conduct::Conduct;

/// The last day's writes to each person.
const CONTACTS: Table<PersonId, Vec<Contact>> = Table::new("person.contacts");

#[derive(Serialize, Deserialize)]
struct Contact {
    entry: EntryId,
    at: Time,
    place: Option<Place>,
}

/// A `Recipient` for each person whom `entry` would reach.
pub(crate) fn recipients<'a>(reached: &'a Reached, entry: &'a Entry) -> impl Iterator<Item = Recipient<'a>> {
    reached.people.iter().map(move |(person, role)| Recipient {
        entry,
        person,
        role: *role,
        place: reached.place.as_ref(),
        answers: reached.answers.as_ref().filter(|_| *role == Role::Addressee),
    })
}

/// Counts `entry`, which has passed every check, towards the caps of those whom it notifies.
pub(crate) fn count(reached: &Reached, tx: &mut Tx, entry: &Entry) -> Result<()> {
    counted(reached, entry).try_for_each(|recipient| recipient.note(tx))
}

/// Counts an entry that was recovered from the sent log, so that losing the store does not reset the daily
/// caps.
pub(super) fn count_again(tx: &mut Tx, entry: &Entry) -> Result<()> {
    let Some(reached) = &entry.reached else { return Ok(()) };
    counted(reached, entry).try_for_each(|recipient| recipient.note_contact(tx))
}

/// The recipients whose daily caps `entry` counts towards. Only a post or a reply counts, and only towards
/// those whom it notifies.
fn counted<'a>(reached: &'a Reached, entry: &'a Entry) -> impl Iterator<Item = Recipient<'a>> {
    recipients(reached, entry)
        .filter(|one| one.role != Role::Unresolved && one.entry.action.kind().is_speech())
}

/// Removes the records of a few people to whom we have not written for a day.
pub(super) fn prune(tx: &mut Tx) -> Result<()> {
    let timeline = clock::timeline(tx)?;
    remove_some(tx, &CONTACTS, |_, contacts| contacts.iter().all(|one| timeline.has_passed(one.at, DAY)))
}

/// Why writing to a person is limited or forbidden.
#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(tag = "reason", rename_all = "snake_case")]
pub(crate) enum Restraint {
    /// They asked us to stop.
    AskedToStop {
        /// Whether we may still send the one reply that is allowed to a request to stop.
        last_word_left: bool,
    },
    /// They have had as many replies from us as one day allows.
    Capped {
        /// The number of replies that the cap allows.
        replies: u32,
        /// Whether only this thread or room is closed.
        in_thread: bool,
        /// When the next one may go. `None` if the cap is zero.
        until: Option<Time>,
    },
}

impl Restraint {
    /// Whether a reply would be refused.
    pub(crate) fn forbids_reply(self) -> bool {
        self != Self::AskedToStop { last_word_left: true }
    }
}

/// One person whom a write would reach.
pub(crate) struct Recipient<'a> {
    pub(crate) entry: &'a Entry,
    /// The person's name. An [unknown](Name::is_unknown) name stands for everyone in one thread whose name
    /// could not be found out.
    pub(crate) person: &'a Name,
    pub(crate) role: Role,
    pub(crate) place: Option<&'a Place>,
    /// The item of theirs that the write answers.
    pub(crate) answers: Option<&'a ItemId>,
}

impl Recipient<'_> {
    /// The restraint that follows from this person's request to stop, if one is in force.
    pub(crate) fn stop(&self, tx: &Tx, conduct: &Conduct) -> Result<Option<Restraint>> {
        let person = PersonId::of(tx, &self.entry.platform, self.person)?;
        let Some(stop) = standing_stop(tx, conduct, &person)? else { return Ok(None) };
        // The one reply that is still allowed must answer the request itself. A draft that was written before
        // the request does not.
        let answers_it = match self.answers {
            _ if stop.edited_after >= Some(self.entry.id.0) => false,
            Some(item) => stop.requests.contains(item),
            None => self.place == Some(&Place::Room) && self.entry.created_at >= stop.heard_at,
        };
        let is_ours = stop.last_word == Some(self.entry.id.0);
        let last_word_left = is_ours || (answers_it && !has_had_last_word(tx, &stop)?);
        Ok(Some(Restraint::AskedToStop { last_word_left }))
    }

    /// The request to stop or the daily cap that limits this write, if any. A request to stop is returned
    /// even if this write is the one reply that it allows.
    pub(crate) fn restraint(&self, tx: &mut Tx, conduct: &Conduct) -> Result<Option<Restraint>> {
        let stop = self.stop(tx, conduct)?;
        if stop.is_some() || !self.entry.action.kind().is_speech() {
            return Ok(stop);
        }
        let contacts = current_contacts(tx, &PersonId::of(tx, &self.entry.platform, self.person)?)?;
        capped(tx, conduct, &contacts, self.person, self.place, self.entry.id)
    }

    fn note(&self, tx: &mut Tx) -> Result<()> {
        let person = PersonId::of(tx, &self.entry.platform, self.person)?;
        if let Some(mut stop) = tx.get(&STOPS, &person)? {
            stop.last_word = Some(self.entry.id.0);
            tx.put(&STOPS, &person, &stop)?;
        }
        self.note_contact(tx)
    }

    fn note_contact(&self, tx: &mut Tx) -> Result<()> {
        let (person, entry) = (PersonId::enrol(tx, &self.entry.platform, self.person)?, self.entry.id);
        let mut contacts = tx.get_or_default(&CONTACTS, &person)?;
        let timeline = clock::timeline(tx)?;
        contacts.retain(|contact| contact.entry != entry && !timeline.has_passed(contact.at, DAY));
        contacts.push(Contact { entry, at: tx.now(), place: self.place.cloned() });
        tx.put(&CONTACTS, &person, &contacts)
    }
}

/// The rule that would limit a new reply to `item`, if any.
pub(crate) fn restraint_on_reply(
    tx: &mut Tx,
    conduct: &Conduct,
    (platform, shape): (&PlatformId, Shape),
    item: &Locator,
    Remark { author, id, parent, .. }: &Remark,
) -> Result<Option<Restraint>> {
    let key = PersonId::of(tx, platform, author)?;
    if let Some(stop) = standing_stop(tx, conduct, &key)? {
        let last_word_left = stop.requests.contains(id) && !has_had_last_word(tx, &stop)?;
        return Ok(Some(Restraint::AskedToStop { last_word_left }));
    }
    let contacts = current_contacts(tx, &key)?;
    let place = match (shape, parent) {
        (Shape::Stream, _) => Place::Room,
        // A microblog item's locator does not name its thread. If the item answers a reply of ours, use the
        // thread that we recorded for that reply.
        (Shape::Microblog, Some(parent)) => {
            let ours = journal::own(tx, platform, parent)?.map(|own| own.entry);
            let contact = contacts.iter().find(|contact| Some(contact.entry) == ours);
            contact.and_then(|contact| contact.place.clone()).unwrap_or(Place::Thread(parent.clone()))
        }
        _ => Place::Thread(item.root().clone()),
    };
    capped(tx, conduct, &contacts, author, Some(&place), EntryId(u64::MAX))
}

/// The only people on `platform` for whom [`restraint_on_reply`] can find a rule. `None` if a cap of zero holds for all.
pub(crate) fn possibly_restrained(
    tx: &Tx,
    conduct: &Conduct,
    platform: &PlatformId,
) -> Result<Option<Vec<PersonId>>> {
    let lowest_cap =
        conduct.daily_replies_per_person.min(conduct.daily_replies_per_person_in_thread) as usize;
    let mut people = tx.scan(&STOPS, platform).keys().collect::<Result<Vec<_>>>()?;
    for row in tx.scan(&CONTACTS, platform) {
        let (person, contacts) = row?;
        let today = contacts.iter().filter(|contact| tx.now() < later(contact.at, DAY)).count();
        people.extend((today >= lowest_cap).then_some(person));
    }
    Ok((lowest_cap > 0).then_some(people))
}

fn standing_stop(tx: &Tx, conduct: &Conduct, key: &PersonId) -> Result<Option<Stop>> {
    Ok(tx.get(&STOPS, key)?.filter(|_| conduct.honour_stop_requests))
}

fn has_had_last_word(tx: &Tx, stop: &Stop) -> Result<bool> {
    let Some(entry) = stop.last_word else { return Ok(false) };
    Ok(journal::find(tx, EntryId(entry))?.is_none_or(|entry| !reached_nobody(&entry)))
}

fn reached_nobody(entry: &Entry) -> bool {
    entry.parts.is_empty()
        && matches!(entry.stage, Stage::NotSent { .. } | Stage::Stranded | Stage::ChallengeFailed { .. })
}

/// Our writes to this person in the last day. One that is dated in the future, by a wrong clock, is moved to
/// the present so that it counts for a day at most.
fn current_contacts(tx: &mut Tx, key: &PersonId) -> Result<Vec<Contact>> {
    let (mut contacts, now) = (tx.get_or_default(&CONTACTS, key)?, tx.now());
    contacts.retain(|contact| now < later(contact.at, DAY));
    if contacts.iter().any(|contact| contact.at > now) {
        contacts.iter_mut().for_each(|contact| contact.at = contact.at.min(now));
        tx.put(&CONTACTS, key, &contacts)?;
    }
    Ok(contacts)
}

/// The daily cap that the entry `next` would exceed, if any. An unsent entry counts against `next` only if it
/// was made earlier.
fn capped(
    tx: &Tx,
    conduct: &Conduct,
    contacts: &[Contact],
    person: &Name,
    place: Option<&Place>,
    next: EntryId,
) -> Result<Option<Restraint>> {
    let (overall, in_thread) = (conduct.daily_replies_per_person, conduct.daily_replies_per_person_in_thread);
    if contacts.len() < overall.min(in_thread) as usize {
        return Ok(None);
    }
    let mut counted = Vec::new();
    for contact in contacts.iter().filter(|contact| contact.entry != next) {
        let counts = match journal::find(tx, contact.entry)? {
            Some(Entry { stage, parts, .. }) if stage.is_unsent() && parts.is_empty() => contact.entry < next,
            entry => !entry.is_some_and(|entry| reached_nobody(&entry)),
        };
        counted.extend(counts.then_some(contact));
    }
    counted.sort_by_key(|contact| contact.at);
    let over = |replies: u32, in_thread: bool| {
        let mut within = counted.iter().filter(|contact| !in_thread || contact.place.as_ref() == place);
        let excess = within.clone().count().checked_sub(replies as usize)?;
        let until = within.nth(excess).map(|contact| later(contact.at, DAY));
        Some(Restraint::Capped { replies, in_thread, until })
    };
    let across_threads = over(overall, false).filter(|_| !person.is_unknown());
    Ok(across_threads.or_else(|| place.and_then(|_| over(in_thread, true))))
}
