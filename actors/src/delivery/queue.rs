//! The sender's state: the entries that wait, and the one attempt that is under way.

use std::collections::VecDeque;
use std::sync::Arc;

use moltkeeper_platforms::{PlatformId, Time};
use ractor::ActorRef;
use tokio_util::task::AbortOnDropHandle;
use tracing::Instrument;

use super::attempt::{Attempt, Progress};
use super::queued_entry::QueuedEntry;
use crate::Result;
use crate::handles::Shared;
use crate::handles::sender::{Listener, ListenerId, SenderMessage, Task};
use crate::journal::{Entry, ledger};

/// Calls that may wait on one sender. A further call is told at once where its entry stands.
pub(crate) const LISTENERS_PER_PLATFORM: usize = 256;

struct Running {
    queued: QueuedEntry,
    /// The call that the attempt is made for. It cannot leave before the attempt ends, and the attempt keeps
    /// to that call's deadline.
    leader: ListenerId,
    /// Ends with the entry's progress, and with when to try again if that is soon.
    attempt: AbortOnDropHandle<(Progress, Result<Option<Time>>)>,
}

pub(crate) struct SendQueue {
    shared: Arc<Shared>,
    platform: PlatformId,
    myself: ActorRef<SenderMessage>,
    waiting: VecDeque<QueuedEntry>,
    running: Option<Running>,
}

/// Tells the sender that its attempt is over, also if the attempt panicked.
struct EndOfAttempt(ActorRef<SenderMessage>);

impl Drop for EndOfAttempt {
    fn drop(&mut self) {
        drop(self.0.cast(SenderMessage::AttemptEnded));
    }
}

impl SendQueue {
    /// Makes an empty queue. Any entry that an earlier sender was still sending is marked as having an
    /// unknown outcome.
    pub(crate) async fn start(
        shared: Arc<Shared>,
        platform: PlatformId,
        myself: ActorRef<SenderMessage>,
    ) -> Result<Self> {
        let queue = Self { shared, platform, myself, waiting: VecDeque::new(), running: None };
        queue.end_interrupted_sends().await?;
        Ok(queue)
    }

    pub(crate) async fn handle(&mut self, message: SenderMessage) {
        match message {
            SenderMessage::Submit(order) => self.submit(order.0, order.1).await,
            SenderMessage::Leave(listener) => self.leave(listener).await,
            SenderMessage::AttemptEnded => self.end_attempt().await,
            SenderMessage::Wake(id) => {
                for queued in self.waiting.iter_mut().filter(|queued| queued.progress.entry.id == id) {
                    queued.timer = None;
                }
            }
        }
        self.start_attempt();
    }

    /// Waits for the attempt that is under way, if there is one, and tells its listeners.
    pub(crate) async fn end_attempt(&mut self) {
        let Some(Running { mut queued, leader, attempt }) = self.running.take() else { return };
        let ended = match attempt.await {
            Ok((progress, ended)) => ended.map(|retry_at| (progress, retry_at)),
            Err(_) => Err(self.shared.panics.report(&format!("{}'s sender", self.platform))),
        };
        let (progress, retry_at) = match ended {
            Ok(ended) => ended,
            Err(failure) => {
                // If this fails too, the next attempt marks the interrupted send as unknown.
                drop(self.end_interrupted_sends().await);
                return queued.fail(&failure);
            }
        };
        let sent = progress.sends > queued.progress.sends;
        queued.sent_for = if sent { Some(leader) } else { queued.sent_for };
        queued.progress = progress;
        let done = finished_listeners(&queued, leader, sent, retry_at);
        queued.answer(&self.shared.state, |listener| done.contains(&listener.id)).await;
        if queued.listeners.is_empty() {
            return;
        }
        match retry_at {
            Some(at) => queued.timer = Some(self.wake_at(at, &queued.progress.entry)),
            None => queued.progress.failure = None,
        }
        self.waiting.push_front(queued);
    }

