//! Backups: `moltkeeper export` writes one, and `import` restores it.
//!
//! A backup is one JSON value a line: a [`Header`], each [`Row`] of the store, and a [`Trailer`].

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use moltkeeper_actors::records::account::ACCOUNT_STATUS;
use moltkeeper_actors::records::sessions::{self, Ending};
use moltkeeper_actors::{
    FORMAT, Failure, FailureKind, Render, Result, Row, State, Table, Tx, Vault, journal,
};
use moltkeeper_platforms::{Time, stamp};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::source::MAX_BYTES;
use super::{FileReport, Kind, Plan, Source, refused};
use crate::render::words::counted;
use crate::support::notices;
use crate::support::private_file;

pub(super) const KIND: Kind =
    Kind { usual_places: &[], looks_like: |source| source.text().trim_start().starts_with(OPENING), read };

pub(crate) const EXPORT_EXAMPLES: &str = "\
Examples:
  moltkeeper export                       a dated file in this folder
  moltkeeper export /backups/agent.jsonl  replaces an earlier backup of that name

`moltkeeper import` restores a backup into a home that is not in use yet.";

/// The version of the file's outline. The records in it have the store's [`FORMAT`].
const OUTLINE: u32 = 1;
/// How a backup of any version starts.
const OPENING: &str = "{\"moltkeeper_backup\"";

/// The checksums of the backups that this store was restored from.
const RESTORED: Table<String, ()> = Table::new("import.restored");

/// Tables that merely starting or looking around fills. They do not make a store one that is in use.
const INCIDENTAL: [&str; 13] = [
    "account",
    "account.holder",
    "circuit",
    "counter",
    "notice",
    "pacing",
    "sent_log.checked",
    "session",
    "session.seat",
    "standing",
    "store.loss",
    "tool_use",
    "totals",
];

#[derive(Serialize, Deserialize)]
struct Header {
    moltkeeper_backup: u32,
    #[serde(default)]
    store_format: u32,
    #[serde(default)]
    created_at: Time,
}

#[derive(Serialize, Deserialize)]
struct Trailer {
    records: usize,
    /// Of the records' lines, without their line ends.
    sha256: String,
}

/// What `moltkeeper export` answers.
#[derive(Serialize)]
pub(crate) struct Exported {
    path: String,
    records: usize,
    too_large_to_import: bool,
}

impl Render for Exported {
    fn render(&self, _: Time) -> String {
        let mut text = format!("Wrote {} to {}", counted(self.records, "record"), self.path);
        if self.too_large_to_import {
            text += "\nIt is larger than `import` accepts. Also copy the `store` folder, after `moltkeeper stop`.";
        }
        text
    }
}

/// `moltkeeper export`. The store does nothing else meanwhile, which is what makes a backup consistent.
pub(crate) async fn export(state: &State, vault: Vault, path: PathBuf) -> Result<Exported> {
    let dated = format!("moltkeeper-{}.jsonl", state.now().format("%Y%m%d-%H%M%S"));
    let path = if path.is_dir() { path.join(dated) } else { path };
    if !may_replace(&path) {
        return Err(refused(format!("{} exists and is not a backup, so it was left alone", path.display())));
    }
    let exported = state.read(move |tx| {
        let records = private_file::write(&path, |file| write(tx, &vault, file))?;
        let too_large_to_import = path.metadata().is_ok_and(|meta| meta.len() > MAX_BYTES);
        Ok(Exported { path: path.display().to_string(), records, too_large_to_import })
    });
    exported.await
}

/// Whether `path` is free, an empty file or an earlier backup.
fn may_replace(path: &Path) -> bool {
    let Ok(meta) = path.symlink_metadata() else { return true };
    let mut start = Vec::new();
    meta.is_file()
        && File::open(path).and_then(|file| file.take(OPENING.len() as u64).read_to_end(&mut start)).is_ok()
        && (start.is_empty() || start == OPENING.as_bytes())
}

fn write(tx: &Tx, vault: &Vault, file: &mut impl Write) -> io::Result<usize> {
    let header = Header { moltkeeper_backup: OUTLINE, store_format: FORMAT, created_at: tx.now() };
    writeln!(file, "{}", serde_json::to_string(&header)?)?;
    let (mut records, mut digest) = (0, Sha256::new());
    for row in tx.rows() {
        // JSON that was stored as it came can have line breaks between its values.
        let line = serde_json::to_string(&row.map_err(io::Error::other)?)?.replace(['\n', '\r'], " ");
        // Digits of a credential that merely occur in a number must stay, or nothing could be restored.
        let redacted = vault.redact_for_storage(line.clone());
        let line =
            if redacted != line && serde_json::from_str::<Row>(&redacted).is_ok() { redacted } else { line };
        digest.update(&line);
        writeln!(file, "{line}")?;
        records += 1;
    }
    let trailer = Trailer { records, sha256: hex::encode(digest.finalize()) };
    writeln!(file, "{}", serde_json::to_string(&trailer)?)?;
    Ok(records)
}

