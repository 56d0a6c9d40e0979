//! The rules of conduct towards each person that a write would reach, and the words of their refusals.

use moltkeeper_platforms::ActionKind;

use super::gate;
use super::reach::{Reach, listed};
use crate::journal::contacts::{Approach, Place, Reached, Role};
use crate::journal::{Entry, Restraint};
use crate::{Conduct, Failure, FailureKind, PlatformHandle, Result, Tx};

/// Whether a write that passes is counted.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Check {
    ForReal,
    Rehearsal,
}

/// Refuses a write that would reach someone whom it should not. Returns warnings.
pub(super) async fn check(
    platform: &PlatformHandle,
    entry: &Entry,
    reach: &Reach,
    how: Check,
) -> Result<Vec<String>> {
    if reach.people.is_empty() && reach.named_before.is_empty() {
        return Ok(reach.warnings.clone());
    }
    let (entry, reach, on) = (entry.clone(), reach.clone(), platform.clone());
    // A refusal is a value here, because a failed batch would lose the repair of a wrong time.
    let judged = platform.state().write(move |tx| {
        let reached = reach.reached();
        if let Some(refusal) = gate::objection_of_people(tx, &on, &entry, Some(&reached))? {
            return Ok(Err(refusal));
        }
        let verdict = judge(tx, on.conduct(), &entry, &reach, &reached)?;
        if verdict.is_ok() && how == Check::ForReal {
            reached.count(tx, &entry)?;
        }
        Ok(verdict)
    });
    judged.await?
}

/// The refusal, or else the warnings.
fn judge(
    tx: &mut Tx,
    conduct: &Conduct,
    entry: &Entry,
    reach: &Reach,
    reached: &Reached,
) -> Result<Result<Vec<String>>> {
    let mut warnings = reach.warnings.clone();
    for (person, approach) in
        reach.people.iter().zip(reached.approaches(entry)).filter(|(person, _)| !person.unresolved)
    {
        match approach.restraint(tx, conduct)? {
            Some(restraint) if restraint.forbids_reply() => return Ok(Err(restrained(restraint, &approach))),
            Some(_) => {
                warnings.push(format!("{} asked you to stop, so this is your last word to them", person.name))
            }
            None => {}
        }
        let refuses_bots = person.profile.as_ref().is_some_and(|profile| profile.refuses_bots);
        if conduct.honour_no_bots && refuses_bots && !person.invited {
            let why = "has a no-bots tag in their profile, and is answered only where they address you";
            return Ok(Err(refusal(why, &approach)));
        }
    }
    let strangers = reach.notified().filter(|person| person.is_stranger() && !person.name.is_unknown());
    let strangers: Vec<_> = strangers.map(|person| person.name.to_string()).collect();
    let most = conduct.max_strangers_notified;
    if entry.action.kind().has_words() && strangers.len() > most as usize {
        let cause = format!(
            "this would notify more than {most} strangers, who have neither addressed nor followed you: {}. \
             Nothing was sent; keep the @ for at most {most} of them",
            listed(&strangers)
        );
        return Ok(Err(Failure::new(FailureKind::Conduct, cause)));
    }
    Ok(Ok(warnings))
}

pub(super) fn restrained(restraint: Restraint, approach: &Approach) -> Failure {
    match restraint {
        Restraint::AskedToStop { .. } => {
            let why = "asked you to stop. Beyond one reply to that request, they hear nothing from you until they address you again";
            refusal(why, approach)
        }
        Restraint::Capped { replies, in_thread, until } => {
            let scope = match approach.place {
                _ if !in_thread => "across threads",
                Some(Place::Room) => "in this room",
                _ => "in this thread",
            };
            let why = format!(
                "has had the limit of {replies} replies a day from you {scope}, and may be a bot in a loop"
            );
            refusal(&why, approach).until(until)
        }
    }
}

pub(super) fn refusal(why: &str, Approach { entry, person, role, .. }: &Approach) -> Failure {
    let instead = match entry.action.kind() {
        _ if *role == Role::Quoted => "do not quote them",
        _ if *role != Role::Addressee => "leave out their @name, or write to someone else",
        ActionKind::Reply => "leave it unanswered (engage_inbox can dismiss it) and turn to others",
        _ => "leave them be",
    };
    let who = if person.is_unknown() { "its author".into() } else { person.to_string() };
    Failure::new(FailureKind::Conduct, format!("{who} {why}. Nothing was sent; {instead}"))
}
