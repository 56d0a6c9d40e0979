//! One attempt of the sender's: sending an entry, looking for one whose outcome was lost, or
//! answering its challenge. A platform has one attempt under way at a time.

use std::sync::Arc;

use moltkeeper_platforms::{
    Action, ErrorKind, LinkCard, Name, Outgoing, Prepared, Receipt, Time, Verdict, later,
};
use sha2::{Digest, Sha256};

use super::link_card::Cards;
use super::preflight::{self, Obstacle, Situation, Wait};
use super::{gate, holding, read_back};
use crate::handles::platform::{Gate, JobKind, Message, Permit};
use crate::handles::sender::{Task, Trigger};
use crate::journal::change::{Change, announce};
use crate::journal::{
    Abandonment, Claim, Entry, Event, Reached, SendEnd, Stage, ledger, other_writes, votes,
};
use crate::records::account::ACCOUNT_STATUS;
use crate::rules::policy::{HOUR, MINUTE};
use crate::{Durability, Failure, FailureKind, PlatformHandle, Preparation, Result, Tx};

/// The most send requests for one entry, or for one part of a chain, while calls are waiting for it.
const MAX_SENDS: u32 = 2;

/// How far an entry has come while its calls have waited.
#[derive(Clone)]
pub(super) struct Progress {
    pub(super) entry: Entry,
    pub(super) failure: Option<Failure>,
    /// For the log: the name of our own rule, such as pacing, that last made the entry wait.
    pub(super) held_by: Option<&'static str>,
    pub(super) sends: u32,
    /// How many of `sends` were for earlier parts of a chain, which are published by now.
    earlier_sends: u32,
    pub(super) prepared: Option<Preparation>,
    pub(super) cards: Cards,
}

impl Progress {
    pub(super) fn new(entry: Entry) -> Self {
        let cards = Cards::default();
        Self { entry, failure: None, held_by: None, sends: 0, earlier_sends: 0, prepared: None, cards }
    }

    /// What the checks and the link cards have to tell the write's author.
    pub(super) fn warnings(&self) -> Vec<String> {
        let of_checks = self.prepared.iter().flat_map(|prepared| prepared.warnings.clone());
        of_checks.chain(self.cards.warnings()).collect()
    }

    /// The people whom the write reaches, if they have been looked up. For a chain that is done only before its
    /// first part.
    fn reached(&self) -> Option<Reached> {
        self.prepared.as_ref().filter(|_| self.entry.parts.is_empty()).map(|found| found.reached.clone())
    }
}

/// What a write that has passed every check is sent with.
struct Ready {
    prepared: Prepared,
    /// The people whom it reaches. `None` means that the entry keeps those recorded for an earlier request.
    reached: Option<Reached>,
    /// The bytes of its images.
    files: Vec<Vec<u8>>,
    card: Option<LinkCard>,
    permit: Permit,
}

/// What came of asking for the right to send.
enum Claimed {
    /// The entry is claimed. `used_allowance` is set if this is the one write that the operator allowed after
    /// failed challenges had stopped all writes.
    Yes {
        claim: Claim,
        used_allowance: bool,
    },
    Forbidden(Failure),
    /// The entry has changed since it was checked.
    Overtaken,
}

pub(super) struct Attempt {
    platform: PlatformHandle,
    progress: Progress,
}

impl Attempt {
    pub(super) fn new(platform: PlatformHandle, progress: Progress) -> Self {
        Self { platform, progress: Progress { held_by: None, ..progress } }
    }

