//! `moltkeeper circuit`.

use std::collections::BTreeMap;

use clap::{Subcommand, ValueEnum};
use moltkeeper_actors::{Ctx, PlatformView, Render, Result};
use moltkeeper_platforms::{PlatformId, Time};
use serde::{Deserialize, Serialize};

use super::circuit::{ChangedCircuit, CircuitList};
use super::circuit_tools::{self, Change};
use crate::render::json;

pub(crate) const EXAMPLES: &str = "\
Examples:
  moltkeeper circuit --json
  moltkeeper circuit probe chatr
  moltkeeper circuit defunct chatr the domain is parked";

#[derive(Debug, Clone, Subcommand, Serialize, Deserialize)]
pub(crate) enum CircuitCommand {
    /// Show every circuit (the default)
    List,
    /// Count an outcome that was seen elsewhere
    Record {
        /// The platform
        platform: String,
        /// What happened
        #[arg(ignore_case = true)]
        outcome: SeenOutcome,
        /// The cause of a failure
        reason: Option<String>,
    },
    /// Make one read now, and close the circuit if it succeeds. A key that is in doubt is tried too
    Probe {
        /// The platform
        platform: String,
    },
    /// Close a circuit, also a defunct one
    Reset {
        /// The platform
        platform: String,
    },
    /// Give a platform up until you reset it, which the agent cannot
    Defunct {
        /// The platform
        platform: String,
        /// Why
        #[arg(required = true)]
        reason: Vec<String>,
    },
}

#[derive(Debug, Clone, Copy, ValueEnum, Serialize, Deserialize)]
pub(crate) enum SeenOutcome {
    Success,
    Failure,
}

#[derive(Serialize)]
#[serde(untagged)]
pub(crate) enum CircuitResult {
    List(CircuitList),
    Changed(ChangedCircuit),
    /// What `--json` prints, whatever the subcommand.
    Views(BTreeMap<PlatformId, PlatformView>),
}

impl Render for CircuitResult {
    fn render(&self, now: Time) -> String {
        match self {
            Self::List(list) => list.render(now),
            Self::Changed(changed) => changed.render(now),
            Self::Views(views) => json::pretty(views),
        }
    }
}

pub(crate) async fn run(ctx: &Ctx, command: Option<CircuitCommand>, json: bool) -> Result<CircuitResult> {
    let (platform, change, reason) = match command.unwrap_or(CircuitCommand::List) {
        CircuitCommand::List if json => return views(ctx).await,
        CircuitCommand::List => return circuit_tools::list(ctx, None).await.map(CircuitResult::List),
        CircuitCommand::Record { platform, outcome: SeenOutcome::Success, reason } => {
            (platform, Change::Success, reason)
        }
        CircuitCommand::Record { platform, outcome: SeenOutcome::Failure, reason } => {
            (platform, Change::Failure, reason)
        }
        CircuitCommand::Probe { platform } => (platform, Change::Probe, None),
        CircuitCommand::Reset { platform } => (platform, Change::Reset, None),
        CircuitCommand::Defunct { platform, reason } => (platform, Change::Defunct, Some(reason.join(" "))),
    };
    let changed = circuit_tools::change_and_show(ctx, &platform, change, reason).await?;
    if json { views(ctx).await } else { Ok(CircuitResult::Changed(changed)) }
}

async fn views(ctx: &Ctx) -> Result<CircuitResult> {
    let mut views = BTreeMap::new();
    for platform in ctx.platforms.all() {
        views.insert(platform.id().clone(), platform.view().await?);
    }
    Ok(CircuitResult::Views(views))
}
