//! Opens the session of a run, unless there is a reason not to, and records how it ended.

use std::time::Duration;

use moltkeeper_actors::records::pause::Pause;
use moltkeeper_actors::records::pulse;
use moltkeeper_actors::records::sessions::{self, Ending, SessionHolder, SessionType};
use moltkeeper_actors::tasks::join_all;
use moltkeeper_actors::{Ctx, Durability, Mode, Result, State, Tx};
use moltkeeper_platforms::later;
use serde::{Deserialize, Serialize};

use super::{Need, Needs, ROTATION, Rotation, Turn, obstacles};
use crate::app::WithApp;
use crate::budget::{Hold, Runner, backoff, spending};
use crate::guidance::tasks;
use crate::health::availability::total_pause;

/// How long `start` waits for the probes of platforms that were down. They are all probed at once.
const PROBE_TIME: Duration = Duration::from_secs(10);

/// What a run asks for.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(crate) struct RunRequest {
    /// A request from another process is always a command's.
    #[serde(skip)]
    pub(crate) runner: Runner,
    pub(crate) forced: Option<SessionType>,
    pub(crate) mode: Mode,
    pub(crate) limit: Duration,
    pub(crate) when_needed: bool,
}

/// The answer to a `RunRequest`.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Start {
    /// `None` if no run starts.
    pub(crate) opened: Option<Opened>,
    /// What there is to do. Set if `--when-needed` was checked to decide whether to run.
    pub(crate) needs: Option<Needs>,
    /// The pause on writing, if that is why the slot was passed over.
    pub(crate) paused: Option<Pause>,
    pub(crate) held: Option<Hold>,
}

/// A session that was opened for a run.
#[derive(Serialize, Deserialize)]
pub(crate) struct Opened {
    pub(crate) number: u64,
    pub(crate) kind: SessionType,
    /// `None` if the type was forced, which leaves the rotation where it is.
    pub(crate) turn: Option<Turn>,
}

/// Whether an E run needs something to do.
pub(super) enum When {
    Always,
    Needed { asks_platforms: bool },
}

impl Start {
    /// What speaks for and against a run, which is of type E if it `engages`.
    pub(super) async fn consider(ctx: &Ctx, runner: Runner, engages: bool, when: When) -> Result<Self> {
        let budget = ctx.app().settings.file.budget;
        let held = ctx.state.read(move |tx| Hold::on(tx, &budget, runner, engages)).await?;
        let paused = total_pause(&ctx.state, &ctx.platforms).await?.filter(|_| engages);
        let mut start = Self { held, paused, ..Self::default() };
        if let When::Needed { asks_platforms } = when
            && engages
            && !start.is_idle()
        {
            let needs = start.needs.insert(Needs::of(ctx, asks_platforms).await?);
            // With nowhere to write, not even a browse is worth a model.
            if let Some(blocked) = obstacles(ctx, runner).await? {
                needs.reasons.retain(|need| matches!(need, Need::Challenge { .. }));
                needs.unchecked.extend(blocked);
            }
        }
        Ok(start)
    }

    pub(crate) fn is_idle(&self) -> bool {
        self.held.is_some()
            || self.paused.is_some()
            || self.needs.as_ref().is_some_and(|needs| needs.reasons.is_empty())
    }

    /// Whether no type of session could start, so that the rotation gains nothing by moving on.
    pub(crate) fn keeps_its_slot(&self) -> bool {
        matches!(self.held, Some(Hold::Busy { .. } | Hold::BackingOff { .. } | Hold::OutsideHours { .. }))
    }
}

/// Opens a session, or says why not.
pub(crate) async fn start(ctx: &Ctx, request: RunRequest) -> Result<Start> {
    let (RunRequest { runner, forced, when_needed, .. }, settings) = (request, &ctx.app().settings.file);
    let probed = ctx.platforms.within(PROBE_TIME).all();
    join_all(probed.iter().map(|platform| platform.probe_if_due())).await;
    let rotation =
        ctx.state.write(move |tx| end_dead_runs(tx, runner).and_then(|()| Rotation::load(tx))).await?;
    let turn = Turn::of(settings, &rotation, obstacles(ctx, runner).await?);
    let (budget, engages) = (settings.budget, forced.unwrap_or(turn.planned) == SessionType::ENGAGE);
    let when = if when_needed { When::Needed { asks_platforms: true } } else { When::Always };
    let mut start = Start::consider(ctx, runner, engages, when).await?;
    let rehearses = ctx.call.rehearses();
    let started = ctx.state.write(move |tx| {
        tx.set_durability(Durability::Synced);
        // Another run may have begun while the platforms were asked.
        start.held = start.held.or(Hold::on(tx, &budget, runner, engages)?);
        let mut rotation = Rotation::load(tx)?;
        if runner == Runner::Command {
            rotation.when_needed = when_needed;
        }
        if start.is_idle() {
            pulse::beat(tx)?;
            if forced.is_none() && !start.keeps_its_slot() {
                rotation.position = rotation.position.after(true);
            }
        } else {
            start.opened = Some(open(tx, &mut rotation, turn, request, rehearses)?);
        }
        tx.put(&ROTATION, &(), &rotation).map(|()| start)
    });
    started.await
}

/// A command's run holds the lock that allows one at a time, so any other command's session that is still open
/// has died. The built-in agent has no such lock, and waits for an open run instead.
fn end_dead_runs(tx: &mut Tx, runner: Runner) -> Result<()> {
    for session in sessions::all_open(tx)? {
        if runner == Runner::Command && session.is_run() && !session.is_internal {
            sessions::end(tx, session.number, Ending::Crashed)?;
        }
    }
    Ok(())
}

fn open(
    tx: &mut Tx,
    rotation: &mut Rotation,
    turn: Turn,
    request: RunRequest,
    rehearses: bool,
) -> Result<Opened> {
    let kind = request.forced.unwrap_or(turn.kind);
    let turn = request.forced.is_none().then_some(turn);
    let mut session = sessions::open(tx, SessionHolder::Run, Some(kind))?;
    (session.mode, session.deadline) = (request.mode, Some(later(tx.now(), request.limit)));
    session.is_internal = request.runner == Runner::BuiltIn;
    if let Some(turn) = &turn {
        session.skips = turn.blocked.clone();
        rotation.occupant = Some(session.number);
    }
    if kind == SessionType::ENGAGE {
        rotation.engaged_at = Some(tx.now());
        spending::count_run(tx)?;
        tasks::note_run(tx, session.number, rehearses)?;
    }
    backoff::note_run(tx, request.runner, session.number)?;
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
pub(crate) async fn close(state: &State, outcome: RunOutcome) -> Result<Closed> {
    let RunOutcome { number, ending, exit_code } = outcome;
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
