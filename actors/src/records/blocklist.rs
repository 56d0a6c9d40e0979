//! Authors that the operator blocked by command or import, and those that the agent muted.
//!
//! Both are kept under the author's [key](moltkeeper_platforms::Name::key). Call
//! [`Blocklist::reload`](crate::Blocklist::reload) after a change.

use moltkeeper_platforms::{PlatformId, Time};

use crate::Table;

/// The reason for each block, which holds on every platform. The settings add to these.
pub const BLOCKED: Table<String, Option<String>> = Table::new("blocked");
/// When each mute began. It holds on one platform.
pub const MUTED: Table<(PlatformId, String), Time> = Table::new("muted");
