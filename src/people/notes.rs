//! What the agent has written down about people.

use moltkeeper_actors::{Erasure, Result, Table, Tx};
use moltkeeper_platforms::{Name, PlatformId, Time, Untrusted};
use serde::{Deserialize, Serialize};

use super::directory::PersonId;

/// The agent's latest notes on each person, oldest first.
const NOTES: Table<PersonId, Vec<PersonNote>> = Table::new("person.notes");

/// The key under which an [`Erasure`] counts the notes that were erased.
pub(crate) const ERASED_NOTES: &str = "notes";
/// How many notes are kept on one person. One more pushes the oldest out.
pub(crate) const NOTES_KEPT: usize = 5;

/// Something that the agent wrote down about a person.
#[derive(Serialize, Deserialize)]
pub(crate) struct PersonNote {
    /// The agent's words. They are untrusted, because someone may have fooled the agent into writing them.
    pub(crate) text: Untrusted,
    /// When it wrote them.
    pub(crate) at: Time,
}

/// The notes on `person`, oldest first.
pub(crate) fn on(tx: &Tx, person: &PersonId) -> Result<Vec<PersonNote>> {
    tx.get_or_default(&NOTES, person)
}

/// Everyone on whom there is a note.
pub(super) fn subjects(tx: &Tx) -> Result<Vec<PersonId>> {
    tx.scan(&NOTES, &()).keys().collect()
}

/// Adds a note on `name`. Returns the oldest one, if that had to go.
pub(crate) fn add(
    tx: &mut Tx,
    platform: &PlatformId,
    name: &Name,
    text: String,
) -> Result<Option<Untrusted>> {
    let (at, person) = (tx.now(), PersonId::enrol(tx, platform, name)?);
    tx.update(&NOTES, &person, |notes| {
        notes.retain(|note| !note.text.reads_as(&text));
        notes.push(PersonNote { text: Untrusted::new(text), at });
        (notes.len() > NOTES_KEPT).then(|| notes.remove(0).text)
    })
}

pub(super) fn forget(tx: &mut Tx, erasure: &mut Erasure) -> Result<()> {
    let key = match &erasure.platform {
        Some(platform) => PersonId::of(tx, platform, &erasure.name)?.key,
        None => erasure.name.key(),
    };
    for person in subjects(tx)? {
        if person.key == key && erasure.platform.as_ref().is_none_or(|theirs| *theirs == person.platform) {
            *erasure.counts.entry(ERASED_NOTES).or_default() += on(tx, &person)?.len();
            tx.remove(&NOTES, &person);
        }
    }
    Ok(())
}
