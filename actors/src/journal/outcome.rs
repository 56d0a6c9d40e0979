//! What a write's outcome means for the engine's own records: our items, our votes and the account's status.

use moltkeeper_platforms::{Action, ItemId, Locator, PlatformId, Time};
use serde::{Deserialize, Serialize};

use super::change::{Change, announce};
use super::ledger::{self, REPLIED};
use super::votes::{self, Vote};
use super::{Entry, EntryId, Event, JOURNAL, Stage, corrections};
use crate::records::account::ACCOUNT_STATUS;
use crate::records::own_account::OwnAccount;
use crate::{KeyStart, Result, Table, Tx};

/// Everything of ours that a platform holds, by its id there. Kept for good.
pub(crate) const OWN: Table<(PlatformId, ItemId), Own> = Table::new("own");

/// A post or reply of ours.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Own {
    /// Its journal entry. Entries are pruned, so this one may no longer exist.
    pub entry: EntryId,
    /// When the platform took it.
    pub at: Time,
    /// Once it is published: a number that orders the parts of one chain.
    #[serde(default, rename = "history", skip_serializing_if = "Option::is_none")]
    position: Option<u64>,
    /// Whether we have deleted it, which can happen before it is published.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub deleted: bool,
}

/// The post or reply of ours with this id, if the journal knows one.
pub fn own(tx: &Tx, platform: &PlatformId, id: &ItemId) -> Result<Option<Own>> {
    tx.get(&OWN, &(platform.clone(), id.clone()))
}

/// Up to `limit` of our recent items whose ids begin with `start`.
pub fn own_items_starting(tx: &Tx, platform: &PlatformId, start: &str, limit: usize) -> Result<Vec<Locator>> {
    let mut found = Vec::new();
    for row in tx.scan(&OWN, &(platform.clone(), KeyStart(start.into()))).take(limit) {
        found.extend(tx.get(&JOURNAL, &row?.1.entry)?.and_then(|entry| entry.locator));
    }
    Ok(found)
}

/// Whether the journal knows the item `id` as a post or reply of ours.
pub fn is_ours(tx: &Tx, platform: &PlatformId, id: &ItemId) -> Result<bool> {
    Ok(own(tx, platform, id)?.is_some())
}

/// The entry that made our item `id`, while it is kept.
pub fn maker_of(tx: &Tx, platform: &PlatformId, id: &ItemId) -> Result<Option<Entry>> {
    own(tx, platform, id)?.map_or(Ok(None), |own| tx.get(&JOURNAL, &own.entry))
}

pub(super) fn is_deleted(tx: &Tx, platform: &PlatformId, item: &Locator) -> Result<bool> {
    Ok(own(tx, platform, &item.id)?.is_some_and(|own| own.deleted))
}

/// The published parts of the chain `entry` that we have not deleted.
pub(crate) fn standing_parts(tx: &Tx, entry: &Entry) -> Result<Vec<Locator>> {
    let mut standing = Vec::new();
    for part in &entry.parts {
        if !is_deleted(tx, &entry.platform, part)? {
            standing.push(part.clone());
        }
    }
    Ok(standing)
}

/// One part of a chain, or an item that is in none.
pub struct Part {
    /// Where it is.
    pub locator: Locator,
    /// Whether we have deleted it.
    pub deleted: bool,
}

/// The published parts, in order, of the chain that `item` is in. Any other item is its own only part.
pub fn whole_chain(tx: &Tx, platform: &PlatformId, item: &Locator) -> Result<Vec<Part>> {
    let mut places = Vec::new();
    if let Some(Own { entry, .. }) = own(tx, platform, &item.id)? {
        match tx.get(&JOURNAL, &entry)? {
            Some(entry) => places = entry.parts,
            // The entry has been pruned, so the parts are collected from our items, which keep its number and
            // their order.
            None => {
                let mut parts = Vec::new();
                for row in tx.scan(&OWN, platform) {
                    let ((_, id), own) = row?;
                    parts.extend((own.entry == entry).then(|| (own.at, own.position, Locator::top(id))));
                }
                parts.sort_by_key(|(at, number, _)| (*at, *number));
                places.extend(parts.into_iter().map(|(_, _, place)| place));
            }
        }
    }
    if !places.contains(item) {
        places = vec![item.clone()];
    }
    let part = |locator: Locator| Ok(Part { deleted: is_deleted(tx, platform, &locator)?, locator });
    places.into_iter().map(part).collect()
}

