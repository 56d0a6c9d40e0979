//! The platform actor. It owns the client, the breaker, the pacing and what is known of our account.
//!
//! It makes no request itself: a caller asks it for a permit, runs its job, and reports back. Its
//! mailbox is bounded by the gateway's slots. Its handler awaits nothing but the store.

use std::sync::Arc;

use chrono::TimeDelta;
use moltkeeper_platforms::{Account, ActionKind, Limits, Name, Tier, Time};
use ractor::{Actor, ActorProcessingErr, ActorRef};
use tokio::sync::oneshot::Sender;

use crate::handles::platform::{Admission, JobKind, Message, Permit, PlatformClient, Reservation};
use crate::handles::{PlatformAddress, Shared};
use crate::records::account::{self, ACCOUNT_STATUS, ACCOUNTS, KnownAccount};
use crate::records::clock;
use crate::records::traffic::{CIRCUITS, PACING};
use crate::rules::breaker::Observer;
use crate::rules::pacing::Pacing;
use crate::rules::timeline::is_ahead;
use crate::{
    Breaker, Circuit, CircuitChange, Defunct, Durability, Failure, FailureKind, Observation, PlatformView,
    Result, Tx, Untried,
};

pub(super) struct PlatformActor;

pub(super) struct Arguments {
    pub(super) shared: Arc<Shared>,
    pub(super) address: Arc<PlatformAddress>,
    pub(super) restarts: u32,
}

pub(super) struct PlatformState {
    shared: Arc<Shared>,
    address: Arc<PlatformAddress>,
    myself: ActorRef<Message>,
    restarts: u32,
    client: Arc<PlatformClient>,
    breaker: Breaker,
    pacing: Pacing,
    known: KnownAccount,
    /// The call that is probing, and its other reads, which wait for the probe's outcome.
    probe: Option<(u64, Vec<Admission>)>,
    /// While one call asks the platform about our account, the others that wanted to.
    account_check: Option<Vec<Sender<Option<Reservation>>>>,
}

impl Actor for PlatformActor {
    type Msg = Message;
    type State = PlatformState;
    type Arguments = Arguments;

    async fn pre_start(
        &self,
        myself: ActorRef<Message>,
        Arguments { shared, address, restarts }: Arguments,
    ) -> Result<PlatformState, ActorProcessingErr> {
        let previous = address.client.borrow().clone();
        let client = if restarts == 0 { previous } else { Arc::new(previous.renewed()?) };
        let mut state = PlatformState {
            shared,
            address,
            myself,
            restarts,
            client: client.clone(),
            breaker: Breaker::default(),
            pacing: Pacing::default(),
            known: KnownAccount::default(),
            probe: None,
            account_check: None,
        };
        state.load(client).await?;
        Ok(state)
    }

