//! The one check before every request that publishes: whether anyone has said no.
//!
//! A first send, a resend, a chain's next part, an approved draft and the answer to a challenge all pass it. It
//! runs in the batch that claims the entry, so a "no" that was confirmed earlier cannot be missed.

use crate::journal::{Entry, Reached, Withdrawal, veto};
use crate::records::pause;
use crate::{Failure, FailureKind, PlatformHandle, Result, Tx};

/// Why the next request of `entry` may not be made, if it may not. `reached` is whom it reaches, if that
/// has just been found out. Otherwise it is whom its first request reached.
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
            Withdrawal::Stopped | Withdrawal::TakenDown => {
                "an earlier part of it was deleted, so the rest is not sent"
            }
        };
        return Ok(Some(Failure::new(FailureKind::Vetoed, cause)));
    }
    // The operator's own words stand, also if they once rejected them from the agent.
    if entry.veto.is_none()
        && let Some(vetoed) = veto::objection(tx, &entry.action)?
    {
        return Ok(Some(vetoed));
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
