//! `moltkeeper export`.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use moltkeeper_actors::records::{loss, sessions};
use moltkeeper_actors::{Answer, Ctx, Failure, FailureKind, Result, Tx, journal};
use serde_json::json;

use super::file::{self, Header, OPENING};
use crate::render::View;
use crate::render::words::counted;
use crate::support::source::{MAX_BYTES, blocking};

pub(crate) const EXPORT_EXAMPLES: &str = "\
Examples:
  moltkeeper export                       a dated file in this folder
  moltkeeper export /backups/agent.jsonl  replaces an earlier backup of that name

`moltkeeper import` restores a backup into a home that is not in use yet, or whose store was lost.

The file appears whole or not at all. No file is replaced but an empty one or an earlier backup, and that is kept
too if the store has lost records or is another store. A backup holds private messages, and any secret that is
not one of moltkeeper's credentials, such as a token in a cron job's URL.";

pub(crate) async fn export(ctx: &Ctx, view: &View, path: PathBuf) -> Result<Answer> {
    // In UTC, so that the names sort by age even when the clocks go back.
    let dated = format!("moltkeeper-{}.jsonl", ctx.state.now().format("%Y%m%d-%H%M%S"));
    let path = if path.is_dir() { path.join(dated) } else { path };
    let replaced = holds_backup(&path)?.then(|| path.clone());
    let taken = ctx.state.snapshot(|tx| {
        replaced.map(|earlier| require_worth_keeping(tx, &earlier)).transpose()?;
        Header::of(tx)
    });
    let (snapshot, header) = taken.await?;
    let (ctx, target) = (ctx.clone(), path.clone());
    let records = blocking(move || file::write(&ctx, &header, snapshot.rows(), &target)).await?;
    let too_large = path.metadata().is_ok_and(|meta| meta.len() > MAX_BYTES);
    let path = path.display().to_string();
    let mut text = format!("Wrote {} to {path}", counted(records, "record"));
    if too_large {
        text +=
            "\nIt is larger than `import` accepts. Also copy the `store` folder, after `moltkeeper stop`.";
    }
    view.answer(text, &json!({"path": path, "records": records, "too_large_to_import": too_large}))
}

/// Whether `path` holds an earlier backup. It is `false` for a missing or empty file, and any other file is
/// an error so that it is not overwritten.
fn holds_backup(path: &Path) -> Result<bool> {
    let Ok(meta) = path.symlink_metadata() else { return Ok(false) };
    let mut start = Vec::new();
    let readable = meta.is_file()
        && File::open(path).and_then(|file| file.take(OPENING.len() as u64).read_to_end(&mut start)).is_ok();
    if readable && (start.is_empty() || start == OPENING.as_bytes()) {
        return Ok(!start.is_empty());
    }
    Err(Failure::bad_input(format!("{} exists and is not a backup, so it was left alone", path.display())))
}

/// Refuses to overwrite the backup `earlier` with a store that has lost records or is another store, since
/// that backup may be the only copy.
fn require_worth_keeping(tx: &Tx, earlier: &Path) -> Result<()> {
    let (sessions, store_id) =
        file::read_header(earlier).map_or((0, None), |old| (old.sessions, old.store_id));
    let (why, remedy) = match loss::current(tx)? {
        Some(_) => ("has lost records", "Run `moltkeeper repair`"),
        None if tx.table_in_use()?.is_none() => ("is empty", "Restore that backup with `moltkeeper import`"),
        None if sessions > sessions::latest_number(tx)? => {
            ("has had fewer sessions than the one that was backed up", "Restore or remove that backup")
        }
        None if store_id.is_some() && store_id != journal::store_id(tx)? => {
            ("is not the one that was backed up", "Restore or remove that backup")
        }
        None => return Ok(()),
    };
    let cause = format!(
        "the store {why}, so the backup {} was not replaced. {remedy}, or export to another file",
        earlier.display()
    );
    Err(Failure::new(FailureKind::NeedsPerson, cause))
}
