//! The login. Bluesky allows few logins a day, so one is stored and refreshed for as long as it lasts.
//!
//! While an account is taken down, the server refuses its app password as a wrong one, so a new login cannot
//! tell the two apart. A login that is still valid is told `AccountTakedown` when it writes.

use std::time::Duration;

use secrecy::{ExposeSecret, SecretString};
use serde::{Deserialize, Serialize};
use serde_json::json;
use serde_with::apply;

use super::xrpc::{decode, error_name, refuses_token};
use super::{Bluesky, LOGIN_SETTINGS};
use crate::lenient::{List, each, or_none};
use crate::{BaseUrl, Call, Error, ErrorKind, ItemId, Response, Result, Time, Untrusted, Zone, later};

/// How long a rejected password is not tried again. Failed logins count against the daily limit.
const REJECTION_HOLD: Duration = Duration::from_secs(6 * 3_600);
/// How long to hold off after a 429 that names no time.
const RATE_LIMIT_HOLD: Duration = Duration::from_secs(3_600);
/// The longest wait that a rate limit on logins can need, since the server counts logins by the day.
const LONGEST_RATE_LIMIT: Duration = Duration::from_secs(86_400);
/// How far a working clock may be set back by an ordinary correction.
const CLOCK_ADJUSTMENT: Duration = Duration::from_secs(300);

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Session {
    pub(super) did: String,
    pub(super) handle: String,
    /// The account's own server.
    pub(super) pds: BaseUrl,
    access: String,
    refresh: String,
}

impl Session {
    pub(super) fn access_token(&self) -> SecretString {
        self.access.as_str().into()
    }
}

/// How the last login went.
#[derive(Serialize, Deserialize)]
struct Stored {
    /// The host at which the login was made. The outcome is ignored if another host has been configured
    /// since.
    host: BaseUrl,
    outcome: LoginState,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum LoginState {
    Active(Session),
    Refused(Refusal),
}

#[derive(Serialize, Deserialize)]
struct Refusal {
    kind: ErrorKind,
    cause: String,
    remote: Option<Untrusted>,
    hold_until: Time,
}

impl Refusal {
    /// The refusal to remember after a login failed with `error`. `None` if the failure may be temporary, so
    /// that the login can be tried again at once.
    fn of(error: &Error, now: Time) -> Option<Self> {
        let hold_until = match error.kind {
            ErrorKind::RateLimited => error.until.unwrap_or_else(|| later(now, RATE_LIMIT_HOLD)),
            ErrorKind::BadKey | ErrorKind::Suspended => later(now, REJECTION_HOLD),
            _ => return None,
        };
        Some(Self { kind: error.kind, cause: error.cause.clone(), remote: error.remote.clone(), hold_until })
    }

    /// Whether this refusal still forbids a login. If it ends further in the future than any wait could, it
    /// was stored while the clock was ahead, and is ignored.
    fn holds(&self, now: Time) -> bool {
        let longest = if self.kind == ErrorKind::RateLimited { LONGEST_RATE_LIMIT } else { REJECTION_HOLD };
        now < self.hold_until && self.hold_until <= later(now, longest + CLOCK_ADJUSTMENT)
    }

