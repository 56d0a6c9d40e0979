//! The journal in the store. Every change of an entry goes through [`record`], which in the same batch
//! updates the indexes, including those that recognise retries and repeats.

use std::time::Duration;

use moltkeeper_platforms::{Action, ItemId, Locator, PlatformId, Prepared, Shape, Time, later};
use sha2::{Digest, Sha256};

use super::change::{Change, announce};
use super::said::{self, SAID, Said};
use super::{
    Abandonment, Claim, Entry, EntryId, Event, Reached, SendEnd, Stage, clock_correction, copies, outcome,
    sent_log, veto, withdrawal,
};
use crate::records::told::{self, Told};
use crate::rules::policy::DAY;
use crate::{Durability, Failure, Result, Table, Tx, WriteRules};

/// The counter that numbers entries.
pub(super) const COUNTER: &str = "journal";
/// Every write of the last 90 days, oldest first.
pub(crate) const JOURNAL: Table<EntryId, Entry> = Table::new("journal");
/// The entries that are still open: the outbox.
const OPEN: Table<EntryId, ()> = Table::new("journal.open");
/// Entries that ended unpublished, or that others cannot see, until the agent has been told so.
pub(crate) const UNREPORTED: Table<EntryId, Told> = Table::new("journal.unreported");
/// Entries that ended in a way that the operator has yet to [acknowledge](Entry::needs_acknowledging).
const UNACKNOWLEDGED: Table<EntryId, ()> = Table::new("journal.unacknowledged");
/// The latest entry about each subject, by which a retry is recognised.
const SUBJECTS: Table<String, EntryId> = Table::new("journal.subject");
/// Our reply to each item that has one. Kept for good.
pub(super) const REPLIED: Table<(PlatformId, ItemId), EntryId> = Table::new("journal.replied");

pub(super) const KEPT_FOR: Duration = Duration::from_secs(90 * 86_400);
/// Old records that one sweep removes, so that no batch grows with the backlog.
const PRUNED_AT_ONCE: usize = 100;

/// What a write is about. Two writes with one subject are the same write, or undo each other.
///
/// Subjects are stored, and most hash the action's JSON. A new field of an action must be left out
/// of that JSON while it has its default, or retries of earlier writes would go unrecognised.
fn subject(platform: &PlatformId, action: &Action) -> Result<String> {
    let about = match action {
        Action::Vote { id, .. } => format!("vote {id}"),
        Action::Repost { target, .. } => format!("repost {}", target.id),
        Action::Follow { name, .. } => format!("follow {}", name.to_lowercase()),
        Action::Describe { .. } => "describe".into(),
        Action::Edit { target, .. } => format!("edit {}", target.id),
        other => serde_json::to_string(other).map_err(Failure::storage)?,
    };
    Ok(hex::encode(&Sha256::digest(format!("{platform} {about}"))[..16]))
}

/// The entry `id`. Fails if it is no longer kept.
pub fn get(tx: &Tx, id: EntryId) -> Result<Entry> {
    tx.get(&JOURNAL, &id)?.ok_or_else(|| Failure::not_found(format!("the outbox has no entry {id}")))
}

/// The entry `id`, while it is kept.
pub fn find(tx: &Tx, id: EntryId) -> Result<Option<Entry>> {
    tx.get(&JOURNAL, &id)
}

/// Every entry that is kept, from the latest back.
pub fn newest_first(tx: &Tx) -> impl Iterator<Item = Result<Entry>> {
    tx.scan_back(&JOURNAL, &()).values()
}

/// The number of the latest entry, or 0.
pub fn last_id(tx: &Tx) -> Result<EntryId> {
    tx.counter(COUNTER).map(EntryId)
}

/// The outbox, oldest first.
pub fn open_entries(tx: &Tx) -> Result<Vec<Entry>> {
    tx.scan(&OPEN, &()).map(|row| get(tx, row?.0)).collect()
}

