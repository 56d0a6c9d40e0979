//! What one call did on each platform. However many requests it made, the breaker counts it once.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use moltkeeper_platforms::PlatformId;
use tokio::sync::OwnedSemaphorePermit;

use super::platform::Message;
use super::{CallInfo, Origin, PlatformAddress};
use crate::journal::change::{Change, announce};
use crate::records::sessions::{self, ApiUse};
use crate::rules::breaker::{Observer, Refusal};
use crate::{Durability, Failure, Observation, Result, State, SyncMutex};

#[derive(Default)]
pub(super) struct Tally {
    pub(super) api: ApiUse,
    pub(super) succeeded: bool,
    pub(super) outage: Option<String>,
    /// The platform's latest answer of the kind 404 or 403.
    pub(super) refusal: Option<Refusal>,
    /// Whether this call made a probe, whose outcome the breaker already has. The call is then not counted
    /// again.
    pub(super) probed: bool,
    /// Whether it did more than look at the inbox or probe.
    pub(super) engaged: bool,
    /// The latest failure that kept this call from using the platform as a whole, such as an open circuit.
    pub(super) turned_away: Option<Failure>,
    /// Taken with the call's first request, and held to its end.
    slot: Option<OwnedSemaphorePermit>,
}

impl Tally {
    /// What to tell the breaker: a success if any request succeeded, or else a failure if there was an
    /// outage. Other errors tell it nothing.
    fn observation(&self) -> Option<Observation> {
        match &self.outage {
            _ if self.probed => None,
            _ if self.succeeded => Some(Observation::Success),
            outage => outage.clone().map(Observation::Failure),
        }
    }
}

/// One call's use of one platform.
pub(super) struct PlatformUsage {
    /// Tells this call's requests from others', which a half-open circuit treats differently.
    pub(super) call_id: u64,
    address: Arc<PlatformAddress>,
    pub(super) tally: SyncMutex<Tally>,
}

impl PlatformUsage {
    /// Takes one of the platform's slots, unless this call has one.
    pub(super) fn take_slot(&self) -> Result<()> {
        let mut tally = self.tally.lock();
        if tally.slot.is_none() {
            let id = &self.address.id;
            let busy = |_| format!("too many calls are waiting for {id}; call again when they have ended");
            let slot = self.address.slots.clone().try_acquire_owned().map_err(busy);
            tally.slot = Some(slot.map_err(Failure::limit)?);
        }
        Ok(())
    }
}

/// One call's use of all platforms.
#[derive(Default)]
pub(super) struct CallUsage(SyncMutex<Vec<Arc<PlatformUsage>>>);

impl CallUsage {
    pub(super) fn of(&self, address: &Arc<PlatformAddress>) -> Arc<PlatformUsage> {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        let mut used = self.0.lock();
        if let Some(usage) = used.iter().find(|usage| usage.address.id == address.id) {
            return usage.clone();
        }
        let call_id = NEXT_ID.fetch_add(1, Ordering::Relaxed);
        let usage =
            Arc::new(PlatformUsage { call_id, address: address.clone(), tally: SyncMutex::default() });
        used.push(usage.clone());
        usage
    }

    pub(super) fn has_succeeded(&self, platform: &PlatformId) -> bool {
        let used = self.0.lock();
        used.iter().any(|usage| usage.address.id == *platform && usage.tally.lock().succeeded)
    }

    pub(super) fn finish(&self, state: &State, call: &CallInfo, failed: bool) {
        let used = std::mem::take(&mut *self.0.lock());
        let mut tallies = Vec::new();
        for usage in used {
            let tally = Tally { slot: None, ..std::mem::take(&mut *usage.tally.lock()) };
            if tally.api.requests > 0 || tally.observation().is_some() {
                let observer =
                    Observer { is_probe: false, in_background: call.origin() == Origin::Background };
                usage.address.actor.tell(Message::CallEnded(tally.observation().zip(Some(observer))));
            }
            if let Some(refusal) = tally.refusal.clone().filter(|_| !tally.succeeded) {
                usage.address.actor.tell(Message::Refused(refusal));
            }
            tallies.push((usage.address.id.clone(), tally));
        }
        if !tallies.is_empty() {
            let names: Vec<_> = tallies.iter().map(|(platform, _)| platform.as_str()).collect();
            tracing::Span::current().record("platform", tracing::field::display(names.join(",")));
        }
        let (session, result_bytes) = (call.session(), call.result_bytes().swap(0, Ordering::Relaxed));
        if session.is_none() {
            return;
        }
        state.note(Durability::Soon, move |tx| {
            for (platform, _) in tallies.iter().filter(|(_, tally)| tally.engaged) {
                announce(tx, Change::Visited(platform))?;
            }
            sessions::update(tx, session, |session| {
                session.failed_calls += u64::from(failed);
                session.shown_bytes += result_bytes;
                for (platform, tally) in tallies {
                    let api = session.api.entry(platform.clone()).or_default();
                    api.requests += tally.api.requests;
                    api.errors += tally.api.errors;
                    session.visited.extend(tally.engaged.then(|| platform.clone()));
                    session.skips.extend(tally.turned_away.map(|cause| (platform, cause.to_string())));
                }
            })
        });
    }
}
