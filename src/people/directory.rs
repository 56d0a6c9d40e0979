//! Who is who. A person is an account, and a name is a label that can change hands.
//!
//! Each account gets a [`PersonId`] when it is first met, and keeps it through every rename. Whatever is
//! stored about a person is under that id. On a platform that gives accounts no id, the name is used as the
//! id.

use moltkeeper_actors::{Key, Result, Table, Tx};
use moltkeeper_platforms::{ItemId, Name, PlatformId};
use serde::{Deserialize, Serialize};

/// Each account that we have met, by the platform's id for it.
const ACCOUNTS: Table<(ItemId, PlatformId), Known> = Table::incidental("person.account");
/// The accounts that have been met under each [name](Name::key), the latest last.
const HOLDERS: Table<(String, PlatformId), Vec<ItemId>> = Table::incidental("person.holders");

#[derive(Serialize, Deserialize)]
struct Known {
    key: String,
    /// The account's name when we last saw it on the platform.
    name: Name,
}

/// One person on one platform.
#[derive(Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct PersonId {
    /// The platform.
    pub(crate) platform: PlatformId,
    /// The key that this person's records are stored under. The first account that is met under a name gets
    /// that name as its key, so that it inherits what was stored under the bare name. A later holder of the
    /// name gets its account's id.
    pub(crate) key: String,
}

impl Key for PersonId {
    fn write(&self, out: &mut String) {
        self.platform.write(out);
        self.key.write(out);
    }

    fn read<'a>(parts: &mut impl Iterator<Item = &'a str>) -> Option<Self> {
        Some(Self { platform: Key::read(parts)?, key: Key::read(parts)? })
    }
}

impl PersonId {
    /// The person whom a platform or a stored record calls `name`. A name that somebody typed should go
    /// through [`look_up`] first.
    pub(crate) fn of(tx: &Tx, platform: &PlatformId, name: &Name) -> Result<Self> {
        let stored = |id: &ItemId| tx.get(&ACCOUNTS, &(id.clone(), platform.clone()));
        let key = match name.account().map(stored).transpose()?.flatten() {
            Some(known) => known.key,
            None => match (holders(tx, platform, name)?.first(), name.account()) {
                (Some(_), Some(id)) => id.to_string(),
                (Some(first), None) => stored(first)?.map_or_else(|| name.key(), |known| known.key),
                (None, _) => name.key(),
            },
        };
        Ok(Self { platform: platform.clone(), key })
    }

    /// As [`of`](Self::of), and also records the id so that the account keeps it. Use this before storing
    /// anything under the id.
    pub(crate) fn enrol(tx: &mut Tx, platform: &PlatformId, name: &Name) -> Result<Self> {
        let person = Self::of(tx, platform, name)?;
        person.assign_to(tx, name).map(|()| person)
    }

    /// Gives this id to the account of `name`, unless that account already has one.
    pub(crate) fn assign_to(&self, tx: &mut Tx, name: &Name) -> Result<()> {
        let Some(id) = name.account() else { return Ok(()) };
        if tx.get(&ACCOUNTS, &(id.clone(), self.platform.clone()))?.is_some() {
            return Ok(());
        }
        // When ids are restored after the store was lost, the key may be a name that the account no longer
        // has. Record the account as a holder of that name too.
        if self.key != name.key() && self.key != id.as_str() {
            add_holder(tx, &self.platform, &Name::new(&self.key), id)?;
        }
        put(tx, &self.platform, id, Known { key: self.key.clone(), name: name.clone() })
    }
}

fn holders(tx: &Tx, platform: &PlatformId, name: &Name) -> Result<Vec<ItemId>> {
    tx.get_or_default(&HOLDERS, &(name.key(), platform.clone()))
}

fn add_holder(tx: &mut Tx, platform: &PlatformId, name: &Name, id: &ItemId) -> Result<()> {
    tx.update(&HOLDERS, &(name.key(), platform.clone()), |holders| {
        // The first holder stays first in the list, because records that give only the name refer to that
        // account.
        if holders.last() != Some(id) && !holders.iter().skip(1).any(|other| other == id) {
            holders.push(id.clone());
        }
    })
}

fn put(tx: &mut Tx, platform: &PlatformId, id: &ItemId, known: Known) -> Result<()> {
    add_holder(tx, platform, &known.name, id)?;
    tx.put(&ACCOUNTS, &(id.clone(), platform.clone()), &known)
}

/// Records the name that the platform gives an account at present. An account that we have not met is
/// recorded only if another account had its name before.
pub(crate) fn meet(tx: &mut Tx, platform: &PlatformId, name: &Name) -> Result<()> {
    let Some(id) = name.account().filter(|_| !name.is_unknown()) else { return Ok(()) };
    match tx.get(&ACCOUNTS, &(id.clone(), platform.clone()))? {
        Some(known) if known.name == *name => Ok(()),
        Some(known) => put(tx, platform, id, Known { name: name.clone(), ..known }),
        None if holders(tx, platform, name)?.is_empty() => Ok(()),
        None => PersonId::enrol(tx, platform, name).map(drop),
    }
}

/// The latest name of the account `id`.
pub(crate) fn name_of(tx: &Tx, platform: &PlatformId, id: &ItemId) -> Result<Option<Name>> {
    Ok(tx.get(&ACCOUNTS, &(id.clone(), platform.clone()))?.map(|known| known.name))
}

/// Every account that `typed` could mean, as its id or as a name that it has had. On each platform the
/// likeliest comes first: a match by id, then the latest holder of that exact spelling, and last the accounts
/// that have been renamed since.
pub(crate) fn candidates(tx: &Tx, typed: &Name) -> Result<Vec<(PlatformId, Name)>> {
    let mut found = Vec::new();
    if let Some(id) = typed.account().cloned().or_else(|| typed.raw().parse().ok()) {
        for row in tx.scan(&ACCOUNTS, &id) {
            let ((_, platform), known) = row?;
            found.push((platform, known.name));
        }
    }
    let by_id = found.len();
    for row in tx.scan(&HOLDERS, &typed.key()).filter(|_| typed.account().is_none()) {
        let ((_, platform), holders) = row?;
        for id in holders.iter().rev() {
            let is_new = !found.iter().any(|(on, name)| *on == platform && name.account() == Some(id));
            found.extend(name_of(tx, &platform, id)?.filter(|_| is_new).map(|name| (platform.clone(), name)));
        }
    }
    found[by_id..].sort_by_key(|(_, name)| (name != typed, name.key() != typed.key()));
    Ok(found)
}

/// The account that `typed` most likely means on `platform`, if we have met one.
pub(crate) fn look_up(tx: &Tx, platform: &PlatformId, typed: &Name) -> Result<Option<Name>> {
    Ok(candidates(tx, typed)?.into_iter().find(|(on, _)| on == platform).map(|(_, name)| name))
}

/// As [`look_up`], with just the name that was `typed` if we have met no account under it.
pub(crate) fn as_typed(tx: &Tx, platform: &PlatformId, typed: &Name) -> Result<Name> {
    Ok(look_up(tx, platform, typed)?.unwrap_or_else(|| typed.clone()))
}
