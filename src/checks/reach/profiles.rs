//! Reading the profiles of those whom a write would reach, as far as the rules of conduct need them.

use moltkeeper_actors::journal::{HoldReason, Place};
use moltkeeper_actors::{PlatformHandle, Result};
use moltkeeper_platforms::ErrorKind;

use super::{Reach, listed};
use crate::app::WithApp;
use crate::checks::target::may_pass;
use crate::people::{WithBlocklist, profiles};

/// Profiles that one write may fetch.
const MAX_PROFILES: usize = 10;

impl Reach {
    /// Fetches the profiles that could still change whether the write is allowed. If one may hold a no-bots
    /// tag and its fetch fails temporarily, this fails, so that the write waits. Other failures at most leave
    /// a warning.
    pub(super) async fn look_up(&mut self, platform: &PlatformHandle) -> Result<()> {
        let conduct = platform.conduct();
        let holds_strangers = platform.app().holds().contains(&HoldReason::Stranger);
        let (mut lookups, mut strangers, mut unchecked) = (0, 0, Vec::new());
        for person in &mut self.people {
            // Besides any tag, a profile says whether they follow us, and so are no stranger.
            let matters =
                conduct.honour_no_bots || !person.acquainted && (holds_strangers || !person.is_addressee);
            let is_settled = person.profile.is_some()
                || person.unresolved
                || person.invited
                || person.name.is_unknown()
                || platform.blocklist().hides(platform.id(), &person.name);
            // Once the cap on strangers is exceeded the write will be refused anyway, so no more profiles are
            // fetched.
            if matters && !is_settled && strangers <= conduct.max_strangers_notified {
                lookups += 1;
                let found = match lookups <= MAX_PROFILES {
                    true => Some(profiles::known_profile(platform, &person.name).await),
                    false => None,
                };
                match found {
                    Some(Ok(profile)) => person.profile = Some(profile),
                    Some(Err(failure)) if failure.is(ErrorKind::Unsupported) => {}
                    _ if person.doubtful => {}
                    Some(Err(failure)) if conduct.honour_no_bots && may_pass(&failure) => {
                        return Err(failure);
                    }
                    _ => unchecked.push(person.name.to_string()),
                }
            }
            match person.profile.as_ref().map(|profile| profile.name.clone()) {
                // Use the name as the profile spells it, since a follow may have named the account in another
                // way.
                Some(Some(name)) if !(name.is_unknown() || person.is_addressee && self.answers.is_some()) => {
                    person.name = if person.name.account().is_some() { person.name.clone() } else { name };
                }
                // A room lists only those who are present, so a name that it lacks may still be somebody's.
                Some(None)
                    if !(person.is_addressee || person.is_quoted || person.acquainted || person.seen) =>
                {
                    person.unresolved = self.place != Some(Place::Room);
                    if !person.unresolved && !person.doubtful {
                        self.warnings.push(format!("nobody called @{} is in the room", person.name));
                    }
                }
                _ => {}
            }
            strangers += u32::from(person.is_stranger());
        }
        let unresolved = self.people.iter().filter(|person| person.unresolved && !person.doubtful);
        let unresolved: Vec<_> = unresolved.map(|person| format!("@{}", person.name)).collect();
        if !unresolved.is_empty() {
            let names = listed(&unresolved);
            self.warnings.push(format!(
                "{names} did not resolve to an account, so it is plain text and notifies nobody"
            ));
        }
        if !unchecked.is_empty() && conduct.honour_no_bots {
            let names = listed(&unchecked);
            self.warnings.push(format!("the profile of {names} could not be checked for a no-bots tag"));
        }
        Ok(())
    }
}
