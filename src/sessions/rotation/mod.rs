//! The rotation: which type of session comes next, and the records that `session run` keeps.

mod needs;
mod position;

use std::collections::BTreeMap;
use std::time::Duration;

use futures::future::join_all;
use moltkeeper_actors::records::pause::Pause;
use moltkeeper_actors::records::pulse;
use moltkeeper_actors::records::sessions::{self, Ending, SessionHolder, SessionType};
use moltkeeper_actors::{Ctx, Durability, Mode, Result, State, Table, Tx};
use moltkeeper_platforms::{PlatformId, Time, later};
use serde::{Deserialize, Serialize};

pub(crate) use self::needs::{Need, Needs};
pub(crate) use self::position::{MAX_RETRIES, Position};
use crate::health::availability::{self, Availability, total_pause};
use crate::settings::ConfigFile;
use crate::settings::rotation::Pattern;

const ROTATION: Table<(), Rotation> = Table::new("rotation");

/// How long `start` waits for the probes of platforms that were down. They are all probed at once.
const PROBE_TIME: Duration = Duration::from_secs(10);

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Rotation {
    pub(crate) position: Position,
    /// The session that is running in the current slot. The position moves once it has ended.
    pub(crate) occupant: Option<u64>,
    /// The pattern that was imported from the original moltbook-mcp server. One in `config.toml` outranks it.
    pub(crate) imported_pattern: Option<Pattern>,
    /// When the latest engage run began.
    pub(crate) engaged_at: Option<Time>,
    /// Whether the latest `session run` had `--when-needed`.
    pub(crate) when_needed: bool,
}

impl Rotation {
    /// The stored rotation. If the session in its current slot has ended, the position is updated for that
    /// outcome.
    fn load(tx: &Tx) -> Result<Self> {
        let mut rotation = tx.get_or_default(&ROTATION, &())?;
        let Some(number) = rotation.occupant else { return Ok(rotation) };
        let ending = sessions::get(tx, number)?.map_or(Some(Ending::Crashed), |session| session.ending);
        if let Some(ending) = ending {
            rotation.position = rotation.position.after(ending == Ending::Success);
            rotation.occupant = None;
        }
        Ok(rotation)
    }
}

/// What an engage session would have to do. With `ask`, the platforms are asked for news first.
async fn needs(ctx: &Ctx, settings: &ConfigFile, ask: bool) -> Result<Needs> {
    let asked = if ask { needs::ask_platforms(ctx).await? } else { needs::Asked::default() };
    let last_run = ctx.state.read(Rotation::load).await?.engaged_at;
    Needs::of(ctx, asked, last_run, settings).await
}

/// The type of session that the rotation chooses for one slot, and why.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Turn {
    #[serde(rename = "type")]
    pub(crate) kind: SessionType,
    /// The type that the pattern has here. It differs from `kind` if an engage slot became a build session
    /// because no platform can be written to.
    pub(crate) planned: SessionType,
    pub(crate) pattern: Pattern,
    /// The place in the pattern, from 0.
    pub(crate) slot: usize,
    /// How often this slot has failed.
    pub(crate) retry: u32,
    /// If an engage slot became a build session, what blocks each platform.
    pub(crate) blocked: BTreeMap<PlatformId, String>,
}

impl Turn {
    async fn of(ctx: &Ctx, settings: &ConfigFile, rotation: &Rotation) -> Result<Self> {
        let platforms = ctx.platforms.all();
        // If this process has no credentials at all, the moltkeeper that the agent starts may still bring
        // some. So missing credentials are then no reason to turn an engage slot into a build session.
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
        // Why each platform is of no use, if all are.
        let blocked: Option<BTreeMap<PlatformId, String>> = causes.into_iter().collect();

        let pattern = settings.rotation.clone().or(rotation.imported_pattern.clone()).unwrap_or_default();
        let (slot, planned) = pattern.at(rotation.position.index);
        let blocked = blocked.filter(|_| planned == SessionType::ENGAGE);
        let kind = if blocked.is_some() { SessionType::BUILD } else { planned };
        let retry = rotation.position.retries;
        Ok(Self { kind, planned, pattern, slot, retry, blocked: blocked.unwrap_or_default() })
    }
}

/// What the next `session run` would do.
#[derive(Serialize)]
pub(crate) struct Forecast {
    #[serde(flatten)]
    pub(crate) turn: Turn,
    /// The session that is running in the current slot. The forecast assumes that it will succeed.
    pub(crate) running: Option<u64>,
    /// For an engage slot, what `--when-needed` would go by.
    pub(crate) needs: Option<Needs>,
    /// Whether the platforms were asked for news when `needs` was worked out.
    pub(crate) asked_platforms: bool,
    /// The pause on writing that would make the run pass over an engage slot, if there is one.
    pub(crate) paused: Option<Pause>,
}

/// Says what the next run would do, without moving the rotation. The platforms are asked for news only if
/// `when_needed` is set, or if the last run had `--when-needed`.
pub(crate) async fn forecast(ctx: &Ctx, settings: &ConfigFile, when_needed: bool) -> Result<Forecast> {
    let mut rotation = ctx.state.read(Rotation::load).await?;
    if rotation.occupant.is_some() {
        rotation.position = rotation.position.after(true);
    }
    let mut turn = Turn::of(ctx, settings, &rotation).await?;
    let paused =
        total_pause(&ctx.state, &ctx.platforms).await?.filter(|_| turn.planned == SessionType::ENGAGE);
    if paused.is_some() {
        (turn.kind, turn.blocked) = (turn.planned, BTreeMap::new());
    }
    let engages = turn.planned == SessionType::ENGAGE && paused.is_none();
    let asked_platforms = engages && (when_needed || rotation.when_needed);
    let needs = if engages { Some(needs(ctx, settings, asked_platforms).await?) } else { None };
    Ok(Forecast { turn, running: rotation.occupant, needs, asked_platforms, paused })
}

