//! The stored items, and every change to one.

use moltkeeper_actors::records::own_account::OwnAccount;
use moltkeeper_actors::records::told::{Recipient, Told};
use moltkeeper_actors::{Result, Table, Tx};
use moltkeeper_platforms::{ItemId, Locator, Name, Notice, PlatformId, Remark, Time};

use super::item::{Assessment, InboxItem, MAX_CONTEXT_CHARS, MAX_DETAIL_CHARS, MAX_TEXT_CHARS, Rejection};
use crate::memory::history::{self, PastText};
use crate::people::{forgetting, speakers};
use crate::support::change_log::ChangeLog;
use crate::tracking::{stats, threads};

/// The open items. Only [`InboxList::put`] and [`InboxList::remove`] change this table and the next.
const INBOX: Table<(OwnAccount, ItemId), InboxItem> = Table::new("inbox");
/// The open items that were too old when first seen. They can be listed and answered, but do not wait.
const SET_ASIDE: Table<(OwnAccount, ItemId), InboxItem> = Table::new("inbox.aside");
/// What was answered or dismissed, and whether it was in the inbox then. Kept for good, so that
/// none returns.
const CLOSED: Table<(OwnAccount, ItemId), bool> = Table::new("inbox.closed");
/// How far each platform's inbox has been read.
const CURSORS: Table<OwnAccount, String> = Table::incidental("inbox.cursor");

/// The items that were added, changed or removed lately.
pub(super) const CHANGES: ChangeLog = ChangeLog::new("inbox.changes", "index.inbox.changed");

/// The history's number for each item that was withdrawn, in case it turns up again.
const WITHDRAWN: Table<(PlatformId, ItemId), u64> = Table::new("inbox.withdrawn");

/// An item whose reply has failed starts another session, up to this many times. Without a limit, an agent that can
/// never answer it would be started for ever.
const RETRIES: usize = 2;

/// The two places where an open item can be.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum InboxList {
    /// [`INBOX`].
    Waiting,
    /// [`SET_ASIDE`].
    SetAside,
}

impl InboxList {
    pub(super) const BOTH: [Self; 2] = [Self::Waiting, Self::SetAside];

    /// The table that holds its items.
    fn table(self) -> &'static Table<(OwnAccount, ItemId), InboxItem> {
        match self {
            Self::Waiting => &INBOX,
            Self::SetAside => &SET_ASIDE,
        }
    }

    fn put(self, tx: &mut Tx, key: &(OwnAccount, ItemId), item: &InboxItem) -> Result<()> {
        tx.put(self.table(), key, item)?;
        CHANGES.note(tx, &key.0.platform, key.1.as_str())
    }

    fn remove(self, tx: &mut Tx, key: &(OwnAccount, ItemId)) -> Result<()> {
        tx.remove(self.table(), key);
        CHANGES.note(tx, &key.0.platform, key.1.as_str())
    }
}

/// The key of the item `id` for the account in use. Another account's inbox stays under its own keys.
fn key(tx: &Tx, platform: &PlatformId, id: &ItemId) -> Result<(OwnAccount, ItemId)> {
    Ok((OwnAccount::current(tx, platform)?, id.clone()))
}

/// The items of `list` on `platform`.
pub(crate) fn on(tx: &Tx, list: InboxList, platform: &PlatformId) -> Result<Vec<InboxItem>> {
    tx.scan(list.table(), &OwnAccount::current(tx, platform)?).values().collect()
}

/// The items of `list` on every platform.
pub(crate) fn everywhere(tx: &Tx, list: InboxList) -> Result<Vec<(PlatformId, InboxItem)>> {
    let mut items = Vec::new();
    for row in of_every_account(tx, list) {
        let (account, item) = row?;
        items.extend(account.is_current(tx)?.then_some((account.platform, item)));
    }
    Ok(items)
}

/// The items of `list`, also those of accounts that are not in use.
pub(super) fn of_every_account(
    tx: &Tx,
    list: InboxList,
) -> impl Iterator<Item = Result<(OwnAccount, InboxItem)>> {
    tx.scan(list.table(), &()).map(|row| row.map(|((account, _), item)| (account, item)))
}

/// Where the next page of `platform`'s notices starts.
pub(super) fn cursor(tx: &Tx, platform: &PlatformId) -> Result<Option<String>> {
    tx.get(&CURSORS, &OwnAccount::current(tx, platform)?)
}

