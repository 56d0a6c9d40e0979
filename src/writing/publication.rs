//! Records a published write in the history and in its session, and closes the item that it answers.

use moltkeeper_actors::journal::{self, Entry, Role};
use moltkeeper_actors::records::sessions::{self, PublishedWrite};
use moltkeeper_actors::{Features, Result, Tx};
use moltkeeper_platforms::{Action, Locator, Name, Ref, Remark};

use super::entry_text::voted;
use super::previews;
use crate::checks::reach::mentioned_in;
use crate::inbox::items;
use crate::memory::history::{self, Interest};
use crate::memory::our_texts::{self, Context};
use crate::memory::read_texts;
use crate::people::forgetting;
use crate::shown;
use crate::tracking::{stats, writes};

pub(super) fn record(tx: &mut Tx, features: &Features, entry: &Entry) -> Result<()> {
    let (platform, mut context) = (&entry.platform, Context::default());
    let preview = previews::stored(tx, entry.id)?;
    if let Some(item) = &entry.action.extras().quote {
        context.quoted = remark(tx, features, entry, item, preview.quoted)?;
        keep(tx, entry, item, context.quoted.as_ref(), Interest::Quoted)?;
    }
    // Only the first part of a chain counts as a post or a reply.
    if let Some(first) = entry.parts.first().filter(|_| entry.is_later_part()) {
        context.person = our_texts::find(tx, platform, &first.id)?.and_then(|first| first.person);
        return our_texts::remember(tx, entry, context);
    }
    let mut thread = None;
    match &entry.action {
        Action::Post { .. } => {
            (thread, context.person) = (entry.locator.clone(), named_first(entry));
            let addressee = context.person.as_ref();
            stats::count_for_author(tx, platform, None, addressee, |earned| earned.writes += 1)?;
        }
        Action::Reply { to, .. } => {
            context.answered = remark(tx, features, entry, to, preview.target)?;
            keep(tx, entry, to, context.answered.as_ref(), Interest::Answered)?;
            let answered = items::close(tx, platform, &to.id)?;
            context.answers = answered.as_ref().and_then(|item| item.history);
            history::amend(tx, context.answers, |text| text.session = text.session.or(entry.session))?;
            let addressee = answered
                .and_then(|item| item.author)
                .or_else(|| entry.prepared.as_ref()?.addressee.clone())
                .or_else(|| reached(entry, Role::Addressee).find(|name| !name.is_unknown()).cloned());
            context.person = writes::replied(tx, entry, to, addressee)?;
            thread = Some(Locator::top(to.root().clone()));
        }
        Action::Follow { name, follow, .. } => {
            context.person = (*follow || entry.awaits_consent).then(|| Name::new(name))
        }
        _ => {}
    }
    let person = context.person.clone();
    our_texts::remember(tx, entry, context)?;
    let line = line(entry, person.as_ref());
    sessions::update(tx, entry.session, |session| {
        session.log(PublishedWrite { platform: platform.clone(), kind: entry.action.kind(), line });
        thread.iter().for_each(|thread| session.touch_thread(Ref::new(platform, thread)));
        person.into_iter().for_each(|person| session.note_person(person));
    })
}

/// Who said what in the `item` that `entry` answers or quotes, if we have a copy. It is `None` if they have been
/// forgotten since they said it, so that their words do not come back.
fn remark(
    tx: &Tx,
    features: &Features,
    entry: &Entry,
    item: &Locator,
    previewed: Option<Remark>,
) -> Result<Option<Remark>> {
    let platform = &entry.platform;
    if let Some(ours) = our_texts::remark(tx, platform, &item.id)? {
        return Ok(Some(ours));
    }
    let in_inbox = items::find(tx, platform, &item.id)?.and_then(|(_, open)| open.remark());
    let recent = shown::recent_on(features, platform);
    let Some(remark) = in_inbox.or(previewed).or_else(|| recent.get(&item.id).or(recent.answered(&item.id)))
    else {
        return Ok(None);
    };
    let is_forgotten = forgetting::covers(tx, platform, &remark.author, remark.at.unwrap_or_default())?;
    Ok((!is_forgotten).then_some(remark))
}

/// Adds the `item` that `entry` answers or quotes to the history, unless the inbox has done so.
fn keep(
    tx: &mut Tx,
    entry: &Entry,
    item: &Locator,
    remark: Option<&Remark>,
    interest: Interest,
) -> Result<()> {
    let platform = &entry.platform;
    if items::addressed_us(tx, platform, &item.id)? || journal::is_ours(tx, platform, &item.id)? {
        return Ok(());
    }
    read_texts::responded_to(tx, platform, item, remark, interest, entry.session)
}

fn reached(entry: &Entry, role: Role) -> impl Iterator<Item = &Name> {
    let people = entry.reached.iter().flat_map(|reached| &reached.people);
    people.filter(move |(_, theirs)| *theirs == role).map(|(name, _)| name)
}

/// Whom a post addresses by starting with their `@name`. The name may have been typed without its server.
fn named_first(entry: &Entry) -> Option<Name> {
    let text = entry.action.text()?.strip_prefix('@')?.to_lowercase();
    let typed = mentioned_in(&entry.action).into_iter().find(|one| text.starts_with(&one.name.key()))?.name;
    let username = |name: &Name| name.key().split(['@', '.']).next().map(str::to_owned);
    let named = || reached(entry, Role::Named);
    let exact = named().find(|name| name.key() == typed.key());
    exact.or_else(|| named().find(|name| username(name) == username(&typed))).cloned()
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
        Action::Repost { target, undo: true, .. } => {
            format!("removed the repost of {}", Ref::new(platform, target))
        }
        Action::Repost { target, .. } => format!("reposted {}", Ref::new(platform, target)),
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
