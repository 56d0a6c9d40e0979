//! Why a write waits for the operator's approval.

use serde::{Deserialize, Serialize};

/// One reason why a write is held. The first five are the kinds of write that the operator can have held.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum HoldReason {
    /// It is a post or a repost, and answers nobody else.
    Post,
    /// It has a link.
    Link,
    /// It has a picture.
    Image,
    /// It reaches someone who has neither addressed nor followed us.
    Stranger,
    /// It approaches someone on a platform where a bot waits to be addressed.
    Uninvited,
    /// The mode is `approve`.
    Mode,
    /// It changes words that were held or approved.
    Edited,
    /// It edits an item of which the journal has no record, so it cannot be told what that item was.
    UnknownOriginal,
    /// It was written under other credentials, or imported.
    OtherAccount,
    /// Another copy in its announcement is held.
    Announcement,
    /// It was given another time after it was held or approved.
    Moved,
    /// It is scheduled, and did not leave in time.
    Late,
    /// It is scheduled, and came back from a backup without a record of what became of it since.
    Restored,
}

impl HoldReason {
    /// Whether it comes from the entry's past, so that other words or settings do not lift it.
    pub(crate) fn is_lasting(self) -> bool {
        matches!(self, Self::Late | Self::Restored)
    }
}
