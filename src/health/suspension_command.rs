//! `moltkeeper suspension`.

use clap::Subcommand;
use moltkeeper_actors::delivery::{self, SuspensionCheck};
use moltkeeper_actors::{Answer, Ctx, Result};
use moltkeeper_platforms::{PlatformId, Zone};
use serde::{Deserialize, Serialize};

use crate::render::View;

pub(crate) const EXAMPLES: &str = "\
Examples:
  moltkeeper suspension check bluesky
  moltkeeper suspension clear moltbook

Moltbook may tell of a suspension only when it is written to. If one still stands, the next write finds out.
Bluesky refuses a suspended account's app password as if it were wrong.";

#[derive(Debug, Clone, Subcommand, Serialize, Deserialize)]
pub(crate) enum SuspensionCommand {
    /// Ask the platform about the account, and let writes go unless it is still suspended
    Check {
        /// The platform
        platform: String,
    },
    /// Let writes go again without asking, and mark a moderator's warning as seen
    Clear {
        /// The platform
        platform: String,
    },
}

pub(crate) async fn run(ctx: &Ctx, view: &View, command: SuspensionCommand) -> Result<Answer> {
    let (SuspensionCommand::Check { platform } | SuspensionCommand::Clear { platform }) = &command;
    let platform = ctx.platforms.get(platform)?;
    let outcome = match command {
        SuspensionCommand::Check { .. } => delivery::check_suspension(&platform).await?,
        SuspensionCommand::Clear { .. } => delivery::clear_suspension(&platform).await?,
    };
    let answer = view.answer(text(platform.id(), &outcome, view.zone()), &outcome)?;
    Ok(answer.with("platform", platform.id().as_str()))
}

fn text(platform: &PlatformId, outcome: &SuspensionCheck, zone: &Zone) -> String {
    match *outcome {
        SuspensionCheck::NoneKnown => {
            format!("No suspension on {platform} is on record, so nothing was changed.")
        }
        SuspensionCheck::Stands { until } => {
            format!("The account is still suspended on {platform}. Writes wait until {}.", zone.minute(until))
        }
        SuspensionCheck::LoginRefused => format!(
            "The login is refused on {platform}, so the account is still suspended or its key is wrong."
        ),
        SuspensionCheck::Lifted => format!("The account is active on {platform}, and writes go again."),
        SuspensionCheck::WarningSeen => format!("The moderator's warning on {platform} counts as seen."),
        SuspensionCheck::Cleared => format!(
            "Writes to {platform} may go again. Only the first will show whether the suspension has ended."
        ),
    }
}
