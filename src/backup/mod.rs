//! Backs the store up to a file, and restores it from one.
//!
//! `file` is the format of a backup. `export` writes one on request, and `automatic` keeps recent ones in the
//! home. `restore` brings one back, for the commands `import` and `repair`.

pub(crate) mod automatic;
mod export;
pub(crate) mod file;
pub(crate) mod repair;
pub(crate) mod restore;

use moltkeeper_actors::{BackgroundJob, Erasure, Feature, Features, Result, Tx};

pub(crate) use self::export::{EXPORT_EXAMPLES, export};

pub(crate) struct Backups;

impl Feature for Backups {
    /// Backup files cannot be changed inside a batch, so `moltkeeper forget` replaces them after the erasure.
    fn forget(&self, _: &mut Tx, _: &mut Erasure) -> Result<()> {
        Ok(())
    }

    fn jobs(&self, _: &Features) -> Vec<BackgroundJob> {
        vec![BackgroundJob::new("backup", automatic::keep_recent).at_stop(automatic::refresh_if_quick)]
    }
}
