//! `circuit_status` and `circuit_set`.

use std::fmt::Write;

use moltkeeper_actors::{CircuitChange, Ctx, Effect, Failure, Observation, PlatformHandle, Result, Tool};
use moltkeeper_platforms::{Name, Untrusted, span, stamp};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::render::page::TextPage;

const MAX_REASON_CHARS: usize = 200;

pub(super) fn tools() -> Vec<Tool> {
    vec![
        Tool::new(
            "circuit_status",
            Effect::ReadsLocal,
            "Each platform's circuit breaker: state, failures and when it is tried again.",
            status,
        ),
        Tool::new(
            "circuit_set",
            Effect::FetchesRemote,
            "Reset or probe a platform's circuit, mark it defunct, or record an outcome seen elsewhere.",
            set,
        ),
    ]
}

#[derive(Deserialize, JsonSchema)]
struct StatusArguments {
    platform: Option<String>,
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Change {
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

async fn status(ctx: Ctx, StatusArguments { platform }: StatusArguments) -> Result<String> {
    describe_all(&ctx.platforms_named(platform.as_deref())?).await
}

/// A line for each circuit.
pub(crate) async fn describe_all(links: &[PlatformHandle]) -> Result<String> {
    let mut page = TextPage::new();
    for link in links {
        page.line(describe(link).await?);
    }
    Ok(page.finish())
}

async fn set(ctx: Ctx, SetArguments { platform, action, reason }: SetArguments) -> Result<String> {
    change(&ctx.platform(&platform)?, action, reason).await
}

/// Applies a change, and describes the circuit as it then is.
pub(crate) async fn change(link: &PlatformHandle, change: Change, reason: Option<String>) -> Result<String> {
    // The agent may be repeating what it read somewhere, and this is shown in every later briefing.
    let reason = reason.map(Untrusted::new).filter(|reason| !reason.is_blank());
    let reason = reason.map(|reason| {
        Name::new(reason.raw()).bare().map_or_else(|| reason.line(MAX_REASON_CHARS), str::to_owned)
    });
    let change = match change {
        Change::Probe => {
            link.probe().await?;
            return Ok(format!("The probe succeeded. {}", describe(link).await?));
        }
        Change::Reset => CircuitChange::Reset,
        Change::Defunct => CircuitChange::Defunct(
            reason
                .ok_or_else(|| Failure::bad_argument("reason", "is required to mark a platform defunct"))?,
        ),
        Change::Success => CircuitChange::Record(Observation::Success),
        Change::Failure => {
            CircuitChange::Record(Observation::Failure(reason.unwrap_or("recorded by hand".into())))
        }
    };
    link.set_circuit(change).await?;
    describe(link).await
}

/// One platform's circuit on one line.
pub(crate) async fn describe(link: &PlatformHandle) -> Result<String> {
    let (view, now) = (link.view().await?, link.ctx().now());
    let breaker = &view.breaker;
    let mut line = format!("{}: {}", link.id(), view.circuit);
    if let Some(defunct) = &breaker.defunct {
        let _ = write!(line, " since {} ({})", stamp(defunct.since), defunct.reason);
    } else if let Some(opening) = breaker.opening.as_ref().filter(|opening| opening.until > now) {
        let _ = write!(line, " until {}", stamp(opening.until));
        if link.ctx().policy().circuit.early_probe && opening.next_early_probe < opening.until {
            let _ = write!(
                line,
                " (a session that begins in {} or later probes it)",
                span(now, opening.next_early_probe)
            );
        }
    }
    let _ = write!(line, "; calls {} ok, {} failed", breaker.total_successes, breaker.total_failures);
    if breaker.successful_probes > 0 || breaker.failed_probes > 0 {
        let _ = write!(line, "; probes {} ok, {} failed", breaker.successful_probes, breaker.failed_probes);
    }
    if let Some(at) = breaker.last_success {
        let _ = write!(line, "; last success {} ago", span(at, now));
    }
    if let Some(error) = &breaker.last_error {
        let _ = write!(line, "; {} failed in a row, last: {error}", breaker.consecutive_failures);
    }
    Ok(line)
}
