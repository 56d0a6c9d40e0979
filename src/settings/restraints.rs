//! Remembers the restrictions that `config.toml` last put on the agent, so that losing the file does not lift
//! them.

use moltkeeper_actors::Mode;
use serde::{Deserialize, Serialize};

use super::{ConfigFile, Settings};
use crate::support::private_file;

const FILE: &str = "last-settings.json";

#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
struct Restraints {
    mode: Mode,
    /// Whether the file blocked anyone, or turned a platform off.
    excludes: bool,
}

/// A finding that the settings have become looser, perhaps by accident, as when `config.toml` was deleted.
pub(crate) struct ModeInDoubt {
    /// The mode that holds until the file names one.
    pub(crate) kept: Mode,
    cause: String,
}

impl ModeInDoubt {
    /// Compares the file with the restrictions that were recorded at the last start. If nothing is in doubt,
    /// it records the present ones for the next start.
    pub(crate) fn check(settings: &Settings) -> Option<Self> {
        let (file, path) = (&settings.file, settings.home.file(FILE));
        // The record exists only if the agent was restricted at some time. So if it cannot be parsed, assume
        // that writes needed approval.
        let last = std::fs::read(&path).map_or_else(
            |_| Restraints::default(),
            |bytes| {
                serde_json::from_slice(&bytes).unwrap_or(Restraints { mode: Mode::Approve, excludes: false })
            },
        );
        if file.mode.is_none() && last.mode > Mode::Live {
            let cause =
                format!("config.toml had `mode = \"{}\"`, and now it is gone or names no mode", last.mode);
            return Some(Self { kept: last.mode, cause });
        }
        if settings.file_is_empty && last.excludes {
            let cause =
                "config.toml blocked someone or turned a platform off, and now it is gone or empty".into();
            return Some(Self { kept: Mode::Approve, cause });
        }
        let present = Restraints::of(file);
        if present != last
            && let Err(failure) = private_file::write(&path, |out| Ok(serde_json::to_writer(out, &present)?))
        {
            // Only log the failure. The store reports a full disk, and that must not keep moltkeeper from
            // starting.
            tracing::warn!(reason = %failure.kind.label(), "the mode was not noted");
        }
        None
    }

    pub(crate) fn problem(&self) -> String {
        format!("{}, so the mode is {} until you say which is meant", self.cause, self.kept)
    }

    pub(crate) fn remedy(&self) -> String {
        format!(
            "Put the file back, or write `mode = \"{}\"` or `mode = \"live\"` at its top. Then restart moltkeeper",
            self.kept
        )
    }
}

impl Restraints {
    fn of(file: &ConfigFile) -> Self {
        let excludes = !file.blocked_authors.is_empty() || file.platforms.values().any(|one| !one.enabled);
        Self { mode: file.mode(), excludes }
    }
}