    async fn submit(&mut self, entry: Entry, listener: Listener) {
        let id = listener.id;
        let full =
            self.entries().map(|queued| queued.listeners.len()).sum::<usize>() >= LISTENERS_PER_PLATFORM;
        let skipped = matches!(listener.task, Task::Settle) && self.running.is_some();
        match listener.task {
            // A challenge has a deadline, so its answer goes to the front of the queue.
            Task::Answer { .. } => self.waiting.push_front(QueuedEntry::new(entry, listener)),
            Task::Settle => self.waiting.push_back(QueuedEntry::new(entry, listener)),
            Task::Send(_) => {
                let same = self.entries().find(|queued| queued.sends(&entry));
                match same {
                    Some(queued) => queued.join(listener),
                    None => self.waiting.push_back(QueuedEntry::new(entry, listener)),
                }
                if full {
                    self.leave(id).await;
                }
            }
        }
        if skipped {
            self.leave(id).await;
        }
    }

    async fn leave(&mut self, id: ListenerId) {
        if self.running.as_ref().is_some_and(|running| running.leader == id) {
            return;
        }
        let state = self.shared.state.clone();
        let listened_to =
            self.entries().find(|queued| queued.listeners.iter().any(|listener| listener.id == id));
        if let Some(queued) = listened_to {
            queued.answer(&state, |listener| listener.id == id).await;
        }
        self.waiting.retain(|queued| !queued.listeners.is_empty());
    }

    fn start_attempt(&mut self) {
        let next =
            self.waiting.iter().position(|queued| queued.timer.is_none()).filter(|_| self.running.is_none());
        let Some(mut queued) = next.and_then(|at| self.waiting.remove(at)) else { return };
        queued.attempted = true;
        let Some(leader) = queued.leader() else { return };
        let attempt = Attempt::new(leader.platform.clone(), queued.progress.clone());
        let (task, end) = (leader.task.clone(), EndOfAttempt(self.myself.clone()));
        let work = async move {
            let _end = end;
            attempt.run(task).await
        };
        let attempt = AbortOnDropHandle::new(tokio::spawn(work.instrument(queued.span.clone())));
        self.running = Some(Running { leader: leader.id, attempt, queued });
    }

    fn wake_at(&self, moment: Time, entry: &Entry) -> AbortOnDropHandle<()> {
        let (clock, myself, id) = (self.shared.state.clock.clone(), self.myself.clone(), entry.id);
        AbortOnDropHandle::new(tokio::spawn(async move {
            clock.sleep_until(moment).await;
            drop(myself.cast(SenderMessage::Wake(id)));
        }))
    }

    fn entries(&mut self) -> impl Iterator<Item = &mut QueuedEntry> {
        self.running.iter_mut().map(|running| &mut running.queued).chain(&mut self.waiting)
    }

    async fn end_interrupted_sends(&self) -> Result<()> {
        let platform = self.platform.clone();
        self.shared.state.write(move |tx| ledger::end_interrupted_sends(tx, Some(&platform))).await
    }
}

/// The waiting calls that get their report after this attempt. For the others, another attempt is made.
fn finished_listeners(
    queued: &QueuedEntry,
    leader: ListenerId,
    sent: bool,
    retry_at: Option<Time>,
) -> Vec<ListenerId> {
    let leader = queued.listeners.iter().find(|listener| listener.id == leader);
    let is_finished = |listener: &&Listener| match (retry_at, leader) {
        _ if !queued.progress.entry.stage.is_open() || !listener.can_send() => true,
        (Some(at), _) => !listener.platform.would_wait_until(at),
        // If the leading call was cancelled or ran out of time, the attempt does not show how far another
        // call could get.
        (None, Some(leader)) => leader.can_send() && (sent || leader.speaks_for(listener)),
        (None, None) => true,
    };
    queued.listeners.iter().filter(is_finished).map(|listener| listener.id).collect()
}
