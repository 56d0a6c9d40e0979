//! What was said to us and is still waiting for an answer.

use moltkeeper_platforms::{
    Details, Directness, Item, ItemId, Locator, Name, Notice, PlatformId, Remark, Time, Untrusted,
};
use serde::{Deserialize, Serialize};

use super::threads::THREADS;
use super::{people, stats};
use crate::{Result, Table, Tx};

/// The open items. Change one only through this module.
pub const INBOX: Table<(PlatformId, ItemId), InboxItem> = Table::new("inbox");
/// The open items that were too old when first seen. They can be listed and answered, but do not wait.
pub const SET_ASIDE: Table<(PlatformId, ItemId), InboxItem> = Table::new("inbox.aside");
/// What was answered or dismissed, and whether it was in the inbox then. Kept for good, so that
/// none returns.
pub(super) const CLOSED: Table<(PlatformId, ItemId), bool> = Table::new("inbox.closed");
/// How far each platform's inbox has been read.
pub const CURSORS: Table<PlatformId, String> = Table::new("inbox.cursor");

const MAX_TEXT_CHARS: usize = 2_000;
const MAX_CONTEXT_CHARS: usize = 300;

/// One thing that was said to us.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct InboxItem {
    /// Where it is.
    pub locator: Locator,
    /// Who said it. `None` until it has been looked up.
    pub author: Option<Name>,
    /// What they said.
    pub text: Untrusted,
    /// What it answers, or the title of its thread.
    pub context: Option<Untrusted>,
    /// How squarely it is aimed at us.
    pub directness: Directness,
    /// When it was said.
    pub at: Time,
    /// How often looking for its author has failed, and when it first did.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub failed_lookups: Option<(u32, Time)>,
    /// The item that it answers.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub parent: Option<ItemId>,
    /// What else is needed to understand it.
    #[serde(default, skip_serializing_if = "Details::is_empty")]
    pub details: Details,
    /// When the platform was last asked whether it still waits.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub checked_at: Option<Time>,
    /// The platform's id for its author, by which they may be known if the thread does not show it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub author_id: Option<ItemId>,
}

impl InboxItem {
    /// Whether its author's name is known.
    pub fn is_named(&self) -> bool {
        self.author.as_ref().is_some_and(|author| !author.is_unknown())
    }

    /// Who said what, once the author has been looked up. One without a name goes by their id.
    pub(crate) fn remark(&self) -> Option<Remark> {
        let author = match (self.author.clone()?, &self.author_id) {
            (author, Some(id)) if author.is_unknown() => Name::new(id.as_str()),
            (author, _) => author,
        };
        let (id, text, parent) = (self.locator.id.clone(), self.text.clone(), self.parent.clone());
        Some(Remark { id, author, text, parent, at: Some(self.at) })
    }

    /// Takes in the item as the platform now shows it.
    pub fn refresh(&mut self, item: &Item) {
        (self.author, self.failed_lookups) = (Some(item.author.clone()), None);
        self.text = item.text.shortened(MAX_TEXT_CHARS);
        self.details = item.details.shortened(MAX_TEXT_CHARS);
    }

    /// Keeps the start of `context`.
    pub fn set_context(&mut self, context: &Untrusted) {
        self.context = Some(context.shortened(MAX_CONTEXT_CHARS));
    }

    /// Counts a look that did not find it. Returns the count, and when the first was.
    pub fn count_failed_lookup(&mut self, now: Time) -> (u32, Time) {
        let (count, first) = self.failed_lookups.unwrap_or((0, now));
        *self.failed_lookups.insert((count.saturating_add(1), first))
    }
}

/// The two places where an open item can be.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum InboxList {
    /// [`INBOX`].
    Waiting,
    /// [`SET_ASIDE`].
    SetAside,
}

impl InboxList {
    /// The table that holds its items.
    pub fn table(self) -> &'static Table<(PlatformId, ItemId), InboxItem> {
        match self {
            Self::Waiting => &INBOX,
            Self::SetAside => &SET_ASIDE,
        }
    }
}

/// The open item `id`, and where it is.
pub fn find(tx: &Tx, platform: &PlatformId, id: &ItemId) -> Result<Option<(InboxList, InboxItem)>> {
    for list in [InboxList::Waiting, InboxList::SetAside] {
        if let Some(item) = tx.get(list.table(), &(platform.clone(), id.clone()))? {
            return Ok(Some((list, item)));
        }
    }
    Ok(None)
}

