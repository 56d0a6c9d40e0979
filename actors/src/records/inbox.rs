//! What was said to us and is still waiting for an answer.

use moltkeeper_platforms::{Directness, ItemId, Locator, Name, Notice, PlatformId, Time, Untrusted};
use serde::{Deserialize, Serialize};

use super::stats;
use super::threads::THREADS;
use crate::{Result, Table, Tx};

/// The open items. Change one only through this module.
pub const INBOX: Table<(PlatformId, ItemId), InboxItem> = Table::new("inbox");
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
}

/// Adds a notice, unless it is there already or was closed. Returns whether it was new.
pub fn add(tx: &mut Tx, platform: &PlatformId, notice: &Notice) -> Result<bool> {
    let key = (platform.clone(), notice.item.locator.id.clone());
    if tx.get(&CLOSED, &key)?.is_some() || tx.get(&INBOX, &key)?.is_some() {
        return Ok(false);
    }
    let item = InboxItem {
        locator: notice.item.locator.clone(),
        author: Some(notice.item.author.clone()).filter(|name| !name.is_unknown()),
        text: notice.item.text.shortened(MAX_TEXT_CHARS),
        context: notice.context.as_ref().map(|context| context.shortened(MAX_CONTEXT_CHARS)),
        directness: notice.directness,
        at: notice.item.created_at.unwrap_or(tx.now()),
        failed_lookups: None,
    };
    let channel =
        tx.get(&THREADS, &(platform.clone(), item.locator.root().clone()))?.and_then(|thread| thread.channel);
    stats::count(tx, platform, channel.as_ref(), item.author.as_ref(), |earned| earned.replies += 1)?;
    tx.put(&INBOX, &key, &item)?;
    Ok(true)
}

/// Fills in what looking at an item's thread showed. An unknown `author` ends the looking too.
pub fn complete(
    tx: &mut Tx,
    platform: &PlatformId,
    id: &ItemId,
    author: Name,
    text: Option<&Untrusted>,
    context: Option<&Untrusted>,
) -> Result<()> {
    let key = (platform.clone(), id.clone());
    let Some(mut item) = tx.get(&INBOX, &key)?.filter(|item| item.author.is_none()) else { return Ok(()) };
    stats::update_author(tx, platform, Some(&author), |stats| stats.earned.replies += 1)?;
    item.author = Some(author);
    item.text = text.map_or(item.text, |text| text.shortened(MAX_TEXT_CHARS));
    item.context = context.map(|context| context.shortened(MAX_CONTEXT_CHARS)).or(item.context);
    tx.put(&INBOX, &key, &item)
}

/// Counts a look that did not find the item's author. Returns the count, and when the first was.
pub fn count_failed_lookup(tx: &mut Tx, platform: &PlatformId, id: &ItemId) -> Result<(u32, Time)> {
    let key = (platform.clone(), id.clone());
    let Some(mut item) = tx.get(&INBOX, &key)? else { return Ok((0, tx.now())) };
    let (count, first) = item.failed_lookups.unwrap_or((0, tx.now()));
    let counted = *item.failed_lookups.insert((count.saturating_add(1), first));
    tx.put(&INBOX, &key, &item)?;
    Ok(counted)
}

/// Takes out an item that seems not to exist. Should it turn up after all, it is added again.
pub fn withdraw(tx: &mut Tx, platform: &PlatformId, id: &ItemId) {
    tx.remove(&INBOX, &(platform.clone(), id.clone()));
}

/// Marks `id` as dealt with, also if it has not arrived yet. Returns the item if it was open.
pub fn close(tx: &mut Tx, platform: &PlatformId, id: &ItemId) -> Result<Option<InboxItem>> {
    let key = (platform.clone(), id.clone());
    let item = tx.get(&INBOX, &key)?;
    tx.remove(&INBOX, &key);
    tx.update(&CLOSED, &key, |arrived| *arrived |= item.is_some())?;
    Ok(item)
}

/// Whether `id` is in the inbox, or ever was.
pub(crate) fn addressed_us(tx: &Tx, platform: &PlatformId, id: &ItemId) -> Result<bool> {
    let key = (platform.clone(), id.clone());
    Ok(tx.get_or_default(&CLOSED, &key)? || tx.get(&INBOX, &key)?.is_some())
}
