//! Checking a forum's watched threads for new comments.
//!
//! `check` makes the requests and `changes` describes what they found. This file chooses the threads,
//! and stores the findings in one batch once it is known which comments the result shows.

pub(crate) mod changes;
mod check;

use std::collections::HashSet;

use chrono::TimeDelta;
use moltkeeper_actors::records::{clock, sessions};
use moltkeeper_actors::{Failure, PlatformHandle, Result, Tx};
use moltkeeper_platforms::{Item, ItemId, Locator, PlatformId, Ref, Shape};

use self::changes::{BackedOff, ChangedThread, FailedCheck, ThreadChanges};
use self::check::{Finding, Round};
use super::new_comments::{self, ShownComments};
use crate::tracking::stats;
use crate::tracking::threads::{self, Watch};

/// How many characters of each comment a result shows. The checks use it to tell when they have enough
/// comments to fill a result.
pub(crate) const COMMENT_CHARS: usize = 600;
/// How many comments of one thread a result shows, so that a busy thread leaves room for the others.
pub(crate) const COMMENTS_PER_THREAD: usize = 30;
/// The most threads that one call checks, however large the read budget is.
const MAX_CHECKS: usize = 300;
/// The most rows of the watch list that one call looks at, backed-off threads included.
const MAX_ROWS: usize = 2_000;
/// A thread whose checks keep failing is skipped for at most 2 to this power sessions.
const MAX_BACKOFF_POWER: u32 = 8;
const QUIET_AFTER: TimeDelta = TimeDelta::days(14);
const ENGAGED_QUIET_AFTER: TimeDelta = TimeDelta::days(30);

/// A thread that is due for a check.
struct DueThread {
    id: ItemId,
    comment_count: Option<u64>,
    /// It has new comments that an earlier result had no room for.
    has_unshown: bool,
}

/// A round of checks that has not been stored yet.
#[must_use]
pub(crate) struct UnrecordedChecks {
    session: u64,
    round: Round,
}

impl UnrecordedChecks {
    /// Stores the findings. The comments in `shown` stop being new, and the others are offered again.
    pub(crate) async fn record(self, platform: &PlatformHandle, shown: HashSet<ItemId>) -> Result<()> {
        platform.write_store(move |tx, on| store(tx, on, self.session, self.round, &shown)).await
    }
}

/// Finds the new comments in the watched threads, or only in those that we wrote in.
pub(crate) async fn run(
    platform: &PlatformHandle,
    engaged_only: bool,
) -> Result<(ThreadChanges, UnrecordedChecks)> {
    if platform.spec().shape != Shape::Forum {
        return Err(Failure::bad_argument("platform", "must be a forum; only there are threads tracked"));
    }
    let session = platform.call().session();
    let (mut changes, due) = platform.read_store(move |tx, on| choose(tx, on, session, engaged_only)).await?;
    let sparing = platform.sparing();
    if !due.is_empty() {
        sparing.account().await?;
    }
    let (round, threads) = check::all(&sparing, due).await;
    add_findings(&mut changes, platform.id(), &round, threads);
    let unrecorded = UnrecordedChecks { session: changes.session, round };
    Ok((changes, unrecorded))
}

fn add_findings(
    changes: &mut ThreadChanges,
    platform: &PlatformId,
    round: &Round,
    threads: Vec<ChangedThread>,
) {
    for (id, finding) in &round.findings {
        let target = Ref::new(platform, &Locator::top(id.clone()));
        match finding {
            Finding::Failed(failure) => changes.failed.push(FailedCheck { target, failure: failure.clone() }),
            Finding::Gone => changes.deleted.push(target),
            Finding::Changed(_) | Finding::Unchanged(_) => {}
        }
    }
    let backed_off = changes.backed_off.as_ref().map_or(0, |backed_off| backed_off.threads);
    changes.not_reached = changes.watched.saturating_sub(backed_off + round.findings.len() as u64);
    changes.checked = round.checked();
    changes.stopped_by = round.halt.clone();
    changes.outage = round.is_outage();
    changes.new_comments = threads.iter().map(|thread| thread.new_comments).sum();
    changes.threads = threads;
}

/// Chooses the threads to check: first those that we wrote in, then the others, and within each group those
/// that were checked longest ago. Also returns as much of the result as is known before any check.
fn choose(
    tx: &Tx,
    platform: &PlatformId,
    session: Option<u64>,
    engaged_only: bool,
) -> Result<(ThreadChanges, Vec<DueThread>)> {
    let totals = stats::totals(tx, platform)?;
    let mut changes = ThreadChanges {
        session: session.map_or_else(|| sessions::latest_number(tx), Ok)?,
        watched: if engaged_only { totals.watched_engaged } else { totals.watched },
        ..ThreadChanges::default()
    };
    let groups: &[bool] = if engaged_only { &[true] } else { &[true, false] };
    let rows = groups.iter().flat_map(|engaged| threads::watched(tx, platform, *engaged));
    let mut due = Vec::new();
    for row in rows.take(MAX_ROWS) {
        let id = row?;
        let thread = threads::get(tx, platform, &id)?;
        if thread.next_check > changes.session {
            let backed_off =
                changes.backed_off.get_or_insert(BackedOff { threads: 0, next_session: u64::MAX });
            backed_off.threads += 1;
            backed_off.next_session = backed_off.next_session.min(thread.next_check);
            continue;
        }
        let has_unshown = ShownComments::get(tx, platform, &id)?.has_unshown();
        due.push(DueThread { id, comment_count: thread.comment_count, has_unshown });
        if due.len() == MAX_CHECKS {
            break;
        }
    }
    Ok((changes, due))
}

fn store(
    tx: &mut Tx,
    platform: &PlatformId,
    session: u64,
    round: Round,
    shown: &HashSet<ItemId>,
) -> Result<()> {
    let now = tx.now();
    let blame_threads = !round.is_outage();
    for (id, finding) in round.findings {
        match finding {
            Finding::Changed(news) => news.store(tx, platform, shown)?,
            Finding::Unchanged(post) => unchanged(tx, platform, &id, &post)?,
            Finding::Gone => drop(new_comments::unwatch(tx, platform, &id, Watch::Gone)?),
            Finding::Failed(_) => drop(threads::update(tx, platform, &id, |thread| {
                // Even in an outage the thread moves to the back of the queue, so that a few broken threads
                // cannot block the rest.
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
        // Another call may have read the thread during our request and stored a newer count. Do not overwrite
        // that.
        if thread.comment_count.is_none_or(|count| count == post.replies) {
            thread.refresh(post, now);
        }
    })?;
    let last_written = thread.our_comments.iter().map(|ours| ours.at).max().max(thread.posted_at);
    let active_at = thread.active_at.or(thread.first_seen).max(last_written).unwrap_or(now);
    let patience = if thread.is_engaged() { ENGAGED_QUIET_AFTER } else { QUIET_AFTER };
    if thread.watch == Watch::Watched && clock::timeline(tx)?.now_since(active_at) - active_at >= patience {
        new_comments::unwatch(tx, platform, id, Watch::Quiet)?;
    }
    Ok(())
}
