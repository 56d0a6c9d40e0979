//! How a write moves between stages, as a plain function of events and `now`.

use moltkeeper_platforms::{ActionKind, Receipt, Time, Verdict, Visibility, later};

use super::{Abandonment, Entry, Event, HoldReason, Schedule, SendEnd, Stage, Withdrawal};
use crate::rules::policy::{DAY, MINUTE};

impl Entry {
    /// Applies `event`. Returns `false`, having changed nothing, if the stage does not allow it.
    pub(super) fn apply(&mut self, event: Event, now: Time) -> bool {
        if let Event::ClockWentBack(timeline) = &event {
            return self.follow_clock(timeline);
        }
        let Some(mut stage) = self.next_stage(&event, now) else { return false };
        self.proved_absent |=
            stage == Stage::Unsettled && self.is_long_absent() && !matches!(event, Event::Found(_));
        let is_refusal = match &stage {
            Stage::NotSent { .. } => matches!(
                event,
                Event::SendEnded(..)
                    | Event::Found(_)
                    | Event::Abandon(Abandonment::Blocked(_) | Abandonment::Forbidden(_))
            ),
            stage => matches!(stage, Stage::Stranded | Stage::ChallengeFailed { .. }),
        };
        let was_released = self.schedule.is_some_and(|schedule| schedule.due_since.is_some());
        self.refused_after_approval |=
            is_refusal && self.stage.is_open() && (self.approved_at.is_some() || was_released);
        if stage != Stage::Held {
            self.held_for.clear();
        }
        match event {
            Event::Hold(reasons) => self.held_for = reasons,
            // A write that may be on the platform already, even in part, keeps the account that sent it.
            Event::Approve(_) if self.in_doubt || !self.parts.is_empty() => self.approved_at = Some(now),
            Event::Approve(account) => (self.account, self.approved_at) = (Some(account), Some(now)),
            Event::Move(at) => {
                self.has_unseen_edit |= self.scheduled_at() != Some(at);
                self.held_for.retain(|reason| *reason != HoldReason::Late);
                (self.schedule, self.approved_at) = (Some(Schedule::new(at)), None);
            }
            Event::Release { due_since } => {
                self.schedule =
                    self.schedule.map(|schedule| Schedule { due_since: Some(due_since), ..schedule });
            }
            Event::Missed => self.hold_also_for(HoldReason::Late),
            Event::RestoredEarly => self.hold_also_for(HoldReason::Restored),
            Event::Shown => self.has_unseen_edit = false,
            Event::MeantAgain => self.again = true,
            Event::Withdraw(why) => self.withdrawn = Some(why),
            Event::Abandon(Abandonment::Forbidden(_)) if !self.parts.is_empty() => {
                (self.withdrawn, self.acknowledged) = (self.withdrawn.max(Some(Withdrawal::Stopped)), true);
            }
            Event::Edit(action, veto) => {
                self.has_unseen_edit = veto.is_none() && (self.has_unseen_edit || action != self.action);
                self.veto = veto.map(|veto| veto.after(self.veto.take(), &action));
                (self.action, self.approved_at) = (action, None);
            }
            Event::Abandon(Abandonment::Rejected(veto)) => {
                self.acknowledged = true;
                if !self.is_takedown() {
                    self.veto = Some(veto.after(self.veto.take(), &self.action));
                }
            }
            Event::Acknowledge | Event::Abandon(Abandonment::PartDeleted) => self.acknowledged = true,
            Event::Tick => self.expired = matches!(stage, Stage::NotSent { .. }),
            Event::Claimed { prepared, reached, .. } => {
                self.reached = reached.or(self.reached.take());
                self.attempts = self.attempts.saturating_add(1);
                self.first_sent_at = self.first_sent_at.filter(|_| self.in_doubt).or(Some(now));
                self.audience = prepared.audience;
                (self.last_sent_at, self.prepared) = (Some(now), Some(*prepared));
                self.unlisted_at = None;
            }
            Event::Seen(sighting) => self.sighting = Some(sighting),
            Event::Unlisted => self.unlisted_at = Some(now),
            Event::NotFound { absent: true } => self.unlisted_at = None,
            Event::SendEnded(_, SendEnd::Received(receipt)) => self.take_in(*receipt),
            Event::Found(receipt) => self.take_in(receipt),
            _ => {}
        }
        if self.is_chain() && stage.is_published() && !stage.is_like(&self.stage) {
            stage = self.end_part();
        }
        if matches!(stage, Stage::Scheduled { .. }) {
            self.schedule = self.scheduled_at().map(Schedule::new);
        }
        self.in_doubt |= matches!(stage, Stage::Unknown { .. } | Stage::Unsettled);
        self.challenged |= stage.is_challenged();
        if !stage.is_like(&self.stage) {
            self.changed_at = now;
        }
        self.stage = stage;
        true
    }

