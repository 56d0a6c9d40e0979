//! Converts a store or a backup of format 1 or 2 to the current format. No other module knows an earlier
//! format.
//!
//! The quick conversions run in the batch that opens or restores the store. The rest run as steps when the
//! features load, and resume after a crash. Only this module names other modules' tables, since it has to
//! know them as they were.

mod accounts;
mod canned;
mod cursors;
mod history;
mod outbox;
mod people;
mod private_words;
mod sessions;
mod short_refs;
mod tables;

use async_trait::async_trait;
use moltkeeper_actors::journal::{self, Change, Entry, EntryId};
use moltkeeper_actors::{Erasure, Feature, Features, Platforms, Result, Table, Tx};
use serde::{Deserialize, Serialize};

use crate::checks::reach;
use crate::people::accounts::Client;
use crate::people::blocklist::every_client;

const JOURNAL: Table<EntryId, Entry> = Table::new("journal");

/// Present only while an upgrade is unfinished.
const NEXT_STEP: Table<(), Step> = Table::incidental("upgrade.next");

/// The steps that are too large for one batch, or need the platforms' clients, in their order.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Step {
    BlockedAddresses,
    /// Builds the history, from this entry of the journal on.
    History(u64),
    /// Guards private messages, from this text of the history on.
    PrivateWords(u64),
}

pub(crate) struct Upgrade;

#[async_trait]
impl Feature for Upgrade {
    fn forget(&self, tx: &mut Tx, erasure: &mut Erasure) -> Result<()> {
        tx.get(&NEXT_STEP, &())?.map_or(Ok(()), |_| private_words::guard_before_erasing(tx, erasure))
    }

    fn record(&self, tx: &mut Tx, _: &Features, change: Change) -> Result<()> {
        match change {
            Change::Upgrading { log_lines } => {
                tables::note_incidental(tx)?;
                tx.put(&NEXT_STEP, &(), &Step::BlockedAddresses)?;
                sessions::list_who_was_told(tx)?;
                sessions::begin_pulse(tx)?;
                sessions::note_last_engage_run(tx)?;
                sessions::note_useful_summary(tx)?;
                canned::rename_marks(tx)?;
                accounts::upgrade(tx)?;
                short_refs::upgrade(tx)?;
                cursors::upgrade(tx)?;
                history::link_our_texts(tx)?;
                outbox::name_previewed_items(tx)?;
                people::upgrade(tx)?;
                canned::judge_marks_again(tx)?;
                people::replay(tx, log_lines)
            }
            Change::Replayed { was_upgraded: true } => note_whom_writes_reach(tx),
            _ => Ok(()),
        }
    }

    async fn load(&self, platforms: &Platforms) -> Result<()> {
        loop {
            let clients = every_client(platforms);
            if !platforms.state().write(move |tx| take_step(tx, &clients)).await? {
                return Ok(());
            }
        }
    }
}

/// Runs the next step of the upgrade. Returns whether another is left.
fn take_step(tx: &mut Tx, clients: &[Client]) -> Result<bool> {
    let Some(step) = tx.get(&NEXT_STEP, &())? else { return Ok(false) };
    let next = match step {
        Step::BlockedAddresses => {
            people::read_blocked_addresses(tx, clients)?;
            history::first_entry_to_take_in(tx)?.map_or(Step::PrivateWords(0), Step::History)
        }
        Step::History(from) => history::take_in(tx, from)?.map_or(Step::PrivateWords(0), Step::History),
        Step::PrivateWords(from) => match private_words::guard_earlier(tx, from)? {
            Some(next) => Step::PrivateWords(next),
            None => {
                tx.remove(&NEXT_STEP, &());
                return Ok(false);
            }
        },
    };
    tx.put(&NEXT_STEP, &(), &next).map(|()| true)
}

/// Fills in `reached` for the open entries that have been sent before. The earlier formats did not store it,
/// and an entry's next request is checked against it.
fn note_whom_writes_reach(tx: &mut Tx) -> Result<()> {
    for mut entry in journal::open_entries(tx)? {
        if let (None, Some(prepared)) = (&entry.reached, &entry.prepared) {
            entry.reached = Some(reach::known_without_asking(&entry, prepared.addressee.clone()));
            tx.put(&JOURNAL, &entry.id, &entry)?;
        }
    }
    Ok(())
}

fn take_all<K: moltkeeper_actors::Key, V: serde::de::DeserializeOwned>(
    tx: &mut Tx,
    table: &Table<K, V>,
) -> Result<Vec<(K, V)>> {
    let rows = tx.all(table)?;
    rows.iter().for_each(|(key, _)| tx.remove(table, key));
    Ok(rows)
}
