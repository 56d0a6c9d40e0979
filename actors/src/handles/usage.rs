//! One call's use of one platform. However many requests it makes, it is at most one outcome.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use tokio::sync::OwnedSemaphorePermit;

use super::platform::Station;
use crate::records::sessions::ApiUse;
use crate::{Failure, Observation};

#[derive(Default)]
pub(crate) struct Tally {
    pub(crate) api: ApiUse,
    pub(crate) succeeded: bool,
    pub(crate) outage: Option<String>,
    /// A probe has already told the breaker what this call had to tell.
    pub(crate) probed: bool,
    /// Whether it did more than look at the inbox or probe.
    pub(crate) engaged: bool,
    /// Why the platform last turned it away.
    pub(crate) skip: Option<Failure>,
}

pub(crate) struct Visit {
    pub(crate) id: u64,
    pub(crate) station: Arc<Station>,
    tally: Mutex<Tally>,
    _permit: OwnedSemaphorePermit,
}

impl Visit {
    pub(crate) fn new(station: Arc<Station>, permit: OwnedSemaphorePermit) -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        Self { id: NEXT.fetch_add(1, Ordering::Relaxed), station, tally: Mutex::default(), _permit: permit }
    }

    pub(crate) fn tally(&self) -> MutexGuard<'_, Tally> {
        self.tally.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Tally {
    /// A success if any request succeeded. Refusals that are no outage say nothing.
    pub(crate) fn outcome(&self) -> Option<Observation> {
        match &self.outage {
            _ if self.probed => None,
            _ if self.succeeded => Some(Observation::Success),
            outage => outage.clone().map(Observation::Failure),
        }
    }
}
