//! One write, as the journal keeps it.

use std::fmt;
use std::time::Duration;

use moltkeeper_platforms::{Action, Audience, Locator, PlatformId, Prepared, Sighting, Time, later};
use serde::{Deserialize, Serialize};

use super::{HoldReason, Reached, Schedule, Stage, Veto, VetoKind, Withdrawal};
use crate::Key;
use crate::records::account::AccountKey;
use crate::rules::chain;
use crate::rules::policy::{DAY, MINUTE};

/// How long a request may take to show up on the platform. A write whose answer was lost may be sent again
/// only if it is still absent this long after it was sent.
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
    /// The account that it is sent from. An imported entry has no account until it is approved.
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
    /// When the earliest request that may have had an effect was sent. Requests known to have done nothing do
    /// not count.
    pub first_sent_at: Option<Time>,
    /// When its latest request was sent.
    pub last_sent_at: Option<Time>,
    /// What the platform's client prepared for that request.
    pub prepared: Option<Prepared>,
    /// Whether the platform may have stored an earlier request whose answer was lost. Once set, this is
    /// cleared only when a chain moves on to its next part.
    pub in_doubt: bool,
    /// Whether we received a verification challenge for it from the platform.
    pub challenged: bool,
    /// Whether its platform is a forum, where the threads that we write in are tracked.
    pub in_forum: bool,
    /// Where it is on the platform.
    pub locator: Option<Locator>,
    /// How many of its changes have been written to the sent log. Replay compares this to tell whether the
    /// store or the log is newer.
    #[serde(default)]
    pub revision: u32,
    /// When a search of the platform last found no trace of it, but could not prove it absent either.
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
    /// Whether the platform or a check turned it down after the operator had approved it, or when its scheduled
    /// time had come.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub refused_after_approval: bool,
    /// Whether the operator has seen that it expired, was refused or is of unknown outcome.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub acknowledged: bool,
    /// Whether a search had shown it to be absent from the platform when it was given up.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub proved_absent: bool,
    /// Whether its follow or its quote was waiting for the other account's consent when the platform took it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub awaits_consent: bool,
    /// Who may read it. This is set when it is claimed for sending.
    #[serde(default, skip_serializing_if = "Audience::is_public")]
    pub audience: Audience,
    /// For a chain (a long text sent as several posts), where its published parts are. Until all are
    /// published, the fields about sending describe the next part.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub parts: Vec<Locator>,
    /// The people whom it reaches, set when it is claimed for sending. Any later request for it is checked
    /// against the same people.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reached: Option<Reached>,
    /// Set once no further request may be made for it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub withdrawn: Option<Withdrawal>,
    /// Whether the agent has edited it since the operator could last have seen it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_unseen_edit: bool,
    /// Whether it is a deliberate further reply to an item that we have already answered.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub again: bool,
    /// Whether it repeats a deletion after a delay, in case a request whose answer was lost arrives late and
    /// creates the item again.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_second_deletion: bool,
    /// Why it is held, as far as that was recorded. Read it through [`hold_reasons`](Self::hold_reasons).
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub held_for: Vec<HoldReason>,
    /// The first entry of the same post, if that went to another platform.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub copy_of: Option<EntryId>,
    /// The first entry of its announcement, unless it is that entry itself. Read it through
    /// [`announcement`](Self::announcement).
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub announced_with: Option<EntryId>,
    /// The items that it corrects, and whose deletion was still in the outbox when it was accepted.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub replaces: Vec<Locator>,
    /// When it goes out, if it is a post that was given a time.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub schedule: Option<Schedule>,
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
            held_for: Vec::new(),
            copy_of: None,
            announced_with: None,
            replaces: Vec::new(),
            schedule: None,
        }
    }

    /// Why it waits for approval. An entry that was held from the start has no recorded reason: it was either
    /// imported, or written in `approve` mode.
    pub fn hold_reasons(&self) -> Vec<HoldReason> {
        match self.account {
            _ if self.stage != Stage::Held || !self.held_for.is_empty() => self.held_for.clone(),
            None => vec![HoldReason::OtherAccount],
            Some(_) => vec![HoldReason::Mode],
        }
    }

    /// Whether it waits in the outbox, and no part of it has left.
    pub(super) fn is_wholly_unsent(&self) -> bool {
        self.stage.is_unsent() && self.parts.is_empty()
    }

    /// Whether the platform would take another request for it as the same write.
    pub fn has_idempotency_key(&self) -> bool {
        self.prepared.as_ref().is_some_and(|prepared| prepared.idempotent)
    }

    /// Where its latest request puts its item, on a platform that lets us choose the id.
    pub(super) fn destination(&self) -> Option<&Locator> {
        self.prepared.as_ref()?.destination.as_ref()
    }

    /// Whether it goes out in several parts.
    pub fn is_chain(&self) -> bool {
        chain::part_count(&self.action) > 1
    }

    /// The items that it has made, as far as they are known: its one, or the published parts of a chain.
    pub fn items(&self) -> &[Locator] {
        if self.is_chain() { &self.parts } else { self.locator.as_slice() }
    }

    /// Whether it stands for a published part of a chain other than the first.
    pub fn is_later_part(&self) -> bool {
        self.parts.first().is_some_and(|first| Some(first) != self.locator.as_ref())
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
    pub fn next_write(&self) -> Action {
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

    /// When it is too stale to send. The operator always has a day to decide on a held one. A scheduled post is
    /// held at this time, and expires only from there.
    pub fn expires_at(&self) -> Time {
        let timed_from = self.timed_from();
        match self.late_at() {
            _ if self.stage == Stage::Held => {
                later(self.changed_at.max(timed_from.unwrap_or_default()), self.lifetime.max(DAY))
            }
            Some(late) if self.stage.is_unsent() => late,
            _ => later(timed_from.or(self.approved_at).unwrap_or(self.created_at), self.lifetime),
        }
    }

    /// The time from which a write of unknown outcome may be retried on request, if it is still absent then.
    pub fn retry_from(&self) -> Option<Time> {
        self.last_sent_at.map(|sent| later(sent, SETTLING_TIME))
    }

    /// Whether its outcome is unknown, and a search found it absent after even a slow request would have
    /// arrived.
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

    /// Whether it is a post or reply of unknown outcome that the platform may be holding behind a challenge.
    /// That challenge would have been in the lost answer, so it would fail.
    pub(crate) fn may_hide_a_challenge(&self) -> bool {
        let long_unlisted = self.unlisted_at.is_some() && self.unlisted_at >= self.retry_from();
        self.action.kind().is_speech() && self.stage.is_unknown() && !self.is_long_absent() && !long_unlisted
    }

    /// Whether something went wrong that the operator has not acknowledged yet: it expired, broke off, was
    /// refused after approval, has an unknown outcome, or is a take-down that is not done.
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
        self.sighting.filter(|seen| *seen != Sighting::Visible && self.stage.is_published())
    }

    /// The time before which it is not sent, whoever asks.
    pub(crate) fn earliest(&self) -> Option<Time> {
        self.is_second_deletion.then(|| later(self.created_at, SETTLING_TIME))
    }

    /// Whether it was sent more often than it has made items, so recently that a request whose answer was
    /// lost could still arrive and create an item again.
    pub(super) fn may_land_again(&self, now: Time) -> bool {
        (self.in_doubt || self.is_chain())
            && self.attempts as usize > self.parts.len().max(1)
            && self.retry_from() > Some(now)
    }

    /// Whether enough time has passed since it was written for things to have changed on the platform.
    pub fn has_waited(&self, now: Time) -> bool {
        self.approved_at.is_some() || later(self.created_at, MINUTE) <= now
    }

    /// Whether it may be sent now. `retry` says that the agent or the operator asked for this entry by its
    /// number.
    pub(crate) fn may_send(&self, retry: bool, now: Time) -> bool {
        let allowed = match &self.stage {
            Stage::Queued { .. } => self.earliest().is_none_or(|earliest| earliest <= now),
            Stage::Unknown { .. } if self.locator.is_some() => false,
            Stage::Unknown { absent_at, .. } => {
                // Only a post or reply does harm when sent twice, so other writes need no proof that they are
                // absent.
                let cleared_at = if self.action.kind().is_speech() { *absent_at } else { Some(now) };
                // A scheduled post is sent late only on request.
                let is_timely = retry || self.late_at().is_none_or(|late| now < late);
                (self.has_idempotency_key() && is_timely)
                    || (retry && cleared_at.is_some() && cleared_at >= self.retry_from())
            }
            _ => false,
        };
        allowed && self.withdrawn.is_none() && now < self.expires_at()
    }
}
