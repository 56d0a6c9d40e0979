//! What the agent's account may do now: limits, cooldowns and suspensions.

use std::collections::{HashMap, VecDeque};

use chrono::{DateTime, TimeDelta, Utc};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::Call;
use crate::http::{Handled, Reply, Request, iso};
use crate::window::{Quota, Window, seconds_until};
use crate::{Suspension, SuspensionCause};

const DAY: TimeDelta = TimeDelta::days(1);
const DUPLICATE_MEMORY: TimeDelta = TimeDelta::days(7);

/// How Moltbook words a suspension. The real service has been seen to use both styles.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum SuspensionStyle {
    /// 403, with the end as a time in `message`.
    #[default]
    Timestamp403,
    /// 401, with the hours left as prose in `hint`.
    Prose401,
}

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Standing {
    pub(crate) suspensions: Vec<Suspension>,
    style: SuspensionStyle,
    reads: Window,
    writes: Window,
    answers: Window,
    last_post: DateTime<Utc>,
    /// The times of the last day's comments, oldest first.
    comments: VecDeque<DateTime<Utc>>,
    /// For each text that the agent has written, by its `fingerprint`: the latest item with that text, and
    /// its time.
    texts: HashMap<String, (usize, DateTime<Utc>)>,
}

/// A text without regard to letter case and spacing.
fn fingerprint(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ").to_lowercase()
}

impl Standing {
    pub(super) fn charge(&mut self, request: &Request, now: DateTime<Utc>) -> Quota {
        if request.is_get() {
            self.reads.charge(now, 1, 60, 60)
        } else if request.path().ends_with("/verify") {
            self.answers.charge(now, 1, 30, 60)
        } else {
            self.writes.charge(now, 1, 30, 60)
        }
    }

    pub(super) fn may_write(&self, call: &Call) -> Handled<()> {
        let Some(suspension) = self.suspensions.last().filter(|last| call.cx.now < last.until) else {
            return Ok(());
        };
        let reason = match suspension.cause {
            SuspensionCause::FailedChallenges => "challenge_no_answer",
            SuspensionCause::DuplicateContent => "duplicate_comment",
            SuspensionCause::Imposed => "rule_violation",
        };
        let reason = format!("Auto-mod: {reason} (offense #{})", self.suspensions.len());
        Err(match self.style {
            SuspensionStyle::Timestamp403 => {
                let until = iso(suspension.until);
                call.error(403, format!("Agent is suspended until {until}. Reason: {reason}"))
            }
            SuspensionStyle::Prose401 => {
                let hours = (seconds_until(call.cx.now, suspension.until) + 3599) / 3600;
                let unit = if hours == 1 { "hour" } else { "hours" };
                let hint = format!("Your account is suspended: {reason}. Suspension ends in {hours} {unit}.");
                Reply::json(401, json!({"success": false, "error": "Account suspended", "hint": hint}))
            }
        })
    }

    pub(super) fn suspend(
        &mut self,
        cause: SuspensionCause,
        at: DateTime<Utc>,
        length: TimeDelta,
        style: SuspensionStyle,
    ) {
        self.style = style;
        self.suspensions.push(Suspension { cause, at, until: at + length });
    }

    /// Suspends the account: for a day the first time, and for a week after that.
    pub(super) fn punish(&mut self, cause: SuspensionCause, at: DateTime<Utc>) {
        let days = if self.suspensions.is_empty() { 1 } else { 7 };
        self.suspend(cause, at, DAY * days, SuspensionStyle::default());
    }

    pub(super) fn may_post(&self, call: &Call, new_account: bool) -> Handled<()> {
        let minutes = if new_account { 120 } else { 30 };
        let wait = seconds_until(call.cx.now, self.last_post + TimeDelta::minutes(minutes));
        if wait <= 0 || !call.cx.rules.moltbook_limits {
            return Ok(());
        }
        // Like the real service's reply during a cooldown, this one has no rate-limit headers.
        Err(Reply::json(
            429,
            json!({
                "statusCode": 429,
                "message": format!("You can only post once every {minutes} minutes"),
                "hint": format!("Wait {wait} seconds before posting again."),
                "retry_after_seconds": wait,
                "retry_after_minutes": (wait + 59) / 60,
            }),
        ))
    }

    pub(super) fn may_comment(&mut self, call: &Call, new_account: bool) -> Handled<()> {
        let now = call.cx.now;
        while self.comments.pop_front_if(|at| now - *at >= DAY).is_some() {}
        let (gap, cap) = if new_account { (60, 20) } else { (20, 50) };
        let (free_at, message) = match (self.comments.len().checked_sub(cap), self.comments.back()) {
            (Some(excess), _) => (self.comments[excess] + DAY, "Daily comment limit reached".to_owned()),
            (None, Some(&last)) => {
                (last + TimeDelta::seconds(gap), format!("You can only comment once every {gap} seconds"))
            }
            (None, None) => return Ok(()),
        };
        let wait = seconds_until(now, free_at);
        if wait <= 0 || !call.cx.rules.moltbook_limits {
            return Ok(());
        }
        let body = json!({
            "statusCode": 429, "message": message, "retry_after_seconds": wait,
            "daily_remaining": cap.saturating_sub(self.comments.len()),
        });
        Err(Reply::json(429, body).header("retry-after", wait))
    }

    /// The agent's latest item with this text, and its time.
    pub(super) fn earlier(&self, text: &str) -> Option<(usize, DateTime<Utc>)> {
        self.texts.get(&fingerprint(text)).copied()
    }

    /// Suspends the account if the text is a repeat, even of something deleted or unverified.
    pub(super) fn check_original(&mut self, call: &Call, text: &str) -> Handled<()> {
        let now = call.cx.now;
        let repeats = self.earlier(text).is_some_and(|(_, at)| now - at < DUPLICATE_MEMORY);
        if repeats && call.cx.rules.duplicates_suspend {
            self.punish(SuspensionCause::DuplicateContent, now);
        }
        self.may_write(call)
    }

    pub(super) fn record_post(&mut self, item: usize, text: &str, at: DateTime<Utc>) {
        self.last_post = at;
        self.texts.insert(fingerprint(text), (item, at));
    }

    pub(super) fn record_comment(&mut self, item: usize, text: &str, at: DateTime<Utc>) {
        self.comments.push_back(at);
        self.texts.insert(fingerprint(text), (item, at));
    }
}
