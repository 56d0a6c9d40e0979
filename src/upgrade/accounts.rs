//! Records which account is in use, which format 1 did not. Also moves the other accounts' inboxes and votes,
//! which format 2 kept together in `account.parked`, into the usual tables under each account's key.

use std::cmp::Reverse;

use moltkeeper_actors::journal::votes::{self, Vote};
use moltkeeper_actors::records::own_account::OwnAccount;
use moltkeeper_actors::{Result, Table, Tx};
use moltkeeper_platforms::{Account, ItemId, Name, PlatformId, Time};
use serde::Deserialize;
use serde_json::{Value, json};

use super::take_all;
use crate::inbox::item::InboxItem;

const ACCOUNTS: Table<(PlatformId, String), KnownAccount> = Table::new("account");
const LATEST_KEYS: Table<PlatformId, String> = Table::new("account.key");
const IN_USE: Table<PlatformId, Value> = Table::new("account.holder");
const PARKED: Table<(PlatformId, String, u64), Parked> = Table::new("account.parked");
const WAITING: Table<(OwnAccount, ItemId), InboxItem> = Table::new("inbox");
const SET_ASIDE: Table<(OwnAccount, ItemId), InboxItem> = Table::new("inbox.aside");
const CLOSED: Table<(OwnAccount, ItemId), bool> = Table::new("inbox.closed");
const CURSORS: Table<OwnAccount, String> = Table::new("inbox.cursor");

#[derive(Deserialize)]
struct KnownAccount {
    #[serde(default)]
    account: Account,
    check_at: Option<Time>,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Parked {
    Waiting(InboxItem),
    SetAside(InboxItem),
    Closed(ItemId, bool),
    Cursor(String),
    Vote(ItemId, Vote),
}

pub(super) fn upgrade(tx: &mut Tx) -> Result<()> {
    let mut known = tx.all(&ACCOUNTS)?;
    // The account that was checked last is taken for the one in use.
    known.sort_by_key(|(_, known)| Reverse(known.check_at));
    for ((platform, key), KnownAccount { account, .. }) in known {
        if tx.get(&LATEST_KEYS, &platform)?.is_none() {
            tx.put(&LATEST_KEYS, &platform, &key)?;
        }
        if account.name.is_some() && tx.get(&IN_USE, &platform)?.is_none() {
            tx.put(&IN_USE, &platform, &json!({"key": key, "name": account.name}))?;
        }
    }
    for ((platform, name, _), record) in take_all(tx, &PARKED)? {
        let account = OwnAccount::named(tx, &platform, &Name::new(name))?;
        match record {
            Parked::Waiting(item) => tx.put(&WAITING, &(account, item.locator.id.clone()), &item)?,
            Parked::SetAside(item) => tx.put(&SET_ASIDE, &(account, item.locator.id.clone()), &item)?,
            Parked::Closed(id, had_arrived) => tx.put(&CLOSED, &(account, id), &had_arrived)?,
            Parked::Cursor(cursor) => tx.put(&CURSORS, &account, &cursor)?,
            Parked::Vote(id, vote) => votes::set(tx, &account, &id, Some(vote))?,
        }
    }
    Ok(())
}
