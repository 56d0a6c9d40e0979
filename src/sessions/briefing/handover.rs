//! Ends a session, and stores the summary, follow-ups and question that it leaves behind.

use moltkeeper_actors::records::sessions::{self, Ending, Session, SessionHolder};
use moltkeeper_actors::{Result, State};

use super::recap;
use crate::guidance;
use crate::memory::follow_ups::{self, OpenFollowUp};

pub(crate) struct Handover {
    pub(crate) summary: Option<String>,
    pub(crate) follow_ups: Vec<String>,
    /// The numbers of earlier follow-ups that are dealt with.
    pub(crate) done: Vec<u64>,
    pub(crate) for_operator: Option<String>,
}

/// What came of a [`Handover`].
pub(crate) struct HandedOver {
    pub(crate) session: Session,
    /// The follow-ups that had to make room for the new ones.
    pub(crate) dropped: Vec<OpenFollowUp>,
    /// The numbers in `done` that no open follow-up had.
    pub(crate) not_open: Vec<u64>,
}

/// Stores `handover` and ends the session in one batch.
pub(crate) async fn end_session(state: &State, number: u64, handover: Handover) -> Result<HandedOver> {
    let Handover { summary, follow_ups: new, done, for_operator } = handover;
    let ended = state.write(move |tx| {
        for_operator.map(|question| guidance::ask(tx, question, number)).transpose()?;
        let (not_open, mut dropped) = (follow_ups::finish(tx, done)?, Vec::new());
        for text in new {
            dropped.extend(follow_ups::add(tx, text, Default::default())?.1);
        }
        sessions::update(tx, Some(number), |session| session.summary = summary.or(session.summary.take()))?;
        let session = sessions::get(tx, number)?.unwrap_or_default();
        if session.summary.is_some() {
            recap::note_summary(tx, &session)?;
        }
        // A session that `session run` started stays open here, because `session run` ends it with its
        // command's outcome.
        if !matches!(session.holder, Some(SessionHolder::Run(_))) {
            sessions::end(tx, number, Ending::Success)?;
        }
        Ok(HandedOver { session, dropped, not_open })
    });
    ended.await
}
