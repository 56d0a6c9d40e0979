//! Finding out whom a write would reach, with as few requests as possible.

use std::time::Duration;

use moltkeeper_actors::journal::{self, Entry, Place, Reached, Role};
use moltkeeper_actors::{PlatformHandle, Result, Tx};
use moltkeeper_platforms::{
    Account, Action, Direction, Directness, ErrorKind, Introduction, ItemId, Locator, Name, PeopleSeen,
    PlatformId, Prepared, Remark, Shape,
};

use super::target::{self, may_pass};
use crate::app::WithApp;
use crate::inbox::items;
use crate::people::directory::{self, PersonId};
use crate::people::profiles::{self, KnownProfile};
use crate::people::wishes::{Mention, mentions};
use crate::people::{WithBlocklist, accounts, speakers};
use crate::shown;
use crate::tracking::{stats, threads};

/// The look-ups of one write must leave its call the time to send it.
const LOOKUP_TIME: Duration = Duration::from_secs(8);
/// Profiles that one write may fetch.
const MAX_PROFILES: usize = 10;
/// How many lately read items of each person are checked for a request to stop.
const REMARKS_HEARD: usize = 10;

/// The people that one write would reach.
#[derive(Clone, Default)]
pub(super) struct Reach {
    pub(super) people: Vec<Person>,
    /// Those whom an edited item named before too. They are not approached anew, but their "no" holds.
    pub(super) named_before: Vec<Name>,
    pub(super) place: Option<Place>,
    /// The item that is answered.
    pub(super) answers: Option<ItemId>,
    pub(super) warnings: Vec<String>,
}

#[derive(Clone, Default)]
pub(super) struct Person {
    /// [Unknown](Name::is_unknown) if a reply's addressee could not be found out.
    pub(super) name: Name,
    /// The write is aimed at them, and does not only name them.
    pub(super) is_addressee: bool,
    /// The write quotes an item of theirs.
    pub(super) is_quoted: bool,
    /// See [`Mention::doubtful`].
    doubtful: bool,
    /// The write is a response to something that they said to us.
    pub(super) invited: bool,
    /// They have addressed us at some time.
    acquainted: bool,
    /// We have read something of theirs, so they exist.
    seen: bool,
    /// `None` if it was not or could not be looked up.
    pub(super) profile: Option<KnownProfile>,
    /// The name belongs to nobody whom the write would notify.
    pub(super) unresolved: bool,
}

impl Person {
    /// Whether the write would notify them, though they have neither addressed nor followed us.
    pub(super) fn is_stranger(&self) -> bool {
        let exists = self.profile.as_ref().is_some_and(|profile| profile.name.is_some());
        let follows_us = self.profile.as_ref().is_some_and(|profile| profile.follows_us);
        !(self.acquainted || self.invited || follows_us || self.unresolved) && (exists || !self.doubtful)
    }
}

/// The names in what `action` would publish.
pub(crate) fn mentioned_in(action: &Action) -> Vec<Mention> {
    let texts = action.title().into_iter().chain(action.text()).filter(|_| action.kind().has_words());
    mentions(&texts.collect::<Vec<_>>().join("\n\n"))
}

impl Reach {
    /// Only the names that `action` and its preparation hold. Makes no request.
    pub(super) fn named(action: &Action, addressee: Option<Name>) -> Self {
        let mut reach = Self::default();
        let addressee = addressee.map(|name| Person { name, is_addressee: true, ..Person::default() });
        reach.people.extend(addressee);
        for Mention { name, doubtful } in mentioned_in(action) {
            if !reach.people.first().is_some_and(|first| first.name.same_as(&name)) {
                reach.people.push(Person { name, doubtful, ..Person::default() });
            }
        }
        reach
    }

    /// What the journal keeps of it.
    pub(super) fn reached(&self) -> Reached {
        let role = |person: &Person| match person {
            Person { is_addressee: true, .. } => Role::Addressee,
            Person { is_quoted: true, .. } => Role::Quoted,
            Person { unresolved: true, .. } => Role::Unresolved,
            _ => Role::Named,
        };
        let people = self.people.iter().map(|person| (person.name.clone(), role(person)));
        let people = people.chain(self.named_before.iter().map(|name| (name.clone(), Role::Named))).collect();
        Reached { people, place: self.place.clone(), answers: self.answers.clone() }
    }

