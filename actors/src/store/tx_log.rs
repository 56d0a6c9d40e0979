//! A batch's access to the sent log. The batch's lines are written to that file after its changes have
//! reached sled.

use std::sync::Arc;

use super::log_file::{LogChange, LogContents};
use super::{Durability, StoreError, Tx};
use crate::Result;
use crate::rules::checks::Secrets;

/// The counter that numbers the log's lines.
const COUNTER: &str = "sent_log";

impl Tx<'_> {
    /// The number of the last line that the store knows to have been written.
    pub(crate) fn sent_log_number(&self) -> Result<u64> {
        self.counter(COUNTER)
    }

    pub(crate) fn raise_sent_log_number(&mut self, floor: u64) -> Result<()> {
        self.raise_counter(COUNTER, floor)
    }

    /// The sent log's size in bytes, or `None` if it is gone or something else has changed its size. A log
    /// that this batch replaces counts as empty.
    pub(crate) fn sent_log_bytes(&self) -> Option<u64> {
        if self.log.replaces { Some(0) } else { self.store.sent_log.bytes() }
    }

    /// The log as earlier batches left it, with the lines whose number is above `after`.
    pub(crate) fn read_sent_log(&self, after: u64) -> Result<LogContents> {
        Ok(self.store.sent_log.read(after).map_err(StoreError::Disk)?)
    }

    pub(crate) fn append_to_sent_log(&mut self, line: String) -> Result<()> {
        let number = self.next_number(COUNTER)?;
        self.log.lines.push((number, line));
        if self.durability == Durability::Soon {
            self.durability = Durability::Flushed;
        }
        Ok(())
    }

    pub(crate) fn replace_sent_log(&mut self, lines: Vec<String>) -> Result<()> {
        let number = self.next_number(COUNTER)?;
        self.log =
            LogChange { replaces: true, lines: lines.into_iter().map(|line| (number, line)).collect() };
        self.durability = Durability::Synced;
        Ok(())
    }

    /// The credentials to keep out of the log.
    pub(crate) fn secrets(&self) -> Arc<Secrets> {
        self.store.secrets.lock().clone()
    }

    /// Sets the credentials to keep out of the log. This takes effect at once, even if the batch later fails.
    pub(crate) fn set_secrets(&self, secrets: Arc<Secrets>) {
        *self.store.secrets.lock() = secrets;
    }
}
