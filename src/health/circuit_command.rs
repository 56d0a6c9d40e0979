//! `moltkeeper circuit`.

use std::collections::BTreeMap;

use clap::{Subcommand, ValueEnum};
use moltkeeper_actors::{Answer, Ctx, Result};
use serde::{Deserialize, Serialize};

use super::circuit_tools::{self, Change};
use crate::guidance::typed_words;
use crate::render::View;

pub(crate) const EXAMPLES: &str = "\
Examples:
  moltkeeper circuit --json
  moltkeeper circuit probe chatr
  moltkeeper circuit defunct chatr the domain is parked

A platform that you mark defunct has no findings, except for an unfinished take-down.";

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

pub(crate) async fn run(
    ctx: &Ctx,
    view: &View,
    command: Option<CircuitCommand>,
    json: bool,
) -> Result<Answer> {
    let (platform, change, reason) = match command.unwrap_or(CircuitCommand::List) {
        CircuitCommand::List if json => return in_full(ctx, view).await,
        CircuitCommand::List => return circuit_tools::list(ctx, view, None).await,
        CircuitCommand::Record { platform, outcome: SeenOutcome::Success, reason } => {
            (platform, Change::Success, reason)
        }
        CircuitCommand::Record { platform, outcome: SeenOutcome::Failure, reason } => {
            (platform, Change::Failure, reason)
        }
        CircuitCommand::Probe { platform } => (platform, Change::Probe, None),
        CircuitCommand::Reset { platform } => (platform, Change::Reset, None),
        CircuitCommand::Defunct { platform, reason } => {
            (platform, Change::Defunct, typed_words(&ctx.vault, "reason", Some(reason.join(" ")))?)
        }
    };
    let changed = circuit_tools::change_and_show(ctx, view, &platform, change, reason).await?;
    if json { in_full(ctx, view).await } else { Ok(changed) }
}

/// The data that `--json` prints, whatever the subcommand.
async fn in_full(ctx: &Ctx, view: &View) -> Result<Answer> {
    let mut views = BTreeMap::new();
    for platform in ctx.platforms.all() {
        views.insert(platform.id().clone(), platform.view().await?);
    }
    view.answer(String::new(), &views)
}