/// What `session run` asks for.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(crate) struct RunRequest {
    pub(crate) forced: Option<SessionType>,
    pub(crate) mode: Mode,
    pub(crate) limit: Duration,
    pub(crate) when_needed: bool,
}

/// The answer to a `RunRequest`.
#[derive(Serialize, Deserialize)]
pub(crate) struct Start {
    /// `None` if the slot was passed over.
    pub(crate) opened: Option<Opened>,
    /// What there is to do. Set if `--when-needed` was checked to decide whether to run.
    pub(crate) needs: Option<Needs>,
    /// The pause on writing, if that is why the slot was passed over.
    pub(crate) paused: Option<Pause>,
}

/// A session that was opened for `session run`.
#[derive(Serialize, Deserialize)]
pub(crate) struct Opened {
    pub(crate) number: u64,
    pub(crate) kind: SessionType,
    /// `None` if the type was forced, which leaves the rotation where it is.
    pub(crate) turn: Option<Turn>,
}

/// Opens a session or passes over the slot. The caller holds the lock that allows one run at a time, so any
/// run that is still recorded as open has died, and is ended as crashed.
pub(crate) async fn start(ctx: &Ctx, settings: &ConfigFile, request: RunRequest) -> Result<Start> {
    let probed = ctx.platforms.within(PROBE_TIME).all();
    join_all(probed.iter().map(|platform| platform.probe_if_due())).await;
    let mut rotation = ctx.state.write(end_dead_runs).await?;
    let turn = Turn::of(ctx, settings, &rotation).await?;
    let engages = request.forced.unwrap_or(turn.planned) == SessionType::ENGAGE;
    let paused = total_pause(&ctx.state, &ctx.platforms).await?.filter(|_| engages);
    let mut needs = None;
    if request.when_needed && engages && paused.is_none() {
        let mut found = self::needs(ctx, settings, true).await?;
        // If every platform is blocked, the slot would become a build session. Clear the reasons, so that it
        // is passed over instead.
        found.reasons.retain(|_| request.forced.unwrap_or(turn.kind) == SessionType::ENGAGE);
        found.unchecked.extend(turn.blocked.clone());
        needs = Some(found);
    }
    let is_idle = paused.is_some() || needs.as_ref().is_some_and(|needs| needs.reasons.is_empty());
    let opened = ctx.state.write(move |tx| {
        tx.set_durability(Durability::Synced);
        rotation.when_needed = request.when_needed;
        if is_idle {
            pulse::beat(tx)?;
        }
        if is_idle && request.forced.is_none() {
            rotation.position = rotation.position.after(true);
        }
        let opened = (!is_idle).then(|| open(tx, &mut rotation, turn, request)).transpose()?;
        tx.put(&ROTATION, &(), &rotation).map(|()| opened)
    });
    Ok(Start { opened: opened.await?, needs, paused })
}

fn end_dead_runs(tx: &mut Tx) -> Result<Rotation> {
    for session in sessions::all_open(tx)? {
        if session.is_run() {
            sessions::end(tx, session.number, Ending::Crashed)?;
        }
    }
    Rotation::load(tx)
}

fn open(tx: &mut Tx, rotation: &mut Rotation, turn: Turn, request: RunRequest) -> Result<Opened> {
    let kind = request.forced.unwrap_or(turn.kind);
    let turn = request.forced.is_none().then_some(turn);
    let mut session = sessions::open(tx, SessionHolder::Run, Some(kind))?;
    (session.mode, session.deadline) = (request.mode, Some(later(tx.now(), request.limit)));
    if let Some(turn) = &turn {
        session.skips = turn.blocked.clone();
        rotation.occupant = Some(session.number);
    }
    if kind == SessionType::ENGAGE {
        rotation.engaged_at = Some(tx.now());
    }
    sessions::put(tx, &session)?;
    Ok(Opened { number: session.number, kind, turn })
}

/// How a run ended.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(crate) struct RunOutcome {
    pub(crate) number: u64,
    pub(crate) ending: Ending,
    pub(crate) exit_code: Option<u8>,
}

/// The answer to a `RunOutcome`.
#[derive(Serialize, Deserialize)]
pub(crate) struct Closed {
    /// The tool calls that were made in the session.
    pub(crate) calls: u64,
}

/// Records an outcome. Doing so twice changes nothing.
pub(crate) async fn close(
    state: &State,
    RunOutcome { number, ending, exit_code }: RunOutcome,
) -> Result<Closed> {
    let closed = state.write(move |tx| {
        tx.set_durability(Durability::Synced);
        sessions::update(tx, Some(number), |session| {
            // `Crashed` is only a guess made when no outcome arrived, so the real outcome replaces it.
            session.ending.take_if(|recorded| *recorded == Ending::Crashed);
            session.exit_code = session.exit_code.or(exit_code);
        })?;
        sessions::end(tx, number, ending)?;
        let rotation = Rotation::load(tx)?;
        tx.put(&ROTATION, &(), &rotation)?;
        Ok(Closed { calls: sessions::get(tx, number)?.map_or(0, |session| session.calls) })
    });
    closed.await
}

/// Changes the stored state of the rotation.
pub(crate) fn update<T>(tx: &mut Tx, change: impl FnOnce(&mut Rotation) -> T) -> Result<T> {
    tx.update(&ROTATION, &(), change)
}
