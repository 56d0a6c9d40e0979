//! Whose the inbox, its cursor and the votes are.
//!
//! Their tables are keyed by platform, and hold the records of one account at a time. When the
//! credentials turn out to be another account's, those records are parked under the old account's
//! name, and the new account's are brought back.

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
#[derive(PartialEq, Serialize, Deserialize)]
struct Holder {
    key: AccountKey,
    name: Option<Name>,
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
/// which that is. A new key whose account is not known yet changes nothing.
pub(crate) fn use_account(
    tx: &mut Tx,
    platform: &PlatformId,
    key: &AccountKey,
    name: Option<Name>,
) -> Result<()> {
    let mut new = Holder { key: key.clone(), name };
    let old = match tx.get(&HOLDERS, platform)? {
        Some(old) => Some(old),
        None => earlier_holder(tx, platform, key)?,
    };
    match (old, &new.name) {
        (Some(old), _) if old == new => return Ok(()),
        (Some(old), None) if old.key == new.key => new.name = old.name,
        (Some(Holder { name: Some(_), .. }), None) => return Ok(()),
        // The same key under a new name is an account that was renamed.
        (Some(Holder { key, name: Some(old) }), Some(name)) if key != new.key && !old.same_as(name) => {
            park(tx, platform, &old)?;
            unpark(tx, platform, name)?;
            let platform = platform.clone();
            tx.after_commit(move || tracing::info!(%platform, "the credentials are another account's"));
        }
        _ => {}
    }
    tx.put(&HOLDERS, platform, &new)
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
    let theirs = tx.get_or_default(&ACCOUNTS, &(platform.clone(), key.0.clone()))?.account.name;
    Ok(*key == holder || theirs.is_none_or(|theirs| theirs.same_as(&name)))
}

/// Whether the tables hold a named account's records, and `key` has not been shown to be that account's.
pub(crate) fn may_be_anothers(tx: &Tx, platform: &PlatformId, key: &AccountKey) -> Result<bool> {
    Ok(tx.get(&HOLDERS, platform)?.is_some_and(|holder| holder.name.is_some() && holder.key != *key))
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
    (0..)
        .zip(parked)
        .try_for_each(|(number, record)| tx.put(&PARKED, &(platform.clone(), account.key(), number), &record))
}

fn unpark(tx: &mut Tx, platform: &PlatformId, account: &Name) -> Result<()> {
    for (key, record) in tx.scan(&PARKED, &(platform.clone(), account.key())).collect::<Result<Vec<_>>>()? {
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
