//! Works on the outbox, the entries that are still open after the call that made them: listing, retrying,
//! editing, dropping, and sending in the background.

use std::time::Duration;

use moltkeeper_platforms::{ActionKind, Time, later};

use super::preflight::LEAST_TIME;
use super::{Checked, WriteReport, holding, listen, release_due};
use crate::handles::sender::{Task, Trigger};
use crate::journal::ledger::{self, UNREPORTED};
use crate::journal::{Abandonment, Entry, EntryId, Event, HoldReason, Reached, Stage, schedule, veto};
use crate::records::told::{self, Recipient, Repeat};
use crate::{Circuit, Failure, FailureKind, Mode, PlatformHandle, Platforms, Result, State, Tx};

/// Which entries a pass over the outbox tries.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Pass {
    /// Those whose time has come. One that only an agent's call can send also counts if the call can wait for
    /// its time.
    Due,
    /// Of those, only the ones that need an agent's call. They are what waits behind a challenge.
    AfterChallenge,
    /// All, also those that are backing off. Limits and suspensions still hold.
    All,
}

/// The outbox, oldest first, after expiring what is due.
pub async fn waiting(state: &State) -> Result<Vec<Entry>> {
    state.write(ledger::age).await
}

/// Up to `limit` entries that ended unpublished and are news to `recipient`, and whether there are more.
/// They are noted as shown to it.
pub async fn tell_unreported(
    state: &State,
    recipient: Recipient,
    repeat: Repeat,
    limit: usize,
) -> Result<(Vec<Entry>, bool)> {
    let told = state.write(move |tx| {
        let (ids, more) = told::tell(tx, &UNREPORTED, recipient, repeat, limit)?;
        Ok((ids.into_iter().map(|id| ledger::get(tx, id)).collect::<Result<_>>()?, more))
    });
    told.await
}

/// Tries one entry now. An unknown one is looked for, and sent again only if it is still absent
/// ten minutes after it left. A scheduled one keeps its time.
pub async fn retry(platforms: &Platforms, id: EntryId) -> Result<WriteReport> {
    let (mut entry, platform) = find(platforms, id).await?;
    if entry.awaits_its_time() {
        release_due(&platform).await?;
        entry = find(platforms, id).await?.0;
    }
    listen(&platform, entry, Task::Send(Trigger::Retry)).await
}

/// Tries a platform's entries in order, at its pace. It ends at the first challenge or failure, or when the
/// call has no time for another.
pub async fn drain(platform: &PlatformHandle, pass: Pass) -> Result<Vec<WriteReport>> {
    let trigger = if pass == Pass::All { Trigger::Flush } else { Trigger::Repeat };
    let mut reports = Vec::new();
    release_due(platform).await?;
    for entry in waiting(platform.state()).await? {
        let needs_agent = needs_agent(platform, &entry);
        let is_due = due_at(&entry)
            .is_some_and(|due| due <= platform.now() || (needs_agent && platform.would_wait_until(due)));
        let chosen = match pass {
            Pass::Due => is_due,
            Pass::AfterChallenge => is_due && needs_agent,
            Pass::All => !matches!(entry.stage, Stage::Held | Stage::Scheduled { .. }),
        };
        if entry.platform != *platform.id() || !chosen {
            continue;
        }
        if platform.time_left() < LEAST_TIME || platform.call().is_interrupted() {
            break;
        }
        let report = listen(platform, entry, Task::Send(trigger)).await?;
        let blocks_the_rest = match (&report.entry.stage, &report.failure) {
            (Stage::Challenged { .. }, _) => true,
            (Stage::Queued { .. }, Some(failure)) => failure.kind != FailureKind::NeedsPerson,
            _ => false,
        };
        reports.push(report);
        if blocks_the_rest {
            break;
        }
    }
    Ok(reports)
}

/// Looks for a platform's unknown writes, and sends nothing.
pub async fn settle(platform: &PlatformHandle) -> Result<()> {
    for entry in waiting(platform.state()).await? {
        let is_ours =
            entry.platform == *platform.id() && entry.account.as_ref() == Some(platform.account_key());
        if is_ours && entry.stage.is_unknown() {
            listen(platform, entry, Task::Settle).await?;
        }
    }
    Ok(())
}

/// New words for an unsent entry, and a new time if the write has one.
pub struct Edit {
    /// The entry.
    pub id: EntryId,
    /// Its platform.
    pub platform: PlatformHandle,
    /// Its write as it is to be.
    pub write: Checked,
    /// The people whom it now reaches, if they were looked up.
    pub reached: Option<Reached>,
}

/// Makes all of `edits` or none. Fails if a new text is vetoed or repeats something already said.
pub async fn edit(platforms: &Platforms, edits: Vec<Edit>) -> Result<Vec<Entry>> {
    refuse_in_dry_run(platforms)?;
    let edited = platforms.state().write(move |tx| {
        let ids: Vec<_> = edits.iter().map(|edit| edit.id).collect();
        edits.into_iter().try_for_each(|edit| edit_one(tx, edit))?;
        ids.iter().try_for_each(|id| holding::hold_together(tx, *id))?;
        ids.into_iter().map(|id| ledger::get(tx, id)).collect()
    });
    edited.await
}

fn edit_one(tx: &mut Tx, edit: Edit) -> Result<()> {
    let Edit { id, platform, write: Checked { candidate, .. }, reached } = edit;
    veto::check(tx, &candidate.action)?;
    candidate.check_repeats(tx, Some(id))?;
    let is_only_moved = candidate.at.is_some() && ledger::get(tx, id)?.action == candidate.action;
    let mut entry = change(tx, id, Event::Edit(candidate.action, None), "edited")?;
    if let Some(at) = candidate.at {
        entry = move_to(tx, id, at)?;
    }
    let reason = if is_only_moved { HoldReason::Moved } else { HoldReason::Edited };
    holding::after_edit(tx, &platform, entry, reached.as_ref(), reason).map(drop)
}

