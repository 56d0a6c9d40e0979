//! What a call says to a platform's sender, and what it hears back.

use std::sync::atomic::{AtomicU64, Ordering};

use moltkeeper_platforms::Name;
use tokio::sync::oneshot;
use tracing::Span;

use super::PlatformHandle;
use crate::journal::{Entry, EntryId};
use crate::{Failure, Result};

/// What is known of a write when a call ends.
#[derive(Debug, Clone)]
pub struct WriteReport {
    /// Its entry.
    pub entry: Entry,
    /// What kept it from being published during this call, if that was more than our own pacing.
    pub failure: Option<Failure>,
    /// Whether this call neither made the entry nor sent it, so that the report only describes what another
    /// call did.
    pub repeated: bool,
    /// Warnings about the text.
    pub warnings: Vec<String>,
}

/// Why an entry is to be sent. The order matters: a later variant overrides more of the reasons to wait.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Trigger {
    /// This call journalled it.
    New,
    /// The agent made the same call again, or asked for whatever is due.
    Repeat,
    /// The agent asked for the whole outbox to be tried, so a pause after a bad key is skipped.
    Flush,
    /// The agent or operator named this entry. Only this resends a write that stayed unknown.
    Retry,
}

/// What a call wants done with an entry.
#[derive(Debug, Clone)]
pub(crate) enum Task {
    /// Take it as far as it can go.
    Send(Trigger),
    /// Look for it on the platform if the sender has nothing else to do, and send nothing.
    Settle,
    /// Pass on the agent's answer to its challenge.
    Answer { code: Name, answer: f64 },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct ListenerId(u64);

/// A call that waits to hear what becomes of an entry.
pub(crate) struct Listener {
    pub(crate) id: ListenerId,
    pub(crate) task: Task,
    /// The sender makes its requests through this, so they keep to the call's mode and deadline.
    pub(crate) platform: PlatformHandle,
    /// The call's span, under which the write is logged.
    pub(crate) span: Span,
    pub(crate) reply: oneshot::Sender<Result<WriteReport>>,
}

impl Listener {
    pub(crate) fn new(
        platform: PlatformHandle,
        task: Task,
    ) -> (Self, oneshot::Receiver<Result<WriteReport>>) {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        let (reply, report) = oneshot::channel();
        let id = ListenerId(NEXT_ID.fetch_add(1, Ordering::Relaxed));
        (Self { id, task, platform, span: Span::current(), reply }, report)
    }
}

pub(crate) enum SenderMessage {
    Submit(Box<(Entry, Listener)>),
    /// The call is out of time or was cancelled, and wants its report as soon as it can have one.
    Leave(ListenerId),
    /// The attempt that the sender started has ended.
    AttemptEnded,
    /// The time that this entry's callers were waiting for has come, so it can be tried again.
    Wake(EntryId),
}
