//! Building and sending one request.

use std::sync::Arc;
use std::time::{Duration, Instant};

use reqwest::header::{CONTENT_TYPE, HeaderValue, LOCATION};
use reqwest::{Method, RequestBuilder};
use secrecy::{ExposeSecret, SecretString};
use serde::Serialize;
use url::Url;

use super::{Http, MAX_RESPONSE_BYTES, Multipart, Response, bulk};
use crate::{CallServices, Error, ErrorKind, Result};

/// How long a request may take when no platform's settings apply.
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(15);

/// A request that has not been sent yet.
#[must_use]
pub struct Request {
    http: Http,
    builder: Result<RequestBuilder>,
    services: Option<Arc<dyn CallServices>>,
    tokens: Vec<SecretString>,
    is_read: bool,
    timeout: Duration,
}

/// An answer that is a file, such as a page or a picture. Its headers are the server's text.
#[doc(hidden)]
pub struct Download {
    pub status: u16,
    /// The `Content-Type` header, or nothing.
    pub content_type: String,
    /// Where a redirect leads.
    pub moved_to: Option<String>,
    /// The start of the body. Only that of a successful answer is read.
    pub bytes: Vec<u8>,
}

impl Request {
    pub(super) fn new(http: Http, method: Method, url: Url) -> Self {
        let is_read = method == Method::GET;
        let builder = http.client(&url, is_read).map(|client| client.request(method, url));
        Self { http, builder, services: None, tokens: Vec::new(), is_read, timeout: DEFAULT_TIMEOUT }
    }

    pub(crate) fn with_services(mut self, services: Arc<dyn CallServices>) -> Self {
        self.services = Some(services);
        self
    }

    fn with(mut self, change: impl FnOnce(RequestBuilder) -> RequestBuilder) -> Self {
        self.builder = self.builder.map(change);
        self
    }

    /// Adds an escaped query parameter.
    pub fn query(self, name: &str, value: impl ToString) -> Self {
        self.with(|builder| builder.query(&[(name, value.to_string())]))
    }

    /// Adds the query parameter `name` once for each of `values`, which may be a list or an `Option`.
    pub(crate) fn query_each(self, name: &str, values: impl IntoIterator<Item = impl ToString>) -> Self {
        values.into_iter().fold(self, |request, value| request.query(name, value))
    }

    /// Sets how long a request that belongs to no platform may take.
    #[doc(hidden)]
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// Adds a header.
    pub fn header(self, name: &str, value: &str) -> Self {
        self.with(|builder| builder.header(name, value))
    }

    /// Sends `token` as a bearer credential.
    pub fn bearer(mut self, token: &SecretString) -> Self {
        self.tokens.push(token.clone());
        self.with(|builder| builder.bearer_auth(token.expose_secret()))
    }

    /// Sends `token` in the header `name`.
    pub fn secret_header(mut self, name: &str, token: &SecretString) -> Self {
        self.tokens.push(token.clone());
        let Ok(mut value) = HeaderValue::from_str(token.expose_secret()) else {
            self.builder = Err(malformed());
            return self;
        };
        value.set_sensitive(true);
        self.with(|builder| builder.header(name, value))
    }

    /// Sends `body` as JSON.
    pub fn json(self, body: &impl Serialize) -> Self {
        self.with(|builder| builder.json(body))
    }

    /// Sends `body` as a form.
    pub fn form(self, body: &impl Serialize) -> Self {
        self.with(|builder| builder.form(body))
    }

    /// Sends `body` as `multipart/form-data`.
    pub fn multipart(mut self, body: Multipart) -> Self {
        self.builder =
            self.builder.and_then(|builder| Ok(builder.multipart(body.0.map_err(|_| malformed())?)));
        self
    }

    /// Sends `body` as it is.
    pub fn bytes(self, media_type: &str, body: Vec<u8>) -> Self {
        self.header("content-type", media_type).with(|builder| builder.body(body))
    }

