//! Replacing the store's records with a backup's, and then with what the sent log knows of the time since.

use std::path::PathBuf;

use moltkeeper_actors::journal::{self, Replayed};
use moltkeeper_actors::records::account::ACCOUNT_STATUS;
use moltkeeper_actors::records::loss::{self, LossKind, StoreLoss};
use moltkeeper_actors::records::sessions::{self, Ending};
use moltkeeper_actors::{Failure, FailureKind, Result, Table, Tx};
use moltkeeper_platforms::{Time, stamp};
use serde::Serialize;

use super::automatic;
use super::file::{self, Backup, OPENING};
use crate::import::{Importer, Kind, Plan, Source};
use crate::render::words::counted;
use crate::support::notices;

pub(in crate::import) const KIND: Kind =
    Kind { usual_places: &[], looks_like: |source| source.text().trim_start().starts_with(OPENING), read };

/// The checksums of the backups that this store was restored from.
const RESTORED: Table<String, ()> = Table::new("import.restored");
/// Among the automatic backups: what a store that had gone missing held when a restore replaced it.
pub(super) const REPLACED: &str = "before-restore.jsonl";

/// What a restore brought back.
#[derive(Serialize)]
pub(super) struct Restored {
    backup_made_at: Time,
    records: usize,
    replayed: Replayed,
    /// Whether the sent log reaches back to the backup, so that every later write is known.
    knows_later_writes: bool,
    replaced_records_file: Option<PathBuf>,
}

impl Restored {
    /// The first sentence is for the agent too.
    pub(super) fn sentences(&self) -> Vec<String> {
        let Replayed { writes, votes, given_up, .. } = self.replayed;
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
        let mut sentences = vec![format!("Restored a backup of {}. {since}", stamp(self.backup_made_at))];
        sentences.extend((given_up > 0).then(|| {
            let waiting = counted(given_up, "waiting write");
            format!("Never to be sent, since they may have gone out after the backup: {waiting}. `moltkeeper outbox` shows them.")
        }));
        sentences.extend(
            self.replaced_records_file
                .as_ref()
                .map(|path| format!("What the store held until now is in {}.", path.display())),
        );
        sentences
    }
}

fn read(source: &Source, plan: &mut Plan) -> Result<()> {
    let (backup, importer) = (file::parse(source)?, plan.importer.clone());
    // One step, so that no job can find a restored entry still queued, and no call sees a half.
    plan.step(move |tx, report| {
        if tx.get(&RESTORED, &backup.checksum)?.is_some() {
            report.note("This backup has been restored here before.");
            return Ok(());
        }
        let restored = importer.restore(tx, backup)?;
        (0..restored.records).for_each(|_| report.count("record", true));
        restored.sentences().into_iter().for_each(|sentence| report.note(sentence));
        Ok(())
    });
    plan.afterwards(|importer, report| async move { importer.reload().await.map(|()| report) });
    Ok(())
}

impl Importer {
    /// [`reload`](Self::reload) has to follow the batch.
    pub(super) fn restore(
        &self,
        tx: &mut Tx,
        Backup { created_at, rows, checksum }: Backup,
    ) -> Result<Restored> {
        let missing = loss::current(tx)?.filter(|loss| loss.kind == LossKind::Missing);
        let replaced_records_file = self.keep_what_is_replaced(tx, missing.as_ref())?;
        let sessions_here = tx.counter(sessions::COUNTER)?;
        let mut suspended = tx.scan(&ACCOUNT_STATUS, &()).collect::<Result<Vec<_>>>()?;
        suspended.retain(|(_, status)| status.suspension.is_some());

        tx.clear_for_restore()?;
        rows.iter().for_each(|row| tx.put_row(row));
        sessions::all_open(tx)?
            .into_iter()
            .try_for_each(|open| sessions::end(tx, open.number, Ending::CutOff))?;
        tx.raise_counter(sessions::COUNTER, sessions_here)?;
        for (platform, here) in suspended {
            tx.update(&ACCOUNT_STATUS, &platform, |status| status.suspension = here.suspension)?;
        }
        let replayed = journal::after_restore(tx)?;
        tx.put(&RESTORED, &checksum, &())?;

        let reaches_back = |loss: &StoreLoss| loss.log_starts_at.is_none_or(|start| start <= created_at);
        let knows_later_writes = replayed.log_was_sound && missing.as_ref().is_some_and(reaches_back);
        let restored = Restored {
            backup_made_at: created_at,
            records: rows.len(),
            replayed,
            knows_later_writes,
            replaced_records_file,
        };
        restored.sentences().into_iter().take(1).try_for_each(|warning| notices::post(tx, warning))?;
        Ok(restored)
    }

    /// Has the actors take up the records that a restore has replaced.
    pub(super) async fn reload(&self) -> Result<()> {
        while self.state.write(journal::catch_up).await? {}
        for platform in self.platforms.all() {
            platform.reload().await?;
        }
        self.blocklist.reload().await
    }

    /// Two histories cannot be merged, since they give the same numbers to different things. So a store
    /// in use is replaced only if it is what grew in place of a missing one, and it is saved first.
    fn keep_what_is_replaced(&self, tx: &Tx, missing: Option<&StoreLoss>) -> Result<Option<PathBuf>> {
        let home = &self.app.settings.home;
        let Some(table) = file::table_in_use(tx)? else { return Ok(None) };
        if missing.is_some() {
            let path = automatic::folder(home).join(REPLACED);
            return file::write(tx, &self.vault, &path).map(|_| Some(path));
        }
        let cause = format!(
            "the store is in use (it has records in `{table}`), and a restore would overwrite it. \
             To replace it, run `moltkeeper stop`, move {} aside, and import again",
            home.file("store").display()
        );
        Err(Failure::new(FailureKind::NotAllowed, cause))
    }
}