/// Called when `entry` has entered a new stage, in the same batch.
pub(super) fn entered(tx: &mut Tx, entry: &Entry) -> Result<()> {
    (0..entry.parts.len()).try_for_each(|index| part_published(tx, entry, index))?;
    if entry.is_chain() && entry.stage.went_out() {
        return Ok(());
    }
    write_entered(tx, entry)
}

/// Records a part of a chain, unless that is done. Only the first counts as a post or a reply.
fn part_published(tx: &mut Tx, entry: &Entry, index: usize) -> Result<()> {
    if own(tx, &entry.platform, &entry.parts[index].id)?.is_some_and(|own| own.position.is_some()) {
        return Ok(());
    }
    let part = Entry {
        action: entry.part(index),
        locator: entry.parts.get(index).cloned(),
        stage: Stage::Published { existed: false },
        // A later part replies to our own post, so what was prepared for it names us as the addressee. Only
        // what was prepared for the first part is passed on.
        prepared: entry.prepared.clone().filter(|_| entry.parts.len() == 1 && entry.stage.is_queued()),
        ..entry.clone()
    };
    if index == 0 {
        return write_entered(tx, &part);
    }
    note_own(tx, &part)?;
    announce(tx, Change::Published(&part))
}

/// Notes the item that `entry` has made, if it has.
fn note_own(tx: &mut Tx, entry: &Entry) -> Result<()> {
    let Some(locator) = entry.locator.as_ref().filter(|_| entry.action.kind().is_speech()) else {
        return Ok(());
    };
    let (key, at) = ((entry.platform.clone(), locator.id.clone()), tx.now());
    let known = tx.get(&OWN, &key)?.unwrap_or(Own { entry: entry.id, at, position: None, deleted: false });
    // A platform can answer a write with the id of an older item. That item stays linked to the entry
    // that made it.
    if known.entry != entry.id {
        return Ok(());
    }
    let place = entry.parts.iter().position(|part| part == locator).unwrap_or(0) as u64;
    let position = known.position.or(entry.stage.is_published().then_some(place));
    let deleted = known.deleted || entry.stage == Stage::Deleted;
    tx.put(&OWN, &key, &Own { entry: entry.id, at, position, deleted })
}

fn write_entered(tx: &mut Tx, entry: &Entry) -> Result<()> {
    let (platform, now) = (&entry.platform, tx.now());
    note_own(tx, entry)?;
    if let Some((id, vote)) = vote_after(entry, now) {
        // The vote is stored under the account that sent it, because replaying the sent log also brings back votes
        // of accounts that are no longer in use.
        let account = OwnAccount::of_key(tx, platform, entry.account.as_ref())?;
        votes::set(tx, &account, id, vote)?;
    }
    match entry.stage {
        Stage::Published { .. } => published(tx, entry),
        Stage::Stranded | Stage::ChallengeFailed { .. } => tx.update(&ACCOUNT_STATUS, platform, |status| {
            status.failed_challenges = status.failed_challenges.saturating_add(1);
            status.last_failed_challenge = Some(now);
        }),
        _ => Ok(()),
    }
}

/// If `entry` is a vote that ended `at` that time and changed our vote on its item: the item, and our vote on it now.
pub(super) fn vote_after(entry: &Entry, at: Time) -> Option<(&ItemId, Option<Vote>)> {
    let Action::Vote { id, direction, .. } = &entry.action else { return None };
    let vote = |in_doubt| Some(Vote { direction: *direction, at, in_doubt });
    match entry.stage {
        Stage::Published { .. } => Some((id, vote(false))),
        Stage::Unsettled => Some((id, vote(true))),
        Stage::VoteRemoved => Some((id, None)),
        _ => None,
    }
}

fn published(tx: &mut Tx, entry: &Entry) -> Result<()> {
    let platform = &entry.platform;
    if entry.challenged {
        tx.update(&ACCOUNT_STATUS, platform, |status| status.failed_challenges = 0)?;
    }
    match &entry.action {
        Action::Reply { to, .. } => tx.put(&REPLIED, &(platform.clone(), to.id.clone()), &entry.id)?,
        Action::Delete { target, .. } => deleted(tx, platform, target)?,
        _ => {}
    }
    announce(tx, Change::Published(entry))
}

fn deleted(tx: &mut Tx, platform: &PlatformId, target: &Locator) -> Result<()> {
    let Some(own) = own(tx, platform, &target.id)? else { return Ok(()) };
    tx.put(&OWN, &(platform.clone(), target.id.clone()), &Own { deleted: true, ..own })?;
    if let Some(entry) = tx.get(&JOURNAL, &own.entry)?
        && standing_parts(tx, &entry)?.is_empty()
    {
        ledger::record(tx, own.entry, Event::Deleted)?;
    }
    corrections::make_due(tx, platform, target)
}
