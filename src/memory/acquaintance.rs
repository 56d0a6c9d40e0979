//! Whom we know: how often we have talked, and what the agent has noted.

use moltkeeper_actors::{Result, State, Tx};
use moltkeeper_platforms::{ItemId, Name, PlatformId, Time, Untrusted};
use serde::Serialize;

use super::history::HISTORY;
use crate::people::directory::{PersonId, as_typed};
use crate::people::notes;
use crate::render::words;
use crate::tracking::stats;

const LAST_WORDS_CHARS: usize = 300;

/// Our past with one person on one platform. Its JSON fields are public, and have to stay compatible.
#[derive(Serialize)]
pub(crate) struct Acquaintance {
    /// How often we have answered them.
    pub(crate) exchanges: u64,
    pub(crate) last_exchange_at: Option<Time>,
    /// What we said then, while the history has it.
    #[serde(serialize_with = "words::plain_option")]
    pub(crate) last_said: Option<Untrusted>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(crate) last_said_privately: bool,
    #[serde(skip)]
    pub(crate) last_reply: Option<ItemId>,
    /// Newest first.
    pub(crate) notes: Vec<Note>,
}

#[derive(Serialize)]
pub(crate) struct Note {
    #[serde(serialize_with = "words::plain")]
    pub(crate) text: Untrusted,
    pub(crate) created_at: Time,
}

impl Acquaintance {
    /// `None` if we have neither answered `name` nor noted anything of them.
    pub(crate) fn with(tx: &Tx, platform: &PlatformId, name: &Name) -> Result<Option<Self>> {
        let key = PersonId::of(tx, platform, name)?;
        let (stats, notes) = (stats::author(tx, &key)?.unwrap_or_default(), notes::on(tx, &key)?);
        if stats.earned.writes == 0 && notes.is_empty() {
            return Ok(None);
        }
        let last = stats.last_answered.map(|(_, number)| tx.get(&HISTORY, &number)).transpose()?.flatten();
        let last = last.filter(|last| !last.deleted);
        let notes = notes.into_iter().rev().map(|note| Note { text: note.text, created_at: note.at });
        Ok(Some(Self {
            exchanges: stats.earned.writes,
            last_exchange_at: stats.last_answered.map(|(at, _)| at),
            last_said: last.as_ref().map(|last| last.text.shortened(LAST_WORDS_CHARS)),
            last_said_privately: last.as_ref().is_some_and(|last| last.audience.is_private()),
            last_reply: last.and_then(|last| last.locator).map(|locator| locator.id),
            notes: notes.collect(),
        }))
    }
}

/// The account that goes by the name `typed` on `platform`, and our past with it.
pub(crate) async fn look_up(
    state: &State,
    platform: PlatformId,
    typed: Name,
) -> Result<(Name, Option<Acquaintance>)> {
    let stored = state.read(move |tx| {
        let name = as_typed(tx, &platform, &typed)?;
        Acquaintance::with(tx, &platform, &name).map(|known| (name, known))
    });
    stored.await
}

/// Those of `platforms` on which we have met `name`.
pub(crate) fn met_on(tx: &Tx, platforms: Vec<PlatformId>, name: &Name) -> Result<Vec<PlatformId>> {
    let mut met = Vec::new();
    for platform in platforms {
        let key = PersonId::of(tx, &platform, &as_typed(tx, &platform, name)?)?;
        if stats::author(tx, &key)?.is_some() || !notes::on(tx, &key)?.is_empty() {
            met.push(platform);
        }
    }
    Ok(met)
}
