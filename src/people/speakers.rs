//! What each person has said about hearing from us: who has addressed us, and who has asked us to stop.

use moltkeeper_actors::{DAY, Result, Table, Tx, journal};
use moltkeeper_platforms::{Directness, ItemId, Name, PlatformId, Remark, Time, later};
use serde::{Deserialize, Serialize};

use super::detect::{Tone, tone};
use super::directory::{self, PersonId};

/// Those who have addressed us.
const SPEAKERS: Table<PersonId, Speaker> = Table::new("person");
/// The requests to stop that are in force.
pub(super) const STOPS: Table<PersonId, Stop> = Table::new("restraint.stop");

/// How many of a person's latest message ids are remembered, so that no message is processed twice.
const MESSAGES_KEPT: usize = 24;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Speaker {
    /// Their latest messages to us.
    pub(crate) messages: Vec<ItemId>,
    /// Their messages that did not ask us to stop. If one of these turns up again as a request, it was
    /// edited.
    harmless: Vec<ItemId>,
    /// When they last said something that would have ended a stop, by the platform's clock.
    reopened_at: Option<Time>,
    /// When we last heard from them, by our own clock.
    heard_at: Option<Time>,
}

/// A request to be left alone.
#[derive(Serialize, Deserialize)]
pub(crate) struct Stop {
    /// Who asked. It is stored here so that they are recognised after a rename even if the table of accounts
    /// is lost.
    #[serde(default)]
    pub(crate) who: Name,
    /// The messages that asked.
    pub(crate) requests: Vec<ItemId>,
    /// When the latest was written, by the platform's clock.
    at: Time,
    /// When we learned of the first request, by our own clock.
    pub(crate) heard_at: Time,
    /// The number of the journal entry that is the one reply we may send to the request.
    pub(crate) last_word: Option<u64>,
    /// If the request was edited into an existing message, the number of the latest journal entry when we
    /// noticed. Replies up to that number were written to the old text, so they do not answer the request.
    #[serde(default)]
    pub(crate) edited_after: Option<u64>,
}

/// Adds everyone who asked us to stop to the directory of accounts, which may lack them after the store was
/// lost.
pub(crate) fn enrol_those_who_stopped_us(tx: &mut Tx) -> Result<()> {
    for (person, stop) in tx.all(&STOPS)? {
        // A restored backup may already know this person under a different `PersonId` than the request is
        // stored under. Then the request is moved to that id.
        let is_taken = directory::look_up(tx, &person.platform, &Name::new(&person.key))?.is_some();
        if !is_taken {
            person.assign_to(tx, &stop.who)?;
        }
        let known_as = PersonId::enrol(tx, &person.platform, &stop.who)?;
        if stop.who.account().is_some() && known_as != person {
            tx.remove(&STOPS, &person);
            tx.put(&STOPS, &known_as, &stop)?;
        }
    }
    Ok(())
}

/// Records a message that was said to us, which may start or end a request to stop. Messages may come in any
/// order, and more than once.
pub(crate) fn hear(tx: &mut Tx, platform: &PlatformId, said: &Remark, directness: Directness) -> Result<()> {
    if said.author.is_unknown() {
        return Ok(());
    }
    let (key, now) = (PersonId::enrol(tx, platform, &said.author)?, tx.now());
    let mut speaker = tx.get_or_default(&SPEAKERS, &key)?;
    let stop = tx.get(&STOPS, &key)?;
    let is_known = speaker.messages.contains(&said.id)
        || stop.as_ref().is_some_and(|stop| stop.requests.contains(&said.id));
    let tone = tone(said.text.raw());
    let was_edited = tone == Tone::Stop && speaker.harmless.contains(&said.id);
    if is_known && !was_edited {
        return Ok(());
    }
    speaker.harmless.retain(|id| *id != said.id);
    if !is_known {
        keep_latest(&mut speaker.messages, said.id.clone());
    }
    speaker.heard_at = Some(now);
    // A time far ahead came from a wrong clock, and must not outrank everything said after it.
    let believed = |at: &Time| *at <= later(now, DAY);
    let at = said.at.filter(|at| believed(at) && !was_edited).unwrap_or(now);
    speaker.reopened_at = speaker.reopened_at.filter(believed);

    if tone == Tone::Stop {
        if was_edited || speaker.reopened_at.is_none_or(|reopened| reopened <= at) {
            // A repeated request is added to the existing `Stop`, so it does not allow us another reply.
            let edited_after = was_edited.then_some(journal::last_id(tx)?.0);
            let (who, requests) = (said.author.clone(), Vec::new());
            let mut stop =
                stop.unwrap_or(Stop { who, requests, at, heard_at: now, last_word: None, edited_after });
            keep_latest(&mut stop.requests, said.id.clone());
            stop.at = Some(stop.at).filter(believed).map_or(at, |earlier| earlier.max(at));
            tx.put(&STOPS, &key, &stop)?;
        }
        return tx.put(&SPEAKERS, &key, &speaker);
    }
    keep_latest(&mut speaker.harmless, said.id.clone());
    // A reply within a day of the request is probably just a retort to our final answer. It ends the stop
    // only if it asks for an answer.
    let is_retort = directness == Directness::Reply
        && stop.as_ref().is_none_or(|stop| believed(&stop.at) && at < later(stop.at, DAY));
    if tone == Tone::Inviting || (tone == Tone::Other && !is_retort) {
        speaker.reopened_at = speaker.reopened_at.max(Some(at));
        // Timestamps can be coarse. A message with the same time as the request counts as later if it turns
        // up only after we have answered the request.
        let is_later = |stop: &Stop| at > stop.at || (at == stop.at && stop.last_word.is_some());
        if stop.is_some_and(|stop| is_later(&stop) || !believed(&stop.at)) {
            tx.remove(&STOPS, &key);
        }
    }
    tx.put(&SPEAKERS, &key, &speaker)
}

fn keep_latest<T>(list: &mut Vec<T>, new: T) {
    list.push(new);
    list.drain(..list.len().saturating_sub(MESSAGES_KEPT));
}

/// The name of the account `id`. If `name` is known, it is recorded for that account. If it is unknown, the
/// name that we have stored is returned, if there is one.
pub(crate) fn identify(tx: &mut Tx, platform: &PlatformId, id: &ItemId, name: &Name) -> Result<Name> {
    if name.is_unknown() {
        return Ok(directory::name_of(tx, platform, id)?.unwrap_or_default());
    }
    let name = name.clone().with_account(name.account().or(Some(id)).cloned());
    directory::meet(tx, platform, &name)?;
    PersonId::enrol(tx, platform, &name).map(|_| name)
}

/// Whether `person` has ever addressed us.
pub(crate) fn has_addressed_us(tx: &Tx, person: &PersonId) -> Result<bool> {
    Ok(tx.get(&SPEAKERS, person)?.is_some())
}

/// Whether `person` has addressed us within the last day.
pub(crate) fn spoke_today(tx: &Tx, person: &PersonId) -> Result<bool> {
    let (heard_at, now) = (tx.get_or_default(&SPEAKERS, person)?.heard_at, tx.now());
    Ok(heard_at.is_some_and(|at| at <= later(now, DAY) && now < later(at, DAY)))
}

/// Whether anyone on `platform` has asked us to stop.
pub(crate) fn anyone_asked_to_stop(tx: &Tx, platform: &PlatformId) -> bool {
    tx.scan(&STOPS, platform).next().is_some()
}
