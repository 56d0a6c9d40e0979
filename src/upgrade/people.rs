//! Converts the records on people. Up to format 2 a person was identified by name and not by account, and
//! blocks, pauses and vetoes were not in `restraint.` tables.

use moltkeeper_actors::records::pause::{self, Pauses};
use moltkeeper_actors::{Result, Table, Tx};
use moltkeeper_platforms::{ItemId, Moltbook, Name, PlatformId, Time};
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::{tables, take_all};
use crate::memory::history;
use crate::people::accounts::{Client, read_typed};
use crate::people::blocks::{self, Block, BlockKind};
use crate::people::directory::{self, PersonId};
use crate::people::forgetting::{self, Forgetting};
use crate::people::notes::PersonNote;
use crate::people::speakers::{Speaker, Stop};
use crate::tracking::stats;

const BLOCKED: Table<String, Option<String>> = Table::new("blocked");
const MUTED: Table<(PlatformId, String), Time> = Table::new("muted");
const FORGOTTEN: Table<String, Time> = Table::new("person.forgotten");
const NAMES: Table<(PlatformId, ItemId), Name> = Table::new("person.name");
const STOPS: Table<PersonId, Stop> = Table::new("restraint.stop");
const SPEAKERS: Table<PersonId, Speaker> = Table::new("person");
const NOTES: Table<PersonId, Vec<PersonNote>> = Table::new("person.notes");
const PROFILES: Table<(PlatformId, String), IgnoredAny> = Table::new("person.profile");
const RENAMED: [(&str, &str); 4] = [
    ("pause", "restraint.pause"),
    ("person.stop", "restraint.stop"),
    ("journal.vetoed", "restraint.veto"),
    ("operator.note", "restraint.note"),
];

pub(super) fn upgrade(tx: &mut Tx) -> Result<()> {
    RENAMED.into_iter().try_for_each(|(old, new)| tables::rename(tx, old, new))?;
    for (platform, name) in known_accounts(tx)? {
        tie_to_account(tx, &platform, &name)?;
    }
    for (name, reason) in take_all(tx, &BLOCKED)? {
        Block { reason, ..Block::new(BlockKind::Blocked, None, Name::new(name), tx.now()) }.put(tx)?;
    }
    for ((platform, name), at) in take_all(tx, &MUTED)? {
        let name = directory::as_typed(tx, &platform, &Name::new(name))?;
        Block::new(BlockKind::Muted, Some(platform), name, at).put(tx)?;
    }
    for (name, at) in take_all(tx, &FORGOTTEN)? {
        forgetting::note_carried_out(tx, &Forgetting { platform: None, name: Name::new(name), at })?;
    }
    count_answers(tx)
}

/// The earlier formats counted answers to our writes and mentions as one. The history tells them apart.
fn count_answers(tx: &mut Tx) -> Result<()> {
    let mut answers = Vec::new();
    for row in history::oldest_first(tx) {
        let (_, text) = row?;
        let Some(item) = text.locator.as_ref().filter(|_| !text.ours && !text.canned) else { continue };
        if stats::answers_a_write(tx, &text.platform, item, text.parent.as_ref())? {
            answers.push((text.platform, text.channel, text.person));
        }
    }
    answers.into_iter().try_for_each(|(platform, channel, author)| {
        stats::count(tx, &platform, channel.as_ref(), author.as_ref(), |earned| earned.answers += 1)
    })
}

/// The accounts that the old records reveal, the surest evidence first. They may have been renamed since.
fn known_accounts(tx: &mut Tx) -> Result<Vec<(PlatformId, Name)>> {
    // The id of a Bluesky post holds its author's.
    let author =
        |post: &ItemId| post.as_str().strip_prefix("at://")?.split('/').next()?.parse::<ItemId>().ok();
    let mut found = Vec::new();
    for row in tx.scan(&STOPS, &()) {
        let (person, stop) = row?;
        found.extend(stop.requests.last().and_then(author).map(|id| (person.platform, person.key, id)));
    }
    for row in tx.scan(&SPEAKERS, &()) {
        let (person, speaker) = row?;
        found.extend(speaker.messages.first().and_then(author).map(|id| (person.platform, person.key, id)));
    }
    for ((platform, id), name) in take_all(tx, &NAMES)? {
        // Other platforms' ids were those of a profile, which are not what a person is known by.
        if id.as_str().starts_with("did:") || platform.as_str() == Moltbook::ID {
            found.push((platform, name.raw().to_owned(), id));
        }
    }
    // The stored profiles are dropped, because their names carry no account id.
    take_all(tx, &PROFILES)?;
    let account = |(platform, name, id)| (platform, Name::new(name).with_account(Some(id)));
    Ok(found.into_iter().map(account).collect())
}

/// Moves the request to stop and the notes that were kept under `name` to its account. If the account was met
/// under two names, their notes are merged.
fn tie_to_account(tx: &mut Tx, platform: &PlatformId, name: &Name) -> Result<()> {
    let is_unclaimed = directory::look_up(tx, platform, &Name::new(name.key()))?.is_none();
    let old = PersonId { platform: platform.clone(), key: name.key() };
    let new = PersonId::enrol(tx, platform, name)?;
    if !is_unclaimed {
        return Ok(());
    }
    directory::meet(tx, platform, name)?;
    if let Some(mut stop) = tx.get(&STOPS, &old)? {
        stop.who = name.clone();
        tx.remove(&STOPS, &old);
        tx.put(&STOPS, &new, &stop)?;
    }
    if let Some(notes) = tx.get(&NOTES, &old)?.filter(|_| old != new) {
        tx.remove(&NOTES, &old);
        tx.update(&NOTES, &new, |all| {
            all.extend(notes);
            all.sort_by_key(|note| note.at);
        })?;
    }
    Ok(())
}

/// The kinds of line that only a sent log of format 2 has.
#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum OldLine {
    Forgotten { name: String, at: Time },
    Pauses(Pauses),
}

/// Puts back the pauses and the orders to forget that an old sent log has.
pub(super) fn replay(tx: &mut Tx, log_lines: &[String]) -> Result<()> {
    log_lines.iter().filter_map(|line| serde_json::from_str(line).ok()).try_for_each(|line| match line {
        OldLine::Forgotten { name, at } => {
            Forgetting { platform: None, name: Name::new(name), at }.put(tx).map(drop)
        }
        OldLine::Pauses(logged) => pause::change(tx, |pauses| *pauses = logged),
    })
}

/// Converts the blocks for which format 2 stored a profile's address as if it were a name. Only the
/// platforms' `clients` can recognise such an address.
pub(super) fn read_blocked_addresses(tx: &mut Tx, clients: &[Client]) -> Result<()> {
    let is_bare_name = |block: &Block| block.platform.is_none() && block.accounts.is_empty();
    for block in blocks::all(tx)?.into_iter().filter(is_bare_name) {
        if let Ok((platform @ Some(_), name)) = read_typed(clients, "", block.name.raw()) {
            block.remove(tx);
            Block { reason: block.reason, ..Block::new(block.kind, platform, name, block.at) }.put(tx)?;
        }
    }
    Ok(())
}