/// The outbox of `platform`, oldest first.
pub fn open_entries_on(tx: &Tx, platform: &PlatformId) -> Result<Vec<Entry>> {
    let mut entries = open_entries(tx)?;
    entries.retain(|entry| entry.platform == *platform);
    Ok(entries)
}

/// Up to `limit` entries that ended unpublished without the agent having been told, oldest first.
pub fn unreported(tx: &Tx, limit: usize) -> Result<Vec<Entry>> {
    told::untold(tx, &UNREPORTED)?.into_iter().take(limit).map(|id| get(tx, id)).collect()
}

/// The entries, open or ended, that the operator has yet to acknowledge, oldest first.
pub fn unacknowledged(tx: &Tx) -> Result<Vec<Entry>> {
    let mut entries = open_entries(tx)?;
    for row in tx.scan(&UNACKNOWLEDGED, &()) {
        entries.extend(tx.get(&JOURNAL, &row?.0)?);
    }
    entries.retain(Entry::needs_acknowledging);
    entries.sort_by_key(|entry| entry.id);
    Ok(entries)
}

/// The writes of a session that began at `start` which still wait or ended unpublished, oldest first.
pub fn unpublished_of_session(tx: &Tx, session: u64, start: Time) -> Result<Vec<Entry>> {
    let mut entries = Vec::new();
    for entry in newest_first(tx) {
        let entry = entry?;
        if entry.created_at < start {
            break;
        }
        entries.extend((entry.session == Some(session) && !entry.stage.went_out()).then_some(entry));
    }
    entries.reverse();
    Ok(entries)
}

/// Journals a new entry, which `complete` may adjust first.
pub(super) fn insert(
    tx: &mut Tx,
    platform: &PlatformId,
    action: Action,
    lifetime: Duration,
    complete: impl FnOnce(&mut Entry),
) -> Result<Entry> {
    let mut entry =
        Entry::new(EntryId(tx.next_number(COUNTER)?), platform.clone(), action, lifetime, tx.now());
    complete(&mut entry);
    tx.put(&JOURNAL, &entry.id, &entry)?;
    tx.put(&OPEN, &entry.id, &())?;
    index(tx, &entry)?;
    sent_log::append(tx, &entry).map(|()| entry)
}

/// Whether this very write is waiting in the outbox or has gone out.
pub fn is_journalled(tx: &Tx, platform: &PlatformId, action: &Action) -> Result<bool> {
    Ok(tx.get(&SUBJECTS, &subject(platform, action)?)?.is_some())
}

/// The latest entry that reposts `item` or takes that back, while it is kept.
pub fn last_repost(tx: &Tx, platform: &PlatformId, item: &Locator) -> Result<Option<Entry>> {
    latest_with_subject(tx, platform, &Action::repost(item.clone(), false))
}

/// The latest entry with the same [`subject`] as `action`, while it is kept.
pub(super) fn latest_with_subject(tx: &Tx, platform: &PlatformId, action: &Action) -> Result<Option<Entry>> {
    tx.get(&SUBJECTS, &subject(platform, action)?)?.map_or(Ok(None), |id| find(tx, id))
}

/// Journals text from elsewhere. It is held for the operator and belongs to no account yet.
pub fn hold_for_review(tx: &mut Tx, platform: &PlatformId, shape: Shape, action: Action) -> Result<Entry> {
    insert(tx, platform, action, 7 * DAY, |entry| {
        (entry.stage, entry.in_forum) = (Stage::Held, shape == Shape::Forum)
    })
}

