//! Keeps our own published words in the history, and finds them there by their items.

use moltkeeper_actors::journal::{self, Entry, Stage};
use moltkeeper_actors::{Result, Table, Tx};
use moltkeeper_platforms::{
    Action, Attachment, Details, Excerpt, ItemId, Locator, Name, PlatformId, Remark, Untrusted,
};

use super::history::{self, PastText};
use crate::tracking::threads;

/// The history's number for the present words of each of our items.
const NUMBERS: Table<(PlatformId, ItemId), u64> = Table::new("history.own");

/// How much is kept of someone's text that one of ours answers or quotes.
pub(super) const EXCERPT_CHARS: usize = 400;

/// What a text of ours refers to, as far as that is known.
#[derive(Default)]
pub(crate) struct Context {
    /// Whom it answers or addresses.
    pub(crate) person: Option<Name>,
    /// The history's number for the item that it answers, if that was said to us.
    pub(crate) answers: Option<u64>,
    /// The item that it answers.
    pub(crate) answered: Option<Remark>,
    pub(crate) quoted: Option<Remark>,
}

/// The present words of our item `id`, while the history has them.
pub(crate) fn find(tx: &Tx, platform: &PlatformId, id: &ItemId) -> Result<Option<PastText>> {
    Ok(number_of(tx, platform, id)?.map(|number| history::get(tx, number)).transpose()?.flatten())
}

/// As [`find`], as the remark that a write is aimed at. Its author is left unknown.
pub(crate) fn remark(tx: &Tx, platform: &PlatformId, id: &ItemId) -> Result<Option<Remark>> {
    let Some(PastText { title, text, audience, .. }) = find(tx, platform, id)? else { return Ok(None) };
    Ok(Some(Remark { ours: true, title, audience, ..Remark::new(id.clone(), Name::default(), text) }))
}

/// Changes the record that has the present words of our item `id`, while the history has it.
pub(super) fn amend(
    tx: &mut Tx,
    platform: &PlatformId,
    id: &ItemId,
    change: impl FnOnce(&mut PastText),
) -> Result<()> {
    history::amend(tx, number_of(tx, platform, id)?, change)
}

fn number_of(tx: &Tx, platform: &PlatformId, id: &ItemId) -> Result<Option<u64>> {
    tx.get(&NUMBERS, &(platform.clone(), id.clone()))
}

/// Notes that the history's text `number` has the words of our item `id`.
pub(crate) fn link(tx: &mut Tx, platform: &PlatformId, id: &ItemId, number: u64) -> Result<()> {
    tx.put(&NUMBERS, &(platform.clone(), id.clone()), &number)
}

/// The present words of each part of the chain that `text` is in, in order and with their numbers. It is empty
/// if `text` is in none, or if the journal no longer has the chain.
pub(super) fn chain_of(tx: &Tx, text: &PastText) -> Result<Vec<(u64, PastText)>> {
    let mut parts = Vec::new();
    for part in entry_of(tx, text)?.iter().filter(|_| !text.edited).flat_map(|entry| &entry.parts) {
        if let Some(number) = number_of(tx, &text.platform, &part.id)? {
            parts.extend(history::get(tx, number)?.map(|part| (number, part)));
        }
    }
    Ok(parts)
}

/// Whether `text` counts as a text of its own that stands published. A chain counts once, by its first part
/// that is not deleted.
pub(crate) fn counts(tx: &Tx, text: &PastText) -> Result<bool> {
    if text.deleted || !text.continues {
        return Ok(!text.deleted);
    }
    let first = chain_of(tx, text)?.into_iter().find(|(_, part)| !part.deleted);
    Ok(first.is_some_and(|(_, first)| first.locator == text.locator))
}

/// The write that published `text`, while the journal has it.
pub(super) fn entry_of(tx: &Tx, text: &PastText) -> Result<Option<Entry>> {
    let item = text.locator.as_ref().filter(|_| text.ours);
    let own = item.map(|item| journal::own(tx, &text.platform, &item.id)).transpose()?.flatten();
    Ok(own.map(|own| journal::find(tx, own.entry)).transpose()?.flatten())
}

/// Adds a published post or reply to the history, unless it is there.
pub(crate) fn remember(tx: &mut Tx, entry: &Entry, context: Context) -> Result<()> {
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
        details: details(action, &context),
        person: context.person,
        title: action.title().map(Untrusted::new),
        text: Untrusted::new(action.text().unwrap_or_default()),
        channel,
        parent: action.target().map(|to| to.id),
        answers: context.answers,
        at: entry.last_sent_at.unwrap_or(entry.changed_at),
        session: entry.session,
        deleted: entry.stage == Stage::Deleted || own.as_ref().is_some_and(|own| own.deleted),
        canned: false,
        audience: entry.audience,
        continues: entry.is_later_part(),
        edited: false,
        read: None,
        earnings: Default::default(),
    };
    if let Some((parent, id)) = text.parent.as_ref().zip(id).filter(|_| !entry.in_forum) {
        amend(tx, platform, parent, |post| {
            post.earnings.own_replies.extend(post.can_earn().then(|| id.clone()))
        })?;
    }
    let number = history::add(tx, &text)?;
    id.map_or(Ok(()), |id| link(tx, platform, id, number))
}

fn details(action: &Action, Context { answers, answered, quoted, .. }: &Context) -> Details {
    let (extras, mut details) = (action.extras(), Details::default());
    let inherited = answered.as_ref().and_then(Remark::inherited_warning);
    details.content_warning = extras.content_warning.as_deref().or(inherited).map(Untrusted::new);
    let unrecorded = answered.as_ref().filter(|_| answers.is_none());
    details.answers = action.target().zip(unrecorded).map(|(item, remark)| excerpt(item, Some(remark)));
    let pictures = extras.images.iter().map(|image| Attachment::Image(Untrusted::new(&image.alt)));
    let links = action.fields().into_iter().filter(|(field, _)| matches!(*field, "url" | "link"));
    let quote = extras.quote.clone().map(|item| Attachment::Quote(excerpt(item, quoted.as_ref())));
    details.attachments =
        pictures.chain(links.map(|(_, url)| Attachment::Link(Untrusted::new(url)))).chain(quote).collect();
    details
}

fn excerpt(item: Locator, remark: Option<&Remark>) -> Box<Excerpt> {
    let mut excerpt = Excerpt::unread(item, remark.is_some_and(|remark| remark.ours));
    if let Some(remark) = remark {
        (excerpt.author, excerpt.audience) = (remark.author.clone(), remark.audience);
        excerpt.text = Some(remark.words().shortened(EXCERPT_CHARS));
    }
    Box::new(excerpt)
}

/// Records an edit or a deletion of one of our items. The history keeps the old words too, since people may
/// have read them.
pub(super) fn changed(tx: &mut Tx, entry: &Entry) -> Result<()> {
    let platform = &entry.platform;
    match &entry.action {
        Action::Delete { target, .. } => amend(tx, platform, &target.id, |text| text.deleted = true),
        Action::Edit { target, text, .. } => {
            let Some(old) = find(tx, platform, &target.id)?.filter(|old| old.text.raw() != text) else {
                return Ok(());
            };
            amend(tx, platform, &target.id, |old| {
                (old.deleted, old.edited, old.earnings) = (true, true, Default::default())
            })?;
            let number =
                history::add(tx, &PastText { text: Untrusted::new(text), session: entry.session, ..old })?;
            link(tx, platform, &target.id, number)
        }
        _ => Ok(()),
    }
}
