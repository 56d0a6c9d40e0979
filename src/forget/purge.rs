//! Removes erased words from the disk, by writing the store's files and the automatic backups anew.
//!
//! That takes a while, so the store notes that it is owed. An owner that starts and finds the note finishes
//! what a crash or a full disk has interrupted.

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};

use async_trait::async_trait;
use moltkeeper_actors::{BackgroundJob, Ctx, Erasure, Feature, Features, Platforms, Result, Table, Tx};
use moltkeeper_platforms::Time;

use crate::backup::automatic;

/// How many erasures there have been since the files were last written anew. It is about this home's
/// files, so it is left out of backups.
const OWED: Table<(), u64> = Table::new("secret.purge_owed");

/// Notes a purge as owed. It belongs in the batch that erases.
pub(super) fn note_owed(tx: &mut Tx) -> Result<()> {
    tx.update(&OWED, &(), |erasures| *erasures += 1)
}

/// Returns the damaged stores that `repair` has set aside, which cannot be purged.
pub(super) async fn run(ctx: &Ctx) -> Result<Vec<PathBuf>> {
    let covered = ctx.state.read(|tx| tx.get(&OWED, &())).await?;
    ctx.state.rewrite().await?;
    let untouched = automatic::start_afresh(ctx).await?;
    let settled = ctx.state.write(move |tx| {
        // An erasure that was made meanwhile still needs its own purge.
        if tx.get(&OWED, &())? == covered {
            tx.remove(&OWED, &());
        }
        Ok(untouched)
    });
    settled.await
}

/// The feature that finishes an interrupted purge.
#[derive(Default)]
pub(crate) struct Purge {
    was_interrupted: AtomicBool,
}

#[async_trait]
impl Feature for Purge {
    fn forget(&self, _: &mut Tx, _: &mut Erasure) -> Result<()> {
        Ok(())
    }

    async fn load(&self, platforms: &Platforms) -> Result<()> {
        let owed = platforms.state().read(|tx| tx.get(&OWED, &())).await?;
        self.was_interrupted.store(owed.is_some(), Ordering::Relaxed);
        Ok(())
    }

    fn jobs(&self, _: &Features) -> Vec<BackgroundJob> {
        vec![BackgroundJob::new("purge", finish_interrupted)]
    }
}

/// It tries once for each start, because every try copies the whole store.
async fn finish_interrupted(ctx: Ctx) -> Result<Option<Time>> {
    if ctx.platforms.features().get::<Purge>().was_interrupted.swap(false, Ordering::Relaxed) {
        run(&ctx).await?;
    }
    Ok(None)
}
