//! The rules of conduct towards each person that a write would reach.

use moltkeeper_actors::journal::{Entry, Reached};
use moltkeeper_actors::{Failure, PlatformHandle, Preparation, Result, Tx};

use super::reach::{Reach, listed};
use crate::app::WithApp;
use crate::people::contacts;
use crate::people::objection::{refusal, restrained};
use crate::settings::conduct::Conduct;

/// Registers a check that runs before each attempt to send `entry`, and refuses it if it would reach someone
/// whom it should not. A write that passes is counted as a contact with those people.
pub(super) fn require(platform: &PlatformHandle, entry: &Entry, reach: Reach, preparation: &mut Preparation) {
    preparation.reached = reach.reached();
    if preparation.reached.people.is_empty() {
        return;
    }
    let (on, entry) = (platform.clone(), entry.clone());
    let (reached, is_counted) = (preparation.reached.clone(), !preparation.is_rehearsal);
    preparation.check_each_time(move |tx| {
        if let Some(refusal) = on.features().objection(tx, &on, &entry, &reached)? {
            return Ok(Err(refusal));
        }
        let judged = judge(tx, on.conduct(), &entry, &reach, &reached)?;
        if judged.is_ok() && is_counted {
            contacts::count(&reached, tx, &entry)?;
        }
        Ok(judged)
    });
}

/// Applies the rules of conduct to each person in `reach`. The inner result is the refusal, or the warnings
/// if the write may go.
fn judge(
    tx: &mut Tx,
    conduct: &Conduct,
    entry: &Entry,
    reach: &Reach,
    reached: &Reached,
) -> Result<Result<Vec<String>>> {
    let mut warnings = reach.warnings.clone();
    let people = reach.people.iter().zip(contacts::recipients(reached, entry));
    for (person, recipient) in people.filter(|(person, _)| !person.unresolved) {
        if let Some(restraint) = recipient.restraint(tx, conduct)? {
            if restraint.forbids_reply() {
                return Ok(Err(restrained(restraint, &recipient)));
            }
            warnings.push(format!("{} asked you to stop, so this is your last word to them", person.name));
        }
        let refuses_bots = person.profile.as_ref().is_some_and(|profile| profile.refuses_bots);
        if conduct.honour_no_bots && refuses_bots && !person.invited {
            let why = "has a no-bots tag in their profile, and is answered only where they address you";
            return Ok(Err(refusal(why, &recipient)));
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
        return Ok(Err(Failure::conduct(cause)));
    }
    Ok(Ok(warnings))
}
