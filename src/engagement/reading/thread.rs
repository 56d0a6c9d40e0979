//! Reading one thread, a page at a time. On a forum, that also tracks it.

use std::collections::HashSet;

use moltkeeper_actors::records::sessions;
use moltkeeper_actors::records::threads::{Tracked, Watch};
use moltkeeper_actors::{Failure, FailureKind, PlatformHandle, Result};
use moltkeeper_platforms::{ErrorKind, Item, ItemId, Locator, Ref, Shape, Thread, strip_invisible};

use super::shown::{self, News, Shown};
use super::view::View;
use super::{Ids, counted};
use crate::render::page::TextPage;

/// The item that was asked for is shown whole, in parts of this size.
const PART_CHARS: usize = 6_000;
const COMMENT_CHARS: usize = 1_500;
const CONTEXT_CHARS: usize = 400;
/// How many of the items that led up to the one asked for are shown.
const CONTEXT_ITEMS: usize = 5;
/// More comments than any page has room for.
const PAGE_COMMENTS: usize = 250;
/// Deeper replies name their parent in place of being indented further.
const MAX_INDENT: usize = 6;

/// The part of a thread that a call is about: the whole, or one comment and what surrounds it.
struct Excerpt<'a> {
    context: Vec<&'a Item>,
    subject: &'a Item,
    replies: &'a [Item],
    /// The depth of the subject's direct replies.
    depth: usize,
}

/// Shows the item at `locator` and its replies. `offset` counts parts of its text, then replies.
pub(crate) async fn read(link: &PlatformHandle, ids: Ids, locator: Locator, offset: usize) -> Result<String> {
    let is_forum = link.spec().shape == Shape::Forum;
    let (thread, whole) = fetch(link, &locator, offset).await?;
    let (post, comments) = (&thread.post, &thread.replies.items);
    let excerpt = Excerpt::of(&thread, &locator)?;
    if is_forum {
        // Our name tells our words from others'. Without it, the journal still knows most.
        link.account().await.ok();
    }
    let view = View::load(link, ids, thread.before.iter().chain([post]).chain(comments).collect()).await?;
    let mut news = match is_forum {
        true => Some(News::find(&view, Shown::load(link, &post.locator.id).await?, post, comments, whole)),
        false => None,
    };
    let text = render(link, &view, &thread, &excerpt, offset, news.as_mut())?;

    let (platform, session) = (link.id().clone(), link.ctx().session());
    let read = Ref::new(&platform, &post.locator);
    let stored = link.ctx().state().write(move |tx| {
        news.map(|news| news.store(tx, &platform)).transpose()?;
        sessions::update(tx, session, |session| session.touch_thread(read))
    });
    stored.await?;
    Ok(text)
}

/// Stops checking the thread `id` for new comments.
pub(crate) async fn untrack(link: &PlatformHandle, id: ItemId) -> Result<String> {
    let (platform, name) = (link.id().clone(), Ref::new(link.id(), &Locator::top(id.clone())));
    match link.ctx().state().write(move |tx| shown::unwatch(tx, &platform, &id, Watch::Untracked)).await? {
        true => Ok(format!("{name} is no longer checked for new comments. Writing in it tracks it again.")),
        false => Err(Failure::new(FailureKind::NotFound, format!("{name} is not a tracked thread"))),
    }
}

/// Enough of the thread for one page, and whether that is all that can be had of it.
async fn fetch(link: &PlatformHandle, locator: &Locator, offset: usize) -> Result<(Thread, bool)> {
    let want = offset.saturating_add(PAGE_COMMENTS);
    let thread = match link.thread(locator.clone(), want).await {
        Err(failure) if failure.is(ErrorKind::NotFound) => {
            let (platform, id) = (link.id().clone(), locator.root().clone());
            link.ctx().state().write(move |tx| shown::unwatch(tx, &platform, &id, Watch::Gone)).await?;
            return Err(failure);
        }
        fetched => fetched?,
    };
    let whole = !thread.replies.more;
    if !whole && Excerpt::of(&thread, locator).is_err() {
        return Ok((link.thread(locator.clone(), usize::MAX).await?, true));
    }
    Ok((thread, whole))
}

