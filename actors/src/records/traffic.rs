//! Each platform's breaker and pacing, as its actor last stored them.

use moltkeeper_platforms::PlatformId;

use crate::rules::pacing::Pacing;
use crate::{Breaker, Table};

/// Each platform's breaker. While its actor runs, change it through
/// [`PlatformHandle::set_circuit`](crate::PlatformHandle::set_circuit).
pub(crate) const CIRCUITS: Table<PlatformId, Breaker> = Table::incidental("circuit");
pub(crate) const PACING: Table<PlatformId, Pacing> = Table::incidental("pacing");
