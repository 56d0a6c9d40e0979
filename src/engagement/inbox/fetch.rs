//! Fetching what was said to us, and finding out who said it.

use futures::future::join_all;
use moltkeeper_actors::journal::OWN;
use moltkeeper_actors::records::inbox::{self, CURSORS, InboxItem};
use moltkeeper_actors::{PlatformHandle, Result, Tx};
use moltkeeper_platforms::{Account, ErrorKind, Item, ItemId, Locator, Name, PlatformId, Replies};

use super::{Inbox, Waiting};

/// Pages of a backlog fetched in one call. The stored cursor lets the next call continue.
const PAGES_PER_CALL: usize = 2;
/// Threads read in one call to learn who wrote a notice.
const LOOKUPS_PER_CALL: usize = 5;
const REPLIES_PER_LOOKUP: usize = 2_000;
/// A comment that is missing from its thread may only be waiting for its author's challenge.
const MINUTES_TO_APPEAR: i64 = 15;
/// After this many looks at a thread that is down, its items are shown without their authors.
const LOOKUPS_BEFORE_SHOWING: u32 = 3;

impl Inbox<'_> {
    /// Fetches what is new on one platform. Returns whether it has still more.
    pub(crate) async fn refresh(&self, platform: &PlatformHandle) -> Result<bool> {
        let account = platform.account().await?;
        let mut more = false;
        for _ in 0..PAGES_PER_CALL {
            let id = platform.id().clone();
            let cursor = self.state.read(move |tx| tx.get(&CURSORS, &id)).await?;
            let page = match platform.inbox(cursor.clone()).await {
                Err(failure) if failure.is(ErrorKind::Unsupported) => return Ok(false),
                Err(failure)
                    if failure.is(ErrorKind::MissingCredentials)
                        && platform.spec().missing_setting.is_some() =>
                {
                    return Ok(false);
                }
                page => page?,
            };
            more = page.more;
            let (id, account) = (platform.id().clone(), account.clone());
            // One batch, so the cursor never passes a notice that was not stored.
            let stored = self.state.write(move |tx| {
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
        self.look_up_authors(platform, &account).await?;
        Ok(more)
    }

    /// Moltbook's notifications name no author. Until one is known the item is not shown, since the
    /// author may be blocked.
    async fn look_up_authors(&self, platform: &PlatformHandle, account: &Account) -> Result<()> {
        let mut nameless = self.ranked().await?;
        nameless.retain(|waiting| waiting.platform == *platform.id() && waiting.item.author.is_none());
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
        join_all(
            places.into_iter().map(|(place, items)| self.look_up(platform, account.clone(), place, items)),
        )
        .await
        .into_iter()
        .collect()
    }

    /// Reads the thread at `place`, and fills in the authors of the `items` in it.
    async fn look_up(
        &self,
        platform: &PlatformHandle,
        account: Account,
        place: Locator,
        items: Vec<InboxItem>,
    ) -> Result<()> {
        // The blocklist is not applied to this read, or a blocked author's comment would look deleted.
        let read = platform.read(move |client, call| async move {
            match place.thread {
                Some(_) => client.replies(&call, &place, REPLIES_PER_LOOKUP).await,
                None => Ok(Replies::new(vec![client.item(&call, &place).await?], false)),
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
            Err(failure) if failure.is_outage() => {
                return self.postpone(platform, items).await.and(Err(failure));
            }
            Err(failure) => return Err(failure),
        };
        let (blocklist, platform) = (self.blocklist.clone(), platform.id().clone());
        let stored = self.state.write(move |tx| {
            let by_id = |id: &ItemId| found.items.iter().find(|item| item.locator.id == *id);
            for InboxItem { locator: Locator { id, .. }, .. } in &items {
                let answered = found.items.iter().any(|reply| {
                    reply.parent.as_ref() == Some(id)
                        && account.is(&reply.author)
                        && reply.visibility == Default::default()
                });
                match by_id(id) {
                    Some(item)
                        if answered || account.is(&item.author) || blocklist.contains(&item.author) =>
                    {
                        drop(inbox::close(tx, &platform, id)?)
                    }
                    Some(item) => {
                        let parent = item
                            .parent
                            .as_ref()
                            .and_then(by_id)
                            .filter(|parent| !blocklist.contains(&parent.author));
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
    async fn postpone(&self, platform: &PlatformHandle, items: Vec<InboxItem>) -> Result<()> {
        let platform = platform.id().clone();
        let stored = self.state.write(move |tx| {
            for InboxItem { locator: Locator { id, .. }, .. } in &items {
                if inbox::count_failed_lookup(tx, &platform, id)?.0 >= LOOKUPS_BEFORE_SHOWING {
                    inbox::complete(tx, &platform, id, Name::default(), None, None)?;
                }
            }
            Ok(())
        });
        stored.await
    }
}

fn is_ours(tx: &Tx, platform: &PlatformId, account: &Account, item: &Item) -> Result<bool> {
    Ok(account.is(&item.author) || tx.get(&OWN, &(platform.clone(), item.locator.id.clone()))?.is_some())
}
