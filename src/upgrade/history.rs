//! Format 1 kept no history, so one is begun from its journal and inbox. Format 2 numbered our texts in the journal.

use moltkeeper_actors::journal::{self, Entry, EntryId, Stage};
use moltkeeper_actors::records::sessions;
use moltkeeper_actors::{Result, Table, Tx};
use moltkeeper_platforms::{ItemId, Name, PlatformId, Ref};
use serde::Deserialize;

use crate::inbox::items;
use crate::memory::our_texts;
use crate::tracking::threads;

/// The number of the next entry to take in, or [`DONE`].
const PROGRESS: Table<(), u64> = Table::incidental("history.begun");
const DONE: u64 = u64::MAX;
/// sled holds a whole batch in memory, at several kilobytes a record.
const ENTRIES_AT_ONCE: u64 = 300;

/// Takes in the next few entries, and after the last of them the inbox. Returns whether there is more.
pub(super) fn begin_history(tx: &mut Tx) -> Result<bool> {
    let last = journal::last_id(tx)?.0;
    let first = match tx.get(&PROGRESS, &())? {
        Some(DONE) => return Ok(false),
        Some(next) => next,
        None => tx.scan(&super::JOURNAL, &()).next().transpose()?.map_or(last, |(id, _)| id.0),
    };
    let end = first.saturating_add(ENTRIES_AT_ONCE);
    for id in first..end.min(last.saturating_add(1)) {
        let entry = journal::find(tx, EntryId(id))?.filter(|entry| entry.locator.is_some());
        if let Some(entry) =
            entry.filter(|entry| matches!(entry.stage, Stage::Published { .. } | Stage::Deleted))
        {
            let person = addressee(tx, &entry)?;
            our_texts::remember(tx, &entry, person, None)?;
        }
    }
    if end <= last {
        return tx.put(&PROGRESS, &(), &end).map(|()| true);
    }
    items::retain(tx, |tx, platform, item| items::remember(tx, platform, item).map(|()| true))?;
    tx.put(&PROGRESS, &(), &DONE).map(|()| false)
}

/// Whom a reply answered. That release kept this only in the line that it logged for the session.
fn addressee(tx: &Tx, entry: &Entry) -> Result<Option<Name>> {
    let (Some(to), Some(locator)) = (entry.action.target(), &entry.locator) else { return Ok(None) };
    let session = sessions::get(tx, entry.session.unwrap_or_default())?.unwrap_or_default();
    let line_for = |name: &Name| format!("replied {} to {name}", Ref::new(&entry.platform, locator));
    let logged = session
        .people
        .into_iter()
        .find(|name| session.published.iter().any(|write| write.line == line_for(name)));
    let thread = threads::get(tx, &entry.platform, &to.id)?;
    Ok(logged.or(thread.author.filter(|_| thread.posted_at.is_none())))
}

#[derive(Deserialize)]
struct OldOwn {
    history: Option<u64>,
}

/// Tells the history which of its texts has the words of each of our items.
pub(super) fn link_our_texts(tx: &mut Tx) -> Result<()> {
    const OLD_OWN: Table<(PlatformId, ItemId), OldOwn> = Table::new("own");
    for ((platform, id), own) in tx.scan(&OLD_OWN, &()).collect::<Result<Vec<_>>>()? {
        own.history.map(|number| our_texts::link(tx, &platform, &id, number)).transpose()?;
    }
    Ok(())
}
