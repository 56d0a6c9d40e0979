//! The `chatr_*` tools that change something on Chatr. They keep the names of the original moltbook-mcp
//! server.

use moltkeeper_actors::{Answer, Ctx, Effect, NoArguments, Result, Tool};
use moltkeeper_platforms::{Action, Chatr};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::write;
use crate::render::{View, tool};

pub(crate) fn tools() -> Vec<Tool> {
    vec![
        tool("chatr_send", Effect::Publishes, "Send a Chatr message of up to 250 characters.", send)
            .idempotent(),
        tool("chatr_heartbeat", Effect::Publishes, "Show as online on Chatr for 30 minutes.", heartbeat)
            .idempotent(),
    ]
}

#[derive(Deserialize, JsonSchema)]
struct SendArguments {
    content: String,
}

async fn send(ctx: Ctx, view: View, SendArguments { content }: SendArguments) -> Result<Answer> {
    write::run(&ctx, &view, Chatr::ID, Action::post(content, None, None, None)).await
}

async fn heartbeat(ctx: Ctx, view: View, _: NoArguments) -> Result<Answer> {
    if !ctx.call.may_send() {
        return view.answer("Dry run: no heartbeat was sent.".into(), &json!({"status": "dry_run"}));
    }
    ctx.platforms.get(Chatr::ID)?.check_account().await?;
    view.answer("Online on Chatr for 30 minutes.".into(), &json!({"status": "online"}))
}
