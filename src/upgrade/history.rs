//! Builds a history from the journal and inbox of a format 1 store, which had none. Also links our items to
//! their texts, whose numbers format 2 kept in the journal's `own` table.

use moltkeeper_actors::journal::{Entry, EntryId, Stage};
use moltkeeper_actors::records::sessions;
use moltkeeper_actors::{Result, Table, Tx};
use moltkeeper_platforms::{ItemId, Name, PlatformId, Ref};
use serde::Deserialize;

use crate::inbox::items;
use crate::memory::our_texts;
use crate::tracking::threads;

/// How far release 0.2 had come in building the history: the number of the next entry, or `u64::MAX` once it
/// was done.
const BEGUN: Table<(), u64> = Table::new("history.begun");
/// sled holds a whole batch in memory, at several kilobytes a record.
const ENTRIES_AT_ONCE: usize = 300;

/// The number of the first journal entry to add to the history, or `None` if the history is complete.
pub(super) fn first_entry_to_take_in(tx: &mut Tx) -> Result<Option<u64>> {
    let next = super::take_all(tx, &BEGUN)?.pop().map_or(0, |((), next)| next);
    Ok((next != u64::MAX).then_some(next))
}

/// Adds a few journal entries to the history, from the number `from` on, and after the last of them the
/// inbox. Returns the number to continue from, or `None` when done.
pub(super) fn take_in(tx: &mut Tx, from: u64) -> Result<Option<u64>> {
    let entries =
        tx.scan_from(&super::JOURNAL, &EntryId(from)).take(ENTRIES_AT_ONCE).collect::<Result<Vec<_>>>()?;
    for (_, entry) in &entries {
        if entry.locator.is_some() && matches!(entry.stage, Stage::Published { .. } | Stage::Deleted) {
            let person = addressee(tx, entry)?;
            our_texts::remember(tx, entry, our_texts::Context { person, ..Default::default() })?;
        }
    }
    if let Some((last, _)) = entries.get(ENTRIES_AT_ONCE - 1) {
        return Ok(Some(last.0.saturating_add(1)));
    }
    items::retain(tx, |tx, platform, item| items::remember(tx, platform, item).map(|()| true))?;
    Ok(None)
}

/// The person whom a reply answered. Format 1 kept this only in a line of the session's action log. Failing
/// that, a reply to someone else's post is taken to answer its author.
fn addressee(tx: &Tx, entry: &Entry) -> Result<Option<Name>> {
    let (Some(to), Some(locator)) = (entry.action.target(), &entry.locator) else { return Ok(None) };
    let session = sessions::get(tx, entry.session.unwrap_or_default())?.unwrap_or_default();
    let line_for = |name: &Name| format!("replied {} to {name}", Ref::new(&entry.platform, locator));
    let was_answered = |name: &Name| session.published.iter().any(|write| write.line == line_for(name));
    let logged = session.people.into_iter().find(was_answered);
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
    for ((platform, id), own) in tx.all(&OLD_OWN)? {
        own.history.map(|number| our_texts::link(tx, &platform, &id, number)).transpose()?;
    }
    Ok(())
}
