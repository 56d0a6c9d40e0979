//! Reading and sending the outbox of some platforms.

use futures::future::join_all;
use moltkeeper_actors::delivery::{self, Pass, WriteReport};
use moltkeeper_actors::journal::{self, Entry, EntryId, Stage};
use moltkeeper_actors::{Failure, FailureKind, PlatformHandle, Platforms, Result, State};
use serde::Serialize;

#[derive(Serialize)]
pub(crate) struct Cleared {
    pub(crate) dropped: usize,
    /// Entries that may be on the platform, and so are still to be settled or answered.
    pub(crate) kept: usize,
}

/// The open entries of `platforms`, oldest first.
pub(crate) async fn waiting(state: &State, platforms: &[PlatformHandle]) -> Result<Vec<Entry>> {
    let mut entries = delivery::waiting(state).await?;
    entries.retain(|entry| platforms.iter().any(|platform| *platform.id() == entry.platform));
    Ok(entries)
}

/// As [`waiting`], after looking on the platforms for writes of unknown outcome.
pub(crate) async fn settled(state: &State, platforms: &[PlatformHandle]) -> Result<Vec<Entry>> {
    join_all(platforms.iter().map(delivery::settle)).await.into_iter().collect::<Result<()>>()?;
    waiting(state, platforms).await
}

/// One entry, also after it has ended.
pub(crate) async fn find(state: &State, id: EntryId) -> Result<Entry> {
    let entry = state.read(move |tx| journal::find(tx, id)).await?;
    entry.ok_or_else(|| Failure::new(FailureKind::NotFound, format!("the outbox has no entry {id}")))
}

/// The entry `id` and the copies that wait with it, oldest first. Of an announcement, only the copies for
/// `platforms` are returned.
pub(super) async fn with_copies(
    state: &State,
    id: EntryId,
    platforms: &[PlatformHandle],
) -> Result<Vec<Entry>> {
    delivery::waiting(state).await?;
    let entry = find(state, id).await?;
    let mut entries = state.read(move |tx| journal::with_waiting_copies(tx, entry)).await?;
    if entries.len() > 1 {
        entries.retain(|entry| platforms.iter().any(|platform| *platform.id() == entry.platform));
    }
    if entries.is_empty() {
        return Err(Failure::new(
            FailureKind::NotFound,
            format!("no copy of entry {id} waits for that platform"),
        ));
    }
    Ok(entries)
}

/// Sends from all `platforms` at once, and reports on each entry that was tried.
pub(crate) async fn send(platforms: &[PlatformHandle], pass: Pass) -> Result<Vec<WriteReport>> {
    let mut reports = Vec::new();
    for drained in join_all(platforms.iter().map(|platform| delivery::drain(platform, pass))).await {
        reports.extend(drained?);
    }
    // A challenge has a deadline, so it comes first, where the size limit cannot leave it out.
    reports.sort_by_key(|report| !matches!(report.entry.stage, Stage::Challenged { .. }));
    Ok(reports)
}

/// The open challenges that queued writes are waiting behind, which the agent may never have seen.
pub(crate) async fn challenges_in_the_way(state: &State, reports: &[WriteReport]) -> Result<Vec<Entry>> {
    let queued = reports.iter().filter(|report| matches!(report.entry.stage, Stage::Queued { .. }));
    let platforms: Vec<_> = queued.map(|report| &report.entry.platform).collect();
    if platforms.is_empty() {
        return Ok(Vec::new());
    }
    let mut entries = challenged(state).await?;
    entries.retain(|entry| platforms.contains(&&entry.platform));
    Ok(entries)
}

/// The entries whose challenges are open. A platform has one at most.
pub(super) async fn challenged(state: &State) -> Result<Vec<Entry>> {
    let mut entries = delivery::waiting(state).await?;
    entries.retain(|entry| matches!(entry.stage, Stage::Challenged { .. }));
    Ok(entries)
}

/// Drops those of `entries` that are certainly unsent.
pub(crate) async fn drop_unsent(platforms: &Platforms, entries: &[Entry]) -> Result<Cleared> {
    let (unsent, kept): (Vec<_>, Vec<_>) = entries.iter().partition(|entry| entry.stage.is_unsent());
    for entry in &unsent {
        delivery::discard(platforms, vec![entry.id]).await?;
    }
    Ok(Cleared { dropped: unsent.len(), kept: kept.len() })
}
