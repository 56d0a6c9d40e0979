//! What one call is given: the way to the other actors, its caller's rules and its deadline.

use std::any::Any;
use std::collections::HashSet;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, RwLock};
use std::time::Duration;

use moltkeeper_platforms::{Clock, Http, Name, PlatformId, Time, later};
use secrecy::SecretString;
use serde::{Deserialize, Serialize};
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use crate::handles::platform::{Message, Station, Visit};
use crate::handles::vault::{TOKENS, Vault};
use crate::records::blocklist::BLOCKED;
use crate::records::sessions::{self, SessionHolder, SessionType};
use crate::records::stats::TOTALS;
use crate::rules::checks::Secrets;
use crate::{
    Durability, Failure, FailureKind, Mode, PlatformHandle, Policy, Result, Scope, SecretsPolicy, State,
};

/// A call stops starting requests after this long, so that it answers within 45 s.
const CALL_TIME: Duration = Duration::from_secs(42);
/// A wait that ends within this long of the call's start is sat out.
const PATIENCE: Duration = Duration::from_secs(25);

/// What all actors of one system share.
pub(crate) struct Shared {
    pub(crate) clock: Arc<dyn Clock>,
    pub(crate) state: State,
    pub(crate) policy: Policy,
    pub(crate) http: Http,
    pub(crate) stations: Vec<Arc<Station>>,
    pub(crate) vault: Mutex<Vault>,
    pub(crate) blocked: RwLock<HashSet<String>>,
    pub(crate) connected: Mutex<Vec<SessionHolder>>,
    pub(crate) stopping: CancellationToken,
    pub(crate) extension: Arc<dyn Any + Send + Sync>,
}

impl Shared {
    pub(crate) fn secrets(&self) -> Arc<Secrets> {
        self.vault().all()
    }

    pub(crate) fn vault(&self) -> MutexGuard<'_, Vault> {
        self.vault.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Guards from now on whatever `platform`'s client has come to hold.
    pub(crate) fn learn_secrets(&self, platform: &PlatformId, held: Vec<SecretString>) {
        let mut vault = self.vault();
        if let Some(tokens) = vault.learn(platform, held) {
            let platform = platform.clone();
            self.state.note(Durability::Flushed, move |tx| tx.put(&TOKENS, &platform, &tokens));
        }
    }

    pub(crate) async fn load_tokens(&self) -> Result<()> {
        let stored = self.state.read(|tx| tx.scan(&TOKENS, &()).collect::<Result<Vec<_>>>());
        for (platform, tokens) in stored.await? {
            self.vault().learn(&platform, tokens.into_iter().map(SecretString::from).collect());
        }
        Ok(())
    }

    pub(crate) async fn load_blocklist(&self) -> Result<()> {
        let stored = self.state.read(|tx| tx.scan(&BLOCKED, &()).map(|row| Ok(row?.0)).collect());
        let mut blocked: HashSet<String> = stored.await?;
        blocked.extend(self.policy.blocked_authors.iter().map(|name| Name::new(name).key()));
        blocked.remove("");
        *self.blocked.write().unwrap_or_else(PoisonError::into_inner) = blocked;
        Ok(())
    }
}

/// Who is calling, and what they have restricted themselves to.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Caller {
    /// Whose session the calls belong to.
    pub holder: SessionHolder,
    /// The session that `session run` opened for this caller, which it joins while that is open.
    pub run: Option<u64>,
    /// Its own mode, session type and toolsets.
    pub scope: Scope,
}

/// Who set a piece of work going.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Origin {
    Agent,
    Operator,
    /// A job. Nobody waits for it, so it sits nothing out and tells the breaker nothing.
    Background,
}

struct Inner {
    shared: Arc<Shared>,
    origin: Origin,
    scope: Scope,
    session: Option<u64>,
    cancel: CancellationToken,
    visits: Mutex<Vec<Arc<Visit>>>,
}

/// One call's context.
#[derive(Clone)]
pub struct Ctx {
    inner: Arc<Inner>,
    deadline: Instant,
    patient_until: Option<Time>,
    sparing: bool,
}

