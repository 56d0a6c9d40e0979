//! What people's profiles say that bears on writing to them. Each is fetched once an hour at most.

use moltkeeper_actors::records::clock;
use moltkeeper_actors::{Durability, Failure, HOUR, PlatformHandle, Result, Table, Tx};
use moltkeeper_platforms::{ErrorKind, ItemId, Name, PlatformId, ProfileSummary, Time, later};
use serde::{Deserialize, Serialize};

use super::blocklist::Blocklist;
use super::detect::refuses_bots;
use super::pruning::remove_some;
use super::{WithBlocklist, speakers};

/// The result of the latest profile lookup for each [name](Name::key).
const PROFILES: Table<(PlatformId, String), KnownProfile> = Table::incidental("person.profile");

/// The most profiles that one call fetches to learn the account ids of blocked and muted authors.
const IDS_PER_CALL: usize = 20;

/// What we keep from a profile lookup. The bio itself is not kept.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct KnownProfile {
    pub(crate) at: Time,
    /// The name as the platform spells it, or `None` if it knows no such account.
    pub(crate) name: Option<Name>,
    pub(crate) id: Option<ItemId>,
    pub(crate) refuses_bots: bool,
    pub(crate) follows_us: bool,
}

impl KnownProfile {
    pub(crate) fn new(found: Option<ProfileSummary>, at: Time) -> Self {
        let Some(found) = found else { return Self { at, ..Self::default() } };
        Self {
            at,
            refuses_bots: found.texts.iter().any(|text| refuses_bots(text.raw())),
            follows_us: found.follows_us,
            name: Some(found.name),
            id: found.id,
        }
    }

    pub(crate) fn is_fresh(&self, now: Time) -> bool {
        self.at <= now && now < later(self.at, HOUR)
    }
}

/// The facts in the profile of `name` that bear on writing to them. The profile is fetched once an hour at
/// most.
pub(crate) async fn known_profile(platform: &PlatformHandle, name: &Name) -> Result<KnownProfile> {
    let key = (platform.id().clone(), name.key());
    let wanted = key.clone();
    let stored = platform.state().read(move |tx| tx.get(&PROFILES, &wanted)).await?;
    // The stored profile may be another account's, if the name has changed hands since it was fetched.
    let is_theirs = |known: &KnownProfile| {
        name.account().is_none() || known.name.as_ref().is_some_and(|found| found.same_as(name))
    };
    if let Some(known) = stored.filter(|known| known.is_fresh(platform.now()) && is_theirs(known)) {
        return Ok(known);
    }
    let read = platform.read(|client, call| async move { client.profile(&call, Some(name.raw())).await });
    let found = match read.await {
        Err(failure) if failure.is(ErrorKind::NotFound) => None,
        profile => Some(profile?.into()),
    };
    let known = KnownProfile::new(found, platform.now());
    let (kept, blocklist) = (known.clone(), platform.blocklist().clone());
    platform.state().note(Durability::Soon, move |tx| {
        if let (Some(id), Some(name)) = (&kept.id, &kept.name) {
            let name = speakers::identify(tx, &key.0, id, name)?;
            blocklist.meet(tx, &key.0, &name)?;
        }
        tx.put(&PROFILES, &key, &kept)
    });
    Ok(known)
}

/// Removes a few profiles that are too old to be used. That of a blocked or muted name is kept, so that
/// `identify_hidden` does not fetch it again.
pub(super) fn prune(tx: &mut Tx, blocklist: &Blocklist) -> Result<()> {
    let timeline = clock::timeline(tx)?;
    remove_some(tx, &PROFILES, |(platform, name), known| {
        timeline.has_passed(known.at, HOUR) && !blocklist.hides(platform, &Name::new(name))
    })
}

/// Looks up the account ids of blocked and muted names, so that those authors are recognised where a platform
/// gives only an id. An id that was found is not looked up again. Fails if more names remain than one call
/// looks up.
pub(crate) async fn identify_hidden(platform: &PlatformHandle) -> Result<()> {
    let hidden = platform.blocklist().hidden_on(platform.id());
    let unlearned = platform.read_store(move |tx, on| {
        let mut unlearned = Vec::new();
        for name in hidden.into_iter().filter(|name| name.account().is_none()) {
            let known = tx.get(&PROFILES, &(on.clone(), name.key()))?;
            // A name that had no account is looked up again after a week, because someone may have taken it.
            let holds =
                |known: KnownProfile| known.id.is_some() || (tx.now() - known.at).num_days().abs() < 7;
            unlearned.extend((!known.is_some_and(holds)).then_some(name));
        }
        Ok(unlearned)
    });
    let unlearned = unlearned.await?;
    for name in unlearned.iter().take(IDS_PER_CALL) {
        match known_profile(platform, name).await {
            Err(failure) if failure.is(ErrorKind::Unsupported) => return Ok(()),
            Err(failure) if !failure.is(ErrorKind::Rejected) => return Err(failure),
            _ => {}
        }
    }
    if unlearned.len() > IDS_PER_CALL {
        return Err(Failure::limit("blocked authors are still being looked up; call again"));
    }
    Ok(())
}
