//! One write, and how it moves between stages, as a plain function of events and `now`.

use std::fmt;
use std::time::Duration;

use moltkeeper_platforms::{
    Action, ActionKind, Audience, Locator, PlatformId, Prepared, Receipt, Sighting, Time, Verdict,
    Visibility, later,
};
use serde::{Deserialize, Serialize};

use super::contacts::Reached;
use super::{Abandonment, Event, SendEnd, Stage, Veto, VetoKind, Withdrawal};
use crate::Key;
use crate::records::account::AccountKey;
use crate::rules::chain;
use crate::rules::policy::{DAY, MINUTE};

/// How long after it left a write must still be absent before it may be sent again.
pub(crate) const SETTLING_TIME: Duration = Duration::from_secs(600);

/// An entry's number. Numbers are never reused.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct EntryId(pub u64);

impl fmt::Display for EntryId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl Key for EntryId {
    fn write(&self, out: &mut String) {
        self.0.write(out);
    }

    fn read<'a>(parts: &mut impl Iterator<Item = &'a str>) -> Option<Self> {
        u64::read(parts).map(Self)
    }
}

/// One write, from the moment it is accepted.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Entry {
    /// Its number.
    pub id: EntryId,
    /// Where it goes.
    pub platform: PlatformId,
    /// Whose it is. An imported entry has no account until it is approved.
    pub account: Option<AccountKey>,
    /// The write.
    pub action: Action,
    /// How far it has come.
    pub stage: Stage,
    /// The session that started it.
    pub session: Option<u64>,
    /// When it was accepted.
    pub created_at: Time,
    /// When its stage last changed.
    pub changed_at: Time,
    /// How long it may wait, from when it was accepted or approved.
    #[serde(with = "humantime_serde")]
    pub lifetime: Duration,
    /// When the operator approved it as it now reads.
    pub approved_at: Option<Time>,
    /// How often it has been sent.
    pub attempts: u32,
    /// When it first left with an outcome that is not known to be "nothing happened".
    pub first_sent_at: Option<Time>,
    /// When it last left.
    pub last_sent_at: Option<Time>,
    /// What the platform's client prepared for that request.
    pub prepared: Option<Prepared>,
    /// Whether an earlier request of it may have been stored. Only a chain's next part starts without this.
    pub in_doubt: bool,
    /// Whether it came with a challenge that was handed over.
    pub challenged: bool,
    /// Whether its platform is a forum, where the threads that we write in are tracked.
    pub in_forum: bool,
    /// Where it is on the platform.
    pub locator: Option<Locator>,
    /// How many of its changes the sent log has been told of.
    #[serde(default)]
    pub revision: u32,
    /// When the last look, if it proved nothing, at least saw no trace of it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unlisted_at: Option<Time>,
    /// What it showed when it was last read back.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sighting: Option<Sighting>,
    /// The operator's objection to it, or to the item that it takes down.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub veto: Option<Veto>,
    /// Whether it ran out of time unsent.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub expired: bool,
    /// Whether the platform or a check turned it down after the operator had approved it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub refused_after_approval: bool,
    /// Whether the operator has seen that it expired, was refused or is of unknown outcome.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub acknowledged: bool,
    /// Whether it was given up with proof that it is not on the platform.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub proved_absent: bool,
    /// Whether its follow or its quote was waiting for the other account's consent when the platform took it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub awaits_consent: bool,
    /// Who may read it, once it has been claimed.
    #[serde(default, skip_serializing_if = "Audience::is_public")]
    pub audience: Audience,
    /// For a chain, where its published parts are. Until it is whole, the fields on sending are about the next.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub parts: Vec<Locator>,
    /// Whom it reaches, once it has been claimed. Each later request of it is checked against them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) reached: Option<Reached>,
    /// Set once no further request may be made for it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub withdrawn: Option<Withdrawal>,
    /// Whether the agent has edited it since the operator could last have seen it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_unseen_edit: bool,
    /// Whether it is meant as a further reply to its item.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub again: bool,
    /// Whether it deletes an item once more, when a request that could bring that back has had time to land.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_second_deletion: bool,
}