impl Ctx {
    pub(crate) fn new(
        shared: Arc<Shared>,
        origin: Origin,
        mut scope: Scope,
        session: Option<u64>,
        cancel: CancellationToken,
    ) -> Self {
        scope.mode = scope.mode.max(shared.policy.mode);
        let patient_until = (origin != Origin::Background).then(|| later(shared.clock.now(), PATIENCE));
        let inner = Arc::new(Inner { shared, origin, scope, session, cancel, visits: Mutex::default() });
        Self { inner, deadline: Instant::now() + CALL_TIME, patient_until, sparing: false }
    }

    /// The present moment, by the injected clock.
    pub fn now(&self) -> Time {
        self.inner.shared.clock.now()
    }

    /// The store.
    pub fn state(&self) -> &State {
        &self.inner.shared.state
    }

    /// The operator's rules.
    pub fn policy(&self) -> &Policy {
        &self.inner.shared.policy
    }

    /// The tighter of the owner's mode and the caller's.
    pub fn mode(&self) -> Mode {
        self.inner.scope.mode
    }

    /// The caller's session type.
    pub fn session_type(&self) -> Option<SessionType> {
        self.inner.scope.session_type
    }

    /// Whether the mode and session type let this call change anything on a platform.
    pub fn may_send(&self) -> bool {
        self.mode().sends() && self.inner.scope.engages()
    }

    /// The number of the caller's session. Operator commands and jobs have none.
    pub fn session(&self) -> Option<u64> {
        self.inner.session
    }

    /// The shared connection pools, for addresses that the operator set.
    pub fn http(&self) -> &Http {
        &self.inner.shared.http
    }

    /// The credentials that we hold.
    pub fn secrets(&self) -> Arc<Secrets> {
        self.inner.shared.secrets()
    }

    /// The value that the program gave as [`Setup::extension`](crate::Setup::extension).
    pub fn extension<T: Any>(&self) -> Result<&T> {
        let missing =
            || Failure::new(FailureKind::Internal, "the actor system was started without its settings");
        self.inner.shared.extension.downcast_ref().ok_or_else(missing)
    }

    /// The platform named `id`.
    pub fn platform(&self, id: &str) -> Result<PlatformHandle> {
        let stations = &self.inner.shared.stations;
        if let Some(station) =
            stations.iter().find(|station| station.id.as_str().eq_ignore_ascii_case(id.trim()))
        {
            return Ok(PlatformHandle::new(self.clone(), station.clone()));
        }
        let known: Vec<_> = stations.iter().map(|station| station.id.as_str()).collect();
        Err(Failure::bad_argument("platform", format!("must be one of: {}", known.join(", "))))
    }

    /// Every platform, in the order of the settings.
    pub fn platforms(&self) -> Vec<PlatformHandle> {
        self.inner
            .shared
            .stations
            .iter()
            .map(|station| PlatformHandle::new(self.clone(), station.clone()))
            .collect()
    }

    /// The platform named `id`, or every platform.
    pub fn platforms_named(&self, id: Option<&str>) -> Result<Vec<PlatformHandle>> {
        id.map_or_else(|| Ok(self.platforms()), |id| Ok(vec![self.platform(id)?]))
    }

    /// The same call with a nearer deadline. It sits out no waits.
    #[must_use]
    pub fn within(&self, time: Duration) -> Self {
        Self { deadline: self.deadline.min(Instant::now() + time), patient_until: None, ..self.clone() }
    }

    /// The same call for bulk reading: it sits out no waits, and leaves a tenth of each read
    /// budget for whatever the agent does next.
    #[must_use]
    pub fn sparing(&self) -> Self {
        Self { patient_until: None, sparing: true, ..self.clone() }
    }

    /// How long the call may still start requests.
    pub fn time_left(&self) -> Duration {
        self.deadline.saturating_duration_since(Instant::now())
    }

    /// Whether `author` is on the blocklist.
    pub fn is_blocked(&self, author: &Name) -> bool {
        let blocked = self.inner.shared.blocked.read().unwrap_or_else(PoisonError::into_inner);
        !blocked.is_empty() && blocked.contains(&author.key())
    }

    /// Takes in a change to the stored blocklist.
    pub async fn reload_blocklist(&self) -> Result<()> {
        self.inner.shared.load_blocklist().await
    }

