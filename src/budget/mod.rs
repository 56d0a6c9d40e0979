//! What an agent may spend: E runs and tokens a day, and the hours in which it runs.
//!
//! `spending` counts each day's use, and `backoff` makes a failing agent wait. A [`Hold`] is the reason why no
//! run may start now. The limit on a session's calls is the gateway's, since every call passes there.

pub(crate) mod backoff;
pub(crate) mod spending;
pub(crate) mod text;

use moltkeeper_actors::records::sessions::{self, Session};
use moltkeeper_actors::{Ctx, Result, Tx};
use moltkeeper_platforms::Time;
use serde::{Deserialize, Serialize};

use crate::app::WithApp;
use crate::settings::budget::{Budget, Hours};

/// What works in a run.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Runner {
    /// The command that was given to `session run`.
    #[default]
    Command,
    BuiltIn,
}

/// Why no run may start now.
#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub(crate) enum Hold {
    /// Another run is at work.
    Busy {
        session: u64,
    },
    BackingOff {
        failures: u32,
        until: Time,
    },
    OutsideHours {
        hours: Hours,
    },
    RunsSpent {
        limit: u32,
    },
    TokensSpent {
        limit: u64,
    },
}

impl Hold {
    /// What keeps this home's agent from starting an E run now.
    pub(crate) async fn now(ctx: &Ctx) -> Result<Option<Self>> {
        let settings = &ctx.app().settings.file;
        let runner = if settings.agent.is_some() { Runner::BuiltIn } else { Runner::Command };
        let budget = settings.budget;
        ctx.state.read(move |tx| Self::on(tx, &budget, runner, true)).await
    }

    /// What keeps `runner` from starting a run now, if anything does. `engages` says whether it is an E run.
    pub(crate) fn on(tx: &Tx, budget: &Budget, runner: Runner, engages: bool) -> Result<Option<Self>> {
        // A lock allows only one command at a time. So if a command finds the session of another command open, that
        // other command has died and is not at work.
        let is_at_work =
            |session: &Session| session.is_run() && (session.is_internal || runner == Runner::BuiltIn);
        match sessions::all_open(tx)?.into_iter().find(is_at_work) {
            Some(session) => Ok(Some(Self::Busy { session: session.number })),
            None => Self::by_budget(tx, budget, runner, engages),
        }
    }

    /// As [`on`](Self::on), leaving aside any run that is at work.
    pub(crate) fn by_budget(tx: &Tx, budget: &Budget, runner: Runner, engages: bool) -> Result<Option<Self>> {
        let today = spending::today(tx)?;
        let missed_hours = budget.hours.filter(|hours| !hours.contain(tx.zone().clock(tx.now()).time()));
        let holds = [
            backoff::hold(tx, runner)?,
            missed_hours.map(|hours| Self::OutsideHours { hours }),
            today.runs_spent(budget).filter(|_| engages),
            today.tokens_spent(budget).filter(|_| runner == Runner::BuiltIn),
        ];
        Ok(holds.into_iter().flatten().next())
    }
}
