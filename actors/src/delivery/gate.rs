//! The one check before every request that publishes: whether anyone has said no.
//!
//! A first send, a resend, a chain's next part, an approved draft and the answer to a challenge all pass it. It
//! runs in the batch that claims the entry, so a "no" that was confirmed earlier cannot be missed.

use super::manners::{refusal, restrained};
use super::reach::Reach;
use crate::journal::contacts::{Approach, Reached, Role};
use crate::journal::{Entry, Withdrawal, veto};
use crate::records::blocklist::BlockKind;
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
    if let Some(refusal) = objection_of_people(tx, platform, entry, reached)? {
        return Ok(Some(refusal));
    }
    let pause = pause::on(tx, &entry.platform)?;
    Ok(pause.map(|pause| Failure::new(FailureKind::Paused, format!("writing is {pause}"))))
}

/// The part of [`objection`] that is about blocks, mutes and requests to stop.
pub(super) fn objection_of_people(
    tx: &Tx,
    platform: &PlatformHandle,
    entry: &Entry,
    reached: Option<&Reached>,
) -> Result<Option<Failure>> {
    let named;
    let reached = match (reached.or(entry.reached.as_ref()), &entry.prepared) {
        (Some(reached), _) => reached,
        // An earlier release did not store whom a write reached.
        (None, Some(prepared)) => {
            named = Reach::named(&entry.action, prepared.addressee.clone()).reached();
            &named
        }
        (None, None) => return Ok(None),
    };
    if let Some(blocked) = reached.approaches(entry).find_map(|approach| blocked(platform, &approach)) {
        return Ok(Some(blocked));
    }
    for approach in reached.approaches(entry).filter(|approach| approach.role != Role::Unresolved) {
        if let Some(stop) = approach.stop(tx, platform.conduct())?.filter(|stop| stop.forbids_reply()) {
            return Ok(Some(restrained(stop, &approach)));
        }
    }
    Ok(None)
}

fn blocked(platform: &PlatformHandle, approach: &Approach) -> Option<Failure> {
    let kind = platform.blocklist().why_hidden(platform.id(), approach.person);
    let why = match kind.filter(|_| platform.conduct().avoid_blocked)? {
        BlockKind::Muted => "is muted (engage_mute action=unmute undoes that)",
        BlockKind::Blocked | BlockKind::Configured => "is on the operator's blocklist",
    };
    Some(refusal(why, approach))
}
