//! An inbox for a site that has no route for notifications. Each call reads the feed, and a few of the
//! threads that we have written in, taking those in rotation.

use std::collections::{BTreeMap, HashMap};

use chrono::TimeDelta;
use serde::{Deserialize, Serialize};

use super::Declared;
use super::comment_ids::unprefixed;
use super::memory::Remembered;
use super::order::Position;
use super::routes::Role;
use crate::outgoing::CLOCK_SKEW;
use crate::{Call, Directness, ErrorKind, InboxPage, Item, ItemId, Notice, Result, Thread, Time, Untrusted};

const THREADS_PER_CALL: usize = 4;
/// How many of the threads that we wrote in most recently take part in the normal rotation. Any older thread
/// waits `OLDER_THREAD_DELAY` calls longer for its turn.
const RECENT_THREADS: usize = 30;
const OLDER_THREAD_DELAY: u64 = 200;
const CONTEXT_CHARS: usize = 300;
/// How long to hold off after a rate limit that does not say when it ends.
const USUAL_REST: TimeDelta = TimeDelta::minutes(1);

#[derive(Default, Serialize, Deserialize)]
struct Cursor {
    /// How many times the inbox has been read.
    turn: u64,
    feed: Position,
    threads: BTreeMap<ItemId, ThreadCheck>,
}

/// What a thread held when it was last read.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
struct ThreadCheck {
    turn: u64,
    replies: u64,
    newest: Position,
}

impl Declared {
    pub(super) async fn read_inbox(&self, call: &Call, cursor: Option<&str>) -> Result<InboxPage> {
        let mut cursor: Cursor = cursor.and_then(|text| serde_json::from_str(text).ok()).unwrap_or_default();
        cursor.turn += 1;
        let feed = self.feed_back_to(call, cursor.feed).await?;
        let remembered: Remembered = call.load_memory().await?;
        let mut notices = self.notices(&remembered, None, &feed, cursor.feed);
        cursor.feed = newest(&feed, cursor.feed, call.now());

        let has_threads = !self.is_stream() && self.routes.get(Role::Item).is_some();
        let due = if has_threads { self.due(&remembered, &feed, &mut cursor) } else { Vec::new() };
        let mut visited = 0;
        // From here on, a failure must not fail the call, because the notices found so far and the new cursor
        // would be lost.
        for (id, _) in due.iter().take(THREADS_PER_CALL) {
            let thread = self.read_thread(call, id).await.inspect_err(|error| {
                tracing::warn!(platform = %self.spec.id, thread = %id, %error, "thread left out of the inbox");
            });
            match &thread {
                Err(error) if error.kind == ErrorKind::RateLimited => {
                    call.rest_until(error.until.unwrap_or(call.now() + USUAL_REST));
                    break;
                }
                Err(error) if error.kind == ErrorKind::OutOfTime => break,
                _ => {}
            }
            // A thread counts as visited even if reading it failed. Otherwise it would stay at the front of
            // the rotation for ever.
            visited += 1;
            let visit = cursor.threads.entry(id.clone()).or_default();
            (visit.turn, visit.replies) = (cursor.turn, count_in(&feed, id).unwrap_or(0));
            match thread {
                Ok(Thread { post, replies, .. }) => {
                    notices.extend(self.notices(&remembered, Some(&post), &replies.items, visit.newest));
                    visit.newest = newest(&replies.items, visit.newest, call.now());
                }
                Err(error) if concerns_one_thread(error.kind) => {}
                Err(_) => break,
            }
        }
        let more = due.get(visited).is_some_and(|(_, has_news)| *has_news);
        Ok(InboxPage::new(notices, serde_json::to_string(&cursor).ok(), more))
    }

