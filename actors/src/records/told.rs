//! Whether the agent has been told of something: an inbox item, an answer, a write that failed.
//!
//! Showing it is not enough, because the session may fail before the agent acts on it. So a record lists the
//! sessions that were shown it, and counts as told once one of them has ended in success.

use serde::{Deserialize, Serialize};

use super::sessions::{Ending, SESSIONS};
use crate::{Key, Result, Table, Tx};

/// The caller that a result is shown to.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Recipient {
    /// Its session.
    pub session: u64,
    /// Which client it is. HTTP clients and `moltkeeper call` cannot be told apart, and have no number.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub client: Option<u64>,
    /// Whether its mode lets no write through. What it is told remains news to a caller that can write.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub rehearses: bool,
}

/// Whether a result shows again what was already shown in the caller's open session.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Repeat {
    /// Nothing is shown again, so that each call brings the next items.
    Nothing,
    /// It is shown again to a caller without a client number, because another caller in the shared session
    /// may have been the one who saw it.
    IfInDoubt,
}

/// Those who were shown a record.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Told(Vec<Recipient>);

impl Told {
    /// Whether nobody was shown the record.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The session that was shown it last.
    pub fn latest_session(&self) -> Option<u64> {
        self.0.last().map(|recipient| recipient.session)
    }

    /// Whether a session that could write was shown it and has ended well.
    pub fn is_final(&self, tx: &Tx) -> Result<bool> {
        self.counts(tx, false)
    }

    /// Whether the record counts as told. For a caller that `rehearses` (it cannot write), a successful
    /// session that could not write either is enough.
    pub fn counts(&self, tx: &Tx, rehearses: bool) -> Result<bool> {
        for recipient in self.0.iter().filter(|recipient| rehearses || !recipient.rehearses) {
            if ending(tx, recipient.session)? == Some(Ending::Success) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Whether the record is still to be shown to `recipient`.
    pub fn is_news_to(&self, tx: &Tx, recipient: Recipient, repeat: Repeat) -> Result<bool> {
        let is_in_doubt = repeat == Repeat::IfInDoubt && recipient.client.is_none();
        Ok((is_in_doubt || !self.0.contains(&recipient)) && !self.counts(tx, recipient.rehearses)?)
    }

    /// Notes that `recipient` was shown the record. Of the sessions that have ended, only one that ended well is kept.
    pub fn note(&mut self, tx: &Tx, recipient: Recipient) -> Result<()> {
        if self.0.contains(&recipient) {
            return Ok(());
        }
        let (mut kept, mut best) = (Vec::new(), None::<Recipient>);
        for &earlier in &self.0 {
            match ending(tx, earlier.session)? {
                None => kept.push(earlier),
                Some(Ending::Success) if best.is_none_or(|best| best.rehearses) => best = Some(earlier),
                Some(_) => {}
            }
        }
        kept.splice(..0, best);
        kept.push(recipient);
        self.0 = kept;
        Ok(())
    }
}

/// `None` while the session is open. One that is no longer kept is months old, and counts as having ended well.
fn ending(tx: &Tx, session: u64) -> Result<Option<Ending>> {
    Ok(tx.get(&SESSIONS, &session)?.map_or(Some(Ending::Success), |session| session.ending))
}

/// The keys in `table` that have not been told for good, lowest first.
pub(crate) fn untold<K: Key>(tx: &Tx, table: &Table<K, Told>) -> Result<Vec<K>> {
    let mut keys = Vec::new();
    for row in tx.scan(table, &()) {
        let (key, told) = row?;
        keys.extend((!told.is_final(tx)?).then_some(key));
    }
    Ok(keys)
}

/// Notes up to `limit` keys of `table` as shown to `recipient`, and returns them with whether there are more.
/// Keys that have been told for good are removed.
pub(crate) fn tell<K: Key + Ord>(
    tx: &mut Tx,
    table: &Table<K, Told>,
    recipient: Recipient,
    repeat: Repeat,
    limit: usize,
) -> Result<(Vec<K>, bool)> {
    let mut news = Vec::new();
    for (key, told) in tx.all(table)? {
        if told.is_final(tx)? {
            tx.remove(table, &key);
        } else if told.is_news_to(tx, recipient, repeat)? {
            news.push((key, told));
        }
    }
    // Records that nobody has seen go first. Otherwise, if sessions keep failing, each would be shown the
    // same few for ever.
    news.sort_by_key(|(_, told)| told.latest_session());
    let (more, mut keys) = (news.len() > limit, Vec::new());
    for (key, mut told) in news.into_iter().take(limit) {
        told.note(tx, recipient)?;
        tx.put(table, &key, &told)?;
        keys.push(key);
    }
    keys.sort();
    Ok((keys, more))
}
