//! What the agent has been shown, so that it can name an item again and page on through a list.
//!
//! `naming` turns whatever a model typed for an item into that item, `sharing` chooses a page's items so that no
//! one author fills it, and `paging` stores where each page ended. Naming, paging and the checks on a reply draw on
//! three records of what was shown, which are separate because each is used in a different way:
//!
//! - `short_refs` has a row for each ref that a lean caller was shown, since it is looked up by key for months.
//! - `listed` has the ids in the latest results. Every read adds to it, so a row holds many and is not waited for.
//! - `recent` has those items' authors and words. It stays in memory, so that strangers' words are not stored.
//!
//! `challenges` has the latest challenges, with the callers that were shown each.

pub(crate) mod challenges;
pub(crate) mod listed;
pub(crate) mod naming;
pub(crate) mod paging;
pub(crate) mod recent;
pub(crate) mod sharing;
pub(crate) mod short_refs;

use std::sync::Arc;

use moltkeeper_actors::journal::Change;
use moltkeeper_actors::{Erasure, Feature, Features, PlatformHandle, Result, Tx};
use moltkeeper_platforms::{PlatformId, Ref};
use sha2::{Digest, Sha256};

#[derive(Default)]
pub(crate) struct ShownItems {
    recent: recent::ByPlatform,
}

impl Feature for ShownItems {
    /// There is nothing to erase, because this feature stores only ids.
    fn forget(&self, _: &mut Tx, _: &mut Erasure) -> Result<()> {
        Ok(())
    }

    fn record(&self, tx: &mut Tx, _: &Features, change: Change) -> Result<()> {
        if matches!(change, Change::Upkeep) { short_refs::prune(tx) } else { Ok(()) }
    }
}

/// The items that were read lately on `platform`.
pub(crate) fn recent(platform: &PlatformHandle) -> Arc<recent::RecentItems> {
    recent_on(platform.features(), platform.id())
}

/// As [`recent`], for code that runs inside a batch of the store.
pub(crate) fn recent_on(features: &Features, platform: &PlatformId) -> Arc<recent::RecentItems> {
    features.get::<ShownItems>().recent.on(platform)
}

/// A number that stands for `item`. Short refs and bookmarks are made from it, so it is part of the store's format.
pub(crate) fn fingerprint(item: &Ref) -> u64 {
    Sha256::digest(item.to_string()).iter().take(8).fold(0, |number, byte| number << 8 | u64::from(*byte))
}
