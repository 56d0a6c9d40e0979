//! The restrictions and warnings that a platform has put on our account without suspending it.

use serde::{Deserialize, Serialize};

use crate::{Time, Untrusted};

/// What a check of the account found that the operator should know.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[doc(hidden)]
pub struct Restrictions {
    /// Whether moderators hide our writes from people who do not follow us.
    pub limited: bool,
    /// Whether the credential lacks permission to post.
    pub read_only: bool,
    /// The latest warning.
    pub warning: Option<Warning>,
}

/// A moderator's message to our account.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[doc(hidden)]
pub struct Warning {
    /// When it was given, by the server's clock.
    pub at: Time,
    /// What was done, and why.
    pub said: Untrusted,
}
