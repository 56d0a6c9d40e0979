//! One inbox over all platforms: fetching what was said to us, and putting it in order.

use std::cmp::Reverse;

use futures::future::join_all;
use moltkeeper_actors::journal::{self, EntryId, OWN};
use moltkeeper_actors::records::inbox::{self, CURSORS, INBOX, InboxItem};
use moltkeeper_actors::records::stats::AUTHORS;
use moltkeeper_actors::{Ctx, PlatformHandle, Result, Tx};
use moltkeeper_platforms::{
    Account, Action, Directness, ErrorKind, Item, ItemId, Locator, Name, PlatformId, Ref, Replies, Time, span,
};

use crate::engagement::scoring::trust;

/// Steps through a backlog in one call. The cursor keeps the place for the next.
const STEPS_PER_CALL: usize = 2;
/// Threads read in one call to learn who wrote a notice.
const LOOKUPS_PER_CALL: usize = 5;
const REPLIES_PER_LOOKUP: usize = 2_000;
/// A comment that is missing from its thread may only be waiting for its author's challenge.
const MINUTES_TO_APPEAR: i64 = 15;
/// After this many looks at a thread that is down, its items are shown without their authors.
const LOOKUPS_BEFORE_SHOWING: u32 = 3;

/// An open item, with what its place in the order depends on.
pub(crate) struct Waiting {
    pub(crate) platform: PlatformId,
    pub(crate) item: InboxItem,
    /// Our reply to it, if that is in the outbox.
    pub(crate) reply: Option<EntryId>,
    rank: u32,
}

/// Fetches what is new on one platform. Returns whether it has still more.
pub(crate) async fn refresh(link: &PlatformHandle) -> Result<bool> {
    let account = link.account().await?;
    let mut more = false;
    for _ in 0..STEPS_PER_CALL {
        let id = link.id().clone();
        let cursor = link.ctx().state().read(move |tx| tx.get(&CURSORS, &id)).await?;
        let page = match link.inbox(cursor.clone()).await {
            Err(failure) if failure.is(ErrorKind::Unsupported) => return Ok(false),
            Err(failure)
                if failure.is(ErrorKind::MissingCredentials) && link.spec().missing_setting.is_some() =>
            {
                return Ok(false);
            }
            page => page?,
        };
        more = page.more;
        let (id, account) = (link.id().clone(), account.clone());
        // One batch, so the cursor never passes a notice that was not stored.
        let stored = link.ctx().state().write(move |tx| {
            for notice in &page.notices {
                if !is_ours(tx, &id, &account, &notice.item)? {
                    inbox::add(tx, &id, notice)?;
                }
            }
            page.cursor
                .filter(|new| Some(new) != cursor.as_ref())
                .map_or(Ok(()), |new| tx.put(&CURSORS, &id, &new))
        });
        stored.await?;
        if !more {
            break;
        }
    }
    look_up_authors(link, &account).await?;
    Ok(more)
}

fn is_ours(tx: &Tx, platform: &PlatformId, account: &Account, item: &Item) -> Result<bool> {
    Ok(account.is(&item.author) || tx.get(&OWN, &(platform.clone(), item.locator.id.clone()))?.is_some())
}

/// Moltbook's notifications name no author. Until one is known the item is not shown, since the
/// author may be blocked.
async fn look_up_authors(link: &PlatformHandle, account: &Account) -> Result<()> {
    let mut nameless = ranked(link.ctx()).await?;
    nameless.retain(|waiting| waiting.platform == *link.id() && waiting.item.author.is_none());
    nameless.sort_by_key(|waiting| waiting.item.failed_lookups.map(|(count, _)| count));
    let mut places: Vec<(Locator, Vec<InboxItem>)> = Vec::new();
    for Waiting { item, .. } in nameless {
        let same_place = |place: &Locator| place.thread.is_some() && place.thread == item.locator.thread;
        match places.iter().position(|(place, _)| same_place(place)) {
            Some(at) => places[at].1.push(item),
            None if places.len() < LOOKUPS_PER_CALL => places.push((item.locator.clone(), vec![item])),
            None => {}
        }
    }
    join_all(places.into_iter().map(|(place, items)| look_up(link, account.clone(), place, items)))
        .await
        .into_iter()
        .collect()
}

