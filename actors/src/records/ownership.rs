//! Ties the inbox, its cursor and the votes to one account, so that another account's key does not inherit them.
//!
//! Their tables are keyed by platform, and hold the records of one account at a time. When the
//! credentials turn out to be another account's, those records are parked under the old account's
//! name, and the new account's are brought back.

use std::collections::HashSet;

use moltkeeper_platforms::{ItemId, Name, PlatformId};
use serde::{Deserialize, Serialize};

use super::account::{ACCOUNTS, AccountKey};
use super::inbox::{CLOSED, CURSORS, INBOX, InboxItem, SET_ASIDE};
use super::threads::{self, VOTES, Vote};
use crate::{Result, Table, Tx};

const HOLDERS: Table<PlatformId, Holder> = Table::new("account.holder");
/// By platform, account and a running number.
const PARKED: Table<(PlatformId, String, u64), Parked> = Table::new("account.parked");

/// The account whose records are in the tables.
#[derive(Serialize, Deserialize)]
struct Holder {
    key: AccountKey,
    name: Option<Name>,
}

impl Holder {
    fn is(&self, other: &Self) -> bool {
        let id = |holder: &Self| holder.name.as_ref().and_then(Name::account).cloned();
        (&self.key, &self.name, id(self)) == (&other.key, &other.name, id(other))
    }
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Parked {
    Waiting(Box<InboxItem>),
    SetAside(Box<InboxItem>),
    Closed(ItemId, bool),
    Cursor(String),
    Vote(ItemId, Vote),
}

/// Makes the tables hold the records of the account that `key` belongs to, as far as `name` shows
/// which that is. A new key whose account is not known yet changes nothing. Returns
/// whether the holder is now a named account that it was not before, or has another key.
pub(crate) fn use_account(
    tx: &mut Tx,
    platform: &PlatformId,
    key: &AccountKey,
    name: Option<Name>,
) -> Result<bool> {
    let mut new = Holder { key: key.clone(), name };
    let old = match tx.get(&HOLDERS, platform)? {
        Some(old) => Some(old),
        None => earlier_holder(tx, platform, key)?,
    };
    match (old, &new.name) {
        (Some(old), _) if old.is(&new) => return put_holder(tx, platform, &new),
        (Some(old), None) if old.key == new.key => new.name = old.name,
        (Some(Holder { name: Some(_), .. }), None) => return Ok(false),
        // Unless their ids say otherwise, the same key under a new name is an account that was renamed.
        (Some(Holder { key, name: Some(old) }), Some(name))
            if !old.same_as(name) && (key != new.key || old.account().and(name.account()).is_some()) =>
        {
            park(tx, platform, &old)?;
            unpark(tx, platform, name)?;
            let platform = platform.clone();
            tx.after_commit(move || tracing::info!(%platform, "the credentials are another account's"));
        }
        _ => {}
    }
    put_holder(tx, platform, &new)
}

fn put_holder(tx: &mut Tx, platform: &PlatformId, holder: &Holder) -> Result<bool> {
    if tx.get(&HOLDERS, platform)?.is_some_and(|stored| stored.is(holder)) {
        return Ok(false);
    }
    tx.put(&HOLDERS, platform, holder).map(|()| holder.name.is_some())
}

/// What the sent log keeps of one platform's accounts, so that a lost store gives each its own votes back.
#[derive(Serialize, Deserialize)]
pub(crate) struct Ownership {
    platform: PlatformId,
    holder: Holder,
    /// The account that each key belongs to.
    names: Vec<(String, Name)>,
    /// The other accounts' votes.
    parked_votes: Vec<(String, ItemId, Vote)>,
}

impl Ownership {
    /// For each platform, with its latest `max_votes` parked votes.
    pub(crate) fn all(tx: &Tx, max_votes: usize) -> Result<Vec<Self>> {
        let mut all = Vec::new();
        for row in tx.scan(&HOLDERS, &()) {
            let ((platform, holder), mut names, mut parked_votes) = (row?, Vec::new(), Vec::new());
            for row in tx.scan(&ACCOUNTS, &platform) {
                let ((_, key), known) = row?;
                names.extend(known.account.identity().map(|name| (key, name)));
            }
            for row in tx.scan(&PARKED, &platform) {
                if let ((_, account, _), Parked::Vote(id, vote)) = row? {
                    parked_votes.push((account, id, vote));
                }
            }
            parked_votes.sort_by_key(|(_, _, vote)| std::cmp::Reverse(vote.at));
            parked_votes.truncate(max_votes);
            all.push(Self { platform, holder, names, parked_votes });
        }
        Ok(all)
    }

