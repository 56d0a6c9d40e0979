//! The backups that the owner keeps in the home.
//!
//! Their names are fixed and say which is newer, so a wrong clock cannot make an old one pass for the latest.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, io};

use moltkeeper_actors::records::loss::{self, LossKind};
use moltkeeper_actors::{Ctx, Failure, FailureKind, Result, Tx};
use moltkeeper_platforms::{Time, later};

use super::file::{self, Header};
use super::restore::REPLACED;
use crate::app::WithApp;
use crate::guidance::notices;
use crate::support::home::Home;
use crate::support::source::blocking;

const LATEST: &str = "latest.jsonl";
/// The older backups, newest first. When one reaches the given age, the next newer backup replaces it.
const OLDER: [(&str, Duration); 2] =
    [("hourly.jsonl", Duration::from_secs(3_600)), ("daily.jsonl", Duration::from_secs(86_400))];
/// A changed store is backed up when the latest backup is this old.
const INTERVAL: Duration = Duration::from_secs(50 * 60);
/// A store up to this size is backed up in well under a second, so a stop can wait for that.
const QUICK_BYTES: u64 = 16 * 1024 * 1024;
/// Older backups are removed while all together are larger than this.
const MAX_BYTES: u64 = 256 * 1024 * 1024;

pub(crate) fn folder(home: &Home) -> PathBuf {
    home.file("backups")
}

/// The automatic backups that exist, newest first.
pub(crate) fn all(home: &Home) -> Vec<PathBuf> {
    let names = [LATEST].into_iter().chain(OLDER.map(|(name, _)| name));
    names.map(|name| folder(home).join(name)).filter(|path| path.is_file()).collect()
}

/// The background job. Returns when a backup is next due.
pub(crate) async fn keep_recent(ctx: Ctx) -> Result<Option<Time>> {
    let home = &ctx.app().settings.home;
    let (latest, now) = (file::read_header(&folder(home).join(LATEST)), ctx.state.now());
    match latest.filter(|latest| age(latest.created_at, now) < INTERVAL) {
        Some(latest) => Ok(Some(later(latest.created_at.min(now), INTERVAL))),
        None => refresh(&ctx).await.map(|()| None),
    }
}

/// Makes a last backup at a clean stop, if the store is small enough for that to be quick.
pub(crate) async fn refresh_if_quick(ctx: Ctx) -> Result<()> {
    let home = &ctx.app().settings.home;
    let is_quick = home.file("store/db").metadata().is_ok_and(|db| db.len() <= QUICK_BYTES);
    if is_quick { refresh(&ctx).await } else { Ok(()) }
}

/// Replaces all automatic backups with one of the store as it now is. Returns the folders beside it, which
/// are damaged stores that `repair` set aside.
pub(crate) async fn start_afresh(ctx: &Ctx) -> Result<Vec<PathBuf>> {
    write(ctx, make_only).await?;
    Ok(contents(&ctx.app().settings.home).filter(|path| path.is_dir()).collect())
}

fn contents(home: &Home) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder(home)).into_iter().flatten().flatten().map(|entry| entry.path())
}

async fn refresh(ctx: &Ctx) -> Result<()> {
    let latest = folder(&ctx.app().settings.home).join(LATEST);
    let is_worth_it = ctx.state.read(move |tx| is_worth_a_backup(tx, &latest)).await?;
    if is_worth_it { write(ctx, make_latest).await } else { Ok(()) }
}

/// Writes a new backup, and has `place` give it its name.
async fn write(ctx: &Ctx, place: fn(&Home, &Path, Time) -> io::Result<()>) -> Result<()> {
    let (state, ctx) = (&ctx.state, ctx.clone());
    // The store may have been lost while this waited for another snapshot to end.
    let (snapshot, header) = state.snapshot(|tx| require_records(tx).and_then(|()| Header::of(tx))).await?;
    // From here on, a store that opens older than this backup is refused, and `repair` restores the backup.
    state.checkpoint().await?;
    // The snapshot is held until the file is in place, so an older state cannot arrive after a newer one.
    let written = blocking(move || {
        let home = &ctx.app().settings.home;
        let draft = folder(home).join("new.jsonl");
        file::write(&ctx, &header, snapshot.rows(), &draft)?;
        place(home, &draft, header.created_at)
            .and_then(|()| fs::File::open(folder(home))?.sync_all())
            .map_err(Failure::storage)
    });
    let Err(failure) = written.await else { return Ok(()) };
    tracing::error!(%failure, "no automatic backup was made");
    state.write(|tx| notices::post_once(tx, "An automatic backup failed; the owner's log says why.")).await?;
    Err(failure)
}

/// Fails if the store was started in place of a missing one. A backup of it would push out those that have
/// the missing records.
pub(crate) fn require_records(tx: &Tx) -> Result<()> {
    if replaces_a_missing_store(tx)? {
        let cause = "the store was lost, and only the backups have its records. Run `moltkeeper repair`, then forget again";
        return Err(Failure::new(FailureKind::NeedsPerson, cause));
    }
    Ok(())
}

fn replaces_a_missing_store(tx: &Tx) -> Result<bool> {
    Ok(loss::current(tx)?.is_some_and(|loss| loss.kind == LossKind::Missing))
}

/// Whether the store has changed since the `latest` backup, and holds records worth keeping.
fn is_worth_a_backup(tx: &Tx, latest: &Path) -> Result<bool> {
    let has_changed = file::read_header(latest).is_none_or(|latest| latest.generation != tx.generation());
    Ok(has_changed && !replaces_a_missing_store(tx)? && tx.table_in_use()?.is_some())
}

fn make_latest(home: &Home, draft: &Path, now: Time) -> io::Result<()> {
    let path = |name| folder(home).join(name);
    let is_due = |&(name, interval): &(&str, Duration)| {
        file::read_header(&folder(home).join(name)).is_none_or(|kept| age(kept.created_at, now) >= interval)
    };
    let mut moving = vec![draft.to_owned(), path(LATEST)];
    moving.extend(OLDER.into_iter().take_while(is_due).map(|(name, _)| path(name)));
    for pair in moving.windows(2).rev().filter(|pair| pair[0].exists()) {
        fs::rename(&pair[0], &pair[1])?;
    }
    let mut total = 0;
    for (place, backup) in all(home).into_iter().enumerate() {
        total += backup.metadata()?.len();
        if place > 0 && total > MAX_BYTES {
            fs::remove_file(backup)?;
        }
    }
    Ok(())
}

/// Makes `draft` the latest backup and removes the others, including half-written `.tmp` files that a crash
/// has left.
fn make_only(home: &Home, draft: &Path, _: Time) -> io::Result<()> {
    fs::rename(draft, folder(home).join(LATEST))?;
    let is_ours = |name: &str| {
        name.starts_with(".tmp") || name == REPLACED || OLDER.iter().any(|(older, _)| name == *older)
    };
    contents(home)
        .filter(|path| path.is_file() && path.file_name().and_then(OsStr::to_str).is_some_and(is_ours))
        .try_for_each(fs::remove_file)
}

/// The age of a backup. One dated in the future was made under a wrong clock, and counts as old by that
/// distance.
fn age(made_at: Time, now: Time) -> Duration {
    (now - made_at).abs().to_std().unwrap_or_default()
}