impl Entry {
    pub(crate) fn new(
        id: EntryId,
        platform: PlatformId,
        action: Action,
        lifetime: Duration,
        now: Time,
    ) -> Self {
        Self {
            id,
            platform,
            account: None,
            action,
            stage: Stage::Queued { why: "it has not been tried yet".into(), not_before: None },
            session: None,
            created_at: now,
            changed_at: now,
            lifetime,
            approved_at: None,
            attempts: 0,
            first_sent_at: None,
            last_sent_at: None,
            prepared: None,
            in_doubt: false,
            challenged: false,
            in_forum: false,
            locator: None,
            revision: 0,
            unlisted_at: None,
            sighting: None,
            veto: None,
            expired: false,
            refused_after_approval: false,
            acknowledged: false,
            proved_absent: false,
            awaits_consent: false,
            audience: Audience::Public,
            parts: Vec::new(),
            reached: None,
            withdrawn: None,
            has_unseen_edit: false,
            again: false,
            is_second_deletion: false,
        }
    }

    /// Whether it goes out in several parts.
    pub fn is_chain(&self) -> bool {
        chain::part_count(&self.action) > 1
    }

    /// Whether it is a chain of which some parts are published, and some are not.
    pub fn is_partly_published(&self) -> bool {
        (1..chain::part_count(&self.action)).contains(&self.parts.len())
    }

    /// Whether it is a chain that has ended with its later parts unsent.
    pub fn broke_off(&self) -> bool {
        matches!(self.stage, Stage::NotSent { .. }) && self.is_partly_published()
    }

    /// The write that its next request makes: all of it, or a chain's next part.
    pub(crate) fn next_write(&self) -> Action {
        self.part(if self.is_partly_published() { self.parts.len() } else { 0 })
    }

    /// The part `index` of a chain, as it is sent.
    pub(crate) fn part(&self, index: usize) -> Action {
        let part = chain::parts(&self.action).into_iter().nth(index).unwrap_or_else(|| self.action.clone());
        match index.checked_sub(1).and_then(|before| self.parts.get(before)) {
            Some(previous) => chain::after(previous, &part),
            None => part,
        }
    }

    /// When it is too stale to send. The operator always has a day to decide on a held one.
    pub fn expires_at(&self) -> Time {
        match self.stage {
            Stage::Held => later(self.changed_at, self.lifetime.max(DAY)),
            _ => later(self.approved_at.unwrap_or(self.created_at), self.lifetime),
        }
    }

    /// From when an unknown write that is still absent may be sent again on request.
    pub fn retry_from(&self) -> Option<Time> {
        self.last_sent_at.map(|sent| later(sent, SETTLING_TIME))
    }

    /// Whether it is unknown, and was still not on the platform when a slow write would have landed.
    pub(crate) fn is_long_absent(&self) -> bool {
        matches!(self.stage, Stage::Unknown { absent_at, .. } if absent_at.is_some() && absent_at >= self.retry_from())
    }

    /// Whether it has ended with nothing of it public, so that what it answered may be answered anew.
    pub(crate) fn answered_nothing(&self) -> bool {
        match self.stage {
            Stage::Stranded | Stage::ChallengeFailed { .. } | Stage::Deleted => true,
            Stage::NotSent { .. } => self.parts.is_empty(),
            Stage::Unsettled => self.proved_absent && self.parts.is_empty(),
            _ => false,
        }
    }

    /// Whether it is unknown, and may turn out to hold a challenge that nobody can answer.
    pub(crate) fn may_hide_a_challenge(&self) -> bool {
        let long_unlisted = self.unlisted_at.is_some() && self.unlisted_at >= self.retry_from();
        self.action.kind().is_speech()
            && matches!(self.stage, Stage::Unknown { .. })
            && !self.is_long_absent()
            && !long_unlisted
    }

    /// Whether it expired, broke off, was refused after approval, is of unknown outcome or is a take-down that is not done, and the
    /// operator has not acknowledged that.
    pub fn needs_acknowledging(&self) -> bool {
        let is_amiss = match self.stage {
            Stage::Unknown { .. } | Stage::Unsettled => true,
            Stage::Published { .. } => false,
            _ => self.expired || self.refused_after_approval || self.is_takedown() || self.broke_off(),
        };
        is_amiss && !self.acknowledged
    }

    /// Whether it is a follow that the other account had still to accept.
    pub fn is_follow_request(&self) -> bool {
        self.awaits_consent && !self.action.kind().is_speech()
    }

    /// Whether it is the operator's deletion of an item.
    pub fn is_takedown(&self) -> bool {
        self.veto.as_ref().is_some_and(|veto| veto.kind == VetoKind::TakenDown)
    }

    /// Why other people cannot see it, if the platform accepted it and they cannot.
    pub fn unseen(&self) -> Option<Sighting> {
        self.sighting
            .filter(|seen| *seen != Sighting::Visible && matches!(self.stage, Stage::Published { .. }))
    }

    /// The time before which it is not sent, whoever asks.
    pub(crate) fn earliest(&self) -> Option<Time> {
        self.is_second_deletion.then(|| later(self.created_at, SETTLING_TIME))
    }

