//! The rules of conduct towards each person that a write would reach, and the words of their refusals.

use moltkeeper_platforms::{ActionKind, Prepared};

use super::reach::{Person, Reach, listed};
use crate::journal::contacts::{Approach, Place};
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
    check_blocklist(platform, entry, reach)?;
    if reach.people.is_empty() {
        return Ok(reach.warnings.clone());
    }
    let (entry, reach, conduct) = (entry.clone(), reach.clone(), platform.policy().conduct.clone());
    // A refusal is a value here, because a failed batch would lose the repair of a wrong time.
    let judged = platform.state().write(move |tx| {
        let verdict = judge(tx, &conduct, &entry, &reach)?;
        if verdict.is_ok() && how == Check::ForReal && entry.action.kind().is_speech() {
            reach.notified().try_for_each(|person| approach(&entry, &reach, person).note(tx))?;
        }
        Ok(verdict)
    });
    judged.await?
}

/// For a write that may have arrived already. It was counted then, so only what has happened since can stop it.
pub(super) async fn check_resend(
    platform: &PlatformHandle,
    entry: &Entry,
    prepared: &Prepared,
) -> Result<()> {
    let reach = Reach::named(&entry.action, prepared.addressee.clone());
    check_blocklist(platform, entry, &reach)?;
    let (entry, conduct) = (entry.clone(), platform.policy().conduct.clone());
    let checked = platform.state().write(move |tx| {
        for person in &reach.people {
            if let Some(stop @ Restraint::AskedToStop { last_word_left: false }) =
                approach(&entry, &reach, person).restraint(tx, &conduct)?
            {
                return Err(restrained(stop, &entry, &reach, person));
            }
        }
        Ok(())
    });
    checked.await
}

fn check_blocklist(platform: &PlatformHandle, entry: &Entry, reach: &Reach) -> Result<()> {
    let blocklist = platform.blocklist();
    let hidden = reach.people.iter().find(|person| blocklist.hides(platform.id(), &person.name));
    let Some(person) = hidden.filter(|_| platform.policy().conduct.avoid_blocked) else { return Ok(()) };
    let why = match blocklist.contains(&person.name) {
        true => "is on the operator's blocklist",
        false => "is muted (engage_mute action=unmute undoes that)",
    };
    Err(refusal(why, entry, person))
}

/// The refusal, or else the warnings.
fn judge(tx: &mut Tx, conduct: &Conduct, entry: &Entry, reach: &Reach) -> Result<Result<Vec<String>>> {
    let mut warnings = reach.warnings.clone();
    for person in reach.notified() {
        match approach(entry, reach, person).restraint(tx, conduct)? {
            Some(restraint) if restraint.forbids_reply() => {
                return Ok(Err(restrained(restraint, entry, reach, person)));
            }
            Some(_) => {
                warnings.push(format!("{} asked you to stop, so this is your last word to them", person.name))
            }
            None => {}
        }
        let refuses_bots = person.profile.as_ref().is_some_and(|profile| profile.refuses_bots);
        if conduct.honour_no_bots && refuses_bots && !person.invited {
            let why = "has a no-bots tag in their profile, and is answered only where they address you";
            return Ok(Err(refusal(why, entry, person)));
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

fn approach<'a>(entry: &'a Entry, reach: &'a Reach, person: &'a Person) -> Approach<'a> {
    Approach {
        entry,
        person: &person.name,
        place: reach.place.as_ref(),
        answers: reach.answers.as_ref().filter(|_| person.is_addressee),
    }
}

fn restrained(restraint: Restraint, entry: &Entry, reach: &Reach, person: &Person) -> Failure {
    match restraint {
        Restraint::AskedToStop { .. } => {
            let why = "asked you to stop. Beyond one reply to that request, they hear nothing from you until they address you again";
            refusal(why, entry, person)
        }
        Restraint::Capped { replies, in_thread, until } => {
            let scope = match reach.place {
                _ if !in_thread => "across threads",
                Some(Place::Room) => "in this room",
                _ => "in this thread",
            };
            let why = format!(
                "has had the limit of {replies} replies a day from you {scope}, and may be a bot in a loop"
            );
            refusal(&why, entry, person).until(until)
        }
    }
}

fn refusal(why: &str, entry: &Entry, person: &Person) -> Failure {
    let instead = match entry.action.kind() {
        _ if person.is_quoted => "do not quote them",
        _ if !person.is_addressee => "leave out their @name, or write to someone else",
        ActionKind::Reply => "leave it unanswered (engage_inbox can dismiss it) and turn to others",
        _ => "leave them be",
    };
    let who = if person.name.is_unknown() { "its author".into() } else { person.name.to_string() };
    Failure::new(FailureKind::Conduct, format!("{who} {why}. Nothing was sent; {instead}"))
}