    /// Does `task`, and returns the entry's progress. The result holds the time of the next try, if a call
    /// might want to wait for it.
    pub(super) async fn run(mut self, task: Task) -> (Progress, Result<Option<Time>>) {
        let mut was_open = false;
        let ended = async {
            let is_sending = matches!(task, Task::Send(_)) && !self.is_only_vetted();
            let mut situation = self.refresh().await?;
            if is_sending && self.platform.confirm_end_of_wait(&situation.status).await? {
                situation = self.refresh().await?;
            }
            was_open = self.progress.entry.stage.is_open();
            match task {
                Task::Send(trigger) => return self.send_parts(trigger, situation).await,
                Task::Settle => self.settle().await?,
                Task::Answer { code, answer } => self.answer(&code, answer).await?,
            }
            Ok(None)
        };
        let ended = ended.await;
        if was_open {
            self.progress.entry = read_back::after_publishing(&self.platform, self.progress.entry).await;
        }
        (self.progress, ended)
    }

    /// Reads the entry again, with the stored facts that decide whether it may be sent.
    async fn refresh(&mut self) -> Result<Situation> {
        let entry = &self.progress.entry;
        if entry.account.as_ref() != Some(self.platform.account_key()) {
            // The entry was written under another key. Look up our account, because only its name can show
            // that the old key and the new one belong to the same account.
            drop(self.platform.account().await);
        }
        let (id, platform) = (entry.id, self.platform.clone());
        let read = self.platform.state().write(move |tx| {
            ledger::end_interrupted_sends(tx, Some(platform.id()))?;
            let (outbox, entry) = (ledger::age(tx)?, ledger::get(tx, id)?);
            Ok((entry.clone(), Situation::read(tx, &platform, &entry, outbox)?))
        });
        let (entry, situation) = read.await?;
        self.progress.entry = entry;
        Ok(situation)
    }

    /// Sends the entry, and goes on for as long as that publishes one more part of a chain.
    async fn send_parts(&mut self, trigger: Trigger, mut situation: Situation) -> Result<Option<Time>> {
        loop {
            let published = self.progress.entry.parts.len();
            let retry_at = self.try_to_send(trigger, &situation).await?;
            let entry = &self.progress.entry;
            if entry.parts.len() == published || !entry.stage.is_open() {
                return Ok(retry_at);
            }
            (self.progress.earlier_sends, self.progress.failure) = (self.progress.sends, None);
            situation = self.refresh().await?;
        }
    }

    async fn try_to_send(&mut self, trigger: Trigger, situation: &Situation) -> Result<Option<Time>> {
        if self.is_only_vetted() {
            return self.vet_draft().await.map(|()| None);
        }
        let published = self.progress.entry.parts.len();
        if situation.ours {
            self.settle().await?;
        }
        if self.progress.entry.parts.len() > published {
            return Ok(None);
        }
        if self.hold_if_needed(None).await? {
            if situation.ours && self.progress.entry.stage == Stage::Held {
                self.vet_draft().await?;
            }
            return Ok(None);
        }
        if !self.may_send(trigger == Trigger::Retry) {
            return Ok(None);
        }
        match self.preflight(trigger, situation).await {
            Ok(Some(ready)) => self.send(ready, trigger).await,
            Ok(None) => Ok(None),
            Err(obstacle) => self.hold_back(obstacle, None).await,
        }
    }

    /// Returns whether the entry needs approval, having held it if so.
    async fn hold_if_needed(&mut self, reached: Option<Reached>) -> Result<bool> {
        let (entry, on) = (self.progress.entry.clone(), self.platform.clone());
        let held =
            self.platform.state().write(move |tx| holding::hold_if_needed(tx, &on, &entry, reached.as_ref()));
        let Some(held) = held.await? else { return Ok(false) };
        self.progress.entry = held;
        Ok(true)
    }

    fn is_only_vetted(&self) -> bool {
        matches!(self.progress.entry.stage, Stage::Held | Stage::Scheduled { .. })
    }

