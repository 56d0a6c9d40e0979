//! Keeps our own published words in the history, and finds them there by their items.

use moltkeeper_actors::journal::{self, Entry, Stage};
use moltkeeper_actors::{Result, Table, Tx};
use moltkeeper_platforms::{Action, ItemId, Name, PlatformId, Untrusted};

use super::history::{self, PastText};
use crate::tracking::threads;

/// The history's number for the present words of each of our items.
const NUMBERS: Table<(PlatformId, ItemId), u64> = Table::new("history.own");

/// The present words of our item `id`, while the history has them.
pub(crate) fn find(tx: &Tx, platform: &PlatformId, id: &ItemId) -> Result<Option<PastText>> {
    Ok(number_of(tx, platform, id)?.map(|number| history::get(tx, number)).transpose()?.flatten())
}

fn number_of(tx: &Tx, platform: &PlatformId, id: &ItemId) -> Result<Option<u64>> {
    tx.get(&NUMBERS, &(platform.clone(), id.clone()))
}

/// Notes that the history's text `number` has the words of our item `id`.
pub(crate) fn link(tx: &mut Tx, platform: &PlatformId, id: &ItemId, number: u64) -> Result<()> {
    tx.put(&NUMBERS, &(platform.clone(), id.clone()), &number)
}

/// Adds a published post, or a reply to the text `answers` by `person`, to the history, unless it is there.
pub(crate) fn remember(tx: &mut Tx, entry: &Entry, person: Option<Name>, answers: Option<u64>) -> Result<()> {
    let (platform, action) = (&entry.platform, &entry.action);
    let id = entry.locator.as_ref().map(|locator| &locator.id);
    let own = id.map(|id| journal::own(tx, platform, id)).transpose()?.flatten();
    let is_there = id.map(|id| number_of(tx, platform, id)).transpose()?.flatten().is_some();
    if !action.kind().is_speech() || is_there || own.as_ref().is_some_and(|own| own.entry != entry.id) {
        return Ok(());
    }
    let channel = match action {
        Action::Post { channel, .. } => channel.as_ref().map(Name::new),
        Action::Reply { to, .. } => threads::get(tx, platform, to.root())?.channel,
        _ => None,
    };
    let text = PastText {
        platform: platform.clone(),
        locator: entry.locator.clone(),
        ours: true,
        person,
        title: action.title().map(Untrusted::new),
        text: Untrusted::new(action.text().unwrap_or_default()),
        channel,
        parent: action.target().map(|to| to.id),
        answers,
        at: entry.last_sent_at.unwrap_or(entry.changed_at),
        session: entry.session,
        deleted: entry.stage == Stage::Deleted || own.as_ref().is_some_and(|own| own.deleted),
        canned: false,
        audience: entry.audience,
        continues: entry.is_later_part(),
        edited: false,
    };
    let number = history::add(tx, &text)?;
    id.map_or(Ok(()), |id| link(tx, platform, id, number))
}

/// Records an edit or a deletion of one of our items. The history keeps the old words too, since people may
/// have read them.
pub(super) fn changed(tx: &mut Tx, entry: &Entry) -> Result<()> {
    let platform = &entry.platform;
    match &entry.action {
        Action::Delete { target, .. } => {
            history::amend(tx, number_of(tx, platform, &target.id)?, |text| text.deleted = true)
        }
        Action::Edit { target, text, .. } => {
            let Some(old) = find(tx, platform, &target.id)?.filter(|old| old.text.raw() != text) else {
                return Ok(());
            };
            history::amend(tx, number_of(tx, platform, &target.id)?, |old| {
                (old.deleted, old.edited) = (true, true)
            })?;
            let number =
                history::add(tx, &PastText { text: Untrusted::new(text), session: entry.session, ..old })?;
            link(tx, platform, &target.id, number)
        }
        _ => Ok(()),
    }
}
