//! What a write has to pass, besides the journal's own checks that nothing is said twice.
//!
//! A check on the words alone runs before the write is journalled, as `message` does. One that has to ask the
//! platform runs before it is sent, from `before_sending`: `reach` finds whom the write would reach, `conduct`
//! whether it may, `audience` who can read it, and `answered` whether another client has replied meanwhile.
//! `target` finds the item that the write is aimed at, for all of them. `holds` says which writes wait for approval.

pub(crate) mod answered;
pub(crate) mod audience;
pub(crate) mod before_sending;
pub(crate) mod conduct;
pub(crate) mod embedders;
mod holds;
pub(crate) mod message;
pub(crate) mod reach;
pub(crate) mod target;

use async_trait::async_trait;
use moltkeeper_actors::journal::{Entry, HoldReason, Reached};
use moltkeeper_actors::{Erasure, Feature, PlatformHandle, Preparation, Result, Tx};
use moltkeeper_platforms::Action;

use crate::app::WithApp;

pub(crate) struct Checks;

#[async_trait]
impl Feature for Checks {
    /// This feature stores nothing, so there is nothing to erase.
    fn forget(&self, _: &mut Tx, _: &mut Erasure) -> Result<()> {
        Ok(())
    }

    async fn check_write(&self, platform: &PlatformHandle, typed: &Action, _: &Action) -> Result<()> {
        platform.conduct().messages.check(typed)
    }

    async fn prepare(
        &self,
        platform: &PlatformHandle,
        entry: &Entry,
        preparation: &mut Preparation,
    ) -> Result<()> {
        before_sending::check(platform, entry, preparation).await
    }

    fn hold_reasons(
        &self,
        tx: &Tx,
        platform: &PlatformHandle,
        entry: &Entry,
        reached: &Reached,
    ) -> Result<Vec<HoldReason>> {
        holds::reasons(tx, platform, entry, reached)
    }
}