    /// Those whom the write would notify.
    pub(super) fn notified(&self) -> impl Iterator<Item = &Person> {
        self.people.iter().filter(|person| !person.unresolved)
    }

    /// Everyone that `action` would reach, `quoted` being the author of what it quotes.
    pub(super) async fn find(
        platform: &PlatformHandle,
        action: &Action,
        prepared: &Prepared,
        quoted: Option<Name>,
    ) -> Result<Self> {
        let PeopleSeen { mut target, thread, mentioned } = prepared.people.clone();
        let platform = &platform.within(LOOKUP_TIME);
        let mut addressee = prepared.addressee.clone();
        accounts::note_names(
            platform,
            addressee.iter().chain(mentioned.iter().flatten().map(|person| &person.name)),
        );
        match action {
            Action::Reply { .. } | Action::Vote { direction: Direction::Up, .. } if addressee.is_none() => {
                (addressee, target) = target::author(platform, action).await?;
            }
            Action::Follow { name, follow: true, .. } => drop(addressee.get_or_insert(Name::new(name))),
            Action::Post { .. } | Action::Reply { .. } | Action::Vote { direction: Direction::Up, .. } => {}
            Action::Edit { .. } => (addressee, target) = (None, None),
            _ => return Ok(Self::default()),
        }
        let mut reach = Self::named(action, addressee);
        if let Some(mentioned) = mentioned {
            reach.resolve(mentioned, platform);
        }
        if let Some(name) = quoted {
            reach
                .people
                .retain(|person| !(person.name.same_as(&name) && (person.unresolved || person.doubtful)));
            if !reach.people.iter().any(|person| person.name.same_as(&name)) {
                reach.people.push(Person { name, is_quoted: true, ..Person::default() });
            }
        }
        if reach.people.is_empty() {
            return Ok(reach);
        }
        let account = platform.known_account().await?;
        // In some rooms our name in another letter case is someone else's, who can be answered.
        reach.people.retain(|person| match person.is_addressee {
            true => account.name.as_ref() != Some(&person.name),
            false => !account.is(&person.name),
        });
        if let Action::Reply { to, .. } = action {
            reach.answers = Some(to.id.clone());
            reach.place = Some(Place::Thread(thread.unwrap_or_else(|| to.root().clone())));
        }
        if platform.spec().shape == Shape::Stream {
            reach.place = Some(Place::Room);
        }
        let mut reach = reach.recall(platform, account, action.target(), target).await?;
        reach.look_up(platform).await?;
        Ok(reach)
    }

    /// Takes the client's word for which names are mentions.
    fn resolve(&mut self, mentioned: Vec<Introduction>, platform: &PlatformHandle) {
        for person in self.people.iter_mut().filter(|person| !person.is_addressee) {
            person.unresolved = true;
        }
        for found in mentioned {
            let name = found.name.clone();
            // The client may have added a host to the name that was typed, or taken its own off.
            let username = |name: &Name| name.key().split('@').next().map(str::to_owned);
            for typed in self.people.iter_mut().filter(|person| person.unresolved) {
                typed.doubtful |= username(&typed.name) == username(&name);
            }
            let profile = Some(KnownProfile::new(Some(found), platform.now()));
            match self.people.iter_mut().find(|person| person.name.same_as(&name)) {
                Some(person) => {
                    (person.name, person.profile, person.unresolved, person.doubtful) =
                        (name, profile, false, false)
                }
                None => self.people.push(Person { name, profile, ..Person::default() }),
            }
        }
        self.people.retain(|person| !(person.unresolved && person.doubtful));
    }

