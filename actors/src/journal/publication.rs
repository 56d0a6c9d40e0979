//! What a write's outcome means for the rest of our memory: threads, votes, inbox and status.

use moltkeeper_platforms::{Action, Direction, ItemId, Locator, Name, PlatformId, Ref, Time, Untrusted};
use serde::{Deserialize, Serialize};

use super::ledger::{self, REPLIED};
use super::{Entry, EntryId, Event, JOURNAL, Stage};
use crate::records::account::ACCOUNT_STATUS;
use crate::records::history::{self, HISTORY, PastText};
use crate::records::sessions::{self, PublishedWrite};
use crate::records::threads::{self, OurComment, THREADS, Vote, Watch};
use crate::records::{inbox, ownership, stats};
use crate::{Result, Table, Tx};

/// Everything of ours that a platform holds, by its id there. Kept for good.
pub const OWN: Table<(PlatformId, ItemId), Own> = Table::new(stats::OWN_ITEMS);

/// A post or reply of ours.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Own {
    /// Its journal entry, which is kept for a shorter time.
    pub entry: EntryId,
    /// When the platform took it.
    pub at: Time,
    /// Its number in the history, once it is published.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub history: Option<u64>,
    /// Whether we have deleted it, which can happen before it is published.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub deleted: bool,
}

/// Whether the journal knows the item `id` as a post or reply of ours.
pub fn is_ours(tx: &Tx, platform: &PlatformId, id: &ItemId) -> Result<bool> {
    Ok(tx.get(&OWN, &(platform.clone(), id.clone()))?.is_some())
}

/// The published parts of the chain `entry` that we have not deleted.
pub(crate) fn standing_parts(tx: &Tx, entry: &Entry) -> Result<Vec<Locator>> {
    let mut standing = Vec::new();
    for part in &entry.parts {
        let own = tx.get(&OWN, &(entry.platform.clone(), part.id.clone()))?;
        standing.extend(own.is_none_or(|own| !own.deleted).then(|| part.clone()));
    }
    Ok(standing)
}

/// One part of a chain, or an item that is in none.
pub struct Part {
    /// Where it is.
    pub locator: Locator,
    /// Its words, while the history has them.
    pub words: Option<Untrusted>,
    /// Whether we have deleted it.
    pub deleted: bool,
}

/// The published parts, in order, of the chain that `item` is in. Any other item is its own only part.
pub fn whole_chain(tx: &Tx, platform: &PlatformId, item: &Locator) -> Result<Vec<Part>> {
    let own = |place: &Locator| tx.get(&OWN, &(platform.clone(), place.id.clone()));
    let past =
        |own: &Own| own.history.map(|number| tx.get(&HISTORY, &number)).transpose().map(Option::flatten);
    let mut places = Vec::new();
    if let Some(Own { entry, .. }) = own(item)? {
        match tx.get(&JOURNAL, &entry)? {
            Some(entry) => places = entry.parts,
            // The journal has let the entry go, but each part still has its number.
            None => {
                let mut parts = Vec::new();
                for row in tx
                    .scan(&OWN, platform)
                    .filter(|row| !row.as_ref().is_ok_and(|(_, own)| own.entry != entry))
                {
                    let ((_, id), own) = row?;
                    parts.push((own.at, own.history, Locator::top(id)));
                }
                parts.sort_by_key(|(at, number, _)| (*at, *number));
                places.extend(parts.into_iter().map(|(_, _, place)| place));
            }
        }
    }
    if !places.contains(item) {
        places = vec![item.clone()];
    }
    let part = |locator: Locator| {
        let own = own(&locator)?;
        let words = own.as_ref().map(past).transpose()?.flatten().map(|past| Untrusted::new(past.body()));
        Ok(Part { locator, words, deleted: own.is_some_and(|own| own.deleted) })
    };
    places.into_iter().map(part).collect()
}

/// Called when `entry` has entered a new stage, in the same batch.
pub(super) fn entered(tx: &mut Tx, entry: &Entry) -> Result<()> {
    super::private_texts::guard_own(tx, entry)?;
    (0..entry.parts.len()).try_for_each(|index| part_published(tx, entry, index))?;
    if entry.is_chain() && matches!(entry.stage, Stage::Published { .. } | Stage::Deleted) {
        return Ok(());
    }
    write_entered(tx, entry)
}

/// Records a part of a chain, unless that is done. Only the first counts as a post or a reply.
fn part_published(tx: &mut Tx, entry: &Entry, index: usize) -> Result<()> {
    let own = |index: usize| tx.get(&OWN, &(entry.platform.clone(), entry.parts[index].id.clone()));
    if own(index)?.is_some_and(|own| own.history.is_some()) {
        return Ok(());
    }
    let first =
        own(0)?.and_then(|own| own.history).map(|number| tx.get(&HISTORY, &number)).transpose()?.flatten();
    let part = Entry {
        action: entry.part(index),
        locator: entry.parts.get(index).cloned(),
        stage: Stage::Published { existed: false },
        // What was prepared for a later part names us as its addressee.
        prepared: entry
            .prepared
            .clone()
            .filter(|_| entry.parts.len() == 1 && matches!(entry.stage, Stage::Queued { .. })),
        ..entry.clone()
    };
    if index == 0 {
        return write_entered(tx, &part);
    }
    note_own(tx, &part)?;
    remember(tx, &part, first.and_then(|first| first.person), None)
}

