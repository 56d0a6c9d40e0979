//! Sending a journalled write, and settling one whose outcome was lost.

use std::time::Duration;

use moltkeeper_platforms::{Action, ActionKind, ErrorKind, Outgoing, Prepared, Receipt, Time, later};

use super::preflight::Obstacle;
use crate::handles::call::Origin;
use crate::handles::platform::{Lane, Message};
use crate::journal::entry::Event;
use crate::journal::ledger::{self, UNREPORTED};
use crate::journal::{Entry, Stage};
use crate::records::account::ACCOUNT_STATUS;
use crate::records::threads::VOTES;
use crate::rules::policy::{HOUR, MINUTE};
use crate::{Durability, Failure, FailureKind, Mode, PlatformHandle, Result, Tx};

/// A write is not started with less time than this, since a timeout would leave it unknown.
pub(crate) const LEAST_TIME: Duration = Duration::from_secs(8);
/// Requests that one call makes for one entry.
const SENDS_PER_CALL: u32 = 2;

/// What is known of a write when a call ends.
#[derive(Debug, Clone)]
pub struct WriteReport {
    /// Its entry.
    pub entry: Entry,
    /// What kept it from being published during this call, if that was more than our own pacing.
    pub failure: Option<Failure>,
    /// Whether this call sent nothing, and only tells of what an earlier one did.
    pub repeated: bool,
    /// Suspicions about the text.
    pub warnings: Vec<String>,
}

/// Why an entry is being tried.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Trigger {
    /// This call journalled it.
    Fresh,
    /// The agent made the same call again, or asked for whatever is due.
    Repeat,
    /// The agent asked for the whole outbox to be tried, so a pause after a bad key is skipped.
    Flush,
    /// The agent or operator named this entry. Only this resends a write that stayed unknown.
    Insist,
}

pub(crate) struct Delivery<'a> {
    pub(crate) link: &'a PlatformHandle,
    pub(crate) trigger: Trigger,
    pub(crate) entry: Entry,
    pub(crate) failure: Option<Failure>,
    pub(crate) prepared: Option<Prepared>,
    pub(crate) sends: u32,
}

/// Takes an open entry as far as it can go within this call.
pub(crate) async fn deliver(link: &PlatformHandle, entry: Entry, trigger: Trigger) -> Result<WriteReport> {
    let mut delivery = Delivery::new(link, entry, trigger);
    if delivery.entry.stage == Stage::Held && trigger == Trigger::Fresh {
        // The operator should not be asked about a write that could never go.
        if let Err(Obstacle::Final(failure)) = delivery.prepare().await {
            delivery.give_up(failure).await?;
        }
    } else if link.ctx().may_send() {
        while delivery.entry.stage.is_open() {
            match delivery.attempt().await? {
                Some(until) if link.ctx().wait_until(until).await => {}
                _ => break,
            }
        }
    }
    delivery.report().await
}

impl<'a> Delivery<'a> {
    pub(crate) fn new(link: &'a PlatformHandle, entry: Entry, trigger: Trigger) -> Self {
        Self { link, trigger, entry, failure: None, prepared: None, sends: 0 }
    }

