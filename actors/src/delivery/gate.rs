//! The last check before every request that publishes: whether a take-down, a veto, a feature's objection or
//! a pause forbids it.
//!
//! It applies to a first send, a resend, a chain's next part and an approved draft. The answer to a challenge
//! passes only the features' part. The check runs in the batch that claims the entry, so it cannot miss a
//! prohibition that was stored before the claim.

use crate::journal::{Entry, Reached, Withdrawal, corrections, veto};
use crate::records::pause;
use crate::{Failure, FailureKind, PlatformHandle, Result, Tx};

/// The reason why the next request of `entry` may not be made, if there is one. `reached` holds the people
/// whom the write reaches, if they have just been looked up. Otherwise those recorded for its first request
/// are used.
pub(super) fn objection(
    tx: &Tx,
    platform: &PlatformHandle,
    entry: &Entry,
    reached: Option<&Reached>,
) -> Result<Option<Failure>> {
    if entry.is_takedown() {
        return Ok(None);
    }
    if let Some(withdrawn) = entry.withdrawn {
        let cause = match withdrawn {
            Withdrawal::MayBeDeleted => {
                "an item was deleted that may have been this write, so it is not sent again"
            }
            Withdrawal::Stopped if entry.parts.is_empty() => "the operator has taken down a copy of it",
            Withdrawal::Stopped | Withdrawal::TakenDown => {
                "an earlier part of it was deleted, so the rest is not sent"
            }
        };
        return Ok(Some(Failure::new(FailureKind::Vetoed, cause)));
    }
    // An open entry has a `veto` if the operator reworded it. The operator's own text may be sent even if
    // they once rejected the same text from the agent.
    if entry.veto.is_none()
        && let Some(vetoed) = veto::objection(tx, &entry.action)?
    {
        return Ok(Some(vetoed));
    }
    if let Some(refusal) = corrections::objection(tx, entry)? {
        return Ok(Some(refusal));
    }
    if let Some(refusal) = objection_of_features(tx, platform, entry, reached)? {
        return Ok(Some(refusal));
    }
    let pause = pause::on(tx, &entry.platform)?;
    Ok(pause.map(|pause| Failure::new(FailureKind::Paused, format!("writing is {pause}"))))
}

/// The part of [`objection`] that the features decide, such as blocks and requests to stop.
pub(super) fn objection_of_features(
    tx: &Tx,
    platform: &PlatformHandle,
    entry: &Entry,
    reached: Option<&Reached>,
) -> Result<Option<Failure>> {
    let nobody = Reached::default();
    platform.features().objection(tx, platform, entry, reached.or(entry.reached.as_ref()).unwrap_or(&nobody))
}
