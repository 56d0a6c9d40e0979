//! Reading one thread. What the agent is shown of it goes into the history, and on a forum the thread is tracked.

use std::collections::HashSet;
use std::ops::Range;

use moltkeeper_actors::records::sessions;
use moltkeeper_actors::{Failure, FailureKind, PlatformHandle, Result};
use moltkeeper_platforms::{
    ErrorKind, Item, ItemId, Locator, PlatformId, Ref, Remark, Shape, Thread, Visibility,
};
use serde::Serialize;

use super::item::{AnnotatedItem, OurActivity};
use super::new_comments::{self, NewComments, ShownComments};
use crate::inbox::items;
use crate::memory::read_texts;
use crate::reads::fetch;
use crate::tracking::threads::Watch;

/// How many of the items that led up to the one asked for are given.
const CONTEXT_ITEMS: usize = 5;
/// How many comments are fetched beyond a page's offset. It is more than any page has room for.
const PAGE_COMMENTS: usize = 250;

/// A post or a comment, with what surrounds it. The fields are part of the public API.
#[derive(Serialize)]
pub(crate) struct Conversation {
    /// What led up to `item`, oldest first.
    pub(crate) before: Vec<AnnotatedItem>,
    /// The item that was asked for.
    pub(crate) item: AnnotatedItem,
    pub(crate) thread: ThreadSummary,
    /// The replies below `item`, each after the one that it answers.
    pub(crate) items: Vec<NestedReply>,
    /// The platform has more replies than were fetched.
    #[serde(skip)]
    pub(crate) more_on_platform: bool,
}

/// How busy the whole thread is, and our part in it.
#[derive(Serialize)]
pub(crate) struct ThreadSummary {
    #[serde(rename = "ref")]
    pub(crate) target: Ref,
    pub(crate) reply_count: u64,
    /// The count when we last read the thread.
    pub(crate) previous_reply_count: Option<u64>,
    pub(crate) our_comments: usize,
    /// The agent asked for it not to be checked for new comments.
    pub(crate) untracked: bool,
    /// How many replies were left out because the platform's own app would hide them.
    pub(crate) withheld_replies: usize,
}

#[derive(Serialize)]
pub(crate) struct NestedReply {
    #[serde(flatten)]
    pub(crate) item: AnnotatedItem,
    /// 0 for a direct reply to the item that was asked for.
    pub(crate) depth: usize,
    /// It arrived since the thread was last read, and no result has shown it.
    pub(crate) new: bool,
    /// The comment that it answers is deleted or by a blocked author.
    pub(crate) parent_hidden: bool,
}

/// A read that has not been stored yet.
#[must_use]
pub(crate) struct UnrecordedRead {
    thread: Ref,
    /// The thread's new comments. `None` outside forums, because only a forum's threads are tracked.
    news: Option<NewComments>,
    /// The item that was asked for.
    subject: ItemId,
    /// The items at the head of the page: the subject, and what led up to it. Only the first page has them.
    heading: Vec<ItemId>,
    /// Other people's items in the conversation, in reading order.
    theirs: Vec<Item>,
}

impl UnrecordedRead {
    /// Stores the read. The items in `shown` are remembered and stop being new, and the others are offered again.
    pub(crate) async fn record(self, platform: &PlatformHandle, shown: HashSet<ItemId>) -> Result<()> {
        let Self { thread, news, subject, mut theirs, heading } = self;
        theirs.retain(|item| shown.contains(&item.locator.id) || heading.contains(&item.locator.id));
        let session = platform.call().session();
        let stored = platform.state().write(move |tx| {
            if let Some(news) = news {
                news.store(tx, &thread.platform, &shown)?;
            }
            for item in theirs {
                let (on, place) = (&thread.platform, &item.locator);
                if item.visibility == Visibility::Deleted {
                    read_texts::found_deleted(tx, on, place)?;
                } else if !items::addressed_us(tx, on, &place.id)? {
                    let whole = Remark { text: item.text.clone(), ..Remark::from(&item) };
                    read_texts::opened(tx, on, place, whole, place.id == subject, session)?;
                }
            }
            sessions::update(tx, session, |session| session.touch_thread(thread))
        });
        stored.await
    }
}

