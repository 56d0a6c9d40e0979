//! Ending a session with what it leaves for later briefings.

use moltkeeper_actors::records::sessions::{self, Ending, SESSIONS, Session, SessionHolder};
use moltkeeper_actors::{Result, State};

use super::{follow_ups, recap};
use crate::engagement::guidance;

pub(crate) struct Handover {
    pub(crate) summary: Option<String>,
    pub(crate) follow_ups: Vec<String>,
    /// The numbers of earlier follow-ups that are dealt with.
    pub(crate) done: Vec<u64>,
    pub(crate) for_operator: Option<String>,
}

/// Stores `handover` and ends the session in one batch. Returns what the session did.
pub(crate) async fn end_session(state: &State, number: u64, handover: Handover) -> Result<Session> {
    let Handover { summary, follow_ups: new, done, for_operator } = handover;
    let ended = state.write(move |tx| {
        for_operator.map(|question| guidance::ask(tx, question, number)).transpose()?;
        done.into_iter().for_each(|number| follow_ups::remove(tx, number));
        new.into_iter().try_for_each(|text| follow_ups::add(tx, text, Default::default()).map(drop))?;
        sessions::update(tx, Some(number), |session| session.summary = summary.or(session.summary.take()))?;
        let session = tx.get_or_default(&SESSIONS, &number)?;
        if session.summary.is_some() {
            recap::note_summary(tx, &session)?;
        }
        // `session run` ends its own session, with the outcome of its command.
        if !matches!(session.holder, Some(SessionHolder::Run(_))) {
            sessions::end(tx, number, Ending::Success)?;
        }
        Ok(session)
    });
    ended.await
}
