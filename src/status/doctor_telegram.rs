//! The part of `moltkeeper doctor` that tries the Telegram bot's token and chat.

use moltkeeper_actors::{Ctx, Result};
use serde::Serialize;

use super::doctor_command::Severity;
use crate::app::WithApp;
use crate::telegram::fault::Fault;
use crate::telegram::{self, records};

#[derive(Serialize)]
pub(super) struct TelegramFinding {
    pub(super) verdict: Severity,
    #[serde(skip_serializing_if = "Option::is_none")]
    fault: Option<Fault>,
    pub(super) message: String,
}

/// Returns `None` if Telegram is not set up.
pub(super) async fn examine(ctx: &Ctx) -> Result<Option<TelegramFinding>> {
    let Some(settings) = &ctx.app().settings.file.telegram else { return Ok(None) };
    let features = ctx.platforms.features().clone();
    // Only polling shows that another program polls too, and a poll from here would take the operator's messages.
    let met_by_serve = ctx.state.read(move |tx| records::fault(tx, features.app())).await?;
    Ok(Some(match (telegram::try_out(ctx, settings).await, met_by_serve) {
        (Err(fault), _) | (_, Some(fault @ Fault::Conflict)) => TelegramFinding {
            verdict: Severity::Fault,
            fault: Some(fault),
            message: format!("{fault}. {}", fault.remedy()),
        },
        (Ok(name), _) => TelegramFinding {
            verdict: Severity::Fine,
            fault: None,
            message: format!("@{name} can write to your chat, and does while `moltkeeper serve` runs"),
        },
    }))
}
