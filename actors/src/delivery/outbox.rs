//! What can be done with entries after the call that made them.

use moltkeeper_platforms::{Action, PlatformId, Time};

use super::attempt::{Delivery, Trigger, deliver};
use crate::journal::entry::Event;
use crate::journal::ledger::{self, UNREPORTED};
use crate::journal::screen::Candidate;
use crate::journal::{Entry, EntryId, Stage, WriteReport};
use crate::{Circuit, Ctx, Failure, FailureKind, Mode, PlatformHandle, Result, Tx};

/// Which entries a pass over the outbox tries.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Pass {
    /// Those whose time has come.
    Due,
    /// All, also those that are backing off. Limits and suspensions still hold.
    All,
}

/// The outbox, oldest first, after expiring what is due.
pub async fn waiting(ctx: &Ctx) -> Result<Vec<Entry>> {
    ctx.state().write(ledger::age).await
}

/// Up to `limit` entries that ended unpublished without the agent having been told, oldest first.
pub fn unreported(tx: &Tx, limit: usize) -> Result<Vec<Entry>> {
    tx.scan(&UNREPORTED, &()).take(limit).map(|row| ledger::get(tx, row?.0)).collect()
}

/// As [`unreported`], for a result that tells the agent.
pub async fn take_unreported(ctx: &Ctx, limit: usize) -> Result<Vec<Entry>> {
    let taken = ctx.state().write(move |tx| {
        let entries = unreported(tx, limit)?;
        entries.iter().for_each(|entry| tx.remove(&UNREPORTED, &entry.id));
        Ok(entries)
    });
    taken.await
}

/// Tries one entry now. An unknown one is looked for, and sent again only if it is still absent
/// ten minutes after it left.
pub async fn retry(ctx: &Ctx, id: EntryId) -> Result<WriteReport> {
    let (entry, link) = find(ctx, id).await?;
    deliver(&link, entry, Trigger::Insist).await
}

