//! Judging and decoding one answer.

use std::sync::Arc;
use std::time::Duration;

use chrono::{DateTime, TimeDelta, Utc};
use reqwest::header::HeaderMap;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_with::{DefaultOnError, OneOrMany, serde_as};

use crate::{CallServices, Error, ErrorKind, Result, Time, Untrusted, later};

/// The longest wait that is accepted from a rate-limit header. A longer one is cut to this.
const MAX_HEADER_WAIT: Duration = Duration::from_secs(7 * 86_400);
/// A number in a rate-limit header that is at least this large (a date in 2001) is a Unix time. A smaller one
/// is a delay in seconds.
const FIRST_UNIX_SECOND: f64 = 1e9;
/// A difference between our clock and the server's up to this size is ignored, since a `Date` header is
/// rounded down to the second and takes time to arrive.
const SAME_CLOCK: TimeDelta = TimeDelta::seconds(30);

/// A complete answer.
pub struct Response {
    status: u16,
    headers: HeaderMap,
    retry_at: Option<Time>,
    lead: TimeDelta,
    body: String,
    services: Option<Arc<dyn CallServices>>,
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
    pub(super) fn new(
        status: u16,
        headers: HeaderMap,
        mut body: String,
        services: Option<Arc<dyn CallServices>>,
    ) -> Self {
        let now = services.as_ref().map_or_else(Utc::now, |services| services.now());
        let server_time = server_time(&headers);
        // The server gives times by its own clock and we wait by ours, so correct them by the difference.
        let lead =
            server_time.map(|theirs| now - theirs).filter(|lead| lead.abs() > SAME_CLOCK).unwrap_or_default();
        let by_our_clock = |moment: Time| {
            let moment = moment.checked_add_signed(lead).unwrap_or(moment);
            moment.min(later(now, MAX_HEADER_WAIT))
        };
        let spent_until = budget_spent_until(&headers, status, now, by_our_clock);
        let retry_after = header(&headers, "retry-after").and_then(|value| moment(value, now, by_our_clock));
        let retry_at = retry_after.max(spent_until);
        if let Some(services) = &services {
            if let Some(server_time) = server_time {
                services.saw_server_time(server_time);
            }
            if let Some(until) = spent_until {
                services.exhausted(until);
            }
            body = services.redact(body);
        }
        Self { status, headers, retry_at, lead, body, services }
    }

    /// The HTTP status.
    pub fn status(&self) -> u16 {
        self.status
    }

    /// The value of the header `name`. It is the server's text, so never put it in a result or an error's cause.
    pub fn header(&self, name: &str) -> Option<&str> {
        header(&self.headers, name)
    }

    /// What the server's clock read, if it said.
    pub fn date(&self) -> Option<Time> {
        server_time(&self.headers)
    }

    /// The query parameters of the next page's address in the `Link` header, if there is one. Add them to a
    /// request to your own route. The address itself is not returned, because the server could use it to send
    /// your credential anywhere.
    pub fn next_page(&self) -> Option<Vec<(String, String)>> {
        let links = self.headers.get_all("link").iter().filter_map(|value| value.to_str().ok());
        let next =
            links.filter_map(|links| parse_link_header::parse_with_rel(links).ok()?.remove("next")).next()?;
        Some(next.uri.query_pairs().into_owned().collect())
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
            // GitHub and others report a rate limit as a 403 with a header that says when to retry.
            (403, _) if self.retry_at.is_some() => {
                (ErrorKind::RateLimited, "the server's rate limit was reached")
            }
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
        if let Some(services) = &self.services {
            services.succeeded();
        }
        Ok(value)
    }

    fn undecodable(&self, error: &serde_json::Error) -> Error {
        let detail = error.to_string();
        // serde_json gives its depth limit no category of its own.
        if detail.starts_with("recursion limit exceeded") {
            let cause = "the answer is nested deeper than the limit of 128 levels";
            return Error::new(ErrorKind::TooLarge, cause);
        }
        let status = self.status;
        let cause =
            format!("HTTP {status} came with something other than the API's answer, such as a parked page");
        Error::new(ErrorKind::NotTheApi, cause).with_remote(error.is_data().then(|| Untrusted::new(detail)))
    }
}

fn header<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    Some(headers.get(name)?.to_str().ok()?.trim())
}

/// The time on the server's clock. A cached response keeps its original `Date`, so the `Age` header is added.
fn server_time(headers: &HeaderMap) -> Option<Time> {
    let date = DateTime::parse_from_rfc2822(header(headers, "date")?).ok()?.to_utc();
    let age = header(headers, "age").and_then(|seconds| seconds.parse().ok()).unwrap_or(0);
    Some(later(date, Duration::from_secs(age)))
}

/// The moment that a rate-limit header names: as a delay in seconds, as Unix seconds or milliseconds,
/// or as a date in the form of ISO 8601 or of HTTP.
fn moment(value: &str, now: Time, by_our_clock: impl Fn(Time) -> Time) -> Option<Time> {
    let named = match value.parse::<f64>() {
        Ok(delay) if delay < FIRST_UNIX_SECOND => {
            return Some(later(now, Duration::try_from_secs_f64(delay).ok()?.min(MAX_HEADER_WAIT)));
        }
        Ok(unix) => {
            let millis = if unix < FIRST_UNIX_SECOND * 1e3 { unix * 1e3 } else { unix };
            DateTime::from_timestamp_millis(millis as i64)?
        }
        Err(_) => value.parse().or_else(|_| DateTime::parse_from_rfc2822(value)).ok()?.to_utc(),
    };
    Some(by_our_clock(named))
}

/// When the rate limit resets, if the response shows that it is used up.
fn budget_spent_until(
    headers: &HeaderMap,
    status: u16,
    now: Time,
    by_our_clock: impl Fn(Time) -> Time,
) -> Option<Time> {
    ["x-ratelimit", "ratelimit"].iter().find_map(|prefix| {
        let is_spent =
            header(headers, &format!("{prefix}-remaining")).map_or(status == 429, |left| left == "0");
        moment(header(headers, &format!("{prefix}-reset")).filter(|_| is_spent)?, now, &by_our_clock)
    })
}
