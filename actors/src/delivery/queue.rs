//! The sender's state: the jobs that wait, and the one attempt that is under way.

use std::collections::VecDeque;
use std::sync::Arc;

use moltkeeper_platforms::{PlatformId, Time};
use ractor::ActorRef;
use tokio_util::task::AbortOnDropHandle;
use tracing::Instrument;

use super::attempt::{Attempt, Progress};
use super::job::Job;
use crate::Result;
use crate::handles::Shared;
use crate::handles::sender::{Listener, ListenerId, SenderMessage, Task};
use crate::journal::{Entry, ledger};

/// Calls that may wait on one sender. A further call is told at once where its entry stands.
pub(crate) const LISTENERS_PER_PLATFORM: usize = 256;

struct Running {
    job: Job,
    /// The call that the attempt is made for. It stays until the attempt ends, which is by its deadline.
    leader: ListenerId,
    /// Ends with the entry's progress, and with when to try again if that is soon.
    attempt: AbortOnDropHandle<(Progress, Result<Option<Time>>)>,
}

pub(crate) struct SendQueue {
    shared: Arc<Shared>,
    platform: PlatformId,
    myself: ActorRef<SenderMessage>,
    waiting: VecDeque<Job>,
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
    /// An empty queue. Whatever an earlier sender left half-sent becomes unknown.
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
                self.waiting
                    .iter_mut()
                    .filter(|job| job.progress.entry.id == id)
                    .for_each(|job| job.timer = None);
            }
        }
        self.start_attempt();
    }

    /// Waits for the attempt that is under way, if there is one, and tells its listeners.
    pub(crate) async fn end_attempt(&mut self) {
        let Some(Running { mut job, leader, attempt }) = self.running.take() else { return };
        let ended = match attempt.await {
            Ok((progress, ended)) => ended.map(|retry_at| (progress, retry_at)),
            Err(_) => Err(self.shared.panics.report(&format!("{}'s sender", self.platform))),
        };
        let (progress, retry_at) = match ended {
            Ok(ended) => ended,
            Err(failure) => {
                // If this fails too, the next attempt does it.
                drop(self.end_interrupted_sends().await);
                return job.fail(&failure);
            }
        };
        let sent = progress.sends > job.progress.sends;
        job.sent_for = if sent { Some(leader) } else { job.sent_for };
        job.progress = progress;
        let done = finished_listeners(&job, leader, sent, retry_at);
        job.answer(&self.shared.state, |listener| done.contains(&listener.id)).await;
        if job.listeners.is_empty() {
            return;
        }
        match retry_at {
            Some(at) => job.timer = Some(self.wake_at(at, &job.progress.entry)),
            None => job.progress.failure = None,
        }
        self.waiting.push_front(job);
    }

    async fn submit(&mut self, entry: Entry, listener: Listener) {
        let id = listener.id;
        let full = self.jobs().map(|job| job.listeners.len()).sum::<usize>() >= LISTENERS_PER_PLATFORM;
        let skipped = matches!(listener.task, Task::Settle) && self.running.is_some();
        match listener.task {
            // A challenge has a deadline.
            Task::Answer { .. } => self.waiting.push_front(Job::new(entry, listener)),
            Task::Settle => self.waiting.push_back(Job::new(entry, listener)),
            Task::Send(_) => {
                let same = self.jobs().find(|job| job.sends(&entry));
                match same {
                    Some(job) => job.join(listener),
                    None => self.waiting.push_back(Job::new(entry, listener)),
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
        let listened_to = self.jobs().find(|job| job.listeners.iter().any(|listener| listener.id == id));
        if let Some(job) = listened_to {
            job.answer(&state, |listener| listener.id == id).await;
        }
        self.waiting.retain(|job| !job.listeners.is_empty());
    }

    fn start_attempt(&mut self) {
        let next = self.waiting.iter().position(|job| job.timer.is_none()).filter(|_| self.running.is_none());
        let Some(mut job) = next.and_then(|at| self.waiting.remove(at)) else { return };
        job.attempted = true;
        let Some(leader) = job.leader() else { return };
        let attempt = Attempt::new(leader.platform.clone(), job.progress.clone());
        let (task, end) = (leader.task.clone(), EndOfAttempt(self.myself.clone()));
        let work = async move {
            let _end = end;
            attempt.run(task).await
        };
        let attempt = AbortOnDropHandle::new(tokio::spawn(work.instrument(job.span.clone())));
        self.running = Some(Running { leader: leader.id, attempt, job });
    }

    fn wake_at(&self, moment: Time, entry: &Entry) -> AbortOnDropHandle<()> {
        let (clock, myself, id) = (self.shared.state.clock.clone(), self.myself.clone(), entry.id);
        AbortOnDropHandle::new(tokio::spawn(async move {
            clock.sleep_until(moment).await;
            drop(myself.cast(SenderMessage::Wake(id)));
        }))
    }

    fn jobs(&mut self) -> impl Iterator<Item = &mut Job> {
        self.running.iter_mut().map(|running| &mut running.job).chain(&mut self.waiting)
    }

    async fn end_interrupted_sends(&self) -> Result<()> {
        let platform = self.platform.clone();
        self.shared.state.write(move |tx| ledger::end_interrupted_sends(tx, Some(&platform))).await
    }
}

/// The listeners for whom an attempt has said all there is to say. The others get another.
fn finished_listeners(job: &Job, leader: ListenerId, sent: bool, retry_at: Option<Time>) -> Vec<ListenerId> {
    let leader = job.listeners.iter().find(|listener| listener.id == leader);
    let is_finished = |listener: &&Listener| match (retry_at, leader) {
        _ if !job.progress.entry.stage.is_open() || !listener.can_send() => true,
        (Some(at), _) => !listener.platform.would_wait_until(at),
        // An attempt that its own call cut short says nothing of what another call could do.
        (None, Some(leader)) => leader.can_send() && (sent || leader.speaks_for(listener)),
        (None, None) => true,
    };
    job.listeners.iter().filter(is_finished).map(|listener| listener.id).collect()
}