    /// Gives up a held or scheduled write that could never go, so that its author hears of it now and the operator
    /// is not asked about it. Otherwise completes the reasons for which it is held.
    async fn vet_draft(&mut self) -> Result<()> {
        let Progress { entry, prepared, .. } = &mut self.progress;
        if let Err(Obstacle::Permanent(failure)) = preflight::prepare(&self.platform, entry, prepared).await {
            self.note_if_target_gone(&failure);
            return self.give_up(failure).await;
        }
        self.hold_if_needed(self.progress.reached()).await.map(drop)
    }

    fn may_send(&self, retry: bool) -> bool {
        self.progress.sends - self.progress.earlier_sends < MAX_SENDS
            && self.progress.entry.may_send(retry, self.platform.now())
    }

    /// Runs the checks and gathers what the request needs. This comes before the claim, so that an entry is
    /// marked as being sent only when a request is about to follow. Returns `None` if the people whom the write
    /// turns out to reach have it held for approval.
    async fn preflight(
        &mut self,
        trigger: Trigger,
        situation: &Situation,
    ) -> Result<Option<Ready>, Obstacle> {
        let (platform, Progress { entry, prepared: cache, .. }) = (&self.platform, &mut self.progress);
        let prepared = preflight::check(platform, entry, trigger, situation, cache).await?;
        let reached = self.progress.reached();
        if self.hold_if_needed(reached.clone()).await? {
            return Ok(None);
        }
        let (platform, entry) = (&self.platform, &self.progress.entry);
        let (write, mut files) = (entry.next_write(), Vec::new());
        for image in &write.extras().images {
            files.push(platform.shared().images.load(image).await?);
        }
        let card = self.progress.cards.for_next_write(platform, entry, &prepared).await?;
        let permit = platform.admit(JobKind::Write(write.kind())).await?;
        preflight::pace(platform, entry, true).await?;
        Ok(Some(Ready { prepared, reached, files, card, permit }))
    }

    async fn send(
        &mut self,
        Ready { prepared, reached, files, card, mut permit }: Ready,
        trigger: Trigger,
    ) -> Result<Option<Time>> {
        let (platform, kind) = (self.platform.clone(), self.progress.entry.next_write().kind());
        let end_pacing = |counted| platform.tell(Message::WriteEnded { kind, counted });
        let claimed = self.claim(prepared, reached, trigger == Trigger::Retry).await;
        let Ok(Claimed::Yes { claim, used_allowance }) = claimed else {
            end_pacing(false);
            return match claimed? {
                Claimed::Forbidden(objection) => self.hold_back(objection.into(), None).await,
                _ => Ok(None),
            };
        };
        let (id, on) = (self.progress.entry.id, platform.clone());
        let gate: Gate =
            Arc::new(move |tx| gate::objection(tx, &on, &ledger::get(tx, id)?, None)?.map_or(Ok(()), Err));
        permit.gate = Some(gate.clone());

        self.progress.sends += 1;
        let mut write = self.outgoing();
        (write.files, write.card) = (files, card);
        let published =
            platform.run_with(permit, |client, call| async move { client.publish(&call, &write).await });
        let failure = match published.await {
            Ok(receipt) => {
                end_pacing(true);
                let recorded = self.received(claim, receipt, used_allowance).await;
                return recorded.map(|()| None).map_err(|cause| self.unrecorded("took the write", &cause));
            }
            Err(failure) => failure,
        };
        if may_have_happened(&failure) {
            end_pacing(true);
            let lost = Event::SendEnded(claim, SendEnd::Lost(failure.cause.clone()));
            self.progress.failure = Some(failure);
            let recorded = async {
                self.record(lost).await?;
                self.settle().await
            };
            recorded.await.map_err(|cause| self.unrecorded("may have taken the write", &cause))?;
            return Ok(self.may_send(false).then(|| platform.now()));
        }
        end_pacing(platform.spec().charges_rejected_writes && failure.is(ErrorKind::Rejected));
        if used_allowance {
            super::allow_one_write(&platform).await?;
        }
        let objection = platform.state().read(move |tx| Ok(gate(tx).err())).await?;
        self.hold_back(objection.unwrap_or(failure).into(), Some(claim)).await
    }

