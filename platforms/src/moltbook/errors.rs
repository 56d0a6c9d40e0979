//! Telling Moltbook's failures apart. Several share a status and differ only in their wording.

use std::time::Duration;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_with::apply;

use super::prose;
use crate::lenient::{Number, Stamp, or_none};
use crate::{Error, ErrorKind, Response, Result, Time, later};

pub(super) const UNCLAIMED: &str = "the account's owner has to claim it on Moltbook";

#[apply(Option => #[serde(default, deserialize_with = "or_none")])]
#[derive(Deserialize, Default)]
struct Waits {
    retry_after_seconds: Option<Number>,
    retry_after_minutes: Option<Number>,
    reset_at: Option<Stamp>,
    daily_remaining: Option<Number>,
}

/// The body of a successful answer.
pub(super) fn decode<T: DeserializeOwned>(response: &Response, now: Time) -> Result<T> {
    response.json().map_err(|error| refine(error, response, now))
}

/// As [`decode`], for the answer to a new post or comment, which have cooldowns of their own.
pub(super) fn decode_created<T: DeserializeOwned>(response: &Response, now: Time) -> Result<T> {
    decode(response, now).map_err(|error| {
        let waits: Waits = response.peek().unwrap_or_default();
        let is_cooldown = waits.retry_after_minutes.is_some()
            || waits.daily_remaining.is_some()
            || says(&error, &["post", "comment"]);
        if error.kind == ErrorKind::RateLimited && is_cooldown {
            return error.recast(ErrorKind::Cooldown, "the server's cooldown has not ended");
        }
        error
    })
}

/// Whether the server's words hold one of `phrases`, which are in lower case.
pub(super) fn says(error: &Error, phrases: &[&str]) -> bool {
    let said = error.said().to_lowercase();
    phrases.iter().any(|phrase| said.contains(phrase))
}

fn refine(error: Error, response: &Response, now: Time) -> Error {
    const SUSPENDED: &[&str] = &["suspended", "suspension", "account is banned", "agent is banned"];
    let by_our_clock = |moment: Time| moment.checked_add_signed(response.lead());
    match response.status() {
        401 | 403 if says(&error, SUSPENDED) => {
            let until = prose::suspension_end(error.said(), now - response.lead()).and_then(by_our_clock);
            error.recast(ErrorKind::Suspended, "the account is suspended").with_until(until)
        }
        401 | 403 if says(&error, &["claimed", "pending_claim"]) => {
            error.recast(ErrorKind::Unclaimed, UNCLAIMED)
        }
        403 if says(&error, &["dashboard", "connect-account"]) => {
            error.recast(ErrorKind::Unclaimed, "the account's owner has to finish Moltbook's dashboard setup")
        }
        404 if says(&error, &["cannot get /", "cannot post /", "cannot patch /", "cannot delete /"]) => {
            error.recast(ErrorKind::Rejected, "the server has no such route; check the base URL")
        }
        429 => {
            let waits: Waits = response.peek().unwrap_or_default();
            let after = |seconds: f64| Some(later(now, Duration::try_from_secs_f64(seconds).ok()?));
            let in_prose = prose::wait_end(error.said(), now);
            error
                .with_until(waits.retry_after_seconds.and_then(|seconds| after(seconds.0)))
                .with_until(waits.retry_after_minutes.and_then(|minutes| after(minutes.0 * 60.0)))
                .with_until(waits.reset_at.and_then(|stamp| by_our_clock(stamp.0)))
                .with_until(in_prose)
        }
        _ => error,
    }
}