    async fn handle(
        &self,
        myself: ActorRef<Message>,
        message: Message,
        state: &mut PlatformState,
    ) -> Result<(), ActorProcessingErr> {
        let now = state.shared.state.now();
        state.follow_clock(now).await;
        match message {
            Message::Admit(admission) => state.admit(admission, now),
            Message::ProbeEnded(observation) => {
                if observation.is_none() && state.breaker.opening.is_some() {
                    state.breaker.last_unclear_probe = Some(now);
                }
                state.observe(observation, now);
                for admission in state.probe.take().map(|(_, waiting)| waiting).unwrap_or_default() {
                    state.admit(admission, now);
                }
            }
            Message::CallEnded(observation) => state.observe(observation, now),
            Message::KeyAccepted(key) => {
                if key == state.client.account
                    && state.breaker.untried.take_if(|why| *why == Untried::NewKey).is_some()
                {
                    state.save(Durability::Flushed);
                }
            }
            Message::ClockCompared(lead) => state.follow_server_clock(lead, now),
            Message::WaitEndedUnheard { suspension, reply } => {
                _ = reply.send(state.pacing.wait_ended_unheard(suspension, now));
            }
            Message::Refused(refusal) => {
                state.breaker.refused(refusal, now);
                state.save(Durability::Flushed);
            }
            Message::ChargeRead { sparing, reply } => _ = reply.send(state.charge_read(sparing, now)),
            Message::PaceWrite { kind, charge, reply } => _ = reply.send(state.pace_write(kind, charge, now)),
            Message::WriteEnded { kind, counted } => {
                state.pacing.finish_write(state.client.paced_as(kind), counted, now);
                state.save(Durability::Soon);
            }
            Message::Hold(budget, until) => {
                state.pacing.hold(budget, until);
                state.save(Durability::Flushed);
            }
            Message::ChangeCircuit { change, by_agent, reply } => {
                _ = reply.send(state.change_circuit(change, by_agent, now).map(|()| state.view(now)));
            }
            Message::View(reply) => _ = reply.send(state.view(now)),
            Message::Account(reply) => _ = reply.send(state.account()),
            Message::BeginAccountCheck(reply) => state.begin_account_check(reply, now),
            Message::AccountCheckEnded => {
                for reply in state.account_check.take().unwrap_or_default() {
                    state.begin_account_check(reply, now);
                }
            }
            Message::LearnAccount { key, learned, check_at, done } => {
                if key == state.client.account {
                    state.learn_account(learned, check_at);
                }
                _ = done.send(());
            }
            Message::Reload(reply) => _ = reply.send(state.load(state.client.clone()).await),
            Message::UseClient(client, reply) => {
                state.save(Durability::Soon);
                _ = reply.send(state.load(client).await);
            }
            Message::ClientPanicked => {
                state.save(Durability::Flushed);
                myself.stop(Some("its client panicked".into()));
            }
        }
        Ok(())
    }
}

impl PlatformState {
    /// Takes up `client`, and the stored records that go with it.
    async fn load(&mut self, client: Arc<PlatformClient>) -> Result<()> {
        let (id, key) = (self.address.id.clone(), client.account.clone());
        let has_key = client.spec.missing_setting.is_none();
        let stored = self.shared.state.write(move |tx| {
            if has_key && account::replaces_key(tx, &id, &key)? {
                tx.update(&CIRCUITS, &id, |breaker| breaker.untried = Some(Untried::NewKey))?;
            }
            let (breaker, pacing) = (tx.get_or_default(&CIRCUITS, &id)?, tx.get_or_default(&PACING, &id)?);
            Ok((breaker, pacing, tx.get_or_default(&ACCOUNTS, &(id, key.0))?))
        });
        (self.breaker, self.pacing, self.known) = stored.await?;
        if self.known.asked_at != client.login_key {
            (self.known.asked_at, self.known.check_at) = (client.login_key.clone(), None);
        }
        self.address.client.send_replace(client.clone());
        self.client = client;
        self.use_own_records();
        Ok(())
    }

    /// Ties the stored inbox and votes to the account in use, so that another account's key does not inherit
    /// them.
    fn use_own_records(&self) {
        if self.client.spec.missing_setting.is_none() {
            let (id, key) = (self.address.id.clone(), self.client.account.clone());
            let name = self.account().identity();
            let use_account = move |tx: &mut Tx| crate::journal::use_account(tx, &id, &key, name);
            self.shared.state.note(Durability::Flushed, use_account);
        }
    }

    /// If the clock has gone back, moves the breaker's and the budgets' waits back with it.
    async fn follow_clock(&mut self, now: Time) {
        if self.pacing.last_use().max(self.breaker.last_use()).is_some_and(|at| is_ahead(at, now))
            && let Ok(timeline) = self.shared.state.read(clock::timeline).await
        {
            self.pacing.correct(&timeline);
            self.breaker.correct(&timeline);
            self.save(Durability::Soon);
        }
    }

