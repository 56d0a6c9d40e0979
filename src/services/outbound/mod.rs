//! The one way out for a URL that the agent or a peer supplies.
//!
//! Make a [`Target`] with [`Target::parse`], then:
//!
//! | To | Call | Modes |
//! |---|---|---|
//! | read from it | [`Outbound::fetch`] | all, like a read from a platform |
//! | send it something | [`Outbound::send`] | live sends, dry-run only checks, the others and a pause refuse |
//! | store it for later | [`Outbound::check`] | as for sending |
//!
//! Each runs the secret check and then the address check, which is made again on the addresses that
//! a connection really uses. No redirect is followed and no proxy used; a request has 15 s and its
//! answer 8 MiB. Any other status comes back as a [`Response`]: judge it with `Response::json` or
//! `Response::failure`, and turn their error into a tool's with [`failure`].

mod guard;
mod ranges;
mod target;

use moltkeeper_actors::records::pause;
use moltkeeper_actors::{CallInfo, Failure, FailureKind, Mode, Result, State, Vault};
use moltkeeper_platforms::{Error, ErrorKind, Http, Method, Request, Response};
use percent_encoding::percent_decode_str;
use serde_json::Value;

pub(crate) use guard::Guard;
pub(crate) use target::Target;

/// The handles that one call needs to reach such a URL.
#[derive(Clone, Copy)]
pub(crate) struct Outbound<'a> {
    pub(crate) guard: &'a Guard,
    pub(crate) vault: &'a Vault,
    pub(crate) call: &'a CallInfo,
    pub(crate) state: &'a State,
}

impl Outbound<'_> {
    /// GETs `target`.
    pub(crate) async fn fetch(&self, target: &Target) -> Result<Response> {
        let message = Message::new(Method::GET, target);
        let (http, _) = self.admit(&message).await?;
        self.send_in_time(message.request(http)).await
    }

    /// Makes every check that sending would, and returns the secret check's warnings.
    pub(crate) async fn check(&self, message: &Message<'_>) -> Result<Vec<String>> {
        require_mode(self.call.mode())?;
        Ok(self.admit(message).await?.1)
    }

    pub(crate) async fn send(&self, message: &Message<'_>) -> Result<Sent> {
        require_mode(self.call.mode())?;
        if let Some(pause) = self.state.read(pause::current).await?.all {
            return Err(pause.refusal());
        }
        let (http, warnings) = self.admit(message).await?;
        let response = match self.call.mode() {
            Mode::Live => Some(self.send_in_time(message.request(http)).await?),
            _ => None,
        };
        Ok(Sent { response, warnings })
    }

    /// The secret check comes first, because looking up a host name sends that name to a name server.
    async fn admit(&self, message: &Message<'_>) -> Result<(&Http, Vec<String>)> {
        let warnings = message.check_secrets(self.vault)?;
        Ok((self.guard.admit(message.target).await?, warnings))
    }

    async fn send_in_time(&self, request: Request) -> Result<Response> {
        let late = |_| Error::new(ErrorKind::Timeout, "no answer before the call's time was up");
        tokio::time::timeout(self.call.time_left(), request.send())
            .await
            .map_err(late)
            .flatten()
            .map_err(|error| failure(&error))
    }
}

/// A request that carries the agent's words, or may change something elsewhere.
pub(crate) struct Message<'a> {
    pub(crate) method: Method,
    pub(crate) target: &'a Target,
    pub(crate) headers: Vec<(&'static str, String)>,
    /// The JSON body.
    pub(crate) payload: Option<&'a Value>,
}

/// What came of [`Outbound::send`].
pub(crate) struct Sent {
    /// `None` in dry-run mode, in which nothing left.
    pub(crate) response: Option<Response>,
    /// What the secret check suspects, for the agent to read.
    pub(crate) warnings: Vec<String>,
}

impl<'a> Message<'a> {
    pub(crate) fn new(method: Method, target: &'a Target) -> Self {
        Self { method, target, headers: Vec::new(), payload: None }
    }

    /// Looks at each part as it is sent and as its receiver will decode it.
    pub(crate) fn check_secrets(&self, vault: &Vault) -> Result<Vec<String>> {
        let url = self.target.url().as_str();
        let mut parts = vec![("url", url)];
        parts.extend(self.headers.iter().map(|(name, value)| (*name, value.as_str())));
        let with_decoded =
            |(name, text)| (name, format!("{text}\n{}", percent_decode_str(text).decode_utf8_lossy()));
        let mut fields: Vec<(&str, String)> = parts.into_iter().map(with_decoded).collect();
        fields.extend(self.payload.map(|payload| ("payload", readable(payload))));
        vault.check_outbound(&fields.iter().map(|(name, text)| (*name, text.as_str())).collect::<Vec<_>>())
    }

    fn request(&self, http: &Http) -> Request {
        let mut request = http.request(self.method.clone(), self.target.url().clone());
        for (name, value) in &self.headers {
            request = request.header(name, value);
        }
        match self.payload {
            Some(payload) => request.json(payload),
            None => request,
        }
    }
}

/// A failed request or a refusing answer, as the agent is told of it.
pub(crate) fn failure(error: &Error) -> Failure {
    let cause = match error.kind {
        // The error's own message names the host, which a peer may have chosen.
        ErrorKind::Redirected => {
            "the answer is a redirect, which is never followed; use the final URL".into()
        }
        _ => error.to_string(),
    };
    Failure::new(FailureKind::Platform(error.kind), cause).until(error.until)
}

fn require_mode(mode: Mode) -> Result<()> {
    let why = match mode {
        Mode::Live | Mode::DryRun => return Ok(()),
        Mode::Approve => "the mode is approve, and the operator can approve only writes to platforms",
        _ => "the mode is read-only",
    };
    Err(Failure::new(FailureKind::NotAllowed, format!("nothing is sent to other addresses: {why}")))
}

/// `value` for the secret check: as JSON, then each of its strings without JSON's escapes.
pub(crate) fn readable(value: &Value) -> String {
    let mut text = value.to_string();
    append_strings(value, &mut text);
    text
}

fn append_strings(value: &Value, text: &mut String) {
    match value {
        Value::String(string) => text.extend(["\n", string]),
        Value::Array(items) => items.iter().for_each(|item| append_strings(item, text)),
        Value::Object(fields) => {
            text.extend(fields.keys().flat_map(|key| ["\n", key]));
            fields.values().for_each(|field| append_strings(field, text));
        }
        _ => {}
    }
}
