//! What one session leaves for later ones to do.

use moltkeeper_platforms::{Name, PlatformId, Ref, Time, Untrusted};
use serde::{Deserialize, Serialize};

use super::told::Told;
use crate::Table;

/// The open follow-ups, by number.
pub const FOLLOW_UPS: Table<u64, FollowUp> = Table::new("follow_up");

/// One thing to do.
#[derive(Clone, Serialize, Deserialize)]
pub struct FollowUp {
    /// The agent wrote it, but may have been repeating anyone.
    pub text: Untrusted,
    /// When it was written.
    pub at: Time,
    /// When it is to be done.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub due: Option<Time>,
    /// The item that it is about.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub item: Option<Ref>,
    /// Whom it was promised to.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub person: Option<Name>,
    /// Where that person is.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub platform: Option<PlatformId>,
    /// Who was shown it while it was due.
    #[serde(default, skip_serializing_if = "Told::is_empty")]
    pub shown_in: Told,
}