    /// The outbound secret check, for every named field that is about to leave the machine.
    /// Refuses a credential without repeating it, and returns a warning for each suspicion.
    pub fn check_outbound(&self, fields: &[(&str, &str)]) -> Result<Vec<String>> {
        let secrets = self.secrets();
        let mut warnings = Vec::new();
        for (field, text) in fields {
            for finding in secrets.scan(text) {
                if finding.certain && self.policy().secrets == SecretsPolicy::Block {
                    let cause = format!("`{field}` holds {}. Nothing was sent; take it out", finding.what);
                    return Err(Failure::new(FailureKind::Secret, cause));
                }
                warnings.push(format!("`{field}` holds {}", finding.what));
            }
        }
        Ok(warnings)
    }

    pub(crate) fn shared(&self) -> &Shared {
        &self.inner.shared
    }

    pub(crate) fn origin(&self) -> Origin {
        self.inner.origin
    }

    pub(crate) fn is_sparing(&self) -> bool {
        self.sparing
    }

    pub(crate) fn is_cancelled(&self) -> bool {
        self.inner.cancel.is_cancelled()
    }

    pub(crate) fn is_stopping(&self) -> bool {
        self.inner.shared.stopping.is_cancelled()
    }

    pub(crate) fn connected_holders(&self) -> Vec<SessionHolder> {
        self.inner.shared.connected.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    /// Returns when the caller gives up or the system stops.
    pub(crate) async fn interrupted(&self) {
        tokio::select! {
            () = self.inner.cancel.cancelled() => {}
            () = self.inner.shared.stopping.cancelled() => {}
        }
    }

    /// Waits for `until` if that is short enough. Returns whether it did.
    pub(crate) async fn wait_until(&self, until: Time) -> bool {
        if self.patient_until.is_none_or(|limit| until > limit) {
            return false;
        }
        tokio::select! {
            biased;
            () = self.interrupted() => false,
            () = self.inner.shared.clock.sleep_until(until) => true,
        }
    }

    /// This call's visit to `station`, which takes one of its permits the first time.
    pub(crate) fn visit(&self, station: &Arc<Station>) -> Result<Arc<Visit>> {
        let mut visits = self.inner.visits.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(visit) = visits.iter().find(|visit| visit.station.id == station.id) {
            return Ok(visit.clone());
        }
        let permit = station.permits.clone().try_acquire_owned().map_err(|_| {
            Failure::new(
                FailureKind::Limit,
                format!("too many calls are waiting for {}; call again when they have ended", station.id),
            )
        })?;
        let visit = Arc::new(Visit::new(station.clone(), permit));
        visits.push(visit.clone());
        Ok(visit)
    }

    /// Ends the call: each breaker learns one outcome, and the session's trace what happened.
    pub(crate) fn finish(&self, failed: bool) {
        let visits = std::mem::take(&mut *self.inner.visits.lock().unwrap_or_else(PoisonError::into_inner));
        let mut tallies = Vec::<(PlatformId, _)>::new();
        for visit in visits {
            let tally = std::mem::take(&mut *visit.tally());
            if tally.api.requests > 0 || tally.outcome().is_some() {
                let outcome = tally.outcome().filter(|_| self.origin() != Origin::Background);
                PlatformHandle::new(self.clone(), visit.station.clone()).tell(Message::Visited(outcome));
            }
            tallies.push((visit.station.id.clone(), tally));
        }
        let session = self.session();
        if session.is_none() || (tallies.is_empty() && !failed) {
            return;
        }
        self.state().note(Durability::Soon, move |tx| {
            let now = tx.now();
            for (platform, _) in tallies.iter().filter(|(_, tally)| tally.engaged) {
                tx.update(&TOTALS, platform, |totals| totals.last_visit = Some(now))?;
            }
            sessions::update(tx, session, |session| {
                session.failed_calls += u64::from(failed);
                for (platform, tally) in tallies {
                    let api = session.api.entry(platform.clone()).or_default();
                    api.requests += tally.api.requests;
                    api.errors += tally.api.errors;
                    session.visited.extend(tally.engaged.then(|| platform.clone()));
                    session.skips.extend(tally.skip.map(|cause| (platform, cause.to_string())));
                }
            })
        });
    }
}
