//! `moltkeeper knowledge`: what the agent would publish, and the operator's say in it.

use clap::Subcommand;
use moltkeeper_actors::{Ctx, Failure, FailureKind, Result};
use serde::{Deserialize, Serialize};

use crate::services::knowledge::pattern::{Exposure, Pattern, PatternId};
use crate::services::knowledge::store::{self, Library};
use crate::services::knowledge::{sharing, view};

pub(super) const EXAMPLES: &str = "\
Examples:
  moltkeeper knowledge                          read what waits for approval
  moltkeeper knowledge approve p012 p013
  moltkeeper call knowledge_read format=full    read every pattern
  moltkeeper call knowledge_prune action=remove pattern_id=p014";

#[derive(Debug, Clone, Default, Subcommand, Serialize, Deserialize)]
pub(crate) enum KnowledgeCommand {
    /// Show the totals, and each of the agent's patterns that peers do not see (the default)
    #[default]
    List,
    /// Let peers see patterns
    Approve {
        /// Pattern ids, such as p012
        #[arg(required = true)]
        ids: Vec<PatternId>,
    },
}

pub(super) async fn run(ctx: &Ctx, command: KnowledgeCommand) -> Result<String> {
    match command {
        KnowledgeCommand::List => list(ctx).await,
        KnowledgeCommand::Approve { ids } => approve(ctx, ids).await,
    }
}

async fn list(ctx: &Ctx) -> Result<String> {
    let (kept, quarantined) = ctx.state().read(store::all).await?;
    let mut blocks = vec![view::totals(&kept, &quarantined) + "\n"];
    for pattern in &kept {
        if let Err(failure) = sharing::check(ctx, pattern) {
            blocks.push(format!("{} is withheld: {}\n", pattern.id, failure.describe(ctx.now())));
        } else if pattern.exposure == Exposure::Private {
            blocks.push(view::whole(pattern, ctx.now()));
        }
    }
    Ok(blocks.join("\n"))
}

/// A pattern's text never changes and its id is never reused, so this approves what was read.
async fn approve(ctx: &Ctx, ids: Vec<PatternId>) -> Result<String> {
    let named: Vec<_> = ids.iter().map(PatternId::to_string).collect();
    let approved = ctx.state().write(move |tx| {
        for id in &ids {
            if store::find(tx, *id)?.hold().is_some() {
                let cause = format!("{id} is in quarantine until it is validated; nothing was approved");
                return Err(Failure::new(FailureKind::NotAllowed, cause));
            }
        }
        let (mut library, share) =
            (Library::open(tx)?, |pattern: &mut Pattern| pattern.exposure = Exposure::Shared);
        ids.into_iter().try_for_each(|id| library.change(id, share).map(drop))
    });
    approved.await?;
    Ok(format!("Approved {}.", named.join(", ")))
}
