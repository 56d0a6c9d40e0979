//! Gives one call access to the platforms, and keeps that call's deadline and the count of its requests.

use std::sync::Arc;
use std::time::Duration;

use moltkeeper_platforms::{PlatformId, Time, later};
use tokio::time::Instant;

use super::usage::CallUsage;
use super::{CallInfo, Features, Origin, PlatformHandle, Shared, State, Vault};
use crate::{Failure, Result};

/// A call waits out a cooldown that ends within this long of the call's start.
const LONGEST_WAIT: Duration = Duration::from_secs(25);

/// The platforms, as one call sees them.
#[derive(Clone)]
pub struct Platforms {
    pub(crate) shared: Arc<Shared>,
    pub(crate) call: CallInfo,
    pub(super) usage: Arc<CallUsage>,
    deadline: Instant,
    /// The latest moment that the call would wait for.
    waits_until: Option<Time>,
    /// Whether the call leaves a tenth of each read budget unused.
    pub(super) sparing: bool,
}

impl Platforms {
    pub(super) fn new(shared: Arc<Shared>, call: CallInfo) -> Self {
        let waits_until =
            (call.origin() != Origin::Background).then(|| later(shared.state.now(), LONGEST_WAIT));
        Self { deadline: call.deadline(), waits_until, sparing: false, usage: Arc::default(), shared, call }
    }

    /// The platform named `id`.
    pub fn get(&self, id: &str) -> Result<PlatformHandle> {
        let all = &self.shared.platforms;
        let id = id.trim();
        if let Some(address) = all.iter().find(|address| address.id.as_str().eq_ignore_ascii_case(id)) {
            return Ok(PlatformHandle::new(self.clone(), address.clone()));
        }
        let known: Vec<_> = all.iter().map(|address| address.id.as_str()).collect();
        Err(Failure::bad_argument("platform", format!("must be one of: {}", known.join(", "))))
    }

    /// Every platform, in the order of the settings.
    pub fn all(&self) -> Vec<PlatformHandle> {
        let all = &self.shared.platforms;
        all.iter().map(|address| PlatformHandle::new(self.clone(), address.clone())).collect()
    }

    /// The platform named `id`, or every platform.
    pub fn named(&self, id: Option<&str>) -> Result<Vec<PlatformHandle>> {
        id.map_or_else(|| Ok(self.all()), |id| Ok(vec![self.get(id)?]))
    }

    /// The id of the platform named `id`, if one is named.
    pub fn id_of(&self, id: Option<&str>) -> Result<Option<PlatformId>> {
        id.map(|id| Ok(self.get(id)?.id().clone())).transpose()
    }

    /// The store.
    pub fn state(&self) -> &State {
        &self.shared.state
    }

    /// The credentials that we hold.
    pub fn vault(&self) -> &Vault {
        &self.shared.vault
    }

    /// The features.
    pub fn features(&self) -> &Features {
        &self.shared.state.features
    }

    /// The present moment, by the injected clock.
    pub fn now(&self) -> Time {
        self.shared.state.now()
    }

    /// The same platforms with a deadline at most `time` from now. Their requests fail rather than wait for a
    /// spent budget.
    #[must_use]
    pub fn within(&self, time: Duration) -> Self {
        Self { deadline: self.deadline.min(Instant::now() + time), waits_until: None, ..self.clone() }
    }

    /// The same platforms for the operator's take-down, which no mode, pause or circuit holds back.
    #[must_use]
    pub fn for_takedown(&self) -> Self {
        Self { call: self.call.as_takedown(), ..self.clone() }
    }

    pub(super) fn sparing(&self) -> Self {
        Self { waits_until: None, sparing: true, ..self.clone() }
    }

    pub(super) fn time_left(&self) -> Duration {
        self.deadline.saturating_duration_since(Instant::now())
    }

    pub(super) fn would_wait_until(&self, moment: Time) -> bool {
        self.waits_until.is_some_and(|limit| moment <= limit) && !self.call.is_interrupted()
    }

    /// Ends the call. The breaker of each platform that it used is told one outcome, and the session's record
    /// is updated.
    pub(crate) fn finish(&self, failed: bool) {
        self.usage.finish(&self.shared.state, &self.call, failed);
    }
}
