//! One place in the sender's queue: an entry, and the calls that wait for it.

use moltkeeper_platforms::{ErrorKind, Zone};
use tokio::time::Instant;
use tokio_util::task::AbortOnDropHandle;
use tracing::Span;

use super::WriteReport;
use super::attempt::Progress;
use super::preflight::LEAST_TIME;
use crate::handles::Origin;
use crate::handles::sender::{Listener, ListenerId, Task, Trigger};
use crate::journal::{Abandonment, Entry, Event, Stage, ledger};
use crate::{Failure, FailureKind, Result, State};

pub(super) struct QueuedEntry {
    pub(super) progress: Progress,
    pub(super) listeners: Vec<Listener>,
    /// Set while the listeners wait out a cooldown. Other entries go meanwhile.
    pub(super) timer: Option<AbortOnDropHandle<()>>,
    /// The call that the latest request was sent for. Other calls, except the one that made the entry, are
    /// told that their write is a repeat.
    pub(super) sent_for: Option<ListenerId>,
    pub(super) attempted: bool,
    pub(super) span: Span,
    /// Whether one of its calls journalled the entry.
    is_new: bool,
    /// Whether a call has been told that the entry waits in the outbox, and so counts on that.
    promised: bool,
    stage_at_start: Stage,
    started: Instant,
}

impl Listener {
    /// Whether the call is still running and has enough time left to send a write.
    pub(super) fn can_send(&self) -> bool {
        !self.platform.call().is_interrupted() && self.platform.time_left() >= LEAST_TIME
    }

    /// Whether an attempt for `other` would get no further than one for this call did.
    pub(super) fn speaks_for(&self, other: &Listener) -> bool {
        let (ours, theirs) = (self.platform.call(), other.platform.call());
        (ours.origin(), ours.mode()) == (theirs.origin(), theirs.mode()) && self.urgency() >= other.urgency()
    }

    fn urgency(&self) -> Trigger {
        match self.task {
            Task::Send(trigger) => trigger.max(Trigger::Repeat),
            _ => Trigger::Repeat,
        }
    }

    fn made_the_entry(&self) -> bool {
        matches!(self.task, Task::Send(Trigger::New))
    }
}

impl QueuedEntry {
    pub(super) fn new(entry: Entry, listener: Listener) -> Self {
        let span = tracing::info_span!(
            parent: &listener.span,
            "write",
            session = entry.session,
            platform = %entry.platform,
            entry = %entry.id,
            action = %entry.action.kind().label(),
        );
        Self {
            is_new: listener.made_the_entry(),
            promised: false,
            stage_at_start: entry.stage.clone(),
            started: Instant::now(),
            progress: Progress::new(entry),
            listeners: vec![listener],
            timer: None,
            sent_for: None,
            attempted: false,
            span,
        }
    }

    /// Whether this place in the queue is for sending `entry`, so that another call that wants it sent can
    /// join.
    pub(super) fn sends(&self, entry: &Entry) -> bool {
        self.progress.entry.id == entry.id
            && self.listeners.iter().all(|one| matches!(one.task, Task::Send(_)))
    }

    pub(super) fn join(&mut self, listener: Listener) {
        self.is_new |= listener.made_the_entry();
        self.listeners.push(listener);
    }

    /// The call that the next attempt is made for: the one that can take the entry furthest. An agent's call
    /// is preferred, because only an agent can answer a challenge.
    pub(super) fn leader(&self) -> Option<&Listener> {
        let rank =
            |one: &&Listener| (one.can_send(), one.platform.call().origin() == Origin::Agent, one.urgency());
        self.listeners.iter().rev().max_by_key(rank)
    }

