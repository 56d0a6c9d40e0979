//! Makes every request to a URL that the agent or a peer supplies, such as a cron job's or another agent's
//! server.
//!
//! Make a [`Target`] with [`Target::parse`], then:
//!
//! | To | Call | Session types |
//! |---|---|---|
//! | read from it | [`fetch`] | all, like a read from a platform |
//! | send it something | [`send`] | E, or none |
//! | store it for later | [`check`] | as for sending |
//!
//! Even a read carries words of the agent's choosing, in its URL. So only live mode makes a request, a dry
//! run only checks, and the other modes and a pause refuse.
//!
//! Each runs the secret check and then the address check, which is made again on the addresses that
//! a connection really uses. No redirect is followed and no proxy used; a request has 15 s and its
//! answer 8 MiB. Any other status comes back as a [`Response`]: judge it with `Response::json` or
//! `Response::failure`, and turn their error into a tool's with [`failure`].
//!
//! `linked` fetches the page that a post links to. That is part of sending the post, so it has rules of its own.

pub(crate) mod linked;

use moltkeeper_actors::records::pause;
use moltkeeper_actors::{Ctx, Failure, FailureKind, Mode, Platforms, Result, Vault, readable};
use moltkeeper_platforms::{Error, ErrorKind, Http, Method, Request, Response, Time};
use serde_json::Value;

pub(crate) use crate::addresses::target::Target;
use crate::app::WithApp;
use crate::privacy::egress;

/// GETs `target`, unless this is a dry run.
pub(crate) async fn fetch(ctx: &Ctx, target: &Target) -> Result<Option<Response>> {
    Ok(send(ctx, &Message::new(Method::GET, target)).await?.response)
}

/// Makes every check that sending would, and returns the secret check's warnings.
pub(crate) async fn check(ctx: &Ctx, message: &Message<'_>) -> Result<Vec<String>> {
    Ok(admit(ctx, message).await?.1)
}

pub(crate) async fn send(ctx: &Ctx, message: &Message<'_>) -> Result<Sent> {
    let (http, warnings) = admit(ctx, message).await?;
    // Check for a pause again, since looking up the host in `admit` can take seconds.
    require_no_pause(ctx).await?;
    let response = match ctx.call.mode() {
        Mode::Live => Some(send_in_time(ctx, message.request(http)).await?),
        _ => None,
    };
    Ok(Sent { response, warnings })
}

/// The address check comes last, because looking up a host name sends that name to a name server.
async fn admit<'a>(ctx: &'a Ctx, message: &Message<'_>) -> Result<(&'a Http, Vec<String>)> {
    require_mode(ctx.call.mode())?;
    require_no_pause(ctx).await?;
    let warnings = message.check_secrets(&ctx.vault)?;
    Ok((ctx.app().guard.admit(message.target).await?, warnings))
}

async fn require_no_pause(ctx: &Ctx) -> Result<()> {
    ctx.state.read(pause::current).await?.all.map_or(Ok(()), |pause| Err(pause.refusal()))
}

async fn send_in_time(ctx: &Ctx, request: Request) -> Result<Response> {
    let late = |_| Error::new(ErrorKind::Timeout, "no answer before the call's time was up");
    tokio::time::timeout(ctx.call.time_left(), request.send())
        .await
        .map_err(late)
        .flatten()
        .map_err(|error| failure(&error))
}

/// A request that carries the agent's words, or may change something elsewhere.
pub(crate) struct Message<'a> {
    pub(crate) method: Method,
    pub(crate) target: &'a Target,
    pub(crate) headers: Vec<(&'static str, String)>,
    /// The JSON body.
    pub(crate) payload: Option<Value>,
}

/// What came of [`send`].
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

    /// Each part that carries words, by its name.
    fn parts(&self) -> Vec<(&'static str, String)> {
        let payload = self.payload.as_ref().map(|payload| ("payload", readable(payload)));
        [("url", self.target.url().to_string())]
            .into_iter()
            .chain(self.headers.clone())
            .chain(payload)
            .collect()
    }

    /// The secret check alone.
    pub(crate) fn check_secrets(&self, vault: &Vault) -> Result<Vec<String>> {
        vault.check_outbound(&borrowed(&self.parts()))
    }

    /// Checks the request for keys and private words. It was stored at the time `written`, so private
    /// messages that came later are ignored.
    pub(crate) async fn check_stored(&self, platforms: &Platforms, written: Time) -> Result<()> {
        egress::check_stored(platforms, &borrowed(&self.parts()), written).await.map(drop)
    }

    fn request(&self, http: &Http) -> Request {
        let mut request = http.request(self.method.clone(), self.target.url().clone());
        for (name, value) in &self.headers {
            request = request.header(name, value);
        }
        match &self.payload {
            Some(payload) => request.json(payload),
            None => request,
        }
    }
}

/// A failed request or a refusing answer, as the agent is told of it.
pub(crate) fn failure(error: &Error) -> Failure {
    let cause = match error.kind {
        // Use fixed words, because the error's own message names the redirect's host, which a peer may have
        // chosen.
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
    Err(Failure::not_allowed(format!("nothing is sent to other addresses: {why}")))
}

fn borrowed<'a>(parts: &'a [(&'static str, String)]) -> Vec<(&'static str, &'a str)> {
    parts.iter().map(|(name, text)| (*name, text.as_str())).collect()
}
