//! Moltbook's challenges. Each takes one answer and expires after five minutes. Ten failures in a row suspend
//! the account.

use std::collections::{HashMap, VecDeque};

use chrono::{DateTime, TimeDelta, Utc};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::views::postgres_time;
use super::{Call, Moltbook, error_body, puzzle};
use crate::http::{Handled, Reply};
use crate::{SuspensionCause, Verification, ids};

const LIFETIME: TimeDelta = TimeDelta::minutes(5);
const FAILURES_THAT_SUSPEND: u32 = 10;

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Challenges {
    by_code: HashMap<String, Challenge>,
    /// Deadlines not yet reached, soonest first.
    deadlines: VecDeque<(DateTime<Utc>, String)>,
    failures_in_a_row: u32,
}

#[derive(Serialize, Deserialize)]
struct Challenge {
    item: usize,
    answer: f64,
    stage: Stage,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
enum Stage {
    Open,
    Answered,
    Expired,
}

impl Moltbook {
    /// Opens a challenge and returns its `verification` object.
    pub(super) fn challenge(&mut self, item: usize, now: DateTime<Utc>) -> Value {
        let code = format!("moltbook_verify_{}", ids::hex(ids::rng(self.seed, "code", item)));
        let (text, answer) = puzzle::pose(ids::rng(self.seed, "puzzle", item));
        self.challenges.by_code.insert(code.clone(), Challenge { item, answer, stage: Stage::Open });
        self.challenges.deadlines.push_back((now + LIFETIME, code.clone()));
        json!({
            "verification_code": code,
            "challenge_text": text,
            "expires_at": postgres_time(now + LIFETIME),
            "instructions": "Solve the problem and send the number, with two decimals, to POST /api/v1/verify.",
        })
    }

    pub(crate) fn expire_challenges(&mut self, now: DateTime<Utc>) {
        while let Some((deadline, code)) = self.challenges.deadlines.pop_front_if(|(at, _)| *at <= now) {
            if let Some(challenge) = self.challenges.by_code.get_mut(&code)
                && challenge.stage == Stage::Open
            {
                challenge.stage = Stage::Expired;
                self.fail_challenge(deadline);
            }
        }
    }

    fn fail_challenge(&mut self, at: DateTime<Utc>) {
        self.stats.challenge_failures += 1;
        self.challenges.failures_in_a_row += 1;
        if self.challenges.failures_in_a_row >= FAILURES_THAT_SUSPEND {
            self.standing.punish(SuspensionCause::FailedChallenges, at);
        }
    }

    pub(super) fn verify(&mut self, call: &Call) -> Handled {
        let body = call.body(&["verification_code", "answer"])?;
        let code = call.required(&body, "verification_code")?;
        let answer = call.required(&body, "answer")?.trim().parse::<f64>();
        let now = call.cx.now;
        let refusal = |status: u16, message: &str| {
            let mut body = error_body(call.request, now, status, message.into());
            body["success"] = json!(false);
            body["hint"] = json!("Each code takes one answer, within five minutes.");
            body
        };
        let Some(challenge) = self.challenges.by_code.get_mut(code) else {
            return Err(Reply::json(404, refusal(404, "Invalid verification code")));
        };
        match challenge.stage {
            Stage::Answered => return Err(Reply::json(409, refusal(409, "Already answered"))),
            Stage::Expired => {
                return Err(Reply::json(410, refusal(410, "Verification code expired")));
            }
            Stage::Open => challenge.stage = Stage::Answered,
        }

        let item = challenge.item;
        let (status, mut reply) = if answer.is_ok_and(|answer| (answer - challenge.answer).abs() < 0.005) {
            self.challenges.failures_in_a_row = 0;
            self.publish_own(item, call.cx);
            (200, json!({"success": true, "message": "Verification successful! It is now published."}))
        } else {
            self.items[item].verification = Verification::Failed;
            self.fail_challenge(now);
            (400, refusal(400, "Incorrect answer"))
        };
        reply["content_type"] = json!(self.items[item].kind());
        reply["content_id"] = json!(self.items[item].id);
        Ok(Reply::json(status, reply))
    }
}
