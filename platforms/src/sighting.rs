//! What reading a write back shows.

use serde::{Deserialize, Serialize};

/// Whether other people can see a write that the platform accepted.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Sighting {
    /// It is served.
    Visible,
    /// It is not served where it should be.
    Missing,
    /// The platform has flagged it as spam.
    Spam,
    /// It is a reply below the depth that the platform serves.
    TooDeep,
    /// The id that it was given is that of an older item.
    OlderItem,
}
