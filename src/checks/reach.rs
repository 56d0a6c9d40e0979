//! Finding out whom a write would reach, with as few requests as possible.
//!
//! This file finds the people. `past` then adds what the store knows of each, and `profiles` what the platform does.

mod past;
mod profiles;

use std::time::Duration;

use moltkeeper_actors::journal::{Entry, Place, Reached, Role};
use moltkeeper_actors::{PlatformHandle, Result};
use moltkeeper_platforms::{Action, Direction, ItemId, Name, PeopleSeen, Prepared, ProfileSummary, Shape};

use super::target;
use crate::people::accounts;
use crate::people::detect::{Mention, mentions};
use crate::people::profiles::KnownProfile;

/// The time allowed for the look-ups of one write, so that its tool call still has time to send it.
const LOOKUP_TIME: Duration = Duration::from_secs(8);

/// The people that one write would reach.
#[derive(Clone, Default)]
pub(super) struct Reach {
    pub(super) people: Vec<Person>,
    /// For an edit, the people whom the item already named. They do not count as newly contacted, but a block
    /// or a request to stop still applies to them.
    pub(super) named_before: Vec<Name>,
    pub(super) place: Option<Place>,
    /// The item that is answered.
    pub(super) answers: Option<ItemId>,
    /// Whether it is a write that `only_when_invited` is about.
    pub(super) is_uninvited: bool,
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
    /// Whether the `@name` may not be meant as a mention, for example because it is in code.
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
    /// The `addressee` and the names in the text of `action`, with nothing looked up. Makes no request.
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

    /// The summary that is stored with the journal entry: each person's name and role, and where the write
    /// goes.
    pub(super) fn reached(&self) -> Reached {
        let role = |person: &Person| match person {
            Person { is_addressee: true, .. } => Role::Addressee,
            Person { is_quoted: true, .. } => Role::Quoted,
            Person { unresolved: true, .. } => Role::Unresolved,
            _ => Role::Named,
        };
        let people = self.people.iter().map(|person| (person.name.clone(), role(person)));
        let people = people.chain(self.named_before.iter().map(|name| (name.clone(), Role::Named))).collect();
        Reached {
            people,
            place: self.place.clone(),
            answers: self.answers.clone(),
            has_stranger: self.people.iter().any(Person::is_stranger),
            is_uninvited: self.is_uninvited,
        }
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
        let PeopleSeen { mut target, thread, mentioned, .. } = prepared.people.clone();
        let platform = &platform.within(LOOKUP_TIME);
        let mut addressee = prepared.addressee.clone();
        let named = mentioned.iter().flatten().map(|person| &person.name);
        accounts::note_names(platform, addressee.iter().chain(named));
        match action {
            Action::Reply { .. }
            | Action::Vote { direction: Direction::Up, .. }
            | Action::Repost { undo: false, .. }
                if addressee.is_none() =>
            {
                (addressee, target) = target::author(platform, action).await?;
            }
            Action::Follow { name, follow: true, .. } => drop(addressee.get_or_insert(Name::new(name))),
            Action::Post { .. }
            | Action::Reply { .. }
            | Action::Vote { direction: Direction::Up, .. }
            | Action::Repost { undo: false, .. } => {}
            Action::Edit { .. } => (addressee, target) = (None, None),
            _ => return Ok(Self::default()),
        }
        let mut reach = Self::named(action, addressee);
        if let Some(mentioned) = mentioned {
            reach.resolve(mentioned, platform);
        }
        if let Some(name) = quoted {
            let is_unsure = |person: &Person| person.unresolved || person.doubtful;
            reach.people.retain(|person| !(person.name.same_as(&name) && is_unsure(person)));
            if !reach.people.iter().any(|person| person.name.same_as(&name)) {
                reach.people.push(Person { name, is_quoted: true, ..Person::default() });
            }
        }
        if reach.people.is_empty() {
            return Ok(reach);
        }
        let account = platform.known_account().await?;
        // Leave ourselves out. The addressee is compared exactly, because in some rooms our name in another
        // letter case belongs to someone else, whom we may answer.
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

    /// Replaces our guess at which `@names` are mentions with the accounts that the platform's client found.
    fn resolve(&mut self, mentioned: Vec<ProfileSummary>, platform: &PlatformHandle) {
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
                    (person.name, person.profile) = (name, profile);
                    (person.unresolved, person.doubtful) = (false, false);
                }
                None => self.people.push(Person { name, profile, ..Person::default() }),
            }
        }
        self.people.retain(|person| !(person.unresolved && person.doubtful));
    }
}

/// The first few of `names`.
pub(super) fn listed(names: &[String]) -> String {
    const SHOWN: usize = 6;
    let more = if names.len() > SHOWN { format!(" and {} more", names.len() - SHOWN) } else { String::new() };
    names[..names.len().min(SHOWN)].join(", ") + &more
}

/// Whom `entry` seems to reach, without asking the platform: its `addressee`, and every name in its text.
pub(crate) fn known_without_asking(entry: &Entry, addressee: Option<Name>) -> Reached {
    let answers = entry.action.target().map(|item| item.id);
    Reach { answers, ..Reach::named(&entry.action, addressee) }.reached()
}
