//! Has our own private messages guarded, and those that an earlier release stored without a full guard.

use moltkeeper_platforms::{Action, Audience, Untrusted};

use super::{Entry, Stage};
use crate::records::history::{COUNTER, HISTORY};
use crate::records::inbox::InboxList;
use crate::records::private::{self, PrivateText};
use crate::{Result, Table, Tx};

/// The number of the next text of the history to guard, or [`DONE`].
const PROGRESS: Table<(), u64> = Table::new("private.begun");
const DONE: u64 = u64::MAX;
/// sled holds a whole batch in memory.
const TEXTS_AT_ONCE: u64 = 500;

/// Guards the words of `entry`, if it is private and has or may have reached its readers.
pub(super) fn guard_own(tx: &mut Tx, entry: &Entry) -> Result<()> {
    let is_out = matches!(entry.stage, Stage::Published { .. } | Stage::Unknown { .. } | Stage::Unsettled);
    let Some(text) = entry.action.text().filter(|_| entry.audience.is_private()) else { return Ok(()) };
    if !is_out && entry.parts.is_empty() {
        return Ok(());
    }
    let item = match &entry.action {
        Action::Edit { target, .. } => Some(target),
        _ => entry.parts.first().or(entry.locator.as_ref()),
    };
    let id = item.map(|item| item.id.clone()).or_else(|| format!("outbox-{}", entry.id).parse().ok());
    let Some(id) = id else { return Ok(()) };
    let (extras, prepared) = (entry.action.extras(), entry.prepared.clone().unwrap_or_default());
    let captions = extras.content_warning.iter().chain(extras.images.iter().map(|image| &image.alt));
    let own = PrivateText {
        id,
        readers: prepared.readers,
        group: prepared.group,
        for_our_followers: entry.audience == Audience::Followers,
        body: entry.action.title().into_iter().chain([text]).map(Untrusted::new).collect(),
        captions: captions.map(Untrusted::new).collect(),
    };
    own.store(tx, &entry.platform)
}

/// Guards the next few texts of the history, and after the last of them the inbox. Release 0.2 guarded
/// neither short messages nor our own. Returns whether there is more.
pub(super) fn guard_earlier(tx: &mut Tx) -> Result<bool> {
    let last = tx.counter(COUNTER)?;
    let first = match tx.get(&PROGRESS, &())? {
        Some(DONE) => return Ok(false),
        Some(next) => next,
        None => tx.scan(&HISTORY, &()).next().transpose()?.map_or(last, |(number, _)| number),
    };
    let end = first.saturating_add(TEXTS_AT_ONCE);
    for number in first..end.min(last.saturating_add(1)) {
        tx.get(&HISTORY, &number)?.map(|past| private::guard_past(tx, number, &past)).transpose()?;
    }
    if end <= last {
        return tx.put(&PROGRESS, &(), &end).map(|()| true);
    }
    for list in [InboxList::Waiting, InboxList::SetAside] {
        for ((platform, id), item) in tx.scan(list.table(), &()).collect::<Result<Vec<_>>>()? {
            let texts =
                PrivateText::all_in(&id, &item.author.unwrap_or_default(), &[&item.text], &item.details);
            texts.into_iter().try_for_each(|text| text.store(tx, &platform))?;
        }
    }
    tx.put(&PROGRESS, &(), &DONE).map(|()| false)
}
