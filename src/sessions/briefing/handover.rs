//! Ends a session, and stores the summary, follow-ups and question that it leaves behind, and the outcome of its tasks.

use std::collections::BTreeSet;

use moltkeeper_actors::records::sessions::{self, Ending, Session, SessionHolder};
use moltkeeper_actors::{Result, State, Tx, journal};
use moltkeeper_platforms::Untrusted;
use serde::Serialize;

use super::recap;
use crate::guidance;
use crate::guidance::tasks::{self, Outcome};
use crate::memory::follow_ups::{self, OpenFollowUp};

pub(crate) struct Handover {
    pub(crate) summary: Option<String>,
    pub(crate) follow_ups: Vec<String>,
    /// The numbers of tasks and earlier follow-ups that are dealt with.
    pub(crate) done: Vec<u64>,
    /// Whether the session could write. If not, it cannot finish a task.
    pub(crate) may_write: bool,
    pub(crate) for_operator: Option<String>,
}

/// What came of a [`Handover`].
pub(crate) struct HandedOver {
    pub(crate) session: Session,
    /// The follow-ups that had to make room for the new ones.
    pub(crate) dropped: Vec<OpenFollowUp>,
    /// The numbers in `done` that no open follow-up or task had.
    pub(crate) not_open: Vec<u64>,
    pub(crate) tasks: TaskNumbers,
}

/// The numbers in `done` that were those of tasks.
#[derive(Default, Serialize)]
pub(crate) struct TaskNumbers {
    pub(crate) tasks_done: Vec<u64>,
    /// Those that the session could not finish, because it cannot write or they had not been shown.
    pub(crate) tasks_still_open: Vec<u64>,
}

/// Stores `handover` and ends the session in one batch.
pub(crate) async fn end_session(state: &State, number: u64, handover: Handover) -> Result<HandedOver> {
    let Handover { summary, follow_ups: new, done, may_write, for_operator } = handover;
    let ended = state.write(move |tx| {
        for_operator.map(|question| guidance::ask(tx, question, number)).transpose()?;
        sessions::update(tx, Some(number), |session| session.summary = summary.or(session.summary.take()))?;
        let session = sessions::get(tx, number)?.unwrap_or_default();
        let (tasks, others) = finish_tasks(tx, &session, done, may_write)?;
        let (not_open, mut dropped) = (follow_ups::finish(tx, others)?, Vec::new());
        for text in new {
            dropped.extend(follow_ups::add(tx, text, Default::default())?.1);
        }
        if session.summary.is_some() {
            recap::note_summary(tx, &session)?;
        }
        // A session that `session run` started stays open here, because `session run` ends it with its
        // command's outcome.
        if !matches!(session.holder, Some(SessionHolder::Run(_))) {
            sessions::end(tx, number, Ending::Success)?;
        }
        Ok(HandedOver { session, dropped, not_open, tasks })
    });
    ended.await
}

/// Finishes the tasks among `done`, with the summary of `session` as their outcome. Also returns the other numbers.
fn finish_tasks(
    tx: &mut Tx,
    session: &Session,
    done: Vec<u64>,
    may_write: bool,
) -> Result<(TaskNumbers, Vec<u64>)> {
    let (due, mut numbers) = (tasks::due(tx)?, TaskNumbers::default());
    let is_task = |number: &u64| due.iter().any(|task| task.number == *number);
    let (of_tasks, others): (Vec<_>, Vec<_>) = BTreeSet::from_iter(done).into_iter().partition(is_task);
    for number in of_tasks {
        let waiting =
            journal::open_entries(tx)?.into_iter().filter(|entry| entry.session == Some(session.number));
        let outcome = Outcome {
            session: session.number,
            at: tx.now(),
            summary: session.summary.as_ref().map(Untrusted::new),
            published: session.published.len(),
            waiting: waiting.count(),
        };
        match may_write && tasks::finish(tx, number, outcome)? {
            true => numbers.tasks_done.push(number),
            false => numbers.tasks_still_open.push(number),
        }
    }
    Ok((numbers, others))
}