    fn to_error(&self, zone: &Zone) -> Error {
        let cause =
            format!("{}; this login is not tried again before {}", self.cause, zone.stamp(self.hold_until));
        let until = (self.kind == ErrorKind::RateLimited).then_some(self.hold_until);
        Error::new(self.kind, cause).with_remote(self.remote.clone()).with_until(until)
    }
}

/// The answer to a login or a refresh.
#[apply(Option => #[serde(default, deserialize_with = "or_none")])]
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Tokens {
    did: ItemId,
    access_jwt: String,
    refresh_jwt: String,
    handle: Option<String>,
    did_doc: Option<DidDocument>,
}

#[apply(Option => #[serde(default, deserialize_with = "or_none")])]
#[derive(Deserialize)]
struct DidDocument {
    service: Option<List<Service>>,
}

#[derive(Deserialize)]
struct Service {
    id: String,
    #[serde(rename = "serviceEndpoint")]
    endpoint: BaseUrl,
}

impl Tokens {
    /// The session for these tokens. Its server is the PDS that the answer names, or `known_pds` if the
    /// answer names none that can be used.
    fn into_session(self, login_host: &BaseUrl, known_pds: &BaseUrl) -> Session {
        let services = self.did_doc.and_then(|document| document.service);
        let named = each(&services).find(|service| service.id.ends_with("#atproto_pds"));
        // A remote host must not be able to point us at this machine.
        let is_safe = |pds: &&BaseUrl| !pds.is_loopback() || login_host.is_loopback();
        let pds = named.map(|service| &service.endpoint).filter(is_safe);
        Session {
            handle: self.handle.unwrap_or_else(|| self.did.to_string()),
            did: self.did.to_string(),
            pds: pds.unwrap_or(known_pds).clone(),
            access: self.access_jwt,
            refresh: self.refresh_jwt,
        }
    }
}

/// Decodes the answer to a login or a refresh. In such an answer `AccountTakedown` is always about our own
/// account, whatever the HTTP status.
fn tokens(response: &Response) -> Result<Tokens> {
    decode(response).map_err(|error| match error_name(response).as_str() {
        "AccountTakedown" => {
            Error::new(ErrorKind::Suspended, "the account has been taken down").with_remote(error.remote)
        }
        _ => error,
    })
}

impl Bluesky {
    /// The stored session, or a new one.
    pub(super) async fn session(&self, call: &Call) -> Result<Session> {
        if let Some(session) = self.stored(call).await? {
            return Ok(session);
        }
        let _only_one = self.renewing.lock().await;
        match self.stored(call).await? {
            Some(session) => Ok(session),
            None => self.log_in(call).await,
        }
    }

    /// A session to replace `stale`, whose access token was refused.
    pub(super) async fn renewed(&self, call: &Call, stale: &Session) -> Result<Session> {
        let _only_one = self.renewing.lock().await;
        match self.stored(call).await? {
            Some(session) if session.access != stale.access => Ok(session),
            Some(session) => self.refresh(call, &session).await,
            None => self.log_in(call).await,
        }
    }

    fn credentials(&self) -> Result<&(String, SecretString)> {
        self.login.as_ref().ok_or_else(|| Error::missing_credentials(LOGIN_SETTINGS))
    }

    /// The stored session, if there is one. Fails if the last login was refused and may not be tried again
    /// yet.
    async fn stored(&self, call: &Call) -> Result<Option<Session>> {
        self.credentials()?;
        let stored = call.load_login::<Stored>().await.filter(|stored| stored.host == self.base);
        match stored.map(|stored| stored.outcome) {
            Some(LoginState::Active(session)) => Ok(Some(session)),
            Some(LoginState::Refused(refusal)) if refusal.holds(call.now()) => {
                Err(refusal.to_error(call.zone()))
            }
            _ => Ok(None),
        }
    }

    async fn store(&self, call: &Call, outcome: LoginState) -> Result<()> {
        call.save_login(&Stored { host: self.base.clone(), outcome }).await
    }

    /// Stores `session` and returns it.
    async fn keep(&self, call: &Call, session: Session) -> Result<Session> {
        self.store(call, LoginState::Active(session.clone())).await.map(|()| session)
    }

    async fn log_in(&self, call: &Call) -> Result<Session> {
        let (identifier, password) = self.credentials()?;
        let identifier = identifier.trim().trim_start_matches('@');
        let body = json!({ "identifier": identifier, "password": password.expose_secret() });
        let response =
            call.post(&self.base, &["xrpc", "com.atproto.server.createSession"]).json(&body).send().await?;
        match tokens(&response) {
            Ok(tokens) => self.keep(call, tokens.into_session(&self.base, &self.base)).await,
            Err(error) => {
                let refusal = Refusal::of(&error, call.now()).ok_or(error)?;
                let error = refusal.to_error(call.zone());
                self.store(call, LoginState::Refused(refusal)).await?;
                Err(error)
            }
        }
    }

    /// Gets new tokens for `old`, and logs in afresh if its refresh token is refused. After any other failure
    /// the stored session is kept for the next attempt.
    async fn refresh(&self, call: &Call, old: &Session) -> Result<Session> {
        // The server refuses any body here, even `{}`.
        let request = call.post(&self.base, &["xrpc", "com.atproto.server.refreshSession"]);
        let response = request.bearer(&old.refresh.as_str().into()).send().await?;
        if refuses_token(&response) {
            return self.log_in(call).await;
        }
        self.keep(call, tokens(&response)?.into_session(&self.base, &old.pds)).await
    }
}

#[cfg(test)]
mod tests;
