//! The requests of one round of checks, and when to stop making them.

use futures::StreamExt;
use futures::stream::FuturesUnordered;
use moltkeeper_actors::{Failure, FailureKind, MAX_RESULT_CHARS, PlatformHandle, Result};
use moltkeeper_platforms::{ErrorKind, Item, ItemId, Locator};

use super::Due;
use super::report::least_size;
use crate::engagement::reading::Ids;
use crate::engagement::reading::shown::{News, Shown};
use crate::engagement::reading::view::View;

/// A check makes one request at a time, so this also bounds the requests in flight.
const AT_ONCE: usize = 8;
/// This many failures in a row are the platform's, and not those of single threads.
const OUTAGE_STREAK: usize = 3;

/// A thread whose comments were fetched.
pub(super) struct Update {
    pub(super) post: Item,
    /// Others' new comments, those that answer us first.
    pub(super) comments: Vec<Item>,
    /// Whether the platform held back some of the thread.
    pub(super) more: bool,
    pub(super) view: View,
    pub(super) news: News,
}

pub(super) enum Finding {
    Unchanged(Box<Item>),
    Changed(Box<Update>),
    Gone,
    Failed(Failure),
}

/// What came of the checks that were made.
#[derive(Default)]
pub(super) struct Round {
    /// In the order of the queue.
    pub(super) findings: Vec<(ItemId, Finding)>,
    /// Why no further checks were started.
    pub(super) halt: Option<Failure>,
}

impl Round {
    /// How many threads the platform gave an answer about.
    pub(super) fn checked(&self) -> usize {
        self.findings.iter().filter(|(_, finding)| !matches!(finding, Finding::Failed(_))).count()
    }

    /// Whether the platform as a whole was down, so that no thread is to blame.
    pub(super) fn is_outage(&self) -> bool {
        self.checked() == 0 && self.halt.as_ref().is_some_and(Failure::is_outage)
    }
}

pub(super) async fn all(link: &PlatformHandle, ids: Ids, due: Vec<Due>) -> Round {
    let mut waiting = due.into_iter().enumerate();
    let mut running = FuturesUnordered::new();
    let (mut findings, mut halt) = (Vec::new(), None);
    let (mut streak, mut gathered) = (0, 0);
    loop {
        // After a failure, go on singly until the platform has answered again.
        let allowed = if streak == 0 { AT_ONCE } else { 1 };
        while halt.is_none() && gathered < MAX_RESULT_CHARS && running.len() < allowed {
            let Some((place, due)) = waiting.next() else { break };
            running.push(async move { (place, one(link, ids, &due).await, due.id) });
        }
        let Some((place, outcome, id)) = running.next().await else { break };
        let finding = match outcome {
            Ok(finding) => {
                streak = 0;
                finding
            }
            Err(failure) if concerns_one_thread(&failure) => {
                streak += usize::from(failure.is_outage());
                if streak >= OUTAGE_STREAK {
                    halt.get_or_insert_with(|| failure.clone());
                }
                Finding::Failed(failure)
            }
            Err(failure) => {
                halt.get_or_insert(failure);
                continue;
            }
        };
        if let Finding::Changed(update) = &finding {
            gathered += least_size(&update.comments);
        }
        findings.push((place, id, finding));
    }
    findings.sort_by_key(|(place, ..)| *place);
    Round { findings: findings.into_iter().map(|(_, id, finding)| (id, finding)).collect(), halt }
}

/// Whether the next thread might fare better. A rate limit or a bad key would meet them all.
fn concerns_one_thread(failure: &Failure) -> bool {
    use ErrorKind::{Dropped, NotFound, NotTheApi, Rejected, ServerError, Timeout, TooLarge};
    matches!(
        failure.kind,
        FailureKind::Platform(Dropped | NotFound | NotTheApi | Rejected | ServerError | Timeout | TooLarge)
    )
}

async fn one(link: &PlatformHandle, ids: Ids, due: &Due) -> Result<Finding> {
    let locator = Locator::top(due.id.clone());
    let post = match link.item(locator.clone()).await {
        Err(failure) if failure.is(ErrorKind::NotFound) => return Ok(Finding::Gone),
        fetched => fetched?,
    };
    if !due.owing && post.replies == due.comment_count.unwrap_or(0) {
        return Ok(Finding::Unchanged(Box::new(post)));
    }
    // All of them, since a new reply can hang under the oldest comment.
    let replies = link.replies(locator, usize::MAX).await?;
    let view = View::load(link, ids, replies.items.iter().chain([&post]).collect()).await?;
    let news = News::find(&view, Shown::load(link, &due.id).await?, &post, &replies.items, true);
    let mut comments: Vec<Item> = replies.items.into_iter().filter(|comment| news.is_new(comment)).collect();
    comments.sort_by_cached_key(|comment| (!news.answers_us(comment), comment.created_at));
    Ok(Finding::Changed(Box::new(Update { post, comments, more: replies.more, view, news })))
}
