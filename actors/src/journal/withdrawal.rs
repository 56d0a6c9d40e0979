//! What a deletion means for the writes that are still open: none of them may bring the item back,
//! or add to a chain that has lost a part.

use moltkeeper_platforms::{Action, Locator, PlatformId, Receipt, Untrusted};
use serde::{Deserialize, Serialize};

use super::ledger::{self, JOURNAL};
use super::{Abandonment, Entry, Event, Stage, Veto, VetoKind, copies, corrections, outcome};
use crate::records::account::AccountKey;
use crate::rules::policy::DAY;
use crate::{Result, Tx};

/// Why no further request is made for an entry. A later variant overrides an earlier one.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Withdrawal {
    /// Its answer was lost, and we then deleted an item that the journal does not know. That item may have
    /// been this write, which a retry would bring back.
    MayBeDeleted,
    /// It is a chain whose later parts were forbidden, or of which a part was deleted. Or it is a copy of a post
    /// that was taken down.
    Stopped,
    /// The operator took it down, so a part that turns up later is deleted too.
    TakenDown,
}

/// Withdraws the `open` entries that a deletion affects. Returns whether any changed.
pub(super) fn apply(tx: &mut Tx, open: &[Entry]) -> Result<bool> {
    let mut changed = false;
    for deletion in open.iter().filter(|entry| entry.stage != Stage::Held) {
        let Action::Delete { target, .. } = &deletion.action else { continue };
        for write in open.iter().filter(|write| write.platform == deletion.platform) {
            changed |= follow_deletion(tx, write, target)?;
        }
    }
    for chain in open.iter().filter(|entry| !entry.parts.is_empty()) {
        if outcome::standing_parts(tx, chain)?.len() < chain.parts.len() {
            changed |= ledger::record(tx, chain.id, Event::Withdraw(Withdrawal::Stopped))?.1;
        }
        if chain.withdrawn >= Some(Withdrawal::Stopped)
            && matches!(chain.stage, Stage::Held | Stage::Queued { .. })
        {
            changed |= ledger::record(tx, chain.id, Event::Abandon(Abandonment::PartDeleted))?.1;
        }
    }
    Ok(changed)
}

fn follow_deletion(tx: &mut Tx, write: &Entry, target: &Locator) -> Result<bool> {
    let is_lost = write.stage.is_unknown() && write.action.kind().is_speech();
    let event = match write.destination() {
        _ if write.parts.contains(target) => Event::Withdraw(Withdrawal::Stopped),
        Some(place) if is_lost && place == target => Event::Found(Receipt::published(target.clone())),
        None if is_lost && !outcome::is_ours(tx, &write.platform, &target.id)? => {
            Event::Withdraw(Withdrawal::MayBeDeleted)
        }
        _ => return Ok(false),
    };
    Ok(ledger::record(tx, write.id, event)?.1)
}

/// Gives the words of an item of ours, if they are still kept. The journal itself lets them go after 90 days.
pub type WordsOf = fn(&Tx, &PlatformId, &Locator) -> Result<Option<Untrusted>>;

/// Journals the operator's deletion of `item` and of the other parts of its chain, and has their words
/// refused from now on. The checks on the agent's writes are skipped. Returns the new entries, of which there
/// are none if every part is deleted already.
pub(crate) fn take_down(
    tx: &mut Tx,
    (platform, account): (&PlatformId, &AccountKey),
    item: &Locator,
    mut veto: Veto,
    words_of: WordsOf,
) -> Result<Vec<Entry>> {
    let mut origin = outcome::own(tx, platform, &item.id)?.map(|own| own.entry);
    for write in ledger::age(tx)?.iter().filter(|write| write.platform == *platform) {
        if origin.is_none() && has_made(write, item, &veto) {
            ledger::record(tx, write.id, Event::Found(Receipt::published(item.clone())))?;
            origin = Some(write.id);
        }
        follow_deletion(tx, write, item)?;
        if veto.words.is_none() && ledger::get(tx, write.id)?.withdrawn == Some(Withdrawal::MayBeDeleted) {
            veto.extend_to(&write.action);
        }
    }
    let mut parts = outcome::whole_chain(tx, platform, item)?;
    let origin = origin.map(|id| tx.get(&JOURNAL, &id)).transpose()?.flatten();
    let may_land_again = origin.as_ref().is_some_and(|origin| origin.may_land_again(tx.now()));
    if let Some(origin) = origin {
        veto.extend_to(&origin.action);
        for copy in copies::copies_of(tx, &origin)? {
            if copy.announcement() == origin.announcement() {
                veto.extend_to(&copy.action);
            }
            stop(tx, &copy, &veto)?;
        }
        ledger::record(tx, origin.id, Event::Withdraw(Withdrawal::TakenDown))?;
        // The request that made the item is still under way, so the item is not yet among the parts.
        if let Some(first) = origin.parts.first().filter(|_| !origin.parts.contains(item)) {
            parts.splice(..0, outcome::whole_chain(tx, platform, first)?);
        }
    }
    for part in &parts {
        for correction in corrections::waiting_for(tx, platform, &part.locator)? {
            stop(tx, &correction, &veto)?;
        }
    }
    let words = parts.iter().map(|part| words_of(tx, platform, &part.locator)).collect::<Result<Vec<_>>>()?;
    words.iter().flatten().for_each(|words| veto.extend_to_text(words.raw()));
    veto.words = words.into_iter().next().flatten().or(veto.words);
    veto.bar(tx)?;
    let mut deletions = Vec::new();
    for part in parts.into_iter().filter(|part| !part.deleted) {
        // The agent is told of the whole once, with its first words.
        let veto = if deletions.is_empty() { veto.shortened() } else { Veto::untold(VetoKind::TakenDown) };
        let deletion = order(tx, platform, Some(account.clone()), Action::delete(part.locator), veto)?;
        if may_land_again {
            order_again(tx, &deletion)?;
        }
        deletions.push(deletion);
    }
    ledger::age(tx).map(|_| deletions)
}

