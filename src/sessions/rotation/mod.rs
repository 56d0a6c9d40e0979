//! The rotation: which type of session comes next. `runs` opens and closes the sessions, and `needs` says whether
//! there is anything to do.

mod needs;
mod position;
mod runs;

use std::collections::BTreeMap;

use moltkeeper_actors::records::pause::Pause;
use moltkeeper_actors::records::sessions::{self, Ending, SessionType};
use moltkeeper_actors::{Ctx, Result, Table, Tx};
use moltkeeper_platforms::{PlatformId, Time};
use serde::{Deserialize, Serialize};

pub(crate) use self::needs::{Need, Needs, due_writes};
pub(crate) use self::position::{MAX_RETRIES, Position};
use self::runs::When;
pub(crate) use self::runs::{Closed, Opened, RunOutcome, RunRequest, Start, close, start};
use crate::app::WithApp;
use crate::budget::{Hold, Runner};
use crate::health::availability::{self, Availability, total_pause};
use crate::settings::ConfigFile;
use crate::settings::rotation::Pattern;

const ROTATION: Table<(), Rotation> = Table::new("rotation");

#[derive(Default, Serialize, Deserialize)]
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

/// The type of session that the rotation chooses for one slot, and why.
#[derive(Serialize, Deserialize)]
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
    /// The turn at the rotation's position. `blocked` is what [`obstacles`] has found.
    fn of(settings: &ConfigFile, rotation: &Rotation, blocked: Option<BTreeMap<PlatformId, String>>) -> Self {
        let pattern = settings.rotation.clone().or(rotation.imported_pattern.clone()).unwrap_or_default();
        let (slot, planned) = pattern.at(rotation.position.index);
        let blocked = blocked.filter(|_| planned == SessionType::ENGAGE);
        let kind = if blocked.is_some() { SessionType::BUILD } else { planned };
        let retry = rotation.position.retries;
        Self { kind, planned, pattern, slot, retry, blocked: blocked.unwrap_or_default() }
    }
}

/// Why each platform is of no use, if all are.
async fn obstacles(ctx: &Ctx, runner: Runner) -> Result<Option<BTreeMap<PlatformId, String>>> {
    let platforms = ctx.platforms.all();
    // If this process has no credentials at all, the moltkeeper that a command starts may still bring some.
    let may_bring_keys = runner == Runner::Command
        && platforms.iter().all(|platform| platform.spec().missing_setting.is_some());
    let mut causes = Vec::new();
    for platform in platforms {
        causes.push(match availability::of(&platform).await? {
            Availability::Ready => None,
            Availability::ReadOnly(_) if may_bring_keys => None,
            Availability::ReadOnly(obstacle) | Availability::Blocked(obstacle) => {
                Some((platform.id().clone(), obstacle.describe(platform.now())))
            }
        });
    }
    Ok(causes.into_iter().collect())
}

/// What may keep an E run from starting.
#[derive(Serialize)]
pub(crate) struct Impediments {
    /// The session of the run that is at work.
    pub(crate) running: Option<u64>,
    pub(crate) held: Option<Hold>,
    pub(crate) paused: Option<Pause>,
    /// If no platform can be written to, what blocks each.
    pub(crate) blocked: BTreeMap<PlatformId, String>,
}

/// What would keep `runner` from starting an E run now or, as far as is known, `at` a later time. Makes no request.
pub(crate) async fn impediments(ctx: &Ctx, runner: Runner, at: Option<Time>) -> Result<Impediments> {
    let budget = ctx.app().settings.file.budget;
    let stored = ctx.state.write(move |tx| {
        let running = sessions::all_open(tx)?.into_iter().find(|session| session.is_run() && at.is_none());
        let held = tx.as_of(at.unwrap_or(tx.now()), |tx| Hold::by_budget(tx, &budget, runner, true))?;
        Ok((running.map(|session| session.number), held))
    });
    let ((running, held), paused) = (stored.await?, total_pause(&ctx.state, &ctx.platforms).await?);
    let blocked = if paused.is_none() && at.is_none() { obstacles(ctx, runner).await? } else { None };
    Ok(Impediments { running, held, paused, blocked: blocked.unwrap_or_default() })
}

impl Impediments {
    pub(crate) fn are_none(&self) -> bool {
        self.running.is_none() && self.held.is_none() && self.paused.is_none() && self.blocked.is_empty()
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
    pub(crate) held: Option<Hold>,
    /// What `serve` would find if it looked now, if there is a built-in agent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) built_in: Option<Start>,
}

/// Says what the next run would do, without moving the rotation. The platforms are asked for news only if
/// `when_needed` is set, or if the last run had `--when-needed`.
pub(crate) async fn forecast(ctx: &Ctx, when_needed: bool) -> Result<Forecast> {
    let (settings, mut rotation) = (&ctx.app().settings.file, ctx.state.read(Rotation::load).await?);
    if rotation.occupant.is_some() {
        rotation.position = rotation.position.after(true);
    }
    let mut turn = Turn::of(settings, &rotation, obstacles(ctx, Runner::Command).await?);
    let engages = turn.planned == SessionType::ENGAGE;
    let Start { held, paused, .. } = Start::consider(ctx, Runner::Command, engages, When::Always).await?;
    if paused.is_some() {
        (turn.kind, turn.blocked) = (turn.planned, BTreeMap::new());
    }
    let engages = engages && paused.is_none();
    let asked_platforms = engages && (when_needed || rotation.when_needed);
    let needs = if engages { Some(Needs::of(ctx, asked_platforms).await?) } else { None };
    let when = When::Needed { asks_platforms: !asked_platforms };
    let built_in = match settings.agent {
        Some(_) => Some(Start::consider(ctx, Runner::BuiltIn, true, when).await?),
        None => None,
    };
    Ok(Forecast { turn, running: rotation.occupant, needs, asked_platforms, paused, held, built_in })
}

/// Changes the stored state of the rotation.
pub(crate) fn update<T>(tx: &mut Tx, change: impl FnOnce(&mut Rotation) -> T) -> Result<T> {
    tx.update(&ROTATION, &(), change)
}
