//! The requests of one round of checks, and when to stop making them.

use futures::StreamExt;
use futures::stream::FuturesUnordered;
use moltkeeper_actors::{Failure, FailureKind, MAX_RESULT_CHARS, PlatformHandle, Result};
use moltkeeper_platforms::{ErrorKind, Item, ItemId, Locator};

use super::changes::{ChangedThread, NewComment};
use super::{COMMENT_CHARS, COMMENTS_PER_THREAD, DueThread};
use crate::reading::item::OurActivity;
use crate::reading::new_comments::{NewComments, ShownComments};
use crate::reads::fetch;

/// How many threads are checked at once. A check makes one request at a time, so this also bounds the
/// requests in flight.
const AT_ONCE: usize = 8;
/// After this many failures in a row, the platform is taken to be down.
const OUTAGE_STREAK: usize = 3;

/// What the check of one thread found.
pub(super) enum Finding {
    Unchanged(Box<Item>),
    Changed(Box<NewComments>),
    Gone,
    Failed(Failure),
}

/// What came of the checks that were made.
#[derive(Default)]
pub(super) struct Round {
    /// What was found for each thread, in the order in which the threads were queued.
    pub(super) findings: Vec<(ItemId, Finding)>,
    /// The failure that ended the round early, if one did.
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

/// Checks the `due` threads until the platform refuses, or until there are enough new comments to fill a
/// result.
pub(super) async fn all(platform: &PlatformHandle, due: Vec<DueThread>) -> (Round, Vec<ChangedThread>) {
    let mut waiting = due.into_iter().enumerate();
    let mut running = FuturesUnordered::new();
    let (mut findings, mut halt) = (Vec::new(), None);
    let (mut streak, mut gathered) = (0, 0);
    loop {
        // After a failure that looks like an outage, check one thread at a time until the platform answers
        // again.
        let allowed = if streak == 0 { AT_ONCE } else { 1 };
        while halt.is_none() && gathered < MAX_RESULT_CHARS && running.len() < allowed {
            let Some((place, due)) = waiting.next() else { break };
            running.push(async move { (place, one(platform, &due).await, due.id) });
        }
        let Some((place, outcome, id)) = running.next().await else { break };
        let (finding, changed) = match outcome {
            Ok(found) => {
                streak = 0;
                found
            }
            Err(failure) if concerns_one_thread(&failure) => {
                streak += usize::from(failure.is_outage());
                if streak >= OUTAGE_STREAK {
                    halt.get_or_insert_with(|| failure.clone());
                }
                (Finding::Failed(failure), None)
            }
            Err(failure) => {
                halt.get_or_insert(failure);
                continue;
            }
        };
        gathered += changed.as_ref().map_or(0, least_size);
        findings.push((place, id, finding, changed));
    }
    findings.sort_by_key(|(place, ..)| *place);
    let changed = findings.iter_mut().filter_map(|(.., changed)| changed.take()).collect();
    let findings = findings.into_iter().map(|(_, id, finding, _)| (id, finding)).collect();
    (Round { findings, halt }, changed)
}

/// Whether `failure` may be specific to one thread, so that the next is worth trying. A rate limit or a bad
/// key would fail every thread.
fn concerns_one_thread(failure: &Failure) -> bool {
    use ErrorKind::{Dropped, NotFound, NotTheApi, Rejected, ServerError, Timeout, TooLarge};
    matches!(
        failure.kind,
        FailureKind::Platform(Dropped | NotFound | NotTheApi | Rejected | ServerError | Timeout | TooLarge)
    )
}

/// At least how many characters one thread's new comments take up in a result.
fn least_size(thread: &ChangedThread) -> usize {
    let size = |comment: &NewComment| comment.item.text.raw().chars().take(COMMENT_CHARS).count() + 50;
    thread.items.iter().take(COMMENTS_PER_THREAD).map(size).sum()
}

/// Checks one thread. The second value is what there is to tell the agent of it, if anything.
async fn one(platform: &PlatformHandle, due: &DueThread) -> Result<(Finding, Option<ChangedThread>)> {
    let locator = Locator::top(due.id.clone());
    let mut post = match fetch::item(platform, locator.clone()).await {
        Err(failure) if failure.is(ErrorKind::NotFound) => return Ok((Finding::Gone, None)),
        fetched => fetched?,
    };
    // Comparing counts saves a request for each quiet thread. A comment that arrives while another is deleted
    // leaves the count as it was, and so is found only when the count next changes.
    if !due.has_unshown && post.replies == due.comment_count.unwrap_or(0) {
        return Ok((Finding::Unchanged(Box::new(post)), None));
    }
    // Every comment is fetched, since a new reply can hang under the oldest one.
    let replies = fetch::replies(platform, locator, usize::MAX).await?;
    let activity = OurActivity::load(platform, replies.items.iter().chain([&post]).collect()).await?;
    let shown = ShownComments::load(platform, &due.id).await?;
    let news = NewComments::find(&activity, shown, &post, &replies, true);
    post.replies = post.replies.saturating_sub(replies.hidden.len() as u64);
    let new = replies.items.into_iter().filter(|comment| news.is_new(comment));
    let mut items: Vec<NewComment> = new
        .map(|comment| NewComment { answers_us: news.answers_us(&comment), item: activity.annotate(comment) })
        .collect();
    items.sort_by_key(|comment| (!comment.answers_us, comment.item.created_at));
    let changed = (!items.is_empty() || replies.more).then(|| ChangedThread {
        post: activity.annotate(post),
        new_comments: items.len(),
        incomplete: replies.more,
        items,
    });
    Ok((Finding::Changed(Box::new(news)), changed))
}