pub(super) fn set_cursor(tx: &mut Tx, platform: &PlatformId, cursor: &String) -> Result<()> {
    tx.put(&CURSORS, &OwnAccount::current(tx, platform)?, cursor)
}

/// Changes every open item, also those of accounts that are not in use. One for which `change` answers `false`
/// is closed. Returns how many of the account in use were.
pub(crate) fn retain(
    tx: &mut Tx,
    mut change: impl FnMut(&mut Tx, &PlatformId, &mut InboxItem) -> Result<bool>,
) -> Result<usize> {
    let mut closed = 0;
    for list in InboxList::BOTH {
        for (key, old) in tx.all(list.table())? {
            let mut item = old.clone();
            if !change(tx, &key.0.platform, &mut item)? {
                list.remove(tx, &key)?;
                tx.put(&CLOSED, &key, &true)?;
                closed += usize::from(key.0.is_current(tx)?);
            } else if item != old {
                list.put(tx, &key, &item)?;
            }
        }
    }
    Ok(closed)
}

/// The open item `id`, and where it is.
pub(crate) fn find(tx: &Tx, platform: &PlatformId, id: &ItemId) -> Result<Option<(InboxList, InboxItem)>> {
    find_by_key(tx, &key(tx, platform, id)?)
}

fn find_by_key(tx: &Tx, key: &(OwnAccount, ItemId)) -> Result<Option<(InboxList, InboxItem)>> {
    for list in InboxList::BOTH {
        if let Some(item) = tx.get(list.table(), key)? {
            return Ok(Some((list, item)));
        }
    }
    Ok(None)
}

/// Adds a notice, unless it is there already or was closed. One from before `stale_before` is set aside.
pub(crate) fn add(
    tx: &mut Tx,
    platform: &PlatformId,
    notice: &Notice,
    stale_before: Option<Time>,
) -> Result<()> {
    let Notice { item: said, .. } = notice;
    speakers::hear(tx, platform, &said.into(), notice.directness)?;
    let key = key(tx, platform, &said.locator.id)?;
    let closed = tx.get(&CLOSED, &key)?;
    if closed == Some(true) || find_by_key(tx, &key)?.is_some() {
        return Ok(());
    }
    if forgetting::covers(tx, platform, &said.author, said.created_at.unwrap_or(tx.now()))? {
        return tx.put(&CLOSED, &key, &true);
    }
    let mut item = InboxItem {
        locator: said.locator.clone(),
        author: Some(said.author.clone()).filter(|name| !name.is_unknown()),
        text: said.text.shortened(MAX_TEXT_CHARS),
        context: notice.context.as_ref().map(|context| context.shortened(MAX_CONTEXT_CHARS)),
        directness: notice.directness,
        at: said.created_at.unwrap_or(tx.now()),
        failed_lookups: None,
        parent: said.parent.clone(),
        details: said.details.shortened(MAX_DETAIL_CHARS),
        checked_at: None,
        author_id: notice.author_id.clone(),
        history: tx.get(&WITHDRAWN, &(platform.clone(), key.1.clone()))?,
        assessment: None,
        shown_in: Told::default(),
        failed_in: Vec::new(),
        rejection: None,
    };
    tx.remove(&WITHDRAWN, &(platform.clone(), key.1.clone()));
    // It was answered before it arrived, so only the history lacks it.
    if closed.is_some() {
        item.author.get_or_insert_default();
        remember(tx, platform, &mut item)?;
        return tx.put(&CLOSED, &key, &true);
    }
    remember(tx, platform, &mut item)?;
    let channel = channel_of(tx, platform, &item)?;
    let is_answer = item.answers_a_write(tx, platform)?;
    stats::count(tx, platform, channel.as_ref(), item.author.as_ref(), |earned| earned.add_reply(is_answer))?;
    let stale = notice.notified_at.or(said.created_at).is_some_and(|at| Some(at) < stale_before);
    let list = if stale { InboxList::SetAside } else { InboxList::Waiting };
    list.put(tx, &key, &item)
}

fn channel_of(tx: &Tx, platform: &PlatformId, item: &InboxItem) -> Result<Option<Name>> {
    Ok(threads::get(tx, platform, item.locator.root())?.channel)
}

