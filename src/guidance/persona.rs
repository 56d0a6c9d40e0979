//! `persona.md`, in which the operator says who the agent is and what it knows.

use std::io::Write;
use std::path::{Path, PathBuf};

use crate::Error;
use crate::settings::Settings;
use crate::support::{private_file, text_file};

const FILE: &str = "persona.md";
/// The persona is part of every request to the model, and has to fit into a briefing.
const MAX_BYTES: u64 = 12_000;

/// The persona as it is now, if there is one. The sandbox has that of the main home unless it has its own.
pub(crate) fn read(settings: &Settings) -> Result<Option<String>, Error> {
    let Some(path) = find(settings.home.path()).or_else(|| find(settings.main_home())) else {
        return Ok(None);
    };
    let text = text_file::read(&path, MAX_BYTES)?.unwrap_or_default();
    Ok(Some(text.trim().replace("\r\n", "\n")).filter(|text| !text.is_empty()))
}

/// Replaces the persona, or says why not.
pub(crate) fn write(settings: &Settings, text: &str) -> Result<(), String> {
    if text.len() as u64 >= MAX_BYTES {
        return Err(format!("a persona has to be shorter than {MAX_BYTES} bytes"));
    }
    let path = find(settings.home.path()).and_then(|path| path.canonicalize().ok());
    private_file::write(&path.unwrap_or(settings.home.file(FILE)), |file| writeln!(file, "{text}"))
        .map_err(|failure| failure.cause)
}

/// The file in `home`, whatever the letter case of its name.
fn find(home: &Path) -> Option<PathBuf> {
    let names = std::fs::read_dir(home).ok()?.flatten().map(|entry| entry.file_name());
    // Lower case sorts last, so the documented name wins if there are several.
    names.filter(|name| name.eq_ignore_ascii_case(FILE)).max().map(|name| home.join(name))
}
