//! `moltkeeper outbox`: the only place, with the dashboard, where a write can be approved.

use clap::Subcommand;
use moltkeeper_actors::journal::{self, Entry, EntryId};
use moltkeeper_actors::{Ctx, Failure, FailureKind, Render, Result, delivery};
use moltkeeper_platforms::Time;
use serde::{Deserialize, Serialize};

use crate::render::entry::OutboxEntry;
use crate::render::write::WriteResult;
use crate::render::{entry_text, failure};
use crate::tools::write;

/// How many entries that ended unpublished the list shows.
const ENDED_SHOWN: usize = 20;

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

#[derive(Serialize)]
#[serde(tag = "result", rename_all = "snake_case")]
pub(super) enum OutboxCommandResult {
    Listing {
        items: Vec<OutboxEntry>,
        ended: Vec<OutboxEntry>,
    },
    Decided {
        items: Vec<Decision>,
    },
    Retried(Box<WriteResult>),
    /// `allowed` is false if writes were not stopped in the first place.
    Allow {
        allowed: bool,
    },
}

/// What came of approving or rejecting one entry.
#[derive(Serialize)]
#[serde(untagged)]
pub(super) enum Decision {
    Made(OutboxEntry),
    Refused {
        entry: EntryId,
        #[serde(serialize_with = "failure::as_error")]
        error: Failure,
    },
}

impl Decision {
    fn new(id: EntryId, outcome: Result<Entry>) -> Self {
        outcome.map_or_else(|error| Self::Refused { entry: id, error }, |entry| Self::Made(entry.into()))
    }
}

pub(super) async fn run(ctx: &Ctx, command: OutboxCommand) -> Result<OutboxCommandResult> {
    Ok(match command {
        OutboxCommand::List => OutboxCommandResult::Listing {
            items: OutboxEntry::all(delivery::waiting(&ctx.state).await?),
            ended: OutboxEntry::all(ctx.state.read(|tx| journal::unreported(tx, ENDED_SHOWN)).await?),
        },
        OutboxCommand::Approve { ids } => {
            let mut items = Vec::new();
            for id in ids.into_iter().map(EntryId) {
                items.push(Decision::new(id, delivery::approve(&ctx.platforms, id).await));
            }
            OutboxCommandResult::Decided { items }
        }
        OutboxCommand::Reject { ids } => {
            let mut items = Vec::new();
            for id in ids.into_iter().map(EntryId) {
                items.push(Decision::new(id, delivery::reject(&ctx.state, id).await));
            }
            OutboxCommandResult::Decided { items }
        }
        OutboxCommand::Retry { id } => {
            OutboxCommandResult::Retried(write::retry(ctx, EntryId(id)).await?.into())
        }
        OutboxCommand::Allow { platform } => OutboxCommandResult::Allow {
            allowed: delivery::allow_one_write(&ctx.platforms.get(&platform)?).await?,
        },
    })
}

impl Render for OutboxCommandResult {
    fn render(&self, now: Time) -> String {
        let whole = |entry: &OutboxEntry| entry_text::line(entry, usize::MAX, now);
        match self {
            Self::Listing { items, ended } => {
                let empty = items.is_empty().then(|| "The outbox is empty.".to_owned());
                empty.into_iter().chain(items.iter().chain(ended).map(whole)).collect::<Vec<_>>().join("\n\n")
            }
            Self::Decided { items } => {
                let lines = items.iter().map(|decision| match decision {
                    Decision::Made(entry) => whole(entry),
                    Decision::Refused { error, .. } => error.describe(now),
                });
                lines.collect::<Vec<_>>().join("\n")
            }
            Self::Retried(write) => write.render(now),
            Self::Allow { allowed: true } => {
                "One write is allowed. If its challenge is answered correctly, the stop ends.".into()
            }
            Self::Allow { allowed: false } => {
                "Writes there are not stopped by failed challenges, so nothing was changed.".into()
            }
        }
    }

    fn failure(&self) -> Option<FailureKind> {
        let Self::Decided { items } = self else { return None };
        items.iter().find_map(|decision| match decision {
            Decision::Made(_) => None,
            Decision::Refused { error, .. } => Some(error.kind),
        })
    }
}
