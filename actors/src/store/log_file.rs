//! The sent log's file: numbered lines, each with a checksum. What the lines say is the journal's business.
//!
//! After damage, sled can open with an older state and report no error. This file is kept outside sled's
//! folder, so that comparing the two reveals such a loss.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};

/// No line of ours comes near this. It bounds the memory that a damaged file can take.
const MAX_LINE_BYTES: u64 = 64 * 1024 * 1024;

/// What a batch does to the log.
#[derive(Default)]
pub(super) struct LogChange {
    /// Whether the lines take the place of all earlier ones.
    pub(super) replaces: bool,
    pub(super) lines: Vec<(u64, String)>,
}

/// What reading the log showed.
#[derive(Default)]
pub(crate) struct LogContents {
    /// The intact lines that were asked for, in order.
    pub(crate) lines: Vec<String>,
    /// The highest number of any intact line, or 0.
    pub(crate) last: u64,
    /// The first intact line, whether or not it was asked for.
    pub(crate) first: Option<String>,
    /// Whether a line is missing, is cut short or fails its checksum.
    pub(crate) damaged: bool,
}

pub(super) struct SentLog {
    path: PathBuf,
    /// The file's size when it was opened or last written.
    known_bytes: AtomicU64,
}

impl SentLog {
    pub(super) fn at(path: PathBuf) -> Self {
        Self { known_bytes: path.metadata().map_or(0, |file| file.size()).into(), path }
    }

    /// The file's size. `None` if the file is gone, or something else has changed its size.
    pub(super) fn bytes(&self) -> Option<u64> {
        let bytes = self.path.metadata().ok()?.size();
        (bytes == self.known_bytes.load(Ordering::Relaxed)).then_some(bytes)
    }

    /// Checks every line, and keeps those with a number above `after`.
    pub(super) fn read(&self, after: u64) -> io::Result<LogContents> {
        let mut contents = LogContents::default();
        let mut file = match File::open(&self.path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(contents),
            file => BufReader::new(file?),
        };
        let mut line = Vec::new();
        while file.by_ref().take(MAX_LINE_BYTES).read_until(b'\n', &mut line)? > 0 {
            match decode(&line) {
                Some((number, text)) => {
                    contents.damaged |= contents.last > 0 && number > contents.last.saturating_add(1);
                    contents.first.get_or_insert_with(|| text.to_owned());
                    contents.last = contents.last.max(number);
                    contents.lines.extend((number > after).then(|| text.to_owned()));
                }
                None => contents.damaged = true,
            }
            line.clear();
        }
        Ok(contents)
    }

    /// Writes `change`. With `sync`, and always when it replaces the file, it survives a loss of power.
    pub(super) fn write(&self, change: &LogChange, sync: bool) -> io::Result<()> {
        if change.lines.is_empty() {
            return Ok(());
        }
        let text: String = change.lines.iter().map(|(number, text)| encode(*number, text)).collect();
        if !change.replaces {
            let mut file = File::options().append(true).open(&self.path)?;
            let length = file.metadata()?.size();
            // If the write fails, cut the file back, because half a line would spoil the next line too.
            file.write_all(text.as_bytes()).inspect_err(|_| drop(file.set_len(length)))?;
            self.known_bytes.store(length + text.len() as u64, Ordering::Relaxed);
            return if sync { file.sync_data() } else { Ok(()) };
        }
        let draft = self.path.with_extension("new");
        let mut file = File::options().write(true).create(true).truncate(true).mode(0o600).open(&draft)?;
        let written = file.write_all(text.as_bytes()).and_then(|()| file.sync_data());
        written.inspect_err(|_| drop(fs::remove_file(&draft)))?;
        fs::rename(&draft, &self.path)?;
        self.known_bytes.store(text.len() as u64, Ordering::Relaxed);
        File::open(self.path.parent().unwrap_or(Path::new(".")))?.sync_all()
    }
}

fn encode(number: u64, text: &str) -> String {
    let body = format!("{number} {text}");
    format!("{:08x} {body}\n", crc32fast::hash(body.as_bytes()))
}

fn decode(line: &[u8]) -> Option<(u64, &str)> {
    let (checksum, body) =
        str::from_utf8(line).ok()?.strip_suffix('\n')?.trim_end_matches('\r').split_once(' ')?;
    let (number, text) = body.split_once(' ')?;
    (u32::from_str_radix(checksum, 16).ok()? == crc32fast::hash(body.as_bytes()))
        .then_some((number.parse().ok()?, text))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), cases: 64, ..ProptestConfig::default() })]

        #[test]
        fn a_flipped_bit_costs_at_most_two_lines_and_changes_none(
            texts in prop::collection::vec("[ -~é]{1,40}", 1..8),
            at: prop::sample::Index,
            bit in 0u8..8,
        ) {
            let folder = tempfile::tempdir().unwrap();
            let log = SentLog::at(folder.path().join("sent.log"));
            log.write(&LogChange { replaces: true, lines: (1..).zip(texts.clone()).collect() }, false).unwrap();
            prop_assert_eq!(&log.read(0).unwrap().lines, &texts);

            let mut bytes = fs::read(&log.path).unwrap();
            *at.get_mut(&mut bytes) ^= 1 << bit;
            fs::write(&log.path, bytes).unwrap();
            let read = log.read(0).unwrap();
            prop_assert!(read.lines.iter().all(|line| texts.contains(line)));
            prop_assert!(read.lines.len() + 2 >= texts.len());
            prop_assert_eq!(read.damaged, read.lines.len() < texts.len());
        }
    }
}