/// Notes the item that `entry` has made, if it has.
fn note_own(tx: &mut Tx, entry: &Entry) -> Result<()> {
    let (platform, now) = (&entry.platform, tx.now());
    if let Some(locator) = entry.locator.as_ref().filter(|_| entry.action.kind().is_speech()) {
        let key = (platform.clone(), locator.id.clone());
        // A platform can answer a write with the id of an older one, which stays that one's.
        let known = tx.get(&OWN, &key)?;
        if known.as_ref().is_none_or(|own| own.entry == entry.id) {
            let own = known.unwrap_or(Own { entry: entry.id, at: now, history: None, deleted: false });
            tx.put(
                &OWN,
                &key,
                &Own { at: now, deleted: own.deleted || entry.stage == Stage::Deleted, ..own },
            )?;
        }
    }
    Ok(())
}

fn write_entered(tx: &mut Tx, entry: &Entry) -> Result<()> {
    let (platform, now) = (&entry.platform, tx.now());
    note_own(tx, entry)?;
    match (&entry.stage, &entry.action) {
        (Stage::Published { existed }, _) => published(tx, entry, *existed),
        (Stage::Stranded | Stage::ChallengeFailed { .. }, _) => {
            tx.update(&ACCOUNT_STATUS, platform, |status| {
                status.failed_challenges = status.failed_challenges.saturating_add(1);
                status.last_failed_challenge = Some(now);
            })
        }
        (Stage::Unsettled, Action::Vote { id, direction, .. }) => {
            set_vote(tx, entry, id, Some(Vote { direction: *direction, at: now, in_doubt: true }))
        }
        (Stage::VoteRemoved, Action::Vote { id, .. }) => set_vote(tx, entry, id, None),
        _ => Ok(()),
    }
}

fn published(tx: &mut Tx, entry: &Entry, existed: bool) -> Result<()> {
    let (platform, now) = (&entry.platform, tx.now());
    if entry.challenged {
        tx.update(&ACCOUNT_STATUS, platform, |status| status.failed_challenges = 0)?;
    }
    let show = |locator: &Locator| Ref::new(platform, locator);
    let made = entry.locator.as_ref().map(|locator| format!(" {}", show(locator))).unwrap_or_default();
    let (mut thread, mut person, mut answers) = (None, None, None);
    let line = match &entry.action {
        Action::Post { channel, .. } => {
            posted(tx, entry, channel.as_ref().map(Name::new), existed)?;
            thread = entry.locator.clone();
            format!("posted{made}")
        }
        Action::Reply { to, .. } => {
            answers = inbox::find(tx, platform, &to.id)?.and_then(|(_, item)| item.history);
            person = replied(tx, entry, to, existed)?;
            thread = Some(Locator::top(to.root().clone()));
            format!("replied{made}{}", person.as_ref().map(|name| format!(" to {name}")).unwrap_or_default())
        }
        Action::Vote { id, direction, .. } => {
            set_vote(tx, entry, id, Some(Vote { direction: *direction, at: now, in_doubt: false }))?;
            format!("{}voted {platform}:{id}", if *direction == Direction::Up { "up" } else { "down" })
        }
        Action::Follow { name, .. } if entry.awaits_consent => {
            person = Some(Name::new(name));
            format!("asked to follow {} on {platform}", Name::new(name))
        }
        Action::Follow { name, follow, .. } => {
            person = follow.then(|| Name::new(name));
            format!("{}followed {} on {platform}", if *follow { "" } else { "un" }, Name::new(name))
        }
        Action::Edit { target, text, .. } => {
            edited(tx, entry, target, text)?;
            format!("edited {}", show(target))
        }
        Action::Delete { target, .. } => {
            deleted(tx, platform, target)?;
            format!("deleted {}", show(target))
        }
        _ => format!("updated the {platform} profile"),
    };
    remember(tx, entry, person.clone(), answers)?;
    sessions::update(tx, entry.session, |session| {
        session.log(PublishedWrite { platform: platform.clone(), kind: entry.action.kind(), line });
        thread.iter().for_each(|thread| session.touch_thread(show(thread)));
        person.into_iter().for_each(|person| session.note_person(person));
    })
}

