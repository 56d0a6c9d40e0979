//! Moves scheduled posts into the queue when their time has come, and repeats the checks that they passed when
//! they were written.
//!
//! Our own clock only says when to ask. A post is released if the platform's clock agrees, so a machine whose
//! clock runs ahead publishes nothing early.

use std::time::Duration;

use moltkeeper_platforms::{Time, later};

use super::preflight::Obstacle;
use super::submit;
use crate::journal::{Entry, Event, Stage, ledger};
use crate::records::clock;
use crate::{FailureKind, PlatformHandle, Result};

/// How long to wait before asking again, if the platform did not answer.
const AFTER_SILENCE: Duration = Duration::from_secs(120);
/// The shortest wait while the platform says that it is too early.
const SHORTEST_WAIT: Duration = Duration::from_secs(5);
/// The longest wait while the platform says that it is too early, since our clock may be put right meanwhile.
const LONGEST_WAIT: Duration = Duration::from_secs(600);

/// Releases those scheduled posts of `platform` whose time has come, and holds the ones that are late already.
/// It makes a request only if one is due by our clock. Returns when the next may be due.
pub async fn release_due(platform: &PlatformHandle) -> Result<Option<Time>> {
    let (id, now) = (platform.id().clone(), platform.now());
    let open = platform.state().read(ledger::open_entries).await?;
    let next = open.iter().filter(|entry| entry.platform == id).filter_map(ask_at).min();
    if next.is_none_or(|next| next > now) {
        return Ok(next);
    }
    let probe_at = platform.view().await?.breaker.probe_for_writes_at(&platform.policy().circuit);
    if probe_at.is_some_and(|at| at <= now) {
        // A failure shows again when the clock is read.
        drop(platform.probe().await);
    }
    let reading = platform.read_clock().await;
    let released = platform.state().write(move |tx| {
        let (timeline, ours) = (clock::timeline(tx)?, tx.now());
        for entry in ledger::open_entries_on(tx, &id)? {
            let is_due = ask_at(&entry).is_some_and(|at| at <= now);
            let Some(at) = entry.scheduled_at().filter(|_| is_due) else { continue };
            // For a platform that tells no time, our clock has to do, as far as it can be trusted.
            let theirs =
                reading.as_ref().map(|time| time.unwrap_or_else(|| entry.earliest_present(&timeline)));
            let event = match theirs.map(|theirs| (theirs, (at - theirs).to_std())) {
                Ok((_, Ok(left))) if !left.is_zero() => {
                    Event::AskAgain(later(ours, left.clamp(SHORTEST_WAIT, LONGEST_WAIT)))
                }
                Ok((theirs, _)) => Event::Release { due_since: ours - (theirs - at) },
                Err(_) => Event::AskAgain(later(ours, AFTER_SILENCE)),
            };
            ledger::record(tx, entry.id, event)?;
        }
        Ok(ledger::age(tx)?.iter().filter(|entry| entry.platform == id).filter_map(ask_at).min())
    });
    released.await
}

/// When to ask the platform whether the time of `entry` has come, if it waits for that.
fn ask_at(entry: &Entry) -> Option<Time> {
    let Stage::Scheduled { ask_at } = entry.stage else { return None };
    ask_at.max(entry.scheduled_at())
}

/// Checks the words of a scheduled post again before it leaves, because the rules or the account may have changed
/// in the weeks since it was written.
pub(super) async fn check_again(platform: &PlatformHandle, entry: &Entry) -> Result<(), Obstacle> {
    if entry.schedule.is_none() || entry.in_doubt || !entry.parts.is_empty() {
        return Ok(());
    }
    let (id, mut candidate) = (entry.id, submit::candidate(platform, entry.action.clone()));
    // Only the same words count now. Whether a similar text merely shares our usual sign-off depends on the latest
    // texts, so a series that passed when it was written could otherwise refuse its own parts.
    candidate.rules.near_duplicate_similarity = 1.0;
    let checked = async {
        submit::check_with_features(platform, &entry.action, &entry.action).await?;
        platform.state().read(move |tx| candidate.check_repeats(tx, Some(id)).map(drop)).await
    };
    checked.await.map_err(|failure| match failure.kind {
        FailureKind::NotAMessage | FailureKind::Repeat => Obstacle::Permanent(failure),
        _ => failure.into(),
    })
}
