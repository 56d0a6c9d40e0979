//! `moltkeeper knowledge`: what the agent would publish, and the operator's say in it.

use clap::Subcommand;
use moltkeeper_actors::{Ctx, Render, Result};
use moltkeeper_platforms::Time;
use serde::{Deserialize, Serialize};

use super::browse::{self, Unshared, UnsharedPatterns};
use super::id::PatternId;
use super::{curate, pattern_text};

pub(crate) const EXAMPLES: &str = "\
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

#[derive(Serialize)]
#[serde(tag = "status", rename_all = "snake_case")]
pub(crate) enum KnowledgeReport {
    Listed(UnsharedPatterns),
    Approved { ids: Vec<PatternId> },
}

pub(crate) async fn run(ctx: &Ctx, command: KnowledgeCommand) -> Result<KnowledgeReport> {
    match command {
        KnowledgeCommand::List => {
            browse::unshared(&ctx.state, &ctx.platforms).await.map(KnowledgeReport::Listed)
        }
        KnowledgeCommand::Approve { ids } => {
            curate::approve(&ctx.state, ids.clone()).await?;
            Ok(KnowledgeReport::Approved { ids })
        }
    }
}

impl Render for KnowledgeReport {
    fn render(&self, now: Time) -> String {
        match self {
            Self::Listed(UnsharedPatterns { totals, items }) => {
                let mut blocks = vec![pattern_text::totals(totals) + "\n"];
                blocks.extend(items.iter().map(|item| match item {
                    Unshared::Withheld { id, failure } => {
                        format!("{id} is withheld: {}\n", failure.describe(now))
                    }
                    Unshared::AwaitsApproval(pattern) => pattern_text::details(pattern, now),
                }));
                blocks.join("\n")
            }
            Self::Approved { ids } => {
                let named: Vec<_> = ids.iter().map(PatternId::to_string).collect();
                format!("Approved {}.", named.join(", "))
            }
        }
    }
}
