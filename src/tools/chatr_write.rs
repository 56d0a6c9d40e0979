//! The original's Chatr tools that change something there.

use moltkeeper_actors::{Ctx, Effect, NoArguments, Result, Tool};
use moltkeeper_platforms::{Action, Chatr};
use schemars::JsonSchema;
use serde::Deserialize;

use super::write;

pub(super) fn tools() -> Vec<Tool> {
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

async fn send(ctx: Ctx, SendArguments { content }: SendArguments) -> Result<String> {
    write::run(&ctx.platform(Chatr::ID)?, Action::post(content, None, None, None), false).await
}

async fn heartbeat(ctx: Ctx, _: NoArguments) -> Result<String> {
    if !ctx.may_send() {
        return Ok("Dry run: no heartbeat was sent.".into());
    }
    ctx.platform(Chatr::ID)?.check_account().await?;
    Ok("Online on Chatr for 30 minutes.".into())
}
