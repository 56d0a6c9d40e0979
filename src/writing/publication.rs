//! Records a published write in the history and in its session, and closes the item that it answers.

use moltkeeper_actors::journal::Entry;
use moltkeeper_actors::records::sessions::{self, PublishedWrite};
use moltkeeper_actors::{Result, Tx};
use moltkeeper_platforms::{Action, Locator, Name, Ref};

use super::entry_text::voted;
use crate::inbox::items;
use crate::memory::{history, our_texts};
use crate::tracking::writes;

pub(super) fn record(tx: &mut Tx, entry: &Entry) -> Result<()> {
    let platform = &entry.platform;
    // Only the first part of a chain counts as a post or a reply.
    if let Some(first) = entry.parts.first().filter(|_| entry.is_later_part()) {
        let person = our_texts::find(tx, platform, &first.id)?.and_then(|first| first.person);
        return our_texts::remember(tx, entry, person, None);
    }
    let (mut thread, mut person, mut answers) = (None, None, None);
    match &entry.action {
        Action::Post { .. } => thread = entry.locator.clone(),
        Action::Reply { to, .. } => {
            let answered = items::close(tx, platform, &to.id)?;
            answers = answered.as_ref().and_then(|item| item.history);
            history::amend(tx, answers, |text| text.session = text.session.or(entry.session))?;
            let addressee =
                answered.and_then(|item| item.author).or_else(|| entry.prepared.as_ref()?.addressee.clone());
            person = writes::replied(tx, entry, to, addressee)?;
            thread = Some(Locator::top(to.root().clone()));
        }
        Action::Follow { name, follow, .. } => {
            person = (*follow || entry.awaits_consent).then(|| Name::new(name))
        }
        _ => {}
    }
    our_texts::remember(tx, entry, person.clone(), answers)?;
    let line = line(entry, person.as_ref());
    sessions::update(tx, entry.session, |session| {
        session.log(PublishedWrite { platform: platform.clone(), kind: entry.action.kind(), line });
        thread.iter().for_each(|thread| session.touch_thread(Ref::new(platform, thread)));
        person.into_iter().for_each(|person| session.note_person(person));
    })
}

/// The write in a few words, as its session's log keeps it.
fn line(entry: &Entry, person: Option<&Name>) -> String {
    let platform = &entry.platform;
    let made =
        entry.locator.as_ref().map(|item| format!(" {}", Ref::new(platform, item))).unwrap_or_default();
    match &entry.action {
        Action::Post { .. } => format!("posted{made}"),
        Action::Reply { .. } => {
            format!("replied{made}{}", person.map(|name| format!(" to {name}")).unwrap_or_default())
        }
        Action::Vote { id, direction, .. } => format!("{} {platform}:{id}", voted(*direction)),
        Action::Follow { name, .. } if entry.awaits_consent => {
            format!("asked to follow {} on {platform}", Name::new(name))
        }
        Action::Follow { name, follow, .. } => {
            format!("{}followed {} on {platform}", if *follow { "" } else { "un" }, Name::new(name))
        }
        Action::Edit { target, .. } => format!("edited {}", Ref::new(platform, target)),
        Action::Delete { target, .. } => format!("deleted {}", Ref::new(platform, target)),
        _ => format!("updated the {platform} profile"),
    }
}