/// Adds a notice, unless it is there already or was closed. One from before `stale_before` is set aside.
pub fn add(tx: &mut Tx, platform: &PlatformId, notice: &Notice, stale_before: Option<Time>) -> Result<()> {
    let Notice { item: said, .. } = notice;
    people::hear(tx, platform, &said.into(), notice.directness)?;
    if is_closed(tx, platform, &said.locator.id)? || find(tx, platform, &said.locator.id)?.is_some() {
        return Ok(());
    }
    let item = InboxItem {
        locator: said.locator.clone(),
        author: Some(said.author.clone()).filter(|name| !name.is_unknown()),
        text: said.text.shortened(MAX_TEXT_CHARS),
        context: notice.context.as_ref().map(|context| context.shortened(MAX_CONTEXT_CHARS)),
        directness: notice.directness,
        at: said.created_at.unwrap_or(tx.now()),
        failed_lookups: None,
        parent: said.parent.clone(),
        details: said.details.shortened(MAX_TEXT_CHARS),
        checked_at: None,
        author_id: notice.author_id.clone(),
    };
    let channel =
        tx.get(&THREADS, &(platform.clone(), item.locator.root().clone()))?.and_then(|thread| thread.channel);
    stats::count(tx, platform, channel.as_ref(), item.author.as_ref(), |earned| earned.replies += 1)?;
    let stale = notice.notified_at.or(said.created_at).is_some_and(|at| Some(at) < stale_before);
    let list = if stale { InboxList::SetAside } else { InboxList::Waiting };
    tx.put(list.table(), &(platform.clone(), said.locator.id.clone()), &item)
}

/// Changes the item `id`, if it is open.
pub fn update<T>(
    tx: &mut Tx,
    platform: &PlatformId,
    id: &ItemId,
    change: impl FnOnce(&mut InboxItem) -> T,
) -> Result<Option<T>> {
    let Some((list, old)) = find(tx, platform, id)? else { return Ok(None) };
    let mut item = old.clone();
    let outcome = change(&mut item);
    if !old.is_named() {
        learn_author(tx, platform, &mut item)?;
    }
    if item != old {
        tx.put(list.table(), &(platform.clone(), id.clone()), &item)?;
    }
    Ok(Some(outcome))
}

/// Does for an item what had to wait until its author was looked up.
fn learn_author(tx: &mut Tx, platform: &PlatformId, item: &mut InboxItem) -> Result<()> {
    if let (Some(author), Some(id)) = (&mut item.author, &item.author_id) {
        *author = people::identify(tx, platform, id, author)?;
    }
    let Some(said) = item.remark() else { return Ok(()) };
    let channel = tx.get_or_default(&THREADS, &(platform.clone(), item.locator.root().clone()))?.channel;
    stats::count_for_author(tx, platform, channel.as_ref(), item.author.as_ref(), |earned| {
        earned.replies += 1
    })?;
    people::hear(tx, platform, &said, item.directness)
}

/// Takes out an item that seems not to exist. Should it turn up after all, it is added again.
pub fn withdraw(tx: &mut Tx, platform: &PlatformId, item: &Locator) -> Result<()> {
    if let Some((list, _)) = find(tx, platform, &item.id)?.filter(|(_, open)| open.locator == *item) {
        tx.remove(list.table(), &(platform.clone(), item.id.clone()));
    }
    Ok(())
}

/// Marks `id` as dealt with, also if it has not arrived yet. Returns the item if it was open.
pub fn close(tx: &mut Tx, platform: &PlatformId, id: &ItemId) -> Result<Option<InboxItem>> {
    let key = (platform.clone(), id.clone());
    let open = find(tx, platform, id)?;
    if let Some((list, _)) = &open {
        tx.remove(list.table(), &key);
    }
    tx.update(&CLOSED, &key, |arrived| *arrived |= open.is_some())?;
    Ok(open.map(|(_, item)| item))
}

/// Whether `id` was answered or dismissed.
pub fn is_closed(tx: &Tx, platform: &PlatformId, id: &ItemId) -> Result<bool> {
    Ok(tx.get(&CLOSED, &(platform.clone(), id.clone()))?.is_some())
}

/// Whether `id` is in the inbox, or ever was.
pub(crate) fn addressed_us(tx: &Tx, platform: &PlatformId, id: &ItemId) -> Result<bool> {
    Ok(tx.get_or_default(&CLOSED, &(platform.clone(), id.clone()))? || find(tx, platform, id)?.is_some())
}
