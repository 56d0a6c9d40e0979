//! Finding the item that a write answers, votes on or deletes.

use std::time::Duration;

use chrono::TimeDelta;
use moltkeeper_platforms::{Action, Audience, Item, Locator, PlatformId, Remark, Shape};

use super::needs_approval;
use super::reach::{fetch_remark, place_of_comment};
use crate::journal::{Entry, EntryId, OWN, ledger};
use crate::records::history::HISTORY;
use crate::records::inbox;
use crate::records::previews::{PREVIEWS, Preview, Target};
use crate::{PlatformHandle, Result, Tx};

const LOOKUP_TIME: Duration = Duration::from_secs(8);
const LOOK_AGAIN_AFTER: TimeDelta = TimeDelta::minutes(30);
const LOOKUPS_PER_PASS: usize = 5;
const MAX_CHARS: usize = 2_000;

/// What the entry `id` is aimed at, if that has been found.
pub fn stored_target(tx: &Tx, id: EntryId) -> Result<Option<Target>> {
    Ok(tx.get(&PREVIEWS, &id.0)?.and_then(|preview| preview.target))
}

/// Finds the targets of a few of the writes that wait for approval, where that is still to do.
pub async fn preview_waiting(platform: &PlatformHandle) -> Result<()> {
    let on = platform.clone();
    let due = platform.state().read(move |tx| {
        let mut due = Vec::new();
        for entry in ledger::open_entries(tx)? {
            if entry.platform == *on.id() && needs_approval(tx, &on, &entry)? && is_due(tx, &entry)? {
                due.push(entry);
            }
        }
        Ok(due)
    });
    for entry in due.await?.iter().take(LOOKUPS_PER_PASS) {
        store(&platform.sparing(), entry).await?;
    }
    Ok(())
}

fn is_due(tx: &Tx, entry: &Entry) -> Result<bool> {
    let failed_long_ago = |preview: Preview| {
        preview.target.is_none() && (tx.now() - preview.looked_at).abs() >= LOOK_AGAIN_AFTER
    };
    Ok(entry.action.target().is_some() && tx.get(&PREVIEWS, &entry.id.0)?.is_none_or(failed_long_ago))
}

/// Finds and keeps the target of `entry`. A look that fails is made again later.
pub(super) async fn store(platform: &PlatformHandle, entry: &Entry) -> Result<()> {
    let (id, read) = (entry.id, entry.clone());
    if !platform.state().read(move |tx| is_due(tx, &read)).await? {
        return Ok(());
    }
    let found = find(&platform.within(LOOKUP_TIME), &entry.action).await.unwrap_or_default();
    let target = found.map(|target| Target { text: target.text.shortened(MAX_CHARS), ..target });
    let stored = platform.state().write(move |tx| match ledger::get(tx, id)?.stage.is_open() {
        true => tx.put(&PREVIEWS, &id.0, &Preview { target, looked_at: tx.now() }),
        false => Ok(()),
    });
    stored.await
}

/// The item that `action` is aimed at. The platform is asked only if we do not have its words.
pub(super) async fn find(platform: &PlatformHandle, action: &Action) -> Result<Option<Target>> {
    let Some(mut locator) = action.target() else { return Ok(None) };
    let (account, on, item) = (platform.known_account().await?, platform.id().clone(), locator.clone());
    if let Some(mut stored) = platform.state().read(move |tx| from_store(tx, &on, &item)).await? {
        if stored.ours {
            stored.author = account.name.unwrap_or_default();
        }
        return Ok(Some(stored));
    }
    let of_remark = |Remark { author, text, audience, content_warning, .. }| Target {
        ours: account.is(&author),
        author,
        title: None,
        text,
        audience,
        content_warning,
    };
    let on_comment = matches!(action, Action::Vote { on_comment: true, .. });
    let has_title = platform.spec().shape == Shape::Forum && locator.thread.is_none() && !on_comment;
    if let Some(remark) = platform.address.recent.get(&locator.id).filter(|_| !has_title) {
        return Ok(Some(of_remark(remark)));
    }
    if on_comment {
        let Some(shown) = place_of_comment(platform, &locator.id).await? else { return Ok(None) };
        locator = shown;
    }
    if locator.thread.is_some() {
        return Ok(fetch_remark(platform, &locator).await?.map(of_remark));
    }
    let item = platform.item(locator).await?;
    let (ours, Item { author, title, text, details, .. }) = (account.wrote(&item), item);
    Ok(Some(Target {
        ours,
        author,
        title,
        text,
        audience: details.audience,
        content_warning: details.content_warning,
    }))
}

fn from_store(tx: &Tx, platform: &PlatformId, item: &Locator) -> Result<Option<Target>> {
    if let Some(own) = tx.get(&OWN, &(platform.clone(), item.id.clone()))? {
        let ours = |title, text, audience: Audience| Target {
            author: Default::default(),
            ours: true,
            title,
            text,
            audience,
            content_warning: None,
        };
        if let Some(past) = own.history.map(|number| tx.get(&HISTORY, &number)).transpose()?.flatten() {
            return Ok(Some(ours(past.title, past.text, past.audience)));
        }
        if let Some(Entry { action, audience, .. }) = tx.get(&ledger::JOURNAL, &own.entry)? {
            let words = moltkeeper_platforms::Untrusted::new;
            return Ok(Some(ours(
                action.title().map(words),
                words(action.text().unwrap_or_default()),
                audience,
            )));
        }
    }
    let waiting = inbox::find(tx, platform, &item.id)?.map(|(_, item)| item);
    Ok(waiting.and_then(|item| {
        let (audience, content_warning) = (item.details.audience, item.details.content_warning);
        Some(Target {
            author: item.author?,
            ours: false,
            title: None,
            text: item.text,
            audience,
            content_warning,
        })
    }))
}
