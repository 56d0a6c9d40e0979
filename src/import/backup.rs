//! One of our own backups, which is restored.

use moltkeeper_actors::Result;

use super::{Kind, Plan};
use crate::backup::file::{self, OPENING};
use crate::backup::restore;
use crate::support::source::Source;

pub(super) const KIND: Kind =
    Kind { usual_places: &[], looks_like: |source| source.text().trim_start().starts_with(OPENING), read };

fn read(source: &Source, plan: &mut Plan) -> Result<()> {
    let (backup, ctx) = (file::parse(source)?, plan.ctx.clone());
    // The whole restore is one atomic step, so that no background job can find a restored write still queued,
    // and no call sees half a backup.
    plan.step(move |tx, report| {
        if restore::was_restored(tx, &backup)? {
            report.note("This backup has been restored here before.");
            return Ok(());
        }
        let restored = restore::restore(tx, &ctx, backup)?;
        (0..restored.records).for_each(|_| report.count("record", true));
        restored.sentences(tx.zone()).into_iter().for_each(|sentence| report.note(sentence));
        Ok(())
    });
    plan.afterwards(|ctx, report| async move { restore::reload(&ctx.platforms).await.map(|()| report) });
    Ok(())
}