    async fn claim(&mut self, prepared: Prepared, reached: Option<Reached>, retry: bool) -> Result<Claimed> {
        let (checked, platform) = (self.progress.entry.clone(), self.platform.clone());
        let claimed = self.platform.state().write(move |tx| {
            ledger::age(tx)?;
            let current = ledger::get(tx, checked.id)?;
            if current.action == checked.action
                && let Some(objection) = gate::objection(tx, &platform, &current, reached.as_ref())?
            {
                return Ok((current, Claimed::Forbidden(objection)));
            }
            let (entry, claim) = ledger::claim(tx, &checked, prepared, reached, retry)?;
            let Some(claim) = claim else { return Ok((entry, Claimed::Overtaken)) };
            // After the operator allows one write, only a post or comment counts: a vote gets no
            // challenge, so it could not end the stop.
            let used_allowance = entry.action.kind().is_speech()
                && tx.update(&ACCOUNT_STATUS, &entry.platform, |status| {
                    std::mem::take(&mut status.one_write_allowed)
                })?;
            Ok((entry, Claimed::Yes { claim, used_allowance }))
        });
        let (entry, claimed) = claimed.await?;
        self.progress.entry = entry;
        Ok(claimed)
    }

    async fn received(&mut self, claim: Claim, mut receipt: Receipt, used_allowance: bool) -> Result<()> {
        let now = self.platform.now();
        if let Some(challenge) = &mut receipt.challenge {
            // An implausible expiry means that our clock and the platform's disagree. Replace it, so that the
            // agent still gets its chance to answer.
            let plausible =
                later(challenge.expires_at, MINUTE) > now && challenge.expires_at < later(now, HOUR);
            challenge.expires_at = if plausible { challenge.expires_at } else { later(now, 5 * MINUTE) };
        }
        let (id, account) = (self.progress.entry.id, receipt.account.take());
        let max_failed = self.platform.policy().writes.max_failed_challenges;
        let recorded = self.platform.state().write(move |tx| {
            let end = match receipt.existed && opposes_our_vote(tx, &ledger::get(tx, id)?)? {
                true => SendEnd::Refused("the platform keeps your earlier vote".into()),
                false => SendEnd::Received(receipt.into()),
            };
            let (entry, _) = ledger::record(tx, id, Event::SendEnded(claim, end))?;
            tx.update(&ACCOUNT_STATUS, &entry.platform, |status| {
                status.accepted(Some(entry.action.kind()));
                // The allowed write was published without a challenge, so the platform has not reset its own
                // count of failed challenges. Put our count just below the limit: writes resume, but the next
                // failure stops them again.
                if used_allowance && entry.stage.is_published() {
                    status.failed_challenges = status.failed_challenges.min(max_failed.saturating_sub(1));
                }
            })?;
            Ok(entry)
        });
        (self.progress.entry, self.progress.failure) = (recorded.await?, None);
        self.platform.tell(Message::KeyAccepted(self.platform.account_key().clone()));
        if let Some(account) = account {
            // The write is recorded. Failing to note the account must not make it look failed.
            drop(self.platform.learn_account(account, None).await);
        }
        Ok(())
    }

