//! Who is who, and what each person has said about hearing from us.
//!
//! `directory` gives each account a lasting id, under which every fact about a person is stored, and `accounts`
//! finds the account that someone typed. `blocks`, `speakers`, `profiles`, `contacts` and `notes` each keep one
//! kind of fact. `objection` refuses a write to anyone who is blocked or has asked us to stop.

pub(crate) mod accounts;
pub(crate) mod blocklist;
pub(crate) mod blocklist_command;
pub(crate) mod blocks;
pub(crate) mod contacts;
pub(crate) mod detect;
pub(crate) mod directory;
pub(crate) mod forgetting;
pub(crate) mod notes;
pub(crate) mod objection;
pub(crate) mod profiles;
mod pruning;
pub(crate) mod speakers;

use async_trait::async_trait;
use moltkeeper_actors::journal::{Change, Entry, Reached};
use moltkeeper_actors::{Ctx, Erasure, Failure, Feature, Features, PlatformHandle, Platforms, Result, Tx};

use self::blocklist::Blocklist;

#[derive(Default)]
pub(crate) struct People {
    blocklist: Blocklist,
}

#[async_trait]
impl Feature for People {
    /// Erases our notes on the person. Blocks, mutes and requests to stop stay, so that they are still left
    /// alone.
    fn forget(&self, tx: &mut Tx, erasure: &mut Erasure) -> Result<()> {
        notes::forget(tx, erasure)
    }

    fn record(&self, tx: &mut Tx, features: &Features, change: Change) -> Result<()> {
        match change {
            Change::Recovered(entry) => contacts::count_again(tx, entry),
            Change::Replayed { .. } => {
                speakers::enrol_those_who_stopped_us(tx)?;
                forgetting::carry_out_all(tx, features)
            }
            Change::Upkeep => {
                contacts::prune(tx)?;
                profiles::prune(tx, &self.blocklist)
            }
            _ => Ok(()),
        }
    }

    fn objection(
        &self,
        tx: &Tx,
        platform: &PlatformHandle,
        entry: &Entry,
        reached: &Reached,
    ) -> Result<Option<Failure>> {
        objection::to(tx, platform, entry, reached)
    }

    async fn load(&self, platforms: &Platforms) -> Result<()> {
        blocklist::follow_settings(platforms).await?;
        self.blocklist.reload(platforms.state()).await
    }
}

/// Everyone of whom [`People::forget`] would erase something. `forget` looks among them for the name typed.
pub(crate) fn with_erasable_facts(tx: &Tx) -> Result<Vec<directory::PersonId>> {
    notes::subjects(tx)
}

/// Gives access to the [`Blocklist`] from any of the engine's handles.
pub(crate) trait WithBlocklist {
    fn blocklist(&self) -> &Blocklist;
}

impl WithBlocklist for Platforms {
    fn blocklist(&self) -> &Blocklist {
        &self.features().get::<People>().blocklist
    }
}

impl WithBlocklist for PlatformHandle {
    fn blocklist(&self) -> &Blocklist {
        self.platforms().blocklist()
    }
}

impl WithBlocklist for Ctx {
    fn blocklist(&self) -> &Blocklist {
        self.platforms.blocklist()
    }
}
