//! Backs the store up to a file, and restores it from one.
//!
//! `file` is the format of a backup. `export` writes one on request, and `automatic` keeps recent ones in the
//! home. `restore` brings one back, for the commands `import` and `repair`.

pub(crate) mod automatic;
mod export;
pub(crate) mod file;
pub(crate) mod repair;
pub(crate) mod restore;

use moltkeeper_actors::{BackgroundJob, Ctx, Erasure, Feature, Features, Result, Tx};

pub(crate) use self::export::{EXPORT_EXAMPLES, export};
use crate::app::WithApp;

pub(crate) struct Backups;

impl Feature for Backups {
    /// Backup files cannot be changed inside a batch, so `moltkeeper forget` replaces them after the erasure.
    fn forget(&self, _: &mut Tx, _: &mut Erasure) -> Result<()> {
        Ok(())
    }

    fn jobs(&self, _: &Features) -> Vec<BackgroundJob> {
        let home = |ctx: &Ctx| ctx.app().settings.home.clone();
        let job = BackgroundJob::new("backup", move |ctx| async move {
            automatic::keep_recent(&ctx.state, ctx.vault.clone(), home(&ctx)).await
        });
        vec![job.at_stop(move |ctx| async move {
            automatic::refresh_if_quick(&ctx.state, ctx.vault.clone(), home(&ctx)).await
        })]
    }
}
