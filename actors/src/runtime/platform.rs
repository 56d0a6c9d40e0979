//! The platform actor: it owns the breaker and the pacing, and spawns the HTTP jobs.
//!
//! Its mailbox is bounded by the platform's permits. Its handler awaits nothing.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use futures::future::BoxFuture;
use moltkeeper_platforms::{ActionKind, Limits, PlatformId, Time};
use ractor::{Actor, ActorProcessingErr, ActorRef};
use serde::{Deserialize, Serialize};
use tokio::sync::oneshot::Sender;
use tokio::task::JoinSet;

use crate::handles::call::Shared;
use crate::handles::platform::Station;
use crate::rules::pacing::{Budget, PACING, Pacing};
use crate::{Breaker, CIRCUITS, Circuit, Defunct, Durability, Failure, FailureKind, Observation, State};

/// How a job is admitted and paced.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Lane {
    /// Each request is charged to the read budget. A half-open circuit makes it the probe.
    Read,
    /// A read that also passes an open circuit.
    Probe,
    /// Already paced as a whole. Needs a closed circuit.
    Write(ActionKind),
    /// The answer to a challenge, which cannot wait for anything.
    Urgent,
}

/// Given whether it is the probe, or why it was refused, a job makes the future that does it.
pub(crate) type Start = Box<dyn FnOnce(Result<bool, Failure>) -> BoxFuture<'static, ()> + Send>;

pub(crate) struct Job {
    pub(crate) visit: u64,
    pub(crate) lane: Lane,
    pub(crate) start: Start,
}

/// A change to a circuit that a person or the agent asks for.
#[derive(Debug, Clone)]
pub enum CircuitChange {
    /// Closes it, also from defunct.
    Reset,
    /// Gives the platform up, for this reason.
    Defunct(String),
    /// Counts an outcome that was observed elsewhere.
    Record(Observation),
    /// Takes over an imported breaker.
    Replace(Breaker),
}

pub(crate) enum Message {
    Run(Job),
    /// The probe has ended. Without an outcome it only gives its ticket back.
    Probed(Option<Observation>),
    /// A call that used this platform has ended.
    Visited(Option<Observation>),
    /// Charges one read, or answers when one may go.
    AdmitRead {
        limits: Limits,
        spare: u32,
        reply: Sender<Option<Time>>,
    },
    /// Answers when a write may go, if not now; and if now, charges it when asked to.
    AdmitWrite {
        kind: ActionKind,
        limits: Limits,
        charge: bool,
        reply: Sender<Option<Time>>,
    },
    WriteEnded {
        kind: ActionKind,
        counted: bool,
    },
    Hold(Budget, Time),
    Change(CircuitChange),
    /// The stored records were replaced by these.
    Reload(Breaker, Pacing),
    Observe {
        limits: Limits,
        reply_kind: ActionKind,
        reply: Sender<PlatformView>,
    },
    /// The client's code panicked, so whatever it holds in memory is suspect.
    Panicked,
}

/// What a platform actor says of itself.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct PlatformView {
    /// The state of its circuit.
    pub circuit: Circuit,
    /// The breaker's counters and times.
    pub breaker: Breaker,
    /// Reads that could go now.
    pub reads_left: u32,
    /// When the next post may go, if not now.
    pub next_post: Option<Time>,
    /// When the next reply may go, if not now.
    pub next_reply: Option<Time>,
    /// What is left of the daily cap on replies, if there is one.
    pub replies_left: Option<u32>,
    /// How often the actor was restarted after a panic.
    pub restarts: u32,
}

pub(crate) struct PlatformActor {
    pub(crate) shared: Arc<Shared>,
    pub(crate) station: Arc<Station>,
}

pub(crate) struct Running {
    breaker: Breaker,
    pacing: Pacing,
    /// The visit that holds the one probe ticket, and its jobs that wait for the verdict.
    probe: Option<(u64, Vec<Job>)>,
    jobs: JoinSet<()>,
}

pub(crate) async fn stored(state: &State, id: PlatformId) -> Result<(Breaker, Pacing), Failure> {
    state.read(move |tx| Ok((tx.get_or_default(&CIRCUITS, &id)?, tx.get_or_default(&PACING, &id)?))).await
}

impl Actor for PlatformActor {
    type Msg = Message;
    type State = Running;
    type Arguments = ();

    async fn pre_start(&self, _: ActorRef<Message>, (): ()) -> Result<Running, ActorProcessingErr> {
        let (breaker, pacing) = stored(&self.shared.state, self.station.id.clone()).await?;
        Ok(Running { breaker, pacing, probe: None, jobs: JoinSet::new() })
    }

