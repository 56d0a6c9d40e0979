//! Registers the private messages in the history and the inbox with the check that keeps private words from
//! leaving the machine, which is called guarding them. Format 2 left out short messages and our own.

use moltkeeper_actors::{Erasure, Result, Tx};
use moltkeeper_platforms::Audience;

use crate::inbox::items;
use crate::memory::history::{self, PAGE_TEXTS, PastText};
use crate::people::detect::mentions;
use crate::privacy::messages::{self, PrivateText};

/// Guards a few texts from the number `from` on, and after the last of them the inbox. Returns the number to
/// continue from, or `None` when done.
pub(super) fn guard_earlier(tx: &mut Tx, from: u64) -> Result<Option<u64>> {
    let page = history::page(tx, from)?;
    page.iter().try_for_each(|(number, past)| guard_past(tx, *number, past))?;
    if let Some((last, _)) = page.get(PAGE_TEXTS - 1) {
        return Ok(Some(last.saturating_add(1)));
    }
    items::retain(tx, |tx, platform, item| item.guard_private_words(tx, platform).map(|()| true))?;
    Ok(None)
}

/// Guards the private texts that are about to be erased, since a later step would no longer find them.
pub(super) fn guard_before_erasing(tx: &mut Tx, erasure: &Erasure) -> Result<()> {
    history::of_erased(tx, erasure)?.iter().try_for_each(|(number, past)| guard_past(tx, *number, past))
}

/// Guards the history's text `number`, if it is private. The history does not say who could read a text
/// of ours, so those are taken to be the people that it answers or names.
fn guard_past(tx: &mut Tx, number: u64, past: &PastText) -> Result<()> {
    if !past.audience.is_private() {
        return Ok(());
    }
    let id = past.locator.as_ref().map(|locator| locator.id.clone());
    let Some(id) = id.or_else(|| format!("history-{number}").parse().ok()) else { return Ok(()) };
    let body = past.title.iter().chain([&past.text]).cloned().collect();
    let mut text = PrivateText::new(id, past.person.iter().cloned().collect(), body);
    if past.ours {
        let named = mentions(past.text.raw()).into_iter().filter(|mention| !mention.doubtful);
        text.readers.extend(named.map(|mention| mention.name));
        text.for_our_followers = past.audience == Audience::Followers;
        let stored = |parent| messages::message(tx, &(past.platform.clone(), parent));
        let answered = past.parent.clone().map(stored).transpose()?.unwrap_or_default();
        text.readers.extend(answered.readers);
        text.group = answered.group;
    }
    tx.as_of(past.at, |tx| text.store(tx, &past.platform))
}
