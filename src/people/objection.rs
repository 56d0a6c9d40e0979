//! Refuses a write that would reach someone who is blocked, is muted or has asked us to stop.

use moltkeeper_actors::journal::{Entry, Place, Reached, Role};
use moltkeeper_actors::{Failure, PlatformHandle, Result, Tx};
use moltkeeper_platforms::ActionKind;

use super::WithBlocklist;
use super::blocks::BlockKind;
use super::contacts::{Recipient, Restraint, recipients};
use crate::app::WithApp;
use crate::render::words::counted;

pub(super) fn to(
    tx: &Tx,
    platform: &PlatformHandle,
    entry: &Entry,
    reached: &Reached,
) -> Result<Option<Failure>> {
    if let Some(blocked) = recipients(reached, entry).find_map(|recipient| blocked(platform, &recipient)) {
        return Ok(Some(blocked));
    }
    for recipient in recipients(reached, entry).filter(|recipient| recipient.role != Role::Unresolved) {
        if let Some(stop) = recipient.stop(tx, platform.conduct())?.filter(|stop| stop.forbids_reply()) {
            return Ok(Some(restrained(stop, &recipient)));
        }
    }
    Ok(None)
}

fn blocked(platform: &PlatformHandle, recipient: &Recipient) -> Option<Failure> {
    let kind = platform.blocklist().why_hidden(platform.id(), recipient.person);
    let why = match kind.filter(|_| platform.conduct().avoid_blocked)? {
        BlockKind::Muted => "is muted (engage_mute action=unmute undoes that)",
        BlockKind::Blocked | BlockKind::Configured => "is on the operator's blocklist",
    };
    Some(refusal(why, recipient))
}

pub(crate) fn restrained(restraint: Restraint, recipient: &Recipient) -> Failure {
    match restraint {
        Restraint::AskedToStop { .. } => {
            let why = "asked you to stop. Beyond one reply to that request, they hear nothing from you until they address you again";
            refusal(why, recipient)
        }
        Restraint::Capped { replies, in_thread, until } => {
            let scope = match recipient.place {
                _ if !in_thread => "across threads",
                Some(Place::Room) => "in this room",
                _ => "in this thread",
            };
            let why = format!(
                "has had the limit of {} a day from you {scope}, and may be a bot in a loop",
                counted(replies, "reply")
            );
            refusal(&why, recipient).until(until)
        }
    }
}

pub(crate) fn refusal(why: &str, Recipient { entry, person, role, .. }: &Recipient) -> Failure {
    let instead = match entry.action.kind() {
        _ if *role == Role::Quoted => "do not quote them",
        _ if *role != Role::Addressee => "leave out their @name, or write to someone else",
        ActionKind::Reply => "leave it unanswered (engage_inbox can dismiss it) and turn to others",
        _ => "leave them be",
    };
    let who = if person.is_unknown() { "its author".into() } else { person.to_string() };
    Failure::conduct(format!("{who} {why}. Nothing was sent; {instead}"))
}
