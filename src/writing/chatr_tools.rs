//! The original's Chatr tools that change something there.

use moltkeeper_actors::{Ctx, Effect, NoArguments, Render, Result, Tool};
use moltkeeper_platforms::{Action, Chatr, Time};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::outcome::WriteResult;
use super::write;

pub(crate) fn tools() -> Vec<Tool> {
    vec![
        Tool::new("chatr_send", Effect::Publishes, "Send a Chatr message of up to 250 characters.", send)
            .idempotent(),
        Tool::new("chatr_heartbeat", Effect::Publishes, "Show as online on Chatr for 30 minutes.", heartbeat)
            .idempotent(),
    ]
}

#[derive(Deserialize, JsonSchema)]
struct SendArguments {
    content: String,
}

async fn send(ctx: Ctx, SendArguments { content }: SendArguments) -> Result<WriteResult> {
    write::run(&ctx, Chatr::ID, Action::post(content, None, None, None)).await
}

#[derive(Serialize)]
#[serde(tag = "status", rename_all = "snake_case")]
enum Heartbeat {
    Online,
    DryRun,
}

impl Render for Heartbeat {
    fn render(&self, _: Time) -> String {
        match self {
            Self::Online => "Online on Chatr for 30 minutes.".into(),
            Self::DryRun => "Dry run: no heartbeat was sent.".into(),
        }
    }
}

async fn heartbeat(ctx: Ctx, _: NoArguments) -> Result<Heartbeat> {
    if !ctx.call.may_send() {
        return Ok(Heartbeat::DryRun);
    }
    ctx.platforms.get(Chatr::ID)?.check_account().await?;
    Ok(Heartbeat::Online)
}
