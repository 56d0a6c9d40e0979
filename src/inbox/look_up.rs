//! Reading the threads of open items, to learn who wrote them and whether they still wait.

use std::collections::HashMap;

use moltkeeper_actors::tasks::join_all;
use moltkeeper_actors::{PlatformHandle, Result, Tx};
use moltkeeper_platforms::{
    Account, ErrorKind, Item, ItemId, Locator, Name, PlatformId, Replies, Visibility,
};

use super::item::InboxItem;
use super::items;
use super::list::InboxView;
use super::missing::{count_miss, found_gone};
use super::ranking::Waiting;
use crate::app::WithApp;
use crate::people::blocklist::Blocklist;
use crate::people::{WithBlocklist, accounts, profiles};

/// Threads read in one call.
const LOOKUPS_PER_CALL: usize = 5;
const REPLIES_PER_LOOKUP: usize = 2_000;
/// After this many looks at a thread that is down, its items are shown without their authors.
const LOOKUPS_BEFORE_SHOWING: u32 = 3;

/// What reading one thread came to.
enum Look {
    /// The post, if an item is the post itself, and the replies.
    Read(Option<Box<Item>>, Replies),
    Deleted,
    /// It will never be readable, and must not keep the others from their turn.
    Unreadable,
    Down,
}

/// What is needed to judge an item by its thread.
struct Judge {
    platform: PlatformId,
    account: Account,
    blocklist: Blocklist,
    closes_answered: bool,
}

impl InboxView<'_> {
    /// Reads a few threads: first those of items without an author, which are not shown meanwhile since
    /// the author may be blocked, and then those that were read longest ago.
    pub(super) async fn look_up_threads(
        &self,
        platform: &PlatformHandle,
        account: &Account,
        waiting: Vec<Waiting>,
    ) -> Result<()> {
        // What would start a session goes first, so that a mention is not stuck behind gathered comments. Then comes
        // whoever has sent the fewest, so that one author's flood does not hold up everyone else.
        let mut sent = HashMap::<u64, usize>::new();
        if waiting.iter().any(|one| !one.summary.has_author) {
            waiting.iter().for_each(|one| *sent.entry(one.summary.author_id).or_default() += 1);
        }
        let turn = |one @ Waiting { summary, rank, .. }: &Waiting| {
            if summary.has_author {
                return (true, 0, None, summary.checked_at, *rank);
            }
            let urgency = (one.wake(), sent.get(&summary.author_id).copied());
            (false, summary.failed_lookups, Some(urgency), None, *rank)
        };
        let mut queue: Vec<_> = waiting.iter().map(|one| (turn(one), one)).collect();
        let mut looks = Vec::new();
        while looks.len() < LOOKUPS_PER_CALL
            && let Some((_, first)) = queue.iter().min_by_key(|(turn, _)| turn)
        {
            let thread = first.summary.thread;
            let mut there: Vec<_> = queue.extract_if(.., |(_, one)| one.summary.thread == thread).collect();
            there.sort_by_key(|(turn, _)| *turn);
            let items = self.whole_items(there.into_iter().map(|(_, one)| one).collect()).await?;
            looks.push(self.look_up(platform, account, items));
        }
        join_all(looks).await.into_iter().collect()
    }

    /// Reads the thread that `items` are in, and stores what that shows of them.
    async fn look_up(
        &self,
        platform: &PlatformHandle,
        account: &Account,
        mut items: Vec<InboxItem>,
    ) -> Result<()> {
        let Some(place) = items.first().map(|item| item.locator.clone()) else { return Ok(()) };
        // Items that are shown already do not justify using up the read budget, or failing the call.
        let needed = items.iter().any(|item| item.author.is_none());
        let reading = if needed { platform.clone() } else { platform.sparing() };
        let (look, mut failure) = match read(&reading, place).await {
            Ok(look) => (look, None),
            Err(failure) if failure.is_outage() => (Look::Down, needed.then_some(failure)),
            Err(failure) => return if needed { Err(failure) } else { Ok(()) },
        };
        // An item that its thread does not show could still be a hidden author's, as their id would tell.
        let is_unseen = |item: &InboxItem| {
            let shown = matches!(&look, Look::Read(_, replies) if among(replies, &item.locator.id).is_some());
            !shown && !item.is_named() && item.author_id.is_some()
        };
        if !matches!(look, Look::Deleted)
            && items.iter().any(is_unseen)
            && let Err(cause) = profiles::identify_hidden(&reading).await
        {
            items.retain(|item| !is_unseen(item));
            failure = failure.or(needed.then_some(cause));
        }
        // Those that it shows come first, as they tell whose the ids are.
        items.sort_by_key(is_unseen);
        let judge = Judge {
            platform: platform.id().clone(),
            account: account.clone(),
            blocklist: platform.blocklist().clone(),
            closes_answered: platform.inbox_policy().close_answered_elsewhere,
        };
        self.state.write(move |tx| items.iter().try_for_each(|item| judge.store(tx, item, &look))).await?;
        failure.map_or(Ok(()), Err)
    }
}

