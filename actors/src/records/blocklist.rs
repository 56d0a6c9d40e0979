//! Blocked authors that were imported or added by command. The settings add to these.

use crate::Table;

/// The reason, under the author's [key](moltkeeper_platforms::Name::key). Call
/// [`Blocklist::reload`](crate::Blocklist::reload) after a change.
pub const BLOCKED: Table<String, Option<String>> = Table::new("blocked");
