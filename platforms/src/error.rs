//! Why a platform call failed. The kind of error tells the circuit breaker whether the service is down, and
//! tells the record of writes whether a write may have been stored.

use serde::{Deserialize, Serialize};

use crate::{Time, Untrusted};

/// The result of a platform call.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// The kind of a failure. It decides whether the circuit breaker counts the failure, and whether a failed
/// write may have been stored all the same.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ErrorKind {
    /// No connection was made, so nothing was sent.
    Unreachable,
    /// The request left and no answer came in time.
    Timeout,
    /// The connection broke before the answer was complete.
    Dropped,
    /// The server answered 5xx.
    ServerError,
    /// A 2xx answer that is not the API's, such as a parked page.
    NotTheApi,
    /// The answer exceeded [`MAX_RESPONSE_BYTES`](crate::MAX_RESPONSE_BYTES), or held too many values.
    TooLarge,
    /// The call ended before this request could leave.
    OutOfTime,
    /// The rate limit on all reads, or on all writes, is used up.
    RateLimited,
    /// Only this kind of write has to wait, as in a post cooldown.
    Cooldown,
    /// The credential was rejected.
    BadKey,
    /// The account is suspended.
    Suspended,
    /// A person has to claim or set up the account.
    Unclaimed,
    /// Something in front of the API, such as a CDN or a firewall, refused the request.
    CdnBlocked,
    /// The server redirected. Redirects are never followed.
    Redirected,
    /// The target does not exist.
    NotFound,
    /// The request is not acceptable as it stands.
    Rejected,
    /// The platform has no such feature.
    Unsupported,
    /// The call needs a credential that is not set.
    MissingCredentials,
    /// A search did not find a write whose answer was lost, but could not prove that the write is absent.
    Inconclusive,
}

impl ErrorKind {
    /// Whether the service itself is failing. Only these count against the breaker.
    pub fn is_outage(self) -> bool {
        use ErrorKind::{Dropped, NotTheApi, ServerError, Timeout, Unreachable};
        matches!(self, Unreachable | Timeout | Dropped | ServerError | NotTheApi)
    }

    /// Whether a write that failed this way may have been stored all the same.
    pub fn may_have_happened(self) -> bool {
        self == Self::TooLarge || (self.is_outage() && self != Self::Unreachable)
    }

    /// The kind's stable name in results.
    pub fn label(self) -> &'static str {
        match self {
            Self::Unreachable => "unreachable",
            Self::Timeout => "timeout",
            Self::Dropped => "connection_dropped",
            Self::ServerError => "server_error",
            Self::NotTheApi => "not_the_api",
            Self::TooLarge => "too_large",
            Self::OutOfTime => "out_of_time",
            Self::RateLimited | Self::Cooldown => "rate_limited",
            Self::BadKey => "bad_key",
            Self::Suspended => "suspended",
            Self::Unclaimed => "unclaimed",
            Self::CdnBlocked => "cdn_blocked",
            Self::Redirected => "redirected",
            Self::NotFound => "not_found",
            Self::Rejected => "rejected",
            Self::Unsupported => "unsupported",
            Self::MissingCredentials => "missing_credentials",
            Self::Inconclusive => "inconclusive",
        }
    }
}

/// A failed platform call.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[error("{cause}{}", .remote.as_ref().map(|said| format!(": {}", said.line(200))).unwrap_or_default())]
#[non_exhaustive]
pub struct Error {
    /// What sort of failure this is.
    pub kind: ErrorKind,
    /// The cause in our own words. Remote text belongs in `remote`, never here.
    pub cause: String,
    /// What the server said.
    pub remote: Option<Untrusted>,
    /// When a limit or suspension ends, if the server named a time.
    pub until: Option<Time>,
}

impl Error {
    /// A failure described in our own words.
    pub fn new(kind: ErrorKind, cause: impl Into<String>) -> Self {
        Self { kind, cause: cause.into(), remote: None, until: None }
    }

    /// The request is not acceptable as it stands.
    pub(crate) fn rejected(cause: impl Into<String>) -> Self {
        Self::new(ErrorKind::Rejected, cause)
    }

    /// The platform cannot do `what`.
    pub fn unsupported(what: &str) -> Self {
        Self::new(ErrorKind::Unsupported, format!("this platform does not offer {what}"))
    }

    /// The call needs the credential that `setting` names.
    pub fn missing_credentials(setting: &str) -> Self {
        Self::new(ErrorKind::MissingCredentials, format!("{setting} is not set"))
    }

    /// Converts the failure of a step that precedes a write's own request, such as an upload, to a kind for
    /// which [`may_have_happened`](ErrorKind::may_have_happened) is false. Otherwise a timeout in that step
    /// would leave it in doubt whether the write itself was sent.
    #[must_use]
    pub fn before_sending(self) -> Self {
        if !self.kind.may_have_happened() {
            return self;
        }
        let kind = if self.kind.is_outage() { ErrorKind::Unreachable } else { ErrorKind::Rejected };
        Self { kind, cause: format!("nothing was sent, as a step before it failed: {}", self.cause), ..self }
    }

    /// The same failure with another kind and cause. The server's words and the time to wait for are kept.
    pub(crate) fn recast(self, kind: ErrorKind, cause: &str) -> Self {
        Self { kind, cause: cause.to_owned(), ..self }
    }

    /// The server's own words, or an empty string. They are for telling failures apart, never for showing.
    pub(crate) fn said(&self) -> &str {
        self.remote.as_ref().map_or("", Untrusted::raw)
    }

    /// Adds the server's own words.
    #[must_use]
    pub fn with_remote(mut self, said: Option<Untrusted>) -> Self {
        self.remote = said.filter(|said| !said.is_blank());
        self
    }

    /// Adds a time to wait for. Of several, the latest is kept.
    #[must_use]
    pub fn with_until(mut self, until: Option<Time>) -> Self {
        self.until = self.until.max(until);
        self
    }
}

/// What was read, or `None` if it does not exist. Any other failure is passed on.
pub(crate) fn unless_gone<T>(read: Result<T>) -> Result<Option<T>> {
    match read {
        Err(error) if error.kind == ErrorKind::NotFound => Ok(None),
        read => read.map(Some),
    }
}