impl<'a> Excerpt<'a> {
    fn of(thread: &'a Thread, locator: &Locator) -> Result<Self> {
        let (post, comments) = (&thread.post, &thread.replies.items[..]);
        if locator.thread.is_none() || locator.id == post.locator.id {
            let context = thread.before.iter().skip(thread.before.len().saturating_sub(CONTEXT_ITEMS));
            return Ok(Self { context: context.collect(), subject: post, replies: comments, depth: 0 });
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
        Ok(Self { context, subject, replies: &comments[at + 1..][..below], depth: subject.depth + 1 })
    }
}

fn render(
    link: &PlatformHandle,
    view: &View,
    thread: &Thread,
    excerpt: &Excerpt,
    offset: usize,
    mut news: Option<&mut News>,
) -> Result<String> {
    let Excerpt { context, subject, replies, depth } = excerpt;
    let parts = strip_invisible(subject.text.raw()).trim().chars().count().div_ceil(PART_CHARS);
    let end = parts + replies.len();
    if offset > 0 && offset >= end {
        return Err(Failure::bad_argument(
            "offset",
            format!("is past the end; the last is {}", end.max(1) - 1),
        ));
    }

    let mut page = TextPage::new();
    if offset == 0 {
        for earlier in context {
            page.line(format!("Before: {}", view.entry(earlier, CONTEXT_CHARS)));
        }
        page.line(view.heading(subject));
        if link.spec().shape != Shape::Stream {
            page.line(activity(view, &thread.post));
        }
    } else {
        page.line(format!("{}, from offset {offset}:", view.name(&subject.locator)));
    }

    let present: HashSet<&ItemId> = replies.iter().chain([*subject]).map(|item| &item.locator.id).collect();
    let (mut next, mut any_cut) = (offset, false);
    while next < end {
        let reply = next.checked_sub(parts).map(|at| &replies[at]);
        let block = match reply {
            None => subject.text.window(next * PART_CHARS, PART_CHARS).0,
            Some(reply) => {
                let is_new = news.as_ref().is_some_and(|news| news.is_new(reply));
                nested(view, reply, reply.depth.saturating_sub(*depth), &present, is_new)
            }
        };
        if !page.item(block) {
            break;
        }
        news.iter_mut().for_each(|news| news.mark_shown(reply.unwrap_or(subject)));
        any_cut |= reply.is_some_and(|reply| reply.text.raw().chars().nth(COMMENT_CHARS).is_some());
        next += 1;
    }

    if any_cut {
        let by = if view.ids() == Ids::Plain { "id as comment_id" } else { "ref" };
        page.line(format!("To read a cut comment whole, pass its {by}."));
    }
    if next < end {
        page.line(format!("More follows: call again with offset={next}."));
    } else if thread.replies.more && subject.locator == thread.post.locator {
        page.line("The platform has more replies than can be read here.");
    }
    Ok(page.finish())
}

/// A reply at its place in the tree. `present` holds the ids that can appear above it.
fn nested(view: &View, reply: &Item, depth: usize, present: &HashSet<&ItemId>, is_new: bool) -> String {
    let mut note = String::from(if is_new { " NEW" } else { "" });
    match &reply.parent {
        Some(parent) if depth > 0 && !present.contains(parent) => note += ", under a hidden comment",
        Some(parent) if depth > MAX_INDENT => note += &format!(", re {parent}"),
        _ => {}
    }
    format!("{}- {}", "  ".repeat(depth.min(MAX_INDENT)), view.comment(reply, &note, COMMENT_CHARS))
}

/// How many comments a post has, how that changed since we last read it, and our part in it.
fn activity(view: &View, post: &Item) -> String {
    let mut line = view.answers(post.replies);
    let Some(Tracked { comment_count, our_comments, watch, .. }) = view.tracked(&post.locator.id) else {
        return line;
    };
    match comment_count.map(|before| i128::from(post.replies) - i128::from(before)) {
        Some(0) => line += " (no change since last read)",
        Some(delta) => line += &format!(" ({delta:+} since last read)"),
        None => {}
    }
    if !our_comments.is_empty() {
        line += &format!("; you commented {}", counted(our_comments.len(), "time"));
    }
    if *watch == Watch::Untracked {
        line += "; untracked";
    }
    line
}