/// Marks an entry as being sent, if it may be and still reads as `checked`. An edit since the
/// checks would otherwise send text that they never saw.
pub(crate) fn claim(
    tx: &mut Tx,
    checked: &Entry,
    prepared: Prepared,
    reached: Option<Reached>,
    retry: bool,
) -> Result<(Entry, Option<Claim>)> {
    let current = get(tx, checked.id)?;
    if current.action != checked.action || current.parts != checked.parts {
        return Ok((current, None));
    }
    tx.set_durability(Durability::Synced);
    let (entry, claimed) =
        record(tx, checked.id, Event::Claimed { prepared: Box::new(prepared), reached, retry })?;
    let claim = claimed.then(|| Claim::on(&entry));
    Ok((entry, claim))
}

/// Applies `event` to an entry. Returns the entry as it now is, and whether the event applied.
pub(crate) fn record(tx: &mut Tx, id: EntryId, event: Event) -> Result<(Entry, bool)> {
    let before = get(tx, id)?;
    let (mut entry, logged_as) = (before.clone(), event.logged_as());
    let is_given_up = matches!(event, Event::Abandon(Abandonment::Dropped | Abandonment::Rejected(_)));
    if !entry.apply(event, tx.now()) {
        return Ok((entry, false));
    }
    if entry.action != before.action || entry.scheduled_at() != before.scheduled_at() {
        unindex(tx, &before)?;
        index(tx, &entry)?;
    }
    if !entry.stage.is_like(&before.stage) {
        entered(tx, &mut entry)?;
        if entry.answered_nothing() && !is_given_up {
            announce(tx, Change::Failed(&entry))?;
        }
    }
    if entry.veto != before.veto {
        veto::enforce(tx, &entry)?;
    }
    if entry.acknowledged {
        tx.remove(&UNACKNOWLEDGED, &id);
    }
    let worth_logging = !entry.stage.is_like(&before.stage)
        || (&entry.action, entry.approved_at, entry.acknowledged, entry.withdrawn)
            != (&before.action, before.approved_at, before.acknowledged, before.withdrawn)
        || (&entry.held_for, entry.schedule) != (&before.held_for, before.schedule);
    entry.revision += u32::from(worth_logging);
    tx.put(&JOURNAL, &id, &entry)?;
    if worth_logging {
        sent_log::append(tx, &entry)?;
    }
    if let Some(event) = logged_as {
        log_change(tx, &entry, event);
    }
    if entry.parts.len() > before.parts.len() {
        withdrawal::part_turned_up(tx, &entry)?;
    }
    Ok((entry, true))
}

/// Stores the sent log's version of `entry` in place of `stored`, and updates the indexes and features for
/// its stage.
pub(super) fn put_back(
    tx: &mut Tx,
    stored: Option<Entry>,
    mut entry: Entry,
    said: Option<Said>,
) -> Result<()> {
    match &stored {
        Some(stored) => unindex(tx, stored)?,
        // What follows can read the outbox, which fails if it lists an entry that is not stored.
        None => tx.put(&JOURNAL, &entry.id, &entry)?,
    }
    index(tx, &entry)?;
    if let Some(said) = said {
        said::put(tx, entry.id, &said)?;
    }
    tx.put(&OPEN, &entry.id, &())?;
    announce(tx, Change::Recovered(&entry))?;
    if stored.is_none_or(|stored| entry.stage.is_open() || !stored.stage.is_like(&entry.stage)) {
        entered(tx, &mut entry)?;
    }
    if !entry.stage.is_open() {
        tx.remove(&OPEN, &entry.id);
    }
    tx.put(&JOURNAL, &entry.id, &entry)
}

/// Indexes a post or reply of the last day again if the store has lost both its subject and its text's
/// outline, since a retry would then go unrecognised. Returns whether they were lost.
pub(super) fn restore_guards(tx: &mut Tx, entry: &Entry) -> Result<bool> {
    let subject = subject(&entry.platform, &entry.action)?;
    let left_nothing = matches!(entry.stage, Stage::NotSent { .. }) && entry.parts.is_empty();
    let guarded = entry.action.kind().is_speech() && !left_nothing;
    let recent = later(entry.changed_at, DAY) > tx.now();
    let lost =
        guarded && recent && tx.get(&SUBJECTS, &subject)?.is_none() && tx.get(&SAID, &entry.id)?.is_none();
    if lost {
        tx.as_of(entry.changed_at, |tx| index(tx, entry))?;
    }
    Ok(lost)
}

