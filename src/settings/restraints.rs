//! Remembers the restrictions that `config.toml` last put on the agent, so that losing the file does not lift
//! them.

use std::collections::BTreeSet;

use moltkeeper_actors::Mode;
use moltkeeper_actors::journal::HoldReason;
use serde::{Deserialize, Serialize};

use super::{ConfigFile, Settings};
use crate::support::private_file;

const FILE: &str = "last-settings.json";

#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
struct Restraints {
    mode: Mode,
    /// Whether the file blocked anyone, or turned a platform off.
    excludes: bool,
    #[serde(default)]
    hold: BTreeSet<HoldReason>,
}

/// A finding that the settings have become looser, perhaps by accident, as when `config.toml` was deleted.
pub(crate) struct ModeInDoubt {
    /// The mode that holds until the file names one.
    pub(crate) kept: Mode,
    /// The kinds of write that stay held until the file names some, or none.
    pub(crate) kept_holds: BTreeSet<HoldReason>,
    /// Why the mode is kept. `None` if only the holds are in doubt.
    cause: Option<String>,
}

impl ModeInDoubt {
    /// Compares the file with the restrictions that were recorded at the last start. Unless the mode is in doubt,
    /// it records the present ones for the next start.
    pub(crate) fn check(settings: &Settings) -> Option<Self> {
        let (file, path) = (&settings.file, settings.home.file(FILE));
        // The record exists only if the agent was restricted at some time. So if it cannot be parsed, assume
        // that writes needed approval.
        let unreadable = Restraints { mode: Mode::Approve, ..Restraints::default() };
        let last = match std::fs::read(&path) {
            Ok(bytes) => serde_json::from_slice(&bytes).unwrap_or(unreadable),
            Err(_) => Restraints::default(),
        };
        let kept_holds = if file.approval.hold.is_none() { last.hold.clone() } else { BTreeSet::new() };
        if file.mode.is_none() && last.mode > Mode::Live {
            let cause =
                format!("config.toml had `mode = \"{}\"`, and now it is gone or names no mode", last.mode);
            return Some(Self { kept: last.mode, kept_holds, cause: Some(cause) });
        }
        if settings.file_is_empty && last.excludes {
            let cause =
                "config.toml blocked someone or turned a platform off, and now it is gone or empty".into();
            return Some(Self { kept: Mode::Approve, kept_holds, cause: Some(cause) });
        }
        let present = Restraints::of(file, &kept_holds);
        if present != last
            && let Err(failure) = private_file::write(&path, |out| Ok(serde_json::to_writer(out, &present)?))
        {
            // Only log the failure. The store reports a full disk, and that must not keep moltkeeper from
            // starting.
            tracing::warn!(reason = %failure.kind.label(), "the mode was not noted");
        }
        (!kept_holds.is_empty()).then_some(Self { kept: Mode::Live, kept_holds, cause: None })
    }

    pub(crate) fn problem(&self) -> String {
        match &self.cause {
            Some(cause) => format!("{cause}, so the mode is {} until you say which is meant", self.kept),
            None => format!(
                "config.toml had `hold = {}`, and now it is gone or has no such line, so those writes are held until you say which are meant",
                serde_json::json!(self.kept_holds)
            ),
        }
    }

    pub(crate) fn remedy(&self) -> String {
        if self.cause.is_none() {
            return "Put the file back, or write that line or `hold = []` under [approval]. Then restart moltkeeper".into();
        }
        format!(
            "Put the file back, or write `mode = \"{}\"` or `mode = \"live\"` at its top. Then restart moltkeeper",
            self.kept
        )
    }
}

impl Restraints {
    fn of(file: &ConfigFile, kept_holds: &BTreeSet<HoldReason>) -> Self {
        let excludes = !file.blocked_authors.is_empty() || file.platforms.values().any(|one| !one.enabled);
        Self { mode: file.mode(), excludes, hold: file.approval.hold.as_ref().unwrap_or(kept_holds).clone() }
    }
}
