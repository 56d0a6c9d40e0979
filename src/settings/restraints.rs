//! What `config.toml` last held the agent back from, so that a file that is lost does not set it free.

use moltkeeper_actors::Mode;
use serde::{Deserialize, Serialize};

use super::{ConfigFile, Settings};
use crate::support::private_file;

const FILE: &str = "last-settings.json";

#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
struct Restraints {
    mode: Mode,
    /// Whether it blocked anyone, or turned a platform off.
    excludes: bool,
}

/// The settings have become looser in a way that nobody may have meant.
pub(crate) struct ModeInDoubt {
    /// The mode that holds until the file names one.
    pub(crate) kept: Mode,
    cause: String,
}

impl ModeInDoubt {
    /// Compares the file with what the home's last owner had. If nothing is in doubt, notes it for the next.
    pub(crate) fn check(settings: &Settings) -> Option<Self> {
        let (file, path) = (&settings.file, settings.home.file(FILE));
        // A note that is there but cannot be read was written because something held the agent back.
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
            // A full disk is reported by the store, and must not keep the operator from starting the owner.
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
