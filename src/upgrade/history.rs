//! Format 1 kept no history, so one is begun from its journal and inbox. Format 2 numbered our texts in the journal.

use moltkeeper_actors::journal::{Entry, EntryId, Stage};
use moltkeeper_actors::records::sessions;
use moltkeeper_actors::{Result, Table, Tx};
use moltkeeper_platforms::{ItemId, Name, PlatformId, Ref};
use serde::Deserialize;

use crate::inbox::items;
use crate::memory::our_texts;
use crate::tracking::threads;

/// How far release 0.2 had come with the same work: the number of the next entry, or `u64::MAX` once it was done.
const BEGUN: Table<(), u64> = Table::new("history.begun");
/// sled holds a whole batch in memory, at several kilobytes a record.
const ENTRIES_AT_ONCE: usize = 300;

/// `None` if the store has its history already.
pub(super) fn first_entry_to_take_in(tx: &mut Tx) -> Result<Option<u64>> {
    let next = super::take_all(tx, &BEGUN)?.pop().map_or(0, |((), next)| next);
    Ok((next != u64::MAX).then_some(next))
}

/// Takes in a few entries from the number `from` on, and after the last of them the inbox. Returns where to go on.
pub(super) fn take_in(tx: &mut Tx, from: u64) -> Result<Option<u64>> {
    let entries =
        tx.scan_from(&super::JOURNAL, &EntryId(from)).take(ENTRIES_AT_ONCE).collect::<Result<Vec<_>>>()?;
    for (_, entry) in &entries {
        if entry.locator.is_some() && matches!(entry.stage, Stage::Published { .. } | Stage::Deleted) {
            let person = addressee(tx, entry)?;
            our_texts::remember(tx, entry, person, None)?;
        }
    }
    if let Some((last, _)) = entries.get(ENTRIES_AT_ONCE - 1) {
        return Ok(Some(last.0.saturating_add(1)));
    }
    items::retain(tx, |tx, platform, item| items::remember(tx, platform, item).map(|()| true))?;
    Ok(None)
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