    /// Records that the write did not go: before its claim, or because the platform turned it down.
    /// Returns when to try again, if that is worth waiting for.
    async fn hold_back(&mut self, obstacle: Obstacle, claim: Option<Claim>) -> Result<Option<Time>> {
        let (why, until, worth_waiting) = match obstacle {
            Obstacle::Permanent(failure)
                if failure.is(ErrorKind::NotFound) && self.deletes_our_item().await? =>
            {
                let mut gone = Receipt::default();
                gone.existed = true;
                let received = |claim| Event::SendEnded(claim, SendEnd::Received(gone.into()));
                self.record(claim.map_or(Event::AlreadyGone, received)).await?;
                self.progress.failure = None;
                return Ok(None);
            }
            Obstacle::Permanent(failure) => {
                self.note_if_target_gone(&failure);
                match claim {
                    Some(claim) => {
                        self.record(Event::SendEnded(claim, SendEnd::Refused(failure.cause.clone()))).await?;
                        self.progress.failure = Some(failure);
                    }
                    None => self.give_up(failure).await?,
                }
                return Ok(None);
            }
            Obstacle::Wait(wait) => {
                self.progress.held_by = Some(wait.name());
                (wait.why(&self.progress.entry), wait.until(), matches!(wait, Wait::Pacing(_)))
            }
            Obstacle::Temporary(failure) => {
                let doublings = self.progress.entry.attempts.saturating_sub(1).min(5);
                let backoff = later(self.platform.now(), 2 * MINUTE * (1 << doublings));
                let limited = failure.is(ErrorKind::RateLimited) || failure.is(ErrorKind::Cooldown);
                // An open circuit may close early, by a probe or a reset, so use the backoff and not the
                // circuit's own time.
                let until =
                    failure.retry_at.filter(|_| failure.kind != FailureKind::CircuitOpen).unwrap_or(backoff);
                // A pause has no end that we could name, and `resume` makes every entry due.
                let until = (failure.kind != FailureKind::Paused).then_some(until);
                (self.progress.failure.insert(failure).cause.clone(), until, limited)
            }
        };
        let event = match claim {
            Some(claim) => Event::SendEnded(claim, SendEnd::Bounced { why, until }),
            None => Event::Defer { why, until },
        };
        self.record(event).await?;
        Ok(until.filter(|_| worth_waiting))
    }

    fn note_if_target_gone(&self, failure: &Failure) {
        if failure.is(ErrorKind::NotFound) {
            let (state, entry) = (self.platform.state(), self.progress.entry.clone());
            state.note(Durability::Flushed, move |tx| announce(tx, Change::TargetGone(&entry)));
        }
    }

    async fn deletes_our_item(&self) -> Result<bool> {
        let Action::Delete { target, .. } = self.progress.entry.action.clone() else { return Ok(false) };
        self.platform.read_store(move |tx, on| crate::journal::is_ours(tx, on, &target.id)).await
    }

    async fn give_up(&mut self, failure: Failure) -> Result<()> {
        // A write of unknown outcome stays unknown: being unable to resend it does not show whether the first
        // request arrived.
        if !self.progress.entry.stage.is_unknown() {
            let mut failure = failure.clone();
            if !self.progress.entry.parts.is_empty() {
                failure.cause = failure.cause.replace("Nothing was sent", "No more was sent");
            }
            let cause = match failure.kind {
                FailureKind::Conduct | FailureKind::Vetoed => Abandonment::Forbidden(failure.cause),
                _ => Abandonment::Blocked(failure.cause),
            };
            self.record(Event::Abandon(cause)).await?;
        }
        self.progress.failure = Some(failure);
        Ok(())
    }

    /// Looks on the platform for a write, or an answer to its challenge, whose reply was lost.
    async fn settle(&mut self) -> Result<()> {
        let stage = &self.progress.entry.stage;
        if !matches!(stage, Stage::Unknown { .. } | Stage::Challenged { answered: true, .. }) {
            return Ok(());
        }
        let (mut write, entry) = (self.outgoing(), self.progress.entry.clone());
        write.other_writes =
            self.platform.state().read(move |tx| other_writes::by_others(tx, &entry)).await?.into();
        let looked = async {
            self.platform.account().await?;
            self.platform.read(|client, call| async move { client.find(&call, &write).await }).await
        };
        let event = match looked.await {
            Ok(Some(receipt)) => {
                self.progress.failure = None;
                Event::Found(receipt)
            }
            Ok(None) => Event::NotFound { absent: true },
            Err(failure) => {
                let unlisted = failure.is(ErrorKind::Inconclusive);
                self.progress.failure.get_or_insert(failure);
                if unlisted { Event::Unlisted } else { Event::NotFound { absent: false } }
            }
        };
        self.record(event).await
    }

