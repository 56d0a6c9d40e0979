//! Erasing one person's words. Their blocks, mutes and requests to stop are not words, and stay.

use std::collections::HashSet;

use moltkeeper_platforms::{Attachment, Excerpt, Name, Time};
use serde::Serialize;

use super::history::{HISTORY, NOTES};
use super::inbox::{self, InboxItem, InboxList};
use super::ownership;
use super::previews::PREVIEWS;
use super::threads::THREADS;
use crate::{Result, Table, Tx};

/// When each person was last forgotten, by [name](Name::key). The sent log has these too, so that no
/// older backup brings the words back.
pub(crate) const FORGOTTEN: Table<String, Time> = Table::new("person.forgotten");

/// What was erased.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
pub struct Erased {
    /// Their texts in the history.
    pub texts: usize,
    /// Their open items in the inbox, which now count as dismissed.
    pub inbox_items: usize,
    /// The agent's notes on them.
    pub notes: usize,
}

/// Erases what `name` has said on any platform, and notes that this was asked for `at` that time.
pub(crate) fn erase(tx: &mut Tx, name: &Name, at: Time) -> Result<Erased> {
    let is_theirs = |author: &Option<Name>| author.as_ref().is_some_and(|author| author.same_as(name));
    let (mut erased, mut numbers, mut ids) = (Erased::default(), Vec::new(), HashSet::new());
    for row in tx.scan(&HISTORY, &()) {
        let (number, text) = row?;
        if !text.ours && is_theirs(&text.person) {
            numbers.push(number);
            ids.extend(text.locator.map(|locator| locator.id));
        }
    }
    for number in &numbers {
        // An earlier release's backup lacks some of the hashes, and this is the last chance to make them.
        tx.get(&HISTORY, number)?.map(|text| super::private::guard_past(tx, *number, &text)).transpose()?;
        tx.remove(&HISTORY, number);
    }
    erased.texts = numbers.len();

    for list in [InboxList::Waiting, InboxList::SetAside] {
        for (key, mut item) in tx.scan(list.table(), &()).collect::<Result<Vec<_>>>()? {
            if is_theirs(&item.author) {
                erased.inbox_items += usize::from(inbox::close(tx, &key.0, &key.1)?.is_some());
                continue;
            }
            let (old, thread) =
                (item.clone(), tx.get_or_default(&THREADS, &(key.0.clone(), item.locator.root().clone()))?);
            if is_theirs(&thread.author) || item.parent.as_ref().is_some_and(|parent| ids.contains(parent)) {
                item.context = None;
            }
            erase_quotations(&mut item, name);
            if item != old {
                tx.put(list.table(), &key, &item)?;
            }
        }
    }
    ownership::retain_parked_items(tx, |item| {
        erase_quotations(item, name);
        !is_theirs(&item.author)
    })?;

    for (entry, mut preview) in tx.scan(&PREVIEWS, &()).collect::<Result<Vec<_>>>()? {
        if let Some(target) = preview.target.as_mut().filter(|target| target.author.same_as(name)) {
            (target.title, target.text, target.content_warning) = Default::default();
            tx.put(&PREVIEWS, &entry, &preview)?;
        }
    }

    for (key, notes) in tx.scan(&NOTES, &()).collect::<Result<Vec<_>>>()? {
        if key.1 == name.key() {
            erased.notes += notes.len();
            tx.remove(&NOTES, &key);
        }
    }
    tx.put(&FORGOTTEN, &name.key(), &at)?;
    Ok(erased)
}

/// Whether what `author` said `at` that time has been erased, and so must not be stored again.
pub fn covers(tx: &Tx, author: &Name, at: Time) -> Result<bool> {
    // A time in the future came from a wrong clock, and would silence them until then.
    Ok(tx.get(&FORGOTTEN, &author.key())?.is_some_and(|forgotten| at < forgotten && forgotten <= tx.now()))
}

/// Takes the words of `name` out of the posts that `item` answers or quotes.
fn erase_quotations(item: &mut InboxItem, name: &Name) {
    item.details.answers.iter_mut().for_each(|parent| erase_excerpt(parent, name));
    erase_quotes(&mut item.details.attachments, name);
}

fn erase_excerpt(excerpt: &mut Excerpt, name: &Name) {
    if excerpt.author.same_as(name) {
        (excerpt.text, excerpt.attachments) = (None, Vec::new());
    }
    erase_quotes(&mut excerpt.attachments, name);
}

fn erase_quotes(attachments: &mut [Attachment], name: &Name) {
    for attachment in attachments {
        if let Attachment::Quote(quoted) = attachment {
            erase_excerpt(quoted, name);
        }
    }
}
