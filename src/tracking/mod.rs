//! What we have read and where we have written: the threads, and running totals by platform, channel and author.
//!
//! Totals change in the batch that changes what they count, so that no report has to scan.

pub(crate) mod analytics;
pub(crate) mod analytics_text;
pub(crate) mod stats;
pub(crate) mod threads;
pub(crate) mod trust;
pub(crate) mod writes;

use std::collections::BTreeSet;

use moltkeeper_actors::journal::{self, Change};
use moltkeeper_actors::{Erasure, Feature, Features, Result, Tx};
use moltkeeper_platforms::{Locator, PlatformId};

use crate::shown::naming::NAMED;

pub(crate) struct Tracking;

impl Feature for Tracking {
    /// There is nothing to erase, because this feature stores names and counts, and none of a person's words.
    fn forget(&self, _: &mut Tx, _: &mut Erasure) -> Result<()> {
        Ok(())
    }

    fn record(&self, tx: &mut Tx, _: &Features, change: Change) -> Result<()> {
        let now = tx.now();
        match change {
            Change::Published(entry) => writes::published(tx, entry),
            Change::Voted { platform, id, before, after } => {
                threads::note_vote(tx, platform, id, before, after)
            }
            Change::Visited(platform) => {
                tx.update(&stats::TOTALS, platform, |totals| totals.last_visit = Some(now))
            }
            Change::ClockWentBack(timeline) => threads::correct_watch_lists(tx, timeline),
            _ => Ok(()),
        }
    }

    fn items_named(&self, tx: &Tx, platform: &PlatformId, start: &str) -> Result<Vec<Locator>> {
        let mut found = Vec::new();
        for start in BTreeSet::from([start, &start.to_ascii_lowercase()]) {
            for thread in threads::starting(tx, platform, start).take(NAMED) {
                found.push(Locator::top(thread?.0));
            }
            found.extend(journal::own_items_starting(tx, platform, start, NAMED)?);
        }
        Ok(found)
    }
}
