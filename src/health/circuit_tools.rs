//! `circuit_status` and `circuit_set`.

use moltkeeper_actors::{
    Answer, CircuitChange, Ctx, Effect, Failure, Observation, PlatformHandle, Result, Tool,
};
use moltkeeper_platforms::Untrusted;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::circuit::{CircuitSummary, storable_reason};
use crate::render::{View, tool};

pub(crate) fn tools() -> Vec<Tool> {
    vec![
        tool(
            "circuit_status",
            Effect::ReadsLocal,
            "Each platform's circuit breaker: state, failures and when it is tried again.",
            status,
        ),
        tool(
            "circuit_set",
            Effect::FetchesRemote,
            "Reset or probe a platform's circuit, mark it defunct, or record an outcome seen elsewhere.",
            set,
        )
        .sends_all_but(&["reason"]),
    ]
}

#[derive(Deserialize, JsonSchema)]
struct StatusArguments {
    platform: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(super) enum Change {
    Reset,
    Probe,
    Defunct,
    Success,
    Failure,
}

#[derive(Deserialize, JsonSchema)]
struct SetArguments {
    platform: String,
    action: Change,
    /// Required for defunct
    reason: Option<String>,
}

async fn status(ctx: Ctx, view: View, StatusArguments { platform }: StatusArguments) -> Result<Answer> {
    list(&ctx, &view, platform.as_deref()).await
}

async fn set(ctx: Ctx, view: View, arguments: SetArguments) -> Result<Answer> {
    change_and_show(&ctx, &view, &arguments.platform, arguments.action, arguments.reason).await
}

/// The circuit of the platform `id`, or of every platform.
pub(super) async fn list(ctx: &Ctx, view: &View, id: Option<&str>) -> Result<Answer> {
    let mut items = Vec::new();
    for platform in ctx.platforms.named(id)? {
        items.push(CircuitSummary::of(&platform).await?);
    }
    let lines: Vec<_> = items.iter().map(|circuit| circuit.line(view.now(), view.zone())).collect();
    view.answer(lines.join("\n"), &json!({"items": items}))
}

/// Applies a change, and answers with the circuit as it then is.
pub(super) async fn change_and_show(
    ctx: &Ctx,
    view: &View,
    id: &str,
    action: Change,
    reason: Option<String>,
) -> Result<Answer> {
    let platform = ctx.platforms.get(id)?;
    change(&platform, action, reason).await?;
    let (circuit, probed) = (CircuitSummary::of(&platform).await?, action == Change::Probe);
    // A failed probe has already returned an error above, so this one succeeded.
    let lead = if probed { "The probe succeeded. " } else { "" };
    let text = format!("{lead}{}", circuit.line(view.now(), view.zone()));
    Ok(view.answer(text, &circuit)?.with("probed", probed))
}

/// Applies a change. A probe that fails is an error.
async fn change(platform: &PlatformHandle, change: Change, reason: Option<String>) -> Result<()> {
    // Treat the reason as untrusted: the agent may be repeating something that it read, and later briefings
    // show it.
    let reason = reason.and_then(|reason| storable_reason(&Untrusted::new(reason)));
    let change = match change {
        Change::Probe => {
            platform.probe().await?;
            return platform.try_key().await;
        }
        Change::Reset => CircuitChange::Reset,
        Change::Defunct => {
            let missing = || Failure::bad_argument("reason", "is required to mark a platform defunct");
            CircuitChange::Defunct(reason.ok_or_else(missing)?)
        }
        Change::Success => CircuitChange::Record(Observation::Success),
        Change::Failure => {
            CircuitChange::Record(Observation::Failure(reason.unwrap_or("recorded by hand".into())))
        }
    };
    platform.set_circuit(change).await.map(drop)
}
