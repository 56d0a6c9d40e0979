//! Starting the history from the journal and inbox of a release that kept none.

use moltkeeper_platforms::{Name, Ref};

use super::ledger::{COUNTER, JOURNAL};
use super::{Entry, EntryId, Stage, publication};
use crate::records::inbox::{self, InboxList};
use crate::records::sessions::SESSIONS;
use crate::records::threads::THREADS;
use crate::{Result, Table, Tx};

/// The number of the next entry to take in, or [`DONE`].
const PROGRESS: Table<(), u64> = Table::new("history.begun");
const DONE: u64 = u64::MAX;
/// sled holds a whole batch in memory, at several kilobytes a record.
const ENTRIES_AT_ONCE: u64 = 300;

/// Takes in the next few entries, and after the last of them the inbox. Returns whether there is more.
pub(super) fn begin_history(tx: &mut Tx) -> Result<bool> {
    let last = tx.counter(COUNTER)?;
    let first = match tx.get(&PROGRESS, &())? {
        Some(DONE) => return Ok(false),
        Some(next) => next,
        None => tx.scan(&JOURNAL, &()).next().transpose()?.map_or(last, |(id, _)| id.0),
    };
    let end = first.saturating_add(ENTRIES_AT_ONCE);
    for id in first..end.min(last.saturating_add(1)) {
        let entry = tx.get(&JOURNAL, &EntryId(id))?.filter(|entry| entry.locator.is_some());
        if let Some(entry) =
            entry.filter(|entry| matches!(entry.stage, Stage::Published { .. } | Stage::Deleted))
        {
            let person = addressee(tx, &entry)?;
            publication::remember(tx, &entry, person, None)?;
        }
    }
    if end <= last {
        return tx.put(&PROGRESS, &(), &end).map(|()| true);
    }
    for list in [InboxList::Waiting, InboxList::SetAside] {
        for (key, mut item) in tx.scan(list.table(), &()).collect::<Result<Vec<_>>>()? {
            inbox::remember(tx, &key.0, &mut item)?;
            tx.put(list.table(), &key, &item)?;
        }
    }
    tx.put(&PROGRESS, &(), &DONE).map(|()| false)
}

/// Whom a reply answered. That release kept this only in the line that it logged for the session.
fn addressee(tx: &Tx, entry: &Entry) -> Result<Option<Name>> {
    let (Some(to), Some(locator)) = (entry.action.target(), &entry.locator) else { return Ok(None) };
    let session = tx.get_or_default(&SESSIONS, &entry.session.unwrap_or_default())?;
    let line_for = |name: &Name| format!("replied {} to {name}", Ref::new(&entry.platform, locator));
    let logged = session
        .people
        .into_iter()
        .find(|name| session.published.iter().any(|write| write.line == line_for(name)));
    let thread = tx.get_or_default(&THREADS, &(entry.platform.clone(), to.id))?;
    Ok(logged.or(thread.author.filter(|_| thread.posted_at.is_none())))
}
