//! What each person has said about hearing from us, and what their profile says.

use moltkeeper_platforms::{Directness, Introduction, ItemId, Name, PlatformId, Remark, Time, later};
use serde::{Deserialize, Serialize};

use super::directory::{self, PersonId};
use super::stats::AUTHORS;
use crate::rules::people::{Tone, refuses_bots, tone};
use crate::rules::policy::{DAY, HOUR};
use crate::{Result, Table, Tx};

/// Those who have addressed us.
pub(crate) const SPEAKERS: Table<PersonId, Speaker> = Table::new("person");
/// The requests to stop that stand.
pub(crate) const STOPS: Table<PersonId, Stop> = Table::new("restraint.stop");
/// What looking up each [name](Name::key) showed.
pub(crate) const PROFILES: Table<(PlatformId, String), KnownProfile> = Table::new("person.profile");

/// The counter that numbers the journal's entries.
pub(crate) const ENTRY_COUNTER: &str = "journal";
/// How many of a person's latest messages are remembered, so that none is heard twice.
const MESSAGES_KEPT: usize = 24;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Speaker {
    /// Their latest messages to us.
    pub(crate) messages: Vec<ItemId>,
    /// Those of them that did not ask us to stop, by which an edit that does is recognised.
    harmless: Vec<ItemId>,
    /// When they last said something that would have ended a stop, by the platform's clock.
    reopened_at: Option<Time>,
    /// When we last heard from them, by our own clock.
    heard_at: Option<Time>,
}

impl Speaker {
    pub(crate) fn spoke_today(&self, now: Time) -> bool {
        self.heard_at.is_some_and(|at| at <= later(now, DAY) && now < later(at, DAY))
    }
}

/// A request to be left alone.
#[derive(Serialize, Deserialize)]
pub(crate) struct Stop {
    /// Who asked, so that a store which has lost its directory still knows them after a rename.
    #[serde(default)]
    pub(crate) who: Name,
    /// The messages that asked.
    pub(crate) requests: Vec<ItemId>,
    /// When the latest was written, by the platform's clock.
    at: Time,
    /// When we learned of the first request, by our own clock.
    pub(crate) heard_at: Time,
    /// The number of the journal entry that is our one answer.
    pub(crate) last_word: Option<u64>,
    /// If the request was edited into a message: the number of the latest journal entry then. A reply
    /// up to that one answers the old words.
    #[serde(default)]
    pub(crate) edited_after: Option<u64>,
}

impl Stop {
    /// The request once the journal's `entry` has answered it.
    pub(crate) fn answered_by(self, entry: u64) -> Self {
        Self { last_word: Some(entry), ..self }
    }
}

/// Has the directory know everyone who asked us to stop, as it may not after the store was lost.
pub(crate) fn enrol_those_who_stopped_us(tx: &mut Tx) -> Result<()> {
    for (person, stop) in tx.scan(&STOPS, &()).collect::<Result<Vec<_>>>()? {
        // A backup may know them already, under another id than a store that began anew gave them.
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

/// Takes in something that was said to us. Messages may come in any order, and more than once.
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
            // Asking again earns no further last word.
            let edited_after = was_edited.then_some(tx.counter(ENTRY_COUNTER)?);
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
    // A retort to our last word is not of their own accord, unless it asks for more.
    let is_retort = directness == Directness::Reply
        && stop.as_ref().is_none_or(|stop| believed(&stop.at) && at < later(stop.at, DAY));
    if tone == Tone::Inviting || (tone == Tone::Other && !is_retort) {
        speaker.reopened_at = speaker.reopened_at.max(Some(at));
        // Where clocks are coarse, what turns up only after our last word came after the request.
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

/// The name of the account `id`. A known `name` is remembered, and an unknown one filled in if it can be.
pub(crate) fn identify(tx: &mut Tx, platform: &PlatformId, id: &ItemId, name: &Name) -> Result<Name> {
    if name.is_unknown() {
        return Ok(directory::name_of(tx, platform, id)?.unwrap_or_default());
    }
    let name = name.clone().with_account(name.account().or(Some(id)).cloned());
    directory::meet(tx, platform, &name)?;
    PersonId::enrol(tx, platform, &name).map(|_| name)
}

/// Whether `name` has ever addressed us.
pub(crate) fn has_addressed_us(tx: &Tx, platform: &PlatformId, name: &Name) -> Result<bool> {
    let key = PersonId::of(tx, platform, name)?;
    Ok(tx.get(&SPEAKERS, &key)?.is_some() || tx.get_or_default(&AUTHORS, &key)?.earned.replies > 0)
}

/// What a look at a profile showed. The bio itself is not kept.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct KnownProfile {
    pub(crate) at: Time,
    /// The name as the platform spells it, or `None` if it knows no such account.
    pub(crate) name: Option<Name>,
    pub(crate) id: Option<ItemId>,
    pub(crate) refuses_bots: bool,
    pub(crate) follows_us: bool,
}

impl KnownProfile {
    pub(crate) fn new(found: Option<Introduction>, at: Time) -> Self {
        let Some(found) = found else { return Self { at, ..Self::default() } };
        Self {
            at,
            refuses_bots: found.texts.iter().any(|text| refuses_bots(text.raw())),
            follows_us: found.follows_us,
            name: Some(found.name),
            id: found.id,
        }
    }

    pub(crate) fn is_fresh(&self, now: Time) -> bool {
        self.at <= now && now < later(self.at, HOUR)
    }
}
