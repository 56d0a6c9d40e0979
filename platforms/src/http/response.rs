//! Judging and decoding one answer.

use std::sync::Arc;
use std::time::Duration;

use chrono::{DateTime, TimeDelta, Utc};
use reqwest::header::HeaderMap;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_with::{DefaultOnError, OneOrMany, serde_as};

use crate::{Error, ErrorKind, Host, Result, Time, Untrusted, later};

/// The longest wait that a rate-limit header is believed about.
const MAX_HEADER_WAIT: Duration = Duration::from_secs(7 * 86_400);
/// A `Date` header is cut to the second and takes time to arrive, so a difference up to this is none.
const SAME_CLOCK: TimeDelta = TimeDelta::seconds(30);

/// A complete answer.
pub struct Response {
    status: u16,
    retry_at: Option<Time>,
    lead: TimeDelta,
    body: String,
    host: Option<Arc<dyn Host>>,
}

/// The fields in which APIs explain a failure.
#[serde_as]
#[derive(Deserialize, Default)]
#[serde(default)]
struct Complaint {
    #[serde_as(as = "DefaultOnError")]
    success: Option<bool>,
    #[serde_as(as = "DefaultOnError<OneOrMany<_>>")]
    message: Vec<String>,
    #[serde_as(as = "DefaultOnError")]
    error: Option<String>,
    #[serde_as(as = "DefaultOnError")]
    hint: Option<String>,
}

impl Response {
    pub(super) fn new(status: u16, headers: &HeaderMap, body: String, host: Option<Arc<dyn Host>>) -> Self {
        let now = host.as_ref().map_or_else(Utc::now, |host| host.now());
        let server_time = server_time(headers);
        // The server names moments by its own clock, and we wait by ours.
        let lead =
            server_time.map(|theirs| now - theirs).filter(|lead| lead.abs() > SAME_CLOCK).unwrap_or_default();
        let by_our_clock = |moment: Time| {
            let moment = moment.checked_add_signed(lead).unwrap_or(moment);
            moment.min(later(now, MAX_HEADER_WAIT))
        };
        let spent_until = budget_spent_until(headers).map(by_our_clock);
        let retry_at = retry_after(headers, now, by_our_clock).max(spent_until);
        let Some(host) = host else {
            return Self { status, retry_at, lead, body, host: None };
        };
        if let Some(server_time) = server_time {
            host.saw_server_time(server_time);
        }
        if let Some(until) = spent_until {
            host.exhausted(until);
        }
        Self { status, retry_at, lead, body: host.redact(body), host: Some(host) }
    }

    /// The HTTP status.
    pub fn status(&self) -> u16 {
        self.status
    }

    /// How far our clock is ahead of the server's. Add it to a moment that the answer names.
    pub(crate) fn lead(&self) -> TimeDelta {
        self.lead
    }

    /// The body as JSON whatever the status, for reading the details of an error.
    pub fn peek<T: DeserializeOwned>(&self) -> Option<T> {
        serde_json::from_str(&self.body).ok()
    }

    /// The failure that this answer reports: any status but 2xx, or `"success": false`.
    pub fn failure(&self) -> Option<Error> {
        let ok = (200..300).contains(&self.status);
        // Looking for the words first spares most answers a second parse.
        if ok && !self.body.contains("\"success\":false") && !self.body.contains("\"success\": false") {
            return None;
        }
        let complaint = self.peek::<Complaint>();
        let status = self.status;
        let (kind, cause) = match (status, &complaint) {
            (200..300, Some(Complaint { success: Some(false), .. })) => {
                (ErrorKind::Rejected, "the server refused it")
            }
            (200..300, _) => return None,
            (401, _) => (ErrorKind::BadKey, "the credential was rejected"),
            (403, None) => (
                ErrorKind::CdnBlocked,
                "a CDN or firewall in front of the API refused the request; the key is not at fault",
            ),
            (404 | 410, Some(_)) => (ErrorKind::NotFound, "not found"),
            (404 | 410, None) => (ErrorKind::Rejected, "the server has no such route; check the base URL"),
            (429, _) => (ErrorKind::RateLimited, "the server's rate limit was reached"),
            (408 | 500.., _) => (ErrorKind::ServerError, "the server failed"),
            _ => (ErrorKind::Rejected, "the server refused it"),
        };
        let said = complaint.map(|complaint| {
            let mut parts = complaint.message;
            if parts.is_empty() {
                parts.extend(complaint.error);
            }
            parts.extend(complaint.hint);
            Untrusted::new(parts.join("; ")).shortened(1_000)
        });
        let until = self.retry_at.filter(|_| kind == ErrorKind::RateLimited);
        Some(Error::new(kind, format!("{cause} (HTTP {status})")).with_remote(said).with_until(until))
    }

    /// The body of a successful answer as JSON. An empty body reads as `null`.
    pub fn json<T: DeserializeOwned>(&self) -> Result<T> {
        if let Some(failure) = self.failure() {
            return Err(failure);
        }
        let body = if self.body.trim().is_empty() { "null" } else { &self.body };
        let value = serde_json::from_str(body).map_err(|error| self.undecodable(&error))?;
        if let Some(host) = &self.host {
            host.succeeded();
        }
        Ok(value)
    }

    fn undecodable(&self, error: &serde_json::Error) -> Error {
        let detail = error.to_string();
        // serde_json gives its depth limit no category of its own.
        if detail.starts_with("recursion limit exceeded") {
            return Error::new(
                ErrorKind::TooLarge,
                "the answer is nested deeper than the limit of 128 levels",
            );
        }
        let cause = format!(
            "HTTP {} came with something other than the API's answer, such as a parked page",
            self.status
        );
        Error::new(ErrorKind::NotTheApi, cause).with_remote(error.is_data().then(|| Untrusted::new(detail)))
    }
}

fn header<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    Some(headers.get(name)?.to_str().ok()?.trim())
}

/// What the server's clock reads. A cache keeps an answer's `Date`, and says in `Age` for how long.
fn server_time(headers: &HeaderMap) -> Option<Time> {
    let date = DateTime::parse_from_rfc2822(header(headers, "date")?).ok()?.to_utc();
    let age = header(headers, "age").and_then(|seconds| seconds.parse().ok()).unwrap_or(0);
    Some(later(date, Duration::from_secs(age)))
}

/// `Retry-After` is a delay in seconds or an HTTP date.
fn retry_after(headers: &HeaderMap, now: Time, by_our_clock: impl Fn(Time) -> Time) -> Option<Time> {
    let value = header(headers, "retry-after")?;
    let until = match value.parse() {
        Ok(seconds) => later(now, Duration::from_secs(seconds)),
        Err(_) => by_our_clock(DateTime::parse_from_rfc2822(value).ok()?.to_utc()),
    };
    Some(until.min(later(now, MAX_HEADER_WAIT)))
}

/// The reset headers hold Unix seconds, not a delay.
fn budget_spent_until(headers: &HeaderMap) -> Option<Time> {
    ["x-ratelimit", "ratelimit"].iter().find_map(|prefix| {
        header(headers, &format!("{prefix}-remaining")).filter(|left| *left == "0")?;
        DateTime::from_timestamp(header(headers, &format!("{prefix}-reset"))?.parse().ok()?, 0)
    })
}
