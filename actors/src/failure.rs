//! Why a call failed, as the agent is told.

use moltkeeper_platforms::{Error, ErrorKind, PlatformId, Time, Zone, span};
use serde::{Deserialize, Serialize};

/// The result of anything that a tool does.
pub type Result<T, E = Failure> = std::result::Result<T, E>;

/// The stable kind of a [`Failure`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum FailureKind {
    /// A platform returned an error, or could not be reached.
    Platform(ErrorKind),
    /// An argument is missing, unknown or wrong.
    BadArgument,
    /// There is no such tool.
    UnknownTool,
    /// The mode, session type or toolsets do not allow this.
    NotAllowed,
    /// The text holds a credential.
    Secret,
    /// The text is or holds something that was never meant for readers, such as an API's error.
    NotAMessage,
    /// The text was already said.
    Repeat,
    /// A rule of conduct forbids this.
    Conduct,
    /// The platform's circuit is open or defunct.
    CircuitOpen,
    /// Writes are stopped until the operator acts.
    NeedsPerson,
    /// The operator has paused writing.
    Paused,
    /// The operator has rejected or taken down this very text.
    Vetoed,
    /// A write may or may not have happened.
    UnknownOutcome,
    /// Content was not published because its challenge failed.
    ChallengeFailed,
    /// A write ended without being published.
    NotSent,
    /// A stored record does not exist.
    NotFound,
    /// A stated limit of size, number or time was reached.
    Limit,
    /// The store cannot be read or written.
    Storage,
    /// The process that has the store open (the owner) could not be started or reached.
    Unavailable,
    /// Something that should not happen did.
    Internal,
}

impl FailureKind {
    /// The kind's name in results.
    pub fn label(self) -> &'static str {
        match self {
            Self::Platform(kind) => kind.label(),
            Self::BadArgument => "bad_argument",
            Self::UnknownTool => "unknown_tool",
            Self::NotAllowed => "not_allowed",
            Self::Secret => "secret",
            Self::NotAMessage => "not_a_message",
            Self::Repeat => "duplicate",
            Self::Conduct => "conduct",
            Self::CircuitOpen => "circuit_open",
            Self::NeedsPerson => "needs_a_person",
            Self::Paused => "paused",
            Self::Vetoed => "vetoed",
            Self::UnknownOutcome => "unknown_outcome",
            Self::ChallengeFailed => "challenge_failed",
            Self::NotSent => "not_sent",
            Self::NotFound => "not_found",
            Self::Limit => "limit",
            Self::Storage => "storage",
            Self::Unavailable => "unavailable",
            Self::Internal => "internal",
        }
    }
}

/// A failure with its kind, its cause and when to try again.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[error("{}: {cause}", .kind.label())]
#[non_exhaustive]
pub struct Failure {
    /// What sort of failure this is.
    pub kind: FailureKind,
    /// One sentence. Any remote text in it is already between markers.
    pub cause: String,
    /// When trying again can succeed, if that is known.
    pub retry_at: Option<Time>,
}

impl Failure {
    /// A failure of `kind`, as a tool of your own returns it.
    pub fn new(kind: FailureKind, cause: impl Into<String>) -> Self {
        Self { kind, cause: cause.into(), retry_at: None }
    }

    /// The argument `name` has a `problem`.
    #[doc(hidden)]
    pub fn bad_argument(name: &str, problem: impl std::fmt::Display) -> Self {
        Self::bad_input(format!("`{name}` {problem}"))
    }

    /// The failure for an `error` from `platform`, with the time to try again if the error names one.
    #[doc(hidden)]
    pub fn of(platform: &PlatformId, error: &Error) -> Self {
        Self::new(FailureKind::Platform(error.kind), format!("{platform}: {error}")).until(error.until)
    }

    /// A failure of the kind [`FailureKind::NotAllowed`].
    #[doc(hidden)]
    pub fn not_allowed(cause: impl Into<String>) -> Self {
        Self::new(FailureKind::NotAllowed, cause)
    }

    /// A failure of the kind [`FailureKind::NotFound`].
    #[doc(hidden)]
    pub fn not_found(cause: impl Into<String>) -> Self {
        Self::new(FailureKind::NotFound, cause)
    }

    /// A failure of the kind [`FailureKind::Limit`].
    #[doc(hidden)]
    pub fn limit(cause: impl Into<String>) -> Self {
        Self::new(FailureKind::Limit, cause)
    }

    /// A failure of the kind [`FailureKind::BadArgument`], where no one argument is to blame.
    #[doc(hidden)]
    pub fn bad_input(cause: impl Into<String>) -> Self {
        Self::new(FailureKind::BadArgument, cause)
    }

    /// A failure of the kind [`FailureKind::Conduct`].
    #[doc(hidden)]
    pub fn conduct(cause: impl Into<String>) -> Self {
        Self::new(FailureKind::Conduct, cause)
    }

    /// A failure of the kind [`FailureKind::Internal`].
    #[doc(hidden)]
    pub fn internal(cause: impl std::fmt::Display) -> Self {
        Self::new(FailureKind::Internal, cause.to_string())
    }

    /// A failure of the kind [`FailureKind::Storage`].
    #[doc(hidden)]
    pub fn storage(cause: impl std::fmt::Display) -> Self {
        Self::new(FailureKind::Storage, cause.to_string())
    }

    pub(crate) fn stopped() -> Self {
        Self::internal("moltkeeper is stopping; call again")
    }

    /// Adds when to try again.
    #[must_use]
    #[doc(hidden)]
    pub fn until(mut self, retry_at: Option<Time>) -> Self {
        self.retry_at = retry_at;
        self
    }

    /// Whether a platform failed with `kind`.
    pub fn is(&self, kind: ErrorKind) -> bool {
        self.kind == FailureKind::Platform(kind)
    }

    /// Whether a platform is down.
    pub fn is_outage(&self) -> bool {
        matches!(self.kind, FailureKind::Platform(kind) if kind.is_outage())
    }

    /// The kind, the cause and when to try again.
    #[doc(hidden)]
    pub fn describe(&self, now: Time, zone: &Zone) -> String {
        let advice = match self.retry_at.filter(|at| *at > now) {
            Some(at) => format!(" Try again in {} ({}).", span(now, at), zone.stamp(at)),
            None if self.is_outage() => " Try again in a few minutes.".into(),
            None => String::new(),
        };
        let stop = if self.cause.ends_with(['.', '\n']) { "" } else { "." };
        format!("{self}{stop}{advice}")
    }
}