    /// If our clock has moved further ahead of the platform's, extends the waits that the platform named by
    /// the same amount.
    fn follow_server_clock(&mut self, lead: TimeDelta, now: Time) {
        let gain = self.pacing.compare_clocks(lead, now);
        if !gain.is_zero() {
            let id = self.address.id.clone();
            self.shared.state.note(Durability::Flushed, move |tx| {
                tx.update(&ACCOUNT_STATUS, &id, |status| status.postpone(gain, now))
            });
        }
        self.save(Durability::Soon);
    }

    fn save(&self, durability: Durability) {
        let (id, breaker, pacing) = (self.address.id.clone(), self.breaker.clone(), self.pacing.clone());
        self.shared.state.note(durability, move |tx| {
            tx.put(&CIRCUITS, &id, &breaker)?;
            tx.put(&PACING, &id, &pacing)
        });
    }

    fn admit(&mut self, admission: Admission, now: Time) {
        let circuit = self.breaker.circuit(now);
        let probe = match (admission.job_kind, circuit, &mut self.probe) {
            _ if admission.overrides => Ok(None),
            (JobKind::Urgent, ..) | (JobKind::Read | JobKind::Write(_), Circuit::Closed, _) => Ok(None),
            (_, Circuit::Defunct, _) => Err(self.refusal(circuit)),
            (JobKind::Read, Circuit::HalfOpen, Some((call_id, waiting))) if *call_id == admission.call_id => {
                return waiting.push(admission);
            }
            (JobKind::Probe, _, probe @ None) | (JobKind::Read, Circuit::HalfOpen, probe @ None) => {
                *probe = Some((admission.call_id, Vec::new()));
                Ok(Some(Reservation::new(self.myself.clone(), Message::ProbeEnded(None))))
            }
            _ => Err(self.refusal(circuit)),
        };
        let Admission { job_kind, reply, .. } = admission;
        let client = self.client.clone();
        _ = reply.send(probe.map(|probe| Permit {
            job_kind,
            client,
            account: self.account(),
            probe,
            gate: None,
        }));
    }

    fn refusal(&self, circuit: Circuit) -> Failure {
        let (id, breaker) = (&self.address.id, &self.breaker);
        let cause = match (&breaker.defunct, circuit) {
            (Some(defunct), _) => {
                let reset = if defunct.by_agent { "a reset" } else { "the operator's reset" };
                format!("{id} is marked defunct ({}); only {reset} revives it", defunct.reason)
            }
            (None, Circuit::Open) => format!(
                "{id}'s circuit is open after {} failed calls (last: {})",
                breaker.consecutive_failures,
                breaker.last_error.as_deref().unwrap_or("not recorded")
            ),
            (None, _) => format!("{id} is being probed after an outage; call again in a few seconds"),
        };
        let until =
            breaker.opening.as_ref().filter(|_| circuit == Circuit::Open).map(|opening| opening.until);
        Failure::new(FailureKind::CircuitOpen, cause).until(until)
    }

    fn observe(&mut self, observation: Option<(Observation, Observer)>, now: Time) {
        let routine = self.breaker.consecutive_failures == 0
            && !matches!(observation, Some((Observation::Failure(_), _)));
        if let Some((observation, observer)) = observation {
            let before = self.breaker.circuit(now);
            self.breaker.record(observation, observer, &self.shared.policy.circuit, now, fastrand::f64());
            let circuit = self.breaker.circuit(now);
            if circuit != before {
                tracing::info!(platform = %self.address.id, %circuit, "circuit changed");
            }
        }
        self.save(if routine { Durability::Soon } else { Durability::Flushed });
    }

