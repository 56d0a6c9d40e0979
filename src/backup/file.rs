//! A backup is one JSON value a line: a [`Header`], each [`Row`] of the store, each [`Picture`] of a scheduled
//! post, and a [`Trailer`].

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine};
use moltkeeper_actors::records::sessions;
use moltkeeper_actors::{Ctx, FORMAT, Failure, Result, Row, Tx, journal};
use moltkeeper_platforms::Time;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::support::private_file;
use crate::support::source::Source;
use crate::writing::schedule;

/// The version of the file's layout. The records in it have the store's [`FORMAT`].
const OUTLINE: u32 = 1;
/// How a backup of any version starts.
pub(crate) const OPENING: &str = "{\"moltkeeper_backup\"";
/// How the line of a [`Picture`] starts.
const PICTURE_OPENING: &str = "{\"picture\"";
/// The most bytes of pictures in one backup, so that it stays small enough to be imported.
const MAX_PICTURE_BYTES: usize = 96 * 1024 * 1024;
const MAX_HEADER_BYTES: u64 = 1_024;

#[derive(Serialize, Deserialize)]
pub(super) struct Header {
    moltkeeper_backup: u32,
    #[serde(default)]
    store_format: u32,
    #[serde(default)]
    pub(super) created_at: Time,
    /// The store's [generation](Tx::generation), which shows whether it has changed since.
    #[serde(default)]
    pub(super) generation: u64,
    /// The number of the latest session. It only grows, also across a restore.
    #[serde(default)]
    pub(super) sessions: u64,
    /// Identifies the store that was backed up. A backup without it may be any store's.
    #[serde(default)]
    pub(super) store_id: Option<u64>,
    /// The digests of the pictures to include, those of the earliest post first.
    #[serde(skip)]
    pictures: Vec<String>,
}

impl Header {
    /// The header for a backup of what `tx` sees.
    pub(super) fn of(tx: &Tx) -> Result<Self> {
        Ok(Self {
            moltkeeper_backup: OUTLINE,
            store_format: FORMAT,
            created_at: tx.now(),
            generation: tx.generation(),
            sessions: sessions::latest_number(tx)?,
            store_id: journal::store_id(tx)?,
            pictures: schedule::pictures(tx)?,
        })
    }
}

/// A picture's bytes in base64.
#[derive(Serialize, Deserialize)]
struct Picture {
    picture: String,
}

#[derive(Serialize, Deserialize)]
struct Trailer {
    records: usize,
    /// The checksum of the lines between the header and this, without their line ends.
    sha256: String,
}

/// A backup that has been read whole and found sound.
pub(crate) struct Backup {
    pub(super) created_at: Time,
    pub(super) rows: Vec<Row>,
    pub(super) pictures: Vec<Vec<u8>>,
    pub(super) checksum: String,
}

/// `None` if there is no such file, or it does not start as a backup does.
pub(super) fn read_header(path: &Path) -> Option<Header> {
    let mut line = String::new();
    BufReader::new(File::open(path).ok()?.take(MAX_HEADER_BYTES)).read_line(&mut line).ok()?;
    serde_json::from_str(&line).ok()
}

/// Writes `rows` to `path`, whole or not at all. Returns their number.
pub(super) fn write(
    ctx: &Ctx,
    header: &Header,
    rows: impl Iterator<Item = Result<Row>>,
    path: &Path,
) -> Result<usize> {
    private_file::write(path, |file| write_lines(ctx, header, rows, file))
}

fn write_lines(
    ctx: &Ctx,
    header: &Header,
    rows: impl Iterator<Item = Result<Row>>,
    file: &mut impl Write,
) -> io::Result<usize> {
    writeln!(file, "{}", serde_json::to_string(header)?)?;
    let (mut records, mut digest) = (0, Sha256::new());
    for row in rows {
        // JSON that was stored as it came can have line breaks between its values.
        let line = serde_json::to_string(&row.map_err(io::Error::other)?)?.replace(['\n', '\r'], " ");
        // If redacting breaks the JSON, the credential's digits merely occurred in a number. The line is then
        // kept as it was, or the backup could not be restored.
        let redacted = ctx.vault.redact_for_storage(line.clone());
        let line =
            if redacted != line && serde_json::from_str::<Row>(&redacted).is_ok() { redacted } else { line };
        digest.update(&line);
        writeln!(file, "{line}")?;
        records += 1;
    }
    let mut room = MAX_PICTURE_BYTES;
    for bytes in header.pictures.iter().filter_map(|digest| ctx.images.read(digest)) {
        let Some(left) = room.checked_sub(bytes.len()) else {
            tracing::warn!("the pictures of the latest scheduled posts do not fit in the backup");
            break;
        };
        room = left;
        // This is not redacted, since so much base64 is bound to look like a key somewhere.
        let line = serde_json::to_string(&Picture { picture: BASE64_STANDARD.encode(bytes) })?;
        digest.update(&line);
        writeln!(file, "{line}")?;
    }
    let trailer = Trailer { records, sha256: hex::encode(digest.finalize()) };
    writeln!(file, "{}", serde_json::to_string(&trailer)?)?;
    Ok(records)
}

pub(crate) fn parse(source: &Source) -> Result<Backup> {
    let mut lines = source.text().lines().map(str::trim).filter(|line| !line.is_empty());
    let first = lines.next().unwrap_or(source.text());
    let header: Header =
        serde_json::from_str(first).map_err(|_| source.broken(first, "the backup's header is damaged"))?;
    if header.moltkeeper_backup > OUTLINE || header.store_format > FORMAT {
        let cause = "this backup is from a newer moltkeeper; upgrade moltkeeper to restore it";
        return Err(Failure::bad_input(cause));
    }
    let last = lines.next_back().unwrap_or(first);
    let trailer: Trailer =
        serde_json::from_str(last).map_err(|_| source.broken(last, "the backup is cut short"))?;
    let (mut rows, mut pictures, mut digest) = (Vec::new(), Vec::new(), Sha256::new());
    for line in lines {
        digest.update(line);
        if line.starts_with(PICTURE_OPENING) {
            let encoded = serde_json::from_str::<Picture>(line).ok();
            let bytes = encoded.and_then(|encoded| BASE64_STANDARD.decode(encoded.picture).ok());
            pictures.push(bytes.ok_or_else(|| source.broken(line, "the picture is damaged"))?);
            continue;
        }
        rows.push(serde_json::from_str(line).map_err(|_| source.broken(line, "the record is damaged"))?);
    }
    if rows.len() != trailer.records || hex::encode(digest.finalize()) != trailer.sha256 {
        return Err(source.broken(last, "the checksum does not fit, so the backup is damaged or was edited"));
    }
    Ok(Backup { created_at: header.created_at, rows, pictures, checksum: trailer.sha256 })
}