/// Adds `item` to the history, if its author has been looked up and it is not there yet.
pub(crate) fn remember(tx: &mut Tx, platform: &PlatformId, item: &mut InboxItem) -> Result<()> {
    let (Some(author), None) = (item.author.clone(), item.history) else { return Ok(()) };
    // A remark calls an author without a name by their id. The history leaves such an author unknown.
    let Some(remark) = item.remark().map(|remark| Remark { author, ..remark }) else { return Ok(()) };
    let mut text = PastText::theirs(tx, platform, &item.locator, remark)?;
    (text.session, text.canned) = (item.shown_in.latest_session(), item.canned().is_some());
    text.details.content_warning.clone_from(&item.details.content_warning);
    text.details.attachments.clone_from(&item.details.attachments);
    item.history = Some(history::add(tx, &text)?);
    Ok(())
}

/// Stores what an open item, as [`find`] gave it, was judged to be.
pub(super) fn assess(
    tx: &mut Tx,
    platform: &PlatformId,
    (list, mut item): (InboxList, InboxItem),
    assessment: Assessment,
) -> Result<()> {
    set_assessment(tx, platform, &mut item, assessment)?;
    list.put(tx, &key(tx, platform, &item.locator.id)?, &item)
}

/// Gives `item` its assessment. A canned one is taken out of what our writes earned.
pub(super) fn set_assessment(
    tx: &mut Tx,
    platform: &PlatformId,
    item: &mut InboxItem,
    assessment: Assessment,
) -> Result<()> {
    let is_canned = assessment.canned.is_some();
    if is_canned != item.canned().is_some() {
        let (channel, author) = (channel_of(tx, platform, item)?, item.author.as_ref());
        let is_answer = item.answers_a_write(tx, platform)?;
        stats::count(tx, platform, channel.as_ref(), author, |earned| match is_canned {
            true => earned.remove_reply(is_answer),
            false => earned.add_reply(is_answer),
        })?;
        history::amend(tx, item.history, |text| text.canned = is_canned)?;
    }
    item.assessment = Some(assessment);
    Ok(())
}

/// Notes that `recipient` was shown the open item `id`, and whether it `could_answer` it.
pub(crate) fn note_shown(
    tx: &mut Tx,
    platform: &PlatformId,
    id: &ItemId,
    recipient: Recipient,
    could_answer: bool,
) -> Result<()> {
    let Some((list, old)) = find(tx, platform, id)? else { return Ok(()) };
    if could_answer && !old.failed_in.contains(&recipient.session) {
        let mut item = old.clone();
        item.shown_in.note(tx, recipient)?;
        store_change(tx, platform, list, &old, item)?;
    }
    history::amend(tx, old.history, |text| _ = text.session.get_or_insert(recipient.session))
}

/// Notes that a reply which `session` wrote to the item `id` was refused, or ended unpublished.
pub(crate) fn note_failed_reply(tx: &mut Tx, platform: &PlatformId, id: &ItemId, session: u64) -> Result<()> {
    update(tx, platform, id, |item| {
        if item.failed_in.len() < RETRIES && !item.failed_in.contains(&session) {
            item.failed_in.push(session);
        }
        if item.failed_in.contains(&session) {
            item.shown_in = Told::default();
        }
    })?;
    Ok(())
}

/// Notes that the operator has rejected our reply to the item `id`.
pub(super) fn note_rejection(
    tx: &mut Tx,
    platform: &PlatformId,
    id: &ItemId,
    reason: Option<String>,
) -> Result<()> {
    update(tx, platform, id, |item| {
        // A reason asks for another try, so the item is worth a session again.
        if reason.is_some() {
            item.shown_in = Told::default();
        }
        item.rejection = Some(Rejection { reason });
    })?;
    Ok(())
}

/// Changes the item `id` and returns what `change` does, or `None` if the item is not open.
pub(super) fn update<T>(
    tx: &mut Tx,
    platform: &PlatformId,
    id: &ItemId,
    change: impl FnOnce(&mut InboxItem) -> T,
) -> Result<Option<T>> {
    let Some((list, old)) = find(tx, platform, id)? else { return Ok(None) };
    let mut item = old.clone();
    let outcome = change(&mut item);
    store_change(tx, platform, list, &old, item)?;
    Ok(Some(outcome))
}