async fn look_up(
    link: &PlatformHandle,
    account: Account,
    place: Locator,
    items: Vec<InboxItem>,
) -> Result<()> {
    // Unfiltered, because a blocked author has to be told from a comment that is not there.
    let read = link.read(move |platform, call| async move {
        match place.thread {
            Some(_) => platform.replies(&call, &place, REPLIES_PER_LOOKUP).await,
            None => Ok(Replies::new(vec![platform.item(&call, &place).await?], false)),
        }
    });
    let (found, deleted) = match read.await {
        Ok(found) => (found, false),
        Err(failure) if failure.is(ErrorKind::NotFound) => (Replies::default(), true),
        // This thread will never be readable, and must not keep the others from their turn.
        Err(failure)
            if [ErrorKind::TooLarge, ErrorKind::Rejected, ErrorKind::Unsupported]
                .into_iter()
                .any(|kind| failure.is(kind)) =>
        {
            (Replies::new(Vec::new(), true), false)
        }
        Err(failure) if failure.is_outage() => return put_off(link, items).await.and(Err(failure)),
        Err(failure) => return Err(failure),
    };
    let (ctx, platform) = (link.ctx().clone(), link.id().clone());
    let stored = link.ctx().state().write(move |tx| {
        let by_id = |id: &ItemId| found.items.iter().find(|item| item.locator.id == *id);
        for InboxItem { locator: Locator { id, .. }, .. } in &items {
            let answered = found.items.iter().any(|reply| {
                reply.parent.as_ref() == Some(id)
                    && account.is(&reply.author)
                    && reply.visibility == Default::default()
            });
            match by_id(id) {
                Some(item) if answered || account.is(&item.author) || ctx.is_blocked(&item.author) => {
                    drop(inbox::close(tx, &platform, id)?)
                }
                Some(item) => {
                    let parent =
                        item.parent.as_ref().and_then(by_id).filter(|parent| !ctx.is_blocked(&parent.author));
                    inbox::complete(
                        tx,
                        &platform,
                        id,
                        item.author.clone(),
                        Some(&item.text),
                        parent.map(|parent| &parent.text),
                    )?;
                }
                None if found.more => inbox::complete(tx, &platform, id, Name::default(), None, None)?,
                None if deleted => inbox::withdraw(tx, &platform, id),
                None => {
                    let (_, first_missed) = inbox::count_failed_lookup(tx, &platform, id)?;
                    if (tx.now() - first_missed).num_minutes() >= MINUTES_TO_APPEAR {
                        inbox::withdraw(tx, &platform, id);
                    }
                }
            }
        }
        Ok(())
    });
    stored.await
}

/// Sends the items of a thread that could not be read to the back of the queue.
async fn put_off(link: &PlatformHandle, items: Vec<InboxItem>) -> Result<()> {
    let platform = link.id().clone();
    let stored = link.ctx().state().write(move |tx| {
        for InboxItem { locator: Locator { id, .. }, .. } in &items {
            if inbox::count_failed_lookup(tx, &platform, id)?.0 >= LOOKUPS_BEFORE_SHOWING {
                inbox::complete(tx, &platform, id, Name::default(), None, None)?;
            }
        }
        Ok(())
    });
    stored.await
}

/// Every open item, the most pressing first.
pub(crate) async fn ranked(ctx: &Ctx) -> Result<Vec<Waiting>> {
    let all = ctx.state().read(|tx| {
        let outbox = journal::open_entries(tx)?;
        let mut all = Vec::new();
        for row in tx.scan(&INBOX, &()) {
            let ((platform, id), item) = row?;
            let answers = |action: &Action| matches!(action, Action::Reply { to, .. } if to.id == id);
            let reply = outbox
                .iter()
                .find(|entry| entry.platform == platform && answers(&entry.action))
                .map(|entry| entry.id);
            let author = item
                .author
                .as_ref()
                .map(|name| tx.get(&AUTHORS, &(platform.clone(), name.key())))
                .transpose()?
                .flatten();
            let rank = rank(&item, author.map_or(0, |stats| trust::score(&stats)), tx.now());
            all.push(Waiting { platform, item, reply, rank });
        }
        Ok(all)
    });
    let mut all = all.await?;
    all.retain(|waiting| !waiting.item.author.as_ref().is_some_and(|author| ctx.is_blocked(author)));
    all.sort_by_key(|waiting| (waiting.reply.is_some(), Reverse(waiting.rank), waiting.item.at));
    Ok(all)
}

/// Directness counts most, then trust in the author, then whether the conversation is still warm.
fn rank(item: &InboxItem, trust: u32, now: Time) -> u32 {
    let directness = match item.directness {
        Directness::Reply => 60,
        Directness::Comment => 45,
        _ => 30,
    };
    let freshness = match (now - item.at).num_hours() {
        ..24 => 20,
        24..72 => 10,
        _ => 0,
    };
    directness + trust * 3 / 10 + freshness
}

impl Waiting {
    /// The item with its ref, and up to `max_chars` of its text.
    pub(crate) fn render(&self, max_chars: usize, now: Time) -> String {
        let item = &self.item;
        let how = match item.directness {
            Directness::Reply => "replied",
            Directness::Comment => "commented",
            _ => "mentioned you",
        };
        let author = item.author.clone().unwrap_or_default();
        let context = item
            .context
            .as_ref()
            .filter(|context| !context.is_blank())
            .map(|context| format!(", on {}", context.line(max_chars / 4)));
        let reply = self.reply.map(|id| format!(" (your reply is outbox entry {id})")).unwrap_or_default();
        let (place, ago) = (Ref::new(&self.platform, &item.locator), span(item.at, now));
        format!(
            "{place} {author} {how} {ago} ago{}: {}{reply}",
            context.unwrap_or_default(),
            item.text.line(max_chars)
        )
    }
}
