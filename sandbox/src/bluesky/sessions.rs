//! App passwords and tokens.

use std::collections::HashMap;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use chrono::{DateTime, TimeDelta, Utc};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{AGENT_HANDLE, Bluesky, auth_missing, bad_key, body, error, field, invalid};
use crate::http::{Handled, Reply, Request};
use crate::ids;
use crate::world::{AGENT, Context};

const EMAIL: &str = "agent@sandbox.example";
const ACCESS_LIFETIME: TimeDelta = TimeDelta::hours(2);
const REFRESH_LIFETIME: TimeDelta = TimeDelta::days(90);
/// How long a refresh token keeps working after it was used.
const REFRESH_GRACE: TimeDelta = TimeDelta::hours(2);

/// Every token issued, with its expiry.
type Tokens = HashMap<String, DateTime<Utc>>;

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Sessions {
    pub(crate) passwords: Vec<String>,
    pub(super) access: Tokens,
    pub(super) refresh: Tokens,
}

fn check<'a>(
    tokens: &'a mut Tokens,
    request: &Request,
    now: DateTime<Utc>,
) -> Handled<&'a mut DateTime<Utc>> {
    match tokens.get_mut(request.key.as_ref().ok_or_else(auth_missing)?) {
        None => Err(error(400, "InvalidToken", "Token could not be verified")),
        Some(expiry) if *expiry <= now => Err(error(400, "ExpiredToken", "Token has expired")),
        Some(expiry) => Ok(expiry),
    }
}

impl Sessions {
    pub(super) fn check_access(&mut self, request: &Request, now: DateTime<Utc>) -> Handled<()> {
        check(&mut self.access, request, now).map(drop)
    }
}

impl Bluesky {
    pub(crate) fn add_password(&mut self) -> String {
        let text = ids::base32(ids::rng(self.seed, "password", self.sessions.passwords.len()), 16);
        let password = [&text[..4], &text[4..8], &text[8..12], &text[12..]].join("-");
        self.sessions.passwords.push(password.clone());
        password
    }

    pub(super) fn log_in(&mut self, request: &Request, cx: &Context) -> Handled {
        let body = body(request)?;
        let (identifier, password) = (field(&body, "identifier")?, field(&body, "password")?);
        let is_agent = identifier == EMAIL || self.find_actor(identifier) == Some(AGENT);
        if !is_agent
            || self.moderation.agent_taken_down
            || !self.sessions.passwords.iter().any(|known| known == password)
        {
            self.stats.failed_logins += 1;
            return Err(bad_key(request));
        }
        self.stats.logins += 1;
        self.open_session(cx)
    }

    pub(super) fn refresh(&mut self, request: &Request, cx: &Context) -> Handled {
        if !request.body.is_empty() {
            return Err(invalid("A request body was provided when none was expected"));
        }
        let expiry = check(&mut self.sessions.refresh, request, cx.now)?;
        *expiry = (cx.now + REFRESH_GRACE).min(*expiry);
        self.stats.refreshes += 1;
        self.open_session(cx)
    }

    fn open_session(&mut self, cx: &Context) -> Handled {
        let access = self.token("com.atproto.appPass", cx.now, ACCESS_LIFETIME);
        let refresh = self.token("com.atproto.refresh", cx.now, REFRESH_LIFETIME);
        let mut session = self.session_view(cx);
        session["accessJwt"] = json!(access);
        session["refreshJwt"] = json!(refresh);
        self.sessions.access.insert(access, cx.now + ACCESS_LIFETIME);
        self.sessions.refresh.insert(refresh, cx.now + REFRESH_LIFETIME);
        Reply::ok(session)
    }

    /// A token in the form of a JWT. Its claims are accurate, but its signature is just random.
    fn token(&self, scope: &str, now: DateTime<Utc>, lifetime: TimeDelta) -> String {
        let claims = json!({
            "scope": scope, "sub": self.actors[AGENT].did,
            "iat": now.timestamp(), "exp": (now + lifetime).timestamp(),
        });
        let header = json!({"typ": "at+jwt", "alg": "HS256"});
        let signature = ids::hex(ids::rng(self.seed, scope, self.sessions.access.len()));
        [header.to_string(), claims.to_string(), signature].map(|part| URL_SAFE_NO_PAD.encode(part)).join(".")
    }

    pub(super) fn session_view(&self, cx: &Context) -> Value {
        let did = &self.actors[AGENT].did;
        let mut view = json!({
            "did": did, "handle": AGENT_HANDLE, "email": EMAIL, "active": !self.moderation.agent_deactivated,
            "didDoc": {
                "@context": ["https://www.w3.org/ns/did/v1"],
                "id": did,
                "alsoKnownAs": [format!("at://{AGENT_HANDLE}")],
                "service": [{
                    "id": "#atproto_pds",
                    "type": "AtprotoPersonalDataServer",
                    "serviceEndpoint": format!("http://127.0.0.1:{}", cx.pds_port),
                }],
            },
        });
        if self.moderation.agent_deactivated {
            view["status"] = json!("deactivated");
        }
        view
    }
}