/// Journals the operator's removal of our repost of `item`, which is not reposted again.
pub(crate) fn take_down_repost(
    tx: &mut Tx,
    (platform, account): (&PlatformId, &AccountKey),
    item: Locator,
    reason: Option<String>,
) -> Result<Entry> {
    let repost = Action::repost(item.clone(), false);
    let veto = Veto::of_draft(VetoKind::TakenDown, reason, &repost);
    veto.bar(tx)?;
    if let Some(waiting) = ledger::last_repost(tx, platform, &item)?
        && waiting.action == repost
        && waiting.stage.is_unsent()
    {
        stop(tx, &waiting, &veto)?;
    }
    order(tx, platform, Some(account.clone()), Action::repost(item, true), veto)
}

/// Keeps a copy or a correction of what is taken down from going out, unless it has already.
fn stop(tx: &mut Tx, entry: &Entry, takedown: &Veto) -> Result<()> {
    if !entry.is_wholly_unsent() {
        return ledger::record(tx, entry.id, Event::Withdraw(Withdrawal::Stopped)).map(drop);
    }
    let veto = Veto::of_draft(VetoKind::Rejected, takedown.reason.clone(), &entry.action);
    ledger::record(tx, entry.id, Event::Abandon(Abandonment::Rejected(veto))).map(drop)
}

/// Whether `item` was made by a request of `write` whose answer has not come. It is matched by its id if we
/// chose that in advance, and otherwise by the words in `veto`.
fn has_made(write: &Entry, item: &Locator, veto: &Veto) -> bool {
    let is_unanswered = matches!(write.stage, Stage::Sending | Stage::Unknown { .. });
    let is_the_same = match write.destination() {
        Some(place) => place == item,
        None => veto.is_about(&write.next_write()),
    };
    is_unanswered && write.action.kind().is_speech() && is_the_same
}

/// Called when `chain` has one more published part. If the operator has taken the chain down, that part is
/// deleted too.
pub(super) fn part_turned_up(tx: &mut Tx, chain: &Entry) -> Result<()> {
    let Some(part) = chain.parts.last().filter(|_| chain.withdrawn == Some(Withdrawal::TakenDown)) else {
        return Ok(());
    };
    let deletion = Action::delete(part.clone());
    let is_the_same =
        |open: &Entry| open.is_takedown() && !open.is_second_deletion && open.action == deletion;
    if ledger::open_entries(tx)?.iter().any(is_the_same) {
        return Ok(());
    }
    order(tx, &chain.platform, chain.account.clone(), deletion, Veto::untold(VetoKind::TakenDown)).map(drop)
}

/// Repeats `deletion` later. Where we choose an item's id, a request that lands late would make the item anew.
fn order_again(tx: &mut Tx, deletion: &Entry) -> Result<()> {
    let again = ledger::insert(tx, &deletion.platform, deletion.action.clone(), DAY, |entry| {
        (entry.account, entry.approved_at) = (deletion.account.clone(), deletion.approved_at);
        entry.veto = Some(Veto::untold(VetoKind::TakenDown));
        (entry.is_second_deletion, entry.acknowledged) = (true, true);
        let why = "it is deleted once more, in case an unanswered request brings it back".into();
        entry.stage = Stage::Queued { why, not_before: entry.earliest() };
    });
    again.map(drop)
}

/// Journals one removal, in place of any of the same item that still waits.
fn order(
    tx: &mut Tx,
    platform: &PlatformId,
    account: Option<AccountKey>,
    action: Action,
    veto: Veto,
) -> Result<Entry> {
    let now = tx.now();
    for waiting in ledger::open_entries_on(tx, platform)? {
        if waiting.action == action && !waiting.is_second_deletion {
            let why = "the operator has ordered the same deletion".into();
            ledger::record(tx, waiting.id, Event::Acknowledge)?;
            ledger::record(tx, waiting.id, Event::Abandon(Abandonment::Blocked(why)))?;
        }
    }
    ledger::insert(tx, platform, action, DAY, |entry| {
        (entry.account, entry.approved_at, entry.veto) = (account, Some(now), Some(veto));
    })
}