    async fn handle(
        &self,
        _: ActorRef<Message>,
        message: Message,
        state: &mut Running,
    ) -> Result<(), ActorProcessingErr> {
        while state.jobs.try_join_next().is_some() {}
        let now = self.shared.clock.now();
        match message {
            Message::Run(job) => self.run(state, job, now),
            Message::Probed(outcome) => {
                self.record(state, outcome, true, now);
                for job in state.probe.take().map(|(_, waiting)| waiting).unwrap_or_default() {
                    self.run(state, job, now);
                }
            }
            Message::Visited(outcome) => self.record(state, outcome, false, now),
            Message::AdmitRead { limits, spare, reply } => {
                let wait = state.pacing.read_wait(&limits, spare, now);
                if wait.is_none() {
                    state.pacing.charge_read(now);
                }
                let _ = reply.send(wait);
            }
            Message::AdmitWrite { kind, limits, charge, reply } => {
                let wait = state.pacing.write_wait(kind, &limits, now);
                if wait.is_none() && charge {
                    state.pacing.charge_write(kind, now);
                    // The claim follows this into the state actor's mailbox, and syncs both.
                    self.save(state, Durability::Soon);
                }
                let _ = reply.send(wait);
            }
            Message::WriteEnded { kind, counted } => {
                state.pacing.finish_write(kind, counted, now);
                self.save(state, Durability::Soon);
            }
            Message::Hold(budget, until) => {
                state.pacing.hold(budget, until);
                self.save(state, Durability::Flushed);
            }
            Message::Change(change) => self.change(state, change, now),
            Message::Reload(breaker, pacing) => {
                (state.breaker, state.pacing) = (breaker, pacing);
                self.save(state, Durability::Flushed);
            }
            Message::Observe { limits, reply_kind, reply } => {
                let _ = reply.send(PlatformView {
                    circuit: state.breaker.circuit(now),
                    breaker: state.breaker.clone(),
                    reads_left: state.pacing.reads_left(&limits, now),
                    next_post: state.pacing.write_wait(ActionKind::Post, &limits, now),
                    next_reply: state.pacing.write_wait(reply_kind, &limits, now),
                    replies_left: state.pacing.replies_left(&limits, now),
                    restarts: self.station.restarts.load(Ordering::Relaxed),
                });
            }
            Message::Panicked => {
                self.save(state, Durability::Flushed);
                return Err("the platform's client panicked".into());
            }
        }
        Ok(())
    }
}

impl PlatformActor {
    fn run(&self, state: &mut Running, job: Job, now: Time) {
        let circuit = state.breaker.circuit(now);
        let admission = match (job.lane, circuit, &mut state.probe) {
            (Lane::Urgent, ..) | (Lane::Read | Lane::Write(_), Circuit::Closed, _) => Ok(false),
            (_, Circuit::Defunct, _) => Err(self.refusal(&state.breaker, circuit)),
            (Lane::Read, Circuit::HalfOpen, Some((visit, waiting))) if *visit == job.visit => {
                return waiting.push(job);
            }
            (Lane::Probe, _, probe @ None) | (Lane::Read, Circuit::HalfOpen, probe @ None) => {
                *probe = Some((job.visit, Vec::new()));
                Ok(true)
            }
            _ => Err(self.refusal(&state.breaker, circuit)),
        };
        state.jobs.spawn((job.start)(admission));
    }

    fn refusal(&self, breaker: &Breaker, circuit: Circuit) -> Failure {
        let id = &self.station.id;
        let cause = match (&breaker.defunct, circuit) {
            (Some(defunct), _) => {
                format!("{id} is marked defunct ({}); only a reset revives it", defunct.reason)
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

    fn record(&self, state: &mut Running, outcome: Option<Observation>, probe: bool, now: Time) {
        let routine =
            state.breaker.consecutive_failures == 0 && !matches!(outcome, Some(Observation::Failure(_)));
        if let Some(outcome) = outcome {
            let before = state.breaker.circuit(now);
            state.breaker.record(outcome, probe, &self.shared.policy.circuit, now, fastrand::f64());
            let circuit = state.breaker.circuit(now);
            if circuit != before {
                tracing::info!(platform = %self.station.id, %circuit, "circuit changed");
            }
        }
        self.save(state, if routine { Durability::Soon } else { Durability::Flushed });
    }

    fn change(&self, state: &mut Running, change: CircuitChange, now: Time) {
        match change {
            CircuitChange::Reset => state.breaker.reset(),
            CircuitChange::Defunct(reason) => state.breaker.defunct = Some(Defunct { since: now, reason }),
            CircuitChange::Record(outcome) => self.record(state, Some(outcome), false, now),
            CircuitChange::Replace(breaker) => state.breaker = breaker,
        }
        self.save(state, Durability::Flushed);
    }

    fn save(&self, state: &Running, durability: Durability) {
        let (id, breaker, pacing) = (self.station.id.clone(), state.breaker.clone(), state.pacing.clone());
        self.shared.state.note(durability, move |tx| {
            tx.put(&CIRCUITS, &id, &breaker)?;
            tx.put(&PACING, &id, &pacing)
        });
    }
}
