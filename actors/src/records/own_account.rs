//! Tells apart the accounts that a home has been used with, so that one account's inbox and votes never
//! count for another. Records that belong to an account have an [`OwnAccount`] in their key.

use moltkeeper_platforms::{Name, PlatformId};
use serde::{Deserialize, Serialize};

use super::account::{ACCOUNTS, AccountKey};
use crate::{Key, Result, Table, Tx};

pub(crate) const IN_USE: Table<PlatformId, InUse> = Table::incidental("account.holder");

/// One of our accounts on a platform, as part of a key.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct OwnAccount {
    /// The platform.
    pub platform: PlatformId,
    /// 0 for the first account there, whose key is then the platform's name alone.
    number: u32,
}

impl Key for OwnAccount {
    fn write(&self, out: &mut String) {
        match self.number {
            0 => self.platform.write(out),
            number => format!("{}#{number}", self.platform).write(out),
        }
    }

    fn read<'a>(parts: &mut impl Iterator<Item = &'a str>) -> Option<Self> {
        let part = parts.next()?;
        let (platform, number) = part.split_once('#').unwrap_or((part, "0"));
        Some(Self { platform: platform.parse().ok()?, number: number.parse().ok()? })
    }
}

/// The account that is in use on a platform, and the others that have been.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct InUse {
    pub(crate) key: AccountKey,
    /// `None` until the platform has said which account the credentials belong to.
    pub(crate) name: Option<Name>,
    #[serde(default)]
    number: u32,
    #[serde(default)]
    others: Vec<(Name, u32)>,
}

impl InUse {
    /// The number of the other account `name`, which is added if it is new.
    fn number_of(&mut self, name: &Name) -> u32 {
        let known = self.others.iter().find(|(other, _)| other.same_as(name)).map(|(_, number)| *number);
        known.unwrap_or_else(|| {
            let number = self.others.len() as u32 + 1;
            self.others.push((name.clone(), number));
            number
        })
    }

    /// The accounts that are not in use, with their names.
    pub(crate) fn others(&self, platform: &PlatformId) -> impl Iterator<Item = (&Name, OwnAccount)> {
        let account = |number| OwnAccount { platform: platform.clone(), number };
        self.others.iter().map(move |(name, number)| (name, account(*number)))
    }
}

impl OwnAccount {
    /// The account that is in use on `platform`.
    pub fn current(tx: &Tx, platform: &PlatformId) -> Result<Self> {
        Ok(Self { platform: platform.clone(), number: tx.get_or_default(&IN_USE, platform)?.number })
    }

    /// Whether it is the one in use.
    pub fn is_current(&self, tx: &Tx) -> Result<bool> {
        Ok(Self::current(tx, &self.platform)? == *self)
    }

    /// The account called `name`. It is taken for the one in use unless that has another name.
    pub fn named(tx: &mut Tx, platform: &PlatformId, name: &Name) -> Result<Self> {
        if tx.get_or_default(&IN_USE, platform)?.name.is_none_or(|in_use| in_use.same_as(name)) {
            return Self::current(tx, platform);
        }
        let number = tx.update(&IN_USE, platform, |in_use| in_use.number_of(name))?;
        Ok(Self { platform: platform.clone(), number })
    }

    /// The account that `key` belongs to, or the one in use if that cannot be told.
    pub(crate) fn of_key(tx: &mut Tx, platform: &PlatformId, key: Option<&AccountKey>) -> Result<Self> {
        let in_use = tx.get_or_default(&IN_USE, platform)?.key;
        let stored = |key: &AccountKey| tx.get(&ACCOUNTS, &(platform.clone(), key.0.clone()));
        let other = key.filter(|key| **key != in_use).map(stored).transpose()?.flatten();
        match other.and_then(|known| known.account.identity()) {
            Some(name) => Self::named(tx, platform, &name),
            None => Self::current(tx, platform),
        }
    }
}

/// Makes the account of `key` the one in use, as far as `name` shows which that is. A new key whose
/// account is not known yet changes nothing. Returns whether a named account's record has changed.
pub(crate) fn use_account(
    tx: &mut Tx,
    platform: &PlatformId,
    key: &AccountKey,
    name: Option<Name>,
) -> Result<bool> {
    let stored = tx.get(&IN_USE, platform)?;
    let old = stored.clone().unwrap_or_default();
    let mut new = InUse { key: key.clone(), name, ..old.clone() };
    match (&old.name, new.name.clone()) {
        (Some(_), None) => return Ok(false),
        // Unless their ids say otherwise, the same key under a new name is an account that was renamed.
        (Some(before), Some(name))
            if !before.same_as(&name)
                && (old.key != new.key || before.account().and(name.account()).is_some()) =>
        {
            new.number = new.number_of(&name);
            new.others.retain(|(_, number)| *number != new.number);
            new.others.push((before.clone(), old.number));
            let platform = platform.clone();
            tx.after_commit(move || tracing::info!(%platform, "the credentials are another account's"));
        }
        _ => {}
    }
    let id = |in_use: &InUse| in_use.name.as_ref().and_then(Name::account).cloned();
    if stored.is_some() && (&old.key, &old.name, id(&old)) == (&new.key, &new.name, id(&new)) {
        return Ok(false);
    }
    tx.put(&IN_USE, platform, &new).map(|()| new.name.is_some())
}

/// Whether a named account is in use, and `key` has not been shown to be that account's.
pub fn may_be_anothers(tx: &Tx, platform: &PlatformId, key: &AccountKey) -> Result<bool> {
    Ok(tx.get(&IN_USE, platform)?.is_some_and(|in_use| in_use.name.is_some() && in_use.key != *key))
}