    fn hold_also_for(&mut self, reason: HoldReason) {
        (self.held_for, self.approved_at) = (self.hold_reasons(), None);
        if !self.held_for.contains(&reason) {
            self.held_for.push(reason);
        }
    }

    fn take_in(&mut self, receipt: Receipt) {
        self.awaits_consent |= receipt.awaits_consent;
        self.locator = receipt.locator.or(self.locator.take());
        self.withdrawn.take_if(|why| *why == Withdrawal::MayBeDeleted);
    }

    /// Notes that a chain's part is published, and returns the stage of the whole.
    fn end_part(&mut self) -> Stage {
        let Some(part) = self.locator.take() else {
            // The platform gave no id, so the next part has nothing to reply to. `Unsettled` ends the chain
            // and keeps its text from being sent again.
            return Stage::Unsettled;
        };
        self.parts.push(part);
        if !self.is_partly_published() {
            self.locator = self.parts.first().cloned();
            return Stage::Published { existed: false };
        }
        (self.in_doubt, self.challenged) = (false, false);
        Stage::Queued { why: "its next part is ready".into(), not_before: None }
    }

    fn next_stage(&self, event: &Event, now: Time) -> Option<Stage> {
        use Stage::{Challenged, Held, Queued, Scheduled, Sending, Unknown};
        Some(match (&self.stage, event) {
            (Held | Scheduled { .. } | Queued { .. }, Event::Hold(_)) if self.approved_at.is_none() => Held,
            // Even a post that seems late goes back to waiting, since only the platform's clock can release it.
            (_, Event::Approve(_)) if self.schedule.is_some() && self.can_be_timed() => {
                Scheduled { ask_at: None }
            }
            (Held | Queued { .. }, Event::Approve(_)) => {
                Queued { why: "it is approved and ready".into(), not_before: None }
            }
            (Unknown { .. }, Event::Approve(_)) => self.stage.clone(),
            (_, Event::Edit(..)) if !self.parts.is_empty() => return None,
            (Scheduled { .. } | Queued { .. }, Event::Edit(..)) if self.approved_at.is_some() => Held,
            (stage, Event::Edit(..)) if stage.is_unsent() => stage.clone(),

            (_, Event::Move(_)) if !self.can_be_timed() => return None,
            (stage, Event::Move(_)) if *stage == Held || self.approved_at.is_some() => Held,
            (_, Event::Move(_)) => Scheduled { ask_at: None },
            (Scheduled { .. }, Event::AskAgain(at)) => Scheduled { ask_at: Some(*at) },
            (Scheduled { .. }, Event::Release { .. }) => {
                Queued { why: "its time has come".into(), not_before: None }
            }
            (_, Event::Missed | Event::RestoredEarly) if self.can_be_timed() => Held,

            (stage, Event::Shown) if self.has_unseen_edit => stage.clone(),
            (Held | Queued { .. }, Event::MeantAgain) => self.stage.clone(),
            (stage, Event::Withdraw(why)) if stage.is_open() && self.withdrawn < Some(*why) => stage.clone(),
            (Queued { .. } | Unknown { .. }, Event::AlreadyGone) => Stage::Published { existed: true },
            (_, Event::Acknowledge) if self.needs_acknowledging() => self.stage.clone(),
            (Queued { .. } | Unknown { .. }, Event::Claimed { retry, .. }) if self.may_send(*retry, now) => {
                Sending
            }

            (_, Event::SendEnded(claim, end)) if claim.holds(self) => self.stage_after_send(end, now),

            (Queued { .. }, Event::Defer { why, until }) => Queued { why: why.clone(), not_before: *until },
            (Held | Scheduled { .. } | Queued { .. }, Event::Abandon(cause)) => {
                Stage::NotSent { why: cause.why() }
            }
            (Unknown { .. }, Event::Abandon(_)) => Stage::Unsettled,

            // A write that got a challenge is stored on the platform. If it cannot be found it is still
            // hidden, so our answer did not arrive.
            (Challenged { challenge, answered: true }, Event::NotFound { absent: true }) => {
                Challenged { challenge: challenge.clone(), answered: false }
            }
            (Unknown { .. }, Event::NotFound { absent: true }) if self.challenged => expired_challenge(),
            // Only the latest look counts, since the write may have landed after an earlier one.
            (Unknown { why, .. }, Event::NotFound { .. } | Event::Unlisted) => {
                let age = (now - self.last_sent_at.unwrap_or(now)).to_std().unwrap_or_default();
                let look_at = later(now, age.clamp(MINUTE, DAY / 8));
                let absent_at = matches!(event, Event::NotFound { absent: true }).then_some(now);
                Unknown { why: why.clone(), absent_at, look_at }
            }
            (Unknown { .. }, Event::Found(receipt)) => self.stage_of(receipt),

            (Challenged { challenge, answered }, Event::Answering(answering)) if answered != answering => {
                Challenged { challenge: challenge.clone(), answered: *answering }
            }
            (Challenged { challenge, .. }, Event::Found(receipt))
                if receipt.visibility == Visibility::Pending =>
            {
                Challenged { challenge: challenge.clone(), answered: false }
            }
            (Challenged { .. }, Event::Found(receipt)) => self.stage_of(receipt),
            (Challenged { .. } | Unknown { .. }, Event::Judged(verdict)) => match verdict {
                Verdict::Correct => Stage::Published { existed: false },
                Verdict::Wrong => Stage::ChallengeFailed { why: "the answer was wrong".into() },
                Verdict::Expired => expired_challenge(),
                _ => return None,
            },

            (Stage::Published { .. } | Stage::Stranded | Stage::ChallengeFailed { .. }, Event::Deleted) => {
                Stage::Deleted
            }
            (Stage::Published { .. }, Event::Seen(sighting)) if self.sighting != Some(*sighting) => {
                self.stage.clone()
            }
            (stage, Event::Restored) if stage.is_open() => Stage::Unsettled,
            (_, Event::Tick) => return self.aged(now),
            _ => return None,
        })
    }

