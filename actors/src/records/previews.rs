//! What each waiting write is aimed at, so that the operator can judge it without a request.

use moltkeeper_platforms::{Audience, Name, Time, Untrusted, warning_for_reply};
use serde::{Deserialize, Serialize};

use crate::Table;

/// By entry number, while the entry is open.
pub(crate) const PREVIEWS: Table<u64, Preview> = Table::new("journal.preview");

/// The outcome of looking for a write's target.
#[derive(Serialize, Deserialize)]
pub(crate) struct Preview {
    pub(crate) target: Option<Target>,
    pub(crate) looked_at: Time,
}

/// The item that a write answers, votes on or deletes.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Target {
    /// Who wrote it.
    pub author: Name,
    /// Whether that is us.
    pub ours: bool,
    /// Its title.
    pub title: Option<Untrusted>,
    /// Its words.
    pub text: Untrusted,
    /// Who can read it.
    #[serde(default)]
    pub audience: Audience,
    /// The content warning that it stands behind.
    #[serde(default)]
    pub content_warning: Option<Untrusted>,
}

impl Target {
    /// The content warning that a reply to it, or an edit of it, gets unless it has its own.
    pub fn inherited_warning(&self) -> Option<&str> {
        let warning = self.content_warning.as_ref()?.raw();
        Some(if self.ours { warning } else { warning_for_reply(warning) })
    }
}