    /// Adds what the store knows of each person, after telling it what we have read from them. So a
    /// request to stop holds even if the inbox has not been fetched since.
    async fn recall(
        mut self,
        platform: &PlatformHandle,
        account: Account,
        locator: Option<Locator>,
        target: Option<Remark>,
    ) -> Result<Self> {
        let mut read: Vec<Remark> = Vec::new();
        for person in &mut self.people {
            let theirs = shown::recent(platform).by(&person.name, REMARKS_HEARD);
            person.seen = !theirs.is_empty();
            read.extend(theirs.into_iter().filter(|remark| remark.at.is_some()));
        }
        let id = platform.id().clone();
        let recalled = platform.state().write(move |tx| {
            let mut target_is_to_us = match &locator {
                Some(locator) => items::addressed_us(tx, &id, &locator.id)?,
                None => false,
            };
            for remark in target.iter().chain(&read) {
                if let Some(directness) = directness(tx, &id, &account, remark)? {
                    speakers::hear(tx, &id, remark, directness)?;
                    target_is_to_us |= locator.as_ref().is_some_and(|locator| locator.id == remark.id);
                }
            }
            for person in &mut self.people {
                if person.name.account().is_none() && !person.unresolved {
                    let holder =
                        directory::look_up(tx, &id, &person.name)?.filter(|met| met.same_as(&person.name));
                    person.name =
                        person.name.clone().with_account(holder.and_then(|met| met.account().cloned()));
                }
                let known_as = PersonId::of(tx, &id, &person.name)?;
                let has_replied = stats::author(tx, &known_as)?.is_some_and(|stats| stats.earned.replies > 0);
                person.acquainted = has_replied || speakers::has_addressed_us(tx, &known_as)?;
                // In a room, naming someone is how they are answered.
                let answered_in_room =
                    self.place == Some(Place::Room) && speakers::spoke_today(tx, &known_as)?;
                person.invited = (person.is_addressee && target_is_to_us) || answered_in_room;
            }
            Ok(self)
        });
        recalled.await
    }

    /// Fetches the profiles that can still change the verdict. While one that may hold a no-bots tag cannot be
    /// read for a passing reason, the write waits. Any other failure leaves a warning.
    async fn look_up(&mut self, platform: &PlatformHandle) -> Result<()> {
        let conduct = platform.conduct();
        let (mut lookups, mut strangers, mut unchecked) = (0, 0, Vec::new());
        for person in &mut self.people {
            let matters = conduct.honour_no_bots || !(person.is_addressee || person.acquainted);
            let is_settled = person.profile.is_some()
                || person.unresolved
                || person.invited
                || person.name.is_unknown()
                || platform.blocklist().hides(platform.id(), &person.name);
            // Past the cap on strangers the write is refused, whatever else would be found.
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
                // A follow can name its account in other ways than the platform's own.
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
            self.warnings.push(format!(
                "the profile of {} could not be checked for a no-bots tag",
                listed(&unchecked)
            ));
        }
        Ok(())
    }
}

/// The first few of `names`.
pub(super) fn listed(names: &[String]) -> String {
    const SHOWN: usize = 6;
    let more = if names.len() > SHOWN { format!(" and {} more", names.len() - SHOWN) } else { String::new() };
    names[..names.len().min(SHOWN)].join(", ") + &more
}

/// How `remark` addresses us, if it does.
fn directness(
    tx: &Tx,
    platform: &PlatformId,
    account: &Account,
    remark: &Remark,
) -> Result<Option<Directness>> {
    if let Some((_, item)) = items::find(tx, platform, &remark.id)? {
        return Ok(Some(item.directness));
    }
    if let Some(parent) = &remark.parent {
        if threads::find(tx, platform, parent)?.is_some_and(|thread| thread.posted_at.is_some()) {
            return Ok(Some(Directness::Comment));
        }
        if journal::is_ours(tx, platform, parent)? {
            return Ok(Some(Directness::Reply));
        }
    }
    let names_us = mentions(remark.text.raw()).iter().any(|mention| {
        account.is(&mention.name) || account.alias.as_ref().is_some_and(|alias| alias.same_as(&mention.name))
    });
    Ok(names_us.then_some(Directness::Mention))
}

/// Whom `entry` is known to reach without asking the platform: its `addressee`, and with `names_too` everyone
/// whom its text seems to name.
pub(crate) fn known_without_asking(entry: &Entry, addressee: Option<Name>, names_too: bool) -> Reached {
    let answers = entry.action.target().map(|item| item.id);
    let mut reach = Reach { answers, ..Reach::named(&entry.action, addressee) };
    reach.people.retain(|person| names_too || person.is_addressee);
    reach.reached()
}
