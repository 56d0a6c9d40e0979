//! Our votes, on posts and comments alike. They are kept for good, because a second vote could undo the first.

use std::cmp::Reverse;

use moltkeeper_platforms::{Direction, ItemId, Name, PlatformId, Time};
use serde::{Deserialize, Serialize};

use super::change::{Change, announce};
use crate::records::account::{ACCOUNTS, AccountKey};
use crate::records::own_account::{self, IN_USE, InUse, OwnAccount};
use crate::{Result, Table, Tx};

const VOTES: Table<(OwnAccount, ItemId), Vote> = Table::new("vote");
/// The sent log has this many of the latest votes.
const VOTES_LOGGED: usize = 8_000;

/// A vote of ours.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Vote {
    /// Which way it went.
    pub direction: Direction,
    /// When.
    pub at: Time,
    /// Whether its answer was lost. Any further vote might then undo it, so none is sent.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub in_doubt: bool,
}

impl Vote {
    /// Whether it counts as an upvote.
    pub fn is_upvote(&self) -> bool {
        self.direction == Direction::Up
    }
}

/// The vote on `id` of the account in use.
pub fn get(tx: &Tx, platform: &PlatformId, id: &ItemId) -> Result<Option<Vote>> {
    of_account(tx, &OwnAccount::current(tx, platform)?, id)
}

pub(super) fn of_account(tx: &Tx, account: &OwnAccount, id: &ItemId) -> Result<Option<Vote>> {
    tx.get(&VOTES, &(account.clone(), id.clone()))
}

/// Every vote of `account`.
pub fn all(tx: &Tx, account: &OwnAccount) -> impl Iterator<Item = Result<(ItemId, Vote)>> {
    tx.scan(&VOTES, account).map(|row| row.map(|((_, id), vote)| (id, vote)))
}

/// Records the vote of `account` on `id`, or that there is none.
pub fn set(tx: &mut Tx, account: &OwnAccount, id: &ItemId, vote: Option<Vote>) -> Result<()> {
    let key = (account.clone(), id.clone());
    let before = tx.get(&VOTES, &key)?;
    match &vote {
        Some(vote) => tx.put(&VOTES, &key, vote)?,
        None => tx.remove(&VOTES, &key),
    }
    if !account.is_current(tx)? {
        return Ok(());
    }
    let (before, after) = (before.as_ref(), vote.as_ref());
    announce(tx, Change::Voted { platform: &account.platform, id, before, after })
}

/// Calls [`own_account::use_account`]. If the account changes, tells the features that the old account's
/// votes no longer count and the new one's do.
pub(super) fn use_account(
    tx: &mut Tx,
    platform: &PlatformId,
    key: &AccountKey,
    name: Option<Name>,
) -> Result<bool> {
    let old = OwnAccount::current(tx, platform)?;
    let has_changed = own_account::use_account(tx, platform, key, name)?;
    let new = OwnAccount::current(tx, platform)?;
    if new != old {
        for (id, vote) in &all(tx, &old).collect::<Result<Vec<_>>>()? {
            announce(tx, Change::Voted { platform, id, before: Some(vote), after: None })?;
        }
        for (id, vote) in &all(tx, &new).collect::<Result<Vec<_>>>()? {
            announce(tx, Change::Voted { platform, id, before: None, after: Some(vote) })?;
        }
    }
    Ok(has_changed)
}

/// The latest votes of the accounts for which `is_wanted` holds, for the sent log.
pub(super) fn latest(
    tx: &Tx,
    is_wanted: impl Fn(&OwnAccount) -> Result<bool>,
) -> Result<Vec<((OwnAccount, ItemId), Vote)>> {
    let mut votes = Vec::new();
    let keep_latest = |votes: &mut Vec<(_, Vote)>| {
        votes.sort_by_key(|(_, vote)| Reverse(vote.at));
        votes.truncate(VOTES_LOGGED);
    };
    for row in tx.scan(&VOTES, &()) {
        let ((account, id), vote) = row?;
        votes.extend(is_wanted(&account)?.then_some(((account, id), vote)));
        if votes.len() == 2 * VOTES_LOGGED {
            keep_latest(&mut votes);
        }
    }
    keep_latest(&mut votes);
    Ok(votes)
}

/// What the sent log keeps of one platform's accounts, so that a lost store gives each its own votes back.
#[derive(Serialize, Deserialize)]
pub(super) struct LoggedAccounts {
    platform: PlatformId,
    #[serde(rename = "holder")]
    in_use: InUse,
    /// The account that each key belongs to.
    names: Vec<(String, Name)>,
    /// The votes of the accounts that are not in use.
    #[serde(rename = "parked_votes")]
    other_votes: Vec<(Name, ItemId, Vote)>,
}

impl LoggedAccounts {
    pub(super) fn all(tx: &Tx) -> Result<Vec<Self>> {
        let mut all = Vec::new();
        for row in tx.scan(&IN_USE, &()) {
            let ((platform, in_use), mut names, mut other_votes) = (row?, Vec::new(), Vec::new());
            for row in tx.scan(&ACCOUNTS, &platform) {
                let ((_, key), known) = row?;
                names.extend(known.account.identity().map(|name| (key, name)));
            }
            for (name, account) in in_use.others(&platform) {
                let votes = latest(tx, |voter| Ok(*voter == account))?;
                other_votes.extend(votes.into_iter().map(|((_, id), vote)| (name.clone(), id, vote)));
            }
            all.push(Self { platform, in_use, names, other_votes });
        }
        Ok(all)
    }

    /// Makes the store agree with this. Accounts are matched by name, as the store may number them otherwise.
    pub(super) fn put_back(self, tx: &mut Tx) -> Result<()> {
        let Self { platform, in_use, names, other_votes } = self;
        use_account(tx, &platform, &in_use.key, in_use.name)?;
        for (key, name) in names {
            let key = (platform.clone(), key);
            if tx.get_or_default(&ACCOUNTS, &key)?.account.name.is_none() {
                tx.update(&ACCOUNTS, &key, |known| known.account.name = Some(name))?;
            }
        }
        for (name, id, vote) in other_votes {
            let account = OwnAccount::named(tx, &platform, &name)?;
            if of_account(tx, &account, &id)?.is_none() {
                set(tx, &account, &id, Some(vote))?;
            }
        }
        Ok(())
    }
}