    /// Makes the store agree with this.
    pub(crate) fn put_back(self, tx: &mut Tx) -> Result<()> {
        let Self { platform, holder, names, parked_votes } = self;
        use_account(tx, &platform, &holder.key, holder.name)?;
        for (key, name) in names {
            let key = (platform.clone(), key);
            if tx.get_or_default(&ACCOUNTS, &key)?.account.name.is_none() {
                tx.update(&ACCOUNTS, &key, |known| known.account.name = Some(name))?;
            }
        }
        let (mut stored, mut next) = (HashSet::new(), 0);
        for row in tx.scan(&PARKED, &platform) {
            let ((_, account, number), record) = row?;
            next = next.max(number + 1);
            if let Parked::Vote(id, _) = record {
                stored.insert((account, id));
            }
        }
        let lost = parked_votes
            .into_iter()
            .filter(|(account, id, _)| !stored.contains(&(account.clone(), id.clone())));
        (next..).zip(lost).try_for_each(|(number, (account, id, vote))| {
            tx.put(&PARKED, &(platform.clone(), account, number), &Parked::Vote(id, vote))
        })
    }
}

/// For a store of format 1, which did not say: the account that was checked last, unless `key` is known.
fn earlier_holder(tx: &Tx, platform: &PlatformId, key: &AccountKey) -> Result<Option<Holder>> {
    let mut named = tx.scan(&ACCOUNTS, platform).collect::<Result<Vec<_>>>()?;
    named.retain(|(_, known)| known.account.name.is_some());
    let last = named.into_iter().max_by_key(|((_, other), known)| (known.check_at, *other == key.0));
    Ok(last.map(|((_, key), known)| Holder { key: AccountKey(key), name: known.account.name }))
}

/// Whether the tables hold the records of `key`'s account, or it cannot be told that they do not.
pub(crate) fn holds_records(tx: &Tx, platform: &PlatformId, key: Option<&AccountKey>) -> Result<bool> {
    let (Some(key), Some(Holder { key: holder, name: Some(name) })) = (key, tx.get(&HOLDERS, platform)?)
    else {
        return Ok(true);
    };
    let theirs = tx.get_or_default(&ACCOUNTS, &(platform.clone(), key.0.clone()))?.account.identity();
    Ok(*key == holder || theirs.is_none_or(|theirs| theirs.same_as(&name)))
}

/// Whether the tables hold a named account's records, and `key` has not been shown to be that account's.
pub(crate) fn may_be_anothers(tx: &Tx, platform: &PlatformId, key: &AccountKey) -> Result<bool> {
    Ok(tx.get(&HOLDERS, platform)?.is_some_and(|holder| holder.name.is_some() && holder.key != *key))
}

/// Keeps those of the other accounts' inbox items for which `keep` holds, as it leaves them.
pub(super) fn retain_parked_items(
    tx: &mut Tx,
    keep: impl Fn(&Tx, &PlatformId, &mut InboxItem) -> Result<bool>,
) -> Result<()> {
    for (key, mut record) in tx.scan(&PARKED, &()).collect::<Result<Vec<_>>>()? {
        let (Parked::Waiting(item) | Parked::SetAside(item)) = &mut record else { continue };
        if !keep(tx, &key.0, item)? {
            record = Parked::Closed(item.locator.id.clone(), true);
        }
        tx.put(&PARKED, &key, &record)?;
    }
    Ok(())
}

fn parking_key(account: &Name) -> String {
    account.account().map_or_else(|| account.key(), ToString::to_string)
}

fn park(tx: &mut Tx, platform: &PlatformId, account: &Name) -> Result<()> {
    let mut parked = Vec::new();
    for (key, item) in tx.scan(&INBOX, platform).collect::<Result<Vec<_>>>()? {
        tx.remove(&INBOX, &key);
        parked.push(Parked::Waiting(Box::new(item)));
    }
    for (key, item) in tx.scan(&SET_ASIDE, platform).collect::<Result<Vec<_>>>()? {
        tx.remove(&SET_ASIDE, &key);
        parked.push(Parked::SetAside(Box::new(item)));
    }
    for (key, arrived) in tx.scan(&CLOSED, platform).collect::<Result<Vec<_>>>()? {
        tx.remove(&CLOSED, &key);
        parked.push(Parked::Closed(key.1, arrived));
    }
    parked.extend(tx.get(&CURSORS, platform)?.map(Parked::Cursor));
    tx.remove(&CURSORS, platform);
    for ((_, id), vote) in tx.scan(&VOTES, platform).collect::<Result<Vec<_>>>()? {
        threads::set_vote(tx, platform, &id, None)?;
        parked.push(Parked::Vote(id, vote));
    }
    let account = parking_key(account);
    (0..).zip(parked).try_for_each(|(number, record)| {
        tx.put(&PARKED, &(platform.clone(), account.clone(), number), &record)
    })
}

fn unpark(tx: &mut Tx, platform: &PlatformId, account: &Name) -> Result<()> {
    // They may have been parked before the account's id was known.
    let parked = [account.key(), parking_key(account)].map(|key| tx.scan(&PARKED, &(platform.clone(), key)));
    for (key, record) in parked.into_iter().flatten().collect::<Result<Vec<_>>>()? {
        tx.remove(&PARKED, &key);
        match record {
            Parked::Waiting(item) => tx.put(&INBOX, &(platform.clone(), item.locator.id.clone()), &item)?,
            Parked::SetAside(item) => {
                tx.put(&SET_ASIDE, &(platform.clone(), item.locator.id.clone()), &item)?
            }
            Parked::Closed(id, arrived) => tx.put(&CLOSED, &(platform.clone(), id), &arrived)?,
            Parked::Cursor(cursor) => tx.put(&CURSORS, platform, &cursor)?,
            Parked::Vote(id, vote) => threads::set_vote(tx, platform, &id, Some(vote))?,
        }
    }
    Ok(())
}
