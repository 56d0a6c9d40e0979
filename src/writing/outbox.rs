//! Reading and sending the outbox of some platforms.

use moltkeeper_actors::delivery::{self, Pass, WriteReport};
use moltkeeper_actors::journal::{self, Entry, EntryId};
use moltkeeper_actors::tasks::join_all;
use moltkeeper_actors::{Failure, PlatformHandle, Result, State};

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
    state.read(move |tx| journal::get(tx, id)).await
}

/// The entry `id` and the copies that wait with it, oldest first. Of an announcement, only the copies for
/// `platforms` are returned.
pub(super) async fn with_copies(
    state: &State,
    id: EntryId,
    platforms: &[PlatformHandle],
) -> Result<Vec<Entry>> {
    delivery::waiting(state).await?;
    let mut entries = state.read(move |tx| journal::with_waiting_copies(tx, id)).await?;
    if entries.len() > 1 {
        entries.retain(|entry| platforms.iter().any(|platform| *platform.id() == entry.platform));
    }
    if entries.is_empty() {
        return Err(Failure::not_found(format!("no copy of entry {id} waits for that platform")));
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
    reports.sort_by_key(|report| !report.entry.stage.is_challenged());
    Ok(reports)
}

/// The open challenges that queued writes are waiting behind, which the agent may never have seen.
pub(crate) async fn challenges_in_the_way(state: &State, reports: &[WriteReport]) -> Result<Vec<Entry>> {
    let queued = reports.iter().filter(|report| report.entry.stage.is_queued());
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
    entries.retain(|entry| entry.stage.is_challenged());
    Ok(entries)
}