    fn stage_after_send(&self, end: &SendEnd, now: Time) -> Stage {
        let unknown =
            |why: &str| Stage::Unknown { why: why.into(), absent_at: None, look_at: later(now, MINUTE) };
        match end {
            SendEnd::Received(receipt) => self.stage_of(receipt),
            // This request did nothing, but an earlier one may have.
            SendEnd::Bounced { why, .. } | SendEnd::Refused(why) if self.in_doubt => unknown(why),
            SendEnd::Bounced { why, until } => Stage::Queued { why: why.clone(), not_before: *until },
            SendEnd::Refused(why) => Stage::NotSent { why: why.clone() },
            // Sending a vote again could undo it, and no search can tell whether the first arrived.
            SendEnd::Lost(_) if self.action.kind() == ActionKind::Vote => Stage::Unsettled,
            SendEnd::Lost(why) => unknown(why),
        }
    }

    fn stage_of(&self, receipt: &Receipt) -> Stage {
        match (&receipt.challenge, receipt.visibility) {
            _ if receipt.vote_removed => Stage::VoteRemoved,
            (Some(challenge), _) => Stage::Challenged { challenge: challenge.clone(), answered: false },
            (None, Visibility::Published) => Stage::Published { existed: receipt.existed && !self.in_doubt },
            (None, _) if receipt.existed && !self.in_doubt => {
                Stage::NotSent { why: "the platform took it for an earlier, unpublished one of yours".into() }
            }
            (None, Visibility::Failed) => Stage::ChallengeFailed { why: "the answer was wrong".into() },
            (None, _) if self.challenged => expired_challenge(),
            (None, _) => Stage::Stranded,
        }
    }

    fn aged(&self, now: Time) -> Option<Stage> {
        let sent_at = self.last_sent_at.unwrap_or(self.created_at);
        Some(match &self.stage {
            Stage::Held if self.expires_at() <= now => {
                Stage::NotSent { why: "it expired without approval".into() }
            }
            Stage::Queued { why, .. } if self.expires_at() <= now => {
                Stage::NotSent { why: format!("it expired in the outbox ({why})") }
            }
            Stage::Challenged { challenge, answered: false } if challenge.expires_at <= now => {
                expired_challenge()
            }
            Stage::Challenged { challenge, answered: true } if challenge.expires_at <= now => {
                let why = "the reply to the challenge's answer was lost".into();
                Stage::Unknown { why, absent_at: None, look_at: now }
            }
            Stage::Unknown { absent_at, .. } => {
                let patience = if absent_at.or(self.unlisted_at).is_some() { DAY } else { 7 * DAY };
                return (later(sent_at, patience) <= now).then_some(Stage::Unsettled);
            }
            _ => return None,
        })
    }
}

fn expired_challenge() -> Stage {
    Stage::ChallengeFailed { why: "the challenge expired unanswered".into() }
}

#[cfg(test)]
mod tests;
