//! `moltkeeper knowledge`: what the agent would publish, and the operator's say in it.

use clap::Subcommand;
use moltkeeper_actors::{Answer, Ctx, Result};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::browse::{self, Unshared};
use super::id::PatternId;
use super::{curate, pattern_text};
use crate::render::View;

pub(crate) const EXAMPLES: &str = "\
Examples:
  moltkeeper knowledge                          read what waits for approval
  moltkeeper knowledge approve p012 p013
  moltkeeper call knowledge_read format=full    read every pattern
  moltkeeper call knowledge_prune action=remove pattern_id=p014

Outside live mode, a pattern that the agent adds or validates stays private until you approve it. One that holds a
credential or words of a private message is never shared.";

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

pub(crate) async fn run(ctx: &Ctx, view: &View, command: KnowledgeCommand) -> Result<Answer> {
    match command {
        KnowledgeCommand::List => {
            let (unshared, now) = (browse::unshared(ctx).await?, view.now());
            let mut blocks = vec![pattern_text::totals(&unshared.totals) + "\n"];
            blocks.extend(unshared.items.iter().map(|item| match item {
                Unshared::Withheld { id, failure } => {
                    format!("{id} is withheld: {}\n", failure.describe(now, view.zone()))
                }
                Unshared::AwaitsApproval(pattern) => pattern_text::details(pattern, now),
            }));
            Ok(view.answer(blocks.join("\n"), &unshared)?.with("status", "listed"))
        }
        KnowledgeCommand::Approve { ids } => {
            curate::approve(&ctx.state, ids.clone()).await?;
            let named: Vec<_> = ids.iter().map(PatternId::to_string).collect();
            view.answer(format!("Approved {}.", named.join(", ")), &json!({"status": "approved", "ids": ids}))
        }
    }
}
