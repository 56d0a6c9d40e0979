//! What reading a write back shows.

use serde::{Deserialize, Serialize};

/// Whether other people can see a write that the platform accepted.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Sighting {
    /// The platform shows it.
    Visible,
    /// The platform does not show it where it should be.
    Missing,
    /// The platform has flagged it as spam.
    Spam,
    /// It is a reply that is nested deeper than the platform shows.
    TooDeep,
    /// The id that the platform returned for it belongs to an older item, so nothing new may have been
    /// stored.
    OlderItem,
}
