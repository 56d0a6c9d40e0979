//! Who is calling, what the call may do, and how long it has.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use crate::Mode;
use crate::records::sessions::{Run, SessionHolder, SessionType};
use crate::records::told::Recipient;

/// A call stops starting requests after this long, so that it answers within 45 s.
const CALL_TIME: Duration = Duration::from_secs(42);

/// Who is calling, and what they have restricted themselves to.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Caller {
    /// Whose session the calls belong to.
    pub holder: SessionHolder,
    /// The run that the caller joins, if any. Its calls then use that run's session and limits.
    pub run: Option<Run>,
    /// Its own mode, session type and toolsets.
    pub scope: Scope,
}

/// What a caller may use.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Scope {
    /// Its mode.
    pub mode: Mode,
    /// Its session type. Without one, nothing is hidden.
    pub session_type: Option<SessionType>,
    /// The toolsets that are hidden from it.
    pub hidden_toolsets: Vec<String>,
    /// Whether it has only the tools that a session needs, and is shown short refs.
    #[serde(default)]
    pub lean: bool,
    /// Whether it is too near the end of its budget to answer a challenge. Writes that could bring one then wait.
    #[serde(default)]
    pub takes_no_challenge: bool,
}

impl Scope {
    /// Whether the session type allows writing to platforms.
    pub(crate) fn engages(&self) -> bool {
        self.session_type.is_none_or(|kind| kind == SessionType::ENGAGE)
    }
}

/// Who started a call.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Origin {
    Agent,
    Operator,
    /// The operator's deletion of an item. No mode, pause, stop or circuit holds it back.
    Takedown,
    /// A background job. It waits for no cooldown, and a circuit that it opens is soon tried again.
    Background,
}

struct Inner {
    origin: Origin,
    scope: Scope,
    recipient: Option<Recipient>,
    deadline: Instant,
    cancel: CancellationToken,
    stopping: CancellationToken,
    result_bytes: AtomicU64,
}

/// What one call may do, and for how long.
#[derive(Clone)]
pub struct CallInfo(Arc<Inner>);

impl CallInfo {
    pub(super) fn new(
        origin: Origin,
        scope: Scope,
        recipient: Option<Recipient>,
        cancel: CancellationToken,
        stopping: CancellationToken,
    ) -> Self {
        let deadline = Instant::now() + CALL_TIME;
        let result_bytes = AtomicU64::new(0);
        Self(Arc::new(Inner { origin, scope, recipient, deadline, cancel, stopping, result_bytes }))
    }

    /// The same call as a take-down, outside any session.
    pub(super) fn as_takedown(&self) -> Self {
        let Inner { cancel, stopping, .. } = &*self.0;
        Self::new(Origin::Takedown, Scope::default(), None, cancel.clone(), stopping.clone())
    }

    /// The tighter of the owner's mode and the caller's.
    pub fn mode(&self) -> Mode {
        self.0.scope.mode
    }

    /// The caller's session type.
    pub fn session_type(&self) -> Option<SessionType> {
        self.0.scope.session_type
    }

    /// Whether the mode and session type let this call change anything on a platform.
    pub fn may_send(&self) -> bool {
        self.mode().sends() && self.0.scope.engages()
    }

    /// Whether the caller's session is of a type that answers people, whatever the mode.
    pub fn engages(&self) -> bool {
        self.0.scope.engages()
    }

    /// What the caller may use.
    pub fn scope(&self) -> &Scope {
        &self.0.scope
    }

    /// The size of the call's result, which counts towards its session.
    pub(crate) fn result_bytes(&self) -> &AtomicU64 {
        &self.0.result_bytes
    }

    /// The number of the caller's session. Operator commands and background jobs have none.
    pub fn session(&self) -> Option<u64> {
        self.0.recipient.map(|recipient| recipient.session)
    }

    /// The number of the caller's client. HTTP clients and `moltkeeper call` have none.
    pub fn client(&self) -> Option<u64> {
        self.0.recipient?.client
    }

    /// Identifies the caller in the records of what has been reported to whom. `None` if it has no session.
    pub fn recipient(&self) -> Option<Recipient> {
        self.0.recipient
    }

    /// Whether the caller only [rehearses](Recipient::rehearses), which means that its mode sends nothing.
    pub fn rehearses(&self) -> bool {
        self.0.recipient.map_or(!self.mode().sends(), |recipient| recipient.rehearses)
    }

    /// How long the call may still start requests.
    pub fn time_left(&self) -> Duration {
        self.0.deadline.saturating_duration_since(Instant::now())
    }

    pub(super) fn deadline(&self) -> Instant {
        self.0.deadline
    }

    pub(crate) fn origin(&self) -> Origin {
        self.0.origin
    }

    /// Whether the caller has given up.
    pub fn is_cancelled(&self) -> bool {
        self.0.cancel.is_cancelled()
    }

    /// Whether the caller has given up or the system is stopping.
    pub(crate) fn is_interrupted(&self) -> bool {
        self.is_cancelled() || self.0.stopping.is_cancelled()
    }

    /// Returns when the caller gives up or the system stops.
    pub(crate) async fn interrupted(&self) {
        tokio::select! {
            () = self.0.cancel.cancelled() => {}
            () = self.0.stopping.cancelled() => {}
        }
    }
}