    /// Sends the agent's answer to a challenge. The breaker, pacing and caps do not apply to it.
    async fn answer(&mut self, code: &Name, answer: f64) -> Result<()> {
        // An earlier answer may have arrived although its reply was lost. Look first, and send another only
        // if the content is still pending.
        self.settle().await?;
        let permit = self.platform.admit(JobKind::Urgent).await?;
        // A right answer publishes the content, so the features may still object. The operator's pause is not
        // checked, because challenges that expire unanswered lead to a suspension.
        let (id, platform) = (self.progress.entry.id, self.platform.clone());
        let answering = self.platform.state().write(move |tx| {
            gate::objection_of_features(tx, &platform, &ledger::get(tx, id)?, None)?.map_or(Ok(()), Err)?;
            ledger::record(tx, id, Event::Answering(true))
        });
        let (entry, is_answering) = answering.await?;
        self.progress.entry = entry;
        if !is_answering {
            return Ok(());
        }
        self.progress.sends += 1;
        let platform = &self.platform;
        let judged =
            platform.run_with(permit, |client, call| async move { client.answer(&call, code, answer).await });
        match judged.await {
            Ok(Verdict::AlreadyAnswered) => {
                self.settle().await?;
                // The platform has had an answer and takes only one, so mark the challenge as answered
                // whatever `settle` found.
                self.record(Event::Answering(true)).await?;
            }
            Ok(verdict) => {
                let recorded = self.record(Event::Judged(verdict)).await;
                recorded.map_err(|cause| self.unrecorded("took the answer", &cause))?;
            }
            Err(failure) => {
                if !may_have_happened(&failure) {
                    self.record(Event::Answering(false)).await?;
                }
                self.settle().await?;
                self.progress.failure = self.progress.entry.stage.is_open().then_some(failure);
            }
        }
        Ok(())
    }

    async fn record(&mut self, event: Event) -> Result<()> {
        let id = self.progress.entry.id;
        (self.progress.entry, _) =
            self.platform.state().write(move |tx| ledger::record(tx, id, event)).await?;
        Ok(())
    }

    /// The failure to report when a request was sent but its outcome could not be stored.
    fn unrecorded(&self, what: &str, Failure { cause, .. }: &Failure) -> Failure {
        let platform = self.platform.id();
        Failure::storage(format!(
            "{platform} {what}, so it may be public, but that could not be recorded: {cause}. Do not write \
             it anew; making the same call again finds out, and sends nothing twice"
        ))
    }

    fn outgoing(&self) -> Outgoing {
        let entry = &self.progress.entry;
        let sent_at = entry.first_sent_at.unwrap_or(entry.created_at);
        let mut write =
            Outgoing::new(entry.next_write(), entry.prepared.clone().unwrap_or_default(), sent_at);
        write.locator = entry.locator.clone();
        // The creation time is part of the key, because an entry's number can be used again after a store was
        // lost.
        let identity = serde_json::to_vec(&(entry.id, entry.created_at, &write.action)).unwrap_or_default();
        write.key = hex::encode(&Sha256::digest(identity)[..16]);
        write
    }
}

/// Whether a request that failed this way may have had its effect. After a panic, nobody knows.
fn may_have_happened(failure: &Failure) -> bool {
    !matches!(failure.kind, FailureKind::Platform(kind) if !kind.may_have_happened())
}

fn opposes_our_vote(tx: &Tx, entry: &Entry) -> Result<bool> {
    let Action::Vote { id, direction, .. } = &entry.action else { return Ok(false) };
    Ok(votes::get(tx, &entry.platform, id)?.is_some_and(|vote| vote.direction != *direction))
}
