//! Brings the records of formats 1 and 2 up to format 3, where restraints have tables of their own and a
//! person is an account. It runs when a store is opened and when a backup is restored.

use moltkeeper_platforms::{ItemId, Moltbook, Name, PlatformId, Time};

use crate::records::blocklist::{Block, BlockKind};
use crate::records::directory::{self, PersonId};
use crate::records::forgetting::{self, Forgetting};
use crate::records::history::{HISTORY, NOTES};
use crate::records::people::{PROFILES, SPEAKERS, STOPS};
use crate::records::stats;
use crate::{FORMAT, Result, Table, Tx};

/// The format that the records have, from format 3 on.
const UPGRADED: Table<(), u32> = Table::new("store.format");

const BLOCKED: Table<String, Option<String>> = Table::new("blocked");
const MUTED: Table<(PlatformId, String), Time> = Table::new("muted");
const FORGOTTEN: Table<String, Time> = Table::new("person.forgotten");
const NAMES: Table<(PlatformId, ItemId), Name> = Table::new("person.name");
const RENAMED: [(&str, &str); 4] = [
    ("pause", "restraint.pause"),
    ("person.stop", "restraint.stop"),
    ("journal.vetoed", "restraint.veto"),
    ("operator.note", "restraint.note"),
];

/// Returns whether the records were of an earlier format.
pub(super) fn run(tx: &mut Tx) -> Result<bool> {
    if tx.get(&UPGRADED, &())?.is_some() {
        return Ok(false);
    }
    RENAMED.into_iter().try_for_each(|(old, new)| tx.rename_table(old, new))?;
    for (platform, name) in known_accounts(tx)? {
        tie_to_account(tx, &platform, &name)?;
    }
    for (name, reason) in take_all(tx, &BLOCKED)? {
        Block { reason, ..Block::new(BlockKind::Blocked, None, Name::new(name), tx.now()) }.put(tx)?;
    }
    for ((platform, name), at) in take_all(tx, &MUTED)? {
        let name = directory::look_up(tx, &platform, &Name::new(&name))?.unwrap_or(Name::new(name));
        Block::new(BlockKind::Muted, Some(platform), name, at).put(tx)?;
    }
    for (name, at) in take_all(tx, &FORGOTTEN)? {
        forgetting::note_carried_out(tx, &Forgetting { platform: None, name: Name::new(name), at })?;
    }
    count_answers(tx)?;
    tx.put(&UPGRADED, &(), &FORMAT).map(|()| true)
}

/// The earlier formats counted answers to our writes and mentions as one. The history tells them apart.
fn count_answers(tx: &mut Tx) -> Result<()> {
    let mut answers = Vec::new();
    for row in tx.scan(&HISTORY, &()) {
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

fn take_all<K: crate::Key, V: serde::de::DeserializeOwned>(
    tx: &mut Tx,
    table: &Table<K, V>,
) -> Result<Vec<(K, V)>> {
    let rows = tx.scan(table, &()).collect::<Result<Vec<_>>>()?;
    rows.iter().for_each(|(key, _)| tx.remove(table, key));
    Ok(rows)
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
    // Their names carry no account.
    take_all(tx, &PROFILES)?;
    Ok(found
        .into_iter()
        .map(|(platform, name, id)| (platform, Name::new(name).with_account(Some(id))))
        .collect())
}

/// An account that was met under two names had two sets of records, which become one.
fn tie_to_account(tx: &mut Tx, platform: &PlatformId, name: &Name) -> Result<()> {
    let is_unclaimed = directory::look_up(tx, platform, &Name::new(name.key()))?.is_none();
    let (old, new) =
        (PersonId { platform: platform.clone(), key: name.key() }, PersonId::enrol(tx, platform, name)?);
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
