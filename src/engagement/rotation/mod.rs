//! The rotation: which type of session comes next, and the records that `session run` keeps.

mod position;

use std::collections::BTreeMap;
use std::time::Duration;

use futures::future::join_all;
use moltkeeper_actors::records::sessions::{self, Ending, SESSIONS, SessionHolder, SessionType};
use moltkeeper_actors::{Durability, Platforms, Result, State, Table, Tx};
use moltkeeper_platforms::{PlatformId, later};
use serde::{Deserialize, Serialize};

pub(crate) use position::{MAX_RETRIES, Position};

use crate::engagement::availability::{self, Availability};
use crate::settings::rotation::Pattern;

pub(crate) const ROTATION: Table<(), Rotation> = Table::new("rotation");

/// All circuits are probed at once, and get this long together.
const PROBE_TIME: Duration = Duration::from_secs(10);

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Rotation {
    pub(crate) position: Position,
    /// The session that is running in the current slot. The position moves once it has ended.
    pub(crate) occupant: Option<u64>,
    /// The original's pattern. One in `config.toml` outranks it.
    pub(crate) imported_pattern: Option<Pattern>,
}

impl Rotation {
    /// The stored rotation, moved on if its occupant has ended.
    fn load(tx: &Tx) -> Result<Self> {
        let mut rotation = tx.get_or_default(&ROTATION, &())?;
        let Some(number) = rotation.occupant else { return Ok(rotation) };
        let ending = tx.get(&SESSIONS, &number)?.map_or(Some(Ending::Crashed), |session| session.ending);
        if let Some(ending) = ending {
            rotation.position = rotation.position.after(ending == Ending::Success);
            rotation.occupant = None;
        }
        Ok(rotation)
    }
}

/// What the rotation makes of one slot.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Turn {
    #[serde(rename = "type")]
    pub(crate) kind: SessionType,
    /// What the pattern says, which differs if an engage slot was given away.
    pub(crate) planned: SessionType,
    pub(crate) pattern: Pattern,
    /// The place in the pattern, from 0.
    pub(crate) slot: usize,
    /// How often this slot has failed.
    pub(crate) retry: u32,
    /// Why an engage slot was given away.
    pub(crate) blocked: BTreeMap<PlatformId, String>,
}

/// What a turn depends on besides the store.
struct Conditions {
    configured: Option<Pattern>,
    /// Why each platform is of no use, if all are.
    blocked: Option<BTreeMap<PlatformId, String>>,
}

impl Conditions {
    async fn of(platforms: &Platforms, configured: Option<Pattern>) -> Result<Self> {
        let platforms = platforms.all();
        // If the owner has no credentials at all, the agent's own moltkeeper may still bring them, so
        // their absence is no reason to give the slot away.
        let keyless = platforms.iter().all(|platform| platform.spec().missing_setting.is_some());
        let mut causes = Vec::new();
        for platform in platforms {
            causes.push(match availability::of(&platform).await? {
                Availability::Ready => None,
                Availability::ReadOnly(_) if keyless => None,
                Availability::ReadOnly(obstacle) | Availability::Blocked(obstacle) => {
                    Some((platform.id().clone(), obstacle.describe(platform.now())))
                }
            });
        }
        Ok(Self { configured, blocked: causes.into_iter().collect() })
    }

    fn turn(self, rotation: &Rotation) -> Turn {
        let pattern = self.configured.or(rotation.imported_pattern.clone()).unwrap_or_default();
        let (slot, planned) = pattern.at(rotation.position.index);
        let blocked = self.blocked.filter(|_| planned == SessionType::ENGAGE);
        let kind = if blocked.is_some() { SessionType::BUILD } else { planned };
        let retry = rotation.position.retries;
        Turn { kind, planned, pattern, slot, retry, blocked: blocked.unwrap_or_default() }
    }
}

/// What the next `session run` would do.
#[derive(Serialize)]
pub(crate) struct Forecast {
    #[serde(flatten)]
    pub(crate) turn: Turn,
    /// The session that has a slot now. The forecast takes it to succeed.
    pub(crate) running: Option<u64>,
}

/// Changes nothing and makes no request. `configured` is the pattern in `config.toml`.
pub(crate) async fn forecast(
    state: &State,
    platforms: &Platforms,
    configured: Option<Pattern>,
) -> Result<Forecast> {
    let mut rotation = state.read(Rotation::load).await?;
    if rotation.occupant.is_some() {
        rotation.position = rotation.position.after(true);
    }
    Ok(Forecast {
        turn: Conditions::of(platforms, configured).await?.turn(&rotation),
        running: rotation.occupant,
    })
}

/// A session that was opened for `session run`.
#[derive(Serialize, Deserialize)]
pub(crate) struct Opened {
    pub(crate) number: u64,
    pub(crate) kind: SessionType,
    /// `None` if the type was forced, which leaves the rotation where it is.
    pub(crate) turn: Option<Turn>,
}

/// Opens a session for a caller that holds the lock, so any other run that is still open has died.
pub(crate) async fn open(
    state: &State,
    platforms: &Platforms,
    configured: Option<Pattern>,
    forced: Option<SessionType>,
    limit: Duration,
) -> Result<Opened> {
    let probed = platforms.within(PROBE_TIME).all();
    join_all(probed.iter().map(|platform| platform.probe_if_due())).await;
    let conditions = Conditions::of(platforms, configured).await?;
    let opened = state.write(move |tx| {
        tx.set_durability(Durability::Synced);
        for session in sessions::all_open(tx)? {
            if matches!(session.holder, Some(SessionHolder::Run(_))) {
                sessions::end(tx, session.number, Ending::Crashed)?;
            }
        }
        let mut rotation = Rotation::load(tx)?;
        let turn = conditions.turn(&rotation);
        let kind = forced.unwrap_or(turn.kind);
        let turn = forced.is_none().then_some(turn);

        let mut session = sessions::open(tx, SessionHolder::Run, Some(kind))?;
        session.deadline = Some(later(tx.now(), limit));
        if let Some(turn) = &turn {
            session.skips = turn.blocked.clone();
            rotation.occupant = Some(session.number);
        }
        tx.put(&SESSIONS, &session.number, &session)?;
        tx.put(&ROTATION, &(), &rotation)?;
        Ok(Opened { number: session.number, kind, turn })
    });
    opened.await
}

/// How a run ended.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(crate) struct RunOutcome {
    pub(crate) number: u64,
    pub(crate) ending: Ending,
    pub(crate) exit_code: Option<u8>,
}

/// Records an outcome. Doing so twice changes nothing.
pub(crate) async fn close(state: &State, RunOutcome { number, ending, exit_code }: RunOutcome) -> Result<()> {
    let closed = state.write(move |tx| {
        tx.set_durability(Durability::Synced);
        sessions::update(tx, Some(number), |session| {
            // `Crashed` is only a guess made when no outcome arrived, so the real outcome replaces it.
            session.ending.take_if(|recorded| *recorded == Ending::Crashed);
            session.exit_code = session.exit_code.or(exit_code);
        })?;
        sessions::end(tx, number, ending)?;
        let rotation = Rotation::load(tx)?;
        tx.put(&ROTATION, &(), &rotation)
    });
    closed.await
}
