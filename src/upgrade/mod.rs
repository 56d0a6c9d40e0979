//! Brings a store or a backup of formats 1 and 2 up to today's. No other module knows an earlier format.
//!
//! It alone names other modules' tables, since it has to know them as they were.

pub(crate) mod accounts;
pub(crate) mod canned;
pub(crate) mod cursors;
pub(crate) mod history;
pub(crate) mod outbox;
pub(crate) mod people;
pub(crate) mod private_words;
mod short_refs;

use async_trait::async_trait;
use moltkeeper_actors::journal::{self, Change, Entry, EntryId};
use moltkeeper_actors::{Erasure, Feature, Features, Platforms, Result, Table, Tx};

use crate::checks::reach;
use crate::people::blocklist::every_client;

const JOURNAL: Table<EntryId, Entry> = Table::new("journal");

pub(crate) struct Upgrade;

#[async_trait]
impl Feature for Upgrade {
    fn forget(&self, tx: &mut Tx, erasure: &mut Erasure) -> Result<()> {
        private_words::guard_before_erasing(tx, erasure)
    }

    fn record(&self, tx: &mut Tx, _: &Features, change: Change) -> Result<()> {
        match change {
            Change::Upgrading { log_lines } => {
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

    /// The steps that are too large for one batch, or need the platforms' clients.
    async fn load(&self, platforms: &Platforms) -> Result<()> {
        let (state, clients) = (platforms.state(), every_client(platforms));
        state.write(move |tx| people::read_blocked_addresses(tx, &clients)).await?;
        while state.write(|tx| Ok(history::begin_history(tx)? || private_words::guard_earlier(tx)?)).await? {}
        Ok(())
    }
}

/// The earlier formats did not store whom a write that has left once reaches, and its next request is checked against that.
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
    let rows = tx.scan(table, &()).collect::<Result<Vec<_>>>()?;
    rows.iter().for_each(|(key, _)| tx.remove(table, key));
    Ok(rows)
}