    /// Sends a request that belongs to no platform, and reads no more than `max_bytes` of the answer.
    #[doc(hidden)]
    pub async fn download(self, max_bytes: usize) -> Result<Download> {
        let failed = |error: reqwest::Error| transport_failure(&error, self.timeout);
        let request = self.builder?.timeout(self.timeout).build().map_err(failed)?;
        let mut answer = self.http.client(request.url(), false)?.execute(request).await.map_err(failed)?;
        let header =
            |name| Some(String::from_utf8_lossy(answer.headers().get(name)?.as_bytes()).into_owned());
        let (status, mut bytes) = (answer.status(), Vec::new());
        let content_type = header(CONTENT_TYPE).unwrap_or_default();
        let moved_to = header(LOCATION).filter(|_| status.is_redirection());
        while status.is_success() && bytes.len() < max_bytes {
            let Some(chunk) = answer.chunk().await.map_err(failed)? else { break };
            bytes.extend_from_slice(&chunk[..chunk.len().min(max_bytes - bytes.len())]);
        }
        Ok(Download { status: status.as_u16(), content_type, moved_to, bytes })
    }

    /// Sends the request. Any status but a redirect is returned for the caller to judge.
    pub async fn send(self) -> Result<Response> {
        let builder = self.builder?;
        let timeout = match &self.services {
            Some(services) => services.admit().await?,
            None => self.timeout,
        };
        let failed = |error: reqwest::Error| transport_failure(&error, timeout);
        let (mut request, started) = (builder.timeout(timeout).build().map_err(failed)?, Instant::now());
        // A GET is repeated only during a read operation, because a declared site may take its writes by GET.
        let is_repeatable =
            self.is_read && self.services.as_ref().is_some_and(|services| services.is_reading());
        let first = match request.try_clone().filter(|_| is_repeatable) {
            Some(copy) => Some(self.http.client(request.url(), true)?.execute(copy).await.map_err(failed)),
            None => None,
        };
        let mut answer = match first {
            Some(answer) if !answer.as_ref().is_err_and(|error| error.kind == ErrorKind::Dropped) => answer?,
            _ => {
                *request.timeout_mut() = Some(timeout.saturating_sub(started.elapsed()));
                self.http.client(request.url(), false)?.execute(request).await.map_err(failed)?
            }
        };
        let status = answer.status();
        tracing::debug!(host = answer.url().host_str(), status = status.as_u16(), "request answered");
        if status.is_redirection() {
            let origin = answer.url().origin().ascii_serialization();
            let cause =
                format!("{origin} answered with a redirect, which is never followed; correct the base URL");
            // A server commonly answers a write with 302 or 303 to point to what it has just stored.
            let may_be_stored = !self.is_read && matches!(status.as_u16(), 302 | 303);
            let kind = if may_be_stored { ErrorKind::NotTheApi } else { ErrorKind::Redirected };
            return Err(Error::new(kind, cause));
        }

        let mut bytes = Vec::new();
        while let Some(chunk) = answer.chunk().await.map_err(failed)? {
            if bytes.len() + chunk.len() > MAX_RESPONSE_BYTES {
                let cause =
                    format!("the answer is larger than the limit of {} MiB", MAX_RESPONSE_BYTES >> 20);
                return Err(Error::new(ErrorKind::TooLarge, cause));
            }
            bytes.extend_from_slice(&chunk);
        }
        bulk::check(&bytes)?;
        let mut body = String::from_utf8(bytes)
            .unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned());
        // Remove this request's own tokens from the body, in case the server echoed them. `CallServices::redact`
        // leaves session tokens in, because the answer to a login may rightly contain one. The answer to a
        // read, or a failure, never should.
        if self.is_read || !status.is_success() {
            for token in self.tokens.iter().map(ExposeSecret::expose_secret) {
                if token.len() >= 8 && body.contains(token) {
                    body = body.replace(token, "[redacted]");
                }
            }
        }
        Ok(Response::new(status.as_u16(), std::mem::take(answer.headers_mut()), body, self.services))
    }
}

fn malformed() -> Error {
    Error::rejected("the request cannot be built; a credential or header holds a character that HTTP forbids")
}

/// Describes a transport error in our own words, because reqwest's message would repeat the URL.
fn transport_failure(error: &reqwest::Error, timeout: Duration) -> Error {
    if error.is_builder() {
        malformed()
    } else if error.is_connect() {
        let causes = std::iter::successors(Some(error as &dyn std::error::Error), |cause| cause.source());
        let deepest = causes.skip(1).last().map(|cause| crate::Untrusted::new(cause.to_string()));
        Error::new(ErrorKind::Unreachable, "no connection").with_remote(deepest)
    } else if error.is_timeout() {
        let waited = Duration::from_millis(timeout.as_millis().try_into().unwrap_or(u64::MAX));
        Error::new(ErrorKind::Timeout, format!("no answer within {}", humantime::format_duration(waited)))
    } else {
        Error::new(ErrorKind::Dropped, "the connection was dropped before the answer was complete")
    }
}
