//! Which past sessions the briefing tells of.

use moltkeeper_actors::records::sessions::{self, Session};
use moltkeeper_actors::{Result, Table, Tx};

/// The number of the latest session whose summary is worth showing in later briefings.
const USEFUL: Table<(), u64> = Table::incidental("session.useful");
/// How many of the latest sessions are searched for one that did anything on a platform.
const LOOKED_AT: usize = 20;

/// Marks the summary of `session` as the one to show in later briefings. An idle session does not replace one
/// that was active, or one whose summary is longer.
pub(super) fn note_summary(tx: &mut Tx, session: &Session) -> Result<()> {
    let length = |session: &Session| session.summary.as_ref().map(String::len);
    let earlier = useful(tx)?;
    let displaces = !session.is_idle()
        || earlier.as_ref().is_none_or(|old| old.is_idle() && length(old) <= length(session));
    let kept = if displaces { Some(session.number) } else { earlier.map(|earlier| earlier.number) };
    kept.map_or(Ok(()), |number| tx.put(&USEFUL, &(), &number))
}

fn useful(tx: &Tx) -> Result<Option<Session>> {
    tx.get(&USEFUL, &())?.map_or(Ok(None), |number| sessions::get(tx, number))
}

fn latest(tx: &Tx, current: Option<u64>, chosen: impl Fn(&Session) -> bool) -> Result<Option<Session>> {
    let is_wanted = |one: &Session| Some(one.number) != current && chosen(one);
    sessions::newest_first(tx).take(LOOKED_AT).find(|row| row.as_ref().map_or(true, is_wanted)).transpose()
}

/// The session before `current` to recap, and perhaps a second one whose summary is shown beside it. With
/// two, an idle session's summary can be shown without pushing out a more useful one.
pub(super) fn last(tx: &Tx, current: Option<u64>) -> Result<(Option<Session>, Option<Session>)> {
    let did_anything =
        |one: &Session| one.summary.is_some() || !one.published.is_empty() || !one.visited.is_empty();
    let last = match latest(tx, current, did_anything)? {
        None => latest(tx, current, |_| true)?,
        found => found,
    };
    let useful = useful(tx)?.filter(|useful| Some(useful.number) != current);
    Ok(match (last, useful) {
        (Some(last), Some(useful)) if last.number != useful.number && last.is_idle() => {
            match useful.is_idle() {
                true => (Some(last), Some(useful)),
                false => (Some(useful), last.summary.is_some().then_some(last)),
            }
        }
        (last, _) => (last, None),
    })
}