    /// Reports the entry's state to each listener for which `done` holds, and removes those listeners.
    pub(super) async fn answer(&mut self, state: &State, done: impl Fn(&Listener) -> bool) {
        let leaving: Vec<_> = self.listeners.extract_if(.., |listener| done(listener)).collect();
        if leaving.is_empty() {
            return;
        }
        self.promised |= leaving.iter().any(|listener| !listener.platform.call().is_cancelled());
        let refreshed = self.refresh(state).await;
        if self.listeners.is_empty() {
            self.log(&leaving);
        }
        for listener in leaving {
            let report = refreshed.clone().map(|()| WriteReport {
                entry: self.progress.entry.clone(),
                failure: self.progress.failure.clone(),
                repeated: self.sent_for != Some(listener.id) && !listener.made_the_entry(),
                warnings: self.progress.warnings(),
            });
            drop(listener.reply.send(report));
        }
    }

    /// Answers its calls with a failure of our own, such as the store's.
    pub(super) fn fail(self, failure: &Failure) {
        tracing::warn!(parent: &self.span, reason = %failure.kind.label(), "write interrupted");
        self.listeners.into_iter().for_each(|listener| drop(listener.reply.send(Err(failure.clone()))));
    }

    /// Reads an open entry again. If the entry is new and still unsent when its last call leaves, this also
    /// decides whether it stays in the outbox.
    async fn refresh(&mut self, state: &State) -> Result<()> {
        let progress = &mut self.progress;
        if !progress.entry.stage.is_open() {
            return Ok(());
        }
        let is_parting = self.listeners.is_empty() && self.is_new;
        let parting = if is_parting { parting_event(progress, self.promised, self.attempted) } else { None };
        let id = progress.entry.id;
        let stored = state.write(move |tx| {
            let entry = ledger::get(tx, id)?;
            let waits = matches!(entry.stage, Stage::Scheduled { .. } | Stage::Queued { .. });
            match parting {
                // An entry that the operator has approved stays, whatever became of the call that wrote it.
                Some(event) if waits && entry.approved_at.is_none() => Ok(ledger::record(tx, id, event)?.0),
                _ => Ok(entry),
            }
        });
        progress.entry = stored.await?;
        Ok(())
    }

    fn log(&self, listeners: &[Listener]) {
        let Progress { entry, failure, held_by, sends, .. } = &self.progress;
        let unasked = listeners.iter().all(|one| one.platform.call().origin() == Origin::Background);
        if unasked && entry.stage == self.stage_at_start {
            return;
        }
        let reason = held_by.or(failure.as_ref().map(|one| one.kind.label()));
        let (reason, retry_at) = match entry.stage {
            Stage::Published { .. } => (None, None),
            Stage::Queued { not_before, .. } => (reason, not_before),
            _ => (reason, None),
        };
        tracing::info!(
            parent: &self.span,
            outcome = %entry.stage.name(),
            reason = reason.map(display),
            retry_at = retry_at.map(|at| display(Zone::utc().stamp(at))),
            sends,
            duration_ms = self.started.elapsed().as_millis(),
            "write ended",
        );
    }
}

/// What happens to a new entry that is still queued or scheduled when its last call ends.
fn parting_event(progress: &mut Progress, promised: bool, attempted: bool) -> Option<Event> {
    let waits = matches!(progress.entry.stage, Stage::Scheduled { .. } | Stage::Queued { .. });
    if !waits || progress.entry.is_partly_published() {
        return None;
    }
    if !promised {
        progress.held_by = Some("cancelled");
        return Some(Event::Abandon(Abandonment::Cancelled));
    }
    let Stage::Queued { why, not_before } = &progress.entry.stage else { return None };
    let mut why = why.clone();
    if !attempted {
        progress.held_by = Some("sender_busy");
        why = format!("other writes to {} are still under way", progress.entry.platform);
    }
    // Writes with text stay in the outbox, because text takes effort to write. A vote, repost or follow is
    // abandoned, since the agent can simply ask for it again.
    if progress.entry.action.kind().has_words() {
        return (!attempted).then_some(Event::Defer { why, until: None });
    }
    let paced = || Failure::new(FailureKind::Platform(ErrorKind::RateLimited), why).until(*not_before);
    Some(Event::Abandon(Abandonment::Blocked(progress.failure.get_or_insert_with(paced).cause.clone())))
}