fn log_change(tx: &mut Tx, entry: &Entry, event: &'static str) {
    let Entry { id, session, .. } = *entry;
    let (platform, stage) = (entry.platform.clone(), entry.stage.name());
    tx.after_commit(move || {
        tracing::info!(session, %platform, entry = %id, event = %event, stage = %stage, "outbox entry changed");
    });
}

fn entered(tx: &mut Tx, entry: &mut Entry) -> Result<()> {
    match entry.stage {
        // The repeat window runs from when the words went out, not from when they were queued.
        Stage::Sending => index(tx, entry)?,
        // The published parts of a chain must still keep it from being sent anew.
        Stage::NotSent { .. } if entry.parts.is_empty() => unindex(tx, entry)?,
        // The reply never became public, or was deleted. Unless it is released, the item that it answered
        // stays in the inbox and every new reply is refused as a second one.
        _ if entry.answered_nothing() => release_reply(tx, entry)?,
        _ => {}
    }
    outcome::entered(tx, entry)?;
    veto::enforce(tx, entry)?;
    announce(tx, Change::Entered(entry))?;
    if !entry.stage.is_open() {
        tx.remove(&OPEN, &entry.id);

        entry.prepared = None;
        if !entry.stage.went_out() && !entry.is_takedown() {
            tx.put(&UNREPORTED, &entry.id, &Told::default())?;
        }
        if entry.needs_acknowledging() {
            tx.put(&UNACKNOWLEDGED, &entry.id, &())?;
        }
    }
    Ok(())
}

fn index(tx: &mut Tx, entry: &Entry) -> Result<()> {
    tx.put(&SUBJECTS, &subject(&entry.platform, &entry.action)?, &entry.id)?;
    copies::link(tx, entry)?;
    // A scheduled text counts as said for as long as it waits, so nothing like it can go out before it.
    let said_at = entry.scheduled_at().filter(|_| entry.stage.is_unsent()).unwrap_or_default().max(tx.now());
    if let Some(said) = Said::of(&entry.action, said_at) {
        said::put(tx, entry.id, &said)?;
    }
    match reply_key(entry).filter(|_| !entry.answered_nothing()) {
        Some(key) if tx.get(&REPLIED, &key)?.is_none() => tx.put(&REPLIED, &key, &entry.id),
        _ => Ok(()),
    }
}

fn unindex(tx: &mut Tx, entry: &Entry) -> Result<()> {
    forget_subject(tx, entry)?;
    tx.remove(&SAID, &entry.id);
    release_reply(tx, entry)
}

fn forget_subject(tx: &mut Tx, entry: &Entry) -> Result<()> {
    let subject = subject(&entry.platform, &entry.action)?;
    if tx.get(&SUBJECTS, &subject)? == Some(entry.id) {
        tx.remove(&SUBJECTS, &subject);
    }
    Ok(())
}

fn release_reply(tx: &mut Tx, entry: &Entry) -> Result<()> {
    if let Some(key) = reply_key(entry)
        && tx.get(&REPLIED, &key)? == Some(entry.id)
    {
        tx.remove(&REPLIED, &key);
    }
    Ok(())
}

fn reply_key(entry: &Entry) -> Option<(PlatformId, ItemId)> {
    let Action::Reply { to, .. } = &entry.action else { return None };
    Some((entry.platform.clone(), to.id.clone()))
}

