//! What is said to a platform actor, and what it answers.

use std::sync::Arc;
use std::time::Duration;

use chrono::TimeDelta;
use moltkeeper_platforms::{Account, ActionKind, Time};
use ractor::ActorRef;
use serde::Serialize;
use tokio::sync::oneshot::Sender;

use super::PlatformClient;
use crate::records::account::AccountKey;
use crate::rules::breaker::{Observer, Refusal};
use crate::rules::pacing::Budget;
use crate::{Breaker, Circuit, Observation, Result, ServerHold};

/// How a job is admitted and paced. A job is one use of the client, which may make several requests.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum JobKind {
    /// Each request is charged to the read budget. If the circuit is half-open, this job serves as its probe.
    Read,
    /// A read that also passes an open circuit.
    Probe,
    /// Paced as a whole by the sender. Needs a closed circuit.
    Write(ActionKind),
    /// The answer to a challenge, which cannot wait for anything.
    Urgent,
}

/// The right to run one job. The job runs in its caller's task, so a restart of the actor does not end it.
pub(crate) struct Permit {
    pub(crate) job_kind: JobKind,
    pub(crate) client: Arc<PlatformClient>,
    pub(crate) account: Account,
    /// Set if this job is the circuit's one probe.
    pub(crate) probe: Option<Reservation>,
    /// For a write: the check that it is still allowed, which the client repeats after any slow step.
    pub(crate) gate: Option<Gate>,
}

/// Fails with the reason if a write may no longer go.
pub(crate) type Gate = Arc<dyn Fn(&crate::Tx) -> crate::Result<()> + Send + Sync>;

/// The right to do something that only one caller at a time may do, such as probing. Dropping it tells the
/// actor, so it is released even if the caller is cancelled or panics.
pub(crate) struct Reservation {
    actor: ActorRef<Message>,
    on_drop: Option<Message>,
}

impl Reservation {
    pub(crate) fn new(actor: ActorRef<Message>, on_drop: Message) -> Self {
        Self { actor, on_drop: Some(on_drop) }
    }

    /// Ends the reservation with `message`, in place of the one that dropping it would send.
    pub(super) fn end_with(mut self, message: Message) {
        self.on_drop = Some(message);
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        if let Some(message) = self.on_drop.take() {
            drop(self.actor.cast(message));
        }
    }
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
    Replace(Box<Breaker>),
}

pub(crate) struct Admission {
    pub(crate) call_id: u64,
    pub(crate) job_kind: JobKind,
    /// Whether the job is part of a take-down, which no state of the circuit holds back.
    pub(crate) overrides: bool,
    pub(crate) reply: Sender<Result<Permit>>,
}

pub(crate) enum Message {
    /// Asks the breaker for a permit.
    Admit(Admission),
    /// The probe has ended. Without an observation it only lets another call probe.
    ProbeEnded(Option<(Observation, Observer)>),
    /// A call that made requests to this platform has ended.
    CallEnded(Option<(Observation, Observer)>),
    /// The platform has accepted these credentials.
    KeyAccepted(AccountKey),
    /// An answer's date has shown our clock to be this far ahead of the platform's.
    ClockCompared(TimeDelta),
    /// Asks whether a wait that the server named, or the `suspension`, has ended by our clock without any
    /// answer from the server to confirm the time.
    WaitEndedUnheard {
        suspension: Option<Time>,
        reply: Sender<bool>,
    },
    /// The platform answered all of a call's requests with refusals.
    Refused(Refusal),
    /// Charges one read, or answers when one may go.
    ChargeRead {
        sparing: bool,
        reply: Sender<Option<Time>>,
    },
    /// Answers with the time when a write of `kind` may go, or `None` if it may go now. In that case,
    /// `charge` also counts it against the limits.
    PaceWrite {
        kind: ActionKind,
        charge: bool,
        reply: Sender<Option<Time>>,
    },
    /// The write that was last charged has ended. One that is not `counted` starts no cooldown.
    WriteEnded {
        kind: ActionKind,
        counted: bool,
    },
    /// The server has named a wait.
    Hold(Budget, Time),
    ChangeCircuit {
        change: CircuitChange,
        by_agent: bool,
        reply: Sender<Result<PlatformView>>,
    },
    View(Sender<PlatformView>),
    /// Answers with what is known of our account.
    Account(Sender<Account>),
    /// Answers with the reservation to ask the platform about our account, if that is due. While another
    /// caller has the reservation the answer waits, so parallel calls ask once.
    BeginAccountCheck(Sender<Option<Reservation>>),
    AccountCheckEnded,
    LearnAccount {
        key: AccountKey,
        learned: Account,
        check_at: Option<Time>,
        done: Sender<()>,
    },
    /// A backup has replaced the stored records.
    Reload(Sender<Result<()>>),
    /// Swaps in a client that has credentials.
    UseClient(Arc<PlatformClient>, Sender<Result<()>>),
    /// The client's code panicked, so whatever it holds in memory is suspect.
    ClientPanicked,
}

/// A platform's circuit and budgets at one moment, as its actor reports them.
#[derive(Debug, Clone, Serialize)]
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
    /// The least time between two posts, and between two replies.
    #[serde(skip)]
    pub intervals: (Duration, Duration),
    /// What is left of the daily cap on replies, if there is one.
    pub replies_left: Option<u32>,
    /// The wait that the server has put on all writes, while it lasts.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub write_hold: Option<ServerHold>,
    /// The same for reads.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub read_hold: Option<ServerHold>,
    /// How often the actor was restarted after a panic.
    pub restarts: u32,
}
