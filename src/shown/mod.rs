//! What the agent has been shown, so that it can name an item again and page on through a list.
//!
//! `naming` turns whatever a model typed for an item into that item. `listed` stores the ids in the latest
//! results for it, `recent` holds those items' words in memory, and `paging` stores where each page ended.

pub(crate) mod listed;
pub(crate) mod naming;
pub(crate) mod paging;
pub(crate) mod recent;
pub(crate) mod short_refs;

use std::sync::Arc;

use moltkeeper_actors::{Erasure, Feature, PlatformHandle, Result, Tx};

#[derive(Default)]
pub(crate) struct ShownItems {
    recent: recent::ByPlatform,
}

impl Feature for ShownItems {
    /// It stores only ids.
    fn forget(&self, _: &mut Tx, _: &mut Erasure) -> Result<()> {
        Ok(())
    }
}

/// The items that were read lately on `platform`.
pub(crate) fn recent(platform: &PlatformHandle) -> Arc<recent::RecentItems> {
    platform.features().get::<ShownItems>().recent.on(platform.id())
}