    fn change_circuit(&mut self, change: CircuitChange, by_agent: bool, now: Time) -> Result<()> {
        let operators_mark = self.breaker.defunct.as_ref().filter(|defunct| !defunct.by_agent);
        if let Some(mark) = operators_mark.filter(|_| by_agent) {
            let cause = format!(
                "the operator has marked {} defunct ({}), and only the operator can change that",
                self.address.id, mark.reason
            );
            return Err(Failure::not_allowed(cause));
        }
        match change {
            CircuitChange::Reset => self.breaker.reset(),
            CircuitChange::Defunct(reason) => {
                self.breaker.defunct = Some(Defunct { since: now, reason, by_agent })
            }
            CircuitChange::Record(observation) => {
                // A reported outcome may close the circuit, but we have not seen the platform work ourselves,
                // so it stays marked as untried.
                let untried = self.breaker.untried.or(self.breaker.is_failing().then_some(Untried::Reset));
                self.observe(Some((observation, Observer::default())), now);
                self.breaker.untried = untried;
            }
            CircuitChange::Replace(breaker) => self.breaker = *breaker,
        }
        self.save(Durability::Flushed);
        Ok(())
    }

    fn limits(&self, now: Time) -> Limits {
        self.client.setup.limits.over(self.client.spec.limits_for(&self.known.account, now))
    }

    fn charge_read(&mut self, sparing: bool, now: Time) -> Option<Time> {
        let limits = self.limits(now);
        let spare = if sparing { limits.reads_per_minute / 10 } else { 0 };
        let wait = self.pacing.read_wait(&limits, spare, now);
        if wait.is_none() {
            self.pacing.charge_read(now);
        }
        wait
    }

    fn pace_write(&mut self, kind: ActionKind, charge: bool, now: Time) -> Option<Time> {
        let kind = self.client.paced_as(kind);
        let wait = self.pacing.write_wait(kind, &self.limits(now), now);
        if wait.is_none() && charge {
            self.pacing.charge_write(kind, now);
            // `Soon` is enough: the write's claim reaches the state actor after this, and syncs both to disk.
            self.save(Durability::Soon);
        }
        wait
    }

    fn view(&self, now: Time) -> PlatformView {
        let limits = self.limits(now);
        PlatformView {
            circuit: self.breaker.circuit(now),
            breaker: self.breaker.clone(),
            reads_left: self.pacing.reads_left(&limits, now),
            next_post: self.pacing.write_wait(ActionKind::Post, &limits, now),
            next_reply: self.pacing.write_wait(self.client.paced_as(ActionKind::Reply), &limits, now),
            intervals: (limits.post_interval, limits.comment_interval),
            replies_left: self.pacing.replies_left(&limits, now),
            write_hold: self.pacing.write_hold(now),
            read_hold: self.pacing.read_hold(now),
            restarts: self.restarts,
        }
    }

    fn account(&self) -> Account {
        let mut account = self.known.account.clone();
        account.name = account.name.or_else(|| self.client.setup.name.clone());
        account
    }

    fn begin_account_check(&mut self, reply: Sender<Option<Reservation>>, now: Time) {
        match &mut self.account_check {
            _ if !self.known.is_due(now) => _ = reply.send(None),
            Some(waiting) => waiting.push(reply),
            None => {
                self.account_check = Some(Vec::new());
                _ = reply.send(Some(Reservation::new(self.myself.clone(), Message::AccountCheckEnded)));
            }
        }
    }

    fn learn_account(&mut self, learned: Account, check_at: Option<Time>) {
        let known = &mut self.known;
        let earlier = known.account.name.take();
        // Not every answer that names us gives our id too.
        let says_no_more = |name: &Name| name.account().is_none() && earlier.as_ref() == Some(name);
        known.account.name = learned.name.filter(|name| !says_no_more(name)).or(earlier);
        known.account.server = learned.server.or(known.account.server.take());
        known.account.alias = learned.alias.or(known.account.alias.take());
        if learned.tier != Tier::Unknown {
            known.account.tier = learned.tier;
        }
        known.check_at = check_at.or(known.check_at);
        let (key, known) = ((self.address.id.clone(), self.client.account.0.clone()), known.clone());
        self.shared.state.note(Durability::Flushed, move |tx| tx.put(&ACCOUNTS, &key, &known));
        self.use_own_records();
    }
}
