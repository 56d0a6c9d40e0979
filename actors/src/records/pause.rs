//! The operator's pauses on writing.

use std::collections::BTreeMap;
use std::fmt;

use moltkeeper_platforms::{PlatformId, Time};
use serde::{Deserialize, Serialize};

use crate::{Failure, FailureKind, Result, Table, Tx};

/// The sent log has this record too, so that no restore lifts a pause.
const PAUSES: Table<(), Pauses> = Table::new("restraint.pause");

/// One pause.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pause {
    /// When it began.
    pub since: Time,
    /// The operator's words, on one line.
    pub reason: Option<String>,
    /// Whether this platform's pause was in force when a pause of all writing was ended. Only a `resume` that
    /// names the platform ends it then, so that pressing the resume button twice does not lift it by
    /// accident.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_kept: bool,
}

impl Pause {
    /// The failure that a write gets during this pause.
    pub fn refusal(&self) -> Failure {
        let cause =
            format!("writing is {self}. Nothing was sent or kept, and only the operator can resume it");
        Failure::new(FailureKind::Paused, cause)
    }
}

impl fmt::Display for Pause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("paused by the operator")?;
        self.reason.iter().try_for_each(|reason| write!(f, " ({reason})"))
    }
}

/// Every pause in force.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Pauses {
    /// The pause on all writing.
    pub all: Option<Pause>,
    /// Those on single platforms.
    pub platforms: BTreeMap<PlatformId, Pause>,
    /// When a pause was last ended.
    pub resumed_at: Option<Time>,
}

/// Every pause in force.
pub fn current(tx: &Tx) -> Result<Pauses> {
    tx.get_or_default(&PAUSES, &())
}

/// The pause that holds for `platform`, if one does.
pub(crate) fn on(tx: &Tx, platform: &PlatformId) -> Result<Option<Pause>> {
    let mut pauses = current(tx)?;
    Ok(pauses.all.or(pauses.platforms.remove(platform)))
}

/// Changes the pauses.
pub fn change<T>(tx: &mut Tx, change: impl FnOnce(&mut Pauses) -> T) -> Result<T> {
    tx.update(&PAUSES, &(), change)
}