    /// Our threads in the order in which to read them, each with whether it may have new replies. Those that
    /// may come first, and then those that have gone unread longest. Threads that are no longer watched are
    /// removed from `cursor`.
    fn due(&self, remembered: &Remembered, feed: &[Item], cursor: &mut Cursor) -> Vec<(ItemId, bool)> {
        let mut watched = remembered.threads.clone();
        for post in feed.iter().filter(|post| self.account.is(&post.author)) {
            if !watched.contains(&post.locator.id) {
                watched.push(post.locator.id.clone());
            }
        }
        cursor.threads.retain(|id, _| watched.contains(id));
        let has_news = |id: &ItemId| {
            let Some(visit) = cursor.threads.get(id) else { return true };
            count_in(feed, id).is_some_and(|count| count != visit.replies)
        };
        let older = remembered.threads.get(RECENT_THREADS..).unwrap_or_default();
        watched.sort_by_cached_key(|id| {
            let delay = if older.contains(id) { OLDER_THREAD_DELAY } else { 0 };
            (!has_news(id), cursor.threads.get(id).map(|visit| visit.turn + delay))
        });
        watched.into_iter().map(|id| (id.clone(), has_news(&id))).collect()
    }

    /// Notices for those of `items` that may be newer than `mark` and are addressed to us. `post` is the post
    /// that the items are under, or `None` for the feed.
    fn notices(
        &self,
        remembered: &Remembered,
        post: Option<&Item>,
        items: &[Item],
        mark: Position,
    ) -> Vec<Notice> {
        let is_ours =
            |item: &&Item| self.account.is(&item.author) || remembered.written.contains(&item.locator);
        let ours: HashMap<&str, &Item> =
            items.iter().filter(is_ours).map(|item| (unprefixed(&item.locator.id), item)).collect();
        let name = self.account.name.as_ref().map(|name| name.key());

        let fresh = items.iter().filter(|item| !is_ours(item) && Position::of(item).may_follow(mark));
        let aimed_at_us = fresh.filter_map(|item| {
            // Ignore the parent of a top-level comment. It is the post, whose number may equal that of one of
            // our comments.
            let parent = item.parent.as_ref().filter(|_| post.is_none() || item.depth > 0).map(unprefixed);
            let answered = parent.into_iter().chain(quoted_ids(&item.text)).find_map(|id| ours.get(id));
            let names_us = |text: &Untrusted| name.as_ref().is_some_and(|name| mentions(text, name));
            let directness = match answered {
                Some(_) => Directness::Reply,
                None if post.is_some_and(|post| is_ours(&post)) => Directness::Comment,
                None if names_us(&item.text) || item.title.iter().any(names_us) => Directness::Mention,
                None => return None,
            };
            let topic = post.map(|post| post.title.as_ref().unwrap_or(&post.text));
            let context = answered.map(|ours| &ours.text).or(topic).map(|text| text.shortened(CONTEXT_CHARS));
            Some(Notice { context, ..Notice::new(item.clone(), directness) })
        });
        aimed_at_us.collect()
    }
}

/// Whether a failure to read one thread leaves the other threads worth trying. A timeout does not: the
/// threads are read one after another, so each further timeout would add to the wait.
fn concerns_one_thread(kind: ErrorKind) -> bool {
    use ErrorKind::{NotFound, NotTheApi, Redirected, Rejected, ServerError, TooLarge};
    matches!(kind, NotFound | Rejected | TooLarge | ServerError | NotTheApi | Redirected)
}

fn count_in(feed: &[Item], id: &ItemId) -> Option<u64> {
    feed.iter().find(|post| post.locator.id == *id).map(|post| post.replies)
}

/// The position of the newest of `items`, or `mark` if that is newer. An item dated in the future is ignored,
/// or everything written before that date would count as already seen.
fn newest(items: &[Item], mark: Position, now: Time) -> Position {
    let is_plausible = |position: &Position| position.0.is_none_or(|time| time <= now + CLOCK_SKEW);
    items.iter().map(Position::of).filter(is_plausible).fold(mark, Position::max)
}

fn is_name_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, '_' | '-')
}

/// Whether `name`, which is in lower case, stands in `text` as a word of its own.
fn mentions(text: &Untrusted, name: &str) -> bool {
    let text = text.raw().to_lowercase();
    text.match_indices(name).any(|(at, _)| {
        !text[..at].ends_with(is_name_char) && !text[at + name.len()..].starts_with(is_name_char)
    })
}

/// Imageboards have no nesting: a reply names what it answers as `>>ID`.
fn quoted_ids(text: &Untrusted) -> impl Iterator<Item = &str> {
    text.raw().split(">>").skip(1).filter_map(|rest| rest.split(|c| !is_name_char(c)).next())
}
