//! `moltkeeper circuit`.

use std::collections::BTreeMap;

use clap::{Subcommand, ValueEnum};
use moltkeeper_actors::{Ctx, Result};
use serde::{Deserialize, Serialize};

use crate::tools::circuit::{self, Change};

pub(super) const EXAMPLES: &str = "\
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
        outcome: Outcome,
        /// The cause of a failure
        reason: Option<String>,
    },
    /// Make one read now, and close the circuit if it succeeds
    Probe {
        /// The platform
        platform: String,
    },
    /// Close a circuit, also a defunct one
    Reset {
        /// The platform
        platform: String,
    },
    /// Give a platform up until it is reset
    Defunct {
        /// The platform
        platform: String,
        /// Why
        #[arg(required = true)]
        reason: Vec<String>,
    },
}

#[derive(Debug, Clone, Copy, ValueEnum, Serialize, Deserialize)]
pub(crate) enum Outcome {
    Success,
    Failure,
}

pub(super) async fn run(ctx: &Ctx, command: Option<CircuitCommand>, json: bool) -> Result<String> {
    let (platform, change, reason) = match command.unwrap_or(CircuitCommand::List) {
        CircuitCommand::List if json => return as_json(ctx).await,
        CircuitCommand::List => return circuit::describe_all(&ctx.platforms()).await,
        CircuitCommand::Record { platform, outcome: Outcome::Success, reason } => {
            (platform, Change::Success, reason)
        }
        CircuitCommand::Record { platform, outcome: Outcome::Failure, reason } => {
            (platform, Change::Failure, reason)
        }
        CircuitCommand::Probe { platform } => (platform, Change::Probe, None),
        CircuitCommand::Reset { platform } => (platform, Change::Reset, None),
        CircuitCommand::Defunct { platform, reason } => (platform, Change::Defunct, Some(reason.join(" "))),
    };
    let text = circuit::change(&ctx.platform(&platform)?, change, reason).await?;
    if json { as_json(ctx).await } else { Ok(text) }
}

async fn as_json(ctx: &Ctx) -> Result<String> {
    let mut views = BTreeMap::new();
    for link in ctx.platforms() {
        views.insert(link.id().clone(), link.view().await?);
    }
    super::to_json(&views)
}
