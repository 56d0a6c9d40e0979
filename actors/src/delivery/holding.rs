//! Decides which writes wait for the operator's approval, because of the mode or because a feature says so.
//!
//! The sender asks before every request, so it makes no difference how a write came to be in the outbox, or what
//! the settings were then.

use crate::journal::{Entry, EntryId, Event, HoldReason, Reached, Stage, ledger, with_waiting_copies};
use crate::records::account::same_account;
use crate::{Mode, PlatformHandle, Result, Tx};

/// Why `entry` goes out on `platform` only once the operator has approved it. Empty if it needs no approval, as far
/// as can be told without a request.
pub fn hold_reasons(tx: &Tx, platform: &PlatformHandle, entry: &Entry) -> Result<Vec<HoldReason>> {
    if !matches!(entry.stage, Stage::Scheduled { .. } | Stage::Queued { .. }) {
        return Ok(entry.hold_reasons());
    }
    let mut found = reasons(tx, platform, platform.policy().mode, entry, None)?;
    if let Some(author) = entry.account.as_ref().filter(|_| platform.spec().missing_setting.is_none())
        && !same_account(tx, &entry.platform, author, platform.account_key())?
    {
        found.push(HoldReason::OtherAccount);
    }
    Ok(found)
}

/// Why the next request of `entry` needs approval, for a caller in `mode`. `reached` holds the people whom the write
/// reaches, if they have just been looked up. Otherwise those recorded for its first request are used.
fn reasons(
    tx: &Tx,
    platform: &PlatformHandle,
    mode: Mode,
    entry: &Entry,
    reached: Option<&Reached>,
) -> Result<Vec<HoldReason>> {
    if entry.approved_at.is_some() {
        return Ok(Vec::new());
    }
    let nobody = Reached::default();
    let reached = reached.or(entry.reached.as_ref()).unwrap_or(&nobody);
    // A dry run has a mode of its own, and still learns what the owner's would do.
    let approves_all = [mode, platform.policy().mode].contains(&Mode::Approve);
    let mut found = Vec::from_iter(approves_all.then_some(HoldReason::Mode));
    for feature in platform.features().iter() {
        found.extend(feature.hold_reasons(tx, platform, entry, reached)?);
    }
    found.extend(entry.held_for.iter().filter(|reason| reason.is_lasting()));
    Ok(found)
}

/// Why an `entry` that is only being tried out would be held, if this call made it.
pub(super) async fn would_be_held_for(
    platform: &PlatformHandle,
    entry: Entry,
    reached: Option<Reached>,
) -> Result<Vec<HoldReason>> {
    let on = platform.clone();
    platform.state().read(move |tx| reasons(tx, &on, on.call().mode(), &entry, reached.as_ref())).await
}

/// Holds `entry` if it needs approval, and then returns it as it now is. One of unknown outcome keeps that stage,
/// but is returned too, since it must not be sent again.
pub(super) fn hold_if_needed(
    tx: &mut Tx,
    platform: &PlatformHandle,
    entry: &Entry,
    reached: Option<&Reached>,
) -> Result<Option<Entry>> {
    match reasons(tx, platform, platform.call().mode(), entry, reached)? {
        found if found.is_empty() => Ok(None),
        found if found == entry.hold_reasons() => ledger::get(tx, entry.id).map(Some),
        found => Ok(Some(ledger::record(tx, entry.id, Event::Hold(found))?.0)),
    }
}

/// Holds every copy that waits with the entry `id` if one of them is held, so that none is public before the
/// operator has decided. A copy that is approved already stays so.
pub(super) fn hold_together(tx: &mut Tx, id: EntryId) -> Result<()> {
    let copies = with_waiting_copies(tx, id)?;
    if copies.iter().any(|copy| copy.stage == Stage::Held) {
        for copy in copies.iter().filter(|copy| copy.stage != Stage::Held) {
            ledger::record(tx, copy.id, Event::Hold(vec![HoldReason::Announcement]))?;
        }
    }
    Ok(())
}

/// Holds an `entry` that the agent has just edited, if its new words need approval. One that is held stays so
/// whatever they are, because the operator may be deciding on it. `change` is the reason that it then gets.
pub(super) fn after_edit(
    tx: &mut Tx,
    platform: &PlatformHandle,
    entry: Entry,
    reached: Option<&Reached>,
    change: HoldReason,
) -> Result<Entry> {
    match hold_if_needed(tx, platform, &entry, reached)? {
        Some(held) => Ok(held),
        None if entry.stage == Stage::Held && entry.account.is_some() => {
            Ok(ledger::record(tx, entry.id, Event::Hold(vec![change]))?.0)
        }
        None => Ok(entry),
    }
}
