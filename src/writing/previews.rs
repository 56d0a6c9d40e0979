//! Stores what the operator needs to judge a waiting write without a request to the platform: the items that it
//! is aimed at or quotes, and the words of an edit as they will be sent.

use std::time::Duration;

use chrono::TimeDelta;
use moltkeeper_actors::delivery::{fingerprint, hold_reasons};
use moltkeeper_actors::journal::{self, Entry, EntryId};
use moltkeeper_actors::tasks::join_all;
use moltkeeper_actors::{Erasure, PlatformHandle, Platforms, Result, Table, Tx};
use moltkeeper_platforms::{Action, ActionKind, Remark, Time};
use serde::{Deserialize, Serialize};

use crate::checks::target;
use crate::people::forgetting::is_erased;

/// The preview of each open entry, by entry number. It is removed when the entry ends.
const PREVIEWS: Table<u64, Preview> = Table::new("journal.preview");
const LOOKUP_TIME: Duration = Duration::from_secs(8);
const LOOK_AGAIN_AFTER: TimeDelta = TimeDelta::minutes(30);
const LOOKUPS_PER_PASS: usize = 5;
const MAX_CHARS: usize = 2_000;

/// The outcome of the look-ups for one write.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Preview {
    /// What it answers, votes on, edits or deletes.
    pub(crate) target: Option<Remark>,
    pub(crate) quoted: Option<Remark>,
    /// The fingerprint of the write that was looked at.
    made_for: String,
    edit_as_sent: Option<String>,
    looked_at: Time,
}

impl Preview {
    /// Makes the look-ups for `action`. Whatever fails is left out.
    pub(super) async fn of(platform: &PlatformHandle, action: &Action) -> Self {
        let platform = &platform.within(LOOKUP_TIME);
        let short = |found: Result<Option<Remark>>| {
            found.unwrap_or_default().map(|item| Remark { text: item.text.shortened(MAX_CHARS), ..item })
        };
        let target = short(target::words(platform, action).await);
        let quoted = short(target::quoted(platform, action).await);
        // A client may keep names from the old words in front of the new, which only the platform can tell.
        let edit_as_sent = match action.kind() {
            ActionKind::Edit => platform.prepare(action).await.ok().and_then(|prepared| prepared.text),
            _ => None,
        };
        Self { target, quoted, made_for: fingerprint(action), edit_as_sent, looked_at: platform.now() }
    }

    /// The text that the edit `action` will leave on the platform, if that has been worked out.
    pub(super) fn edit_as_sent(&self, action: &Action) -> Option<String> {
        self.edit_as_sent.clone().filter(|_| self.made_for == fingerprint(action))
    }
}

/// What has been found for the entry `id`.
pub(crate) fn stored(tx: &Tx, id: EntryId) -> Result<Preview> {
    tx.get_or_default(&PREVIEWS, &id.0)
}

/// Looks up the targets that are still missing for writes that wait for approval, a few on each platform.
pub(super) async fn find_all(platforms: &Platforms) -> Result<()> {
    join_all(platforms.all().iter().map(find_some)).await.into_iter().collect()
}

async fn find_some(platform: &PlatformHandle) -> Result<()> {
    let on = platform.clone();
    let due = platform.state().read(move |tx| {
        let mut due = Vec::new();
        for entry in journal::open_entries_on(tx, on.id())? {
            if is_due(tx, &entry)? && !hold_reasons(tx, &on, &entry)?.is_empty() {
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

/// Whether a look-up for the entry has yet to be made.
fn is_due(tx: &Tx, entry: &Entry) -> Result<bool> {
    Ok(stored_and_due(tx, entry)?.1)
}

/// What has been found for the entry, and whether a look-up has yet to be made.
pub(super) fn stored_and_due(tx: &Tx, Entry { id, action, .. }: &Entry) -> Result<(Preview, bool)> {
    let (is_aimed, quotes) = (action.target().is_some(), action.extras().quote.is_some());
    let Some(preview) = tx.get(&PREVIEWS, &id.0)? else {
        return Ok((Preview::default(), is_aimed || quotes));
    };
    let has_failed = (is_aimed && preview.target.is_none()) || (quotes && preview.quoted.is_none());
    let is_outdated = action.kind() == ActionKind::Edit && preview.made_for != fingerprint(action);
    let is_due = is_outdated || (has_failed && (tx.now() - preview.looked_at).abs() >= LOOK_AGAIN_AFTER);
    Ok((preview, is_due))
}

/// Makes and keeps the preview of `entry`. A look that fails is made again later.
pub(super) async fn store(platform: &PlatformHandle, entry: &Entry) -> Result<()> {
    let (id, read) = (entry.id, entry.clone());
    if !platform.state().read(move |tx| is_due(tx, &read)).await? {
        return Ok(());
    }
    let preview = Preview::of(platform, &entry.action).await;
    let stored = platform.state().write(move |tx| {
        let is_open = journal::find(tx, id)?.is_some_and(|entry| entry.stage.is_open());
        if is_open { tx.put(&PREVIEWS, &id.0, &preview) } else { Ok(()) }
    });
    stored.await
}

pub(super) fn remove(tx: &mut Tx, id: EntryId) {
    tx.remove(&PREVIEWS, &id.0);
}

pub(super) fn forget(tx: &mut Tx, erasure: &Erasure) -> Result<()> {
    for (entry, mut preview) in tx.all(&PREVIEWS)? {
        let Some(draft) = journal::find(tx, EntryId(entry))? else { continue };
        for item in preview.target.iter_mut().chain(&mut preview.quoted) {
            if is_erased(tx, erasure, &draft.platform, Some(&item.author))? {
                (item.title, item.text, item.content_warning) = Default::default();
            }
        }
        tx.put(&PREVIEWS, &entry, &preview)?;
    }
    Ok(())
}