/// Stores `item` in place of `old`, with all that follows from a newly known author or from new words.
fn store_change(
    tx: &mut Tx,
    platform: &PlatformId,
    list: InboxList,
    old: &InboxItem,
    mut item: InboxItem,
) -> Result<()> {
    let id = &old.locator.id;
    if !old.is_named() {
        learn_author(tx, platform, &mut item)?;
        if let Some(author) = item.author.as_ref().filter(|author| !author.is_unknown()) {
            // A record's person never changes, so one that had none goes, and `remember` adds it anew.
            item.history.take().inspect(|number| history::remove(tx, *number));
            if forgetting::covers(tx, platform, author, item.at)? {
                return close(tx, platform, id).map(drop);
            }
        }
        remember(tx, platform, &mut item)?;
    }
    if let Some(edited) = item.remark().filter(|_| item.text != old.text) {
        speakers::hear(tx, platform, &edited, item.directness)?;
    }
    if (&item.text, &item.details) != (&old.text, &old.details) {
        item.guard_private_words(tx, platform)?;
    }
    if item == *old { Ok(()) } else { list.put(tx, &key(tx, platform, id)?, &item) }
}

/// Does for an item what had to wait until its author was looked up.
fn learn_author(tx: &mut Tx, platform: &PlatformId, item: &mut InboxItem) -> Result<()> {
    if let (Some(author), Some(id)) = (&mut item.author, &item.author_id) {
        *author = speakers::identify(tx, platform, id, author)?;
    }
    let Some(said) = item.remark() else { return Ok(()) };
    let channel = channel_of(tx, platform, item)?;
    let author = item.author.as_ref().filter(|_| item.canned().is_none());
    let is_answer = item.answers_a_write(tx, platform)?;
    stats::count_for_author(tx, platform, channel.as_ref(), author, |earned| earned.add_reply(is_answer))?;
    speakers::hear(tx, platform, &said, item.directness)
}

/// Takes out an item that seems not to exist. Should it turn up after all, it is added again.
pub(crate) fn withdraw(tx: &mut Tx, platform: &PlatformId, item: &Locator) -> Result<()> {
    let key = key(tx, platform, &item.id)?;
    let Some((list, open)) = find_by_key(tx, &key)?.filter(|(_, open)| open.locator == *item) else {
        return Ok(());
    };
    list.remove(tx, &key)?;
    open.history.map_or(Ok(()), |number| tx.put(&WITHDRAWN, &(platform.clone(), key.1), &number))
}

/// Marks `id` as dealt with, also if it has not arrived yet. Returns the item if it was open.
pub(crate) fn close(tx: &mut Tx, platform: &PlatformId, id: &ItemId) -> Result<Option<InboxItem>> {
    let key = key(tx, platform, id)?;
    let open = find_by_key(tx, &key)?;
    if let Some((list, _)) = &open {
        list.remove(tx, &key)?;
    }
    tx.update(&CLOSED, &key, |arrived| *arrived |= open.is_some())?;
    Ok(open.map(|(_, item)| item))
}

/// Closes an item to which the platform shows an answer by our account, and notes that its author was answered.
pub(super) fn close_answered_elsewhere(tx: &mut Tx, platform: &PlatformId, id: &ItemId) -> Result<()> {
    let Some(item) = close(tx, platform, id)? else { return Ok(()) };
    let author = item.known_author(tx, platform)?;
    stats::update_author(tx, platform, author.as_ref(), |author| author.answered_elsewhere = true)
}

/// Closes an item that turns out to be nobody's words to us: it is our own, deleted or hidden.
pub(crate) fn discard(tx: &mut Tx, platform: &PlatformId, id: &ItemId) -> Result<()> {
    close(tx, platform, id)?.and_then(|item| item.history).inspect(|number| history::remove(tx, *number));
    Ok(())
}

/// Whether `id` was answered or dismissed.
pub(crate) fn is_closed(tx: &Tx, platform: &PlatformId, id: &ItemId) -> Result<bool> {
    Ok(tx.get(&CLOSED, &key(tx, platform, id)?)?.is_some())
}

/// Whether `id` is in the inbox, or ever was.
pub(crate) fn addressed_us(tx: &Tx, platform: &PlatformId, id: &ItemId) -> Result<bool> {
    let key = key(tx, platform, id)?;
    Ok(tx.get_or_default(&CLOSED, &key)? || find_by_key(tx, &key)?.is_some())
}