/// Adds a published post, or a reply to the text `answers` by `person`, to the history, unless it is there.
pub(super) fn remember(tx: &mut Tx, entry: &Entry, person: Option<Name>, answers: Option<u64>) -> Result<()> {
    let (platform, action) = (&entry.platform, &entry.action);
    let key = entry.locator.as_ref().map(|locator| (platform.clone(), locator.id.clone()));
    let own = key.as_ref().map(|key| tx.get(&OWN, key)).transpose()?.flatten();
    if !action.kind().is_speech()
        || own.as_ref().is_some_and(|own| own.history.is_some() || own.entry != entry.id)
    {
        return Ok(());
    }
    let channel = match action {
        Action::Post { channel, .. } => channel.as_ref().map(Name::new),
        Action::Reply { to, .. } => {
            tx.get_or_default(&THREADS, &(platform.clone(), to.root().clone()))?.channel
        }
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
        continues: entry.parts.first().is_some_and(|first| Some(first) != entry.locator.as_ref()),
        edited: false,
    };
    let history = Some(history::add(tx, &text)?);
    key.zip(own).map_or(Ok(()), |(key, own)| tx.put(&OWN, &key, &Own { history, ..own }))
}

/// The sent log also gives back the votes of accounts whose records are parked.
fn set_vote(tx: &mut Tx, entry: &Entry, id: &ItemId, vote: Option<Vote>) -> Result<()> {
    match ownership::holds_records(tx, &entry.platform, entry.account.as_ref())? {
        true => threads::set_vote(tx, &entry.platform, id, vote),
        false => Ok(()),
    }
}

fn posted(tx: &mut Tx, entry: &Entry, channel: Option<Name>, existed: bool) -> Result<()> {
    let now = tx.now();
    if !existed {
        stats::count(tx, &entry.platform, channel.as_ref(), None, |earned| earned.writes += 1)?;
    }
    let Some(locator) = entry.locator.as_ref().filter(|_| entry.in_forum) else { return Ok(()) };
    threads::update(tx, &entry.platform, &locator.id, |thread| {
        (thread.posted_at, thread.active_at, thread.watch) = (Some(now), Some(now), Watch::Watched);
        thread.comment_count.get_or_insert(0);
        thread.channel = channel;
    })?;
    Ok(())
}

/// Returns who was answered, if that is known.
fn replied(tx: &mut Tx, entry: &Entry, to: &Locator, existed: bool) -> Result<Option<Name>> {
    let (platform, now) = (&entry.platform, tx.now());
    tx.put(&REPLIED, &(platform.clone(), to.id.clone()), &entry.id)?;
    let answered = inbox::close(tx, platform, &to.id)?;
    let heard = answered.as_ref().and_then(|item| item.history);
    history::amend(tx, heard, |text| text.session = text.session.or(entry.session))?;
    let ours = OurComment { id: entry.locator.as_ref().map(|locator| locator.id.clone()), at: now };
    let thread = match entry.in_forum {
        true => Some(threads::update(tx, platform, to.root(), |thread| {
            if !thread.our_comments.iter().any(|earlier| earlier.id == ours.id) {
                thread.our_comments.push(ours);
            }
            (thread.active_at, thread.watch) = (Some(now), Watch::Watched);
        })?),
        false => None,
    };
    let (channel, poster) = thread
        .map(|thread| (thread.channel, thread.author.filter(|_| thread.posted_at.is_none())))
        .unwrap_or_default();
    let person = answered
        .and_then(|item| item.author)
        .or_else(|| entry.prepared.as_ref()?.addressee.clone())
        .or(poster.filter(|_| to.thread.is_none()))
        .filter(|name| !name.is_unknown());
    if !existed {
        stats::count(tx, platform, channel.as_ref(), person.as_ref(), |earned| earned.writes += 1)?;
    }
    Ok(person)
}

/// The history keeps the old words too, since people may have read them.
fn edited(tx: &mut Tx, entry: &Entry, target: &Locator, text: &str) -> Result<()> {
    let key = (entry.platform.clone(), target.id.clone());
    let Some(own) = tx.get(&OWN, &key)? else { return Ok(()) };
    let Some(old) = own.history.map(|number| tx.get(&HISTORY, &number)).transpose()?.flatten() else {
        return Ok(());
    };
    if old.text.raw() == text {
        return Ok(());
    }
    history::amend(tx, own.history, |old| (old.deleted, old.edited) = (true, true))?;
    let history =
        Some(history::add(tx, &PastText { text: Untrusted::new(text), session: entry.session, ..old })?);
    tx.put(&OWN, &key, &Own { history, ..own })
}

fn deleted(tx: &mut Tx, platform: &PlatformId, target: &Locator) -> Result<()> {
    let key = (platform.clone(), target.id.clone());
    if let Some(own) = tx.get(&OWN, &key)? {
        tx.put(&OWN, &key, &Own { deleted: true, ..own })?;
        history::amend(tx, own.history, |text| text.deleted = true)?;
        if let Some(entry) = tx.get(&JOURNAL, &own.entry)?
            && standing_parts(tx, &entry)?.is_empty()
        {
            ledger::record(tx, own.entry, Event::Deleted)?;
        }
    }
    if tx.get(&THREADS, &(platform.clone(), target.root().clone()))?.is_some() {
        threads::update(tx, platform, target.root(), |thread| match target.thread {
            Some(_) => thread.our_comments.retain(|comment| comment.id.as_ref() != Some(&target.id)),
            None => thread.watch = Watch::Gone,
        })?;
    }
    Ok(())
}