/// The blocklist is not applied to this read, or a blocked author's comment would look deleted.
async fn read(platform: &PlatformHandle, place: Locator) -> Result<Look> {
    let read = platform.read(move |client, call| async move {
        if place.thread.is_some() {
            return Ok(Look::Read(None, client.replies(&call, &place, REPLIES_PER_LOOKUP).await?));
        }
        let post = client.item(&call, &place).await?;
        // The replies only show whether we have answered, so the post is of use without them.
        let replies = match post.replies {
            0 => Replies::default(),
            _ => client.replies(&call, &place, REPLIES_PER_LOOKUP).await.unwrap_or_default(),
        };
        Ok(Look::Read(Some(Box::new(post)), replies))
    });
    let read = read.await;
    if let Ok(Look::Read(post, replies)) = &read {
        let items = post.as_deref().into_iter().chain(&replies.items);
        accounts::note_names(platform, items.map(|item| &item.author));
    }
    let lasting = [ErrorKind::TooLarge, ErrorKind::Rejected, ErrorKind::Unsupported];
    match read {
        Err(failure) if failure.is(ErrorKind::NotFound) => Ok(Look::Deleted),
        Err(failure) if lasting.into_iter().any(|kind| failure.is(kind)) => Ok(Look::Unreadable),
        look => look,
    }
}

impl Judge {
    fn store(&self, tx: &mut Tx, open: &InboxItem, look: &Look) -> Result<()> {
        let (place, now) = (&open.locator, tx.now());
        self.update(tx, place, |item| item.checked_at = Some(now))?;
        let (post, replies) = match look {
            Look::Read(post, replies) => (post.as_deref(), replies),
            Look::Deleted => return found_gone(tx, &self.platform, open),
            Look::Unreadable => return self.update(tx, place, show_without_author),
            Look::Down if open.author.is_some() => return Ok(()),
            Look::Down => {
                return self.update(tx, place, |item| {
                    if item.count_failed_lookup(now).0 >= LOOKUPS_BEFORE_SHOWING {
                        show_without_author(item);
                    }
                });
            }
        };
        // A top-level comment's parent is the post, which is not among the replies.
        let above = open.parent.as_ref().filter(|parent| *parent != place.root());
        if let Some(current) = post.or_else(|| among(replies, &place.id)) {
            return self.store_found(tx, open, current, replies);
        }
        let may_be_left_out = replies.more || above.is_some_and(|parent| replies.could_lack_reply_to(parent));
        if !may_be_left_out {
            return count_miss(tx, &self.platform, place);
        }
        self.update(tx, place, |item| {
            show_without_author(item);
            self.add_context(item, above, replies);
        })
    }

    fn store_found(&self, tx: &mut Tx, open: &InboxItem, current: &Item, replies: &Replies) -> Result<()> {
        let (place, was_shown) = (&open.locator, open.author.is_some());
        let is_our_answer = |reply: &Item| {
            reply.parent.as_ref() == Some(&place.id)
                && reply.visibility == Visibility::Published
                && self.account.wrote(reply)
        };
        let answered = self.closes_answered && replies.items.iter().any(is_our_answer);
        let unreadable = current.visibility == Visibility::Deleted || current.withheld.is_some();
        if unreadable || self.account.wrote(current) || self.hides(&current.author) {
            // Its author is noted first, so that a hidden one's reply leaves the totals.
            self.update(tx, place, |item| item.author = Some(current.author.clone()))?;
            return match was_shown {
                true => items::close(tx, &self.platform, &place.id).map(drop),
                false => items::discard(tx, &self.platform, &place.id),
            };
        }
        self.update(tx, place, |item| {
            item.refresh(current);
            self.add_context(item, current.parent.as_ref(), replies);
        })?;
        if answered { items::close_answered_elsewhere(tx, &self.platform, &place.id) } else { Ok(()) }
    }

    fn add_context(&self, item: &mut InboxItem, parent: Option<&ItemId>, replies: &Replies) {
        let parent = parent.and_then(|parent| among(replies, parent));
        let readable =
            |parent: &&Item| parent.visibility != Visibility::Deleted && !self.hides(&parent.author);
        if let Some(parent) = parent.filter(readable) {
            item.set_context(&parent.text);
        }
    }

    fn hides(&self, author: &Name) -> bool {
        self.blocklist.hides(&self.platform, author)
    }

    fn update(&self, tx: &mut Tx, place: &Locator, change: impl FnOnce(&mut InboxItem)) -> Result<()> {
        items::update(tx, &self.platform, &place.id, change).map(drop)
    }
}

fn among<'a>(replies: &'a Replies, id: &ItemId) -> Option<&'a Item> {
    replies.items.iter().find(|item| item.locator.id == *id)
}

/// Gives up waiting for an item's author, if it has none yet.
fn show_without_author(item: &mut InboxItem) {
    item.author.get_or_insert_default();
    item.failed_lookups = None;
}
