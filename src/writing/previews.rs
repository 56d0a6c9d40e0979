//! Stores the item that each waiting write answers, votes on or deletes, so that the operator can judge the
//! write without a request to the platform.

use std::time::Duration;

use chrono::TimeDelta;
use futures::future::join_all;
use moltkeeper_actors::delivery::hold_reasons;
use moltkeeper_actors::journal::{self, Entry, EntryId};
use moltkeeper_actors::{Erasure, PlatformHandle, Platforms, Result, Table, Tx};
use moltkeeper_platforms::{Remark, Time};
use serde::{Deserialize, Serialize};

use crate::checks::target;
use crate::people::forgetting::is_erased;

/// The preview of each open entry, by entry number. It is removed when the entry ends.
const PREVIEWS: Table<u64, Preview> = Table::new("journal.preview");
const LOOKUP_TIME: Duration = Duration::from_secs(8);
const LOOK_AGAIN_AFTER: TimeDelta = TimeDelta::minutes(30);
const LOOKUPS_PER_PASS: usize = 5;
const MAX_CHARS: usize = 2_000;

/// The outcome of looking for a write's target.
#[derive(Serialize, Deserialize)]
struct Preview {
    target: Option<Remark>,
    looked_at: Time,
}

/// What the entry `id` is aimed at, if that has been found.
pub(crate) fn stored_target(tx: &Tx, id: EntryId) -> Result<Option<Remark>> {
    Ok(tx.get(&PREVIEWS, &id.0)?.and_then(|preview| preview.target))
}

/// Looks up the targets that are still missing for writes that wait for approval, a few on each platform.
pub(super) async fn find_all(platforms: &Platforms) -> Result<()> {
    join_all(platforms.all().iter().map(find_some)).await.into_iter().collect()
}

async fn find_some(platform: &PlatformHandle) -> Result<()> {
    let on = platform.clone();
    let due = platform.state().read(move |tx| {
        let mut due = Vec::new();
        for entry in journal::open_entries(tx)? {
            if entry.platform == *on.id() && is_due(tx, &entry)? && !hold_reasons(tx, &on, &entry)?.is_empty()
            {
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
    let found = target::words(&platform.within(LOOKUP_TIME), &entry.action).await.unwrap_or_default();
    let target = found.map(|target| Remark { text: target.text.shortened(MAX_CHARS), ..target });
    let stored = platform.state().write(move |tx| {
        match journal::find(tx, id)?.is_some_and(|entry| entry.stage.is_open()) {
            true => tx.put(&PREVIEWS, &id.0, &Preview { target, looked_at: tx.now() }),
            false => Ok(()),
        }
    });
    stored.await
}

pub(super) fn remove(tx: &mut Tx, id: EntryId) {
    tx.remove(&PREVIEWS, &id.0);
}

pub(super) fn forget(tx: &mut Tx, erasure: &Erasure) -> Result<()> {
    for (entry, mut preview) in tx.scan(&PREVIEWS, &()).collect::<Result<Vec<_>>>()? {
        let (Some(target), Some(draft)) = (&mut preview.target, journal::find(tx, EntryId(entry))?) else {
            continue;
        };
        if is_erased(tx, erasure, &draft.platform, Some(&target.author))? {
            (target.title, target.text, target.content_warning) = Default::default();
            tx.put(&PREVIEWS, &entry, &preview)?;
        }
    }
    Ok(())
}