    /// Waits until no other write to this platform is under way, if that happens in time.
    pub(crate) async fn turn(link: &'a PlatformHandle) -> Result<Option<tokio::sync::MutexGuard<'a, ()>>> {
        link.ctx().visit(&link.station)?;
        let patience = link.ctx().time_left().saturating_sub(LEAST_TIME / 4);
        Ok(tokio::time::timeout(patience, link.station.write_turn.lock()).await.ok())
    }

    /// Tries once. Returns when to try again, if this call might wait for that.
    async fn attempt(&mut self) -> Result<Option<Time>> {
        let ctx = self.link.ctx();
        let Some(_turn) = Self::turn(self.link).await.ok().flatten() else {
            let why = format!("other writes to {} are still under way", self.link.id());
            return self.meet(Obstacle::Turn { why, until: None, wait_until: false }).await;
        };
        let situation = self.look_around().await?;
        if situation.ours {
            self.settle().await?;
        }
        if ctx.mode() == Mode::Approve && self.entry.approved_at.is_none() {
            self.record(Event::Hold).await?;
            return Ok(None);
        }
        if self.sends >= SENDS_PER_CALL || !self.entry.may_send(self.trigger == Trigger::Insist, ctx.now()) {
            return Ok(None);
        }
        match self.clear_the_way(&situation, true).await {
            Ok(prepared) => self.send(prepared).await,
            Err(obstacle) => self.meet(obstacle).await,
        }
    }

    /// Looks on the platform for a write, or an answer to its challenge, whose reply was lost.
    pub(crate) async fn settle(&mut self) -> Result<()> {
        if !matches!(self.entry.stage, Stage::Unknown { .. } | Stage::Challenged { answered: true, .. }) {
            return Ok(());
        }
        let write = self.outgoing();
        let looked = async {
            self.link.account().await?;
            self.link.read(|platform, call| async move { platform.find(&call, &write).await }).await
        };
        let event = match looked.await {
            Ok(Some(receipt)) => {
                self.failure = None;
                Event::Received(receipt)
            }
            Ok(None) => Event::Looked { absent: true },
            Err(failure) => {
                let absent = failure.is(ErrorKind::NotFound);
                self.failure.get_or_insert(failure);
                Event::Looked { absent }
            }
        };
        self.record(event).await.map(drop)
    }

    async fn send(&mut self, prepared: Prepared) -> Result<Option<Time>> {
        let (link, kind) = (self.link, self.entry.action.kind());
        let ended = |counted| link.tell(Message::WriteEnded { kind: link.paced_as(kind), counted });
        let (id, claim) =
            (self.entry.id, Event::Claim { prepared, insisted: self.trigger == Trigger::Insist });
        let action = self.entry.action.clone();
        let claimed = link.ctx().state().write(move |tx| {
            tx.set_durability(Durability::Synced);
            let current = ledger::get(tx, id)?;
            // An edit since the checks would send text that they never saw.
            let (entry, claimed) =
                if current.action == action { ledger::record(tx, id, claim)? } else { (current, false) };
            // Only words can bring the challenge that would end the stop.
            let allowance = claimed
                && kind.is_speech()
                && tx.update(&ACCOUNT_STATUS, &entry.platform, |status| {
                    std::mem::take(&mut status.one_write_allowed)
                })?;
            Ok((entry, claimed, allowance))
        });
        let (entry, claimed, used_allowance) = claimed.await?;
        self.entry = entry;
        if !claimed {
            ended(false);
            return Ok(None);
        }

        self.sends += 1;
        let write = self.outgoing();
        let failure = match link
            .run(Lane::Write(kind), |platform, call| async move { platform.publish(&call, &write).await })
            .await
        {
            Ok(receipt) => {
                ended(true);
                return self.received(receipt, used_allowance).await.map(|()| None);
            }
            Err(failure) => failure,
        };
        let certain = match failure.kind {
            FailureKind::Platform(kind) => !kind.may_have_happened(),
            other => other == FailureKind::CircuitOpen,
        };
        ended(!certain || (link.spec().charges_rejected_writes && failure.is(ErrorKind::Rejected)));
        if !certain {
            self.record(Event::Lost(failure.cause.clone())).await?;
            self.failure = Some(failure);
            self.settle().await?;
            let resend = self.sends < SENDS_PER_CALL && self.entry.may_send(false, link.ctx().now());
            return Ok(resend.then(|| link.ctx().now()));
        }
        if used_allowance {
            super::allow_one_write(link).await?;
        }
        self.meet(failure.into()).await
    }

    async fn received(&mut self, mut receipt: Receipt, used_allowance: bool) -> Result<()> {
        let (link, now) = (self.link, self.link.ctx().now());
        if let Some(challenge) = &mut receipt.challenge {
            // If the two clocks disagree, the agent must still get its chance to answer.
            let plausible =
                later(challenge.expires_at, MINUTE) > now && challenge.expires_at < later(now, HOUR);
            challenge.expires_at = if plausible { challenge.expires_at } else { later(now, 5 * MINUTE) };
        }
        let (id, kind, account) = (self.entry.id, self.entry.action.kind(), receipt.account.take());
        let max_failed = link.ctx().policy().conduct.max_failed_challenges;
        let recorded = link.ctx().state().write(move |tx| {
            let event = match receipt.existed && opposes_our_vote(tx, &ledger::get(tx, id)?)? {
                true => Event::Abandon("the platform keeps your earlier vote".into()),
                false => Event::Received(receipt),
            };
            let (entry, _) = ledger::record(tx, id, event)?;
            tx.update(&ACCOUNT_STATUS, &entry.platform, |status| {
                status.accepted(Some(kind));
                // Unchallenged words say nothing of the platform's own count, so one more failure stops us again.
                if used_allowance && matches!(entry.stage, Stage::Published { .. }) {
                    status.failed_challenges = status.failed_challenges.min(max_failed.saturating_sub(1));
                }
            })?;
            Ok(entry)
        });
        (self.entry, self.failure) = (recorded.await?, None);
        match account {
            Some(account) => link.learn_account(account, None).await,
            None => Ok(()),
        }
    }

    /// Records that the write did not go. Returns when to try again, if this call might wait.
    async fn meet(&mut self, obstacle: Obstacle) -> Result<Option<Time>> {
        let now = self.link.ctx().now();
        let (why, until, wait_until) = match obstacle {
            Obstacle::Final(failure) => return self.give_up(failure).await.map(|()| None),
            Obstacle::Turn { why, until, wait_until } => (why, until, wait_until),
            Obstacle::Passing(failure) => {
                let backoff = later(now, 2 * MINUTE * (1 << self.entry.attempts.saturating_sub(1).min(5)));
                let limited = failure.is(ErrorKind::RateLimited) || failure.is(ErrorKind::Cooldown);
                // An open circuit may close early, by a probe or a reset.
                let until =
                    failure.retry_at.filter(|_| failure.kind != FailureKind::CircuitOpen).unwrap_or(backoff);
                (self.failure.insert(failure).cause.clone(), Some(until), limited)
            }
        };
        let event = if self.entry.stage == Stage::Sending {
            Event::Bounced { why, until }
        } else {
            Event::Defer { why, until }
        };
        self.record(event).await?;
        Ok(until.filter(|_| wait_until))
    }

    async fn give_up(&mut self, failure: Failure) -> Result<()> {
        // An unknown write stays unknown: that it cannot be sent again says nothing of the first time.
        if !matches!(self.entry.stage, Stage::Unknown { .. }) {
            self.record(Event::Abandon(failure.cause.clone())).await?;
        }
        self.failure = Some(failure);
        Ok(())
    }

    pub(crate) async fn record(&mut self, event: Event) -> Result<bool> {
        let id = self.entry.id;
        let (entry, applied) = self.link.ctx().state().write(move |tx| ledger::record(tx, id, event)).await?;
        self.entry = entry;
        Ok(applied)
    }

    fn outgoing(&self) -> Outgoing {
        let entry = &self.entry;
        let sent_at = entry.first_sent_at.unwrap_or(entry.created_at);
        let mut write =
            Outgoing::new(entry.action.clone(), entry.prepared.clone().unwrap_or_default(), sent_at);
        write.locator = entry.locator.clone();
        write
    }

    pub(crate) async fn report(mut self) -> Result<WriteReport> {
        let ctx = self.link.ctx();
        if let (Stage::Queued { why, not_before }, Trigger::Fresh) = (self.entry.stage.clone(), self.trigger)
        {
            // The outbox keeps words, which cost something to write. A vote or follow is just asked for again.
            if ctx.is_cancelled() {
                self.record(Event::Abandon("its call was cancelled before it was sent".into())).await?;
            } else if !matches!(self.entry.action.kind(), ActionKind::Post | ActionKind::Reply) {
                let paced =
                    || Failure::new(FailureKind::Platform(ErrorKind::RateLimited), why).until(not_before);
                let failure = self.failure.take().unwrap_or_else(paced);
                self.give_up(failure).await?;
            }
        }
        if !self.entry.stage.is_open() && ctx.origin() == Origin::Agent && !ctx.is_cancelled() {
            let id = self.entry.id;
            ctx.state().note(Durability::Soon, move |tx| {
                tx.remove(&UNREPORTED, &id);
                Ok(())
            });
        }
        Ok(WriteReport {
            entry: self.entry,
            failure: self.failure,
            repeated: self.sends == 0,
            warnings: Vec::new(),
        })
    }
}

fn opposes_our_vote(tx: &Tx, entry: &Entry) -> Result<bool> {
    let Action::Vote { id, direction, .. } = &entry.action else { return Ok(false) };
    Ok(tx
        .get(&VOTES, &(entry.platform.clone(), id.clone()))?
        .is_some_and(|vote| vote.direction != *direction))
}
