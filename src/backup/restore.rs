//! Replacing the store's records with a backup's, and then with what the sent log knows of the time since.

use std::path::PathBuf;

use moltkeeper_actors::journal::{self, Replayed};
use moltkeeper_actors::records::loss::{self, LossKind, StoreLoss};
use moltkeeper_actors::{Ctx, Failure, ImageFiles, Platforms, Result, Table, Tx};
use moltkeeper_platforms::{Time, Zone};
use serde::Serialize;

use super::automatic;
use super::file::{self, Backup, Header};
use crate::app::WithApp;
use crate::guidance::notices;
use crate::render::words::counted;
use crate::writing::schedule;

/// The checksums of the backups that this store was restored from.
const RESTORED: Table<String, ()> = Table::new("import.restored");
/// The file, beside the automatic backups, that saves what was stored between the loss of a store and its
/// restore.
pub(super) const REPLACED: &str = "before-restore.jsonl";

/// What a restore brought back.
#[derive(Serialize)]
pub(crate) struct Restored {
    backup_made_at: Time,
    pub(crate) records: usize,
    replayed: Replayed,
    /// Whether the sent log reaches back to the backup, so that every later write is known.
    knows_later_writes: bool,
    replaced_records_file: Option<PathBuf>,
}

impl Restored {
    /// The report for the operator. Its first item is also posted as a notice for the agent.
    pub(crate) fn sentences(&self, zone: &Zone) -> Vec<String> {
        let Replayed { writes, votes, given_up, held, .. } = self.replayed;
        let since = match self.knows_later_writes {
            true => format!(
                "The sent log gave back {} and {}, so none is repeated, and every block, pause, veto and request to stop. \
                 Other changes after that are lost: what was said to the agent, dismissed inbox items, notes on people, follow-ups, sessions, kv values, knowledge and cron jobs.",
                counted(writes, "later write"),
                counted(votes, "other vote")
            ),
            false => "Writes, votes, blocks, mutes, vetoes and requests to stop after that may be forgotten, so read a thread before answering in it."
                .into(),
        };
        let mut sentences =
            vec![format!("Restored a backup of {}. {since}", zone.stamp(self.backup_made_at))];
        if given_up > 0 {
            let waiting = counted(given_up, "waiting write");
            sentences.push(format!("Never to be sent, since they may have gone out after the backup: {waiting}. `moltkeeper outbox` shows them."));
        }
        if held > 0 {
            let posts = counted(held, "scheduled post");
            sentences.push(format!("Held until you approve them, since they may have been sent or dropped after the backup: {posts}. `moltkeeper outbox` shows them."));
        }
        if let Some(path) = &self.replaced_records_file {
            sentences.push(format!("What the store held until now is in {}.", path.display()));
        }
        sentences
    }
}

/// Whether this store has been restored from `backup` before.
pub(crate) fn was_restored(tx: &Tx, backup: &Backup) -> Result<bool> {
    Ok(tx.get(&RESTORED, &backup.checksum)?.is_some())
}

/// Restores a backup. Call [`reload`] after this batch, since the actors still hold the old records.
pub(crate) fn restore(tx: &mut Tx, ctx: &Ctx, backup: Backup) -> Result<Restored> {
    let Backup { created_at, rows, pictures, checksum } = backup;
    let missing = loss::current(tx)?.filter(|loss| loss.kind == LossKind::Missing);
    let replaced_records_file = keep_what_is_replaced(tx, ctx, missing.as_ref())?;
    let replayed = journal::restore(tx, &rows)?;
    tx.put(&RESTORED, &checksum, &())?;
    // They are saved within this batch, because a post that is due can leave as soon as it ends.
    let wanted = schedule::pictures(tx)?;
    for bytes in pictures.iter().filter(|bytes| wanted.contains(&ImageFiles::digest(bytes))) {
        ctx.images.write(bytes).map_err(Failure::storage)?;
    }

    let reaches_back = |loss: &StoreLoss| loss.log_starts_at.is_none_or(|start| start <= created_at);
    let knows_later_writes = replayed.log_was_sound && missing.as_ref().is_some_and(reaches_back);
    let records = rows.len();
    let restored =
        Restored { backup_made_at: created_at, records, replayed, knows_later_writes, replaced_records_file };
    restored.sentences(tx.zone()).into_iter().take(1).try_for_each(|warning| notices::post(tx, warning))?;
    Ok(restored)
}

/// Has the actors and the features take up the records that a restore has replaced.
pub(crate) async fn reload(platforms: &Platforms) -> Result<()> {
    for platform in platforms.all() {
        platform.reload().await?;
    }
    platforms.features().load(platforms).await
}

/// Two stores cannot be merged, since they give the same numbers to different things. So a store that has
/// records is replaced only if it was started in place of a missing one, and its records are saved to a file
/// first.
fn keep_what_is_replaced(tx: &Tx, ctx: &Ctx, missing: Option<&StoreLoss>) -> Result<Option<PathBuf>> {
    let home = &ctx.app().settings.home;
    let Some(table) = tx.table_in_use()? else { return Ok(None) };
    if missing.is_some() {
        let path = automatic::folder(home).join(REPLACED);
        return file::write(ctx, &Header::of(tx)?, tx.rows(), &path).map(|_| Some(path));
    }
    let cause = format!(
        "the store is in use (it has records in `{table}`), and a restore would overwrite it. \
             To replace it, run `moltkeeper stop`, move {} aside, and import again",
        home.file("store").display()
    );
    Err(Failure::not_allowed(cause))
}