/// Gives an unsent post a time, or another one.
pub(super) fn move_to(tx: &mut Tx, id: EntryId, at: Time) -> Result<Entry> {
    let entry = ledger::get(tx, id)?;
    if entry.action.kind() != ActionKind::Post {
        return Err(Failure::bad_argument("at", format!("goes only with a post, and entry {id} is none")));
    }
    if !entry.awaits_its_time() {
        schedule::require_room(&ledger::open_entries(tx)?)?;
    }
    change(tx, id, Event::Move(at), "moved")
}

/// Takes entries out of the outbox, all or none. If the outcome of one is unknown, the check for repeats still
/// treats its text as published.
pub async fn discard(platforms: &Platforms, ids: Vec<EntryId>) -> Result<Vec<Entry>> {
    refuse_in_dry_run(platforms)?;
    let dropped = platforms.shared.state.write(move |tx| {
        let discard = |id| {
            if ledger::get(tx, id)?.is_takedown() {
                let cause = format!("entry {id} is the operator's take-down, and cannot be dropped");
                return Err(Failure::not_allowed(cause));
            }
            let entry = change(tx, id, Event::Abandon(Abandonment::Dropped), "dropped")?;
            tx.remove(&UNREPORTED, &id);
            Ok(entry)
        };
        ids.into_iter().map(discard).collect()
    });
    dropped.await
}

/// The background job leaves a new entry alone for this long, because the call that made it may still be
/// cancelled and withdraw it.
const LEFT_TO_ITS_CALL: Duration = Duration::from_secs(26);

/// One run of a platform's outbox job. Returns when the job is next due.
pub(crate) async fn send_in_background(platform: &PlatformHandle) -> Result<Option<Time>> {
    if platform.spec().missing_setting.is_some() {
        return Ok(None);
    }
    let next_release = release_due(platform).await?;
    Ok(send_due(platform).await?.into_iter().chain(next_release).min())
}

/// Looks for writes of unknown outcome and sends, oldest first, the due entries that need no agent to answer a
/// challenge. If entries are waiting for an outage to end, it probes the platform. Returns when the next is due.
async fn send_due(platform: &PlatformHandle) -> Result<Option<Time>> {
    let mut entries = platform.state().read(ledger::open_entries).await?;
    entries.retain(|entry| entry.platform == *platform.id() && !needs_agent(platform, entry));
    if !entries.is_empty() && platform.pause().await?.is_some() {
        entries.retain(|entry| entry.is_takedown() || !entry.stage.is_queued());
    }
    entries.sort_by_key(|entry| (!entry.is_takedown(), entry.scheduled_at()));
    let (mut next, mut is_back) = (None, false);
    if entries.iter().any(|entry| due_at(entry).is_some()) {
        next = platform.view().await?.breaker.probe_for_writes_at(&platform.policy().circuit);
        if next.take_if(|at| *at <= platform.now()).is_some() {
            is_back = platform.probe().await.is_ok();
        }
    }
    let now = platform.now();
    for entry in entries {
        // If the probe succeeded, the outage is over and every entry is due at once. An entry that has
        // another reason to wait is deferred again when it is tried.
        let Some(mut due) = due_at(&entry).map(|due| if is_back { now } else { due }) else { continue };
        if entry.approved_at.is_none() && entry.schedule.is_none() {
            due = due.max(later(entry.created_at, LEFT_TO_ITS_CALL));
        }
        if due > now {
            next = Some(next.unwrap_or(due).min(due));
            continue;
        }
        if entry.is_takedown() {
            listen(&platform.for_takedown(), entry, Task::Send(Trigger::Retry)).await?;
            continue;
        }
        // There is no need to schedule the remaining entries: whatever unblocks them also changes the store,
        // which wakes this job.
        if platform.view().await?.circuit != Circuit::Closed {
            break;
        }
        if listen(platform, entry, Task::Send(Trigger::Repeat)).await?.entry.stage.is_queued() {
            break;
        }
    }
    Ok(next)
}

/// Whether `entry` waits for an agent's call, because it may bring a challenge.
fn needs_agent(platform: &PlatformHandle, entry: &Entry) -> bool {
    platform.spec().challenges && entry.action.kind().is_speech() && entry.stage.is_queued()
}

/// When the entry is next due to be sent or looked for automatically, if it ever is.
fn due_at(entry: &Entry) -> Option<Time> {
    match entry.stage {
        Stage::Queued { not_before, .. } => Some(not_before.max(entry.earliest()).unwrap_or_default()),
        Stage::Unknown { look_at, .. } => Some(look_at),
        _ => None,
    }
}

/// The entry `id` with its platform, after expiring what is due.
pub async fn find(platforms: &Platforms, id: EntryId) -> Result<(Entry, PlatformHandle)> {
    let entry = platforms.state().write(move |tx| ledger::age(tx).and_then(|_| ledger::get(tx, id))).await?;
    let platform = platforms.get(entry.platform.as_str())?;
    Ok((entry, platform))
}

fn refuse_in_dry_run(platforms: &Platforms) -> Result<()> {
    match platforms.call.mode() {
        Mode::DryRun => Err(Failure::not_allowed("the mode is dry-run, so the outbox was not changed")),
        _ => Ok(()),
    }
}

pub(super) fn change(tx: &mut Tx, id: EntryId, event: Event, verb: &str) -> Result<Entry> {
    let (entry, applied) = ledger::record(tx, id, event)?;
    if applied {
        return Ok(entry);
    }
    Err(Failure::not_allowed(format!("entry {id} is {} and cannot be {verb}", entry.stage.label())))
}
