//! Whether a session can be spent on a platform.

use moltkeeper_actors::{Circuit, PlatformHandle, PlatformView, Result};
use moltkeeper_platforms::{Time, span};
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "state", content = "why", rename_all = "snake_case")]
pub(crate) enum Availability {
    Ready,
    /// It can be read, but not written to.
    ReadOnly(String),
    /// Nothing can be done there.
    Blocked(String),
}

/// Makes no request. Anything but `Ready` is no use to an engage session.
pub(crate) async fn of(link: &PlatformHandle) -> Result<Availability> {
    let (view, standing, now) = (link.view().await?, link.account_status().await?, link.ctx().now());
    let breaker = &view.breaker;
    let last_error = breaker.last_error.as_deref().unwrap_or("no cause recorded");
    if let Some(defunct) = &breaker.defunct {
        return Ok(Availability::Blocked(format!("defunct: {}", defunct.reason)));
    }
    if let Some(opening) = breaker.opening.as_ref().filter(|_| view.circuit == Circuit::Open) {
        return Ok(Availability::Blocked(format!(
            "circuit open for {} more: {last_error}",
            span(now, opening.until)
        )));
    }
    let suspension = standing.suspension.as_ref().filter(|suspension| suspension.until > now);
    Ok(match (&link.spec().missing_setting, suspension) {
        (Some(setting), _) => Availability::ReadOnly(format!("{setting} is not set")),
        (_, Some(suspension)) => {
            Availability::ReadOnly(format!("suspended for {} more", span(now, suspension.until)))
        }
        _ if standing.is_stopped(link.ctx().policy().conduct.max_failed_challenges) => {
            Availability::ReadOnly("writes stopped after failed challenges".into())
        }
        _ if standing.is_refused_everywhere(link.account_key(), now) => {
            Availability::ReadOnly("the platform refuses the account".into())
        }
        _ => Availability::Ready,
    })
}

/// When the next post and the next reply may go, the second with what is left of the day's cap.
pub(crate) fn next_writes(view: &PlatformView, now: Time) -> [String; 2] {
    let when = |next: Option<Time>| next.map_or("now".into(), |at| format!("in {}", span(now, at)));
    let left = view.replies_left.map(|left| format!(" ({left} left today)")).unwrap_or_default();
    [when(view.next_post), when(view.next_reply) + &left]
}