/// The item at `locator`, with enough of its replies for a page that starts at `offset`.
pub(crate) async fn read(
    platform: &PlatformHandle,
    locator: Locator,
    offset: usize,
) -> Result<(Conversation, UnrecordedRead)> {
    let is_forum = platform.spec().shape == Shape::Forum;
    let (thread, whole) = fetch(platform, &locator, offset).await?;
    let Focus { context, subject, replies, depth } = Focus::of(&thread, &locator)?;
    let (post, comments) = (&thread.post, &thread.replies.items);
    if is_forum {
        // Fetch our account's name, by which our comments are told from others'. A failure is ignored,
        // because the journal identifies most of our comments anyway.
        platform.account().await.ok();
    }
    let activity =
        OurActivity::load(platform, thread.before.iter().chain([post]).chain(comments).collect()).await?;
    let news = if is_forum {
        let shown = ShownComments::load(platform, &post.locator.id).await?;
        Some(NewComments::find(&activity, shown, post, &thread.replies, whole))
    } else {
        None
    };

    let hidden_before = news.as_ref().map_or(0, |news| news.hidden_before);
    let summary = summarise(platform.id(), &thread, &activity, hidden_before);
    let on_a_page = comments[replies.clone()].iter().take(offset.saturating_add(PAGE_COMMENTS));
    let theirs = context.iter().copied().chain([subject]).chain(on_a_page);
    let heading = context.iter().chain([&subject]).filter(|_| offset == 0);
    let unrecorded = UnrecordedRead {
        thread: summary.target.clone(),
        news: None,
        subject: subject.locator.id.clone(),
        heading: heading.map(|item| item.locator.id.clone()).collect(),
        theirs: theirs.filter(|item| !activity.is_ours(item)).cloned().collect(),
    };
    let before = context.into_iter().map(|item| activity.annotate(item.clone())).collect();
    let mut item = activity.annotate(subject.clone());
    if subject.locator == post.locator {
        item.reply_count = summary.reply_count;
    }
    let more_on_platform = thread.replies.more && subject.locator == post.locator;
    let present: HashSet<ItemId> =
        comments[replies.clone()].iter().chain([subject]).map(|item| item.locator.id.clone()).collect();
    let nest = |reply: Item| {
        let depth = reply.depth.saturating_sub(depth);
        NestedReply {
            depth,
            new: news.as_ref().is_some_and(|news| news.is_new(&reply)),
            parent_hidden: depth > 0 && reply.parent.as_ref().is_some_and(|parent| !present.contains(parent)),
            item: activity.annotate(reply),
        }
    };
    let items = thread.replies.items.into_iter().take(replies.end).skip(replies.start).map(nest).collect();
    let conversation = Conversation { before, item, thread: summary, items, more_on_platform };
    Ok((conversation, UnrecordedRead { news, ..unrecorded }))
}

/// Stops checking the thread `id` for new comments, and returns its ref.
pub(crate) async fn untrack(platform: &PlatformHandle, id: ItemId) -> Result<Ref> {
    let target = Ref::new(platform.id(), &Locator::top(id.clone()));
    let unwatched = platform.write_store(move |tx, on| new_comments::unwatch(tx, on, &id, Watch::Untracked));
    if !unwatched.await? {
        return Err(Failure::not_found(format!("{target} is not a tracked thread")));
    }
    Ok(target)
}

/// Fetches enough of the thread for one page. The flag says that the platform has no further replies to
/// fetch.
async fn fetch(platform: &PlatformHandle, locator: &Locator, offset: usize) -> Result<(Thread, bool)> {
    let want = offset.saturating_add(PAGE_COMMENTS);
    let thread = match fetch::thread(platform, locator.clone(), want).await {
        Err(failure) if failure.is(ErrorKind::NotFound) => {
            let id = locator.root().clone();
            platform.write_store(move |tx, on| new_comments::unwatch(tx, on, &id, Watch::Gone)).await?;
            return Err(failure);
        }
        fetched => fetched?,
    };
    let whole = !thread.replies.more;
    if !whole && Focus::of(&thread, locator).is_err() {
        return Ok((fetch::thread(platform, locator.clone(), usize::MAX).await?, true));
    }
    Ok((thread, whole))
}

fn summarise(
    platform: &PlatformId,
    Thread { post, replies, .. }: &Thread,
    activity: &OurActivity,
    hidden_before: u64,
) -> ThreadSummary {
    let tracked = activity.tracked(&post.locator.id);
    ThreadSummary {
        target: Ref::new(platform, &post.locator),
        reply_count: post.replies.saturating_sub(replies.hidden.len() as u64),
        previous_reply_count: tracked
            .and_then(|thread| Some(thread.comment_count?.saturating_sub(hidden_before))),
        our_comments: tracked.map_or(0, |thread| thread.our_comments.len()),
        untracked: tracked.is_some_and(|thread| thread.watch == Watch::Untracked),
        withheld_replies: replies.withheld,
    }
}

/// The part of a thread that a call is about: the whole, or one comment and what surrounds it.
struct Focus<'a> {
    context: Vec<&'a Item>,
    subject: &'a Item,
    /// Where the subject's replies are among the thread's.
    replies: Range<usize>,
    /// The depth of the subject's direct replies.
    depth: usize,
}

impl<'a> Focus<'a> {
    fn of(thread: &'a Thread, locator: &Locator) -> Result<Self> {
        let (post, comments) = (&thread.post, &thread.replies.items[..]);
        if locator.thread.is_none() || locator.id == post.locator.id {
            let earlier = thread.before.len().saturating_sub(CONTEXT_ITEMS);
            let context = thread.before.iter().skip(earlier).collect();
            return Ok(Self { context, subject: post, replies: 0..comments.len(), depth: 0 });
        }
        let Some(at) = comments.iter().position(|comment| comment.locator.id == locator.id) else {
            let cause = format!("the thread shows no comment {}; it may be deleted or blocked", locator.id);
            return Err(Failure::new(FailureKind::Platform(ErrorKind::NotFound), cause));
        };
        let subject = &comments[at];
        let parent_of =
            |child: &&Item| comments.iter().find(|item| Some(&item.locator.id) == child.parent.as_ref());
        let ancestors = std::iter::successors(Some(subject), parent_of).skip(1).take(CONTEXT_ITEMS - 1);
        let mut context: Vec<&Item> = ancestors.chain([post]).collect();
        context.reverse();
        let below = comments[at + 1..].iter().take_while(|comment| comment.depth > subject.depth).count();
        Ok(Self { context, subject, replies: at + 1..at + 1 + below, depth: subject.depth + 1 })
    }
}