fn read(source: &Source, plan: &mut Plan) -> Result<()> {
    let mut lines = source.text().lines().map(str::trim).filter(|line| !line.is_empty());
    let first = lines.next().unwrap_or_default();
    let header: Header =
        serde_json::from_str(first).map_err(|_| source.broken(first, "the backup's header is damaged"))?;
    if header.moltkeeper_backup > OUTLINE || header.store_format > FORMAT {
        return Err(refused("this backup is from a newer moltkeeper; upgrade moltkeeper to restore it"));
    }
    let last = lines.next_back().unwrap_or(first);
    let trailer: Trailer =
        serde_json::from_str(last).map_err(|_| source.broken(last, "the backup is cut short"))?;
    let (mut rows, mut digest) = (Vec::new(), Sha256::new());
    for line in lines {
        digest.update(line);
        rows.push(
            serde_json::from_str::<Row>(line).map_err(|_| source.broken(line, "the record is damaged"))?,
        );
    }
    if rows.len() != trailer.records || hex::encode(digest.finalize()) != trailer.sha256 {
        return Err(source.broken(last, "the checksum does not fit, so the backup is damaged or was edited"));
    }

    let store = plan.importer.app.settings.home.file("store");
    // One step, so that no job can find a restored entry still queued, and no call sees a half.
    plan.step(move |tx, report| {
        if tx.get(&RESTORED, &trailer.sha256)?.is_some() {
            report.note("This backup has been restored here before.");
            return Ok(());
        }
        require_unused(tx, &store)?;
        restore(tx, report, rows, header.created_at)?;
        tx.put(&RESTORED, &trailer.sha256, &())
    });
    plan.afterwards(|importer, report| async move {
        for platform in importer.platforms.all() {
            platform.reload().await?;
        }
        importer.blocklist.reload().await.map(|()| report)
    });
    Ok(())
}

/// Two histories cannot be merged: their journals give the same numbers to different writes.
fn require_unused(tx: &Tx, store: &Path) -> Result<()> {
    let is_incidental =
        |row: &Result<Row>| row.as_ref().is_ok_and(|row| INCIDENTAL.contains(&row.table.as_str()));
    let held = tx.rows().find(|row| !is_incidental(row)).transpose()?;
    let statuses = tx.scan(&ACCOUNT_STATUS, &()).collect::<Result<Vec<_>>>()?;
    let held = match held {
        Some(row) => format!("it has records in `{}`", row.table),
        None if statuses.iter().any(|(_, status)| status.suspension.is_some()) => {
            "it knows of a suspension".into()
        }
        None => return Ok(()),
    };
    let cause = format!(
        "the store is in use ({held}), and a restore would overwrite it. \
         To replace it, run `moltkeeper stop`, move {} aside, and import again",
        store.display()
    );
    Err(Failure::new(FailureKind::NotAllowed, cause))
}

fn restore(tx: &mut Tx, report: &mut FileReport, rows: Vec<Row>, made_at: Time) -> Result<()> {
    let sessions_here = tx.counter(sessions::COUNTER)?;
    end_sessions(tx)?;
    for row in rows {
        tx.put_row(&row);
        report.count("record", true);
    }
    end_sessions(tx)?;
    tx.raise_counter(sessions::COUNTER, sessions_here)?;

    let waiting = journal::after_restore(tx)?.given_up;
    if waiting > 0 {
        report.note(format!(
            "Never to be sent, since they may have gone out after the backup: {}. `moltkeeper outbox` shows them.",
            counted(waiting, "waiting write")
        ));
    }
    let warning = format!(
        "Restored a backup of {}. Writes and votes after that are forgotten, so read a thread before answering in it.",
        stamp(made_at)
    );
    report.note(&warning);
    notices::post(tx, warning)
}

fn end_sessions(tx: &mut Tx) -> Result<()> {
    sessions::all_open(tx)?.into_iter().try_for_each(|open| sessions::end(tx, open.number, Ending::CutOff))
}
