//! Checking a forum's watched threads for new comments.
//!
//! `check` makes the requests, `report` renders what they found, and this file chooses the threads
//! and stores the outcome in one batch.

mod check;
mod report;

use chrono::TimeDelta;
use moltkeeper_actors::records::sessions;
use moltkeeper_actors::records::stats::TOTALS;
use moltkeeper_actors::records::threads::{self, THREADS, WATCHED, Watch};
use moltkeeper_actors::{Failure, PlatformHandle, Result, Tx};
use moltkeeper_platforms::{Item, ItemId, PlatformId, Shape};

use self::check::{Finding, Round};
use super::Ids;
use super::shown::{self, Shown};

/// The most threads that one call checks, however large the read budget is.
const MAX_CHECKS: usize = 300;
/// The most rows of the watch list that one call looks at, backed-off threads included.
const MAX_ROWS: usize = 2_000;
/// The longest backoff is 2 to this power, in sessions.
const MAX_BACKOFF_POWER: u32 = 8;
const QUIET_AFTER: TimeDelta = TimeDelta::days(14);
const ENGAGED_QUIET_AFTER: TimeDelta = TimeDelta::days(30);

/// A thread that is due for a check.
struct Due {
    id: ItemId,
    comment_count: Option<u64>,
    /// It has new comments that an earlier result had no room for.
    owing: bool,
}

/// The watched threads in scope, as a call finds them.
#[derive(Default)]
struct Queue {
    session: u64,
    watched: u64,
    backed_off: u64,
    /// The first session in which one of the backed-off threads is due.
    next_due: Option<u64>,
}

/// Shows the new comments in the watched threads, or only in those that we wrote in.
pub(crate) async fn run(link: &PlatformHandle, ids: Ids, engaged_only: bool) -> Result<String> {
    if link.spec().shape != Shape::Forum {
        return Err(Failure::bad_argument("platform", "must be a forum; only there are threads tracked"));
    }
    let (ctx, platform) = (link.ctx(), link.id().clone());
    let session = ctx.session();
    let (queue, due) = ctx.state().read(move |tx| choose(tx, &platform, session, engaged_only)).await?;
    let sparing = ctx.sparing().platform(link.id().as_str())?;
    if !due.is_empty() {
        sparing.account().await?;
    }
    let mut round = check::all(&sparing, ids, due).await;
    let text = report::render(link, ids, &queue, &mut round);

    let platform = link.id().clone();
    ctx.state().write(move |tx| store(tx, &platform, queue.session, round)).await?;
    text
}

/// Engaged threads first, and within each group those that have waited longest.
fn choose(
    tx: &Tx,
    platform: &PlatformId,
    session: Option<u64>,
    engaged_only: bool,
) -> Result<(Queue, Vec<Due>)> {
    let totals = tx.get_or_default(&TOTALS, platform)?;
    let mut queue = Queue {
        session: session.map_or_else(|| tx.counter(sessions::COUNTER), Ok)?,
        watched: if engaged_only { totals.watched_engaged } else { totals.watched },
        ..Queue::default()
    };
    let groups: &[bool] = if engaged_only { &[true] } else { &[true, false] };
    let rows = groups.iter().flat_map(|engaged| tx.scan(&WATCHED, &(platform.clone(), *engaged)));
    let mut due = Vec::new();
    for row in rows.take(MAX_ROWS) {
        let ((.., id), ()) = row?;
        let thread = tx.get_or_default(&THREADS, &(platform.clone(), id.clone()))?;
        if thread.next_check > queue.session {
            queue.backed_off += 1;
            queue.next_due = Some(queue.next_due.map_or(thread.next_check, |due| due.min(thread.next_check)));
            continue;
        }
        let owing = Shown::get(tx, platform, &id)?.is_owing();
        due.push(Due { id, comment_count: thread.comment_count, owing });
        if due.len() == MAX_CHECKS {
            break;
        }
    }
    Ok((queue, due))
}

fn store(tx: &mut Tx, platform: &PlatformId, session: u64, round: Round) -> Result<()> {
    let now = tx.now();
    let blame_threads = !round.is_outage();
    for (id, finding) in round.findings {
        match finding {
            Finding::Changed(update) => update.news.store(tx, platform)?,
            Finding::Unchanged(post) => unchanged(tx, platform, &id, &post)?,
            Finding::Gone => drop(shown::unwatch(tx, platform, &id, Watch::Gone)?),
            Finding::Failed(_) => drop(threads::update(tx, platform, &id, |thread| {
                // It goes to the back even unblamed, so that a few broken threads cannot block the rest.
                thread.checked_at = Some(now);
                if blame_threads {
                    thread.fails = thread.fails.saturating_add(1);
                    thread.next_check = session.saturating_add(1 << thread.fails.min(MAX_BACKOFF_POWER));
                }
            })?),
        }
    }
    Ok(())
}

fn unchanged(tx: &mut Tx, platform: &PlatformId, id: &ItemId, post: &Item) -> Result<()> {
    let now = tx.now();
    let thread = threads::update(tx, platform, id, |thread| {
        // A read that ended while we waited may have stored a later count.
        if thread.comment_count.is_none_or(|count| count == post.replies) {
            thread.refresh(post, now);
        }
    })?;
    let last_written = thread.our_comments.iter().map(|ours| ours.at).max().max(thread.posted_at);
    let active_at = thread.active_at.or(thread.first_seen).max(last_written).unwrap_or(now);
    let patience = if thread.is_engaged() { ENGAGED_QUIET_AFTER } else { QUIET_AFTER };
    if thread.watch == Watch::Watched && now - active_at >= patience {
        shown::unwatch(tx, platform, id, Watch::Quiet)?;
    }
    Ok(())
}
