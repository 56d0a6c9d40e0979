//! What the operator could usefully do about a platform at present.

use moltkeeper_actors::records::account::AccountStatus;
use moltkeeper_actors::{Circuit, PlatformHandle, PlatformView};

/// One of the operator's commands for a platform.
#[derive(Clone, Copy)]
pub(crate) enum Remedy {
    Probe,
    ResetCircuit,
    CheckSuspension,
    ClearSuspension,
    AllowOneWrite,
}

/// The remedies that would change something.
pub(crate) fn that_apply(
    platform: &PlatformHandle,
    view: &PlatformView,
    status: &AccountStatus,
) -> Vec<Remedy> {
    if view.circuit == Circuit::Defunct {
        return vec![Remedy::ResetCircuit];
    }
    let breaker = &view.breaker;
    let is_suspended = status.suspended(platform.id(), platform.now()).is_some();
    let is_in_doubt =
        breaker.consecutive_failures > 0 || breaker.refusals.is_some() || breaker.untried.is_some();
    let remedies = [
        is_in_doubt.then_some(Remedy::Probe),
        (view.circuit != Circuit::Closed).then_some(Remedy::ResetCircuit),
        is_suspended.then_some(Remedy::CheckSuspension),
        is_suspended.then_some(Remedy::ClearSuspension),
        platform.writes_stopped(status).then_some(Remedy::AllowOneWrite),
    ];
    remedies.into_iter().flatten().collect()
}