    /// Whether a request of it that had no answer may still land, beside the one that made its item.
    pub(super) fn may_land_again(&self, now: Time) -> bool {
        (self.in_doubt || self.is_chain())
            && self.attempts as usize > self.parts.len().max(1)
            && self.retry_from() > Some(now)
    }

    /// Whether it may be sent now.
    pub(crate) fn may_send(&self, retry: bool, now: Time) -> bool {
        let allowed = match &self.stage {
            Stage::Queued { .. } => self.earliest().is_none_or(|earliest| earliest <= now),
            Stage::Unknown { .. } if self.locator.is_some() => false,
            Stage::Unknown { absent_at, .. } => {
                let idempotent = self.prepared.as_ref().is_some_and(|prepared| prepared.idempotent);
                // Repeating anything but words is harmless, so that needs no look.
                let cleared_at = if self.action.kind().is_speech() { *absent_at } else { Some(now) };
                idempotent || (retry && cleared_at.is_some() && cleared_at >= self.retry_from())
            }
            _ => false,
        };
        allowed && self.withdrawn.is_none() && now < self.expires_at()
    }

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
        self.refused_after_approval |= is_refusal && self.stage.is_open() && self.approved_at.is_some();
        match event {
            // What may be on the platform already stays with the account that sent it.
            Event::Approve(_) if self.in_doubt || !self.parts.is_empty() => self.approved_at = Some(now),
            Event::Approve(account) => (self.account, self.approved_at) = (Some(account), Some(now)),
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
                (self.last_sent_at, self.prepared) = (Some(now), Some(prepared));
                self.unlisted_at = None;
            }
            Event::Seen(sighting) => self.sighting = Some(sighting),
            Event::Unlisted => self.unlisted_at = Some(now),
            Event::NotFound { absent: true } => self.unlisted_at = None,
            Event::SendEnded(_, SendEnd::Received(receipt)) => self.take_in(*receipt),
            Event::Found(receipt) => self.take_in(receipt),
            _ => {}
        }
        if self.is_chain() && matches!(stage, Stage::Published { .. }) && !stage.is_like(&self.stage) {
            stage = self.end_part();
        }
        self.in_doubt |= matches!(stage, Stage::Unknown { .. } | Stage::Unsettled);
        self.challenged |= matches!(stage, Stage::Challenged { .. });
        if !stage.is_like(&self.stage) {
            self.changed_at = now;
        }
        self.stage = stage;
        true
    }

    fn take_in(&mut self, receipt: Receipt) {
        self.awaits_consent |= receipt.awaits_consent;
        self.locator = receipt.locator.or(self.locator.take());
        self.withdrawn.take_if(|why| *why == Withdrawal::MayBeDeleted);
    }

    /// Notes that a chain's part is published, and returns the stage of the whole.
    fn end_part(&mut self) -> Stage {
        let Some(part) = self.locator.take() else {
            // Nothing can answer a part whose place is not known, and it must still count as said.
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
        use Stage::{Challenged, Held, Queued, Sending, Unknown};
        Some(match (&self.stage, event) {
            (Queued { .. }, Event::Hold) => Held,
            (Held | Queued { .. }, Event::Approve(_)) => {
                Queued { why: "it is approved and ready".into(), not_before: None }
            }
            (Unknown { .. }, Event::Approve(_)) => self.stage.clone(),
            (_, Event::Edit(..)) if !self.parts.is_empty() => return None,
            (Queued { .. }, Event::Edit(..)) if self.approved_at.is_some() => Held,
            (Held | Queued { .. }, Event::Edit(..)) => self.stage.clone(),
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
            (Held | Queued { .. }, Event::Abandon(cause)) => Stage::NotSent { why: cause.why() },
            (Unknown { .. }, Event::Abandon(_)) => Stage::Unsettled,

            // Content that was challenged exists, so if it cannot be seen it is still hidden.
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
            // A second vote could undo the first, and no look can tell whether there was one.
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
                Stage::Unknown {
                    why: "the reply to the challenge's answer was lost".into(),
                    absent_at: None,
                    look_at: now,
                }
            }
            Stage::Unknown { absent_at, .. }
                if later(sent_at, if absent_at.or(self.unlisted_at).is_some() { DAY } else { 7 * DAY })
                    <= now =>
            {
                Stage::Unsettled
            }
            _ => return None,
        })
    }
}

fn expired_challenge() -> Stage {
    Stage::ChallengeFailed { why: "the challenge expired unanswered".into() }
}

#[cfg(test)]
#[path = "entry_tests.rs"]
mod tests;
