//! `moltkeeper outbox`: the only place, with the dashboard, where a write can be approved.

use clap::Subcommand;
use moltkeeper_actors::journal::{self, EntryId};
use moltkeeper_actors::{Ctx, Result};
use serde::{Deserialize, Serialize};

use super::Output;
use crate::tools::outbox;

pub(super) const EXAMPLES: &str = "\
Examples:
  moltkeeper outbox                  read what is waiting
  moltkeeper outbox approve 12 13
  moltkeeper outbox allow moltbook   after five failed challenges";

#[derive(Debug, Clone, Default, Subcommand, Serialize, Deserialize)]
pub(crate) enum OutboxCommand {
    /// Show every waiting write with its whole text (the default)
    #[default]
    List,
    /// Let held writes go. Moltbook text then leaves with the agent's next outbox call
    Approve {
        /// Entry numbers
        #[arg(required = true)]
        ids: Vec<u64>,
    },
    /// End writes unsent. The agent is told at its next briefing
    #[command(alias = "drop")]
    Reject {
        /// Entry numbers
        #[arg(required = true)]
        ids: Vec<u64>,
    },
    /// Try one write now, or look for one of unknown outcome
    Retry {
        /// The entry's number
        id: u64,
    },
    /// Allow one write after failed challenges have stopped them
    Allow {
        /// The platform
        platform: String,
    },
}

pub(super) async fn run(ctx: &Ctx, command: OutboxCommand) -> Result<Output> {
    let whole = |entry| outbox::line(&entry, usize::MAX, ctx.now());
    let text = match command {
        OutboxCommand::List => {
            let mut entries = journal::waiting(ctx).await?;
            let empty = entries.is_empty().then(|| "The outbox is empty.".to_owned());
            entries.extend(ctx.state().read(|tx| journal::unreported(tx, 20)).await?);
            empty.into_iter().chain(entries.into_iter().map(whole)).collect::<Vec<_>>().join("\n\n")
        }
        OutboxCommand::Approve { ref ids } | OutboxCommand::Reject { ref ids } => {
            let mut output = Output::ok(String::new());
            for id in ids.iter().copied().map(EntryId) {
                let approving = matches!(command, OutboxCommand::Approve { .. });
                let decided =
                    if approving { journal::approve(ctx, id).await } else { journal::reject(ctx, id).await };
                output.failed |= decided.is_err();
                output.text += &(decided.map_or_else(|failure| failure.describe(ctx.now()), whole) + "\n");
            }
            return Ok(output);
        }
        OutboxCommand::Retry { id } => outbox::retry(ctx, EntryId(id)).await?,
        OutboxCommand::Allow { platform } => match journal::allow_one_write(&ctx.platform(&platform)?).await?
        {
            true => "One write is allowed. If its challenge is answered correctly, the stop ends.".into(),
            false => "Writes there are not stopped by failed challenges, so nothing was changed.".into(),
        },
    };
    Ok(Output::ok(text))
}
