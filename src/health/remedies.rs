//! What the operator could usefully do about a platform at present.

use moltkeeper_actors::{Circuit, PlatformHandle, PlatformView, Result};

/// One of the operator's commands for a platform.
#[derive(Clone, Copy)]
pub(crate) enum Remedy {
    Probe,
    ResetCircuit,
    CheckSuspension,
    ClearSuspension,
    AllowOneWrite,
}

/// The remedies that would change something. Makes no request.
pub(crate) async fn that_apply(platform: &PlatformHandle, view: &PlatformView) -> Result<Vec<Remedy>> {
    if view.circuit == Circuit::Defunct {
        return Ok(vec![Remedy::ResetCircuit]);
    }
    let (status, breaker) = (platform.account_status().await?, &view.breaker);
    let is_suspended = status.suspended(platform.id(), platform.now()).is_some();
    let is_in_doubt =
        breaker.consecutive_failures > 0 || breaker.refusals.is_some() || breaker.untried.is_some();
    let remedies = [
        is_in_doubt.then_some(Remedy::Probe),
        (view.circuit != Circuit::Closed).then_some(Remedy::ResetCircuit),
        is_suspended.then_some(Remedy::CheckSuspension),
        is_suspended.then_some(Remedy::ClearSuspension),
        platform.writes_stopped(&status).then_some(Remedy::AllowOneWrite),
    ];
    Ok(remedies.into_iter().flatten().collect())
}
