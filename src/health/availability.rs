//! Whether a platform is ready for the agent to read and write, and if not, why.

use chrono::TimeDelta;
use moltkeeper_actors::records::pause::{self, Pause};
use moltkeeper_actors::{Circuit, PlatformHandle, Platforms, Result, State};
use moltkeeper_platforms::{Time, span};
use serde::Serialize;

/// A rate limit makes a platform read-only only if it lasts longer than this. A shorter one may end within
/// the session, and is shown as the time of the next post and reply.
const SESSION_LENGTH: TimeDelta = TimeDelta::hours(1);

/// What can be done on a platform.
#[derive(PartialEq, Serialize)]
#[serde(tag = "availability", content = "obstacle", rename_all = "snake_case")]
pub(crate) enum Availability {
    Ready,
    /// It can be read, but not written to.
    ReadOnly(Obstacle),
    /// Nothing can be done there.
    Blocked(Obstacle),
}

/// Why a platform is not ready.
#[derive(PartialEq, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub(crate) enum Obstacle {
    Defunct { reason: String },
    CircuitOpen { until: Time, last_error: Option<String> },
    MissingSetting { setting: String },
    Paused(Pause),
    Suspended { until: Time },
    FailedChallenges,
    AccountRefused,
    UnknownWrites { count: usize },
    WritesHeld { until: Time },
}

/// The platform's availability, found without any request. An engage session needs it to be `Ready`.
pub(crate) async fn of(platform: &PlatformHandle) -> Result<Availability> {
    let (view, account, now) = (platform.view().await?, platform.account_status().await?, platform.now());
    if let Some(defunct) = view.breaker.defunct {
        return Ok(Availability::Blocked(Obstacle::Defunct { reason: defunct.reason }));
    }
    if let Some(opening) = view.breaker.opening.filter(|_| view.circuit == Circuit::Open) {
        let last_error = view.breaker.last_error;
        return Ok(Availability::Blocked(Obstacle::CircuitOpen { until: opening.until, last_error }));
    }
    if let Some(pause) = platform.pause().await? {
        return Ok(Availability::ReadOnly(Obstacle::Paused(pause)));
    }
    let suspension = account.suspension.as_ref().filter(|suspension| suspension.until > now);
    let obstacle = match (&platform.spec().missing_setting, suspension) {
        (Some(setting), _) => Obstacle::MissingSetting { setting: setting.to_string() },
        (_, Some(suspension)) => Obstacle::Suspended { until: suspension.until },
        _ if platform.writes_stopped(&account) => Obstacle::FailedChallenges,
        _ if account.is_refused_everywhere(platform.account_key(), now) => Obstacle::AccountRefused,
        _ => match (platform.unknown_writes(&account).await?, view.write_hold) {
            (Some(unknown), _) => Obstacle::UnknownWrites { count: unknown.entries.len() },
            (None, Some(hold)) if hold.until - now > SESSION_LENGTH => {
                Obstacle::WritesHeld { until: hold.until }
            }
            _ => return Ok(Availability::Ready),
        },
    };
    Ok(Availability::ReadOnly(obstacle))
}

/// Whether the platform is ready, and the day's replies there are not used up.
pub(crate) async fn takes_replies(platform: &PlatformHandle) -> Result<bool> {
    Ok(of(platform).await? == Availability::Ready && platform.view().await?.replies_left != Some(0))
}

impl Obstacle {
    /// The obstacle in a few words. The wording lives here because the rotation stores it with a session.
    pub(crate) fn describe(&self, now: Time) -> String {
        match self {
            Self::Defunct { reason } => format!("defunct: {reason}"),
            Self::CircuitOpen { until, last_error } => {
                let cause = last_error.as_deref().unwrap_or("no cause recorded");
                format!("circuit open for {} more: {cause}", span(now, *until))
            }
            Self::MissingSetting { setting } => format!("{setting} is not set"),
            Self::Paused(pause) => pause.to_string(),
            Self::Suspended { until } => format!("suspended for {} more", span(now, *until)),
            Self::FailedChallenges => "writes stopped after failed challenges".into(),
            Self::AccountRefused => "the platform refuses the account".into(),
            Self::UnknownWrites { count } => {
                format!("posts and comments are stopped until writes of unknown outcome are settled: {count}")
            }
            Self::WritesHeld { until } => format!("rate limited: no writes for {} more", span(now, *until)),
        }
    }
}

/// The operator's pause, if it leaves nowhere to write: either everything is paused, or each platform that
/// has credentials is.
pub(crate) async fn total_pause(state: &State, platforms: &Platforms) -> Result<Option<Pause>> {
    let pauses = state.read(pause::current).await?;
    let writable = platforms.all().into_iter().filter(|platform| platform.spec().missing_setting.is_none());
    let each: Option<Vec<_>> =
        writable.map(|platform| pauses.platforms.get(platform.id()).cloned()).collect();
    Ok(pauses.all.or(each.and_then(|mut each| each.pop())))
}