/// Tries a platform's entries in order, at its pace. It ends at the first challenge or failure.
pub async fn drain(link: &PlatformHandle, pass: Pass) -> Result<Vec<WriteReport>> {
    let now = link.ctx().now();
    let trigger = if pass == Pass::All { Trigger::Flush } else { Trigger::Repeat };
    let mut reports = Vec::new();
    for entry in waiting(link.ctx()).await? {
        let chosen = is_due(&entry, now) || (pass == Pass::All && entry.stage != Stage::Held);
        if entry.platform != *link.id() || !chosen {
            continue;
        }
        let report = deliver(link, entry, trigger).await?;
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
pub async fn settle(link: &PlatformHandle) -> Result<()> {
    for entry in waiting(link.ctx()).await? {
        if entry.platform == *link.id()
            && matches!(entry.stage, Stage::Unknown { .. })
            && entry.account.as_ref() == Some(link.account_key())
        {
            let Ok(_turn) = link.station.write_turn.try_lock() else { break };
            Delivery::new(link, entry, Trigger::Repeat).settle().await?;
        }
    }
    Ok(())
}

/// Replaces an unsent entry's text or title, after the same checks as a new write.
pub async fn edit(
    ctx: &Ctx,
    id: EntryId,
    new_text: Option<String>,
    new_title: Option<String>,
) -> Result<(Entry, Vec<String>)> {
    let (entry, link) = find(ctx, id).await?;
    let action = match entry.action {
        Action::Post { text, title, channel, url, .. } => {
            Action::post(new_text.unwrap_or(text), new_title.or(title), channel, url)
        }
        Action::Reply { to, text, .. } if new_title.is_none() => Action::reply(to, new_text.unwrap_or(text)),
        Action::Describe { text, .. } if new_title.is_none() => Action::describe(new_text.unwrap_or(text)),
        _ => {
            return Err(Failure::new(
                FailureKind::BadArgument,
                format!("entry {id} has no such field to edit"),
            ));
        }
    };
    let (candidate, warnings) = Candidate::vetted(&link, action).await?;
    refuse_in_dry_run(ctx)?;
    let edited = ctx.state().write(move |tx| {
        candidate.check_repeats(tx, Some(id))?;
        change(tx, id, Event::Edit(candidate.action), "edited")
    });
    Ok((edited.await?, warnings))
}

/// Takes an entry out of the outbox. One of unknown outcome still counts as said.
pub async fn discard(ctx: &Ctx, id: EntryId) -> Result<Entry> {
    refuse_in_dry_run(ctx)?;
    let dropped = ctx.state().write(move |tx| {
        let entry = change(tx, id, Event::Abandon("it was dropped".into()), "dropped")?;
        tx.remove(&UNREPORTED, &id);
        Ok(entry)
    });
    dropped.await
}

/// For the operator only: marks an entry ready to go, under the account now in use.
pub async fn approve(ctx: &Ctx, id: EntryId) -> Result<Entry> {
    approve_as_read(ctx, &find(ctx, id).await?.0).await
}

/// As [`approve`], unless the write has been edited since `read` was taken from the journal.
pub async fn approve_as_read(ctx: &Ctx, read: &Entry) -> Result<Entry> {
    let (id, action) = (read.id, read.action.clone());
    let (_, link) = find(ctx, id).await?;
    if let Some(setting) = &link.spec().missing_setting {
        return Err(Failure::of(link.id(), &moltkeeper_platforms::Error::missing_credentials(setting)));
    }
    let account = link.account_key().clone();
    let approved = ctx.state().write(move |tx| {
        if ledger::get(tx, id)?.action != action {
            let cause = format!("entry {id} was edited just now, so it was not approved. Read it again");
            return Err(Failure::new(FailureKind::NotAllowed, cause));
        }
        change(tx, id, Event::Approve(account), "approved")
    });
    approved.await
}

/// For the operator only: ends an entry unsent. The agent's next briefing says so.
pub async fn reject(ctx: &Ctx, id: EntryId) -> Result<Entry> {
    ctx.state()
        .write(move |tx| change(tx, id, Event::Abandon("the operator rejected it".into()), "rejected"))
        .await
}

/// The background's share: it settles unknown writes and sends, oldest first, the due entries that
/// may go without an agent.
pub(crate) async fn tend(ctx: Ctx, platform: PlatformId) -> Result<()> {
    let link = ctx.platform(platform.as_str())?;
    let needs_agent = |entry: &Entry| {
        link.spec().challenges
            && entry.action.kind().is_speech()
            && matches!(entry.stage, Stage::Queued { .. })
    };
    let mut entries = ctx.state().read(ledger::open_entries).await?;
    entries.retain(|entry| entry.platform == platform && is_due(entry, ctx.now()) && !needs_agent(entry));
    // Until the call that journalled an entry has ended, the entry is that call's to send or give up.
    entries.retain(|entry| entry.approved_at.is_some() || (ctx.now() - entry.created_at).num_seconds() > 25);
    for entry in entries {
        if link.spec().missing_setting.is_some() || link.view().await?.circuit != Circuit::Closed {
            break;
        }
        if matches!(deliver(&link, entry, Trigger::Repeat).await?.entry.stage, Stage::Queued { .. }) {
            break;
        }
    }
    Ok(())
}

fn is_due(entry: &Entry, now: Time) -> bool {
    match entry.stage {
        Stage::Queued { not_before, .. } => not_before.is_none_or(|at| at <= now),
        Stage::Unknown { look_at, .. } => look_at <= now,
        _ => false,
    }
}

async fn find(ctx: &Ctx, id: EntryId) -> Result<(Entry, PlatformHandle)> {
    let entry = ctx.state().write(move |tx| ledger::age(tx).and_then(|_| ledger::get(tx, id))).await?;
    let link = ctx.platform(entry.platform.as_str())?;
    Ok((entry, link))
}

fn refuse_in_dry_run(ctx: &Ctx) -> Result<()> {
    match ctx.mode() {
        Mode::DryRun => {
            Err(Failure::new(FailureKind::NotAllowed, "the mode is dry-run, so the outbox was not changed"))
        }
        _ => Ok(()),
    }
}

fn change(tx: &mut Tx, id: EntryId, event: Event, verb: &str) -> Result<Entry> {
    let stage = ledger::get(tx, id)?.stage;
    // While a request is out, only its sender may say what became of it.
    match if stage == Stage::Sending { None } else { Some(ledger::record(tx, id, event)?) } {
        Some((entry, true)) => Ok(entry),
        _ => Err(Failure::new(
            FailureKind::NotAllowed,
            format!("entry {id} is {} and cannot be {verb}", stage.label()),
        )),
    }
}