/// Marks as unknown the entries that are `Sending` on `platform`, or on every platform if that is `None`.
/// Call it only when no send can be under way: at the start, after a restore, or from a sender that has no
/// attempt running.
pub(crate) fn end_interrupted_sends(tx: &mut Tx, platform: Option<&PlatformId>) -> Result<()> {
    for entry in open_entries(tx)? {
        if entry.stage == Stage::Sending && platform.is_none_or(|platform| *platform == entry.platform) {
            let lost = SendEnd::Lost("moltkeeper was interrupted while sending it".into());
            record(tx, entry.id, Event::SendEnded(Claim::on(&entry), lost))?;
        }
    }
    Ok(())
}

/// Ends the waits of the queued entries of `platform`, or of all, once what held them back is gone.
pub(crate) fn make_due(tx: &mut Tx, platform: Option<&PlatformId>) -> Result<()> {
    for entry in open_entries(tx)? {
        if platform.is_none_or(|platform| *platform == entry.platform) {
            record(tx, entry.id, Event::Defer { why: "it is ready to be tried again".into(), until: None })?;
        }
    }
    Ok(())
}

/// Ends the open entries that have run out of time or that a deletion has stopped, holds the scheduled ones that
/// are late, and returns those still open.
pub(crate) fn age(tx: &mut Tx) -> Result<Vec<Entry>> {
    let (timeline, mut open) = (clock_correction::keep_up(tx)?, Vec::new());
    for mut entry in open_entries(tx)? {
        if entry.is_newly_late(entry.ageing_time(&timeline)) {
            entry = record(tx, entry.id, Event::Missed)?.0;
        }
        if entry.apply(Event::Tick, entry.ageing_time(&timeline)) {
            entry = record(tx, entry.id, Event::Tick)?.0;
        }
        open.extend(entry.stage.is_open().then_some(entry));
    }
    while withdrawal::apply(tx, &open)? {
        open = open_entries(tx)?;
    }
    Ok(open)
}

/// Ends the entries that have run out of time, and removes old records that no check or report needs any
/// more.
pub(crate) fn sweep(tx: &mut Tx, rules: &WriteRules) -> Result<()> {
    said::trim_index(tx)?;
    age(tx)?;
    let timeline = crate::records::clock::timeline(tx)?;
    let within = |stamp, time| !timeline.has_passed(stamp, time);
    let window = rules.repeat_window.max(rules.short_chat_repeat_window).max(2 * DAY);
    let is_scheduled = |id: &EntryId| get(tx, *id).is_ok_and(|entry| entry.schedule.is_some());
    let stale = prunable(tx.scan(&SAID, &()), |said| within(said.at, window), is_scheduled)?;
    let kept = |entry: &Entry| entry.stage.is_open() || within(entry.changed_at, KEPT_FOR.max(window));
    let old = prunable(tx.scan(&JOURNAL, &()), kept, is_scheduled)?;
    for (id, _) in stale {
        tx.remove(&SAID, &id);
    }
    for (id, entry) in old {
        forget_subject(tx, &entry)?;
        copies::unlink(tx, &entry);
        tx.remove(&JOURNAL, &id);
        tx.remove(&SAID, &id);
        tx.remove(&UNACKNOWLEDGED, &id);
        [&UNREPORTED, &veto::UNTOLD].into_iter().for_each(|table| tx.remove(table, &id));
    }
    Ok(())
}

/// The next of `rows` to remove: those before the first that `is_kept`. A scheduled post is passed over, since it
/// can be months younger than its number suggests, and would keep all later rows for as long.
fn prunable<T>(
    rows: impl Iterator<Item = Result<(EntryId, T)>>,
    is_kept: impl Fn(&T) -> bool,
    is_scheduled: impl Fn(&EntryId) -> bool,
) -> Result<Vec<(EntryId, T)>> {
    rows.filter(|row| !row.as_ref().is_ok_and(|(id, record)| is_kept(record) && is_scheduled(id)))
        .take_while(|row| !row.as_ref().is_ok_and(|(_, record)| is_kept(record)))
        .take(PRUNED_AT_ONCE)
        .collect()
}
